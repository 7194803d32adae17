from itertools import combinations

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score

from segmenter.cluster import Coolcat, KMeans, Limbo
from segmenter.errors import SegmenterError

METHODS = [Limbo(4), Limbo(4, phi=0.6), Coolcat(4, random_state=0)]


def planted(count):
    """Four prototypes with 30% of their values replaced; the values' order means nothing."""
    random = np.random.default_rng(0)
    truth = random.integers(0, 4, count)
    records = random.integers(0, 9, (4, 10))[truth]
    noise = random.integers(0, 60, records.shape)
    return np.where(random.random(records.shape) < 0.3, noise, records), truth


def total_entropy(records):
    return len(records) * entropy((records[:, :, None] == np.arange(60)).sum(axis=0), axis=1).sum()


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_planted_groups_are_found_where_kmeans_fails(method):
    records, truth = planted(400)
    assert adjusted_rand_score(truth[:300], method.fit_predict(records[:300])) > 0.95
    assert adjusted_rand_score(truth[300:], method.predict(records[300:])) > 0.95
    assert adjusted_rand_score(truth, KMeans(4, random_state=0).fit_predict(records)) < 0.3


def test_limbos_losses_are_those_of_the_plain_information_bottleneck():
    records = np.random.default_rng(0).integers(0, 3, (10, 8))
    weights = np.random.default_rng(1).permutation(10) + 1
    groups = [
        record[None].repeat(weight, 0) for record, weight in zip(records, weights, strict=True)
    ]

    def loss(a, b):
        parts = total_entropy(groups[a]) + total_entropy(groups[b])
        return (total_entropy(np.vstack([groups[a], groups[b]])) - parts) / (8 * weights.sum())

    for height in Limbo().fit(records, sample_weight=weights).tree_.heights:
        a, b = min(combinations(range(len(groups)), 2), key=lambda pair: loss(*pair))
        assert height == pytest.approx(loss(a, b))
        groups[a] = np.vstack([groups[a], groups.pop(b)])


def test_a_larger_phi_leaves_fewer_summaries():
    records, _ = planted(200)
    exact, loose = (Limbo(phi=phi).fit(records).tree_.leaf_count for phi in (0, 0.6))
    assert loose < exact / 2


def test_coolcat_places_a_record_where_the_plain_entropy_rises_least():
    records = np.random.default_rng(0).integers(0, 4, (70, 6))
    fit = Coolcat(3, batch_size=20, random_state=0).fit(records[:50])
    groups = [records[:50][fit.labels_ == label] for label in range(3)]
    assert fit.entropy_ == pytest.approx(sum(map(total_entropy, groups)) / 50)
    for record, label in zip(records[50:], fit.predict(records[50:]), strict=True):
        rises = [total_entropy(np.vstack([g, record])) - total_entropy(g) for g in groups]
        assert rises[label] == pytest.approx(min(rises))


@pytest.mark.parametrize("method", [Limbo, Coolcat])
def test_records_may_be_words_and_new_values_may_appear(method):
    records = [["red", "round"], ["red", "oval"], ["green", "long"], ["green", "thin"]]
    fit = method(2).fit(records)
    assert fit.labels_[0] == fit.labels_[1] != fit.labels_[2] == fit.labels_[3]
    assert fit.predict([["red", "zigzag"], ["blue", "long"]]).tolist() == list(fit.labels_[[0, 2]])
    with pytest.raises(SegmenterError, match="2 attributes"):
        fit.predict([["red"]])
