import dataclasses

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, is_valid_linkage
from skimage.color import rgb2lab
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from segmenter import segment
from segmenter.errors import Cancelled, UsageError
from segmenter.progress import Watcher, watching
from segmenter.segmentation import SegmentOptions, Workspace
from segmenter.segmentation.methods import regions


def band_ids(labels):
    """The id of each 16-pixel band, which must have only one."""
    ids = [np.unique(band).tolist() for band in np.hsplit(labels, labels.shape[1] // 16)]
    return [only for [only] in ids]


def test_kmeans_on_a_photo_is_as_good_as_scikit_learn_on_every_pixel(photo):
    lab = rgb2lab(photo).reshape(-1, 3)
    labels = segment(photo, method="kmeans", k=6).labels.ravel()
    error = sum(lab[labels == i].var(axis=0).sum() * (labels == i).sum() for i in range(1, 7))
    assert error < 1.01 * KMeans(6, n_init=2, random_state=0).fit(lab).inertia_


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_ids_run_from_dark_to_light_whatever_the_seed_and_layout(bands, seed):
    result = segment(bands((2, 0, 3, 1)), method="kmeans", k=4, seed=seed)
    assert band_ids(result.labels) == [3, 1, 4, 2]


@pytest.mark.parametrize(
    "settings",
    [
        *({"space": space} for space in ("oklab", "lab", "rgb", "raw", "standardized")),
        *({"reduction": kind} for kind in ("pixels", "grid", "superpixels")),
        {"features": "colour,position:0.2"},
        {"features": "blocks", "block": 4, "pca": 3},
        {"features": "colour,texture:0.1"},
        {"points": 30},
    ],
    ids=str,
)
def test_each_space_reduction_and_feature_finds_plain_bands(bands, settings):
    assert band_ids(segment(bands(), method="kmeans", k=4, **settings).labels) == [1, 2, 3, 4]


def test_the_default_method_is_one_that_uses_the_features_asked_for(bands):
    assert segment(bands()).method == "regions"
    assert segment(bands(), features="colour,position").method == "kmeans"


def test_depth_makes_no_difference(photo):
    labels = segment(photo, method="kmeans").labels
    for deeper in (photo * np.uint16(257), photo / 255):
        assert (segment(deeper, method="kmeans").labels == labels).mean() > 0.99


def test_three_hundred_colours_get_three_hundred_ids():
    colours = np.stack(np.unravel_index(np.arange(300), (7, 7, 7)), axis=1) * 42
    pixels = colours.reshape(15, 20, 3).repeat(4, axis=0).repeat(4, axis=1).astype(np.uint8)
    labels = segment(pixels, method="kmeans", k=300).labels
    assert labels.dtype == np.uint16
    assert np.bincount(labels.ravel()).tolist() == [0] + [16] * 300


def test_fewer_colours_than_k_gives_a_class_for_each_and_says_so(bands):
    result = segment(bands(noise=0), method="kmeans", k=9)
    assert band_ids(result.labels) == [1, 2, 3, 4]
    assert result.notes == ["found 4 of the 9 classes asked for"]


def test_position_does_not_divide_a_flat_image():
    flat = np.full((20, 20), 7, np.uint8)
    assert len(segment(flat, method="kmeans", features="colour,position").classes) == 1


def test_position_tells_apart_equal_colours_by_its_weight(bands):
    def ids(weight):
        features = {"colour": 1, "position": weight}
        return segment(bands((0, 3, 3, 0)), method="kmeans", k=2, features=features).labels[0]

    assert ids(0.1)[0] == ids(0.1)[-1]
    assert ids(10)[0] != ids(10)[-1]


def test_blocks_tell_apart_patterns_of_the_same_colours():
    y, x = np.mgrid[:31, :32]
    pixels = (255 * np.where(x < 16, y % 2, x % 2)).astype(np.uint8)
    labels = segment(pixels, method="kmeans", k=2, features="blocks").labels
    assert len(set(band_ids(labels[:30]))) == 2


def test_texture_tells_rough_from_smooth():
    pixels = np.full((64, 128), 128.0)
    pixels[:, 64:] += np.random.default_rng(0).normal(0, 30, (64, 64))
    labels = segment(pixels.astype(np.uint8), method="kmeans", k=2, features="texture").labels
    assert np.unique(labels[:, :48]).tolist() == [1]
    assert np.unique(labels[:, 80:]).tolist() == [2]


def test_standardizing_lets_a_faint_channel_count():
    pixels = np.random.default_rng(0).normal(0, 1000, (32, 32, 2)).astype(np.float32)
    pixels[..., 1] = np.arange(32) // 16
    assert (
        len(set(band_ids(segment(pixels, method="kmeans", k=2, space="standardized").labels))) == 2
    )


@pytest.mark.parametrize("method", ["kmeans", "gmm", "kmedoids", "agglomerative"])
def test_auto_k_finds_the_number_of_bands_and_keeps_its_curve(bands, method):
    result = segment(bands(), method=method, k="auto")
    assert len(result.classes) == 4
    assert [chart.marked for chart in result.charts() if chart.kind == "curve"] == [4]


def test_the_outlier_map_points_at_a_speck(bands):
    pixels = bands()
    pixels[7, 5] = (0, 140, 140)
    for method in ("kmeans", "regions"):
        outliers = segment(pixels, method=method, k=4).outliers()
        assert np.unravel_index(outliers.argmax(), outliers.shape) == (7, 5)


@pytest.mark.parametrize("method", ["kmeans", "gmm"])
def test_probabilities_add_to_one_and_favour_the_label(photo, method):
    result = segment(photo, method=method, k=4, merge="1+3")
    chances = np.array([result.probability(entry.id) for entry in result.classes])
    assert chances.sum(axis=0) == pytest.approx(1, abs=1e-4)
    assert result.confidence() == pytest.approx(chances.max(axis=0), abs=1e-5)
    assert (chances.argmax(axis=0) + 1 == result.labels).mean() > 0.98


def test_a_tree_is_cut_again_without_a_new_fit(photo, monkeypatch):
    fits = []

    def counted(*arguments):
        fits.append(arguments)
        return regions.fit(*arguments)

    monkeypatch.setattr(regions, "METHOD", dataclasses.replace(regions.METHOD, fit=counted))
    coarse = segment(photo, k=3)
    fine = coarse.revise(k=9)
    assert (len(coarse.classes), len(fine.classes)) == (3, 9)
    assert len(fine.revise(detail=0.1).classes) < len(fine.revise(detail=0.9).classes)
    assert len(fits) == 1
    assert len(np.unique(fine.labels.astype(int) * 4 + coarse.labels)) == 9


def test_the_dendrogram_is_the_top_of_the_tree_with_its_cut(photo):
    result = segment(photo, method="agglomerative", k=6)
    [chart] = result.charts()
    assert result.count_at(chart.level) == 6
    assert is_valid_linkage(chart.linkage)
    assert adjusted_rand_score(fcluster(chart.linkage, chart.level, "distance"), chart.groups) == 1


@pytest.mark.parametrize("method", ["kmeans", "agglomerative", "birch"])
def test_a_preview_is_the_labels_at_every_few_pixels(photo, method):
    result = segment(photo, method=method, background="black").split(2)
    assert np.array_equal(result.preview_labels(3), result.labels[::3, ::3])


def test_the_quick_way_for_few_centres_gives_the_same_labels_as_the_general_one(photo):
    result = segment(photo, method="kmeans", k=7, background="black")
    assert np.array_equal(result.labels, result.preview_labels(1))


def test_a_cancelled_run_leaves_the_workspace_fit_for_the_next(photo):
    options = SegmentOptions(method="kmeans")
    workspace, calls = Workspace(photo), iter(range(10**6))
    with pytest.raises(Cancelled), watching(Watcher(cancelled=lambda: next(calls) > 8)):
        workspace.segment(options)
    assert np.array_equal(workspace.segment(options).labels, segment(photo, method="kmeans").labels)


def test_smoothing_keeps_a_thin_line_that_is_no_blend_of_its_sides(bands):
    pixels = bands((0, 3))
    pixels[:, 15:17] = (200, 60, 50)
    labels = segment(pixels, method="kmeans", k=3, smooth=1).labels
    assert (labels[:, 15:17] == 2).all()


def test_small_regions_go_and_connected_ones_get_their_own_ids(bands):
    pixels = bands((0, 3, 0))
    pixels[5:7, 5:7] = 255
    assert len(segment(pixels, method="kmeans", k=2, connected=True).classes) == 4
    result = segment(pixels, method="kmeans", k=2, connected=True, min_size=5)
    assert band_ids(result.labels) == [1, 2, 3]
    assert [row["class"] for row in result.region_rows()] == [1, 2, 1]
    assert [row["pixels"] for row in result.by_class().class_rows()] == [1280, 640]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "kmean"}, "method must be one of"),
        ({"k": 0}, "k must be a whole number"),
        ({"k": 3, "detail": 0.5}, "give one of them"),
        ({"features": "colour:0"}, "features must be"),
        ({"feature": "colour"}, "did you mean 'features'"),
        ({"method": "gmm", "restarts": 2}, "--restarts is an option of kmeans"),
        ({"reduction": "pixels"}, "regions needs the reduction superpixels or grid"),
        ({"method": "kmeans", "block": 4}, "--block has no effect without --features blocks"),
        ({"save": "labels"}, "segmentation.save"),
        ({"model": "m.json", "k": 3}, "leave out --k"),
    ],
)
def test_wrong_settings_are_named(bands, settings, message):
    with pytest.raises(UsageError, match=message):
        segment(bands(), **settings)


def test_regions_of_a_large_textured_image_are_each_one_piece(bands):
    pixels = bands(height=600, noise=0).repeat(10, axis=1)
    noisy = np.clip(pixels + np.random.default_rng(0).normal(0, 50, pixels.shape), 0, 255)
    result = segment(noisy.astype(np.uint8), k=4)
    assert len(result.regions[1]) == 4
    assert result.measurements.share == pytest.approx([0.25] * 4, abs=0.005)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"space": "oklab"}, "regions weighs .* not by --space; use a method such as kmeans"),
        ({"method": "regions", "pca": 2}, "not by --pca"),
        ({"method": "regions", "features": "colour,texture"}, "not by --features"),
        ({"method": "spectral", "features": "position"}, "add --no-borders"),
        ({"method": "spectral", "neighbours": 5}, "without --graph neighbours"),
        ({"method": "meanshift", "joint": False, "reach": 0.3}, "without --joint$"),
        ({"deep_model": "folder"}, "without --features deep"),
        ({"method": "all", "merge": "1+2"}, "one sheet, so --merge has no effect"),
    ],
)
def test_an_option_that_the_method_would_ignore_is_refused(bands, settings, message):
    with pytest.raises(UsageError, match=message):
        segment(bands(), **settings)


@pytest.mark.parametrize("method", ["spectral", "rock", "limbo", "coolcat"])
def test_even_patches_are_not_cut_up_unless_more_classes_are_asked_for(bands, method):
    pixels = bands((0, 3, 0), noise=0)
    assert segment(pixels, method=method).measurements.pixels.tolist() == [640] * 3
    assert len(segment(pixels, method=method, k=5).classes) == 5


def test_a_lone_region_and_settings_that_came_to_nothing_are_pointed_out(bands):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (32, 1))
    assert "-m kmeans" in segment(ramp).notes[0]
    assert "no pixel matches" in segment(bands(), background="magenta").notes[0]
    assert "leaves nothing out" in segment(ramp, k=2, mask=np.ones_like(ramp)).notes[0]
    merged = segment(bands(), method="kmeans", k=4, merge="1+2,3+4", rename="1=dark,2=light")
    assert "class 2 was lost" in merged.notes[0]
