"""Doing something a little later."""

from collections.abc import Callable

from PyQt6.QtCore import QObject, QTimer


def one_shot(parent: QObject, milliseconds: int, action: Callable[[], object]) -> QTimer:
    """A timer that calls `action` once, `milliseconds` after it was last started."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(action)
    return timer
