"""`-` for standard input and output. Both pass through temporary files, so jobs see only paths."""

import dataclasses
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ..batch.job import Job
from ..batch.options import RunOptions
from ..batch.record import Record
from ..errors import UsageError
from ..files import PARTIAL_SUFFIX
from . import terminal

STREAM = "-"

_ONE_FILE_ONLY = "several files cannot go to stdout; give -o a folder"


@contextmanager
def streams_as_files(
    job: Job[Any], inputs: list[str], options: RunOptions
) -> Iterator[tuple[list[str], RunOptions, Callable[[Record], Record]]]:
    """The inputs and options with files in place of streams, and a function for each record.

    That sends the output on its way, and returns the record with `-` in place of those files.
    """
    reads = STREAM in inputs
    writes = options.output == STREAM or (reads and options.output is None)

    def deliver(record: Record) -> Record:
        if reads:
            record = dataclasses.replace(record, input=STREAM)
        if writes and record.outputs:
            result, *named = record.outputs
            if any(os.path.dirname(path) == os.path.dirname(result) for path in named):
                raise UsageError(_ONE_FILE_ONLY)
            send(Path(result).read_bytes())
            record = dataclasses.replace(record, outputs=[STREAM, *named])
        return record

    with ExitStack() as stack:
        if reads or writes:
            import tempfile

            _check(job, inputs, options, writes)
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(PARTIAL_SUFFIX)))
        if reads:
            inputs = [str(folder / "stdin")]
            with Path(inputs[0]).open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
        if writes:
            options = dataclasses.replace(options, output=str(folder / "stdout"))
            send = stack.enter_context(terminal.stdout_for_data())
        yield inputs, options, deliver


def _check(job: Job[Any], inputs: list[str], options: RunOptions, writes: bool) -> None:
    if len(inputs) > 1 or os.path.isdir(inputs[0]):
        raise UsageError("a stream holds one file; give one input with -, or name files")
    if options.scheduler:
        raise UsageError("a cluster's workers cannot see a stream; name files")
    if writes and (options.report or not job.extensions):
        raise UsageError(_ONE_FILE_ONLY)
    if writes and sys.stdout.isatty():
        raise UsageError("stdout is a terminal; redirect it, or name a file with -o")
