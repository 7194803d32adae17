"""Products of small matrices.

BLAS would wake its own threads for them, which then spin beside ours, and its sums may change with
the number of rows and of threads.
"""

import numpy as np

from ..jit import kernel, simd
from ..jit.simd import LANES


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right` in float32."""
    if left.shape[1] != len(right):
        raise ValueError(f"cannot multiply {left.shape} by {right.shape}")
    width = right.shape[1]
    if width % LANES:
        right = np.pad(right, ((0, 0), (0, -width % LANES)))
    result = np.empty((len(left) + 3, right.shape[1]), np.float32)
    _multiply(*(np.ascontiguousarray(array, np.float32) for array in (left, right)), result)
    return np.ascontiguousarray(result[: len(left), :width])


@kernel(counted=False)
def _multiply(left: np.ndarray, right: np.ndarray, result: np.ndarray) -> None:
    """Four rows at a time, which share the loads. `result` has three spare rows."""
    last, width = len(left) - 1, right.shape[1]
    for row in range(0, last + 1, 4):
        second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
        for column in range(0, width, LANES):
            a = b = c = d = simd.splat(0.0)
            for inner in range(len(right)):
                weights = simd.load(right, inner * width + column)
                a = simd.fma(weights, left[row, inner], a)
                b = simd.fma(weights, left[second, inner], b)
                c = simd.fma(weights, left[third, inner], c)
                d = simd.fma(weights, left[fourth, inner], d)
            for offset, sums in enumerate((a, b, c, d)):
                simd.store(result, (row + offset) * width + column, sums)
