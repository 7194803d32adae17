import numpy as np
import pytest
import sklearn.cluster
from scipy.spatial.distance import cdist

from segmenter.cluster import MeanShift, estimate_bandwidth
from segmenter.cluster.copies import distinct_rows
from segmenter.errors import SegmenterError


def test_the_estimated_bandwidth_is_scikit_learns(point_set):
    expected = sklearn.cluster.estimate_bandwidth(point_set, quantile=0.11)
    assert estimate_bandwidth(point_set, quantile=0.11) == pytest.approx(expected)
    sampled = estimate_bandwidth(point_set, quantile=0.11, n_samples=200)
    assert sampled == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("binned", [False, True])
def test_the_peaks_and_labels_are_scikit_learns(point_set, binned):
    points = point_set if binned else point_set[:80]
    bandwidth = estimate_bandwidth(points, quantile=0.15)
    settings = {"bandwidth": bandwidth, "bin_seeding": binned, "cluster_all": binned}
    ours, theirs = (
        MeanShift(**settings).fit(points),
        sklearn.cluster.MeanShift(**settings).fit(points),
    )
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-9)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_


def test_the_gaussian_kernel_settles_on_the_peaks_of_the_plain_density(point_set):
    fit = MeanShift(estimate_bandwidth(point_set, quantile=0.02), kernel="gaussian").fit(point_set)
    peaks = fit.cluster_centers_
    pull = np.exp(-cdist(peaks, point_set, "sqeuclidean") / (2 * fit.bandwidth_**2))
    means = pull @ point_set / pull.sum(axis=1, keepdims=True)
    assert len(peaks) > 1
    np.testing.assert_allclose(means, peaks, atol=0.01 * fit.bandwidth_)
    assert (np.diff(pull.sum(axis=1)) <= 0).all()


def test_the_labels_depend_on_neither_origin_nor_unit(point_set):
    bandwidth = estimate_bandwidth(point_set, quantile=0.1)
    moved = MeanShift(bandwidth * 1e-25).fit_predict((point_set + 1e8) * 1e-25)
    np.testing.assert_array_equal(moved, MeanShift(bandwidth).fit_predict(point_set))


def test_seeds_that_reach_no_point_are_an_error():
    with pytest.raises(SegmenterError, match="larger bandwidth"):
        MeanShift(1, seeds=[[9]]).fit([[0], [1]])


def test_distinct_rows_are_those_of_numpy():
    rows = np.random.default_rng(0).uniform(-2, 2, (500, 3)).round()  # with zeros of both signs
    firsts, places = distinct_rows(rows)
    np.testing.assert_array_equal(firsts, np.sort(np.unique(rows, axis=0, return_index=True)[1]))
    np.testing.assert_array_equal(rows[firsts][places], rows)
