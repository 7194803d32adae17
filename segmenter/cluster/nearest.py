"""The one nearest-centre search: exact, with ties going to the lowest index.

Points are searched in tiles of 64, stored by column so that one instruction serves 16 of them.
Each tile first rules out the centres that cannot win anywhere in its bounding box (the filter of
Kanungo et al., 2002), so points that lie near their neighbours in the array are found fastest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..jit import ZERO, kernel, simd
from ..jit.simd import LANES
from ..metrics.points import as_points
from ..threads import map_chunks

TILE = 4 * LANES

_ROUNDING_MARGIN = 1e-4  # a centre is ruled out only by more than float32 error could explain


class Codebook(NamedTuple):
    """Centres, laid out for searching."""

    centres: np.ndarray  # (k, d) float32
    columns: np.ndarray  # (d, k rounded up to whole tiles); the padding is infinitely far away


def as_codebook(centres: np.ndarray) -> Codebook:
    """Lay out (k, d) centres for the kernels."""
    count, width = centres.shape
    columns = np.full((width, -(-count // TILE) * TILE), np.inf, np.float32)
    columns[:, :count] = centres.T
    return Codebook(np.array(centres, np.float32, order="C"), columns)


def chunk_size(width: int, centre_count: int) -> int:
    """How many points one thread searches at a time: whole tiles, a fraction of a millisecond."""
    return TILE * max(4, 2**21 // (width * (centre_count + 200) + 1600))


def nearest_centres(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (n, d) finite points: the int32 index of the nearest centre, and its squared distance."""
    points = np.require(points, np.float32, ["C", "W"])
    if points.ndim != 2 or centres.shape[1:] != points.shape[1:] or centres.size == 0:
        raise ValueError(f"points {points.shape} and centres {centres.shape} do not match")
    codebook = as_codebook(centres)
    labels, distances = np.empty(len(points), np.int32), np.empty(len(points), np.float32)

    def search(start: int, stop: int) -> None:
        tile = np.empty((1, points.shape[1], TILE), np.float32)
        box = np.empty((2, points.shape[1]), np.float32)
        outputs = labels[start:stop], distances[start:stop]
        _search_rows(points[start:stop], codebook, tile, box, new_search(codebook), *outputs)

    map_chunks(search, len(points), chunk_size(points.shape[1], len(centres)))
    return labels, distances


def single_precision(
    X: ArrayLike, origin: np.ndarray | None = None, width: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """float32 points, and the origin taken off wider ones so that a large offset costs nothing."""
    array = np.asarray(X)
    if np.can_cast(array.dtype, np.float32):
        points = as_points(array, np.float32, width)
        return points, np.zeros(points.shape[1], np.float32)
    array = as_points(array, np.float64, width)
    origin = array[0] if origin is None else origin
    return as_points(array - origin), origin


def classify(X: ArrayLike, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`nearest_centres` for unchecked points of any type, however far from the origin."""
    points, origin = single_precision(X, centres[0], centres.shape[1])
    return nearest_centres(points, centres - origin)


class Search(NamedTuple):
    """One thread's working space, and the answer for its latest tile."""

    to_middle: np.ndarray
    shortlist: np.ndarray
    labels: np.ndarray
    distances: np.ndarray


def new_search(codebook: Codebook) -> Search:
    padded = codebook.columns.shape[1]
    return Search(
        np.empty(padded, np.float32),
        np.empty(padded + 1, np.int32),
        np.empty(TILE, np.int32),
        np.empty(TILE, np.float32),
    )


@kernel(inner=True)
def load_tile(array: np.ndarray, at: int) -> tuple:
    """64 elements as four vectors: enough independent sums to keep the processor busy."""
    return (
        simd.load(array, at),
        simd.load(array, at + LANES),
        simd.load(array, at + 2 * LANES),
        simd.load(array, at + 3 * LANES),
    )


@kernel(inner=True)
def store_tile(array: np.ndarray, at: int, values: tuple) -> None:
    simd.store(array, at, values[0])
    simd.store(array, at + LANES, values[1])
    simd.store(array, at + 2 * LANES, values[2])
    simd.store(array, at + 3 * LANES, values[3])


@kernel(inner=True)
def _add_squares(sums: tuple, values: tuple, origin: float) -> tuple:
    a, b, c, d = values[0] - origin, values[1] - origin, values[2] - origin, values[3] - origin
    return (
        simd.fma(a, a, sums[0]),
        simd.fma(b, b, sums[1]),
        simd.fma(c, c, sums[2]),
        simd.fma(d, d, sums[3]),
    )


@kernel(inner=True)
def _keep_closer(best: tuple, labels: tuple, distances: tuple, label: int) -> tuple:
    return (
        simd.minimum(distances[0], best[0]),
        simd.minimum(distances[1], best[1]),
        simd.minimum(distances[2], best[2]),
        simd.minimum(distances[3], best[3]),
    ), (
        simd.where(distances[0] < best[0], label, labels[0]),
        simd.where(distances[1] < best[1], label, labels[1]),
        simd.where(distances[2] < best[2], label, labels[2]),
        simd.where(distances[3] < best[3], label, labels[3]),
    )


@kernel(inner=True)
def nearest_centre(points: np.ndarray, row: int, columns: np.ndarray, distances: np.ndarray) -> int:
    """The centre nearest to one float32 point. `distances` gets the squared distance to each."""
    width, padded = columns.shape
    zero = simd.splat(0.0)
    best, labels = simd.splat(np.inf), simd.splat(0)
    for first in range(0, padded, TILE):
        sums = zero, zero, zero, zero
        for j in range(width):
            sums = _add_squares(sums, load_tile(columns, j * padded + first), points[row, j])
        store_tile(distances, first, sums)
        for at in range(first, first + TILE, LANES):
            found = simd.load(distances, at)
            labels = simd.where(found < best, simd.lane_numbers() + at, labels)
            best = simd.minimum(found, best)
    return simd.least(simd.where(best == simd.least(best), labels, padded))


@kernel(inner=True)
def bound_tile(tiles: np.ndarray, index: int, boxes: np.ndarray) -> None:
    """Set rows `2 * index` and the next of `boxes` to the tile's middle and its half-widths."""
    width = boxes.shape[1]
    for j in range(width):
        a, b, c, d = load_tile(tiles, (index * width + j) * TILE)
        low = simd.least(simd.minimum(simd.minimum(a, b), simd.minimum(c, d)))
        high = simd.greatest(simd.maximum(simd.maximum(a, b), simd.maximum(c, d)))
        middle = (low + high) * np.float32(0.5)
        boxes[2 * index, j] = middle
        boxes[2 * index + 1, j] = high - middle if high - middle > middle - low else middle - low


@kernel(inner=True)
def shortlist_centres(boxes: np.ndarray, index: int, codebook: Codebook, search: Search) -> int:
    """List, in order, the centres that may be nearest to some point of a box. Returns how many.

    Take the centre `a` nearest to the box's middle `m`. Moving by the half-widths `h` changes
    `|x - c|² - |x - a|²` by at most `2 h · |c - a|`, so `c` is out if it starts further behind.
    """
    centres, columns = codebook
    width, padded = columns.shape
    anchor = nearest_centre(boxes, 2 * index, columns, search.to_middle)
    zero = simd.splat(0.0)
    count = 0
    for first in range(0, padded, TILE):
        r0, r1, r2, r3 = zero, zero, zero, zero
        for j in range(width):
            c0, c1, c2, c3 = load_tile(columns, j * padded + first)
            a, h = centres[anchor, j], boxes[2 * index + 1, j]
            r0, r1 = simd.fma(simd.absolute(c0 - a), h, r0), simd.fma(simd.absolute(c1 - a), h, r1)
            r2, r3 = simd.fma(simd.absolute(c2 - a), h, r2), simd.fma(simd.absolute(c3 - a), h, r3)
        m0, m1, m2, m3 = load_tile(search.to_middle, first)
        lead, reach = search.to_middle[anchor] * (1 + _ROUNDING_MARGIN), 2 + 2 * _ROUNDING_MARGIN
        alive = (
            simd.bits(m0 <= simd.fma(r0, reach, lead))
            | simd.bits(m1 <= simd.fma(r1, reach, lead)) << LANES
            | simd.bits(m2 <= simd.fma(r2, reach, lead)) << 2 * LANES
            | simd.bits(m3 <= simd.fma(r3, reach, lead)) << 3 * LANES
        )
        if len(centres) - first < TILE:
            alive &= (1 << (len(centres) - first)) - 1
        while alive:
            search.shortlist[count] = first + simd.lowest_bit(alive)
            count += 1
            alive &= alive - 1
    if count == 0:  # only when the distances overflow
        search.shortlist[0], count = anchor, 1
    return count


@kernel(inner=True)
def search_tile(
    tiles: np.ndarray, index: int, centres: np.ndarray, search: Search, count: int
) -> None:
    """Give each point of a tile the nearest of the `count` shortlisted centres."""
    width = centres.shape[1]
    shortlist = search.shortlist
    shortlist[count] = shortlist[count - 1]  # centres go in pairs, which share the loads
    zero, far, first = simd.splat(0.0), simd.splat(np.inf), simd.splat(shortlist[0])
    best, labels = (far, far, far, far), (first, first, first, first)
    for i in range(0, count, 2):
        a, b = np.uint32(shortlist[i]), np.uint32(shortlist[i + 1])
        to_a = to_b = zero, zero, zero, zero
        for j in range(width):
            values = load_tile(tiles, (index * width + j) * TILE)
            to_a = _add_squares(to_a, values, centres[a, j])
            to_b = _add_squares(to_b, values, centres[b, j])
        best, labels = _keep_closer(best, labels, to_a, a)
        best, labels = _keep_closer(best, labels, to_b, b)
    store_tile(search.labels, ZERO, labels)
    store_tile(search.distances, ZERO, best)


@kernel(counted=False)
def _search_rows(
    points: np.ndarray,
    codebook: Codebook,
    tile: np.ndarray,
    box: np.ndarray,
    search: Search,
    labels: np.ndarray,
    distances: np.ndarray,
) -> None:
    count, width = points.shape
    for first in range(0, count, TILE):
        size = TILE if count - first > TILE else count - first
        for lane in range(TILE):
            row = np.uint64(first + (lane if lane < size else 0))
            for j in range(width):
                tile[0, j, lane] = points[row, j]
        bound_tile(tile, ZERO, box)
        shortlisted = shortlist_centres(box, ZERO, codebook, search)
        search_tile(tile, ZERO, codebook.centres, search, shortlisted)
        for lane in range(size):
            labels[np.uint64(first + lane)] = search.labels[lane]
            distances[np.uint64(first + lane)] = search.distances[lane]
