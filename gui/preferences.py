"""What the app remembers from one run to the next."""

from pathlib import Path

from PyQt6.QtCore import QByteArray, QSettings

MOST_RECENT = 10


class Preferences:
    def __init__(self, settings: QSettings) -> None:
        self._settings = settings

    @property
    def theme(self) -> str:
        return self._settings.value("theme", "system", type=str)

    @theme.setter
    def theme(self, name: str) -> None:
        self._settings.setValue("theme", name)

    @property
    def geometry(self) -> QByteArray:
        return self._settings.value("geometry", QByteArray(), type=QByteArray)

    @geometry.setter
    def geometry(self, geometry: QByteArray) -> None:
        self._settings.setValue("geometry", geometry)

    @property
    def recent(self) -> list[Path]:
        """The files opened last, newest first."""
        return [Path(path) for path in self._settings.value("recent", [], type=list)]

    def remember(self, path: Path) -> None:
        paths = [path, *(other for other in self.recent if other != path)][:MOST_RECENT]
        self._settings.setValue("recent", [str(each) for each in paths])
