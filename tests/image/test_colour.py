import numpy as np
import pytest
from skimage import color

from segmenter.image import from_srgb, to_srgb


def test_lab_agrees_with_scikit_image(noise):
    pixels = noise(200, 200, 3)
    assert np.allclose(from_srgb(pixels, "lab"), color.rgb2lab(pixels), atol=0.01)


def test_oklab_gives_the_known_values_of_white_black_and_red():
    found = from_srgb(np.uint8([(255, 255, 255), (0, 0, 0), (255, 0, 0)]), "oklab")
    assert np.allclose(found, [(1, 0, 0), (0, 0, 0), (0.62796, 0.22486, 0.12585)], atol=2e-5)


@pytest.mark.parametrize("space", ["linear", "oklab", "lab"])
def test_every_depth_converts_alike_and_back(noise, space):
    pixels = noise(50_000, 3)
    values = from_srgb(pixels, space)
    assert np.allclose(from_srgb(pixels.astype(np.uint16) * 257, space), values, atol=1e-3)
    assert np.allclose(from_srgb(pixels / 255, space), values, atol=1e-3)
    assert np.array_equal(to_srgb(values, space), pixels)


def test_colours_outside_the_gamut_are_clipped():
    assert to_srgb(np.array([(120.0, 0, 0), (-5, 0, 0)]), "lab").tolist() == [[255] * 3, [0] * 3]
