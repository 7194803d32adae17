"""Linkages that find a cluster's partner by its centre.

Ward and centroid linkage need only centres and weights. In average and complete linkage, two
clusters are at least as far apart as their centres, which leaves few pairs of them to measure point
by point. That is quick while clusters are small, so those two stop when it ceases to be.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..metrics.distances import as_tiles
from .merging import AVERAGE, CENTROID, LINKAGES, STOP, WARD, Merges, greedy_merging
from .quickselect import kd_order

_BLOCK = 64
_SHARE_OF_PAIRS = 1 / 16  # how many to measure one by one; about as costly as all of them in rows


class _Members(NamedTuple):
    """The points of each cluster, as a ring through `following`."""

    points: np.ndarray
    weights: np.ndarray
    following: np.ndarray
    pairs_left: np.ndarray


class _Centres(NamedTuple):
    """Clusters in blocks of neighbours, so that a search passes over most by their boxes."""

    centres: np.ndarray
    """(blocks, d, 64); infinite for a cluster that is gone."""
    lightness: np.ndarray
    """One over each cluster's weight: (blocks, 64)."""
    lows: np.ndarray
    """The corners of each block's box: (d, blocks)."""
    highs: np.ndarray
    lightest: np.ndarray
    bounds: np.ndarray
    costs: np.ndarray
    linkage: int
    members: _Members


def merge_centres(points: np.ndarray, weights: np.ndarray, linkage: str) -> Merges:
    """The merges of float64 points with positive weights: all of them, or the first so many."""
    order = kd_order(points, _BLOCK)
    points = points[order] - points.mean(axis=0)
    budget = np.array([_SHARE_OF_PAIRS * len(points) ** 2])
    members = _Members(points, weights[order], np.arange(len(points)), budget)
    centres = as_tiles(points, np.float64, _BLOCK)
    lightness = as_tiles(1 / weights[order, None], np.float64, _BLOCK)[:, 0]
    boxes = centres.min(axis=2).T.copy(), centres.max(axis=2).T.copy(), lightness.max(axis=1)
    centres[-1, :, (len(points) - 1) % _BLOCK + 1 :] = np.inf
    scratch = np.empty(len(centres)), np.empty(_BLOCK)
    state = _Centres(centres, lightness, *boxes, *scratch, LINKAGES.index(linkage), members)
    first, second, costs = _merge_all(state, len(points))
    return Merges(order[first], order[second], np.sqrt(costs))


@kernel(inner=True, fastmath=True)
def _nearest(state: _Centres, a: int) -> tuple[int, float]:
    centres, lightness, lows, highs, lightest, bounds, costs, linkage, members = state
    if members.pairs_left[0] < 0:
        return STOP, np.inf
    blocks, width, size = centres.shape
    home, lane = a // _BLOCK, a % _BLOCK
    own = lightness[home, lane]
    for block in range(blocks):
        bounds[block] = 0
    for axis in range(width):
        x = centres[home, axis, lane]
        for block in range(blocks):
            gap = max(lows[axis, block] - x, x - highs[axis, block], 0.0)
            bounds[block] += gap * gap
    if linkage == WARD:
        for block in range(blocks):
            bounds[block] *= 2 / (own + lightest[block])

    best, least = a, np.inf
    for step in range(1 << int(np.log2(2 * blocks))):
        block = home ^ step  # outwards through the k-d tree, so that `least` falls early
        if block >= blocks or bounds[block] >= least:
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
    for axis in range(centres.shape[1]):
        centres[a, axis, i] += share * (centres[b, axis, j] - centres[a, axis, i])
        centres[b, axis, j] = np.inf
        state.lows[axis, a] = min(state.lows[axis, a], centres[a, axis, i])
        state.highs[axis, a] = max(state.highs[axis, a], centres[a, axis, i])
    for block in (a, b):
        lightest = 0.0
        for lane in range(_BLOCK):
            lightest = max(lightest, lightness[block, lane])
        state.lightest[block] = lightest


_merge_all = greedy_merging(_nearest, _merge)
