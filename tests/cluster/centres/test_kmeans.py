import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from segmenter.cluster import KMeans, MiniBatchKMeans
from segmenter.cluster.centres.starts import thin_out
from segmenter.cluster.nearest import nearest_centres
from segmenter.errors import SegmenterError, UsageError
from segmenter.threads import thread_limit

INITS = ["auto", "split", "k-means++"]


def cloud(count, width, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(count, width)) @ rng.normal(size=(width, width))).astype(np.float32)


@given(st.integers(1, 400), st.integers(1, 20), st.integers(1, 150), st.integers(0, 99))
def test_the_nearest_centre_is_the_first_of_the_closest(count, width, k, seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(-1, 2, (count, width)).cumsum(axis=0)  # a walk, so that pruning acts
    centres = points[rng.integers(count, size=k)] + rng.integers(-1, 2, (k, width))
    labels, distances = nearest_centres(points, centres)
    expected = cdist(points, centres, "sqeuclidean")
    np.testing.assert_array_equal(labels, expected.argmin(axis=1))
    np.testing.assert_array_equal(distances, expected.min(axis=1))


@pytest.mark.parametrize(("width", "k"), [(2, 5), (5, 40), (48, 30)])
def test_plain_steps_end_where_scikit_learn_does(width, k):
    points = cloud(1500, width)
    weights = np.random.default_rng(1).uniform(0.5, 3, len(points))
    settings = {"init": points[:k], "tol": 0, "algorithm": "lloyd", "n_init": 1}
    ours = KMeans(k, **settings).fit(points, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(k, **settings).fit(points.astype(float), sample_weight=weights)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-4)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-5)


@pytest.mark.parametrize(("width", "k"), [(5, 8), (5, 100), (48, 8), (48, 64)])
def test_the_default_fit_is_as_good_as_scikit_learns(width, k):
    points = cloud(8000, width)
    theirs = sklearn.cluster.KMeans(k, random_state=0).fit(points)
    assert KMeans(k, random_state=0).fit(points).inertia_ < 1.005 * theirs.inertia_


@pytest.mark.parametrize("init", INITS)
def test_every_start_finds_separate_blobs(init):
    points, truth = make_blobs(3000, 6, centers=12, cluster_std=0.3, random_state=0)
    labels = KMeans(12, init=init, random_state=0).fit_predict(points)
    assert adjusted_rand_score(truth, labels) == 1


@pytest.mark.parametrize("init", INITS)
def test_weights_equal_repetition(init):
    points = cloud(200, 3)
    counts = np.random.default_rng(0).integers(0, 5, len(points))
    weighted = KMeans(6, init=init, random_state=0).fit(points, sample_weight=counts)
    repeated = KMeans(6, init=init, random_state=0).fit(points.repeat(counts, axis=0))
    assert adjusted_rand_score(weighted.labels_.repeat(counts), repeated.labels_) == 1
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


@pytest.mark.parametrize("k", [8, 200])
def test_the_thread_count_changes_nothing(k):
    points, fits = cloud(150_000, 5), []
    for threads in 1, 4:
        with thread_limit(threads):
            fits.append(KMeans(k, random_state=3).fit(points))
    np.testing.assert_array_equal(fits[0].cluster_centers_, fits[1].cluster_centers_)
    np.testing.assert_array_equal(fits[0].labels_, fits[1].labels_)
    assert fits[0].inertia_ == fits[1].inertia_


@given(st.integers(1, 60), st.integers(0, 20), st.sampled_from(INITS), st.integers(0, 99))
def test_as_many_clusters_as_distinct_points_is_exact(distinct, spare, init, seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 256, (distinct, 3), np.uint8)[rng.integers(distinct, size=500)]
    fit = KMeans(distinct + spare, init=init, random_state=seed).fit(points)
    np.testing.assert_array_equal(fit.cluster_centers_[fit.labels_], points)
    assert fit.inertia_ == 0


@pytest.mark.parametrize("init", INITS)
def test_a_rare_point_that_the_sample_misses_gets_its_cluster(init):
    points = np.zeros((100_000, 2), np.float32)
    points[50_000:], points[12_345] = 1, 9
    assert KMeans(3, init=init, random_state=0).fit(points).inertia_ == 0


def test_empty_clusters_are_refilled():
    points = cloud(500, 2)
    fit = KMeans(5, init=np.full((5, 2), 1000.0)).fit(points)
    assert set(fit.labels_) == set(range(5))
    assert fit.inertia_ < 1.2 * KMeans(5, random_state=0).fit(points).inertia_


def test_restarts_keep_the_best():
    points = make_blobs(2000, 2, centers=30, cluster_std=0.2, random_state=0)[0]
    once, often = (KMeans(30, init="k-means++", n_init=n, random_state=1) for n in (1, 12))
    assert often.fit(points).inertia_ < once.fit(points).inertia_


def test_a_large_offset_costs_no_precision():
    points = np.array([[0.0], [0.1], [1.0], [1.1]]) + 1e12
    fit = KMeans(2, random_state=0).fit(points)
    np.testing.assert_allclose(np.sort(fit.cluster_centers_[:, 0] - 1e12), [0.05, 1.05], atol=1e-3)
    np.testing.assert_array_equal(fit.predict(points), fit.labels_)


def test_predict_transform_and_score_agree_with_the_fit():
    points = cloud(1000, 4)
    fit = KMeans(30, random_state=0).fit(points)
    np.testing.assert_array_equal(fit.predict(points), fit.labels_)
    np.testing.assert_array_equal(fit.transform(points).argmin(axis=1), fit.labels_)
    assert -fit.score(points) == pytest.approx(fit.inertia_)


def test_thinning_merges_as_wards_method_does():
    centres = cloud(60, 3)
    labels = sklearn.cluster.AgglomerativeClustering(20).fit_predict(centres)
    expected = np.array([centres[labels == label].mean(axis=0) for label in range(20)])
    assert cdist(expected, thin_out(centres, np.ones(60), 20)).min(axis=1).max() < 1e-5


def test_mini_batches_come_close_to_the_full_fit():
    points = cloud(20_000, 4)
    full = KMeans(10, random_state=0).fit(points).inertia_
    assert MiniBatchKMeans(10, random_state=0).fit(points).inertia_ < 1.03 * full
    streamed = MiniBatchKMeans(10, random_state=0)
    for batch in np.split(points, 40):
        streamed.partial_fit(batch)
    assert -streamed.score(points) < 1.05 * full


@pytest.mark.parametrize(
    ("points", "weights", "cause"),
    [
        ([[0.0], [np.nan]], None, "NaN"),
        (np.empty((0, 3)), None, "no points"),
        ([1.0, 2.0], None, "shape"),
        ([[0.0], [1.0]], [1, -1], "not negative"),
        ([[0.0], [1.0]], [1], "2 weights"),
        ([[0.0], [1e30]], None, "scale them"),
    ],
)
def test_bad_points_get_a_clear_error(points, weights, cause):
    with pytest.raises(SegmenterError, match=cause):
        KMeans(2).fit(points, sample_weight=weights)


@pytest.mark.parametrize(
    "settings", [{"n_clusters": 0}, {"init": "best"}, {"init": [[1.0]]}, {"algorithm": "x"}]
)
def test_bad_settings_get_a_clear_error(settings):
    with pytest.raises(UsageError, match=next(iter(settings))):
        KMeans(**settings).fit(cloud(20, 2))
