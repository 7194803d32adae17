"""Coding a stripe of indices, each given its neighbours.

The model remembers which index last followed the same twelve neighbours. Where that has come true
often enough, as in flat areas and repeated text, one flag settles the index. Otherwise it is
coded as the turns from the root of the codebook's tree to its leaf.
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import ZERO, kernel, simd
from ..jit.simd import LANES
from ..progress import checkpoint
from .entropy import Coder, code_bit, code_flag, fresh_cells
from .mixing import CLUES, CONTEXTS, Mixer, chance_of, learn, new_mixer, predict
from .stages import SPLIT, Stages, distances_of, guess_block, sides_of, softened

_INDICES_PER_CALL = 1 << 16
_MARGIN = 3
_INDEX_BITS = 12
_FACTORS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)

_OWNER, _RECALLED, _TRUST, _MISSED = range(4)
_MAX_TRUST = 16383
_BIT_LENGTHS: Any = np.frexp(np.arange(_MAX_TRUST + 1))[1].astype(np.int8)
_TRUST_TO_ASK = np.array([12, 32])  # before an entry's first miss, and after
_TRUST_TO_STAY = 8
_REFUSED = 7  # the set of weights for an index that the flag did not settle


class _Model(NamedTuple):
    mixer: Mixer
    memory_bits: int
    memory: np.ndarray
    """For each neighbourhood: its owner, the index recalled, its trust, whether it has missed."""
    flags: np.ndarray
    guess: np.ndarray


def code_stripe(coder: Coder, stages: Stages, indices: np.ndarray, memory_bits: int) -> np.ndarray:
    """Encode or decode uint16 `indices`, with room for up to 2**memory_bits neighbourhoods."""
    memory_bits = min(memory_bits, indices.size.bit_length() + 4)
    # The neighbours in twos and fours are hashed. The others are few enough for a line each.
    few = min((len(stages.edges) * len(stages.exits)).bit_length() + 1, memory_bits + 1, 16)
    many = min(memory_bits - 3, 15)
    model = _Model(
        new_mixer((few, few, many, many, few)),
        memory_bits,
        np.zeros((1 << memory_bits, 4), np.int16),
        fresh_cells(4 * (_MAX_TRUST.bit_length() + 1)),
        np.zeros(len(stages.shares), np.int32),
    )
    padded = np.zeros(np.add(indices.shape, (_MARGIN, 2 * _MARGIN)), np.uint16)
    inside = padded[_MARGIN:, _MARGIN:-_MARGIN]
    inside[:] = indices
    rows = -(-_INDICES_PER_CALL // indices.shape[1])
    for top in range(0, len(indices), rows):
        checkpoint()
        part = padded[top : top + _MARGIN + rows]
        _code_rows(coder, model, stages, part.reshape(-1), part.shape[1])
    return inside


@kernel(counted=False)
def _code_rows(
    coder: Coder, model: _Model, stages: Stages, indices: np.ndarray, stride: int
) -> None:
    for row in range(_MARGIN * stride, len(indices), stride):
        # The neighbours in this row and in the two above slide through three integers.
        first = row + _MARGIN
        beside, higher = np.int64(0), np.int64(indices[first - 2 * stride])
        above = _slid(np.int64(indices[first - stride]), indices[first - stride + 1], 5)
        for at in range(first, row + stride - _MARGIN):
            above = _slid(above, indices[np.uint64(at - stride + 2)], 5)
            higher = _slid(higher, indices[np.uint64(at - 2 * stride + 1)], 3)
            highest = _slid(higher, indices[np.uint64(at - 3 * stride)], 4)
            key = np.uint64(beside) * _FACTORS[0] + np.uint64(above) * _FACTORS[1]
            key = (key + np.uint64(highest) * _FACTORS[2]) >> np.uint64(32)
            entry = model.memory[np.uint32(key >> np.uint64(32 - model.memory_bits))]
            owner = np.int64(key) % 2**14 + 1
            is_known = entry[_OWNER] == owner
            recalled = entry[_RECALLED] if is_known else ZERO - 1
            trust, missed = entry[_TRUST] * is_known, entry[_MISSED] * is_known
            index, standing = np.int64(indices[np.uint64(at)]), _BIT_LENGTHS[np.uint32(trust)]

            is_asked = trust >= _TRUST_TO_ASK[np.uint32(missed)]
            cell = 4 * standing + 2 * missed + (recalled == beside % 2**_INDEX_BITS)
            if is_asked and code_flag(coder, model.flags, cell, int(index == recalled)):
                index = recalled
            else:
                kind = _REFUSED if is_asked else 3 * missed + min(standing, 2)
                index = _code_turns(coder, model, stages, indices, at, stride, recalled, kind)
            indices[np.uint64(at)], beside = index, _slid(beside, index, 3)

            if index == recalled:
                entry[_TRUST] = min(trust + 1, _MAX_TRUST)
            else:
                entry[_OWNER], entry[_TRUST], entry[_MISSED] = owner, trust >> 1, is_known
                entry[_RECALLED] = recalled if trust >= _TRUST_TO_STAY else index


@kernel(inner=True)
def _slid(window: int, index: int, count: int) -> int:
    """The last `count` indices of `window` followed by `index`."""
    return (window << _INDEX_BITS | index) & (1 << _INDEX_BITS * count) - 1


@kernel(inner=True)
def _hashed(window: Any) -> Any:
    return np.int64(np.uint64(window) * _FACTORS[0] >> np.uint64(40))


@kernel(inner=True)
def _code_turns(
    coder: Coder,
    model: _Model,
    stages: Stages,
    indices: np.ndarray,
    at: int,
    stride: int,
    recalled: int,
    kind: int,
) -> Any:
    mixer, above = model.mixer, at - stride
    index, w, ww = indices[at], np.int64(indices[at - 1]), np.int64(indices[at - 2])
    n, nw, ne = np.int64(indices[above]), np.int64(indices[above - 1]), np.int64(indices[above + 1])
    nn = np.int64(indices[above - stride])
    busy = guess_block(stages, w, n, nw, ne, model.guess)
    activity, scale = min(ZERO + _BIT_LENGTHS[busy], _REFUSED - 1), 32768 // (busy + 8)
    keys, clues = mixer.keys, mixer.clues
    two = w << _INDEX_BITS | n
    keys[0], keys[1], keys[4] = w, n, activity
    keys[2], keys[3] = _hashed(two), _hashed((two << _INDEX_BITS | ne) << _INDEX_BITS | nw)
    stage = depth = ZERO
    while stage >= 0:
        for i in range(CLUES - 1):
            keys[CONTEXTS + i] = 8 * depth + (_REFUSED if kind == _REFUSED else activity)
        keys[CONTEXTS + CLUES - 1] = 8 * depth + kind
        distances = distances_of(stages, stage, model.guess)
        simd.store(clues, 0, softened(distances, scale))
        simd.store(clues, LANES, softened(distances, 8 * scale))
        simd.store(clues, 2 * LANES, sides_of(stages, stage, w))
        simd.store(clues, 3 * LANES, sides_of(stages, stage, n))
        simd.store(clues, 4 * LANES, sides_of(stages, stage, ne))
        simd.store(clues, 5 * LANES, sides_of(stages, stage, nw))
        simd.store(clues, 6 * LANES, sides_of(stages, stage, ww) + sides_of(stages, stage, nn))
        simd.store(clues, 7 * LANES, sides_of(stages, stage, recalled))
        predict(mixer, stage, len(stages.exits) | 1)
        splits, exits = stages.turns[np.uint32(stage), SPLIT], stages.exits[np.uint32(stage)]
        errors, lane = simd.splat(0), ZERO + 1
        while exits[np.uint32(lane)] == 0:
            chance = chance_of(mixer, lane)
            turn = code_bit(coder, chance, int(index >= splits[np.uint32(lane)]))
            errors = simd.where(simd.lane_numbers() == lane, (turn << 16) - chance, errors)
            lane = 2 * lane + turn
        learn(mixer, errors)
        stage, depth = np.int64(exits[np.uint32(lane)]), min(depth + 1, 2)
    return ~stage
