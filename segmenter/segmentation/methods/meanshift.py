"""Mean shift: each class is what climbs to one peak of the density."""

from dataclasses import dataclass

from ...options import Choice, Number, Options, Switch, option
from ..contract import Clustering, Method, NearestCentre, Problem
from ..density_options import borders_option

# At detail 0.5, tuned for covering on a quarter of BSDS train. Borders keep objects apart by
# themselves, so beside them colour and position need be only loosely alike.
_BANDWIDTH_WITH_BORDERS, _REACH_WITH_BORDERS, _DIFFUSION_TIME = 2.0, 0.4, 40.0
_REACH, _QUANTILE, _LEAST_BANDWIDTH, _LEAST_SHARE = 0.15, 0.12, 0.25, 0.003
_DETAILS = 0.1, 0.3, 0.5, 0.7, 0.9


@dataclass(frozen=True, kw_only=True)
class MeanShiftOptions(Options):
    joint: bool = option(
        True,
        Switch(),
        "Shift in colour and position, for connected regions. Off gives classes of colour.",
    )
    borders: bool = borders_option(when={"joint": (True,)})
    bandwidth: float | None = option(
        None,
        Number(1e-6),
        "The kernel's radius, where the image's colours spread by 1. By default estimated.",
    )
    reach: float | None = option(
        None,
        Number(0.001, 10),
        "The kernel's radius in position, as a share of the image's longer side.",
        advanced=True,
        when={"joint": (True,)},
    )
    kernel: str | None = option(
        None,
        Choice(("flat", "gaussian")),
        "By default flat in the joint form, else a Gaussian with a deviation of half the radius.",
        advanced=True,
    )


def fit(problem: Problem, options: MeanShiftOptions) -> Clustering:
    form = _fit_jointly if options.joint else _fit_colours
    # Given no detail, it takes the first that gives k classes, or else more than one.
    details = _DETAILS if problem.k else _DETAILS[2:]
    for detail in details if problem.detail is None else (problem.detail,):
        clustering = form(problem, options, 4 ** (0.5 - detail))
        assert clustering.labels is not None
        if clustering.labels.max() + 1 >= (problem.k or 2):
            break
    return clustering


def _bandwidth(problem: Problem, options: MeanShiftOptions, scale: float) -> float:
    from ...cluster import estimate_bandwidth

    if options.bandwidth:
        return options.bandwidth
    if options.joint and options.borders:
        return _BANDWIDTH_WITH_BORDERS * scale
    estimate = estimate_bandwidth(
        problem.points, quantile=_QUANTILE, n_samples=1000, sample_weight=problem.weights
    )
    return max(max(estimate, _LEAST_BANDWIDTH) * scale, 1.5 * problem.spacing)


def _fit_colours(problem: Problem, options: MeanShiftOptions, scale: float) -> Clustering:
    import numpy as np

    from ...cluster import MeanShift
    from ...features.reduce import draw_rows

    kernel = options.kernel or "gaussian"  # a flat kernel stalls on the steps between colours
    bandwidth = _bandwidth(problem, options, scale) / (2 if kernel == "gaussian" else 1)
    seeds = problem.points[draw_rows(np.sqrt(problem.weights), 500, problem.seed)[0]]
    shift = MeanShift(bandwidth, seeds, kernel=kernel)
    sizes = np.bincount(shift.fit_predict(problem.points, None, problem.weights), problem.weights)
    kept = np.flatnonzero(sizes >= min(_LEAST_SHARE * scale**2 * sizes.sum(), sizes.max()))
    predictor = NearestCentre(shift.cluster_centers_[kept].astype(np.float32))
    return Clustering(labels=predictor.predict(problem.points), predictor=predictor)


def _fit_jointly(problem: Problem, options: MeanShiftOptions, scale: float) -> Clustering:
    import numpy as np

    from ..cell_graph import cell_graph
    from ..joint_shift import cell_positions, diffusion_coordinates, shift_and_link

    assert problem.cells is not None
    graph, gaussian = cell_graph(problem, options.borders), options.kernel == "gaussian"
    reach = options.reach or (_REACH_WITH_BORDERS if options.borders else _REACH) * scale
    values, weights = problem.points / _bandwidth(problem, options, scale), problem.weights
    if options.borders:
        spread = diffusion_coordinates(graph, weights, _DIFFUSION_TIME * scale**3)
        values = np.hstack([values, spread])
    positions = cell_positions(problem.cells) / reach
    least_size = _LEAST_SHARE * scale**2 * weights.sum()
    labels = shift_and_link(values, positions, weights, graph, gaussian, least_size)
    return Clustering(labels=labels)


METHOD = Method(
    suits="Smooth regions, or the main colours, when their number is not known.",
    options=MeanShiftOptions,
    fit=fit,
    k=None,
    spatial=lambda options: options.joint,
    local=lambda options: options.joint,
)
