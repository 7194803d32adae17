import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import perimeter_crofton

from segmenter.image import PixelSize
from segmenter.segmentation.measure import measure


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 99))
def test_measurements_are_the_plain_ones(height, width, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 4, (height, width), np.uint8).repeat(2, axis=1)
    samples = rng.integers(0, 256, (*labels.shape, 3), np.uint8)
    found = measure(labels, samples, 3)
    for row in range(3):
        inside = labels == row + 1
        assert found.pixels[row] == inside.sum()
        assert found.perimeter[row] == pytest.approx(perimeter_crofton(inside))
        if inside.any():
            assert found.share[row] == inside.sum() / np.count_nonzero(labels)
            np.testing.assert_allclose(found.mean[row], samples[inside].mean(axis=0))
            np.testing.assert_allclose(found.spread[row], samples[inside].std(axis=0), atol=1e-5)
            np.testing.assert_allclose(found.centroid[row], np.argwhere(inside).mean(axis=0)[::-1])


def test_a_disc_has_its_true_size_on_oblong_pixels():
    y, x = np.ogrid[-300:300, -600:600]
    disc = (np.hypot(x * 0.25, y * 0.5) < 100).astype(np.uint8)
    found = measure(disc, disc, 1, PixelSize(0.25, 0.5, "µm"))
    assert found.area[0] == pytest.approx(np.pi * 100**2, rel=0.002)
    assert found.perimeter[0] == pytest.approx(2 * np.pi * 100, rel=0.005)


def test_an_absent_class_is_zero_and_left_out_values_do_not_count():
    samples = np.array([[np.nan, 1e7, 1e7 + 2]], np.float32)
    found = measure(np.array([[0, 2, 2]], np.uint8), samples, 2, PixelSize(2, 2, "mm"))
    assert found.area.tolist() == [0, 8] and found.share.tolist() == [0, 1]
    assert np.isnan(found.mean[0, 0]) and (found.mean[1, 0], found.spread[1, 0]) == (1e7 + 1, 1)
