"""One zlib stream from several, so that the strips of a large picture are deflated at once.

libdeflate always ends its stream. For another to follow, the last block must lose its final flag
and be padded to a whole byte, and only a walk through the codes (RFC 1951) finds those two bits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64 as u64

from ..jit import ZERO, kernel

_ADLER_MODULUS = 65521
_LENGTHS_ORDER = np.array([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15])
_FIXED_LENGTHS = np.repeat([8, 9, 7, 8, 5], [144, 112, 24, 8, 32])
# A table's entry is the bits that a symbol takes, with one of these flags or its number << 8.
_IS_MATCH, _IS_END = 64, 128
_MATCH_BITS = np.repeat([0, 1, 2, 3, 4, 5, 0], [8, 4, 4, 4, 4, 4, 3])
_LITERALS = np.concatenate([np.zeros(256, int), [_IS_END], _MATCH_BITS + _IS_MATCH])
_DISTANCES = np.maximum(np.arange(32) // 2 - 1, 0)
_NUMBERED = np.arange(19) << 8


class Piece(NamedTuple):
    blocks: memoryview  # none of them final, and ending on a whole byte
    checksum: int
    size: int  # of the data before it was deflated


def open_ended(stream: bytes, size: int) -> Piece:
    """A zlib stream that libdeflate has just made of `size` bytes, ready to be joined."""
    blocks = np.append(np.frombuffer(stream, np.uint8)[2:-4], np.zeros(8, np.uint8))
    tables, lengths = np.zeros((2, 1 << 15), np.uint16), np.zeros(320, np.int64)
    meanings = _LITERALS.copy(), _DISTANCES.copy(), _NUMBERED.copy()
    start, stop = _last_block(blocks, *tables, lengths, *meanings)
    blocks[start >> 3] ^= 1 << (start & 7)
    # An empty stored block: three zero bits, zeros up to a whole byte, its length and the inverse.
    end = (stop + 3 + 7) // 8 + 4
    blocks[end - 2 : end] = 255
    return Piece(blocks[:end].data, int.from_bytes(stream[-4:]), size)


def join(pieces: Sequence[Piece]) -> bytes:
    """The zlib stream of all the pieces' data."""
    low, high = 1, 0
    for _, checksum, size in pieces:
        high = (high + (checksum >> 16) + size * (low - 1)) % _ADLER_MODULUS
        low = (low + (checksum & 0xFFFF) - 1) % _ADLER_MODULUS
    ending = b"\x03\0" + (high << 16 | low).to_bytes(4)  # an empty final block, and the checksum
    return b"".join([b"\x78\x9c", *(piece.blocks for piece in pieces), ending])


@kernel(inner=True)
def _peek(data: np.ndarray, at: int) -> int:
    """At least 56 bits from bit `at` on. This compiles to one load."""
    word = u64(0)
    for i in range(8):
        word |= u64(data[u64(at >> 3) + u64(i)]) << u64(8 * i)
    return int(np.int64(word >> u64(at & 7)))


@kernel(counted=False)
def _fill_table(lengths: np.ndarray, meanings: np.ndarray, table: np.ndarray) -> int:
    """Index a canonical Huffman code by the next bits of the stream. Returns the mask for them."""
    longest = code = 0
    for length in lengths:
        longest = max(longest, length)
    for length in range(1, longest + 1):
        upper = table[1 << length - 1 :]
        for i in range(1 << length - 1):
            upper[i] = table[i]
        for symbol in range(len(lengths)):
            if lengths[symbol] == length:
                table[code] = meanings[symbol] + length
                bit = 1 << length - 1  # codes are stored backwards, so they count up from the top
                while code & bit:
                    code, bit = code ^ bit, bit >> 1
                code |= bit
    return (1 << longest) - 1


@kernel(counted=False)
def _last_block(
    data: np.ndarray,
    literal_table: np.ndarray,
    distance_table: np.ndarray,
    lengths: np.ndarray,
    literals: np.ndarray,
    distances: np.ndarray,
    numbered: np.ndarray,
) -> tuple[int, int]:
    """The bits at which the final block of a sound deflate stream starts and stops."""
    at = start = header = ZERO
    while not header & 1:
        start, header = at, _peek(data, at)
        if header & 6 == 0:  # stored
            at = at + 3 + 7 & -8
            at += 32 + 8 * (_peek(data, at) & 0xFFFF)
            continue
        if header & 2:  # fixed codes
            at, split, count = at + 3, 288, 320
            for i in range(count):
                lengths[i] = _FIXED_LENGTHS[i]
        else:
            split, listed = 257 + (header >> 3 & 31), 4 + (header >> 13 & 15)
            count = split + 1 + (header >> 8 & 31)
            for i in range(19):
                length = _peek(data, at + 17 + 3 * i) & 7 if i < listed else 0
                lengths[_LENGTHS_ORDER[i]] = length
            at += 17 + 3 * listed
            mask, filled = _fill_table(lengths[:19], numbered, literal_table), 0
            while filled < count:
                entry = np.int64(literal_table[_peek(data, at) & mask])
                length, at, repeats = entry >> 8, at + (entry & 63), 1
                if length > 15:
                    extra = 7 if length == 18 else length - 14
                    repeats = (11 if length == 18 else 3) + (_peek(data, at) & (1 << extra) - 1)
                    length, at = lengths[filled - 1] if length == 16 else 0, at + extra
                for i in range(repeats):
                    lengths[filled + i] = length
                filled += repeats
        literal_mask = _fill_table(lengths[:split], literals, literal_table)
        distance_mask = _fill_table(lengths[split:count], distances, distance_table)
        entry, word = np.int64(0), _peek(data, at)
        while entry < _IS_END:
            # The look-up does not wait for this load, and nothing branches on a symbol's kind.
            fresh, entry = _peek(data, at), np.int64(literal_table[u64(word & literal_mask)])
            taken = entry & 63
            taken += distance_table[u64(fresh >> taken & distance_mask)] & -(entry >> 6 & 1)
            at, word = at + taken, fresh >> taken
            if taken > 56 - 15:
                word = _peek(data, at)
    return start, at
