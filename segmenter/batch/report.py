"""A run as one offline HTML page: totals, charts, failures, and a row for each image."""

import base64
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from .. import __version__
from ..files import atomic_write
from .job import Job
from .record import Record
from .shell import flags
from .units import counted, format_bytes

_MOST_EMBEDDED = 300
"""Up to this many thumbnails go inside the page, so that it can be sent by itself."""
_MOST_CLASSES = 12
_BINS = 24
_UNUSUAL_SPREADS = 4.0
"""Robust standard deviations from the median. One normal value in 16,000 lies further out."""
_FEWEST_TO_JUDGE = 8

_TITLES = {
    "psnr": "PSNR (dB)",
    "ssim": "SSIM",
    "ciede2000": "CIEDE2000",
    "bpp": "Bits per pixel",
    "colors": "Colours",
}
# These follow from the size of an image, or from another figure, so they say nothing more.
_NOT_RESULTS = {"width", "height", "pixels", "bytes", "frames", "pages", "seconds", "ratio"}


@dataclass
class Column:
    """One figure, for every image that has it."""

    title: str
    unit: str = ""
    """"%", "bytes" or nothing."""
    colour: str = ""
    judged: bool = True
    """Whether it gets a chart, and flags images."""
    values: dict[int, float] = field(default_factory=dict)

    def format(self, value: float) -> str:
        if self.unit == "bytes":
            return format_bytes(value)
        if self.unit == "%":
            return f"{value:.1f}%"
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"

    @property
    def array(self) -> np.ndarray:
        return np.fromiter(self.values.values(), float)

    @property
    def varies(self) -> bool:
        return bool(np.ptp(self.array) > 0)

    def unusual(self) -> dict[int, str]:
        """The rows whose value is far from the others', each with the reason."""
        values = self.array
        if not (self.judged and self.varies) or len(values) < _FEWEST_TO_JUDGE:
            return {}
        median = float(np.median(values))
        distances = np.abs(values - median)
        # Each side has its own spread, as shares and sizes are skewed. The second estimate
        # serves where most values are equal.
        spreads = np.empty_like(values)
        for side in (values <= median, values >= median):
            spreads[side] = max(1.4826 * np.median(distances[side]), 0.6 * distances.mean())
        least = 1.0 if self.unit == "%" else 0.005 * abs(median)  # less would not matter
        far = (distances > _UNUSUAL_SPREADS * spreads) & (distances > least)
        return {
            row: f"{self.title} {self.format(value)}; the median is {self.format(median)}"
            for (row, value), is_far in zip(self.values.items(), far, strict=True)
            if is_far
        }

    def chart(self) -> dict[str, Any]:
        """Its histogram."""
        values = self.array
        counts, edges = np.histogram(values, min(_BINS, max(len(values), 6)))
        bars = [
            {
                "height": 100 * count / counts.max(),
                "tip": f"{self.format(low)} to {self.format(high)}: {counted(count, 'image')}",
            }
            for count, low, high in zip(counts.tolist(), edges, edges[1:], strict=False)
        ]
        ends = {"low": edges[0], "high": edges[-1], "median": np.median(values)}
        labels = {name: self.format(value) for name, value in ends.items()}
        return {"title": self.title, "colour": self.colour, "bars": bars, **labels}


class _Page:
    """Gathers records into what the template shows."""

    def __init__(self, job: Job[Any]) -> None:
        self._job = job
        self._columns: dict[Any, Column] = {}
        self._rows: list[dict[str, Any]] = []
        self._failures: list[tuple[str, str]] = []
        self._looks: dict[Any, tuple[int, str]] = {}
        """Each class's mean colour, in the image that has most of it, which tells what it is."""

    def add(self, record: Record) -> None:
        if record.error:
            self._failures.append((record.name, record.error))
            return
        if self._job.shrinks:
            saved = 100 * (1 - record.output_bytes / max(record.input_bytes, 1))
            self._set("before", record.input_bytes, "Before", "bytes", judged=False)
            self._set("after", record.output_bytes, "After", "bytes", judged=False)
            self._set("saved", saved, "Saved", "%")
        shares = self._shares(record)
        for name, value in record.figures.items():
            if type(value) in (int, float) and name != "bytes":
                title = _TITLES.get(name, name.replace("_", " ").capitalize())
                self._set(name, value, title, judged=name not in _NOT_RESULTS)
        largest = sorted(shares.values(), key=lambda part: -part[2])[: 2 * _MOST_CLASSES]
        self._rows.append(
            {
                "name": record.name,
                "summary": record.summary,
                "picture": record.thumbnail,
                "shares": list(shares.values()) if len(shares) == len(largest) else largest,
            }
        )

    def _set(self, key: Any, value: float, title: str, unit: str = "", **details: Any) -> None:
        if key not in self._columns:
            self._columns[key] = Column(title, unit, **details)
        self._columns[key].values[len(self._rows)] = value

    def _shares(self, record: Record) -> dict[Any, list[Any]]:
        """The name, colour and percentage of each class, over all of an image's pages."""
        shares: dict[Any, list[Any]] = {}
        pixels = sum(row["pixels"] for row in record.rows)
        for row in record.rows:
            share = shares.setdefault(row["class"], [row["name"], row["colour"], 0.0])
            share[2] = round(share[2] + 100 * row["pixels"] / max(pixels, 1), 3)
            look = row["pixels"], row.get("mean_colour") or ""
            self._looks[row["class"]] = max(look, self._looks.get(row["class"], look))
        if self._job.same_classes and len(shares) <= _MOST_CLASSES:
            for key, (name, colour, share) in shares.items():
                self._set(("class", key), share, name, "%", colour=colour)
        return shares

    def context(self, folder: str) -> dict[str, Any]:
        """The template's variables."""
        many = len(self._rows) > 1
        columns = [c for c in self._columns.values() if c.unit or not many or c.varies]
        flagged = [column.unusual() for column in columns]
        embed = len(self._rows) <= _MOST_EMBEDDED
        for index, row in enumerate(self._rows):
            row["values"] = [column.values.get(index) for column in columns]
            row["texts"] = [
                "" if value is None else column.format(value)
                for column, value in zip(columns, row["values"], strict=True)
            ]
            row["flags"] = [reasons[index] for reasons in flagged if index in reasons]
            row["picture"] = row["picture"] and _address(row["picture"], folder, embed)
        classes = [
            {"column": column, "share": column.array.mean(), "look": self._looks[key[1]][1]}
            for key, column in self._columns.items()
            if column.colour
        ]
        data = {
            "columns": [{"title": column.title, "colour": column.colour} for column in columns],
            "rows": self._rows,
            "failures": self._failures,
        }
        return {
            "command": self._job.command,
            "settings": " ".join(flags(self._job.options)),
            "folder": Path(os.path.abspath(folder)).name,
            "version": __version__,
            "totals": self._totals(sum(bool(row["flags"]) for row in self._rows)),
            "classes": classes,
            "charts": [c.chart() for c in columns if many and c.judged and c.varies],
            "failure_count": len(self._failures),
            # With "<" spelt out, no file's name can end the script that holds this.
            "data": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        }

    def _totals(self, unusual: int) -> list[tuple[str, str, str]]:
        failed = len(self._failures)
        totals = [
            (f"{len(self._rows):,}", "done", ""),
            (f"{failed:,}", "failed", "bad" * bool(failed)),
            (f"{unusual:,}", "unusual", "odd" * bool(unusual)),
        ]
        if self._job.shrinks and self._rows:
            before, after = (self._columns[name].array.sum() for name in ("before", "after"))
            sizes = f"{format_bytes(before)} → {format_bytes(after)}"
            totals.append((f"{100 * (1 - after / before):.1f}%", f"saved: {sizes}", ""))
        return totals


def _address(thumbnail: Path, folder: str, embed: bool) -> str:
    if embed:
        return "data:image/jpeg;base64," + base64.b64encode(thumbnail.read_bytes()).decode()
    return Path(os.path.relpath(thumbnail, folder)).as_posix()


def write_report(path: Path, job: Job[Any], records: Iterable[Record], folder: str) -> None:
    """Write the page, which will lie in `folder`."""
    page = _Page(job)
    for record in records:
        page.add(record)
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    with atomic_write(path) as file:
        file.write(template.render(page.context(folder)).encode(errors="backslashreplace"))
