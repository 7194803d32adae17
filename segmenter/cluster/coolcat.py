"""COOLCAT (Barbará, Li and Couto, 2002): place each record where it adds the least entropy."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import UsageError
from ..jit import kernel
from ..progress import checkpoint
from .base import Clusterer, as_weights, require_count
from .categorical import Tally, Vocabulary, cheapest_cluster, count_record
from .copies import merge_copies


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
    random_state: Any = None

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        for name in ("n_clusters", "sample_size", "batch_size", "n_init"):
            require_count(name, getattr(self, name))
        if not 0 <= self.refit <= 1:
            raise UsageError(f"refit must be a share from 0 to 1, not {self.refit!r}")
        self._vocabulary = Vocabulary.of(X)
        words = self._vocabulary.words(X)
        indices, weights, places = merge_copies(words, as_weights(sample_weight, len(words)))
        random = np.random.default_rng(self.random_state)
        runs = (self._run(words[indices], weights, random) for _ in range(self.n_init))
        self._clusters, labels = min(runs, key=lambda run: _expected_entropy(run[0]))
        self.entropy_ = _expected_entropy(self._clusters)
        self._record_weight = weights.min()
        self.labels_ = labels[places]
        self.labels_[places < 0] = self._clusters.cheapest(words[places < 0], self._record_weight)
        return self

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
    counts = clusters.counts
    logs = np.log(counts / clusters.sizes, out=np.zeros_like(counts), where=counts > 0)
    return float(abs((counts * logs).sum()) / clusters.sizes.sum())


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
