"""k-means on weighted points."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import UsageError
from ..jit import kernel
from ..threads import map_chunks, map_items
from .base import Clusterer, as_points, as_weights, require_count
from .lloyd import Partition, lloyd
from .nearest import nearest_centres
from .starts import plus_plus_start, split_start, thin_out
from .tiles import Tiles, pack

# Tuned on pixel and block features of photos that the benchmarks do not use.
_OVERSHOOT, _SURPLUS, _SETTLING_STEPS = 1.8, 1.5, 3
_RELAXATION = {"relaxed": _OVERSHOOT, "lloyd": 1.0, "elkan": 1.0}
_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER = 4096, 128
_FEW_CLUSTERS, _STARTS_FOR_FEW = 16, 4  # with many clusters, luck averages out within one start
_TRIAL_TOL = 1e-3


@dataclass(eq=False)
class CentreClusterer(Clusterer):
    """What the two forms of k-means share: their starts, and all that follows from the centres."""

    n_clusters: int = 8
    init: Any = field(default="auto", kw_only=True)
    n_init: int | str = field(default="auto", kw_only=True)
    random_state: Any = field(default=None, kw_only=True)

    cluster_centers_: np.ndarray = field(init=False, repr=False)
    inertia_: float = field(init=False, repr=False)
    n_iter_: int = field(init=False, repr=False)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The index of the centre nearest to each row."""
        return self._nearest(X)[0]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The (n, k) distances from each row to each centre."""
        from scipy.spatial.distance import cdist

        points = as_points(X, np.float64, self.cluster_centers_.shape[1])
        return cdist(points, self.cluster_centers_)

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of these points."""
        distances = self._nearest(X)[1]
        return -weighted_sum(distances, as_weights(sample_weight, len(distances)))

    def _nearest(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        centres = self.cluster_centers_
        points, origin = single_precision(X, centres[0], centres.shape[1])
        return nearest_centres(points, centres - origin)

    def _start(self, tiles: Tiles, origin: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The first centres, in the tiles' frame. Several starts are compared on a sample."""
        count = self.n_clusters
        if not isinstance(self.init, str):
            centres = as_points(self.init, np.float64)
            if centres.shape != (count, len(origin)):
                raise UsageError(f"init must have the shape {count, len(origin)}")
            return tiles.into_frame(centres - origin)
        points, weights = _sample(tiles, max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * count))

        seeds = self._seeds(rng)
        if seeds == [None]:
            return _split_and_merge(tiles, points, weights, count)
        if len(seeds) == 1:
            return plus_plus_start(points, weights, count, np.random.default_rng(seeds[0]))
        sample = pack(points, weights, 0)

        def attempt(seed: int | None) -> Partition:
            if seed is None:
                centres = _split_and_merge(sample, sample.into_frame(points), weights, count)
            else:
                start = plus_plus_start(points, weights, count, np.random.default_rng(seed))
                centres = sample.into_frame(start)
            return lloyd(sample, centres, max_iter=50, tol=_TRIAL_TOL, relaxation=_OVERSHOOT)

        best = min(map_items(attempt, seeds), key=lambda partition: partition.inertia)
        return best.centres + sample.origin

    def _seeds(self, rng: np.random.Generator) -> list[int | None]:
        """One for each start. None stands for the splitting start."""
        if self.init not in ("auto", "split", "k-means++"):
            raise UsageError(f"init must be auto, split, k-means++ or centres, not {self.init!r}")
        if self.n_init != "auto":
            starts = require_count("n_init", self.n_init)
        else:
            few = self.init == "auto" and 1 < self.n_clusters <= _FEW_CLUSTERS
            starts = _STARTS_FOR_FEW if few else 1
        seeds = rng.integers(2**63, size=starts).tolist()
        return seeds if self.init == "k-means++" else [None, *seeds[1:]]


@dataclass(eq=False)
class KMeans(CentreClusterer):
    """Find the `n_clusters` centres with the least weighted sum of squared distances (the inertia).

    `init` is "split" (see `split_start` and `thin_out`), "k-means++", an array of centres, or
    "auto": the splitting start, and for up to 16 clusters three k-means++ starts as well. The
    `n_init` starts are compared on a sample, and the best is refined on every point, until a step
    lowers the inertia by less than the share `tol`. "relaxed" steps overshoot the means, which
    takes fewer of them; "lloyd" and "elkan" both take the textbook's steps. With fewer distinct
    points than clusters, some labels stay unused.
    """

    max_iter: int = field(default=300, kw_only=True)
    tol: float = field(default=2e-4, kw_only=True)
    algorithm: str = field(default="relaxed", kw_only=True)

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        count = require_count("n_clusters", self.n_clusters)
        if self.algorithm not in _RELAXATION:
            raise UsageError(f"algorithm must be one of {', '.join(_RELAXATION)}")
        points, origin = single_precision(X)
        weights = as_weights(sample_weight, len(points))
        tiles = pack(points, weights, count)
        partition = lloyd(
            tiles,
            self._start(tiles, origin, np.random.default_rng(self.random_state)),
            max_iter=require_count("max_iter", self.max_iter),
            tol=self.tol,
            relaxation=_RELAXATION[self.algorithm],
        )
        # Means of the points as they were given, so that a cluster of equal points is exact.
        labels = np.empty(len(points), np.int32)
        labels[tiles.order] = partition.labels[: len(points)]
        centres, masses = cluster_means(points, weights, labels, count)
        centres[masses == 0] = centres[masses > 0][0]
        self.cluster_centers_ = centres.astype(origin.dtype) + origin
        self.labels_, distances = nearest_centres(points, centres)
        self.inertia_, self.n_iter_ = weighted_sum(distances, weights), partition.steps
        return self


def single_precision(
    X: ArrayLike, origin: np.ndarray | None = None, width: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """float32 points, and the origin taken off wider ones so that a large offset costs nothing."""
    array = np.asarray(X)
    if np.can_cast(array.dtype, np.float32):
        points = as_points(array, np.float32, width)
        return points, np.zeros(points.shape[1], np.float32)
    array = as_points(array, np.float64, width)
    origin = array[0] if origin is None else origin
    return as_points(array - origin), origin


def weighted_sum(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.einsum("n,n->", values, weights))  # BLAS would add by thread count


def cluster_means(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's float64 mean (zero if empty) and weight, for int32 labels below `count`."""

    def add(start: int, stop: int) -> np.ndarray:
        sums = np.zeros((count, points.shape[1] + 1))
        _add_rows(points[start:stop], weights[start:stop], labels[start:stop], sums)
        return sums

    size = max(2**19 // points.shape[1], len(points) // 16, 1)
    sums = np.sum(map_chunks(add, len(points), size), axis=0)
    masses = sums[:, -1]
    return sums[:, :-1] / np.where(masses > 0, masses, 1)[:, None], masses


@kernel
def _add_rows(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, sums: np.ndarray
) -> None:
    count, width = points.shape
    for i in range(count):
        label, weight = np.uint32(labels[i]), weights[i]
        for j in range(width):
            sums[label, j] += weight * points[i, j]
        sums[label, width] += weight


def _split_and_merge(
    tiles: Tiles, points: np.ndarray, weights: np.ndarray, count: int
) -> np.ndarray:
    """The splitting start, from a sample of the tiles: too many centres, settled, and thinned."""
    surplus = int(count * _SURPLUS)
    centres = split_start(points, weights, surplus)
    if len(centres) < surplus and len(points) < len(tiles.order):  # the sample may miss rare points
        centres = split_start(*_sample(tiles, len(tiles.order)), surplus)
    if len(centres) <= count:
        return np.resize(centres, (count, points.shape[1]))
    settled = lloyd(tiles, centres, max_iter=_SETTLING_STEPS, tol=0, relaxation=_OVERSHOOT)
    return thin_out(settled.centres, settled.masses, count)


def _sample(tiles: Tiles, size: int) -> tuple[np.ndarray, np.ndarray]:
    """About `size` weighted points that stand for all, spread evenly through the tiles."""
    count = len(tiles.order)
    weights = tiles.weights[:count]
    if count <= size * 1.5:
        return tiles.values.transpose(0, 2, 1).reshape(-1, len(tiles.origin))[:count], weights
    # The golden ratio keeps the steps from falling in with the rows of an image.
    marks = (np.arange(size) + np.arange(size) * 0.6180339887 % 1) / size
    if weights.min() == weights.max():
        return tiles.rows((marks * count).astype(np.intp)), np.ones(size)
    # Half by weight, half evenly: heavy points are not missed, and neither are rare light ones.
    chances = np.where(weights > 0, weights + weights.mean(), 0)
    cumulative = np.cumsum(chances)
    slots = np.searchsorted(cumulative, marks * cumulative[-1], side="right")
    return tiles.rows(slots), weights[slots] / chances[slots]
