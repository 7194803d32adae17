"""HDBSCAN* and its GLOSH outlier scores (Campello, Moulavi, Zimek and Sander, 2015)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...jit import kernel
from ...metrics.points import as_points, as_weights
from ..base import IndexedClusterer, ignored
from ..neighbours import KDTree
from ..parameters import require_choice, require_number, require_positive
from ..spanning import minimum_spanning_tree
from ..tree import MergeTree


class _Condensed(NamedTuple):
    """The splits that leave enough weight on two sides. Parents come first; 0 is the root.

    Levels are distances. The density that the literature calls lambda is one over the level.
    """

    parent: np.ndarray
    birth: np.ndarray
    size: np.ndarray
    home: np.ndarray
    """For each point, the last cluster that holds it."""
    exit: np.ndarray
    """For each point, the level at which it falls out of that cluster."""


@dataclass(eq=False)
class HDBSCAN(IndexedClusterer):
    """DBSCAN at every radius at once, keeping the clusters that last longest.

    `min_cluster_size` and `min_samples` (by default the same) are weights. The selection method
    "eom" keeps the most stable clusters and "leaf" the smallest; clusters that part below
    `cluster_selection_epsilon` stay together. Splits at exactly one level count as one split, so
    the result does not depend on the order of the points.

    Fitting sets `labels_`, `probabilities_`, `outlier_scores_` (0 to 1), `cluster_stabilities_`,
    `single_linkage_tree_` (a `MergeTree`) and `condensed_tree_`: records of parent, child,
    lambda_val and child_size, in which numbers below n are points and n is the root.
    """

    min_cluster_size: float = 5
    min_samples: float | None = None
    cluster_selection_epsilon: float = 0.0
    max_cluster_size: float | None = None
    cluster_selection_method: str = "eom"
    allow_single_cluster: bool = False
    copy: bool = ignored(True)

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        points = as_points(X, np.float64)
        self._weights = weights = as_weights(sample_weight, len(points))
        require_choice("cluster_selection_method", self.cluster_selection_method, ("eom", "leaf"))
        require_number("cluster_selection_epsilon", self.cluster_selection_epsilon)
        least_size = require_positive("min_cluster_size", self.min_cluster_size)
        samples = least_size if self.min_samples is None else self.min_samples
        samples = min(require_positive("min_samples", samples), weights.sum())

        index = KDTree.build(points)
        cores = np.where(weights > 0, index.core_squares(samples, weights), np.inf)
        edges, lengths = minimum_spanning_tree(index, cores)
        self.single_linkage_tree_ = MergeTree.from_merges(
            edges[:, 0], edges[:, 1], lengths, len(points)
        )
        self._cores = np.sqrt(cores)
        tree = _condense(self.single_linkage_tree_, self._cores, weights, least_size)

        with np.errstate(divide="ignore"):
            born, left = 1 / tree.birth, 1 / tree.exit
        stability = np.bincount(tree.home, weights * (left - born[tree.home]), len(born))
        np.add.at(stability, tree.parent[1:], (tree.size * (born - born[tree.parent]))[1:])
        holder = self._select(tree, stability)
        chosen = np.flatnonzero(holder == np.arange(len(holder)))
        self.cluster_stabilities_ = stability[chosen]
        self.condensed_tree_ = _records(tree, born, left, weights)
        self._label(tree, holder[tree.home], chosen)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: float = 5) -> np.ndarray:
        """The labels of DBSCAN at one radius, with border points and small clusters as noise."""
        parts = self.single_linkage_tree_.cut_at(cut_distance)
        sizes = np.bincount(parts, self._weights * (self._cores <= cut_distance))
        kept = sizes >= require_positive("min_cluster_size", min_cluster_size)
        return np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1)[parts]

    def _select(self, tree: _Condensed, stability: np.ndarray) -> np.ndarray:
        """For each cluster, the selected one that holds it, or -1."""
        parent, count = tree.parent.tolist(), len(tree.parent)
        if self.cluster_selection_method == "leaf":
            selected = np.bincount(tree.parent[1:], minlength=count) == 0
        else:
            selected = tree.size <= (self.max_cluster_size or np.inf)
            below = [0.0] * count  # the most stability that a cluster's descendants offer
            for cluster, own in reversed(list(enumerate(stability.tolist()))):
                selected[cluster] &= own >= below[cluster]
                below[parent[cluster]] += own if selected[cluster] else below[cluster]
        selected[0] &= self.allow_single_cluster
        for cluster in np.flatnonzero(tree.birth < self.cluster_selection_epsilon)[::-1]:
            if selected[cluster] and (parent[cluster] > 0 or self.allow_single_cluster):
                selected[parent[cluster]] = True
        holder = np.where(selected, np.arange(count), -1)
        for cluster in range(1, count):
            if holder[parent[cluster]] >= 0:
                holder[cluster] = holder[parent[cluster]]
        return holder

    def _label(self, tree: _Condensed, clusters: np.ndarray, chosen: np.ndarray) -> None:
        """Set the labels and scores, given the selected cluster that holds each point."""
        death = np.full(len(tree.parent), np.inf)
        np.minimum.at(death, tree.home, tree.exit)
        densest = death.copy()
        for cluster in range(len(death) - 1, 0, -1):
            parent = tree.parent[cluster]
            densest[parent] = min(densest[parent], densest[cluster])
        np.minimum.at(death, tree.parent[1:], tree.birth[1:])

        # The root holds every point, so as a cluster it keeps only those that stay to its end.
        loose = (clusters == 0) & (tree.exit > max(self.cluster_selection_epsilon, death[0]))
        noise = (clusters < 0) | loose
        self.labels_ = np.where(noise, -1, np.searchsorted(chosen, clusters)).astype(np.int32)
        self.probabilities_ = np.where(noise, 0.0, _share(death[clusters], tree.exit))
        self.outlier_scores_ = 1 - _share(densest[tree.home], tree.exit)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.ones(len(part)), where=part < whole)


def _records(
    tree: _Condensed, born: np.ndarray, left: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    count = len(weights)
    columns = {
        "parent": count + np.concatenate([tree.parent[1:], tree.home]),
        "child": np.concatenate([count + np.arange(1, len(born)), np.arange(count)]),
        "lambda_val": np.concatenate([born[1:], left]),
        "child_size": np.concatenate([tree.size[1:], weights]),
    }
    fields = [(name, column.dtype) for name, column in columns.items()]
    return np.rec.fromarrays(list(columns.values()), fields)


def _condense(
    merges: MergeTree, cores: np.ndarray, weights: np.ndarray, least_size: float
) -> _Condensed:
    # A point's copies part from each other at its core distance, so that is a leaf's level.
    levels, sizes = np.concatenate([cores, merges.heights]), merges.node_sums(weights)
    room = len(levels)
    tree = _Condensed(
        parent=np.zeros(room, np.int64),
        birth=np.full(room, np.inf),
        size=sizes[::-1].copy(),
        home=np.zeros(room, np.int64),
        exit=np.full(room, -1.0),
    )
    scratch = np.arange(room), np.zeros(room, np.int64)
    count = _walk_down(merges.children, levels, sizes, least_size, *scratch, tree)
    exits = np.maximum(tree.exit[: len(cores)], cores)
    parent, birth, size = tree.parent[:count], tree.birth[:count], tree.size[:count]
    return _Condensed(parent, birth, size, tree.home[: len(cores)], exits)


@kernel
def _walk_down(
    children: np.ndarray,
    levels: np.ndarray,
    sizes: np.ndarray,
    least_size: float,
    split: np.ndarray,
    heirs: np.ndarray,
    tree: _Condensed,
) -> int:
    """Fill in the clusters, and `home` and `exit` for every node. Returns the cluster count.

    Nodes at one level below one another make a single split, named by the topmost.
    """
    points = len(children) + 1
    for node in range(len(levels) - 1, points - 1, -1):
        for side in range(2):
            child = children[node - points, side]
            if levels[child] == levels[node]:
                split[child] = split[node]
            elif sizes[child] >= least_size:
                heirs[split[node]] += 1
    count = 1
    for node in range(len(levels) - 1, points - 1, -1):
        for side in range(2):
            child = children[node - points, side]
            tree.home[child], tree.exit[child] = tree.home[node], tree.exit[node]
            if tree.exit[node] >= 0 or split[child] != child:
                continue
            if sizes[child] < least_size:
                tree.exit[child] = levels[node]
            elif heirs[split[node]] > 1:
                tree.parent[count], tree.birth[count] = tree.home[node], levels[node]
                tree.size[count], tree.home[child] = sizes[child], count
                count += 1
    return count
