import shutil
from pathlib import Path

import pytest

from segmenter.batch.manifest import Entry, Manifest, Output
from segmenter.errors import SegmenterError

GOLDEN = Path(__file__).parent / "golden" / "manifest-1.jsonl"


def test_the_golden_manifest_is_read_and_written_alike():
    golden = Manifest(GOLDEN, writable=False)
    done, failed = golden
    assert done.outputs == [Output("day 1/a.png", 5, 1700000000000000000, 907060870)]
    assert (done.input, done.settings, done.figures) == (
        "../in/day 1/a.jpg",
        {"colors": 16},
        {"psnr": 31.5},
    )
    assert failed.error == "the file ends early; copy it again"
    copy = Manifest(Path("copy.jsonl"), writable=True)
    copy.add(done)
    copy.add(failed)
    copy.close()
    golden.close()
    assert Path("copy.jsonl").read_bytes().splitlines() == GOLDEN.read_bytes().splitlines()


def test_a_line_that_was_cut_short_costs_only_itself():
    Path("cut.jsonl").write_bytes(GOLDEN.read_bytes()[:-20])
    manifest = Manifest(Path("cut.jsonl"), writable=True)
    manifest.add(Entry(stem="c"))
    assert manifest.get("c") == Entry(stem="c")
    manifest.close()
    reopened = Manifest(Path("cut.jsonl"), writable=False)
    assert [entry.stem for entry in reopened] == ["day 1/a", "c"]
    reopened.close()


def test_a_newer_manifest_is_refused():
    Path("new.jsonl").write_text('{"format": "segmenter-manifest", "version": 2}\n')
    with pytest.raises(SegmenterError, match="from a newer Segmenter"):
        Manifest(Path("new.jsonl"), writable=True)


def test_a_manifest_does_not_grow_without_end():
    shutil.copy(GOLDEN, "long.jsonl")
    manifest = Manifest(Path("long.jsonl"), writable=True)
    for count in range(200):
        manifest.add(Entry(stem="c", input_bytes=count))
    manifest.compact(Path("scratch"))
    lines = Path("long.jsonl").read_bytes().splitlines()
    assert len(lines) == 4
    assert Entry.from_line(lines[-1]).input_bytes == 199
