"""The light and dark themes: a few named colours, poured into one style sheet."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from string import Template

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QApplication, QWidget

FOLDER = Path(__file__).parent


@dataclass(frozen=True, kw_only=True)
class Theme:
    canvas: str
    """Behind the picture."""
    panel: str
    field: str
    """Controls and cards on a panel."""
    raised: str
    """The chosen one of a row of buttons."""
    hover: str
    line: str
    text: str
    muted: str
    faint: str
    accent: str
    accent_hover: str
    accent_wash: str
    on_accent: str
    good: str
    bad: str
    bad_wash: str


LIGHT = Theme(
    canvas="#e9ebef",
    panel="#ffffff",
    field="#f1f3f6",
    raised="#ffffff",
    hover="#e5e8ee",
    line="#dcdfe6",
    text="#1b1f27",
    muted="#5d6675",
    faint="#a3aab7",
    accent="#3560e4",
    accent_hover="#2a50c8",
    accent_wash="#e4ebfe",
    on_accent="#ffffff",
    good="#12805c",
    bad="#c22f3d",
    bad_wash="#fdecee",
)
DARK = Theme(
    canvas="#111317",
    panel="#1b1e24",
    field="#262a32",
    raised="#3b414e",
    hover="#30353f",
    line="#2f343d",
    text="#e9ebf0",
    muted="#9ba3b2",
    faint="#5f6776",
    accent="#7ba1ff",
    accent_hover="#98b6ff",
    accent_wash="#27324f",
    on_accent="#0e1424",
    good="#52d0a0",
    bad="#ff8b94",
    bad_wash="#3d2228",
)

_current = LIGHT


def current() -> Theme:
    """The theme in use. Widgets that paint themselves ask for it each time."""
    return _current


def choose(name: str) -> None:
    """Use the "light" or the "dark" theme, or that of the "system", for what is dressed next."""
    global _current
    hints = QApplication.styleHints()
    system_is_dark = hints is not None and hints.colorScheme() == Qt.ColorScheme.Dark
    _current = DARK if name == "dark" or (name == "system" and system_is_dark) else LIGHT
    QApplication.setPalette(_palette(_current))


def dress(*widgets: QWidget) -> None:
    """Put `widgets` in the current theme.

    Restyling the whole window at once would be a visible stall, so each part is dressed when it
    is about to be seen.
    """
    sheet = _style_sheet(_current)
    for widget in widgets:
        if widget.styleSheet() != sheet:
            widget.setStyleSheet(sheet)


@cache
def _style_sheet(theme: Theme) -> str:
    sheet = Template((FOLDER / "style.qss").read_text(encoding="utf-8"))
    return sheet.substitute(asdict(theme), folder=FOLDER.as_posix())


def _palette(theme: Theme) -> QPalette:
    """For what the style sheet does not reach, such as Qt's own dialogs."""
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.field), QColor(theme.panel))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), theme.text),
        ((role.Base, role.ToolTipBase), theme.panel),
        ((role.AlternateBase,), theme.field),
        ((role.PlaceholderText,), theme.muted),
        ((role.Highlight, role.Accent, role.Link), theme.accent),
        ((role.HighlightedText,), theme.on_accent),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.faint))
    return palette
