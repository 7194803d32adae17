"""What the networks see: planes of features around each coefficient.

A feature is a value in steps, on a scale that is linear near zero and logarithmic beyond, held as
the pair (with its sign, without). Each channel has a plane for each of its three detail bands, and
five planes of differences of its low band, which the decoder already has.
"""

from typing import Any

import numpy as np

from ..jit import kernel, simd
from ..jit.simd import LANES

ACROSS, DOWN, DIAGONAL, SLOPE_X, SLOPE_Y, BEND_X, BEND_Y, TWIST = range(8)
PLANES = 8
TOP, LEFT = 2, 8
"""The margins of a plane."""
LARGEST = 2047
"""The largest number of steps that features tell apart."""

Tap = tuple[int, int, int, int]
"""Channel, plane, rows down and columns across."""

_HERE = ((0, 0),)
_ROW = ((0, -1), (0, 0), (0, 1))
_COLUMN = ((-1, 0), (0, 0), (1, 0))
_CROSS = (*_ROW, (-1, 0), (1, 0))
_SQUARE = tuple((dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1))
_RIGHT, _BELOW = ((0, 0), (0, 1)), ((0, 0), (1, 0))
_ABOVE = ((-1, -2), (-1, 2), (-2, -1), (-2, 1), (-1, -1), (-1, 0), (-1, 1), (-2, 0))
QUIET_TAPS = 4
"""Over a run of 16, a band's first taps on itself cover all that the others do."""
ACTIVITY_TAPS = 4
"""Its last taps alone say how likely it is to start up where it has been quiet."""

# For each band: the planes and places that predict it, after its own.
_FIRST_AXIS = (
    (
        (SLOPE_X, ((0, -1), (0, 1), (-1, 0), (1, 0))),
        (BEND_X, ((0, -1), (0, 2), (-1, 0), (-1, 1), (1, 0), (1, 1))),
        (SLOPE_Y, _RIGHT),
        (BEND_Y, _RIGHT),
        (TWIST, ((-1, 0), (0, 0))),
        (SLOPE_X, _HERE),
        (BEND_X, _RIGHT),
    ),
    (
        (SLOPE_Y, ((-1, 0), (1, 0))),
        (BEND_Y, ((0, -1), (0, 1), (-1, 0), (2, 0), (1, -1), (1, 1))),
        (SLOPE_X, _BELOW),
        (TWIST, ((0, -1), (0, 0))),
        (ACROSS, ((0, -1), (1, -1), (1, 0), (0, 0))),
        (SLOPE_Y, _HERE),
        (BEND_Y, _BELOW),
    ),
    (
        (ACROSS, ((0, -1), (0, 1), (-1, 0), (1, -1), (1, 1))),
        (DOWN, ((0, -1), (-1, 0), (1, 0), (-1, 1), (1, 1))),
        (TWIST, _HERE),
        (SLOPE_X, _HERE),
        (SLOPE_Y, _HERE),
        (ACROSS, _BELOW),
        (DOWN, _RIGHT),
    ),
)
_OTHER_AXES = (
    ((SLOPE_X, _HERE), (BEND_X, _RIGHT)),
    ((ACROSS, _HERE), (SLOPE_Y, _HERE), (BEND_Y, _BELOW)),
    ((TWIST, _HERE), (ACROSS, _HERE), (DOWN, _HERE)),
)


def _taps(channel: int, *groups: tuple[int, tuple[tuple[int, int], ...]]) -> list[Tap]:
    return [(channel, plane, dy, dx) for plane, places in groups for dy, dx in places]


def context_taps(role: int, band: int) -> list[Tap]:
    """The inputs that predict a band. Role 0 stands alone; 1 and 2 follow the channels before."""
    own = _taps(role, (band, _ABOVE))
    if role == 0:
        return own + _taps(0, *_FIRST_AXIS[band])
    guides = _OTHER_AXES[band]
    taps = own + _taps(0, (band, _CROSS), *guides)
    if role == 2:
        taps += _taps(1, *guides, (band, _COLUMN))
    return taps + _taps(role, *guides)


RESTORATION_TAPS = _taps(
    0,
    *((ACROSS, _SQUARE), (DOWN, _SQUARE), (DIAGONAL, _CROSS), (TWIST, _HERE)),
    *((SLOPE_X, _CROSS), (SLOPE_Y, _CROSS), (BEND_X, _RIGHT), (BEND_Y, _BELOW)),
)
"""The inputs that correct the three details at a place, once all around it are decoded."""


def new_planes(channels: int, rows: int, width: int) -> np.ndarray:
    """Planes of zeros, with margins."""
    return np.zeros((channels, PLANES, rows + 2 * TOP, -(-width // LANES) * LANES + 2 * LEFT), "i4")


def _companded(sixteenths: np.ndarray) -> np.ndarray:
    return np.min([(sixteenths >> k) + 32 * k for k in range(8)], axis=0)


MAGNITUDES = _companded(16 * np.arange(LARGEST + 1)).astype(np.int16)
"""The feature of each whole number of steps."""


@kernel(inner=True)
def _store_feature(planes: np.ndarray, at: int, value: Any, shift: int, step: int) -> None:
    size = simd.minimum(simd.maximum(value, 0 - value) >> shift, step * LARGEST)
    size = sixteenths = (size * (65536 // step)) >> 12
    for k in range(1, 8):
        size = simd.minimum(size, (sixteenths >> k) + 32 * k)
    simd.store(planes, at, (simd.where(value < 0, 0 - size, size) & 65535) | (size << 16))


def fill_guides(low: np.ndarray, top: int, step: int, planes: np.ndarray) -> None:
    """Fill one channel's planes of differences, for the stripe of `low` that starts at `top`."""
    shift = max(step.bit_length() - 8, 0)
    padded = np.empty((planes.shape[1] + 3, planes.shape[2]), np.int32)
    _fill_guides(low, top, shift, step >> shift, padded, planes)


@kernel(counted=False)
def _fill_guides(
    low: np.ndarray, top: int, shift: int, step: int, padded: np.ndarray, planes: np.ndarray
) -> None:
    stride, size = planes.shape[2], planes[0].size
    for y in range(len(padded)):
        source, row = low[min(max(top + y - TOP - 1, 0), len(low) - 1)], padded[y]
        for x in range(LEFT):
            row[x] = source[0]
        for x in range(len(source)):
            row[LEFT + x] = source[x]
        for x in range(LEFT + len(source), stride):
            row[x] = source[-1]
    for at in range(0, size, LANES):
        centre = at + stride
        here = simd.load(padded, centre)
        right, below = (
            simd.load(padded, centre + 1) - here,
            simd.load(padded, centre + stride) - here,
        )
        left, above = (
            simd.load(padded, centre - 1) - here,
            simd.load(padded, centre - stride) - here,
        )
        twist = simd.load(padded, centre + stride + 1) - here - right - below
        _store_feature(planes, SLOPE_X * size + at, right, shift, step)
        _store_feature(planes, SLOPE_Y * size + at, below, shift, step)
        _store_feature(planes, BEND_X * size + at, left + right, shift, step)
        _store_feature(planes, BEND_Y * size + at, above + below, shift, step)
        _store_feature(planes, TWIST * size + at, twist, shift, step)


@kernel(inner=True)
def gather_inputs(planes: np.ndarray, at: int, offsets: np.ndarray, inputs: np.ndarray) -> None:
    """Copy the taps of a run of 16 places into `inputs`."""
    for tap in range(len(offsets)):
        simd.store(inputs, LANES * tap, simd.load(planes, at + offsets[tap]))


@kernel(inner=True)
def magnitude_sum(planes: np.ndarray, at: int, offsets: np.ndarray, count: int) -> int:
    """Of the first `count` taps of a run."""
    total = simd.splat(0)
    for tap in range(count):
        total += simd.load(planes, at + offsets[tap]) >> 16
    return simd.total(total)
