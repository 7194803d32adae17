"""CURE: merge clusters of colours by their scattered representatives."""

from dataclasses import dataclass

from ...options import Number, Options, option
from ..contract import Clustering, Method, NearestCentre, Problem


@dataclass(frozen=True, kw_only=True)
class CureOptions(Options):
    representatives: int = option(
        10, Number(1, 100, whole=True), "The scattered points that stand for a cluster."
    )
    shrink: float = option(
        0.5,
        Number(0, 1),
        "How far representatives move to their centre. Less follows long shapes, but lets classes "
        "run together.",
    )


def fit(problem: Problem, options: CureOptions) -> Clustering:
    from ...cluster import Cure

    assert problem.k is not None
    cure = Cure(problem.k, n_representatives=options.representatives, shrink=options.shrink)
    cure.fit(problem.points, sample_weight=problem.weights)
    predictor = NearestCentre(cure.representatives_, cure.representative_labels_)
    return Clustering(labels=cure.labels_, predictor=predictor)


METHOD = Method(
    suits="Long or uneven colour classes with gaps between them. Photos seldom have the gaps.",
    options=CureOptions,
    fit=fit,
    max_points=1500,
)
