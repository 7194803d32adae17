"""k-means: each class is the points nearest to one centre."""

from dataclasses import dataclass

from ...options import Number, Options, option
from ..contract import Clustering, Method, NearestCentre, Problem

# Small problems get the most restarts; beyond this many distances a pass, each costs too much.
_RESTART_BUDGET = 1_000_000
_MOST_RESTARTS = 8


@dataclass(frozen=True, kw_only=True)
class KMeansOptions(Options):
    restarts: int | None = option(
        None,
        Number(1, 100, whole=True),
        "Fits from different starts, of which the best is kept. By default up to 8.",
        advanced=True,
    )


def fit(problem: Problem, options: KMeansOptions) -> Clustering:
    from ...cluster import KMeans

    assert problem.k is not None
    affordable = max(_RESTART_BUDGET // (len(problem.points) * problem.k), 1)
    restarts = options.restarts or min(affordable, _MOST_RESTARTS)
    kmeans = KMeans(problem.k, n_init=restarts, random_state=problem.seed)
    kmeans.fit(problem.points, sample_weight=problem.weights)
    return Clustering(labels=kmeans.labels_, predictor=NearestCentre(kmeans.cluster_centers_))


METHOD = Method(
    suits="Classes of colour or intensity, such as stains, phases and poster colours. The fastest.",
    options=KMeansOptions,
    fit=fit,
    max_points=16000,
    choose_k="elbow",
)
