"""Equal rows, found by hashing: many times quicker than `np.unique` along an axis."""

import numpy as np

from ..jit import kernel


def distinct_rows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of each distinct row's first use, in order, and each row's place in that list."""
    words = np.add(points, 0.0, dtype=np.float64, order="C").view(np.uint64)  # -0.0 becomes 0.0
    table = np.full(2 << len(points).bit_length(), -1, np.int32)
    firsts, places = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    return firsts[: _look_up(words, table, firsts, places)], places


@kernel
def _look_up(words: np.ndarray, table: np.ndarray, firsts: np.ndarray, places: np.ndarray) -> int:
    count = 0
    for row in range(len(words)):
        mixed = np.uint64(0)
        for axis in range(words.shape[1]):
            mixed ^= words[row, axis]
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(mixed >> np.uint64(32))
        same = False
        while not same:
            slot = (slot + 1) & (len(table) - 1)
            if table[slot] < 0:
                table[slot], firsts[count] = count, row
                count += 1
            same = True
            for axis in range(words.shape[1]):
                same &= words[row, axis] == words[firsts[table[slot]], axis]
        places[row] = table[slot]
    return count
