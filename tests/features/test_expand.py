import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segmenter.features.expand import expand_labels


@pytest.fixture
def disc():
    y, x = np.mgrid[:480, :600]
    return np.hypot(y - 231.3, x - 307.7) < 170


def shrink(shape, factor=12):
    return shape.reshape(len(shape) // factor, factor, -1, factor).mean(axis=(1, 3))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_visible_edge_is_followed_to_the_pixel(disc, dtype):
    pixels = (100 + 20 * disc).astype(dtype)
    assert np.count_nonzero(expand_labels(shrink(disc) > 0.5, pixels) != disc) <= 5


def test_an_invisible_border_is_smoother_than_the_cells(disc):
    small = shrink(disc) > 0.5
    blocks = np.kron(small, np.ones((12, 12), bool))
    smooth = expand_labels(small, np.zeros(disc.shape, np.uint8))
    assert np.count_nonzero(smooth != disc) < 0.7 * np.count_nonzero(blocks != disc)


def test_an_edge_in_noise_is_followed_within_a_quarter_of_a_pixel(disc):
    pixels = np.random.default_rng(0).normal(100 + 30 * disc, 10).astype(np.uint8)
    expanded = expand_labels(shrink(disc) > 0.5, pixels)
    assert np.count_nonzero(expanded != disc) < 0.25 * 2 * np.pi * 170


def test_exactly_the_masked_pixels_are_left_out(disc):
    mask = np.tri(*disc.shape, 100, dtype=bool)
    small = np.where(shrink(mask) > 0, shrink(disc) > 0.5, -1)
    expanded = expand_labels(small, np.where(mask, disc, np.nan).astype(np.float32), mask)
    assert np.array_equal(expanded >= 0, mask)
    assert np.count_nonzero(expanded[mask] != disc[mask]) <= 5


@given(*[st.integers(1, 9)] * 2, *[st.integers(0, 30)] * 2)
def test_any_ratio_gives_every_pixel_one_of_the_labels(rows, columns, taller, wider):
    random = np.random.default_rng(0)
    pixels = random.integers(0, 256, (rows + taller, columns + wider, 3), np.uint8)
    expanded = expand_labels(random.choice([3, 7, 9], (rows, columns)), pixels)
    assert expanded.shape == pixels.shape[:2]
    assert np.isin(expanded, [3, 7, 9]).all()
