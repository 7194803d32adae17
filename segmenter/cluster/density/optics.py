"""OPTICS (Ankerst, Breunig, Kriegel and Sander, 1999): one ordering for every density at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...errors import UsageError
from ...jit import kernel, simd
from ...jit.simd import LANES
from ...metrics.points import as_points, as_weights
from ...progress import checkpoint
from ..base import IndexedClusterer
from ..neighbours import QUERY_CHUNK, KDTree, descend, look, new_stack, reach_of, start_walk
from ..parameters import require_choice, require_positive
from .valleys import Plot, find_valleys


@dataclass(eq=False)
class OPTICS(IndexedClusterer):
    """Orders the points so that clusters are valleys in the plot of their reachability.

    `cluster_method` "xi" takes the innermost valleys whose walls fall by a share `xi` at a step;
    "dbscan" cuts the plot at `eps`. `cut_by_xi` and `cut_by_eps` cut again without refitting.
    `min_samples` and `min_cluster_size` are weights or, if at most 1, shares of the total weight.

    Fitting sets `labels_`, `ordering_`, `reachability_`, `core_distances_`, `predecessor_` and,
    for "xi", `cluster_hierarchy_`: each valley's first and last place in the ordering.
    """

    min_samples: float = 5
    max_eps: float = np.inf
    cluster_method: str = "xi"
    eps: float | None = None
    xi: float = 0.05
    predecessor_correction: bool = True
    min_cluster_size: float | None = None

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        points = as_points(X, np.float64)
        self._weights = as_weights(sample_weight, len(points))
        method = require_choice("cluster_method", self.cluster_method, ("xi", "dbscan"))
        reach = reach_of(require_positive("max_eps", self.max_eps))
        tree = KDTree.build(points)
        cores = tree.core_squares(self._weight_of("min_samples", self.min_samples), self._weights)
        cores[(cores >= reach) | (self._weights == 0)] = np.inf

        self.ordering_, squares, self.predecessor_ = _order(tree, cores, reach)
        self.reachability_, self.core_distances_ = np.sqrt(squares), np.sqrt(cores)
        if method == "xi":
            self.labels_, self.cluster_hierarchy_ = self.cut_by_xi(self.xi)
        else:
            self.labels_ = self.cut_by_eps(self.max_eps if self.eps is None else self.eps)

    def cut_by_eps(self, eps: float) -> np.ndarray:
        """DBSCAN's labels at `eps`, except that a few border points may be left as noise."""
        if require_positive("eps", eps) > self.max_eps:
            raise UsageError(f"eps must be at most max_eps, {self.max_eps}, not {eps}")
        eps = min(eps, np.finfo(float).max)
        reached, core = self.reachability_ <= eps, self.core_distances_ <= eps
        labels = np.empty(len(core), np.int32)
        labels[self.ordering_] = np.cumsum((core & ~reached)[self.ordering_]) - 1
        labels[~core & ~reached] = -1
        return labels

    def cut_by_xi(self, xi: float) -> tuple[np.ndarray, np.ndarray]:
        """The labels of the innermost valleys, and every valley's range in the ordering."""
        if not require_positive("xi", xi) < 1:
            raise UsageError(f"xi must be between 0 and 1, not {xi}")
        plot, places = self._plot()
        patience = self._weight_of("min_samples", self.min_samples)
        size = self._weight_of("min_cluster_size", self.min_cluster_size or self.min_samples)
        valleys = find_valleys(plot, xi, patience, size)
        ranges = places[np.array(valleys, np.int64).reshape(-1, 2)]
        in_order = np.full(len(self.ordering_), -1, np.int32)
        count, labelled_to = 0, -1
        for first, last in ranges.tolist():  # inner valleys come before those that hold them
            if first > labelled_to:
                in_order[first : last + 1] = count
                count, labelled_to = count + 1, last
        labels = np.empty_like(in_order)
        labels[self.ordering_] = in_order
        return labels, ranges

    def _plot(self) -> tuple[Plot, np.ndarray]:
        """The plot that repeated points would give, and each bar's place in the ordering.

        A point's further copies follow it as one wide bar, reached at its own core distance.
        """
        weights = self._weights[self.ordering_]
        places = np.repeat(np.arange(len(weights)), np.add(weights > 0, weights > 1, dtype=int))
        rows, weights = self.ordering_[places], weights[places]
        is_copy = np.diff(places, prepend=-1) == 0
        heights = self.reachability_[rows]
        heights[is_copy] = np.minimum(heights, self.core_distances_[rows])[is_copy]
        first_bar = np.full(len(self.ordering_) + 1, -1)  # the last entry is for "no predecessor"
        first_bar[rows[~is_copy]] = np.flatnonzero(~is_copy)
        sources = np.where(heights < self.reachability_[rows], rows, self.predecessor_[rows])
        widths = np.where(is_copy, weights - 1, np.minimum(weights, 1))
        reached_from = first_bar[sources] if self.predecessor_correction else None
        return Plot(heights, widths, reached_from), places

    def _weight_of(self, name: str, size: float) -> float:
        if require_positive(name, size) > 1:
            return size
        return max(2, int(size * self._weights.sum()))


class _Frontier(NamedTuple):
    """The points not yet ordered, summed up for each lane of each block of the index.

    The last entry of each array sums up the root, so it names the next point.
    """

    least: np.ndarray
    """The least squared reachability."""
    row: np.ndarray
    """The first row that has it, as a float; infinite if no point is left."""
    most: np.ndarray
    """The greatest squared reachability: nothing here improves unless it is reached for less."""


def _order(tree: KDTree, cores: np.ndarray, reach: float) -> tuple[np.ndarray, ...]:
    """The ordering, and each row's squared reachability and predecessor."""
    count = len(cores)
    size = len(tree.slot) * LANES + 1
    frontier = _Frontier(np.full(size, np.inf), np.full(size, np.inf), np.full(size, -1.0))
    frontier.row[:count], frontier.most[:count] = tree.order, np.inf
    positions = tree.by_row(np.arange(count))
    results = np.empty(count, np.int64), np.empty(count), np.full(count, -1)
    for start in range(0, count, QUERY_CHUNK):
        checkpoint("ordering points", start / count)
        stop = min(start + QUERY_CHUNK, count)
        _advance(tree, cores, reach, positions, frontier, start, stop, new_stack(), *results)
    return results


@kernel(counted=False)
def _advance(
    tree: KDTree,
    cores: np.ndarray,
    reach: float,
    positions: np.ndarray,
    frontier: _Frontier,
    start: int,
    stop: int,
    stack: np.ndarray,
    ordering: np.ndarray,
    reachability: np.ndarray,
    predecessor: np.ndarray,
) -> None:
    """Fill `ordering[start:stop]`: take the most reachable point, and reach on from it."""
    for leaf in range(tree.leaves if start == 0 else 0):
        _sum_up(tree, frontier, leaf)
    for place in range(start, stop):
        row = int(frontier.row[-1])
        position = positions[row]
        ordering[place], reachability[row] = row, frontier.least[position]
        frontier.least[position] = frontier.row[position] = np.inf
        frontier.most[position] = -1.0
        _sum_up(tree, frontier, position >> 4)

        point = tree.points[position]
        depth = start_walk(tree, position >> 4, stack)
        while depth:
            depth -= 1
            block, squares, lanes = look(tree, point, stack[depth], reach)
            first = block * LANES
            offer, most = simd.maximum(squares, cores[row]), simd.load(frontier.most, first)
            better = (offer < most) & (squares < reach)
            lanes &= simd.bits(better)
            if block >= tree.leaves:
                depth = descend(tree, block, lanes, stack, depth)
            elif lanes:
                least = simd.load(frontier.least, first)
                simd.store(frontier.least, first, simd.where(better, offer, least))
                simd.store(frontier.most, first, simd.where(better, offer, most))
                _sum_up(tree, frontier, block)
                while lanes:
                    predecessor[tree.order[first + simd.lowest_bit(lanes)]] = row
                    lanes &= lanes - 1


@kernel(inner=True, counted=False)
def _sum_up(tree: KDTree, frontier: _Frontier, block: int) -> None:
    """Pass a change in `block` towards the root, for as long as it changes anything."""
    while block >= 0:
        reachabilities = simd.load(frontier.least, block * LANES)
        rows = simd.load(frontier.row, block * LANES)
        least = simd.least(reachabilities)
        row = simd.least(simd.where(reachabilities == least, rows, np.inf))
        most = simd.greatest(simd.load(frontier.most, block * LANES))
        slot = tree.slot[block]
        same_next = frontier.least[slot] == least and frontier.row[slot] == row
        if same_next and frontier.most[slot] == most:
            return
        frontier.least[slot], frontier.row[slot], frontier.most[slot] = least, row, most
        block = slot >> 4
