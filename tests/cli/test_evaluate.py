import json

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from segmenter.cli import main

HALVES = np.repeat([[1, 1, 2, 2]], 4, axis=0).astype(np.uint8)


@pytest.fixture
def evaluate(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(["evaluate", *map(str, words), "--json"])
        printed = capsys.readouterr()
        return status, [json.loads(line) for line in printed.out.splitlines()], printed.err

    return run


def save(name, array):
    Image.fromarray(np.asarray(array, np.uint8)).save(name)
    return name


def test_the_published_bsds_scores_are_matched(evaluate, data_folder):
    folder = data_folder / "bsds" / "scorer-check"
    status, lines, _ = evaluate(folder / "segs", folder / "truth")
    assert (status, lines[-1]["images"], lines[-1]["scales"]) == (0, 5, 5)
    found = [lines[-1][name] for name in ("covering", "rand", "variation_of_information")]
    assert found == pytest.approx([0.654023, 0.826926, 1.36877], abs=5e-6)


def test_scores_are_means_over_the_truths_of_every_file(evaluate):
    cells = np.empty((1, 2), object)
    cells[0] = [{"Segmentation": HALVES}, {"Segmentation": HALVES.T}]
    savemat("truth.mat", {"groundTruth": cells})
    _, (scores,), _ = evaluate(save("a.png", HALVES), "truth.mat", save("b.png", HALVES))
    assert scores["truths"] == 3
    assert scores["variation_of_information"] == pytest.approx(2 / 3)


def test_id_zero_is_left_out_of_labels_but_is_a_class_of_a_truth(evaluate):
    labels = HALVES.copy()
    labels[0] = 0
    files = save("a.png", labels), save("b.png", HALVES - 1)
    _, (scores,), note = evaluate(*files)
    assert (scores["covering"], scores["left_out"]) == (1, 4)
    assert "--keep-zero" in note
    assert evaluate(*files, "--keep-zero")[1][0]["covering"] == 0.75


def test_black_is_a_class_of_a_mask_and_of_a_coloured_picture(evaluate):
    coloured = np.array([(0, 0, 0), (200, 0, 9)])[HALVES - 1]
    for labels in (save("mask.png", (HALVES - 1) * 255), save("coloured.png", coloured)):
        _, (scores,), _ = evaluate(labels, save("truth.png", HALVES))
        assert (scores["adjusted_rand"], scores["left_out"]) == (1, 0)


def test_a_folder_pairs_labels_by_name_and_goes_on_after_a_failure(evaluate, tmp_path):
    (tmp_path / "out").mkdir(), (tmp_path / "truth").mkdir()
    for name in ("out/a.labels.png", "out/a.overlay.png", "out/b.labels.png", "truth/b.png"):
        save(name, HALVES)
    status, lines, error = evaluate("out", "truth")
    assert (status, lines[-1]["images"], lines[-1]["covering"]) == (1, 1, 1)
    assert "a.labels.png: no truth has its name" in error


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        ("small.png", "it is 4 x 4 pixels, but a truth is 4 x 2"),
        ("lossy.jpg", "JPEG blurs labels"),
        ("cut.mat", "damaged"),
        ("other.mat", "no BSDS cell array"),
        ("absent.png", "no such file"),
    ],
)
def test_an_unusable_truth_gets_one_line(evaluate, tmp_path, truth, cause):
    save("small.png", HALVES[:2]), save("lossy.jpg", HALVES)
    savemat("other.mat", {"segs": HALVES})
    (tmp_path / "cut.mat").write_bytes((tmp_path / "other.mat").read_bytes()[:140])
    status, _, error = evaluate(save("a.png", HALVES), truth)
    assert (status, error.count("\n")) == (1, 1)
    assert cause in error
