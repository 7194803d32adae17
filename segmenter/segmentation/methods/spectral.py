"""Spectral clustering: cut a graph of the image where it is thinnest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...options import Choice, Number, Options, option
from ..contract import Chart, Clustering, Method, Problem
from ..density_options import borders_option, eps_option

if TYPE_CHECKING:
    from ...cluster import SpectralClustering

_SHOWN = 4  # eigenvectors
_QUANTILE = 0.2  # of the image within half the estimated radius


@dataclass(frozen=True, kw_only=True)
class SpectralOptions(Options):
    graph: str = option(
        "adjacency",
        Choice(("adjacency", "neighbours", "epsilon", "full")),
        "What is joined: touching cells, which gives regions, or points with near features.",
    )
    borders: bool = borders_option(when={"graph": ("adjacency",)})
    neighbours: int = option(
        20,
        Number(2, 200, whole=True),
        "How many of the nearest points each is joined to.",
        when={"graph": ("neighbours",)},
    )
    eps: float | None = eps_option(when={"graph": ("epsilon", "full")})
    laplacian: str = option(
        "random-walk",
        Choice(("random-walk", "symmetric", "unnormalized")),
        "The Laplacian whose eigenvectors are used.",
        advanced=True,
    )
    assign: str = option(
        "kmeans",
        Choice(("kmeans", "ncut")),
        "k-means on the eigenvectors, or recursive normalized cuts.",
        advanced=True,
    )


def fit(problem: Problem, options: SpectralOptions) -> Clustering:
    assert problem.k is not None
    spectral = _run(problem, options, problem.k)
    vectors = spectral.eigenvectors_.T[1 : 1 + _SHOWN]
    maps = {f"eigenvector {number}": vector for number, vector in enumerate(vectors, 2)}
    return Clustering(labels=spectral.labels_, charts=(_chart("Eigenvalues", spectral),), maps=maps)


def by_eigengap(problem: Problem, options: SpectralOptions) -> tuple[int, Chart]:
    """The k, from 2 to `problem.k`, after which the eigenvalues rise by the largest factor."""
    assert problem.k is not None
    spectral = _run(problem, options, 1, problem.k + 1)
    # The offset keeps one tiny value over another from counting as a gap.
    values = spectral.eigenvalues_ + spectral.eigenvalues_[-1] / 10 + 1e-300
    rises = values[2:] / values[1:-1]
    best = 2 + int(rises.argmax()) if len(rises) else 2
    return best, _chart("Eigengap", spectral, best)


def _run(
    problem: Problem, options: SpectralOptions, k: int, vectors: int | None = None
) -> SpectralClustering:
    from ...cluster import SpectralClustering, estimate_bandwidth

    spectral = SpectralClustering(
        k,
        laplacian=options.laplacian.replace("-", "_"),
        assign_labels=options.assign,
        n_components=vectors,
        random_state=problem.seed,
    )
    if options.graph == "adjacency":
        from ..cell_graph import cell_graph

        return spectral.set_params(affinity="precomputed").fit(cell_graph(problem, options.borders))
    if options.graph == "neighbours":  # with weights, a heavy point would be all its own neighbours
        spectral.set_params(affinity="nearest_neighbors", n_neighbors=options.neighbours + 1)
        return spectral.fit(problem.points)

    weights = problem.weights / problem.weights.mean()
    radius = options.eps or max(
        2 * estimate_bandwidth(problem.points, quantile=_QUANTILE, sample_weight=weights),
        2 * problem.spacing,
        0.1,
    )
    affinity = "epsilon" if options.graph == "epsilon" else "rbf"
    spectral.set_params(affinity=affinity, eps=radius, gamma=2 / radius**2)
    return spectral.fit(problem.points, sample_weight=weights)


def _chart(title: str, spectral: SpectralClustering, k: int | None = None) -> Chart:
    values = spectral.eigenvalues_
    numbers = range(1, len(values) + 1)
    return Chart(
        kind="curve",
        title=title,
        x_label="k",
        y_label="eigenvalue",
        x=list(numbers),
        y=values,
        marked=k,
    )


METHOD = Method(
    suits="A few large regions of any shape, cut apart along the clearest borders.",
    options=SpectralOptions,
    fit=fit,
    k=8,
    reduction="superpixels",
    max_points=1000,
    choose_k=by_eigengap,
    spatial=lambda options: options.graph == "adjacency",
    local=lambda options: options.graph == "adjacency",
    own_evidence=lambda options: options.graph == "adjacency" and options.borders,
)
