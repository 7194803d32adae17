import importlib
from pathlib import Path

import pytest

from segmenter.batch import Run, RunOptions, ledger


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(ledger, "cache_folder", lambda: cache)


@pytest.fixture
def toy(monkeypatch):
    """The module of the toy job, under a name by which other processes can import it too."""
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module("toy_job")


@pytest.fixture
def make():
    """Write text files, given by path."""

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)

    return write


@pytest.fixture
def run(toy):
    """Run the toy job, and return its records by name. Keywords are settings of job or run."""

    def execute(*inputs, on_record=lambda record: None, **settings):
        own = {name: settings.pop(name) for name in vars(toy.ToyOptions()) if name in settings}
        records = {}

        def keep(record):
            records[record.name] = record
            on_record(record)

        Run(toy.ToyJob(toy.ToyOptions(**own)), inputs, RunOptions(**settings)).execute(keep)
        return records

    return execute


@pytest.fixture
def contents():
    """The bytes of every file under a folder, by name, but for the manifest and its lock."""

    def read(folder):
        paths = (path for path in Path(folder).rglob("*") if path.is_file())
        return {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for path in paths
            if path.parent.name != ".segmenter" or path.suffix not in ("", ".jsonl")
        }

    return read


@pytest.fixture
def statuses():
    return lambda records: {name: record.status for name, record in records.items()}
