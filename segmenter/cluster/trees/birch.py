"""BIRCH (Zhang, Ramakrishnan and Livny, 1996): one pass that summarizes points as subclusters."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...metrics.points import as_points, as_weights
from ..base import Clusterer, ignored
from ..nearest import classify
from ..parameters import require_count, require_number
from .agglomerative import AgglomerativeClustering
from .feature_tree import FeatureTree


@dataclass(eq=False, kw_only=True)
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
    compute_labels: bool = ignored(True)

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        vars(self).pop("_tree", None)
        self.partial_fit(X, sample_weight=sample_weight)

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add more points to the tree. `labels_` are those of these points."""
        require_number("threshold", self.threshold)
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
        return self.subcluster_labels_[classify(X, self.subcluster_centers_)[0]]
