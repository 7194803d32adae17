import numpy as np
import pytest
from sklearn import cluster

from segmenter.cluster import Birch, KMeans

POINTS = np.random.default_rng(0).normal(size=(400, 2))


def in_order(centres):
    return centres[np.lexsort(centres.round(6).T)]


@pytest.mark.parametrize("branching", [2, 7, 8, 50])
def test_subclusters_and_labels_are_scikit_learns(point_set, branching, same_partition):
    threshold = 0.1 * point_set.std(axis=0).mean()
    settings = {"threshold": threshold, "branching_factor": branching, "n_clusters": 4}
    ours, peer = Birch(**settings).fit(point_set), cluster.Birch(**settings).fit(point_set)
    np.testing.assert_allclose(
        in_order(ours.subcluster_centers_), in_order(peer.subcluster_centers_)
    )
    assert same_partition(ours.labels_, peer.labels_)
    assert ours.subcluster_weights_.sum() == len(point_set)


def test_a_weight_is_inserted_as_its_copies_would_be():
    weights = np.random.default_rng(1).integers(0, 6, 400) ** 2
    settings = {"threshold": 0.2, "branching_factor": 5}
    weighted = Birch(**settings).fit(POINTS, sample_weight=weights)
    repeated = Birch(**settings).fit(POINTS.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.subcluster_centers_, repeated.subcluster_centers_)
    assert (weighted.subcluster_weights_ == repeated.subcluster_weights_).all()


def test_points_may_come_in_parts():
    whole = Birch(threshold=0.2).fit(POINTS[:9]).fit(POINTS)
    parts = Birch(threshold=0.2).partial_fit(POINTS[:150]).partial_fit(POINTS[150:])
    assert (parts.subcluster_centers_ == whole.subcluster_centers_).all()


def test_a_far_origin_changes_nothing():
    assert (Birch().fit_predict(POINTS + 1e8) == Birch().fit_predict(POINTS)).all()


def test_a_threshold_of_zero_keeps_each_point_however_heavy():
    fit = Birch(threshold=0, n_clusters=None).fit(POINTS, sample_weight=np.full(400, 1e12))
    assert len(set(fit.labels_)) == 400


def test_any_clusterer_can_group_the_subclusters():
    assert set(Birch(threshold=0.2, n_clusters=KMeans(5)).fit_predict(POINTS)) == set(range(5))
