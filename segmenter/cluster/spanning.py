"""The minimum spanning tree of points, by Boruvka's method on the neighbour index."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, simd
from ..jit.simd import LANES
from ..threads import map_chunks
from .neighbours import QUERY_CHUNK, KDTree, descend, look, new_stack, start_walk
from .tree import find_root


class _Forest(NamedTuple):
    """The state between rounds, by position in the index. Costs are squared lengths."""

    parents: np.ndarray
    owners: np.ndarray
    """For each lane of each block, the component that holds all of it, or -1."""
    partner: np.ndarray
    """Each point's nearest in another component, or -1 if that is not known."""
    cost: np.ndarray
    """The cost of the edge to the partner; with no partner, a lower bound on it."""
    best: np.ndarray
    """For each component, the least cost known of an edge out of it."""


def minimum_spanning_tree(
    tree: KDTree, core_squares: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The edges, as (n - 1, 2) rows of the indexed points, and their lengths, shortest first.

    With each point's squared core distance, lengths are mutual reachabilities: no edge is shorter
    than the core distance of either end. Points whose core distance is infinite get no edge.
    """
    count = len(tree.points)
    cores = tree.by_position(np.zeros(count) if core_squares is None else core_squares)
    owners = np.empty(len(tree.slot) * LANES, np.int32)
    forest = _Forest(np.arange(count), owners, np.full(count, -1), cores.copy(), np.empty(count))
    edges, costs = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    made, before = 0, -1
    while before < made < count - 1:
        _survey(tree, forest)
        map_chunks(
            lambda a, b: _find_partners(tree, forest, cores, a, b, new_stack()), count, QUERY_CHUNK
        )
        before, made = made, _join(forest, edges, costs, made)
    shortest_first = np.argsort(costs[:made], kind="stable")
    return tree.order[edges[shortest_first]], np.sqrt(costs[shortest_first])


@kernel(counted=False)
def _survey(tree: KDTree, forest: _Forest) -> None:
    """Mark who owns each lane, and forget the partners that have joined the same component."""
    parents, owners, partner, cost, best = forest
    count = len(parents)
    for position in range(tree.leaves * LANES):
        owners[position] = find_root(parents, min(position, count - 1))
    for block in range(len(tree.slot) - 1):
        lanes = simd.load(owners, block * LANES)
        owner = -1 if simd.bits(lanes != owners[block * LANES]) else owners[block * LANES]
        for slot in range(tree.slot[block], (tree.slot[block] | 15) + 1):  # spare lanes too
            owners[slot] = owner
    for position in range(count):
        best[position] = np.inf
    for position in range(count):
        if partner[position] >= 0 and owners[partner[position]] != owners[position]:
            best[owners[position]] = min(best[owners[position]], cost[position])
        else:
            partner[position] = -1


@kernel(counted=False)
def _find_partners(
    tree: KDTree, forest: _Forest, cores: np.ndarray, start: int, stop: int, stack: np.ndarray
) -> None:
    """Search from each point that might beat its component's best edge.

    The bound tightens only along a run of one component within this chunk. Sharing it between
    threads would let their timing choose among equal edges.
    """
    _, owners, partner, cost, best = forest
    owner, reach = -1, np.inf
    for position in range(start, stop):
        if owners[position] != owner:
            owner, reach = owners[position], best[owners[position]]
        floor = cost[position]
        if partner[position] >= 0 or floor >= reach:
            continue
        point = tree.points[position]
        depth = start_walk(tree, position >> 4, stack)
        while depth and reach > floor:
            depth -= 1
            block, squares, lanes = look(tree, point, stack[depth], reach)
            foreign = simd.load(owners, block * LANES) != owner
            lanes &= simd.bits(foreign)
            if block >= tree.leaves:
                depth = descend(tree, block, lanes, stack, depth)
            elif lanes:
                costs = simd.maximum(squares, simd.load(cores, block * LANES))
                costs = simd.where(foreign, costs, np.inf)
                least = simd.least(costs)
                if least < reach:
                    partner[position] = block * LANES + simd.lowest_bit(simd.bits(costs == least))
                    reach = max(least, floor)
        cost[position] = reach


@kernel(counted=False)
def _join(forest: _Forest, edges: np.ndarray, costs: np.ndarray, made: int) -> int:
    """Add each component's cheapest edge. Returns the number of edges made so far."""
    parents, owners, partner, cost, best = forest
    for position in range(len(parents)):
        if partner[position] >= 0:
            best[owners[position]] = min(best[owners[position]], cost[position])
    for position in range(len(parents)):
        if partner[position] >= 0 and cost[position] == best[owners[position]]:
            best[owners[position]] = -1.0  # of several equal edges, only one is safe
            a, b = find_root(parents, position), find_root(parents, partner[position])
            if a != b:
                parents[max(a, b)] = min(a, b)
                edges[made, 0], edges[made, 1] = position, partner[position]
                costs[made] = cost[position]
                made += 1
    return made
