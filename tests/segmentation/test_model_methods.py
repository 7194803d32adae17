"""The mixture, tree, exemplar and categorical methods on images."""

import numpy as np
import pytest
from scipy import ndimage

from segmenter import segment
from segmenter.metrics import adjusted_rand_score

CARRYING_OVER = ["gmm", "agglomerative", "divisive", "affinity", "birch", "kmedoids", "cure"]
METHODS = pytest.mark.parametrize("method", [*CARRYING_OVER, "limbo", "coolcat"])
COLOURS = np.array([[200, 40, 40], [40, 180, 60], [30, 30, 90], [230, 230, 220]])
BANDS = np.tile(np.arange(4).repeat([30, 24, 24, 18]), (48, 1))


def painted(truth, noise=4):
    picture = np.random.default_rng(0).normal(COLOURS[truth], noise)
    return picture.clip(0, 255).astype(np.uint8)


@METHODS
def test_four_noisy_bands_are_four_classes(method):
    labels = segment(painted(BANDS), method=method, k=4).labels
    assert adjusted_rand_score(BANDS, labels) > 0.99


@METHODS
def test_a_flat_image_is_one_class_and_two_colours_are_two(method):
    assert (segment(np.full((9, 9, 3), 70, np.uint8), method=method, k=3).labels == 1).all()
    halves = painted(np.tile(np.arange(2).repeat(12), (16, 1)), noise=0)
    labels = segment(halves, method=method, k=2).labels
    assert np.bincount(labels.ravel()).tolist() == [0, 192, 192]


@pytest.mark.parametrize("method", ["divisive", "birch", "affinity"])
def test_many_classes_are_given_when_asked_for(method):
    noise = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    assert segment(noise, method=method, k=150).labels.max() == 150


def test_records_tell_more_classes_apart_than_their_usual_codebooks_have_words():
    ramp = np.tile(np.arange(256, dtype=np.uint8), (8, 1))
    assert segment(ramp, method="limbo", k=60).labels.max() == 60


@pytest.mark.parametrize(
    "settings",
    [*({"method": name} for name in CARRYING_OVER), {"method": "kmedoids", "metric": "manhattan"}],
    ids=str,
)
def test_a_saved_model_labels_another_image_alike(settings, tmp_path):
    path, picture = tmp_path / "model.json", painted(BANDS, noise=25)
    labels = segment(picture, k=5, save_model=path, **settings).labels
    assert (segment(picture[::-1, :50], model=path).labels == labels[::-1, :50]).all()


@pytest.mark.parametrize("noise", [0.5, 12])
def test_bic_and_the_default_preference_find_the_number_of_bands(noise):
    by_bic = segment(painted(BANDS, noise), method="gmm", k="auto")
    assert by_bic.labels.max() == 4
    assert any(chart.y_label == "BIC" and chart.marked == 4 for chart in by_bic.charts())
    assert segment(painted(BANDS, noise), method="affinity").labels.max() == 4


def test_a_mixture_tells_a_narrow_class_from_a_wide_one_that_overlaps_it():
    mean, spread = np.where(BANDS < 2, 100, 140), np.where(BANDS < 2, 1.5, 30)
    picture = np.random.default_rng(0).normal(mean, spread).clip(0, 255).astype(np.uint8)
    result = segment(picture, method="gmm", k=2)
    assert adjusted_rand_score(BANDS < 2, result.labels) > 0.75
    np.testing.assert_allclose(result.probability(1) + result.probability(2), 1, atol=1e-5)
    assert result.log_density()[BANDS < 2].mean() > result.log_density()[BANDS >= 2].mean()


@pytest.mark.parametrize("method", ["agglomerative", "divisive", "birch"])
def test_the_classes_of_a_tree_are_nested(method):
    coarse = segment(painted(BANDS, noise=30), method=method, k=3)
    fine = coarse.revise(k=9)
    assert len(set(zip(fine.labels.flat, coarse.labels.flat, strict=True))) == 9
    assert "dendrogram" in [chart.kind for chart in fine.charts()]


def test_adjacent_merging_keeps_equal_colours_apart_where_they_do_not_touch():
    labels = segment(painted(BANDS % 2), method="agglomerative", adjacent=True, k=4).labels
    assert adjusted_rand_score(BANDS, labels) > 0.99
    assert [ndimage.label(labels == number)[1] for number in range(1, 5)] == [1] * 4
