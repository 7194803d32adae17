import numpy as np
import pytest
import scipy.linalg
import sklearn.cluster
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from segmenter.cluster import SpectralClustering, estimate_bandwidth
from segmenter.errors import SegmenterError

LAPLACIANS = "random_walk", "symmetric", "unnormalized"


def settings_for(points, affinity):
    radius = estimate_bandwidth(points, quantile=0.1)
    scale = {"rbf": {"gamma": 8 / radius**2}, "epsilon": {"eps": radius}}
    return {"affinity": affinity, **scale.get(affinity, {"n_neighbors": 20})}


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
@pytest.mark.parametrize("affinity", ["rbf", "nearest_neighbors"])
def test_the_partition_is_scikit_learns(point_set, affinity, same_partition):
    count = 2 if point_set.shape[1] == 2 else 4
    settings = {"n_clusters": count, "random_state": 0, **settings_for(point_set, affinity)}
    theirs = sklearn.cluster.SpectralClustering(**settings).fit_predict(point_set)
    assert same_partition(SpectralClustering(**settings).fit_predict(point_set), theirs)


@pytest.mark.parametrize("laplacian", LAPLACIANS)
@pytest.mark.parametrize("affinity", ["rbf", "nearest_neighbors", "epsilon"])
def test_the_eigenpairs_are_the_lowest_of_the_plain_laplacian(point_set, affinity, laplacian):
    settings = settings_for(point_set, affinity)
    distances = cdist(point_set, point_set)
    chosen = distances.argsort().argsort() < 20
    graph = {
        "rbf": np.exp(-settings.get("gamma", 0) * distances**2),
        "epsilon": 1.0 * (distances <= settings.get("eps", 0)),
        "nearest_neighbors": chosen / 2 + chosen.T / 2,
    }[affinity] * (1 - np.eye(len(point_set)))
    degrees = graph.sum(axis=1)
    matrix, scale = np.diag(degrees) - graph, np.where(degrees > 0, degrees, 1)
    matrix = {
        "unnormalized": matrix,
        "random_walk": matrix / scale[:, None],
        "symmetric": matrix / np.sqrt(np.outer(scale, scale)),
    }[laplacian]
    fit = SpectralClustering(
        2, laplacian=laplacian, n_components=12, eigen_tol=1e-4, n_init=1, **settings
    )
    values, vectors = fit.fit(point_set).eigenvalues_, fit.eigenvectors_
    np.testing.assert_allclose(values, np.sort(scipy.linalg.eigvals(matrix).real)[:12], atol=1e-5)
    np.testing.assert_allclose(
        matrix @ vectors, vectors * values, atol=1e-3 * abs(matrix).max() * abs(vectors).max()
    )


@pytest.mark.parametrize("laplacian", LAPLACIANS)
@pytest.mark.parametrize("assign", ["kmeans", "ncut"])
def test_nested_rings_are_told_apart(laplacian, assign):
    points, truth = datasets.make_circles(400, noise=0.04, factor=0.4, random_state=0)
    fit = SpectralClustering(2, gamma=60, laplacian=laplacian, assign_labels=assign, random_state=0)
    assert adjusted_rand_score(truth, fit.fit_predict(points)) == 1


def test_recursive_cuts_break_a_chain_at_its_weakest_links():
    links = np.ones(199)
    links[[49, 79, 149]] = 0.01, 0.02, 0.03
    chain = sparse.diags_array([links, links], offsets=[1, -1])
    labels = SpectralClustering(4, "precomputed", assign_labels="ncut").fit_predict(chain)
    assert np.flatnonzero(np.diff(labels)).tolist() == [49, 79, 149]


@pytest.mark.parametrize("affinity", ["epsilon", "rbf"])
def test_components_beyond_the_count_join_the_nearest_of_the_heaviest(affinity):
    points = np.array([0, 1, 2, 3, 6, 7, 20, 23, 24, 25])[:, None]
    fit = SpectralClustering(2, affinity, eps=1, gamma=100).fit(points)
    assert fit.labels_.tolist() == [0] * 6 + [1] * 4
    assert fit.eigenvalues_.tolist() == [0, 0]


def test_a_faintly_attached_outlier_joins_its_neighbours():
    points, truth = datasets.make_blobs(300, centers=[[0, 0], [6, 0]], random_state=0)
    labels = SpectralClustering(2, random_state=0).fit_predict([*points, [-15, 0]])
    assert adjusted_rand_score([*truth, 0], labels) > 0.97


@pytest.mark.parametrize("matrix", [np.ones((2, 3)), -np.ones((3, 3))])
def test_a_matrix_that_holds_no_similarities_is_refused(matrix):
    with pytest.raises(SegmenterError, match=r"must be (square|finite)"):
        SpectralClustering(2, "precomputed").fit(matrix)


def test_a_full_graph_too_large_for_memory_is_refused():
    with pytest.raises(SegmenterError, match="nearest_neighbors"):
        SpectralClustering(2).fit(np.arange(1e6)[:, None])


def test_discretized_labels_are_scikit_learns(same_partition):
    points = make_blobs(300, centers=4, cluster_std=1.5, random_state=1)[0]
    settings = {"n_clusters": 4, "gamma": 0.1, "assign_labels": "discretize", "random_state": 0}
    theirs = sklearn.cluster.SpectralClustering(**settings).fit_predict(points)
    assert same_partition(SpectralClustering(**settings).fit_predict(points), theirs)
