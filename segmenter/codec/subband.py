"""Subband mode: from a quality or a target to a step, and from the picture to its bands."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..image import Image
from .container import Streams, joined
from .coverage import Parts, split_coverage
from .options import DEFAULT_QUALITY, CompressOptions
from .pyramid import IDENTITY, Plan, decode_pyramid, encode_pyramid, level_shapes
from .stripes import role_of
from .tables import Tables, shipped_tables
from .targets import Dial, Goal, Trial, reach, rehearsed, used_range
from .tunings import TUNINGS, Tuning
from .wavelet import AXIS_BITS, SAMPLE_BITS, analyse

_LEVELS_WITH_AXES = 4
_AXIS_SAMPLE = 1 << 12
_UNITS_IN_A_LEVEL = 1 << SAMPLE_BITS - 8

# Steps are in levels of 8 bits, whatever the depth. With the eye's tuning, these give about the
# quality as a SSIMULACRA2 score on the training photos.
_QUALITIES, _STEPS_OF_QUALITIES = (0, 30, 50, 70, 85, 95, 100), (60, 32, 19, 10, 4.6, 1.2, 0.3)
_COARSEST_STEP = 4000
_FINEST_STEPS: dict[float, float] = {255: 0.1, 65535: 0.0005}

# A target is first sought on a mosaic of one square in this many, where there are enough of them.
_SQUARE, _SQUARES_TO_ONE, _FEWEST_SQUARES, _MOST_SQUARES = 128, 12, 8, 128


def encode_subband(
    image: Image, options: CompressOptions, goal: Goal | None, *, measured: bool = False
) -> Trial:
    """The file at a quality, or at the step that meets `goal`.

    If it is going to be `measured`, its picture is made on the way, which is quicker than decoding.
    """
    tune = options.tune or ("eye" if options.bpp is None and options.psnr is None else "psnr")
    if goal is None:
        quality = DEFAULT_QUALITY if options.quality is None else options.quality
        step = 2 ** np.interp(quality, _QUALITIES, np.log2(_STEPS_OF_QUALITIES)) * used_range(image)
        octaves = math.log2(max(step, _FINEST_STEPS[image.peak]))
        return _attempt(split_coverage(image), TUNINGS[tune], measured, octaves)
    dial = _dial(image, TUNINGS[tune], goal)
    if mosaic := _mosaic(image):
        small_goal = goal.for_share(mosaic.pixels.size / image.pixels.size)
        small_dial = rehearsed(small_goal, _dial(mosaic, TUNINGS[tune], small_goal))
        dial = replace(small_dial, attempt=dial.attempt)
    return reach(goal, dial)


def _attempt(parts: Parts, tuning: Tuning, measured: bool, octaves: float) -> Trial:
    made = [np.empty_like(parts.samples)] if measured else []
    # A step is stored as a whole number, which is too coarse for a target in the last of 16 bits.
    # The price of a bit makes up the rest: doubled, it costs about as much as a step 9% larger.
    rest = 2**octaves * _UNITS_IN_A_LEVEL / round(2**octaves * _UNITS_IN_A_LEVEL)
    tuning = replace(tuning, price=tuning.price * min(rest**8, 2))
    streams = encode_samples(parts.samples, 2**octaves, tuning, shipped_tables(), *made)

    def draw() -> np.ndarray:
        if made:
            return made.pop()
        decoded = np.empty_like(parts.samples)
        decode_pyramid(Streams(joined(streams)), shipped_tables(), decoded)
        return decoded

    return parts.trial("subband", lambda: streams, draw)


def _dial(image: Image, tuning: Tuning, goal: Goal) -> Dial:
    """The step, in octaves."""
    if goal.size is None:
        guess, bpp = (49.5 - goal.psnr) / 4.6, 1.0
    else:
        bpp = 8 * max(goal.size, 1) / (image.width * image.height)
        guess = 2.7 - math.log2(bpp) - bpp / 8 + math.log2(used_range(image))
    return Dial(
        attempt=partial(_attempt, split_coverage(image), tuning, goal.size is None),
        finest=math.log2(_FINEST_STEPS[image.peak]),
        coarsest=math.log2(_COARSEST_STEP),
        guess=guess,
        decibels=4.4,
        octaves=1 / (0.85 + bpp / 4),  # as on the training photos
    )


def _mosaic(image: Image) -> Image | None:
    """Squares from all over a large image, side by side."""
    rows, columns = image.height // _SQUARE, image.width // _SQUARE
    count = min(rows * columns // _SQUARES_TO_ONE, _MOST_SQUARES)
    if count < _FEWEST_SQUARES:
        return None
    # The golden ratio spreads the squares evenly, whatever the shape of the image.
    tops = ((np.arange(count) + 0.5) / count * rows).astype(int) * _SQUARE
    lefts = (np.arange(count) * 0.6180339887 % 1 * columns).astype(int) * _SQUARE
    squares = [
        image.samples[y : y + _SQUARE, x : x + _SQUARE] for y, x in zip(tops, lefts, strict=True)
    ]
    return Image(np.hstack(squares), has_alpha=image.has_alpha)


def encode_samples(
    samples: np.ndarray,
    step: float,
    tuning: Tuning,
    tables: Tables,
    picture: np.ndarray | None = None,
) -> list[bytes]:
    """The streams of (H, W, C) samples. `step` is in levels of 8 bits.

    `picture`, if there is one, receives what they decode to.
    """
    low, details, axes = samples, [], []
    for level in range(len(level_shapes(*samples.shape[:2]))):
        planes = low if level else samples.transpose(2, 0, 1)
        if len(planes) >= 3 and level < _LEVELS_WITH_AXES:
            turn = tuning.axes(_detail_covariance(planes[:3]), level)
            axes.append(np.rint(turn * (1 << AXIS_BITS)).astype(np.int64))
        else:
            axes.append(IDENTITY)
        low, bands = analyse(low, axes[-1])
        details.append(bands)
    roles = [role_of(channel, len(low)) for channel in range(len(low))]
    weights = tuning.weights(len(details), step)[:, roles]
    plan = Plan(round(step * _UNITS_IN_A_LEVEL), weights, np.array(axes))
    prices = tables.prices(tuning.price, tuning.least_worth_coding)
    return encode_pyramid(plan, low, details, tables, prices, picture)


def _detail_covariance(planes: np.ndarray) -> np.ndarray:
    """Of the differences between neighbours, which are what a level's details hold."""
    every = int((planes[0].size / _AXIS_SAMPLE) ** 0.5) | 1
    here = planes[:, :-1:every, :-1:every].astype(np.float64)
    below, beside = planes[:, 1::every, :-1:every], planes[:, :-1:every, 1::every]
    changes = np.stack([below - here, beside - here], axis=1).reshape(3, -1)
    # The small diagonal settles ties in favour of the axes as they are.
    return np.einsum("in,jn->ij", changes, changes) + np.diag([3e-3, 2e-3, 1e-3])
