"""Pictures of a segmentation."""

from typing import TYPE_CHECKING

import numpy as np

from ..errors import UsageError
from ..image import Image, preview
from ..image.model import strip_height
from ..jit import kernel
from ..threads import map_chunks
from .classes import default_colour
from .options import VIEWS

if TYPE_CHECKING:
    from .result import Segmentation

_BORDER_COLOUR = (255, 230, 0)
_PIXELS_PER_LINE_WIDTH = 2000  # borders thicken with the picture, to be seen when it is shown whole
_WHITE_HOT_DISTANCE = 4.0
_HEAT = ((0, 0, 8), (80, 18, 110), (190, 55, 85), (250, 145, 15), (255, 255, 200))


def draw(result: "Segmentation", name: str) -> np.ndarray:
    """The view called `name`: (H, W, 3) uint8, or 4 channels if anything in it is clear."""
    if name not in VIEWS:
        raise UsageError(f"there is no view {name!r}; choose from {', '.join(VIEWS)}")
    if name == "probability":
        return _heat_map(result, result.confidence(), 1.0)
    if name == "outliers":
        return _heat_map(result, result.outliers(), _WHITE_HOT_DISTANCE)
    colours = np.array([(0, 0, 0), *(entry.colour for entry in result.classes)], np.uint8)
    shown = np.array([False, *(not entry.hidden for entry in result.classes)])
    if name == "overlay":
        return _tinted(result, colours, shown, result.options.opacity)
    if name == "borders":
        colours[:] = _BORDER_COLOUR
        return _tinted(result, colours, shown, 0.0)
    if name == "mean":
        colours[1:] = result.mean_colours
    if result.division.scene.mask is not None or not shown[1:].all():
        colours = np.column_stack([colours, shown * np.uint8(255)])
    picture = _look_up(colours, result.labels)
    if result.image.alpha is not None and picture.shape[2] == 4:
        np.minimum(picture[..., 3], preview(result.image)[..., 3], out=picture[..., 3])
    return picture


def false_colours(labels: np.ndarray) -> np.ndarray:
    """A label image read from a file, with its ids in their default colours and 0 in black."""
    colours = np.array([(0, 0, 0), *map(default_colour, range(1, 256))], np.uint8)
    return _look_up(colours, labels.astype(np.uint32).astype(np.uint8))  # ids past 255 go round


def clear_outside(image: Image, inside: np.ndarray) -> np.ndarray:
    """The image's own values, with alpha, inside; nothing at all outside."""
    colours = image.colour.shape[2]
    pixels = np.zeros((*inside.shape, colours + 1), image.pixels.dtype)
    np.copyto(pixels[..., :colours], image.colour, where=inside[..., None])
    opacity = pixels.dtype.type(image.peak) if image.alpha is None else image.alpha
    np.copyto(pixels[..., colours], opacity, where=inside)
    return pixels


def _look_up(colours: np.ndarray, indices: np.ndarray) -> np.ndarray:
    height, width = indices.shape
    picture = np.empty((height, width, colours.shape[1]), np.uint8)

    def fill(start: int, stop: int) -> None:
        _fill(colours, indices[start:stop].reshape(-1), picture[start:stop].reshape(-1))

    map_chunks(fill, height, strip_height(width))
    return picture


def _heat_map(result: "Segmentation", values: np.ndarray, top: float) -> np.ndarray:
    """`values` from 0, black, to `top`, nearly white. They are overwritten."""
    values *= 254 / top
    levels = np.minimum(values, 254, out=values).astype(np.uint8) + np.uint8(1)
    stops = np.linspace(1, 255, len(_HEAT))
    colours = np.column_stack([np.interp(np.arange(256), stops, c) for c in np.transpose(_HEAT)])
    if (mask := result.division.scene.mask) is not None:
        levels *= mask
        colours = np.column_stack([colours, 255 * (np.arange(256) > 0)])
    return _look_up(colours.astype(np.uint8), levels)


def _tinted(
    result: "Segmentation", colours: np.ndarray, shown: np.ndarray, opacity: float
) -> np.ndarray:
    picture, labels = preview(result.image).copy(), result.labels
    height, width = labels.shape
    line_width = 1 + max(height, width) // _PIXELS_PER_LINE_WIDTH
    style = colours, shown, round(256 * opacity), line_width
    map_chunks(lambda a, b: _tint(picture, labels, *style, a, b), height, strip_height(width))
    return picture


@kernel(counted=False)
def _fill(colours: np.ndarray, indices: np.ndarray, picture: np.ndarray) -> None:
    channels = colours.shape[1]
    for pixel in range(len(indices)):
        index, at = np.uint64(indices[pixel]), channels * pixel
        picture[np.uint64(at)] = colours[index, 0]
        picture[np.uint64(at + 1)] = colours[index, 1]
        picture[np.uint64(at + 2)] = colours[index, 2]
        if channels == 4:
            picture[np.uint64(at + 3)] = colours[index, 3]


@kernel(counted=False)
def _tint(
    picture: np.ndarray,
    labels: np.ndarray,
    colours: np.ndarray,
    shown: np.ndarray,
    strength: int,
    line_width: int,
    start: int,
    stop: int,
) -> None:
    """Mix in each class's colour: by `strength` in 256 inside it, and fully along its border.

    Between two shown classes, only the pixels above and to the left draw the line.
    """
    height, width = labels.shape
    for y in range(start, stop):
        row, out = labels[y], picture[y]
        above, below = labels[max(y - line_width, 0)], labels[min(y + line_width, height - 1)]
        for x in range(width):
            label = row[x]
            if not shown[label]:
                continue
            right = row[np.uint64(min(x + line_width, width - 1))]
            left = row[np.uint64(max(x - line_width, 0))]
            inside = (right == label) & (below[x] == label) & shown[left] & shown[above[x]]
            weight = strength if inside else 256
            for channel in range(3):
                mixed = out[x, channel] * (256 - weight) + colours[label, channel] * weight
                out[x, channel] = (mixed + 128) >> 8
