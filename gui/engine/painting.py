"""Strokes as the arrays that the library takes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw

from segmenter.progress import checkpoint

from ..state.strokes import LEFT_OUT, Stroke
from .sources import Loaded


def rasterize(strokes: Sequence[Stroke], width: int, height: int, scale: float = 1) -> np.ndarray:
    """A uint8 array of the last stroke's value at each pixel, and 0 where there is none.

    `scale` is the size of the array relative to the image that the strokes were drawn on.
    """
    sheet = PIL.Image.new("L", (width, height))
    draw = PIL.ImageDraw.Draw(sheet)
    for stroke in strokes:
        checkpoint()
        # Pillow rounds coordinates down, which is the pixel that a point lies in.
        points = [(x * scale, y * scale) for x, y in stroke.points]
        if stroke.radius == 0:
            draw.polygon(points, fill=stroke.value)
            continue
        radius = stroke.radius * scale
        draw.line(points, fill=stroke.value, width=max(round(2 * radius), 1))
        for point in points:
            draw.circle(point, max(radius - 0.5, 0), fill=stroke.value)
    return np.array(sheet)


def sheet(strokes: Sequence[Stroke], width: int, height: int) -> Iterator[np.ndarray]:
    """The job that rasterizes strokes for the window to show."""
    yield rasterize(strokes, width, height)


def mask(loaded: Loaded, mask_file: str | None, strokes: tuple[Stroke, ...]) -> np.ndarray:
    """255 where pixels count, and 0 where the strokes or the mask file leave them out."""

    def paint() -> np.ndarray:
        from segmenter.segmentation.masks import pixels_in_use

        image = loaded.image
        used = rasterize(strokes, image.width, image.height) != LEFT_OUT
        unmasked = None if mask_file is None else pixels_in_use(image, mask_file, None, None)
        return (used if unmasked is None else used & unmasked) * np.uint8(255)

    return loaded.keep("mask", (mask_file, strokes), paint)


def marks_picture(loaded: Loaded, strokes: Sequence[Stroke]) -> Any:
    """The cut-out's strokes as the picture that `--strokes` takes."""
    from segmenter.segmentation.strokes import strokes_picture

    return strokes_picture(rasterize(strokes, loaded.image.width, loaded.image.height))
