"""How well labels fit their points, judged without any truth.

Every score takes (n, d) points, one label a point and optional weights; a weight of 3 means three
copies. Points with a negative label (noise) are left out. A score that compares clusters is NaN
when there are fewer than two.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SegmenterError, UsageError
from ..jit import kernel
from ..threads import map_chunks
from .distances import Distances, distance_row
from .points import as_points, as_weights


class _Clusters(NamedTuple):
    """Points sorted by cluster; cluster c has the rows from `bounds[c]` to `bounds[c + 1]`."""

    points: np.ndarray
    weights: np.ndarray
    labels: np.ndarray
    bounds: np.ndarray

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The weighted sum of `values`, (n,) or (n, d), over each cluster."""
        return np.add.reduceat(values.T * self.weights, self.bounds[:-1], axis=-1).T

    @property
    def masses(self) -> np.ndarray:
        return np.add.reduceat(self.weights, self.bounds[:-1])

    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        """The clusters' centres, and each point's squared distance from its own."""
        centres = self.sums(self.points) / self.masses[:, None]
        return centres, np.square(self.points - centres[self.labels]).sum(axis=1)


def _group(X: ArrayLike, labels: ArrayLike, sample_weight: ArrayLike | None) -> _Clusters:
    points, labels = as_points(X, np.float64), np.asarray(labels)
    weights = as_weights(sample_weight, len(points))
    if labels.shape != weights.shape:
        raise SegmenterError(f"{len(points)} points need as many labels, not {labels.shape}")
    if labels.dtype.kind in "OSU":  # names
        labels = np.unique(labels, return_inverse=True)[1]
    kept = np.flatnonzero((labels >= 0) & (weights > 0))
    kept = kept[np.argsort(labels[kept], kind="stable")]
    _, starts, numbers = np.unique(labels[kept], return_index=True, return_inverse=True)
    return _Clusters(points[kept], weights[kept], numbers, np.append(starts, len(kept)))


def _ratio(numerator: float, denominator: float) -> float:
    if denominator > 0:
        return float(numerator) / float(denominator)
    return math.inf if numerator > 0 else 0.0


def squared_error(X: ArrayLike, labels: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The sum of squared distances from the points to their clusters' means. Lower is better."""
    clusters = _group(X, labels, sample_weight)
    return float((clusters.weights * clusters.spread()[1]).sum())


def calinski_harabasz_score(
    X: ArrayLike, labels: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """Variance between clusters over variance within them. Higher is better."""
    clusters = _group(X, labels, sample_weight)
    masses = clusters.masses
    if len(masses) < 2:
        return math.nan
    centres, errors = clusters.spread()
    offsets = centres - np.average(centres, axis=0, weights=masses)
    between = (masses * np.square(offsets).sum(axis=1)).sum() / (len(masses) - 1)
    # A point lighter than 1 still counts as one observation.
    observations = np.maximum(clusters.weights, 1).sum()
    return _ratio(between * max(observations - len(masses), 1), (clusters.weights * errors).sum())


def davies_bouldin_score(
    X: ArrayLike, labels: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """Spread over separation from the worst rival, averaged over clusters. Lower is better."""
    clusters = _group(X, labels, sample_weight)
    if len(clusters.masses) < 2:
        return math.nan
    centres, errors = clusters.spread()
    radii = clusters.sums(np.sqrt(errors)) / clusters.masses
    worst = []
    for centre, radius in zip(centres, radii, strict=True):
        gaps = np.linalg.norm(centres - centre, axis=1)
        worst.append(((radii + radius) / np.where(gaps > 0, gaps, np.inf)).max())
    return float(np.mean(worst))


def silhouette_score(
    X: ArrayLike,
    labels: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    metric: str = "euclidean",
) -> float:
    """How much nearer points are to their own cluster than to the next, from -1 to 1.

    Exact: the time is quadratic in n, and the memory linear. `metric` is euclidean, sqeuclidean,
    manhattan or cosine.
    """
    if metric == "precomputed":
        raise UsageError("the silhouette takes the points themselves, not precomputed distances")
    clusters = _group(X, labels, sample_weight)
    masses = clusters.masses
    if len(masses) < 2:
        return math.nan
    distances = Distances.between(clusters.points, metric, np.float32)
    shares = (clusters.weights / masses[clusters.labels]).astype(np.float32)
    own, rival = np.empty((2, len(shares)))

    def measure(start: int, stop: int) -> None:
        row = distances.new_rows(1)[0]
        groups = clusters.labels, clusters.bounds
        _mean_distances(distances, shares, *groups, start, stop, row, own, rival)

    map_chunks(measure, len(shares), _rows_a_chunk(distances))
    # A point is not its own neighbour, but its other copies are. A lone point scores 0.
    company = 1 - np.minimum(clusters.weights, 1) / masses[clusters.labels]
    own = np.divide(own, company, out=rival.copy(), where=company > 0)
    scores = (rival - own) / np.maximum(np.maximum(own, rival), np.finfo(float).tiny)
    return float(np.average(scores, weights=clusters.weights))


def dunn_score(X: ArrayLike, labels: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The least gap between two clusters over the greatest diameter of one. Higher is better."""
    clusters = _group(X, labels, sample_weight)
    if len(clusters.masses) < 2:
        return math.nan
    distances = Distances.between(clusters.points, "sqeuclidean", np.float32)
    count = len(clusters.points)

    def extremes(start: int, stop: int) -> tuple[float, float]:
        rows = distances.rows(np.arange(start, stop))[:, :count]
        together = clusters.labels[start:stop, None] == clusters.labels
        return rows.min(where=~together, initial=np.inf), rows.max(where=together, initial=0)

    gaps, diameters = zip(*map_chunks(extremes, count, _rows_a_chunk(distances)), strict=True)
    return math.sqrt(_ratio(min(gaps), max(diameters)))


def _rows_a_chunk(distances: Distances) -> int:
    return 1 + (1 << 23) // distances.points.size


@kernel(fastmath=True)
def _mean_distances(
    distances: Distances,
    shares: np.ndarray,
    labels: np.ndarray,
    bounds: np.ndarray,
    start: int,
    stop: int,
    row: np.ndarray,
    own: np.ndarray,
    rival: np.ndarray,
) -> None:
    """Each point's mean distance to its own cluster, and to the nearest other."""
    for i in range(start, stop):
        distance_row(distances, i, row)
        rival[i] = np.inf
        for cluster in range(len(bounds) - 1):
            mean = np.float32(0)
            # Unsigned indices cannot wrap round, which lets the loop vectorize.
            for j in range(np.uint64(bounds[cluster]), np.uint64(bounds[cluster + 1])):
                mean += shares[j] * row[j]
            if cluster == labels[i]:
                own[i] = mean
            else:
                rival[i] = min(rival[i], mean)
