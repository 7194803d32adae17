"""k-means: each class is the points nearest to one centre."""

from dataclasses import dataclass

from ...options import Number, Options, option
from ..contract import Clustering, Method, NearestCentre, Problem


@dataclass(frozen=True, kw_only=True)
class KMeansOptions(Options):
    restarts: int | None = option(
        None,
        Number(1, 100, whole=True),
        "Starts to try, of which the best is kept. By default 4, or 1 above 16 classes.",
        advanced=True,
    )


def fit(problem: Problem, options: KMeansOptions) -> Clustering:
    from ...cluster import KMeans

    assert problem.k is not None
    kmeans = KMeans(problem.k, n_init=options.restarts or "auto", random_state=problem.seed)
    kmeans.fit(problem.points, sample_weight=problem.weights)
    return Clustering(labels=kmeans.labels_, predictor=NearestCentre(kmeans.cluster_centers_))


METHOD = Method(
    suits="Classes of colour or intensity, such as stains, phases and poster colours. The fastest.",
    options=KMeansOptions,
    fit=fit,
    max_points=16000,
    choose_k="elbow",
)
