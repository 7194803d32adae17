"""Lloyd's iteration on tiled points.

Each cluster's sums are kept up to date by the points that change cluster, which are few after the
first steps. A tile that lies wholly inside one cluster is not even read.
"""

from dataclasses import dataclass

import numpy as np

from ...jit import kernel, simd
from ...jit.simd import LANES
from ...threads import map_chunks
from ..nearest import (
    TILE,
    Codebook,
    Search,
    as_codebook,
    chunk_size,
    nearest_centres,
    new_search,
    search_tile,
    shortlist_centres,
)
from .tiles import Tiles

_MOST_CHUNKS = 64  # each has sums of its own to merge


@dataclass(frozen=True)
class Partition:
    """Where the iteration ended, in the tiles' frame and order."""

    centres: np.ndarray
    masses: np.ndarray
    labels: np.ndarray
    inertia: float
    steps: int


def lloyd(
    tiles: Tiles, centres: np.ndarray, *, max_iter: int, tol: float, relaxation: float
) -> Partition:
    """Step until no point moves, or a step lowers the inertia by less than the share `tol`.

    Centres go `relaxation` times the way to their means. Below 2 that still lowers the inertia at
    every step, and it about halves the number of steps.
    """
    count, width = centres.shape
    labels = np.full(len(tiles.weights), -1, np.int32)
    sums = np.zeros((count, width + 2))  # the weighted coordinates, the weight, the points
    centres = centres.astype(np.float64)
    means = centres.copy()
    scatter, inertia, settled = _scatter(tiles.values, tiles.weights), np.inf, True
    for step in range(1, max_iter + 1):
        moved = _reassign(tiles, centres, labels, sums)
        explained, empty = _move_centres(sums, means, centres, relaxation if moved else 1.0)
        previous, inertia = inertia, max(scatter - explained, 0.0)
        if empty and step < max_iter and _refill(tiles, sums, means):
            centres[:] = means
        elif (settled and not moved) or (tol > 0 and previous - inertia <= tol * inertia):
            break
        settled = relaxation == 1 or not moved
    return Partition(means, sums[:, width], labels, inertia, step)


def _reassign(tiles: Tiles, centres: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> int:
    codebook, arrays = as_codebook(centres), (tiles.values, tiles.weights, tiles.boxes)

    def reassign(start: int, stop: int) -> tuple[int, np.ndarray]:
        change, search = np.zeros(sums.shape), new_search(codebook)
        return _reassign_tiles(*arrays, start, stop, codebook, search, labels, change), change

    size = max(2 * chunk_size(*centres.shape[::-1]) // TILE, -(-len(tiles.values) // _MOST_CHUNKS))
    results = map_chunks(reassign, len(tiles.values), size)
    for _, change in results:
        sums += change
    return sum(moved for moved, _ in results)


def _refill(tiles: Tiles, sums: np.ndarray, means: np.ndarray) -> bool:
    """Move the centres of empty clusters onto the points that are served worst, if any is."""
    empty = sums[:, -1] == 0
    rows = tiles.values.transpose(0, 2, 1).reshape(-1, means.shape[1])
    distances = nearest_centres(rows, means[~empty])[1]
    distances[distances <= 1e-13 * np.einsum("nj,nj->n", rows, rows)] = 0  # rounding error
    errors, slots = np.unique(distances * tiles.weights, return_index=True)  # one of equal points
    worst = slots[errors > 0][::-1][: empty.sum()]
    means[np.flatnonzero(empty)[: len(worst)]] = rows[worst]
    return len(worst) > 0


@kernel(fastmath=True, counted=False)
def _scatter(values: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for index in range(len(values)):
        for j in range(values.shape[1]):
            for lane in range(TILE):
                value = np.float64(values[index, j, lane])
                total += weights[np.uint64(index * TILE + lane)] * value * value
    return total


@kernel(fastmath=True, counted=False)
def _move_centres(
    sums: np.ndarray, means: np.ndarray, centres: np.ndarray, relaxation: float
) -> tuple[float, int]:
    """Returns the scatter that the means explain, and the number of empty clusters."""
    count, width = means.shape
    explained, empty = 0.0, 0
    for c in range(count):
        if sums[c, width + 1] == 0 or sums[c, width] <= 0:
            empty += 1
            for j in range(width + 1):
                sums[c, j] = 0  # what is left is rounding error
            continue
        for j in range(width):
            means[c, j] = sums[c, j] / sums[c, width]
            explained += means[c, j] * sums[c, j]
            centres[c, j] += relaxation * (means[c, j] - centres[c, j])
    return explained, empty


@kernel(inner=True)
def _add_point(
    sums: np.ndarray, label: int, values: np.ndarray, index: int, lane: int, weight: float
) -> None:
    width, row = values.shape[1], np.uint32(label)
    for j in range(width):
        sums[row, j] += weight * values[np.uint64(index), j, np.uint64(lane)]
    sums[row, width] += weight
    sums[row, width + 1] += 1 if weight > 0 else -1


@kernel(counted=False)
def _reassign_tiles(
    values: np.ndarray,
    weights: np.ndarray,
    boxes: np.ndarray,
    start: int,
    stop: int,
    codebook: Codebook,
    search: Search,
    labels: np.ndarray,
    change: np.ndarray,
) -> int:
    moved = 0
    for index in range(start, stop):
        count = shortlist_centres(boxes, index, codebook, search)
        if count > 1:
            search_tile(values, index, codebook.centres, search, count)
        else:
            for lane in range(0, TILE, LANES):
                simd.store(search.labels, lane, simd.splat(search.shortlist[0]))
        first, differing = index * TILE, 0
        for lane in range(0, TILE, LANES):
            differs = simd.load(search.labels, lane) != simd.load(labels, first + lane)
            differing |= simd.bits(differs) << lane
        while differing:
            lane = simd.lowest_bit(differing)
            differing &= differing - 1
            old, weight = labels[first + lane], weights[first + lane]
            labels[first + lane] = search.labels[lane]
            if weight > 0:
                moved += 1
                _add_point(change, search.labels[lane], values, index, lane, weight)
                if old >= 0:
                    _add_point(change, old, values, index, lane, -weight)
    return moved
