"""Agglomerative clustering: start from single points and keep merging the two nearest clusters."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...errors import SegmenterError, UsageError
from ...metrics.distances import Distances
from ...metrics.points import as_points, as_weights, require_square
from ..base import Clusterer, ignored
from ..merging import LINKAGES, Merges
from ..neighbours import KDTree, nearest_rows
from ..parameters import require_choice, require_count
from ..spanning import minimum_spanning_tree
from ..tree import MergeTree
from .linkage_centres import merge_centres
from .linkage_graph import merge_along_edges
from .linkage_rows import merge_rows


@dataclass(eq=False)
class AgglomerativeClustering(Clusterer):
    """Build the whole tree of merges, and cut it at `n_clusters` or below `distance_threshold`.

    `linkage` is the distance between two clusters: that of their nearest points ("single"), their
    farthest ("complete"), the mean over pairs ("average"), that of their centres ("centroid"), or
    the rise in squared error ("ward"). The first three take any `metric`: euclidean, sqeuclidean,
    manhattan, cosine or precomputed. `connectivity` is an (n, n) matrix, sparse or dense, that is
    not zero where two points are adjacent; only adjacent clusters then merge.

    A fit sets `tree_`, a `MergeTree` over the points, and scikit-learn's `labels_`, `n_clusters_`,
    `n_leaves_`, `children_` and `distances_`.
    """

    n_clusters: int | None = 2
    _: KW_ONLY
    metric: str = "euclidean"
    connectivity: Any = None
    linkage: str = "ward"
    distance_threshold: float | None = None
    compute_distances: bool = ignored(True)
    compute_full_tree: bool | str = ignored("auto")
    memory: Any = ignored(None)

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        require_choice("linkage", self.linkage, LINKAGES)
        if self.linkage in ("centroid", "ward") and self.metric != "euclidean":
            raise UsageError(f"{self.linkage} linkage needs the euclidean metric")
        if self.distance_threshold is None:
            require_count("n_clusters", self.n_clusters)
        elif self.n_clusters is not None or not self.distance_threshold >= 0:
            raise UsageError("distance_threshold takes a number from 0 up, and n_clusters=None")
        points = as_points(X, np.float64)
        weights = as_weights(sample_weight, len(points))
        if self.metric == "precomputed":
            require_square(points)

        if self.connectivity is not None:
            merges = self._merge_adjacent(points, weights)
        elif weights.all():
            merges = self._merge(points, weights)
        else:
            merges = self._merge_around_weightless(points, weights)
        tree = self.tree_ = MergeTree.from_merges(*merges, len(points))
        self.n_leaves_, self.children_, self.distances_ = len(points), tree.children, tree.heights
        if self.distance_threshold is None:
            # Merges at height 0 join equal points, which no cut should part.
            self.n_clusters_ = min(self.n_clusters or 1, tree.count_at(0))
        else:
            self.n_clusters_ = tree.count_at(np.nextafter(self.distance_threshold, 0))
        self.labels_ = tree.cut(self.n_clusters_)
        self._centres = None if self.metric == "precomputed" else tree.node_centres(points, weights)

    def cut(self, n_clusters: int) -> np.ndarray:
        """The fitted points' labels at another level of the tree."""
        return self.tree_.cut(n_clusters)

    def predict(self, X: ArrayLike, n_clusters: int | None = None) -> np.ndarray:
        """Classify new points by descending the tree, at each node to the nearer centre."""
        if self._centres is None:
            raise UsageError("a fit on precomputed distances has no centres to classify points by")
        return self.tree_.descend(X, self._centres, n_clusters or self.n_clusters_)

    def _merge(self, points: np.ndarray, weights: np.ndarray) -> Merges:
        if self.linkage in ("centroid", "ward"):
            return merge_centres(points, weights, self.linkage)
        if self.linkage == "single" and self.metric == "euclidean":
            edges, lengths = minimum_spanning_tree(KDTree.build(points))
            return Merges(edges[:, 0], edges[:, 1], lengths)
        return merge_rows(points, weights, self.linkage, self.metric)

    def _merge_around_weightless(self, points: np.ndarray, weights: np.ndarray) -> Merges:
        """Points of no weight take no part: each joins its nearest other point, at height 0."""
        real, weightless = np.flatnonzero(weights), np.flatnonzero(weights == 0)
        if self.metric == "euclidean":
            hosts = nearest_rows(points[real], points[weightless])
        else:
            distances = Distances.between(points, self.metric, np.float64)
            hosts = np.array([distances.rows(i)[0, real].argmin() for i in weightless[:, None]])
        subset = points[np.ix_(real, real)] if self.metric == "precomputed" else points[real]
        joining = Merges(weightless, real[hosts], np.zeros(len(hosts)))
        return joining.then(self._merge(subset, weights[real]).renumbered(real))

    def _merge_adjacent(self, points: np.ndarray, weights: np.ndarray) -> Merges:
        edges = self._edges(points)
        lengths = Distances.between(points, self.metric, np.float64).pairs(*edges.T)
        if self.linkage == "single":
            order = np.argsort(lengths, kind="stable")
            return Merges(edges[order, 0], edges[order, 1], lengths[order])
        weights = np.maximum(weights, weights.max() * 1e-100)  # weightless points still connect
        return merge_along_edges(points, weights, self.linkage, edges, lengths)

    def _edges(self, points: np.ndarray) -> np.ndarray:
        """Each adjacent pair once. Separate parts of the graph are bridged where nearest."""
        from scipy.sparse import coo_array, triu
        from scipy.sparse.csgraph import connected_components

        given = self.connectivity
        graph = coo_array(given(points) if callable(given) else given) != 0
        if graph.shape != (len(points),) * 2:
            raise SegmenterError(f"connectivity needs a row and a column for {len(points)} points")
        edges = np.column_stack(triu(graph + graph.T, 1).coords)
        part_count, parts = connected_components(graph, directed=False)
        if part_count == 1 or self.metric == "precomputed":
            return edges
        spanning, _ = minimum_spanning_tree(KDTree.build(points))
        joined = np.sort(parts[spanning], axis=1)
        _, shortest = np.unique(joined, axis=0, return_index=True)
        return np.vstack([edges, spanning[shortest[joined[shortest, 0] != joined[shortest, 1]]]])
