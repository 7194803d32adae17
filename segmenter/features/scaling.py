"""Feature scaling: what makes one set of defaults serve grey, 16-bit and many-channel images."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from ..errors import SegmenterError
from ..jit import kernel
from .describe import Features
from .products import product

RawFeatures = Mapping[str, np.ndarray]

_DEEP_COMPONENTS = 16


@dataclass(frozen=True, eq=False)
class Scaling:
    """Turns raw features into points: `(raw - centre) * scale`, then times `projection` if any."""

    centre: np.ndarray
    scale: np.ndarray
    projection: np.ndarray | None = None

    @property
    def dimensions(self) -> int:
        return len(self.scale) if self.projection is None else self.projection.shape[1]

    def apply(self, raw: RawFeatures) -> np.ndarray:
        """The points, (n, d) float32."""
        parts = list(raw.values())
        if sum(part.shape[1] for part in parts) != len(self.scale):
            raise SegmenterError("the model's scaling does not match its features; fit it again")
        points = np.empty((len(parts[0]), len(self.scale)), np.float32)
        centre, scale = self.centre.astype(np.float32), self.scale.astype(np.float32)
        for part, columns in zip(parts, feature_columns(raw).values(), strict=True):
            _rescale(part, centre[columns], scale[columns], columns.start, points)
        return points if self.projection is None else product(points, self.projection)

    def direction(self, raw_direction: np.ndarray) -> np.ndarray:
        """The direction among points that orders them as `raw_direction` orders raw features."""
        scaled = raw_direction / self.scale[: len(raw_direction)]
        if self.projection is None:
            return np.pad(scaled, (0, len(self.scale) - len(scaled)))
        return np.linalg.pinv(self.projection)[:, : len(scaled)] @ scaled


def feature_columns(raw: RawFeatures) -> dict[str, slice]:
    """Where each feature lies when they are laid side by side."""
    edges = [0, *accumulate(part.shape[1] for part in raw.values())]
    return {name: slice(edges[i], edges[i + 1]) for i, name in enumerate(raw)}


def fit_scaling(
    features: Features, raw: RawFeatures, weights: np.ndarray, pca: int | None
) -> Scaling:
    """Centre each feature, and scale it so that its root-mean-square length is its weight.

    Deep features keep their leading components, and with `pca` so does the whole.
    """
    shares = weights / weights.sum()
    centres, scales = [], []
    for name, weight in features.weights:
        centre, variance = np.zeros((2, raw[name].shape[1]))
        _moments(raw[name], shares, centre, variance)
        each = np.ones(len(centre))
        if features.space == "standardized" and name in ("colour", "blocks"):
            each = 1 / np.sqrt(np.where(variance > 0, variance, 1))
        centres.append(centre)
        scales.append(each * weight / (np.sqrt(variance @ each**2) or 1))
    scaling = Scaling(np.concatenate(centres), np.concatenate(scales))

    if "deep" in raw:  # always the last feature
        start = feature_columns(raw)["deep"].start
        axes, kept = _principal_axes(scaling.apply(raw)[:, start:], shares, _DEEP_COMPONENTS)
        projection = np.eye(len(scaling.scale), start + axes.shape[1])
        projection[start:, start:] = axes / np.sqrt(kept)
        scaling = Scaling(scaling.centre, scaling.scale, projection)
    if pca is not None and pca < scaling.dimensions:
        axes, _ = _principal_axes(scaling.apply(raw), shares, pca)
        projection = axes if scaling.projection is None else scaling.projection @ axes
        scaling = Scaling(scaling.centre, scaling.scale, projection)
    return scaling


def principal_plane(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The points along their two principal axes (one, if that is all they have)."""
    centred = points - np.average(points, axis=0, weights=weights)
    return centred @ _principal_axes(centred, weights / weights.sum(), 2)[0]


def _principal_axes(
    centred: np.ndarray, shares: np.ndarray, count: int
) -> tuple[np.ndarray, float]:
    """The leading axes as columns, and the share of the variance that they keep."""
    weighted = centred * np.sqrt(shares, dtype=np.float32)[:, None]
    variances, axes = np.linalg.eigh((weighted.T @ weighted).astype(np.float64))
    axes = axes[:, ::-1][:, :count]
    axes = axes * np.where(axes.sum(axis=0) < 0, -1, 1)  # LAPACK's signs are arbitrary
    return axes, variances[::-1][:count].sum() / variances.sum() if variances.sum() > 0 else 1.0


@kernel(counted=False)
def _moments(
    values: np.ndarray, shares: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> None:
    for axis in range(values.shape[1]):
        origin = np.float64(values[0, axis])  # so that a constant has no variance at all
        offset = square = 0.0
        for row in range(len(values)):
            difference = values[row, axis] - origin
            offset += shares[row] * difference
            square += shares[row] * difference * difference
        mean[axis], variance[axis] = origin + offset, max(square - offset * offset, 0.0)


@kernel(counted=False)
def _rescale(
    values: np.ndarray, centre: np.ndarray, scale: np.ndarray, start: int, points: np.ndarray
) -> None:
    for row in range(len(values)):
        for axis in range(values.shape[1]):
            points[row, np.uint64(start + axis)] = (values[row, axis] - centre[axis]) * scale[axis]
