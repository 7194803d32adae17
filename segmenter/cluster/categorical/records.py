"""Records of categories, and the information that is lost when groups of them are merged.

LIMBO's loss of mutual information and COOLCAT's rise in expected entropy are the same sum, up to a
constant factor, so both methods measure with the kernels here.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ...errors import SegmenterError
from ...jit import kernel
from ...threads import map_chunks
from ..parameters import require_memory


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The values of each attribute. Every pair of attribute and value has its own *word* number."""

    values: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, X: ArrayLike) -> Self:
        """From (n, attributes) records of numbers or strings."""
        return cls(tuple(np.unique(column) for column in _as_table(X).T))

    @property
    def size(self) -> int:
        """The number of words; the last stands for every value that was never seen."""
        return sum(map(len, self.values)) + 1

    def words(self, X: ArrayLike) -> np.ndarray:
        """The records as (n, attributes) int32 word numbers."""
        table = _as_table(X)
        if table.shape[1] != len(self.values):
            raise SegmenterError(f"the fit had {len(self.values)} attributes, not {table.shape[1]}")
        words, first = np.empty(table.shape, np.int32), 0
        for index, (known, column) in enumerate(zip(self.values, table.T, strict=True)):
            places = np.searchsorted(known, column).clip(max=len(known) - 1)
            words[:, index] = np.where(known[places] == column, first + places, self.size - 1)
            first += len(known)
        return words


def _as_table(X: ArrayLike) -> np.ndarray:
    table = np.asarray(X)
    if table.ndim != 2 or table.size == 0:
        raise SegmenterError(f"records must be a table of rows and attributes, not {table.shape}")
    if (table != table).any():
        raise SegmenterError("the records hold NaN; give missing values a category of their own")
    return table.astype(str) if table.dtype == object else table


class Tally(NamedTuple):
    """The weight of each cluster of records, in all and by word."""

    counts: np.ndarray
    """(words, clusters)"""
    sizes: np.ndarray
    attributes: int

    @classmethod
    def empty(cls, vocabulary: Vocabulary, clusters: int) -> Self:
        what = f"counting {vocabulary.size:,} values in {clusters:,} clusters"
        require_memory(8.0 * vocabulary.size * clusters, what, "group the values into categories")
        counts = np.zeros((vocabulary.size, clusters))
        return cls(counts, np.zeros(clusters), len(vocabulary.values))

    def add(self, records: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> None:
        """Count records into their clusters; negative weights take them out again."""
        np.add.at(self.counts, (records, labels[:, None]), weights[:, None])
        np.add.at(self.sizes, labels, weights)

    def cheapest(self, records: np.ndarray, weight: float) -> np.ndarray:
        """The cluster that each record, at this weight, would join with the least loss."""
        labels = np.empty(len(records), np.int32)

        def assign(start: int, stop: int) -> None:
            losses = np.empty(len(self.sizes))
            _assign(self, records[start:stop], float(weight), losses, labels[start:stop])

        map_chunks(assign, len(records), self.records_a_call)
        return labels

    @property
    def records_a_call(self) -> int:
        """How many records a kernel can compare with every cluster between two checkpoints."""
        return 1 + (1 << 19) // (len(self.sizes) * self.attributes)


@kernel(inner=True)
def _mixing(a: float, b: float) -> float:
    """(a + b) times the entropy, in nats, of a choice between two positive weights."""
    return a * np.log((a + b) / a) + b * np.log((a + b) / b)


@kernel(inner=True)
def start_losses(tally: Tally, size: float, losses: np.ndarray) -> None:
    """The loss of merging each cluster with a group of this size that has none of its words."""
    for c in range(len(losses)):
        other = tally.sizes[c]
        losses[c] = tally.attributes * _mixing(size, other) if other > 0 else np.inf


@kernel(inner=True)
def share_word(tally: Tally, word: int, count: float, losses: np.ndarray) -> None:
    """Take off the losses what is saved by the group's having `count` of a word."""
    for c in range(len(losses)):
        if tally.counts[word, c] > 0:
            losses[c] -= _mixing(count, tally.counts[word, c])


@kernel(inner=True)
def cheapest_cluster(tally: Tally, record: np.ndarray, weight: float, losses: np.ndarray) -> int:
    """Fill `losses` for one record and the first clusters, and return where the least is."""
    start_losses(tally, weight, losses)
    for word in record:
        share_word(tally, word, weight, losses)
    return least_of(losses)


@kernel(inner=True)
def least_of(losses: np.ndarray) -> int:
    best = 0
    for c in range(len(losses)):
        if losses[c] < losses[best]:
            best = c
    return best


@kernel(inner=True)
def count_record(tally: Tally, record: np.ndarray, weight: float, cluster: int) -> None:
    tally.sizes[cluster] += weight
    for word in record:
        tally.counts[word, cluster] += weight


@kernel
def _assign(
    tally: Tally, records: np.ndarray, weight: float, losses: np.ndarray, labels: np.ndarray
) -> None:
    for i in range(len(records)):
        labels[i] = cheapest_cluster(tally, records[i], weight, losses)
