"""SLIC superpixels: k-means on colour and position, where each pixel sees only nearby centres.

Achanta et al., "SLIC superpixels compared to state-of-the-art superpixel methods", TPAMI 2012.
Centres start one to a grid cell, and a cell's pixels choose among the nine centres of the cells
around it. Each cell is packed once into a tile of columns, so 16 pixels are compared at a time.
"""

from typing import NamedTuple

import numpy as np

from ..cluster.tree import find_root
from ..errors import SegmenterError
from ..jit import kernel, simd
from ..jit.simd import LANES
from ..threads import map_chunks
from .adjacency import adjacency, connected_pieces, region_means

_CHUNK_PIXELS = 100_000
_SMALLEST_SHARE = 0.25
"""A connected piece smaller than this share of a cell joins a neighbour."""


class _Tiles(NamedTuple):
    points: np.ndarray
    """(cells, channels + 2, capacity): each cell's valid pixels, then their weighted y and x."""
    pixels: np.ndarray
    """(cells, capacity): the flat index of each."""
    sizes: np.ndarray
    """(cells,): how many there are."""
    around: np.ndarray
    """(cells, 9): the cell itself and its neighbours; the cell again where the image ends."""
    choices: np.ndarray
    """(cells, capacity): the place in `around` of each pixel's centre."""
    sums: np.ndarray
    """(cells, 9, channels + 3): the sum, then the count, of the points that made each choice."""


def slic(
    picture: np.ndarray,
    count: int,
    *,
    compactness: float = 10.0,
    mask: np.ndarray | None = None,
    iterations: int = 5,
) -> np.ndarray:
    """Cut an (H, W, C) picture into about `count` superpixels: (H, W) int32, numbered from 0.

    `compactness` is the colour distance that counts as much as one grid step: more gives squarer
    superpixels. Pixels where `mask` is False get -1. Each superpixel is connected, except that
    specks which the mask cuts off from everything may share one with nearby specks. More than
    five `iterations` hardly bring borders closer to those that people draw.
    """
    picture = np.require(picture, np.float32, ["C", "W"])
    height, width, _ = picture.shape
    valid = np.ones((height, width), bool) if mask is None else np.require(mask, bool, ["C", "W"])
    if valid.shape != (height, width) or not valid.any():
        raise SegmenterError("the mask must have the picture's size and leave some pixels in")
    cell_area = max(np.count_nonzero(valid) / count, 1.0)
    step = max(cell_area**0.5, cell_area / min(height, width))
    rows, columns = (_grid_lines(side, step) for side in (height, width))
    tiles = _empty_tiles(rows, columns, picture.shape[2] + 2)
    cells = len(tiles.sizes)
    chunk = max(_CHUNK_PIXELS // tiles.pixels.shape[1], 1)
    map_chunks(
        lambda *span: _pack(picture, valid, rows, columns, compactness / step, tiles, *span),
        cells,
        chunk,
    )
    centres = np.empty((cells, tiles.sums.shape[2]), np.float32)
    for _ in range(iterations):
        _move_centres(tiles, centres)
        if not any(map_chunks(lambda *span: _assign(tiles, centres, *span), cells, chunk)):
            break
    clusters = np.full((height, width), -1, np.int32)
    map_chunks(lambda *span: _unpack(tiles, clusters.ravel(), *span), cells, chunk)
    return _connect(clusters, picture, _SMALLEST_SHARE * cell_area)


def _grid_lines(side: int, step: float) -> np.ndarray:
    cells = max(round(side / step), 1)
    return np.arange(cells + 1) * side // cells


def _empty_tiles(rows: np.ndarray, columns: np.ndarray, dimensions: int) -> _Tiles:
    capacity = -(-np.diff(rows).max() * np.diff(columns).max() // LANES) * LANES
    grid = np.arange((len(rows) - 1) * (len(columns) - 1)).reshape(len(rows) - 1, -1)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(grid, 1, constant_values=-1), (3, 3))
    around = np.roll(windows.reshape(-1, 9), -4, axis=1)
    return _Tiles(
        points=np.zeros((grid.size, dimensions, capacity), np.float32),
        pixels=np.empty((grid.size, capacity), np.int32),
        sizes=np.empty(grid.size, np.int64),
        around=np.ascontiguousarray(np.where(around < 0, around[:, :1], around)),
        choices=np.zeros((grid.size, capacity), np.int32),
        sums=np.zeros((grid.size, 9, dimensions + 1)),
    )


@kernel(fastmath=True, counted=False)
def _pack(
    picture: np.ndarray,
    valid: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    position_weight: float,
    tiles: _Tiles,
    start: int,
    stop: int,
) -> None:
    """Fill the tiles, with every pixel choosing its own cell."""
    points, pixels, sums = tiles.points, tiles.pixels, tiles.sums
    _, width, channels = picture.shape
    for cell in range(start, stop):
        row, column = divmod(cell, len(columns) - 1)
        size = 0
        for y in range(rows[row], rows[row + 1]):
            for x in range(columns[column], columns[column + 1]):
                if valid[y, x]:
                    for channel in range(channels):
                        points[cell, channel, size] = picture[y, x, channel]
                    points[cell, channels, size] = y * position_weight
                    points[cell, channels + 1, size] = x * position_weight
                    pixels[cell, size] = y * width + x
                    size += 1
        for axis in range(channels + 2):
            total = 0.0
            for index in range(size):
                total += points[cell, axis, index]
            sums[cell, 0, axis] = total
        sums[cell, 0, channels + 2] = tiles.sizes[cell] = size


@kernel(counted=False)
def _move_centres(tiles: _Tiles, centres: np.ndarray) -> None:
    """Set each centre to the mean of its points, then their count; one with none to infinity."""
    around, sums = tiles.around, tiles.sums
    cells, columns = centres.shape
    for cell in range(cells):
        for axis in range(columns):
            centres[cell, axis] = 0
    for cell in range(cells):
        for choice in range(9):
            if sums[cell, choice, columns - 1]:
                for axis in range(columns):
                    centres[around[cell, choice], axis] += sums[cell, choice, axis]
    for cell in range(cells):
        size = centres[cell, columns - 1]
        for axis in range(columns - 1):
            centres[cell, axis] = centres[cell, axis] / size if size else np.inf


@kernel(counted=False)
def _assign(tiles: _Tiles, centres: np.ndarray, start: int, stop: int) -> int:
    """Give each pixel its nearest centre, and count the pixels that moved.

    Few move after the first rounds, so the sums are corrected rather than made anew.
    """
    points, around, choices, sums = tiles.points, tiles.around, tiles.choices, tiles.sums
    _, dimensions, capacity = points.shape
    moves = 0
    for cell in range(start, stop):
        size = tiles.sizes[cell]
        for first in range(0, size, LANES):
            least, nearest = simd.splat(np.inf), simd.splat(0)
            for choice in range(0, 9, 3):  # three at a time, to overlap their additions
                one = two = three = simd.splat(0.0)
                for axis in range(dimensions):
                    values = simd.load(points, (cell * dimensions + axis) * capacity + first)
                    gap = values - centres[around[cell, choice], axis]
                    one = simd.fma(gap, gap, one)
                    gap = values - centres[around[cell, choice + 1], axis]
                    two = simd.fma(gap, gap, two)
                    gap = values - centres[around[cell, choice + 2], axis]
                    three = simd.fma(gap, gap, three)
                nearest = simd.where(one < least, choice, nearest)
                least = simd.minimum(one, least)
                nearest = simd.where(two < least, choice + 1, nearest)
                least = simd.minimum(two, least)
                nearest = simd.where(three < least, choice + 2, nearest)
                least = simd.minimum(three, least)
            before = simd.load(choices, cell * capacity + first)
            moved = simd.bits((before != nearest) & (simd.lane_numbers() < size - first))
            if moved:
                moves += 1
                _count_moved(points, choices, sums, cell, first, moved, -1.0)
                simd.store(choices, cell * capacity + first, nearest)
                _count_moved(points, choices, sums, cell, first, moved, 1.0)
    return moves


@kernel(inner=True)
def _count_moved(
    points: np.ndarray,
    choices: np.ndarray,
    sums: np.ndarray,
    cell: int,
    first: int,
    lanes: int,
    sign: float,
) -> None:
    dimensions = points.shape[1]
    while lanes:
        index = first + simd.lowest_bit(lanes)
        lanes &= lanes - 1
        choice = choices[cell, index]
        for axis in range(dimensions):
            sums[cell, choice, axis] += sign * points[cell, axis, index]
        sums[cell, choice, dimensions] += sign


@kernel(counted=False)
def _unpack(tiles: _Tiles, clusters: np.ndarray, start: int, stop: int) -> None:
    pixels, around, choices = tiles.pixels, tiles.around, tiles.choices
    for cell in range(start, stop):
        for index in range(tiles.sizes[cell]):
            clusters[pixels[cell, index]] = around[cell, choices[cell, index]]


def _connect(clusters: np.ndarray, picture: np.ndarray, smallest: float) -> np.ndarray:
    """Split clusters into connected pieces; join each small one to the neighbour most like it."""
    pieces, owners = connected_pieces(clusters)
    count = len(owners)
    means, sizes = region_means(pieces, picture)
    sums = means * sizes[:, None]
    parents = np.arange(count, dtype=np.int32)
    pairs = adjacency(pieces).pairs
    while len(pairs):
        gaps, partners = np.full(count, np.inf), np.full(count, -1, np.int32)
        pairs = pairs[: _absorb(pairs, sizes, sums, smallest, parents, gaps, partners)]
    numbers = np.full(count + 1, -1, np.int32)
    _number(parents, sizes, smallest, owners, np.full(clusters.max() + 1, -1, np.int32), numbers)
    return numbers.take(pieces)


@kernel(counted=False)
def _absorb(
    pairs: np.ndarray,
    sizes: np.ndarray,
    sums: np.ndarray,
    smallest: float,
    parents: np.ndarray,
    gaps: np.ndarray,
    partners: np.ndarray,
) -> int:
    """One round of joining. Moves the pairs that had a small side to the front and counts them."""
    kept = 0
    for index in range(len(pairs)):
        a, b = find_root(parents, pairs[index, 0]), find_root(parents, pairs[index, 1])
        if a == b or min(sizes[a], sizes[b]) >= smallest:
            continue
        pairs[kept, 0], pairs[kept, 1] = a, b
        kept += 1
        gap = 0.0
        for channel in range(sums.shape[1]):
            gap += (sums[a, channel] / sizes[a] - sums[b, channel] / sizes[b]) ** 2
        if partners[a] < 0 or gap < gaps[a]:
            gaps[a], partners[a] = gap, b
        if partners[b] < 0 or gap < gaps[b]:
            gaps[b], partners[b] = gap, a
    for piece in range(len(parents)):
        if partners[piece] >= 0 and sizes[piece] < smallest:
            target = find_root(parents, partners[piece])
            if target != piece:
                parents[piece] = target
                sizes[target] += sizes[piece]
                for channel in range(sums.shape[1]):
                    sums[target, channel] += sums[piece, channel]
    return kept


@kernel(counted=False)
def _number(
    parents: np.ndarray,
    sizes: np.ndarray,
    smallest: float,
    owners: np.ndarray,
    specks: np.ndarray,
    numbers: np.ndarray,
) -> None:
    """Number the joined pieces. Those still small touch nothing: they share by their cluster."""
    count = 0
    for piece in range(len(parents)):
        root = find_root(parents, np.int32(piece))
        if sizes[root] < smallest:
            if specks[owners[root]] < 0:
                specks[owners[root]] = root
            root = specks[owners[root]]
        if numbers[root] < 0:
            numbers[root] = count
            count += 1
        numbers[piece] = numbers[root]
