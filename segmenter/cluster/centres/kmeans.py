"""k-means on weighted points."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...errors import UsageError
from ...metrics.points import as_points, as_weights
from ...threads import map_items
from ..base import Clusterer, ignored
from ..means import cluster_means, weighted_sum
from ..nearest import classify, nearest_centres, single_precision
from ..parameters import Seed, as_generator, require_choice, require_count, require_number
from .lloyd import Partition, lloyd
from .starts import plus_plus_start, random_start, split_start, thin_out
from .tiles import Tiles, pack

# Tuned on pixel and block features of photos that the benchmarks do not use.
_OVERSHOOT, _SURPLUS, _SETTLING_STEPS = 1.8, 1.5, 3
_RELAXATION = {"relaxed": _OVERSHOOT, "lloyd": 1.0, "elkan": 1.0}
_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER = 4096, 128
_FEW_CLUSTERS, _STARTS_FOR_FEW = 16, 4  # with many clusters, luck averages out within one start
_RANDOM_STARTS = 10  # as in scikit-learn
_TRIAL_TOL = 1e-3


@dataclass(eq=False)
class CentreClusterer(Clusterer):
    """What the two forms of k-means share: their starts, and all that follows from the centres."""

    n_clusters: int = 8
    init: Any = field(default="auto", kw_only=True)
    n_init: int | str = field(default="auto", kw_only=True)
    random_state: Seed = field(default=None, kw_only=True)

    cluster_centers_: np.ndarray = field(init=False, repr=False)
    inertia_: float = field(init=False, repr=False)
    n_iter_: int = field(init=False, repr=False)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The index of the centre nearest to each row."""
        return classify(X, self.cluster_centers_)[0]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The (n, k) distances from each row to each centre."""
        from scipy.spatial.distance import cdist

        points = as_points(X, np.float64, self.cluster_centers_.shape[1])
        return cdist(points, self.cluster_centers_)

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit, and return the distances from each row to each centre."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Minus the inertia of these points."""
        distances = classify(X, self.cluster_centers_)[1]
        return -weighted_sum(distances, as_weights(sample_weight, len(distances)))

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
        draw = random_start if self.init == "random" else plus_plus_start
        if len(seeds) == 1:
            return draw(points, weights, count, np.random.default_rng(seeds[0]))
        sample = pack(points, weights, 0)

        def attempt(seed: int | None) -> Partition:
            if seed is None:
                centres = _split_and_merge(sample, sample.into_frame(points), weights, count)
            else:
                start = draw(points, weights, count, np.random.default_rng(seed))
                centres = sample.into_frame(start)
            return lloyd(sample, centres, max_iter=50, tol=_TRIAL_TOL, relaxation=_OVERSHOOT)

        best = min(map_items(attempt, seeds), key=lambda partition: partition.inertia)
        return best.centres + sample.origin

    def _seeds(self, rng: np.random.Generator) -> list[int | None]:
        """One for each start. None stands for the splitting start."""
        require_choice("init", self.init, ("auto", "split", "k-means++", "random"))
        if self.n_init != "auto":
            starts = require_count("n_init", self.n_init)
        elif self.init == "random":
            starts = _RANDOM_STARTS
        else:
            few = self.init == "auto" and 1 < self.n_clusters <= _FEW_CLUSTERS
            starts = _STARTS_FOR_FEW if few else 1
        seeds = rng.integers(2**63, size=starts).tolist()
        return [None, *seeds[1:]] if self.init in ("auto", "split") else seeds


@dataclass(eq=False)
class KMeans(CentreClusterer):
    """Find the `n_clusters` centres with the least weighted sum of squared distances (the inertia).

    `init` is "split" (see `split_start` and `thin_out`), "k-means++", "random", an array of
    centres, or "auto": "split", and for up to 16 clusters three k-means++ starts as well. The
    `n_init` starts are compared on a sample, and the best is refined on every point, until a step
    lowers the inertia by less than the share `tol`. "relaxed" steps overshoot the means, which
    takes fewer of them; "lloyd" and "elkan" both take the textbook's steps. With fewer distinct
    points than clusters, some labels stay unused.
    """

    max_iter: int = field(default=300, kw_only=True)
    tol: float = field(default=2e-4, kw_only=True)
    algorithm: str = field(default="relaxed", kw_only=True)
    copy_x: bool = ignored(True)

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        count = require_count("n_clusters", self.n_clusters)
        require_choice("algorithm", self.algorithm, tuple(_RELAXATION))
        points, origin = single_precision(X)
        weights = as_weights(sample_weight, len(points))
        tiles = pack(points, weights, count)
        partition = lloyd(
            tiles,
            self._start(tiles, origin, as_generator(self.random_state)),
            max_iter=require_count("max_iter", self.max_iter),
            tol=require_number("tol", self.tol),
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
