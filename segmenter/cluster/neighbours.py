"""The one neighbour index: a k-d tree with sixteen children to a node.

The tree is a list of *blocks* of 16 lanes. A leaf's lanes are points; the lanes of a higher block
are the bounding boxes of its children. Both are stored by column, so one pass of vector arithmetic
measures all 16. Everything is float64, which keeps `distance <= radius` exact on lattices and far
from the origin.

A method's kernel searches with `start_walk`, `look` and `descend`, and may strike out lanes by a
rule of its own in between. Inside kernels, distances are squared and points go by their *position*
in the tree's order: position p is lane p % 16 of block p // 16.
"""

from typing import Any, NamedTuple

import numpy as np

from ..errors import SegmenterError
from ..jit import kernel, simd
from ..jit.simd import LANES
from ..metrics.distances import as_tiles
from ..threads import map_chunks
from .parameters import require_memory
from .quickselect import kd_order, select

QUERY_CHUNK = 1024
ROUNDING = 1 - 1e-12
"""Scales a weight that must be reached, so that ten tenths count as one."""

ALL_LANES = (1 << LANES) - 1
_FAR = 1e200  # fills spare lanes: its square is infinite, yet zero times it is zero


class KDTree(NamedTuple):
    """An index of points. Make one with `KDTree.build`."""

    points: np.ndarray
    """The points by position: (n, d)."""
    order: np.ndarray
    """The row of the input at each position."""
    leaves: int
    """Blocks below this number are leaves. Children come before their parents; the root is last."""
    lows: np.ndarray
    """A leaf's points, or the lower corners of a higher block's boxes: (blocks, d, 16)."""
    highs: np.ndarray
    """The upper corners: (blocks - leaves, d, 16)."""
    first_child: np.ndarray
    """The block in lane 0 of each block; the other children follow it."""
    slot: np.ndarray
    """Where each block hangs: 16 * its parent + its lane, or -1 for the root."""

    @classmethod
    def build(cls, points: np.ndarray) -> "KDTree":
        """Index (n, d) points that `as_points` would accept."""
        points = np.require(points, np.float64, ["C", "W"])
        order = kd_order(points, LANES)
        points = points.take(order, axis=0)
        lows, highs, first_child, slot = [as_tiles(points, np.float64, LANES, _FAR)], [], [], []
        leaves = len(lows[0])
        low = high = points
        start = 0
        while len(low) > LANES:
            low, high = _corners(low, np.minimum), _corners(high, np.maximum)
            lows.append(as_tiles(low, np.float64, LANES, _FAR))
            highs.append(as_tiles(high, np.float64, LANES, -_FAR))
            first_child.append(np.arange(start, start + len(low), LANES))
            start += len(low)
            slot.append(start * LANES + np.arange(len(low)))
        return cls(
            points,
            order,
            leaves,
            np.concatenate(lows),
            np.concatenate([lows[0][:0], *highs]),
            np.concatenate([np.full(leaves, -1), *first_child]),
            np.concatenate([*slot, [-1]]),
        )

    def by_position(self, values: np.ndarray, spare: float = 0) -> np.ndarray:
        """One value for each input row, in the tree's order and padded to whole leaves."""
        padded = np.full(self.leaves * LANES, spare, values.dtype)
        padded[: len(values)] = values[self.order]
        return padded

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `by_position`."""
        rows = np.empty_like(values[: len(self.order)])
        rows[self.order] = values[: len(self.order)]
        return rows

    def query(self, k: int, others: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The distances and rows of the `k` nearest points, nearest first: each (m, min(k, n)).

        Without `others` the indexed points ask, and each finds itself or an equal point first.
        """
        k = min(k, len(self.points))
        squares, positions = self._nearest(others, k, np.ones(len(self.points)), k)
        ranks = np.argsort(squares, axis=1, kind="stable")
        distances = np.sqrt(np.take_along_axis(squares, ranks, 1))
        rows = self.order[np.take_along_axis(positions, ranks, 1)]
        return (self.by_row(distances), self.by_row(rows)) if others is None else (distances, rows)

    def core_squares(self, least_weight: float, weights: np.ndarray) -> np.ndarray:
        """For each point, the least squared radius that holds `least_weight`, its own included."""
        squares, _ = self._nearest(None, least_weight, self.by_position(weights), 1)
        return self.by_row(squares[:, 0])

    def pairs_within(self, radius: float) -> tuple[np.ndarray, np.ndarray]:
        """The rows of all ordered pairs at most `radius` apart, with each point and itself."""
        count = len(self.points)
        ends = np.zeros(count + 1, np.int64)

        def search(found: np.ndarray) -> None:
            map_chunks(
                lambda a, b: _list_within(self, a, b, reach_of(radius), new_stack(), ends, found),
                count,
                QUERY_CHUNK,
            )

        search(np.empty(0, np.int64))
        np.cumsum(ends, out=ends)
        require_memory(64.0 * ends[-1], "the graph of neighbours", "use a smaller radius")
        found = np.empty(ends[-1], np.int64)
        search(found)
        return np.repeat(self.order, np.diff(ends)), found

    def _nearest(
        self, others: np.ndarray | None, need: float, weights: np.ndarray, keep: int
    ) -> tuple[np.ndarray, np.ndarray]:
        queries = self.points if others is None else np.require(others, np.float64, ["C", "W"])
        if queries.shape[1:] != self.points.shape[1:]:
            raise SegmenterError(
                f"queries need {self.points.shape[1]} dimensions, as the index has"
            )
        squares = np.full((len(queries), keep), np.inf)
        positions = np.zeros(squares.shape, np.int64)
        room = self.leaves * LANES + LANES

        def search(a: int, b: int) -> None:
            scratch = new_stack(), np.empty(room), np.empty(room, np.int64)
            found = squares[a:b], positions[a:b]
            home = a if others is None else -1
            _find_nearest(self, queries[a:b], home, weights, need * ROUNDING, *scratch, *found)

        map_chunks(search, len(queries), QUERY_CHUNK)
        return squares, positions


def nearest_rows(points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """The row of `points` that is nearest to each query, measured in float64."""
    return KDTree.build(points).query(1, queries)[1][:, 0]


def reach_of(radius: float) -> float:
    """The squared distance to pass to `look`, so that points at exactly `radius` are found."""
    return float(np.nextafter(float(radius) * float(radius), np.inf))


def new_stack() -> np.ndarray:
    """Room for one walk at a time."""
    return np.empty(LANES * 12, np.int64)


@kernel(inner=True, counted=False)
def start_walk(tree: KDTree, leaf: int, stack: np.ndarray) -> int:
    """Plan a walk over the whole tree, outwards from `leaf`. Returns the stack's depth.

    An entry of the stack is a block, shifted above a mask of the lanes to be looked at.
    """
    depth, block = 1, leaf
    while tree.slot[block] >= 0:
        depth, block = depth + 1, tree.slot[block] >> 4
    stack[depth - 1] = leaf << LANES | ALL_LANES
    for level in range(depth - 2, -1, -1):
        slot = tree.slot[stack[level + 1] >> LANES]
        stack[level] = (slot >> 4) << LANES | ALL_LANES ^ 1 << (slot & 15)
    return depth


@kernel(inner=True, counted=False)
def look(tree: KDTree, point: np.ndarray, entry: int, reach: float) -> tuple[int, Any, int]:
    """An entry's block, the squared distances to its lanes, and the mask of those below `reach`."""
    block = entry >> LANES
    start = block * len(point) * LANES
    squares = simd.to_doubles(simd.splat(0.0))
    if block < tree.leaves:
        for axis in range(len(point)):
            gap = simd.load(tree.lows, start + axis * LANES) - point[axis]
            squares = simd.fma(gap, gap, squares)
    else:
        high_start = (block - tree.leaves) * len(point) * LANES
        for axis in range(len(point)):
            below = simd.load(tree.lows, start + axis * LANES) - point[axis]
            above = point[axis] - simd.load(tree.highs, high_start + axis * LANES)
            gap = simd.maximum(simd.maximum(below, above), 0.0)
            squares = simd.fma(gap, gap, squares)
    return block, squares, simd.bits(squares < reach) & entry


@kernel(inner=True, counted=False)
def descend(tree: KDTree, block: int, lanes: int, stack: np.ndarray, depth: int) -> int:
    """Add the children in `lanes` to the walk. Returns the new depth."""
    while lanes:
        stack[depth] = (tree.first_child[block] + simd.lowest_bit(lanes)) << LANES | ALL_LANES
        depth += 1
        lanes &= lanes - 1
    return depth


@kernel(inner=True, counted=False)
def _home_leaf(tree: KDTree, point: np.ndarray) -> int:
    """A leaf near `point`, found by taking the nearest box at each level."""
    block = len(tree.slot) - 1
    while block >= tree.leaves:
        _, squares, _ = look(tree, point, block << LANES, np.inf)
        nearest = simd.bits(squares == simd.least(squares))
        block = tree.first_child[block] + (simd.lowest_bit(nearest) if nearest else 0)
    return block


@kernel(counted=False)
def _find_nearest(
    tree: KDTree,
    queries: np.ndarray,
    home: int,
    weights: np.ndarray,
    need: float,
    stack: np.ndarray,
    keys: np.ndarray,
    items: np.ndarray,
    found_squares: np.ndarray,
    found_positions: np.ndarray,
) -> None:
    """Gather the nearest `need` of weight for each query, and keep the last columns of that.

    Candidates pile up unsorted and are thinned now and then, which is quicker than a heap.
    """
    for row in range(len(queries)):
        point = queries[row]
        depth = start_walk(tree, (home + row) >> 4 if home >= 0 else _home_leaf(tree, point), stack)
        reach, size, spare, enough = np.inf, 0, -need, False
        while depth:
            depth -= 1
            block, squares, lanes = look(tree, point, stack[depth], reach)
            if block >= tree.leaves:
                depth = descend(tree, block, lanes, stack, depth)
            else:
                simd.store(keys, size, squares)
                stored = size
                while lanes:
                    lane = simd.lowest_bit(lanes)
                    lanes &= lanes - 1
                    keys[size], items[size] = keys[stored + lane], block * LANES + lane
                    spare += weights[items[size]]
                    size += 1
            if spare >= 0 or (enough and not depth):
                size = select(keys, items, 0, size, weights, need) + 1
                reach, spare, enough = keys[size - 1], -0.6 * need, True
        keep = found_squares.shape[1]
        for column in range(keep if enough else 0):
            found_squares[row, column] = keys[size - keep + column]
            found_positions[row, column] = items[size - keep + column]


@kernel(counted=False)
def _list_within(
    tree: KDTree,
    start: int,
    stop: int,
    reach: float,
    stack: np.ndarray,
    ends: np.ndarray,
    found: np.ndarray,
) -> None:
    """Count each point's neighbours into `ends`; or, given room, list their rows."""
    for position in range(start, stop):
        count = 0
        depth = start_walk(tree, position >> 4, stack)
        while depth:
            depth -= 1
            block, _, lanes = look(tree, tree.points[position], stack[depth], reach)
            if block >= tree.leaves:
                depth = descend(tree, block, lanes, stack, depth)
                continue
            while lanes:
                if len(found):
                    row = tree.order[block * LANES + simd.lowest_bit(lanes)]
                    found[ends[position] + count] = row
                count += 1
                lanes &= lanes - 1
        if not len(found):
            ends[position + 1] = count


def _corners(rows: np.ndarray, extreme: np.ufunc) -> np.ndarray:
    """The lower or upper corner of each run of 16 rows."""
    corners = rows[::LANES].copy()
    for lane in range(1, LANES):
        others = rows[lane::LANES]
        extreme(corners[: len(others)], others, out=corners[: len(others)])
    return corners
