"""Similarity graphs of weighted points, as symmetric matrices.

An entry is the summed similarity between all copies of two points. A diagonal entry is that among
one point's own copies, so it is zero at a weight of 1.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ...metrics.points import as_points, as_weights
from ...threads import map_chunks
from ..copies import merge_copies
from ..neighbours import KDTree, nearest_rows
from ..parameters import require_memory
from ..spanning import minimum_spanning_tree

Graph = Any
"""A `scipy.sparse.csr_array`, or a dense array."""


def as_nodes(X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[np.ndarray, ...]:
    """The distinct points that have weight, their weights, and the one that stands for each row."""
    points = as_points(X, np.float64)
    indices, weights, nodes = merge_copies(points, as_weights(sample_weight, len(points)))
    if (nodes < 0).any():
        nodes[nodes < 0] = nearest_rows(points[indices], points[nodes < 0])
    return points[indices], weights, nodes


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


def linked_neighbours(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The pairs in which either is among the other's `count` nearest, each once, and their lengths.

    The edges of the minimum spanning tree are added, so that the graph is connected.
    """
    tree, size = KDTree.build(points), len(points)
    distances, rows = tree.query(count + 1)
    edges, lengths = minimum_spanning_tree(tree)
    chosen = np.column_stack([np.arange(size).repeat(rows.shape[1]), rows.ravel()])
    pairs, lengths = np.sort(np.vstack([chosen, edges])), np.append(distances, lengths)
    _, firsts = np.unique(pairs @ [size, 1], return_index=True)
    firsts = firsts[pairs[firsts, 0] != pairs[firsts, 1]]
    return pairs[firsts], lengths[firsts]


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
    return with_diagonal(graph, among_copies)


def with_diagonal(matrix: Any, diagonal: np.ndarray) -> Graph:
    """The matrix with a new diagonal. A dense one is changed in place."""
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix)
        return matrix - sparse.diags_array(matrix.diagonal()) + sparse.diags_array(diagonal)
    np.fill_diagonal(matrix, diagonal)
    return matrix


def components(graph: Graph, mass: np.ndarray) -> np.ndarray:
    """Each node's connected component, numbered from the heaviest down."""
    from scipy.sparse.csgraph import connected_components

    joined = graph > 0
    if sparse.issparse(graph):
        _, parts = connected_components(joined, directed=False)
    else:  # SciPy would list every edge first
        parts = np.full(len(mass), -1)
        while (unseen := np.flatnonzero(parts < 0)).size:
            front, label = unseen[:1], parts.max() + 1
            while len(front):
                parts[front] = label
                front = np.flatnonzero(joined[front].any(axis=0) & (parts < 0))
    return np.argsort(np.argsort(-np.bincount(parts, mass), kind="stable"))[parts]
