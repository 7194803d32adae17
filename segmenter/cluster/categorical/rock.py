"""ROCK (Guha, Rastogi and Shim, 1999): categorical records, merged by their shared neighbours."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...errors import UsageError
from ...jit import kernel
from ...metrics.points import as_weights
from ...threads import map_chunks
from ..base import Clusterer
from ..copies import distinct_rows
from ..merging import greedy_merging
from ..parameters import Seed, as_generator, require_count, require_memory, require_positive
from ..tree import MergeTree
from .records import Vocabulary


@dataclass(eq=False)
class Rock(Clusterer):
    """Clusters (n, attributes) records of numbers or strings.

    Records are neighbours if the Jaccard similarity of their values is at least `theta`, and each
    neighbour that two records share is a *link*. The clusters with the most links between them,
    for their sizes, merge until `n_clusters` weigh `min_cluster_size` or more. The rest is noise.
    Beyond `sample_size` distinct records, a sample is clustered and `predict` labels the rest.

    Fitting sets `labels_` and `tree_`, a `MergeTree` of the distinct records that were clustered.
    """

    n_clusters: int = 2
    theta: float = 0.5
    min_cluster_size: float = 2
    sample_size: int = 2000
    random_state: Seed = None

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        if not require_positive("theta", self.theta) < 1:
            raise UsageError(f"theta must be between 0 and 1, not {self.theta}")
        count = require_count("n_clusters", self.n_clusters)
        least_size = require_positive("min_cluster_size", self.min_cluster_size)
        self._vocabulary = Vocabulary.of(X)
        words = self._vocabulary.words(X)
        firsts, places = distinct_rows(words)
        all_weights = np.bincount(places, as_weights(sample_weight, len(words)))
        weights: np.ndarray = all_weights
        if np.count_nonzero(weights) > require_count("sample_size", self.sample_size):
            random = as_generator(self.random_state)
            weights = 1.0 * random.multinomial(self.sample_size, weights / weights.sum())
            least_size *= min(weights.sum() / all_weights.sum(), 1)
        chosen = weights > 0
        self._records, weights = words[firsts[chosen]], weights[chosen]

        self.tree_ = self._grow_tree(weights)
        fitted = _cut(self.tree_, weights, count, min(least_size, weights.sum()))
        members = (fitted[:, None] == np.arange(max(fitted.max(), 0) + 1)) * weights[:, None]
        self._votes = members / (members.sum(axis=0) + 1) ** self._exponent
        labels = np.empty(len(firsts), np.int32)
        labels[chosen], labels[~chosen] = fitted, self._label(words[firsts[~chosen]])
        self.labels_ = labels[places]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster where each record has most neighbours for its size; with none, -1."""
        return self._label(self._vocabulary.words(X))

    @property
    def _exponent(self) -> float:
        """A record in a cluster of n is expected to have n to this power of neighbours."""
        return (1 - self.theta) / (1 + self.theta)

    def _neighbours(self, words: np.ndarray) -> np.ndarray:
        """Whether each of these records is a neighbour of each clustered one."""
        matches = np.zeros((len(words), len(self._records)), np.int32)
        for ours, theirs in zip(words.T, self._records.T.copy(), strict=True):
            matches += ours[:, None] == theirs
        return matches / (2 * words.shape[1] - matches) >= self.theta

    def _label(self, words: np.ndarray) -> np.ndarray:
        labels = np.empty(len(words), np.int32)

        def vote(start: int, stop: int) -> None:
            votes = self._neighbours(words[start:stop]) @ self._votes
            labels[start:stop] = np.where(votes.any(axis=1), votes.argmax(axis=1), -1)

        map_chunks(vote, len(words), 128)
        return labels

    def _grow_tree(self, weights: np.ndarray) -> MergeTree:
        count = len(weights)
        require_memory(18.0 * count**2, f"linking {count:,} records", "use a smaller sample_size")
        strips = map_chunks(lambda a, b: self._neighbours(self._records[a:b]), count, 128)
        near, links = np.vstack(strips) * weights, np.empty((count, count))
        map_chunks(lambda a, b: np.matmul(near[a:b], near, out=links[a:b]), count, 128)
        links *= weights[:, None]
        power = 1 + 2 * self._exponent
        merges = _merge_all(_Links(links, weights.copy(), weights**power, power), count)
        return MergeTree.from_merges(*merges, count)


def _cut(tree: MergeTree, weights: np.ndarray, count: int, least_size: float) -> np.ndarray:
    """Labels from the last level with `count` clusters of that weight, or with the most of them."""
    linked = int(np.isfinite(tree.heights).sum())
    heavy = (tree.node_sums(weights) >= least_size).astype(int)
    gains = heavy[len(weights) :] - heavy[tree.children].sum(axis=1)
    counts = np.minimum(np.cumsum([heavy[: len(weights)].sum(), *gains[:linked]]), count)
    parts = tree.cut(len(weights) - int(np.flatnonzero(counts == counts.max())[-1]))
    ranks = np.argsort(np.argsort(-np.bincount(parts, weights), kind="stable"))
    return np.where(ranks < counts.max(), ranks, -1)[parts]


class _Links(NamedTuple):
    between: np.ndarray
    """The links between each two clusters; none for a cluster that has been merged away."""
    sizes: np.ndarray
    expected: np.ndarray
    """The links expected within each cluster: its size to the `power`."""
    power: float


@kernel(inner=True)
def _best_partner(links: _Links, a: int) -> tuple[int, float]:
    """The cost is one over the paper's goodness: the links expected, over those found."""
    partner, least = a, np.inf
    for b in range(len(links.sizes)):
        if b != a and links.between[a, b] > 0:
            together = (links.sizes[a] + links.sizes[b]) ** links.power
            cost = (together - links.expected[a] - links.expected[b]) / links.between[a, b]
            if cost < least:
                partner, least = b, cost
    return partner, least


@kernel(inner=True)
def _join(links: _Links, kept: int, gone: int) -> None:
    links.sizes[kept] += links.sizes[gone]
    links.expected[kept] = links.sizes[kept] ** links.power
    for other in range(len(links.sizes)):
        total = links.between[kept, other] + links.between[gone, other]
        links.between[kept, other] = links.between[other, kept] = total
    for other in range(len(links.sizes)):
        links.between[other, gone] = 0.0


_merge_all = greedy_merging(_best_partner, _join)
