"""What a picture says about its superpixels and the borders between them.

Inside each superpixel: histograms of colour and texture code words, learned from the picture
itself, and mean filter responses. Across each border: a profile of those responses, which tells a
step from a line or from more of the same texture.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..cluster.centres.starts import plus_plus_start
from ..cluster.nearest import nearest_centres
from ..jit import kernel, simd
from ..jit.simd import LANES
from ..threads import map_items
from .adjacency import adjacency, region_means
from .superpixels import slic
from .texture import blur, fill_masked, halve, log_gradient, oriented_texture

# The filters suit pictures of `shrink.WORKING_PIXELS`.
# Changing anything here calls for refitting the linkage: see training/regions.py.
SUPERPIXELS = 1000
COLOUR, GRADIENTS, ENERGIES = slice(0, 3), slice(3, 8), slice(8, 16)
"""The 16 responses: lightness and chroma; log gradients of lightness at three scales and of chroma
at two; and log texture energy in four directions at two scales."""
PROFILE_STEPS = np.array([0, 2.5, 5.5, 9.5, 16], np.float32)
"""How far from a border, on each side, its profile is read."""

_CHROMA_GAIN = 1.8
_USUAL_SPREAD = 30.0
_MOST_GAIN = 8.0
"""Contrast is raised to the usual spread, but by no more than this."""
_COMPACTNESS = 15.0
_LEAST_AREA, _FEWEST = 9, 36
"""A small picture gets fewer superpixels than were asked for: none smaller, down to that many."""
_SMALL_PICTURE, _ENLARGED_PICTURE = 4000, 20_000
_CRACK_SKIP = 3
"""A profile is read at one crack in this many."""
_COLOUR_WORDS, _TEXTURE_WORDS = 48, 32
_WORD_SAMPLE = 2000


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """The measurements of n superpixels and the m borders between them."""

    labels: np.ndarray
    """(h, w) int32: each pixel's superpixel, or -1."""
    sizes: np.ndarray
    """(n,): pixel counts. A tiny picture is measured enlarged, which scales all counts alike."""
    frames: np.ndarray
    """(n,): lengths along the picture's edge."""
    positions: np.ndarray
    """(n, 2): the mean y and x, from -0.5 to 0.5."""
    responses: np.ndarray
    """(n, 16): the mean of each response."""
    colour_words: np.ndarray
    """(n, words): pixel counts by nearest code word."""
    texture_words: np.ndarray
    colour_codebook: np.ndarray
    """(words, 3)."""
    pairs: np.ndarray
    """(m, 2) int32: the superpixels on either side of each border, the lower first."""
    lengths: np.ndarray
    normals: np.ndarray
    """(m, 2): the mean step in y and x across the border, from the first side to the second."""
    profiles: np.ndarray
    """(m, 2, steps, 16): the mean responses on each side, at each of `PROFILE_STEPS`."""


class _Sums(NamedTuple):
    """A row for each superpixel."""

    basics: np.ndarray
    """The pixel count, then the sums of y, x and the three colours."""
    responses: np.ndarray
    colour_words: np.ndarray
    texture_words: np.ndarray


def superpixels(picture: np.ndarray, count: int, mask: np.ndarray | None = None) -> np.ndarray:
    """SLIC on a Lab-like picture of any contrast and channel count, as the linkage expects it."""
    colours = _standard_colours(picture, mask)
    area = colours[..., 0].size if mask is None else int(np.count_nonzero(mask))
    count = min(count, max(area // _LEAST_AREA, _FEWEST))
    return slic(colours, count, compactness=_COMPACTNESS, mask=mask)


def gather_evidence(
    picture: np.ndarray, mask: np.ndarray | None = None, labels: np.ndarray | None = None
) -> Evidence:
    """Measure a Lab-like (h, w, C) picture over `labels`, or over superpixels made here."""
    if labels is None:
        labels = superpixels(picture, SUPERPIXELS, mask)
    shown, cells = picture, labels
    if mask is not None:
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        shown, cells = picture[box], labels[box]
    if cells.size < _SMALL_PICTURE:  # the filters would reach right across it
        factor = round((_ENLARGED_PICTURE / cells.size) ** 0.5)
        shown, cells = (array.repeat(factor, 0).repeat(factor, 1) for array in (shown, cells))
    return _measure(shown, np.require(cells, np.int32, ["C", "W"]), labels)


def _measure(picture: np.ndarray, labels: np.ndarray, given_labels: np.ndarray) -> Evidence:
    mask = labels >= 0 if labels.min() < 0 else None
    colours = _standard_colours(fill_masked(picture, mask), mask)
    lightness = np.ascontiguousarray(colours[..., 0])
    rows, columns = _sample(labels.shape, mask)

    def study_colour() -> tuple:
        planes = [halve(lightness), halve(colours[..., 1]), halve(colours[..., 2])]
        planes += [
            halve(log_gradient([lightness], 0.7)),
            *(log_gradient(planes[:1], sigma) for sigma in (0.75, 1.75)),
            *(log_gradient(planes[1:], sigma) for sigma in (0.7, 1.75)),
        ]
        return planes, *_find_words(colours, colours[rows, columns], _COLOUR_WORDS)

    def study_texture() -> tuple:
        derivatives, planes = oriented_texture(lightness)
        words, _ = _find_words(derivatives, derivatives[rows // 2, columns // 2], _TEXTURE_WORDS)
        return planes, words

    (planes, colour_map, codebook), (energies, texture_map), borders = _side_by_side(
        study_colour, study_texture, lambda: adjacency(labels)
    )
    responses = np.empty((*texture_map.shape, LANES), np.float32)
    _interleave(np.array(planes + energies), responses)

    count = labels.max() + 1
    sums = _Sums(
        *(np.zeros((count, n), np.float32) for n in (6, LANES, _COLOUR_WORDS, _TEXTURE_WORDS))
    )
    lengths = borders.lengths.astype(np.float32)
    normals = np.zeros((len(lengths), 2), np.float32)
    profiles = np.zeros((len(lengths), 2, len(PROFILE_STEPS), LANES), np.float32)
    readings = np.zeros(len(lengths), np.int32)
    _side_by_side(
        lambda: _add_profiles(responses, labels, borders.cracks, readings, normals, profiles),
        lambda: _add_insides(labels, colours, responses, colour_map, texture_map, sums),
    )
    profiles /= np.ceil(lengths / _CRACK_SKIP)[:, None, None, None]
    sizes = sums.basics[:, :1]
    frame = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    sums.responses[:, COLOUR] = sums.basics[:, 3:]  # at half size, a neighbour's colour leaks in
    return Evidence(
        labels=given_labels,
        sizes=sizes[:, 0],
        frames=np.bincount(frame[frame >= 0], minlength=count),
        positions=sums.basics[:, 1:3] / sizes - 0.5,
        responses=sums.responses / sizes,
        colour_words=sums.colour_words,
        texture_words=sums.texture_words,
        colour_codebook=codebook,
        pairs=borders.pairs,
        lengths=lengths,
        normals=normals / lengths[:, None],
        profiles=profiles,
    )


def _side_by_side(*jobs: Callable[[], Any]) -> list[Any]:
    return map_items(lambda job: job(), jobs)


def _standard_colours(picture: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """(h, w, 3): lightness and chroma, or what stands for them, centred and at a usual contrast."""
    height, width, channels = picture.shape
    chosen = _sample((height, width), mask)
    if channels > 3:
        # Principal axes of the blurred picture, so that a channel of noise does not take one.
        planes = np.moveaxis(fill_masked(picture, mask), 2, 0)
        smooth = [blur(plane, 1.5)[chosen] for plane in planes]
        axes = np.linalg.eigh(np.cov(smooth, bias=True))[1][:, :-4:-1]
        axes *= np.where(axes.sum(axis=0) < 0, -1, 1)
    else:
        axes = np.eye(channels, 3) * [1, _CHROMA_GAIN, _CHROMA_GAIN]
    sample = picture[chosen] @ axes
    gain = _USUAL_SPREAD / max(np.sqrt(sample.var(axis=0).sum()), _USUAL_SPREAD / _MOST_GAIN)
    colours = np.empty((height, width, 3), np.float32)
    points = np.require(picture, np.float32, ["C", "W"]).reshape(-1, channels)
    _project(
        points, np.ascontiguousarray(gain * axes), gain * sample.mean(0), colours.reshape(-1, 3)
    )
    return colours


def _sample(shape: tuple[int, ...], mask: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """The rows and columns of a few thousand valid pixels, the same on every call."""
    count = shape[0] * shape[1] if mask is None else np.count_nonzero(mask)
    chosen = np.arange(min(count, _WORD_SAMPLE))
    if count > _WORD_SAMPLE:
        chosen = np.random.default_rng(0).integers(count, size=_WORD_SAMPLE)
    return np.unravel_index(chosen if mask is None else np.flatnonzero(mask)[chosen], shape)


def _find_words(
    picture: np.ndarray, sample: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's nearest word in a codebook of the sample, and that codebook.

    The words are k-means++ seeds moved to their means. Histograms need no better, and the whole of
    `KMeans` would add a quarter to the default command's first compile.
    """
    seeds = plus_plus_start(
        sample, np.ones(len(sample), np.float32), count, np.random.default_rng(0)
    )
    means, sizes = region_means(nearest_centres(sample, seeds)[0], sample)
    codebook = means[sizes > 0].astype(np.float32)
    codebook = np.resize(codebook, (count, sample.shape[1]))  # a repeated word is never chosen
    words = nearest_centres(picture.reshape(-1, picture.shape[2]), codebook)[0]
    return words.reshape(picture.shape[:2]), codebook


@kernel(fastmath=True, counted=False)
def _project(points: np.ndarray, axes: np.ndarray, origin: np.ndarray, result: np.ndarray) -> None:
    for index in range(len(points)):
        a, b, c = -origin[0], -origin[1], -origin[2]
        for channel in range(len(axes)):
            value = points[index, channel]
            a += value * axes[channel, 0]
            b += value * axes[channel, 1]
            c += value * axes[channel, 2]
        result[index, 0], result[index, 1], result[index, 2] = a, b, c


@kernel(counted=False)
def _interleave(planes: np.ndarray, picture: np.ndarray) -> None:
    """Make each pixel's 16 responses one vector."""
    area = planes.shape[1] * planes.shape[2]
    starts = simd.lane_numbers() * area
    for pixel in range(area):
        simd.store(picture, pixel * LANES, simd.gather(planes, starts + pixel))


@kernel(fastmath=True, counted=False)
def _add_insides(
    labels: np.ndarray,
    colours: np.ndarray,
    responses: np.ndarray,
    colour_map: np.ndarray,
    texture_map: np.ndarray,
    sums: _Sums,
) -> None:
    """Add up each run of one label in registers, then add it to that label's row."""
    basics, response_sums, colour_words, texture_words = sums
    height, width = labels.shape
    for y in range(height):
        x, half_row = 0, y // 2 * responses.shape[1]
        while x < width:
            label, first = labels[y, x], x
            total, a, b, c = simd.splat(0.0), 0.0, 0.0, 0.0
            while x < width and labels[y, x] == label:
                if label >= 0:
                    total += simd.load(responses, (half_row + x // 2) * LANES)
                    a, b, c = a + colours[y, x, 0], b + colours[y, x, 1], c + colours[y, x, 2]
                    colour_words[label, colour_map[y, x]] += 1
                    texture_words[label, texture_map[y // 2, x // 2]] += 1
                x += 1
            if label >= 0:
                at, run = label * LANES, float(x - first)
                simd.store(response_sums, at, simd.load(response_sums, at) + total)
                down, across = (y + 0.5) / height, (first + x) / 2 / width
                for index, value in enumerate((run, run * down, run * across, a, b, c)):
                    basics[label, index] += value


@kernel(fastmath=True, counted=False)
def _add_profiles(
    responses: np.ndarray,
    labels: np.ndarray,
    cracks: np.ndarray,
    readings: np.ndarray,
    normals: np.ndarray,
    profiles: np.ndarray,
) -> None:
    """Walk away from every few cracks of a border along its normal, reading the responses."""
    height, width = labels.shape
    for crack in range(len(cracks)):
        step = cracks[crack, 1] - cracks[crack, 0]
        normals[cracks[crack, 2], 0 if abs(step) == width else 1] += 1 if step > 0 else -1
    for crack in range(len(cracks)):
        border = cracks[crack, 2]
        readings[border] += 1
        if (readings[border] - 1) % _CRACK_SKIP:
            continue
        first_y, first_x = divmod(cracks[crack, 0], width)
        second_y, second_x = divmod(cracks[crack, 1], width)
        # The crack's own direction takes over where a border closes on itself.
        down = normals[border, 0] + 0.5 * (second_y - first_y)
        across = normals[border, 1] + 0.5 * (second_x - first_x)
        scale = 1 / np.sqrt(down * down + across * across)
        for side in range(2):
            y, x = (second_y, second_x) if side else (first_y, first_x)
            for index in range(len(PROFILE_STEPS)):
                reach = PROFILE_STEPS[index] * (scale if side else -scale)
                row = min(max(int(y + reach * down + 0.5), 0), height - 1) >> 1
                column = min(max(int(x + reach * across + 0.5), 0), width - 1) >> 1
                at = ((border * 2 + side) * len(PROFILE_STEPS) + index) * LANES
                found = simd.load(responses, (row * responses.shape[1] + column) * LANES)
                simd.store(profiles, at, simd.load(profiles, at) + found)
