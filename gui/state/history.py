"""Undo and redo, over states that never change in place."""

from collections.abc import Callable
from typing import Generic, TypeVar

State = TypeVar("State")


class History(Generic[State]):
    """The present state, with those before and after it. Listeners hear of every move."""

    def __init__(self, state: State) -> None:
        self.listeners: list[Callable[[], None]] = []
        self.restart(state)

    def restart(self, state: State, *, saved: bool = True) -> None:
        """Forget everything but `state`."""
        self._steps = [("", state)]
        self._position = 0
        self._saved = state if saved else None
        self._notify()

    @property
    def present(self) -> State:
        return self._steps[self._position][1]

    @property
    def modified(self) -> bool:
        return self.present != self._saved

    @property
    def undo_name(self) -> str:
        """What `undo` would take back; empty if there is nothing."""
        return self._steps[self._position][0]

    @property
    def redo_name(self) -> str:
        """What `redo` would do again; empty if there is nothing."""
        return self._steps[self._position + 1][0] if self._position + 1 < len(self._steps) else ""

    def record(self, name: str, state: State, *, continuing: bool = False) -> None:
        """Move to `state`. A `continuing` change, as in a slider's drag, joins the step before."""
        if state == self.present:
            return
        if not (continuing and name == self.undo_name):
            self._position += 1
        self._steps[self._position :] = [(name, state)]
        self._notify()

    def undo(self) -> None:
        if self.undo_name:
            self._position -= 1
            self._notify()

    def redo(self) -> None:
        if self.redo_name:
            self._position += 1
            self._notify()

    def mark_saved(self) -> None:
        self._saved = self.present
        self._notify()

    def _notify(self) -> None:
        for listener in self.listeners:
            listener()
