import numpy as np
import pytest
import sklearn.cluster

from segmenter.cluster import DBSCAN, estimate_bandwidth


@pytest.mark.parametrize("min_samples", [1, 6])
def test_labels_and_core_points_are_scikit_learns(point_set, min_samples):
    eps = estimate_bandwidth(point_set, quantile=0.02)
    ours = DBSCAN(eps, min_samples).fit(point_set)
    theirs = sklearn.cluster.DBSCAN(eps, min_samples=min_samples).fit(point_set)
    assert theirs.labels_.max() > 0
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    np.testing.assert_array_equal(ours.components_, theirs.components_)


def test_a_large_lattice_with_neighbours_exactly_at_eps_matches_scikit_learn():
    points = np.random.default_rng(0).integers(120, size=(12_000, 2)) + 1e7
    theirs = sklearn.cluster.DBSCAN(1, min_samples=4).fit_predict(points)
    np.testing.assert_array_equal(DBSCAN(1, 4).fit_predict(points), theirs)


def test_core_border_and_noise_are_told_apart():
    fit = DBSCAN(1, 3).fit([[0], [1], [2], [9]])
    assert fit.labels_.tolist() == [0, 0, 0, -1]
    assert fit.core_sample_indices_.tolist() == [1]
    assert fit.border_sample_indices_.tolist() == [0, 2]


def test_a_point_without_weight_bridges_nothing():
    labels = DBSCAN(1, 2).fit_predict([[0], [1], [2]], sample_weight=[2, 0, 2])
    assert labels[0] != labels[2]


def test_an_eps_that_makes_all_points_neighbours_needs_no_lists_of_them():
    points = np.random.default_rng(0).random((200_000, 2))  # 320 GB of neighbours
    assert not DBSCAN(2).fit_predict(points).any()
