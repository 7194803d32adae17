import io
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import pytest

from segmenter.errors import SegmenterError, UsageError
from segmenter.image import (
    Image,
    PixelSize,
    encode_image,
    png,
    probe_image,
    read_frames,
    read_image,
    splicing,
    write_image,
)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("kind", png.FILTERS)
@pytest.mark.parametrize("piece_bytes", [20, 10_000])
def test_png_is_exact_under_every_filter(noise, monkeypatch, dtype, channels, kind, piece_bytes):
    monkeypatch.setattr(png, "_PIECE_BYTES", piece_bytes)
    monkeypatch.setattr(png, "best_filter", lambda samples: (kind, 1))
    monkeypatch.setattr("segmenter.image.model._STRIP_PIXELS", 30)
    image = Image(noise(9, 7, channels, dtype=dtype), has_alpha=channels % 2 == 0)
    assert np.array_equal(read_image(encode_image(image)).pixels, image.pixels)


@pytest.mark.parametrize("level", [0, 1, 5, 12])
def test_spliced_streams_inflate_to_their_parts(level):
    """Among these are stored, fixed and dynamic blocks, and an end at every bit of a byte."""
    rng = np.random.default_rng(level)
    skewed = rng.geometric(0.3, 70_000).astype(np.uint8).tobytes()
    far_copies = b"".join(skewed[at:][: rng.integers(300)] for at in rng.integers(30_000, size=400))
    parts = [b"ab" * count for count in range(60)] + [skewed[:size] for size in range(500, 520)]
    parts += [rng.bytes(70_000) + skewed + far_copies + rng.bytes(9000), far_copies, bytes(9000)]
    streams = [imagecodecs.deflate_encode(part, level=level) for part in parts]
    pieces = list(map(splicing.open_ended, streams, map(len, parts)))
    assert zlib.decompress(splicing.join(pieces)) == b"".join(parts)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize(
    ("channels", "has_alpha"), [(1, False), (2, True), (3, False), (4, False), (4, True), (6, True)]
)
@pytest.mark.parametrize("pages", [1, 3])
def test_tiff_holds_any_image_exactly(noise, dtype, channels, has_alpha, pages):
    images = [Image(p, has_alpha=has_alpha) for p in noise(pages, 9, 7, channels, dtype=dtype)]
    for image, back in zip(images, read_frames(encode_image(images, ".tif")), strict=True):
        assert np.array_equal(back.pixels, image.pixels)
        assert back.has_alpha == has_alpha


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".webp"])
def test_the_profile_is_written(noise, display_p3, suffix):
    data = encode_image(Image(noise(4, 4, 3), icc_profile=display_p3), suffix)
    assert PIL.Image.open(io.BytesIO(data)).info["icc_profile"] == display_p3


@pytest.mark.parametrize(
    ("suffix", "dtype"), [(".png", np.uint8), (".png", np.uint16), (".webp", np.uint8)]
)
def test_animations_keep_frames_timing_and_plays(noise, suffix, dtype):
    arrays = noise(2, 5, 6, 3, dtype=dtype)
    frames = [Image(arrays[0], duration=40), Image(arrays[1], duration=70_000)]
    data = encode_image(frames, suffix, plays=3)
    assert np.array_equal([frame.colour for frame in read_frames(data)], arrays)
    assert [frame.duration for frame in read_frames(data)] == [40, 70_000]
    assert probe_image(data).plays == 3


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (PixelSize(0.325, 0.65, "µm"), PixelSize(0.325, 0.65, "µm")),
        (PixelSize(40, 40, "nm"), PixelSize(0.04, 0.04, "µm")),
        (PixelSize(10, 10, "m"), PixelSize(10, 10, "m")),
        (PixelSize(2, 3, "um"), PixelSize(2, 3, "µm")),
        (PixelSize(2, 2, "cubits"), None),
    ],
)
def test_png_holds_a_pixel_size_that_is_a_length(noise, display_p3, written, read):
    data = encode_image(Image(noise(4, 4, 3), pixel_size=written, icc_profile=display_p3))
    assert read_image(data).pixel_size == probe_image(data).pixel_size == read


@pytest.mark.parametrize("side", [1, 2.54 / 72, 2.54 / 96])
def test_a_tiff_with_alpha_keeps_a_size_that_looks_like_a_placeholder(noise, side):
    image = Image(noise(4, 4, 4), has_alpha=True, pixel_size=PixelSize(side, 2 * side, "cm"))
    size = read_image(encode_image(image, ".tif")).pixel_size
    assert (size.x, size.y, size.unit) == (pytest.approx(side), pytest.approx(2 * side), "cm")


def test_a_pixel_size_that_cannot_be_stored_is_refused(noise):
    with pytest.raises(SegmenterError, match="positive and finite"):
        PixelSize(1, 0, "m")
    with pytest.raises(SegmenterError, match="another unit"):
        encode_image(Image(noise(4, 4), pixel_size=PixelSize(2e-10, 2e-10, "m")), ".tif")


def test_a_png_keeps_a_profile_of_megabytes(noise, display_p3):
    profile = display_p3 + bytes(9_000_000)
    assert (
        read_image(encode_image(Image(noise(4, 4, 3), icc_profile=profile))).icc_profile == profile
    )


def test_a_format_without_alpha_shows_clear_pixels_as_white():
    assert (read_image(encode_image(np.zeros((8, 8, 4), np.uint8), ".jpg")).pixels == 255).all()


def test_a_refused_write_leaves_the_old_file(noise, tmp_path):
    path = tmp_path / "a.jpg"
    path.write_bytes(b"old")
    with pytest.raises(SegmenterError, match=r"a\.jpg: JPEG cannot hold 2 frames"):
        write_image(path, list(noise(2, 4, 5)))
    with pytest.raises(UsageError, match=r"use \.png"):
        write_image(tmp_path / "a.xyz", noise(4, 5))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
