"""Weighted sums and means by label, added in the same order on any number of threads."""

import numpy as np

from ..jit import kernel
from ..threads import map_chunks


def weighted_sum(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.einsum("n,n->", values, weights))  # BLAS would add by thread count


def cluster_means(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's float64 mean (zero if empty) and weight, for int32 labels below `count`.

    Points with a negative label are left out.
    """

    def add(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        sums, masses = np.zeros((count, points.shape[1])), np.zeros(count)
        _add_rows(points[start:stop], weights[start:stop], labels[start:stop], sums, masses)
        return sums, masses

    size = max(2**19 // points.shape[1], len(points) // 16, 1)
    (sums, masses), *others = map_chunks(add, len(points), size)
    for more_sums, more_masses in others:
        sums += more_sums
        masses += more_masses
    return sums / np.where(masses > 0, masses, 1)[:, None], masses


def sum_rows(values: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """(count, columns) float32: each row of `values` added to the row that its label names."""
    sums, masses = np.zeros((count, values.shape[1]), np.float32), np.zeros(count, np.float32)
    ones = np.ones(len(values), np.float32)
    _add_rows(values, ones, np.ascontiguousarray(labels, np.int32), sums, masses)
    return sums


@kernel(counted=False)
def _add_rows(
    points: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    masses: np.ndarray,
) -> None:
    count, width = points.shape
    for i in range(count):
        if labels[i] >= 0:
            label, weight = np.uint32(labels[i]), weights[i]
            for j in range(width):
                sums[label, j] += weight * points[i, j]
            masses[label] += weight
