"""OPTICS: classes are the valleys of the reachability plot."""

from dataclasses import dataclass

from ...errors import UsageError
from ...options import Number, option
from ..contract import Chart, Clustering, Method, Problem
from ..density_options import DensityOptions, eps_option, least_size


@dataclass(frozen=True, kw_only=True)
class OpticsOptions(DensityOptions):
    eps: float | None = eps_option()
    xi: float | None = option(
        None,
        Number(0.0001, 0.99),
        "Take the innermost valleys whose walls are this steep, such as 0.03, in place of eps.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.eps and self.xi:
            raise UsageError("eps and xi are two ways to cut the plot; give only one")


def fit(problem: Problem, options: OpticsOptions) -> Clustering:
    import numpy as np

    from ...cluster import OPTICS
    from ..density import estimate_eps, settle_noise

    optics = OPTICS(options.least_weight(problem), min_cluster_size=least_size(problem))
    if options.xi:
        optics.set_params(xi=options.xi)
    else:
        eps = options.eps or estimate_eps(problem, options)
        optics.set_params(cluster_method="dbscan", eps=eps)
    optics.fit(problem.points, sample_weight=problem.weights)
    labels, order = settle_noise(problem, optics.labels_, options), optics.ordering_

    heights = optics.reachability_[order]
    chart = Chart(
        kind="bars",
        title="Reachability",
        x_label="points, in the order reached",
        y_label="reachability distance",
        x=np.arange(len(order)),
        y=np.minimum(heights, heights[np.isfinite(heights)].max(initial=0)),
        groups=labels[order],
        level=optics.eps,
    )
    return Clustering(labels=labels, charts=(chart,))


METHOD = Method(
    suits="As dbscan, with a plot that shows the clusters of every radius at once.",
    options=OpticsOptions,
    fit=fit,
    k=None,
    reduction="superpixels",
    max_points=2000,
)
