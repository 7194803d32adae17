"""Floyd and Steinberg's error diffusion, made to cost few bytes.

Nearly all of the error is passed on in smooth areas, where bands would show, and little more than
half on edges and in noise. Each choice also leans towards an index that deflate stores cheaply:
the last pixel's, or the one that continues a copy of earlier output. What the leaning costs is
diffused with the rest of the error.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from ..image.colour import linear_table
from ..jit import kernel, simd
from ..jit.simd import LANES
from ..threads import map_chunks
from .neighbours import Neighbours, cheapest, find_neighbours
from .space import LEAST_VISIBLE, contrast, fill_points

# Tuned for SSIMULACRA2, CIEDE2000 and bytes on pictures outside the benchmarks. Errors are in
# units of the palette's mean squared error.
_SMOOTH_CARRY, _BUSY_CARRY = f32(0.94), f32(0.58)  # the share of the error that is passed on
_SMOOTH_ACTIVITY = f32(0.1)  # half-way between the two
_LARGEST_CARRY = f32(6)
_RUN_PRICE, _MATCH_PRICE = f32(0.35), f32(0.35)  # the error that it is worth to go on with either
_LENGTH_PRICE, _LONG_MATCH = f32(0.22), 6  # more for each pixel that the match already has
_MASKING, _MOST_MASKED = f32(0.12), f32(8)  # busy areas hide more error
_SHARP = f32(0.9)  # the masking of a sharp edge
_CONTRAST_TO_DISTANCE = f32(3.4e-4)
_COARSEST_LEANING = 0.028  # about the error of a photograph in 16 colours
_INVISIBLE = 0.004  # about one level in 255: errors below it need little dithering

_BAND_ROWS, _BANDS_AT_ONCE = 64, 4
_LEAD_IN = 4  # rows above a band that are dithered only so that no seam shows
_WINDOW = 32_000  # as far back as deflate can copy from
_STRETCH = 128  # pixels; most stretches of a graphic are flat, and are passed over
_PAIRS = 1 << 12
_MARGIN = 5  # pixels after each row: room for a whole vector
_KEEP = 256  # added to the nearest entry of a pixel that takes no noise


class _Rows(NamedTuple):
    """The current row of each band that one thread works on, one after another."""

    targets: np.ndarray  # four to a pixel: its point, plus the error from the row above
    errors: np.ndarray  # four to a pixel: what the pixel to its left passes on
    carry: np.ndarray  # the share of its error that a pixel passes on
    masking: np.ndarray  # how much more error than a smooth pixel it hides
    anchors: np.ndarray  # its nearest entry
    is_dithered: np.ndarray  # (stretches, bands): whether any pixel is


class _Copies(NamedTuple):
    """What deflate will find in each band's output."""

    after_pair: np.ndarray  # by a hash of two indices: where they last ended
    sources: np.ndarray  # where the current copy has got to
    lengths: np.ndarray


def diffuse(
    pixels: np.ndarray, nearest: np.ndarray, palette: np.ndarray, strength: float, error: float
) -> np.ndarray:
    """Indices for (H, W) packed pixels, from their `nearest` ones and the mean squared `error`."""
    height, width = pixels.shape
    neighbours, indices = find_neighbours(palette, error), np.empty_like(nearest)
    error = max(error, 1e-8)
    # With very few colours, or a palette far from the picture, leaning would draw streaks.
    gaps = np.square(neighbours.columns[..., 1] - neighbours.columns[..., 0]).sum(axis=1)
    price = strength * min(error, _COARSEST_LEANING**2, gaps.mean())
    settings = f32(strength * error / (error + _INVISIBLE**2)), f32(error), f32(price)
    step = math.ceil(height / math.ceil(height / _BAND_ROWS))
    depth = min(step + _LEAD_IN, height)

    def diffuse_bands(start: int, stop: int) -> None:
        firsts = np.arange(start, stop, step)
        tops, count = np.clip(firsts - _LEAD_IN, 0, height - depth), len(firsts)
        size = count * (width + _MARGIN)
        (targets, errors), (carry, masking) = np.zeros((2, 4 * size), f32), np.zeros((2, size), f32)
        is_dithered = np.zeros((math.ceil(width / _STRETCH), count), bool)
        rows = _Rows(targets, errors, carry, masking, np.zeros(size, np.int32), is_dithered)
        copies = _Copies(np.zeros(count * _PAIRS, np.int64), *np.zeros((2, count), np.int64))
        out = np.zeros(1 + count * depth * width, np.uint8)  # the first pixel has one to its left
        _diffuse(pixels, nearest, tops, linear_table(), neighbours, settings, rows, copies, out)
        for first, top, band in zip(
            firsts, tops, out[1:].reshape(count, depth, width), strict=True
        ):
            indices[first : first + step] = band[first - top :][:step]

    map_chunks(diffuse_bands, height, _BANDS_AT_ONCE * step)
    return indices


@kernel(fastmath=True, counted=False)
def _diffuse(
    pixels: np.ndarray,
    nearest: np.ndarray,
    tops: np.ndarray,
    linear: np.ndarray,
    neighbours: Neighbours,
    settings: tuple[f32, f32, f32],
    rows: _Rows,
    copies: _Copies,
    out: np.ndarray,
) -> None:
    strength, error, price = settings
    width = pixels.shape[1]
    band_size = (len(out) - 1) // len(tops)
    for row in range(band_size // width):
        for band in range(len(tops)):
            y, start = tops[band] + row, band * (width + _MARGIN)
            for j in range(4):
                rows.errors[4 * (start + width + 1) + j] = 0
            for left in range(0, width, _STRETCH):
                colours, entries = pixels[y][left : left + _STRETCH], nearest[y][left:]
                is_dithered = _has_error(colours, entries, neighbours.colours)
                rows.is_dithered[left // _STRETCH, band] = is_dithered
                if not is_dithered:
                    _copy(entries, out[1 + band * band_size + row * width + left :], len(colours))
                    continue
                at = start + left
                _hold_back(pixels, y, left, strength, error, rows.carry[at:], rows.masking[at:])
                _anchor(colours, entries, neighbours.colours, rows.masking[at:], rows.anchors[at:])
                targets, above = rows.targets[4 * at :], rows.errors[4 * at :]
                fill_points(colours, linear, neighbours.straight, targets)
                for i in range(4 * len(colours)):
                    beside = f32(1 / 16) * above[i] + f32(3 / 16) * above[i + 8]
                    targets[i] += beside + f32(5 / 16) * above[i + 4]
        for left in range(0, width, _STRETCH):
            span = left, min(left + _STRETCH, width)
            _choose(neighbours, price, error, rows, copies, out, 1 + row * width, span, width)


@kernel(inner=True)
def _has_error(colours: np.ndarray, nearest: np.ndarray, palette: np.ndarray) -> bool:
    """Whether any visible pixel differs from its nearest entry."""
    differences = np.uint32(0)
    for x in range(1, len(colours)):
        differences |= colours[x] ^ colours[0]
    for x in range(len(colours) if differences else 1):
        if colours[x] != palette[nearest[x]] and colours[x] >= LEAST_VISIBLE:
            return True
    return False


@kernel(inner=True)
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@kernel(inner=True)
def _anchor(
    colours: np.ndarray,
    nearest: np.ndarray,
    palette: np.ndarray,
    masking: np.ndarray,
    anchors: np.ndarray,
) -> None:
    """Clear pixels take no noise, nor do flat areas and sharp edges in a colour of the palette."""
    for x in range(len(colours)):
        is_plain = (masking[x] == 0) | (masking[x] > _SHARP)
        keep = ((colours[x] == palette[nearest[x]]) & is_plain) | (colours[x] < LEAST_VISIBLE)
        anchors[x] = nearest[x] + _KEEP * keep


@kernel(inner=True, fastmath=True)
def _hold_back(
    pixels: np.ndarray,
    y: int,
    left: int,
    strength: f32,
    error: f32,
    carry: np.ndarray,
    masking: np.ndarray,
) -> None:
    """Fill in a stretch's `carry` and `masking`. The masking is 0 where neighbours are equal."""
    row, here = pixels[y], pixels[y][left : left + _STRETCH]
    above, below = pixels[max(y - 1, 0)][left:], pixels[min(y + 1, len(pixels) - 1)][left:]
    width = len(here)
    for x in range(width):
        carry[x] = contrast(here[x], above[x]) + contrast(here[x], below[x])
    for x in range(width - 1):
        masking[x + 1] = contrast(here[x], here[x + 1])
    masking[0] = contrast(here[0], row[max(left - 1, 0)])
    masking[width] = contrast(here[-1], row[min(left + width, len(row) - 1)])
    scale = _CONTRAST_TO_DISTANCE * _CONTRAST_TO_DISTANCE / error
    for x in range(width):
        slope = carry[x] + masking[x] + masking[x + 1]
        activity = slope * slope * scale
        smoothness = _SMOOTH_ACTIVITY / (_SMOOTH_ACTIVITY + activity)
        carry[x] = strength * (_BUSY_CARRY + (_SMOOTH_CARRY - _BUSY_CARRY) * smoothness)
        masking[x] = _MASKING * (activity if activity < _MOST_MASKED else _MOST_MASKED)


@kernel(fastmath=True, counted=False)
def _choose(
    neighbours: Neighbours,
    price: f32,
    error: f32,
    rows: _Rows,
    copies: _Copies,
    out: np.ndarray,
    start: int,
    span: tuple[int, int],
    width: int,
) -> None:
    """Choose the indices of one stretch of every band's row.

    Each pixel must wait for the one before, so the bands take turns and their waits overlap. A
    pixel's four errors travel in the first lanes of a vector; the next pixels overwrite the rest.
    """
    _, centres, entries, columns, _ = neighbours
    targets, errors, carry, masking, anchors, _ = rows
    after_pair, sources, lengths = copies
    limit = np.sqrt(_LARGEST_CARRY * error)  # colours that no mix reaches must not pile up error
    is_dithered, band_size = rows.is_dithered[span[0] // _STRETCH], (len(out) - 1) // len(sources)
    active = 0
    for band in range(len(sources)):
        active += is_dithered[band]
        if not is_dithered[band]:
            passed_on = errors[4 * (band * (width + _MARGIN) + span[0] + 1) :]
            for j in range(4 * (span[1] - span[0])):
                passed_on[j] = 0
            sources[band] += span[1] - span[0]
    for x in range(span[0], span[1] if active else 0):
        for band in range(len(sources)):
            if not is_dithered[band]:
                continue
            i, position = band * (width + _MARGIN) + x, band * band_size + start + x
            left, expected = out[u64(position - 1)], out[u64(sources[band])]
            chosen = np.int64(anchors[u64(i)])
            if chosen >= _KEEP:
                chosen -= _KEEP
                simd.store(errors, 4 * i + 4, simd.splat(0.0))
            else:
                target = simd.fma(simd.load(errors, 4 * i), 7 / 16, simd.load(targets, 4 * i))
                choices, local = simd.load(entries, chosen * LANES), price + price * masking[u64(i)]
                match = local * _MATCH_PRICE + price * _LENGTH_PRICE * f32(lengths[band])
                costs = simd.where(choices == left, f32(0), local * _RUN_PRICE)
                costs += simd.where(choices == expected, f32(0), match)
                for j in range(4):
                    value = targets[u64(4 * i + j)] + f32(7 / 16) * errors[u64(4 * i + j)]
                    difference = simd.load(columns, (4 * chosen + j) * LANES) - value
                    costs = simd.fma(difference, difference, costs)
                chosen = cheapest(costs, choices)
                passed = (target - simd.load(centres, 4 * chosen)) * carry[u64(i)]
                simd.store(errors, 4 * i + 4, simd.maximum(simd.minimum(passed, limit), -limit))
            out[u64(position)] = chosen
        # In a loop of its own: a store whose address is still unknown would hold up the next band.
        for band in range(len(sources)):
            if not is_dithered[band]:
                continue
            position = band * band_size + start + x
            left, chosen = out[u64(position - 1)], np.int64(out[u64(position)])
            expected = out[u64(sources[band])]
            # A broken copy starts again after the latest occurrence of the last two indices.
            pair = u64(band * _PAIRS + ((left * 181 + chosen) & (_PAIRS - 1)))
            latest, after_pair[pair] = after_pair[pair], position + 1
            latest += (position - latest) * (position - latest >= _WINDOW)
            goes_on = np.int64(chosen == expected)  # a number, as a branch would be guessed wrong
            sources[band] = latest + goes_on * (sources[band] + 1 - latest)
            lengths[band] = goes_on * min(lengths[band] + 1, _LONG_MATCH)
