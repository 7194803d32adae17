import io

import numpy as np
import PIL.Image
import pytest

from segmenter.image.profiles import described_profile


@pytest.fixture
def noise():
    def make(*shape, dtype=np.uint8):
        rng = np.random.default_rng(0)
        if dtype == np.float32:
            return rng.normal(size=shape).astype(dtype)
        return rng.integers(0, np.iinfo(dtype).max + 1, shape, dtype)

    return make


@pytest.fixture
def saved():
    """The bytes that Pillow writes for an array or a picture."""

    def save(picture, format, **settings):
        buffer = io.BytesIO()
        picture = PIL.Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
        picture.save(buffer, format, **settings)
        return buffer.getvalue()

    return save


@pytest.fixture
def display_p3():
    return described_profile(3, (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06), None)
