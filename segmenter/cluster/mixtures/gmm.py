"""Gaussian mixtures, fitted by expectation-maximization (Dempster, Laird and Rubin, 1977)."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...errors import UsageError
from ...metrics.distances import TILE, as_tiles
from ...metrics.points import as_points, as_weights
from ...threads import map_chunks
from ..base import Clusterer
from ..centres.kmeans import KMeans
from ..centres.starts import plus_plus_start, random_start
from ..nearest import classify, single_precision
from ..parameters import Seed, as_generator, require_choice, require_count, require_number
from .gaussians import Gaussians, moments

COVARIANCE_TYPES = ("full", "diag", "tied", "spherical")
STARTS = ("kmeans", "k-means++", "random_from_data")


class Mixture(NamedTuple):
    """(k,) weights, (k, d) means and (k, d, d) covariances, whatever their constraint."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable component of each point."""
        return self._evaluate(X, lambda shares, _: shares.argmax(axis=1).astype(np.int32).ravel())

    def probabilities(self, X: ArrayLike) -> np.ndarray:
        """Each point's membership of each component: (n, k) float32, with rows that sum to 1."""
        return self._evaluate(X, lambda shares, _: shares.mT.reshape(-1, len(self.means)))

    def log_density(self, X: ArrayLike) -> np.ndarray:
        """The log of the mixture's density at each point."""
        return self._evaluate(X, lambda _, log_density: log_density.ravel())

    def _evaluate(self, X: ArrayLike, take: Callable[..., np.ndarray]) -> np.ndarray:
        gaussians = Gaussians.of(*self)
        points = _as_floats(X, self.means.shape[1])

        def evaluate(start: int, stop: int) -> np.ndarray:
            return take(*gaussians.expect(as_tiles(points[start:stop], np.float64)))[: stop - start]

        return np.concatenate(map_chunks(evaluate, len(points), TILE * _tiles_a_chunk(self.means)))


@dataclass(eq=False)
class GaussianMixture(Clusterer):
    """Soft clusters with their own shapes.

    `covariance_type` is "full" (any ellipsoid), "diag" (along the axes), "tied" (one shape for
    all) or "spherical". EM starts from whichever `*_init` are given, and otherwise by
    `init_params`: from "kmeans", or from the points nearest to "k-means++" or "random_from_data"
    seeds. It stops when the mean log-likelihood gains less than `tol`, and the best of `n_init`
    runs is kept. `reg_covar` is added to every variance.

    A fit sets `weights_`, `means_`, `covariances_`, `precisions_`, `lower_bound_`, `n_iter_`,
    `converged_` and `labels_` as scikit-learn shapes them, and `mixture_`, a `Mixture`.
    """

    n_components: int = 1
    _: KW_ONLY
    covariance_type: str = "full"
    tol: float = 1e-3
    reg_covar: float = 1e-6
    max_iter: int = 100
    n_init: int = 1
    init_params: str = "kmeans"
    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    precisions_init: ArrayLike | None = None
    random_state: Seed = None

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        require_count("n_components", self.n_components)
        require_count("max_iter", self.max_iter)
        require_choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        require_choice("init_params", self.init_params, STARTS)
        require_number("reg_covar", self.reg_covar)
        require_number("tol", self.tol)
        points = _as_floats(X)
        weights = as_weights(sample_weight, len(points))
        tiles = as_tiles(points, np.float64)
        shares = as_tiles((weights / weights.sum())[:, None], np.float64)[:, 0]
        seeds = as_generator(self.random_state).integers(
            1 << 31, size=require_count("n_init", self.n_init)
        )
        starts = (self._start(points, weights, tiles, shares, int(seed)) for seed in seeds)
        runs = (self._climb(start, tiles, shares) for start in starts)
        self.lower_bound_, self.n_iter_, self.converged_, self.mixture_ = max(
            runs, key=lambda run: run[0]
        )
        self.weights_, self.means_, covariances = self.mixture_
        self.covariances_ = self._compact(covariances)
        self.precisions_ = self._compact(np.linalg.inv(covariances))
        self.labels_ = self.predict(points)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable component of each point."""
        return self.mixture_.predict(X)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Soft memberships: (n, k), with rows that sum to 1."""
        return self.mixture_.probabilities(X)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """The log density at each point."""
        return self.mixture_.log_density(X)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The mean log density."""
        log_density = self.score_samples(X)
        return float(np.average(log_density, weights=as_weights(sample_weight, len(log_density))))

    def sample(self, n_samples: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Random points from the mixture, and the component of each."""
        weights, means, covariances = self.mixture_
        random = as_generator(self.random_state)
        counts = random.multinomial(require_count("n_samples", n_samples), weights)
        parts = list(map(random.multivariate_normal, means, covariances, counts))
        return np.vstack(parts), np.arange(len(counts)).repeat(counts)

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._criterion(X, sample_weight, math.log)

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return self._criterion(X, sample_weight, lambda _: 2)

    def _criterion(
        self, X: ArrayLike, sample_weight: ArrayLike | None, penalty: Callable[[float], float]
    ) -> float:
        log_density = self.score_samples(X)
        weights = as_weights(sample_weight, len(log_density))
        k, d = self.means_.shape
        triangle = d * (d + 1) // 2
        shapes = {"full": k * triangle, "diag": k * d, "tied": triangle, "spherical": k}
        parameters = shapes[self.covariance_type] + k * d + k - 1
        return float(parameters * penalty(weights.sum()) - 2 * (weights * log_density).sum())

    @property
    def _diagonal(self) -> bool:
        return self.covariance_type in ("diag", "spherical")

    def _start(
        self,
        points: np.ndarray,
        weights: np.ndarray,
        tiles: np.ndarray,
        shares: np.ndarray,
        seed: int,
    ) -> Mixture:
        k, d = self.n_components, points.shape[1]
        given = {}
        if self.weights_init is not None:
            given["weights"] = as_weights(self.weights_init, k)
        if self.means_init is not None:
            given["means"] = _shaped("means_init", self.means_init, (k, d))
        if self.precisions_init is not None:
            shape = self._compact(np.empty((k, d, d))).shape
            precisions = _shaped("precisions_init", self.precisions_init, shape)
            if self._diagonal:
                precisions = precisions.reshape(k, -1, 1) * np.eye(d)
            given["covariances"] = np.linalg.pinv(np.broadcast_to(precisions, (k, d, d)))
        if len(given) == len(Mixture._fields):
            return Mixture(**given)

        if self.init_params == "kmeans":
            # "auto" is the best single start, but much the same for every seed.
            init = given.get("means", "auto" if self.n_init == 1 else "k-means++")
            kmeans = KMeans(k, init=init, n_init=1, random_state=seed).fit(points, None, weights)
            means, nearest = kmeans.cluster_centers_.astype(np.float64), kmeans.labels_
        else:
            moved, origin = single_precision(points)
            draw = plus_plus_start if self.init_params == "k-means++" else random_start
            seeds = draw(moved, weights, k, as_generator(seed)) + origin.astype(np.float64)
            means = given.get("means", seeds)
            nearest = classify(points, means)[0]
        labels = as_tiles(nearest[:, None], np.int32)

        def gather(a: int, b: int) -> np.ndarray:
            members = (labels[a:b] == np.arange(k)[:, None]).astype(np.float32)
            return moments(tiles[a:b], shares[a:b], members, means, self._diagonal)

        sums = np.sum(map_chunks(gather, len(tiles), _tiles_a_chunk(means)), axis=0)
        return self._maximize(sums, means)._replace(**given)

    def _climb(
        self, mixture: Mixture, tiles: np.ndarray, shares: np.ndarray
    ) -> tuple[float, int, bool, Mixture]:
        """The likelihood, the steps taken, whether they converged, and the mixture."""
        likelihood = -math.inf
        for step in range(1, self.max_iter + 1):
            before = likelihood
            likelihood, sums = self._expect(Gaussians.of(*mixture), tiles, shares)
            mixture = self._maximize(sums, mixture.means)
            if abs(likelihood - before) < self.tol:
                return likelihood, step, True, mixture
        return likelihood, self.max_iter, False, mixture

    def _expect(
        self, gaussians: Gaussians, tiles: np.ndarray, shares: np.ndarray
    ) -> tuple[float, np.ndarray]:
        def gather(a: int, b: int) -> tuple[float, np.ndarray]:
            members, log_density = gaussians.expect(tiles[a:b])
            sums = moments(tiles[a:b], shares[a:b], members, gaussians.means, self._diagonal)
            return float((log_density * shares[a:b]).sum()), sums

        parts = map_chunks(gather, len(tiles), _tiles_a_chunk(gaussians.means))
        return sum(part[0] for part in parts), np.sum([part[1] for part in parts], axis=0)

    def _maximize(self, sums: np.ndarray, old_means: np.ndarray) -> Mixture:
        """The mixture with these moments about `old_means`, under the covariance constraint."""
        masses = sums[:, -1, -1] + 1e-20
        sums = sums / masses[:, None, None]
        steps, squares = sums[:, -1, :-1], sums[:, :-1, :-1]
        identity = np.eye(steps.shape[1])
        # Rounding grows with the squares, and at 16-bit scales would outweigh `reg_covar`.
        floor = identity * (self.reg_covar + 1e-13 * squares)
        covariances = squares + np.tril(squares, -1).mT - steps[:, :, None] * steps[:, None] + floor
        weights = masses / masses.sum()
        if self.covariance_type == "tied":
            covariances[:] = np.average(covariances, axis=0, weights=weights)
        elif self.covariance_type == "diag":
            covariances *= identity
        elif self.covariance_type == "spherical":
            covariances = self._compact(covariances)[:, None, None] * identity
        return Mixture(weights, old_means + steps, covariances)

    def _compact(self, matrices: np.ndarray) -> np.ndarray:
        """(k, d, d) matrices in scikit-learn's shape for the covariance type."""
        if not self._diagonal:
            return matrices[0] if self.covariance_type == "tied" else matrices
        diagonals = np.diagonal(matrices, axis1=1, axis2=2).copy()
        return diagonals if self.covariance_type == "diag" else diagonals.mean(axis=1)


def _as_floats(X: ArrayLike, width: int = 0) -> np.ndarray:
    """Checked points, with no copy of an array that is float32 or float64 already."""
    array = np.asarray(X)
    return as_points(array, np.float32 if np.can_cast(array.dtype, "f4") else np.float64, width)


def _shaped(name: str, value: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.array(value, np.float64, order="C")
    if array.shape != shape or not np.isfinite(array).all():
        raise UsageError(f"{name} must be finite numbers of the shape {shape}")
    return array


def _tiles_a_chunk(means: np.ndarray) -> int:
    return 1 + (1 << 14) // (len(means) * (means.shape[1] + 2) ** 2)
