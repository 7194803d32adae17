"""Vector quantizers: trained by k-means, searched in full or as a tree, and made to count bits.

Entropy-constrained training: Chou, Lookabaugh and Gray, 1989.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..cluster import KMeans
from ..cluster.means import cluster_means
from ..cluster.nearest import nearest_centres

_CONSTRAINED_STEPS = 14
_BITS_TO_STORE_A_SAMPLE = 6  # of a code, shared among the vectors that take it
_TOLERANCE = 3e-4  # within 0.02 dB of a k-means that is run to the end
_VECTORS_A_CODE = 2048  # on the training photos, more make no difference


@dataclass(frozen=True)
class Quantizer:
    """Codes in branches. A search picks a branch, then its code. One branch is a full search."""

    codes: np.ndarray
    """(count, dimensions), in the order of their branches."""
    branches: np.ndarray
    """The branch of each code, from 0."""
    counts: np.ndarray
    """How many training vectors took each code."""
    price: float = 0.0
    """The squared error that one bit is worth."""

    def assign(self, vectors: np.ndarray) -> np.ndarray:
        """For each vector, the code with the least error plus price of its bits."""
        if self.branches[-1] == 0:
            return self._cheapest(vectors, self.codes, self.counts)
        codes = self.codes.astype(np.float32)
        centres, counts = cluster_means(codes, self.counts, self.branches, self.branches[-1] + 1)
        taken = self._cheapest(vectors, centres, counts)
        labels = np.empty(len(vectors), np.int32)
        for branch, members in enumerate(_groups(taken, len(centres))):
            first, end = np.searchsorted(self.branches, (branch, branch + 1))
            if len(members):
                found = self._cheapest(vectors[members], codes[first:end], self.counts[first:end])
                labels[members] = first + found
        return labels

    def _cheapest(self, vectors: np.ndarray, centres: np.ndarray, counts: np.ndarray) -> np.ndarray:
        if self.price > 0:
            # The price of a code's bits is its squared distance along one more axis.
            bits = -np.log2(counts) + _BITS_TO_STORE_A_SAMPLE * centres.shape[1] / counts
            lift = np.sqrt(self.price * (bits - bits.min()))
            vectors, centres = np.pad(vectors, ((0, 0), (0, 1))), np.column_stack([centres, lift])
        return nearest_centres(vectors, centres)[0]

    def constrained(self, vectors: np.ndarray, weights: np.ndarray, price: float) -> "Quantizer":
        """Trained further, with bits at `price`. Codes that are not worth theirs die out."""
        quantizer = Quantizer(self.codes, self.branches, self.counts, price)
        for _ in range(_CONSTRAINED_STEPS):
            labels = quantizer.assign(vectors)
            quantizer = _from_labels(vectors, weights, labels, quantizer.branches, price)
        return quantizer


def train(vectors: np.ndarray, count: int, *, tree: bool, seed: int) -> Quantizer:
    """A quantizer of at most `count` codes for float32 `vectors`."""

    def partition(points: np.ndarray, parts: int) -> np.ndarray:
        kmeans = KMeans(min(parts, len(points)), n_init=1, tol=_TOLERANCE, random_state=seed)
        every = len(points) // (_VECTORS_A_CODE * parts) | 1
        # Where a sample is matched exactly, codes are left over for what it has missed.
        if every > 1 and kmeans.fit(points[::every]).inertia_ > 0:
            return kmeans.predict(points)
        return kmeans.fit(points).labels_

    weights = np.ones(len(vectors))
    if not tree or count < 4:
        return _from_labels(vectors, weights, partition(vectors, count), np.zeros(count, np.int32))
    groups = [g for g in _groups(partition(vectors, math.isqrt(count)), count) if len(g)]
    # Branches get codes as in the optimal density at high rates: by size and by spread.
    dimensions = min(vectors.shape[1], 8)
    spreads = np.array([vectors[group].var(axis=0).sum() for group in groups], np.float64)
    needs = ([len(group) for group in groups] * spreads) ** (dimensions / (dimensions + 2)) + 1e-9
    shares = np.round(needs.cumsum() / needs.sum() * (count - len(groups)))
    sizes = 1 + np.diff(shares, prepend=0).astype(int)
    labels = np.empty(len(vectors), np.int32)
    for group, size, end in zip(groups, sizes, sizes.cumsum(), strict=True):
        labels[group] = end - size + partition(vectors[group], size)
    return _from_labels(vectors, weights, labels, np.repeat(np.arange(len(groups)), sizes))


def _from_labels(
    vectors: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    branches: np.ndarray,
    price: float = 0.0,
) -> Quantizer:
    means, counts = cluster_means(vectors, weights, labels, len(branches))
    used = counts > 0
    renumbered = np.unique(branches[used], return_inverse=True)[1].astype(np.int32)
    return Quantizer(np.rint(means[used]), renumbered, counts[used], price)


def _groups(labels: np.ndarray, count: int) -> list[np.ndarray]:
    order = np.argsort(labels.astype(np.uint16), kind="stable")
    return np.split(order, np.bincount(labels, minlength=count).cumsum()[:-1])
