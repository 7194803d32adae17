"""DBSCAN (Ester, Kriegel, Sander and Xu, 1996), in memory linear in the number of points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...jit import kernel, simd
from ...jit.simd import LANES
from ...metrics.points import as_points, as_weights
from ...progress import checkpoint
from ...threads import map_chunks
from ..base import IndexedClusterer
from ..neighbours import (
    ALL_LANES,
    QUERY_CHUNK,
    ROUNDING,
    KDTree,
    descend,
    look,
    new_stack,
    reach_of,
    start_walk,
)
from ..parameters import require_positive


@dataclass(eq=False)
class DBSCAN(IndexedClusterer):
    """Clusters of any shape, as the connected parts of the dense regions.

    A *core* point has a weight of at least `min_samples` within `eps`, its own included. Core
    points within `eps` of each other share a cluster. Any other point within `eps` of a core point
    is a *border* point of the first cluster to reach it. The rest is noise, labelled -1.

    Fitting sets `labels_`, `core_sample_indices_`, `border_sample_indices_` and `components_`
    (the core points).
    """

    eps: float = 0.5
    min_samples: float = 5

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        points = as_points(X, np.float64)
        weights = as_weights(sample_weight, len(points))
        reach = reach_of(require_positive("eps", self.eps))
        need = require_positive("min_samples", self.min_samples) * ROUNDING
        tree = KDTree.build(points)
        weights = tree.by_position(weights)

        core = np.zeros(len(points), bool)
        map_chunks(
            lambda a, b: _mark_cores(tree, weights, reach, need, a, b, new_stack(), core),
            len(points),
            QUERY_CHUNK,
        )
        is_core = tree.by_row(core)
        flood = _Flood(
            seeds=tree.by_row(np.arange(len(points)))[is_core],
            unclaimed=np.full(len(tree.slot), ALL_LANES),
            labels=np.full(len(points), -1, np.int32),
            waiting=np.empty(len(points) + 1, np.int64),
            counts=np.zeros(3, np.int64),
        )
        while _spread(tree, core, reach, flood, 4 * QUERY_CHUNK, new_stack()):
            checkpoint()

        self.labels_ = tree.by_row(flood.labels)
        self.core_sample_indices_ = np.flatnonzero(is_core)
        self.border_sample_indices_ = np.flatnonzero(~is_core & (self.labels_ >= 0))
        self.components_ = points[is_core]


class _Flood(NamedTuple):
    """The state of the clusters' growth, by position in the index."""

    seeds: np.ndarray
    """The core points, in the order of the input."""
    unclaimed: np.ndarray
    """For each block, a mask of the lanes that still hold a point with no label."""
    labels: np.ndarray
    waiting: np.ndarray
    """Core points that have joined the growing cluster and have yet to search."""
    counts: np.ndarray
    """The numbers of seeds used, of points waiting, and of clusters begun."""


@kernel(counted=False)
def _mark_cores(
    tree: KDTree,
    weights: np.ndarray,
    reach: float,
    need: float,
    start: int,
    stop: int,
    stack: np.ndarray,
    core: np.ndarray,
) -> None:
    for position in range(start, stop):
        point, weight = tree.points[position], 0.0
        depth = start_walk(tree, position >> 4, stack)
        while depth and weight < need:
            depth -= 1
            block, squares, lanes = look(tree, point, stack[depth], reach)
            if block >= tree.leaves:
                depth = descend(tree, block, lanes, stack, depth)
            else:
                near = simd.where(squares < reach, simd.load(weights, block * LANES), 0.0)
                weight += simd.total(near)
        core[position] = weight >= need and weights[position] > 0


@kernel(counted=False)
def _spread(
    tree: KDTree, core: np.ndarray, reach: float, flood: _Flood, searches: int, stack: np.ndarray
) -> bool:
    """Grow clusters for a while, and say whether there is more to do.

    Labelled points drop out of the index, so each is found once however dense the data is.
    """
    seeds, unclaimed, labels, waiting, counts = flood
    used, pending, begun = counts[0], counts[1], counts[2]
    for _ in range(searches):
        if pending == 0:
            while used < len(seeds) and labels[seeds[used]] >= 0:
                used += 1
            if used == len(seeds):
                return False
            waiting[0], pending, begun = seeds[used], 1, begun + 1
        pending -= 1
        point = tree.points[waiting[pending]]
        depth = start_walk(tree, waiting[pending] >> 4, stack)
        while depth:
            depth -= 1
            if stack[depth] & unclaimed[stack[depth] >> LANES] == 0:
                continue
            block, _, lanes = look(tree, point, stack[depth], reach)
            lanes &= unclaimed[block]
            if block >= tree.leaves:
                depth = descend(tree, block, lanes, stack, depth)
                continue
            above = block
            unclaimed[block] ^= lanes
            while unclaimed[above] == 0 and tree.slot[above] >= 0:
                unclaimed[tree.slot[above] >> 4] &= ~(1 << (tree.slot[above] & 15))
                above = tree.slot[above] >> 4
            while lanes:
                position = block * LANES + simd.lowest_bit(lanes)
                lanes &= lanes - 1
                labels[position], waiting[pending] = begun - 1, position
                pending += core[position]
    counts[0], counts[1], counts[2] = used, pending, begun
    return True
