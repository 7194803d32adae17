"""From a point to its part: a class as the fit, and any splits, left it, before classes are merged.

Parts are numbered from 0, dark to light, then noise, then the new halves of splits in turn.
"""

from dataclasses import dataclass

import numpy as np

from ..cluster.nearest import nearest_centres
from ..errors import UsageError
from ..features.lattice import number_rows, pool
from ..features.reduce import WeightedPoints
from .contract import NearestCentre, Predictor
from .fitting import Fit

_UNSEEN = -1
_LEAST_EXPONENT = -60  # subnormal numbers are slow


@dataclass(frozen=True, eq=False)
class Split:
    """The points of `part` that are nearer to the second of `centres` go to `new_part`."""

    part: int
    new_part: int
    centres: np.ndarray

    def apply(self, parts: np.ndarray, points: np.ndarray) -> None:
        members = np.flatnonzero(parts == self.part)
        parts[members[nearest_centres(points[members], self.centres)[0] == 1]] = self.new_part


@dataclass(frozen=True, kw_only=True, eq=False)
class Classifier:
    predictor: Predictor
    part_of_label: np.ndarray
    """For each label of the predictor, and last for noise: its part, or -1 if the fit had none."""
    splits: tuple[Split, ...] = ()
    centres: np.ndarray
    """The mean point of each part."""
    variance: float
    """The mean squared distance of the fitted points from their parts' centres."""

    def parts(self, points: np.ndarray) -> np.ndarray:
        """The part of each point. One with a label new to the fit joins the nearest part."""
        labels = self.predictor.predict(points)
        parts = self.part_of_label.take(labels, mode="wrap")
        if parts.min() == _UNSEEN or labels.max() >= len(self.part_of_label) - 1:
            unseen = (parts == _UNSEEN) | (labels >= len(self.part_of_label) - 1)
            parts[unseen] = nearest_centres(points[unseen], self.centres)[0]
        for split in self.splits:
            split.apply(parts, points)
        return parts

    def nearest_centre_rule(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Centres and the part of each, if taking the nearest is all that `parts` does."""
        if not isinstance(self.predictor, NearestCentre) or self.predictor.labels is not None:
            return None
        centres, parts = self.predictor.centres, self.part_of_label[:-1]
        is_plain = not self.splits and len(centres) == len(parts) and _UNSEEN not in parts
        return (centres, parts) if is_plain else None

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        """(parts, n): the method's own memberships, or those of round clouds about the centres."""
        own = getattr(self.predictor, "probabilities", None)
        if own is None:
            chances = np.einsum("kd,dn->kn", 2 * self.centres, points.T.copy())
            chances -= np.square(self.centres).sum(axis=1, keepdims=True)
            chances -= chances.max(axis=0)
            chances *= points.shape[1] / 2 / self.variance
            np.exp(np.maximum(chances, _LEAST_EXPONENT, out=chances), out=chances)
        else:
            chances = np.zeros((len(self.centres), len(points)), np.float32)
            for column, part in zip(own(points).T, self.part_of_label[:-1], strict=False):
                if part != _UNSEEN:
                    chances[part] += column
            for split in self.splits:
                moved = nearest_centres(points, split.centres)[0] == 1
                chances[split.new_part, moved] = chances[split.part, moved]
                chances[split.part, moved] = 0
        chances /= np.maximum(chances.sum(axis=0), 1e-30)
        return chances

    def distances(self, points: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """How far each point is from its part's centre, where 1 is the fit's root mean square."""
        offsets = points - self.centres.take(parts, axis=0)
        return np.sqrt(np.einsum("nd,nd->n", offsets, offsets) / self.variance)


def make_classifier(
    fit: Fit, reduced: WeightedPoints, split_ids: tuple[int, ...]
) -> tuple[Classifier, np.ndarray]:
    """Order the fit's classes and split those asked for. Also returns the part of each point."""
    points, weights = reduced.points, reduced.weights
    group_of_label = np.append(fit.groups, fit.count)  # noise, as label -1, finds the last
    centres, sizes = pool(points, weights, group_of_label[fit.labels])
    is_noise = np.arange(len(sizes)) == fit.count
    order = np.lexsort((centres @ reduced.tone, is_noise))
    order = order[sizes[order] > 0]
    part_of_group = np.full(fit.count + 1, _UNSEEN, np.int32)
    part_of_group[order] = np.arange(len(order))
    part_of_label = part_of_group[group_of_label]
    parts = part_of_label[fit.labels]

    splits = []
    for new_part, number in enumerate(split_ids, len(order)):
        members = parts == number - 1
        if not members.any():
            raise UsageError(f"there is no class {number} to split; the last is {new_part}")
        if fit.clustering.tree is not None:
            part_of_label[:-1][_branch(fit, part_of_label[:-1] == number - 1, number)] = new_part
            parts = part_of_label[fit.labels]
        else:
            splits.append(Split(number - 1, new_part, _halves(reduced, members, number)))
            splits[-1].apply(parts, points)

    centres, _ = pool(points, weights, parts)
    squares = np.square(points - centres[parts]).sum(axis=1)
    classifier = Classifier(
        predictor=fit.predictor,
        part_of_label=part_of_label,
        splits=tuple(splits),
        centres=centres,
        variance=max(float(np.average(squares, weights=weights)), 1e-8),
    )
    return classifier, parts


def _branch(fit: Fit, leaves: np.ndarray, number: int) -> np.ndarray:
    """Of `leaves`, which are all under one node of the tree, those under its second child."""
    tree = fit.clustering.tree
    assert tree is not None
    if np.count_nonzero(leaves) < 2:
        raise UsageError(f"class {number} cannot be split any further")
    within = tree.node_sums(leaves) == tree.node_sums(np.ones(len(leaves)))
    finer = tree.cut(2 * tree.leaf_count - np.flatnonzero(within)[-1])
    return leaves & (finer != finer[leaves][0])


def _halves(reduced: WeightedPoints, members: np.ndarray, number: int) -> np.ndarray:
    """The two centres, darker first, into which k-means divides the `members`."""
    from ..cluster import KMeans

    points = reduced.points[members]
    if number_rows(points, 1) is not None:
        raise UsageError(f"class {number} cannot be split, as its pixels are all alike")
    kmeans = KMeans(2, init="split").fit(points, sample_weight=reduced.weights[members])
    return kmeans.cluster_centers_[np.argsort(kmeans.cluster_centers_ @ reduced.tone)]
