"""CSV that a spreadsheet opens rightly."""

import codecs
import csv
import io
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from .files import atomic_write

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_AT_ONCE = 1000


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        # The apostrophe keeps a spreadsheet from running a name such as =1+1.
        return "'" + value if value.startswith(_FORMULA_STARTS) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return value


def _lines(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    yield codecs.BOM_UTF8  # Excel takes a file for UTF-8 only by this mark
    lines = (map(_cell, cells) for cells in chain([columns], (map(r.get, columns) for r in rows)))
    while some := list(islice(lines, _ROWS_AT_ONCE)):
        text = io.StringIO()
        csv.writer(text).writerows(some)
        yield text.getvalue().encode(errors="backslashreplace")


def csv_bytes(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """A table as a file's bytes. A missing value, None or NaN is an empty cell."""
    return b"".join(_lines(columns, rows))


def write_csv(
    path: str | os.PathLike[str], columns: Sequence[str], rows: Iterable[Mapping[str, Any]]
) -> None:
    """Write the rows as they come, without holding them all."""
    with atomic_write(path) as file:
        file.writelines(_lines(columns, rows))
