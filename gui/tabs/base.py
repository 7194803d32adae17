"""What the window asks of a tab, and what the tabs that show an image have in common."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QWidget

from segmenter.batch.units import format_duration

from ..client import SETTLE_MS, Lane, LiveResult
from ..engine import commands
from ..engine.commands import Command, Export, Written
from ..engine.sources import OpenImage
from ..session import Session
from ..timers import one_shot
from ..widgets import dialogs
from ..widgets.canvas import AFTER, BEFORE
from ..widgets.layers import Layer, PictureLayer
from ..widgets.viewer import Viewer

GRACE_MS = 400
"""How long an outdated result may stay while its successor is made. It saves a flicker."""


def listing(paths: Sequence[Path]) -> str:
    """The names of a few files, and the count of the rest."""
    rest = f" and {len(paths) - 3} more" if len(paths) > 3 else ""
    return ", ".join(path.name for path in paths[:3]) + rest


class Tab(QWidget):
    """A page of the window."""

    changed = pyqtSignal()
    """`can_export`, `timing` or `pointer` has changed."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.lanes: list[Lane] = []
        """The work that the status bar reports, and that Cancel stops."""
        self.can_export = False
        self.timing = ""
        self.pointer = ""

    @abstractmethod
    def refresh(self) -> None:
        """Catch up with the session. Only the tab in front is asked to."""

    @abstractmethod
    def copy_command(self, lane: Lane) -> None:
        """Have `lane` work out the command line that does what this tab does."""


class ImageTab(Tab):
    """A tab that keeps one result of the open image up to date.

    The result is a function of the document, and so is what is exported. Replies to older
    requests are never shown, and a result that is outdated soon goes, replaced or not.
    """

    def __init__(self, session: Session, activity: str) -> None:
        super().__init__(session)
        self.image: OpenImage | None = None
        self.result: Any = None
        self.is_current = False
        """Whether `result`, rough or full, is that of the present document."""
        self.viewer = Viewer()
        self.live = LiveResult(session.engine, activity, self)
        self.exporting = session.lane("Exporting", self._exported, writes=True)
        self.saving = session.lane("Saving", lambda path: self._announce([path]), writes=True)
        self.lanes += [self.exporting, self.saving, self.live.full, self.live.preview]
        self._requested: tuple[Any, ...] | None = None
        self._followers: list[Lane] = []
        self._pause = one_shot(self, SETTLE_MS, self.follow_up)
        self._grace = one_shot(self, GRACE_MS, self._clear)
        self.live.result.connect(self._receive)
        self.exporting.changed.connect(self.changed)
        self.live.lost.connect(self._lose)
        self.viewer.retried.connect(self._retry)
        self.viewer.hovered.connect(self._point_at)
        session.changed.connect(self._forget_old_image)

    @abstractmethod
    def request(self) -> tuple[Any, ...] | None:
        """The job for the present document, and its arguments after the source; None for none."""

    @abstractmethod
    def show_settings(self) -> None:
        """Make the controls agree with the document."""

    @abstractmethod
    def show_result(self) -> None:
        """Make the views agree with `result`, which may be None."""

    @abstractmethod
    def command(self) -> Command:
        """The command that gives the result on screen."""

    @abstractmethod
    def export(self) -> None:
        """Ask where to, then call `write`."""

    def follow_up(self) -> None:
        """Start the lesser work, such as charts, that waits until the full result has rested."""

    def wants_preview(self, request: tuple[Any, ...]) -> bool:
        """Whether a rough result would come much sooner than the full one."""
        return self.image is not None and self.image.needs_preview

    def describe_pixel(self, x: int, y: int) -> str:
        """What the result has to say of a pixel."""
        return ""

    @property
    def original(self) -> list[Layer]:
        return [] if self.image is None else [PictureLayer(self.image.picture)]

    @property
    def free_to_export(self) -> bool:
        """Not while the last export is being written, as a lane's newer job cancels the older."""
        return self.can_export and not self.exporting.busy

    def arguments(self) -> tuple[Any, ...]:
        """The source and the arguments of the present request, for other jobs on its result."""
        assert self.image is not None and self._requested is not None
        return self.image.source, *self._requested[1:]

    def follower(self, activity: str, on_result: Callable[[Any], object]) -> Lane:
        """A lane for work on the present result. It is stopped when that result is outdated."""
        lane = self.session.lane(activity, on_result)
        self._followers.append(lane)
        self.lanes.append(lane)
        return lane

    def refresh(self) -> None:
        if self.image is None and self.session.image is not None:
            self.image = self.session.image
            if self.viewer.viewport.image != self.image.size or self.image.source.page == 0:
                self.viewer.start_over(*self.image.size)
            self.viewer.show_layers(BEFORE, self.original)
        request = self.request() if self.image else None
        if request != self._requested:
            preview = request is not None and self.wants_preview(request)
            first, self._requested = self._requested is None, request
            self.outdate()
            self.viewer.say("")
            if request is None:
                self._clear()
            else:
                self.live.request(request[0], *self.arguments(), preview=preview, first=first)
        self.show_settings()

    def copy_command(self, lane: Lane) -> None:
        lane.submit(commands.spell, self.command())

    def suggested_path(self, ending: str) -> Path:
        assert self.image is not None
        return self.session.folder / f"{self.image.source.path.stem}{ending}"

    def write(self, export: Export) -> None:
        self.exporting.submit(commands.execute, export)

    def write_file(
        self, title: str, ending: str, kinds: Sequence[tuple[str, str]], **how: Any
    ) -> None:
        """Ask for a file's name, and write the result there. `how` holds fields of `Export`."""
        if path := dialogs.file_to_save(self, title, self.suggested_path(ending), kinds):
            self.write(
                Export(self.command(), path.with_suffix(""), path.suffix, agreed=(path,), **how)
            )

    def _announce(self, paths: Sequence[Path]) -> None:
        self.session.told.emit(f"Wrote {listing(paths)}", paths[0].parent)

    def _exported(self, written: Written) -> None:
        export, paths = written.export, written.paths
        if written.done:
            self._announce(paths)
        elif dialogs.confirm(self, f"Replace {listing(paths)} in {paths[0].parent}?"):
            self.write(replace(export, agreed=(*export.agreed, *paths)))

    def _forget_old_image(self) -> None:
        if self.image is not None and self.image is not self.session.image:
            self.image = self._requested = None
            self.outdate()
            self._clear()
            self.viewer.show_layers(BEFORE, [])

    def outdate(self) -> None:
        """Stop all work on the last result, as it no longer matches the document."""
        self.live.drop()
        self._pause.stop()
        if self.is_current:
            self._grace.start()
        self.is_current = self.can_export = False
        for lane in self._followers:
            lane.drop()
        self.changed.emit()

    def _clear(self) -> None:
        self._grace.stop()
        self.result, self.timing = None, ""
        self.viewer.show_layers(AFTER, [])
        self.show_result()
        self.changed.emit()

    def _receive(self, result: Any) -> None:
        self._grace.stop()
        self.result, self.is_current, self.can_export = result, True, result.final
        seconds = self.live.full.seconds
        took = f"{seconds * 1000:.0f} ms" if seconds < 1 else format_duration(seconds)
        self.timing = took if result.final else "Preview"
        self.show_result()
        self.changed.emit()
        if result.final:
            self._pause.start()

    def _lose(self, reason: str) -> None:
        self.outdate()
        self._clear()
        self.viewer.say(reason or "Cancelled. Change a setting, or try again.")

    def _retry(self) -> None:
        self._requested = None
        self.refresh()

    def _point_at(self, pixel: tuple[int, int] | None) -> None:
        self.pointer = ""
        if pixel is not None and self.image is not None:
            x, y = pixel
            value = ", ".join(f"{each:g}" for each in self.image.values[y, x].reshape(-1))
            found = "" if self.result is None else self.describe_pixel(x, y)
            self.pointer = "     ".join((f"x {x}, y {y}", f"value {value}", found))
        self.changed.emit()
