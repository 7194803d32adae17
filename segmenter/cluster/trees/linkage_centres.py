"""Linkages that find a cluster's partner by its centre.

Ward and centroid linkage need only centres and weights. In average and complete linkage, two
clusters are at least as far apart as their centres, which leaves few pairs of them to measure point
by point. That is quick while clusters are small, so those two stop when it ceases to be.
"""

from typing import NamedTuple

import numpy as np

from ...jit import kernel
from ...metrics.distances import as_tiles
from ..merging import AVERAGE, CENTROID, LINKAGES, STOP, WARD, Merges, greedy_merging
from ..quickselect import kd_order

_BLOCK = 64
_SHARE_OF_PAIRS = 1 / 16  # how many to measure one by one; about as costly as all of them in rows


class _Members(NamedTuple):
    """The points of each cluster, as a ring through `following`."""

    points: np.ndarray
    weights: np.ndarray
    following: np.ndarray
    pairs_left: np.ndarray


class _Boxes(NamedTuple):
    """What bounds the cost of a merge with any cluster of a block, or of a group of 64 blocks.

    Each row of 64 holds the blocks of one group. The rows after those hold the groups themselves.
    """

    lows: np.ndarray
    """The corners of each box: (rows, d, 64)."""
    highs: np.ndarray
    lightest: np.ndarray
    bounds: np.ndarray
    """For the latest search, the least cost that each box allows."""
    groups: int


class _Centres(NamedTuple):
    """Clusters in blocks of neighbours, so that a search passes over most by their boxes."""

    centres: np.ndarray
    """(blocks, d, 64); infinite for a cluster that is gone."""
    lightness: np.ndarray
    """One over each cluster's weight: (blocks, 64)."""
    boxes: _Boxes
    costs: np.ndarray
    linkage: int
    members: _Members


def merge_centres(points: np.ndarray, weights: np.ndarray, linkage: str) -> Merges:
    """The merges of float64 points with positive weights: all of them, or the first so many."""
    order = kd_order(points, _BLOCK)
    points = points[order] - points.mean(axis=0)
    budget = np.array([_SHARE_OF_PAIRS * len(points) ** 2])
    members = _Members(points, weights[order], np.arange(len(points)), budget)
    centres = as_tiles(points, np.float64, _BLOCK, np.inf)
    lightness = as_tiles(1 / weights[order, None], np.float64, _BLOCK)[:, 0]
    boxes = _boxes_of(points, lightness.reshape(-1, 1))
    state = _Centres(centres, lightness, boxes, np.empty(_BLOCK), LINKAGES.index(linkage), members)
    first, second, costs = _merge_all(state, len(points))
    return Merges(order[first], order[second], np.sqrt(costs))


def _boxes_of(points: np.ndarray, lightness: np.ndarray) -> _Boxes:
    def extremes(rows: np.ndarray, extreme: np.ufunc, spare: float) -> np.ndarray:
        levels = []
        for _ in range(2):
            rows = extreme.reduceat(rows, np.arange(0, len(rows), _BLOCK))
            levels.append(as_tiles(rows, np.float64, _BLOCK, spare))
        return np.concatenate(levels)

    lows, highs = extremes(points, np.minimum, np.inf), extremes(points, np.maximum, -np.inf)
    lightest = extremes(lightness, np.maximum, 0).ravel()
    return _Boxes(lows, highs, lightest, np.empty_like(lightest), -(-len(points) // _BLOCK**2))


@kernel(inner=True, fastmath=True)
def _bound_row(state: _Centres, a: int, row: int) -> None:
    """Set one row of the bounds, for cluster `a`."""
    lows, highs, lightest, bounds, _ = state.boxes
    first, size = np.uint64(row * _BLOCK), lows.shape[2]
    for j in range(size):
        bounds[first + np.uint64(j)] = 0
    for axis in range(lows.shape[1]):
        x = state.centres[a // _BLOCK, axis, a % _BLOCK]
        for j in range(size):
            below, above = lows[row, axis, j] - x, x - highs[row, axis, j]
            gap = below if below > above else above
            bounds[first + np.uint64(j)] += gap * gap if gap > 0 else 0.0
    if state.linkage == WARD:
        own = state.lightness[a // _BLOCK, a % _BLOCK]
        for j in range(size):
            bounds[first + np.uint64(j)] *= 2 / (own + lightest[first + np.uint64(j)])


@kernel(inner=True, fastmath=True)
def _nearest(state: _Centres, a: int) -> tuple[int, float]:
    centres, lightness, boxes, costs, linkage, members = state
    if members.pairs_left[0] < 0:
        return STOP, np.inf
    blocks, width, size = centres.shape
    home, lane = a // _BLOCK, a % _BLOCK
    own, bounds, groups = lightness[home, lane], boxes.bounds, boxes.groups
    for row in range(groups, len(boxes.lows) if groups > 1 else 0):
        _bound_row(state, a, row)

    best, least = a, np.inf
    step, steps = 0, 1 << int(np.log2(2 * blocks - 1))
    while step < steps:
        block = home ^ step  # outwards through the k-d tree, so that `least` falls early
        if step % _BLOCK == 0:
            group = block // _BLOCK
            if step and (group >= groups or bounds[groups * _BLOCK + group] >= least):
                step += _BLOCK
                continue
            _bound_row(state, a, group)
        step += 1
        if bounds[block] >= least:  # as it is for the padding
            continue
        for j in range(size):
            costs[j] = 0
        for axis in range(width):
            x = centres[home, axis, lane]
            for j in range(size):
                costs[j] += (centres[block, axis, j] - x) ** 2
        if linkage == WARD:
            for j in range(size):
                costs[j] *= 2 / (own + lightness[block, j])
        if block == home:
            costs[lane] = np.inf
        cheaper = 0
        for j in range(size):
            cheaper += costs[j] < least
        for j in range(size if cheaper else 0):
            if costs[j] < least and linkage < CENTROID:
                costs[j] = _measure(members, linkage == AVERAGE, a, block * size + j) ** 2
            if costs[j] < least:
                best, least = block * size + j, costs[j]
    return best, least


@kernel(inner=True)
def _measure(members: _Members, average: bool, a: int, b: int) -> float:
    """The mean or the greatest distance between the points of two clusters."""
    points, weights, following, pairs_left = members
    total = mass = greatest = 0.0
    i, j, pairs = a, b, 0
    while not pairs or i != a or j != b:
        square = 0.0
        for axis in range(points.shape[1]):
            square += (points[i, axis] - points[j, axis]) ** 2
        total += weights[i] * weights[j] * np.sqrt(square)
        mass += weights[i] * weights[j]
        greatest = max(greatest, square)
        pairs += 1
        j = following[j]
        if j == b:
            i = following[i]
    pairs_left[0] -= pairs
    return total / mass if average else np.sqrt(greatest)


@kernel(inner=True)
def _merge(state: _Centres, kept: int, gone: int) -> None:
    centres, lightness, following = state.centres, state.lightness, state.members.following
    following[kept], following[gone] = following[gone], following[kept]  # two rings become one
    a, i, b, j = kept // _BLOCK, kept % _BLOCK, gone // _BLOCK, gone % _BLOCK
    share = lightness[a, i] / (lightness[a, i] + lightness[b, j])
    lightness[a, i], lightness[b, j] = share * lightness[b, j], 0
    lows, highs, lightest, _, groups = state.boxes
    for axis in range(centres.shape[1]):
        x = centres[a, axis, i] + share * (centres[b, axis, j] - centres[a, axis, i])
        centres[a, axis, i], centres[b, axis, j] = x, np.inf
        for box in (a, groups * _BLOCK + a // _BLOCK):
            row, place = box // _BLOCK, box % _BLOCK
            lows[row, axis, place] = min(lows[row, axis, place], x)
            highs[row, axis, place] = max(highs[row, axis, place], x)
    for block in (a, b):
        group, in_block, in_group = block // _BLOCK, 0.0, 0.0
        for lane in range(_BLOCK):
            in_block = max(in_block, lightness[block, lane])
        before, lightest[block] = lightest[block], in_block
        if in_block < before:
            for lane in range(_BLOCK):
                in_group = max(in_group, lightest[group * _BLOCK + lane])
            lightest[groups * _BLOCK + group] = in_group


_merge_all = greedy_merging(_nearest, _merge)
