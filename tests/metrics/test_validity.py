import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics as peer

from segmenter import metrics
from segmenter.errors import SegmenterError
from segmenter.metrics.distances import Distances

RANDOM = np.random.default_rng(0)
LABELS = np.append(RANDOM.integers(0, 4, 300) * 3, 50)  # with gaps, and a cluster of one
POINTS = RANDOM.normal(size=(301, 3)) + LABELS[:, None] + 1e6
COMPARING = ["silhouette_score", "calinski_harabasz_score", "davies_bouldin_score", "dunn_score"]
SCORES = pytest.mark.parametrize("name", ["squared_error", *COMPARING])


@pytest.mark.parametrize("name", COMPARING[:3])
def test_scores_match_scikit_learn(name):
    expected = getattr(peer, name)(POINTS - 1e6, LABELS)
    assert getattr(metrics, name)(POINTS, LABELS) == pytest.approx(expected, rel=1e-5)


def test_squared_error_and_dunn_match_their_definitions():
    groups = [POINTS[label == LABELS] for label in set(LABELS)]
    error = sum(len(group) * group.var(axis=0).sum() for group in groups)
    assert metrics.squared_error(POINTS, LABELS) == pytest.approx(error)
    distances, together = cdist(POINTS, POINTS), LABELS[:, None] == LABELS
    dunn = distances[~together].min() / distances[together].max()
    assert metrics.dunn_score(POINTS, LABELS) == pytest.approx(dunn, rel=1e-5)


@SCORES
def test_weights_equal_repetition(name):
    score = getattr(metrics, name)
    weights = np.append(np.random.default_rng(1).integers(0, 4, 300), 3)
    repeated = score(POINTS.repeat(weights, axis=0), LABELS.repeat(weights))
    assert score(POINTS, LABELS, weights) == pytest.approx(repeated, rel=1e-5)


def test_weights_that_sum_to_one_give_the_plain_silhouette():
    weighted = metrics.silhouette_score(POINTS, LABELS, np.full(301, 1 / 301))
    assert weighted == pytest.approx(metrics.silhouette_score(POINTS, LABELS))


@SCORES
def test_noise_is_left_out(name):
    score, noisy = getattr(metrics, name), np.where(np.arange(301) < 50, -1, LABELS)
    assert score(POINTS, noisy) == score(POINTS[50:], LABELS[50:])


@pytest.mark.parametrize("label", [0, -1])
def test_fewer_than_two_clusters_cannot_be_compared(label):
    assert all(math.isnan(getattr(metrics, name)([[1], [3]], [label] * 2)) for name in COMPARING)
    assert metrics.squared_error([[1], [3]], [label] * 2) == (2 if label == 0 else 0)


def test_clusters_without_spread_score_best():
    scores = [getattr(metrics, name)([[0], [5]], [0, 1], [192, 192]) for name in COMPARING]
    assert scores == [1, math.inf, 0, math.inf]


@SCORES
@pytest.mark.parametrize("points", [[[1.0], [np.nan]], np.empty((0, 2)), [[1.0]], [1.0, 2.0]])
def test_bad_points_are_refused(name, points):
    with pytest.raises(SegmenterError, match="points"):
        getattr(metrics, name)(points, [0, 1])


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
def test_distance_rows_match_scikit_learn(metric):
    points = np.vstack([POINTS - 1e6, np.zeros(3)])
    rows = Distances.between(points, metric, np.float32).rows(np.arange(302))[:, :302]
    np.testing.assert_allclose(rows, peer.pairwise_distances(points, metric=metric), 1e-5, 1e-5)
