"""Merging equal points, and near ones if there are still too many."""

import numpy as np

from ..cluster.copies import number_cells
from ..cluster.means import cluster_means

# Scaled features have a spread near 1; the step is sought between these powers of two.
_FINEST, _COARSEST = -12.0, 4.0
_BISECTIONS = 7


def number_rows(points: np.ndarray, limit: int) -> np.ndarray | None:
    """Number the distinct rows as they first appear; None if there are more than `limit`."""
    return number_cells(points, 0.0, limit)


def lattice_cells(points: np.ndarray, limit: int) -> tuple[np.ndarray, float]:
    """Each point's cell on about the finest lattice that has at most `limit` in use, and its step.

    The step is 0 if merging equal points is enough.
    """
    if (cells := number_rows(points, limit)) is not None:
        return cells, 0.0
    too_fine, enough = _FINEST, _COARSEST
    while (cells := number_cells(points, 2**enough, limit)) is None:
        too_fine, enough = enough, 2 * enough
    for _ in range(_BISECTIONS):
        middle = (too_fine + enough) / 2
        if (finer := number_cells(points, 2**middle, limit)) is None:
            too_fine = middle
        else:
            cells, enough = finer, middle
    return cells, 2**enough


def pool(
    values: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean (float32) of the rows in each group, 0 for an empty one, and its weight."""
    groups = np.ascontiguousarray(groups, np.int32)
    means, totals = cluster_means(values, weights, groups, int(groups.max()) + 1)
    return means.astype(np.float32), totals
