"""One level of the 9/7 wavelet transform, and a turn of the colour axes, in integers.

The lifting steps are those of Daubechies and Sweldens, 1998, without the final scaling, which the
quantizer's steps make up for. Strips are transformed in parallel, each with enough of its
neighbours' rows that the result is that of the whole picture.
"""

import numpy as np

from ..jit import kernel
from ..threads import map_chunks

SAMPLE_BITS = 20
"""Samples of any depth are centred on zero and scaled to this many bits."""
AXIS_BITS = 6
"""The precision of a stored matrix of axes."""

_LIFTS = np.array([-25987, -868, 14466, 7266])
_LIFT_BITS = 14
_MIX_BITS = 24
_HALO = 2
_STRIP_POSITIONS = 1 << 13


def analyse(source: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (C, h, w) low band and the (C, 3, h, w) details of `source`, along `axes`.

    `source` is (H, W, C) unsigned samples or a (C, H, W) int32 low band. Odd sides gain a sample.
    """
    channels, height, width = _planar_shape(source)
    low = np.empty((channels, (height + 1) // 2, (width + 1) // 2), np.int32)
    details = np.empty((channels, 3, *low.shape[1:]), np.int32)
    matrix = np.rint(np.linalg.inv(axes / (1 << AXIS_BITS)) * (1 << _MIX_BITS)).astype(np.int64)

    def analyse_strip(top: int, bottom: int) -> None:
        first, end = max(top - _HALO, 0), min(bottom + _HALO, low.shape[1])
        rows = slice(2 * first, min(2 * end, height))
        planes = np.empty((channels, rows.stop - rows.start, width), np.int32)
        if source.dtype == np.int32:
            planes[:] = source[:, rows]
        else:
            _read_samples(source[rows], SAMPLE_BITS - 8 * source.itemsize, planes)
        phases = np.empty((channels, 4, end - first, low.shape[2]), np.int32)
        _split(_turned(planes, matrix), phases)
        _lift(phases, 1)
        low[:, top:bottom] = phases[:, 0, top - first : bottom - first]
        details[:, :, top:bottom] = phases[:, 1:, top - first : bottom - first]

    map_chunks(analyse_strip, low.shape[1], _strip_rows(low))
    return low, details


def synthesize(low: np.ndarray, details: np.ndarray, axes: np.ndarray, target: np.ndarray) -> None:
    """The reverse of `analyse`, into `target`, which is shaped as its source was."""
    channels, height, width = _planar_shape(target)
    matrix = axes.astype(np.int64) << (_MIX_BITS - AXIS_BITS)

    def synthesize_strip(top: int, bottom: int) -> None:
        first, end = max(top - _HALO, 0), min(bottom + _HALO, low.shape[1])
        phases = np.empty((channels, 4, end - first, low.shape[2]), np.int32)
        phases[:, 0], phases[:, 1:] = low[:, first:end], details[:, :, first:end]
        _lift(phases, -1)
        rows = slice(2 * top, min(2 * bottom, height))
        planes = np.empty((channels, rows.stop - rows.start, width), np.int32)
        _merge(phases, top - first, planes)
        planes = _turned(planes, matrix)
        if target.dtype == np.int32:
            target[:, rows] = planes
        else:
            flat = target[rows].reshape(-1)
            _write_samples(planes.reshape(channels, -1), SAMPLE_BITS - 8 * target.itemsize, flat)

    map_chunks(synthesize_strip, low.shape[1], _strip_rows(low))


def _planar_shape(array: np.ndarray) -> tuple[int, ...]:
    return array.shape if array.dtype == np.int32 else (array.shape[2], *array.shape[:2])


def _strip_rows(low: np.ndarray) -> int:
    return max(_STRIP_POSITIONS // low.shape[2], 32)


@kernel(counted=False)
def _read_samples(samples: np.ndarray, shift: int, planes: np.ndarray) -> None:
    for c in range(len(planes)):
        for y in range(planes.shape[1]):
            for x in range(planes.shape[2]):
                planes[c, y, x] = (samples[y, x, c] << shift) - (1 << SAMPLE_BITS - 1)


@kernel(inner=True)
def _sample(value: int, shift: int) -> np.int32:
    raised = np.int32(value + (1 << SAMPLE_BITS - 1) + (1 << shift - 1))
    return min(max(raised, np.int32(0)), np.int32((1 << SAMPLE_BITS) - 1)) >> shift


@kernel(counted=False)
def _write_samples(planes: np.ndarray, shift: int, samples: np.ndarray) -> None:
    channels, count = planes.shape
    if channels == 3:  # a stride that is known vectorizes
        for i in range(count):
            for c in range(3):
                samples[3 * i + c] = _sample(planes[c, i], shift)
    else:
        for c in range(channels):
            for i in range(count):
                samples[channels * i + c] = _sample(planes[c, i], shift)


def _turned(planes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`planes`, with the first three multiplied by `matrix` in place if they are colours."""
    if len(planes) >= 3:
        _turn(*planes[:3].reshape(3, -1), matrix.astype(np.int32))
    return planes


@kernel(counted=False)
def _turn(first: np.ndarray, second: np.ndarray, third: np.ndarray, matrix: np.ndarray) -> None:
    (a, b, c), (d, e, f), (g, h, k) = matrix[0], matrix[1], matrix[2]
    half = 1 << _MIX_BITS - 1
    for i in range(len(first)):
        x, y, z = first[i], second[i], third[i]
        first[i] = (a * x + b * y + c * z + half) >> _MIX_BITS
        second[i] = (d * x + e * y + f * z + half) >> _MIX_BITS
        third[i] = (g * x + h * y + k * z + half) >> _MIX_BITS


@kernel(counted=False)
def _split(planes: np.ndarray, phases: np.ndarray) -> None:
    channels, height, width = planes.shape
    for c in range(channels):
        for y in range(2 * phases.shape[2]):
            row = planes[c, min(y, height - 1)]
            even, odd = phases[c, 2 * (y & 1), y >> 1], phases[c, 2 * (y & 1) + 1, y >> 1]
            for x in range(width >> 1):
                even[x], odd[x] = row[2 * x], row[2 * x + 1]
            if width & 1:
                even[-1] = odd[-1] = row[-1]


@kernel(counted=False)
def _merge(phases: np.ndarray, top: int, planes: np.ndarray) -> None:
    channels, height, width = planes.shape
    for c in range(channels):
        for y in range(height):
            row, at = planes[c, y], top + (y >> 1)
            even, odd = phases[c, 2 * (y & 1), at], phases[c, 2 * (y & 1) + 1, at]
            for x in range(width >> 1):
                row[2 * x], row[2 * x + 1] = even[x], odd[x]
            if width & 1:
                row[-1] = even[-1]


@kernel(counted=False)
def _add_lift(row: np.ndarray, a: np.ndarray, b: np.ndarray, step: int, sign: int) -> None:
    factor = np.int32(_LIFTS[step])
    for x in range(len(row)):
        change = np.int32((factor * np.int32(a[x] + b[x]) + (1 << _LIFT_BITS - 1)) >> _LIFT_BITS)
        row[x] += change if sign > 0 else -change


@kernel(counted=False)
def _lift(phases: np.ndarray, sign: int) -> None:
    """Transform in place: four steps along rows, then four down columns; or, for -1, undo them."""
    channels, _, height, _ = phases.shape
    for c in range(channels):
        for count in range(16):
            stage = count if sign > 0 else 15 - count
            down, step, half = stage >> 3, (stage >> 1) & 3, stage & 1
            even = phases[c, half if down else 2 * half]
            odd = phases[c, half + 2 if down else 2 * half + 1]
            for y in range(height):
                e, o = even[y], odd[y]
                if down and step & 1:
                    _add_lift(e, o, odd[max(y - 1, 0)], step, sign)
                elif down:
                    _add_lift(o, e, even[min(y + 1, height - 1)], step, sign)
                elif step & 1:
                    _add_lift(e[:1], o, o, step, sign)
                    _add_lift(e[1:], o[1:], o, step, sign)
                else:
                    _add_lift(o[:-1], e, e[1:], step, sign)
                    _add_lift(o[-1:], e[-1:], e[-1:], step, sign)
