"""CURE (Guha, Rastogi and Shim, 1998): clusters stand as scattered points, shrunk to the centre."""

from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...jit import kernel
from ...metrics.points import as_points, as_weights
from ..base import Clusterer
from ..copies import merge_copies
from ..merging import greedy_merging
from ..neighbours import nearest_rows
from ..parameters import require_count, require_number
from ..tree import MergeTree


class _Clusters(NamedTuple):
    """Each cluster has the number of one of its points, and `following` leads on to the others."""

    points: np.ndarray
    following: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    """By column: (d, n)."""
    representatives: np.ndarray
    counts: np.ndarray
    radii: np.ndarray
    """How far the representatives reach from the mean; minus infinity once a cluster is gone."""
    shrink: float
    gaps: np.ndarray


@dataclass(eq=False)
class Cure(Clusterer):
    """Merge the two clusters whose representatives are nearest, which finds long or uneven shapes.

    A cluster has up to `n_representatives` well scattered points, each moved the share `shrink` of
    the way to its mean: 0 is like single linkage, and 1 is centroid linkage. A cluster lighter than
    `outlier_share` of an even share of the weight does not count towards `n_clusters`; its points
    go to the nearest representative. Time is quadratic in the distinct points, and memory linear.

    A fit sets `labels_`, `representatives_`, `representative_labels_`, and `tree_`, a `MergeTree`
    over the distinct points.
    """

    n_clusters: int = 2
    _: KW_ONLY
    n_representatives: int = 10
    shrink: float = 0.3
    outlier_share: float = 0.1

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        count = require_count("n_clusters", self.n_clusters)
        require_count("n_representatives", self.n_representatives)
        require_number("shrink", self.shrink, 1)
        require_number("outlier_share", self.outlier_share, 1)
        rows = as_points(X, np.float64)
        indices, weights, places = merge_copies(rows, as_weights(sample_weight, len(rows)))
        points = rows[indices]
        merges = _merge_all(self._singletons(points, weights), len(points))
        self.tree_ = MergeTree.from_merges(*merges, len(points))
        labels = _cut_past_outliers(self.tree_, weights, count, self.outlier_share)

        clusters, scattered = self._singletons(points, weights), []
        for label in range(labels.max() + 1):
            members = np.flatnonzero(labels == label)
            head = members[0]
            clusters.following[members[:-1]] = members[1:]
            clusters.means[:, head] = np.average(points[members], axis=0, weights=weights[members])
            _scatter(clusters, head)
            scattered.append(clusters.representatives[head, : clusters.counts[head]])
        self.representatives_ = np.vstack(scattered)
        sizes = [len(group) for group in scattered]
        self.representative_labels_ = np.arange(len(sizes), dtype=np.int32).repeat(sizes)
        known = np.where(places < 0, -1, labels[places])
        self.labels_ = np.where(known < 0, self.predict(rows), known).astype(np.int32)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster of the representative nearest to each point."""
        points = as_points(X, np.float64, self.representatives_.shape[1])
        return self.representative_labels_[nearest_rows(self.representatives_, points)]

    def _singletons(self, points: np.ndarray, weights: np.ndarray) -> _Clusters:
        count = len(points)
        return _Clusters(
            points,
            following=np.full(count, -1),
            weights=weights.copy(),
            means=points.T.copy(),
            representatives=points[:, None].repeat(min(self.n_representatives, count), axis=1),
            counts=np.ones(count, np.int64),
            radii=np.zeros(count),
            shrink=float(self.shrink),
            gaps=np.empty(count),
        )


def _cut_past_outliers(
    tree: MergeTree, weights: np.ndarray, count: int, share: float
) -> np.ndarray:
    """The `count` heaviest clusters at the top level where that many are heavy; others are -1."""
    heavy = tree.node_sums(weights) >= share * weights.sum() / count
    gained = heavy[tree.children].sum(axis=1) - heavy[tree.leaf_count :]
    heavy_by_level = np.append(1, 1 + gained[::-1].cumsum()).clip(max=count)
    labels = tree.cut(max(int(heavy_by_level.argmax()) + 1, count))
    masses = np.bincount(labels, weights)
    kept = np.sort(np.argsort(-masses, kind="stable")[:count])
    numbers = np.full(len(masses), -1)
    numbers[kept] = np.arange(len(kept))
    return numbers[labels]


@kernel
def _scatter(clusters: _Clusters, a: int) -> None:
    """Choose the point farthest from the mean, then each time that farthest from those chosen."""
    points, following, _, means, representatives, counts, radii, shrink, gaps = clusters
    chosen, last = representatives[a], -1
    for rank in range(len(chosen)):
        member, farthest = a, a
        while member >= 0:
            square = 0.0
            for axis in range(len(means)):
                origin = points[last, axis] if rank else means[axis, a]
                square += (points[member, axis] - origin) ** 2
            gaps[member] = min(gaps[member], square) if rank > 1 else square
            farthest = member if gaps[member] > gaps[farthest] else farthest
            member = following[member]
        if not rank:
            radii[a] = (1 - shrink) * np.sqrt(gaps[farthest])
        elif gaps[farthest] == 0:
            break
        last, counts[a] = farthest, rank + 1
        for axis in range(len(means)):
            chosen[rank, axis] = points[last, axis] + shrink * (means[axis, a] - points[last, axis])


@kernel(inner=True, fastmath=True)
def _nearest(clusters: _Clusters, a: int) -> tuple[int, float]:
    _, _, _, means, representatives, counts, radii, _, gaps = clusters
    for b in range(len(gaps)):
        gaps[b] = 0
    for axis in range(len(means)):
        x = means[axis, a]
        for b in range(len(gaps)):
            gaps[b] += (means[axis, b] - x) ** 2
    reach = radii[a]
    for b in range(len(gaps)):
        gaps[b] = np.sqrt(gaps[b]) - reach - radii[b]  # no two representatives are nearer
    gaps[a] = np.inf
    best, least = a, np.inf
    for b in range(len(gaps)):
        if gaps[b] >= least:
            continue
        nearest = np.inf
        for i in range(counts[a]):
            for j in range(counts[b]):
                square = 0.0
                for axis in range(len(means)):
                    square += (representatives[a, i, axis] - representatives[b, j, axis]) ** 2
                nearest = min(nearest, square)
        if np.sqrt(nearest) < least:
            best, least = b, np.sqrt(nearest)
    return best, least


@kernel(inner=True)
def _merge(clusters: _Clusters, kept: int, gone: int) -> None:
    following, weights, means = clusters.following, clusters.weights, clusters.means
    tail = kept
    while following[tail] >= 0:
        tail = following[tail]
    following[tail] = gone
    weights[kept] += weights[gone]
    for axis in range(len(means)):
        means[axis, kept] += (means[axis, gone] - means[axis, kept]) * weights[gone] / weights[kept]
    clusters.radii[gone] = -np.inf
    _scatter(clusters, kept)


_merge_all = greedy_merging(_nearest, _merge)
