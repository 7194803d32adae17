import json
import math
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import segmenter
from segmenter.cli import main

PIXELS = np.random.default_rng(0).integers(0, 200, (16, 16, 3), np.uint8)


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(a, b):
        status = main(["compare", a, b, "--json"])
        return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def save(path, *frames):
    Path(path).parent.mkdir(exist_ok=True)
    first, *rest = map(PIL.Image.fromarray, frames)
    first.save(path, save_all=bool(rest), append_images=rest)


def test_an_even_error_has_the_psnr_of_the_formula(compare):
    save("a.png", PIXELS)
    save("b.bmp", PIXELS + 5)
    _, (scores,) = compare("a.png", "b.bmp")
    assert scores["psnr"] == pytest.approx(20 * math.log10(255 / 5))
    assert compare("a.png", "a.png")[1][0]["identical"]


def test_an_svq_file_is_scored_by_its_picture(compare):
    save("a.png", PIXELS)
    Path("a.svq").write_bytes(segmenter.compress(PIXELS, mode="blocks", codes=8))
    expected = segmenter.metrics.psnr(PIXELS, segmenter.decompress("a.svq"))
    assert compare("a.png", "a.svq")[1][0]["psnr"] == pytest.approx(expected)


def test_every_frame_counts(compare):
    save("a.tif", PIXELS, PIXELS)
    save("b.tif", PIXELS, PIXELS + 2)
    save("c.tif", PIXELS)
    assert compare("a.tif", "b.tif")[1][0]["psnr"] == pytest.approx(10 * math.log10(255**2 / 2))
    assert compare("a.tif", "c.tif")[1][0]["error"] == "c.tif has another number of frames"


def test_folders_are_paired_by_name_and_the_unpaired_are_named(compare):
    for name in ("a/1.bmp", "b/1.png", "a/2.png", "a/3.png"):
        save(name, PIXELS)
    save("b/3.png", PIXELS[:8])
    status, (paired, missing, smaller) = compare("a", "b")
    assert (status, paired["copy"]) == (1, str(Path("b/1.png")))
    assert missing["error"] == "b has no file of that name"
    assert "3.png" in smaller["error"]
