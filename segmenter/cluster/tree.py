"""The one merge tree: every hierarchical method builds it, and it is cut without refitting."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SegmenterError
from ..jit import kernel
from ..metrics.points import as_points, as_weights
from ..threads import map_chunks
from .parameters import require_count


@dataclass(frozen=True, eq=False)
class MergeTree:
    """The merges that join n leaves into one cluster, in SciPy's linkage form.

    Row i of `linkage` joins two nodes into node n + i; nodes below n are the leaves. Its columns
    are the two nodes, the height of the merge, and the number of leaves under it. Heights need
    not rise from row to row. Clusters are numbered from 0 in the order of their first leaves.
    """

    linkage: np.ndarray

    def __post_init__(self) -> None:
        # Kernels follow these indices unchecked, and a tree may come from a file.
        linkage = np.require(self.linkage, np.float64, ["C", "W"])
        object.__setattr__(self, "linkage", linkage)
        if linkage.ndim != 2 or linkage.shape[1] != 4:
            raise SegmenterError(f"a linkage has the shape (merges, 4), not {linkage.shape}")
        made = np.arange(self.leaf_count, 2 * self.leaf_count - 1)[:, None]
        in_order = ((linkage[:, :2] >= 0) & (linkage[:, :2] < made)).all()
        if not in_order or np.bincount(self.children.ravel(), minlength=1).max() > 1:
            raise SegmenterError("the linkage is not a tree: each merge must join two unused nodes")

    @classmethod
    def from_merges(
        cls, first: ArrayLike, second: ArrayLike, heights: ArrayLike, leaf_count: int
    ) -> Self:
        """The tree of merges in the order given, each naming any one leaf of either cluster.

        A merge within one cluster is passed over. Clusters still apart at the end are joined at
        infinite height.
        """
        ends = np.array([first, second], np.int64)
        heights = np.array(heights, np.float64)
        if ends.shape != (2, len(heights)) or ((ends < 0) | (ends >= leaf_count)).any():
            raise SegmenterError(f"each merge needs a height and two leaves below {leaf_count}")
        linkage = np.empty((leaf_count - 1, 4))
        _link(ends, heights, np.arange(2 * leaf_count - 1), linkage)
        return cls(linkage)

    @property
    def leaf_count(self) -> int:
        return len(self.linkage) + 1

    @property
    def children(self) -> np.ndarray:
        """The two nodes that each merge joins, as whole numbers: (n - 1, 2)."""
        return self.linkage[:, :2].astype(np.int64)

    @property
    def heights(self) -> np.ndarray:
        return self.linkage[:, 2]

    def count_at(self, height: float) -> int:
        """How many clusters are left when merging stops before the first merge above `height`."""
        highest_so_far = np.maximum.accumulate(self.heights)
        return self.leaf_count - int(np.searchsorted(highest_so_far, height, side="right"))

    def cut(self, count: int) -> np.ndarray:
        """Each leaf's cluster when `count` clusters are left, or one for each leaf if fewer."""
        return self._node_labels(count)[: self.leaf_count]

    def cut_at(self, height: float) -> np.ndarray:
        """Each leaf's cluster when merging stops before the first merge above `height`."""
        return self.cut(self.count_at(height))

    def node_sums(self, values: ArrayLike) -> np.ndarray:
        """For all 2n - 1 nodes, the sum over the leaves below of `values`, (n,) or (n, d)."""
        values = np.asarray(values)
        sums = np.empty((2 * self.leaf_count - 1, *values.shape[1:]))
        sums[: self.leaf_count] = values
        _sum_upwards(self.linkage, sums.reshape(len(sums), -1))
        return sums

    def node_centres(self, points: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
        """The weighted mean of the leaves' `points` below each node: (2n - 1, d)."""
        mass = np.maximum(as_weights(weights, self.leaf_count), 1e-100)[:, None]
        return self.node_sums(as_points(points, np.float64) * mass) / self.node_sums(mass)

    def descend(self, points: ArrayLike, centres: ArrayLike, count: int) -> np.ndarray:
        """Classify new points among the clusters of `cut(count)`.

        Each goes from the root to the child with the nearer of `centres`, which has a row for
        every node, until it reaches a cluster.
        """
        centres = as_points(centres, np.float64)
        node_labels = self._node_labels(count)
        if len(centres) != len(node_labels):
            raise SegmenterError(f"the tree has {len(node_labels)} nodes, not {len(centres)}")
        rows = as_points(points, np.float64, centres.shape[1])
        labels = np.empty(len(rows), np.int32)
        map_chunks(
            lambda a, b: _descend(rows[a:b], self.linkage, centres, node_labels, labels[a:b]),
            len(rows),
            1 << 15,
        )
        return labels

    def _node_labels(self, count: int) -> np.ndarray:
        """The cluster of every node, or -1 for a node above the cut."""
        merges = max(self.leaf_count - require_count("the number of clusters", count), 0)
        tops = np.arange(2 * self.leaf_count - 1)
        labels = np.full(len(tops), -1, np.int32)
        _label_nodes(self.linkage, merges, tops, labels)
        return labels


@kernel(inner=True)
def find_root(parents: np.ndarray, node: int) -> int:
    """The root of `node` in a union-find forest, halving the path on the way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _link(ends: np.ndarray, heights: np.ndarray, parents: np.ndarray, linkage: np.ndarray) -> None:
    leaves = len(linkage) + 1
    row = 0
    for step in range(len(heights) + leaves):
        given = step < len(heights)  # after these, every leaf is tied to the first
        a = find_root(parents, ends[0, step] if given else 0)
        b = find_root(parents, ends[1, step] if given else step - len(heights))
        if a == b:
            continue
        parents[a] = parents[b] = leaves + row
        linkage[row, 0], linkage[row, 1] = min(a, b), max(a, b)
        linkage[row, 2] = heights[step] if given else np.inf
        linkage[row, 3] = linkage[a - leaves, 3] if a >= leaves else 1.0
        linkage[row, 3] += linkage[b - leaves, 3] if b >= leaves else 1.0
        row += 1


@kernel
def _label_nodes(linkage: np.ndarray, merges: int, tops: np.ndarray, labels: np.ndarray) -> None:
    leaves = len(linkage) + 1
    for row in range(merges - 1, -1, -1):
        tops[int(linkage[row, 0])] = tops[int(linkage[row, 1])] = tops[leaves + row]
    count = 0
    for node in range(leaves + merges):
        if labels[tops[node]] < 0:
            labels[tops[node]] = count
            count += 1
        labels[node] = labels[tops[node]]


@kernel
def _sum_upwards(linkage: np.ndarray, sums: np.ndarray) -> None:
    leaves = len(linkage) + 1
    for row in range(len(linkage)):
        a, b = int(linkage[row, 0]), int(linkage[row, 1])
        for axis in range(sums.shape[1]):
            sums[leaves + row, axis] = sums[a, axis] + sums[b, axis]


@kernel
def _descend(
    points: np.ndarray,
    linkage: np.ndarray,
    centres: np.ndarray,
    node_labels: np.ndarray,
    labels: np.ndarray,
) -> None:
    leaves = len(linkage) + 1
    for i in range(len(points)):
        node = len(centres) - 1
        while node_labels[node] < 0:
            a, b = int(linkage[node - leaves, 0]), int(linkage[node - leaves, 1])
            to_a = to_b = 0.0
            for axis in range(points.shape[1]):
                to_a += (points[i, axis] - centres[a, axis]) ** 2
                to_b += (points[i, axis] - centres[b, axis]) ** 2
            node = a if to_a <= to_b else b
        labels[i] = node_labels[node]
