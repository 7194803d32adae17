"""Runs tasks on a Dask cluster whose workers see the same files under the same paths.

Dask gives a lost worker's tasks to the others. That is safe, as workers only ever write staged
files: the run itself names the outputs and keeps the manifest.
"""

import dataclasses
import logging
import os
import pkgutil
import re
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import SegmenterError, UsageError
from ..progress import checkpoint
from ..threads import thread_limit
from .job import Job, Task
from .memory import MemoryGate, default_budget, memory_needed
from .work import Action, Failure, attempt
from .workers import Workers

CONNECT_SECONDS = 3.0
FIRST_WORKER_SECONDS = 10.0
LAST_WORKER_SECONDS = 300.0
"""How long to wait, once every worker is lost, for the cluster to bring one back."""


class DaskWorkers(Workers):
    """A connection to a scheduler, checked. Each of a worker's threads takes one file."""

    def __init__(self, address: str, memory: int | None) -> None:
        super().__init__()
        # Dask would fill in what is missing, and runs whatever the other end sends back.
        if not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d+", address):
            raise UsageError(f"{address!r} is not an address such as tls://HOST:8786")
        try:
            import distributed
        except ImportError:
            raise UsageError(
                '--scheduler needs Dask; run pip install ".[cluster]" in the project\'s folder'
            ) from None
        self._address = address
        self._memory = memory
        self._futures: dict[int, Any] = {}
        self._threads = 0
        self._counted = self._had_workers = 0.0
        # Dask would log a page for each fault that is put into one line here.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (ValueError, TypeError) as error:  # such as tls:// with no keys configured
            raise UsageError(f"{address}: Dask cannot use this address: {error}") from None
        except (OSError, RuntimeError) as error:
            raise SegmenterError(
                f"{address}: no Dask scheduler answers; check the address and any TLS keys, "
                "or start one as docs/folders.md shows"
            ) from error
        try:
            self._check_cluster()
        except BaseException:
            self.close()
            raise

    def _check_cluster(self) -> None:
        deadline = time.monotonic() + FIRST_WORKER_SECONDS
        while not self._client.nthreads():
            if time.monotonic() > deadline:
                raise self._no_workers()
            checkpoint()
            time.sleep(0.1)
        # This needs nothing of ours on the other side, so it also finds where we are missing.
        ask = pkgutil.resolve_name, "segmenter:__version__"
        try:
            _check_version("the scheduler", self._client.run_on_scheduler(*ask), __version__)
        except ImportError as missing:
            _check_version("the scheduler", missing, __version__)
        for worker, answer in self._client.run(*ask, on_error="return").items():
            _check_version(f"the worker at {worker}", answer, __version__)

    def require_visible(self, path: str | Path) -> None:
        path = os.path.abspath(path)
        for worker, sees in self._client.run(os.path.lexists, path).items():
            if os.path.lexists(path) and not sees:
                raise SegmenterError(
                    f"the worker at {worker} cannot see {path}; "
                    "every worker needs the inputs and outputs under the same paths"
                )

    def _no_workers(self) -> SegmenterError:
        return SegmenterError(
            f"{self._address}: the scheduler has no workers; "
            f"start some with `dask worker {self._address}`, then run this again"
        )

    def _lost_scheduler(self) -> SegmenterError:
        return SegmenterError(
            f"{self._address}: the scheduler has gone; start it, then run this again to resume"
        )

    def _begin(self, action: Action, job: Job[Any], count: int) -> None:
        self._action = action
        if count:  # as a task, a large job is sent once, and is made again if its holder is lost
            self._job = self._client.submit(_Parcel(job).open, pure=False)

    def _capacity(self) -> int:
        now = time.monotonic()
        if self._client.status != "running":
            raise self._lost_scheduler()
        if now > self._counted + 1:  # workers may come and go
            self._counted = now
            try:
                self._threads = sum(self._client.nthreads().values())
            except OSError as error:
                raise self._lost_scheduler() from error
            if self._threads:
                self._had_workers = now
            elif now > self._had_workers + LAST_WORKER_SECONDS:
                raise self._no_workers()
        return 4 * self._threads

    def _submit(self, index: int, task: Task) -> None:
        work = _Parcel((self._action, task, __version__, self._memory))
        future = self._client.submit(_work, work, self._job, pure=False)
        self._futures[index] = future
        future.add_done_callback(lambda _: self._finished.put((index, index)))

    def _receive(self, value: Any) -> Any:
        import distributed

        try:
            return self._futures.pop(value).result()
        except distributed.KilledWorker:
            return Failure("it ended every worker that tried it; it may be too large for them")
        except (CancelledError, OSError) as error:
            raise self._lost_scheduler() from error

    def close(self) -> None:
        self._futures.clear()
        with suppress(OSError):
            self._client.close(timeout=0.5)


def _check_version(who: str, theirs: str | Exception, ours: str) -> None:
    """Another version could give other results, with nothing to show for it."""
    if theirs != ours:
        has = f"has Segmenter {theirs}" if isinstance(theirs, str) else "does not have Segmenter"
        raise SegmenterError(f"{who} {has}; install {ours} there, as here")


class _Parcel:
    """Keeps Dask from looking inside a value for tasks, and from rebuilding its dataclasses."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def open(self) -> Any:
        return self._content


@cache
def _gate(memory: int | None) -> MemoryGate:
    import distributed

    limit = distributed.get_worker().memory_manager.memory_limit
    return MemoryGate(memory or (limit // 2 if limit else default_budget()))


def _work(parcel: _Parcel, job: Job[Any]) -> Any:
    action, task, version, memory = parcel.open()
    _check_version("a worker that joined late", __version__, version)
    # A second try must not touch the files of a first, whose worker may yet be alive.
    staging = task.staging.with_name(f"{task.staging.name}{int.from_bytes(os.urandom(4)):010}")
    task = dataclasses.replace(task, staging=staging, outputs=dict(task.outputs), named_outputs={})
    with _gate(memory).admitting(memory_needed(job, task)), thread_limit(1):
        return attempt(action, job, task)
