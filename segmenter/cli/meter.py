"""The progress line, and the notice that kernels are being compiled."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..batch.units import format_duration
from ..errors import SegmenterError
from ..files import cache_folder, write_bytes
from ..progress import Watcher, watching
from . import terminal

_BAR_WIDTH = 24
_DELAY_SECONDS = 0.7
"""Work that ends sooner shows no progress at all."""


class Meter:
    """Shows how far the work is, in a terminal only. Any thread may call it."""

    def __init__(self, quiet: bool, first_compile: Callable[[], None]) -> None:
        self._quiet, self._first_compile = quiet, first_compile
        self._visible = not quiet and terminal.is_terminal(sys.stderr)
        self._next_draw = time.monotonic() + _DELAY_SECONDS
        self._said_compiling = False
        self._first_worked: tuple[float, int] | None = None
        self._line = ""

    @contextmanager
    def showing(self) -> Iterator["Meter"]:
        """Follow the work that this thread starts."""
        try:
            with watching(Watcher(progressed=self._show_stage, compiling=self._say_compiling)):
                yield self
        finally:
            self._visible = False
            terminal.show_status("")

    def _say_compiling(self) -> None:
        if self._said_compiling:
            return
        self._said_compiling = True
        self._first_compile()
        if not self._quiet:
            terminal.note(f"Compiling for this computer. That takes some seconds, {_how_often()}")

    def _show_stage(self, stage: str, fraction: float) -> None:
        if self._is_due():
            self._draw(fraction, f"{stage} {fraction:.0%}" if fraction else stage)

    def count_files(self, settled: int, total: int, worked: bool) -> None:
        """Show that `settled` files are behind us; the latest took work, or was skipped."""
        now = time.monotonic()
        if worked and self._first_worked is None:
            self._first_worked = now, settled
        if self._is_due():
            text = f"{settled:,} of {total:,}"
            since, settled_then = self._first_worked or (now, settled)
            if now - since > 1 and settled > settled_then:
                left = (now - since) / (settled - settled_then) * (total - settled)
                text += f", {format_duration(left)} left"
            self._draw(settled / total, text)
        elif worked and self._visible:  # the file's own line has just cleared it
            terminal.show_status(self._line)

    def _is_due(self) -> bool:
        return self._visible and time.monotonic() >= self._next_draw

    def _draw(self, fraction: float, text: str) -> None:
        self._next_draw = time.monotonic() + 0.1
        full, empty = "█░" if sys.stderr.encoding.lower() == "utf-8" else "#-"
        bar = (full * round(_BAR_WIDTH * min(fraction, 1))).ljust(_BAR_WIDTH, empty)
        self._line = f"{bar} {text}"[: shutil.get_terminal_size().columns - 1]
        terminal.show_status(self._line)


def _how_often() -> str:
    try:
        write_bytes(cache_folder() / "writable", b"")
    except SegmenterError:
        return (
            f"on every run, as {cache_folder()} cannot be written; "
            "name a folder that can in SEGMENTER_CACHE."
        )
    return "and is kept for next time."
