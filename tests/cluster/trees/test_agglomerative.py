import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

from segmenter.cluster import AgglomerativeClustering, BisectingKMeans
from segmenter.cluster.merging import LINKAGES
from segmenter.errors import Cancelled, SegmenterError, UsageError
from segmenter.progress import Watcher, watching

POINTS = np.random.default_rng(0).normal(size=(150, 3))


@pytest.mark.parametrize("linkage", LINKAGES)
def test_the_whole_tree_is_scipys(point_set, linkage):
    tree = AgglomerativeClustering(linkage=linkage).fit(point_set).tree_
    np.testing.assert_allclose(tree.linkage, hierarchy.linkage(point_set, linkage), 1e-9)


@pytest.mark.parametrize("linkage", LINKAGES[1:])
@pytest.mark.parametrize("count", [2, 3, 64, 65, 2000])
def test_passing_over_blocks_misses_no_merge(linkage, count):
    points = np.random.default_rng(count).standard_t(3, size=(count, 2))
    tree = AgglomerativeClustering(linkage=linkage).fit(points).tree_
    np.testing.assert_allclose(tree.linkage, hierarchy.linkage(points, linkage), 1e-9)


@pytest.mark.parametrize("linkage", ["complete", "average"])
def test_many_dimensions_where_centres_rule_out_nothing_match_scipy(linkage):
    points = np.random.default_rng(0).normal(size=(200, 60))
    tree = AgglomerativeClustering(linkage=linkage).fit(points).tree_
    np.testing.assert_allclose(tree.linkage, hierarchy.linkage(points, linkage), 1e-9)


@pytest.mark.parametrize("linkage", LINKAGES[:3])
@pytest.mark.parametrize("metric", ["manhattan", "cosine", "precomputed"])
def test_other_metrics_match_scikit_learn(linkage, metric):
    points = cdist(POINTS, POINTS, "chebyshev") ** 2 + cdist(POINTS, POINTS)
    points = points if metric == "precomputed" else POINTS
    settings = {"linkage": linkage, "metric": metric}
    peer = cluster.AgglomerativeClustering(compute_distances=True, **settings).fit(points)
    ours = AgglomerativeClustering(**settings).fit(points)
    np.testing.assert_allclose(ours.distances_, peer.distances_, 1e-7)


@pytest.mark.parametrize("linkage", ["single", "complete", "average", "ward"])
def test_merging_along_a_graph_matches_scikit_learn(linkage, same_partition):
    settings = {"linkage": linkage, "connectivity": kneighbors_graph(POINTS[:, :2], 6)}
    peer = cluster.AgglomerativeClustering(6, compute_distances=True, **settings).fit(POINTS)
    ours = AgglomerativeClustering(6, **settings).fit(POINTS)
    np.testing.assert_allclose(ours.distances_, peer.distances_)
    assert same_partition(ours.labels_, peer.labels_)


def test_centroid_linkage_on_the_full_graph_is_unconstrained():
    fit = AgglomerativeClustering(linkage="centroid", connectivity=np.ones((150, 150))).fit(POINTS)
    np.testing.assert_allclose(fit.tree_.linkage, hierarchy.linkage(POINTS, "centroid"))


def test_separate_parts_of_a_graph_are_bridged_where_nearest():
    fit = AgglomerativeClustering(connectivity=np.eye(4)).fit([[0], [50], [1], [52]])
    assert fit.labels_.tolist() == [0, 1, 0, 1]
    assert np.isfinite(fit.distances_).all()


@pytest.mark.parametrize("linkage", LINKAGES)
def test_weights_give_the_heights_of_repetition(linkage):
    weights = np.random.default_rng(1).integers(0, 5, 150)
    weighted = AgglomerativeClustering(linkage=linkage).fit(POINTS, sample_weight=weights)
    repeated = hierarchy.linkage(POINTS.repeat(weights, axis=0), linkage)[:, 2]
    heights = weighted.distances_
    np.testing.assert_allclose(heights[heights > 0], repeated[repeated > 1e-7])


def test_a_threshold_cuts_as_in_scikit_learn(same_partition):
    ours = AgglomerativeClustering(None, distance_threshold=4).fit(POINTS)
    peer = cluster.AgglomerativeClustering(None, distance_threshold=4).fit(POINTS)
    assert ours.n_clusters_ == peer.n_clusters_
    assert same_partition(ours.labels_, peer.labels_)


@pytest.mark.parametrize("method", [AgglomerativeClustering, BisectingKMeans])
def test_other_levels_and_new_points_need_no_refit(method, same_partition):
    points, truth = make_blobs(400, centers=[[0, 0], [0, 12], [60, 0], [60, 20]], random_state=0)
    fit = method(4).fit(points[:200])
    assert hierarchy.is_valid_linkage(fit.tree_.linkage)
    assert same_partition(fit.cut(2), truth[:200] // 2)
    assert same_partition(fit.predict(points), truth)
    assert same_partition(fit.predict(points, 3), np.maximum(truth, 1))
    assert (fit.predict(points[:200], 3) == fit.cut(3)).all()


@pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])
def test_bisecting_is_as_good_as_scikit_learns(point_set, strategy):
    settings = {"bisecting_strategy": strategy, "random_state": 0}
    ours = BisectingKMeans(4, **settings).fit(point_set)
    assert ours.inertia_ <= 1.03 * cluster.BisectingKMeans(4, **settings).fit(point_set).inertia_
    errors = np.square(point_set - ours.cluster_centers_[ours.labels_]).sum()
    assert ours.inertia_ == pytest.approx(errors)


def test_too_many_points_for_rows_are_refused_with_a_way_out():
    with pytest.raises(SegmenterError, match=r"GB.*use ward"):
        AgglomerativeClustering(linkage="average").fit(np.zeros((3_000_000, 1)))


def test_merging_can_be_cancelled_midway():
    fractions = [0.0]
    watcher = Watcher(
        cancelled=lambda: fractions[-1] > 0, progressed=lambda _, f: fractions.append(f)
    )
    with watching(watcher), pytest.raises(Cancelled):
        AgglomerativeClustering().fit(np.random.default_rng(0).random((3000, 2)))


@pytest.mark.parametrize(
    "wrong", [{"linkage": "median"}, {"metric": "cosine"}, {"distance_threshold": 1}]
)
def test_wrong_parameters_are_named(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        AgglomerativeClustering(**wrong).fit(POINTS)


def test_ward_linkage_is_scipys_where_the_blocks_fall_into_groups():
    points = np.random.default_rng(0).random((4500, 2))
    heights = AgglomerativeClustering().fit(points).distances_
    np.testing.assert_allclose(heights, hierarchy.ward(points)[:, 2])
