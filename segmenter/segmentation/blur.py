"""Whether an image's own evidence says that its classes have false rims (see `rims`).

It does if the classes are even materials, one of them is a blend of two others, and the border
between those two is no softer than its borders with them. A real coating would make it softer.
All of this is read from transects: short runs of pixels, across and down, at random places.
"""

import dataclasses
from collections.abc import Callable
from itertools import combinations

import numpy as np

from ..features.scene import Scene
from .model import Model
from .rims import OFF_LINE

TRANSECTS = 1 << 16

_FIRST_LOOK = 1 << 12  # transects: enough to see shading, where most images stop
_RADIUS = 2
_QUARTER = 4
_LENGTH = 4 * _QUARTER
_MOST_CLASSES = 8
_FEWEST = 20  # transects, to say anything of a class or a border
# The shading within a material, as a share of the step to the nearest other. Classes that only
# slice a gradient, as in photos, have about twice this.
_MOST_SHADING = 0.1
# Tuned on synthetic phases. A sharp border has a steepness of 2, and leaves no rim. Beside a plain
# border, one with a false rim has at least 0.87 of its steepness, and a coated one under 0.82.
_SHARP, _LEAST_STEEPNESS = 1.7, 0.84


def transects(scene: Scene, count: int) -> np.ndarray:
    """At most `count` runs of pixels in use: (n, length, channels), in the image's own type."""
    height, width = scene.shape
    if min(height, width) < 2 * _LENGTH:
        return np.empty((0, _LENGTH, scene.channels), scene.image.pixels.dtype)
    generator = np.random.default_rng(0)
    rows, columns = (generator.integers(side - _LENGTH + 1, size=count) for side in scene.shape)
    strides = np.where(np.arange(count) % 2, width, 1)
    pixels = (rows * width + columns)[:, None] + strides[:, None] * np.arange(_LENGTH)
    if scene.mask is not None:
        pixels = pixels[scene.flat_mask[pixels].all(axis=1)]
    return scene.values_at(pixels)


def allowing_for_blur(model: Model, draw: Callable[[int], np.ndarray]) -> Model:
    """The model, with smoothing if it has no such setting and there are false rims.

    `draw(count)` gives about that many transects of the images that it was fitted on.
    """
    by_colour = model.reduction.features.names == ("colour",) and not model.reduction.by_cells
    if not by_colour or "smooth" in model.settings or not 3 <= len(model.classes) <= _MOST_CLASSES:
        return model
    levels = _even_levels(model, draw(_FIRST_LOOK))
    if levels is None or not _show_false_rims(model, levels, draw(TRANSECTS)):
        return model
    return dataclasses.replace(model, settings={**model.settings, "smooth": _RADIUS})


def _show_false_rims(model: Model, levels: np.ndarray, runs: np.ndarray) -> bool:
    """Whether some border could be judged, and every such border is merely blurred."""
    ends = _classify(model, _quarters(runs)[:, ::3], runs.dtype)
    pairs = list(combinations(range(len(levels)), 2))
    steepness = np.full((len(levels), len(levels)), np.nan)
    for a, b in pairs:
        rising, falling = ((ends[:, 0] == i) & (ends[:, 1] == j) for i, j in ((a, b), (b, a)))
        crossings = np.concatenate([runs[rising], runs[falling, ::-1]])
        steepness[a, b] = steepness[b, a] = _steepness(_along(crossings, levels[a], levels[b]))

    verdicts = []
    for a, b in pairs:
        plain = steepness[_blends(levels, a, b)][:, [a, b]]
        if np.isfinite(plain + steepness[a, b]).any():
            verdicts.append(_LEAST_STEEPNESS * np.nanmean(plain) < steepness[a, b] < _SHARP)
    return bool(verdicts) and all(verdicts)


def _quarters(runs: np.ndarray) -> np.ndarray:
    """(n, 4, channels): the mean of each quarter of each run."""
    quarters = runs.reshape(len(runs), 4, _QUARTER, runs.shape[2])
    return np.einsum("nqpc->nqc", quarters, dtype=np.float32, casting="unsafe") / _QUARTER


def _classify(model: Model, means: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The class, from 0, of each of these mean pixel values."""
    values = (means if dtype.kind == "f" else np.rint(means)).astype(dtype)
    colours = model.reduction.features.colour(values.reshape(-1, values.shape[2]))
    parts = model.classifier.parts(model.scaling.apply({"colour": colours}))
    return model.id_of_part[parts].reshape(means.shape[:2]) - 1


def _even_levels(model: Model, runs: np.ndarray) -> np.ndarray | None:
    """Each class's value away from its borders; None unless every class is even there."""
    if len(runs) < _FEWEST:
        return None
    quarters = _quarters(runs)
    classes = _classify(model, quarters, runs.dtype)
    levels, shadings = [], []
    for number in range(len(model.classes)):
        inner = quarters[(classes == number).all(axis=1), 1:3].astype(float)
        if len(inner) < _FEWEST:
            return None
        levels.append(inner.mean(axis=(0, 1)))
        first, second = (inner - levels[-1]).swapaxes(0, 1)
        shadings.append((first * second).sum(axis=1).mean())  # noise, being unshared, cancels
    steps = np.square(np.array(levels)[:, None] - levels).sum(axis=2)
    np.fill_diagonal(steps, np.inf)
    return np.array(levels) if all(shadings < _MOST_SHADING**2 * steps.min(axis=1)) else None


def _along(values: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Where each value lies on the line from `start`, 0, to `end`, 1."""
    line = end - start
    return ((values - start) * line).sum(axis=-1) / np.square(line).sum()


def _blends(levels: np.ndarray, a: int, b: int) -> np.ndarray:
    """The classes whose levels lie between those of `a` and `b`."""
    places, line = _along(levels, levels[a], levels[b]), levels[b] - levels[a]
    off_line = np.square(levels - levels[a] - places[:, None] * line).sum(axis=1)
    between = (places > 0) & (places < 1) & (off_line < OFF_LINE**2 * np.square(line).sum())
    return np.setdiff1d(np.flatnonzero(between), (a, b))


def _steepness(crossings: np.ndarray) -> float:
    """The usual rise over the middle two and four pixels of runs from 0 to 1; NaN if too few."""
    half = _LENGTH // 2
    middles = crossings[:, half - 3 : half + 3]
    centred = middles[abs(middles.sum(axis=1) - 3) < 0.6]
    if len(centred) < _FEWEST:
        return np.nan
    return float(np.median(centred[:, 3:5].sum(axis=1) - centred[:, 1:3].sum(axis=1)))
