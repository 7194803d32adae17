"""Whether a fit's classes are even materials, and if so their levels, blur and noise.

All of it is read from a sample of square tiles, which may come from many images. The constants
were tuned on the layouts of `benchmarks.phases`, with other seeds and levels, and on BSDS train.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..features.reduce import Sample
from ..features.scene import Scene
from ..features.texture import blur
from .model import Model
from .unmixing import (
    MOST_BLUR,
    MOST_MATERIALS,
    SHARP,
    Materials,
    channel_weights,
    classes_near,
    normal_cdf,
)

TILES = 192
Draw = Callable[[int], np.ndarray]
"""Gives at most so many tiles of the images that a model was fitted on."""

_SIDE = 32
_FEWEST_TILES, _FIRST_LOOK = 9, 12  # the latter is enough to see shading, where most images stop
_FEWEST = 20  # pixels, to say anything of a class or of the borders
_FLATTEST = 0.1  # the share of a class that is taken to be pure
# As shares of the step to the nearest other material. Slices of a gradient have a shading of 0.3.
_MOST_SHADING, _MOST_NOISE, _NOISE_LEFT = 0.2, 0.5, 0.12
_DOUBT = 1.4  # a first look is given this much more room
_EXACT, _STRAY, _FLAT = 0.03, 0.25, 0.12
_MOST_STRAYS = 0.01  # of a class
_DENOISINGS = (0.0, 0.5, 0.6, 0.7, 0.85, 1.0, 1.25, 1.5, 2.0)
# What is left of white noise in a tile's `smooth` values, and in its `grain`.
_SMOOTH_GAIN, _GRAIN_GAIN = 0.282, 0.595


def tiles(scene: Scene, count: int) -> np.ndarray:
    """At most `count` squares of pixels in use: (n, side, side, channels), in the image's type."""
    rows, columns = (side // _SIDE for side in scene.shape)

    def cut(array: np.ndarray) -> np.ndarray:
        whole = array[: rows * _SIDE, : columns * _SIDE]
        return whole.reshape(rows, _SIDE, columns, _SIDE, *array.shape[2:]).swapaxes(1, 2)

    usable = np.ones((rows, columns), bool) if scene.mask is None else cut(scene.mask).all((2, 3))
    places = np.random.default_rng(0).permutation(np.flatnonzero(usable))[:count]
    return cut(scene.image.colour)[np.divmod(places, columns)]


class Survey(NamedTuple):
    materials: Materials | None = None
    slices_noise: bool = False
    """Whether some classes differ by no more than the noise."""


def survey(model: Model, draw: Draw) -> Survey:
    """The model's classes as materials, if they are even and there is blur or noise to undo."""
    by_colour = model.reduction.features.names == ("colour",) and not model.reduction.by_cells
    if not by_colour or not 2 <= len(model.classes) <= MOST_MATERIALS:
        return Survey()
    if model.classifier.variance < _EXACT**2 * _steps(model.classifier.centres).min():
        return Survey()  # however fine the pattern of these values is, it is not noise
    for count, doubt in (_FIRST_LOOK, _DOUBT), (TILES, 1):
        if len(pixels := draw(count)) < _FEWEST_TILES:
            return Survey()
        sample = _Tiles.of(pixels, model)
        levels, noise, shading = _levels(sample)
        if noise > _MOST_NOISE or shading > _MOST_SHADING * doubt:
            return Survey(slices_noise=noise > _MOST_NOISE)
        gaps = np.square(sample.smooth - levels[..., None, None, None]).sum(axis=1)
        all_seen = len(levels) == len(model.classes)
        if all_seen and _strays(sample, levels, gaps) > _MOST_STRAYS * doubt**2:
            return Survey()
    if not all_seen or (width := _blur(sample, levels, gaps)) is None:
        return Survey()
    levels /= channel_weights(model.scaling)
    parts = np.unique(model.id_of_part, return_index=True)[1]
    for denoise in _DENOISINGS:
        materials = Materials(levels, parts, round(width, 3), denoise)
        materials.restore(impulse := np.pad(np.ones((1, 1), np.float32), 15))
        if noise * np.linalg.norm(impulse) <= _NOISE_LEFT:
            break
    return Survey(materials if width >= SHARP or denoise else None)


def denoised_sample(model: Model, draw: Draw, weight: float) -> Sample:
    """The colours of smoothed pixels, which together have this weight."""
    colours = _Tiles.of(draw(TILES), model).colours[::3]
    return Sample({"colour": colours}, np.full(len(colours), weight / len(colours)))


@dataclass(frozen=True, eq=False)
class _Tiles:
    """Weighted channels, (channels, tiles, rows, columns), less the margins that filters spoil."""

    values: np.ndarray
    smooth: np.ndarray
    grain: np.ndarray
    across: np.ndarray
    """(tiles, rows, columns): the squared slope along the rows. `down` is that along columns."""
    down: np.ndarray
    colours: np.ndarray
    """(pixels, channels): each smoothed pixel in the model's colour space."""
    labels: np.ndarray
    """(tiles, rows, columns): its class, from 0."""

    @classmethod
    def of(cls, pixels: np.ndarray, model: Model) -> "_Tiles":
        weights = channel_weights(model.scaling)
        values = np.multiply(np.moveaxis(pixels, 3, 0), weights[:, None, None, None], order="C")
        smooth, fine = (blur(values.reshape(-1, _SIDE), s).reshape(values.shape) for s in (1, 0.6))
        across = np.square(smooth[..., 2:-2, 3:-1] - smooth[..., 2:-2, 1:-3]).sum(axis=0)
        down = np.square(smooth[..., 3:-1, 2:-2] - smooth[..., 1:-3, 2:-2]).sum(axis=0)
        values, smooth, fine = (array[..., 2:-2, 2:-2].copy() for array in (values, smooth, fine))

        means = (smooth.reshape(len(weights), -1) / weights[:, None]).T
        means = (means if pixels.dtype.kind == "f" else np.rint(means)).astype(pixels.dtype)
        colours = model.reduction.features.colour(means)
        parts = model.classifier.parts(model.scaling.apply({"colour": colours}))
        labels = model.id_of_part[parts].reshape(down.shape) - 1
        return cls(values, smooth, values - fine, across, down, colours, labels)


def _levels(sample: _Tiles) -> tuple[np.ndarray, float, float]:
    """The pure value of each class that is seen well enough, and the worst noise and shading."""
    slopes, pure = (sample.across + sample.down).ravel(), []
    smooth, grain = (array.reshape(len(array), -1).T for array in (sample.smooth, sample.grain))
    for number in range(sample.labels.max() + 1):
        members = np.flatnonzero(sample.labels == number)
        if (count := int(_FLATTEST * len(members))) >= _FEWEST:
            pure.append(members[np.argpartition(slopes[members], count)[:count]])
    levels = np.array([np.median(smooth[pixels], axis=0) for pixels in pure])
    steps = _steps(levels)
    if not steps.all():
        return levels, np.inf, np.inf
    noises, shadings = [], []
    for number, pixels in enumerate(pure):
        other = steps[number].argmin()
        line = (levels[other] - levels[number]) / steps[number, other]
        noises.append(1.4826 * np.median(abs(grain[pixels] @ line)) / _GRAIN_GAIN)
        strays = abs((smooth[pixels, None] - levels) @ line).min(axis=1)
        shadings.append(np.square(strays).mean() - (_SMOOTH_GAIN * noises[-1]) ** 2)
    return levels, float(max(noises)), float(np.sqrt(max(0, *shadings)))


def _steps(levels: np.ndarray) -> np.ndarray:
    """The squared distance between each two, and infinity from each to itself."""
    return np.square(levels[:, None] - levels).sum(axis=2) + np.diag([np.inf] * len(levels))


def _strays(sample: _Tiles, levels: np.ndarray, gaps: np.ndarray) -> float:
    """The most of any class that is flat and yet like no material, as dimmer cells are."""
    step = _steps(levels).min(axis=1)[sample.labels]
    stray = (gaps.min(axis=0) > _STRAY**2 * step) & (sample.across + sample.down < _FLAT**2 * step)
    in_patch = classes_near(stray + np.uint8(1), 1) == 0b10
    strays, sizes = (np.bincount(sample.labels.ravel(), w) for w in (in_patch.ravel(), None))
    return float((strays / sizes).max())


def _blur(sample: _Tiles, levels: np.ndarray, gaps: np.ndarray) -> float | None:
    """The deviation of the blur, from how much of a step the pixels beside a border make."""
    labels = np.argmin(gaps, axis=0).astype(np.uint8)
    upright, level = sample.across > 4 * sample.down, sample.down > 4 * sample.across
    ways = (labels, sample.values, upright), (labels.mT, sample.values.mT, level.mT)
    widths, offsets = np.geomspace(MOST_BLUR, 0.05, 30), np.linspace(0.1, 0.9, 5)

    def estimate(spare: int) -> float | None:
        rises = []
        for ids, values, square in ways:
            # Near a third class, the border may be part of a larger step.
            clear = 3 + spare
            plain = np.bitwise_count(classes_near(ids + 1, clear + 1)) == 2
            crossing = (ids[..., :-1] != ids[..., 1:]) & (square & plain)[..., 1:]
            crossing[..., :clear] = crossing[..., -clear:] = False
            tile, y, x = np.nonzero(crossing)
            line = levels[ids[tile, y, x + 1]] - levels[ids[tile, y, x]]
            rise = (values[:, tile, y, x + 1 + spare] - values[:, tile, y, x - spare]).T
            rises.append((rise * line).sum(axis=1) / np.square(line).sum(axis=1))
        if sum(map(len, rises)) < _FEWEST:
            return None
        expected = 2 * normal_cdf((spare + offsets) / widths[:, None]).mean(axis=1) - 1
        return float(np.interp(np.concatenate(rises).mean(), expected, widths))

    # Noise draws a border to where it happens to be steep, so a soft one is read over more pixels.
    first = estimate(0)
    return first and (estimate(int(first)) or first)
