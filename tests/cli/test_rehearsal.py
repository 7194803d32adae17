import subprocess
from contextlib import ExitStack

import pytest

from segmenter import threads
from segmenter.cli import rehearsal
from segmenter.progress import Watcher, watching


@pytest.mark.parametrize("command", ["segment", "quantize", "compress"])
def test_a_rehearsal_runs_to_its_end(command):
    """Its process is silent, so nothing else would tell of a failure."""
    checkpoints = []
    with watching(Watcher(cancelled=lambda: checkpoints.append(1))):
        rehearsal.rehearse(command)
    assert checkpoints


@pytest.mark.parametrize(
    ("command", "cores", "count"), [("segment", 2, 1), ("segment", 1, 0), ("info", 2, 0)]
)
def test_a_rehearsal_needs_a_spare_core_and_ends_with_its_command(
    command, cores, count, monkeypatch
):
    started, popen = [], subprocess.Popen

    def start(*words, **streams):
        started.append(popen(*words, **streams))
        return started[-1]

    monkeypatch.setattr(threads, "core_count", lambda: cores)
    monkeypatch.setattr(subprocess, "Popen", start)
    with ExitStack() as stack:
        rehearsal.start_rehearsal(command, stack)
        assert [process.poll() for process in started] == [None] * count
    assert all(process.returncode for process in started)
