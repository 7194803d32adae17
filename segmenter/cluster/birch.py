"""BIRCH (Zhang, Ramakrishnan and Livny, 1996): one pass that summarizes points as subclusters."""

import dataclasses
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import UsageError
from .agglomerative import AgglomerativeClustering
from .base import Clusterer, as_points, as_weights, require_count
from .feature_tree import FeatureTree
from .kmeans import single_precision
from .nearest import nearest_centres


@dataclasses.dataclass(eq=False, kw_only=True)
class Birch(Clusterer):
    """Gather points into subclusters whose radius is at most `threshold`, then cluster those.

    `branching_factor` is the most entries in a node of the tree. `n_clusters` is the count for Ward
    linkage of the subclusters' centres, another clusterer to fit on them, or None to keep every
    subcluster. The result depends on the order of the points.

    A fit sets `labels_`, `subcluster_centers_`, `subcluster_weights_` and `subcluster_labels_`.
    """

    threshold: float = 0.5
    branching_factor: int = 50
    n_clusters: Any = 3

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        vars(self).pop("_tree", None)
        return self.partial_fit(X, y, sample_weight)

    def partial_fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add more points to the tree. `labels_` are those of these points."""
        if not 0 <= self.threshold < np.inf:
            raise UsageError(f"threshold must be a number from 0 up, not {self.threshold!r}")
        clusterer = self.n_clusters
        if clusterer is not None and not hasattr(clusterer, "fit_predict"):
            clusterer = AgglomerativeClustering(require_count("n_clusters", clusterer))
        tree: FeatureTree | None = vars(self).get("_tree")
        points = as_points(X, np.float64, tree.width if tree else 0)
        if tree is None:
            branching = require_count("branching_factor", self.branching_factor, 2)
            tree = FeatureTree.empty(points.shape[1], branching)
        self._tree: FeatureTree = tree.with_points(
            points, as_weights(sample_weight, len(points)), self.threshold
        )

        centres, self.subcluster_weights_ = self._tree.subclusters()
        self.subcluster_centers_ = centres
        labels = np.arange(len(centres)) if clusterer is None else clusterer.fit_predict(centres)
        self.subcluster_labels_ = labels.astype(np.int32)
        self.labels_ = self.predict(points)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The label of the subcluster nearest to each point."""
        centres = self.subcluster_centers_
        points, origin = single_precision(X, centres[0], centres.shape[1])
        return self.subcluster_labels_[nearest_centres(points, centres - origin)[0]]
