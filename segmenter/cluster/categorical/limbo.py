"""LIMBO (Andritsos, Tsaparas, Miller and Sevcik, 2004): the information bottleneck on records."""

from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...jit import kernel
from ...metrics.points import as_weights
from ...progress import checkpoint
from ..base import Clusterer
from ..copies import merge_copies
from ..merging import greedy_merging
from ..parameters import require_count, require_number
from ..tree import MergeTree
from .records import (
    Tally,
    Vocabulary,
    cheapest_cluster,
    count_record,
    least_of,
    share_word,
    start_losses,
)


@dataclass(eq=False)
class Limbo(Clusterer):
    """Cluster categorical records so as to keep the most information about their values.

    First, a record joins an earlier summary if that loses at most `phi` times a record's mean share
    of the information; 0 keeps every distinct record, and more is quicker on many records. The
    summaries are kept in one list, where the paper has a B-tree. Then the summaries are merged,
    least loss first, and last every record goes to the cluster that it costs least to join.

    A fit sets `labels_`; `tree_`, a `MergeTree` over the summaries whose heights are the losses in
    nats; and `summary_labels_`, each record's leaf, or -1 if it has no weight.
    """

    n_clusters: int = 8
    _: KW_ONLY
    phi: float = 0.0

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        count = require_count("n_clusters", self.n_clusters)
        require_number("phi", self.phi)
        vocabulary = self._vocabulary = Vocabulary.of(X)
        words = vocabulary.words(X)
        indices, weights, places = merge_copies(words, as_weights(sample_weight, len(words)))
        records, weights = words[indices], weights / weights.sum()

        leaves = self._summarize(records, weights) if self.phi else np.arange(len(records))
        summaries = Tally.empty(vocabulary, leaves.max() + 1)
        summaries.add(records, weights, leaves)
        leaf_count = len(summaries.sizes)
        merges = _merge_all(_Summaries(summaries, np.empty(leaf_count)), leaf_count)
        self.tree_ = MergeTree.from_merges(*merges, leaf_count)
        self.summary_labels_ = np.where(places < 0, -1, leaves[places])

        self._clusters = Tally.empty(vocabulary, min(count, leaf_count))
        self._clusters.add(records, weights, self.tree_.cut(count)[leaves])
        self._record_weight = weights.min()
        self.labels_ = self.predict(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster that each record would join with the least loss of information."""
        return self._clusters.cheapest(self._vocabulary.words(X), self._record_weight)

    def _summarize(self, records: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The summary of each record."""
        shares = np.bincount(records.ravel(), weights.repeat(records.shape[1]))
        information = -(shares[shares > 0] * np.log(shares[shares > 0])).sum()
        limit = self.phi * information / len(records)
        summaries = Tally.empty(self._vocabulary, len(records))
        leaves, losses = np.empty(len(records), np.int64), np.empty(len(records))
        used = 0
        for start in range(0, len(records), summaries.records_a_call):
            checkpoint("summarizing", start / len(records))
            run = slice(start, start + summaries.records_a_call)
            used = _absorb(summaries, used, records[run], weights[run], limit, losses, leaves[run])
        return leaves


@kernel
def _absorb(
    summaries: Tally,
    used: int,
    records: np.ndarray,
    weights: np.ndarray,
    limit: float,
    losses: np.ndarray,
    leaves: np.ndarray,
) -> int:
    for i in range(len(records)):
        leaf = cheapest_cluster(summaries, records[i], weights[i], losses[:used])
        if not used or losses[leaf] > limit:
            leaf, used = used, used + 1
        count_record(summaries, records[i], weights[i], leaf)
        leaves[i] = leaf
    return used


class _Summaries(NamedTuple):
    tally: Tally
    losses: np.ndarray


@kernel(inner=True)
def _nearest(state: _Summaries, a: int) -> tuple[int, float]:
    tally, losses = state
    start_losses(tally, tally.sizes[a], losses)
    for word in range(len(tally.counts)):
        if tally.counts[word, a] > 0:
            share_word(tally, word, tally.counts[word, a], losses)
    losses[a] = np.inf
    best = least_of(losses)
    return best, max(losses[best], 0.0) / tally.attributes


@kernel(inner=True)
def _merge(state: _Summaries, kept: int, gone: int) -> None:
    counts, sizes, _ = state.tally
    sizes[kept], sizes[gone] = sizes[kept] + sizes[gone], 0
    for word in range(len(counts)):
        counts[word, kept], counts[word, gone] = counts[word, kept] + counts[word, gone], 0


_merge_all = greedy_merging(_nearest, _merge)
