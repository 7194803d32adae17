"""The sixteen entries around each palette entry, among which dithering chooses.

Sixteen make one vector operation, and they keep distant colours from showing as specks.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from ..jit import kernel, simd
from ..jit.simd import LANES
from .options import MAX_COLOURS
from .space import CLEAR, LEAST_OPAQUE, to_points

_COARSE = 0.05  # about the error of a photograph in six colours
_TAKEN = 2**31 - 1


class Neighbours(NamedTuple):
    """Those of an opaque entry are opaque."""

    colours: np.ndarray  # (n,) packed
    centres: np.ndarray  # four to an entry, and room to load a whole vector from the last
    entries: np.ndarray  # (n, 16) int32
    columns: np.ndarray  # (n, 4, 16): their centres
    straight: bool  # the kind of points that these are


def find_neighbours(palette: np.ndarray, error: float) -> Neighbours:
    """`error` is the palette's mean squared error, which tells how distant the colours are."""
    straight = error > _COARSE**2
    centres = to_points(palette, straight=straight)
    entries = np.empty((len(palette), LANES), np.int32)
    keys = np.full(MAX_COLOURS, _TAKEN, np.int32)
    _list_nearest(palette, centres.T.copy(), keys, entries)
    columns = np.ascontiguousarray(centres[entries].transpose(0, 2, 1))
    return Neighbours(palette, np.append(centres, np.zeros(LANES, f32)), entries, columns, straight)


@kernel(fastmath=True, counted=False)
def _list_nearest(
    palette: np.ndarray, columns: np.ndarray, keys: np.ndarray, entries: np.ndarray
) -> None:
    """Nearest first. Where there are too few, the nearest fills the row."""
    for entry in range(len(palette)):
        least = LEAST_OPAQUE if palette[entry] >= LEAST_OPAQUE else CLEAR
        for i in range(len(palette)):
            distance = f32(0)
            for j in range(4):
                distance += (columns[j, i] - columns[j, entry]) ** 2
            # As integers with the index in the low byte, distances keep their order and never tie.
            keys[i] = f32(distance).view(np.int32) & -256 | i if palette[i] >= least else _TAKEN
        for place in range(LANES):
            lanes = simd.load(keys, 0)
            for i in range(LANES, MAX_COLOURS, LANES):
                lanes = simd.minimum(lanes, simd.load(keys, i))
            key = simd.least(lanes)
            entries[entry, place] = entries[entry, 0] if key == _TAKEN else key & 255
            keys[key & 255] = _TAKEN


@kernel(inner=True)
def cheapest(costs: np.ndarray, labels: np.ndarray) -> int:
    """The label, below 256, of the lane with the least cost. Costs are not negative."""
    return simd.least(simd.as_ints(costs) & -256 | labels) & 255
