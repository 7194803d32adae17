"""Balanced cuts of a graph by greedy growing, as in METIS (Karypis and Kumar, 1998)."""

from typing import NamedTuple

import numpy as np

from ...jit import kernel
from ...progress import checkpoint
from ..merging import replay
from .similarity import Graph

_LEAST_SIDE = 0.25
_TRIES = 4


class Bisection(NamedTuple):
    """The two sides of a cut, and the edges between them."""

    first: np.ndarray
    second: np.ndarray
    strength: float
    edge_count: int


def bisect(graph: Graph, weights: np.ndarray, nodes: np.ndarray) -> Bisection:
    """A thin cut of the sparse graph on `nodes` that leaves each side a quarter of their weight.

    Nodes that are not connected part between components instead, whatever those weigh.
    """
    best = Bisection(nodes, nodes[:0], np.inf if len(nodes) > 1 else 0.0, 0)
    if len(nodes) == 1:
        return best
    part, weights = graph[nodes][:, nodes], weights[nodes]
    degrees, count, seed = part.sum(axis=1), len(nodes), 0
    starts, columns = part.indptr.astype(np.int64), part.indices.astype(np.int64)
    for _ in range(_TRIES):
        checkpoint()
        order, cuts, edges = np.empty(count, np.int64), np.empty(count), np.empty(count, np.int64)
        scratch = np.zeros(count + 1), np.full(2 * count, count)
        reached = _grow(starts, columns, part.data, degrees, seed, *scratch, order, cuts, edges)
        if reached < count:
            return Bisection(nodes[order[:reached]], np.delete(nodes, order[:reached]), 0.0, 0)
        lopsided = np.abs(np.cumsum(weights[order])[:-1] / weights.sum() - 0.5)
        allowed = lopsided <= max(0.5 - _LEAST_SIDE, lopsided.min())
        last = int(np.argmin(np.where(allowed, cuts[:-1], np.inf)))
        if cuts[last] < best.strength:
            first, second = np.split(nodes[order], [last + 1])
            best = Bisection(first, second, cuts[last], edges[last])
        seed = int(order[-1])  # the far end makes the next start
    return best


@kernel
def _grow(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    degrees: np.ndarray,
    node: int,
    costs: np.ndarray,
    winners: np.ndarray,
    order: np.ndarray,
    cuts: np.ndarray,
    edges: np.ndarray,
) -> int:
    """Grow a set from `node`, always by the node with the greatest share of its edges inside.

    Records the cut after each step, and returns how many nodes were reached. `costs` holds minus
    those shares, or 1 inside the set. `winners` is their tournament, filled with the dummy `count`.
    """
    count = len(order)
    cut, crossing = 0.0, 0
    for step in range(count):
        costs[node], winners[count + node] = 1.0, count
        replay(costs, winners, node)
        for entry in range(starts[node], starts[node + 1]):
            other = columns[entry]
            if costs[other] > 0:
                cut, crossing = cut - values[entry], crossing - 1
                continue
            cut, crossing = cut + values[entry], crossing + 1
            costs[other] -= values[entry] / degrees[other]
            match = count + other
            while match and costs[winners[match]] >= costs[other]:
                winners[match] = other
                match >>= 1
        order[step], cuts[step], edges[step] = node, max(cut, 0.0), crossing
        node = winners[1]
        if node == count:
            return step + 1
    return count
