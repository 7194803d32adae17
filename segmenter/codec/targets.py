"""Finding the setting at which a mode meets a size or a PSNR."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..errors import SegmenterError
from ..image import Image
from ..metrics import psnr
from ..progress import checkpoint
from .options import CompressOptions

SIZE_TOLERANCE = 0.02
PSNR_TOLERANCE = 0.1
_MAX_TRIALS = 18
_FINEST_CHANGE = 2e-4
_NUDGE = 0.1


@dataclass(frozen=True, eq=False)
class Trial:
    """One way to store an image."""

    original: Image = field(repr=False)
    write: Callable[[], bytes] = field(repr=False)
    """Gives the whole file. A search for a PSNR asks only for the one that it settles on."""
    draw: Callable[[], np.ndarray] = field(repr=False)
    """Gives the (H, W, C) samples that the file decodes to."""

    @cached_property
    def data(self) -> bytes:
        return self.write()

    @cached_property
    def picture(self) -> Image:
        return replace(self.original, pixels=self.draw())

    @cached_property
    def psnr(self) -> float:
        return psnr(self.original, self.picture)

    def drop_picture(self) -> None:
        """Free its memory. It is drawn again if it is asked for."""
        vars(self).pop("picture", None)


@dataclass(frozen=True)
class Goal:
    """A file of at most `size` bytes, or else a picture of at least `psnr` dB."""

    size: int | None = None
    psnr: float = math.inf

    @classmethod
    def from_options(cls, options: CompressOptions, image: Image) -> "Goal | None":
        if options.bpp is not None:
            return cls(size=int(options.bpp * image.width * image.height / 8))
        if options.size is not None:
            return cls(size=options.size)
        return None if options.psnr is None else cls(psnr=options.psnr)

    def for_share(self, share: float) -> "Goal":
        """The goal of a typical part of the image."""
        return self if self.size is None else Goal(size=round(share * self.size))

    def slack(self, trial: Trial) -> float:
        """What a trial has to spare, in tolerances: it lands from 0 to 1, and fails below 0."""
        if self.size is None:
            return (trial.psnr - self.psnr) / PSNR_TOLERANCE
        return math.log(len(trial.data) / max(self.size, 1)) / math.log(1 - SIZE_TOLERANCE)

    def is_within_reach_of(self, finest: Trial) -> bool:
        """Whether `finest`, or something coarser, could land on the goal."""
        return self.slack(finest) >= 0 if self.size is None else self.slack(finest) <= 1

    def notes_on(self, trial: Trial) -> tuple[str, ...]:
        """A line for the user, if the trial is further from the goal than the tolerance."""
        if self.slack(trial) <= 1:
            return ()
        if trial.psnr == math.inf:
            return ("the picture is exact, so the file needs no more bytes",)
        if self.size is None:
            return (f"no smaller file reaches {self.psnr:g} dB",)
        return (f"no better picture fits in {self.size} bytes with these settings",)

    def cost(self, trial: Trial) -> tuple[float, int]:
        """Of two trials that meet the goal, the one that costs less is the better."""
        return (0 if self.size is None else -trial.psnr), len(trial.data)


@dataclass(frozen=True, kw_only=True)
class Dial:
    """A mode's one continuous setting. Turned up, it gives smaller files and worse pictures."""

    attempt: Callable[[float], Trial]
    finest: float
    coarsest: float
    guess: float
    """A setting near the goal."""
    decibels: float
    """The PSNR that a unit costs, roughly."""
    octaves: float
    """How many times a unit halves the file, roughly."""


def used_range(image: Image) -> float:
    """The share of the full scale that quality refers to.

    Instruments often fill a sliver of 16 bits, which viewers stretch, and the errors with it.
    """
    if image.peak == 255:
        return 1.0
    return max(int(image.colour.max()) - int(image.colour.min()), 1) / image.peak


def quality_goal(image: Image, quality: float) -> Goal:
    """What a quality means to the modes that know only squared error."""
    return Goal(psnr=20 + quality / 4 - 20 * math.log10(used_range(image)))


class OutOfReach(SegmenterError):
    """No setting meets the goal."""


def reach(goal: Goal, dial: Dial) -> Trial:
    """The trial that lands on `goal`, or the nearest that meets it."""
    if goal.size is None:
        slope, safest, boldest = -dial.decibels / PSNR_TOLERANCE, dial.finest, dial.coarsest
    else:
        slope = -dial.octaves / math.log2(1 - SIZE_TOLERANCE)
        safest, boldest = dial.coarsest, dial.finest
    setting = min(max(dial.guess, dial.finest), dial.coarsest)
    best: Trial | None = None
    meets = fails = last = None
    for count in range(_MAX_TRIALS):
        checkpoint("meeting the target", 1 - 0.6**count)
        trial = dial.attempt(setting)
        slack = goal.slack(trial)
        if 0 <= slack <= 1:
            return trial
        trial.drop_picture()
        if slack < 0:
            fails = setting
        else:
            meets, best = setting, trial if best is None else min(best, trial, key=goal.slack)
        if meets == boldest or fails == safest:
            break
        # Secant steps, aimed at the middle of the tolerance. Where they stall, halve the bracket.
        miss = min(slack, 1000) - 0.45
        if last is not None:
            slope *= min(max((miss - last[1]) / (setting - last[0]) / slope, 0.25), 4)
        last = setting, miss
        setting = min(max(setting - miss / slope, dial.finest), dial.coarsest)
        if meets is None and count == _MAX_TRIALS // 2:
            setting = safest
        elif meets is not None and fails is not None:
            if abs(meets - fails) < _FINEST_CHANGE:
                break
            if not 0.02 < (setting - meets) / (fails - meets) < 0.98 or count % 4 == 3:
                setting = (meets + fails) / 2
    if best is None:
        raise OutOfReach(_what_can_be_reached(goal, trial))
    return best


def rehearsed(goal: Goal, dial: Dial) -> Dial:
    """`dial` with the guess and the slopes that it shows near `goal`, if that is within reach."""
    settings: dict[Trial, float] = {}

    def attempt(setting: float) -> Trial:
        settings[trial := dial.attempt(setting)] = setting
        return trial

    try:
        landed = reach(goal, replace(dial, attempt=attempt))
    except OutOfReach:
        return dial
    coarser = dial.attempt(settings[landed] + _NUDGE)
    # At least a tenth of the usual slope: a picture can be exact, or blank, at both settings.
    if goal.size is None:
        decibels = (min(landed.psnr, coarser.psnr + 10) - coarser.psnr) / _NUDGE
        dial = replace(dial, decibels=max(dial.decibels / 10, decibels))
    else:
        octaves = math.log2(len(landed.data) / len(coarser.data)) / _NUDGE
        dial = replace(dial, octaves=max(dial.octaves / 10, octaves))
    return replace(dial, guess=settings[landed])


def _what_can_be_reached(goal: Goal, trial: Trial) -> str:
    if goal.size is None:
        most = math.floor(trial.psnr * 100) / 100
        return f"cannot reach {goal.psnr:g} dB; the most with these settings is {most} dB"
    rate = math.ceil(8000 * len(trial.data) / (trial.original.width * trial.original.height)) / 1000
    return (
        f"cannot fit in {goal.size} bytes; "
        f"the least with these settings is {len(trial.data)} bytes ({rate} bpp)"
    )
