"""Keeps the images in work within a budget of memory, by making some wait."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .job import Job, Task


def default_budget() -> int:
    """Half of the memory that is free, or that a container allows."""
    import psutil

    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free // 2


def memory_needed(job: Job[Any], task: Task) -> int:
    """An estimate of the task's peak, from its input's header."""
    with suppress(Exception):  # the job itself will say what is wrong with the file
        return job.input_pixels(task.source) * job.bytes_per_pixel
    return 0


class MemoryGate:
    """Admits tasks in turn while they fit. One that is larger than the budget runs alone."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._used = 0
        self._turn = threading.Lock()  # keeps small tasks from overtaking a large one for ever
        self._changed = threading.Condition()

    @contextmanager
    def admitting(self, size: int) -> Iterator[None]:
        """Wait until `size` bytes fit, and hold them."""
        with self._turn, self._changed:
            self._changed.wait_for(lambda: self._used == 0 or self._used + size <= self.budget)
            self._used += size
        try:
            yield
        finally:
            with self._changed:
                self._used -= size
                self._changed.notify()
