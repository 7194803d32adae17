"""Agglomerative clustering: a tree of merges, of colours or of neighbouring superpixels."""

from dataclasses import dataclass

from ...options import Choice, Options, Switch, option
from ..contract import Clustering, Method, Problem


@dataclass(frozen=True, kw_only=True)
class AgglomerativeOptions(Options):
    linkage: str = option(
        "ward",
        Choice(("ward", "average", "complete", "centroid", "single")),
        "How far apart two clusters are. ward gives even classes, and the others set rare colours "
        "apart. single needs gaps between the colours, which photos lack.",
    )
    adjacent: bool = option(
        False, Switch(), "Merge only superpixels that touch, so that each class is one region."
    )


def fit(problem: Problem, options: AgglomerativeOptions) -> Clustering:
    from ...cluster import AgglomerativeClustering

    graph = None
    if options.adjacent:
        from scipy.sparse import coo_array

        from ...features.adjacency import adjacency

        assert problem.cells is not None
        borders = adjacency(problem.cells)
        graph = coo_array((borders.lengths, borders.pairs.T), (len(problem.points),) * 2)
    merging = AgglomerativeClustering(linkage=options.linkage, connectivity=graph)
    return Clustering(tree=merging.fit(problem.points, sample_weight=problem.weights).tree_)


METHOD = Method(
    suits="Exploring: one fit gives a dendrogram and every number of classes, nested.",
    options=AgglomerativeOptions,
    fit=fit,
    max_points=3000,
    tree=True,
    spatial=lambda options: options.adjacent,
    local=lambda options: options.adjacent,
)
