"""The small neural networks of the fitted linkage, and the matrix product that runs them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..jit import kernel, simd
from ..jit.simd import LANES


@dataclass(frozen=True, eq=False)
class Network:
    """A perceptron with rectified hidden layers, each a multiple of 16 wide, and one output."""

    limits: np.ndarray
    """(2, terms): the range seen in training. Beyond it, a term counts as at its end."""
    layers: tuple[np.ndarray, ...]
    """Each is (inputs + 1, outputs): the weights, then the biases."""

    def __call__(self, terms: np.ndarray) -> np.ndarray:
        values = np.maximum(terms, self.limits[0])
        np.minimum(values, self.limits[1], out=values)
        for layer in self.layers[:-1]:
            values = product(values, layer[:-1])
            values += layer[-1]
            np.maximum(values, 0, out=values)
        return np.einsum("ij,j->i", values, self.layers[-1][:-1, 0]) + self.layers[-1][-1, 0]

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], name: str) -> Self:
        keys = sorted(key for key in arrays if key.startswith(f"{name}."))
        limits, *layers = (np.ascontiguousarray(arrays[key]) for key in keys)
        return cls(limits, tuple(layers))

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.{i}": array for i, array in enumerate((self.limits, *self.layers))}


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right` in float32, where `right` is a multiple of 16 wide.

    BLAS would wake its own threads for these small matrices, which then spin beside ours.
    """
    if left.shape[1] != len(right) or right.shape[1] % LANES:
        raise ValueError(f"cannot multiply {left.shape} by {right.shape}")
    result = np.empty((len(left) + 3, right.shape[1]), np.float32)
    _multiply(*(np.ascontiguousarray(array, np.float32) for array in (left, right)), result)
    return result[: len(left)]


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
