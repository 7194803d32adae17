import importlib
import json
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import PIL.PngImagePlugin
import pytest

from segmenter import SegmenterError
from segmenter.image import (
    as_image,
    encode_image,
    png,
    preview,
    probe_image,
    read_frames,
    read_image,
)

HERE = Path(__file__).parent


def assert_probe_agrees(source):
    image, info = read_image(source), probe_image(source)
    assert (info.height, info.width, info.channels) == image.samples.shape
    assert (info.dtype, info.has_alpha) == (image.pixels.dtype, image.has_alpha)


@pytest.fixture(params=["by libpng", "by the kernel"])
def either_png_reader(request, monkeypatch):
    importlib.import_module("numba")
    monkeypatch.setattr(png, "_FEW_PIXELS", 0 if request.param == "by the kernel" else sys.maxsize)


@pytest.mark.usefixtures("either_png_reader")
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(9, 1), (1, 9, 2), (21, 37, 3), (21, 3, 4)])
def test_png_is_read_under_each_of_the_five_filters(noise, dtype, shape):
    pixels = noise(*shape, dtype=dtype)
    for kind in "none", "sub", "up", "avg", "paeth", "all":
        for values in pixels, pixels % 3:  # few levels make ties
            data = imagecodecs.png_encode(values, filter=imagecodecs.PNG.FILTER[kind.upper()])
            assert np.array_equal(read_image(data).pixels, values)


@pytest.mark.usefixtures("either_png_reader")
@pytest.mark.parametrize("rows", [bytes(19), b"\5" + bytes(19)], ids=["short", "sixth filter"])
def test_a_png_with_sound_checksums_and_wrong_rows_is_refused(rows):
    data = png.assemble_png((4, 4), 8, 0, [((0, 0, 4, 4), imagecodecs.deflate_encode(rows))])
    with pytest.raises(SegmenterError, match="damaged"):
        read_image(data)


@pytest.mark.usefixtures("either_png_reader")
@pytest.mark.parametrize(
    "order",
    ["IHDR IDAT tIME IDAT", "IHDR IHDR IDAT IDAT", "IHDR ODDS IDAT IDAT", "IHDR narrow IDAT"],
)
def test_a_png_with_unsound_chunks_is_refused(noise, order):
    stream = zlib.compress((b"\0" + noise(999).tobytes()) * 50)
    halves = iter([stream[:50], stream[50:]])
    data = png.PNG_SIGNATURE
    for kind in *order.encode().split(), b"IEND":
        body = struct.pack(">IIB4x", 999, 50, 8) if kind == b"IHDR" else b""
        if kind == b"narrow":  # it claims a window of 256 bytes
            kind, body = b"IDAT", b"\x08\x1d" + next(halves)[2:]
        elif kind == b"IDAT":
            body = next(halves)
        data += b"".join(png.chunk(kind, body))
    with pytest.raises(SegmenterError, match="damaged"):
        read_image(data)


def test_a_png_too_long_for_libpng_is_read_though_numba_is_not_loaded(noise, monkeypatch):
    pixels = noise(1, 1_000_001)
    monkeypatch.setattr(png, "sys", SimpleNamespace(modules={}))
    assert np.array_equal(read_image(encode_image(pixels)).pixels, pixels)


@pytest.mark.parametrize("frames", [1, 2])
def test_no_text_in_a_png_changes_its_picture(noise, saved, frames):
    texts, pixels = PIL.PngImagePlugin.PngInfo(), noise(frames, 5, 5, 3)
    texts.add_itxt("XML:com.adobe.xmp", "x" * 2_000_000, zip=True)
    for name in "gamma", "transparency", "default_image":
        texts.add_text(name, "1")
    others = [PIL.Image.fromarray(frame) for frame in pixels[1:]]
    data = saved(pixels[0], "PNG", pnginfo=texts, save_all=True, append_images=others)
    assert np.array_equal([frame.pixels for frame in read_frames(data)], pixels)
    assert_probe_agrees(data)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_a_pixel_size_turns_with_its_picture(noise, saved, format):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    data = saved(noise(3, 5), format, exif=exif, dpi=(12.7, 6.35))
    if format == "PNG":
        data = b"".join([data[:33], *png.chunk(b"sCAL", b"\1%g\0%g" % (0.002, 0.004)), data[33:]])
    for found in read_image(data), probe_image(data):
        size = found.pixel_size
        assert (found.width, size.x, size.y) == pytest.approx((3, 4, 2))


@pytest.mark.usefixtures("either_png_reader")
def test_pngsuite_reads_to_its_values_and_its_damaged_files_are_refused(data_folder, capfd):
    paths = sorted((data_folder / "pngsuite" / "png").glob("*.png"))
    assert len(paths) > 170
    for path in paths:
        if path.name.startswith("x"):
            with pytest.raises(SegmenterError, match=path.name):
                read_image(path)
            continue
        image = read_image(path)
        values = json.loads((data_folder / "pngsuite" / "json" / f"{path.stem}.json").read_text())
        expected = np.reshape(values, (image.height, image.width, 4))
        assert (image.colour == expected[..., :3]).all(), path.name
        assert (expected[..., 3] == (image.alpha if image.has_alpha else image.peak)).all()
        assert_probe_agrees(path)
    assert capfd.readouterr().err == ""


def test_the_eight_orientation_files_come_out_alike(data_folder):
    first, *others = (read_image(p).pixels for p in sorted(data_folder.glob("orientation/*.jpg")))
    assert len(others) == 7
    assert all(np.abs(other.astype(int) - first).mean() < 5 for other in others)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["PNG", "JPEG", "WebP", "TIFF", "AVIF"])
def test_orientation_is_applied_as_pillow_applies_it(noise, saved, tmp_path, format, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / "turned"
    path.write_bytes(saved(noise(6, 10, 3), format, exif=exif))
    assert np.array_equal(
        read_image(path).pixels, PIL.ImageOps.exif_transpose(PIL.Image.open(path))
    )
    assert_probe_agrees(path)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "BMP", "WebP"])
def test_a_file_is_read_as_what_it_is_whatever_its_name(noise, saved, tmp_path, format):
    path = tmp_path / "写真 é.JPG"
    path.write_bytes(saved(noise(90, 70, 3), format, lossless=True))
    assert np.array_equal(read_image(path).pixels, noise(90, 70, 3))
    assert probe_image(path).format == format


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk_arrives_as_rgb(saved, format):
    pixels = read_image(saved(PIL.Image.new("CMYK", (8, 8), (0, 255, 255, 0)), format)).pixels
    assert np.abs(pixels.astype(int) - (255, 0, 0)).max() <= 2


def test_heic_comes_upright_and_at_its_own_depth():
    turned, deep = read_image(HERE / "turned.heic"), read_image(HERE / "ten_bits.heic")
    assert turned.pixels.shape == (96, 64, 3)
    assert np.allclose(turned.pixels[[5, 90], 30], [(200, 40, 40), (40, 40, 200)], atol=6)
    assert np.allclose(deep.pixels[30, [5, 90]] / 257, [(200, 40, 40), (40, 40, 200)], atol=6)
    assert_probe_agrees(HERE / "turned.heic")
    assert_probe_agrees(HERE / "ten_bits.heic")


def test_ten_bit_avif_fills_sixteen_bits():
    data = imagecodecs.avif_encode(np.full((16, 16, 3), 1023, np.uint16), 100, bitspersample=10)
    assert (read_image(data).pixels == 65535).all()
    assert_probe_agrees(data)


def test_a_profile_is_kept_and_previews_apply_it(saved, display_p3):
    image = read_image(
        saved(np.full((2, 2, 3), (200, 80, 60), np.uint8), "PNG", icc_profile=display_p3)
    )
    assert image.icc_profile == display_p3
    assert image.pixels[0, 0].tolist() == [200, 80, 60]
    assert np.allclose(preview(image)[0, 0], (216, 69, 50), atol=2)


@pytest.mark.parametrize("shape", [(2, 2), (2, 2, 3)])
def test_a_png_that_states_linear_light_is_shown_brighter(saved, shape):
    chunks = PIL.PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    image = read_image(saved(np.full(shape, 55, np.uint8), "PNG", pnginfo=chunks))
    assert (image.pixels == 55).all()
    assert np.allclose(preview(image), 128, atol=2)


@pytest.mark.parametrize("format", ["PNG", "GIF", "WebP"])
def test_animations_give_every_frame_with_its_timing(saved, format):
    first, *rest = (PIL.Image.new("RGB", (8, 8), (level, 0, 9)) for level in (10, 120, 240))
    data = saved(first, format, append_images=rest, duration=[50, 100, 300], loop=0, lossless=True)
    frames = list(read_frames(data))
    assert [(f.pixels[0, 0, 0], f.duration) for f in frames] == [(10, 50), (120, 100), (240, 300)]
    assert probe_image(data).frame_count == read_image(data).frame_count == 3


def test_no_job_takes_the_first_frame_unless_it_was_chosen(noise):
    data = encode_image(list(noise(3, 4, 5)), ".tif")
    for source in (data, read_image(data)):
        with pytest.raises(SegmenterError, match="3 frames"):
            as_image(source)
    assert np.array_equal(as_image(read_image(data, frame=2)).pixels, noise(3, 4, 5)[2])


def test_a_huge_file_is_refused_from_its_header():
    data = png.assemble_png((100_000, 100_000), 8, 0, [((0, 0, 1, 1), b"x")])
    with pytest.raises(SegmenterError, match=r"limit of 500 megapixels.*--max-pixels"):
        read_image(data)
    assert probe_image(data).width == 100_000


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "GIF", "BMP", "WebP", "AVIF"])
@pytest.mark.parametrize("share", [0, 0.001, 0.6])
def test_a_cut_file_gets_one_line_that_names_it(noise, saved, tmp_path, format, share):
    data = saved(noise(80, 80, 3), format)
    (tmp_path / "cut").write_bytes(data[: int(share * len(data))])
    with pytest.raises(SegmenterError, match=r"^\S*cut: [^\n]+; [^\n]+$"):
        read_image(tmp_path / "cut")


def test_a_flipped_bit_in_a_large_png_is_noticed(noise):
    data = bytearray(encode_image(noise(100, 100, 3)))
    (size,) = struct.unpack_from(">I", data, 33)
    data[33 + 8 + size] ^= 1  # the checksum of the picture's chunk
    with pytest.raises(SegmenterError, match="damaged"):
        read_image(bytes(data))


@pytest.mark.parametrize(
    ("array", "dtype"),
    [([[0, 255]], "uint8"), ([[0, 256]], "uint16"), ([[-1, 5]], "float32"), ([[0.5]], "float32")],
)
def test_arrays_take_the_least_depth_that_holds_them(array, dtype):
    pixels = as_image(np.array(array)).pixels
    assert (pixels.dtype, pixels.tolist()) == (dtype, array)


def test_reading_and_writing_a_small_picture_import_no_numba():
    script = """
import sys, numpy
from segmenter.image import encode_image, preview, read_image
for suffix in ".png", ".tif", ".jpg":
    preview(read_image(encode_image(numpy.eye(3), suffix)))
sys.exit("numba" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
