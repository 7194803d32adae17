"""The main window: a header, the tab in front, and a status bar."""

from pathlib import Path

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import QApplication, QFrame, QGridLayout, QMainWindow, QStackedWidget

from segmenter.batch.units import format_bytes

from .client import Engine
from .files import Files, local_files
from .look import theme
from .look.icons import icon
from .menus import Menus
from .preferences import Preferences
from .session import Session
from .state.document import STORED
from .tabs.base import ImageTab, Tab
from .tabs.batch import BatchTab
from .tabs.compress import CompressTab
from .tabs.cutout import CutOutTab
from .tabs.segment import SegmentTab
from .timers import one_shot
from .widgets import dialogs
from .widgets.parts import STRETCH, Switcher, action_button, button, column, frame, row
from .widgets.status import StatusBar, Toast
from .widgets.welcome import Welcome

SIZE = QSize(1280, 720)

TABS = {
    "segment": ("Segment", "Divide the image into classes and measure them"),
    "cut": ("Cut out", "Lift an object from its background with a few strokes"),
    "compress": ("Compress", "Make the file small, and see what that costs"),
    "batch": ("Batch", "Run the same settings on a whole folder"),
}


class Window(QMainWindow):
    """Joins the session, the tabs and the menus."""

    def __init__(self, engine: Engine, preferences: Preferences) -> None:
        super().__init__()
        self.preferences = preferences
        self.session = Session(engine, self)
        self.files = Files(self.session, self)
        self.spelling = self.session.lane("Preparing the command", self._copy)
        self.segment = SegmentTab(self.session)
        self.cut_out = CutOutTab(self.session)
        self.compress = CompressTab(self.session)
        self.batch = BatchTab(self.session)
        tabs = self.segment, self.cut_out, self.compress, self.batch
        self.tabs: dict[str, Tab] = dict(zip(TABS, tabs, strict=True))
        self.welcome = Welcome()
        self.pages = QStackedWidget()
        for page in (self.welcome, *tabs):
            self.pages.addWidget(page)
        self.navigation = Switcher.of_words(TABS)
        self.status = StatusBar()
        self.menus = Menus(self)
        self.export_button = button(
            "Export…", self.menus.export.trigger, kind="primary", symbol="export"
        )
        self.export_button.setToolTip(self.menus.export.toolTip())
        self.header = self._make_header()
        body = frame(column(self.header, self.pages, self.status, spacing=0))
        # So a click on any button first takes the focus from a field, which commits what was typed.
        body.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setCentralWidget(body)
        body.setFocus()
        self.toast = Toast(self)
        self._restyling = one_shot(self, 5, self._refresh)
        self._connect()
        self.setAcceptDrops(True)
        if not self.restoreGeometry(preferences.geometry):
            screen = self.screen()
            self.resize(SIZE.boundedTo(screen.availableSize()) if screen else SIZE)
        self._show_recent()
        self._apply_theme()
        self.show_tab("segment")

    def _make_header(self) -> QFrame:
        for name, widget in self.navigation.buttons.items():
            widget.setIcon(icon(name))
            widget.setText(f" {widget.text()} ")
        menus = self.menus
        shortcuts = map(
            action_button, (menus.undo, menus.redo, menus.copy_command, menus.flip_theme)
        )
        grid = QGridLayout()
        grid.setContentsMargins(8, 7, 10, 7)
        grid.addLayout(row(column(STRETCH, menus.bar, STRETCH), STRETCH), 0, 0)
        grid.addWidget(self.navigation, 0, 1)
        grid.addLayout(row(STRETCH, *shortcuts, 8, self.export_button, spacing=2), 0, 2)
        grid.setColumnStretch(0, 1)
        grid.setColumnStretch(2, 1)
        return frame(grid, "header")

    def _connect(self) -> None:
        self.session.changed.connect(self._refresh)
        self.session.opened.connect(self._opened)
        self.session.saved.connect(self._remember)
        self.session.told.connect(self.toast.tell)
        self.session.failed.connect(self.toast.warn)
        self.files.folder_chosen.connect(self._take_folder)
        self.files.recipe_loaded.connect(
            lambda command: self.show_tab("segment" if command == "segment" else "compress")
        )
        self.welcome.chosen.connect(self.files.open)
        self.welcome.browse.connect(self.files.browse)
        self.welcome.paste.connect(self.files.paste)
        self.navigation.chosen.connect(self.show_tab)
        self.status.page_turned.connect(self.session.turn_pages)
        for tab in self.tabs.values():
            tab.changed.connect(self._show_tab_state)
        if hints := QApplication.styleHints():
            hints.colorSchemeChanged.connect(self._apply_theme)

    @property
    def tab(self) -> Tab:
        """The tab in front."""
        return self.tabs[self.navigation.choice]

    @property
    def image_tab(self) -> ImageTab | None:
        """The tab in front, if it is showing an image."""
        return self.tab if isinstance(self.tab, ImageTab) and self.session.image else None

    def show_tab(self, name: str) -> None:
        self.navigation.choose(name)
        self.status.follow([self.session.opening, self.spelling, *self.tab.lanes])
        self._refresh()

    def set_theme(self, name: str) -> None:
        self.preferences.theme = name
        self._apply_theme()

    def _apply_theme(self) -> None:
        theme.choose(self.preferences.theme)
        theme.dress(self.header, self.status, self.toast)
        self._restyling.start()
        self.menus.show_theme(self.preferences.theme)

    def _refresh(self) -> None:
        image = self.session.image
        waiting = image is None and isinstance(self.tab, ImageTab)
        page = self.welcome if waiting else self.tab
        theme.dress(page, self.tab)
        self.pages.setCurrentWidget(page)
        self.tab.refresh()
        self._show_tab_state()
        self.menus.show_history()
        if image is None:
            self.setWindowTitle("Segmenter")
            return
        path = self.session.project or image.source.path
        # Qt takes [*] for the place of the mark of unsaved changes, unless it is doubled.
        self.setWindowTitle(f"{path.name.replace('[*]', '[*][*]')}[*] - Segmenter")
        self.setWindowModified(self.session.history.modified)
        width, height = image.size
        self.status.facts.setText(
            f"{width} \N{MULTIPLICATION SIGN} {height}, {format_bytes(image.source.file_bytes)}"
        )
        self.status.show_page(image.source.page, image.page_count)

    def _show_tab_state(self) -> None:
        self.status.pointer.setText(self.tab.pointer)
        self.status.time.setText(self.tab.timing)
        self.menus.show_availability()
        self.export_button.setEnabled(self.menus.export.isEnabled())

    def _opened(self) -> None:
        assert self.session.image is not None
        self.toast.hide()
        if not (source := self.session.image.source).pasted:
            self._remember(self.session.project or source.path)
        if self.session.document.format == STORED and self.session.project is None:
            self.show_tab("compress")
        elif self.tab is self.batch:
            self.show_tab("segment")

    def _remember(self, path: Path) -> None:
        self.preferences.remember(path)
        self._show_recent()

    def _show_recent(self) -> None:
        self.welcome.show_recent(self.preferences.recent)
        self.menus.show_recent(self.preferences.recent)

    def _take_folder(self, folder: Path) -> None:
        self.batch.choose_input(folder)
        self.show_tab("batch")

    def _copy(self, command: str) -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setText(command)
            self.toast.tell(f"Copied: {command}")

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and (content := event.mimeData()) and (local_files(content) or content.hasImage()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        assert event is not None
        event.acceptProposedAction()
        self.files.receive(event.mimeData())

    def closeEvent(self, event: QCloseEvent | None) -> None:
        assert event is not None
        writing = any(lane.busy and lane.writes for tab in self.tabs.values() for lane in tab.lanes)
        question = "Files are still being written. Stop that and quit?"
        if (writing and not dialogs.confirm(self, question)) or not self.files.may_leave():
            event.ignore()
            return
        self.preferences.geometry = self.saveGeometry()
        self.preferences.save()
        event.accept()
