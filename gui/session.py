"""What the tabs share: the document with its history, the open image, and the engine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from segmenter.errors import SegmenterError

from .client import Engine, Lane
from .engine import sources
from .engine.sources import OpenImage
from .state.document import Document
from .state.history import History
from .state.project import save_project
from .state.settings import revised, title


class Session(QObject):
    """One window's work. It lives on the UI thread."""

    changed = pyqtSignal()
    """The document or the image has changed."""
    opened = pyqtSignal(Path)
    """This image or project has taken the place of the last."""
    told = pyqtSignal(str, object)
    """News for the user, with the folder that it concerns or None."""
    failed = pyqtSignal(str)

    def __init__(self, engine: Engine, parent: QObject) -> None:
        super().__init__(parent)
        self.engine = engine
        self.history = History(Document())
        self.history.listeners.append(self.changed.emit)
        self.image: OpenImage | None = None
        self.project: Path | None = None
        self.opening = self.lane("Opening", lambda image: self._when_open(image))
        self._when_open: Callable[[OpenImage], None] = self._turn_page

    def lane(
        self, activity: str, on_result: Callable[[Any], object], *, writes: bool = False
    ) -> Lane:
        """A lane whose failures the user hears of."""
        lane = Lane(self.engine, activity, self, writes=writes)
        lane.failed.connect(self.failed)
        lane.result.connect(on_result)
        return lane

    @property
    def document(self) -> Document:
        return self.history.present

    @property
    def folder(self) -> Path:
        """Where file dialogs start: beside the user's own image or project."""
        path = self.project or self.document.image
        return path.parent if path and sources.is_users_own(path) else Path.home()

    def edit(self, name: str, *, continuing: bool = False, **fields: Any) -> None:
        """Replace fields of the document, as a step called `name` that can be undone."""
        before, after = self.document, replace(self.document, **fields)
        self.history.record(name, after, continuing=continuing)
        if after.drops_edits_of(before):
            self.told.emit(
                "These are new classes, so your edits are gone. Undo brings them back.", None
            )

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Tell the user of a `SegmenterError` in the block, and go on after it."""
        try:
            yield
        except SegmenterError as error:
            self.failed.emit(str(error))

    def set_option(self, command: str, name: str, value: Any, continuing: bool = False) -> None:
        """Change one setting of `command`, or say why it cannot be."""
        with self.reporting():
            options = revised(self.document.settings(command), name, value)
            self.edit(f"Change {title(name)}", continuing=continuing, **{command: options})
            return
        self.changed.emit()  # puts the control back

    def open_image(self, path: Path) -> None:
        """Open an image or an .svq file, keeping the present settings."""
        self._when_open = self._adopt_image
        self.opening.submit(sources.open_file, path.absolute(), 0)

    def open_pixels(self, pixels: np.ndarray) -> None:
        """Open a pasted picture."""
        self._when_open = self._adopt_image
        self.opening.submit(sources.open_pasted, pixels)

    def open_project(self, path: Path, document: Document) -> None:
        """Open the image of `document`, which was read from `path`."""
        self._when_open = lambda image: self._adopt(image, document, path.absolute())
        self.opening.submit(sources.open_file, document.image, 0)

    def turn_pages(self, count: int) -> None:
        assert self.image is not None
        self._when_open = self._turn_page
        source = self.image.source
        self.opening.submit(sources.open_file, source.path, source.page + count)

    def save(self, path: Path) -> None:
        """Save the project. A pasted image is copied beside it, as the cache may be emptied."""
        assert self.document.image is not None
        image = sources.keep_beside(self.document.image, path)
        save_project(path, replace(self.document, image=image))
        self.project = path
        self.history.mark_saved()

    def _adopt_image(self, image: OpenImage) -> None:
        self._adopt(image, self.document.for_image(image.source.path), None)

    def _adopt(self, image: OpenImage, document: Document, project: Path | None) -> None:
        self.image, self.project = image, project
        self.history.restart(document)
        self.opened.emit(project or image.source.path)

    def _turn_page(self, image: OpenImage) -> None:
        self.image = image
        self.changed.emit()
