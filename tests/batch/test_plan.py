import os
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from segmenter.batch import Run, RunOptions, job_type
from segmenter.batch.plan import _parts
from segmenter.errors import SegmenterError, UsageError

TABLE = "toy-results.csv"


def listing(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def link(path, target):
    try:
        Path(path).symlink_to(target)
    except OSError:
        pytest.skip("this user may not make links")


def test_a_folder_is_mirrored_beside_itself(make, run, contents):
    make({"in/a.png": "a", "in/deep/er/b.JPG": "b", "in/my café/写真 1.tif": "c"})
    run("in/")
    written = contents("in-toyed")
    assert written.pop(TABLE)
    assert written == {"a.png": b"A", "deep/er/b.png": b"B", "my café/写真 1.png": b"C"}


def test_a_result_in_its_inputs_format_keeps_the_spelling_and_the_table_names_it(make, run):
    make({"in/a.PNG": "a", "in/sub/b.apng": "b", "in/c.jpeg": "c"})
    run("in", output="out")
    lines = Path("out", TABLE).read_text("utf-8-sig").splitlines()
    assert [line.split(",")[2] for line in lines] == ["output", "a.PNG", "c.png", "sub/b.apng"]


def test_the_working_folder_gets_its_results_beside_it_too(make, run, monkeypatch):
    make({"in/a.png": "a"})
    monkeypatch.chdir("in")
    run(".")
    assert Path("../in-toyed/a.png").read_text() == "A"


def test_a_loose_file_gets_its_result_and_no_clutter(make, run):
    make({"in/a.png": "a"})
    run("in/a.png")
    run("in/a.png", output="out")
    assert listing("in") == ["a-toyed.png", "a.png"]
    assert listing("out") == ["a.png"]


def test_an_output_file_is_named_as_typed(make, run):
    make({"a.png": "a"})
    assert run("a.png", output="new/b.GIF")["a.png"].outputs == [str(Path("new", "b.GIF"))]
    assert listing("new") == ["b.GIF"]


@pytest.mark.parametrize(
    ("inputs", "output", "cause"),
    [(["a.png"], "c.jpg", "writes .png, .gif"), (["a.png", "b.png"], "c.png", "several inputs")],
)
def test_an_output_file_that_cannot_be_is_wrong_usage(make, run, inputs, output, cause):
    make({"a.png": "a", "b.png": "b"})
    with pytest.raises(UsageError, match=cause):
        run(*inputs, output=output)


def test_inputs_with_one_stem_do_not_replace_each_others_results(make, run, contents):
    make({"in/a.jpg": "1", "in/A.png": "2", "in/a.jpg.tif": "3", "in/toy-results.png": "4"})
    run("in", output="out")
    written = contents("out")
    assert written.pop(TABLE)
    assert written == {
        "a.jpg.png": b"1",
        "A.png": b"2",
        "a.jpg-2.png": b"3",
        "toy-results-2.png": b"4",
    }


def test_leaving_a_file_out_does_not_rename_the_results_of_others(make, run):
    make({"in/a.jpg": "1", "in/a.png": "2"})
    run("in", output="out", include=["*.jpg"])
    assert Path("out/a.jpg.png").exists()


def test_inputs_of_one_name_keep_the_folders_that_tell_them_apart(make, run):
    make({"x/day1/a.png": "1", "x/day2/a.png": "2"})
    assert set(run("x/day1/a.png", "x/day2/a.png", output="o")) == {"day1/a.png", "day2/a.png"}
    assert set(run("x/day1", "x/day2", "x/day2/", output="p")) == {"day1/a.png", "day2/a.png"}


def test_system_files_are_passed_over_and_other_types_are_counted(make, toy):
    clutter = ["Thumbs.db", ".DS_Store", "._a.jpg", "__MACOSX/b.jpg", ".git/c.png", "d.nd2"]
    make({f"in/{name}": "x" for name in ["a.jpg", *clutter]})
    run = Run(toy.ToyJob(toy.ToyOptions()), ["in"])
    assert [record.name for record in run.preview()] == ["a.jpg"]
    assert run.plan.notes == ["Passed over files of other types: 1 .nd2"]


def test_results_inside_the_input_folder_are_not_taken_for_inputs(make, run):
    make({"in/a.jpg": "a"})
    for output in ("in/out", "in/out", "in/other", "in", "in"):
        assert set(run("in", output=output)) == {"a.jpg"}


def test_the_results_of_a_try_on_one_file_are_not_taken_for_inputs(make, run):
    make({"in/a.png": "a", "in/b.png": "b"})
    run("in/a.png")
    assert set(run("in")) == {"a.png", "b.png"}
    run("in/b.png", output="in/try")
    assert set(run("in")) == set(run(*Path("in").glob("*.png"))) == {"a.png", "b.png"}
    assert set(run("in/a-toyed.png", "in/b.png")) == {"a-toyed.png", "b.png"}


@pytest.mark.parametrize("mask", ["in/masks", "in/masks/a.png"])
def test_masks_among_the_inputs_are_not_measured(make, mask):
    make({"in/a.png": "a", "in/masks/a.png": "m"})
    job = job_type("segment")(job_type("segment").options_type(mask=mask))
    assert [record.name for record in Run(job, ["in"]).preview()] == ["a.png"]


def test_results_for_files_from_elsewhere_are_inputs(make, run):
    make({"raw/a.png": "a"})
    run("raw", output="site/pictures")
    run("raw/a.png", output="site/logo.png")
    assert set(run("site")) == {"pictures/a.png", "logo.png"}


def test_the_roots_of_drives_get_folders_of_their_own():
    assert _parts(PureWindowsPath("D:/")) == ["D"]
    assert _parts(PurePosixPath("/a")) == ["root", "a"]


def test_results_are_inputs_when_their_folder_is_named(make, run):
    make({"in/a.jpg": "a"})
    run("in", output="out")
    assert set(run("out", output="again")) == {"a.png"}


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"include": "*.TIF"}, {"a.tif", "old/c.tif"}),
        ({"include": "b.png,old/"}, {"b.png", "old/c.tif"}),
        ({"exclude": "old"}, {"a.tif", "b.png", "golden.png"}),
        ({"include": "*.tif", "exclude": "./old/*"}, {"a.tif"}),
    ],
)
def test_patterns_choose_files_and_folders(make, run, settings, names):
    make({f"in/{name}": "x" for name in ("a.tif", "b.png", "golden.png", "old/c.tif")})
    assert set(run("in", **settings)) == names


def test_a_folder_with_nothing_to_do_says_what_it_looked_for(make, run):
    make({"in/a.nd2": "x"})
    with pytest.raises(SegmenterError, match=r"in: it holds no files to toy; those end in .*\.tif"):
        run("in")
    assert not Path("in-toyed").exists()


def test_links_are_followed_and_loops_are_named(make, toy):
    make({"in/sub/a.png": "a", "elsewhere/b.png": "b"})
    link("in/sub/up", "..")
    link("in/more", "../elsewhere")
    link("in/self.png", "self.png")
    run = Run(toy.ToyJob(toy.ToyOptions()), ["in"])
    records = []
    run.execute(records.append)
    assert {record.name: record.status for record in records} == {
        "more/b.png": "done",
        "self.png": "failed",
        "sub/a.png": "done",
    }
    assert "up: not followed, as it links to a folder above it" in run.plan.notes[0]


def test_a_folder_that_cannot_be_listed_fails_alone(make, run, monkeypatch):
    make({"in/a.png": "a", "in/locked/b.png": "b"})
    scandir = os.scandir

    def refuse_locked(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse_locked)
    records = run("in")
    assert records["a.png"].status == "done"
    assert records["locked"].error == "cannot list the folder: Permission denied"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_named_pipe_is_not_waited_for(make, run):
    make({"in/a.png": "a"})
    os.mkfifo("in/b.png")
    assert "not an ordinary file" in run("in")["b.png"].error


def test_a_preview_tells_what_is_due_and_writes_nothing(make, run, toy, contents):
    make({"in/a.png": "a"})
    job = toy.ToyJob(toy.ToyOptions())
    assert [r.outputs for r in Run(job, ["in"]).preview()] == [[str(Path("in-toyed", "a.png"))]]
    assert listing(".") == ["in"]
    run("in", output="out")
    make({"in/b.png": "b"})
    before = contents("out")
    preview = Run(job, ["in"], RunOptions(output="out")).preview()
    assert [record.status for record in preview] == ["up to date", "due"]
    assert contents("out") == before
