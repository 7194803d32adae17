"""Affinity propagation (Frey and Dueck, 2007): points pass messages to elect exemplars."""

from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...errors import UsageError
from ...jit import kernel, simd
from ...metrics.distances import Distances
from ...metrics.points import as_points, as_weights, require_square
from ...progress import checkpoint
from ...threads import map_chunks
from ..base import Clusterer, ignored
from ..copies import merge_copies
from ..neighbours import nearest_rows
from ..parameters import Seed, as_generator, require_choice, require_count, require_memory

_NEVER = -1e30  # the similarity of padding, and of a point to itself inside the matrices
_TIE_BREAK = 1e-6  # without it, two points that suit each other equally both wait for ever


class _Messages(NamedTuple):
    """Row i is about point i's candidates. Messages to oneself are kept apart, as vectors."""

    similarity: np.ndarray
    responsibility: np.ndarray
    availability: np.ndarray
    backing: np.ndarray
    """Each candidate's own responsibility, plus all that is positive from the others."""
    staying: np.ndarray
    """Each point's availability and similarity to itself, and the best such sum to another."""
    leaving: np.ndarray


@dataclass(eq=False)
class AffinityPropagation(Clusterer):
    """Choose the exemplars that make the sum of similarities and preferences greatest.

    Similarity is minus the squared distance, or the matrix given if `affinity` is "precomputed".
    `preference`, one number or one a point, is what an exemplar adds to the sum: the lower, the
    fewer clusters. It defaults to the median similarity. `damping`, from 0.5 to below 1, slows the
    messages so that they settle; the fit ends when the exemplars have stood for `convergence_iter`
    rounds. Should they swing between electing nobody and everybody, as they may on very tight
    clusters, the exemplars are chosen greedily instead, and `converged_` is False. Time and memory
    are quadratic in the number of distinct points.

    A fit sets `labels_`, `cluster_centers_indices_`, `cluster_centers_` (unless precomputed),
    `preference_`, `n_iter_` and `converged_`.
    """

    _: KW_ONLY
    damping: float = 0.5
    max_iter: int = 200
    convergence_iter: int = 15
    preference: ArrayLike | None = None
    affinity: str = "euclidean"
    random_state: Seed = None
    copy: bool = ignored(True)

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        if not 0.5 <= self.damping < 1:
            raise UsageError(f"damping must be from 0.5 to below 1, not {self.damping!r}")
        require_choice("affinity", self.affinity, ("euclidean", "precomputed"))
        given = self.affinity == "precomputed"
        points = as_points(X, np.float64)
        if given:
            require_square(points)
        all_weights = as_weights(sample_weight, len(points))
        indices, weights, _ = merge_copies(points, all_weights)
        count = len(indices)
        way_out = "reduce the points first, with KMeans or Birch"
        require_memory(16.0 * count**2, f"affinity propagation on {count:,} points", way_out)

        if given:
            similarity = np.zeros((count, count + -count % simd.LANES), np.float32)
            similarity[:, :count] = points[np.ix_(indices, indices)]
        else:
            distances = Distances.between(points[indices], "sqeuclidean", np.float32)
            similarity = distances.rows(np.arange(count))
            np.negative(similarity, out=similarity)
        square = similarity[:, :count]
        self.preference_ = _median(square, weights) if self.preference is None else self.preference
        preferences = np.asarray(self.preference_, np.float64)
        if preferences.shape not in ((), (len(points),)) or not np.isfinite(preferences).all():
            raise UsageError("preference must be one finite number, or one for each point")
        preferences = np.broadcast_to(preferences, len(points))[indices]

        square *= weights.astype(np.float32)[:, None]  # every copy of a point pays for its choice
        exemplars = self._elect(similarity, preferences)
        np.fill_diagonal(square, preferences)
        if _has_failed(square, exemplars):
            exemplars, self.converged_ = _choose_greedily(square), False
        labels = _followed(square, exemplars)
        exemplars = np.sort([_best_of(square, np.flatnonzero(labels == k)) for k in set(labels)])
        self.cluster_centers_indices_ = indices[exemplars]
        if given:
            self.labels_ = points[:, indices[exemplars]].argmax(axis=1).astype(np.int32)
            self.labels_[indices[exemplars]] = np.arange(len(exemplars))
        else:
            self.cluster_centers_ = points[indices[exemplars]]
            self.labels_ = self.predict(points)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The nearest exemplar of each point."""
        if self.affinity == "precomputed":
            raise UsageError("a fit on precomputed similarities cannot classify new points")
        points = as_points(X, np.float64, self.cluster_centers_.shape[1])
        return nearest_rows(self.cluster_centers_, points).astype(np.int32)

    def _elect(self, similarity: np.ndarray, preferences: np.ndarray) -> np.ndarray:
        """Pass messages until they settle, and return the exemplars."""
        count, width = similarity.shape
        random = as_generator(self.random_state)
        similarity *= 1 + _TIE_BREAK * random.random(width, np.float32)
        preferences = preferences * (1 + _TIE_BREAK * random.random(count))
        similarity[:, count:] = _NEVER
        np.fill_diagonal(similarity, _NEVER)
        matrices = np.zeros((2, count, width), np.float32)
        messages = _Messages(similarity, *matrices, *np.zeros((3, width), np.float32))
        own_responsibility, own_availability = np.zeros((2, count))

        def send(start: int, stop: int) -> np.ndarray:
            support = np.zeros(width, np.float32)
            _pass_messages(messages, np.float32(1 - self.damping), start, stop, support)
            return support[:count]

        elected, unchanged = np.zeros(count, bool), 0
        patience = require_count("convergence_iter", self.convergence_iter)
        for step in range(require_count("max_iter", self.max_iter)):
            checkpoint("passing messages", step / self.max_iter)
            messages.staying[:count] = own_availability + preferences
            support = np.sum(map_chunks(send, count, 1 + (1 << 19) // width), axis=0)
            wish = preferences - messages.leaving[:count]
            own_responsibility += (1 - self.damping) * (wish - own_responsibility)
            own_availability += (1 - self.damping) * (support - own_availability)
            messages.backing[:count] = own_responsibility + support
            before, elected = elected, own_responsibility + own_availability > 0
            unchanged = unchanged + 1 if (elected == before).all() else 1
            self.n_iter_ = step + 1
            self.converged_ = bool(elected.any()) and step >= patience and unchanged >= patience
            if self.converged_:
                break
        return np.flatnonzero(elected)


def _median(similarity: np.ndarray, weights: np.ndarray) -> float:
    """The median over all pairs of points, counting copies."""
    values = similarity.flatten()
    if weights.min() == weights.max():
        return float(np.median(values, overwrite_input=True))
    values.sort()
    low, high = 0, len(values) - 1
    while low < high:
        middle = (low + high) // 2
        below = np.einsum("i,ij,j->", weights, similarity <= values[middle], weights)
        low, high = (low, middle) if 2 * below >= weights.sum() ** 2 else (middle + 1, high)
    return float(values[low])


def _has_failed(similarity: np.ndarray, exemplars: np.ndarray) -> bool:
    """Whether there is no exemplar, or most of them would each be better dropped."""
    if len(exemplars) < 3:
        return len(exemplars) == 0
    offers, labels = similarity[:, exemplars], _followed(similarity, exemplars)
    taken = offers[range(len(labels)), labels]
    offers[range(len(labels)), labels] = -np.inf
    worth = np.bincount(labels, taken - offers.max(axis=1))
    return int((worth < 0).sum()) > len(exemplars) / 2 + 1


def _choose_greedily(similarity: np.ndarray) -> np.ndarray:
    """Keep adding the exemplar that raises the sum most. Preferences are on the diagonal."""
    exemplars = [_best_of(similarity, np.arange(len(similarity)))]
    taken = similarity[:, exemplars[0]].copy()
    while True:
        checkpoint()
        taken[exemplars] = np.inf
        gains = np.maximum(similarity - taken[:, None], 0).sum(axis=0)
        gains += np.minimum(similarity.diagonal() - taken, 0)
        if gains.max() <= 0:
            return np.array(exemplars)
        exemplars.append(int(gains.argmax()))
        np.maximum(taken, similarity[:, exemplars[-1]], out=taken)


def _followed(similarity: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
    """Which of the exemplars each point follows."""
    labels = similarity[:, exemplars].argmax(axis=1)
    labels[exemplars] = np.arange(len(exemplars))
    return labels


def _best_of(similarity: np.ndarray, members: np.ndarray) -> int:
    return members[similarity[np.ix_(members, members)].sum(axis=0, dtype=np.float64).argmax()]


@kernel
def _pass_messages(
    messages: _Messages, rate: float, start: int, stop: int, support: np.ndarray
) -> None:
    """The last round's availabilities and this round's responsibilities, in one visit to a row."""
    similarity, responsibility, availability, backing, staying, leaving = messages
    width = similarity.shape[1]
    for i in range(start, stop):
        best = runner_up = simd.splat(-np.inf)
        for k in range(0, width, simd.LANES):
            at = i * width + k
            others = simd.load(backing, k) - simd.maximum(simd.load(responsibility, at), 0.0)
            available = simd.load(availability, at)
            # Just below zero, as damping towards zero itself ends in slow subnormal numbers.
            available = simd.fma(simd.minimum(others, -1e-30) - available, rate, available)
            simd.store(availability, at, available)
            offer = available + simd.load(similarity, at)
            runner_up = simd.maximum(runner_up, simd.minimum(best, offer))
            best = simd.maximum(best, offer)
        leaving[i] = first = simd.greatest(best)
        lanes = simd.bits(best == first)
        tied = lanes & (lanes - 1)
        second = first if tied else simd.greatest(simd.where(best == first, runner_up, best))
        rival, rival_of_first = max(first, staying[i]), max(second, staying[i])
        for k in range(0, width, simd.LANES):
            at = i * width + k
            similar, responsible = simd.load(similarity, at), simd.load(responsibility, at)
            is_first = simd.load(availability, at) + similar == first
            wish = similar - simd.where(is_first, rival_of_first, rival)
            responsible = simd.fma(wish - responsible, rate, responsible)
            simd.store(responsibility, at, responsible)
            simd.store(support, k, simd.load(support, k) + simd.maximum(responsible, 0.0))
