"""The working picture: the image averaged down to the size at which its layout is judged."""

import math

import numpy as np

from ..jit import kernel
from ..threads import map_chunks

WORKING_PIXELS = 481 * 321
"""The size of the photos on which the linkage of `regions` is fitted."""

# Shrinking by less than this would blur more than it saves.
_LEAST_SHRINK = 1.15


def working_shape(height: int, width: int) -> tuple[int, int]:
    """The size of the working picture for an image of this size."""
    factor = math.sqrt(height * width / WORKING_PIXELS)
    if factor < _LEAST_SHRINK:
        return height, width
    return math.ceil(height / factor - 0.5) or 1, math.ceil(width / factor - 0.5) or 1


def shrink(
    samples: np.ndarray, channels: int, mask: np.ndarray | None, shape: tuple[int, ...]
) -> np.ndarray:
    """The area-weighted mean of the first `channels` under each pixel of a picture of `shape`.

    Only pixels where `mask` is True count. Where none does, the mean is 0.
    """
    height, width, stride = samples.shape
    small = np.zeros((*shape, channels), np.float32)
    rows = samples.reshape(height, -1)

    def shrink_rows(start: int, stop: int) -> None:
        sums, cover = np.empty(width * stride, np.float32), np.empty(width, np.float32)
        _shrink_rows(rows, mask, start, stop, sums, cover, small)

    map_chunks(shrink_rows, shape[0], 16)
    return small


def find_anchors(
    full: tuple[int, int], shape: tuple[int, int], mask: np.ndarray | None
) -> np.ndarray:
    """For each pixel of a picture of `shape`, the flat index of a used pixel under it, or -1."""
    rows, columns = (
        (2 * np.arange(n) + 1) * size // (2 * n) for n, size in zip(shape, full, strict=True)
    )
    anchors = rows[:, None] * full[1] + columns
    if mask is not None:
        _move_onto_mask(mask, anchors)
    return anchors


@kernel(inner=True)
def _span(index: int, small: int, full: int) -> tuple[int, int]:
    """The full-size rows, or columns, that a small one touches."""
    return index * full // small, ((index + 1) * full + small - 1) // small


@kernel(inner=True)
def _overlap(index: int, small: int, under: int, full: int) -> float:
    shared = min((index + 1) * full, (under + 1) * small) - max(index * full, under * small)
    return np.float32(shared) / np.float32(full)  # type: ignore[return-value]


@kernel(fastmath=True, counted=False)
def _shrink_rows(
    rows: np.ndarray,
    mask: np.ndarray | None,
    start: int,
    stop: int,
    sums: np.ndarray,
    cover: np.ndarray,
    small: np.ndarray,
) -> None:
    height, width = len(rows), len(cover)
    stride = len(sums) // width
    for y in range(start, stop):
        for i in range(len(sums)):
            sums[i] = 0
        for x in range(width):
            cover[x] = 1 if mask is None else 0
        top, bottom = _span(y, small.shape[0], height)
        for row in range(top, bottom):
            weight = _overlap(y, small.shape[0], row, height)
            if mask is None:
                for i in range(len(sums)):
                    sums[i] += weight * np.float32(rows[row, i])
                continue
            for x in range(width):
                if mask[row, x]:
                    cover[x] += weight
                    for i in range(x * stride, (x + 1) * stride):
                        sums[i] += weight * np.float32(rows[row, i])
        for x in range(small.shape[1]):
            total = np.float32(0)
            left, right = _span(x, small.shape[1], width)
            for column in range(left, right):
                weight = _overlap(x, small.shape[1], column, width)
                total += weight * cover[column]
                for channel in range(small.shape[2]):
                    small[y, x, channel] += weight * sums[column * stride + channel]
            for channel in range(small.shape[2]):
                small[y, x, channel] /= total if total > 0 else np.float32(1)


@kernel(counted=False)
def _move_onto_mask(mask: np.ndarray, anchors: np.ndarray) -> None:
    height, width = mask.shape
    for y in range(anchors.shape[0]):
        top, bottom = _span(y, anchors.shape[0], height)
        for x in range(anchors.shape[1]):
            if mask[anchors[y, x] // width, anchors[y, x] % width]:
                continue
            anchors[y, x] = -1
            left, right = _span(x, anchors.shape[1], width)
            for row in range(top, bottom):
                for column in range(left, right):
                    if mask[row, column]:
                        anchors[y, x] = row * width + column
