"""Progress and cancellation, without a callback in every signature.

A front end runs a job inside `watching(...)`. The job calls `checkpoint` between kernel calls
(a flag polled inside a kernel's loop is never seen); `threads.map_chunks` does so by itself.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from .errors import Cancelled


@dataclass(frozen=True, kw_only=True)
class Watcher:
    """What a front end wants to hear. Any thread may call these."""

    cancelled: Callable[[], bool] = lambda: False
    progressed: Callable[[str, float], None] = lambda stage, fraction: None
    compiling: Callable[[], None] = lambda: None
    """Called before each kernel that is not in the cache is compiled."""


_NOBODY = Watcher()
_watcher: ContextVar[Watcher] = ContextVar("watcher", default=_NOBODY)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Let `watcher` follow the work that this thread starts."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def checkpoint(stage: str = "", fraction: float = 0.0) -> None:
    """Raise `Cancelled` if asked to. With a `stage`, also report how much of it is done."""
    watcher = _watcher.get()
    if watcher.cancelled():
        raise Cancelled
    if stage:
        watcher.progressed(stage, fraction)


def announce_compiling() -> None:
    """Tell the front end why the work is about to pause."""
    _watcher.get().compiling()
