"""Mini-batch k-means (Sculley, 2010), for points that arrive in parts."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...metrics.points import as_weights
from ..base import ignored
from ..means import cluster_means, weighted_sum
from ..nearest import classify, single_precision
from ..parameters import as_generator, require_count
from .kmeans import CentreClusterer, KMeans


@dataclass(eq=False)
class MiniBatchKMeans(CentreClusterer):
    """Keep each centre at the running mean of the points that random batches have given it.

    A fit ends after `max_iter` passes over the points, or once `max_no_improvement` batches in a
    row have not lowered the smoothed inertia. It starts from a `KMeans` fit of `init_size` points,
    by default three batches.
    """

    batch_size: int = field(default=1024, kw_only=True)
    max_iter: int = field(default=100, kw_only=True)
    max_no_improvement: int | None = field(default=10, kw_only=True)
    init_size: int | None = field(default=None, kw_only=True)
    compute_labels: bool = ignored(True)

    n_steps_: int = field(init=False, repr=False)
    _masses: np.ndarray | None = field(default=None, init=False, repr=False)

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        points = np.asarray(X)
        weights = as_weights(sample_weight, len(single_precision(points)[0]))
        size = require_count("batch_size", self.batch_size)
        rng, cumulative = as_generator(self.random_state), np.cumsum(weights)

        def draw(count: int) -> np.ndarray:
            return points[np.searchsorted(cumulative, rng.random(count) * cumulative[-1], "right")]

        self._masses = None
        usual = max(3 * size, 16 * require_count("n_clusters", self.n_clusters))
        self.partial_fit(draw(require_count("init_size", self.init_size or usual)))
        share = min(1.0, 2 * size / len(points))
        smoothed, least, stalled = 0.0, np.inf, 0
        for step in range(-(-require_count("max_iter", self.max_iter) * len(points) // size)):
            inertia = self.partial_fit(draw(size)).inertia_
            smoothed += (inertia - smoothed) * max(share, 1 / (step + 1))
            least, stalled = (smoothed, 0) if smoothed < least else (least, stalled + 1)
            if self.max_no_improvement is not None and stalled >= self.max_no_improvement:
                break
        self.n_iter_ = -(-self.n_steps_ * size // len(points))
        self.labels_, distances = classify(points, self.cluster_centers_)
        self.inertia_ = weighted_sum(distances, weights)

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from one more batch. `labels_` and `inertia_` are that batch's."""
        if self._masses is None:
            start = KMeans(
                self.n_clusters, init=self.init, n_init=self.n_init, random_state=self.random_state
            )
            self.cluster_centers_ = start.fit(X, sample_weight=sample_weight).cluster_centers_
            self._masses, self.n_steps_ = np.zeros(self.n_clusters), 0
        self.labels_, distances = classify(X, self.cluster_centers_)
        points, origin = single_precision(X)
        weights = as_weights(sample_weight, len(points))
        means, masses = cluster_means(points, weights, self.labels_, self.n_clusters)
        self._masses += masses
        rates = np.divide(masses, self._masses, out=np.zeros_like(masses), where=masses > 0)
        self.cluster_centers_ += rates[:, None] * (means + origin - self.cluster_centers_)
        self.inertia_ = weighted_sum(distances, weights)
        self.n_steps_ += 1
        return self
