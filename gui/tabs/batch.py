"""The Batch tab."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QSize
from PyQt6.QtWidgets import QFrame, QProgressBar, QStackedWidget

from segmenter.batch import Record, RunOptions, Summary
from segmenter.batch.record import DONE, FAILED, UP_TO_DATE
from segmenter.batch.shell import flags
from segmenter.batch.units import counted, format_bytes, format_change, format_duration
from segmenter.options import File, Option, declared
from segmenter.threads import core_count

from ..client import Lane
from ..engine import batching
from ..engine.batching import FolderRun, News
from ..engine.commands import Command
from ..look.icons import icon
from ..session import Session
from ..widgets import export_choice
from ..widgets.controls import ComboBox, FileControl
from ..widgets.option_form import OptionForm
from ..widgets.parts import (
    PANEL_MARGINS,
    STRETCH,
    ElidedLabel,
    Figure,
    Switcher,
    button,
    column,
    frame,
    heading,
    label,
    left_panel,
    row,
    toolbar,
)
from ..widgets.record_table import RecordTable
from ..widgets.status import reveal
from .base import Tab

TASKS = {
    ("segment", "each"): ("Segment each image by itself", "Each image gets classes of its own."),
    ("segment", "shared"): (
        "Segment with one model for all",
        "One fit to a sample of every image, so that a class means the same everywhere.",
    ),
    ("segment", "shown"): (
        "Find the open image's classes",
        "The classes on the Segment tab, with your merges, names and colours.",
    ),
    ("quantize", "each"): ("Make palette images", "Each image gets a palette of its own."),
    ("quantize", "shared"): (
        "Make images with one palette",
        "One palette, designed for all the images.",
    ),
    ("compress", "each"): ("Compress to .svq", "Segmenter's own format."),
}
FILTERS = {
    "all": ("All files", "Every file so far"),
    FAILED: ("Failures", "Only the files that failed"),
}
_COUNTS = {
    DONE: ("Done", "Files processed in this run"),
    UP_TO_DATE: ("Up to date", "Files whose results were already there"),
    FAILED: ("Failed", "Files that could not be processed"),
}
_UNSET = {
    "include": "every image",
    "exclude": "nothing",
    "jobs": core_count(),
    "scheduler": "none, or tcp://HOST:PORT",
}
_INPUT = Option(
    name="images",
    default=None,
    kind=File(),
    help="The folder to process, with all the folders in it.",
)


class BatchTab(Tab):
    """Runs the settings of the other tabs on a folder."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.folder: Path | None = None
        self.run_options = RunOptions(report=True)
        self.records: list[Record] = []
        self.summary: Summary | None = None
        self.running = Lane(session.engine, "Processing the folder", self, writes=True)
        self.running.result.connect(self._take_news)
        self.running.changed.connect(self._show_state)
        self.running.failed.connect(self._stopped)
        self.running.failed.connect(session.failed)
        self.running.cancelled.connect(
            lambda: self._stopped("Stopped. Run again to go on from here.")
        )
        self.lanes.append(self.running)
        self._counts = dict.fromkeys(_COUNTS, 0)
        self._shrinks, self._bytes = False, [0, 0]
        self.setLayout(row(self._make_settings(), self._make_results(), spacing=0))
        self._show_state()

    def _make_settings(self) -> QFrame:
        self.tasks = ComboBox()
        for place, (text, tip) in enumerate(TASKS.values()):
            self.tasks.add(text, place, tip)
        self.tasks.activated.connect(self.refresh)
        self.about = label("", "note", wrap=True)
        self.files_button = button("Files to write…", self._choose_files)
        self.input = FileControl(_INPUT, folder=True)
        self.input.setToolTip(_INPUT.help)
        self.input.changed.connect(lambda path: self.choose_input(path and Path(path)))
        output, *others = declared(RunOptions)
        self.output = FileControl(output, folder=True)
        self.output.changed.connect(lambda path: self._set("output", path))
        rare = ("include", "exclude", "jobs")
        self.form = OptionForm([replace(o, advanced=o.advanced or o.name in rare) for o in others])
        self.form.changed.connect(self._set)
        self.run_button = button("Run", self.start, kind="primary", symbol="play")
        self.stop_button = button("Stop", self.running.cancel, tip="What is done stays done")
        folders = heading("Folders"), self.input, self.output
        self._settings = frame(
            column(
                heading("Task"),
                self.tasks,
                self.about,
                self.files_button,
                6,
                *folders,
                4,
                self.form,
                spacing=8,
            )
        )
        return left_panel(
            self._settings, foot=column(self.run_button, self.stop_button, margins=PANEL_MARGINS)
        )

    def _make_results(self) -> QFrame:
        self.filters = Switcher.of_words(FILTERS)
        self.filters.chosen.connect(lambda: self.table.rows.replace(self._filtered(self.records)))
        self.open_buttons = {
            "reports": button(
                "Report",
                lambda: self._open("reports"),
                symbol="report",
                tip="Open the report in your browser",
            ),
            "tables": button(
                "Table",
                lambda: self._open("tables"),
                symbol="grid",
                tip="Open the table of results",
            ),
            "folders": button(
                "Folder",
                lambda: self._open("folders"),
                symbol="folder",
                tip="Open the folder of results",
            ),
        }
        self.counts = {status: Figure(*texts) for status, texts in _COUNTS.items()}
        self.written = Figure("Size", "The bytes written; when compressing, beside those read")
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.state = ElidedLabel("note")
        self.table = RecordTable()
        cards = row(*self.counts.values(), self.written, spacing=8)
        self._pages = QStackedWidget()
        self._pages.addWidget(self._make_invitation())
        self._pages.addWidget(
            frame(column(cards, self.bar, self.state, self.table, spacing=8, margins=PANEL_MARGINS))
        )
        bar = toolbar(self.filters, STRETCH, *self.open_buttons.values())
        return frame(column(bar, self._pages, spacing=0))

    def _make_invitation(self) -> QFrame:
        symbol = label()
        symbol.setPixmap(icon("batch", "accent").pixmap(QSize(48, 48), self.devicePixelRatioF()))
        self._invitation = label("", "value")
        parts = (
            symbol,
            self._invitation,
            label("A second run does only what is new, changed or failed.", "muted"),
            button("Choose a folder…", self.input.browse_button.click, symbol="folder"),
        )
        card = column(
            *(row(STRETCH, part, STRETCH) for part in parts), spacing=12, margins=(56, 40)
        )
        return frame(column(STRETCH, row(STRETCH, frame(card, "drop"), STRETCH), STRETCH), "canvas")

    @property
    def ready(self) -> bool:
        """Whether there is enough to run."""
        return self.folder is not None and (
            self._task[1] != "shown" or self.session.image is not None
        )

    @property
    def _task(self) -> tuple[str, str]:
        return list(TASKS)[self.tasks.currentIndex()]

    def choose_input(self, folder: Path | None) -> None:
        self.folder = folder
        self.refresh()

    def refresh(self) -> None:
        command, how = self._task
        if how == "shown":
            settings = "" if self.session.image else "Open an image and segment it first."
        else:
            tab = "Segment" if command == "segment" else "Compress"
            words = " ".join(flags(self._options())) or "the defaults"
            settings = f"Settings from the {tab} tab:\n{words}"
        self.about.setText(f"{TASKS[self._task][1]}\n\n{settings}".strip())
        self._invitation.setText(
            "Press Run to start" if self.folder else "Drop a folder of images here"
        )
        self.files_button.setVisible(command == "segment")
        self.input.show_value(self.folder, "a folder of images")
        self.output.show_value(self.run_options.output, "beside that folder")
        self.form.show_values(vars(self.run_options), _UNSET)
        self._show_state()
        self.changed.emit()

    def copy_command(self, lane: Lane) -> None:
        if request := self._request():
            lane.submit(batching.spell, request)

    def start(self) -> None:
        """Run the task on the folder."""
        if (request := self._request()) is None:
            return
        self.records, self.summary, self._counts = [], None, dict.fromkeys(_COUNTS, 0)
        self._shrinks = request.command != "segment"
        self._bytes = [0, 0]
        self.table.rows.replace([])
        self._pages.setCurrentIndex(1)
        self._take_news(News(0, []))
        self.state.setText("Looking through the folder…")
        self.running.submit(batching.run_folder, request)

    def _options(self) -> Any:
        """The present settings, less the edits, which name the classes of one image's fit."""
        options: Any = self.session.document.for_any_image(self._task[0])
        fits_anew = self._task[0] == "segment" and options.model is None
        return options.unedited() if fits_anew else options

    def _request(self) -> FolderRun | None:
        assert self.folder is not None
        (command, how), options = self._task, self._options()
        document, image = self.session.document, self.session.image
        shown = None
        if how == "shown" and image is not None:
            shown = Command(command, image.source, document.segment, document.left_out)
        with self.session.reporting():
            options = replace(options, shared=True) if how == "shared" else options
            return FolderRun(command, options, self.folder, self.run_options, shown)
        return None

    def _set(self, name: str, value: Any) -> None:
        self.run_options = replace(self.run_options, **{name: value})
        self.refresh()

    def _choose_files(self) -> None:
        if words := export_choice.ask_for_words(self, self.session.document.segment.save, "OK"):
            self.session.set_option("segment", "save", words)

    def _filtered(self, records: list[Record]) -> list[Record]:
        return [record for record in records if self.filters.choice in ("all", record.status)]

    def _take_news(self, news: News) -> None:
        self.records += news.records
        self.summary = news.summary
        self.table.rows.extend(self._filtered(news.records))
        for record in news.records:
            self._counts[record.status] += 1
            self._bytes[0] += record.input_bytes
            self._bytes[1] += record.output_bytes
        for status, card in self.counts.items():
            card.value.setText(f"{self._counts[status]:,}")
        before, after = self._bytes
        sizes = format_change(before, after) if self._shrinks and before else format_bytes(after)
        self.written.value.setText(sizes.replace("->", "→"))
        self.bar.setMaximum(news.total)
        self.bar.setValue(len(self.records))
        progress = f"{len(self.records):,} of {counted(news.total, 'file')}"
        if news.summary is not None:
            progress += f" in {format_duration(news.summary.seconds)}"
            if problems := [*news.summary.errors, *news.summary.notes]:
                self.session.failed.emit("\n".join(problems))
        self.state.setText("; ".join((progress, *news.notes)))
        self._show_state()

    def _stopped(self, reason: str) -> None:
        self.state.setText(reason)
        self.bar.setMaximum(max(self.bar.maximum(), 1))

    def _show_state(self) -> None:
        busy = self.running.busy
        self._settings.setEnabled(not busy)
        self.run_button.setHidden(busy)
        self.run_button.setEnabled(self.ready)
        self.stop_button.setVisible(busy)
        for what, widget in self.open_buttons.items():
            widget.setEnabled(bool(self.summary and getattr(self.summary, what)))

    def _open(self, what: str) -> None:
        reveal(getattr(self.summary, what)[0])
