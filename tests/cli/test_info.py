import json

import numpy as np

import segmenter
from segmenter.cli import main
from segmenter.image import Image, PixelSize


def test_a_micrograph_shows_its_channels_depth_and_scale(tmp_path, capsys):
    image = Image(np.zeros((4, 6, 5), np.uint16), pixel_size=PixelSize(0.5, 0.5, "µm"))
    segmenter.write_image(tmp_path / "a.tif", image)
    assert main(["info", str(tmp_path / "a.tif")]) == 0
    printed = capsys.readouterr().out
    assert all(fact in printed for fact in ("6 x 4", "5 channels, 16 bits", "0.5 x 0.5 µm"))


def test_an_svq_file_shows_its_true_and_its_textbook_rate(tmp_path, capsys):
    pixels = np.random.default_rng(0).integers(0, 256, (32, 32), np.uint8)
    data = segmenter.compress(pixels, mode="blocks", block=2, codes=4)
    (tmp_path / "a.svq").write_bytes(data)
    main(["info", str(tmp_path / "a.svq")])
    printed = capsys.readouterr().out
    assert f"{8 * len(data) / 1024:.3f} bits per pixel" in printed
    assert "0.50 bits per pixel" in printed


def test_a_cut_file_is_named_though_its_header_is_sound(tmp_path, capsys):
    pixels = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    segmenter.write_image(tmp_path / "a.jpg", pixels)
    (tmp_path / "b.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:1500])
    assert main(["info", str(tmp_path), "--json"]) == 1
    whole, cut = map(json.loads, capsys.readouterr().out.splitlines())
    assert (whole["format"], whole["width"]) == ("JPEG", 64)
    assert cut["error"] == "the file ends early; copy it again"
