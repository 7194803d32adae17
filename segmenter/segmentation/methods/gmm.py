"""Gaussian mixture: each class is an ellipsoid, and each pixel has a probability of each class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...options import Choice, Options, option
from ..contract import Chart, Clustering, Method, Problem

if TYPE_CHECKING:
    import numpy as np

    from ...cluster.mixtures.gmm import GaussianMixture, Mixture

# As a share of the points' variance. It keeps a class from shrinking onto one level, such as white.
_LEAST_VARIANCE = 3e-4
# Neighbouring pixels are not independent. Counted singly, they make BIC take every class offered.
_INDEPENDENT_SAMPLES = 300


@dataclass(frozen=True, kw_only=True)
class GmmOptions(Options):
    covariance: str = option(
        "full",
        Choice(("full", "diag", "tied", "spherical")),
        "The shape of a class: any ellipsoid, one along the axes, one shared by all, or a ball.",
    )


@dataclass(frozen=True, eq=False)
class MostProbable:
    """Gives a point the most probable component of a mixture."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def predict(self, points: np.ndarray) -> np.ndarray:
        return self._mixture().predict(points)

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        return self._mixture().probabilities(points)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return self._mixture().log_density(points)

    def _mixture(self) -> Mixture:
        from ...cluster.mixtures.gmm import Mixture

        return Mixture(self.weights, self.means, self.covariances)


def _fitted(problem: Problem, options: GmmOptions, count: int) -> GaussianMixture:
    from ...cluster import GaussianMixture

    mixture = GaussianMixture(
        count,
        covariance_type=options.covariance,
        tol=1e-4,
        # Merging on a lattice took away the variance within its cells.
        reg_covar=_LEAST_VARIANCE * problem.variance + problem.spacing**2 / 12,
        random_state=problem.seed,
    )
    return mixture.fit(problem.points, sample_weight=problem.weights)


def fit(problem: Problem, options: GmmOptions) -> Clustering:
    assert problem.k is not None
    mixture = _fitted(problem, options, problem.k)
    return Clustering(labels=mixture.labels_, predictor=MostProbable(*mixture.mixture_))


def least_bic(problem: Problem, options: GmmOptions) -> tuple[int, Chart]:
    assert problem.k is not None
    weights = problem.weights * min(_INDEPENDENT_SAMPLES / problem.weights.sum(), 1)
    counts = list(range(1, problem.k + 1))
    scores = [_fitted(problem, options, count).bic(problem.points, weights) for count in counts]
    best = counts[scores.index(min(scores))]
    title = "Bayesian information criterion"
    return best, Chart(
        kind="curve", title=title, x_label="classes", y_label="BIC", x=counts, y=scores, marked=best
    )


METHOD = Method(
    suits="Classes of unequal spread, such as a colour and its shades. Gives probability maps.",
    options=GmmOptions,
    fit=fit,
    max_points=8000,
    choose_k=least_bic,
    predictor=MostProbable,
)
