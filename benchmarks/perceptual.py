"""SSIMULACRA2, fast enough to score hundreds of pictures.

The `ssimulacra2` package takes over a second a megapixel. This computes the same score in single
precision, with that package's constants; `check_against_package` confirms it on each run.
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from ssimulacra2 import ssimulacra2 as package

from segmenter.image.colour import cube_root, linear_table
from segmenter.jit import kernel

_GAUSSIAN = cv2.getGaussianKernel(11, 1.5, cv2.CV_32F)
_MIX = package.kOpsinAbsorbanceMatrix.astype(np.float32)
_BIAS = np.float32(package.kB0)
_BIAS_ROOT = np.cbrt(_BIAS)
_C2 = np.float32(package.kC2)


class Reference:
    """An (H, W, 3) uint8 original, prepared once for many comparisons."""

    def __init__(self, pixels):
        self._scales = [[(x, _blur(x), _blur(x * x)) for x in planes] for planes in _scales(pixels)]

    def score(self, pixels):
        terms = np.empty((3, len(self._scales), 6))
        for scale, planes in enumerate(_scales(pixels)):
            for channel, y in enumerate(planes):
                x, mean, squares = self._scales[scale][channel]
                error = y - x
                maps = x, mean, squares, error, _blur(error), _blur(error * error), _blur(y * y)
                terms[channel, scale] = _error_sums(*(m.reshape(-1) for m in maps))
                terms[channel, scale] /= x.size
        terms[..., 3:] **= 0.25
        e = 0.9562382616834844 * float(terms.reshape(-1) @ package.weights[: terms.size])
        e = 2.326765642916932 * e - 0.020884521182843837 * e**2 + 6.248496625763138e-05 * e**3
        return 100 - 10 * e**0.6276336467831387


def check_against_package(original, result):
    """The difference between this score and the package's."""
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "a.bmp"), Path(folder, "b.bmp")
        for path, pixels in zip(paths, (original, result), strict=True):
            Image.fromarray(pixels).save(path)
        return Reference(original).score(result) - package.compute_ssimulacra2(*paths)


def _scales(pixels):
    linear = cv2.LUT(pixels, linear_table())
    for _ in range(package.kNumScales):
        if min(linear.shape[:2]) < 8:
            return
        planes = np.empty((3, *linear.shape[:2]), np.float32)
        _to_xyb(linear.reshape(-1), *planes.reshape(3, -1))
        yield planes
        even = cv2.copyMakeBorder(
            linear, 0, linear.shape[0] % 2, 0, linear.shape[1] % 2, cv2.BORDER_REPLICATE
        )
        linear = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _blur(plane):
    """As the package does it: zeros beyond the sides, a mirror above and below."""
    padded = cv2.copyMakeBorder(plane, 5, 5, 0, 0, cv2.BORDER_REFLECT)
    return cv2.sepFilter2D(padded, -1, _GAUSSIAN, _GAUSSIAN, borderType=cv2.BORDER_CONSTANT)[5:-5]


@kernel(fastmath=True)
def _to_xyb(linear, x, y, b):
    for i in range(len(x)):
        red, green, blue = linear[3 * i], linear[3 * i + 1], linear[3 * i + 2]
        long = cube_root(_MIX[0] * red + _MIX[1] * green + _MIX[2] * blue + _BIAS) - _BIAS_ROOT
        medium = cube_root(_MIX[3] * red + _MIX[4] * green + _MIX[5] * blue + _BIAS) - _BIAS_ROOT
        short = cube_root(_MIX[6] * red + _MIX[7] * green + _MIX[8] * blue + _BIAS) - _BIAS_ROOT
        x[i] = 7 * (long - medium) + 0.42
        y[i] = (long + medium) / 2 + 0.01
        b[i] = short - (long + medium) / 2 + 0.55


@kernel(fastmath=True)
def _error_sums(x, mean, squares, error, shift, error_squares, other_squares):
    """Dissimilarity, added detail and lost detail; then their fourth powers.

    They are written in terms of the error, which single precision holds well.
    """
    one, zero = np.float32(1), np.float32(0)
    s1 = s4 = a1 = a4 = l1 = l4 = 0.0
    for i in range(len(x)):
        other = mean[i] + shift[i]
        variances = squares[i] - mean[i] * mean[i] + other_squares[i] - other * other + _C2
        bias = shift[i] * shift[i]
        noise = (error_squares[i] - bias) / variances
        unlike = max(bias + noise - bias * noise, zero)
        detail = abs(x[i] - mean[i])
        change = (abs(x[i] - mean[i] + error[i] - shift[i]) - detail) / (one + detail)
        added, lost = max(change, zero), max(-change, zero)
        s1, a1, l1 = s1 + unlike, a1 + added, l1 + lost
        s4, a4, l4 = s4 + unlike**4, a4 + added**4, l4 + lost**4
    return s1, a1, l1, s4, a4, l4
