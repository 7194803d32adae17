"""k-medoids by eager swaps: FasterPAM and FastCLARANS (Schubert and Rousseeuw, 2021)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...errors import UsageError
from ...jit import kernel, simd
from ...metrics.distances import Distances, distance_row
from ...metrics.points import as_points, as_weights
from ...progress import checkpoint
from ..base import Clusterer
from ..copies import merge_copies
from ..parameters import Seed, as_generator, require_choice, require_count, require_memory

_LARGEST_FOR_PAM = 20_000
_LEAST_PATIENCE, _MOST_PATIENCE, _PATIENCE_SHARE = 250, 2000, 0.0125


class _Search(NamedTuple):
    """A set of medoids and what a swap needs to know. Arrays by point are padded like rows."""

    distances: Distances
    weights: np.ndarray
    medoids: np.ndarray
    rows: np.ndarray
    """The distances from each medoid, and last from the candidate."""
    owner: np.ndarray
    """Each point's nearest medoid, the distance to it, and the distance to the next nearest."""
    first: np.ndarray
    second: np.ndarray
    farthest: np.float32
    """More than any distance: it stands for the next nearest when there is one medoid."""
    removal: np.ndarray
    """What taking away each medoid would cost."""


@dataclass(eq=False)
class KMedoids(Clusterer):
    """Choose `n_clusters` of the points so that the sum of distances to the nearest is least.

    `metric` is euclidean, sqeuclidean, manhattan, cosine or precomputed. "pam" ends when no swap of
    a medoid for a point helps, and "clarans" when `max_neighbors` random points in a row did not;
    "auto" is PAM up to 20,000 distinct points. Neither stores the matrix of distances. `init` is
    "k-medoids++" or the indices of the first medoids, and the best of `n_init` runs is kept.

    A fit sets `labels_`, `medoid_indices_`, `cluster_centers_` (None if precomputed), `inertia_`
    and `n_iter_`, the number of passes over the points.
    """

    n_clusters: int = 8
    _: KW_ONLY
    metric: str = "euclidean"
    method: str = "auto"
    init: Any = "k-medoids++"
    n_init: int = 1
    max_iter: int = 300
    max_neighbors: int | None = None
    random_state: Seed = None

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        require_count("n_clusters", self.n_clusters)
        require_choice("method", self.method, ("auto", "pam", "clarans"))
        given = self.metric == "precomputed"
        points = as_points(X, np.float32 if given else np.float64)
        weights = as_weights(sample_weight, len(points))
        indices = places = np.arange(len(points))
        if not given:
            indices, weights, places = merge_copies(points, weights)
        distances = Distances.between(points if given else points[indices], self.metric, np.float32)
        count = min(self.n_clusters, len(indices))
        what = f"{count:,} medoids among {len(indices):,} points"
        require_memory(4.0 * count * len(indices), what, "ask for fewer clusters")

        random = as_generator(self.random_state)
        starts = (
            self._start(distances, weights, places, random)
            for _ in range(require_count("n_init", self.n_init))
        )
        runs = (self._improve(distances, weights, start, random) for start in starts)
        self.inertia_, self.n_iter_, medoids = min(runs, key=lambda run: run[0])
        self.medoid_indices_ = indices[medoids]
        self.cluster_centers_ = None if given else points[self.medoid_indices_]
        self._width = points.shape[1]
        self.labels_ = self.predict(points)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each point's nearest medoid. If precomputed, X has the distances to the fitted points."""
        if self.cluster_centers_ is not None:
            return nearest_medoids(X, self.cluster_centers_, self.metric)
        to_medoids = as_points(X, width=self._width)[:, self.medoid_indices_]
        return to_medoids.argmin(axis=1).astype(np.int32)

    def _start(
        self,
        distances: Distances,
        weights: np.ndarray,
        places: np.ndarray,
        random: np.random.Generator,
    ) -> np.ndarray:
        if not isinstance(self.init, str):
            chosen = np.asarray(self.init)
            known = chosen.dtype.kind in "iu" and np.isin(chosen, np.flatnonzero(places >= 0)).all()
            if known and chosen.shape == np.unique(places[chosen]).shape == (self.n_clusters,):
                return places[chosen]
            raise UsageError("init must be the indices of n_clusters distinct points")
        require_choice("init", self.init, ("k-medoids++",))
        medoids: list[int] = []
        nearest, chances = np.full(len(weights), np.inf), weights
        while len(medoids) < self.n_clusters and chances.any():
            medoids.append(random.choice(len(chances), p=chances / chances.sum()))
            nearest = np.minimum(nearest, distances.rows(np.array(medoids[-1:]))[0, : len(weights)])
            nearest[medoids[-1]] = 0
            chances = weights * nearest
        return np.array(medoids)

    def _improve(
        self,
        distances: Distances,
        weights: np.ndarray,
        medoids: np.ndarray,
        random: np.random.Generator,
    ) -> tuple[float, int, np.ndarray]:
        """The inertia, the passes made, and the medoids."""
        candidates = np.flatnonzero(weights)
        patience = len(candidates)
        if self.method == "clarans" or (self.method == "auto" and patience > _LARGEST_FOR_PAM):
            usual = int(np.clip(_PATIENCE_SHARE * patience, _LEAST_PATIENCE, _MOST_PATIENCE))
            patience = min(patience, require_count("max_neighbors", self.max_neighbors or usual))
        # In image order, neighbours would come in turn, and a medoid would creep through them all.
        random.shuffle(candidates)

        rows = distances.rows(np.append(medoids, 0))
        given = self.metric == "precomputed"
        farthest = np.float32(distances.points.max() if given else 5 * rows[0].max())
        owner = np.zeros(rows.shape[1], np.int32)
        first, second = distances.new_rows(2)
        search = _Search(
            distances,
            weights,
            medoids,
            rows,
            owner,
            first,
            second,
            farthest,
            np.zeros(len(medoids)),
        )
        _settle(search, True, 0)

        changes, batch = np.empty(len(medoids)), 1 + (1 << 25) // distances.points.size
        failures = passes = 0
        while failures < patience and passes < require_count("max_iter", self.max_iter):
            passes += 1
            for start in range(0, len(candidates), batch):
                checkpoint()
                run = candidates[start : start + batch]
                failures = _try_swaps(search, run, changes, failures, patience)
                if failures >= patience:
                    break
        return float((weights * first[: len(weights)]).sum()), passes, medoids


def nearest_medoids(X: ArrayLike, medoids: np.ndarray, metric: str) -> np.ndarray:
    """The index of the row of `medoids` that is nearest to each point."""
    points, count = as_points(X, np.float64, medoids.shape[1]), len(medoids)
    labels = np.empty(len(points), np.int32)
    size = max((1 << 20) // count, count)
    for start in range(0, len(points), size):
        both = np.vstack([medoids, points[start : start + size]])
        rows = Distances.between(both, metric, np.float32).rows(np.arange(count))
        labels[start : start + size] = rows[:, count : len(both)].argmin(axis=0)
    return labels


@kernel
def _settle(search: _Search, everywhere: bool, leaving: int) -> None:
    """Update the points' two nearest medoids, after the candidate has replaced medoid `leaving`."""
    _, weights, medoids, rows, owner, first, second, farthest, removal = search
    count = len(medoids)
    for medoid in range(count):
        removal[medoid] = 0
    for j in range(len(weights)):
        affected = min(rows[leaving, j], rows[count, j]) <= second[j]
        if not everywhere:
            rows[leaving, j] = rows[count, j]
        if everywhere or affected:
            first[j] = second[j] = farthest
            for medoid in range(count):
                distance = rows[medoid, j]
                second[j] = min(second[j], max(first[j], distance))
                if distance < first[j]:
                    owner[j], first[j] = medoid, distance
        removal[owner[j]] += weights[j] * (np.float64(second[j]) - first[j])


@kernel
def _try_swaps(
    search: _Search, candidates: np.ndarray, changes: np.ndarray, failures: int, patience: int
) -> int:
    """Swap in each candidate that lowers the inertia; return how many in a row have failed."""
    distances, weights, medoids, rows, owner, first, second, _, removal = search
    row = rows[len(medoids)]
    for candidate in candidates:
        distance_row(distances, candidate, row)
        for medoid in range(len(medoids)):
            changes[medoid] = removal[medoid]
        gain = 0.0  # from the points that move to the candidate whichever medoid leaves
        for start in range(0, len(weights), simd.LANES):
            closer = simd.bits(simd.load(row, start) < simd.load(second, start))
            while closer:
                j = np.uint64(start + simd.lowest_bit(closer))
                closer &= closer - 1
                distance = np.float64(row[j])
                kept = max(distance, np.float64(first[j]))
                gain += weights[j] * (kept - distance)
                changes[np.uint32(owner[j])] += weights[j] * (kept - second[j])
        leaving = 0
        for medoid in range(len(medoids)):
            if changes[medoid] < changes[leaving]:
                leaving = medoid
        failures += 1
        if gain - changes[leaving] > 1e-9 * removal[leaving]:  # more than rounding
            medoids[leaving] = candidate
            _settle(search, False, leaving)
            failures = 0
        if failures >= patience:
            break
    return failures
