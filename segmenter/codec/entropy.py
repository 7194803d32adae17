"""The one entropy coder: binary, arithmetic and adaptive, in integers alone.

Every `code_*` function works in both directions. An encoder writes the value that it is given and
returns it; a decoder ignores that argument and returns what it reads. So each model is written
once, and its two sides cannot drift apart. Any bytes decode to something, and reading past the end
yields zeros, so a decoder need only check the values that come out.
"""

from typing import NamedTuple

import numpy as np

from ..jit import ZERO, kernel

CERTAIN = 1 << 16
"""Chances are fractions of this, and never reach it or 0."""

_LOW, _RANGE, _POSITION, _DECODING = range(4)
_WINDOW_BITS = 56
_REFILL_BITS = 32
_KEPT_BITS = _WINDOW_BITS - _REFILL_BITS

# A cell is an int32 that learns one binary decision: the chance of a 1, then its age. Young cells
# move fast.
CHANCE_BITS, AGE_BITS = 22, 5
OLDEST = (1 << AGE_BITS) - 1
_RATES = np.array([2 * CERTAIN // (3 + 2 * age + age**4 // 2048) for age in range(OLDEST + 1)])

# A number is its bit length in unary, then the bits under its leading 1. The first is modelled.
MAX_NUMBER_BITS = 24
NUMBER_CELLS = 2 * MAX_NUMBER_BITS


class Coder(NamedTuple):
    """One stream of bytes, being written or read."""

    state: np.ndarray
    data: np.ndarray


def encoder(capacity: int) -> Coder:
    """A coder with room for `capacity` bytes. Room that is not used costs no memory."""
    return Coder(np.array([0, 1 << _WINDOW_BITS, 0, 0]), np.empty(capacity + 64, np.uint8))


def decoder(stream: bytes) -> Coder:
    """A coder that reads `stream`."""
    width = _WINDOW_BITS // 8
    window = int.from_bytes(stream[:width].ljust(width, b"\0"))
    return Coder(np.array([window, 1 << _WINDOW_BITS, width, 1]), np.array(bytearray(stream)))


def finish(coder: Coder) -> bytes:
    """The shortest bytes that decode to what an encoder was given."""
    low, span, position, _ = coder.state.tolist()
    if position > len(coder.data):
        raise OverflowError("the entropy coder was given too little room")
    spare_bits = span.bit_length() - 1
    roundest = -(-low >> spare_bits) << spare_bits
    value = (int.from_bytes(coder.data[:position].tobytes()) << _WINDOW_BITS) + roundest
    return value.to_bytes(position + _WINDOW_BITS // 8).rstrip(b"\0")


def fresh_cells(*shape: int) -> np.ndarray:
    """Cells that know nothing yet."""
    return np.full(shape, 1 << (CHANCE_BITS + AGE_BITS - 1), np.int32)


@kernel(inner=True)
def is_decoding(coder: Coder) -> bool:
    return coder.state[_DECODING] != 0


@kernel(counted=False)
def _refill(coder: Coder) -> None:
    state, data = coder
    low, position = state[_LOW], state[_POSITION]
    if is_decoding(coder):
        for at in range(position, position + _REFILL_BITS // 8):
            low = (low << 8) + (data[at] if at < len(data) else 0)
    elif position + _REFILL_BITS // 8 <= len(data):
        carry, at = low >> _KEPT_BITS, position + _REFILL_BITS // 8
        while carry != 0 or at > position:
            at -= 1
            carry += data[at] if at < position else 0
            data[at] = carry & 255
            carry >>= 8
        low = (low & ((1 << _KEPT_BITS) - 1)) << _REFILL_BITS
    state[_LOW], state[_POSITION] = low, position + _REFILL_BITS // 8
    state[_RANGE] <<= _REFILL_BITS


@kernel(inner=True)
def code_bit(coder: Coder, chance: int, bit: int) -> int:
    """Code a bit that is 1 with this `chance`."""
    state = coder.state
    split = (state[_RANGE] >> 16) * chance
    if is_decoding(coder):
        bit = 1 if state[_LOW] < split else 0
        state[_LOW] -= 0 if bit else split
    else:
        state[_LOW] += 0 if bit else split
    state[_RANGE] = split if bit else state[_RANGE] - split
    if state[_RANGE] < 1 << _KEPT_BITS:
        _refill(coder)
    return bit


@kernel(inner=True)
def code_flag(coder: Coder, cells: np.ndarray, at: int, bit: int) -> int:
    """Code a bit with `cells[at]`, which learns from it."""
    cell = cells[np.uint32(at)]
    chance, age = cell >> AGE_BITS, cell & OLDEST
    bit = code_bit(coder, (chance >> (CHANCE_BITS - 16)) | 1, bit)
    chance += (((bit << CHANCE_BITS) - bit - chance) * _RATES[age]) >> 16
    cells[np.uint32(at)] = (chance << AGE_BITS) + age + (age < OLDEST)
    return bit


@kernel(inner=True)
def code_number(coder: Coder, cells: np.ndarray, at: int, number: int) -> int:
    """Code a number from 0 to 2**MAX_NUMBER_BITS - 1 with the NUMBER_CELLS cells from `at`."""
    length = 0
    while code_flag(coder, cells, at + 2 * length, int(number >> length != 0)):
        length += 1
        if length == MAX_NUMBER_BITS:
            break
    if length < 2:
        return length
    value = 2 + code_flag(coder, cells, at + 2 * length - 1, (number >> (length - 2)) & 1)
    for place in range(length - 3, -1, -1):
        value = 2 * value + code_bit(coder, CERTAIN // 2, (number >> place) & 1)
    return value


@kernel(counted=False)
def _code_integers(coder: Coder, cells: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(values)):
        magnitude = code_number(coder, cells, ZERO, abs(values[i]))
        negative = magnitude and code_flag(coder, cells, ZERO + NUMBER_CELLS, int(values[i] < 0))
        values[i] = -magnitude if negative else magnitude


def code_integers(coder: Coder, values: np.ndarray) -> np.ndarray:
    """Code an array of small signed integers with a model of its own."""
    coded = np.array(values, np.int64, order="C")
    _code_integers(coder, fresh_cells(NUMBER_CELLS + 1), coded.reshape(-1))
    return coded
