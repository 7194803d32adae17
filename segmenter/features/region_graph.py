"""Regions and their borders as they merge, and the terms that the linkage judges a border by.

Everything is stored as sums over pixels or cracks, so that merging is adding.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..jit import kernel
from .evidence import COLOUR, ENERGIES, GRADIENTS, Evidence

# The columns of `RegionGraph.insides`; the mean responses follow them.
_SIZE, _FRAME, _Y, _X, _RIM, _RIM_STRENGTH = range(6)
_RESPONSES = 6
# The columns of `RegionGraph.borders`. The signed ones change sign with the order of the pair.
_LENGTH, _STRENGTH = 0, 6
_NORMAL, _STEP, _SIGNED = slice(1, 3), slice(3, 6), slice(1, 6)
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
        count, labels = len(sizes), evidence.labels
        frame = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
        insides = _columns(
            sizes,
            np.bincount(frame[frame >= 0], minlength=count),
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
    def responses(self) -> np.ndarray:
        """(n, 16): each region's mean responses."""
        return self.insides[:, _RESPONSES:] / self.insides[:, _SIZE, None]

    @property
    def strengths(self) -> np.ndarray:
        """(m,): the mean strength along each border."""
        return self.borders[:, _STRENGTH] / self.borders[:, _LENGTH]

    def merged(self, into: np.ndarray) -> Self:
        """The graph once each region has become number `into[region]`."""
        count = int(into.max()) + 1
        ends = into[self.pairs]
        flipped = ends[:, 0] > ends[:, 1]
        ends[flipped] = ends[flipped, ::-1]
        keys = np.where(ends[:, 0] == ends[:, 1], -1, ends[:, 0] * np.int64(count) + ends[:, 1])
        kept, border_into = np.unique(np.append(keys, -1), return_inverse=True)
        borders = self.borders.copy()
        borders[flipped, _SIGNED] *= -1
        return type(self)(
            pairs=np.column_stack(np.divmod(kept[1:], count)).astype(np.int32),
            borders=sum_rows(borders, border_into[:-1], len(kept))[1:],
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
        sizes, count = self.sizes, len(self.insides)
        lengths, strengths = self.borders[:, _LENGTH], self.borders[:, _STRENGTH]
        along = self.borders / lengths[:, None]
        means = self.insides / sizes[:, None]
        responses = means[:, _RESPONSES:]
        rim, rim_strength = (_around(self.pairs, sums, count) for sums in (lengths, strengths))
        outline = rim + self.insides[:, _FRAME] + 1
        traits = _columns(
            np.log(sizes / sizes.sum()),
            np.log(outline**2 / sizes),
            self.insides[:, _FRAME] / outline,
            means[:, _Y],
            np.abs(means[:, _X]),
            responses[:, 0],
            responses[:, GRADIENTS],
            rim_strength / (rim + 1),
            (self.insides[:, _RIM_STRENGTH] - rim_strength) / (self.insides[:, _RIM] - rim + 20),
        )
        first, second = self.pairs.T
        swap = sizes[first] > sizes[second]
        smaller, larger = np.where(swap, second, first), np.where(swap, first, second)
        change = responses[larger] - responses[smaller]
        logged = _columns(
            lengths,
            lengths / outline[smaller],
            lengths / outline[larger],
            1 + np.abs(along[:, _STEP.start]),
            1 + _lengths(along[:, _STEP][:, 1:]),
            1 + np.abs(change[:, 0]),
            1 + _lengths(change[:, COLOUR][:, 1:]),
            0.05 + _lengths(change[:, GRADIENTS]),
            0.05 + _lengths(change[:, ENERGIES]),
            np.full(len(lengths), count),
        )
        return _columns(
            np.log(logged),
            np.abs(along[:, _NORMAL]),
            along[:, _STRENGTH:],
            self.gaps(),
            traits[smaller],
            traits[larger],
            np.full(len(lengths), strengths.sum() / lengths.sum()),
        )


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


def sum_rows(values: np.ndarray, into: np.ndarray, count: int) -> np.ndarray:
    """(count, columns): each row of float32 `values` added to the row that `into` names."""
    sums = np.zeros((count, values.shape[1]), np.float32)
    _sum_rows(values, into.astype(np.int32, copy=False), sums)
    return sums


def _histograms(evidence: Evidence) -> list[np.ndarray]:
    """Colour and texture words; then each spread over the words that it is often found beside.

    The stripes of a zebra differ in colour, but keep the same company.
    """
    words = evidence.colour_codebook
    nearness = np.exp(((words[:, None] - words) ** 2).sum(axis=2) / (-2 * _WORD_BLUR**2))
    colours = evidence.colour_words @ (nearness / nearness.sum(axis=1, keepdims=True))
    first, second = evidence.pairs.T
    spread = []
    for counts in (evidence.colour_words, evidence.texture_words):
        beside = counts[first].T @ counts[second]
        company = beside + beside.T + counts.T @ counts
        spread.append(counts @ (company / (company.sum(axis=1, keepdims=True) + 1)))
    return [colours, evidence.texture_words, *spread]


def _columns(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate([p[:, None] if p.ndim == 1 else p for p in parts], 1, dtype=np.float32)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def _around(pairs: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """For each region, the sum of a value over its borders."""
    return np.bincount(pairs.ravel(), values.repeat(2), count)


@kernel
def _sum_rows(values: np.ndarray, into: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(values)):
        row, total = values[index], sums[into[index]]
        for column in range(len(row)):
            total[column] += row[column]


@kernel(fastmath=True)
def _angle_gaps(
    vectors: np.ndarray, bounds: np.ndarray, pairs: np.ndarray, scales: np.ndarray, gaps: np.ndarray
) -> None:
    for group in range(len(bounds) - 1):
        start, stop = np.uint64(bounds[group]), np.uint64(bounds[group + 1])
        for row in range(len(vectors)):
            scales[row] = 1 / np.sqrt(_dot(vectors, row, row, start, stop) + 1e-20)
        for index in range(len(pairs)):
            a, b = pairs[index, 0], pairs[index, 1]
            gaps[index, group] = max(
                1 - _dot(vectors, a, b, start, stop) * scales[a] * scales[b], 0
            )


@kernel(inner=True, fastmath=True)
def _dot(vectors: np.ndarray, a: int, b: int, start: int, stop: int) -> float:
    total = np.float32(0)
    for column in range(start, stop):
        total += vectors[a, column] * vectors[b, column]
    return total
