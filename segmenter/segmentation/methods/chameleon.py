"""CHAMELEON: cut the graph of neighbours small, then merge the pieces that hold together alike."""

from dataclasses import dataclass

from ...options import Number, Options, option
from ..contract import Clustering, Method, Problem

_SUBCLUSTER_SHARE = 0.12  # smaller pieces leave rare colours as the classes, and all else as one


@dataclass(frozen=True, kw_only=True)
class ChameleonOptions(Options):
    neighbours: int = option(
        60, Number(2, 200, whole=True), "How many of the nearest points each is joined to."
    )
    alpha: float = option(
        1.0,
        Number(0.1, 10),
        "How much the closeness of two clusters counts, against the number of their links.",
        advanced=True,
    )


def fit(problem: Problem, options: ChameleonOptions) -> Clustering:
    from ...cluster import Chameleon

    assert problem.k is not None
    chameleon = Chameleon(problem.k, options.neighbours, _SUBCLUSTER_SHARE, options.alpha)
    return Clustering(labels=chameleon.fit_predict(problem.points, sample_weight=problem.weights))


METHOD = Method(
    suits="Clusters of odd shape and unlike density. Where colours blend, its cuts are arbitrary.",
    options=ChameleonOptions,
    fit=fit,
    reduction="superpixels",
    max_points=1000,
)
