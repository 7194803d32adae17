"""Ward and centroid linkage, which need only each cluster's centre and weight."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..metrics.distances import as_tiles
from .merging import Merges, greedy_merging
from .quickselect import kd_order

_BLOCK = 64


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
    ward: bool
    bounds: np.ndarray
    costs: np.ndarray


def merge_centres(points: np.ndarray, weights: np.ndarray, ward: bool) -> Merges:
    """All merges of float64 points with positive weights, in linear memory."""
    order = kd_order(points, _BLOCK)
    centres = as_tiles(points[order] - points.mean(axis=0), np.float64, _BLOCK)
    lightness = as_tiles(1 / weights[order, None], np.float64, _BLOCK)[:, 0]
    boxes = centres.min(axis=2).T.copy(), centres.max(axis=2).T.copy(), lightness.max(axis=1)
    centres[-1, :, (len(points) - 1) % _BLOCK + 1 :] = np.inf
    state = _Centres(centres, lightness, *boxes, ward, np.empty(len(centres)), np.empty(_BLOCK))
    first, second, costs = _merge_all(state, len(points))
    return Merges(order[first], order[second], np.sqrt(costs))


@kernel(inner=True, fastmath=True)
def _nearest(state: _Centres, a: int) -> tuple[int, float]:
    centres, lightness, lows, highs, lightest, ward, bounds, costs = state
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
    if ward:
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
        if ward:
            for j in range(size):
                costs[j] *= 2 / (own + lightness[block, j])
        if block == home:
            costs[lane] = np.inf
        cheaper = 0
        for j in range(size):
            cheaper += costs[j] < least
        for j in range(size if cheaper else 0):
            if costs[j] < least:
                best, least = block * size + j, costs[j]
    return best, least


@kernel(inner=True)
def _merge(state: _Centres, kept: int, gone: int) -> None:
    centres, lightness = state.centres, state.lightness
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
