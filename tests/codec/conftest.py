import numpy as np
import pytest
from segmenter_samples import sample_paths

from segmenter import read_image


@pytest.fixture(scope="session")
def photo():
    """160 x 192 pixels of a cat."""
    return np.array(read_image(sample_paths()["chelsea"]).pixels[60:220, 100:292])


@pytest.fixture(scope="session")
def soft_disc():
    """An orange disc with a soft edge, over clear black."""
    radius = np.hypot(*np.mgrid[-24:24, -24:24])
    alpha = np.clip((20 - radius) * 40, 0, 255)
    colour = (alpha > 0)[..., None] * np.array([250, 160, 40])
    return np.dstack([colour, alpha]).astype(np.uint8)


@pytest.fixture(scope="session")
def graphic():
    """Rows of a few repeated glyphs, in few colours, on white."""
    rng = np.random.default_rng(0)
    glyphs = np.pad(rng.integers(0, 5, (6, 7, 5)), ((0, 0), (4, 5), (1, 2)))
    page = np.block([[glyphs[i] for i in row] for row in rng.integers(0, 6, (8, 20))])
    inks = [(255, 255, 255), (0, 0, 0), (200, 0, 0), (90, 90, 90), (0, 60, 200)]
    return np.array(inks, np.uint8)[page]
