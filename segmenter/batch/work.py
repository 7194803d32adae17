"""What a worker does with one task, whether it is a thread, a process or a machine."""

import errno
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import SegmenterError, UsageError
from ..progress import checkpoint
from .job import Job, Result, Task
from .manifest import Output
from .record import plain

Action = Callable[[Job[Any], Task], Any]

CRASHED = "the process that was working on it ended"


@dataclass(frozen=True)
class Failure:
    """Why a task failed, in a form that survives the way back from any worker."""

    message: str
    wrong_usage: bool = False
    disk_full: bool = False

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        """Put an exception into one line."""
        cause = error if isinstance(error, OSError) else error.__cause__
        disk_full = isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT)
        if isinstance(error, SegmenterError):
            message = str(error)
        elif isinstance(error, OSError) and error.strerror:
            message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        elif isinstance(error, MemoryError):
            message = "there is not enough memory; close other programs, or lower --jobs"
        elif os.environ.get("SEGMENTER_DEBUG"):
            raise error
        else:
            message = (
                f"a fault in Segmenter ({type(error).__name__}: {' '.join(str(error).split())}); "
                "set SEGMENTER_DEBUG=1 to see where"
            )
        return cls(message, isinstance(error, UsageError), disk_full)


@dataclass(frozen=True)
class Product:
    """A task's result, and its files where they wait."""

    result: Result
    outputs: list[tuple[Output, Path]]
    """Each is named by its suffix."""
    named_outputs: list[tuple[Output, Path]]
    seconds: float = 0.0

    @classmethod
    def of(cls, task: Task, result: Result, seconds: float = 0.0) -> "Product":
        """Gather what a job wrote for `task`."""
        outputs, named_outputs = (
            [(Output.of(name, path), path) for name, path in files.items()]
            for files in (task.outputs, task.named_outputs)
        )
        result = Result(result.summary, plain(dict(result.figures)), plain(list(result.rows)))
        return cls(result, outputs, named_outputs, round(seconds, 4))


def attempt(action: Action, job: Job[Any], task: Task) -> Any:
    """What `action` returns, or a `Failure`: one bad file must not end a night's work."""
    try:
        return action(job, task)
    except Exception as error:
        return Failure.of(error)


def process(job: Job[Any], task: Task) -> Product:
    """Run the job on one input, leaving nothing staged unless it succeeds."""
    try:
        start = time.perf_counter()
        product = Product.of(task, job.process(task), time.perf_counter() - start)
        illustrate(job, task)
        checkpoint()
    except BaseException:
        for path in (*task.outputs.values(), *task.named_outputs.values()):
            with suppress(OSError):
                path.unlink()
        raise
    return product


def sample(total: int, job: Job[Any], task: Task) -> Any:
    """One input's part of the sample for a shared fit."""
    return job.sample(task, total)


def illustrate(job: Job[Any], task: Task) -> None:
    """Write the task's thumbnail, if it asks for one. A result without one is still a result."""
    if task.thumbnail is not None and task.outputs:
        from .thumbnails import write_thumbnail

        with suppress(SegmenterError, OSError, MemoryError):
            write_thumbnail(task, *job.pictures(task, task.outputs))
