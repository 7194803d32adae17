"""The two steps of expectation-maximization for Gaussians, on tiles of points stored by column.

Arithmetic is in float64: a covariance with a flat direction, as of a grey photo in RGB, is not
positive definite after rounding to float32.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from ...errors import SegmenterError
from ...jit import kernel, simd


class Gaussians(NamedTuple):
    """Weighted Gaussians in the form that kernels evaluate."""

    means: np.ndarray
    whitening: np.ndarray
    """(k, d, d), lower triangular: takes an offset from the mean to unit variance."""
    log_scales: np.ndarray
    """The log of each weight times its density at the mean."""
    diagonal: bool

    @classmethod
    def of(cls, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> Self:
        """From (k,) weights, (k, d) means and (k, d, d) covariances."""
        means = np.array(means, np.float64, order="C")
        shaped = means.ndim == 2 and means.size and np.shape(weights) == means.shape[:1]
        if not shaped or np.shape(covariances) != (*means.shape, means.shape[1]):
            raise SegmenterError("a mixture needs one weight, mean and covariance a component")
        try:
            whitening = np.tril(np.linalg.inv(np.linalg.cholesky(covariances.astype(np.float64))))
        except np.linalg.LinAlgError:
            raise SegmenterError("a covariance is singular; raise reg_covar") from None
        log_scales = np.log(np.maximum(weights, 1e-300)) - means.shape[1] * math.log(math.tau) / 2
        log_scales += np.log(np.diagonal(whitening, axis1=1, axis2=2)).sum(axis=1)
        if not np.isfinite(log_scales + means.sum(axis=1)).all():
            raise SegmenterError("a mixture's weights, means and covariances must be finite")
        return cls(means, whitening, log_scales, not np.tril(whitening, -1).any())

    def expect(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Responsibilities, (tiles, k, size) float32, and log densities, (tiles, size)."""
        count, width, size = tiles.shape
        responsibilities = np.empty((count, len(self.means), size), np.float32)
        log_density = np.empty((count, size))
        totals = np.empty((count, size), np.float32)
        scratch = np.empty((width + 1, size)), np.empty((len(self.means), size))
        _expect(self, tiles, *scratch, responsibilities, log_density, totals)
        log_density += np.log(totals)
        return responsibilities, log_density


def moments(
    tiles: np.ndarray,
    weights: np.ndarray,
    responsibilities: np.ndarray,
    means: np.ndarray,
    diagonal: bool,
) -> np.ndarray:
    """Each component's weighted sum of z z', where z is a point's offset from `means`, then 1.

    The result is (k, d + 1, d + 1) and lower triangular; `diagonal` leaves out cross terms.
    """
    width, size = tiles.shape[1:]
    sums = np.zeros((len(means), width + 1, width + 1))
    offsets, shares = np.empty((width, size)), np.empty(size)
    _add_moments(tiles, weights, responsibilities, means, diagonal, offsets, shares, sums)
    return sums


@kernel(fastmath=True)
def _expect(
    gaussians: Gaussians,
    tiles: np.ndarray,
    offsets: np.ndarray,
    log_joint: np.ndarray,
    responsibilities: np.ndarray,
    peaks: np.ndarray,
    totals: np.ndarray,
) -> None:
    """The density at a point is exp(its peak) times its total."""
    means, whitening, log_scales, diagonal = gaussians
    count, width, size = tiles.shape
    whitened = offsets[width]
    for tile in range(count):
        for j in range(size):
            peaks[tile, j] = -np.inf
        for c in range(len(means)):
            log_scale = log_scales[c]
            for j in range(size):
                log_joint[c, j] = log_scale
            for a in range(width):
                mean, factor = means[c, a], whitening[c, a, a]
                for j in range(size):
                    offset = tiles[tile, a, j] - mean
                    offsets[a, j], whitened[j] = offset, factor * offset
                for b in range(0 if diagonal else a):
                    factor = whitening[c, a, b]
                    for j in range(size):
                        whitened[j] += factor * offsets[b, j]
                for j in range(size):
                    log_joint[c, j] -= 0.5 * whitened[j] * whitened[j]
            for j in range(size):
                peaks[tile, j] = max(peaks[tile, j], log_joint[c, j])
        shares = responsibilities[tile]
        for c in range(len(means)):
            for j in range(size):
                shares[c, j] = log_joint[c, j] - peaks[tile, j]
        for j in range(0, size, simd.LANES):
            total = simd.splat(0.0)
            for c in range(len(means)):
                # The floor keeps the quotient below from being subnormal, which is slow.
                share = simd.exp(simd.maximum(simd.load(shares, c * size + j), -75.0))
                simd.store(shares, c * size + j, share)
                total += share
            simd.store(totals, tile * size + j, total)
            inverse = 1.0 / total
            for c in range(len(means)):
                simd.store(shares, c * size + j, simd.load(shares, c * size + j) * inverse)


@kernel(fastmath=True)
def _add_moments(
    tiles: np.ndarray,
    weights: np.ndarray,
    responsibilities: np.ndarray,
    means: np.ndarray,
    diagonal: bool,
    offsets: np.ndarray,
    shares: np.ndarray,
    sums: np.ndarray,
) -> None:
    count, width, size = tiles.shape
    for tile in range(count):
        for c in range(len(means)):
            mass = 0.0
            for j in range(size):
                shares[j] = weights[tile, j] * responsibilities[tile, c, j]
                mass += shares[j]
            sums[c, width, width] += mass
            for a in range(width):
                mean, first, second = means[c, a], 0.0, 0.0
                for j in range(size):
                    offset = offsets[a, j] = tiles[tile, a, j] - mean
                    first += shares[j] * offset
                    second += shares[j] * offset * offset
                sums[c, width, a] += first
                sums[c, a, a] += second
                for b in range(0 if diagonal else a):
                    cross = 0.0
                    for j in range(size):
                        cross += shares[j] * offsets[a, j] * offsets[b, j]
                    sums[c, a, b] += cross
