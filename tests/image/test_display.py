import numpy as np
import pytest

from segmenter.image import Image, preview, to_8bit


def test_sixteen_bits_are_scaled_and_never_clipped():
    ramp = np.arange(256, dtype=np.uint16)[None] * 257
    assert np.array_equal(to_8bit(Image(ramp)).pixels, ramp // 257)
    assert np.array_equal(preview(Image(ramp))[..., 1], ramp // 257)


def test_a_difference_in_the_low_byte_is_stretched_to_be_visible():
    pixels = np.full((8, 8, 3), (40_000, 20_000, 9_000), np.uint16)
    pixels[:, 4:] += 60
    shown = preview(Image(pixels))
    assert (shown[:, :4].max(), shown[:, 4:].min()) == (0, 255)


def test_one_hot_pixel_does_not_darken_the_rest():
    pixels = np.tile(np.linspace(100, 900, 100).astype(np.uint16), (100, 1))
    pixels[0, 0] = 65535
    assert preview(Image(pixels))[50, -1, 0] == 255


def test_nan_is_clear_and_infinity_sets_no_range():
    shown = preview(Image(np.float32([[np.nan, 10, 30, np.inf]])))
    assert shown[0, :, 3].tolist() == [0, 255, 255, 255]
    assert shown[0, 1:, 0].tolist() == [0, 255, 255]


@pytest.mark.parametrize("channel", range(5))
def test_every_channel_shows(channel):
    pixels = np.zeros((2, 2, 5), np.uint16)
    pixels[0, 0, channel] = 700
    shown = preview(Image(pixels))
    assert shown[0, 0].max() > 80
    assert shown[1].max() == 0
