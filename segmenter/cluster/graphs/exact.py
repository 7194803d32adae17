"""Provably best clustering of a few points, by Grötschel and Wakabayashi's integer program."""

import time
from dataclasses import KW_ONLY, dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import LinearConstraint, milp
from scipy.spatial.distance import cdist

from ...errors import SegmenterError
from ...metrics.points import as_points, as_weights
from ...progress import checkpoint
from ..base import Clusterer
from ..copies import merge_copies
from ..parameters import require_count, require_positive

MOST_POINTS = 40
_CUTTING_ROUNDS, _CUTS_A_SIZE = 30, 20


@dataclass(eq=False)
class ExactClustering(Clusterer):
    """Find the `n_clusters` clusters with the least sum of squared distances between their members.

    Every pair in a cluster counts once, times both weights. Unlike k-means' error the sum is not
    divided by the cluster's size, so it favours even sizes. It takes up to 40 distinct points, and
    raises an error if the best is not proved within `time_limit` seconds.

    A fit sets `labels_`, and `cost_`, the sum.
    """

    n_clusters: int = 2
    _: KW_ONLY
    time_limit: float = 60.0

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        count = require_count("n_clusters", self.n_clusters)
        seconds = require_positive("time_limit", self.time_limit)
        rows = as_points(X, np.float64)
        indices, weights, _ = merge_copies(rows, as_weights(sample_weight, len(rows)))
        if len(indices) > MOST_POINTS:
            raise SegmenterError(
                f"exact clustering takes at most {MOST_POINTS} distinct points, not "
                f"{len(indices):,}; use KMeans, or cluster its centres"
            )
        squares = cdist(rows, rows[indices], "sqeuclidean")
        costs = squares[indices] * np.outer(weights, weights)
        if 1 < count < len(indices):
            labels = _solve(costs, count, seconds)
        else:
            labels = np.arange(len(indices)) % count
        self.cost_ = float(costs[labels[:, None] == labels].sum() / 2)
        self.labels_ = labels[squares.argmin(axis=1)].astype(np.int32)


def _solve(costs: np.ndarray, count: int, seconds: float) -> np.ndarray:
    """The best labels. The variables are the upper triangle of a matrix, row by row."""
    deadline = time.monotonic() + seconds
    upper = np.triu_indices(len(costs))
    constraints = _partitions(len(costs), count)
    # The solver's tolerances are absolute, so the costs are scaled by a sum that can be reached.
    objective = np.minimum(costs[upper] / _greedy_cost(costs, count), 2) * 1e4

    def optimum(whole: bool) -> np.ndarray:
        checkpoint()
        options = {"time_limit": max(deadline - time.monotonic(), 0), "mip_rel_gap": 0}
        result = milp(
            objective, integrality=whole, bounds=(0, 1), constraints=constraints, options=options
        )
        if not result.success:
            raise SegmenterError(
                f"no clustering of these {len(costs)} points was proved best in {seconds:g} s; "
                "raise time_limit, or use KMeans"
            )
        joined = np.zeros_like(costs)
        joined[upper] = joined.T[upper] = result.x
        return joined

    # The bare program's relaxation is so loose that branching takes minutes on twenty points.
    for _ in range(_CUTTING_ROUNDS):
        groups = _underjoined_groups(optimum(whole=False), count)
        if not len(groups):
            break
        pairs = groups[:, upper[0]] & groups[:, upper[1]] & (upper[0] != upper[1])
        constraints.append(LinearConstraint(pairs, lb=_fewest_pairs(groups.sum(axis=1), count)))
    together = (optimum(whole=True) > 0.5) | np.eye(len(costs), dtype=bool)
    return np.unique(together.argmax(axis=0), return_inverse=True)[1]


def _partitions(n: int, count: int) -> list[LinearConstraint]:
    """Variable (i, j) joins two points; (j, j) makes j its cluster's first, or representative."""
    upper = np.triu_indices(n)
    variable = np.zeros((n, n), np.int64)
    variable[upper] = np.arange(len(upper[0]))

    def select(first: np.ndarray, second: np.ndarray) -> sparse.csr_array:
        return sparse.eye_array(len(upper[0]), format="csr")[variable[first, second]]

    i, j, k = np.array(list(combinations(range(n), 3))).T
    ij, ik, jk = select(i, j), select(i, k), select(j, k)
    earlier, later = np.triu_indices(n, 1)
    return [
        # If two sides of a triangle are joined, so is the third.
        LinearConstraint(sparse.vstack([ij + ik - jk, ij - ik + jk, ik + jk - ij]), ub=1),
        # A point is a representative if, and only if, it is joined to no earlier one.
        LinearConstraint(select(earlier, later) + select(later, later), ub=1),
        LinearConstraint(upper[1] == np.arange(n)[:, None], lb=1),
        LinearConstraint(upper[0] == upper[1], count, count),
    ]


def _fewest_pairs(points: np.ndarray | int, count: int) -> np.ndarray:
    """How many pairs are joined when that many points fall evenly into `count` clusters."""
    size, larger = np.divmod(points, count)
    return count * size * (size - 1) // 2 + larger * size


def _underjoined_groups(joined: np.ndarray, count: int) -> np.ndarray:
    """Masks of groups in which a fractional solution joins fewer pairs than any clustering can.

    A group is grown from every pair, each time by the point that is least joined to it.
    """
    n = len(joined)
    first, second = np.triu_indices(n, 1)
    groups = np.eye(n, dtype=bool)[first] | np.eye(n, dtype=bool)[second]
    pairs, pull = joined[first, second], joined[first] + joined[second]
    found = []
    for size in range(3, n + 1):
        newcomers = np.where(groups, np.inf, pull).argmin(axis=1)
        pairs += pull[range(len(groups)), newcomers]
        groups[range(len(groups)), newcomers] = True
        pull += joined[newcomers]
        worst = np.argsort(pairs, kind="stable")[:_CUTS_A_SIZE]
        found.append(groups[worst[pairs[worst] < _fewest_pairs(size, count) - 0.01]])
    return np.unique(np.vstack(found), axis=0)


def _greedy_cost(costs: np.ndarray, count: int) -> float:
    """The sum when each point in turn joins the cluster to which it adds least."""
    joining, total = np.zeros((count, len(costs))), 0.0
    for point, row in enumerate(costs):
        cluster = joining[:, point].argmin()
        total += joining[cluster, point]
        joining[cluster] += row
    return total
