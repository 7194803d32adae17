"""What a picture says about its superpixels and the borders between them.

Inside each superpixel: histograms of colour and texture code words, learned from the picture
itself, and mean filter responses. Across each border: a profile of those responses, which tells a
step from a line or from more of the same texture.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..cluster.kmeans import KMeans
from ..cluster.nearest import nearest_centres
from ..jit import kernel, simd
from ..jit.simd import LANES
from ..threads import map_items
from .adjacency import Adjacency, adjacency, region_sums
from .superpixels import slic
from .texture import (
    TEXTURE_SCALES,
    blur,
    fill_masked,
    interleave,
    log_gradient,
    oriented_texture,
)

# Changing anything here calls for refitting the linkage: see training/regions.py.
WORKING_PIXELS = 481 * 321
"""The picture size that the filters' widths suit."""
SUPERPIXELS = 1000
COLOUR, GRADIENTS, ENERGIES = slice(0, 3), slice(3, 8), slice(8, 16)
"""The 16 responses: lightness and chroma; log gradients of lightness at three scales and of chroma
at two; and log texture energy in four directions at two scales."""
PROFILE_STEPS = np.array([0, 2, 5, 9, 16], np.float32)
"""How far from a border, on each side, its profile is read."""

_CHROMA_GAIN = 1.8
_USUAL_SPREAD = 30.0
_MOST_GAIN = 8.0
_COMPACTNESS = 15.0
_COLOUR_WORDS, _TEXTURE_WORDS = 48, 32
_WORD_SAMPLE = 3000


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """The measurements of n superpixels and the m borders between them."""

    labels: np.ndarray
    """(h, w) int32: each pixel's superpixel, or -1."""
    sizes: np.ndarray
    """(n,): pixel counts."""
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


def superpixels(picture: np.ndarray, count: int, mask: np.ndarray | None = None) -> np.ndarray:
    """SLIC on a Lab-like picture of any contrast and channel count, as the linkage expects it."""
    return _superpixels(interleave(_standard_planes(picture, mask)), count, mask)


def gather_evidence(
    picture: np.ndarray, mask: np.ndarray | None = None, labels: np.ndarray | None = None
) -> Evidence:
    """Measure a Lab-like (h, w, C) picture over `labels`, or over superpixels made here."""
    planes = _standard_planes(picture, mask)
    colours = interleave(planes)
    if labels is None:
        labels = _superpixels(colours, SUPERPIXELS, mask)
    labels = np.require(labels, np.int32, ["C", "W"])
    responses, derivatives = _filter(planes)
    (colour_words, codebook), (texture_words, _), borders = map_items(
        lambda job: job(),
        [
            partial(_count_words, colours, labels, _COLOUR_WORDS),
            partial(_count_words, derivatives, labels, _TEXTURE_WORDS),
            partial(adjacency, labels),
        ],
    )
    sizes, sums = region_sums(labels, responses)
    places = np.meshgrid(*((np.arange(n) + 0.5) / n - 0.5 for n in labels.shape), indexing="ij")
    positions = region_sums(labels, interleave(np.array(places, np.float32)))[1]
    lengths = borders.lengths.astype(np.float32)
    normals, profiles = _read_profiles(responses, borders, lengths)
    counts = np.maximum(sizes, 1)[:, None]
    return Evidence(
        labels=labels,
        sizes=sizes,
        positions=(positions / counts).astype(np.float32),
        responses=(sums / counts).astype(np.float32),
        colour_words=colour_words,
        texture_words=texture_words,
        colour_codebook=codebook,
        pairs=borders.pairs,
        lengths=lengths,
        normals=normals,
        profiles=profiles,
    )


def _superpixels(colours: np.ndarray, count: int, mask: np.ndarray | None) -> np.ndarray:
    return slic(colours, count, compactness=_COMPACTNESS, mask=mask, iterations=6)


def _standard_planes(picture: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """(3, h, w): lightness and two chroma planes, or what stands for them, at a usual contrast."""
    picture = fill_masked(picture, mask)
    height, width, channels = picture.shape
    chosen = _sample(np.ones((height, width), bool) if mask is None else mask)
    source = picture.reshape(-1, channels)
    if channels > 3:
        # Principal axes of the blurred picture, so that a channel of noise does not take one.
        smooth = [blur(picture[..., channel], 1.5).flat[chosen] for channel in range(channels)]
        axes = np.linalg.eigh(np.cov(smooth, bias=True))[1].T[:-4:-1]
        axes *= np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
    else:
        axes = np.eye(3, channels) * [[1], [_CHROMA_GAIN], [_CHROMA_GAIN]]
    sample = source[chosen] @ axes.T
    spread = np.sqrt(sample.var(axis=0).sum())
    gain = _USUAL_SPREAD / max(spread, _USUAL_SPREAD / _MOST_GAIN)
    planes = (gain * axes).astype(np.float32) @ source.T.astype(np.float32, copy=False)
    planes -= (gain * sample.mean(axis=0)[:, None]).astype(np.float32)
    return planes.reshape(3, height, width)


def _sample(valid: np.ndarray) -> np.ndarray:
    """The flat indices of a few thousand valid pixels, the same on every call."""
    indices = np.flatnonzero(valid)
    if len(indices) <= _WORD_SAMPLE:
        return indices
    return indices[np.random.default_rng(0).integers(len(indices), size=_WORD_SAMPLE)]


def _filter(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (h, w, 16) responses, and the (h, w, 10) derivatives that texture words are made of."""
    lightness, chroma = planes[:1], planes[1:]
    fine, coarse, *gradients = map_items(
        lambda job: job(),
        [
            *(partial(oriented_texture, planes[0], sigma) for sigma in TEXTURE_SCALES),
            *(partial(log_gradient, lightness, sigma) for sigma in (0.7, 1.6, 3.5)),
            *(partial(log_gradient, chroma, sigma) for sigma in (1.4, 3.5)),
        ],
    )
    stacks = [[*planes, *gradients, *fine[1], *coarse[1]], [*fine[0], *coarse[0]]]
    responses, derivatives = map_items(lambda stack: interleave(np.array(stack)), stacks)
    return responses, derivatives


def _count_words(
    picture: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each superpixel's histogram over a k-means codebook of the picture's values, and that."""
    points = picture.reshape(labels.size, -1)
    kmeans = KMeans(count, init="split", max_iter=5).fit(points[_sample(labels >= 0)])
    words = nearest_centres(points, kmeans.cluster_centers_)[0]
    words += (labels.ravel() + 1) * count
    histograms = np.bincount(words, minlength=(labels.max() + 2) * count)[count:]
    return histograms.reshape(-1, count).astype(np.float32), kmeans.cluster_centers_


def _read_profiles(
    responses: np.ndarray, borders: Adjacency, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    normals = np.zeros((len(lengths), 2), np.float32)
    profiles = np.zeros((len(lengths), 2, len(PROFILE_STEPS), LANES), np.float32)
    _add_profiles(responses, borders.cracks, PROFILE_STEPS, normals, profiles)
    profiles /= lengths[:, None, None, None]
    return normals / lengths[:, None], profiles


@kernel(fastmath=True)
def _add_profiles(
    responses: np.ndarray,
    cracks: np.ndarray,
    steps: np.ndarray,
    normals: np.ndarray,
    profiles: np.ndarray,
) -> None:
    """Walk away from each crack along its border's normal. A pixel's responses are one vector."""
    height, width, _ = responses.shape
    for crack in range(len(cracks)):
        step = cracks[crack, 1] - cracks[crack, 0]
        normals[cracks[crack, 2], 0 if abs(step) == width else 1] += 1 if step > 0 else -1
    for crack in range(len(cracks)):
        first_y, first_x = divmod(cracks[crack, 0], width)
        second_y, second_x = divmod(cracks[crack, 1], width)
        border = cracks[crack, 2]
        # The crack's own direction takes over where a border closes on itself.
        down = normals[border, 0] + 0.5 * (second_y - first_y)
        across = normals[border, 1] + 0.5 * (second_x - first_x)
        scale = 1 / np.sqrt(down * down + across * across)
        for side in range(2):
            y, x = (second_y, second_x) if side else (first_y, first_x)
            for index in range(len(steps)):
                reach = steps[index] * (scale if side else -scale)
                row = min(max(int(y + reach * down + 0.5), 0), height - 1)
                column = min(max(int(x + reach * across + 0.5), 0), width - 1)
                at = ((border * 2 + side) * len(steps) + index) * LANES
                found = simd.load(responses, (row * width + column) * LANES)
                simd.store(profiles, at, simd.load(profiles, at) + found)
