import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label

from segmenter.errors import SegmenterError
from segmenter.features.adjacency import adjacency, connected_pieces, region_means
from segmenter.features.superpixels import slic
from segmenter.threads import thread_limit

sides = st.integers(1, 40)


def noise(height, width, channels=3, seed=0):
    return np.random.default_rng(seed).uniform(0, 100, (height, width, channels))


@given(sides, sides, st.integers(1, 5), st.integers(1, 2000))
def test_superpixels_are_connected_and_numbered_without_gaps(height, width, channels, count):
    labels = slic(noise(height, width, channels), count)
    assert np.array_equal(np.unique(labels), np.arange(labels.max() + 1))
    assert label(labels, background=-1, connectivity=1).max() == labels.max() + 1


def test_no_superpixel_crosses_a_clear_edge():
    y, x = np.mgrid[:120, :160]
    disc = np.hypot(y - 55, x - 70) < 37
    labels = slic(noise(120, 160) / 20 + 50 * disc[..., None], 100)
    inside, sizes = region_means(labels, disc[..., None])
    assert set(inside[:, 0]) == {0, 1}
    assert 80 <= len(sizes) <= 120


def test_values_under_the_mask_change_nothing():
    picture, mask = noise(50, 60) / 10, np.tri(50, 60, dtype=bool)
    labels = slic(picture, 30, mask=mask)
    picture[~mask] = np.nan
    assert np.array_equal(slic(picture, 30, mask=mask), labels)
    assert np.array_equal(labels >= 0, mask)


def test_a_speckled_mask_does_not_multiply_superpixels():
    assert slic(noise(100, 100) / 10, 25, mask=noise(100, 100, seed=1)[..., 0] < 30).max() < 150


def test_an_empty_mask_is_refused():
    with pytest.raises(SegmenterError, match="leave some pixels in"):
        slic(noise(4, 4), 2, mask=np.zeros((4, 4), bool))


def test_the_thread_count_changes_nothing():
    picture = noise(400, 500) / 4
    with thread_limit(1):
        alone = slic(picture, 300)
    with thread_limit(3):
        assert np.array_equal(slic(picture, 300), alone)


@given(sides, sides, st.integers(0, 99))
def test_adjacency_counts_every_shared_side(height, width, seed):
    labels = np.random.default_rng(seed).integers(-1, 6, (height, width))
    expected = {}
    for a, b in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        for low, high in zip(np.minimum(a, b).flat, np.maximum(a, b).flat, strict=True):
            if 0 <= low < high:
                expected[low, high] = expected.get((low, high), 0) + 1
    found = adjacency(labels)
    assert dict(zip(map(tuple, found.pairs), found.lengths, strict=True)) == expected
    assert np.array_equal(labels.flat[found.cracks[:, :2]], found.pairs[found.cracks[:, 2]])


@given(sides, sides, st.integers(0, 99))
def test_pieces_are_those_of_scikit_image(height, width, seed):
    labels = np.random.default_rng(seed).choice([-1, 0, 0, 0, 1, 1], (height, width))
    pieces, owners = connected_pieces(labels)
    assert np.array_equal(pieces + 1, label(labels, background=-1, connectivity=1))
    assert np.array_equal(np.append(owners, -1)[pieces], labels)
