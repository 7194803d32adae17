"""What must hold for every method in the registry."""

import subprocess
import sys

import numpy as np
import pytest

from segmenter import Image, segment
from segmenter.errors import UsageError
from segmenter.image import PixelSize
from segmenter.options import declared
from segmenter.segmentation import Model
from segmenter.segmentation.options import PipelineOptions
from segmenter.segmentation.registry import get_method, method_names
from segmenter.threads import thread_limit


@pytest.fixture(params=method_names())
def method(request):
    return request.param


def is_left_and_right(labels):
    left, right = (np.unique(half[half > 0]) for half in np.hsplit(labels, 2))
    return len(left) == len(right) == 1 and left != right


@pytest.mark.parametrize("k", [None, 1, 7, "auto"])
@pytest.mark.parametrize("shape", [(1, 1, 3), (24, 32, 3), (9, 1)])
def test_a_flat_image_is_one_class_whatever_k(method, shape, k):
    result = segment(np.full(shape, 90, np.uint8), method=method, k=k)
    assert len(result.classes) == 1
    assert (result.labels == 1).all()


def test_two_islands_are_two_classes_of_equal_size(method):
    pixels = np.zeros((32, 32, 4), np.uint8)
    pixels[:, :16, :3], pixels[:, 16:, :3] = (220, 40, 40), (40, 40, 220)
    pixels[4:28, 2:10, 3] = pixels[4:28, 22:30, 3] = 255
    result = segment(pixels, method=method, k=2)
    assert [(row["pixels"], row["share"]) for row in result.class_rows()] == [(192, 0.5)] * 2
    assert is_left_and_right(result.labels)
    assert ((result.labels == 0) == (pixels[..., 3] == 0)).all()


def test_a_difference_in_the_low_byte_is_found_and_shown(method):
    pixels = np.full((32, 32, 3), 0x0410, np.uint16)
    pixels[:, 16:] = 0x04E0
    result = segment(pixels, method=method, k=2)
    assert is_left_and_right(result.labels)
    assert np.ptp(result.view("mean")) > 200


def test_the_fifth_channel_tells_classes_apart_and_areas_are_calibrated(method):
    pixels = np.random.default_rng(0).integers(480, 520, (32, 32, 5)).astype(np.uint16)
    pixels[:, 16:, 4] += 3000
    result = segment(Image(pixels, pixel_size=PixelSize(0.5, 0.5, "µm")), method=method, k=2)
    assert is_left_and_right(result.labels)
    assert [(row["area"], row["unit"]) for row in result.class_rows()] == [(128, "µm")] * 2


def test_nan_is_left_out(method):
    pixels = np.zeros((32, 32), np.float32)
    pixels[:, 16:], pixels[:4, :4] = 9999, np.nan
    result = segment(pixels, method=method, k=2)
    assert np.bincount(result.labels.ravel()).tolist() == [16, 496, 512]
    assert [row["spread_grey"] for row in result.class_rows()] == [0, 0]


@pytest.mark.parametrize("shape", [(1, 2, 3), (1, 3), (5, 7, 3), (1, 40, 3)])
def test_a_tiny_image_gets_a_class_at_every_pixel(method, shape):
    pixels = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    result = segment(pixels, method=method)
    assert result.labels.shape == shape[:2]
    assert result.labels.min() >= 1
    assert result.labels.max() <= len(result.classes)


def test_a_photo_is_divided_alike_at_any_thread_count_and_by_its_saved_model(method, photo):
    with thread_limit(1):
        result = segment(photo, method=method)
        labels = result.labels
    with thread_limit(3):
        assert np.array_equal(segment(photo, method=method).labels, labels)
    assert len(result.classes) > 1
    assert 0 < result.scores()["squared_error"] < 1
    assert all(chart.title for chart in result.charts())
    declaration = get_method(method)
    if declaration.local(declaration.options()):
        with pytest.raises(UsageError, match="do not carry over"):
            result.model()
    else:
        model = Model.from_json(result.model().to_json())
        assert np.array_equal(segment(photo, model=model).labels, labels)


def test_k_is_chosen_within_reason(method, bands):
    assert 2 <= len(segment(bands(), method=method, k="auto").classes) <= 11


def test_methods_that_share_an_option_agree_on_its_kind():
    kinds = {entry.name: None for entry in declared(PipelineOptions)}
    for name in method_names():
        for entry in declared(get_method(name).options):
            kind = type(entry.kind), entry.kind.describe()
            assert kinds.setdefault(entry.name, kind) == kind, f"{name}: {entry.name}"


def test_listing_the_methods_imports_no_numpy():
    code = "import sys, segmenter.cli.segment; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
