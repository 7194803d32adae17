"""One chance for a bit out of several contexts, by logistic regression learnt as the bits go by.

Contexts are hashed into one table. Each holds a vote in log odds; the votes are added, and each
then moves against the error. A vote that has been wrong less often moves further.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .entropy import Coder, code_bit

CONTEXTS = 8

# 65536 / (1 + e^x) for x = 0, 0.5, ..., 11. Log odds are in 256ths, and lie between these knots.
_KNOTS = (32768, 24743, 17625, 11955, 7812, 4971, 3108, 1921, 1179, 720, 439, 267, 162, 98, 60, 36,
          22, 13, 8, 5, 3, 2, 1)  # fmt: skip
_MAX_ODDS = 128 * (len(_KNOTS) - 1) - 1

# A cell is an int32: its vote in 1024ths (16 bits), its age (8), and its owner's top bits (8).
_OLDEST = 255
_MAX_VOTE = 32767
_SURPRISE = 8192  # only an error above this ages a cell
_LEAST_RATE = 16


def _chances() -> np.ndarray:
    knots = np.array(_KNOTS)
    knot, part = np.divmod(np.arange(_MAX_ODDS + 1), 128)
    against = (knots[knot] * (128 - part) + knots[knot + 1] * part) >> 7
    return np.concatenate([against[:0:-1], 65536 - against]).astype(np.uint16)


_CHANCES = _chances()


class Mixer(NamedTuple):
    cells: np.ndarray
    rates: np.ndarray
    hashes: np.ndarray
    """The contexts of the next bit, for the caller to fill with `hashed` values."""


def new_mixer(table_bits: int, first_rates: tuple[int, ...]) -> Mixer:
    """A mixer that knows nothing, and whose contexts begin to learn at these rates."""
    rates = _LEAST_RATE + 4 * np.array(first_rates)[:, None] // (4 + np.arange(_OLDEST + 1))
    cells = np.zeros(1 << table_bits, np.int32)
    return Mixer(cells, rates.astype(np.int32), np.zeros(CONTEXTS, np.uint32))


@kernel(inner=True)
def hashed(seed: int, value: int) -> int:
    """32 bits that stand for `value` in the context `seed`."""
    product = ((seed + value + 1) * 0x2C9277B5) & 0xFFFFFFFF
    return product ^ (product >> 15)


@kernel(inner=True)
def code_mixed(coder: Coder, mixer: Mixer, bit: int) -> int:
    """Code a bit in the contexts `mixer.hashes`."""
    cells, rates, hashes = mixer
    mask = np.uint32(len(cells) - 1)
    total = 0
    for i in range(CONTEXTS):
        at, owner = hashes[i] & mask, np.int64(hashes[i]) >> 24
        # A cell starts afresh when another context takes it.
        cell = cells[at] if cells[at] & 255 == owner else owner
        total += int(cell >> 16)
        cells[at] = cell
    chance = np.int64(_CHANCES[min(max(total >> 2, -_MAX_ODDS), _MAX_ODDS) + _MAX_ODDS])
    bit = code_bit(coder, chance, bit)
    error = (bit << 16) - chance
    surprised = abs(error) > _SURPRISE
    for i in range(CONTEXTS):
        at = hashes[i] & mask
        cell = cells[at]
        age = (cell >> 8) & 255
        vote = (cell >> 16) + ((error * rates[i, age] + 32768) >> 16)
        vote = min(max(vote, -_MAX_VOTE), _MAX_VOTE)
        cells[at] = (vote << 16) + (cell & 65535) + ((surprised & (age < _OLDEST)) << 8)
    return bit
