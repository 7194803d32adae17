import itertools

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from segmenter.cluster import KMeans, Rock
from segmenter.errors import SegmenterError, UsageError


def planted(sizes, attributes=12, changed=0.2):
    """Groups of records, each a prototype with a share of its values drawn again."""
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    records = random.integers(6, size=(len(sizes), attributes))[truth]
    redrawn = random.random(records.shape) < changed
    return np.where(redrawn, random.integers(60, size=records.shape), records), truth


def test_it_finds_planted_groups_that_k_means_cannot():
    records, truth = planted([200, 60, 20])
    assert adjusted_rand_score(truth, KMeans(3, random_state=0).fit_predict(records)) < 0.3
    assert adjusted_rand_score(truth, Rock(3, theta=0.3).fit_predict(records.astype(str))) > 0.97


def test_every_merge_is_the_best_by_the_plain_formula(same_partition):
    records = np.unique(np.random.default_rng(0).integers(3, size=(24, 5)), axis=0)
    weights = np.random.default_rng(1).uniform(1, 3, len(records))  # so that nothing ties
    sets = [set(enumerate(record)) for record in records]
    near = np.array([[len(a & b) / len(a | b) >= 0.25 for b in sets] for a in sets])
    links, power = (near * weights) @ near * np.outer(weights, weights), 1 + 2 * 0.75 / 1.25
    tree = Rock(theta=0.25).fit(records, sample_weight=weights).tree_
    labels = np.arange(len(records))

    def goodness(pair):
        a, b = (labels == label for label in pair)
        m, n = weights[a].sum(), weights[b].sum()
        return links[np.ix_(a, b)].sum() / ((m + n) ** power - m**power - n**power)

    for count in range(len(records) - 1, 0, -1):
        kept, gone = max(itertools.combinations(set(labels), 2), key=goodness)
        labels[labels == gone] = kept
        assert same_partition(labels, tree.cut(count))


def test_a_record_with_no_neighbours_is_noise_and_takes_no_cluster():
    records, truth = planted([30, 30], changed=0.1)
    fit = Rock(2, theta=0.3).fit([*records, [99] * 12])
    assert fit.labels_[-1] == -1
    assert adjusted_rand_score(truth, fit.labels_[:-1]) == 1
    assert fit.predict([records[0], [98] * 12]).tolist() == [fit.labels_[0], -1]


def test_records_beyond_the_sample_are_labelled_by_their_neighbours():
    records, truth = planted([900, 600, 300])
    fit = Rock(3, theta=0.3, sample_size=200, random_state=0).fit(records)
    assert fit.tree_.leaf_count <= 200
    assert adjusted_rand_score(truth, fit.labels_) > 0.95


def test_weights_equal_repetition(same_partition):
    records, _ = planted([30, 30, 30], changed=0.35)
    weights = np.random.default_rng(1).integers(0, 4, len(records))
    weighted = Rock(3, 0.3).fit_predict(records, sample_weight=weights).repeat(weights)
    assert same_partition(weighted, Rock(3, 0.3).fit_predict(records.repeat(weights, 0)))


@pytest.mark.parametrize("count", [1, 5])
def test_equal_records_are_one_cluster(count):
    assert Rock(3).fit_predict([["a", "b"]] * count).tolist() == [0] * count


def test_bad_input_is_refused():
    with pytest.raises(SegmenterError, match="NaN"):
        Rock().fit([[1, np.nan]])
    with pytest.raises(UsageError, match="theta"):
        Rock(theta=1).fit([[1, 2]])
