"""Regions and their borders as they merge, and the terms that the linkage judges a border by.

Everything is stored as sums over pixels or cracks, so that merging is adding.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..cluster.means import sum_rows
from ..jit import ZERO, kernel
from .adjacency import find_border
from .evidence import COLOUR, ENERGIES, GRADIENTS, Evidence
from .products import product

# The columns of `RegionGraph.insides`. The frame is the length along the picture's edge, and the
# rim is that of the superpixels' borders. The 16 responses come last.
_SIZE, _FRAME, _Y, _X, _RIM, _RIM_STRENGTH, _LIGHTNESS, _CHROMA = range(8)
_GRADIENTS, _ENERGIES = _LIGHTNESS + GRADIENTS.start, _LIGHTNESS + ENERGIES.start
# Where the parts of `RegionGraph.borders` start. The normal and the step in colour change sign with
# the order of the pair. Everything from the strength on goes to the linkage as a mean.
_LENGTH, _NORMAL, _STEP, _STRENGTH = 0, 1, 3, 6
_TRAITS, _CONTRASTS = 13, 13
_LEAST_GAP = 1e-3
_WORD_BLUR = 6.0
"""Colour words this far apart count as partly the same."""


@dataclass(frozen=True, kw_only=True, eq=False)
class RegionGraph:
    """The n regions of a picture at one stage of merging, and the m borders between them."""

    pairs: np.ndarray
    """(m, 2) int32."""
    borders: np.ndarray
    """(m, columns) float32: sums along each border."""
    insides: np.ndarray
    """(n, columns) float32: sums over each region."""
    descriptors: np.ndarray
    """(n, columns) float32: summed histograms and embeddings, compared by their angles."""
    bounds: np.ndarray
    """Where each descriptor starts, and where the last ends."""
    histograms: int
    """The columns before this one are counts, whose square roots are compared."""

    @classmethod
    def of(
        cls,
        evidence: Evidence,
        strengths: np.ndarray,
        border_terms: Sequence[np.ndarray] = (),
        embeddings: Sequence[np.ndarray] = (),
    ) -> Self:
        """The graph of the superpixels. The terms are averaged along borders as these grow."""
        pairs, lengths, profiles = evidence.pairs, evidence.lengths, evidence.profiles
        sizes = evidence.sizes.astype(np.float32)[:, None]
        count = len(sizes)
        insides = _columns(
            sizes,
            evidence.frames,
            evidence.positions * sizes,
            _around(pairs, lengths, count),
            _around(pairs, lengths * strengths, count),
            evidence.responses * sizes,
        )
        crest = profiles[:, :, 0, GRADIENTS].mean(axis=1)
        borders = _columns(
            np.ones(len(pairs)),
            evidence.normals,
            profiles[:, 1, 1, COLOUR] - profiles[:, 0, 1, COLOUR],
            strengths,
            crest,
            crest - profiles[:, :, 2, GRADIENTS].mean(axis=1),
            *border_terms,
        )
        histograms = _histograms(evidence)
        descriptors = [*histograms, *(embedding * sizes for embedding in embeddings)]
        bounds = np.cumsum([0, *(descriptor.shape[1] for descriptor in descriptors)])
        return cls(
            pairs=pairs,
            borders=borders * lengths[:, None],
            insides=insides,
            descriptors=_columns(*descriptors),
            bounds=bounds,
            histograms=int(bounds[len(histograms)]),
        )

    @property
    def sizes(self) -> np.ndarray:
        return self.insides[:, _SIZE]

    @property
    def colours(self) -> np.ndarray:
        """(n, 3): each region's mean colour."""
        return self.insides[:, _LIGHTNESS:_GRADIENTS] / self.insides[:, _SIZE, None]

    @property
    def strengths(self) -> np.ndarray:
        """(m,): the mean strength along each border."""
        return self.borders[:, _STRENGTH] / self.borders[:, _LENGTH]

    def merged(self, into: np.ndarray) -> Self:
        """The graph once each region has become number `into[region]`."""
        count = int(into.max()) + 1
        pairs, borders = np.empty_like(self.pairs), np.zeros_like(self.borders)
        latest, earlier = np.full(count, -1, np.int32), np.empty(len(pairs), np.int32)
        kept = _join_borders(self.pairs, self.borders, into, pairs, borders, latest, earlier)
        return type(self)(
            pairs=pairs[:kept],
            borders=borders[:kept],
            insides=sum_rows(self.insides, into, count),
            descriptors=sum_rows(self.descriptors, into, count),
            bounds=self.bounds,
            histograms=self.histograms,
        )

    def gaps(self) -> np.ndarray:
        """(m, descriptors): the log of how far the two sides' descriptors point apart."""
        vectors = self.descriptors.copy()
        np.sqrt(vectors[:, : self.histograms], out=vectors[:, : self.histograms])
        return np.log(angle_gaps(vectors, self.bounds, self.pairs) + np.float32(_LEAST_GAP))

    def terms(self) -> np.ndarray:
        """(m, terms): what the linkage reads. The order of a pair changes nothing."""
        rims = np.zeros((len(self.insides), 2), np.float32)
        traits = np.empty((len(self.insides), _TRAITS), np.float32)
        along = self.borders[:, _STRENGTH:] / self.borders[:, _LENGTH, None]
        between = np.empty((len(self.pairs), _CONTRASTS + 2 * _TRAITS), np.float32)
        _describe_regions(self.pairs, self.borders, self.insides, rims, traits)
        _describe_pairs(self.pairs, self.borders, self.insides, rims, traits, between)
        return np.concatenate([along, self.gaps(), between], axis=1)


def profile_terms(evidence: Evidence) -> np.ndarray:
    """(m, terms): the shape of each border's profile. The order of a pair changes nothing."""
    first, second = evidence.profiles[:, 0], evidence.profiles[:, 1]
    change, level = second - first, (first + second) / 2
    down, across = evidence.normals.T
    doubled = _columns(across**2 - down**2, 2 * across * down)
    # Texture that runs along the border, against texture that runs into it.
    energies = level[:, :, ENERGIES].reshape(len(level), -1, 2, 2)
    grain = ((energies[..., 0] - energies[..., 1]) * doubled[:, None]).sum(axis=2)
    return _columns(
        np.log1p(np.abs(change[:, :, 0])),
        np.log1p(_lengths(change[:, :, 1:3])),
        np.log1p(_lengths(level[:, :2, COLOUR] - level[:, 2:3, COLOUR])),
        np.log(0.05 + _lengths(change[:, 1:, ENERGIES])),
        level[:, :, GRADIENTS].reshape(len(level), -1),
        np.abs(change[:, 1:, GRADIENTS][:, :, ::3]).reshape(len(level), -1),
        grain,
    )


def angle_gaps(vectors: np.ndarray, bounds: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """(pairs, groups): one minus the cosine between two rows, in each group of columns."""
    gaps = np.empty((len(pairs), len(bounds) - 1), np.float32)
    _angle_gaps(vectors, bounds, pairs, np.empty(len(vectors), np.float32), gaps)
    return gaps


def _histograms(evidence: Evidence) -> list[np.ndarray]:
    """Colour and texture words; then each spread over the words that it is often found beside.

    The stripes of a zebra differ in colour, but keep the same company.
    """
    words = evidence.colour_codebook
    nearness = np.exp(((words[:, None] - words) ** 2).sum(axis=2) / (-2 * _WORD_BLUR**2))
    colours = product(evidence.colour_words, nearness / nearness.sum(axis=1, keepdims=True))
    first, second = evidence.pairs.T
    spread = []
    for counts in (evidence.colour_words, evidence.texture_words):
        beside = product(counts.T, sum_rows(counts[second], first, len(counts)) + counts / 2)
        company = beside + beside.T
        spread.append(product(counts, company / (company.sum(axis=1, keepdims=True) + 1)))
    return [colours, evidence.texture_words, *spread]


def _columns(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate([p[:, None] if p.ndim == 1 else p for p in parts], 1, dtype=np.float32)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def _around(pairs: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """For each region, the sum of a value over its borders."""
    return np.bincount(pairs.ravel(), values.repeat(2), count)


@kernel(counted=False)
def _describe_regions(
    pairs: np.ndarray,
    borders: np.ndarray,
    insides: np.ndarray,
    rims: np.ndarray,
    traits: np.ndarray,
) -> None:
    """Fill in each region's rim (its borders' length and summed strength), and its traits."""
    for border in range(len(pairs)):
        for side in range(2):
            rims[pairs[border, side], 0] += borders[border, _LENGTH]
            rims[pairs[border, side], 1] += borders[border, _STRENGTH]
    area = 0.0
    for region in range(len(insides)):
        area += insides[region, _SIZE]
    for region in range(len(insides)):
        sums, rim, strength = insides[region], rims[region, 0], rims[region, 1]
        size, outline = sums[_SIZE], rim + sums[_FRAME] + 1
        traits[region, 0] = _log(size / area)
        traits[region, 1] = _log(outline**2 / size)
        traits[region, 2] = sums[_FRAME] / outline
        traits[region, 3] = sums[_Y] / size
        traits[region, 4] = abs(sums[_X]) / size
        traits[region, 5] = strength / (rim + 1)
        # How strong the borders were that the region has swallowed.
        traits[region, 6] = (sums[_RIM_STRENGTH] - strength) / (sums[_RIM] - rim + 20)
        traits[region, 7] = sums[_LIGHTNESS] / size
        for index in range(_ENERGIES - _GRADIENTS):
            traits[region, 8 + index] = sums[_GRADIENTS + index] / size


@kernel(counted=False)
def _describe_pairs(
    pairs: np.ndarray,
    borders: np.ndarray,
    insides: np.ndarray,
    rims: np.ndarray,
    traits: np.ndarray,
    terms: np.ndarray,
) -> None:
    """Each border's contrasts, then the traits of its smaller and of its larger side."""
    all_length = all_strength = 0.0
    for region in range(len(rims)):
        all_length += rims[region, 0]
        all_strength += rims[region, 1]
    stage = _log(np.float64(len(insides)))
    edges = _LIGHTNESS, _CHROMA, _GRADIENTS, _ENERGIES, insides.shape[1]
    for border in range(len(pairs)):
        a, b = pairs[border, 0], pairs[border, 1]
        if insides[a, _SIZE] > insides[b, _SIZE]:
            a, b = b, a
        sums, row = borders[border], terms[border]
        length = sums[_LENGTH]
        row[0] = _log(length)
        row[1] = _log(length / (rims[a, 0] + insides[a, _FRAME] + 1))
        row[2] = _log(length / (rims[b, 0] + insides[b, _FRAME] + 1))
        row[3] = abs(sums[_NORMAL]) / length
        row[4] = abs(sums[_NORMAL + 1]) / length
        # Steps that keep their sign along the whole border are not texture.
        row[5] = _log(1 + abs(sums[_STEP]) / length)
        row[6] = _log(1 + np.sqrt(sums[_STEP + 1] ** 2 + sums[_STEP + 2] ** 2) / length)
        for run in range(4):  # lightness, chroma, gradients, energies
            gap = _distance(insides, a, b, edges[run], edges[run + 1])
            row[7 + run] = _log((1.0 if run < 2 else 0.05) + gap)
        row[11] = stage
        row[12] = all_strength / all_length
        for index in range(_TRAITS):
            row[_CONTRASTS + index] = traits[a, index]
            row[_CONTRASTS + _TRAITS + index] = traits[b, index]


@kernel(inner=True)
def _distance(insides: np.ndarray, a: int, b: int, start: int, stop: int) -> float:
    """The distance between two regions' means in a run of columns."""
    per_a, per_b, squares = 1 / insides[a, _SIZE], 1 / insides[b, _SIZE], 0.0
    for column in range(start, stop):
        squares += (insides[a, column] * per_a - insides[b, column] * per_b) ** 2
    return np.sqrt(squares)


@kernel(inner=True)
def _log(value: float) -> float:
    return np.log(np.float32(value))


@kernel(counted=False)
def _join_borders(
    old_pairs: np.ndarray,
    old_borders: np.ndarray,
    into: np.ndarray,
    pairs: np.ndarray,
    borders: np.ndarray,
    latest: np.ndarray,
    earlier: np.ndarray,
) -> int:
    """Add up the old borders that now lie between the same two regions, and count the new ones."""
    count = ZERO
    for old in range(len(old_pairs)):
        a, b = into[old_pairs[old, 0]], into[old_pairs[old, 1]]
        if a != b:
            border = find_border(min(a, b), max(a, b), count, pairs, latest, earlier)
            count += border == count
            source, total = old_borders[old], borders[border]
            for column in range(len(source)):
                flipped = a > b and _NORMAL <= column < _STRENGTH
                total[column] += -source[column] if flipped else source[column]
    return int(count)


@kernel(fastmath=True, counted=False)
def _angle_gaps(
    vectors: np.ndarray, bounds: np.ndarray, pairs: np.ndarray, scales: np.ndarray, gaps: np.ndarray
) -> None:
    for group in range(len(bounds) - 1):
        start, stop = np.uint64(bounds[group]), np.uint64(bounds[group + 1])
        for row in range(len(vectors)):
            scales[row] = 1 / np.sqrt(_dot(vectors, row, row, start, stop) + 1e-20)
        for index in range(len(pairs)):
            a, b = np.int64(pairs[index, 0]), np.int64(pairs[index, 1])
            gaps[index, group] = max(
                1 - _dot(vectors, a, b, start, stop) * scales[a] * scales[b], 0
            )


@kernel(inner=True, fastmath=True)
def _dot(vectors: np.ndarray, a: int, b: int, start: int, stop: int) -> np.float32:
    total = np.float32(0)
    for column in range(start, stop):
        total += vectors[a, column] * vectors[b, column]
    return total
