"""Similarity graphs of weighted points, as symmetric matrices.

An entry is the summed similarity between all copies of two points. A diagonal entry is that among
one point's own copies, so it is zero at a weight of 1.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..threads import map_chunks
from .base import require_memory
from .neighbours import KDTree

Graph = Any
"""A `scipy.sparse.csr_array`, or a dense array."""


def edge_graph(pairs: np.ndarray, strengths: np.ndarray, count: int) -> Graph:
    """The graph of `count` nodes with an edge for each of the (m, 2) `pairs`; repeats add up."""
    one_way = sparse.csr_array((strengths, tuple(pairs.T)), (count, count), dtype=np.float64)
    return one_way + one_way.T


def neighbour_graph(points: np.ndarray, weights: np.ndarray, count: int) -> Graph:
    """Each copy chooses the `count` nearest, itself included; a one-sided choice counts half."""
    _, rows = KDTree.build(points).query(count)
    offered = weights[rows]
    taken = np.clip(count - (np.cumsum(offered, axis=1) - offered), 0, offered)
    taken[:, 0] = np.maximum(taken[:, 0] - 1, 0)
    pairs = np.column_stack([np.arange(len(rows)).repeat(rows.shape[1]), rows.ravel()])
    return edge_graph(pairs, (taken * weights[:, None] / 2).ravel(), len(points))


def radius_graph(points: np.ndarray, weights: np.ndarray, radius: float) -> Graph:
    """An edge of 1 between copies at most `radius` apart."""
    pairs = KDTree.build(points).pairs_within(radius)
    return weigh(sparse.csr_array((np.ones(len(pairs[0])), pairs)), weights)


def gaussian_graph(points: np.ndarray, weights: np.ndarray, gamma: float) -> Graph:
    """The full graph, with edges of exp(-gamma * distance²)."""
    from scipy.spatial.distance import cdist

    count = len(points)
    what = f"the full graph of {count:,} points"
    require_memory(32.0 * count**2, what, 'use affinity="nearest_neighbors"')
    graph = np.empty((count, count))
    map_chunks(
        lambda a, b: np.exp(-gamma * cdist(points[a:b], points, "sqeuclidean"), out=graph[a:b]),
        count,
        1 + 1_000_000 // count,
    )
    return weigh(graph, weights)


def weigh(similarities: Graph, weights: np.ndarray) -> Graph:
    """The graph between all copies, from the similarities of single points."""
    among_copies = similarities.diagonal() * weights * np.maximum(weights - 1, 0)
    graph = similarities * weights[:, None]
    graph *= weights
    if sparse.issparse(graph):
        graph = sparse.csr_array(graph)
        return graph - sparse.diags_array(graph.diagonal()) + sparse.diags_array(among_copies)
    np.fill_diagonal(graph, among_copies)
    return graph


def components(graph: Graph, mass: np.ndarray) -> np.ndarray:
    """Each node's connected component, numbered from the heaviest down."""
    from scipy.sparse.csgraph import connected_components

    if not sparse.issparse(graph) and graph[0, 1:].all():
        return np.zeros(len(mass), np.int64)
    _, parts = connected_components(sparse.csr_array(graph > 0), directed=False)
    return np.argsort(np.argsort(-np.bincount(parts, mass), kind="stable"))[parts]
