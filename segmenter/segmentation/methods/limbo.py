"""LIMBO: group superpixels so as to keep the most information about their code words."""

from dataclasses import dataclass

from ...options import Number, Options, option
from ..contract import Clustering, Method, Problem


@dataclass(frozen=True, kw_only=True)
class LimboOptions(Options):
    phi: float = option(
        0.0,
        Number(0, 2),
        "How much information the first pass may lose. More is quicker on many superpixels.",
        advanced=True,
    )


def fit(problem: Problem, options: LimboOptions) -> Clustering:
    from ...cluster import Limbo
    from ..records import code_word_records

    assert problem.k is not None
    limbo = Limbo(problem.k, phi=options.phi)
    return Clustering(labels=limbo.fit_predict(code_word_records(problem), None, problem.weights))


METHOD = Method(
    suits="Classes of similar size, by colour and texture words. Small objects get no class.",
    options=LimboOptions,
    fit=fit,
    reduction="superpixels",
    max_points=800,
    spatial=lambda options: True,
    local=lambda options: True,
)
