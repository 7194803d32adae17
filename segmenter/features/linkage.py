"""The fitted linkage: which neighbouring regions belong to one object.

Two small neural networks, fitted to the segmentations that people drew for BSDS500, give the
log-odds that a border separates objects. The first judges each border between superpixels. The
second judges borders between growing regions, and the weakest of those are removed in rounds.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..cluster.tree import MergeTree
from ..jit import kernel, simd
from ..jit.simd import LANES
from ..progress import checkpoint
from .evidence import Evidence
from .network import Network
from .region_graph import RegionGraph, angle_gaps, profile_terms

WEIGHTS = Path(__file__).with_name("linkage.npz")
_WALK_STEPS = (5, 25, 100)
_WALKERS = 2 * LANES
_HASTE, _PATIENCE = 1.35, 30
"""Of the borders of n regions, a round may remove n ** _HASTE / _PATIENCE: one when n is 20."""
_MOST_GROWTH = 0.25
"""A region that grows by more than this share in a round is judged again before it goes on."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Round:
    """One round of merging."""

    odds: np.ndarray
    """The log-odds of each border that there was."""
    removed: np.ndarray
    """The borders that went, weakest first."""
    into: np.ndarray
    """Each region's number in the result."""
    result: RegionGraph


def border_strengths(evidence: Evidence) -> np.ndarray:
    """(m,): the chance that each border between superpixels separates two objects."""
    return chance(_network("borders")(local_terms(evidence)))


def merge_regions(evidence: Evidence, deep: np.ndarray | None = None) -> MergeTree:
    """The tree over the superpixels. A height is the chance that its border is a real one.

    `deep` is each superpixel's pooled deep features, for which there is a second pair of networks.
    """
    prefix = "" if deep is None else "deep_"
    odds = _network(f"{prefix}borders")(local_terms(evidence, deep))
    return grow_tree(first_graph(evidence, odds, deep), _network(f"{prefix}regions"))


def local_terms(evidence: Evidence, deep: np.ndarray | None = None) -> np.ndarray:
    """What the first network reads."""
    graph = RegionGraph.of(evidence, np.zeros_like(evidence.lengths), (), _embeddings(deep))
    return np.hstack([profile_terms(evidence), graph.terms()])


def first_graph(evidence: Evidence, odds: np.ndarray, deep: np.ndarray | None) -> RegionGraph:
    """The graph that merging starts from, given the first network's verdicts."""
    strengths = chance(odds)
    walks = _walk(evidence, evidence.lengths * chance(-2 * odds - 3))
    bounds = np.arange(len(walks) + 1) * _WALKERS
    apart = np.log(angle_gaps(np.hstack(walks), bounds, evidence.pairs) + np.float32(1e-5))
    border_terms = odds, strengths**2, apart
    return RegionGraph.of(evidence, strengths, border_terms, [*walks, *_embeddings(deep)])


def rounds(graph: RegionGraph, judge: Callable[[RegionGraph], np.ndarray]) -> Iterator[Round]:
    """Remove the borders that `judge` gives the lowest odds: many at first, the last singly."""
    while len(graph.pairs):
        checkpoint()
        odds = judge(graph)
        count = len(graph.sizes)
        quota = max(int(min(count**_HASTE / _PATIENCE, count / 2)), 1)
        weakest = np.argsort(odds, kind="stable")[:quota]
        into = np.arange(count, dtype=np.int32)
        removed = weakest[
            : _remove(weakest, graph.pairs, graph.sizes.copy(), np.zeros(count), into)
        ]
        into = (np.cumsum(into == np.arange(count), dtype=np.int32) - 1)[into]
        graph = graph.merged(into)
        yield Round(odds=odds, removed=removed, into=into, result=graph)


def grow_tree(graph: RegionGraph, network: Network) -> MergeTree:
    """Record the rounds as a tree.

    Parts that a mask keeps apart are joined last, by likeness of colour, at heights above 1.
    """
    leaf_count = len(graph.sizes)
    leaves = np.arange(leaf_count)  # one leaf of each region
    ends, heights = [np.empty((0, 2), int)], [np.empty(0)]
    for step in rounds(graph, lambda graph: network(graph.terms())):
        ends.append(leaves[graph.pairs[step.removed]])
        heights.append(chance(step.odds[step.removed]))
        graph = step.result
        leaves[step.into] = leaves.copy()
        leaves = leaves[: len(graph.sizes)]
    if len(leaves) > 1:
        from ..cluster.trees.agglomerative import AgglomerativeClustering

        ward = AgglomerativeClustering().fit(graph.colours, sample_weight=graph.sizes).tree_
        leaf_under = list(leaves)
        for node, _ in ward.children:
            leaf_under.append(leaf_under[node])
        ends.append(np.take(leaf_under, ward.children))
        heights.append(1.05 + 0.2 * ward.heights / (ward.heights.max() or 1))
    first, second = np.concatenate(ends).T
    rising = np.maximum.accumulate(np.concatenate(heights))
    return MergeTree.from_merges(first, second, rising, leaf_count)


def chance(odds: np.ndarray) -> np.ndarray:
    """The probability that has these log-odds."""
    return 0.5 + 0.5 * np.tanh(0.5 * odds)


@cache
def _network(name: str) -> Network:
    with np.load(WEIGHTS) as arrays:
        return Network.from_arrays(arrays, name)


def _embeddings(deep: np.ndarray | None) -> list[np.ndarray]:
    """Deep features as they are, and less what the whole picture has in common."""
    return [] if deep is None else [deep, deep - deep.mean(axis=0)]


def _walk(evidence: Evidence, openness: np.ndarray) -> list[np.ndarray]:
    """Noise that has spread through the open borders for a short, a medium and a long time.

    Superpixels end up alike if a random walk passes easily between them. This stands in for the
    eigenvectors of normalized cuts: it closes contours that have a weak stretch, for far less work.
    """
    count, pairs = len(evidence.sizes), evidence.pairs
    rims = np.bincount(pairs.ravel(), evidence.lengths.repeat(2), count)
    flows = np.minimum(openness / rims[pairs].max(axis=1), 0.5).astype(np.float32)
    values = np.random.default_rng(0).standard_normal((count, _WALKERS), np.float32)
    values -= values.mean(axis=0)
    walks = []
    for steps in np.diff(_WALK_STEPS, prepend=0):
        _spread(values, pairs, flows, steps)
        walks.append(values.copy())
    return walks


@kernel(counted=False)
def _spread(values: np.ndarray, pairs: np.ndarray, flows: np.ndarray, steps: int) -> None:
    width = values.shape[1]
    for _ in range(steps):
        for border in range(len(pairs)):
            for lane in range(0, width, LANES):
                a, b = pairs[border, 0] * width + lane, pairs[border, 1] * width + lane
                first, second = simd.load(values, a), simd.load(values, b)
                moved = (second - first) * flows[border]
                simd.store(values, a, first + moved)
                simd.store(values, b, second - moved)


@kernel(counted=False)
def _remove(
    weakest: np.ndarray, pairs: np.ndarray, sizes: np.ndarray, growth: np.ndarray, into: np.ndarray
) -> int:
    """Remove the listed borders whose sides are still much as they were judged.

    Moves those to the front of `weakest` and counts them. `into` gets each region's survivor.
    """
    count = 0
    for border in weakest:
        smaller, larger = pairs[border, 0], pairs[border, 1]
        if sizes[smaller] > sizes[larger]:
            smaller, larger = larger, smaller
        if growth[smaller] == 0 and growth[larger] < _MOST_GROWTH:
            growth[larger] += sizes[smaller] / sizes[larger]
            growth[smaller] = np.inf
            into[smaller] = larger
            weakest[count] = border
            count += 1
    return count
