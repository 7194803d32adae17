"""A child process that does one task at a time, and dies with its parent.

The standard pools do not fit: one crash breaks all their tasks, they outlive a parent that is
killed, and they run the caller's main script again.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from ..errors import Cancelled
from ..progress import Watcher, announce_compiling, watching
from ..threads import thread_limit
from .job import Job, Task
from .work import CRASHED, Action, Failure, attempt

_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "  # the parent hears Ctrl-C
    f"sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
)
_COMPILING = ...
"""What a child sends, ahead of its reply, before each kernel that it must compile."""


class WorkerProcess:
    """The parent's end, for one thread. The child starts on first use, and again after a crash."""

    def __init__(self, closed: threading.Event) -> None:
        self._closed = closed
        self._child: subprocess.Popen[bytes] | None = None
        self._job: Job[Any] | None = None
        self._starting = threading.Lock()

    def attempt(self, action: Action, job: Job[Any], task: Task, threads: int) -> Any:
        """`work.attempt` in the child, on `threads` threads."""
        with self._starting:
            if self._closed.is_set():
                raise Cancelled
            if self._child is None:
                command = [sys.executable, "-P", "-c", _START, *sys.path]
                self._child = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
                )
                self._job = None
            child = self._child
        assert child.stdin is not None and child.stdout is not None
        try:
            # A fitted job can be large, so it is sent once.
            pickle.dump((action, None if job is self._job else job, task, threads), child.stdin)
            child.stdin.flush()
            self._job = job
            while (reply := pickle.load(child.stdout)) is _COMPILING:
                announce_compiling()
            return reply
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()
            return Failure(
                f"{CRASHED} ({_ending(child.returncode)}); "
                "the file may be damaged, or too large for the memory"
            )

    def stop(self) -> None:
        """End the child at once. Any thread may call this."""
        with self._starting:
            if self._child is not None:
                with suppress(OSError), self._child as child:
                    child.kill()
                child.wait()
                self._child = None


def _ending(status: int) -> str:
    return signal.strsignal(-status) or "" if status < 0 else f"status {status}"


def _taken_over(descriptor: int, mode: str) -> IO[bytes]:
    """A standard stream under another number, where libraries cannot reach it.

    One that prints would garble the replies, and on Windows one that looks at stdin while it loads
    would wait for the thread that is reading there.
    """
    stream = os.fdopen(os.dup(descriptor), mode)
    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    return stream


def serve() -> None:
    """The child's end."""
    gc.set_threshold(100_000)  # importing numba makes a great many objects and no garbage
    incoming, replies = _taken_over(0, "rb"), _taken_over(1, "wb")
    requests: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(incoming))
        finally:  # the pipe closed, so the parent is gone
            os._exit(1)

    def reply(value: Any) -> None:
        replies.write(pickle.dumps(value))
        replies.flush()

    threading.Thread(target=listen, daemon=True).start()
    job: Any = None
    with watching(Watcher(compiling=lambda: reply(_COMPILING))):
        while True:
            action, new_job, task, threads = requests.get()
            job = new_job or job
            with thread_limit(threads):
                reply(attempt(action, job, task))
