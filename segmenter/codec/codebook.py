"""A codebook whose codes are the leaves of a binary tree, with like codes near each other.

An index is coded as the turns from the root to its leaf. Each turn asks on which side of a plane
the block lies, and the pixels around the block say much about that.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .container import DamagedFile
from .entropy import code_integers, decoder, encoder, finish
from .options import MAX_BLOCK, MAX_CODES

MAX_DEPTH = 32
NORMAL_BITS = 10


class Tree(NamedTuple):
    """The inner nodes in preorder, as kernels use them."""

    splits: np.ndarray
    """The first code under each node's right branch."""
    normals: np.ndarray
    """(nodes, samples): the direction from the left branch's mean to the right's."""
    offsets: np.ndarray
    """Where on its normal the middle between those means lies."""


@dataclass(frozen=True)
class Codebook:
    codes: np.ndarray
    """(count, block, block, channels) samples, in the order of the leaves."""
    nodes: np.ndarray
    """(count - 1, 3) in preorder: each node's first code, its split, and the end of its codes."""

    def tree(self) -> Tree:
        """The plane of each node, among the coarse codes."""
        vectors = self.coarse().reshape(len(self.codes), -1)
        totals = np.vstack([np.zeros_like(vectors[:1]), vectors]).cumsum(axis=0, dtype=np.int64)
        first, split, end = self.nodes.T
        left = 16 * (totals[split] - totals[first]) // (split - first)[:, None]
        right = 16 * (totals[end] - totals[split]) // (end - split)[:, None]
        squares = ((right - left) ** 2).sum(axis=1) * vectors.shape[1]
        lengths = np.array([math.isqrt(square) + 1 for square in squares.tolist()], np.int64)
        normals = ((right - left) << NORMAL_BITS) // lengths[:, None]
        offsets = (normals * (left + right)).sum(axis=1) >> 5
        return Tree(split.astype(np.int32), normals.astype(np.int32), offsets.astype(np.int32))

    def coarse(self) -> np.ndarray:
        """The codes with only as many low bits dropped as leaves a range of 8 bits."""
        codes = self.codes.astype(np.int32) - self.codes.min()
        return codes >> max(int(codes.max()).bit_length() - 8, 0)


def arrange(codes: np.ndarray, counts: np.ndarray) -> tuple[Codebook, np.ndarray]:
    """Put `codes`, used `counts` times each, in a tree. Also gives the old index of each leaf."""
    vectors = codes.reshape(len(codes), -1).astype(np.float64)
    order = np.arange(len(codes))
    nodes = []
    pending = [(0, len(codes), 0)]
    while pending:
        first, end, depth = pending.pop()
        if end - first == 2:
            nodes.append((first, first + 1, end))
        elif end - first > 2:
            members = order[first:end]
            places = _places_on_main_axis(vectors[members], counts[members] + 1.0)
            order[first:end] = members[np.argsort(places, kind="stable")]
            split = first + int(np.count_nonzero(places < 0))
            if not first < split < end or depth + (end - first).bit_length() >= MAX_DEPTH:
                split = (first + end) // 2
            nodes.append((first, split, end))
            pending += [(split, end, depth + 1), (first, split, depth + 1)]
    return Codebook(codes[order], np.array(nodes, np.int64).reshape(-1, 3)), order


def _places_on_main_axis(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # einsum, as BLAS may sum in another order on another number of threads.
    centred = vectors - np.einsum("i,ij->j", weights, vectors) / weights.sum()
    axis = centred[np.argmax(np.einsum("ij,ij->i", centred, centred) * weights)]
    axis = np.einsum("i,ij->j", np.einsum("ij,j->i", centred, axis) * weights, centred)
    return np.einsum("ij,j->i", centred, axis if axis.sum() >= 0 else -axis)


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
