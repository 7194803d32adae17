"""What the commands that take files and folders share."""

import csv
import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from segmenter.cli import main

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/été").mkdir(parents=True)
    PIL.Image.fromarray(PIXELS).save("in/a.png")
    PIL.Image.fromarray(PIXELS[::-1]).save("in/été/写真 1.png")


def json_lines(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        ("segment -m kmeans", ".labels.png"),
        ("quantize", ".png"),
        ("compress --mode blocks", ".svq"),
    ],
)
def test_a_folder_is_done_past_its_bad_files(command, suffix, capsys):
    Path("in/empty.png").touch()
    Path("in/cut.png").write_bytes(Path("in/a.png").read_bytes()[:900])
    assert main([*command.split(), "in", "-o", "out", "--json"]) == 1
    printed = capsys.readouterr()
    records = {Path(r["input"]).name: r for r in map(json.loads, printed.out.splitlines())}
    assert {name: record["status"] for name, record in records.items()} == {
        "a.png": "done",
        "写真 1.png": "done",
        "empty.png": "failed",
        "cut.png": "failed",
    }
    assert records["empty.png"]["error"] == "the file is empty; copy it again"
    assert f"error: {Path('in/cut.png')}: the " in printed.err
    assert Path(f"out/été/写真 1{suffix}").exists()
    assert not [*Path("out").glob("cut*"), *Path("out").glob("empty*")]


def test_the_table_of_a_segmentation_has_a_row_for_each_image_and_class():
    assert main(["segment", "in", "-k", "3", "--shared", "--rename", "1==1+1", "-q"]) == 0
    with Path("in-segmented/segment-results.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["file"] for row in rows] == 3 * ["a.png"] + 3 * ["été/写真 1.png"]
    assert [row["name"] for row in rows[:2]] == ["'=1+1", "class 2"]
    assert sum(int(row["pixels"]) for row in rows) == 2 * 24 * 32


def test_a_folder_run_prints_a_line_a_file_and_a_total_and_a_rerun_only_the_total(capsys):
    main(["quantize", "in"])
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 3
    assert lines[-1].startswith("Total: 2 done, in ")
    main(["quantize", "in"])
    assert capsys.readouterr().out.startswith("Total: 2 up to date, in ")
    main(["quantize", "in", "--force", "--quiet"])
    assert capsys.readouterr() == ("", "")


def test_flags_and_inputs_mix_in_any_order(capsys):
    PIL.Image.fromarray(PIXELS).save("-b.png")
    main(["quantize", "in/a.png", "--json", "in/été/写真 1.png", "--dry-run"])
    assert len(json_lines(capsys)) == 2
    main(["quantize", "--json", "--dry-run", "--", "-b.png"])
    assert json_lines(capsys) == [
        {"input": "-b.png", "status": "due", "outputs": ["-b-quantized.png"]}
    ]


def test_a_saved_recipe_gives_the_same_result_and_flags_override_it(capsys):
    main(["quantize", "in/a.png", "--colors", "5", "--save-recipe", "r.json", "-o", "first.png"])
    main(["quantize", "in/a.png", "--recipe", "r.json", "-o", "second.png"])
    assert Path("second.png").read_bytes() == Path("first.png").read_bytes()
    main(["quantize", "in/a.png", "--recipe", "r.json", "--colors", "3", "-o", "third.png"])
    assert len(PIL.Image.open("third.png").getcolors()) == 3
    assert main(["segment", "in/a.png", "--recipe", "r.json"]) == 2
    assert "it is a recipe for `segmenter quantize`" in capsys.readouterr().err


def test_saving_a_recipe_replaces_nothing_but_a_recipe():
    before = Path("in/a.png").read_bytes()
    assert main(["quantize", "--save-recipe", "in/a.png"]) == 2
    assert Path("in/a.png").read_bytes() == before
    assert [main(["quantize", "--save-recipe", "r.json"]) for _ in range(2)] == [0, 0]


def test_a_stream_gives_the_bytes_that_a_file_does(capsysbinary, monkeypatch):
    main(["quantize", "in/a.png", "--colors", "4", "-o", "b.png", "-q"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("in/a.png").read_bytes())))
    assert main(["quantize", "-", "--colors", "4"]) == 0
    printed = capsysbinary.readouterr()
    assert printed.out == Path("b.png").read_bytes()
    assert printed.err.startswith(b"stdin -> stdout: ")


def test_an_image_sent_to_a_closed_pipe_ends_quietly(monkeypatch, capsys):
    reader, writer = os.pipe()
    os.close(reader)
    with io.TextIOWrapper(io.FileIO(writer, "w")) as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert main(["quantize", "in/a.png", "-o", "-", "-q"]) == 0
    assert capsys.readouterr().err == ""


def test_the_pixel_limit_is_raised_by_its_flag(capsys):
    assert main(["quantize", "in/a.png", "--max-pixels", "700"]) == 1
    assert "raise it with --max-pixels" in capsys.readouterr().err
    assert main(["quantize", "in/a.png", "--max-pixels", "1e3"]) == 0


def test_restoring_a_file_does_not_replace_its_original():
    before = Path("in/a.png").read_bytes()
    main(["compress", "in/a.png", "--mode", "blocks"])
    assert main(["decompress", "in/a.svq", "--force"]) == 0
    assert Path("in/a.png").read_bytes() == before
    assert PIL.Image.open("in/a-decompressed.png").size == (32, 24)


def test_wildcards_that_the_shell_left_are_filled_in(capsys):
    main(["quantize", "in/*.png", "in/*.nothing", "--dry-run", "--json"])
    assert [(Path(line["input"]).name, line["status"]) for line in json_lines(capsys)] == [
        ("*.nothing", "failed"),
        ("a.png", "due"),
    ]
