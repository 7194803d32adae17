"""What may be replaced, and what is left when writing goes wrong."""

import os
import shutil
from pathlib import Path

import pytest

from segmenter.batch import manifest
from segmenter.errors import SegmenterError


@pytest.mark.parametrize("source", ["in", "in/a.png"])
def test_a_file_that_we_did_not_write_is_replaced_only_by_force(make, run, source):
    make({"in/a.png": "a", "out/a.png": "precious"})
    assert "add --force" in run(source, output="out", masks=1)["a.png"].error
    assert Path("out/a.png").read_text() == "precious"
    assert not Path("out/a.mask-1.png").exists()
    run(source, output="out", force=True)
    assert Path("out/a.png").read_text() == "A"


@pytest.mark.parametrize("source", ["in", "in/a.png"])
def test_our_own_result_is_replaced_until_someone_edits_it(make, run, source):
    make({"in/a.png": "a"})
    run(source, output="out")
    run(source, output="out", repeat=2)
    assert Path("out/a.png").read_text() == "AA"
    make({"out/a.png": "XY"})
    os.utime("out/a.png", (0, 0))
    assert run(source, output="out", repeat=3)["a.png"].status == "failed"
    assert Path("out/a.png").read_text() == "XY"


def test_an_input_is_not_replaced_even_if_we_wrote_it(make, run):
    make({"a.png": "a"})
    run("a.png", output="b.png")
    assert "is the input itself" in run("b.png", output="b.png", repeat=2)["b.png"].error
    assert Path("b.png").read_text() == "A"


def test_a_folder_is_not_replaced_by_its_own_results(make, run):
    make({"in/a.png": "a"})
    assert "is the input itself" in run("in", output="in")["a.png"].error
    assert Path("in/a.png").read_text() == "a"


def test_the_result_of_another_input_is_kept_while_that_input_exists(make, run):
    make({"monday/a.png": "m", "tuesday/a.png": "t"})
    run("monday", output="out")
    for _ in range(2):
        error = run("tuesday", output="out")["a.png"].error
        assert f"is the result for {Path('monday', 'a.png')}" in error
    assert Path("out/a.png").read_text() == "M"
    shutil.rmtree("monday")
    run("tuesday", output="out")
    assert Path("out/a.png").read_text() == "T"


def test_a_lost_cache_only_makes_a_loose_rerun_ask_for_force(make, run, monkeypatch):
    make({"a.png": "a", "blocked": "a file where the cache should be"})
    monkeypatch.setattr(manifest, "cache_folder", lambda: Path("blocked"))
    assert [run("a.png")["a.png"].status for _ in range(2)] == ["done", "done"]
    assert "add --force" in run("a.png", repeat=2)["a.png"].error


def test_a_shorter_series_of_masks_leaves_none_of_the_longer(make, run, contents):
    make({"a.png": "a"})
    run("a.png", output="out", masks=3)
    run("a.png", output="out", masks=0)
    assert len(contents("out")) == 4
    run("a.png", output="out", masks=1)
    assert sorted(contents("out")) == ["a.mask-1.png", "a.png"]


@pytest.mark.parametrize("source", ["in", "in/a.png"])
def test_a_failure_halfway_leaves_the_old_result_and_no_half(make, run, contents, source):
    make({"in/a.png": "a"})
    run(source, output="out")
    make({"in/a.png": "late"})
    assert run(source, output="out")["a.png"].error == "it went wrong halfway"
    assert {k: v for k, v in contents("out").items() if k != "toy-results.csv"} == {"a.png": b"A"}
    make({"in/a.png": "mended"})
    assert run(source, output="out")["a.png"].status == "done"


def test_a_full_disk_stops_the_run_and_loses_nothing(make, run, contents, statuses):
    make({"in/a.png": "a", "in/b.png": "b"})
    run("in", output="out")
    before = contents("out")
    make({"in/b.png": "full"})
    with pytest.raises(SegmenterError, match="out: the disk is full; make room"):
        run("in", output="out")
    assert contents("out") == before
    make({"in/b.png": "room"})
    assert statuses(run("in", output="out")) == {"a.png": "up to date", "b.png": "done"}


def test_an_output_folder_that_cannot_be_made_is_one_clear_error(make, run):
    make({"in/a.png": "a", "file": "x"})
    with pytest.raises(SegmenterError, match="cannot write there"):
        run("in", output="file/out")
    assert "cannot write in" in run("in/a.png", output="file/out")["a.png"].error


def test_a_second_run_on_a_folder_is_turned_away_and_disturbs_nothing(make, run, statuses):
    make({"in/a.png": "a", "in/b.png": "b"})

    def intrude(record):
        with pytest.raises(SegmenterError, match="out: another run is writing to this folder"):
            run("in", output="out", repeat=2)

    assert set(statuses(run("in", output="out", on_record=intrude)).values()) == {"done"}
    assert Path("out/b.png").read_text() == "B"
