"""The menus, their shortcuts, and when each entry is available."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtGui import QAction, QActionGroup, QKeySequence
from PyQt6.QtWidgets import QMenu, QMenuBar
from segmenter_samples import sample_paths

import segmenter

from .look import theme
from .look.icons import icon
from .widgets import dialogs
from .widgets.parts import tooltip
from .widgets.viewer import ZOOM_STEP, Viewer

if TYPE_CHECKING:
    from .window import Window

_Key = QKeySequence.StandardKey

_TIPS = """\
Scroll or pinch to zoom, and drag to pan. While painting, pan with the right or middle button.

Segment: click a region to select its class, and Shift-click to add another. Then M merges, \
S splits, F2 renames, C recolours and H hides. V selects, B paints what to leave out, \
L draws around it, and E erases.

Cut out: F paints the object, B the background, and E erases.

Esc stops the work in hand. Every control's tooltip names its flag on the command line."""

_ABOUT = f"""\
Segmenter {segmenter.__version__}

Segments and compresses images by clustering.

Segmenter is under the MIT licence. This app uses PyQt6, which is under the GNU GPL, version 3."""


class Menus:
    """The actions of `window`."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._conditions: dict[QAction, Callable[[], object]] = {}
        self.bar = QMenuBar()
        self._fill_file(self._menu(self.bar, "&File"))
        self._fill_edit(self._menu(self.bar, "&Edit"))
        self._fill_view(self._menu(self.bar, "&View"))
        menu = self._menu(self.bar, "&Help")
        self._add(
            menu, "&Mouse and keys", partial(dialogs.inform, window, _TIPS), _Key.HelpContents
        )
        self._add(menu, "&About Segmenter", partial(dialogs.inform, window, _ABOUT))

    def _menu(self, parent: QMenuBar | QMenu, title: str) -> QMenu:
        menu = QMenu(title, parent)
        parent.addMenu(menu)
        return menu

    def _add(
        self,
        menu: QMenu,
        text: str,
        work: Callable[[], object],
        *keys: str | QKeySequence.StandardKey,
        when: Callable[[], object] | None = None,
    ) -> QAction:
        action = QAction(text, menu)
        bindings = (
            QKeySequence.keyBindings(key) if isinstance(key, _Key) else [QKeySequence(key)]
            for key in keys
        )
        # A key that is bound twice is ambiguous, and does nothing.
        action.setShortcuts(list(dict.fromkeys(key for each in bindings for key in each)))
        action.triggered.connect(lambda: work())
        menu.addAction(action)
        if when is not None:
            self._conditions[action] = when
        return action

    def _fill_file(self, menu: QMenu) -> None:
        window, files, add = self._window, self._window.files, partial(self._add, menu)

        def has_image() -> bool:
            return window.session.image is not None

        def segmented() -> bool:
            return window.tab is window.segment and window.segment.can_export

        def exportable() -> bool:
            return window.image_tab is not None and window.image_tab.free_to_export

        def has_settings() -> bool:
            return window.image_tab in (window.segment, window.compress)

        add("&Open…", files.browse, _Key.Open)
        self.recent = self._menu(menu, "Open &recent")
        samples = self._menu(menu, "Open sa&mple")
        for name, path in sample_paths().items():
            self._add(samples, name, partial(files.open, path))
        menu.addSeparator()
        self.save = add("&Save project", files.save, _Key.Save, when=has_image)
        add("Save project &as…", files.save_as, "Ctrl+Shift+S", when=has_image)
        menu.addSeparator()
        self.export = add("&Export…", self._export, "Ctrl+E", when=exportable)
        self.export.setToolTip(tooltip("Write the result to disk"))
        self.save_model = add("Save mo&del…", window.segment.save_model, when=segmented)
        self.apply_model = add("A&pply model…", self._apply_model, when=has_image)
        self.save_recipe = add("Save re&cipe…", self._save_recipe, when=has_settings)
        self.load_recipe = add("&Load recipe…", files.load_recipe)
        menu.addSeparator()
        add("&Quit", window.close, _Key.Quit, "Ctrl+Q")

    def _fill_edit(self, menu: QMenu) -> None:
        window, history, add = self._window, self._window.session.history, partial(self._add, menu)
        self.undo = add("&Undo", history.undo, _Key.Undo, when=lambda: history.undo_name)
        self.redo = add("&Redo", history.redo, _Key.Redo, "Ctrl+Y", when=lambda: history.redo_name)
        menu.addSeparator()
        add("&Paste image", window.files.paste, _Key.Paste)
        self.copy_command = add(
            "&Copy as command",
            lambda: window.tab.copy_command(window.spelling),
            "Ctrl+Shift+C",
            when=lambda: (
                window.tab.can_export or (window.tab is window.batch and window.batch.ready)
            ),
        )
        self.copy_command.setToolTip(tooltip("Copy the command line that gives this result"))
        menu.addSeparator()
        add("&Stop the work", window.status.cancel, "Esc")
        for action, symbol in (
            (self.undo, "undo"),
            (self.redo, "redo"),
            (self.copy_command, "command"),
        ):
            action.setIcon(icon(symbol))
            action.setIconVisibleInMenu(False)

    def _fill_view(self, menu: QMenu) -> None:
        window = self._window
        for number, (name, widget) in enumerate(window.navigation.buttons.items(), 1):
            self._add(menu, widget.text(), partial(window.show_tab, name), f"Ctrl+{number}")

        def add(text: str, work: Callable[[Viewer], None], *keys: str | _Key) -> None:
            def act() -> None:
                assert window.image_tab is not None
                work(window.image_tab.viewer)

            self._add(menu, text, act, *keys, when=lambda: window.image_tab)

        menu.addSeparator()
        add("S&plit view", lambda viewer: viewer.arrange("wipe"))
        add("Side &by side", lambda viewer: viewer.arrange("side"))
        add("&Result alone", lambda viewer: viewer.arrange("result"))
        menu.addSeparator()
        add("Zoom &in", lambda viewer: viewer.zoom_by(ZOOM_STEP), _Key.ZoomIn, "Ctrl+=")
        add("Zoom &out", lambda viewer: viewer.zoom_by(1 / ZOOM_STEP), _Key.ZoomOut)
        add("&Fit in window", Viewer.fit, "Ctrl+0")
        add("&Actual pixels", Viewer.zoom_to_pixels, "Ctrl+Alt+0")
        menu.addSeparator()
        themes, group = self._menu(menu, "&Theme"), QActionGroup(menu)
        self.themes = {}
        for name, text in (("system", "As the &system"), ("light", "&Light"), ("dark", "&Dark")):
            self.themes[name] = self._add(themes, text, partial(window.set_theme, name))
            self.themes[name].setCheckable(True)
            group.addAction(self.themes[name])
        self.flip_theme = QAction(icon("moon"), "Switch between light and dark", window)
        self.flip_theme.triggered.connect(
            lambda: window.set_theme("light" if theme.current() is theme.DARK else "dark")
        )

    def _export(self) -> None:
        assert self._window.image_tab is not None
        self._window.image_tab.export()

    def _apply_model(self) -> None:
        self._window.show_tab("segment")
        self._window.segment.choose_model()

    def _save_recipe(self) -> None:
        window, document = self._window, self._window.session.document
        command = "segment" if window.tab is window.segment else document.compressor
        window.files.save_recipe(command, document.for_any_image(command))

    def show_availability(self) -> None:
        for action, condition in self._conditions.items():
            action.setEnabled(bool(condition()))

    def show_history(self) -> None:
        history = self._window.session.history
        self.undo.setText(f"&Undo {history.undo_name.lower()}".strip())
        self.redo.setText(f"&Redo {history.redo_name.lower()}".strip())

    def show_theme(self, name: str) -> None:
        for each, action in self.themes.items():
            action.setChecked(each == name)

    def show_recent(self, paths: Sequence[Path]) -> None:
        for action in self.recent.actions():
            self.recent.removeAction(action)
            action.deleteLater()
        for path in paths:
            self._add(
                self.recent, path.name.replace("&", "&&"), partial(self._window.files.open, path)
            )
        self.recent.setEnabled(bool(paths))
