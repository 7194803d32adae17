"""COOLCAT (Barbará, Li and Couto, 2002): place each record where it adds the least entropy."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...jit import kernel
from ...metrics.points import as_weights
from ...progress import checkpoint
from ..base import Clusterer
from ..copies import merge_copies
from ..parameters import Seed, as_generator, require_count, require_number
from .records import Tally, Vocabulary, cheapest_cluster, count_record


@dataclass(eq=False)
class Coolcat(Clusterer):
    """Cluster categorical records so that the expected entropy of a cluster is low.

    The clusters start from the most unlike records among `sample_size`. The others join in random
    order, `batch_size` at a time, and the share `refit` of each batch that fits worst is placed
    again. Of `n_init` runs, the one with the least entropy is kept.

    A fit sets `labels_`, and `entropy_`: the mean, by weight, of the clusters' entropies in nats.
    """

    n_clusters: int = 8
    _: KW_ONLY
    sample_size: int = 300
    batch_size: int = 100
    refit: float = 0.2
    n_init: int = 4
    random_state: Seed = None

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        for name in ("n_clusters", "sample_size", "batch_size", "n_init"):
            require_count(name, getattr(self, name))
        require_number("refit", self.refit, 1)
        self._vocabulary = Vocabulary.of(X)
        words = self._vocabulary.words(X)
        indices, weights, places = merge_copies(words, as_weights(sample_weight, len(words)))
        random = as_generator(self.random_state)
        runs = (self._run(words[indices], weights, random) for _ in range(self.n_init))
        self._clusters, labels = min(runs, key=lambda run: _expected_entropy(run[0]))
        self.entropy_ = _expected_entropy(self._clusters)
        self._record_weight = weights.min()
        self.labels_ = labels[places]
        self.labels_[places < 0] = self._clusters.cheapest(words[places < 0], self._record_weight)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster to which each record would add the least entropy."""
        return self._clusters.cheapest(self._vocabulary.words(X), self._record_weight)

    def _run(
        self, records: np.ndarray, weights: np.ndarray, random: np.random.Generator
    ) -> tuple[Tally, np.ndarray]:
        order = random.permutation(len(records))
        sample = order[: max(self.sample_size, self.n_clusters)]
        seeds = sample[_most_unlike(records[sample], min(self.n_clusters, len(sample)))]
        clusters = Tally.empty(self._vocabulary, len(seeds))
        labels, losses = np.empty(len(records), np.int32), np.empty(len(seeds))
        labels[seeds] = np.arange(len(seeds))
        clusters.add(records[seeds], weights[seeds], labels[seeds])

        others = order[~np.isin(order, seeds)]
        for start in range(0, len(others), self.batch_size):
            checkpoint()
            batch = others[start : start + self.batch_size]
            _place(clusters, records, weights, batch, losses, labels)
            homes = labels[batch, None]
            chances = clusters.counts[records[batch], homes] / clusters.sizes[homes]
            ranks = np.argsort(np.log(chances).sum(axis=1), kind="stable")
            misfits = batch[ranks[: round(self.refit * len(batch))]]
            clusters.add(records[misfits], -weights[misfits], labels[misfits])
            _place(clusters, records, weights, misfits, losses, labels)
        return clusters, labels


def _most_unlike(records: np.ndarray, count: int) -> list[int]:
    """The two records that differ most, then each time the one least like all those chosen.

    The entropy of a pair of records is proportional to the number of attributes that differ.
    """

    def differences(index: int) -> np.ndarray:
        return (records != records[index]).sum(axis=1)

    chosen = [max(range(len(records)), key=lambda index: differences(index).max())]
    least = differences(chosen[0])
    while len(chosen) < count:
        chosen.append(int(least.argmax()))
        least = np.minimum(least, differences(chosen[-1]))
    return chosen


def _expected_entropy(clusters: Tally) -> float:
    used = clusters.counts > 0
    terms = clusters.counts[used] * np.log((clusters.counts / clusters.sizes)[used])
    return abs(math.fsum(terms)) / float(clusters.sizes.sum())  # exact, so that equal runs tie


@kernel
def _place(
    clusters: Tally,
    records: np.ndarray,
    weights: np.ndarray,
    batch: np.ndarray,
    losses: np.ndarray,
    labels: np.ndarray,
) -> None:
    for i in batch:
        labels[i] = cheapest_cluster(clusters, records[i], weights[i], losses)
        count_record(clusters, records[i], weights[i], labels[i])
