"""Mixing neighbouring palette entries, so that smooth areas show no bands.

Both patterns start from each pixel's nearest entry and choose among the sixteen entries around
it, which is one vector operation, and which keeps distant colours from showing as specks.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from ..jit import kernel, simd
from ..jit.simd import LANES
from ..threads import map_chunks
from .space import LEAST_OPAQUE, LEAST_VISIBLE, contrast, to_points

# Tuned for SSIMULACRA2, CIEDE2000 and bytes on pictures outside the benchmarks. Errors are in
# units of the palette's mean squared error.
_SMOOTH_CARRY, _BUSY_CARRY = f32(0.96), f32(0.62)  # the share of the error that is passed on
_SMOOTH_ACTIVITY = f32(0.1)  # half-way between the two
_CONTRAST_TO_DISTANCE = f32(3.4e-4)
_MATCH_PRICE, _RUN_PRICE = 0.7, 0.4  # the error that a longer deflate match or run is worth
_MASKING, _MOST_MASKED = f32(0.25), f32(8)  # busy areas hide more of it
_LARGEST_CARRY = 6.0
_PATTERN_COST = f32(0.05)  # of an ordered pattern's own variance

_BAND_PIXELS = 1 << 17
_LEAST_BAND = 64
_LEAD_IN = 6  # rows above a band that are dithered only so that no seam shows
_WINDOW = 32_000  # as far back as deflate can copy from
_PAIR_BITS = 13


class _Neighbours(NamedTuple):
    """For each palette entry, the entries around it. Those of an opaque entry are opaque."""

    colours: np.ndarray  # (n,) packed
    centres: np.ndarray  # (n, 4)
    entries: np.ndarray  # (n, 16) int32
    columns: np.ndarray  # (n, 4, 16): their centres


def dither(
    pixels: np.ndarray,
    nearest: np.ndarray,
    palette: np.ndarray,
    *,
    pattern: str,
    strength: float,
    error: float,
) -> np.ndarray:
    """Indices for (H, W) packed pixels, from their `nearest` ones and the mean squared `error`."""
    height, width = pixels.shape
    neighbours, indices = _neighbours(palette), np.empty_like(nearest)
    error = max(error, 1e-8)

    def diffuse(start: int, stop: int) -> None:
        top = max(start - _LEAD_IN, 0)
        band = pixels[top:stop]
        out = np.empty(band.shape, np.uint8)
        prices = strength * error * np.array([_MATCH_PRICE, _RUN_PRICE])
        settings = np.array([strength, error, np.sqrt(_LARGEST_CARRY * error), *prices], f32)
        points = to_points(band.reshape(-1)).reshape(len(band), -1)
        scratch = np.zeros((3, 4 * width + 8), f32), np.zeros(1 << _PAIR_BITS, np.int32)
        _diffuse(band, points, nearest[top:stop], neighbours, settings, *scratch, out.reshape(-1))
        indices[start:stop] = out[start - top :]

    def order(start: int, stop: int) -> None:
        band = pixels[start:stop]
        thresholds = ((_bayer() - 0.5) * strength + 0.5).astype(f32)
        points = to_points(band.reshape(-1))
        _order(band, points, nearest[start:stop], neighbours, thresholds, indices[start:stop])

    rows = max(_LEAST_BAND, _BAND_PIXELS // width // 8 * 8)
    map_chunks(order if pattern == "ordered" else diffuse, height, rows)
    return indices


def _neighbours(palette: np.ndarray) -> _Neighbours:
    centres = to_points(palette)
    distances = sum(np.square(column[:, None] - column) for column in centres.T)
    is_opaque = palette >= LEAST_OPAQUE
    distances[np.ix_(is_opaque, ~is_opaque)] = np.inf
    # Sorted as integers with the index in the low byte, which is quick and breaks ties.
    keys = np.sort(distances.view(np.int32) & ~255 | np.arange(len(palette), dtype=np.int32))
    keys = keys[:, np.arange(LANES) % len(palette)]
    entries = np.where(keys < f32(np.inf).view(np.int32), keys, keys[:, :1]) & 255
    columns = centres[entries].transpose(0, 2, 1)
    return _Neighbours(palette, centres, *map(np.ascontiguousarray, (entries, columns)))


def _bayer() -> np.ndarray:
    """8 x 8 thresholds between 0 and 1, as evenly spread as can be at every level."""
    ranks = np.zeros((1, 1))
    for _ in range(3):
        ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    return (ranks + 0.5) / 64


@kernel(inner=True)
def _cheapest(costs: np.ndarray, labels: np.ndarray) -> int:
    """The label, below 256, of the lane with the least cost. Costs are not negative."""
    return simd.least(simd.as_ints(costs) & -256 | labels) & 255


@kernel(inner=True, fastmath=True)
def _hold_back(
    pixels: np.ndarray, y: int, strength: f32, error: f32, carry: np.ndarray, masking: np.ndarray
) -> None:
    """For each pixel of a row: the share of its error to pass on, and how well it hides error."""
    above, here, below = pixels[max(y - 1, 0)], pixels[y], pixels[min(y + 1, len(pixels) - 1)]
    width = len(here)
    for x in range(width):
        carry[x] = contrast(here[x], above[x]) + contrast(here[x], below[x])
    for x in range(width - 1):
        masking[x + 1] = contrast(here[x], here[x + 1])
    masking[0] = masking[width] = 0
    scale = _CONTRAST_TO_DISTANCE * _CONTRAST_TO_DISTANCE / error
    for x in range(width):
        slope = carry[x] + masking[x] + masking[x + 1]
        activity = slope * slope * scale
        smoothness = _SMOOTH_ACTIVITY / (_SMOOTH_ACTIVITY + activity)
        carry[x] = strength * (_BUSY_CARRY + (_SMOOTH_CARRY - _BUSY_CARRY) * smoothness)
        masking[x] = f32(1) + _MASKING * min(activity, _MOST_MASKED)


@kernel(fastmath=True)
def _diffuse(
    pixels: np.ndarray,
    points: np.ndarray,
    nearest: np.ndarray,
    neighbours: _Neighbours,
    settings: np.ndarray,
    scratch: np.ndarray,
    after_pair: np.ndarray,
    out: np.ndarray,
) -> None:
    """Floyd and Steinberg's error diffusion, leaning towards indices that deflate stores cheaply.

    Those are the last pixel's, and the one that continues a copy of earlier output. `source` is
    where that copy has got to. When it breaks, the next starts after the latest occurrence of the
    last two indices. What the leaning costs is diffused with the rest of the error.
    """
    colours, centres, entries, columns = neighbours
    strength, error, limit = settings[0], settings[1], settings[2]
    match_price, run_price = settings[3], settings[4]
    errors, carry, masking = scratch[0], scratch[1], scratch[2]  # `errors` has a margin of a pixel
    height, width = pixels.shape
    source = left = 0
    out[0] = 0
    for y in range(height):
        _hold_back(pixels, y, strength, error, carry, masking)
        targets = points[y]
        for i in range(4 * width):
            above = f32(1 / 16) * errors[i] + f32(5 / 16) * errors[i + 4]
            targets[i] += above + f32(3 / 16) * errors[i + 8]
        e0 = e1 = e2 = e3 = f32(0)
        for x in range(width):
            position, chosen, expected = y * width + x, np.int64(nearest[y, x]), out[u64(source)]
            if pixels[y, x] < LEAST_VISIBLE or pixels[y, x] == colours[u64(chosen)]:
                e0 = e1 = e2 = e3 = f32(0)
            else:
                t0, t1 = targets[4 * x] + f32(7 / 16) * e0, targets[4 * x + 1] + f32(7 / 16) * e1
                t2, t3 = (
                    targets[4 * x + 2] + f32(7 / 16) * e2,
                    targets[4 * x + 3] + f32(7 / 16) * e3,
                )
                at, choices = chosen * 4 * LANES, simd.load(entries, chosen * LANES)
                d0, d1 = simd.load(columns, at) - t0, simd.load(columns, at + LANES) - t1
                d2 = simd.load(columns, at + 2 * LANES) - t2
                d3 = simd.load(columns, at + 3 * LANES) - t3
                to_break = simd.where(choices == expected, f32(0), masking[x] * match_price)
                to_change = simd.where(choices == left, f32(0), masking[x] * run_price)
                costs = simd.fma(d0, d0, simd.fma(d1, d1, to_change))
                costs += simd.fma(d2, d2, d3 * d3) + to_break
                chosen = _cheapest(costs, choices)
                e0 = _clip((t0 - centres[u64(chosen), 0]) * carry[x], limit)
                e1 = _clip((t1 - centres[u64(chosen), 1]) * carry[x], limit)
                e2 = _clip((t2 - centres[u64(chosen), 2]) * carry[x], limit)
                e3 = _clip((t3 - centres[u64(chosen), 3]) * carry[x], limit)
            errors[4 * x + 4], errors[4 * x + 5] = e0, e1
            errors[4 * x + 6], errors[4 * x + 7] = e2, e3
            out[u64(position)] = chosen
            pair = u64((left * 181 + chosen) & ((1 << _PAIR_BITS) - 1))
            latest = np.int64(after_pair[pair])
            after_pair[pair] = position + 1
            latest = latest if position - latest < _WINDOW else position
            source = min(source + 1 if chosen == expected else latest, position)
            left = chosen


@kernel(inner=True, fastmath=True)
def _clip(value: f32, limit: f32) -> f32:
    """Colours that no mix can reach would otherwise pile up error and smear it."""
    value = value if value < limit else limit
    return value if value > -limit else -limit


@kernel(fastmath=True)
def _order(
    pixels: np.ndarray,
    points: np.ndarray,
    nearest: np.ndarray,
    neighbours: _Neighbours,
    thresholds: np.ndarray,
    out: np.ndarray,
) -> None:
    """Mix each pixel's nearest entry with the partner whose line passes closest to its colour."""
    _, centres, entries, columns = neighbours
    height, width = pixels.shape
    for y in range(height):
        for x in range(width):
            entry = np.int64(nearest[y, x])
            along, length, missing = simd.splat(0.0), simd.splat(1e-12), f32(0)
            for j in range(4):
                offset = points[y * width + x, j] - centres[entry, j]
                step = simd.load(columns, (entry * 4 + j) * LANES) - centres[entry, j]
                along, length = simd.fma(step, offset, along), simd.fma(step, step, length)
                missing += offset * offset
            shares = simd.maximum(along / length, 0.0)
            variance = shares * (1.0 - shares) * length
            costs = simd.maximum(missing - shares * along + _PATTERN_COST * variance, 0.0)
            lane = _cheapest(costs, simd.lane_numbers())
            share = simd.total(simd.where(simd.lane_numbers() == lane, shares, 0.0))
            partner, threshold = entries[entry, lane], thresholds[y & 7, x & 7]
            # Read from the lower entry's side, the pattern runs on across the half-way colour.
            threshold = threshold if partner > entry else f32(1) - threshold
            is_mixed = share > threshold and pixels[y, x] >= LEAST_VISIBLE
            out[y, x] = partner if is_mixed else entry
