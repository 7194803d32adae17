"""Spectral clustering, in the forms of von Luxburg's tutorial (2007) and Shi and Malik (2000)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ...errors import SegmenterError
from ...metrics.points import as_points, as_weights, require_square
from ..base import Clusterer, ignored
from ..centres.kmeans import KMeans
from ..means import cluster_means
from ..neighbours import KDTree
from ..parameters import Seed, require_choice, require_count, require_positive
from . import similarity
from .eigen import Spectrum, lowest_spectrum
from .similarity import Graph

_AFFINITIES = "rbf", "nearest_neighbors", "epsilon", "precomputed"
_LAPLACIANS = "random_walk", "symmetric", "unnormalized"
_MOST_ROTATIONS = 50


@dataclass(eq=False)
class SpectralClustering(Clusterer):
    """Cuts a similarity graph where it is thinnest, by the eigenvectors of its Laplacian.

    `affinity` picks the graph: "rbf" (full, by `gamma`), "nearest_neighbors", "epsilon" (within
    `eps`), or "precomputed", when `X` is a dense or sparse matrix of similarities. `assign_labels`
    is "kmeans", on the first `n_components` eigenvectors; "discretize", which turns them towards
    a partition; or "ncut", which keeps halving the part with the lowest normalized cut. If the
    graph has `n_clusters` components or more, the heaviest are the clusters and each of the others
    joins one.

    Fitting sets `labels_`, `eigenvalues_`, `eigenvectors_` (a row for each point) and
    `affinity_matrix_`, the graph, in which equal points are one node.
    """

    n_clusters: int = 8
    affinity: str = "rbf"
    gamma: float = 1.0
    n_neighbors: int = 10
    eps: float = 0.5
    laplacian: str = "random_walk"
    assign_labels: str = "kmeans"
    n_components: int | None = None
    eigen_tol: float | str = "auto"
    n_init: int = 10
    random_state: Seed = None
    eigen_solver: str | None = ignored(None)

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        count = require_count("n_clusters", self.n_clusters)
        wanted = require_count("n_components", self.n_components or count)
        require_choice("laplacian", self.laplacian, _LAPLACIANS)
        require_choice("assign_labels", self.assign_labels, ("kmeans", "discretize", "ncut"))
        if require_choice("affinity", self.affinity, _AFFINITIES) == "precomputed":
            points = None
            graph, weights, nodes = _given_graph(X, sample_weight)
        else:
            points, weights, nodes = similarity.as_nodes(X, sample_weight)
            graph = self._graph(points, weights)

        mass = self._mass(graph, weights)
        spectrum = lowest_spectrum(graph, mass, wanted, self._tolerance)
        vectors = spectrum.vectors
        if self.laplacian == "symmetric":
            vectors = vectors * np.sqrt(mass / weights)[:, None]
        if count >= len(weights):
            labels = np.arange(len(weights))
        elif count <= spectrum.parts.max() + 1:
            labels = _keep_heaviest(spectrum.parts, count, points)
        elif self.assign_labels == "ncut":
            labels = self._cut_recursively(sparse.csr_array(graph), weights, count)
        elif self.assign_labels == "discretize":
            labels = _discretize(spectrum.vectors[:, :count], weights)
        else:
            labels = self._cluster_rows(spectrum, weights, count)

        self.labels_ = labels[nodes].astype(np.int32)
        self.eigenvalues_, self.eigenvectors_ = spectrum.values, vectors[nodes]
        self.affinity_matrix_ = graph

    @property
    def _tolerance(self) -> float:
        return 1e-3 if self.eigen_tol == "auto" else require_positive("eigen_tol", self.eigen_tol)

    def _graph(self, points: np.ndarray, weights: np.ndarray) -> Graph:
        if self.affinity == "rbf":
            return similarity.gaussian_graph(points, weights, require_positive("gamma", self.gamma))
        if self.affinity == "epsilon":
            return similarity.radius_graph(points, weights, require_positive("eps", self.eps))
        count = require_count("n_neighbors", self.n_neighbors)
        return similarity.neighbour_graph(points, weights, count)

    def _mass(self, graph: Graph, weights: np.ndarray) -> np.ndarray:
        """What a cut must balance: degrees or, unnormalized, weights. An isolated node has some."""
        if self.laplacian == "unnormalized":
            return weights
        degrees = graph.sum(axis=1)
        return np.where(degrees > 0, degrees, weights * (degrees.max() or 1.0) / weights.sum())

    def _cluster_rows(self, spectrum: Spectrum, weights: np.ndarray, count: int) -> np.ndarray:
        rows = spectrum.vectors / np.abs(spectrum.vectors).max()
        if self.laplacian == "symmetric":
            rows = _unit_rows(rows)
        means = KMeans(count, init="k-means++", n_init=self.n_init, random_state=self.random_state)
        return means.fit_predict(rows, sample_weight=weights)

    def _cut_recursively(self, graph: Graph, weights: np.ndarray, count: int) -> np.ndarray:
        def best_cut(nodes: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            if len(nodes) == 1:
                return np.inf, nodes, nodes
            part = graph[nodes][:, nodes]
            cost, order, size = _sweep(part, self._mass(part, weights[nodes]), self._tolerance)
            return cost, nodes[order[:size]], nodes[order[size:]]

        labels = np.zeros(len(weights), np.int32)
        cuts = [best_cut(np.arange(len(weights)))]
        for label in range(1, count):
            _, kept, parted = cuts.pop(int(np.argmin([cut[0] for cut in cuts])))
            labels[parted] = label
            if label < count - 1:
                cuts += best_cut(kept), best_cut(parted)
        return labels


def _discretize(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Yu and Shi (2003): in turn, label each row by its nearest axis, and rotate the axes."""
    rows = _unit_rows(vectors / np.sqrt(np.average(vectors**2, axis=0, weights=weights)))
    count = rows.shape[1]
    axes = rows[:1]
    while len(axes) < count:  # start from rows that are as near as can be to right angles
        axes = np.vstack([axes, rows[np.abs(rows @ axes.T).sum(axis=1).argmin()]])
    labels = (rows @ axes.T).argmax(axis=1).astype(np.int32)
    for _ in range(_MOST_ROTATIONS):
        means, masses = cluster_means(rows, weights, labels, count)
        left, right = np.linalg.svd(means * masses[:, None])[::2]
        before, labels = labels, (rows @ (left @ right).T).argmax(axis=1).astype(np.int32)
        if (labels == before).all():
            break
    return np.unique(labels, return_inverse=True)[1]


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)


def _sweep(graph: Graph, mass: np.ndarray, tolerance: float) -> tuple[float, np.ndarray, int]:
    """The least normalized cut along the second eigenvector: its cost, the order, and its place."""
    spectrum = lowest_spectrum(graph, mass, 2, tolerance)
    order = np.argsort(spectrum.vectors[:, 1], kind="stable")
    rank = np.argsort(order)
    edges = graph.tocoo()
    opened = edges.data * np.sign(rank[edges.col] - rank[edges.row])
    crossing = np.cumsum(np.bincount(rank[edges.row], opened, len(mass)))[:-1]
    before, after = np.cumsum(mass[order])[:-1], np.cumsum(mass[order[::-1]])[-2::-1]
    # The running sum's rounding must not pass for a free cut around one faint node.
    costs = (np.abs(crossing) + 1e-14 * edges.data.sum()) * (1 / before + 1 / after)
    return float(costs.min()), order, int(costs.argmin()) + 1


def _keep_heaviest(parts: np.ndarray, count: int, points: np.ndarray | None) -> np.ndarray:
    """The first `count` components, each joined by the lighter ones that come nearest to it."""
    labels = np.minimum(np.arange(parts.max() + 1), count - 1)
    light = parts >= count
    if points is not None and light.any():
        distances, nearest = KDTree.build(points[~light]).query(1, points[light])
        nearest_first = np.argsort(distances[:, 0], kind="stable")
        _, closest = np.unique(parts[light][nearest_first], return_index=True)
        labels[count:] = parts[~light][nearest[nearest_first[closest], 0]]
    return labels[parts]


def _given_graph(
    matrix: Graph, sample_weight: ArrayLike | None
) -> tuple[Graph, np.ndarray, np.ndarray]:
    """As `similarity.as_nodes`, for a matrix of similarities."""
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix, dtype=np.float64)
    else:
        matrix = as_points(matrix, np.float64)
    require_square(matrix)
    if not 0 <= matrix.min() <= matrix.max() < np.inf:
        raise SegmenterError("similarities must be finite and not negative")
    weights = as_weights(sample_weight, matrix.shape[0])
    matrix = (matrix + matrix.T) / 2
    kept, nodes = weights > 0, np.arange(len(weights))
    if not kept.all():
        nodes = np.where(kept, np.cumsum(kept) - 1, matrix[:, kept].argmax(axis=1))
        matrix, weights = matrix[kept][:, kept], weights[kept]
    return similarity.weigh(matrix, weights), weights, nodes
