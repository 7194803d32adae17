"""From pixels to the few thousand weighted colours that a palette is designed on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import float32 as f32
from numpy import uint32 as u32
from numpy import uint64 as u64

from ..jit import kernel
from ..progress import checkpoint
from .options import MAX_COLOURS
from .space import CLEAR, LEAST_OPAQUE, LEAST_VISIBLE, contrast, hashed, to_points

_SAMPLES = 1 << 16
# Colours are counted exactly while they are few. Past each limit, more low bits are pooled.
_CELL_LIMITS = ((0, 10_000), (2, 24_000), (3, 48_000), (4, 80_000))
_FLAT_SIDE = 8
_SMOOTH_CONTRAST = f32(12)  # with the pixels two to the right and two below: half smooth
_CHUNK = 1 << 23


@dataclass(frozen=True, eq=False)
class Histogram:
    """Packed colours, with the number of pixels that each stands for."""

    colours: np.ndarray
    counts: np.ndarray
    smooth_counts: np.ndarray
    """The part of `counts` that lies in smooth areas, where errors do not average out."""
    flat_colours: np.ndarray
    """The colours that fill whole blocks of the picture, by falling area."""
    flat_counts: np.ndarray

    @cached_property
    def points(self) -> np.ndarray:
        return to_points(self.colours)


def count_colours(pixels: np.ndarray, seed: int = 0) -> Histogram:
    """The histogram of (H, W) packed pixels."""
    colours, counts, smooth = _count_on_lattice(pixels, seed)
    # Even one pixel that the lattice missed must find an entry of its own opacity.
    missed = [CLEAR] if colours.min() >= LEAST_VISIBLE > pixels.min() else []
    missed += [pixels.max()] if colours.max() < LEAST_OPAQUE <= pixels.max() else []
    return Histogram(
        np.append(colours, np.array(missed, u32)),
        np.append(counts, np.ones(len(missed))),
        np.append(smooth, np.zeros(len(missed))),
        *_flat_areas(pixels),
    )


def sample_colours(pixels: np.ndarray, size: int, seed: int = 0) -> Histogram:
    """A histogram of about `size` colours, to be merged with those of other images."""
    whole = count_colours(pixels, seed)
    colours, counts, smooth = whole.colours, whole.counts, whole.smooth_counts
    if exact := index_exactly(pixels, MAX_COLOURS):  # graphics may share few colours: miss none
        missed = np.setdiff1d(exact[0][exact[0] >= LEAST_VISIBLE], colours)
        colours = np.append(colours, missed)
        counts, smooth = (np.append(c, np.ones(len(missed))) for c in (counts, smooth))
    if len(colours) > size:
        # Drawn by the root of the count, so that rare colours are met too; then weighted back.
        chances = np.sqrt(counts) * (size / np.sqrt(counts).sum())
        marks = np.arange(size) + np.random.default_rng(seed).random()
        draws = np.bincount(np.cumsum(chances)[:-1].searchsorted(marks), minlength=len(colours))
        kept = (draws > 0) | (colours == CLEAR)
        scale = np.maximum(draws[kept], 1) / chances[kept]
        colours, counts, smooth = colours[kept], counts[kept] * scale, smooth[kept] * scale
    flat = slice(min(size, MAX_COLOURS))
    return Histogram(colours, counts, smooth, whole.flat_colours[flat], whole.flat_counts[flat])


def merge(parts: Sequence[Histogram]) -> Histogram:
    """The histogram of several images together."""
    colours, cells = np.unique(np.concatenate([p.colours for p in parts]), return_inverse=True)
    flat, areas = np.unique(np.concatenate([p.flat_colours for p in parts]), return_inverse=True)
    flat_counts = np.bincount(areas, np.concatenate([p.flat_counts for p in parts]))
    order = np.argsort(-flat_counts, kind="stable")
    return Histogram(
        colours,
        np.bincount(cells, np.concatenate([p.counts for p in parts])),
        np.bincount(cells, np.concatenate([p.smooth_counts for p in parts])),
        flat[order],
        flat_counts[order],
    )


def index_exactly(
    pixels: np.ndarray, limit: int, *, merge_clear: bool = False
) -> tuple[np.ndarray, np.ndarray] | None:
    """The distinct colours and each pixel's uint8 index, unless there are more than `limit`."""
    flat = pixels.reshape(-1)
    slots, colours = np.full(1 << 12, -1, np.int16), np.empty(limit, u32)
    indices = np.empty(len(flat), np.uint8)
    count, least = 0, LEAST_VISIBLE if merge_clear else CLEAR
    for start in range(0, len(flat), _CHUNK):
        checkpoint()
        part = slice(start, start + _CHUNK)
        if (count := _index(flat[part], least, slots, colours, count, indices[part])) < 0:
            return None
    return colours[:count], indices.reshape(pixels.shape)


def _count_on_lattice(pixels: np.ndarray, seed: int) -> tuple[np.ndarray, ...]:
    """The lattice meets every row, every column and every 3 x 3 patch."""
    step = next((step for step in (1, 2, 4) if pixels.size <= step * _SAMPLES), 8)
    step = step if min(pixels.shape) >= 8 else 1
    attempts = (_count_cells(pixels, step, seed % 8, *limits) for limits in _CELL_LIMITS)
    return next(filter(None, attempts))  # four bits a channel make fewer cells than the last limit


def _count_cells(
    pixels: np.ndarray, step: int, phase: int, low_bits: int, limit: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The mean colour and the two counts of each cell, unless there are more than `limit`."""
    limit = min(limit, pixels.size)
    slots = np.full(4 << limit.bit_length() - 1, -1, np.int32)
    keys, sums = np.empty(limit, u32), np.empty((limit, 6), np.int64)
    low_mask = u32(((1 << low_bits) - 1) * 0x01010101)
    count, rows = 0, 8 * max(1, _CHUNK // pixels.shape[1] // 8)
    for top in range(0, len(pixels), rows):
        checkpoint()
        count = _add_cells(
            pixels[top : top + rows], step, phase, low_mask, slots, keys, sums, count
        )
        if count < 0:
            return None
    counts = sums[:count, 4]
    means = np.rint(sums[:count, :4] / counts[:, None]).astype(np.uint8)
    return means.view(u32).reshape(-1), counts * float(step), sums[:count, 5] * (step / 256)


def _flat_areas(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    blocks = np.empty(pixels.size // _FLAT_SIDE**2, u32)
    colours, counts = np.unique(blocks[: _flat_blocks(pixels, blocks)], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return colours[order], counts[order] * float(_FLAT_SIDE**2)


@kernel(inner=True)
def _slot(key: u32, slots: np.ndarray, keys: np.ndarray) -> u64:
    """Where `key`'s position in `keys` is kept, or the empty slot where it would be."""
    last = u64(len(slots) - 1)
    slot = hashed(key) & last
    while slots[slot] >= 0 and keys[u64(slots[slot])] != key:
        slot = slot + u64(1) & last
    return slot


@kernel
def _index(
    pixels: np.ndarray,
    least: u32,
    slots: np.ndarray,
    colours: np.ndarray,
    count: int,
    indices: np.ndarray,
) -> int:
    for i in range(len(pixels)):
        colour = pixels[i] if pixels[i] >= least else CLEAR
        slot = _slot(colour, slots, colours)
        if slots[slot] < 0:
            if count == len(colours):
                return -1
            slots[slot], colours[count] = count, colour
            count += 1
        indices[i] = slots[slot]
    return count


@kernel
def _add_cells(
    pixels: np.ndarray,
    step: int,
    phase: int,
    low_mask: u32,
    slots: np.ndarray,
    keys: np.ndarray,
    sums: np.ndarray,
    count: int,
) -> int:
    """Add R, G, B, A, 1 and its smoothness out of 256 to each sampled pixel's cell.

    Returns the number of cells in use, or -1 if there are too many.
    """
    height, width = pixels.shape
    for y in range(height):
        x = (3 * y + phase) & (step - 1)
        while x < width:
            colour, run = pixels[y, u64(x)], 1
            x += step
            while x < width and pixels[y, u64(x)] == colour:
                x, run = x + step, run + 1
            last = x - step
            slope = (
                contrast(colour, pixels[y, u64(min(last + 2, width - 1))])
                + contrast(colour, pixels[u64(min(y + 2, height - 1)), u64(last)])
            ) / _SMOOTH_CONTRAST
            colour = colour if colour >= LEAST_VISIBLE else CLEAR
            # The pooled bits, free in the key, keep clear and opaque pixels in cells of their own.
            is_partial = LEAST_VISIBLE <= colour < LEAST_OPAQUE
            key = u32(colour & ~low_mask | (low_mask if is_partial else u32(0)))
            slot = _slot(key, slots, keys)
            if slots[slot] < 0:
                if count == len(keys):
                    return -1
                slots[slot], keys[count] = count, key
                for j in range(6):
                    sums[count, j] = 0
                count += 1
            cell = u64(slots[slot])
            for j in range(4):
                sums[cell, j] += run * (np.int64(colour) >> 8 * j & 255)
            sums[cell, 4] += run
            sums[cell, 5] += 256 * (run - 1) + np.int64(f32(256) / (f32(1) + slope * slope))
    return count


@kernel
def _flat_blocks(pixels: np.ndarray, colours: np.ndarray) -> int:
    """List the colour of each visible block that has only one."""
    count = 0
    for row in range(pixels.shape[0] // _FLAT_SIDE):
        for column in range(pixels.shape[1] // _FLAT_SIDE):
            top, left = row * _FLAT_SIDE, column * _FLAT_SIDE
            colour = pixels[top, left]
            if colour < LEAST_VISIBLE or colour != pixels[top + 1, left + 1]:
                continue
            differences = u32(0)
            for y in range(_FLAT_SIDE):
                for x in range(_FLAT_SIDE):
                    differences |= pixels[u64(top + y), u64(left + x)] ^ colour
            if differences == 0:
                colours[count] = colour
                count += 1
    return count
