"""Weighted sums and means by label, added in the same order on any number of threads."""

import numpy as np

from ..jit import kernel
from ..threads import map_chunks


def weighted_sum(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.einsum("n,n->", values, weights))  # BLAS would add by thread count


def cluster_means(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's float64 mean (zero if empty) and weight, for int32 labels below `count`."""

    def add(start: int, stop: int) -> np.ndarray:
        sums = np.zeros((count, points.shape[1] + 1))
        _add_rows(points[start:stop], weights[start:stop], labels[start:stop], sums)
        return sums

    size = max(2**19 // points.shape[1], len(points) // 16, 1)
    sums = np.sum(map_chunks(add, len(points), size), axis=0)
    masses = sums[:, -1]
    return sums[:, :-1] / np.where(masses > 0, masses, 1)[:, None], masses


@kernel(counted=False)
def _add_rows(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, sums: np.ndarray
) -> None:
    count, width = points.shape
    for i in range(count):
        label, weight = np.uint32(labels[i]), weights[i]
        for j in range(width):
            sums[label, j] += weight * points[i, j]
        sums[label, width] += weight
