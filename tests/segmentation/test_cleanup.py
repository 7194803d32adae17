import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label

from segmenter.segmentation.cleanup import connected_regions, remove_small_regions
from segmenter.segmentation.smoothing import smooth_labels


@st.composite
def speckled(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    shape = draw(st.integers(1, 25)), draw(st.integers(1, 25))
    labels = ndimage.median_filter(rng.integers(0, 4, shape, np.uint8), draw(st.integers(1, 2)))
    return labels.repeat(draw(st.integers(1, 3)), 0).repeat(draw(st.integers(1, 3)), 1)


@given(speckled())
def test_connected_regions_are_scikit_images(labels):
    regions, classes = connected_regions(labels)
    np.testing.assert_array_equal(regions, label(labels, connectivity=1))
    np.testing.assert_array_equal(np.append(0, classes)[regions], labels)


@given(speckled(), st.integers(1, 40))
def test_only_small_regions_change_and_only_islands_stay_small(labels, min_size):
    def region_sizes(image):
        regions = label(image, connectivity=1)
        return np.bincount(regions.ravel())[regions]

    cleaned = remove_small_regions(labels, min_size)
    kept = (region_sizes(labels) >= min_size) | (labels == 0)
    np.testing.assert_array_equal(cleaned[kept], labels[kept])
    np.testing.assert_array_equal(cleaned == 0, labels == 0)
    small = (region_sizes(cleaned) < min_size) & (labels > 0)
    np.testing.assert_array_equal(region_sizes(cleaned)[small], region_sizes(labels > 0)[small])


def test_a_speck_joins_the_neighbour_with_the_longest_border():
    labels = np.array([[1, 1, 2, 2, 2], [1, 1, 3, 2, 2], [1, 1, 2, 2, 2]], np.uint8)
    assert remove_small_regions(labels, 3)[1].tolist() == [1, 1, 2, 2, 2]


@given(speckled(), st.integers(1, 3))
def test_under_a_flat_guide_smoothing_is_a_majority_vote(labels, radius):
    window = np.ones((2 * radius + 1,) * 2)
    votes = np.array(
        [ndimage.convolve(1 * (labels == i), window, mode="constant") for i in range(4)]
    )
    votes[0] = 0
    stays = (labels == 0) | (np.take_along_axis(votes, labels[None], 0)[0] == votes.max(axis=0))
    smoothed = smooth_labels(labels, np.zeros_like(labels), radius)
    np.testing.assert_array_equal(smoothed, np.where(stays, labels, votes.argmax(axis=0)))


def test_smoothing_removes_speckle():
    truth = np.ones((60, 60), np.uint8)
    truth[:, 30:] = 2
    guide = (truth + np.random.default_rng(0).normal(0, 0.35, truth.shape)).astype(np.float32)
    noisy = (guide > 1.5).astype(np.uint8) + 1
    assert (noisy != truth).mean() > 0.06
    assert (smooth_labels(noisy, guide, 2) != truth).mean() < 0.005


def test_smoothing_keeps_clear_lines_corners_and_left_out_pixels():
    labels = np.ones((40, 40), np.uint8)
    labels[5], labels[20:30, 20:30], labels[35, 35] = 2, 2, 0
    guide = (labels + np.random.default_rng(0).normal(0, 0.03, labels.shape)).astype(np.float32)
    guide[labels == 0] = np.nan
    for radius in 1, 3, 50:
        np.testing.assert_array_equal(smooth_labels(labels, guide, radius), labels)
