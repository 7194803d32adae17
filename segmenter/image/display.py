"""Eight-bit pictures of images of any depth and any number of channels."""

import colorsys
import dataclasses
import math

import numpy as np

from ..threads import map_items
from .model import Image, strips
from .profiles import apply_profile

_SAMPLE_PIXELS = 1 << 18
_OUTLIER_PERCENT = 0.05  # hot and dead pixels should not set the range


def to_8bit(image: Image) -> Image:
    """The same picture as uint8 grey or RGB, with its alpha and its profile.

    Sixteen bits, and floats from 0 to 1, are scaled. Other floats have no white, so their range
    is stretched. NaN becomes transparent. Two, four or more channels are mixed as in `preview`.
    """
    colours = image.colour.shape[2]
    if colours not in (1, 3):
        return _render(image, *display_range(image))
    if image.pixels.dtype == np.uint8:
        return image
    low, high = (0, image.peak) if image.peak > 1 else finite_range(image.colour)
    if low >= -0.01 and high <= 1.01:
        low, high = 0, 1
    return _render(image, np.full(colours, low), np.full(colours, high))


def preview(image: Image, *, limits: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
    """What to show of any image: uint8 sRGB, (H, W, 3), or (H, W, 4) with alpha or NaN.

    Deep images are stretched to be visible, and channels that are not RGB each get a hue.
    Pass one image's `display_range` as `limits` to show others on its scale.
    The result may be the image's own `pixels`, so copy it before drawing on it.
    """
    if image.pixels.dtype != np.uint8 or image.colour.shape[2] not in (1, 3):
        image = _render(image, *(limits or display_range(image)))
    samples = apply_profile(image).samples
    if samples.shape[2] >= 3:
        return samples
    grey = samples[..., 0]
    return np.dstack([grey, grey, grey, samples[..., 1:]])


def display_range(image: Image) -> tuple[np.ndarray, np.ndarray]:
    """For each colour channel, the values that `preview` shows as black and as white."""
    step = math.ceil(math.sqrt(image.height * image.width / _SAMPLE_PIXELS))
    sample = image.colour[::step, ::step]
    ranges = []
    for channel in range(sample.shape[2]):
        values = sample[..., channel]
        values = values[np.isfinite(values)]
        ends = (
            np.percentile(values, [_OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT])
            if values.size
            else (0, 0)
        )
        ranges.append(ends if ends[1] > ends[0] else finite_range(image.colour[..., channel]))
    low, high = np.array(ranges, float).T
    if len(low) not in (1, 3):
        return low, high
    span = high.max() - low.min()
    within_scale = low.min() >= 0 and high.max() <= image.peak
    if within_scale and (span > image.peak / 2 or not (high > low).any()):
        return np.zeros_like(low), np.full_like(high, image.peak)
    # One range for red, green and blue keeps the hues, unless it would hide all the detail.
    if (high - low).max() > span / 8:
        return np.full_like(low, low.min()), np.full_like(high, high.max())
    return low, high


def finite_range(values: np.ndarray) -> tuple[float, float]:
    """The least and the greatest finite value of an image-shaped array; zeros if it has none."""
    low, high = math.inf, -math.inf
    for rows in strips(*values.shape[:2]):
        finite = values[rows][np.isfinite(values[rows])]
        if finite.size:
            low, high = min(low, float(finite.min())), max(high, float(finite.max()))
    return (low, high) if low <= high else (0.0, 0.0)


def over_background(samples: np.ndarray, level: float, peak: float = 255) -> np.ndarray:
    """The float32 colours of (..., C) samples, alpha last, laid over a grey `level`."""
    opacity = samples[..., -1:] / np.float32(peak)
    return (samples[..., :-1] - np.float32(level)) * opacity + np.float32(level)


def _render(image: Image, low: np.ndarray, high: np.ndarray) -> Image:
    """Map `low` to `high` onto 0 to 255, channel by channel."""
    colours = len(low)
    scale = np.divide(255, high - low, out=np.zeros(colours), where=high > low)
    hues = None if colours in (1, 3) else _hues(colours)
    shown = 1 if colours == 1 else 3
    has_gaps = image.peak == 1 and bool(np.isnan(image.pixels.min()))
    has_alpha = image.has_alpha or has_gaps
    pixels = np.full((image.height, image.width, shown + has_alpha), 255, np.uint8)
    # A whole row of each, as numpy is slow to broadcast along a last axis of three.
    low, scale = (np.tile(row.astype(np.float32), (image.width, 1)) for row in (low, scale))

    def render(rows: slice) -> None:
        values = image.colour[rows] - low
        if image.alpha is not None:
            opacity = np.nan_to_num(image.alpha[rows] * np.float32(255 / image.peak))
            pixels[rows, :, -1] = np.clip(opacity + 0.5, 0, 255)
        if has_gaps:
            pixels[rows, :, -1][np.isnan(values).any(axis=2)] = 0
        with np.errstate(invalid="ignore"):  # infinity in a flat channel
            values *= scale
        if image.peak == 1:
            np.fmax(values, 0, out=values)  # which, unlike clipping, leaves no NaN
        values.clip(0, 255, out=values)
        pixels[rows, :, :shown] = (values if hues is None else values @ hues) + 0.5

    map_items(render, list(strips(image.height, image.width)))
    profile = image.icc_profile if hues is None else None
    return dataclasses.replace(image, pixels=pixels, has_alpha=has_alpha, icc_profile=profile)


def _hues(count: int) -> np.ndarray:
    """A colour for each channel, starting at green, such that all at full strength add to white."""
    hues = np.array([colorsys.hsv_to_rgb((1 / 3 + i / count) % 1, 1, 1) for i in range(count)])
    return (hues / hues.sum(axis=0)).astype(np.float32)
