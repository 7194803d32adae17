"""What every method promises, whatever its family."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from segmenter import cluster
from segmenter.cluster.merging import LINKAGES
from segmenter.errors import Cancelled, SegmenterError, UsageError
from segmenter.progress import Watcher, watching
from segmenter.threads import thread_limit

BY_NEIGHBOURS = {
    "dbscan": cluster.DBSCAN(0.5, 9, metric="euclidean", algorithm="kd_tree", n_jobs=-1),
    "optics by xi": cluster.OPTICS(9, min_cluster_size=40, metric="minkowski"),
    "optics by eps": cluster.OPTICS(9, cluster_method="dbscan", eps=0.5),
    "hdbscan": cluster.HDBSCAN(9, copy=True),
    "mean shift": cluster.MeanShift(n_jobs=4),
    "binned gaussian mean shift": cluster.MeanShift(1, bin_seeding=True, kernel="gaussian"),
    "spectral": cluster.SpectralClustering(3, eigen_solver="arpack", random_state=0),
    "discretized": cluster.SpectralClustering(3, assign_labels="discretize"),
    "cuts": cluster.SpectralClustering(3, "nearest_neighbors", assign_labels="ncut"),
    "epsilon graph": cluster.SpectralClustering(3, "epsilon", eps=2, random_state=0),
    "chameleon": cluster.Chameleon(3, subcluster_share=0.1),
}
CATEGORICAL = {
    "limbo": cluster.Limbo(3),
    "coolcat": cluster.Coolcat(3, random_state=0),
    "rock": cluster.Rock(3, random_state=0),
}
METHODS = {
    "k-means": cluster.KMeans(3, random_state=0, verbose=0, copy_x=True),
    "random k-means": cluster.KMeans(3, init="random", random_state=0),
    "mini-batch": cluster.MiniBatchKMeans(3, max_iter=3, max_no_improvement=None, random_state=0),
    "mixture": cluster.GaussianMixture(3, random_state=0),
    **{linkage: cluster.AgglomerativeClustering(3, linkage=linkage) for linkage in LINKAGES},
    "divisive": cluster.BisectingKMeans(3, random_state=0),
    "affinity": cluster.AffinityPropagation(damping=0.8, random_state=0),
    "birch": cluster.Birch(n_clusters=3),
    "pam": cluster.KMedoids(3, random_state=0),
    "clarans": cluster.KMedoids(3, method="clarans", random_state=0),
    "cure": cluster.Cure(3),
    "exact": cluster.ExactClustering(3),
    **CATEGORICAL,
    **BY_NEIGHBOURS,
}


@pytest.fixture(params=METHODS)
def name(request):
    return request.param


@pytest.fixture
def method(name):
    return clone(METHODS[name])


def having(attribute):
    return pytest.mark.parametrize("name", [n for n in METHODS if hasattr(METHODS[n], attribute)])


def blobs(count):
    random = np.random.default_rng(0)
    return random.normal(size=(count, 2)) + 4 * np.eye(3, 2)[random.integers(3, size=count)]


def test_weights_equal_repetition_and_zero_leaves_a_point_out(name, method, same_partition):
    points = blobs(200) if name in BY_NEIGHBOURS else blobs(14).round()
    weights = np.random.default_rng(1).integers(0, 4, len(points))
    weighted = method.fit_predict(points, sample_weight=weights).repeat(weights)
    assert weighted.max() > 0
    assert same_partition(weighted, method.fit_predict(points.repeat(weights, 0)))


@pytest.mark.parametrize("count", [1, 2, 50])
def test_equal_points_share_one_label(method, count):
    labels = method.fit_predict(np.full((count, 3), 0.1)).tolist()
    assert labels == [0] * count or (hasattr(method, "min_samples") and labels == [-1] * count)


def test_two_distinct_points_make_two_clusters(method, same_partition):
    which = np.random.default_rng(0).permutation([0, 1] * 50)
    assert same_partition(method.fit_predict(np.array([[0.1, 0.7], [9.3, 5.1]])[which]), which)


@pytest.mark.parametrize(
    "points", [[[0, 1], [np.nan, 2]], np.empty((0, 2)), [1, 2, 3], sparse.eye_array(3)]
)
def test_nan_empty_flat_and_sparse_input_get_a_clear_error(method, points):
    with pytest.raises(SegmenterError, match=r"NaN|no points|shape|table|dense"):
        method.fit(points)


def test_the_thread_count_changes_nothing(name, method):
    points = blobs(12) if name == "exact" else blobs(1100).round(0 if name in CATEGORICAL else 9)
    with thread_limit(1):
        alone = method.fit_predict(points)
    with thread_limit(4):
        np.testing.assert_array_equal(method.fit_predict(points), alone)


def test_a_fit_can_be_cancelled(method):
    with watching(Watcher(cancelled=lambda: True)), pytest.raises(Cancelled):
        method.fit(blobs(12))


def test_the_form_of_the_array_changes_nothing(name, method, same_partition):
    points = (blobs(12 if name == "exact" else 60) * 1.5).round() + 5
    expected = method.fit_predict(points)
    points.flags.writeable = False
    whole = points.astype(int)
    for form in points, np.asfortranarray(points), whole, whole.tolist(), points.astype(object):
        if name not in CATEGORICAL or np.asarray(form).dtype != object:  # those sort as text
            assert same_partition(method.fit_predict(form), expected)
    assert method.n_features_in_ == 2


@having("random_state")
@pytest.mark.parametrize("source", [np.int64, np.random.default_rng, np.random.RandomState])
def test_every_kind_of_seed_repeats_its_result(method, source):
    first, second = (method.set_params(random_state=source(1)).fit_predict(blobs(40)) for _ in "ab")
    np.testing.assert_array_equal(first, second)


@having("predict")
def test_a_pickled_pipeline_predicts_as_before(method):
    pipeline = make_pipeline(StandardScaler(), method).fit(blobs(40))
    restored = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(restored.predict(blobs(40)), pipeline.predict(blobs(40)))


@having("predict")
def test_predicting_before_a_fit_says_so(method):
    with pytest.raises(cluster.NotFittedError, match="call fit first"):
        method.predict(blobs(5))


def test_a_grid_search_finds_the_number_of_components():
    search = GridSearchCV(cluster.GaussianMixture(random_state=0), {"n_components": [1, 3]}, cv=2)
    assert search.fit(blobs(300)).best_params_ == {"n_components": 3}


def test_a_mixture_draws_points_like_those_it_was_fitted_to():
    drawn, _ = cluster.GaussianMixture(3, random_state=0).fit(blobs(500)).sample(5000)
    np.testing.assert_allclose(np.cov(drawn.T), np.cov(blobs(500).T), atol=0.3)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("DBSCAN", {"eps": 0}),
        ("DBSCAN", {"metric": "cosine"}),
        ("OPTICS", {"xi": 1}),
        ("HDBSCAN", {"cluster_selection_method": "best"}),
        ("MeanShift", {"bandwidth": np.nan}),
        ("SpectralClustering", {"laplacian": "plain"}),
        ("KMeans", {"random_state": "one"}),
        ("KMeans", {"tol": -1}),
        ("Cure", {"shrink": 2}),
    ],
)
def test_a_wrong_setting_is_named(kind, settings):
    with pytest.raises(UsageError, match=next(iter(settings))):
        getattr(cluster, kind)(**settings).fit(blobs(20))
