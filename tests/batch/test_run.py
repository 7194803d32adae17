import csv
import itertools
import shutil
import threading
from pathlib import Path

import pytest

from segmenter.batch import Run, folder
from segmenter.errors import Cancelled, UsageError
from segmenter.progress import Watcher, watching


def test_a_run_goes_on_past_bad_files_and_its_table_names_them(make, run):
    make({"in/=1+1.png": "ab", "in/b.png": "bad", "in/c.png": "fault", "in/d, e.png": "d"})
    run("in", output="out")
    with Path("out/toy-results.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [
            (r["file"], r["status"], r["length"], r["error"][:31]) for r in csv.DictReader(file)
        ]
    assert rows == [
        ("'=1+1.png", "done", "2", ""),
        ("b.png", "failed", "", "it is bad"),
        ("c.png", "failed", "", "a fault in Segmenter (KeyError:"),
        ("d, e.png", "done", "1", ""),
    ]


def test_wrong_settings_stop_a_run_unless_they_have_served_for_a_file(make, run):
    make({"in/b.png": "usage", "in/c.png": "c"})
    with pytest.raises(UsageError, match="these settings cannot work"):
        run("in")
    make({"in/a.png": "a"})
    assert [record.status for _, record in sorted(run("in").items())] == ["done", "failed", "done"]


def test_a_rerun_redoes_only_what_changed_failed_or_lost_its_output(make, run, statuses):
    make({"in/same.png": "a", "in/changed.png": "b", "in/failed.png": "bad", "in/lost.png": "d"})
    run("in", output="out")
    make({"in/changed.png": "new", "in/added.png": "e"})
    Path("out/lost.png").unlink()
    assert statuses(run("in", output="out")) == {
        "same.png": "up to date",
        "changed.png": "done",
        "failed.png": "failed",
        "lost.png": "done",
        "added.png": "done",
    }


def test_a_rerun_with_nothing_to_do_reports_the_same_figures_and_table(make, run, contents):
    make({"in/a.png": "abc"})
    first, before = run("in", output="out")["a.png"], contents("out")
    second = run("in", output="out")["a.png"]
    assert second.as_json() == first.as_json() | {"status": "up to date"}
    assert contents("out") == before


@pytest.mark.parametrize("change", [{"repeat": 2}, {"force": True}])
def test_other_settings_and_force_redo_the_work(make, run, change):
    make({"in/a.png": "a"})
    run("in")
    assert run("in", **change)["a.png"].status == "done"


def test_a_change_to_a_file_that_the_settings_name_redoes_the_work(make, run):
    make({"in/a.png": "a", "model.json": "1"})
    run("in", model="model.json")
    assert run("in", model="./model.json")["a.png"].status == "up to date"
    make({"model.json": "22"})
    assert run("in", model="model.json")["a.png"].status == "done"


def test_results_that_were_copied_elsewhere_are_still_ours(make, run):
    make({"in/a.png": "a"})
    run("in", output="out")
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    assert run("in", output="copy")["a.png"].status == "up to date"


def test_a_shared_fit_depends_on_neither_names_nor_order_nor_job_count(make, run):
    make({"in/a.png": "x", "in/b.png": "y", "in/c.png": "z", "in/d.png": "bad"})
    make({"renamed/a.png": "z", "renamed/b.png": "x", "renamed/c.png": "y"})
    records = run("in", shared=True, jobs=1, save_model="1.txt")
    run("renamed/c.png", "renamed/a.png", "renamed/b.png", shared=True, jobs=3, save_model="2.txt")
    fitted = Path("1.txt").read_text()
    assert sorted(fitted[:-1].split("+")) == ["x", "y", "z"]
    assert Path("2.txt").read_text() == fitted
    assert Path("in-toyed/b.png").read_text() == fitted + "Y"
    assert records["d.png"].error == "it is bad"


def test_a_shared_fit_is_redone_for_a_new_input_or_a_lost_model(make, run, statuses):
    make({"in/a.png": "x"})
    run("in", shared=True, save_model="model.txt")
    Path("model.txt").unlink()
    assert statuses(run("in", shared=True, save_model="model.txt")) == {"a.png": "up to date"}
    assert Path("model.txt").read_text() == "x:"
    make({"in/b.png": "y"})
    assert set(statuses(run("in", shared=True, save_model="model.txt")).values()) == {"done"}


def test_an_input_that_can_be_read_at_last_redoes_the_results_of_a_shared_fit(make, toy):
    make({"in/a.png": "x", "in/b.png": "long"})
    options = toy.ToyOptions(shared=True)
    limited = Run(toy.ToyJob(options, max_pixels=1), ["in"])
    assert limited.execute().failed == 1
    assert [record.status for record in limited.preview()] == ["up to date", "due"]
    assert Run(toy.ToyJob(options), ["in"]).execute().done == 2
    assert "long" in Path("in-toyed/a.png").read_text()


def test_one_saved_model_for_several_separate_fits_is_wrong_usage(make, run):
    make({"in/a.png": "x", "in/b.png": "y"})
    with pytest.raises(UsageError, match="add --shared"):
        run("in", save_model="model.txt")


def test_a_cancelled_run_stops_its_workers_and_can_be_resumed(make, run, contents, statuses):
    make({"in/a.png": "a", "in/b.png": "endless", "in/c.png": "endless"})
    cancel = threading.Event()
    with watching(Watcher(cancelled=cancel.is_set)), pytest.raises(Cancelled):
        run("in", output="out", on_record=lambda _: threading.Timer(0.05, cancel.set).start())
    assert contents("out") == {"a.png": b"A"}
    make({"in/b.png": "b", "in/c.png": "c"})
    assert statuses(run("in", output="out"))["a.png"] == "up to date"


@pytest.mark.parametrize("next_repeat", [2, 3])
def test_a_kill_before_any_rename_or_entry_is_made_good(
    make, run, toy, contents, monkeypatch, next_repeat
):
    """The folder is copied at each step of a run, as a kill there would leave it."""
    make({"in/a.png": "a", "in/b.png": "b"})
    run("in", output="unbroken", repeat=next_repeat, masks=1)
    run("in", output="out", repeat=1, masks=2)
    numbers = itertools.count()

    def snapshot_around(owner, name):
        step = getattr(owner, name)

        def watched(*arguments):
            step(*arguments)
            shutil.copytree("out", f"killed-{next(numbers)}", ignore=shutil.ignore_patterns("lock"))

        patch.setattr(owner, name, watched)

    with monkeypatch.context() as patch:
        snapshot_around(folder.OutputFolder, "_move")
        snapshot_around(folder.Manifest, "add")
        # Copying must not race with a worker that is staging the next file.
        patch.setattr("segmenter.batch.workers.LocalWorkers._capacity", lambda self: 1)
        run("in", output="out", repeat=2, masks=1)

    monkeypatch.setattr(toy.ToyJob, "__module__", "__main__")  # threads start sooner
    killed = list(Path().glob("killed-*"))
    assert len(killed) >= 8
    for name in killed:
        run("in", output=name, repeat=next_repeat, masks=1)
        assert contents(name) == contents("unbroken"), name


def test_old_failures_alone_do_not_make_a_rerun_fit_again(make, run, toy, monkeypatch, statuses):
    make({"in/a.png": "x", "in/b.png": "bad"})
    run("in", shared=True)
    monkeypatch.delattr(toy.ToyJob, "fit")
    assert statuses(run("in", shared=True)) == {"a.png": "up to date", "b.png": "failed"}


def test_a_table_that_someone_edited_is_kept_and_the_run_says_so(make, run, toy):
    make({"in/a.png": "a"})
    run("in")
    make({"in-toyed/toy-results.csv": "my notes", "in/b.png": "b"})
    summary = Run(toy.ToyJob(toy.ToyOptions()), ["in"]).execute()
    assert (summary.done, summary.tables) == (1, [])
    assert "toy-results.csv was changed after Segmenter wrote it" in summary.errors[0]
    assert Path("in-toyed/toy-results.csv").read_text() == "my notes"
