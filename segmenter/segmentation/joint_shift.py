"""Mean shift in colour and position at once (Comaniciu and Meer, 2002), on an image's cells."""

import numpy as np

from ..cluster.density.meanshift import climb
from ..cluster.graphs.eigen import lowest_spectrum
from ..cluster.graphs.similarity import Graph, components, edge_graph
from ..cluster.neighbours import KDTree
from ..features.adjacency import region_means
from ..features.lattice import pool

_EIGENVECTORS = 26
_DIFFUSION_BANDWIDTH = 0.5
_STEPS = 40


def cell_positions(cells: np.ndarray) -> np.ndarray:
    """Each cell's centre, in units of the picture's longer side."""
    means, _ = region_means(cells, np.indices(cells.shape, np.float32).transpose(1, 2, 0))
    return means / max(cells.shape)


def diffusion_coordinates(graph: Graph, weights: np.ndarray, time: float) -> np.ndarray:
    """Coordinates, in bandwidths, in which cells are near if heat soon spreads between them."""
    spectrum = lowest_spectrum(graph, weights / weights.sum(), _EIGENVECTORS)
    rows = spectrum.vectors * np.exp(-time * spectrum.values)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30) / _DIFFUSION_BANDWIDTH


def shift_and_link(
    values: np.ndarray,
    positions: np.ndarray,
    weights: np.ndarray,
    graph: Graph,
    gaussian: bool,
    least_size: float,
) -> np.ndarray:
    """Regions of touching cells whose peaks have values within a bandwidth of each other.

    Values and positions are in bandwidths. A region below `least_size` joins the neighbour whose
    peaks are nearest to its own.
    """
    joint, count = np.hstack([positions, values]), len(values)
    ascent = climb(KDTree.build(joint), weights, joint, 0.5 if gaussian else 1.0, gaussian, _STEPS)
    peaks = ascent.peaks[:, 2:]
    pairs = np.column_stack(graph.nonzero())  # each in both directions
    linked = np.linalg.norm(peaks[pairs[:, 0]] - peaks[pairs[:, 1]], axis=1) <= 1
    while True:
        labels = components(edge_graph(pairs[linked], np.ones(linked.sum()), count), weights)
        centres, sizes = pool(peaks, weights, labels)
        own, other = labels[pairs].T
        exits = np.flatnonzero((own != other) & (sizes[own] < least_size))
        if len(exits) == 0:
            return labels
        gaps = np.linalg.norm(centres[own[exits]] - centres[other[exits]], axis=1)
        exits = exits[np.argsort(gaps, kind="stable")]
        linked[exits[np.unique(own[exits], return_index=True)[1]]] = True
