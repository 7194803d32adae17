"""What a run tells its caller: a record for each input, and a summary at the end."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

DONE = "done"
UP_TO_DATE = "up to date"
FAILED = "failed"
DUE = "due"
"""Only in the preview of a run."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """The outcome for one input. Paths are as the user would type them."""

    input: str
    name: str
    """The input's path below the folder that the user named."""
    status: str
    error: str = ""
    """Why it failed, without the input's name."""
    summary: str = ""
    figures: Mapping[str, Any] = field(default_factory=dict)
    rows: Sequence[Mapping[str, Any]] = ()
    outputs: Sequence[str] = ()
    input_bytes: int = 0
    output_bytes: int = 0
    seconds: float = 0.0
    thumbnail: Path | None = None
    """A JPEG with the picture before on the left and after on the right."""

    def as_json(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        head = {"input": self.input, "status": self.status}
        if self.status == FAILED:
            return head | {"error": self.error}
        sizes = {"input_bytes": self.input_bytes, "output_bytes": self.output_bytes}
        classes = {"classes": self.rows} if self.rows else {}
        tail = {"outputs": self.outputs, "seconds": self.seconds}
        return {**head, **sizes, **self.figures, **classes, **tail}


@dataclass
class Summary:
    """The totals of a run, and the files that describe it as a whole."""

    done: int = 0
    up_to_date: int = 0
    failed: int = 0
    input_bytes: int = 0
    output_bytes: int = 0
    seconds: float = 0.0
    folders: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    reports: list[Path] = field(default_factory=list)
    shared_outputs: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Why a table or a report could not be written."""

    def add(self, record: Record) -> None:
        """Count one more input."""
        self.done += record.status == DONE
        self.up_to_date += record.status == UP_TO_DATE
        self.failed += record.status == FAILED
        self.input_bytes += record.input_bytes
        self.output_bytes += record.output_bytes


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON, which has no NaN or infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return os.fspath(value) if isinstance(value, Path) else value
