"""Stamps each input with a hash of all that its results depend on."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .. import __version__
from ..progress import checkpoint
from .folder import OutputFolder
from .job import Job, Task
from .manifest import digest
from .record import plain
from .walk import Item


class Step(NamedTuple):
    """An input, where its results go, and the stamp that they must have to be up to date."""

    folder: OutputFolder
    item: Item
    stamp: str
    input_bytes: int


def stamped_steps(job: Job[Any], folders: Sequence[OutputFolder]) -> list[Step]:
    """A step for every input. No file is opened."""
    settings = digest(__version__, plain(job.options.changed()))
    steps = []
    for folder in folders:
        for item in folder.destination.items:
            checkpoint()
            item, state = _inspected(item)
            others = job.reads(Task(Path(item.source), item.name, folder.staging))
            stamp = digest(settings, item.name, state, [_state_of(path) for path in others])
            steps.append(Step(folder, item, stamp, state[0] if state else 0))
    if job.shared:  # every result depends on every input
        everything = digest(sorted(step.stamp for step in steps))
        steps = [step._replace(stamp=everything) for step in steps]
    return steps


def _state(status: os.stat_result) -> tuple[int, ...]:
    """What changes whenever a file does, even if its modification time is put back."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _state_of(path: str | Path) -> tuple[int, ...]:
    return _state(os.stat(path)) if os.path.exists(path) else ()


def _inspected(item: Item) -> tuple[Item, tuple[int, ...]]:
    """The item with any problem that shows without opening it, and its state."""
    try:
        status = os.stat(item.source)
    except OSError as error:
        gone = isinstance(error, FileNotFoundError)
        problem = "there is no such file or folder" if gone else f"cannot read it: {error.strerror}"
        return item._replace(problem=item.problem or problem), ()
    if not (stat.S_ISREG(status.st_mode) or item.problem):  # opening a pipe could wait for ever
        item = item._replace(problem="it is not an ordinary file; to read a pipe, use -")
    return item, _state(status)
