"""ROCK: merge the superpixels whose code words have the most neighbours in common."""

from dataclasses import dataclass

from ...options import Number, Options, option
from ..contract import Clustering, Method, Problem


@dataclass(frozen=True, kw_only=True)
class RockOptions(Options):
    theta: float = option(
        0.4,
        Number(0.01, 0.99),
        "The share of their code words that two superpixels must have in common to be neighbours.",
    )


def fit(problem: Problem, options: RockOptions) -> Clustering:
    from ...cluster import Rock
    from ..density import assign_noise
    from ..records import code_word_records

    assert problem.k is not None
    weights = problem.weights / problem.weights.mean()
    least_size = 0.05 * len(weights) / problem.k
    rock = Rock(problem.k, options.theta, least_size, random_state=problem.seed)
    labels = rock.fit_predict(code_word_records(problem), sample_weight=weights)
    return Clustering(labels=assign_noise(problem, labels))


METHOD = Method(
    suits="Distinct materials, by colour and texture words. It chains through gradual changes.",
    options=RockOptions,
    fit=fit,
    reduction="superpixels",
    max_points=800,
    spatial=lambda options: True,
    local=lambda options: True,
)
