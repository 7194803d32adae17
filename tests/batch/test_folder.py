"""What may be replaced, and what is left when writing goes wrong."""

import os
import shutil
from pathlib import Path

import pytest

from segmenter.batch import Run, RunOptions, ledger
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


def test_the_result_of_another_input_is_kept_even_when_that_input_is_gone(make, run):
    make({"monday/a.png": "m", "tuesday/a.png": "tu"})
    run("monday", output="out")
    for _ in range(2):
        error = run("tuesday", output="out")["a.png"].error
        assert f"is the result for {Path('monday', 'a.png')}" in error
        shutil.rmtree("monday", ignore_errors=True)
    assert Path("out/a.png").read_text() == "M"


def test_an_input_that_has_moved_keeps_its_results(make, run):
    make({"in/a.png": "a"})
    run("in", output="out")
    Path("in").rename("moved")
    assert run("moved", output="out", repeat=2)["a.png"].status == "done"
    Path("moved").rename("again")
    assert run("again", output="out", repeat=2)["a.png"].status == "up to date"
    make({"again/a.png": "edited"})
    assert run("again", output="out")["a.png"].status == "done"


@pytest.mark.parametrize("force", [False, True])
def test_a_result_that_the_run_reads_is_neither_replaced_nor_removed(make, run, contents, force):
    make({"a.png": "a"})
    run("a.png", output="out", masks=3)
    reading = {"output": "out", "model": "out/a.mask-2.png", "force": force}
    assert "is a file that this run reads" in run("a.png", masks=2, **reading)["a.png"].error
    run("a.png", masks=1, **reading)
    assert sorted(contents("out")) == ["a.mask-1.png", "a.mask-2.png", "a.png"]


def test_a_result_that_took_its_inputs_place_is_an_input_again(make, run):
    make({"in/a.png": "a"})
    run("in", output="in", force=True)
    make({"in/a.jpg": "new"})
    assert set(run("in", output="in", force=True)) == {"a.png", "a.jpg"}
    assert Path("in/a.png").read_text() == "A"


def test_a_picture_in_a_new_format_replaces_the_old_and_other_leftovers_are_named(make, run, toy):
    make({"in/a.png": "gif"})
    run("in", output="out", masks=1)
    assert Path("out/a.gif").exists()
    make({"in/a.png": "a"})
    summary = Run(toy.ToyJob(toy.ToyOptions()), ["in"], RunOptions(output="out")).execute()
    assert sorted(path.name for path in Path("out").glob("a.*")) == ["a.mask-1.png", "a.png"]
    assert f"such as {Path('out', 'a.mask-1.png')}" in summary.notes[0]


@pytest.mark.skipif(os.name == "nt", reason="it needs POSIX permissions and named pipes")
def test_force_keeps_a_private_file_private_and_replaces_no_pipe(make, run):
    make({"a.png": "a", "private.png": "secret"})
    Path("private.png").chmod(0o600)
    os.mkfifo("pipe.png")
    run("a.png", output="private.png", force=True)
    assert Path("private.png").read_text() == "A"
    assert Path("private.png").stat().st_mode & 0o777 == 0o600
    assert "not an ordinary file" in run("a.png", output="pipe.png", force=True)["a.png"].error
    assert Path("pipe.png").is_fifo()


def test_a_lost_cache_only_makes_a_loose_rerun_ask_for_force(make, run, monkeypatch):
    make({"a.png": "a", "blocked": "a file where the cache should be"})
    monkeypatch.setattr(ledger, "cache_folder", lambda: Path("blocked"))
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
