"""What the app remembers from one run to the next."""

from pathlib import Path

from PyQt6.QtCore import QByteArray, QSettings

MOST_RECENT = 10


class Preferences:
    """Kept in memory until `save`, as Qt waits for the disk on the UI thread at every write."""

    def __init__(self, settings: QSettings) -> None:
        self._settings = settings
        self.theme: str = settings.value("theme", "system", type=str)
        self.geometry: QByteArray = settings.value("geometry", QByteArray(), type=QByteArray)
        self.recent = [Path(path) for path in settings.value("recent", [], type=list)]
        """The files opened last, newest first."""

    def remember(self, path: Path) -> None:
        self.recent = [path, *(other for other in self.recent if other != path)][:MOST_RECENT]

    def save(self) -> None:
        self._settings.setValue("theme", self.theme)
        self._settings.setValue("geometry", self.geometry)
        self._settings.setValue("recent", [str(path) for path in self.recent])
        self._settings.sync()
