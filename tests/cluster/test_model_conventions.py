"""What the mixture, tree, exemplar and categorical methods all promise."""

import numpy as np
import pytest

from segmenter import cluster
from segmenter.cluster.merging import LINKAGES
from segmenter.errors import SegmenterError

METHODS = [
    cluster.GaussianMixture(3, random_state=0),
    *(cluster.AgglomerativeClustering(3, linkage=linkage) for linkage in LINKAGES),
    cluster.BisectingKMeans(3, random_state=0),
    cluster.AffinityPropagation(damping=0.8, random_state=0),
    cluster.Birch(n_clusters=3),
    cluster.KMedoids(3, random_state=0),
    cluster.KMedoids(3, method="clarans", random_state=0),
    cluster.Cure(3),
    cluster.Limbo(3),
    cluster.Coolcat(3, random_state=0),
    cluster.ExactClustering(3),
]
pytestmark = pytest.mark.parametrize("method", METHODS, ids=lambda method: type(method).__name__)


@pytest.mark.parametrize("count", [1, 9])
def test_equal_points_are_one_cluster(method, count):
    assert method.fit_predict(np.full((count, 2), 0.1)).tolist() == [0] * count


def test_fewer_distinct_points_than_clusters_keep_their_copies_together(method, same_partition):
    which = np.array([0, 1, 1, 0, 1, 0, 0, 1])
    assert same_partition(method.fit_predict(np.array([[0.1, 0.7], [9.3, 5.1]])[which]), which)


def test_weights_equal_repetition(method, same_partition):
    random = np.random.default_rng(0)
    points = (random.normal(size=(14, 2)) + 6 * np.eye(3, 2)[np.arange(14) % 3]).round(1)
    weights = random.integers(0, 5, 14)
    weighted = method.fit_predict(points, sample_weight=weights)
    assert weighted.min() == 0
    assert same_partition(weighted.repeat(weights), method.fit_predict(points.repeat(weights, 0)))


@pytest.mark.parametrize("points", [[[0, 1], [np.nan, 2]], np.empty((0, 2)), [1, 2, 3]])
def test_nan_and_empty_input_get_a_clear_error(method, points):
    with pytest.raises(SegmenterError, match=r"NaN|no points|shape|table"):
        method.fit(points)
