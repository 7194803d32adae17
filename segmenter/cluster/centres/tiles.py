"""Points packed once into the tiles of `nearest`, for the many searches of a k-means fit.

The tighter a tile's box, the more centres it rules out. For many centres it therefore pays to
turn the points onto their principal axes and to sort them along a space-filling curve.
"""

from dataclasses import dataclass

import numpy as np

from ...jit import kernel, simd
from ...threads import map_chunks
from ..nearest import TILE, bound_tile, load_tile, store_tile

_SORT_FROM = 24  # centres; with fewer, searching them all costs less than sorting
_MOST_TURNED = 256  # dimensions; turning costs as much as one search of that many centres
_CURVE_AXES, _CURVE_BITS = 6, 30
_AXIS_SAMPLE = 1024


@dataclass(frozen=True)
class Tiles:
    """Points in a frame of their own. The last tile is filled up with weightless copies."""

    values: np.ndarray  # (tiles, d, 64) float32
    weights: np.ndarray  # (tiles * 64,) float64
    boxes: np.ndarray  # (2 * tiles, d): each tile's middle, then its half-widths
    order: np.ndarray  # the row that each slot holds
    origin: np.ndarray  # (d,)
    axes: np.ndarray  # (d, d), one axis a row; or (0, d) where the points are not turned

    def into_frame(self, points: np.ndarray) -> np.ndarray:
        shifted = points - self.origin.astype(np.float64)
        return np.einsum("nj,aj->na", shifted, self.axes) if len(self.axes) else shifted

    def rows(self, slots: np.ndarray) -> np.ndarray:
        """The points in these slots, as (n, d) in the tiles' frame."""
        return self.values[slots // TILE, :, slots % TILE]


def pack(points: np.ndarray, weights: np.ndarray, centre_count: int) -> Tiles:
    """Tile (n, d) float32 points for searches among `centre_count` centres."""
    count, width = points.shape
    sample = points[:: max(1, count // _AXIS_SAMPLE) | 1]
    origin = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    axes, order = np.empty((0, width), np.float32), np.arange(count)
    if centre_count >= _SORT_FROM and width <= _MOST_TURNED and count > 4 * TILE:
        # einsum, unlike BLAS, adds in the same order on any number of threads.
        scatter = np.einsum("ni,nj->ij", sample - origin, sample - origin)
        axes = np.ascontiguousarray(np.linalg.eigh(scatter)[1].T[::-1], np.float32)
        keys = _morton_keys(*_turn(points, order, origin, axes[:_CURVE_AXES]))[:count]
        order |= keys.astype(np.int64) << 32  # sorting plain integers is far quicker than argsort
        order.sort()
        order &= 2**32 - 1
    values, boxes = _turn(points, order, origin, axes)
    padded = np.zeros(len(values) * TILE)
    padded[:count] = weights[order] if len(axes) else weights
    return Tiles(values, padded, boxes, order, origin, axes)


def _turn(
    points: np.ndarray, order: np.ndarray, origin: np.ndarray, axes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    width = points.shape[1]
    count, kept = -(-len(order) // TILE), len(axes) or width
    values = simd.aligned(count * kept * TILE, np.float32).reshape(count, kept, TILE)
    boxes = np.empty((2 * len(values), values.shape[1]), np.float32)

    def fill(start: int, stop: int) -> None:
        rows, scratch = order[start * TILE : stop * TILE], np.empty((width, TILE), np.float32)
        outputs = values[start:stop], boxes[2 * start : 2 * stop]
        _fill_tiles(points, rows, origin, axes, scratch, *outputs)

    map_chunks(fill, len(values), 1 + 4096 // width)
    return values, boxes


@kernel(counted=False)
def _fill_tiles(
    points: np.ndarray,
    rows: np.ndarray,
    origin: np.ndarray,
    axes: np.ndarray,
    scratch: np.ndarray,
    values: np.ndarray,
    boxes: np.ndarray,
) -> None:
    width = points.shape[1]
    zero = simd.splat(0.0)
    for index in range(len(values)):
        target = scratch if len(axes) else values[index]
        for lane in range(TILE):
            slot = index * TILE + lane
            row = np.uint64(rows[slot if slot < len(rows) else len(rows) - 1])
            for j in range(width):
                target[j, lane] = points[row, j] - origin[j]
        for axis in range(len(axes)):
            s0, s1, s2, s3 = zero, zero, zero, zero
            for j in range(width):
                x0, x1, x2, x3 = load_tile(scratch, j * TILE)
                along = axes[axis, j]
                s0, s1 = simd.fma(x0, along, s0), simd.fma(x1, along, s1)
                s2, s3 = simd.fma(x2, along, s2), simd.fma(x3, along, s3)
            store_tile(values, (index * len(axes) + axis) * TILE, (s0, s1, s2, s3))
        bound_tile(values, index, boxes)


def _morton_keys(values: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Each slot's place on the curve. Each bit of the key halves the cell's longest side."""
    low = (boxes[::2] - boxes[1::2]).min(axis=0)
    sides = np.maximum((boxes[::2] + boxes[1::2]).max(axis=0) - low, np.float32(1e-20))
    halvings = sides[:, None] / 2.0 ** np.arange(_CURVE_BITS)
    longest = np.argsort(-halvings, axis=None, kind="stable")[:_CURVE_BITS]
    bit_axes, bit_levels = np.divmod(longest, _CURVE_BITS)
    keys = np.empty(len(values) * TILE, np.int32)
    _curve_keys(values, low, np.float32(0.999 * 2**30) / sides, bit_axes, bit_levels, keys)
    return keys


@kernel(counted=False)
def _curve_keys(
    values: np.ndarray,
    low: np.ndarray,
    scale: np.ndarray,
    bit_axes: np.ndarray,
    bit_levels: np.ndarray,
    keys: np.ndarray,
) -> None:
    width = values.shape[1]
    for at in range(0, len(keys), simd.LANES):
        key = simd.splat(0)
        for bit in range(len(bit_axes)):
            axis = bit_axes[bit]
            value = simd.load(values, (at // TILE * width + axis) * TILE + at % TILE)
            cell = simd.to_ints((value - low[axis]) * scale[axis])
            key = key << 1 | (cell >> (29 - bit_levels[bit])) & 1
        simd.store(keys, at, key)
