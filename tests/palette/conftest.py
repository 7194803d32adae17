import io

import numpy as np
import PIL.Image
import PIL.ImageSequence
import pytest
from segmenter_samples import sample_paths

from segmenter import read_image


@pytest.fixture(scope="session")
def photo():

    return read_image(sample_paths()["astronaut"]).pixels[::3, ::4].copy()


@pytest.fixture(scope="session")
def soft_disc():
    """Bright colours that fade out, over clear pixels that hide black."""
    y, x = np.mgrid[:64, :64]
    alpha = np.clip((28 - np.hypot(x - 32, y - 32)) * 30, 0, 255)
    disc = np.dstack([np.full_like(x, 250), 150 + x, 120 + 2 * y, alpha]).astype(np.uint8)
    return disc * (disc[..., 3:] > 0)


@pytest.fixture
def saved():
    """The bytes that Pillow writes for one array, or for a list of frames."""

    def save(frames, format="PNG", **settings):
        first, *rest = map(PIL.Image.fromarray, frames if isinstance(frames, list) else [frames])
        buffer = io.BytesIO()
        first.save(buffer, format, **settings, **({"append_images": rest} if rest else {}))
        return buffer.getvalue()

    return save


@pytest.fixture
def decoded():
    """The RGBA frames and the durations of a file, as Pillow sees them."""

    def decode(data):
        frames = PIL.ImageSequence.all_frames(PIL.Image.open(io.BytesIO(data)))
        return np.array([f.convert("RGBA") for f in frames]), [
            f.info.get("duration") for f in frames
        ]

    return decode
