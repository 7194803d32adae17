import numpy as np
import pytest
from segmenter_samples import sample_paths

from segmenter import read_image

BANDS = np.array([(30, 40, 110), (200, 60, 50), (120, 200, 110), (240, 235, 220)])


@pytest.fixture
def bands():
    """Makes a noisy picture of upright bands, each 16 pixels wide, of `BANDS` (dark to light)."""

    def make(order=(0, 1, 2, 3), seed=0, height=40, noise=3):
        colours = np.tile(np.repeat(BANDS[list(order)], 16, axis=0), (height, 1, 1))
        speckle = np.random.default_rng(seed).normal(0, noise, colours.shape)
        return np.clip(colours + speckle, 0, 255).round().astype(np.uint8)

    return make


@pytest.fixture(scope="session")
def photo():
    """A real photo, large enough to be worked on by its distinct colours."""
    return read_image(sample_paths()["astronaut"]).pixels[::3, ::3].copy()
