"""Coding one band of a stripe: predict each coefficient's class, quantize the row, write it.

A network looks at the rows above, the bands before and the low band. It runs on a whole row at
once, so it cannot see the two coefficients to the left; instead it says how much they will count.
The class that results picks the adaptive cells. Where all is quiet, one flag can skip 16 zeros.
"""

from typing import NamedTuple

import numpy as np

from ..jit import ZERO, kernel, simd
from ..jit.simd import LANES
from .entropy import MAX_NUMBER_BITS, NUMBER_CELLS, Coder, code_flag, code_number, is_decoding
from .neighbourhood import (
    ACTIVITY_TAPS,
    LARGEST,
    LEFT,
    MAGNITUDES,
    QUIET_TAPS,
    TOP,
    gather_inputs,
    magnitude_sum,
)
from .network import Network, evaluate, new_scratch
from .trellis import level_of, next_state, search

CLASSES = 64
LEANINGS = 16
"""How strongly a sign is expected, in quarters of log odds."""
ACTIVITIES = 16
ACTIVITY_CLASSES = np.searchsorted(
    (1, 2, 4, 6, 9, 13, 18, 25, 35, 48, 66, 90, 125, 175, 255), np.arange(256), side="right"
)
"""By the sum of a run's telling inputs, in 16ths."""
SIGN_CELLS = 2 * CLASSES * NUMBER_CELLS
SKIP_CELLS = SIGN_CELLS + 3 * LEANINGS
CELLS = SKIP_CELLS + 2 * ACTIVITIES
PRICED_INDICES = 64
_PREDICTIONS = 6
_ENERGY_OF_FLAGS = 3e-4  # what a band's flags cost, in squared steps a coefficient
_ENERGY_OF_A_SPECK = 8  # a lone star in a black sky is kept, whatever the flags cost
_LIKELY_ZERO = 1.3  # steps
_MAX_STEPS = float(2**MAX_NUMBER_BITS)


class Band(NamedTuple):
    """One band of one channel of a stripe."""

    original: np.ndarray
    """(rows, width) coefficients. A decoder does not read them."""
    rebuilt: np.ndarray
    """Zeros, which become what the decoder makes of them."""
    step: int
    planes: np.ndarray
    features: np.ndarray
    """The band's own plane among `planes`."""
    offsets: np.ndarray
    """Of each tap within `planes`, for the first coefficient."""


class Prices(NamedTuple):
    """What the encoder takes bits to cost, in squared steps."""

    indices: np.ndarray
    """(CLASSES, 2, PRICED_INDICES)"""
    signs: np.ndarray
    """(3, LEANINGS, 2): by level, for going against the leaning and with it."""
    least_worth_coding: float
    """A quiet run whose coefficients are all under this many steps is skipped."""


class Row(NamedTuple):
    """Room for the work on one row. Entries are packed: skipped runs have none."""

    starts: np.ndarray
    predictions: np.ndarray
    costs: np.ndarray
    candidates: np.ndarray
    path: np.ndarray
    choices: np.ndarray
    scratch: np.ndarray


def new_row(width: int) -> Row:
    runs = -(-width // LANES)
    return Row(
        np.empty(runs, np.int64),
        np.empty((runs, _PREDICTIONS, LANES), np.int32),
        np.empty((width, 4), np.float32),
        np.empty((width, 4), np.int32),
        np.empty(width, np.uint8),
        np.empty(width, np.int64),
        new_scratch(),
    )


@kernel(inner=True)
def _class_of(predictions: np.ndarray, lane: int, left: int, further: int) -> int:
    lift = (predictions[1, lane] * abs(left) + predictions[2, lane] * abs(further)) >> 5
    return min(max(((predictions[0, lane] + lift) >> 6) + 28, 0), CLASSES - 1)


@kernel(inner=True)
def _leaning_of(predictions: np.ndarray, lane: int, left: int, further: int) -> int:
    """The log odds, in 256ths, that the coefficient is positive."""
    lift = (predictions[4, lane] * left + predictions[5, lane] * further) >> 5
    return predictions[3, lane] + lift


@kernel(inner=True)
def _strength(leaning: int) -> int:
    return min(abs(leaning) >> 6, LEANINGS - 1)


def is_worth_coding(original: np.ndarray, step: int, prices: Prices) -> bool:
    """Whether a whole band holds enough to pay for its flags."""
    least = min(_ENERGY_OF_FLAGS * original.size, _ENERGY_OF_A_SPECK)
    return _excess_energy(original, step, prices.least_worth_coding) > least


@kernel(counted=False, fastmath=True)
def _excess_energy(original: np.ndarray, step: int, threshold: float) -> float:
    scale, floor, total = np.float32(1 / step), np.float32(threshold**2), 0.0
    for row in original:
        excess = np.float32(0)
        for x in range(len(row)):
            excess += max((np.float32(row[x]) * scale) ** 2 - floor, np.float32(0))
        total += float(excess)
    return total


@kernel(counted=False)
def code_band(
    coder: Coder, cells: np.ndarray, band: Band, network: Network, prices: Prices, row: Row
) -> None:
    """Encode or decode `band`, and fill in its features and its rebuilt coefficients."""
    (rows, width), scratch = band.rebuilt.shape, row.scratch
    least_worth_coding = prices.least_worth_coding * band.step
    telling = band.offsets[-ACTIVITY_TAPS:]
    for y in range(rows):
        runs, skipped = ZERO, ZERO + 1
        for start in range(0, width, LANES):
            place = y * band.planes.shape[3] + start
            if magnitude_sum(band.planes, place, band.offsets, QUIET_TAPS):
                skipped = 0
            else:
                total = magnitude_sum(band.planes, place, telling, ACTIVITY_TAPS)
                largest = 0
                if not is_decoding(coder):
                    for value in band.original[y, start : start + LANES]:
                        largest = max(largest, abs(value))
                # The total is negative only where a damaged low band has overflowed.
                activity = ACTIVITY_CLASSES[min(max(total >> 4, 0), len(ACTIVITY_CLASSES) - 1)]
                at = SKIP_CELLS + 2 * activity + skipped
                skipped = code_flag(coder, cells, at, int(largest < least_worth_coding))
            if not skipped:
                gather_inputs(band.planes, place, band.offsets, scratch)
                at = evaluate(network.widths, network.weights, scratch)
                for k in range(_PREDICTIONS):
                    simd.store(row.predictions[runs], LANES * k, simd.load(scratch, at + LANES * k))
                row.starts[runs] = start
                runs += 1
        if runs and not is_decoding(coder):
            count = _price_row(band.original[y], band.step, prices, row, runs)
            search(row.costs[:count], row.choices, row.path)
        _code_row(coder, cells, band, y, row, runs)


@kernel(inner=True)
def _price_row(original: np.ndarray, step: int, prices: Prices, row: Row, runs: int) -> int:
    """For each coefficient, quantizer and parity: the best index, and its error plus its bits."""
    i = left = further = ZERO
    for run in range(runs):
        start, predictions = row.starts[run], row.predictions[run]
        if run and start != row.starts[run - 1] + LANES:
            left = further = ZERO
        for lane in range(min(LANES, len(original) - start)):
            value = original[np.uint64(start + lane)] * (1 / step)
            size = min(abs(value), _MAX_STEPS)
            kind = _class_of(predictions, lane, left, further)
            leaning = _leaning_of(predictions, lane, left, further)
            strength, agrees = _strength(leaning), int((leaning < 0) == (value < 0))
            for odd in range(2):
                table = prices.indices[kind, odd]
                below = int(size + odd) >> 1
                for index in (below, below + 1):
                    level = level_of(index, odd)
                    cost = (size - level) ** 2 + table[min(index, PRICED_INDICES - 1)]
                    if index:
                        cost += prices.signs[min(level, 3) - 1, strength, agrees]
                    column = 2 * odd + (index & 1)
                    row.costs[i, column], row.candidates[i, column] = cost, index
                if size * size + table[0] < row.costs[i, 2 * odd]:
                    row.costs[i, 2 * odd], row.candidates[i, 2 * odd] = size * size + table[0], 0
            # The neighbours are not yet quantized, so what they will be is a guess.
            guess = MAGNITUDES[min(int(size + 0.5), LARGEST)] * np.int64(size > _LIKELY_ZERO)
            left, further = -guess if value < 0 else guess, left
            i += 1
    return i


@kernel(inner=True)
def _code_row(coder: Coder, cells: np.ndarray, band: Band, y: int, row: Row, runs: int) -> None:
    original, rebuilt, features = band.original[y], band.rebuilt[y], band.features[TOP + y, LEFT:]
    i = left = further = state = ZERO
    for run in range(runs):
        start, predictions = row.starts[run], row.predictions[run]
        if run and start != row.starts[run - 1] + LANES:
            left = further = ZERO
        for lane in range(min(LANES, len(rebuilt) - start)):
            x, odd, feature = np.uint64(start + lane), state & 1, ZERO
            index = ZERO if is_decoding(coder) else np.int64(row.candidates[i, row.path[i]])
            at = (2 * _class_of(predictions, lane, left, further) + odd) * NUMBER_CELLS
            index = code_number(coder, cells, at, index)
            if index:
                level, leaning = level_of(index, odd), _leaning_of(predictions, lane, left, further)
                at = SIGN_CELLS + (min(level, 3) - 1) * LEANINGS + _strength(leaning)
                agrees = code_flag(coder, cells, at, int((leaning < 0) == (original[x] < 0)))
                sign = 1 - 2 * ((leaning < 0) == agrees)
                magnitude = np.int64(MAGNITUDES[min(level, LARGEST)])
                feature = sign * magnitude
                features[x] = (feature & 65535) | (magnitude << 16)
                rebuilt[x] = sign * level * band.step
            left, further, state = feature, left, next_state(state, index)
            i += 1
