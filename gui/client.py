"""The window's side of the engine. Call everything here from the UI thread; none of it waits."""

import itertools
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from io import BufferedIOBase
from queue import SimpleQueue
from typing import Any, cast

from PyQt6.QtCore import QObject, pyqtSignal

from .engine.wire import Job, Reply, Request, messages, send
from .timers import one_shot

_ENGINE_COMMAND = f"from {__package__}.engine.server import main; main()"
_ENGINE_LOST = "The work stopped without warning, perhaps for lack of memory. Your edits are safe."

PATIENCE_MS = 170
"""How long a cancelled job has to stop by itself."""
SETTLE_MS = 180
"""How long the settings must rest before the full result is started."""


class Engine(QObject):
    """The engine's process. If it dies, the next request starts another."""

    _replied = pyqtSignal(object)
    _lost = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.lanes: weakref.WeakValueDictionary[int, Lane] = weakref.WeakValueDictionary()
        self.lane_numbers = itertools.count()
        self._unfinished: set[tuple[int, int]] = set()
        """The lane and ticket of each job that the process still has, wanted or not."""
        self._patience = one_shot(self, PATIENCE_MS, self._abandon)
        self._replied.connect(self._deliver)
        self._lost.connect(self._fail_all)
        self._start()

    def _start(self) -> None:
        # -P keeps a stray numpy.py in the working folder from being imported.
        command = [sys.executable, "-P", "-c", _ENGINE_COMMAND]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._outbox: SimpleQueue[Request | None] = SimpleQueue()
        self._running = True
        self._reader = threading.Thread(target=self._read, args=[self.process], daemon=True)
        self._reader.start()
        threading.Thread(target=_write, args=[self.process, self._outbox], daemon=True).start()

    def _read(self, process: subprocess.Popen[bytes]) -> None:
        with suppress(MemoryError), cast(BufferedIOBase, process.stdout) as pipe:
            for reply in messages(pipe):
                self._replied.emit(reply)
        process.kill()  # it can no longer be heard
        process.wait()
        self._lost.emit(process)

    def _deliver(self, reply: Reply) -> None:
        if reply.event == "finished":
            self._unfinished.discard((reply.lane, reply.ticket))
        if (lane := self.lanes.get(reply.lane)) is not None:
            lane.receive(reply)

    def _fail_all(self, process: subprocess.Popen[bytes]) -> None:
        if process is self.process and self._running:
            self._running = False
            self._outbox.put(None)
            for lane, ticket in sorted(self._unfinished):
                self._deliver(Reply(lane, ticket, "failed", _ENGINE_LOST))
                self._deliver(Reply(lane, ticket, "finished"))

    def _abandon(self) -> None:
        lanes = [lane for number, _ in self._unfinished if (lane := self.lanes.get(number))]
        if lanes and not any(lane.busy or lane.writes for lane in lanes):
            self.process.kill()
            self._fail_all(self.process)

    def post(self, request: Request) -> None:
        """Hand `request` to the engine."""
        if not self._running:
            self._start()
        if request.job is not None:
            self._unfinished.add((request.lane, request.ticket))
        self._outbox.put(request)

    def insist(self) -> None:
        """End the process if cancelled jobs linger, as they do inside an image codec's one call.

        Only its caches are lost. It is spared while it has wanted work, or is writing files.
        """
        self._patience.start()

    def close(self) -> None:
        """End the process, giving it a moment to remove any half-written file."""
        self._outbox.put(None)
        try:
            self.process.wait(timeout=3)
        except subprocess.TimeoutExpired:
            self.process.kill()
        self._reader.join(timeout=1)


def _write(process: subprocess.Popen[bytes], outbox: SimpleQueue[Request | None]) -> None:
    with suppress(OSError), cast(BufferedIOBase, process.stdin) as pipe:
        for request in iter(outbox.get, None):
            send(pipe, request)


class Lane(QObject):
    """Runs one job at a time. A newer job cancels the older, and nothing more is heard of that."""

    result = pyqtSignal(object)
    failed = pyqtSignal(str)
    cancelled = pyqtSignal()
    """The user stopped the job."""
    changed = pyqtSignal()
    """`busy`, `stage` or `fraction` has changed."""
    stopped = pyqtSignal()
    """The engine has really let go of a job that was cancelled."""

    def __init__(
        self, engine: Engine, activity: str, parent: QObject | None = None, *, writes: bool = False
    ) -> None:
        super().__init__(parent)
        self.writes = writes
        """Whether its jobs write the user's files."""
        self._engine = engine
        self._activity = activity
        self._started = 0.0
        self.number = next(engine.lane_numbers)
        self.ticket = 0
        self.busy = False
        self.stage = ""
        self.fraction = 0.0
        engine.lanes[self.number] = self

    @property
    def seconds(self) -> float:
        """The time since the job was submitted."""
        return time.perf_counter() - self._started

    def submit(self, job: Job, *arguments: Any) -> None:
        """Run `job(*arguments)` in the engine; `result` is emitted for each value it yields."""
        self.ticket += 1
        self._started = time.perf_counter()
        self._engine.post(Request(self.number, self.ticket, job, arguments))
        self._set(True, self._activity)

    def drop(self) -> None:
        """Stop the job, as it is no longer wanted."""
        if self.busy:
            self.ticket += 1
            self._engine.post(Request(self.number, self.ticket, None))
            self._set(False)

    def cancel(self) -> None:
        """Stop the job at the user's word."""
        if self.busy:
            self.drop()
            self._engine.insist()
            self.cancelled.emit()

    def receive(self, reply: Reply) -> None:
        """Pass on a reply from the engine, unless it is stale."""
        if reply.ticket != self.ticket:
            if reply.event == "finished":
                self.stopped.emit()
        elif reply.event == "result":
            self.result.emit(reply.value)
        elif reply.event == "progress":
            self._set(True, reply.value[0].capitalize(), reply.value[1])
        elif reply.event == "compiling":
            self._set(True, "Compiling for this computer, once only")
        elif self.busy:
            self._set(False)
            if reply.event == "failed":
                self.failed.emit(reply.value)

    def _set(self, busy: bool, stage: str = "", fraction: float = 0.0) -> None:
        self.busy, self.stage, self.fraction = busy, stage, fraction
        self.changed.emit()


class LiveResult(QObject):
    """Follows the settings: a quick preview at once, and the full result when they rest.

    The two run in separate lanes, so a preview never waits for a full result to wind down. The
    full one waits for the preview, whose fit it reuses, and it alone reports a failure.
    """

    result = pyqtSignal(object)
    lost = pyqtSignal(str)
    """No result is coming, for this reason; for none, if the user cancelled."""

    def __init__(self, engine: Engine, activity: str, parent: QObject) -> None:
        super().__init__(parent)
        self.preview = Lane(engine, activity, self)
        self.full = Lane(engine, activity, self)
        self._request: tuple[Any, ...] = ()
        self._settling = one_shot(self, SETTLE_MS, lambda: self.full.submit(*self._request, False))
        self.preview.result.connect(self.result)
        for ended in (self.preview.result, self.preview.failed):
            ended.connect(lambda: self._settling.start())
        self.full.result.connect(self._finish)
        self.full.failed.connect(self._lose)
        for lane in (self.preview, self.full):
            lane.cancelled.connect(self._lose)

    @property
    def busy(self) -> bool:
        return self.preview.busy or self.full.busy or self._settling.isActive()

    def request(self, job: Job, *arguments: Any, preview: bool, first: bool) -> None:
        """Run `job(*arguments, quick)`: with `quick` true first, if a `preview` is wanted.

        The `first` result of an image follows no control, so it has nothing to wait for.
        """
        self._request = (job, *arguments)
        self._settling.setInterval(0 if first else SETTLE_MS)
        self.drop()
        if preview:
            self.preview.submit(job, *arguments, True)
        else:
            self.full.submit(job, *arguments, False)

    def drop(self) -> None:
        """Stop both."""
        self._settling.stop()
        self.preview.drop()
        self.full.drop()

    def _finish(self, value: Any) -> None:
        self.preview.drop()
        self.result.emit(value)

    def _lose(self, reason: str = "") -> None:
        self.drop()
        self.lost.emit(reason)
