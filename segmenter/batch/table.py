"""A run's one table: a row for each image and class, or for each file."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ..tables import write_csv
from .record import Record


def write_table(path: Path, records: Callable[[], Iterable[Record]], *, sizes: bool) -> None:
    """Write the CSV. `records` is called twice, as the columns are known only after the last.

    It holds no times, so the same work always gives the same bytes.
    """
    columns = {"file": None, "status": None}
    for record in records():
        for row in _rows(record, sizes):
            columns.update(dict.fromkeys(row))
    columns.pop("error", None)
    rows = (row for record in records() for row in _rows(record, sizes))
    write_csv(path, [*columns, "error"], rows)


def _rows(record: Record, sizes: bool) -> Iterator[dict[str, Any]]:
    head: dict[str, Any] = {"file": record.name, "status": record.status}
    if record.error:
        yield head | {"error": record.error}
        return
    if sizes:
        output = os.path.basename(record.outputs[0])
        head["output"] = posixpath.join(posixpath.dirname(record.name), output)
        head |= {"input_bytes": record.input_bytes, "output_bytes": record.output_bytes}
    for class_row in record.rows or [{}]:
        figures = {name: value for name, value in record.figures.items() if name not in class_row}
        yield dict(_cells({**head, **class_row, **figures}))


def _cells(row: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """A list of numbers, such as a mean for each channel, gets a column for each."""
    for name, value in row.items():
        if not isinstance(value, list):
            yield name, value
        elif all(isinstance(item, str) for item in value):
            yield name, "; ".join(value)
        else:
            yield from ((f"{name}_{number}", item) for number, item in enumerate(value, 1))
