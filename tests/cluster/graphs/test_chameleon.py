import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

from segmenter.cluster import Chameleon, KMeans
from segmenter.cluster.graphs.bisection import bisect


def awkward_clusters(kind):
    random = np.random.default_rng(0)
    if kind == "nested":
        return datasets.make_circles(1200, noise=0.05, factor=0.55, random_state=0)
    if kind == "long":
        truth = np.arange(1200) % 3
        return np.column_stack([random.uniform(0, 8, 1200), random.normal(truth, 0.12)]), truth
    centres = [[0, 0], [5, 0], [5, 1.2]]
    return datasets.make_blobs(
        [700, 250, 250], 2, centers=centres, cluster_std=[1.3, 0.2, 0.2], random_state=0
    )


@pytest.mark.parametrize("kind", ["nested", "long", "uneven"])
def test_it_finds_clusters_that_k_means_cannot(kind):
    points, truth = awkward_clusters(kind)
    count = truth.max() + 1
    assert adjusted_rand_score(truth, KMeans(count, random_state=0).fit_predict(points)) < 0.6
    assert adjusted_rand_score(truth, Chameleon(count).fit_predict(points)) > 0.95


def test_subclusters_are_connected_and_no_heavier_than_their_share(point_set):
    fit = Chameleon(subcluster_share=0.1).fit(point_set)
    labels = fit.subcluster_labels_
    within = fit.affinity_matrix_.toarray() * (labels[:, None] == labels)
    assert connected_components(within > 0)[0] == labels.max() + 1
    assert np.bincount(labels).max() <= 30


def test_every_merge_is_the_best_by_the_plain_formula(point_set, same_partition):
    fit = Chameleon(subcluster_share=0.1, alpha=1.5).fit(point_set)
    graph, dense = fit.affinity_matrix_, fit.affinity_matrix_.toarray()

    def merit(a, b):
        between = dense[np.ix_(a, b)]
        between = between[between > 0]
        if len(between) == 0:
            return False, -1
        cuts = [bisect(graph, np.ones(len(dense)), nodes) for nodes in (a, b)]
        interconnectivity = between.sum() / np.mean([cut.strength for cut in cuts])
        means = [cut.strength / max(cut.edge_count, 1) for cut in cuts]
        closeness = between.mean() / np.average(means, weights=[len(a), len(b)])
        return min(len(a), len(b)) < 3, interconnectivity * closeness**1.5

    labels = fit.tree_.cut(12)[fit.subcluster_labels_]
    for count in range(11, 0, -1):
        members = {label: np.flatnonzero(labels == label) for label in set(labels)}
        pairs = itertools.combinations(members, 2)
        kept, gone = max(pairs, key=lambda pair: merit(*map(members.get, pair)))
        labels[labels == gone] = kept
        assert same_partition(labels, fit.tree_.cut(count)[fit.subcluster_labels_])


@pytest.mark.parametrize("seed", range(4))
def test_a_planted_bisection_is_the_least_of_all_balanced_cuts(seed):
    random = np.random.default_rng(seed)
    side = random.permutation(10) < 4
    upper = np.triu(random.uniform(1, 2, (10, 10)) * np.where(side[:, None] == side, 1, 0.1), 1)
    graph = upper + upper.T
    sides = [np.array(bits, bool) for bits in itertools.product([0, 1], repeat=10)]
    least = min(graph[np.ix_(s, ~s)].sum() for s in sides if 3 <= s.sum() <= 7)
    found = bisect(sparse.csr_array(graph), np.ones(10), np.arange(10))
    assert found.strength == pytest.approx(least)
    assert found.edge_count == 24
    assert graph[np.ix_(found.first, found.second)].sum() == pytest.approx(least)
