import csv
import json

import numpy as np
import PIL.Image
import pytest
import tifffile

from segmenter.cli import main
from segmenter.segmentation.registry import method_names


def stripes(*levels):
    noise = np.random.default_rng(sum(levels)).integers(0, 6, (24, 16 * len(levels)))
    return (np.repeat(levels, 16) + noise).astype(np.uint8)


def write(path, pixels):
    path.parent.mkdir(exist_ok=True)
    PIL.Image.fromarray(pixels).save(path)


def ids(path):
    return np.asarray(PIL.Image.open(path))[0, ::16].tolist()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds a.png, giving its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.png", stripes(200, 20, 110, 20))
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_the_defaults_save_three_pictures_and_print_the_classes(run, tmp_path):
    status, out, _ = run("segment a.png -m kmeans -k 3 --pixel-size 2 --unit mm")
    assert status == 0
    names = sorted(path.name for path in tmp_path.glob("a.*.png"))
    assert names == ["a.labels.png", "a.mean.png", "a.overlay.png"]
    assert ids("a.labels.png") == [3, 1, 2, 1]
    assert "area (mm²)" in out
    assert out.splitlines()[2].split()[-3:] == ["768", "50.00%", "3,072"]


def test_json_has_a_row_for_each_class(run):
    record = json.loads(run("segment a.png -k 4 --json")[1])
    assert (record["method"], record["k"], record["left_out"]) == ("regions", 4, 0)
    assert [row["pixels"] for row in record["classes"]] == [384] * 4


def test_a_model_from_one_image_measures_a_folder(run, tmp_path):
    write(tmp_path / "in" / "b.png", stripes(110, 200))
    write(tmp_path / "in" / "colour.png", np.zeros((4, 4, 3), np.uint8))
    assert run("segment a.png -k 3 --rename 1=pore --save-model m.json")[0] == 0
    status, out, error = run("segment in --model m.json -o out --jobs 1")
    assert status == 1
    assert "; pore 0.0%, class 2 50.0%, class 3 50.0%\n" in out
    assert "colour.png: it is 8-bit colour, but the model is for 8-bit grey" in error
    assert ids("out/b.labels.png") == [2, 3]
    [table] = tmp_path.glob("out/*.csv")
    first = next(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert (first["file"], first["name"], first["pixels"]) == ("b.png", "pore", "0")


def test_a_shared_fit_applies_its_edits_once_and_saves_its_model(run, tmp_path):
    write(tmp_path / "in" / "b.png", stripes(20, 80))
    write(tmp_path / "in" / "c.png", stripes(200, 140))
    assert run("segment in --shared -k 4 --merge 1+2 -o out --jobs 1")[0] == 0
    assert (ids("out/b.labels.png"), ids("out/c.labels.png")) == ([1, 1], [3, 2])
    assert run("segment a.png --model out/segment-shared.model.json")[0] == 0
    assert ids("a.labels.png")[:2] == [3, 1]


def test_a_folder_of_masks_is_matched_by_name(run, tmp_path):
    write(tmp_path / "in" / "b.tif", stripes(20, 200))
    write(tmp_path / "in" / "c.png", stripes(20, 200))
    write(tmp_path / "masks" / "b.png", np.uint8(255) * (stripes(0, 200) > 100))
    status, _, error = run("segment in --mask masks -m kmeans -k 1 -o out --jobs 1")
    assert (status, ids("out/b.labels.png")) == (1, [0, 1])
    assert "masks holds no mask of this name" in error


def test_the_pages_of_a_stack_share_one_model(run, tmp_path):
    pages = np.array([stripes(20, 110), stripes(200, 110), stripes(200, 200)])
    tifffile.imwrite(
        "stack.tif", pages, photometric="minisblack", imagej=True, metadata={"axes": "ZYX"}
    )
    assert run("segment stack.tif -k 3 --save labels,overlay,csv,svg")[0] == 0
    assert tifffile.imread("stack.labels.tif")[:, 0, ::16].tolist() == [[1, 2], [3, 2], [3, 3]]
    assert tifffile.imread("stack.overlay.tif").shape == (3, 24, 32, 3)
    rows = list(
        csv.DictReader((tmp_path / "stack.classes.csv").read_text("utf-8-sig").splitlines())
    )
    assert [row["share"] for row in rows if row["page"] == "3"] == ["0", "0", "1"]
    assert len(list(tmp_path.glob("stack.outlines-page-*.svg"))) == 3
    status, _, error = run("segment stack.tif -m regions -o other")
    assert (status, "3 pages" in error, "do not carry over" in error) == (1, True, True)


def test_all_writes_a_sheet_and_a_table_of_every_method(run, tmp_path):
    status, out, _ = run("segment a.png -m all -k 3")
    assert status == 0
    rows = list(csv.DictReader((tmp_path / "a.methods.csv").read_text("utf-8-sig").splitlines()))
    assert [row["method"] for row in rows] == list(method_names())
    assert all(float(row["seconds"]) > 0 and row["silhouette"] for row in rows)
    assert all(name in out for name in method_names())
    assert PIL.Image.open("a.methods.png").width > 1000


def test_no_output_carries_the_photo_s_location(run, tmp_path):
    exif = PIL.Image.Exif()
    exif.get_ifd(0x8825)[18] = "SECRET-PLACE"
    PIL.Image.fromarray(stripes(20, 200)).save("tagged.jpg", exif=exif)
    assert b"SECRET-PLACE" in (tmp_path / "tagged.jpg").read_bytes()
    assert run("segment tagged.jpg -k 2 --save labels,tiff,overlay,cutouts -o out")[0] == 0
    outputs = list(tmp_path.glob("out/tagged.*"))
    assert len(outputs) == 5
    assert not any(b"SECRET-PLACE" in path.read_bytes() for path in outputs)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("-m regions --save-model m.json", 2, "do not carry over"),
        ("-m regions --shared", 2, "do not carry over"),
        ("-m all --shared", 2, "makes no model"),
        ("-m gmm --restarts 2", 2, "an option of kmeans"),
        ("--save lables", 2, "save must be"),
        ("--model a.png", 1, "not a model"),
        ("--model absent.json", 1, "cannot read the model"),
        ("--mask absent.png", 1, "no such mask"),
    ],
)
def test_a_mistake_gets_one_line_and_no_output(run, tmp_path, flags, status, message):
    result, out, error = run(f"segment a.png {flags}")
    assert (result, out, error.count("\n")) == (status, "", 1)
    assert message in error
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_methods_lists_each_with_its_use_and_options(run):
    entries = [json.loads(line) for line in run("methods --json")[1].splitlines()]
    assert [entry["method"] for entry in entries] == list(method_names())
    assert [entry["carries_over"] for entry in entries[:2]] == [False, True]
    assert "--restarts" in run("methods")[1]
    assert "Starts to try" in run("methods kmeans")[1]
    assert run("methods nonsense")[0] == 2


def test_a_report_has_pictures_even_if_only_labels_are_saved(run, tmp_path):
    write(tmp_path / "in" / "b.png", stripes(20, 80))
    assert run("segment in -m kmeans -k 2 --save labels --report -o out --jobs 1")[0] == 0
    [thumbnail] = tmp_path.glob("out/**/*.jpg")
    assert np.ptp(np.asarray(PIL.Image.open(thumbnail)), axis=2).max() > 100


def test_separate_fits_over_a_folder_are_said_not_to_be_comparable(run, tmp_path):
    write(tmp_path / "in" / "b.png", stripes(20, 200))
    assert "Add --shared" in run("segment in -m kmeans -k 2 -o apart")[2]
    assert "Add --shared" not in run("segment in -k 2 --shared -o together")[2]
