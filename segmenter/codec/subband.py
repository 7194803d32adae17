"""Subband mode: from a quality or a target to a step, and from the picture to its bands."""

import math

import numpy as np

from ..image import Image
from .container import header_of, pack
from .coverage import split_coverage
from .options import DEFAULT_QUALITY, CompressOptions
from .pyramid import IDENTITY, Plan, encode_pyramid, level_shapes
from .stripes import role_of
from .tables import Tables, shipped_tables
from .targets import Dial, Goal, Trial, reach, used_range
from .tunings import TUNINGS, Tuning
from .wavelet import AXIS_BITS, SAMPLE_BITS, analyse

_LEVELS_WITH_AXES = 4
_AXIS_SAMPLE = 1 << 12


# Steps are in levels of 8 bits, whatever the depth. With the eye's tuning, these give about the
# quality as a SSIMULACRA2 score on the training photos.
_QUALITIES, _STEPS_OF_QUALITIES = (0, 30, 50, 70, 85, 95, 100), (60, 32, 19, 10, 4.6, 1.2, 0.3)
_COARSEST_STEP = 4000
_FINEST_STEPS = {8: 0.1, 16: 0.0005}


def encode_subband(image: Image, options: CompressOptions, goal: Goal | None) -> Trial:
    """The file at a quality, or at the step that meets `goal`."""
    header = header_of(image, "subband", has_coverage=image.has_alpha)
    coverage, samples = split_coverage(image)
    tune = options.tune or ("eye" if options.bpp is None and options.psnr is None else "psnr")

    def attempt(octaves: float) -> Trial:
        streams = encode_samples(samples, 2**octaves, TUNINGS[tune], shipped_tables())
        return Trial(image, pack(header, coverage + streams))

    finest, coarsest = math.log2(_FINEST_STEPS[header.depth]), math.log2(_COARSEST_STEP)
    if goal is None:
        quality = DEFAULT_QUALITY if options.quality is None else options.quality
        step = 2 ** np.interp(quality, _QUALITIES, np.log2(_STEPS_OF_QUALITIES)) * used_range(image)
        return attempt(max(math.log2(step), finest))
    if goal.size is None:
        guess = (49.5 - goal.psnr) / 4.6
    else:
        bpp = 8 * max(goal.size, 1) / (image.width * image.height)
        guess = 2.7 - math.log2(bpp) - bpp / 8 + math.log2(used_range(image))
    dial = Dial(
        attempt=attempt, finest=finest, coarsest=coarsest, guess=guess, decibels=4.4, octaves=1.1
    )
    return reach(goal, dial)


def encode_samples(samples: np.ndarray, step: float, tuning: Tuning, tables: Tables) -> list[bytes]:
    """The streams of (H, W, C) samples. `step` is in levels of 8 bits."""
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
    plan = Plan(round(step * (1 << SAMPLE_BITS - 8)), weights, np.array(axes))
    prices = tables.prices(tuning.price, tuning.least_worth_coding)
    return encode_pyramid(plan, low, details, tables, prices)


def _detail_covariance(planes: np.ndarray) -> np.ndarray:
    """Of the differences between neighbours, which are what a level's details hold."""
    every = int((planes[0].size / _AXIS_SAMPLE) ** 0.5) | 1
    here = planes[:, :-1:every, :-1:every].astype(np.float64)
    below, beside = planes[:, 1::every, :-1:every], planes[:, :-1:every, 1::every]
    changes = np.stack([below - here, beside - here], axis=1).reshape(3, -1)
    # The small diagonal settles ties in favour of the axes as they are.
    return np.einsum("in,jn->ij", changes, changes) + np.diag([3e-3, 2e-3, 1e-3])
