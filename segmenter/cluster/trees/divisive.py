"""Divisive clustering by bisecting k-means (Steinbach, Karypis and Kumar, 2000)."""

from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...metrics.points import as_points, as_weights
from ...progress import checkpoint
from ..base import Clusterer, ignored
from ..centres.kmeans import KMeans
from ..means import weighted_sum
from ..parameters import Seed, as_generator, require_choice, require_count
from ..tree import MergeTree

STRATEGIES = ("biggest_inertia", "largest_cluster")


class _Node(NamedTuple):
    members: np.ndarray
    centre: np.ndarray
    inertia: float
    mass: float


@dataclass(eq=False)
class BisectingKMeans(Clusterer):
    """Keep splitting one cluster in two by `KMeans`, which takes the parameters of the same names.

    `bisecting_strategy` picks the cluster with the "biggest_inertia" or the "largest_cluster".

    A fit sets `labels_`, `cluster_centers_`, `inertia_`, and `tree_`, a `MergeTree` whose leaves
    are the clusters and whose heights are the inertias of the nodes. `node_centers_` has the centre
    of every node. Splitting ends early if no cluster has two distinct points.
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: str = "auto"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    bisecting_strategy: str = "biggest_inertia"
    algorithm: str = "relaxed"
    random_state: Seed = None
    copy_x: bool = ignored(True)

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        count = require_count("n_clusters", self.n_clusters)
        require_choice("bisecting_strategy", self.bisecting_strategy, STRATEGIES)
        points = as_points(X, np.float64)
        weights = as_weights(sample_weight, len(points))
        halving = KMeans(
            2,
            init=self.init,
            n_init=self.n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            algorithm=self.algorithm,
            random_state=as_generator(self.random_state),
        )

        def node(members: np.ndarray, centre: np.ndarray) -> _Node:
            offsets, masses = points[members] - centre, weights[members]
            inertia = weighted_sum(np.einsum("nd,nd->n", offsets, offsets), masses)
            return _Node(members, centre, inertia, masses.sum())

        leaves = [node(np.flatnonzero(weights), np.average(points, axis=0, weights=weights))]
        splittable = {0}
        splits = []  # the node that was split, and the leaves that took its two halves
        measure = "inertia" if self.bisecting_strategy == "biggest_inertia" else "mass"
        while splittable and len(leaves) < count:
            checkpoint("splitting", len(leaves) / count)
            chosen = max(splittable, key=lambda leaf: getattr(leaves[leaf], measure))
            members = leaves[chosen].members
            sides = halving.fit(points[members], None, weights[members]).labels_
            if sides.min() == sides.max():
                splittable.remove(chosen)
                continue
            splits.append((leaves[chosen], chosen, len(leaves)))
            splittable.add(len(leaves))
            leaves[chosen] = node(members[sides == 0], halving.cluster_centers_[0])
            leaves.append(node(members[sides == 1], halving.cluster_centers_[1]))

        parents, first, second = zip(*reversed(splits), strict=True) if splits else ((), (), ())
        heights = [parent.inertia for parent in parents]
        self.tree_ = MergeTree.from_merges(first, second, heights, len(leaves))
        self.node_centers_ = np.array([each.centre for each in (*leaves, *parents)])
        self.cluster_centers_ = self.node_centers_[: len(leaves)]
        self.inertia_ = sum(leaf.inertia for leaf in leaves)
        self.labels_ = self.predict(points)

    def cut(self, n_clusters: int) -> np.ndarray:
        """The fitted points' labels as they were when there were `n_clusters` clusters."""
        return self.tree_.cut(n_clusters)[self.labels_]

    def predict(self, X: ArrayLike, n_clusters: int | None = None) -> np.ndarray:
        """Classify new points by descending the tree, at each node to the nearer centre."""
        return self.tree_.descend(X, self.node_centers_, n_clusters or self.tree_.leaf_count)
