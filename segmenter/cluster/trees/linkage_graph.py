"""The five linkages when only clusters that share an edge may merge.

Ward and centroid linkage compare the clusters' centres. The others see only the lengths of the
edges between two clusters, as in scikit-learn.
"""

from typing import NamedTuple

import numpy as np

from ...jit import kernel
from ..merging import CENTROID, LINKAGES, WARD, Merges, greedy_merging
from .linkage_rows import combine


class _Graph(NamedTuple):
    """Edge e has the ends 2e and 2e + 1. Each cluster has a linked list of its ends."""

    linkage: int
    centres: np.ndarray
    weights: np.ndarray
    owners: np.ndarray
    """The cluster at each end, or -1 once the edge is gone."""
    lengths: np.ndarray
    heads: np.ndarray
    following: np.ndarray
    edge_to: np.ndarray
    """During a merge, the kept cluster's edge to each neighbour; otherwise -1."""


def merge_along_edges(
    points: np.ndarray, weights: np.ndarray, linkage: str, edges: np.ndarray, lengths: np.ndarray
) -> Merges:
    """The merges of points with positive weights, along (m, 2) distinct edges of these lengths."""
    owners = edges.astype(np.int64).ravel()
    ends = np.argsort(owners, kind="stable")
    same_owner = owners[ends[1:]] == owners[ends[:-1]]
    heads, following = np.full(len(points), -1), np.full(len(ends), -1)
    following[ends[:-1][same_owner]] = ends[1:][same_owner]
    connected, first_ends = np.unique(owners, return_index=True)
    heads[connected] = first_ends
    state = _Graph(
        LINKAGES.index(linkage),
        points.copy(),
        weights.copy(),
        owners,
        lengths.astype(np.float64),
        heads,
        following,
        np.full(len(points), -1),
    )
    return _merge_all(state, len(points))


@kernel(inner=True)
def _nearest(state: _Graph, a: int) -> tuple[int, float]:
    linkage, centres, weights, owners, lengths, heads, following, _ = state
    best, least = a, np.inf
    end = heads[a]
    while end >= 0:
        b, cost = owners[end ^ 1], lengths[end >> 1]
        end = following[end]
        if b < 0:
            continue
        if linkage >= CENTROID:
            square = 0.0
            for axis in range(centres.shape[1]):
                square += (centres[a, axis] - centres[b, axis]) ** 2
            if linkage == WARD:
                square *= 2 / (1 / weights[a] + 1 / weights[b])
            cost = np.sqrt(square)
        if cost < least:
            best, least = b, cost
    return best, least


@kernel(inner=True)
def _merge(state: _Graph, kept: int, gone: int) -> None:
    linkage, centres, weights, owners, lengths, heads, following, edge_to = state
    weights[kept] += weights[gone]
    share = weights[gone] / weights[kept]
    for axis in range(centres.shape[1] if linkage >= CENTROID else 0):
        centres[kept, axis] += share * (centres[gone, axis] - centres[kept, axis])

    head = -1  # of the union's list, which has one edge to each neighbour
    for part in (kept, gone):
        after = heads[part]
        while after >= 0:
            end, after = after, following[after]
            other = owners[end ^ 1]
            if other < 0:
                continue
            twin = edge_to[other]
            if twin >= 0:
                lengths[twin] = combine(linkage, lengths[twin], lengths[end >> 1], share)
            if twin >= 0 or other in (kept, gone):
                owners[end] = owners[end ^ 1] = -1
            else:
                owners[end], edge_to[other] = kept, end >> 1
                following[end], head = head, end
    heads[kept] = end = head
    while end >= 0:
        edge_to[owners[end ^ 1]] = -1
        end = following[end]


_merge_all = greedy_merging(_nearest, _merge)
