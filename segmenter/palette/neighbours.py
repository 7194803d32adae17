"""The sixteen entries around each palette entry, among which dithering chooses.

Sixteen make one vector operation, and they keep distant colours from showing as specks.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, simd
from ..jit.simd import LANES
from .space import LEAST_OPAQUE, to_points

_COARSE = 0.05  # about the error of a photograph in six colours


class Neighbours(NamedTuple):
    """Those of an opaque entry are opaque."""

    colours: np.ndarray  # (n,) packed
    centres: np.ndarray  # (n + 3, 4), so that a whole vector can be loaded from each
    entries: np.ndarray  # (n, 16) int32
    columns: np.ndarray  # (n, 4, 16): their centres
    straight: bool  # the kind of points that these are


def find_neighbours(palette: np.ndarray, error: float) -> Neighbours:
    """`error` is the palette's mean squared error, which tells how distant the colours are."""
    straight = error > _COARSE**2
    centres = to_points(palette, straight=straight)
    distances = np.zeros((len(palette), len(palette)), np.float32)
    for column in centres.T.copy():
        distances += np.square(column[:, None] - column)
    is_opaque = palette >= LEAST_OPAQUE
    distances[np.ix_(is_opaque, ~is_opaque)] = np.inf
    # Sorted as integers with the index in the low byte, which is quick and breaks ties.
    keys = np.sort(distances.view(np.int32) & ~255 | np.arange(len(palette), dtype=np.int32))
    keys = keys.take(range(LANES), axis=1, mode="wrap")
    entries = np.where(keys < np.float32(np.inf).view(np.int32), keys, keys[:, :1]) & 255
    columns = np.ascontiguousarray(centres[entries].transpose(0, 2, 1))
    return Neighbours(palette, np.pad(centres, ((0, 3), (0, 0))), entries, columns, straight)


@kernel(inner=True)
def cheapest(costs: np.ndarray, labels: np.ndarray) -> int:
    """The label, below 256, of the lane with the least cost. Costs are not negative."""
    return simd.least(simd.as_ints(costs) & -256 | labels) & 255
