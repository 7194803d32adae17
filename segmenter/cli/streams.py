"""`-` for standard input and output. Both pass through temporary files, so jobs see only paths."""

import dataclasses
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from ..batch.job import Job
from ..batch.options import RunOptions
from ..batch.record import Record
from ..errors import UsageError
from ..files import PARTIAL_SUFFIX
from . import terminal

STREAM = "-"
_ONE_FILE_ONLY = "several files cannot go to stdout; give -o a folder"


class Streams:
    """A run's inputs and options, with files in place of the streams while it is entered."""

    def __init__(self, job: Job[Any], inputs: list[str], options: RunOptions) -> None:
        self.inputs, self.options = inputs, options
        self._job = job
        self._reads = STREAM in inputs
        self._writes = options.output == STREAM or (self._reads and options.output is None)
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if not (self._reads or self._writes):
            return self
        import tempfile

        self._check()
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(PARTIAL_SUFFIX)))
        if self._reads:
            self.inputs = [str(folder / "stdin")]
            with Path(self.inputs[0]).open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
        if self._writes:
            self.options = dataclasses.replace(self.options, output=str(folder / "stdout"))
            self._stdout = self._stack.enter_context(terminal.stdout_for_data())
        return self

    def __exit__(self, *error: Any) -> bool | None:
        return self._stack.__exit__(*error)

    def _check(self) -> None:
        if len(self.inputs) > 1 or os.path.isdir(self.inputs[0]):
            raise UsageError("a stream holds one file; give one input with -, or name files")
        if self.options.scheduler:
            raise UsageError("a cluster's workers cannot see a stream; name files")
        if self._writes and (self.options.report or not self._job.extensions):
            raise UsageError(_ONE_FILE_ONLY)
        if self._writes and sys.stdout.isatty():
            raise UsageError("stdout is a terminal; redirect it, or name a file with -o")

    def deliver(self, record: Record) -> Record:
        """Send the output on its way, and return the record under the names that the user gave."""
        if self._reads:
            record = dataclasses.replace(record, input="stdin")
        if self._writes and record.outputs:
            result, *named = record.outputs
            if any(os.path.dirname(path) == os.path.dirname(result) for path in named):
                raise UsageError(_ONE_FILE_ONLY)
            with Path(result).open("rb") as file:
                shutil.copyfileobj(file, self._stdout)
            record = dataclasses.replace(record, outputs=["stdout", *named])
        return record
