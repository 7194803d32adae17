"""Stamps each input with a hash of all that its results depend on."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .. import __version__
from ..progress import checkpoint
from .folder import OutputFolder, identity
from .job import Job, Task
from .manifest import digest
from .record import plain
from .walk import Item, inspected


class Step(NamedTuple):
    """An input, where its results go, and the stamp that they must have to be up to date."""

    folder: OutputFolder
    item: Item
    stamp: str
    input_bytes: int
    input_modified_ns: int


def stamped_steps(job: Job[Any], folders: Sequence[OutputFolder]) -> list[Step]:
    """A step for every input. It opens no file, and tells the folders which ones the run reads."""
    settings = digest(__version__, plain(job.options.changed()))
    steps, being_read = [], set()

    def state(status: os.stat_result) -> tuple[int, ...]:
        """What changes whenever a file does, even if its modification time is put back."""
        being_read.add(identity(status))
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    for folder in folders:
        folder.being_read = being_read
        for item in folder.destination.items:
            checkpoint()
            item, status = inspected(item)
            own = state(status) if status else (0, 0)
            paths = job.reads(Task(Path(item.source), item.name, folder.staging))
            others = [state(os.stat(path)) for path in paths if os.path.exists(path)]
            steps.append(Step(folder, item, digest(settings, item.name, own, others), *own[:2]))
    return steps


def sharing_a_fit(steps: Sequence[Step], total: int) -> list[Step]:
    """The steps of those, of `total` inputs, that go into a fit. Each depends on them all."""
    everything = digest(total, sorted(step.stamp for step in steps))
    return [step._replace(stamp=everything) for step in steps]
