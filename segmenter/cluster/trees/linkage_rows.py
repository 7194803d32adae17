"""Single, complete and average linkage under any metric, on rows of distances.

A merge combines two rows. Writing the result into every other row as well would miss the cache
once a row, so each row catches up with the log of merges when it is next read. A lone point's row
is recomputed, not kept, and so at most half of the matrix ever exists. Among Euclidean points of
few dimensions, most merges are made by centres beforehand, and the rows are those of what is left.
"""

from typing import NamedTuple

import numpy as np

from ...jit import kernel
from ...metrics.distances import TILE, Distances, distance_row
from ...threads import map_items
from ..merging import AVERAGE, COMPLETE, LINKAGES, Merges, greedy_merging
from ..parameters import require_memory
from ..tree import MergeTree
from .linkage_centres import merge_centres

_SCRATCH = 2  # the first rows hold those of lone points while they are read


class _Rows(NamedTuple):
    distances: Distances
    linkage: int
    weights: np.ndarray
    rows: np.ndarray
    homes: np.ndarray
    """The row of each cluster, or 0 for a lone point."""
    seen: np.ndarray
    """How many merges each row has caught up with."""
    free: np.ndarray
    pairs: np.ndarray
    """The log: the kept and the gone cluster of each merge, and the gone one's share."""
    shares: np.ndarray
    counts: np.ndarray
    """Of merges, and of free rows."""


def merge_rows(points: np.ndarray, weights: np.ndarray, linkage: str, metric: str) -> Merges:
    """All merges of points with positive weights, or of a matrix of their distances."""
    count = len(points)
    way_out = "use ward linkage or a connectivity graph, or reduce the points with Birch"
    require_memory(4.0 * count**2, f"{linkage} linkage of {count:,} points", way_out)
    if metric == "euclidean":
        early = merge_centres(points, weights, linkage)
        left = count - len(early.heights)
        if left <= count // 2:
            labels = MergeTree.from_merges(*early, count).cut(left)
            matrix = _between_clusters(points, weights, labels, linkage == "average")
            late = merge_rows(matrix, np.bincount(labels, weights), linkage, "precomputed")
            return early.then(late.renumbered(np.unique(labels, return_index=True)[1]))

    distances = Distances.between(points, metric, np.float64)
    row_count = count // 2 + _SCRATCH
    free = np.arange(row_count - 1, _SCRATCH - 1, -1)
    state = _Rows(
        distances,
        LINKAGES.index(linkage),
        weights.copy(),
        distances.new_rows(row_count),
        homes=np.zeros(count, np.int64),
        seen=np.zeros(row_count, np.int64),
        free=free,
        pairs=np.empty((count, 2), np.uint32),
        shares=np.empty(count),
        counts=np.array([0, len(free)]),
    )
    return _merge_all(state, count)


def _between_clusters(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, average: bool
) -> np.ndarray:
    """The matrix of the mean, or else the greatest, distance between the points of two clusters."""
    order = np.argsort(labels, kind="stable")
    shares = (weights / np.bincount(labels, weights)[labels])[order]
    labels = labels[order]
    distances = Distances.between(points[order], "euclidean", np.float64)
    size = 1 + (1 << 22) // points.size

    def measure(start: int) -> np.ndarray:
        stop = min(start + size, len(labels))
        part = np.zeros((labels[stop - 1] - labels[start] + 1, labels[-1] + 1))
        _add_distances(distances, shares, labels, average, start, stop, distances.new_rows(2), part)
        return part

    matrix = np.zeros((labels[-1] + 1,) * 2)
    starts = range(0, len(labels), size)
    for start, part in zip(starts, map_items(measure, starts), strict=True):
        rows = matrix[labels[start] : labels[start] + len(part)]
        (np.add if average else np.maximum)(rows, part, out=rows)
    return matrix + matrix.T


@kernel(fastmath=True)
def _add_distances(
    distances: Distances,
    shares: np.ndarray,
    labels: np.ndarray,
    average: bool,
    start: int,
    stop: int,
    scratch: np.ndarray,
    part: np.ndarray,
) -> None:
    """What the points from `start` to `stop`, sorted by cluster, add to the upper triangle."""
    skipped = start // TILE
    later = Distances(distances.points, distances.tiles[skipped:], distances.form)
    row, pooled, offset = scratch[0], scratch[1], skipped * TILE
    for i in range(start, stop):
        distance_row(later, i, row)
        share = shares[i]
        for j in range(len(labels) - offset):
            pooled[j] = pooled[j] + share * row[j] if average else max(pooled[j], row[j])
        if i + 1 < stop and labels[i + 1] == labels[i]:
            continue
        out = part[labels[i] - labels[start]]
        for j in range(i + 1, len(labels)):
            if labels[j] > labels[i]:
                so_far, more = out[labels[j]], pooled[j - offset]
                out[labels[j]] = so_far + shares[j] * more if average else max(so_far, more)
        for j in range(len(pooled)):
            pooled[j] = 0


@kernel(inner=True)
def combine(linkage: int, to_kept: float, to_gone: float, share: float) -> float:
    """The distance to a union, from those to its parts; `share` is the gone part's, by weight."""
    if linkage == AVERAGE:
        return to_kept + share * (to_gone - to_kept)
    return max(to_kept, to_gone) if linkage == COMPLETE else min(to_kept, to_gone)


@kernel(inner=True)
def _current_row(state: _Rows, a: int, scratch: int) -> np.ndarray:
    """The distances from cluster `a` to the living clusters; NaN to itself and to the others."""
    home = state.homes[a] or scratch
    row, pairs, shares = state.rows[home], state.pairs, state.shares
    if home < _SCRATCH:
        distance_row(state.distances, a, row)
        row[a] = np.nan
        state.seen[home] = 0
    for step in range(np.uint64(state.seen[home]), np.uint64(state.counts[0])):
        kept, gone = pairs[step, 0], pairs[step, 1]
        row[kept] = combine(state.linkage, row[kept], row[gone], shares[step])
        row[gone] = np.nan
    state.seen[home] = state.counts[0]
    return row


@kernel(inner=True)
def _nearest(state: _Rows, a: int) -> tuple[int, float]:
    row = _current_row(state, a, 0)
    count = len(state.weights)
    best, least = a, np.inf
    for start in range(0, count, 128):
        run = row[start : min(start + 128, count)]
        cheaper = 0  # counting vectorizes, and rules out most runs
        for j in range(len(run)):
            cheaper += run[j] < least
        for j in range(len(run) if cheaper else 0):
            if run[j] < least:
                best, least = start + j, run[j]
    return best, least


@kernel(inner=True)
def _merge(state: _Rows, kept: int, gone: int) -> None:
    weights, homes, counts, linkage = state.weights, state.homes, state.counts, state.linkage
    to_kept, to_gone = _current_row(state, kept, 0), _current_row(state, gone, 1)
    weights[kept] += weights[gone]
    share = weights[gone] / weights[kept]
    for j in range(len(weights)):
        to_kept[j] = combine(linkage, to_kept[j], to_gone[j], share)
    to_kept[kept] = to_kept[gone] = np.nan
    if homes[gone]:
        state.free[counts[1]] = homes[gone]
        counts[1] += 1
    if not homes[kept]:
        counts[1] -= 1
        homes[kept] = state.free[counts[1]]
        row = state.rows[homes[kept]]
        for j in range(len(weights)):
            row[j] = to_kept[j]
    state.pairs[counts[0], 0], state.pairs[counts[0], 1] = kept, gone
    state.shares[counts[0]] = share
    counts[0] += 1
    state.seen[homes[kept]] = counts[0]


_merge_all = greedy_merging(_nearest, _merge)
