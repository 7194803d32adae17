"""Starting and ending the app."""

import gc
import signal
import sys
from pathlib import Path

from PyQt6.QtCore import QSettings
from PyQt6.QtWidgets import QApplication

from .client import Engine
from .engine.server import explain
from .look.icons import app_icon
from .preferences import Preferences
from .window import Window


def make_window(application: QApplication, engine: Engine, preferences: Preferences) -> Window:
    """The main window, dressed and shown."""
    application.setApplicationName("Segmenter")
    application.setStyle("Fusion")
    application.setWindowIcon(app_icon())
    window = Window(engine, preferences)
    window.show()
    gc.freeze()  # a full collection of everything imported so far would be a visible stall
    return window


def run(path: str | None) -> int:
    """Run the app until its window is closed."""
    application = QApplication(sys.argv[:1])
    for ending in signal.SIGINT, signal.SIGTERM:  # Python's handlers cannot run while Qt waits
        signal.signal(ending, signal.SIG_DFL)
    engine = Engine()
    try:
        window = make_window(application, engine, Preferences(QSettings("Segmenter", "Segmenter")))
        # Without a hook of its own, PyQt ends the program at an exception in a slot.
        sys.excepthook = lambda kind, error, traceback: window.toast.warn(explain(error))
        if path is not None:
            window.files.open(Path(path))
        return application.exec()
    finally:
        engine.close()
