"""COOLCAT: put each superpixel in the class where its code words add the least entropy."""

from dataclasses import dataclass

from ...options import Number, Options, option
from ..contract import Clustering, Method, Problem


@dataclass(frozen=True, kw_only=True)
class CoolcatOptions(Options):
    refit: float = option(
        0.2,
        Number(0, 1),
        "The share of superpixels, those that fit worst, that are placed a second time.",
        advanced=True,
    )


def fit(problem: Problem, options: CoolcatOptions) -> Clustering:
    from ...cluster import Coolcat
    from ..records import code_word_records

    assert problem.k is not None
    coolcat = Coolcat(problem.k, refit=options.refit, random_state=problem.seed)
    return Clustering(labels=coolcat.fit_predict(code_word_records(problem), None, problem.weights))


METHOD = Method(
    suits="Like limbo in one quick pass, with results that depend more on the seed.",
    options=CoolcatOptions,
    fit=fit,
    reduction="superpixels",
    max_points=800,
    spatial=lambda options: True,
    local=lambda options: True,
)
