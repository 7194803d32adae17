import json

import numpy as np
import PIL.Image
import pytest
from segmenter_samples import sample_paths

import segmenter
from segmenter.cli import main


@pytest.fixture
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pixels = segmenter.read_image(sample_paths()["astronaut"]).pixels[100:164, 200:280]
    segmenter.write_image("a.png", pixels)
    return pixels


def test_blocks_print_both_rates_and_decompress_spares_the_original(photo, capsys):
    assert main(["compress", "a.png", "--mode", "blocks", "--block", "2", "--codes", "4"]) == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("bytes", "ratio", "0.50 bits", "bpp", "PSNR", "SSIM"))
    assert main(["decompress", "a.svq"]) == 0
    np.testing.assert_array_equal(segmenter.read_image("a.png").pixels, photo)
    restored = segmenter.read_image("a-decompressed.png").pixels
    np.testing.assert_array_equal(restored, segmenter.decompress("a.svq"))


def test_the_figures_are_those_of_the_file(photo, tmp_path, capsys):
    assert main(["compress", "a.png", "--bpp", "1", "--json", "--report"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["bytes"] == (tmp_path / "a.svq").stat().st_size
    assert figures["psnr"] == pytest.approx(
        segmenter.metrics.psnr(photo, segmenter.decompress("a.svq"))
    )
    assert b"AVIF" in (tmp_path / "a.report.html").read_bytes()


def test_a_folder_goes_on_past_a_damaged_file_which_gets_one_line(photo, tmp_path, capsys):
    data = segmenter.compress(photo)
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "cut.svq").write_bytes(data[:-9])
    (tmp_path / "in" / "whole.svq").write_bytes(data)
    assert main(["decompress", "in", "-o", "out", "--jobs", "1", "--quiet"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.count("cut.svq") == 1 and "damaged" in line
    assert [path.name for path in (tmp_path / "out").glob("*.png")] == ["whole.png"]


def test_a_target_out_of_reach_writes_nothing(photo, tmp_path, capsys):
    assert main(["compress", "a.png", "--size", "5"]) == 1
    assert "the least" in capsys.readouterr().err and not (tmp_path / "a.svq").exists()


def test_two_targets_are_wrong_usage(photo):
    assert main(["compress", "a.png", "--size", "5kB", "--psnr", "30"]) == 2


def test_a_photo_is_turned_upright_and_loses_its_location(photo, tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825)[18] = "somewhere"
    PIL.Image.fromarray(photo).save("b.jpg", exif=exif)
    assert main(["compress", "b.jpg"]) == 0
    assert segmenter.decompress("b.svq").shape == (80, 64, 3)
    assert b"somewhere" not in (tmp_path / "b.svq").read_bytes()
