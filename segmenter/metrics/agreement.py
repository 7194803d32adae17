"""How well a clustering agrees with the truth. Every score comes from one table of overlaps.

The functions take scikit-learn's arguments: the truth first, then the labels, as arrays of one
shape. Every distinct value is a class, negative ones too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SegmenterError
from .points import as_weights

_DENSE_CELLS = 1 << 22
"""Tables up to this size are counted in place; larger ones are sorted."""


@dataclass(frozen=True, eq=False)
class Overlaps:
    """The cells of a contingency table that are not zero."""

    classes: np.ndarray
    clusters: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, truth: ArrayLike, labels: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Count the points in each class and cluster. A weight of 3 means three such points."""
        truth, labels = np.asarray(truth), np.asarray(labels)
        if truth.shape != labels.shape:
            raise SegmenterError(f"the labels are {labels.shape} and the truth is {truth.shape}")
        if truth.size == 0:
            raise SegmenterError("there are no labels to score")
        truth, labels = truth.ravel(), labels.ravel()
        # Label images are mostly runs, and each need be counted only once.
        starts = np.flatnonzero(
            np.r_[True, (truth[1:] != truth[:-1]) | (labels[1:] != labels[:-1])]
        )
        if weights is None:
            weights = np.diff(starts, append=truth.size)
        else:
            weights = np.add.reduceat(as_weights(np.ravel(weights), truth.size), starts)
        keys, clusters = _numbered(truth[starts]), _numbered(labels[starts])
        width = int(clusters.max()) + 1
        keys *= width
        keys += clusters
        if keys.max() < _DENSE_CELLS:
            cells = np.arange(keys.max() + 1)
        else:
            cells, keys = np.unique(keys, return_inverse=True)
        counts = np.bincount(keys, weights).astype(float)
        return cls(cells[counts > 0] // width, cells[counts > 0] % width, counts[counts > 0])

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    def purity(self) -> float:
        return float(_greatest_by(self.clusters, self.counts).sum() / self.total)

    def rand(self) -> float:
        both, in_truth, in_labels, pairs = self._pairs()
        return 1 - (in_truth + in_labels - 2 * both) / pairs if pairs else 1.0

    def adjusted_rand(self) -> float:
        both, in_truth, in_labels, pairs = self._pairs()
        if in_truth == both == in_labels:
            return 1.0
        by_chance = in_truth * in_labels / pairs
        return (both - by_chance) / ((in_truth + in_labels) / 2 - by_chance)

    def f_measure(self, beta: float = 1.0) -> float:
        both, in_truth, in_labels, _ = self._pairs()
        most = beta**2 * in_truth + in_labels
        return (1 + beta**2) * both / most if most else 1.0

    def variation_of_information(self) -> float:
        class_sizes, cluster_sizes = self._sizes()
        sizes = class_sizes[self.classes] * cluster_sizes[self.clusters]
        return float(self.counts @ np.log2(sizes / self.counts**2) / self.total)

    def covering(self) -> float:
        class_sizes, cluster_sizes = self._sizes()
        unions = class_sizes[self.classes] + cluster_sizes[self.clusters] - self.counts
        return float(class_sizes @ _greatest_by(self.classes, self.counts / unions) / self.total)

    def _sizes(self) -> tuple[np.ndarray, np.ndarray]:
        return np.bincount(self.classes, self.counts), np.bincount(self.clusters, self.counts)

    def _pairs(self) -> list[float]:
        """The pairs of points that are together: in both, in the truth, in the labels, at all."""
        groups = self.counts, *self._sizes(), np.array([self.total])
        return [float(sizes @ (sizes - 1)) / 2 for sizes in groups]


def _numbered(values: np.ndarray) -> np.ndarray:
    """A new array of small numbers from 0, equal where `values` are."""
    if values.dtype.kind in "biu" and values.min() >= 0 and values.max() < 1 << 16:
        return values.astype(np.int64)
    return np.unique(values, return_inverse=True)[1].astype(np.int64)


def _greatest_by(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    greatest = np.zeros(groups.max() + 1)
    np.maximum.at(greatest, groups, values)
    return greatest


def purity(
    labels_true: ArrayLike, labels_pred: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """The share of points that belong to their cluster's commonest class."""
    return Overlaps.of(labels_true, labels_pred, sample_weight).purity()


def rand_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """The share of pairs of points that are together in both, or apart in both."""
    return Overlaps.of(labels_true, labels_pred, sample_weight).rand()


def adjusted_rand_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """The Rand index, scaled so that chance scores 0 and full agreement 1."""
    return Overlaps.of(labels_true, labels_pred, sample_weight).adjusted_rand()


def f_measure(
    labels_true: ArrayLike,
    labels_pred: ArrayLike,
    sample_weight: ArrayLike | None = None,
    beta: float = 1.0,
) -> float:
    """The harmonic mean of precision and recall over pairs; `beta` above 1 favours recall."""
    return Overlaps.of(labels_true, labels_pred, sample_weight).f_measure(beta)


def variation_of_information(
    labels_true: ArrayLike, labels_pred: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """The bits lost plus the bits gained in going from one to the other. Lower is better."""
    return Overlaps.of(labels_true, labels_pred, sample_weight).variation_of_information()


def covering(
    labels_true: ArrayLike, labels_pred: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """Each true class's best intersection over union with a cluster, weighted by its size."""
    return Overlaps.of(labels_true, labels_pred, sample_weight).covering()


@dataclass(frozen=True)
class Agreement:
    """Every score of one segmentation against all of its image's truths."""

    scores: dict[str, float]
    """Each is the mean over the truths."""
    area: float
    """The pixels of all the truths together: the image's weight in a set's covering."""

    @classmethod
    def of(
        cls, truths: Sequence[ArrayLike], labels: ArrayLike, weights: ArrayLike | None = None
    ) -> Self:
        return cls.from_overlaps([Overlaps.of(truth, labels, weights) for truth in truths])

    @classmethod
    def from_overlaps(cls, tables: Sequence[Overlaps]) -> Self:
        scores = {
            name: sum(getattr(table, name)() for table in tables) / len(tables) for name in SCORES
        }
        return cls(scores, sum(table.total for table in tables))


SCORES = ("covering", "rand", "variation_of_information", "adjusted_rand", "f_measure", "purity")


def pooled_scores(images: Sequence[Agreement]) -> dict[str, float]:
    """A set's scores by the BSDS rules: covering is pooled over truths, the rest over images."""
    areas = [image.area for image in images]
    return {
        name: float(
            np.average(
                [image.scores[name] for image in images],
                weights=areas if name == "covering" else None,
            )
        )
        for name in SCORES
    }


def best_scale_scores(images: Sequence[Sequence[Agreement]]) -> dict[str, float]:
    """ODS: for each score, the best single scale for the set. `images[i][s]` is one scale."""
    scales = [pooled_scores(scale) for scale in zip(*images, strict=True)]
    return {
        name: (min if name == "variation_of_information" else max)(s[name] for s in scales)
        for name in SCORES
    }
