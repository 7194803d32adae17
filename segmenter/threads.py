"""The one thread pool.

Kernels are serial and release the GIL. Work is cut into chunks whose size does not depend on the
thread count, and results come back in order, so sums are the same on every number of threads.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from .progress import checkpoint

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


@cache
def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count() -> int:
    """The threads that work started here will use."""
    return _limit.get() or core_count()


@contextmanager
def thread_limit(count: int | None) -> Iterator[None]:
    """Use `count` threads for the work that this thread starts; None means every core."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    # Keyed by process, as a forked child inherits the pool without its threads.
    return ThreadPoolExecutor(max(core_count(), 4), thread_name_prefix="segmenter")


def map_items(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[function(item) for item in items]`, in parallel, with a checkpoint before each call.

    The calling thread works too and never waits for a thread that has not started, so calls may
    nest, and may come from several threads at once.
    """
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work() -> None:
        try:
            for index in waiting:
                checkpoint()
                results[index] = function(items[index])
        finally:
            for _ in waiting:  # after an error, leave nothing for the others
                pass

    extra_threads = min(thread_count(), len(items)) - 1
    futures = [_pool(os.getpid()).submit(copy_context().run, work) for _ in range(extra_threads)]
    try:
        work()
    finally:
        errors = [future.exception() for future in futures if not future.cancel()]
    for error in errors:
        if error is not None:
            raise error
    return results


def map_chunks(function: Callable[[int, int], Result], count: int, size: int) -> list[Result]:
    """`function(start, stop)` for each run of `size` in `range(count)`, in parallel and in order.

    A chunk should take 0.2 to 20 ms: long enough to hide the hand-over, short enough to cancel.
    """
    return map_items(lambda start: function(start, min(start + size, count)), range(0, count, size))
