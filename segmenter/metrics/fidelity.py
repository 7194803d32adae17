"""How close a picture is to its original: PSNR, SSIM and CIEDE2000.

Each takes two images, paths or arrays of one size. They may differ in depth, and grey may be
compared with RGB. Where either has alpha, the score covers the picture laid over black and over
white, so colours that cannot be seen do not count. Values are compared as stored, unless the two
carry different profiles.

SSIM: Wang, Bovik, Sheikh and Simoncelli, 2004, with scikit-image's defaults.
CIEDE2000: Sharma, Wu and Dalal, 2005.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from ..errors import SegmenterError
from ..image import Image, ImageSource, apply_profile, as_image, from_srgb, to_8bit
from ..image.display import finite_range, over_background
from ..jit import kernel
from ..threads import map_chunks

_WINDOW = 7
_STRIP_SAMPLES = 1 << 19
_TILE_ROWS, _TILE_SAMPLES = 48, 256  # of windows; in graphics, most tiles are unchanged


def psnr(original: ImageSource, result: ImageSource, *, data_range: float | None = None) -> float:
    """The peak signal-to-noise ratio over all channels in decibels; infinity for equal pictures.

    `data_range` is by default the original's full scale, or for floats beyond 0 to 1 their range.
    """
    pair = _Pair(original, result)
    total = sum(pair.scores(lambda x, y, _: _squared_error(x.reshape(-1), y.reshape(-1))))
    return pair.decibels(total, data_range)


def ssim(original: ImageSource, result: ImageSource, *, data_range: float | None = None) -> float:
    """The mean structural similarity of all 7 x 7 windows and channels; 1 for equal pictures.

    A side shorter than the window is mirrored to fill it.
    """
    return psnr_and_ssim(original, result, data_range=data_range)[1]


def psnr_and_ssim(
    original: ImageSource, result: ImageSource, *, data_range: float | None = None
) -> tuple[float, float]:
    """Both scores, in the time of one."""
    pair = _Pair(original, result)
    n, peak = _WINDOW**2, data_range or pair.data_range()
    constants = n, n * n * (0.01 * peak) ** 2, n * (n - 1) * (0.03 * peak) ** 2
    missing = [(0, max(_WINDOW - side, 0)) for side in (pair.height, pair.width)]

    def both(x: np.ndarray, y: np.ndarray, seen: int) -> np.ndarray:
        error = _squared_error(x[seen:].reshape(-1), y[seen:].reshape(-1))
        if min(pair.height, pair.width) < _WINDOW:
            x, y = (np.pad(strip, [*missing, (0, 0)], "symmetric") for strip in (x, y))
        x, y = x.reshape(len(x), -1), y.reshape(len(y), -1)
        size = _TILE_SAMPLES + 32 * math.ceil((_WINDOW - 1) * pair.channels / 32)  # whole vectors
        sums = np.empty((4, size), f32 if x.dtype == np.uint8 else np.float64)
        lost = _dissimilarity(x, y, pair.channels, sums, np.array(constants, sums.dtype))
        return np.array([error, lost])

    error, lost = np.sum(pair.scores(both, overlap=_WINDOW - 1), axis=0).tolist()
    windows = math.prod(max(side - _WINDOW + 1, 1) for side in (pair.height, pair.width))
    return pair.decibels(error, peak), min(1 - lost / (windows * pair.channels), 1.0)


def pooled_psnr(ratios: Sequence[float]) -> float:
    """The PSNR of frames of one size, from that of each."""
    error = sum(10 ** (-ratio / 10) for ratio in ratios) / len(ratios)
    return -10 * math.log10(error) if error else math.inf


def ciede2000(original: ImageSource, result: ImageSource) -> float:
    """The mean colour difference of two grey or RGB pictures. About 1 is just visible."""
    pair = _Pair(original, result)
    total = sum(pair.scores(lambda x, y, _: float(_differences(x, y, pair).sum())))
    return total / (pair.height * pair.width)


def ciede2000_map(original: ImageSource, result: ImageSource) -> np.ndarray:
    """The (H, W) float32 colour difference of each pixel."""
    pair = _Pair(original, result)
    return np.concatenate(pair.scores(lambda x, y, _: _differences(x, y, pair)))


def _differences(x: np.ndarray, y: np.ndarray, pair: "_Pair") -> np.ndarray:
    if pair.channels not in (1, 3):
        raise SegmenterError(f"CIEDE2000 is for grey and RGB, not for {pair.channels} channels")

    def lab(strip: np.ndarray) -> np.ndarray:
        strip = strip if strip.dtype == np.uint8 else strip / pair.data_range()
        return from_srgb(strip if pair.channels == 3 else strip.repeat(3, 2), "lab").reshape(-1)

    differences = np.empty(x.shape[:2], f32)
    _colour_difference(lab(x), lab(y), differences.reshape(-1))
    return differences


def _shows_background(image: Image) -> bool:
    if image.has_alpha and image.samples.shape[2] == 4 and image.peak == 255:
        return image.pixels.view("<u4").min() < 255 << 24  # whole pixels are far quicker to scan
    return image.alpha is not None and not image.alpha.min() >= image.peak


class _Pair:
    """Two pictures, served as matching strips: both uint8, or both float32 on the first's scale."""

    def __init__(self, original: ImageSource, result: ImageSource) -> None:
        images = as_image(original), as_image(result)
        sizes = [f"{image.width} x {image.height}" for image in images]
        if sizes[0] != sizes[1]:
            raise SegmenterError(f"cannot compare pictures of {sizes[0]} and {sizes[1]} pixels")
        counts = sorted({image.colour.shape[2] for image in images})
        if len(counts) > 1 and counts != [1, 3]:
            raise SegmenterError(f"cannot compare pictures of {counts[0]} and {counts[1]} channels")
        if images[0].icc_profile != images[1].icc_profile and counts[-1] in (1, 3):
            images = apply_profile(to_8bit(images[0])), apply_profile(to_8bit(images[1]))
        self.images = images
        self.height, self.width, self.channels = images[0].height, images[0].width, counts[-1]
        self._clear = [_shows_background(image) for image in images]
        self._bytes = all(i.peak == 255 and (i.channels == 4 or not i.has_alpha) for i in images)
        self._range: float | None = None

    def data_range(self) -> float:
        if self._range is None:
            first = self.images[0]
            low, high = finite_range(first.colour) if first.peak == 1 else (0, 0)
            self._range = first.peak if low >= 0 and high <= 1 else high - low or abs(high)
        return self._range

    def decibels(self, squared_error: float, data_range: float | None) -> float:
        mean = squared_error / (self.height * self.width * self.channels)
        return 10 * math.log10((data_range or self.data_range()) ** 2 / mean) if mean else math.inf

    def scores(self, score: Callable[[np.ndarray, np.ndarray, int], Any], overlap: int = 0) -> list:
        """`score` of each pair of (rows, W, C) strips, averaged over the backgrounds.

        It is also told how many of their first rows the last pair had too.
        """
        backgrounds = (0, 1) if any(self._clear) else (0,)

        def score_strip(start: int, stop: int) -> Any:
            rows = slice(start, stop + overlap)
            pairs = ([self._strip(which, rows, level) for which in (0, 1)] for level in backgrounds)
            return sum(score(x, y, overlap if start else 0) for x, y in pairs) / len(backgrounds)

        step = max(_STRIP_SAMPLES // (self.width * self.channels), 8 * overlap, 1)
        return map_chunks(score_strip, max(self.height - overlap, 1), step)

    def _strip(self, which: int, rows: slice, background: int) -> np.ndarray:
        image: Image = self.images[which]
        strip = image.colour[rows]
        if image.has_alpha and image.channels == 4 and self._bytes:
            strip = np.empty(strip.shape, np.uint8)
            _lay_over(image.samples[rows].reshape(-1), 255 * background, strip.reshape(-1))
        elif self._clear[which]:
            strip = over_background(image.samples[rows], background * image.peak, image.peak)
        if not self._bytes:
            strip = strip * f32(self.images[0].peak / image.peak)
        if image.peak == 1:
            strip = np.nan_to_num(strip, copy=False, posinf=0, neginf=0)
        if strip.shape[2] < self.channels:
            strip = strip.repeat(3, 2)
        return np.ascontiguousarray(strip)


@kernel
def _lay_over(rgba: np.ndarray, background: int, rgb: np.ndarray) -> None:
    """Flat RGBA bytes over a grey level, rounded to bytes as a screen shows them."""
    level = f32(background)
    for i in range(len(rgb) // 3):
        opacity = f32(rgba[4 * i + 3]) * f32(1 / 255)
        for j in range(3):
            rgb[3 * i + j] = np.int32((f32(rgba[4 * i + j]) - level) * opacity + level + f32(0.5))


@kernel(fastmath=True)
def _squared_error(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        difference = np.float64(f32(x[i]) - f32(y[i]))
        total += difference * difference
    return total


@kernel(inner=True, fastmath=True)
def _across(sums: np.ndarray, i: u64, step: u64) -> float:
    """The sum over a window's seven columns. Unsigned offsets spare a test on each."""
    left = sums[i] + sums[i + step] + sums[i + u64(2) * step] + sums[i + u64(3) * step]
    return left + sums[i + u64(4) * step] + sums[i + u64(5) * step] + sums[i + u64(6) * step]


@kernel(fastmath=True, counted=False)
def _dissimilarity(
    x: np.ndarray, y: np.ndarray, channels: int, sums: np.ndarray, constants: np.ndarray
) -> float:
    """The sum of 1 - SSIM over the windows of (rows, W * C) strips.

    `sums` holds, for each column of a tile's last seven rows, the sums of x, y, x² + y² and xy.
    For bytes these are exact in float32.
    """
    n, c1, c2 = constants[0], constants[1], constants[2]
    real, step, margin = sums.dtype.type, u64(channels), (_WINDOW - 1) * channels
    sum_x, sum_y, squares, products = sums[0], sums[1], sums[2], sums[3]
    total = 0.0
    for top in range(0, len(x) - _WINDOW + 1, _TILE_ROWS):
        for left in range(0, x.shape[1] - margin, _TILE_SAMPLES):
            width = min(x.shape[1] - left, len(sum_x))
            windows = min(width - margin, _TILE_SAMPLES)
            bottom = min(top + _TILE_ROWS + _WINDOW - 1, len(x))
            if _are_equal(x, y, top, bottom, left, width):
                continue
            for i in range(width):
                sum_x[i] = sum_y[i] = squares[i] = products[i] = 0
            for row in range(top, bottom):
                leaving, keep = max(row - _WINDOW, top), real(row - _WINDOW >= top)
                for i in range(width):
                    at = u64(left + i)
                    p, q = real(x[row, at]), real(y[row, at])
                    r, s = real(x[leaving, at]) * keep, real(y[leaving, at]) * keep
                    sum_x[i] += p - r
                    sum_y[i] += q - s
                    squares[i] += p * p + q * q - r * r - s * s
                    products[i] += p * q - r * s
                lost = real(0)
                for j in range(windows if row - top >= _WINDOW - 1 else 0):
                    p, q = _across(sum_x, u64(j), step), _across(sum_y, u64(j), step)
                    both, energy = real(2) * p * q, p * p + q * q
                    covariance = real(2) * n * _across(products, u64(j), step) - both
                    variance = n * _across(squares, u64(j), step) - energy
                    whole = (energy + c1) * (variance + c2)
                    lost += real(1) - (both + c1) * (covariance + c2) / whole
                total += lost
    return total


@kernel(inner=True)
def _are_equal(x: np.ndarray, y: np.ndarray, top: int, bottom: int, left: int, width: int) -> bool:
    for row in range(top, bottom):
        differs = np.uint8(0)
        for i in range(width):
            differs |= np.uint8(x[row, u64(left + i)] != y[row, u64(left + i)])
        if differs:
            return False
    return True


@kernel(inner=True, fastmath=True)
def _vividness(chroma: f32) -> f32:
    square = chroma * chroma
    seventh = square * square * square * chroma
    return np.sqrt(seventh / (seventh + f32(25.0**7)))


@kernel(inner=True, fastmath=True)
def _hue_weight(c: f32, s: f32) -> f32:
    """T of the formula, from the cosine and sine of the mean hue."""
    c2, s2 = c * c - s * s, f32(2) * c * s
    c3, s3 = c2 * c - s2 * s, s2 * c + c2 * s
    c4, s4 = c2 * c2 - s2 * s2, f32(2) * c2 * s2
    return (
        f32(1)
        - f32(0.17) * (c * f32(math.cos(math.radians(30))) + s * f32(math.sin(math.radians(30))))
        + f32(0.24) * c2
        + f32(0.32) * (c3 * f32(math.cos(math.radians(6))) - s3 * f32(math.sin(math.radians(6))))
        - f32(0.2) * (c4 * f32(math.cos(math.radians(63))) + s4 * f32(math.sin(math.radians(63))))
    )


@kernel(inner=True, fastmath=True)
def _blue_rotation(c: f32, s: f32) -> f32:
    """sin(60° exp(-((hue - 275°) / 25°)²)), by series in the squared chord from 275°."""
    along = c * f32(math.cos(math.radians(275))) + s * f32(math.sin(math.radians(275)))
    chord = f32(2) - f32(2) * along
    arc = chord * (f32(1) + chord * (f32(1 / 12) + chord * (f32(1 / 90) + chord * f32(1 / 560))))
    t = arc * f32(1 / (8 * math.radians(25) ** 2))
    decay = f32(1) / (f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * f32(1 / 24)))))
    decay *= decay
    decay *= decay
    angle = f32(math.pi / 3) * decay * decay
    square = angle * angle
    return angle * (
        f32(1) - square * (f32(1 / 6) - square * (f32(1 / 120) - square * f32(1 / 5040)))
    )


@kernel(fastmath=True)
def _colour_difference(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    """CIEDE2000 between flat Lab triples.

    Hues are unit vectors here, not angles: with no trigonometry the loop vectorizes.
    """
    one, half, tiny = f32(1), f32(0.5), f32(1e-12)
    for i in range(len(out)):
        l1, a1, b1 = first[3 * i], first[3 * i + 1], first[3 * i + 2]
        l2, a2, b2 = second[3 * i], second[3 * i + 1], second[3 * i + 2]
        chroma = half * (np.sqrt(a1 * a1 + b1 * b1) + np.sqrt(a2 * a2 + b2 * b2))
        stretch = f32(1.5) - half * _vividness(chroma)
        a1, a2 = a1 * stretch, a2 * stretch
        c1, c2 = np.sqrt(a1 * a1 + b1 * b1), np.sqrt(a2 * a2 + b2 * b2)
        chroma = half * (c1 + c2)

        x1, y1, x2, y2 = a1 / (c1 + tiny), b1 / (c1 + tiny), a2 / (c2 + tiny), b2 / (c2 + tiny)
        hue_step = np.sqrt(c1 * c2 * ((x2 - x1) * (x2 - x1) + (y2 - y1) * (y2 - y1)))
        hue_step = hue_step if a1 * b2 >= a2 * b1 else -hue_step
        length = np.sqrt((x1 + x2) * (x1 + x2) + (y1 + y2) * (y1 + y2)) + tiny
        cosine, sine = (x1 + x2) / length, (y1 + y2) / length

        offset = half * (l1 + l2) - f32(50)
        offset *= offset
        dl = (l2 - l1) / (one + f32(0.015) * offset / np.sqrt(f32(20) + offset))
        dc = (c2 - c1) / (one + f32(0.045) * chroma)
        dh = hue_step / (one + f32(0.015) * chroma * _hue_weight(cosine, sine))
        rotation = f32(-2) * _vividness(chroma) * _blue_rotation(cosine, sine)
        out[i] = np.sqrt(max(dl * dl + dc * dc + dh * dh + rotation * dc * dh, f32(0)))
