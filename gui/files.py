"""Opening and saving: images, the clipboard, projects and recipes."""

from pathlib import Path

import numpy as np
from PyQt6.QtCore import QMimeData, QObject, pyqtSignal
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QApplication, QWidget

from segmenter import batch
from segmenter.image.formats import IMAGE_SUFFIXES
from segmenter.options import Options

from .session import Session
from .state import project
from .widgets import dialogs

OPENED_SUFFIXES = {*IMAGE_SUFFIXES, ".svq", project.SUFFIX}


def local_files(content: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in content.urls() if url.isLocalFile()]


def _picture(content: QMimeData) -> bytes | np.ndarray | None:
    """A PNG's bytes, which keep its depth and profile and cost the window no decoding; or RGBA."""
    if png := content.data("image/png").data():
        return png
    rgba = QImage(content.imageData()).convertToFormat(QImage.Format.Format_RGBA8888)
    if rgba.isNull() or (memory := rgba.constBits()) is None:
        return None
    samples = np.frombuffer(memory.asstring(rgba.sizeInBytes()), np.uint8)
    return samples.reshape(rgba.height(), rgba.width(), 4)


class Files(QObject):
    """The File menu's work. Nothing here loses the user's changes without asking."""

    folder_chosen = pyqtSignal(Path)
    recipe_loaded = pyqtSignal(str)
    """The command that the recipe is for."""

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._window = session, window

    def browse(self) -> None:
        what = "Images and projects"
        start = self._session.folder
        if path := dialogs.file_to_open(self._window, "Open", start, what, OPENED_SUFFIXES):
            self.open(path)

    def open(self, path: Path) -> None:
        """Open an image, an .svq file or a project. A folder goes to the Batch tab."""
        if path.is_dir():
            self.folder_chosen.emit(path.absolute())
        elif path.suffix.lower() == project.SUFFIX:
            with self._session.reporting():
                if self.may_leave():
                    self._open_project(path)
        elif self._may_change_image():
            self._session.open_image(path)

    def paste(self) -> None:
        clipboard = QApplication.clipboard()
        self.receive(clipboard.mimeData() if clipboard else None)

    def receive(self, content: QMimeData | None) -> None:
        """Open what was pasted or dropped: a file, or else a picture."""
        if content and (paths := local_files(content)):
            self.open(paths[0])
        elif (picture := _picture(content) if content else None) is None:
            self._session.failed.emit("There is no image to paste. Copy a picture or a file first.")
        elif self._may_change_image():
            self._session.open_pasted(picture)

    def _open_project(self, path: Path) -> None:
        found: list[Path] = []

        def find(missing: Path) -> Path:
            title, suffix = f"{missing.name} has moved. Where is it now?", missing.suffix.lower()
            file = dialogs.file_to_open(self._window, title, path.parent, "Files like it", [suffix])
            found.extend([file] if file else [])
            return file or missing

        loaded = project.load_project(path, find)
        self._session.open_project(path, loaded, saved=not found)

    def _may_change_image(self) -> bool:
        """Settings carry over to another image, so only a project or handiwork can be lost."""
        at_stake = self._session.project is not None or self._session.document.has_handiwork
        return not at_stake or self.may_leave()

    def may_leave(self) -> bool:
        """Offer to save any changes. False if the user would rather stay."""
        image = self._session.document.image
        if image is None or not self._session.history.modified:
            return True
        save = dialogs.save_first(self._window, image.name)
        return save is not None and (not save or self.save())

    def save(self) -> bool:
        return self._save_to(self._session.project) if self._session.project else self.save_as()

    def save_as(self) -> bool:
        image = self._session.document.image
        assert image is not None
        suggestion = self._session.project or self._session.folder / (image.stem + project.SUFFIX)
        kinds = [("Segmenter project", project.SUFFIX)]
        path = dialogs.file_to_save(self._window, "Save project", suggestion, kinds)
        if path is not None and path.suffix.lower() != project.SUFFIX:
            self._session.failed.emit(f"{path.name}: a project's name must end in {project.SUFFIX}")
            return False
        return path is not None and self._save_to(path)

    def _save_to(self, path: Path) -> bool:
        with self._session.reporting():
            self._session.save(path)
            self._session.told.emit(f"Saved {path.name}", path.parent)
            return True
        return False

    def save_recipe(self, command: str, options: Options) -> None:
        suggestion = self._session.folder / f"{command}-recipe.json"
        kinds = [("Recipe", ".json")]
        if path := dialogs.file_to_save(self._window, "Save recipe", suggestion, kinds):
            with self._session.reporting():
                batch.save_recipe(path, command, options)
                self._session.told.emit(f"Saved {path.name}; use it with --recipe", path.parent)

    def load_recipe(self) -> None:
        session = self._session
        path = dialogs.file_to_open(
            self._window, "Load recipe", session.folder, "Recipes", [".json"]
        )
        if path is not None:
            with session.reporting():
                recipe = batch.load_recipe(path)
                session.history.record("Load recipe", session.document.following(recipe))
                self.recipe_loaded.emit(recipe.command)
