"""The manual's examples run, its links lead somewhere, and its options tables are current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
@pytest.mark.skipif(shutil.which("bash") is None, reason="the examples are written for bash")
def test_the_examples_run_in_order(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_images", tmp_path / "sample_images")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in FENCED.findall(page.read_text("utf-8")):
        if "deep" in code and find_spec("transformers") is None:
            continue
        if language == "python":
            exec(code, names)
        elif language == "sh":
            done = subprocess.run(["bash", "-euc", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@each_page
def test_every_link_leads_somewhere(page):
    prose = FENCED.sub("", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


@each_page
def test_the_options_tables_are_current(page):
    with_tables = runpy.run_path(str(ROOT / "docs" / "options_tables.py"))["with_tables"]
    text = page.read_text("utf-8")
    assert with_tables(text) == text, "run `make docs`"
