import numpy as np
import pytest
import sklearn.cluster

from segmenter.cluster import DBSCAN, OPTICS, estimate_bandwidth
from segmenter.errors import UsageError


@pytest.mark.parametrize("quantile", [None, 0.04])
def test_the_ordering_and_every_cut_are_scikit_learns(point_set, quantile):
    max_eps = estimate_bandwidth(point_set, quantile=quantile) if quantile else np.inf
    ours = OPTICS(7, max_eps).fit(point_set)
    theirs = sklearn.cluster.OPTICS(min_samples=7, max_eps=max_eps).fit(point_set)
    for name in "ordering_", "predecessor_", "labels_", "cluster_hierarchy_":
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
    np.testing.assert_allclose(ours.reachability_, theirs.reachability_)
    np.testing.assert_allclose(ours.core_distances_, theirs.core_distances_)

    plot = {"reachability": theirs.reachability_, "ordering": theirs.ordering_}
    eps = 1.001 * np.median(ours.core_distances_)
    by_eps = sklearn.cluster.cluster_optics_dbscan(
        **plot, core_distances=theirs.core_distances_, eps=eps
    )
    np.testing.assert_array_equal(ours.cut_by_eps(eps), by_eps)
    for xi, size, correct in (0.01, 0.05, True), (0.1, 3, False):
        settings = {"min_cluster_size": size, "predecessor_correction": correct}
        by_xi, _ = sklearn.cluster.cluster_optics_xi(
            **plot, predecessor=theirs.predecessor_, min_samples=7, xi=xi, **settings
        )
        np.testing.assert_array_equal(ours.set_params(**settings).cut_by_xi(xi)[0], by_xi)


def test_a_cut_by_eps_groups_the_core_points_as_dbscan_does(same_partition):
    points = np.random.default_rng(0).random((5000, 2))
    dbscan = DBSCAN(0.016, 5).fit(points)
    labels = OPTICS(5, cluster_method="dbscan", eps=0.016).fit_predict(points)
    core = dbscan.core_sample_indices_
    assert same_partition(labels[core], dbscan.labels_[core])


def test_a_cut_above_max_eps_is_refused():
    with pytest.raises(UsageError, match="at most max_eps"):
        OPTICS(2, max_eps=1).fit([[0], [1]]).cut_by_eps(2)
