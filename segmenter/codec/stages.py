"""A codebook's tree cut into stages of four turns, and what an index's neighbours say of each turn.

A stage is a vector. Lane 1 is its first turn, and after lane j come lanes 2j and 2j + 1. Each turn
asks on which side of a plane the block lies, and the pixels around the block say much about that.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..jit import kernel, simd
from ..jit.simd import LANES
from .codebook import Codebook
from .mixing import UNIT_CLUE

_FIRST, SPLIT, _END, _OFFSET, _NORMAL = np.arange(5)
_NORMAL_BITS = 10


class Stages(NamedTuple):
    """The first stage is the root's."""

    turns: np.ndarray
    """(stages, 4 + samples, 16): each turn's codes, as in `Codebook.nodes`, then its plane."""
    exits: np.ndarray
    """(stages, 32): what a lane that has no turn leads to; another stage, or ~code. Else 0."""
    edges: np.ndarray
    """(codes, 4, samples in whole vectors): a code as the block to its east sees it, then the
    blocks to its south, south-east and south-west."""
    shares: np.ndarray
    """For each sample, how much the west counts beside the north, in 16ths."""


def stages_of(codebook: Codebook) -> Stages:
    """For a codebook of two codes or more."""
    codes = codebook.codes.astype(np.int32) - codebook.codes.min()
    codes >>= max(int(codes.max()).bit_length() - 8, 0)
    lanes, exits = _cut(codebook.nodes.tolist())
    nodes = np.column_stack([codebook.nodes, *_planes(codes, codebook.nodes)]).astype(np.int32)
    edges = np.zeros((len(codes), 4, -(-codes[0].size // LANES) * LANES), np.int32)
    seen = codes[:, :, -1:], codes[:, -1:], codes[:, -1:, -1:], codes[:, -1:, :1]
    spread = np.stack(np.broadcast_arrays(*seen), axis=1)
    edges[..., : codes[0].size] = spread.reshape(len(codes), 4, -1)
    y, x, _ = np.indices(codes.shape[1:], np.int32)
    shares = np.resize(16 * (y + 1) // (x + y + 2), edges.shape[2])
    return Stages(nodes[lanes].transpose(0, 2, 1).copy(), exits, edges, shares)


def _cut(nodes: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The node in each lane of each stage, and the exits. Stages are numbered in preorder."""
    lanes, exits = [[0] * LANES], [[0] * 2 * LANES]
    pending = [(0, 1)]
    for node, (first, split, end) in enumerate(nodes):
        stage, lane = pending.pop()
        if lane >= LANES:
            exits[stage][lane] = len(lanes)
            stage, lane = len(lanes), 1
            lanes.append([0] * LANES)
            exits.append([0] * 2 * LANES)
        lanes[stage][lane] = node
        for child, low, high in (2 * lane + 1, split, end), (2 * lane, first, split):
            if high - low > 1:
                pending.append((stage, child))
            else:
                exits[stage][child] = ~low
    return np.array(lanes), np.array(exits, np.int32)


def _planes(codes: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offset and the normal of the plane midway between the means of each node's branches."""
    vectors = codes.reshape(len(codes), -1)
    totals = np.vstack([np.zeros_like(vectors[:1]), vectors]).cumsum(axis=0, dtype=np.int64)
    first, split, end = nodes.T
    left = 16 * (totals[split] - totals[first]) // (split - first)[:, None]
    right = 16 * (totals[end] - totals[split]) // (end - split)[:, None]
    squares = ((right - left) ** 2).sum(axis=1) * vectors.shape[1]
    lengths = np.array([math.isqrt(square) + 1 for square in squares.tolist()], np.int64)
    normals = ((right - left) << _NORMAL_BITS) // lengths[:, None]
    return (normals * (left + right)).sum(axis=1) >> 1, normals


@kernel(inner=True)
def _size(values: Any) -> Any:
    return simd.maximum(values, 0 - values)


@kernel(inner=True)
def guess_block(stages: Stages, w: int, n: int, nw: int, ne: int, guess: np.ndarray) -> int:
    """Continue the neighbours' pixels into the block, in 16ths; return how busy they are."""
    edges, span, busy = stages.edges, len(guess), simd.splat(0)
    for at in range(0, span, LANES):
        west = simd.load(edges, 4 * w * span + at)
        north = simd.load(edges, (4 * n + 1) * span + at)
        corner = simd.load(edges, (4 * nw + 2) * span + at)
        beyond = simd.load(edges, (4 * ne + 3) * span + at)
        busy += _size(west - corner) + _size(north - corner) + _size(north - beyond)
        blend = 16 * north + (west - north) * simd.load(stages.shares, at)
        simd.store(guess, at, blend + 2 * (west + north + beyond - 3 * corner))
    return simd.total(busy) // (stages.turns.shape[1] - _NORMAL)


@kernel(inner=True)
def _row(stages: Stages, stage: int, row: int) -> Any:
    return simd.load(stages.turns, LANES * (stages.turns.shape[1] * stage + row))


@kernel(inner=True)
def distances_of(stages: Stages, stage: int, guess: np.ndarray) -> Any:
    """How far `guess` lies to the right of each turn's plane, in quarters of a level a sample."""
    total = 0 - _row(stages, stage, _OFFSET)
    for at in range(stages.turns.shape[1] - _NORMAL):
        total += _row(stages, stage, _NORMAL + at) * guess[at]
    return total >> _NORMAL_BITS + 2


@kernel(inner=True)
def softened(distances: Any, scale: int) -> Any:
    """A clue that grows with the distance, ever more slowly."""
    size = (_size(distances) * scale) >> 10
    size = simd.minimum(simd.minimum(size, (size >> 2) + 48), simd.minimum((size >> 4) + 84, 255))
    return simd.where(distances < 0, 0 - size, size)


@kernel(inner=True)
def sides_of(stages: Stages, stage: int, index: int) -> Any:
    """A clue that is negative where `index` is on a turn's left, and 0 where it is not under it."""
    left = simd.where(_row(stages, stage, _FIRST) > index, 0, -UNIT_CLUE)
    right = simd.where(_row(stages, stage, _END) > index, UNIT_CLUE, 0)
    return simd.where(_row(stages, stage, SPLIT) > index, left, right)
