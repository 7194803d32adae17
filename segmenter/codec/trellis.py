"""Trellis-coded quantization: a vector quantizer whose vectors are whole rows of coefficients.

Two scalar quantizers take turns. One has the even multiples of the step; the other has the odd
multiples and zero. A state machine, driven by the parity of each index, says which is next. The
sequences that it allows fill space more evenly than a grid does, and the Viterbi algorithm finds
the cheapest. Marcellin and Fischer, 1990, with one of Ungerboeck's codes.
"""

from typing import Any

import numpy as np

from ..jit import kernel, simd
from ..jit.simd import LANES

# There are 32 states, two vectors' worth; 256 would save only a further 0.1% of the bytes.
_FEEDBACK, _PARITY_TAPS = 0o45 >> 1, 0o10 >> 1
_EVEN, _ODD = np.arange(2)


@kernel(inner=True)
def next_state(state: int, index: int) -> int:
    """The state after `index`. Odd states use the odd quantizer."""
    return (state >> 1) ^ (-(state & 1) & _FEEDBACK) ^ (-(index & 1) & _PARITY_TAPS)


@kernel(inner=True)
def level_of(index: int, odd: int) -> int:
    """The multiple of the step that an index from 0 up stands for."""
    return 2 * index - (odd if index else 0)


@kernel(inner=True)
def _arriving(low: Any, high: Any, odd: int, parity: int) -> Any:
    """The totals of the states that `parity` leads from: to `low` if even, to `high` if `odd`."""
    taps = ((odd * _FEEDBACK) ^ (parity * _PARITY_TAPS)) % LANES
    return simd.shuffle(low, high, ((simd.lane_numbers() ^ taps) << 1) + odd)


@kernel(counted=False)
def search(costs: np.ndarray, choices: np.ndarray, path: np.ndarray) -> None:
    """The cheapest way from state 0 through `costs[i, 2 * odd + parity]`, as a `path` of columns.

    `choices` is room for a number a row.
    """
    high = simd.splat(np.inf)
    low = simd.where(simd.lane_numbers() == 0, 0.0, high)
    for i in range(len(costs)):
        a = _arriving(low, high, _EVEN, _EVEN) + costs[i, 0]
        b = _arriving(low, high, _EVEN, _ODD) + costs[i, 1]
        c = _arriving(low, high, _ODD, _EVEN) + costs[i, 2]
        d = _arriving(low, high, _ODD, _ODD) + costs[i, 3]
        low, high = simd.minimum(a, b), simd.minimum(c, d)
        choices[i] = simd.bits(b < a) | (simd.bits(d < c) << LANES)
    best = simd.least(simd.minimum(low, high))
    state = simd.lowest_bit(simd.bits(low == best) | (simd.bits(high == best) << LANES))
    for i in range(len(costs) - 1, -1, -1):
        odd, parity = state // LANES, (choices[i] >> state) & 1
        path[i] = 2 * odd + parity
        state = 2 * (state ^ (-odd & _FEEDBACK) ^ (-parity & _PARITY_TAPS)) + odd
