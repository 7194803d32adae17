"""The lowest eigenvectors of a graph's Laplacian, by Chebyshev-filtered subspace iteration.

The method (Zhou, Saad, Tiago and Chelikowsky, 2006) only multiplies the matrix by a block of
vectors, sixteen at a time here. It needs no factorization and does not miss repeated eigenvalues.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...jit import kernel, simd
from ...jit.simd import LANES
from ...progress import checkpoint
from ...threads import map_chunks
from .similarity import Graph, components, with_diagonal

_SPARE_VECTORS = 6  # beyond those wanted, to widen the gap that sets the pace
_GAIN = 300.0  # of one filter, at eigenvalue 0; more would overshoot the tolerance
_ROUGH = 5e-6  # while errors exceed this, float32 serves, at twice the speed
_MAX_DEGREE = 1000
_MAX_ROUNDS = 100


class Spectrum(NamedTuple):
    """Solutions of (degrees - graph) v = value * mass * v, from the lowest value up."""

    values: np.ndarray
    vectors: np.ndarray
    """By column, with sum(mass * v²) = 1."""
    parts: np.ndarray
    """Each node's connected component, heaviest first. Their indicators are the first vectors."""


def lowest_spectrum(
    graph: Graph, mass: np.ndarray, count: int, tolerance: float = 1e-3
) -> Spectrum:
    """The `count` lowest solutions, or as many as there are nodes. `mass` must be positive."""
    count = min(count, len(mass))
    parts = components(graph, mass)
    known = min(int(parts.max()) + 1, count)
    root = np.sqrt(mass)
    null = (parts[:, None] == np.arange(known)) * root[:, None]
    null /= np.linalg.norm(null, axis=0)
    values, vectors = np.zeros(known), null
    if known < count:
        edges = with_diagonal(graph.copy(), np.zeros(len(mass)))
        diagonal = edges.sum(axis=1) / mass
        ceiling = max(2 * diagonal.max(), 1e-100)  # no eigenvalue is higher, by Gershgorin's discs
        edges = edges * (1 / root) * (-1 / ceiling / root[:, None])
        laplacian = with_diagonal(edges, diagonal / ceiling)
        rest = _solve(laplacian, null, count - known, tolerance)
        values, vectors = np.append(values, rest[0] * ceiling), np.hstack([null, rest[1]])
    vectors /= root[:, None]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    return Spectrum(np.maximum(values, 0), vectors, parts)


def _solve(
    matrix: Graph, null: np.ndarray, count: int, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest eigenpairs, apart from `null`, of a matrix whose eigenvalues are from 0 to 1."""
    width = -(-(count + _SPARE_VECTORS) // LANES) * LANES
    if len(null) <= 6 * width + null.shape[1]:
        dense = matrix.toarray() if sparse.issparse(matrix) else matrix
        values, vectors = np.linalg.eigh(dense + 2 * null @ null.T)
        return values[:count], vectors[:, :count]

    # Starting in proportion to the null vectors keeps the errors of faint nodes as faint.
    block = np.random.default_rng(0).uniform(-1, 1, (len(null), width)) * null.sum(1, keepdims=True)
    floor, error = 0.02, 1.0
    rough = matrix.astype(np.float32) if sparse.issparse(matrix) else matrix
    for _ in range(_MAX_ROUNDS):
        block = _filter(rough if error > _ROUGH else matrix, block, floor)
        block = _orthonormal(block - null @ (null.T @ block))
        image = matrix @ block
        values, rotation = np.linalg.eigh(block.T @ image)
        block = block @ rotation
        errors = image @ rotation[:, :count] - block[:, :count] * values[:count]
        floor = float(np.clip(values[-1], 1e-9, 0.99))
        error = np.linalg.norm(errors, axis=0).max()
        if error <= max(tolerance * floor, 1e-8):
            break
    return values[:count], block[:, :count]


def _orthonormal(block: np.ndarray) -> np.ndarray:
    """A basis of the columns' span. The second pass repairs the rounding of the first."""
    for _ in range(2):
        squares, axes = np.linalg.eigh(block.T @ block)
        block = block @ (axes / np.sqrt(np.maximum(squares, 1e-15 * squares[-1])))
    return block


def _filter(matrix: Graph, block: np.ndarray, floor: float) -> np.ndarray:
    """Magnify what lies below `floor`, by a polynomial within ±1 from there to 1."""
    middle, radius = (1 + floor) / 2, (1 - floor) / 2
    degree = min(math.ceil(math.acosh(_GAIN) / math.acosh(middle / radius)), _MAX_DEGREE)
    older, newer = np.zeros(block.shape, matrix.dtype), np.array(block, matrix.dtype, order="C")
    for step in range(degree):
        _recur(matrix, (2 if step else 1) / radius, middle, newer, older)
        older, newer = newer, older
    return newer.astype(np.float64)


def _recur(matrix: Graph, scale: float, shift: float, newer: np.ndarray, older: np.ndarray) -> None:
    """Chebyshev's recurrence: `older` becomes scale * (matrix - shift) @ newer - older."""
    if sparse.issparse(matrix):
        entries = matrix.indptr, matrix.indices, matrix.data
        map_chunks(
            lambda a, b: _recur_rows(*entries, scale, shift, newer, older, a, b), len(newer), 32_768
        )
    else:
        checkpoint()
        np.subtract(scale * (matrix @ newer - shift * newer), older, out=older)


@kernel
def _recur_rows(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    scale: float,
    shift: float,
    newer: np.ndarray,
    older: np.ndarray,
    start: int,
    stop: int,
) -> None:
    width = newer.shape[1]
    for first in range(0, width, LANES):
        for row in range(start, stop):
            at = row * width + first
            total = simd.load(newer, at) * -shift
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                other = simd.load(newer, columns[entry] * width + first)
                total = simd.fma(other, values[entry], total)
            simd.store(older, at, total * scale - simd.load(older, at))
