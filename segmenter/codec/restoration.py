"""Moving decoded coefficients towards where the originals most likely were.

This is the centroid step of vector quantization, made to depend on the neighbourhood. A network
proposes the corrections. The encoder measures how far they can be trusted on each band, and stores
that as a gain, so they do no harm on pictures unlike those that the network was trained on.
"""

from dataclasses import dataclass

import numpy as np

from ..jit import kernel, simd
from ..jit.simd import LANES
from .container import DamagedFile
from .entropy import Coder, code_integers
from .neighbourhood import ACTIVITY_TAPS, LEFT, TOP, gather_inputs, magnitude_sum
from .network import Network, evaluate, new_scratch

_GAIN_BITS = 2
_UNIT_GAIN, _MAX_GAIN = 4, 7
_CORRECTION_BITS = 8
LEAST_ACTIVITY = 256  # runs whose last inputs add up to less are flat, and stay as they are
_MEASURED_ROWS = 5  # one row in this many is enough to find a gain
_LEAST_SAVING = 1e-3  # squared steps a coefficient; less is not worth the decoder's time


@dataclass(frozen=True)
class Restorer:
    """For the three (rows, width) bands of one channel of a stripe."""

    planes: np.ndarray
    offsets: np.ndarray
    network: Network

    def best_gains(
        self, original: np.ndarray, rebuilt: np.ndarray, steps: np.ndarray
    ) -> np.ndarray:
        """The gain of each band that leaves the least error."""
        every = _MEASURED_ROWS
        errors = (original[:, ::every] - rebuilt[:, ::every]) / steps[:, None, None]
        moves = self._corrections(every)[..., : errors.shape[2]] / (1 << _CORRECTION_BITS)
        agreement, energy = (np.einsum("byx,byx->b", moves, other) for other in (errors, moves))
        gains = np.rint(_UNIT_GAIN * agreement / (energy + 1e-9)).clip(0, _MAX_GAIN)
        saving = (agreement * gains).sum() / _UNIT_GAIN / errors.size
        return gains.astype(np.int64) * (saving > _LEAST_SAVING)

    def restore(self, rebuilt: np.ndarray, scales: np.ndarray) -> None:
        """Correct `rebuilt`. `scales` are its bands' gains times their steps."""
        for corrections, scale, band in zip(self._corrections(1), scales, rebuilt, strict=True):
            _add_scaled(corrections, scale, band)

    def _corrections(self, every: int) -> np.ndarray:
        _, _, rows, stride = self.planes.shape
        corrections = np.zeros((3, -(-(rows - 2 * TOP) // every), stride - 2 * LEFT), np.int32)
        _propose(
            self.planes, self.offsets, self.network, new_scratch(), every * stride, corrections
        )
        return corrections


def code_gains(coder: Coder, gains: np.ndarray) -> np.ndarray:
    """Encode or decode three gains."""
    gains = code_integers(coder, gains - _UNIT_GAIN) + _UNIT_GAIN
    if gains.min() < 0 or gains.max() > _MAX_GAIN:
        raise DamagedFile("its coefficients are not valid")
    return gains


@kernel(counted=False)
def _propose(
    planes: np.ndarray,
    offsets: np.ndarray,
    network: Network,
    scratch: np.ndarray,
    stride: int,
    corrections: np.ndarray,
) -> None:
    telling = offsets[-ACTIVITY_TAPS:]
    for y in range(corrections.shape[1]):
        for x in range(0, corrections.shape[2], LANES):
            if magnitude_sum(planes, y * stride + x, telling, ACTIVITY_TAPS) < LEAST_ACTIVITY:
                continue
            gather_inputs(planes, y * stride + x, offsets, scratch)
            at = evaluate(network.widths, network.weights, scratch)
            for band in range(3):
                simd.store(corrections[band, y], x, simd.load(scratch, at + LANES * band))


@kernel(counted=False)
def _add_scaled(corrections: np.ndarray, scale: int, rebuilt: np.ndarray) -> None:
    shift = _CORRECTION_BITS + _GAIN_BITS
    for y in range(len(rebuilt)):
        for x in range(rebuilt.shape[1]):
            rebuilt[y, x] += (corrections[y, x] * scale + (1 << shift - 1)) >> shift
