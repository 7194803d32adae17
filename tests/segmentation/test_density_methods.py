"""The image methods on densities and graphs."""

import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import adjusted_rand_score

import segmenter
from segmenter.errors import UsageError

DEFAULTS = [
    {"method": name}
    for name in ("dbscan", "optics", "hdbscan", "meanshift", "spectral", "chameleon", "rock")
]
VARIANTS = [
    {"method": "dbscan", "reduction": "colours"},
    {"method": "meanshift", "joint": False},
    {"method": "meanshift", "joint": False, "kernel": "flat"},
    {"method": "meanshift", "borders": False, "kernel": "gaussian"},
    {"method": "spectral", "borders": False},
    {"method": "spectral", "assign": "ncut", "laplacian": "unnormalized"},
    {"method": "spectral", "graph": "neighbours", "laplacian": "symmetric"},
    {"method": "spectral", "graph": "epsilon"},
    {"method": "spectral", "graph": "full", "reduction": "colours"},
]
every_form = pytest.mark.parametrize("settings", DEFAULTS + VARIANTS, ids=str)


@pytest.fixture(scope="module")
def phases():
    """A disc and a band on a background, blurred and noisy, and the truth."""
    y, x = np.indices((120, 160))
    truth = np.where(x > 115, 2, np.hypot(y - 60, x - 55) < 35)
    colours = np.array([[40.0, 60, 120], [200, 60, 50], [230, 220, 120]])[truth]
    noise = np.random.default_rng(0).normal(0, 5, colours.shape)
    return (ndimage.gaussian_filter(colours, (0.6, 0.6, 0)) + noise).astype(np.uint8), truth


@every_form
def test_three_materials_are_found(phases, settings):
    image, truth = phases
    needs_k = settings["method"] in ("spectral", "chameleon", "rock")
    labels = segmenter.segment(image, **settings, k=3 if needs_k else None).labels
    assert adjusted_rand_score(truth.ravel(), labels.ravel()) > 0.93


@every_form
def test_two_islands_are_two_equal_classes(settings):
    image = np.zeros((16, 32, 4), np.uint8)
    image[:, :12], image[:, 20:] = (200, 40, 40, 255), (40, 40, 200, 255)
    labels = segmenter.segment(image, **settings, k=2).labels
    assert np.bincount(labels.ravel()).tolist() == [128, 192, 192]
    assert len(np.unique(labels[:, :12])) == 1


@every_form
@pytest.mark.parametrize("shape", [(1, 3), (5, 7, 3), (2, 40, 5)], ids=str)
def test_tiny_images_give_every_pixel_a_class(settings, shape):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    labels = segmenter.segment(image, **settings).labels
    assert labels.shape == shape[:2]
    assert labels.min() == 1


@pytest.mark.parametrize("graph", ["adjacency", "neighbours", "full"])
def test_the_eigengap_counts_the_materials(phases, graph):
    result = segmenter.segment(phases[0], method="spectral", graph=graph, k="auto")
    assert len(result.classes) == 3
    assert [chart.marked for chart in result.charts() if chart.title == "Eigengap"] == [3]


@pytest.mark.parametrize("method", ["dbscan", "optics", "hdbscan"])
def test_a_speck_is_noise_only_if_noise_is_kept(phases, method):
    image = phases[0].copy()
    image[5:10, 5:10] = 0, 255, 0
    kept = segmenter.segment(image, method=method, noise="keep")
    assert kept.classes[kept.labels[7, 7] - 1].name == "noise"
    assigned = segmenter.segment(image, method=method)
    assert "noise" not in [entry.name for entry in assigned.classes]


def test_the_reachability_plot_rises_above_the_cut_between_classes(phases):
    chart = segmenter.segment(phases[0], method="optics", eps=0.1, noise="keep").charts()[0]
    assert chart.level == 0.1
    for material in 1, 2, 3:
        first, *rest = np.asarray(chart.y)[np.asarray(chart.groups) == material]
        assert first > 0.1 >= max(rest)


def test_optics_cuts_by_xi_or_by_eps_but_not_by_both(phases):
    image, truth = phases
    result = segmenter.segment(image, method="optics", xi=0.5, noise="assign")
    assert adjusted_rand_score(truth.ravel(), result.labels.ravel()) > 0.93
    with pytest.raises(UsageError, match="only one"):
        segmenter.segment(image, method="optics", xi=0.5, eps=0.1)


def test_mean_shift_finds_no_classes_between_noisy_greys():
    greys = np.repeat([55, 125, 205], [80, 40, 30]) + np.random.default_rng(0).normal(
        0, 15, (150, 150)
    )
    image = greys.clip(0, 255).astype(np.uint8)
    assert len(segmenter.segment(image, method="meanshift", joint=False).classes) == 3


def test_only_the_joint_form_of_mean_shift_tells_like_objects_apart():
    image = np.full((80, 160), 30, np.uint8)
    image[20:60, 20:60] = image[20:60, 100:140] = 220
    for joint in True, False:
        labels = segmenter.segment(image, method="meanshift", joint=joint).labels
        assert (labels[40, 40] != labels[40, 120]) == joint
        assert labels.max() == 2 + joint


@pytest.mark.parametrize("settings", [DEFAULTS[0], DEFAULTS[2], VARIANTS[1]], ids=str)
def test_classes_of_colour_carry_over_to_another_image(phases, settings):
    result = segmenter.segment(phases[0], **settings)
    mirrored = segmenter.segment(phases[0][:, ::-1], model=result.model()).labels
    assert (mirrored[:, ::-1] == result.labels).mean() > 0.95


def test_spectral_judges_borders_by_deep_features_when_they_are_asked_for(photo, monkeypatch):
    patches = np.random.default_rng(0).normal(size=(12, 12, 384)).astype(np.float32)
    monkeypatch.setattr("segmenter.features.deep.patch_features", lambda pixels, model: patches)
    plain, deep = (
        segmenter.segment(photo, method="spectral", features=f) for f in ("colour", "deep")
    )
    assert not np.allclose(plain.charts()[0].y, deep.charts()[0].y, rtol=0.01, atol=0)
