"""Merging equal points, and near ones if there are still too many."""

import numpy as np

from ..cluster.kmeans import cluster_means
from ..jit import kernel
from ..progress import checkpoint

# Scaled features have a spread near 1; the step is sought between these powers of two.
_FINEST, _COARSEST = -12.0, 4.0
_BISECTIONS = 7


def distinct_rows(points: np.ndarray, limit: int) -> np.ndarray | None:
    """Number the distinct rows as they first appear; None if there are more than `limit`."""
    return _number_cells(points, 0.0, limit)


def lattice_cells(points: np.ndarray, limit: int) -> tuple[np.ndarray, float]:
    """Each point's cell on about the finest lattice that has at most `limit` in use, and its step.

    The step is 0 if merging equal points is enough.
    """
    if (cells := distinct_rows(points, limit)) is not None:
        return cells, 0.0
    too_fine, enough = _FINEST, _COARSEST
    while (cells := _number_cells(points, 2**enough, limit)) is None:
        too_fine, enough = enough, 2 * enough
    for _ in range(_BISECTIONS):
        middle = (too_fine + enough) / 2
        if (finer := _number_cells(points, 2**middle, limit)) is None:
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


def _number_cells(points: np.ndarray, step: float, limit: int) -> np.ndarray | None:
    checkpoint()
    slots = 1 << (2 * min(limit, len(points))).bit_length()
    keys, numbers = np.zeros(slots, np.uint64), np.empty(slots, np.int32)
    cells = np.empty(len(points), np.int32)
    fits = _hash_cells(points, points.view(np.int32), step, limit, keys, numbers, cells)
    return cells if fits else None


@kernel(counted=False)
def _hash_cells(
    points: np.ndarray,
    bits: np.ndarray,
    step: float,
    limit: int,
    keys: np.ndarray,
    numbers: np.ndarray,
    cells: np.ndarray,
) -> bool:
    """Cells are told apart by a 64-bit hash of their coordinates, or of the points' own bits."""
    per_step = 1 / step
    last_slot = np.uint64(len(keys) - 1)
    count = 0
    for point in range(len(points)):
        key = np.uint64(0xD1B54A32D192ED03)
        for axis in range(points.shape[1]):
            place = np.int64(bits[point, axis])
            if step > 0:
                place = np.int64(np.floor(points[point, axis] * per_step + 0.5))
            key = (key + np.uint64(place)) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(29)
        slot = key & last_slot
        key |= np.uint64(1)  # 0 marks an empty slot
        while keys[slot] != key:
            if keys[slot] == 0:
                if count == limit:
                    return False
                keys[slot], numbers[slot] = key, count
                count += 1
            else:
                slot = (slot + np.uint64(1)) & last_slot
        cells[point] = numbers[slot]
    return True
