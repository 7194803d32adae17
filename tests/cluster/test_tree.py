import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from segmenter.cluster import MergeTree
from segmenter.errors import SegmenterError

POINTS = np.random.default_rng(0).normal(size=(40, 3))


def together(labels):
    return labels[:, None] == labels


def test_the_edges_of_a_full_graph_give_scipys_single_linkage():
    edges = np.array([*np.triu_indices(40, 1), pdist(POINTS)])
    tree = MergeTree.from_merges(*edges[:, edges[2].argsort()], 40)
    np.testing.assert_allclose(tree.linkage, hierarchy.linkage(POINTS, "single"))


@pytest.mark.parametrize("method", ["ward", "centroid"])
def test_cuts_by_height_match_scipy_even_with_inversions(method):
    tree = MergeTree(hierarchy.linkage(POINTS, method))
    for height in tree.heights:
        expected = hierarchy.fcluster(tree.linkage, height, "distance")
        assert (together(tree.cut_at(height)) == together(expected)).all()


def test_a_cut_has_the_count_asked_for_numbered_by_first_leaf():
    tree = MergeTree(hierarchy.linkage(POINTS, "average"))
    for count in (1, 2, 7, 40, 99):
        assert list(dict.fromkeys(tree.cut(count))) == list(range(min(count, 40)))


def test_separate_parts_are_joined_last_at_infinite_height():
    tree = MergeTree.from_merges([3, 0], [1, 2], [5.0, 1.0], 5)
    assert hierarchy.is_valid_linkage(tree.linkage)
    assert tree.heights.tolist() == [5, 1, np.inf, np.inf]
    assert tree.cut(3).tolist() == [0, 1, 0, 1, 2]


def test_one_leaf_is_a_tree():
    tree = MergeTree.from_merges([], [], [], 1)
    assert tree.cut(3).tolist() == tree.cut_at(0).tolist() == [0]
    assert tree.descend([[5.0]], tree.node_centres([[1.0]]), 2).tolist() == [0]


def test_new_points_descend_to_the_nearer_weighted_centre():
    leaves = [[0.0], [4.0], [10.0]]
    tree = MergeTree.from_merges([0, 1], [1, 2], [4, 6], 3)
    centres = tree.node_centres(leaves, [3, 1, 1])
    assert centres[3:, 0].tolist() == [1, 2.8]
    assert tree.descend([[1.9], [5.4], [5.6]], centres, 3).tolist() == [0, 1, 2]
    assert tree.descend([[1.9], [5.4], [5.6]], centres, 2).tolist() == [0, 0, 1]


@pytest.mark.parametrize("rows", [[[0, 7, 1, 2]], [[0, 0, 1, 2]], [[np.nan, 1, 1, 2]], [1, 2]])
def test_a_damaged_linkage_is_refused(rows):
    with pytest.raises(SegmenterError, match="linkage"):
        MergeTree(np.array(rows))
