import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import cluster

from segmenter.cluster import AffinityPropagation
from segmenter.errors import SegmenterError
from segmenter.threads import thread_limit

POINTS = np.random.default_rng(0).normal(size=(70, 2))


def test_the_exemplars_are_scikit_learns(point_set):
    ours = AffinityPropagation(damping=0.8, random_state=0).fit(point_set)
    peer = cluster.AffinityPropagation(damping=0.8, random_state=0).fit(point_set)
    assert ours.converged_
    assert ours.n_iter_ == peer.n_iter_
    assert ours.cluster_centers_indices_.tolist() == peer.cluster_centers_indices_.tolist()
    assert (ours.labels_ == peer.labels_).all()


def test_precomputed_similarities_and_a_preference_for_each_point_match_scikit_learn():
    similarity = -cdist(POINTS, POINTS, "cityblock")
    settings = {"affinity": "precomputed", "preference": -np.linspace(2, 9, 70), "random_state": 0}
    ours = AffinityPropagation(**settings).fit(similarity)
    assert (ours.labels_ == cluster.AffinityPropagation(**settings).fit(similarity).labels_).all()


def test_the_default_preference_is_the_median_over_copies():
    weights = np.arange(70) % 4
    copies = POINTS.repeat(weights, axis=0)
    fit = AffinityPropagation(random_state=0).fit(POINTS, sample_weight=weights)
    assert fit.preference_ == pytest.approx(-np.median(cdist(copies, copies) ** 2), rel=1e-3)


def test_a_heavy_point_earns_an_exemplar():
    points, method = [[0], [0.1], [0.2], [3]], AffinityPropagation(preference=-20, random_state=0)
    assert method.fit_predict(points).tolist() == [0, 0, 0, 0]
    assert method.fit_predict(points, sample_weight=[9, 9, 9, 9]).tolist() == [0, 0, 0, 1]


def test_stopping_early_still_labels_every_point():
    fit = AffinityPropagation(max_iter=1).fit(POINTS)
    assert not fit.converged_
    assert fit.labels_.min() == 0


def test_the_thread_count_changes_nothing():
    points = np.random.default_rng(0).normal(size=(1100, 2))
    method = AffinityPropagation(max_iter=30, random_state=0)
    with thread_limit(1):
        alone = method.fit_predict(points)
    with thread_limit(3):
        assert (method.fit_predict(points) == alone).all()


def test_too_many_points_are_refused_with_a_way_out():
    with pytest.raises(SegmenterError, match=r"GB.*reduce the points"):
        AffinityPropagation().fit(np.arange(1e6)[:, None])


@pytest.mark.parametrize("damping", [0.5, 0.95])
def test_tight_clusters_do_not_make_everyone_an_exemplar(damping, same_partition):
    truth = np.arange(300) % 3
    points = np.random.default_rng(0).normal(np.eye(3)[truth], 0.001)
    fit = AffinityPropagation(preference=-50, damping=damping, random_state=0).fit(points)
    assert same_partition(fit.labels_, truth)
