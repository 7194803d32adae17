"""All that commands print: results to stdout, and the rest to stderr.

File and class names are other people's text, so control characters are shown, never obeyed.
"""

import errno
import os
import re
import sys
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any, BinaryIO, TextIO

# Control characters, line and direction marks, and the stand-ins for bytes that are not text.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMERIC = re.compile(r"[-+]?\d[\d,.]*(e[-+]?\d+)? ?(%|[^\W\d]{1,3}\S?)?|-|inf|")

_lock = threading.RLock()
_status_width = 0


class Swatch(str):
    """A table cell that shows a colour: "#rrggbb", after a patch of it in a colour terminal."""


def swatch(colour: str) -> Swatch:
    """A cell for `print_table`, from "#rrggbb"."""
    return Swatch(colour)


def printable(text: str) -> str:
    """`text` with what a terminal would act on spelt out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def width(text: str) -> int:
    """The columns that `text` takes."""
    spacing = (c for c in text if not unicodedata.combining(c))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in spacing)


def is_terminal(stream: TextIO) -> bool:
    """Whether a person is watching `stream`."""
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _styled(text: str, style: str, stream: TextIO) -> str:
    # Windows' old console would print the codes; its Terminal names itself.
    able = is_terminal(stream) and (os.name != "nt" or "WT_SESSION" in os.environ)
    return f"\x1b[{style}m{text}\x1b[0m" if able and not os.environ.get("NO_COLOR") else text


@contextmanager
def _ignoring_closed_pipe(stream: TextIO | BinaryIO) -> Iterator[None]:
    """When the reader has gone, as after `| head`, the work goes on and only its words are lost."""
    try:
        yield
        stream.flush()
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows' word for it
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    with _ignoring_closed_pipe(stream):
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))


def _write_line(stream: TextIO, line: str) -> None:
    with _lock:
        show_status("")
        _write(stream, line + "\n")


def show_status(text: str) -> None:
    """Show a passing line on stderr, in place of the last. Anything printed clears it."""
    global _status_width
    with _lock:
        if text or _status_width:
            _write(sys.stderr, f"\r{text.ljust(_status_width)}\r")
            _status_width = len(text)


def say(text: str = "") -> None:
    """Print one line of results."""
    _write_line(sys.stdout, printable(text))


def say_lines(text: str) -> None:
    """Print several lines of our own text."""
    _write_line(sys.stdout, text)


def note(text: str) -> None:
    """Print one line that is not a result."""
    _write_line(sys.stderr, printable(text))


def error(text: str) -> None:
    """Print one line on what went wrong."""
    _write_line(sys.stderr, f"{_styled('error:', '1;31', sys.stderr)} {printable(text)}")


def print_json(content: Mapping[str, Any]) -> None:
    """Print one object on one line. NaN and infinity become null."""
    import json

    from ..batch.record import plain

    _write_line(sys.stdout, json.dumps(plain(dict(content))))


def print_fields(fields: Mapping[str, Any]) -> None:
    """Print names and values in two columns."""
    name_width = max(map(len, fields), default=0)
    for name, value in fields.items():
        say(f"  {name:<{name_width}}  {value}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns; those that hold only numbers align on the right."""
    columns = [_column(title, cells) for title, *cells in zip(header, *rows, strict=True)]
    for cells in zip(*columns, strict=True):
        _write_line(sys.stdout, "  ".join(("", *cells)).rstrip())


def _column(title: str, cells: Sequence[Any]) -> list[str]:
    texts = [printable(_cell_text(cell)) for cell in cells]
    on_right = all(map(_NUMERIC.fullmatch, texts))
    patches = [_patch(cell) for cell in cells]
    widths = [width(text) + 3 * bool(patch) for text, patch in zip(texts, patches, strict=True)]
    column_width = max([width(title), *widths])

    def padded(text: str, used: int) -> str:
        padding = " " * (column_width - used)
        return padding + text if on_right else text + padding

    heading = padded(_styled(printable(title), "1", sys.stdout), width(title))
    return [heading, *map(padded, map(str.__add__, patches, texts), widths)]


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.4g}" if abs(cell) < 1000 else f"{cell:,.0f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return "" if cell is None else str(cell)


def _patch(cell: Any) -> str:
    if not isinstance(cell, Swatch):
        return ""
    patch = _styled("  ", "48;2;{};{};{}".format(*bytes.fromhex(cell[1:7])), sys.stdout)
    return patch + " " if patch.strip() else ""


@contextmanager
def stdout_for_data() -> Iterator[Callable[[bytes], None]]:
    """A function that sends bytes to standard output. Meanwhile, results are printed on stderr."""
    stream = sys.stdout.buffer

    def send(data: bytes) -> None:
        with _ignoring_closed_pipe(stream):
            stream.write(data)

    with redirect_stdout(sys.stderr):
        yield send
