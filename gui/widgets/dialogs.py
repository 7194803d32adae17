"""The questions that the app asks."""

from collections.abc import Collection, Sequence
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QIcon
from PyQt6.QtWidgets import QColorDialog, QFileDialog, QMessageBox, QWidget

from ..look import theme

_Button = QMessageBox.StandardButton


def _filter(what: str, suffixes: Collection[str]) -> str:
    patterns = (f"*{form}" for suffix in sorted(suffixes) for form in (suffix, suffix.upper()))
    return f"{what} ({' '.join(patterns)})"


def file_to_open(
    parent: QWidget, title: str, start: Path, what: str, suffixes: Collection[str]
) -> Path | None:
    filters = f"{_filter(what, suffixes)};;All files (*)"
    brief = QFileDialog.Option.HideNameFilterDetails
    path, _ = QFileDialog.getOpenFileName(parent, title, str(start), filters, options=brief)
    return Path(path) if path else None


def file_to_save(
    parent: QWidget, title: str, suggestion: Path, kinds: Sequence[tuple[str, str]]
) -> Path | None:
    """A path that may be written, or replaced. `kinds` are pairs of name and suffix."""
    filters = {f"{what} (*{suffix})": suffix for what, suffix in kinds}
    dialog = QFileDialog(parent, title, str(suggestion.parent), ";;".join(filters))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(suggestion.name)
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    suffix = filters.get(dialog.selectedNameFilter(), kinds[0][1])
    dialog.deleteLater()
    if path is None or path.suffix:
        return path
    # Qt's own default suffix is added after some desktops' dialogs have asked about replacing.
    path = path.with_suffix(suffix)
    return path if not path.exists() or confirm(parent, f"Replace {path.name}?") else None


def any_file(parent: QWidget, title: str, start: Path) -> Path | None:
    path, _ = QFileDialog.getOpenFileName(parent, title, str(start))
    return Path(path) if path else None


def folder(parent: QWidget, title: str, start: Path) -> Path | None:
    path = QFileDialog.getExistingDirectory(parent, title, str(start))
    return Path(path) if path else None


def colour(parent: QWidget, present: tuple[int, int, int]) -> str | None:
    """A colour as #rrggbb."""
    chosen = QColorDialog.getColor(QColor(*present), parent, "Class colour")
    return chosen.name() if chosen.isValid() else None


def _ask(parent: QWidget, text: str, buttons: QMessageBox.StandardButton) -> int:
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Segmenter", text, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    for each in box.buttons():
        each.setIcon(QIcon())
    theme.dress(box)
    answer = box.exec()
    box.deleteLater()
    return answer


def confirm(parent: QWidget, question: str) -> bool:
    return _ask(parent, question, _Button.Yes | _Button.Cancel) == _Button.Yes


def save_first(parent: QWidget, name: str) -> bool | None:
    """Whether to save the project before going on; None to stay."""
    question = f"Save your work on {name} as a project?\n\nOtherwise your changes will be lost."
    answer = _ask(parent, question, _Button.Save | _Button.Discard | _Button.Cancel)
    return answer == _Button.Save if answer in (_Button.Save, _Button.Discard) else None


def inform(parent: QWidget, text: str) -> None:
    _ask(parent, text, _Button.Ok)
