"""Size, position, colour and perimeter of each class or region of a label image."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import SegmenterError
from ..image.model import PixelSize, strip_height
from ..jit import kernel
from ..threads import map_chunks

# The columns of the table of sums. Each channel's sum and sum of squares follow them.
_PIXELS, _X, _Y, _EXITS, _CHANNELS = 0, 1, 2, 3, 7
_ROUGH_SIDE = 512
_TABLE_ROWS_AT_ONCE = 100_000  # over all chunks, each of which has a table of its own


@dataclass(frozen=True, eq=False)
class Measurements:
    """Row `i` describes id `i + 1`. An absent id has size zero, and NaN for what is averaged."""

    pixels: np.ndarray
    share: np.ndarray
    """Of the pixels that were not left out."""
    area: np.ndarray | None
    """In the square of the pixel size's unit; None without a pixel size."""
    mean: np.ndarray
    """(ids, channels), in the image's own values."""
    spread: np.ndarray
    """(ids, channels): the standard deviation."""
    centroid: np.ndarray
    """(ids, 2): x and y in pixels, where the middle of the top left pixel is (0, 0)."""
    perimeter: np.ndarray
    """In the pixel size's unit, else in pixels. Holes and the image's edge count."""


def measure(
    labels: np.ndarray, samples: np.ndarray, count: int, pixel_size: PixelSize | None = None
) -> Measurements:
    """Measure the ids 1 to `count` of (H, W) `labels` on (H, W) or (H, W, C) `samples`."""
    if labels.ndim != 2 or samples.shape[:2] != labels.shape:
        raise SegmenterError("the labels and the image differ in size")
    if labels.max() > count:
        raise SegmenterError(f"the labels go beyond {count}")
    labels = np.require(labels, requirements=["C", "W"])
    samples = np.require(samples, requirements=["C", "W"]).reshape(*labels.shape, -1)
    height, width, channels = samples.shape
    # Sums are taken from a typical value, or a large offset would swamp a small spread.
    origin = samples.reshape(-1, channels)[np.argmax(labels > 0)].astype(np.float64)

    def add(top: int, bottom: int) -> np.ndarray:
        table = np.zeros((count, _CHANNELS + 2 * channels))
        _add_runs(labels, samples, origin, top, bottom, table)
        return table

    rows = max(strip_height(width), min(height, height * count // _TABLE_ROWS_AT_ONCE))
    table, *others = map_chunks(add, height, rows)
    for other in others:
        table += other
    pixels = table[:, _PIXELS].astype(np.int64)
    divisor = np.where(pixels > 0, pixels, np.nan)[:, None]
    offset, square = table[:, _CHANNELS::2] / divisor, table[:, _CHANNELS + 1 :: 2] / divisor
    return Measurements(
        pixels=pixels,
        share=pixels / max(pixels.sum(), 1),
        area=pixels * pixel_size.area if pixel_size else None,
        mean=origin + offset,
        spread=np.sqrt(np.maximum(square - offset**2, 0)),
        centroid=table[:, [_X, _Y]] / divisor,
        perimeter=(table[:, _EXITS:_CHANNELS] * _crofton_weights(pixel_size)).sum(axis=1),
    )


def measure_roughly(labels: np.ndarray, samples: np.ndarray, count: int) -> Measurements:
    """As `measure`, on every few pixels of a large image: enough for shares, means and spreads."""
    step = max(1, math.isqrt(labels.size) // _ROUGH_SIDE)
    return measure(labels[::step, ::step], samples[::step, ::step], count)


def _crofton_weights(pixel_size: PixelSize | None) -> np.ndarray:
    """The length that one exit stands for, going right, down, down-right and down-left.

    By Crofton's formula, a perimeter is the number of times that lines leave the shape, times the
    lines' spacing, integrated over their angle. Unlike counting pixel sides, it is right for discs.
    """
    x, y = (pixel_size.x, pixel_size.y) if pixel_size else (1.0, 1.0)
    slope = math.atan2(y, x)
    diagonal = math.pi / 4 * x * y / math.hypot(x, y)
    return np.array([slope * y, (math.pi / 2 - slope) * x, diagonal, diagonal])


@kernel(fastmath=True, counted=False)
def _add_runs(
    labels: np.ndarray,
    samples: np.ndarray,
    origin: np.ndarray,
    top: int,
    bottom: int,
    table: np.ndarray,
) -> None:
    """Add up each run of equal labels before touching the table."""
    height, width, channels = samples.shape
    for y in range(top, bottom):
        stop = 0
        while stop < width:
            start, label, same_below = stop, labels[y, stop], 0
            while stop < width and labels[y, np.uint64(stop)] == label:
                stop += 1
            if label <= 0:
                continue
            run, size, row = range(np.uint64(start), np.uint64(stop)), stop - start, label - 1
            down_right = down_left = 0
            if y + 1 < height:
                for x in run:
                    same_below += labels[y + 1, x] == label
                down_right = down_left = same_below
                down_right += stop < width and labels[y + 1, stop] == label
                down_right -= labels[y + 1, start] == label
                down_left += start > 0 and labels[y + 1, start - 1] == label
                down_left -= labels[y + 1, stop - 1] == label
            table[row, _PIXELS] += size
            table[row, _X] += size * (start + stop - 1) / 2
            table[row, _Y] += size * y
            table[row, _EXITS] += 1
            table[row, _EXITS + 1] += size - same_below
            table[row, _EXITS + 2] += size - down_right
            table[row, _EXITS + 3] += size - down_left
            for channel in range(channels):
                total = squares = 0.0
                for x in run:
                    value = samples[y, x, channel] - origin[channel]
                    total += value
                    squares += value * value
                table[row, _CHANNELS + 2 * channel] += total
                table[row, _CHANNELS + 2 * channel + 1] += squares
