import io

import numpy as np
import pytest
import tifffile

from segmenter import SegmenterError
from segmenter.image import Image, PixelSize, encode_image, probe_image, read_frames, read_image


def written(array, **settings):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, array, **settings)
    return buffer.getvalue()


def imagej(**metadata):
    return {"imagej": True, "resolution": (2, 2), "metadata": metadata}


def printed(tag, text):
    """An instrument's own record, beside the resolution of a printout."""
    return {"resolution": (300, 300), "extratags": [(tag, "s", 0, text, True)]}


def stack(data):
    return np.array([frame.pixels for frame in read_frames(data)])


@pytest.mark.parametrize(
    "kind", [{"imagej": True}, {"ome": True}, {"imagej": True, "truncate": True}]
)
def test_a_hyperstack_gives_frames_with_channels_last(noise, kind):
    array = noise(2, 3, 5, 6, 7, dtype=np.uint16)
    data = written(array, metadata={"axes": "TZCYX"}, **kind)
    assert np.array_equal(stack(data), array.reshape(6, 5, 6, 7).transpose(0, 2, 3, 1))
    assert (probe_image(data).frame_count, probe_image(data).has_alpha) == (6, False)


def test_channels_may_come_before_the_slices(noise):
    array = noise(2, 3, 6, 7)
    data = written(array, ome=True, photometric="minisblack", metadata={"axes": "CZYX"})
    assert np.array_equal(stack(data), array.transpose(1, 2, 3, 0))


def test_an_array_saved_with_channels_last_keeps_them(noise):
    assert np.array_equal(read_image(written(noise(20, 30, 5))).pixels, noise(20, 30, 5))


def test_planar_rgb_is_interleaved(noise):
    data = written(noise(3, 6, 7), photometric="rgb", planarconfig="separate", compression="lzw")
    assert np.array_equal(read_image(data).pixels, noise(3, 6, 7).transpose(1, 2, 0))


@pytest.mark.parametrize("dtype", ["int16", "int32", "float64", ">f4"])
def test_other_sample_types_keep_their_values_as_floats(dtype):
    pixels = read_image(written(np.array([[-300, 7]], dtype))).pixels
    assert (pixels.dtype, pixels.tolist()) == (np.float32, [[-300, 7]])


@pytest.mark.parametrize(
    ("array", "settings", "expected"),
    [
        (np.array([[True, False]]), {"photometric": "minisblack"}, [[255, 0]]),
        (np.array([[True, False]]), {"photometric": "miniswhite"}, [[0, 255]]),
        (np.uint8([[0, 55]]), {"photometric": "miniswhite"}, [[255, 200]]),
        (
            np.uint8([[1]]),
            {"colormap": np.tile(np.uint16([[2570], [0], [65535]]), 256)},
            [[[10, 0, 255]]],
        ),
        (
            np.uint8([[[50, 0, 25, 51]]]),
            {"photometric": "rgb", "extrasamples": [1]},
            [[[250, 0, 125, 51]]],
        ),
    ],
)
def test_stored_values_become_what_a_viewer_shows(array, settings, expected):
    assert read_image(written(array, **settings)).pixels.tolist() == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"imagej": True, "resolution": (2, 4), "metadata": {"unit": "micron"}}, (0.5, 0.25, "µm")),
        ({"ome": True, "metadata": {"PhysicalSizeX": 3, "PhysicalSizeY": 2}}, (3, 2, "µm")),
        ({"resolution": (254, 254), "resolutionunit": "inch"}, (0.1, 0.1, "mm")),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"resolution": (28.35, 28.35), "resolutionunit": "centimeter"}, None),
        ({"resolution": (2e4, 2e4), "resolutionunit": "centimeter"}, (0.5, 0.5, "µm")),
        (imagej(unit="\\u00B5m"), (0.5, 0.5, "µm")),
        (imagej(unit="Micrometers"), (0.5, 0.5, "µm")),
        (imagej(unit="\\u00C5"), (0.5, 0.5, "Å")),
        (imagej(unit="nm", yunit="um"), (0.5, 500, "nm")),
        (imagej(unit="pixels"), None),
        (printed(34682, "[Scan]\nPixelWidth=2.5e-007\nPixelHeight=5e-007\n"), (0.25, 0.5, "µm")),
        (printed(34118, "AP_IMAGE_PIXEL_SIZE\nImage Pixel Size = 4.5 nm\n"), (4.5, 4.5, "nm")),
        ({"description": "Aperio Image Library\n|AppMag = 20|MPP = 0.499"}, (0.499, 0.499, "µm")),
        ({}, None),
    ],
)
def test_pixel_size_comes_from_a_calibration_and_not_from_a_placeholder(noise, settings, expected):
    size = read_image(written(noise(4, 5), **settings)).pixel_size
    assert (size and (round(size.x, 9), round(size.y, 9), size.unit)) == expected


def test_each_image_of_an_ome_file_has_its_own_pixel_size(noise):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer, ome=True) as writer:
        for side in 0.25, 2:
            writer.write(noise(4, 5), metadata={"PhysicalSizeX": side, "PhysicalSizeY": side})
    assert [frame.pixel_size.x for frame in read_frames(buffer.getvalue())] == [0.25, 2]


def test_fijis_inverting_table_does_not_invert_a_mask():
    mask = np.uint8([[0, 255]])
    data = written(mask, photometric="miniswhite", description="ImageJ=1.54f\n", metadata=None)
    assert read_image(data).pixels.tolist() == mask.tolist()


def test_pages_of_different_sizes_are_all_frames(noise):
    data = encode_image([noise(4, 5), noise(6, 3, 3), noise(4, 5)], ".tif")
    assert [frame.pixels.shape for frame in read_frames(data)] == [(4, 5), (6, 3, 3), (4, 5)]


@pytest.mark.parametrize("settings", [{}, {"compression": "zlib"}, {"imagej": True}])
def test_a_cut_stack_is_refused_and_not_read_as_a_shorter_one(noise, settings):
    data = written(noise(6, 40, 40), **settings)
    with pytest.raises(SegmenterError, match="copy it again"):
        stack(data[: len(data) // 2])


def test_written_stacks_are_calibrated_for_fiji(noise):
    size = PixelSize(0.5, 0.25, "µm")
    data = encode_image([Image(page, pixel_size=size) for page in noise(3, 6, 7, 2)], ".tif")
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        assert (tiff.series[0].axes, tiff.imagej_metadata["unit"]) == ("ZCYX", "um")
        assert tiff.pages[0].resolution == (2, 4)
    assert read_image(data).pixel_size == size
