import numpy as np
import pytest
import sklearn.cluster

from segmenter.cluster import DBSCAN, HDBSCAN, estimate_bandwidth


def peer(points, **settings):
    return sklearn.cluster.HDBSCAN(copy=True, **settings).fit(points)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 60},
        {"allow_single_cluster": True},
    ],
    ids=str,
)
def test_without_tied_levels_the_result_is_scikit_learns(point_set, settings, same_partition):
    settings = {"min_cluster_size": 8, "min_samples": 2, **settings}  # reachability is distance
    ours, theirs = HDBSCAN(**settings).fit(point_set), peer(point_set, **settings)
    assert same_partition(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(ours.labels_ < 0, theirs.labels_ < 0)
    np.testing.assert_allclose(ours.probabilities_, theirs.probabilities_)


def test_only_points_tied_between_two_clusters_differ_from_scikit_learn(point_set, same_partition):
    ours, theirs = (
        HDBSCAN(15, 6).fit(point_set),
        peer(point_set, min_cluster_size=15, min_samples=6),
    )
    tied = (ours.labels_ < 0) & (theirs.labels_ >= 0)
    assert same_partition(ours.labels_[~tied], theirs.labels_[~tied])
    levels = ours.condensed_tree_.lambda_val
    splits, exits = levels[: -len(point_set)], levels[-len(point_set) :]
    assert np.isin(exits[tied], splits).all()


def test_the_order_of_the_points_does_not_matter(same_partition):
    random = np.random.default_rng(0)
    points, order = random.integers(40, size=(800, 2)), random.permutation(800)
    labels = HDBSCAN(10).fit_predict(points)
    assert labels.max() > 1
    assert same_partition(labels[order], HDBSCAN(10).fit_predict(points[order]))


def test_the_condensed_tree_stabilities_and_outlier_scores_of_a_worked_example():
    fit = HDBSCAN(3, 1).fit([[0], [1], [2], [4], [12], [14], [16], [36]])
    assert fit.labels_.tolist() == [0, 0, 0, 0, 1, 1, 1, -1]
    assert fit.condensed_tree_[:2].tolist() == [(8, 9, 1 / 8, 4), (8, 10, 1 / 8, 3)]
    np.testing.assert_allclose(fit.cluster_stabilities_, [3.5 - 4 / 8, 1.5 - 3 / 8])
    np.testing.assert_allclose(fit.outlier_scores_, [0, 0, 0, 0.5, 0, 0, 0, 0.95])


def test_clusters_that_part_below_the_selection_epsilon_stay_together():
    points = np.add.outer([0, 5, 100, 110], [0, 1, 2]).reshape(-1, 1)
    counts = [HDBSCAN(3, 1, eps).fit_predict(points).max() + 1 for eps in (0, 4, 9, 1000)]
    assert counts == [4, 3, 2, 2]


def test_a_cut_at_one_radius_is_dbscan_without_its_border(point_set, same_partition):
    eps = estimate_bandwidth(point_set, quantile=0.02)
    dbscan = DBSCAN(eps, 6).fit(point_set)
    dbscan.labels_[dbscan.border_sample_indices_] = -1
    assert same_partition(HDBSCAN(6).fit(point_set).dbscan_clustering(eps, 1), dbscan.labels_)
