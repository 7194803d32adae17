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


@pytest.mark.parametrize("levels", [GREYS, COLOURS])
def test_by_default_the_shares_of_three_blurred_phases_are_within_a_point(levels):
    picture, shares = phases(levels)
    assert segment(picture, method="kmeans", k=3).measurements.share == shares


def test_the_correction_is_reported_and_can_be_turned_off():
    picture, shares = phases()
    assert "--smooth 0" in segment(picture, method="kmeans", k=3).notes[0]
    assert segment(picture, method="kmeans", k=3, smooth=0).measurements.share != shares


def test_saved_and_shared_models_keep_the_correction():
    (first, _), (second, shares) = phases(), phases(seed=4)
    saved = Model.from_json(segment(first, method="kmeans", k=3).model().to_json())
    joint = shared.fit_pages([first, second], 2, SegmentOptions(k=3))
    for model in saved, joint:
        assert segment(second, model=model).measurements.share == shares


@pytest.mark.parametrize(("coating", "blur"), [(1, 0), (2, 1), (3, 1)])
def test_a_real_coating_of_the_middle_grey_is_kept(coating, blur):
    picture, shares = phases(blur=blur, coating=coating)
    result = segment(picture, method="kmeans", k=3)
    assert not result.notes
    assert result.measurements.share == shares


@pytest.mark.parametrize("k", [3, 5])
def test_a_photo_is_left_as_clustered(photo, k):
    assert segment(photo, method="kmeans", k=k).model().settings == {}
