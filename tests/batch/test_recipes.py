import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

from segmenter.batch import Recipe, command_line, load_recipe, save_recipe
from segmenter.batch.shell import _quote_for_powershell
from segmenter.cli import main
from segmenter.errors import UsageError
from segmenter.segmentation.options import SegmentOptions

GOLDEN = Path(__file__).parent / "golden" / "recipe-1.json"
OPTIONS = SegmentOptions(
    method="kmeans",
    k=4,
    features="colour,position:0.3",
    merge="1+2",
    rename="1=Blätter",
    shared=True,
)


def test_the_golden_recipe_is_read_and_written_alike():
    assert load_recipe(GOLDEN).options({}) == OPTIONS
    save_recipe("copy.json", "segment", OPTIONS)
    assert json.loads(Path("copy.json").read_bytes()) == json.loads(GOLDEN.read_bytes())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_by_notepad_reads_the_same(encoding):
    Path("r.json").write_text(GOLDEN.read_text("utf-8"), encoding, newline="\r\n")
    assert load_recipe("r.json") == load_recipe(GOLDEN)


def test_the_files_that_a_recipe_names_travel_with_it(make):
    make({"study/masks/m.png": ""})
    save_recipe("study/r.json", "segment", SegmentOptions(mask="study/masks/m.png"))
    shutil.move("study", "moved")
    assert load_recipe("moved/r.json").settings == {"mask": str(Path("moved", "masks", "m.png"))}


def test_a_file_missing_from_beside_a_recipe_is_not_taken_from_the_working_folder(make):
    make({"study/m.png": "", "m.png": "another"})
    save_recipe("study/r.json", "segment", SegmentOptions(mask="study/m.png"))
    Path("study/m.png").unlink()
    assert load_recipe("study/r.json").settings == {"mask": str(Path("study", "m.png"))}


def test_flags_override_a_recipe_and_displace_what_they_rule_out():
    recipe = Recipe("segment", {"k": 4, "seed": 7, "connected": True})
    assert recipe.options({"k": "5"}).changed() == {"k": 5, "seed": 7, "connected": True}
    assert recipe.options({"detail": "0.3"}).changed() == {
        "detail": 0.3,
        "seed": 7,
        "connected": True,
    }
    assert not recipe.options({"connected": False}).connected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"method"', '"methd"', "there is no option 'methd'; did you mean 'method'"),
        ('"k": 4', '"k": -4', "k must be a whole number"),
        ('"k": 4', '"k": 4,', "not valid JSON: .* line 7"),
        ('"k": 4', '"mask": 4', "mask must be the name of a file"),
        ('"k": 4', '"k": 4, "k": 5', "'k' is given 2 times"),
        ('"k": 4', '"save_model": "../m.json"', "save_model names an output"),
        ('"version": 1', '"version": 2', "its version is 2"),
        ('"version": 1', '"version": 1, "k": 3', "'k' is out of place"),
        ('"segment"', '"os"', "its command must be one of"),
        ("segmenter-recipe", "other", "it is not a recipe"),
    ],
)
def test_a_faulty_recipe_is_refused_with_its_name_and_the_cause(old, new, cause):
    Path("r.json").write_text(GOLDEN.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(UsageError, match=f"^r.json: .*{cause}"):
        load_recipe("r.json")


@pytest.mark.skipif(os.name == "nt", reason="it splits the line as a POSIX shell would")
def test_a_command_line_gives_back_its_settings_whatever_the_names(make):
    make({"-it's $HOME; `x`.png": ""})
    options = SegmentOptions(
        k=3, rename={1: "a b 'c' $(d)"}, unit="-m", pixel_size=2, connected=True
    )
    line = command_line("segment", options, ["-it's $HOME; `x`.png"], "out dir", force=True)
    words = shlex.split(line)
    assert words[:3] == ["segmenter", "segment", "./-it's $HOME; `x`.png"]
    assert words[-3:] == ["-o", "out dir", "--force"]
    assert main([words[1], *words[3:], "--save-recipe", "r.json"]) == 0
    assert load_recipe("r.json").options({}) == options


def test_powershell_gets_names_as_literal_text():
    assert _quote_for_powershell(r"C:\a\b.png") == r"C:\a\b.png"
    assert _quote_for_powershell("it's $x, & y") == "'it''s $x, & y'"
