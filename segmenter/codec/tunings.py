"""What subband mode spends its bits on. These are the encoder's choices; the format has no such."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .pyramid import UNIT_WEIGHT

# The columns are grey, red against green, and blue against yellow. The last two leave luma alone.
_OPPONENTS = np.array([[0.58, 0.88, -0.12], [0.58, -0.44, -0.12], [0.58, 0.0, 0.98]])
_INVISIBLE_STEP = 0.3


@dataclass(frozen=True, kw_only=True)
class Tuning:
    axes: Callable[[np.ndarray, int], np.ndarray]
    """The colour axes for a level, given the covariance of its details."""
    steps: tuple[tuple[float, ...], ...]
    """For each axis, its relative step at each level from the finest. The last one repeats."""
    diagonal: float
    """How much coarser the diagonal details are."""
    price: float
    """Of a bit, in squared steps."""
    least_worth_coding: float

    def weights(self, levels: int, step: float) -> np.ndarray:
        """(levels, axes, 2), as a `Plan` has them."""
        steps = np.array(self.steps).T.take(range(levels), axis=0, mode="clip")
        # Where nothing is left to see, even steps come closest to the exact picture.
        strength = np.clip(np.log2(step / _INVISIBLE_STEP) / 2, 0, 1)
        weights = (steps[..., None] * (1, self.diagonal)) ** strength
        return np.rint(UNIT_WEIGHT * weights).astype(np.int64)


def _principal_axes(covariance: np.ndarray, level: int) -> np.ndarray:
    axes = np.linalg.eigh(-covariance)[1]
    return np.where(axes.diagonal() < 0, -axes, axes)


def _opponent_axes(covariance: np.ndarray, level: int) -> np.ndarray:
    """The axes of vision, the first of them leaning to take the colour that goes with luma."""
    axes = np.eye(3) if level else _OPPONENTS
    inverse = np.linalg.inv(axes)
    with_luma = inverse @ covariance @ inverse[0]
    return np.column_stack([axes @ (with_luma / with_luma[0]).clip(-1, 1), axes[:, 1:]])


# Both are tuned on crops of the training photos: for PSNR, and for SSIMULACRA2.
TUNINGS = {
    "psnr": Tuning(
        axes=_principal_axes, steps=((1,), (1,), (1,)), diagonal=1, price=0.42, least_worth_coding=2
    ),
    "eye": Tuning(
        axes=_opponent_axes,
        steps=((1.8, 1, 0.7, 0.56, 0.5), (5, 2.4, 1.3, 0.9, 0.8), (5.4, 2.7, 1.4, 0.9, 0.7)),
        diagonal=1.2,
        price=0.27,
        least_worth_coding=1.5,
    ),
}
