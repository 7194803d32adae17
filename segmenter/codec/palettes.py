"""Palette mode: a list of colours and the index of each pixel. It is exact if the colours fit."""

from functools import partial

import numpy as np

from ..image import Image
from ..image.model import strips
from ..palette.options import MAX_COLOURS
from .container import header_of, pack
from .indices import encode_indexed, expand
from .options import MAX_CODES, CompressOptions
from .targets import Goal, Trial, quality_goal, used_range

_LOOKED_AT = 1 << 14
_FEW_GREYS = 64
_MOST_EDGES = 0.5
_MOST_VARIETY = 0.5


def encode_palette(image: Image, options: CompressOptions, goal: Goal | None) -> Trial:
    """The exact or the designed palette; for a target, refined with bits at the right price."""
    palette = Palette(image, options)
    if goal is not None:
        return palette.reach(goal)
    if options.quality is None or palette.is_exact:
        return palette.finest
    goal = quality_goal(image, options.quality)
    return palette.finest if goal.slack(palette.finest) < 0 else palette.reach(goal)


class Palette:
    """An image's best palette, and the cheaper ones that can be made of it."""

    def __init__(self, image: Image, options: CompressOptions) -> None:
        self.image, self.seed = image, options.seed
        exact = _exact_palette(image.samples, options.colors or MAX_CODES)
        self.is_exact = exact is not None
        self.colours, indices = exact or _designed_palette(image, options.colors or MAX_COLOURS)
        codes, header = self.colours[:, None, None], header_of(image, "palette", has_coverage=False)
        self.finest = Trial(
            image,
            lambda: pack(header, encode_indexed(codes, indices)),
            (lambda: image.samples) if exact else partial(expand, codes, indices, *indices.shape),
        )

    def reach(self, goal: Goal) -> Trial:
        from .blocks import Blocks
        from .quantizer import Quantizer

        if goal.size is not None and goal.slack(self.finest) >= 0:
            return self.finest
        blocks = Blocks(self.image, "palette", 1, self.seed)
        codes = self.colours[:, : blocks.samples.shape[2]].astype(np.float64)
        start = Quantizer(codes, np.zeros(len(codes), np.int32), np.ones(len(codes)))
        trial = blocks.reach(goal, start, self.finest)
        return min(self.finest, trial, key=goal.cost) if goal.size is None else trial


def may_be_graphic(image: Image) -> bool:
    """Whether a glance finds few colours, or flat areas whose edges use few."""
    every = int((image.width * image.height / _LOOKED_AT) ** 0.5) | 1
    pixels = packed(image.samples[::every, ::every])
    if len(np.unique(pixels)) <= (_FEW_GREYS if image.channels == 1 else MAX_COLOURS):
        return True
    here = packed(image.samples[1::every, 1::every])
    above = packed(image.samples[:-1:every, 1::every])
    edges = here[(here != above) | (here != packed(image.samples[1::every, :-1:every]))]
    # A photo on a plain ground is flat too, and large ones are slow to try.
    is_varied = every > 3 and len(np.unique(edges)) > _MOST_VARIETY * len(edges)
    return len(edges) <= _MOST_EDGES * here.size and not is_varied


def packed(samples: np.ndarray) -> np.ndarray:
    """One integer a pixel."""
    padded = np.zeros((*samples.shape[:2], 4), samples.dtype)
    for channel in range(samples.shape[2]):
        padded[..., channel] = samples[..., channel]
    return padded.view(f"u{4 * samples.itemsize}")[..., 0]


def _exact_palette(samples: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray] | None:
    keys, runs = packed(samples[:1, :1])[0], []
    for rows in strips(*samples.shape[:2]):
        pixels = packed(samples[rows]).ravel()
        is_start = np.append(True, pixels[1:] != pixels[:-1])
        runs.append((rows, is_start, pixels[is_start]))
        keys = np.union1d(keys, runs[-1][2])
        if len(keys) > most:
            return None
    indices = np.empty(samples.shape[:2], np.uint16)
    for rows, is_start, colours in runs:
        lengths = np.diff(np.flatnonzero(is_start), append=len(is_start))
        indices[rows].reshape(-1)[:] = np.searchsorted(keys, colours).repeat(lengths)
    return keys.view(samples.dtype).reshape(-1, 4)[:, : samples.shape[2]], indices


def _designed_palette(image: Image, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Designed in 8 bits, over the range that deep samples use, in the image's own colour space."""
    from ..palette import quantize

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
