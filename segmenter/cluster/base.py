"""What every clustering method shares: its input checks, and scikit-learn's conventions."""

import dataclasses
import numbers
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..errors import SegmenterError, UsageError
from ..options import reject_unknown

_LARGEST_VALUE = 1e15  # sums of squares must fit in float32


def as_points(points: ArrayLike, dtype: DTypeLike = np.float32, width: int = 0) -> np.ndarray:
    """`points` as a finite, writable, C-ordered (n, d) array; `width` is the d required."""
    array = np.require(points, dtype, ["C", "W", "E"])
    if array.ndim != 2:
        raise SegmenterError(f"points must have the shape (n, dimensions), not {array.shape}")
    if array.size == 0:
        raise SegmenterError("there are no points to cluster")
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
    array = np.require(weights, dtype, ["C", "W", "E"])
    if array.shape != (count,):
        raise SegmenterError(f"{count} points need {count} weights, not the shape {array.shape}")
    if not (array.min() >= 0 and 0 < array.max() < np.inf):
        raise SegmenterError("weights must be finite, not negative, and not all zero")
    return array


def require_count(name: str, value: Any, least: int = 1) -> int:
    """`value`, if it is a whole number of at least `least`."""
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise UsageError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)


def require_positive(name: str, value: Any) -> float:
    """`value`, if it is a number above zero."""
    if not isinstance(value, numbers.Real) or not float(value) > 0:
        raise UsageError(f"{name} must be a number above 0, not {value!r}")
    return float(value)


def require_choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    """`value`, if it is one of `choices`."""
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def require_memory(byte_count: float, what: str, way_out: str) -> None:
    """Refuse at once what would not fit in memory."""
    import psutil

    available = psutil.virtual_memory().available
    if byte_count > available:
        raise SegmenterError(
            f"{what} needs {byte_count / 1e9:.1f} GB, with {available / 1e9:.1f} free; {way_out}"
        )


@dataclasses.dataclass(eq=False)
class Clusterer:
    """Base of the methods. Each is a dataclass of parameters; `fit` adds names ending in `_`."""

    labels_: np.ndarray = dataclasses.field(init=False, repr=False)

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored, as in scikit-learn."""
        raise NotImplementedError

    def fit_predict(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Cluster the rows of `X` and return their labels: from 0, and -1 for noise."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.init}

    def set_params(self, **params: Any) -> Self:
        """Change constructor arguments; they apply from the next fit."""
        reject_unknown(params, self.get_params())
        vars(self).update(params)
        return self
