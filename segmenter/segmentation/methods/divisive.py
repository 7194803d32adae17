"""Divisive clustering: split the colours in two by k-means, again and again."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...options import Choice, Options, option
from ..contract import Clustering, Method, Problem

if TYPE_CHECKING:
    import numpy as np

_LEAST_LEAVES = 64  # the most classes that `detail` asks for
_STRATEGIES = {"error": "biggest_inertia", "size": "largest_cluster"}


@dataclass(frozen=True, kw_only=True)
class DivisiveOptions(Options):
    bisect: str = option(
        "error",
        Choice(tuple(_STRATEGIES)),
        "Which class to split next: that with the most squared error, or the most pixels.",
        advanced=True,
    )


@dataclass(frozen=True, eq=False)
class Descent:
    """Gives a point the leaf that it reaches by taking the nearer centre at each node."""

    linkage: np.ndarray
    centres: np.ndarray

    def predict(self, points: np.ndarray) -> np.ndarray:
        from ...cluster import MergeTree

        tree = MergeTree(self.linkage)
        return tree.descend(points, self.centres, tree.leaf_count)


def fit(problem: Problem, options: DivisiveOptions) -> Clustering:
    from ...cluster import BisectingKMeans

    leaves = max(problem.k or 0, _LEAST_LEAVES)
    splits = BisectingKMeans(leaves, init="split", bisecting_strategy=_STRATEGIES[options.bisect])
    splits.fit(problem.points, sample_weight=problem.weights)
    descent = Descent(splits.tree_.linkage, splits.node_centers_)
    return Clustering(labels=splits.labels_, tree=splits.tree_, predictor=descent)


METHOD = Method(
    suits="Nested classes from the top down: each further class splits one and keeps the rest.",
    options=DivisiveOptions,
    fit=fit,
    max_points=8000,
    tree=True,
    choose_k="elbow",
    predictor=Descent,
)
