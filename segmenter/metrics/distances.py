"""Distances from one point to all the others, a row at a time, so that no matrix need be kept."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from ..errors import SegmenterError, UsageError
from ..jit import kernel
from ..threads import map_chunks
from .points import require_square

TILE = 256
"""Points in a tile: long enough for vector loops, short enough to stay in the first cache."""

_EUCLIDEAN, _SQUARED, _MANHATTAN, _GIVEN = range(4)
_FORMS = {
    "euclidean": _EUCLIDEAN,
    "sqeuclidean": _SQUARED,
    "manhattan": _MANHATTAN,
    "cosine": _SQUARED,
    "precomputed": _GIVEN,
}


def as_tiles(rows: np.ndarray, dtype: DTypeLike, size: int = TILE, spare: float = 0) -> np.ndarray:
    """(n, d) rows stored by column, as (tiles, d, size). The last tile is padded with `spare`."""
    whole, rest = divmod(len(rows), size)
    tiles = np.empty((whole + bool(rest), rows.shape[1], size), dtype)
    by_row = tiles.transpose(0, 2, 1)
    by_row[:whole] = rows[: whole * size].reshape(whole, size, rows.shape[1])
    by_row[whole:, :rest] = rows[whole * size :]
    by_row[whole:, rest:] = spare
    return tiles


class Distances(NamedTuple):
    """Points under a metric, laid out for `distance_row`."""

    points: np.ndarray
    tiles: np.ndarray
    form: int

    @classmethod
    def between(cls, points: np.ndarray, metric: str, dtype: DTypeLike) -> Self:
        """Prepare finite (n, d) points, or the (n, n) matrix if `metric` is "precomputed"."""
        if metric not in _FORMS:
            raise UsageError(f"metric must be one of {', '.join(_FORMS)}, not {metric!r}")
        if metric == "precomputed":
            if require_square(points).min() < 0:
                raise SegmenterError("precomputed distances must not be negative")
            return cls(points.astype(dtype, copy=False), np.zeros((0, 0, TILE), dtype), _GIVEN)
        if metric == "cosine":
            # Half the squared distance between unit vectors. Zero vectors get an axis of their own.
            points = np.column_stack([points, ~points.any(axis=1)])
            points = points / (np.sqrt(2) * np.linalg.norm(points, axis=1, keepdims=True))
        # Centring keeps small differences between large values when they are rounded to `dtype`.
        points = np.ascontiguousarray(points - points.mean(axis=0, dtype=np.float64), dtype)
        return cls(points, as_tiles(points, dtype), _FORMS[metric])

    def new_rows(self, count: int) -> np.ndarray:
        """Zeroed room for `count` rows of distances, each padded to whole tiles."""
        return np.zeros((count, -(-len(self.points) // TILE) * TILE), self.points.dtype)

    def rows(self, indices: np.ndarray) -> np.ndarray:
        """The padded rows of the points at `indices`."""
        rows = self.new_rows(len(indices))
        indices = indices.astype(np.int64)
        size = 1 + (1 << 22) // self.points.size
        map_chunks(lambda a, b: _fill_rows(self, indices[a:b], rows[a:b]), len(rows), size)
        return rows

    def pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The distance from each point of `first` to the matching one of `second`."""
        if self.form == _GIVEN:
            return self.points[first, second]
        offsets = self.points[first] - self.points[second]
        if self.form == _MANHATTAN:
            return np.abs(offsets).sum(axis=1)
        squares = np.einsum("nd,nd->n", offsets, offsets)
        return np.sqrt(squares) if self.form == _EUCLIDEAN else squares


@kernel(inner=True, fastmath=True)
def distance_row(distances: Distances, index: int, row: np.ndarray) -> None:
    """Fill a row of `new_rows` with the distances from a point. The padding is finite."""
    point, tiles, form = distances.points[index], distances.tiles, distances.form
    if form == _GIVEN:
        for j in range(len(point)):
            row[j] = point[j]
    size = tiles.shape[2]
    for tile in range(len(tiles)):
        out = row[tile * size :]
        for j in range(size):
            out[j] = 0
        for axis in range(len(point)):
            x = point[axis]
            if form == _MANHATTAN:
                for j in range(size):
                    out[j] += abs(tiles[tile, axis, j] - x)
            else:
                for j in range(size):
                    out[j] += (tiles[tile, axis, j] - x) * (tiles[tile, axis, j] - x)
        if form == _EUCLIDEAN:
            for j in range(size):
                out[j] = np.sqrt(out[j])


@kernel(fastmath=True)
def _fill_rows(distances: Distances, indices: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(indices)):
        distance_row(distances, indices[i], rows[i])
