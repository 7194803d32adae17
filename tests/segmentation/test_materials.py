from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt, gaussian_filter

from segmenter import segment
from segmenter.segmentation import Model, shared
from segmenter.segmentation.options import SegmentOptions

GREYS, COLOURS = (50, 120, 200), ((60, 40, 110), (190, 90, 80), (225, 215, 190))


def phases(levels=GREYS, *, blur=1.5, coating=0, seed=3):
    """A noisy picture of three materials, and their shares. The middle one may coat the others."""
    generator = np.random.default_rng(seed)
    first, second = gaussian_filter(generator.normal(size=(2, 320, 320)), (0, 10, 10))
    truth = np.where(first < 0, 0, 1 + (second > -0.01))
    truth[(truth == 0) & (distance_transform_edt(truth != 2) <= coating)] = 1
    picture = gaussian_filter(np.array(levels, float)[truth], blur, axes=(0, 1))
    picture = np.clip(picture + generator.normal(0, 10, picture.shape), 0, 255).astype(np.uint8)
    return picture, pytest.approx(np.bincount(truth.ravel()) / truth.size, abs=0.01)


@pytest.mark.parametrize("method", ["kmeans", "gmm"])
@pytest.mark.parametrize("levels", [GREYS, COLOURS])
def test_by_default_the_shares_of_three_blurred_phases_are_within_a_point(levels, method):
    picture, shares = phases(levels)
    assert segment(picture, method=method, k=3).measurements.share == shares


def test_the_correction_is_reported_and_can_be_turned_off():
    picture, shares = phases()
    result = segment(picture, method="kmeans", k=3)
    assert "--no-unmix" in result.notes[0]
    assert result.model().materials.blur == pytest.approx(1.5, abs=0.2)
    plain = result.revise(unmix=False)
    assert plain.measurements.share != shares
    assert np.array_equal(segment(picture, model=result.model(), unmix=False).labels, plain.labels)


def test_saved_and_shared_models_keep_the_correction():
    (first, _), (second, shares) = phases(), phases(seed=4)
    fitted = segment(first, method="kmeans", k=3)
    saved = Model.from_json(fitted.model().to_json())
    assert np.array_equal(segment(first, model=saved).labels, fitted.labels)
    for model in saved, shared.fit_pages([first, second], 2, SegmentOptions(k=3)):
        assert segment(second, model=model).measurements.share == shares


def test_the_golden_model_of_materials_dissolves_a_rim_and_keeps_a_layer():
    row = np.repeat([50.0, 200, 120, 50], [20, 20, 6, 20])
    picture = np.tile(gaussian_filter(row, 1.5).round().astype(np.uint8), (8, 1))
    labels = segment(picture, model=Path(__file__).parent / "golden/model-1-materials.json").labels
    assert (labels == np.repeat([1, 3, 2, 1], [20, 20, 6, 20])).all()


def test_a_rare_material_is_found_though_splitting_the_noise_would_pay_more():
    generator = np.random.default_rng(0)
    rare = gaussian_filter(generator.normal(size=(320, 320)), 6) > 0.09
    picture = (gaussian_filter(100 + 60.0 * rare, 1) + generator.normal(0, 18, rare.shape)).astype(
        "f4"
    )
    assert segment(picture, method="kmeans", k=2, unmix=False).measurements.share[1] > 0.2
    for settings in (
        {"method": "kmeans", "k": 2},
        {"model": shared.fit_pages([picture], 1, SegmentOptions(k=2))},
    ):
        result = segment(picture, **settings)
        assert result.measurements.share[1] == pytest.approx(rare.mean(), abs=0.005)
        assert np.square(result.outliers()).mean() == pytest.approx(1, abs=0.1)


def test_a_speckled_mask_is_counted_exactly():
    density = np.repeat([0.2, 0.8], 80)
    mask = np.random.default_rng(0).random((160, 160)) < density
    assert np.array_equal(segment(mask * np.uint8(255), method="kmeans", k=2).labels, mask + 1)


def test_merged_materials_have_the_sum_of_their_pixels():
    result = segment(phases()[0], method="kmeans", k=3)
    dark, middle, bright = result.measurements.pixels
    assert result.merge([1, 3]).measurements.pixels.tolist() == [dark + bright, middle]


def test_slices_of_one_material_are_unmixed_once_merged():
    picture, shares = phases()
    result = segment(picture, method="kmeans", k=6)
    material = abs(result.measurements.mean - GREYS).argmin(axis=1)
    groups = [np.flatnonzero(material == number) + 1 for number in range(3)]
    assert result.revise(merge=[g for g in groups if len(g) > 1]).measurements.share == shares


@pytest.mark.parametrize(("coating", "blur"), [(1, 0), (2, 1), (3, 1)])
def test_a_real_coating_of_the_middle_grey_is_kept(coating, blur):
    picture, shares = phases(blur=blur, coating=coating)
    assert segment(picture, method="kmeans", k=3).measurements.share == shares


def test_pixels_left_out_stay_out_and_sway_no_others():
    picture = phases()[0].astype(np.float32)
    model = segment(picture, method="kmeans", k=3).model()
    mask = np.ones(picture.shape, bool)
    mask[100:150, 90:] = False
    holed, glaring = (np.where(mask, picture, np.float32(value)) for value in (np.nan, 1e6))
    labels = segment(holed, model=model).labels
    assert np.array_equal(labels > 0, mask)
    assert np.array_equal(segment(glaring, model=model, mask=mask).labels, labels)


def test_strips_leave_no_seams(monkeypatch):
    picture = phases()[0]
    whole = segment(picture, method="kmeans", k=3).labels
    monkeypatch.setattr("segmenter.segmentation.unmixing.strip_height", lambda width: 1)
    assert np.array_equal(segment(picture, method="kmeans", k=3).labels, whole)


def test_a_class_of_bright_and_dim_cells_is_no_even_material():
    picture = np.random.default_rng(0).normal(20, 2, (192, 192))
    for number, (y, x) in enumerate(np.ndindex(6, 6)):
        picture[32 * y : 32 * y + 20, 32 * x : 32 * x + 20] += 200 if number % 4 else 80
    result = segment(gaussian_filter(picture, 1).astype(np.uint8), method="gmm", k=2)
    assert result.model().materials is None


@pytest.mark.parametrize("k", [3, 5])
def test_a_photo_is_left_as_clustered(photo, k):
    assert segment(photo, method="kmeans", k=k).model().materials is None
