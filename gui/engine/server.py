"""The engine's main loop: one thread a lane, and in each lane the newest request wins."""

import os
import signal
import threading
import time
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BufferedIOBase
from typing import Any

from segmenter.errors import Cancelled, SegmenterError
from segmenter.progress import Watcher, checkpoint, watching

from .wire import Event, Job, Reply, Request, messages, send

PROGRESS_INTERVAL = 0.05
"""Seconds between reports of progress."""


def explain(error: BaseException) -> str:
    """An error as one line for the user. A fault of the program's own also goes to stderr."""
    if isinstance(error, SegmenterError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this; try a smaller image or another method."
    traceback.print_exception(error)
    return f"Something went wrong inside Segmenter: {type(error).__name__}: {error}"


class Server:
    """Runs the requests that arrive, and writes their replies."""

    def __init__(self, replies: BufferedIOBase) -> None:
        self._replies = replies
        self._writing = threading.Lock()
        self._newest: dict[int, int] = {}

    def serve(self, requests: BufferedIOBase) -> None:
        """Work until the window goes, then cancel what is left."""
        lanes: dict[int, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
        try:
            for request in messages(requests):
                self._newest[request.lane] = request.ticket
                if request.job is not None:
                    lanes[request.lane].submit(self._run, request, request.job)
        finally:
            self._newest.clear()
        for lane in lanes.values():
            lane.shutdown()

    def _run(self, request: Request, job: Job) -> None:
        reported = 0.0

        def reply(event: Event, value: Any = None) -> None:
            with self._writing, suppress(BrokenPipeError):
                send(self._replies, Reply(request.lane, request.ticket, event, value))

        def progressed(stage: str, fraction: float) -> None:
            nonlocal reported
            if time.monotonic() - reported > PROGRESS_INTERVAL:
                reported = time.monotonic()
                reply("progress", (stage, float(fraction)))

        watcher = Watcher(
            cancelled=lambda: self._newest.get(request.lane) != request.ticket,
            progressed=progressed,
            compiling=lambda: reply("compiling"),
        )
        try:
            with watching(watcher):
                checkpoint()
                for result in job(*request.arguments):
                    checkpoint()
                    reply("result", result)
        except Cancelled:
            pass
        except Exception as error:
            reply("failed", explain(error))
        finally:
            reply("finished")


def main() -> None:
    """Serve the process that started this one, over stdin and stdout."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends the window, and that ends this
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):  # keep libraries and batch workers off the pipes
        os.dup2(nowhere, descriptor)

    import segmenter.jit  # noqa: F401  (slow, so best done while the user picks an image)

    Server(replies).serve(requests)
