"""The messages between the window and the engine, and how they cross a pipe."""

import pickle
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from typing import Any, Literal, NamedTuple

import numpy as np

Job = Callable[..., Iterator[Any]]
Event = Literal["result", "progress", "compiling", "failed", "finished"]


class Request(NamedTuple):
    """Cancels whatever `lane` was doing, then runs `job`, if there is one."""

    lane: int
    ticket: int
    job: Job | None
    arguments: tuple[Any, ...] = ()


class Reply(NamedTuple):
    """News of the request with this `lane` and `ticket`."""

    lane: int
    ticket: int
    event: Event
    value: Any = None


def send(pipe: BufferedIOBase, message: Request | Reply) -> None:
    """Write `message`. Its arrays go after the pickle, straight from their own memory."""
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
    pickle.dump((body, [buffer.raw().nbytes for buffer in buffers]), pipe)
    for buffer in buffers:
        pipe.write(buffer.raw())
    pipe.flush()


def messages(pipe: BufferedIOBase) -> Iterator[Any]:
    """Each message, until the other side goes. Arrays are read in place, with the lock released."""
    while True:
        try:
            body, sizes = pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):
            return
        buffers = [np.empty(size, np.uint8).data for size in sizes]
        if [pipe.readinto(buffer) for buffer in buffers] != sizes:
            return
        yield pickle.loads(body, buffers=buffers)
