"""DBSCAN: classes are the dense, connected parts of the features."""

from dataclasses import dataclass

from ..contract import Chart, Clustering, Method, Problem
from ..density_options import DensityOptions, eps_option


@dataclass(frozen=True, kw_only=True)
class DbscanOptions(DensityOptions):
    eps: float | None = eps_option()


def fit(problem: Problem, options: DbscanOptions) -> Clustering:
    import numpy as np

    from ...cluster import DBSCAN
    from ...cluster.neighbours import KDTree
    from ..density import estimate_eps, settle_noise

    eps, least_weight = options.eps or estimate_eps(problem, options), options.least_weight(problem)
    dbscan = DBSCAN(eps, least_weight).fit(problem.points, sample_weight=problem.weights)
    labels = settle_noise(problem, dbscan.labels_, options)

    radii = np.sqrt(KDTree.build(problem.points).core_squares(least_weight, problem.weights))
    order = np.argsort(radii)
    chart = Chart(
        kind="curve",
        title="Core distances",
        x_label="% of the image, densest first",
        y_label="radius that holds a neighbourhood",
        x=100 * np.cumsum(problem.weights[order]) / problem.weights.sum(),
        y=radii[order],
        level=eps,
    )
    return Clustering(labels=labels, charts=(chart,), maps={"core distance": radii})


METHOD = Method(
    suits="Even areas of any shape. With --noise keep, edges and gradients are set aside.",
    options=DbscanOptions,
    fit=fit,
    k=None,
    reduction="superpixels",
    max_points=2000,
)
