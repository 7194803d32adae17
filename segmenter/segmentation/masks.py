"""Which pixels count: all but those masked, clear, not finite, or of the background's colour."""

from typing import Any

import numpy as np

from ..errors import SegmenterError
from ..image import Image, as_image
from ..image.model import strips
from ..threads import map_items

Background = str | tuple[float, ...]

_COLOUR_TOLERANCE = 0.1  # of the full range: paper and JPEG never give quite the colour named


def pixels_in_use(
    image: Image, mask: Any, background: Background | None, tolerance: float | None
) -> np.ndarray | None:
    """(H, W) bool, True at the pixels that count; None if they all do."""
    is_float = image.pixels.dtype.kind == "f"
    if mask is None and background is None and not image.has_alpha and not is_float:
        return None
    used = np.ones((image.height, image.width), bool) if mask is None else _read_mask(mask, image)
    ranges = None if background is None else _background_ranges(image, background, tolerance)

    def narrow(rows: slice) -> None:
        channels = np.moveaxis(image.colour[rows], 2, 0)
        if image.alpha is not None:
            used[rows] &= image.alpha[rows] > 0
        for channel in channels if is_float else ():
            used[rows] &= np.isfinite(channel)
        if ranges is not None:
            differs = [
                (c < low) | (c > high) for c, (low, high) in zip(channels, ranges, strict=True)
            ]
            used[rows] &= np.logical_or.reduce(differs)

    map_items(narrow, list(strips(image.height, image.width)))
    return None if used.all() else used


def _read_mask(source: Any, image: Image) -> np.ndarray:
    mask = as_image(source)
    if (mask.height, mask.width) != (image.height, image.width):
        raise SegmenterError(
            f"{image.name}: it is {image.width} x {image.height} pixels but the mask is "
            f"{mask.width} x {mask.height}; give a mask of the same size"
        )
    if mask.colour.shape[2] not in (1, 3):
        raise SegmenterError(
            f"{image.name}: the mask has {mask.colour.shape[2]} channels; give a grey or colour one"
        )
    opaque = True if mask.alpha is None else mask.alpha > mask.peak / 2
    level = np.fmax.reduce(mask.colour, axis=2)
    inside = level > _black_level(level)
    # A shape painted in black on a clear layer says everything by its alpha.
    return inside & opaque if (inside & opaque).any() or np.all(opaque) else np.array(opaque)


def _black_level(level: np.ndarray) -> float:
    """Half of white for a black-and-white picture, whose edges may be soft or ringing; else 0."""
    if level.dtype != np.uint8:
        return 0
    import PIL.Image

    counts = np.array(PIL.Image.fromarray(level).histogram())
    has_soft_edges = np.count_nonzero(counts) > 8 and counts[192:].sum() > counts[32:192].sum()
    return 127 if has_soft_edges else 0


def _background_ranges(
    image: Image, background: Background, tolerance: float | None
) -> list[tuple[float, float]]:
    channels = image.colour.shape[2]
    if isinstance(background, str):
        levels = [level / 255 * image.peak for level in bytes.fromhex(background[1:])]
        levels = levels[:1] if len(set(levels)) == 1 else levels
        tolerance = _COLOUR_TOLERANCE * image.peak if tolerance is None else tolerance
    else:
        levels = list(background)
    if len(levels) not in (1, channels):
        raise SegmenterError(
            f"{image.name}: the background has {len(levels)} channels and the image {channels}; "
            f"give one value, or one for each channel"
        )
    margin = tolerance or 0
    return [(level - margin, level + margin) for level in levels * (channels // len(levels))]
