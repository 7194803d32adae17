"""A codebook whose codes are the leaves of a binary tree, with like codes near each other.

An index is coded as the turns from the root to its leaf.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .container import DamagedFile
from .entropy import code_integers, decoder, encoder, finish
from .options import MAX_BLOCK, MAX_CODES

MAX_DEPTH = 32


@dataclass(frozen=True)
class Codebook:
    codes: np.ndarray
    """(count, block, block, channels) samples, in the order of the leaves."""
    nodes: np.ndarray
    """(count - 1, 3) in preorder: each node's first code, its split, and the end of its codes."""


def arrange(codes: np.ndarray, counts: np.ndarray) -> tuple[Codebook, np.ndarray]:
    """Put `codes`, used `counts` times each, in a tree. Also gives the old index of each leaf."""
    vectors, order = codes.reshape(len(codes), -1).astype(np.float64), np.arange(len(codes))
    bounds, nodes = np.array([0, len(codes)]), np.empty((0, 3), np.int64)
    for depth in range(MAX_DEPTH):  # all the nodes of one depth are split at once
        if len(bounds) > len(codes):
            break
        first, end = bounds[:-1], bounds[1:]
        groups = np.repeat(np.arange(len(first)), end - first)
        places = _places_on_main_axes(vectors[order], counts[order] + 1.0, first, groups)
        order = order[np.lexsort((places, groups))]
        split = first + np.add.reduceat(places < 0, first, dtype=int)
        is_halved = (split == first) | (split == end) | (end - first >= 1 << MAX_DEPTH - 1 - depth)
        split = np.where(is_halved, (first + end) // 2, split)
        nodes = np.vstack([nodes, np.column_stack([first, split, end])[end - first > 1]])
        bounds = np.union1d(bounds, split)
    return Codebook(codes[order], nodes[np.lexsort((-nodes[:, 2], nodes[:, 0]))]), order


def _places_on_main_axes(
    vectors: np.ndarray, weights: np.ndarray, starts: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Along each group's own axis: a step of power iteration from its most outlying vector."""

    def sums(factors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.add.reduceat(factors[:, None] * rows, starts)[groups]

    # einsum, as BLAS may sum in another order on another number of threads.
    dot = partial(np.einsum, "ij,ij->i")
    centred = vectors - sums(weights, vectors) / np.add.reduceat(weights, starts)[groups, None]
    outlying = np.lexsort((-dot(centred, centred) * weights, groups))[starts]
    axes = sums(dot(centred, centred[outlying[groups]]) * weights, centred)
    return dot(centred, axes) * np.where(axes.sum(axis=1) >= 0, 1, -1)


def write_codebook(codebook: Codebook) -> bytes:
    """The tree's shape, then each code as its difference from the one before."""
    coder = encoder(16 * codebook.codes.size)
    first, split, end = codebook.nodes.T
    code_integers(coder, np.array([codebook.codes.shape[1], len(codebook.codes)]))
    code_integers(coder, split - (first + end) // 2)
    code_integers(coder, np.diff(codebook.codes.astype(np.int64), axis=0, prepend=0))
    return finish(coder)


def read_codebook(stream: bytes, channels: int, dtype: str) -> Codebook:
    """The reverse of `write_codebook`."""
    coder = decoder(stream)
    block, count = code_integers(coder, np.zeros(2)).tolist()
    if not (1 <= block <= MAX_BLOCK and 1 <= count <= MAX_CODES):
        raise DamagedFile(f"it claims {count} codes of {block} x {block}")
    nodes = []
    pending = [(0, count, 0)]
    for lean in code_integers(coder, np.zeros(count - 1)).tolist():
        first, end, depth = pending.pop()
        split = (first + end) // 2 + lean
        if not first < split < end or depth == MAX_DEPTH:
            raise DamagedFile("its codebook is not a tree")
        nodes.append((first, split, end))
        pending += [(a, b, depth + 1) for a, b in ((split, end), (first, split)) if b - a > 1]
    codes = code_integers(coder, np.zeros((count, block, block, channels))).cumsum(axis=0)
    if codes.min() < 0 or codes.max() > np.iinfo(dtype).max:
        raise DamagedFile("its codes are out of range")
    return Codebook(codes.astype(dtype), np.array(nodes, np.int64).reshape(-1, 3))
