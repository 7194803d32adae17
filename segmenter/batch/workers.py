"""Runs tasks on this machine's cores.

Each core has a lane: a thread that takes tasks in turn. For a few files the lanes do the work
themselves, as they start at once and share the loaded kernels. For many, each hands its tasks to a
process of its own, so that none queues for the interpreter lock and a crash costs one file.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from contextvars import copy_context
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Self

from ..progress import Watcher, announce_compiling, checkpoint, watching
from ..threads import core_count, thread_limit
from .job import Job, Task
from .memory import MemoryGate, default_budget, memory_needed
from .work import Action, Failure, attempt

if TYPE_CHECKING:
    from .processes import WorkerProcess

_POLL_SECONDS = 0.05
_MANY_TASKS = 32
"""With fewer, threads lose less than it costs to import numba in each process."""
_PROCESS_BYTES = 150_000_000
"""What a process takes before it reads an image."""


class Workers:
    """Runs an action on many tasks, taking only as many at a time as keep it busy."""

    expect_crashes = False
    """Whether even a few tasks must be kept out of this process."""

    def __init__(self) -> None:
        self._finished: SimpleQueue[tuple[int, Any]] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def map(
        self, action: Action, job: Job[Any], tasks: Iterable[Task], count: int
    ) -> Iterator[tuple[int, Any]]:
        """Each of `count` tasks' position, and its value or `Failure`, as the tasks end."""
        self._begin(action, job, count)
        waiting = enumerate(tasks)
        submitted = 0
        for done in range(count):
            while True:
                checkpoint()
                for index, task in islice(waiting, max(0, self._capacity() + done - submitted)):
                    self._submit(index, task)
                    submitted += 1
                with suppress(Empty):
                    index, value = self._finished.get(timeout=_POLL_SECONDS)
                    break
            yield index, self._receive(value)

    def require_visible(self, path: str | Path) -> None:
        """Raise a `SegmenterError` if a path that exists here is missing where the work is done."""

    def _begin(self, action: Action, job: Job[Any], count: int) -> None:
        raise NotImplementedError

    def _capacity(self) -> int:
        """How many tasks may be submitted and unfinished."""
        raise NotImplementedError

    def _submit(self, index: int, task: Task) -> None:
        """Start the task. When it ends, `_finished` gets its index and what `_receive` takes."""
        raise NotImplementedError

    def _receive(self, value: Any) -> Any:
        raise NotImplementedError

    def close(self) -> None:
        """Stop all work, promptly."""
        raise NotImplementedError


class LocalWorkers(Workers):
    """Uses `jobs` cores in all: one for each file, or several when few files are left or fit."""

    def __init__(self, jobs: int | None, memory: int | None) -> None:
        super().__init__()
        self._jobs = jobs or core_count()
        self._memory = memory
        self._gate: MemoryGate | None = None
        self._waiting: SimpleQueue[tuple[int, Task] | None] = SimpleQueue()
        self._lanes: list[threading.Thread] = []
        self._processes: list[WorkerProcess] = []
        self._closed = threading.Event()
        self._caller = copy_context()
        self._use_processes = False

    def _begin(self, action: Action, job: Job[Any], count: int) -> None:
        self._action, self._job, self._count, self._left = action, job, count, count
        # A child could not import a job that the caller's own script defines.
        if (count >= _MANY_TASKS or self.expect_crashes) and type(job).__module__ != "__main__":
            self._use_processes = True
        # On threads, files run singly until one is done, as that imports modules and loads kernels.
        self._warm = self._use_processes
        lanes = min(self._jobs, count)
        if lanes > 1:
            self._gate = MemoryGate(self._memory or default_budget())
            if self._use_processes:
                lanes = min(lanes, max(1, self._gate.budget // _PROCESS_BYTES))
        while len(self._lanes) < lanes:
            # Daemons, so that Ctrl-C need not wait for a decoder or the compiler.
            self._lanes.append(threading.Thread(target=self._lane, name="lane", daemon=True))
            self._lanes[-1].start()

    def _capacity(self) -> int:
        return 3 * self._jobs if self._warm else 1

    def _submit(self, index: int, task: Task) -> None:
        self._waiting.put((index, task))

    def _receive(self, value: Any) -> Any:
        if isinstance(value, BaseException):
            raise value
        self._left -= 1
        self._warm = self._warm or not isinstance(value, Failure)
        return value

    def _lane(self) -> None:
        process = None
        watcher = Watcher(
            cancelled=self._closed.is_set,
            progressed=self._progressed,
            compiling=lambda: self._caller.copy().run(announce_compiling),
        )
        while (next_task := self._waiting.get()) and not self._closed.is_set():
            index, task = next_task
            try:
                if self._use_processes and process is None:
                    process = self._new_process()
                with watching(watcher):
                    value = self._run(task, process)
            except BaseException as error:
                value = error
            self._finished.put((index, value))

    def _progressed(self, stage: str, fraction: float) -> None:
        if self._count == 1:
            self._caller.copy().run(checkpoint, stage, fraction)

    def _new_process(self) -> "WorkerProcess":
        from .processes import WorkerProcess

        process = WorkerProcess(self._closed)
        self._processes.append(process)
        return process

    def _run(self, task: Task, process: "WorkerProcess | None") -> Any:
        def call(action: Action, threads: int) -> Any:
            checkpoint()
            if process is not None:
                return process.attempt(action, self._job, task, threads)
            with thread_limit(threads):
                return attempt(action, self._job, task)

        if self._gate is None or not self._warm:
            return call(self._action, self._jobs)
        if isinstance(needed := call(memory_needed, 1), Failure):
            return needed
        with self._gate.admitting(needed):
            at_once = min(len(self._lanes), self._left, self._gate.budget // max(needed, 1))
            return call(self._action, self._jobs // max(at_once, 1))

    def close(self) -> None:
        self._closed.set()
        for process in self._processes:
            process.stop()
        for _ in self._lanes:
            self._waiting.put(None)
        deadline = time.monotonic() + 0.2  # one that is still in a long call ends by itself
        for lane in self._lanes:
            lane.join(max(0, deadline - time.monotonic()))
