"""k-medoids: like k-means, but each centre is a real colour and distances are not squared."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...options import Choice, Options, option
from ..contract import Clustering, Method, NearestCentre, Problem

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True, kw_only=True)
class KMedoidsOptions(Options):
    metric: str = option(
        "euclidean",
        Choice(("euclidean", "manhattan", "cosine")),
        "The distance between points. cosine compares their directions from the image's mean.",
    )
    swaps: str = option(
        "auto",
        Choice(("auto", "pam", "clarans")),
        "pam tries every swap of a medoid, clarans random ones. auto is pam up to 20,000 points.",
        advanced=True,
    )


@dataclass(frozen=True, eq=False)
class NearestMedoid:
    """Gives a point the index of the medoid that is nearest under the metric."""

    medoids: np.ndarray
    metric: str

    def predict(self, points: np.ndarray) -> np.ndarray:
        from ...cluster.centres.kmedoids import nearest_medoids
        from ...metrics.points import as_points

        if self.metric == "euclidean":
            return NearestCentre(self.medoids).predict(points)
        return nearest_medoids(points, as_points(self.medoids), self.metric)


def fit(problem: Problem, options: KMedoidsOptions) -> Clustering:
    from ...cluster import KMedoids

    assert problem.k is not None
    search = KMedoids(
        problem.k, metric=options.metric, method=options.swaps, random_state=problem.seed
    ).fit(problem.points, sample_weight=problem.weights)
    medoids = problem.points[search.medoid_indices_]
    return Clustering(labels=search.labels_, predictor=NearestMedoid(medoids, options.metric))


METHOD = Method(
    suits="Colour classes that glints, dust and other stray pixels should not pull about.",
    options=KMedoidsOptions,
    fit=fit,
    max_points=2500,
    predictor=NearestMedoid,
)
