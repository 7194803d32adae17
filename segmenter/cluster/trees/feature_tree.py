"""BIRCH's tree of clustering features.

A feature is a weight, a centre and the sum of squared distances from that centre. The paper's raw
sums of squares would cancel for points far from the origin.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from ...jit import kernel
from ...progress import checkpoint

_ROOT, _USED, _DEPTH = range(3)


class FeatureTree(NamedTuple):
    """Nodes of entries. Each node has room for one entry too many, which makes it split."""

    centres: np.ndarray
    """(nodes, d, entries)"""
    weights: np.ndarray
    scatters: np.ndarray
    """Kept for the entries of leaves only."""
    children: np.ndarray
    """The node that each entry sums up, or -1 in a leaf."""
    sizes: np.ndarray
    header: np.ndarray
    """The root, the number of nodes in use, and the number of levels."""
    branching: int

    @classmethod
    def empty(cls, width: int, branching: int) -> Self:
        shape = 1, branching + 8 - branching % 8  # whole vectors
        centres, children = np.zeros((1, width, shape[1])), np.full(shape, -1)
        sizes, header = np.zeros(1, np.int64), np.array([0, 1, 1])
        return cls(centres, np.zeros(shape), np.zeros(shape), children, sizes, header, branching)

    @property
    def width(self) -> int:
        return self.centres.shape[1]

    def with_points(self, points: np.ndarray, weights: np.ndarray, threshold: float) -> Self:
        """Insert float64 points in order. The tree that is returned takes the place of this one."""
        tree, waiting, done = self, weights.copy(), 0
        distances = np.empty((2, self.weights.shape[1]))
        batch = 1 + (1 << 24) // self.centres[0].size
        while done < len(points):
            checkpoint("summarizing", done / len(points))
            if len(tree.sizes) <= tree.header[_USED] + tree.header[_DEPTH]:
                tree = tree._doubled()
                continue
            path = np.empty((len(tree.sizes), 2), np.int64)
            run = slice(done, done + batch)
            done += _insert(tree, points[run], waiting[run], float(threshold) ** 2, path, distances)
        return tree

    def _doubled(self) -> Self:
        by_node = {name: getattr(self, name) for name in self._fields[:5]}
        room: dict[str, Any] = {k: np.append(a, np.zeros_like(a), 0) for k, a in by_node.items()}
        return self._replace(**room)

    def subclusters(self) -> tuple[np.ndarray, np.ndarray]:
        """The centres and weights of the leaves' entries."""
        entries = (np.arange(self.weights.shape[1]) < self.sizes[:, None]) & (self.children < 0)
        return self.centres.transpose(0, 2, 1)[entries], self.weights[entries]


@kernel(fastmath=True)
def _insert(
    tree: FeatureTree,
    points: np.ndarray,
    waiting: np.ndarray,
    limit: float,
    path: np.ndarray,
    distances: np.ndarray,
) -> int:
    """Use up the `waiting` weights; return how many points went in before nodes ran short."""
    centres, weights, scatters, children, sizes, header, branching = tree
    to_point = distances[0]
    for i in range(len(points)):
        while waiting[i] > 0:
            if len(sizes) <= header[_USED] + header[_DEPTH]:
                return i
            node = entry = leaf = 0
            for level in range(header[_DEPTH]):
                node = children[node, entry] if level else header[_ROOT]
                _measure(centres, node, points[i], to_point)
                entry, least = 0, np.inf
                for j in range(sizes[node]):
                    if to_point[j] < least:
                        entry, least = j, to_point[j]
                path[level, 0], path[level, 1], leaf = node, entry, level

            weight, square = weights[node, entry], to_point[entry]
            taken = _room(weight, scatters[node, entry], square, waiting[i], limit) if weight else 0
            if taken:
                scatters[node, entry] += square * weight * taken / (weight + taken)
            else:
                taken = min(waiting[i], 1.0)
                path[leaf, 1] = entry = _append(tree, node, -1)
                scatters[node, entry] = 0
            waiting[i] -= taken
            for level in range(leaf + 1):
                node, entry = path[level, 0], path[level, 1]
                weights[node, entry] += taken
                share = taken / weights[node, entry]
                for axis in range(points.shape[1]):
                    centres[node, axis, entry] += share * (
                        points[i, axis] - centres[node, axis, entry]
                    )
            if sizes[node] > branching:
                _split_upwards(tree, path, distances)
    return len(points)


@kernel(inner=True, fastmath=True)
def _measure(centres: np.ndarray, node: int, point: np.ndarray, squares: np.ndarray) -> None:
    for j in range(len(squares)):
        squares[j] = 0
    for axis in range(len(point)):
        x = point[axis]
        for j in range(len(squares)):
            squares[j] += (centres[node, axis, j] - x) ** 2


@kernel(inner=True)
def _room(weight: float, scatter: float, square: float, copies: float, limit: float) -> float:
    """How many copies of a point a subcluster takes, one by one, before its radius is too large."""
    one = min(copies, 1.0)
    if scatter + square * weight * one / (weight + one) > limit * (weight + one):
        return 0.0
    # At a total weight of u, the radius is too large where limit u^2 - b u + weight^2 square < 0.
    b = scatter + weight * square
    discriminant = b * b - 4 * limit * weight * weight * square
    if copies == one or discriminant <= 0:
        return copies
    low = (b - np.sqrt(discriminant)) / (2 * limit) - weight
    high = (b + np.sqrt(discriminant)) / (2 * limit) - weight
    fitting = max(np.floor(low), one)
    return copies if copies <= low or min(fitting + 1, copies) >= high else fitting


@kernel(inner=True)
def _append(tree: FeatureTree, node: int, child: int) -> int:
    """A new entry, of no weight yet."""
    entry = tree.sizes[node]
    tree.sizes[node] += 1
    tree.children[node, entry], tree.weights[node, entry] = child, 0
    for axis in range(tree.centres.shape[1]):
        tree.centres[node, axis, entry] = 0
    return entry


@kernel
def _split_upwards(tree: FeatureTree, path: np.ndarray, distances: np.ndarray) -> None:
    """Split the overfull leaf at the end of `path`, and each parent that this overfills."""
    header = tree.header
    for level in range(header[_DEPTH] - 1, -1, -1):
        node = path[level, 0]
        if tree.sizes[node] <= tree.branching:
            break
        sibling = header[_USED]
        header[_USED] += 1
        _split(tree, node, sibling, distances)
        if level:
            parent, entry = path[level - 1, 0], path[level - 1, 1]
        else:
            header[_ROOT] = parent = header[_USED]
            header[_USED] += 1
            header[_DEPTH] += 1
            entry = _append(tree, parent, node)
        for summary in (entry, _append(tree, parent, sibling)):
            _sum_up(tree, parent, summary)


@kernel(inner=True)
def _split(tree: FeatureTree, node: int, sibling: int, distances: np.ndarray) -> None:
    """Share the entries between the two that are farthest apart."""
    centres, weights, scatters, children, sizes, _, _ = tree
    count = sizes[node]
    first, second, widest = 0, 1, -1.0
    for i in range(count):
        _measure(centres, node, centres[node, :, i], distances[0])
        for j in range(i + 1, count):
            if distances[0, j] > widest:
                first, second, widest = i, j, distances[0, j]
    for side in range(2):
        _measure(centres, node, centres[node, :, second if side else first], distances[side])
    sizes[node] = 0
    for i in range(count):
        home = node if i == first or distances[0, i] < distances[1, i] else sibling
        entry = sizes[home]
        sizes[home] += 1
        weights[home, entry], scatters[home, entry] = weights[node, i], scatters[node, i]
        children[home, entry] = children[node, i]
        for axis in range(centres.shape[1]):
            centres[home, axis, entry] = centres[node, axis, i]


@kernel(inner=True)
def _sum_up(tree: FeatureTree, node: int, entry: int) -> None:
    """Recompute an entry from those of its child."""
    centres, weights, child = tree.centres, tree.weights, tree.children[node, entry]
    weights[node, entry] = 0
    for j in range(tree.sizes[child]):
        weights[node, entry] += weights[child, j]
        share = weights[child, j] / weights[node, entry]
        for axis in range(centres.shape[1]):
            centres[node, axis, entry] += share * (
                centres[child, axis, j] - centres[node, axis, entry]
            )
