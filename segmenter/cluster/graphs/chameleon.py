"""CHAMELEON (Karypis, Han and Kumar, 1999): merge the parts of a graph that hold together alike."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..base import Clusterer
from ..parameters import require_count, require_positive
from ..tree import MergeTree
from .bisection import Bisection, bisect
from .similarity import Graph, as_nodes, edge_graph, linked_neighbours

_CRUMB = 0.1  # of the largest subcluster's weight: too little to have a structure of its own


@dataclass(eq=False)
class Chameleon(Clusterer):
    """Clusters of any shape and density, from the graph of each point's `n_neighbors` nearest.

    The graph is bisected into subclusters of at most `subcluster_share` of the weight. These merge
    in order of relative interconnectivity times relative closeness to the power `alpha`: the total
    and the mean strength of the edges between two clusters, against those of each one's own
    bisection. Equal points are one node, and weights count in the sizes of clusters.

    Fitting sets `labels_`, `subcluster_labels_`, `tree_` (a `MergeTree` of the subclusters) and
    `affinity_matrix_`, the graph.
    """

    n_clusters: int = 2
    n_neighbors: int = 10
    subcluster_share: float = 0.03
    alpha: float = 2.0

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        count = require_count("n_clusters", self.n_clusters)
        share = min(require_positive("subcluster_share", self.subcluster_share), 0.5 / count)
        alpha = require_positive("alpha", self.alpha)
        points, weights, nodes = as_nodes(X, sample_weight)
        pairs, lengths = linked_neighbours(points, require_count("n_neighbors", self.n_neighbors))
        typical = np.median(lengths) if len(lengths) else 1.0
        graph = edge_graph(pairs, typical / (lengths + typical / 10), len(points))

        largest = share * weights.sum()
        parts = _partition(graph, weights, largest)
        subclusters = np.empty(len(points), np.int32)
        for label, part in enumerate(parts):
            subclusters[part.first] = subclusters[part.second] = label
        self.tree_ = _merge(graph, weights, subclusters, parts, alpha, _CRUMB * largest)
        self.subcluster_labels_ = subclusters[nodes]
        self.labels_ = self.tree_.cut(count)[self.subcluster_labels_]
        self.affinity_matrix_ = graph


def _partition(graph: Graph, weights: np.ndarray, largest: float) -> list[Bisection]:
    """Connected parts that weigh at most `largest` or are single nodes, each with its bisection."""
    parts, waiting = [], [np.arange(len(weights))]
    while waiting:
        nodes = waiting.pop()
        halves = bisect(graph, weights, nodes)
        if len(nodes) > 1 and (weights[nodes].sum() > largest or not halves.edge_count):
            waiting += halves.first, halves.second
        else:
            parts.append(halves)
    return parts


def _merge(
    graph: Graph,
    weights: np.ndarray,
    subclusters: np.ndarray,
    parts: list[Bisection],
    alpha: float,
    crumb: float,
) -> MergeTree:
    """Merge the best pair until one cluster is left. A height is 1 / (1 + the pair's score)."""
    count = len(parts)
    sizes = np.bincount(subclusters, weights)
    inner = np.array([(part.strength, part.edge_count) for part in parts])
    edges = sparse.triu(graph, format="coo")
    ends = subclusters[np.column_stack([edges.row, edges.col])].astype(np.int64)
    between = np.column_stack([edges.data, np.ones(edges.nnz)])
    owners, merges = subclusters.copy(), np.empty((3, count - 1))
    for step in range(count - 1):
        ends, between = _bundle(ends, between, count)
        interconnectivity = between[:, 0], inner[ends, 0].mean(axis=1)
        inner_means = inner[ends, 0] / np.maximum(inner[ends, 1], 1)
        closeness = between[:, 0] / between[:, 1], np.average(inner_means, 1, sizes[ends])
        with np.errstate(divide="ignore"):
            scores = np.divide(*interconnectivity) * np.divide(*closeness) ** alpha
        # Crumbs go first: they score low against any large cluster, and would be left over.
        first_in_line = sizes[ends].min(axis=1) < crumb
        best = np.lexsort([closeness[0], scores, first_in_line])[-1]

        kept, gone = ends[best]
        merges[:, step] = kept, gone, 0 if first_in_line[best] else 1 / (1 + scores[best])
        owners[owners == gone], ends[ends == gone] = kept, kept
        sizes[kept] += sizes[gone]
        inner[kept] = bisect(graph, weights, np.flatnonzero(owners == kept))[2:]
    return MergeTree.from_merges(merges[0], merges[1], merges[2], count)


def _bundle(ends: np.ndarray, values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of different clusters once, with the sums of the (m, 2) values of its edges."""
    apart = ends[:, 0] != ends[:, 1]
    pairs, places = np.unique(np.sort(ends[apart]) @ [count, 1], return_inverse=True)
    sums = [np.bincount(places, column) for column in values[apart].T]
    return np.column_stack(np.divmod(pairs, count)), np.column_stack(sums)
