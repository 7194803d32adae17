"""Equal rows, found by hashing: many times quicker than `np.unique` along an axis."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..progress import checkpoint


class Merged(NamedTuple):
    """The different rows that have any weight, in the order in which they first appear."""

    indices: np.ndarray
    weights: np.ndarray
    places: np.ndarray
    """For every row of the input, which of them it is; -1 for a row of no weight."""


def merge_copies(rows: np.ndarray, weights: np.ndarray) -> Merged:
    """Add up the weights of the equal rows of an (n, d) array."""
    kept = np.flatnonzero(weights)
    places = np.full(len(rows), -1)
    firsts, places[kept] = distinct_rows(rows[kept])
    return Merged(kept[firsts], np.bincount(places[kept], weights[kept]), places)


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of each distinct row's first use, in order, and each row's place in that list."""
    halves = np.add(rows, 0.0, dtype=np.float64, order="C").view(np.float32)  # -0.0 becomes 0.0
    places = number_cells(halves, 0.0, len(rows))
    assert places is not None
    return np.flatnonzero(np.diff(np.maximum.accumulate(places), prepend=-1)), places


def number_cells(points: np.ndarray, step: float, limit: int) -> np.ndarray | None:
    """Number the lattice cells of float32 points as they appear; None if more than `limit` do.

    With a `step` of 0, only equal points share a cell.
    """
    checkpoint()
    slots = 1 << (2 * min(limit, len(points))).bit_length()
    keys, numbers = np.zeros(slots, np.uint64), np.empty(slots, np.int32)
    cells = np.empty(len(points), np.int32)
    fits = _hash_cells(points, points.view(np.int32), step, limit, keys, numbers, cells)
    return cells if fits else None


@kernel
def _hash_cells(
    points: np.ndarray,
    bits: np.ndarray,
    step: float,
    limit: int,
    keys: np.ndarray,
    numbers: np.ndarray,
    cells: np.ndarray,
) -> bool:
    """Cells are told apart by a 64-bit hash of their coordinates, or of the points' own bits."""
    per_step = 1 / step
    last_slot = np.uint64(len(keys) - 1)
    count = 0
    for point in range(len(points)):
        key = np.uint64(0xD1B54A32D192ED03)
        for axis in range(points.shape[1]):
            place = np.int64(bits[point, axis])
            if step > 0:
                place = np.int64(np.floor(points[point, axis] * per_step + 0.5))
            key = (key + np.uint64(place)) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(29)
        slot = key & last_slot
        key |= np.uint64(1)  # 0 marks an empty slot
        while keys[slot] != key:
            if keys[slot] == 0:
                if count == limit:
                    return False
                keys[slot], numbers[slot] = key, count
                count += 1
            else:
                slot = (slot + np.uint64(1)) & last_slot
        cells[point] = numbers[slot]
    return True
