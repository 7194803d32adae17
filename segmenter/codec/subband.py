"""Subband mode: the encoder's choices of colour axes and steps, for squared error or for the eye."""

import math

import numpy as np

from ..image import Image
from .container import header_of, pack
from .coverage import split_coverage
from .options import DEFAULT_QUALITY, CompressOptions
from .pyramid import IDENTITY, UNIT_WEIGHT, Plan, encode_pyramid, level_shapes
from .tables import Tables, shipped_tables
from .targets import Dial, Goal, Trial, reach
from .wavelet import AXIS_BITS, SAMPLE_BITS, analyse

_LEVELS_WITH_AXES = 4
_AXIS_SAMPLE = 1 << 14
P = dict(price=0.42, skip=2.05)

# Steps are in levels of 8 bits, whatever the depth.
_QUALITIES, _STEPS_OF_QUALITIES = (0, 50, 75, 90, 100), (60, 12, 5, 2.5, 0.5)
_COARSEST_STEP = 4000
_FINEST_STEPS = {8: 0.1, 16: 0.0005}


def encode_subband(image: Image, options: CompressOptions, goal: Goal | None) -> Trial:
    """The file at a quality, or at the step that meets `goal`."""
    header = header_of(image, "subband", has_coverage=image.has_alpha)
    coverage, samples = split_coverage(image)
    tune = options.tune or ("eye" if options.bpp is None and options.psnr is None else "psnr")

    def attempt(octaves: float) -> Trial:
        streams = encode_samples(samples, 2**octaves, tune, shipped_tables())
        return Trial(image, pack(header, coverage + streams))

    if goal is None:
        quality = DEFAULT_QUALITY if options.quality is None else options.quality
        return attempt(float(np.interp(quality, _QUALITIES, np.log2(_STEPS_OF_QUALITIES))))
    if goal.size is None:
        guess = (49.5 - goal.psnr) / 4.6
    else:
        bpp = 8 * max(goal.size, 1) / (image.width * image.height)
        guess = 2.7 - math.log2(bpp) - bpp / 8
    finest, coarsest = math.log2(_FINEST_STEPS[header.depth]), math.log2(_COARSEST_STEP)
    dial = Dial(
        attempt=attempt, finest=finest, coarsest=coarsest, guess=guess, decibels=4.4, octaves=1.1
    )
    return reach(goal, dial)


def encode_samples(samples: np.ndarray, step: float, tune: str, tables: Tables) -> list[bytes]:
    """The streams of (H, W, C) samples. `step` is in levels of 8 bits."""
    low, details, axes = samples, [], []
    for level in range(len(level_shapes(*samples.shape[:2]))):
        planes = low if level else samples.transpose(2, 0, 1)
        turned = len(planes) >= 3 and level < _LEVELS_WITH_AXES
        axes.append(_principal_axes(planes[:3]) if turned else IDENTITY)
        low, bands = analyse(low, axes[-1])
        details.append(bands)
    weights = np.full((len(details), len(low), 2), UNIT_WEIGHT)
    plan = Plan(round(step * (1 << SAMPLE_BITS - 8)), weights, np.array(axes))
    return encode_pyramid(plan, low, details, tables, tables.prices(P["price"], P["skip"]))


def _principal_axes(planes: np.ndarray) -> np.ndarray:
    """The axes of the differences between neighbours, which are what a level's details hold."""
    every = int((planes[0].size / _AXIS_SAMPLE) ** 0.5) | 1
    here = planes[:, :-1:every, :-1:every].astype(np.float64)
    changes = np.stack(
        [planes[:, 1::every, :-1:every] - here, planes[:, :-1:every, 1::every] - here], 1
    )
    changes = changes.reshape(3, -1)
    # The small diagonal settles ties in favour of the axes as they are.
    axes = np.linalg.eigh(-np.einsum("in,jn->ij", changes, changes) - np.diag([3e-3, 2e-3, 1e-3]))[
        1
    ]
    return np.rint(axes * np.where(axes.diagonal() < 0, -1, 1) * (1 << AXIS_BITS)).astype(np.int64)
