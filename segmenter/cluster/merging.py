"""The loop of the bottom-up methods: merge the cheapest pair of clusters until none is left.

Every cluster remembers the cheapest partner that it found when it last looked, and looks again only
when it comes to the head of the queue and that partner has changed. Of any two clusters, the one
that looked later has seen the other as it is now, so the head's cost is the least of all. This
holds even where a merge brings clusters closer, as in centroid linkage.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..jit import Kernel, kernel
from ..progress import checkpoint

STOP = -1
_SECONDS_BETWEEN_CHECKPOINTS = 0.02

LINKAGES = ("single", "complete", "average", "centroid", "ward")
SINGLE, COMPLETE, AVERAGE, CENTROID, WARD = range(len(LINKAGES))


class Merges(NamedTuple):
    """Merges in order, each naming a leaf of both sides, for `MergeTree.from_merges`."""

    first: np.ndarray
    second: np.ndarray
    heights: np.ndarray

    def renumbered(self, leaves: np.ndarray) -> "Merges":
        """The same merges, with leaf i called `leaves[i]`."""
        return Merges(leaves[self.first], leaves[self.second], self.heights)

    def then(self, later: "Merges") -> "Merges":
        return Merges(*map(np.append, self, later))


class _Queue(NamedTuple):
    costs: np.ndarray
    partners: np.ndarray
    looked: np.ndarray
    """How many merges had been made when each cluster last looked, and when it last changed."""
    changed: np.ndarray
    winners: np.ndarray
    """A tournament: entry i is the cheaper of entries 2i and 2i + 1, so entry 1 is the head."""


def greedy_merging(nearest: Kernel, merge: Kernel) -> Callable[[Any, int], Merges]:
    """Make a function `(state, count) -> Merges` from two inner kernels.

    `nearest(state, a)` returns the cluster that is cheapest to merge with cluster `a`, and the
    float64 cost, which is infinite if there is none; or the cluster `STOP`, to end the merging.
    `merge(state, kept, gone)` makes cluster `kept` the union of the two. A merge may change only
    the costs that involve those two.
    """

    @kernel
    def advance(state: Any, queue: _Queue, merges: Merges, done: int, steps: int) -> int:
        costs, partners, looked, changed, winners = queue
        for _ in range(steps):
            a = winners[1]
            b = partners[a]
            if costs[a] == np.inf:
                break
            if changed[b] > looked[a]:
                partners[a], costs[a] = nearest(state, a)
                looked[a] = done
                if partners[a] == STOP:
                    costs[a] = np.inf  # at the head, where it ends the loop
                    break
            else:
                merge(state, a, b)
                merges.first[done], merges.second[done], merges.heights[done] = a, b, costs[a]
                done += 1
                changed[a] = changed[b] = done  # a stays at the head, and looks next
                costs[b] = np.inf
                replay(costs, winners, b)
                costs[a] = -np.inf
            replay(costs, winners, a)
        return done

    def run(state: Any, count: int) -> Merges:
        winners = np.tile(np.arange(count), 2)
        winners[:count] = _first_winners(count)
        changed = np.zeros(count, np.int64)
        queue = _Queue(np.full(count, -np.inf), np.arange(count), changed - 1, changed, winners)
        first, second = np.empty((2, count - 1), np.int64)
        merges = Merges(first, second, np.empty(count - 1))
        done, steps = 0, 16
        while queue.costs[winners[1]] < np.inf:
            checkpoint("merging", done / count)
            start = time.perf_counter()
            done = advance(state, queue, merges, done, steps)
            quick = time.perf_counter() - start < _SECONDS_BETWEEN_CHECKPOINTS
            steps = steps * 2 if quick else steps // 2 + 1
        return Merges(*(column[:done] for column in merges))

    return run


def _first_winners(count: int) -> np.ndarray:
    """While all costs are equal, each match goes to the leftmost cluster below it."""
    entries = np.arange(count).clip(1)
    while (above := entries < count).any():
        entries[above] *= 2
    return entries - count


@kernel(inner=True)
def replay(costs: np.ndarray, winners: np.ndarray, cluster: int) -> None:
    """Replay the matches from a cluster whose cost has changed up to the head."""
    entry = (len(winners) // 2 + cluster) >> 1
    while entry:
        left, right = winners[2 * entry], winners[2 * entry + 1]
        winners[entry] = left if costs[left] <= costs[right] else right
        entry >>= 1
