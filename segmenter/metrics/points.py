"""Weighted points, checked once and in one way for every score and every clustering method."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..errors import SegmenterError

_LARGEST_VALUE = 1e15  # sums of squares must fit in float32


def as_points(points: ArrayLike, dtype: DTypeLike = np.float32, width: int = 0) -> np.ndarray:
    """`points` as a finite, writable, C-ordered (n, d) array; `width` is the d required."""
    array = _as_array("points", points, dtype)
    if array.ndim != 2:
        raise SegmenterError(f"points must have the shape (n, dimensions), not {array.shape}")
    if array.size == 0:
        raise SegmenterError("there are no points")
    if width and array.shape[1] != width:
        raise SegmenterError(f"the fit had {width} dimensions; these points have {array.shape[1]}")
    largest = np.maximum(-array.min().item(), array.max().item())
    if not np.isfinite(largest):
        raise SegmenterError("the points hold NaN or infinity; leave those rows out")
    if largest > _LARGEST_VALUE:
        raise SegmenterError(f"the points hold values beyond {_LARGEST_VALUE:g}; scale them down")
    return array


def as_weights(weights: ArrayLike | None, count: int, dtype: DTypeLike = np.float64) -> np.ndarray:
    """One weight a point. A weight of 3 means the same as three copies of the point."""
    if weights is None:
        return np.ones(count, dtype)
    array = _as_array("weights", weights, dtype)
    if array.shape != (count,):
        raise SegmenterError(f"{count} points need {count} weights, not the shape {array.shape}")
    if not (array.min() >= 0 and 0 < array.max() < np.inf):
        raise SegmenterError("weights must be finite, not negative, and not all zero")
    return array


def require_square(matrix: np.ndarray) -> np.ndarray:
    """`matrix`, if it has a row and a column for each point."""
    if matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise SegmenterError(f"a precomputed matrix must be square, not {matrix.shape}")
    return matrix


def _as_array(name: str, values: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    try:
        return np.require(values, dtype, ["C", "W", "E"])
    except (TypeError, ValueError):
        raise SegmenterError(f"{name} must be a dense, rectangular array of numbers") from None
