"""The xi method of OPTICS: clusters as the valleys of a reachability plot.

It follows Ankerst and others (1999), with the correction of Schubert and Gertz (2018). Step i
goes from bar i to bar i + 1. A valley starts in a falling slope and ends in a rising one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np


@dataclass(frozen=True)
class Plot:
    """Bars in the order of OPTICS."""

    heights: np.ndarray
    widths: np.ndarray
    """The weight of each bar."""
    reached_from: np.ndarray | None
    """The bar of each bar's predecessor, or -1; None leaves out the correction."""


@dataclass
class _Slope:
    first: int
    last: int
    falling: bool
    highest_since: float = 0.0


def find_valleys(
    plot: Plot, xi: float, patience: float, least_size: float
) -> list[tuple[int, int]]:
    """Each valley's first and last bar, by their right ends and then from the inside out.

    A step is steep if the lower bar is at most `1 - xi` of the higher. A slope may go on through
    a weight of `patience` in gentle steps.
    """
    heights = [*plot.heights.tolist(), np.inf]
    weight_before = list(accumulate(plot.widths.tolist(), initial=0.0))
    reached_from = None if plot.reached_from is None else plot.reached_from.tolist()
    valleys = []
    left_walls: list[_Slope] = []
    scanned = 0
    for slope in _slopes(plot, xi, patience):
        ridge = max(heights[scanned : slope.first + 1])
        scanned = slope.last + 1
        left_walls = [
            wall for wall in left_walls if np.inf > ridge <= heights[wall.first] * (1 - xi)
        ]
        for wall in left_walls:
            wall.highest_since = max(wall.highest_since, ridge)
        if slope.falling:
            left_walls.append(slope)
            continue
        for wall in reversed(left_walls):
            if wall.highest_since > heights[slope.last + 1] * (1 - xi):
                break  # and walls further out have seen at least as much
            first, last = _level_rims(heights, wall, slope, xi)
            while reached_from and first < last and heights[first] <= heights[last]:
                if first <= reached_from[last] < last:
                    break
                last -= 1  # it was reached from outside the valley
            size = weight_before[last + 1] - weight_before[first]
            if first < last >= slope.first and size >= least_size:
                valleys.append((first, last))
    return valleys


def _slopes(plot: Plot, xi: float, patience: float) -> Iterator[_Slope]:
    """The longest runs that start and end with a steep step and never turn back."""
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios = plot.heights / np.append(plot.heights[1:], np.inf)
    steep_fall, steep_rise = ratios >= 1 / (1 - xi), ratios <= 1 - xi
    steep = np.flatnonzero(steep_fall | steep_rise)
    if len(steep) == 0:
        return
    falling = steep_fall[steep]
    before, after = steep[:-1], steep[1:]
    rises, falls, weight = np.cumsum(ratios < 1), np.cumsum(ratios > 1), np.cumsum(plot.widths)
    turns = np.where(falling[:-1], rises[after] - rises[before], falls[after] - falls[before])
    ends = np.flatnonzero((turns > 0) | (weight[after] - weight[before] - 1 > patience))
    firsts, lasts = np.append(0, ends + 1), np.append(ends, -1)
    yield from map(_Slope, steep[firsts].tolist(), steep[lasts].tolist(), falling[firsts].tolist())


def _level_rims(heights: list[float], left: _Slope, right: _Slope, xi: float) -> tuple[int, int]:
    """The valley between two walls, with the much higher one cut down to the other's height."""
    first, last = left.first, right.last
    left_rim, right_rim = heights[first], heights[last + 1]
    if left_rim * (1 - xi) >= right_rim:
        while first < left.last and heights[first + 1] > right_rim:
            first += 1
    elif right_rim * (1 - xi) >= left_rim:
        while last > right.first and heights[last - 1] > left_rim:
            last -= 1
    return first, last
