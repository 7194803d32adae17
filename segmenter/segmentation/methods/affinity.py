"""Affinity propagation: colours elect exemplars, as many as are worth their price."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...options import Number, Options, option
from ..contract import Clustering, Method, NearestCentre, Problem

if TYPE_CHECKING:
    from ...cluster import AffinityPropagation

# In a photo's colours, the price of an exemplar that leaves k classes is near 1 / k ** 2.5.
_PRICE_EXPONENT = 2.5
_USUAL_CLASSES, _DETAIL_RANGE = 5, 6
_MOST_TRIES = 6


@dataclass(frozen=True, kw_only=True)
class AffinityOptions(Options):
    preference: float | None = option(
        None,
        Number(-1000, 0),
        "Minus the share of the image's variance that a class must explain, such as -0.02; the "
        "lower, the fewer classes. By default it follows from k or detail.",
    )
    damping: float = option(
        0.85, Number(0.5, 0.99), "How slowly messages change. More is steadier.", advanced=True
    )


def fit(problem: Problem, options: AffinityOptions) -> Clustering:
    from ...cluster import AffinityPropagation

    def elect(preference: float) -> AffinityPropagation:
        return AffinityPropagation(
            preference=preference * problem.variance,
            damping=options.damping,
            convergence_iter=round(6 / (1 - options.damping)),
            max_iter=round(60 / (1 - options.damping)),
            random_state=problem.seed,
        ).fit(problem.points, sample_weight=problem.weights / problem.weights.sum())

    def count(election: AffinityPropagation) -> int:
        return len(election.cluster_centers_)

    detail = 0.5 if problem.detail is None else problem.detail
    aim = problem.k or _USUAL_CLASSES * _DETAIL_RANGE ** (detail - 0.5)
    preference = -(aim**-_PRICE_EXPONENT) if options.preference is None else options.preference
    elections = [elect(preference)]
    if problem.k is not None and options.preference is None:
        while count(elections[-1]) != aim and len(elections) < _MOST_TRIES:
            preference *= (count(elections[-1]) / aim) ** _PRICE_EXPONENT
            elections.append(elect(preference))
    # Too many is better than too few, as classes beyond k are merged afterwards.
    best = min(elections, key=lambda each: (count(each) < aim, abs(count(each) - aim)))
    return Clustering(labels=best.labels_, predictor=NearestCentre(best.cluster_centers_))


METHOD = Method(
    suits="Finding how many colour classes there are, each with a real colour as its exemplar.",
    options=AffinityOptions,
    fit=fit,
    k=None,
    max_points=700,
)
