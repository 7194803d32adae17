import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import variation_of_information as conditional_entropies
from sklearn import metrics as peer

from segmenter import metrics
from segmenter.errors import SegmenterError

SCORES = [
    metrics.purity,
    metrics.rand_score,
    metrics.adjusted_rand_score,
    metrics.f_measure,
    metrics.variation_of_information,
    metrics.covering,
]
labellings = st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 4)), min_size=1, max_size=40)


@given(labellings)
def test_scores_agree_with_the_peers(rows):
    truth, labels = np.array(rows).T
    assert metrics.rand_score(truth, labels) == pytest.approx(peer.rand_score(truth, labels))
    assert metrics.adjusted_rand_score(truth, labels) == pytest.approx(
        peer.adjusted_rand_score(truth, labels)
    )
    assert metrics.variation_of_information(truth, labels) == pytest.approx(
        conditional_entropies(truth + 1, labels).sum(), abs=1e-9
    )


@given(labellings)
def test_covering_follows_its_definition(rows):
    truth, labels = np.array(rows).T
    clusters = [labels == label for label in set(labels)]
    best = [
        max(np.sum(c & (truth == t)) / np.sum(c | (truth == t)) for c in clusters) for t in truth
    ]
    assert metrics.covering(truth, labels) == pytest.approx(np.mean(best))


def test_a_small_example_scores_as_counted_by_pairs():
    truth, labels = list("aaabbc"), [0, 0, 1, 1, 1, 1]
    assert metrics.purity(truth, labels) == pytest.approx(4 / 6)
    precision, recall = 2 / 7, 2 / 4
    assert metrics.f_measure(truth, labels) == pytest.approx(2 / (1 / precision + 1 / recall))
    assert metrics.f_measure(truth, labels, beta=1e3) == pytest.approx(recall, abs=1e-5)


@pytest.mark.parametrize("score", SCORES)
def test_weights_equal_repetition(score):
    truth, labels, weights = np.random.default_rng(0).integers(0, 4, (3, 50))
    repeated = score(truth.repeat(weights), labels.repeat(weights))
    assert score(truth, labels, weights) == pytest.approx(repeated)


@pytest.mark.parametrize("score", SCORES)
def test_many_renamed_classes_agree_fully(score):
    truth = np.arange(6000) // 2
    assert score(truth, 10**9 - truth) == (score is not metrics.variation_of_information)


@pytest.mark.parametrize("arguments", [([], []), ([1], [1, 2]), ([1], [1], [np.nan])])
def test_bad_input_is_refused(arguments):
    with pytest.raises(SegmenterError):
        metrics.rand_score(*arguments)
