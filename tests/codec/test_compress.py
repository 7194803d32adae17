import io
import math

import numpy as np
import PIL.Image
import pytest
from segmenter_samples import sample_paths

from segmenter import Image, SegmenterError, compress, decompress, read_image
from segmenter.cluster import KMeans
from segmenter.codec import CompressOptions, codebook_of, decode, describe, encode, indices, subband
from segmenter.errors import Cancelled, UsageError
from segmenter.image import PixelSize
from segmenter.metrics import psnr
from segmenter.progress import Watcher, watching
from segmenter.threads import thread_limit

MODES = ("subband", "blocks", "palette")
every_mode = pytest.mark.parametrize("mode", MODES)


def jpeg_of(pixels, **settings):
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, "JPEG", optimize=True, **settings)
    return file.getvalue()


@pytest.mark.parametrize("mode", [*MODES, "auto"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("size", [(1, 1), (5, 7), (1, 70), (37, 2)])
def test_every_kind_of_picture_comes_back(photo, mode, dtype, channels, size):
    samples = np.dstack([photo, photo[::-1, :, 0]])[: size[0], : size[1], :channels]
    image = Image(samples.astype(dtype) * (np.iinfo(dtype).max // 255), has_alpha=channels % 2 == 0)
    result = decode(compress(image, mode=mode))
    assert (result.pixels.shape, result.pixels.dtype) == (image.pixels.shape, dtype)
    assert result.has_alpha == image.has_alpha
    assert psnr(image, result) > 33


@every_mode
def test_a_flat_picture_is_exact_and_tiny(mode):
    flat = np.full((200, 300, 3), (12, 200, 97), np.uint8)
    data = compress(flat, mode=mode)
    np.testing.assert_array_equal(decompress(data), flat)
    assert len(data) < 100


@every_mode
def test_the_profile_and_the_pixel_size_are_kept(photo, mode):
    size = PixelSize(0.1, 1 / 3, "µm")
    data = compress(Image(photo[:8, :8], icc_profile=b"a profile" * 50, pixel_size=size), mode=mode)
    assert (decode(data).icc_profile, decode(data).pixel_size) == (b"a profile" * 50, size)
    assert describe(data)["pixel_size"] == {"x": 0.1, "y": 1 / 3, "unit": "µm"}


@pytest.mark.parametrize("mode", [*MODES, "auto"])
@pytest.mark.parametrize("target", [{}, {"bpp": 2}, {"psnr": 28}], ids=str)
def test_the_picture_that_is_scored_is_what_the_file_decodes_to(photo, soft_disc, mode, target):
    for pixels in photo[:99, :75], np.dstack([photo[:48, :48], soft_disc[..., 3]]):
        result = encode(pixels, CompressOptions(mode=mode, **target))
        np.testing.assert_array_equal(result.picture.pixels, decompress(result.data), strict=True)
        assert result.data == compress(pixels, mode=mode, **target)


@pytest.mark.parametrize(
    "settings",
    [
        {"mode": "subband", "quality": 20},
        {"codes": 4},
        {"colors": 4},
        {"mode": "palette", "psnr": 25},
    ],
)
def test_clear_stays_clear_and_opaque_opaque_with_no_dark_fringe(soft_disc, settings):
    result = decompress(compress(soft_disc, **settings))
    for level in (0, 255):
        assert (result[..., 3][soft_disc[..., 3] == level] == level).all()
    assert np.abs(result[result[..., 3] > 0][:, :3] - [250, 160, 40]).max() < 25


@pytest.mark.parametrize("mode", ["subband", "blocks"])
def test_what_lies_under_clear_pixels_is_not_stored(photo, soft_disc, mode):
    hiding = soft_disc.copy()
    clear = soft_disc[..., 3] == 0
    hiding[clear, :3] = photo[:48, :48][clear]
    assert compress(hiding, mode=mode) == compress(soft_disc, mode=mode)


@every_mode
def test_a_faint_signal_in_16_bits_survives_the_defaults(photo, mode):
    faint = photo.astype(np.uint16) + 20_000
    assert psnr(faint, decompress(compress(faint, mode=mode)), data_range=255) > 29


@every_mode
def test_the_file_is_the_same_on_any_number_of_threads(photo, mode):
    large = np.tile(photo, (2, 2, 1))
    with thread_limit(1):
        alone = compress(large, mode=mode)
        picture = decompress(alone)
    with thread_limit(3):
        assert compress(large, mode=mode) == alone
        np.testing.assert_array_equal(decompress(alone), picture)


@every_mode
def test_the_work_can_be_cancelled(photo, mode):
    with watching(Watcher(cancelled=lambda: True)), pytest.raises(Cancelled):
        compress(photo, mode=mode)


class TestTargets:
    @every_mode
    @pytest.mark.parametrize("bpp", [0.3, 1.5])
    def test_a_rate_lands_within_2_percent_and_never_above(self, photo, mode, bpp):
        assert 0.98 * bpp <= describe(compress(photo, mode=mode, bpp=bpp))["bpp"] <= bpp

    @every_mode
    @pytest.mark.parametrize("decibels", [26, 32])
    def test_a_psnr_lands_within_a_tenth_and_never_below(self, photo, mode, decibels):
        reached = psnr(photo, decompress(compress(photo, mode=mode, psnr=decibels)))
        assert decibels <= reached <= decibels + 0.1

    @pytest.mark.parametrize("target", [{"bpp": 1}, {"psnr": 15}, {"size": "9MB"}], ids=str)
    def test_a_rehearsal_on_a_mosaic_leaves_two_trials_at_most(self, monkeypatch, target):
        noise, shapes = np.random.default_rng(0).integers(0, 256, (384, 384), np.uint8), []
        encode_samples = subband.encode_samples
        monkeypatch.setattr(subband, "_FEWEST_SQUARES", 1)
        monkeypatch.setattr(subband, "_SQUARES_TO_ONE", 4)
        monkeypatch.setattr(
            subband, "encode_samples", lambda s, *a: shapes.append(s.shape) or encode_samples(s, *a)
        )
        compress(noise, **target)
        assert 1 <= shapes.count((384, 384, 1)) <= 2 < len(shapes)

    def test_a_search_for_a_psnr_codes_only_the_indices_that_it_keeps(self, photo, monkeypatch):
        calls, code = [], indices.code_stripe
        monkeypatch.setattr(indices, "code_stripe", lambda *a: calls.append(1) or code(*a))
        compress(photo, mode="blocks", psnr=26)
        assert len(calls) == 1

    def test_a_size_counts_the_profile_too(self, photo):
        image = Image(photo, icc_profile=np.random.default_rng(0).bytes(900))
        assert 2940 <= len(compress(image, size="3kB")) <= 3000

    def test_16_bits_reach_a_psnr_that_8_cannot(self, photo):
        deep = (photo * 256.0 + np.random.default_rng(0).integers(0, 256, photo.shape)).astype("u2")
        assert 90 <= psnr(deep, decompress(compress(deep, psnr=90))) <= 90.1

    @every_mode
    def test_a_size_out_of_reach_names_one_that_is_not(self, photo, mode):
        with pytest.raises(
            SegmenterError, match=r"cannot fit in 9 bytes; the least .* \d+"
        ) as error:
            compress(photo, mode=mode, size=9)
        least = int(str(error.value).split(" is ")[1].split()[0])
        assert len(compress(photo, mode=mode, size=least)) <= least

    def test_a_psnr_out_of_reach_names_one_that_is_not(self, photo):
        with pytest.raises(SegmenterError, match="cannot reach 50 dB; the most") as error:
            compress(photo, codes=8, psnr=50)
        most = float(str(error.value).split()[-2])
        assert psnr(photo, decompress(compress(photo, codes=8, psnr=most))) >= most

    def test_more_bytes_than_are_needed_give_the_exact_picture_and_a_note(self, photo):
        result = encode(photo, CompressOptions(size="10MB"))
        assert result.figures["psnr"] == math.inf and "exact" in result.notes[0]

    @pytest.mark.parametrize("mode", ["subband", "blocks"])
    def test_a_higher_quality_is_larger_and_closer(self, photo, mode):
        results = [encode(photo, CompressOptions(mode=mode, quality=q)) for q in (0, 30, 55)]
        for name in ("bytes", "psnr"):
            assert np.diff([result.figures[name] for result in results]).min() > 0

    def test_size_is_for_the_eye_and_bpp_for_psnr_unless_told(self, photo):
        size = photo.size // 3 // 8
        assert compress(photo, size=size) == compress(photo, bpp=1, tune="eye")
        assert compress(photo, bpp=1) == compress(photo, size=size, tune="psnr")
        for_eye, for_psnr = (decompress(compress(photo, bpp=1, tune=t)) for t in ("eye", "psnr"))
        assert psnr(photo, for_psnr) > psnr(photo, for_eye)


class TestSubband:
    def test_it_matches_jpeg_in_two_thirds_of_the_bytes(self, photo):
        jpeg = jpeg_of(photo, quality=75)
        assert len(compress(photo, psnr=psnr(photo, jpeg))) < len(jpeg) * 2 / 3

    def test_no_seam_shows_between_stripes(self, photo):
        tall = np.vstack([photo, photo[::-1]] * 3)[40:]
        errors = ((decompress(compress(tall, bpp=0.5)) - tall.astype(float)) ** 2).mean(axis=(1, 2))
        seam = len(tall) // 2
        assert errors[seam - 4 : seam + 4].mean() < 1.2 * errors[seam - 324 : seam - 316].mean()

    def test_noise_at_the_finest_step_is_exact(self):
        noise = np.random.default_rng(0).integers(0, 2, (70, 90, 3), np.uint8) * 255
        np.testing.assert_array_equal(
            decompress(compress(noise, mode="subband", size="9MB")), noise
        )


class TestBlocks:
    @pytest.mark.parametrize("block", range(1, 9))
    def test_any_block_size_fits_an_odd_picture(self, photo, block):
        np.testing.assert_array_equal(
            decompress(compress(photo[:5, :7], block=block)), photo[:5, :7]
        )

    def test_the_error_is_that_of_k_means_and_the_rate_is_under_the_textbook_one(self, photo):
        grey = np.array(photo[..., 1])
        vectors = grey.reshape(80, 2, 96, 2).swapaxes(1, 2).reshape(-1, 4)
        error = KMeans(200, random_state=0).fit(vectors).inertia_ / grey.size
        figures = encode(grey, CompressOptions(mode="blocks")).figures
        assert figures["psnr"] == pytest.approx(10 * math.log10(255**2 / error), abs=0.1)
        assert figures["textbook_bpp"] == pytest.approx(1.91, abs=0.005)
        assert figures["bpp"] < figures["textbook_bpp"]

    def test_every_block_of_the_picture_is_its_nearest_code(self, photo):
        data = compress(photo, block=4, codes=16)
        codes = codebook_of(data).astype(float)
        blocks, found = (
            p.reshape(40, 4, 48, 4, 3).swapaxes(1, 2) for p in (photo, decompress(data))
        )
        least = ((blocks[:, :, None] - codes) ** 2).sum(axis=(3, 4, 5)).min(axis=2)
        np.testing.assert_array_equal(
            ((blocks - found.astype(float)) ** 2).sum(axis=(2, 3, 4)), least
        )

    def test_one_odd_block_in_a_large_flat_picture_gets_a_code(self):
        flat = np.zeros((400, 400), np.uint8)
        flat[0, 2] = 255
        np.testing.assert_array_equal(decompress(compress(flat, codes=2)), flat)

    def test_a_tree_search_loses_little(self, photo):
        full, tree = (decompress(compress(photo, codes=256, search=s)) for s in ("full", "tree"))
        assert 0 < psnr(photo, full) - psnr(photo, tree) < 0.7

    def test_pricing_bits_beats_a_smaller_codebook_of_the_same_rate(self):
        photo = read_image(sample_paths()["camera"]).pixels
        plain = encode(photo, CompressOptions(codes=32)).figures
        assert (
            encode(photo, CompressOptions(mode="blocks", size=plain["bytes"])).figures["psnr"]
            > plain["psnr"]
        )

    def test_the_largest_codebook_works(self, photo):
        data = compress(photo, codes=4096, search="full")
        assert describe(data)["codes"] > 4000 and psnr(photo, decompress(data)) > 42


class TestPaletteAndAuto:
    def test_a_graphic_is_exact_and_smaller_than_its_png(self, graphic):
        data, png = compress(graphic), io.BytesIO()
        PIL.Image.fromarray(graphic).quantize(5).save(png, "PNG", optimize=True)
        assert describe(data)["mode"] == "palette" and len(data) < 0.75 * png.tell()
        np.testing.assert_array_equal(decompress(data), graphic)

    def test_thousands_of_colours_are_exact_and_more_are_reduced(self, photo):
        np.testing.assert_array_equal(
            decompress(compress(photo[:60, :60], mode="palette")), photo[:60, :60]
        )
        assert describe(compress(photo, mode="palette"))["codes"] == 256
        assert describe(compress(photo, colors=16))["codes"] == 16

    def test_a_map_of_several_stripes_comes_back(self, graphic, monkeypatch):
        monkeypatch.setattr(indices, "_STRIPE_PIXELS", 3000)
        np.testing.assert_array_equal(decompress(compress(graphic, mode="palette")), graphic)

    def test_photos_go_to_subband_even_in_grey(self, photo):
        assert {describe(compress(p))["mode"] for p in (photo, photo[..., 0])} == {"subband"}

    @pytest.mark.parametrize("size", [150, 400])
    def test_under_the_exact_size_auto_is_as_good_as_either_mode(self, graphic, size):
        modes = ("auto", "subband", "palette")
        auto, *others = (
            psnr(graphic, decompress(compress(graphic, mode=m, size=size))) for m in modes
        )
        assert auto == max(others)

    def test_a_jpeg_that_is_passed_decoded_keeps_its_budget(self, photo):
        jpeg = jpeg_of(photo, quality=30)
        assert encode(jpeg, CompressOptions(), decoded=read_image(jpeg)).data == compress(jpeg)

    @pytest.mark.parametrize("quality", [30, 75, 95])
    def test_a_jpeg_comes_out_smaller_and_alike(self, photo, quality):
        jpeg = jpeg_of(photo, quality=quality)
        data = compress(jpeg)
        assert len(data) <= 0.8 * len(jpeg) and psnr(jpeg, decompress(data)) > 33


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bpp": 1, "psnr": 30}, "give only one"),
        ({"mode": "subband", "codes": 9}, "codes is for mode blocks"),
        ({"codes": 9, "colors": 9}, "colors is for mode palette"),
        ({"block": 9}, "from 1 to 8"),
        ({"code": 9}, "did you mean 'codes'"),
    ],
)
def test_wrong_settings_are_named(photo, settings, message):
    with pytest.raises(UsageError, match=message):
        compress(photo, **settings)


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (np.zeros((4, 4), np.float32), "floating-point"),
        (np.zeros((4, 4, 5), np.uint8), "5 channels"),
        (np.zeros((1, 300_000), np.uint8), "sides of up to 262,144"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(pixels, message):
    with pytest.raises(SegmenterError, match=message):
        compress(pixels)
