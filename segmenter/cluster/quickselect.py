"""Partial sorting for the neighbour index: a weighted quickselect, and the order that it gives."""

from typing import Any

import numpy as np

from ..jit import kernel
from ..threads import map_chunks

_SUBTREE = 1 << 14  # points that one thread sorts by itself


def kd_order(points: np.ndarray, leaf_size: int) -> np.ndarray:
    """The order in which every aligned run of 1, 2, 4, ... leaves is a cell of a k-d tree."""
    count = len(points)
    order, keys = np.arange(count), np.empty(count)

    def halve(span: int, least: int) -> None:
        map_chunks(lambda a, b: _halve(points, order, keys, a, b, span, least), count, span)

    span = 1 << (count - 1).bit_length()
    while span > _SUBTREE:
        halve(span, span // 2)
        span //= 2
    halve(span, leaf_size)
    return order


@kernel(counted=False)
def _halve(
    points: np.ndarray,
    order: np.ndarray,
    keys: np.ndarray,
    start: int,
    stop: int,
    span: int,
    least: int,
) -> None:
    """Split each run of `span` points across its longest side, and so on down to `least`."""
    while span > least:
        for first in range(start, stop - span // 2, span):
            last = min(first + span, stop)
            longest, best_axis = -1.0, 0
            for axis in range(points.shape[1]):
                low, high = np.inf, -np.inf
                for position in range(first, last, (last - first) // 32 + 1):
                    value = points[order[position], axis]
                    low, high = min(low, value), max(high, value)
                if high - low > longest:
                    longest, best_axis = high - low, axis
            for position in range(first, last):
                keys[position] = points[order[position], best_axis]
            select(keys, order, first, last, None, span / 2)
        span //= 2


@kernel(inner=True, counted=False)
def select(
    keys: np.ndarray, items: np.ndarray, start: int, stop: int, weights: Any, need: float
) -> int:
    """Quickselect: bring the least keys whose items weigh `need` to the front, the greatest of
    them last, and return its place. Without `weights` each item weighs 1."""
    while stop - start > 1:
        quarter = (stop - start) // 4
        a, b, c = keys[start + quarter], keys[(start + stop) // 2], keys[stop - 1 - quarter]
        pivot = max(min(a, b), min(max(a, b), c))
        split, tied = start, False
        while split == start:  # if nothing is below the pivot, take what equals it
            for place in range(start, stop):  # swapping always leaves no branch to mispredict
                key, item = keys[place], items[place]
                keys[place], items[place] = keys[split], items[split]
                keys[split], items[split] = key, item
                split += (key < pivot) | (tied & (key == pivot))
            tied = tied or split == start
        if tied:
            while start < split:
                need -= 1.0 if weights is None else weights[items[start]]
                if need <= 0:
                    return start
                start += 1
            continue
        mass = float(split - start)
        if weights is not None:
            mass = 0.0
            for place in range(start, split):
                mass += weights[items[place]]
        if mass >= need:
            stop = split
        else:
            start, need = split, need - mass
    return stop - 1
