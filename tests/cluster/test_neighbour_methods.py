"""What holds for every method that stands on the neighbour index."""

import numpy as np
import pytest

from segmenter import cluster
from segmenter.errors import Cancelled, SegmenterError, UsageError
from segmenter.progress import Watcher, watching
from segmenter.threads import thread_limit

METHODS = {
    "dbscan": lambda: cluster.DBSCAN(0.5, 9),
    "optics by xi": lambda: cluster.OPTICS(9, min_cluster_size=40),
    "optics by eps": lambda: cluster.OPTICS(9, cluster_method="dbscan", eps=0.5),
    "hdbscan": lambda: cluster.HDBSCAN(9),
    "mean shift": lambda: cluster.MeanShift(),
    "binned gaussian mean shift": lambda: cluster.MeanShift(1, bin_seeding=True, kernel="gaussian"),
    "spectral": lambda: cluster.SpectralClustering(3, random_state=0),
    "cuts": lambda: cluster.SpectralClustering(3, "nearest_neighbors", assign_labels="ncut"),
    "chameleon": lambda: cluster.Chameleon(3, subcluster_share=0.1),
    "epsilon graph": lambda: cluster.SpectralClustering(3, "epsilon", eps=2, random_state=0),
}


@pytest.fixture(params=METHODS)
def method(request):
    return METHODS[request.param]()


def blobs(count):
    random = np.random.default_rng(0)
    return random.normal(size=(count, 2)) + 4 * np.eye(3, 2)[random.integers(3, size=count)]


def test_weights_equal_repetition(method, same_partition):
    points, weights = blobs(200), np.random.default_rng(1).integers(0, 4, 200)
    weighted = method.fit_predict(points, sample_weight=weights).repeat(weights)
    assert weighted.max() > 0
    assert same_partition(weighted, method.fit_predict(points.repeat(weights, 0)))


@pytest.mark.parametrize("count", [1, 2, 50])
def test_equal_points_share_one_label(method, count):
    labels = method.fit_predict(np.full((count, 3), 0.1))
    assert labels.tolist() in ([0] * count, [-1] * count)


def test_two_distinct_points_make_two_clusters(method, same_partition):
    labels = method.fit_predict(np.repeat([[0.0, 0], [9, 9]], 50, axis=0))
    assert same_partition(labels, [0] * 50 + [1] * 50)


@pytest.mark.parametrize("points", [np.empty((0, 2)), [[0, np.nan]], [1, 2, 3]])
def test_empty_nan_and_flat_input_is_refused(method, points):
    with pytest.raises(SegmenterError, match="points"):
        method.fit(points)


def test_the_thread_count_changes_nothing(method):
    with thread_limit(1):
        alone = method.fit_predict(blobs(1100))
    with thread_limit(3):
        np.testing.assert_array_equal(method.fit_predict(blobs(1100)), alone)


def test_a_fit_can_be_cancelled(method):
    with watching(Watcher(cancelled=lambda: True)), pytest.raises(Cancelled):
        method.fit(blobs(100))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("DBSCAN", {"eps": 0}),
        ("OPTICS", {"xi": 1}),
        ("HDBSCAN", {"cluster_selection_method": "best"}),
        ("MeanShift", {"bandwidth": np.nan}),
        ("SpectralClustering", {"laplacian": "plain"}),
    ],
)
def test_a_wrong_setting_is_named(name, settings):
    with pytest.raises(UsageError, match=next(iter(settings))):
        getattr(cluster, name)(**settings).fit(blobs(20))
