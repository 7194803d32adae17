import numpy as np
import pytest
from skimage.transform import resize_local_mean

from segmenter import Image
from segmenter.features.describe import Features
from segmenter.features.distinct import distinct_colours
from segmenter.features.lattice import lattice_cells
from segmenter.features.reduce import Reduction, gather, reduce
from segmenter.features.scene import Memo, Scene
from segmenter.features.shrink import find_anchors, shrink

RNG = np.random.default_rng


def reduced(scene, weights=(("colour", 1.0),), kind="colours", count=500, pca=None):
    features = Features(weights=weights, space="raw")
    reduction = Reduction(features=features, kind=kind, count=count, pca=pca)
    return reduce(gather(scene, reduction), reduction, scene.channels)


@pytest.mark.parametrize(
    ("channels", "dtype", "alpha"),
    [(1, np.uint8, False), (1, np.uint16, True), (3, np.uint8, False), (3, np.uint8, True)],
)
def test_distinct_colours_are_counted_and_painted_as_by_sorting(channels, dtype, alpha):
    shape = 160, 160, channels + alpha
    pixels = RNG(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    mask = RNG(1).random(shape[:2]) < 0.8
    distinct = distinct_colours(Scene(Image(pixels, has_alpha=alpha), mask))
    values, counts = np.unique(pixels[mask][:, :channels], axis=0, return_counts=True)
    order = np.lexsort(distinct.values.T[::-1])
    assert np.array_equal(distinct.values[order], values)
    assert np.array_equal(distinct.counts()[order], counts)
    painted = np.zeros(mask.size, np.float32)
    distinct.paint(distinct.values[:, -1].astype(np.float32), painted)
    assert np.array_equal(painted, (pixels[..., channels - 1] * mask).ravel())


def test_the_lattice_is_about_as_fine_as_the_limit_allows():
    points = RNG(0).normal(size=(20_000, 3)).astype(np.float32)
    cells, step = lattice_cells(points, 1000)
    corners, expected = np.unique(
        np.floor(points / np.float64(step) + 0.5), axis=0, return_inverse=True
    )
    assert 700 < len(corners) == cells.max() + 1 <= 1000
    assert len(np.unique(expected.ravel() * 1000 + cells)) == len(corners)


@pytest.mark.parametrize("kind", ["colours", "pixels", "grid", "superpixels"])
def test_points_weigh_the_pixels_in_use_and_each_feature_has_its_weight(kind):
    y, x = np.mgrid[:120, :150]
    pixels = np.dstack([x * 300, y * 40, x * y]).astype(np.uint16)
    points = reduced(Scene(Image(pixels), x > y), (("colour", 1.0), ("position", 0.5)), kind)
    assert len(points.points) <= 600
    assert points.weights.sum() == pytest.approx(np.count_nonzero(x > y))
    squares = np.average(points.points**2, axis=0, weights=points.weights)
    lengths = np.sqrt([squares[:3].sum(), squares[3:].sum()])
    assert lengths == pytest.approx([1, 0.5], rel=0.05)


def test_pca_keeps_the_axes_that_vary():
    hidden = RNG(0).normal(size=(40, 40, 2))
    pixels = (hidden @ RNG(1).normal(size=(2, 9)) + 1000).astype(np.float32)
    points = reduced(Scene(Image(pixels)), count=2000, pca=2)
    assert points.points.shape == (1600, 2)
    assert np.square(points.points).sum(axis=1).mean() == pytest.approx(1, abs=1e-3)


def test_shrinking_averages_by_area_over_the_pixels_in_use():
    pixels, mask = RNG(0).random((50, 70, 3), np.float32), RNG(1).random((50, 70)) < 0.1
    everywhere = shrink(pixels, 3, None, (19, 23))
    assert everywhere == pytest.approx(resize_local_mean(pixels, (19, 23)), abs=1e-5)

    cover = resize_local_mean(mask.astype(float), (19, 23))
    sums = resize_local_mean(pixels * mask[..., None], (19, 23))
    masked = shrink(np.where(mask[..., None], pixels, np.nan), 3, mask, (19, 23))
    assert masked * cover[..., None] == pytest.approx(sums, abs=1e-5)
    anchors = find_anchors((50, 70), (19, 23), mask)
    assert np.array_equal(anchors >= 0, cover > 1e-9)
    assert mask.ravel()[anchors[anchors >= 0]].all()


def test_a_memo_forgets_what_was_used_longest_ago():
    memo = Memo(2)
    for key in "abac":
        memo(key, lambda: "kept")
    assert [memo(key, lambda: "made again") for key in "ab"] == ["kept", "made again"]
