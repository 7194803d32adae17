"""One small JPEG for a result: the picture before on the left, and after on the right."""

import dataclasses
import io

import numpy as np
import PIL.Image

from ..files import write_bytes
from ..image import Image, as_image, display_range, preview
from .job import Task

WIDTH, HEIGHT = 240, 180
"""Of each half."""
_GAP = 2
_BACKGROUND = (128, 128, 128)


def write_thumbnail(task: Task, before: Image | np.ndarray, after: Image | np.ndarray) -> None:
    """Write the task's thumbnail. Of an animation or a stack it shows the first frame."""
    first, second = _thinned(before), _thinned(after)
    alike = (first.pixels.dtype, first.channels) == (second.pixels.dtype, second.channels)
    limits = display_range(first) if alike and first.peak != 255 else None
    sheet = PIL.Image.new("RGB", (2 * WIDTH, HEIGHT), _BACKGROUND)
    for side, image in enumerate((first, second)):
        scale = min((WIDTH - _GAP) / image.width, HEIGHT / image.height)
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        resampling = PIL.Image.Resampling.BOX if scale < 1 else PIL.Image.Resampling.NEAREST
        picture = PIL.Image.fromarray(preview(image, limits=limits)).resize(size, resampling)
        corner = WIDTH + _GAP if side else WIDTH - _GAP - size[0], (HEIGHT - size[1]) // 2
        sheet.paste(picture, corner, picture if picture.mode == "RGBA" else None)
    jpeg = io.BytesIO()
    sheet.save(jpeg, "JPEG", quality=80)
    staged = task.staging.with_name(f"{task.staging.name}-thumbnail")
    write_bytes(staged, jpeg.getvalue())
    assert task.thumbnail is not None
    task.thumbnail.parent.mkdir(exist_ok=True)
    staged.replace(task.thumbnail)


def _thinned(source: Image | np.ndarray) -> Image:
    """Every few pixels: still enough to average down to a smooth thumbnail."""
    image = source if isinstance(source, Image) else as_image(source)
    step = max(1, image.width // (3 * WIDTH), image.height // (3 * HEIGHT))
    return dataclasses.replace(image, pixels=image.pixels[::step, ::step], frame_count=1)
