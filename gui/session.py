"""What the tabs share: the document with its history, the open image, and the engine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from segmenter.errors import SegmenterError
from segmenter.files import write_bytes

from .client import Engine, Lane
from .engine import sources
from .engine.sources import OpenImage
from .state.document import Document
from .state.history import History
from .state.project import Project, save_project
from .state.settings import revised, title


class Session(QObject):
    """One window's work. It lives on the UI thread."""

    changed = pyqtSignal()
    """The document or the image has changed."""
    opened = pyqtSignal()
    """An image or a project has taken the place of the last."""
    saved = pyqtSignal(Path)
    """The project has been written here."""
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
        self._checksum = 0
        """Of the image's first page."""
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
        own = self.image.source.path if self.image and self.image.source.is_users_own else None
        path = self.project or own
        return path.parent if path else Path.home()

    @cached_property
    def _pastes(self) -> TemporaryDirectory[str]:
        """No other user can read it, and it is removed when the app ends."""
        return TemporaryDirectory(prefix="segmenter-", ignore_cleanup_errors=True)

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
        self.opening.submit(sources.open_file, path.absolute())

    def open_pasted(self, content: bytes | np.ndarray) -> None:
        """Open a PNG's bytes, or RGBA pixels."""
        self._when_open = self._adopt_image
        self.opening.submit(sources.open_pasted, content, Path(self._pastes.name))

    def open_project(self, path: Path, project: Project, *, saved: bool) -> None:
        """Open the image of `project`, which came from `path` and may since have been mended."""
        document = project.document

        def adopt(image: OpenImage) -> None:
            self._adopt(image, document, path.absolute(), saved=saved)
            if image.checksum != project.checksum and document.has_handiwork:
                self.history.record("Set edits aside", document.for_image(image.source.path))
                self.failed.emit(
                    f"{image.source.path.name} is not the picture that this project was made on, "
                    "so the edits and strokes are set aside. Undo brings them back."
                )

        self._when_open = adopt
        self.opening.submit(sources.open_file, document.image)

    def turn_pages(self, count: int) -> None:
        assert self.image is not None
        self._when_open = self._turn_page
        source = self.image.source
        self.opening.submit(sources.open_source, replace(source, page=source.page + count))

    def save(self, path: Path) -> None:
        """Save the project. A pasted picture or a sample would not last, so it gets a copy."""
        assert self.image is not None
        source = self.image.source
        image = source.path
        if not source.is_users_own:
            source.check_unchanged()
            image = path.with_name(f"{image.stem}-{self._checksum:08x}{image.suffix}")
            if not image.exists():
                write_bytes(image, source.path.read_bytes())
        save_project(path, Project(replace(self.document, image=image), self._checksum))
        self.project = path
        self.history.mark_saved()
        self.saved.emit(path)

    def _adopt_image(self, image: OpenImage) -> None:
        self._adopt(image, self.document.for_image(image.source.path), None)

    def _adopt(
        self, image: OpenImage, document: Document, project: Path | None, *, saved: bool = True
    ) -> None:
        self.image, self.project, self._checksum = image, project, image.checksum
        self.history.restart(document, saved=saved)
        self.opened.emit()

    def _turn_page(self, image: OpenImage) -> None:
        self.image = image
        self.changed.emit()
