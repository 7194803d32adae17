"""The small neural networks of the fitted linkage."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from .products import product


@dataclass(frozen=True, eq=False)
class Network:
    """A perceptron with rectified hidden layers and one output."""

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
