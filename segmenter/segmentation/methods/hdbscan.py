"""HDBSCAN: the most lasting dense clusters, each at its own density."""

from dataclasses import dataclass

from ...options import Choice, option
from ..contract import Clustering, Method, Problem
from ..density_options import DensityOptions, least_size


@dataclass(frozen=True, kw_only=True)
class HdbscanOptions(DensityOptions):
    selection: str = option(
        "eom",
        Choice(("eom", "leaf")),
        "Which clusters of the tree to keep: the most stable (excess of mass), or the smallest.",
    )


def fit(problem: Problem, options: HdbscanOptions) -> Clustering:
    from ...cluster import HDBSCAN
    from ..density import least_eps, settle_noise

    hdbscan = HDBSCAN(
        least_size(problem),
        options.least_weight(problem),
        cluster_selection_epsilon=least_eps(problem),
        cluster_selection_method=options.selection,
    ).fit(problem.points, sample_weight=problem.weights)
    return Clustering(
        labels=settle_noise(problem, hdbscan.labels_, options),
        outlier_scores=hdbscan.outlier_scores_,
        maps={"membership": hdbscan.probabilities_},
    )


METHOD = Method(
    suits="Areas of unlike density, with no radius or count to choose. Scores outliers.",
    options=HdbscanOptions,
    fit=fit,
    k=None,
    reduction="superpixels",
    max_points=2000,
)
