"""The graph of an image's cells, for the methods that cut it or spread through it."""

import numpy as np

from ..cluster.graphs.similarity import Graph, edge_graph
from ..cluster.tree import MergeTree
from ..features.adjacency import adjacency
from ..features.evidence import gather_evidence
from ..features.linkage import border_strengths, merge_regions
from .contract import Problem

# How sharply a border closes with its own strength, and with that of the outline it is part of.
# Tuned for covering on a quarter of BSDS train.
_BORDER_POWER, _OUTLINE_POWER = 4, 6
_LEAK = 1e-7  # of a closed border; without it, every speck would be a component of its own


def cell_graph(problem: Problem, by_borders: bool) -> Graph:
    """Touching cells, joined by their border's length times how open it is.

    Openness comes from the fitted evidence of borders, or else from the cells' features. Lengths
    are in units of the side of a square as large as the image.
    """
    scene, cells = problem.scene, problem.cells
    assert scene is not None and cells is not None
    if by_borders:
        key = "open borders", cells.tobytes(), problem.deep is not None and problem.deep.tobytes()
        pairs, lengths, openness = scene.cached(key, lambda: _judge_borders(problem))
    else:
        borders = adjacency(cells)
        pairs, lengths = borders.pairs, borders.lengths
        squares = np.square(np.diff(problem.points[pairs], axis=1)[:, 0], dtype=float).sum(axis=1)
        openness = np.exp(-4 * squares / (squares.mean() if squares.any() else 1))
    side = np.sqrt(np.count_nonzero(cells >= 0))
    return edge_graph(pairs, lengths / side * (openness + _LEAK), len(problem.points))


def _judge_borders(problem: Problem) -> tuple[np.ndarray, ...]:
    scene = problem.scene
    assert scene is not None
    evidence = gather_evidence(scene.picture, scene.picture_mask, problem.cells)
    outlines = _joining_heights(merge_regions(evidence, problem.deep), evidence.pairs)
    openness = (1 - border_strengths(evidence)) ** _BORDER_POWER * (1 - outlines) ** _OUTLINE_POWER
    return evidence.pairs, evidence.lengths, openness


def _joining_heights(tree: MergeTree, pairs: np.ndarray) -> np.ndarray:
    """The height at which each pair of different leaves comes into one cluster."""
    parents = np.empty(2 * tree.leaf_count - 1, np.int64)
    parents[tree.children] = np.arange(tree.leaf_count, len(parents))[:, None]
    first, second = pairs.T.astype(np.int64)
    apart = np.arange(len(pairs))
    while len(apart):  # a parent's number is above its children's, so the lower node must climb
        a, b = first[apart], second[apart]
        first[apart], second[apart] = parents[np.minimum(a, b)], np.maximum(a, b)
        apart = apart[first[apart] != second[apart]]
    return tree.heights[first - tree.leaf_count]
