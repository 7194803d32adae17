import csv
import io
import json
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest
import tifffile

from segmenter import Image, read_image, segment
from segmenter.image import PixelSize
from segmenter.segmentation import export, export_pages, save
from segmenter.segmentation.options import SAVE_WORDS


def pixels_of(data):
    return np.asarray(PIL.Image.open(io.BytesIO(data)))


def rows_of(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


@pytest.fixture
def result(bands):
    return segment(
        bands((0, 3, 0, 1)), method="kmeans", k=3, rename="1==1+1,2=<b>x", pixel_size=0.5
    )


def test_label_files_hold_the_ids_and_the_tiff_is_calibrated(result):
    files = dict(export(result, ["labels", "tiff"]))
    assert np.array_equal(pixels_of(files["labels.png"]), result.labels)
    with tifffile.TiffFile(io.BytesIO(files["labels.tif"])) as tiff:
        assert tiff.is_imagej
        assert np.array_equal(tiff.asarray(), result.labels)
    assert read_image(files["labels.tif"]).pixel_size == PixelSize(0.5, 0.5, "µm")


def test_the_mean_picture_has_each_class_in_its_mean_colour(result, bands):
    mean = pixels_of(dict(export(result, ["mean"]))["mean.png"])
    for number in (1, 2, 3):
        inside = result.labels == number
        assert (mean[inside] == bands((0, 3, 0, 1))[inside].mean(axis=0).round()).all()


def test_borders_are_drawn_only_where_classes_meet(result):
    changed = (result.view("borders") != result.image.pixels).any(axis=2)
    assert np.flatnonzero(changed.any(axis=0)).tolist() == [15, 31, 47]


def test_masks_and_cutouts_hold_one_class_each_and_nothing_else(result):
    files = dict(export(result, ["masks", "cutouts"]))
    for number in (1, 2, 3):
        inside, cutout = result.labels == number, pixels_of(files[f"cutout-{number}.png"])
        assert np.array_equal(pixels_of(files[f"mask-{number}.png"]), inside * 255)
        assert np.array_equal(cutout[..., 3], inside * 255)
        assert np.array_equal(cutout[..., :3], result.image.pixels * inside[..., None])


def test_tables_measure_classes_and_regions_and_names_stay_text(result):
    files = dict(export(result, ["csv", "regions", "svg", "geojson"]))
    classes, regions = rows_of(files["classes.csv"]), rows_of(files["regions.csv"])
    assert [(row["name"], row["area"]) for row in classes[:2]] == [
        ("'=1+1", "320"),
        ("<b>x", "160"),
    ]
    assert [row["class"] for row in regions] == ["1", "3", "1", "2"]
    assert [float(row["centroid_x"]) for row in regions] == [7.5, 23.5, 39.5, 55.5]
    assert "<b>x" in "".join(ElementTree.fromstring(files["outlines.svg"]).itertext())
    assert len(json.loads(files["outlines.geojson"])["features"]) == 3


def test_a_mixture_saves_its_memberships_and_log_density(bands):
    result = segment(bands(), method="gmm", k=4)
    files = dict(export(result, ["probabilities"]))
    assert np.array_equal(pixels_of(files["probability-2.png"]) > 2**15, result.labels == 2)
    assert np.isfinite(read_image(files["log-density.tif"]).pixels).all()


def test_a_sixteen_bit_ramp_is_scaled_for_pictures_and_not_clipped():
    ramp = np.tile(np.arange(256, dtype=np.uint16) * 257, (4, 1))
    greys = segment(ramp, method="kmeans", k=4).view("mean")[0, 32::64, 0]
    assert greys == pytest.approx([32, 96, 160, 224], abs=3)


def test_pictures_of_an_image_with_a_profile_are_in_srgb():
    from PIL import ImageCms

    swapped = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, green = swapped.index(b"rXYZ"), swapped.index(b"gXYZ")
    swapped[red], swapped[green] = ord("g"), ord("r")
    image = Image(np.full((4, 4, 3), (200, 0, 0), np.uint8), icc_profile=bytes(swapped))
    result = segment(image)
    assert result.view("mean")[0, 0] == pytest.approx([0, 200, 0], abs=2)
    assert result.class_rows()[0]["mean_red"] == 200


def test_more_regions_than_a_png_can_number_go_into_a_tiff():
    board = (np.indices((257, 257)).sum(axis=0) % 2 * 255).astype(np.uint8)
    [(name, data)] = export(segment(board, method="kmeans", connected=True), ["labels"])
    assert (name, read_image(data).pixels.max()) == ("labels.tif", 257**2)


@pytest.mark.parametrize("method", ["regions", "kmeans"])
def test_every_word_writes_a_file_even_for_one_pixel(method, bands, tmp_path):
    pixels = bands() if method == "regions" else np.zeros((1, 1), np.uint8)
    result = segment(pixels, method=method)
    for word in SAVE_WORDS:
        paths = save(result, [word], tmp_path, "写真 1")
        assert paths
        assert all(path.name.startswith("写真 1.") and path.stat().st_size for path in paths)


def test_pages_with_and_without_gaps_or_many_regions_form_one_stack():
    plain, checked = np.zeros((2, 20, 20), np.float32)
    plain[10:] = checked[::2, ::2] = checked[1::2, 1::2] = 1
    checked[0, 0] = np.nan
    pages = (segment(page, method="kmeans", k=2, connected=True) for page in (plain, checked))
    files = dict(export_pages(pages, ["labels", "mean"]))
    assert tifffile.imread(io.BytesIO(files["labels.tif"])).max(axis=(1, 2)).tolist() == [2, 399]
    assert tifffile.imread(io.BytesIO(files["mean.tif"]))[:, 0, 0, 3].tolist() == [255, 0]
