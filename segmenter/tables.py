"""CSV that a spreadsheet opens rightly."""

import csv
import io
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .files import atomic_write

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        # The apostrophe keeps a spreadsheet from running a name such as =1+1.
        return "'" + value if value.startswith(_FORMULA_STARTS) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return value


def write_csv(
    path: str | os.PathLike[str], columns: Sequence[str], rows: Iterable[Mapping[str, Any]]
) -> None:
    """Write the rows as they come. A missing value, None or NaN is an empty cell."""
    # Excel takes a file for UTF-8 only by its byte-order mark.
    with (
        atomic_write(path) as file,
        io.TextIOWrapper(file, "utf-8-sig", errors="backslashreplace", newline="") as text,
    ):
        writer = csv.writer(text)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
