"""The question of which files to write for a segmentation."""

from collections.abc import Collection

from PyQt6.QtWidgets import QCheckBox, QDialog, QGridLayout, QWidget

from segmenter.segmentation.options import SAVE_WORDS

from .parts import STRETCH, button, column, label, row, tooltip

_DESCRIPTIONS = {
    "labels": "Labels, as PNG",
    "tiff": "Labels, as TIFF for Fiji",
    "overlay": "Overlay",
    "borders": "Borders",
    "mean": "Mean colours",
    "false-colour": "False colours",
    "masks": "A mask of each class",
    "cutouts": "A cut-out of each class",
    "probabilities": "Probabilities",
    "outliers": "Outlier map",
    "csv": "Table of classes",
    "regions": "Table of regions",
    "svg": "Outlines, as SVG",
    "geojson": "Outlines, as GeoJSON",
    "chart": "The method's chart",
}


class ExportChoice(QDialog):
    """A tick for each word of `--save`."""

    def __init__(self, parent: QWidget, words: Collection[str], accept: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Files to write")
        self.accept_button = button(accept, self.accept, kind="primary")
        self.accept_button.setDefault(True)
        self.ticks = {word: QCheckBox(_DESCRIPTIONS.get(word, word)) for word in SAVE_WORDS}
        grid = QGridLayout()
        grid.setHorizontalSpacing(28)
        grid.setVerticalSpacing(10)
        rows = -(-len(self.ticks) // 2)
        for place, (word, tick) in enumerate(self.ticks.items()):
            tick.setChecked(word in words)
            tick.setToolTip(tooltip(f"--save {word}"))
            tick.toggled.connect(lambda: self.accept_button.setEnabled(bool(self.words)))
            grid.addWidget(tick, place % rows, place // rows)
        buttons = row(STRETCH, button("Cancel", self.reject), self.accept_button)
        title = label("Which files do you want?", "value")
        self.setLayout(column(title, grid, buttons, spacing=18, margins=(22, 18)))

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(word for word, tick in self.ticks.items() if tick.isChecked())


def ask_for_words(parent: QWidget, present: tuple[str, ...], accept: str) -> tuple[str, ...] | None:
    """The words ticked, or None if the user cancelled. `accept` is the text of the button."""
    dialog = ExportChoice(parent, present, accept)
    words = dialog.words if dialog.exec() else None
    dialog.deleteLater()
    return present if words and set(words) == set(present) else words
