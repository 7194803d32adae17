"""BIRCH: one pass gathers the colours into small subclusters, which Ward linkage then merges."""

from dataclasses import dataclass

from ...options import Number, Options, option
from ..contract import Clustering, Method, NearestCentre, Problem

_THRESHOLDS = [0.3 * 0.6**step for step in range(12)] + [0.0]
_LEAST_SUBCLUSTERS = 100


@dataclass(frozen=True, kw_only=True)
class BirchOptions(Options):
    threshold: float | None = option(
        None,
        Number(0, 10),
        "The greatest radius of a subcluster, as a share of the image's spread. By default the "
        "largest that gives about 100 subclusters or more.",
    )
    branching: int = option(
        50, Number(2, 1000, whole=True), "The most entries in a node of the tree.", advanced=True
    )


def fit(problem: Problem, options: BirchOptions) -> Clustering:
    from ...cluster import AgglomerativeClustering, Birch

    enough = max(problem.k or 0, min(_LEAST_SUBCLUSTERS, len(problem.points)))
    for threshold in _THRESHOLDS if options.threshold is None else [options.threshold]:
        radius = threshold * problem.variance**0.5
        birch = Birch(threshold=radius, branching_factor=options.branching, n_clusters=None)
        birch.fit(problem.points, sample_weight=problem.weights)
        if len(birch.subcluster_centers_) >= enough:
            break
    centres = birch.subcluster_centers_
    ward = AgglomerativeClustering().fit(centres, sample_weight=birch.subcluster_weights_)
    return Clustering(labels=birch.labels_, tree=ward.tree_, predictor=NearestCentre(centres))


METHOD = Method(
    suits="A dendrogram from very many points, which it first sums up in a single pass.",
    options=BirchOptions,
    fit=fit,
    max_points=16000,
    tree=True,
)
