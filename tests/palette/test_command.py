import json

import numpy as np
import PIL.Image
import pytest

from segmenter import write_image
from segmenter.cli import main
from segmenter.palette import read_palette


@pytest.fixture
def folder(tmp_path, photo):
    for name, part in zip(("a.png", "b.tif", "deep/c.png"), np.array_split(photo, 3), strict=True):
        write_image(tmp_path / "in" / name, part)
    return tmp_path / "in"


def run(*arguments):
    return main(["quantize", *map(str, arguments)])


def test_one_file_gets_a_neighbour_and_a_line_of_figures(folder, capsys):
    assert run(folder / "a.png", "--colors", 16) == 0
    assert PIL.Image.open(folder / "a-quantized.png").mode == "P"
    line = capsys.readouterr().out
    assert all(word in line for word in ("kB ->", "16 colours", "PSNR", "SSIM"))


def test_the_extension_chooses_the_format_and_the_palette_is_exported(folder, tmp_path):
    assert (
        run(
            folder / "a.png",
            "-o",
            tmp_path / "x.gif",
            "--colors",
            5,
            "--save-palette",
            tmp_path / "p.gpl",
        )
        == 0
    )
    assert PIL.Image.open(tmp_path / "x.gif").format == "GIF"
    assert len(read_palette(tmp_path / "p.gpl")) == 5


def test_a_folder_is_written_in_the_named_format(folder, tmp_path):
    assert run(folder, "-o", tmp_path / "out", "--format", "webp", "--jobs", 1) == 0
    assert PIL.Image.open(tmp_path / "out/deep/c.webp").format == "WEBP"
    assert run(folder / "a.png", "-o", tmp_path / "x.gif", "--format", "webp") == 2


def test_a_kept_jpeg_stays_a_jpeg_and_the_record_says_so(tmp_path, photo, saved, capsys):
    (tmp_path / "a.jpg").write_bytes(saved(photo, "JPEG"))
    assert run(tmp_path / "a.jpg", "--json") == 0
    record = json.loads(capsys.readouterr().out)
    assert record["kept"]
    assert record["outputs"] == [str(tmp_path / "a-quantized.jpg")]


def test_a_shared_palette_is_in_every_file_whatever_the_order_and_the_jobs(folder, tmp_path):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    settings = "--shared", "--colors", 12, "--save", "json"
    assert run(*files, "-o", tmp_path / "one", "--jobs", 1, *settings) == 0
    assert run(*files[::-1], "-o", tmp_path / "two", "--jobs", 2, *settings) == 0
    (exported,) = (tmp_path / "one").glob("*.json")
    outputs = list((tmp_path / "one").glob("*.png"))
    assert len(outputs) == 3
    for path in outputs:
        assert PIL.Image.open(path).getpalette() == read_palette(exported)[:, :3].ravel().tolist()
        assert path.read_bytes() == (tmp_path / "two" / path.name).read_bytes()


def test_a_wrong_palette_stops_the_run_before_any_file(folder, tmp_path, capsys):
    assert run(folder, "-o", tmp_path / "out", "--palette", "ff0000,nope") == 2
    assert "'nope'" in capsys.readouterr().err
    assert not list(tmp_path.glob("out/*.png"))
