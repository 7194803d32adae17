"""Palette mode: a list of colours and the index of each pixel. It is exact if the colours fit."""

import numpy as np

from ..image import Image
from ..image.model import strips
from ..palette import quantize
from .blocks import Blocks
from .container import header_of, pack
from .indices import encode_indexed
from .options import MAX_CODES, CompressOptions
from .quantizer import Quantizer
from .targets import Goal, Trial, quality_goal, used_range

_DESIGNED_COLOURS = 256
_LOOKED_AT = 1 << 14
_FEW_GREYS = 64
_LEAST_FLAT_SHARE = 0.5


def encode_palette(image: Image, options: CompressOptions, goal: Goal | None) -> Trial:
    """The exact or the designed palette; for a target, refined with bits at the right price."""
    exact = _exact_palette(image.samples, options.colors or MAX_CODES)
    colours, indices = exact or _designed_palette(image, options.colors or _DESIGNED_COLOURS)
    finest = _store(image, colours, indices, is_exact=exact is not None)
    if goal is None:
        if exact or options.quality is None:
            return finest
        goal = quality_goal(image, options.quality)
        if goal.slack(finest) < 0:
            return finest
    if goal.size is not None and goal.slack(finest) >= 0:
        return finest
    blocks = Blocks(image, "palette", 1, options.seed)
    codes = colours[:, : blocks.samples.shape[2]].astype(np.float64)
    start = Quantizer(codes, np.zeros(len(codes), np.int32), np.ones(len(codes)))
    trial = blocks.reach(goal, start, finest)
    return finest if goal.size is None and len(finest.data) <= len(trial.data) else trial


def palette_if_graphic(image: Image) -> Trial | None:
    """The image in palette mode, unless a quick look shows that it is a photo."""
    every = int((image.width * image.height / _LOOKED_AT) ** 0.5) | 1
    samples = image.samples
    here = samples[1::every, 1::every]
    flat = (here == samples[:-1:every, 1::every]) & (here == samples[1::every, :-1:every])
    if np.count_nonzero(flat.all(axis=2)) < _LEAST_FLAT_SHARE * here[..., 0].size:
        seen = np.unique(_packed(samples[::every, ::every]))
        if len(seen) > (_FEW_GREYS if image.channels == 1 else _DESIGNED_COLOURS):
            return None
    return encode_palette(image, CompressOptions(), None)


def _store(image: Image, colours: np.ndarray, indices: np.ndarray, *, is_exact: bool) -> Trial:
    streams = encode_indexed(colours[:, None, None], indices)
    return Trial(image, pack(header_of(image, "palette", has_coverage=False), streams), is_exact)


def _packed(samples: np.ndarray) -> np.ndarray:
    """One integer a pixel."""
    padded = np.zeros((*samples.shape[:2], 4), samples.dtype)
    for channel in range(samples.shape[2]):
        padded[..., channel] = samples[..., channel]
    return padded.view(f"u{4 * samples.itemsize}")[..., 0]


def _exact_palette(samples: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray] | None:
    parts = list(strips(*samples.shape[:2]))
    keys = _packed(samples[:1, :1])[0]
    for rows in parts:
        pixels = _packed(samples[rows]).ravel()
        keys = np.union1d(keys, pixels[np.diff(pixels, prepend=keys[0]) != 0])
        if len(keys) > most:
            return None
    indices = np.empty(samples.shape[:2], np.uint16)
    for rows in parts:
        indices[rows] = np.searchsorted(keys, _packed(samples[rows]))
    return keys.view(samples.dtype).reshape(-1, 4)[:, : samples.shape[2]], indices


def _designed_palette(image: Image, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Designed in 8 bits, over the range that deep samples use, in the image's own colour space."""
    low, unit, pixels = np.zeros(image.channels), np.ones(image.channels), image.samples
    if image.peak > 255:
        colours = slice(image.colour.shape[2])
        unit[:] = image.peak / 255
        low[colours], unit[colours] = image.colour.min(), used_range(image) * image.peak / 255
        parts = (np.rint((pixels[rows] - low) / unit) for rows in strips(*pixels.shape[:2]))
        pixels = np.vstack([part.astype(np.uint8) for part in parts])
    result = quantize(Image(pixels, has_alpha=image.has_alpha), colors=count, dither=0)
    rgba = np.pad(result.palette, ((0, 0), (0, 4 - result.palette.shape[1])), constant_values=255)
    channels = ([1], [1, 3], [0, 1, 2], [0, 1, 2, 3])[image.channels - 1]
    return np.rint(low + unit * rgba[:, channels]).astype(image.pixels.dtype), result.indices
