"""The chances of a stage's turns, by logistic regression that is learnt as the bits go by.

Each context has a line of votes in log odds, one for each turn of the stage. Each clue
adds its own value times a weight. Votes and weights then move against the error, and a vote that
has moved far slows down. A line is one vector and one cache line, so that all the turns of a stage
cost about as much as one would.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..jit import kernel, simd
from ..jit.simd import LANES

# Tuned on the training photos as palettes and as blocks, and on drawn text and charts.
_FIRST_RATES = np.array([4000, 4000, 1600, 3200, 800])
_FIRST_WEIGHTS = np.array([7, 2, 4, 2, 2, 0, 1, 4]) << 13
_WEIGHT_SHIFTS = np.array([10, 13, 11, 11, 11, 11, 11, 8])
CONTEXTS, CLUES = len(_FIRST_RATES), len(_FIRST_WEIGHTS)
WEIGHT_SETS = 24
UNIT_CLUE = 64

# 65536 / (1 + e^x) for x = 0, 0.5, ..., 11. Log odds are in 256ths, and lie between these knots.
_KNOTS = (32768, 24743, 17625, 11955, 7812, 4971, 3108, 1921, 1179, 720, 439, 267, 162, 98, 60, 36,
          22, 13, 8, 5, 3, 2, 1)  # fmt: skip
_MAX_ODDS = 128 * (len(_KNOTS) - 1) - 1

# A lane of a line is a vote and then its rate, both in 4096ths. No turn has lane 0, so that names
# the line's owner. Weights are in 65536ths.
_RATE_BITS = 14
_MAX_VOTE = 1 << 16
_MAX_WEIGHT = 1 << 19


def _chances() -> np.ndarray:
    knots = np.array(_KNOTS)
    knot, part = np.divmod(np.arange(_MAX_ODDS + 1), 128)
    against = (knots[knot] * (128 - part) + knots[knot + 1] * part) >> 7
    return np.concatenate([against[:0:-1], 65536 - against]).astype(np.uint16)


_CHANCES = _chances()


class Mixer(NamedTuple):
    lines: np.ndarray
    regions: np.ndarray
    """For each context: its first line, and a mask that counts its lines."""
    weights: np.ndarray
    """For each clue, WEIGHT_SETS lines."""
    keys: np.ndarray
    """For the caller to fill: each context, as up to 24 bits, then each clue's set of weights."""
    clues: np.ndarray
    """Likewise: a vector for each clue."""
    places: np.ndarray
    odds: np.ndarray


def new_mixer(line_bits: Sequence[int]) -> Mixer:
    """A mixer that has seen nothing, and has 2**line_bits[i] lines for context i."""
    sizes = 1 << np.array(line_bits)
    regions = np.column_stack([sizes.cumsum() - sizes, sizes - 1])
    lines, weights = _zero_lines(sizes.sum()), _zero_lines(CLUES * WEIGHT_SETS)
    weights.reshape(CLUES, -1)[:] = _FIRST_WEIGHTS[:, None]
    keys, places = np.zeros((2, CONTEXTS + CLUES), np.int64)
    return Mixer(lines, regions, weights, keys, _zero_lines(CLUES), places, _zero_lines(1))


def _zero_lines(count: int) -> np.ndarray:
    return simd.aligned(LANES * count, np.int32, np.zeros)


@kernel(inner=True)
def predict(mixer: Mixer, stage: int, stride: int) -> None:
    """Find the odds of each turn of `stage`, from the keys and the clues.

    `stride` is odd and at least the number of stages, so that small keys never share a line.
    """
    lines, votes, weighed = mixer.lines, simd.splat(0), simd.splat(0)
    for i in range(CONTEXTS):
        key, first, mask = mixer.keys[i], mixer.regions[i, 0], mixer.regions[i, 1]
        at, owner = LANES * (first + ((key * stride + stage) & mask)), key + 1
        # A line starts afresh when another context takes it.
        fresh = simd.where(simd.lane_numbers() == 0, owner, _FIRST_RATES[i])
        line = simd.where(simd.splat(lines[np.uint64(at)]) == owner, simd.load(lines, at), fresh)
        simd.store(lines, at, line)
        mixer.places[i] = at
        votes += line >> _RATE_BITS
    for i in range(CLUES):
        at = mixer.places[CONTEXTS + i] = LANES * (WEIGHT_SETS * i + mixer.keys[CONTEXTS + i])
        weighed += simd.load(mixer.weights, at) * simd.load(mixer.clues, LANES * i)
    simd.store(mixer.odds, 0, _within((votes + (weighed >> 10)) >> 4, _MAX_ODDS) + _MAX_ODDS)


@kernel(inner=True)
def chance_of(mixer: Mixer, lane: int) -> Any:
    """That the turn in `lane` is to the right."""
    return np.int64(_CHANCES[np.uint32(mixer.odds[np.uint32(lane)])])


@kernel(inner=True)
def learn(mixer: Mixer, errors: Any) -> None:
    """`errors` has each turn that was taken minus its chance, and 0 in the other lanes."""
    for i in range(CONTEXTS):
        line = simd.load(mixer.lines, mixer.places[i])
        rate = line & (1 << _RATE_BITS) - 1
        step = (errors * rate + 32768) >> 16
        vote = _within((line >> _RATE_BITS) + step, _MAX_VOTE)
        rate -= (simd.maximum(step, 0 - step) * rate) >> _RATE_BITS - 1
        simd.store(mixer.lines, mixer.places[i], (vote << _RATE_BITS) + rate)
    for i in range(CLUES):
        at, shift = mixer.places[CONTEXTS + i], _WEIGHT_SHIFTS[i]
        step = (errors * simd.load(mixer.clues, LANES * i) + (1 << shift - 1)) >> shift
        simd.store(mixer.weights, at, _within(simd.load(mixer.weights, at) + step, _MAX_WEIGHT))


@kernel(inner=True)
def _within(values: Any, limit: int) -> Any:
    return simd.minimum(simd.maximum(values, -limit), limit)
