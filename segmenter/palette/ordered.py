"""Ordered dithering: a regular pattern, in which no pixel depends on another."""

import numpy as np
from numpy import float32 as f32

from ..jit import kernel, simd
from ..jit.simd import LANES
from ..threads import map_chunks
from .neighbours import Neighbours, cheapest, find_neighbours
from .space import LEAST_VISIBLE, to_points

_PATTERN_COST = f32(0.05)  # of a mix's own variance, against the error of its mean


def dither_in_order(
    pixels: np.ndarray, nearest: np.ndarray, palette: np.ndarray, strength: float, error: float
) -> np.ndarray:
    """Indices for (H, W) packed pixels in Bayer's pattern, from their `nearest` ones."""
    neighbours, indices = find_neighbours(palette, error), np.empty_like(nearest)
    thresholds = ((_bayer() - 0.5) * strength + 0.5).astype(f32)

    def order_rows(start: int, stop: int) -> None:
        band = pixels[start:stop]
        points = to_points(band.reshape(-1), straight=neighbours.straight)
        _order(band, points, nearest[start:stop], neighbours, thresholds, indices[start:stop])

    map_chunks(order_rows, len(pixels), 2 * len(thresholds))
    return indices


def _bayer() -> np.ndarray:
    """8 x 8 thresholds between 0 and 1, as evenly spread as can be at every level."""
    ranks = np.zeros((1, 1))
    for _ in range(3):
        ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    return (ranks + 0.5) / 64


@kernel(fastmath=True)
def _order(
    pixels: np.ndarray,
    points: np.ndarray,
    nearest: np.ndarray,
    neighbours: Neighbours,
    thresholds: np.ndarray,
    out: np.ndarray,
) -> None:
    """Mix each pixel's nearest entry with the partner whose line passes closest to its colour."""
    _, centres, entries, columns, _ = neighbours
    height, width = pixels.shape
    for y in range(height):
        for x in range(width):
            entry = np.int64(nearest[y, x])
            along, length, missing = simd.splat(0.0), simd.splat(1e-12), f32(0)
            for j in range(4):
                offset = points[y * width + x, j] - centres[4 * entry + j]
                step = simd.load(columns, (entry * 4 + j) * LANES) - centres[4 * entry + j]
                along, length = simd.fma(step, offset, along), simd.fma(step, step, length)
                missing += offset * offset
            shares = simd.maximum(along / length, 0.0)
            variance = shares * (1.0 - shares) * length
            costs = simd.maximum(missing - shares * along + _PATTERN_COST * variance, 0.0)
            lane = cheapest(costs, simd.lane_numbers())
            share = simd.total(simd.where(simd.lane_numbers() == lane, shares, 0.0))
            partner, threshold = entries[entry, lane], thresholds[y & 7, x & 7]
            # Read from the lower entry's side, the pattern runs on across the half-way colour.
            threshold = threshold if partner > entry else f32(1) - threshold
            is_mixed = share > threshold and pixels[y, x] >= LEAST_VISIBLE
            out[y, x] = partner if is_mixed else entry
