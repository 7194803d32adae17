"""The memory of what was written: from which input, with which settings, and with what outcome.

An entry is stored *before* its outputs take their names, and it lists the earlier outputs that
they replace. So whenever a run is killed, each file that it left is one that an entry vouches for.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ..errors import SegmenterError
from ..files import atomic_write, write_bytes

STATE_FOLDER = ".segmenter"
VERSION = 1
_HEADER = json.dumps({"format": "segmenter-manifest", "version": VERSION}).encode() + b"\n"


class Output(NamedTuple):
    """A file that was written, with enough to tell whether it still is as it was."""

    name: str
    size: int
    modified_ns: int
    crc: int

    @classmethod
    def of(cls, name: str, path: str | Path) -> "Output":
        """Describe the file at `path`, which will be called `name`."""
        status = os.stat(path)
        return cls(name, status.st_size, status.st_mtime_ns, _checksum(path))

    def is_in(self, folder: str) -> bool:
        """Whether it is there unchanged. Only a file that was copied or touched is read."""
        path = os.path.join(folder, self.name)
        try:
            status = os.stat(path)
            return status.st_size == self.size and (
                status.st_mtime_ns == self.modified_ns or _checksum(path) == self.crc
            )
        except OSError:
            return False


def _checksum(path: str | Path) -> int:
    crc = 0
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 16):
            crc = zlib.crc32(block, crc)
    return crc


@dataclass(kw_only=True)
class Entry:
    """One line of a manifest. Paths are relative to the output folder."""

    stem: str
    input: str = ""
    input_bytes: int = 0
    input_modified_ns: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    stamp: str = ""
    """A hash of all that the outputs depend on: the input's size and times, settings, version."""
    error: str = ""
    summary: str = ""
    figures: Mapping[str, Any] = field(default_factory=dict)
    rows: Sequence[Mapping[str, Any]] = field(default_factory=list)
    seconds: float = 0.0
    outputs: list[Output] = field(default_factory=list)
    earlier: list[Output] = field(default_factory=list)

    def files_in(self, folder: str) -> list[Output]:
        """Its outputs and earlier outputs that are still there, unchanged."""
        known = {o.name: o for o in (*self.earlier, *self.outputs) if o.is_in(folder)}
        return list(known.values())

    def to_line(self) -> bytes:
        return json.dumps(vars(self), separators=(",", ":")).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> "Entry | None":
        """The entry, or None for a line that a kill or a full disk cut short."""
        try:
            entry = cls(**json.loads(line))
            entry.outputs = [Output(*output) for output in entry.outputs]
            entry.earlier = [Output(*output) for output in entry.earlier]
        except (ValueError, TypeError):
            return None
        return entry


def manifest_path(folder: str, command: str) -> Path:
    """Where a command keeps its manifest for an output folder."""
    return Path(folder, STATE_FOLDER, f"{command}.jsonl")


class Manifest:
    """A file of JSON lines that only grows; the last line for a stem holds.

    Only the lines' offsets are kept in memory. One that is not `writable` need not exist.
    """

    def __init__(self, path: Path, writable: bool) -> None:
        self._path = path
        self._offsets: dict[str, int] = {}
        self._line_count = 0
        self._file: BinaryIO | None = None
        if writable and not os.path.exists(path):
            write_bytes(path, _HEADER)
        if os.path.exists(path):
            self._file = path.open("rb")
            self._index(self._file)
        self._appender = path.open("ab", buffering=0) if writable else None
        # A line that was cut short must not swallow the next.
        self._separator = b"\n" if writable and not self._ends_in_newline() else b""

    def _index(self, file: BinaryIO) -> None:
        if file.readline().strip() != _HEADER.strip():
            file.close()
            raise SegmenterError(
                f"{self._path}: this manifest is damaged or from a newer Segmenter; "
                "delete it, or choose another folder with -o"
            )
        offset = file.tell()
        for line in file:
            if entry := Entry.from_line(line):
                self._offsets[entry.stem] = offset
            offset += len(line)
            self._line_count += 1

    def _ends_in_newline(self) -> bool:
        assert self._file is not None
        self._file.seek(-1, os.SEEK_END)
        return self._file.read(1) == b"\n"

    def __iter__(self) -> Iterator[Entry]:
        return filter(None, map(self.get, self._offsets))

    def get(self, stem: str) -> Entry | None:
        """The latest entry for `stem`."""
        if self._file is None or stem not in self._offsets:
            return None
        self._file.seek(self._offsets[stem])
        return Entry.from_line(self._file.readline())

    def add(self, entry: Entry) -> None:
        """Store `entry` where a kill cannot take it back."""
        assert self._appender is not None
        line = entry.to_line()
        rest = self._separator + line
        try:
            self._separator = b"\n"
            while rest:
                rest = rest[self._appender.write(rest) :]
            self._separator = b""
        except OSError as error:
            raise SegmenterError(f"{self._path}: cannot write it: {error.strerror}") from error
        self._offsets[entry.stem] = self._appender.tell() - len(line)
        self._line_count += 1

    def compact(self, scratch: Path) -> None:
        """Close, and drop the lines that no longer hold if they are most of the file."""
        if self._line_count > 2 * len(self._offsets) + 100:
            with suppress(SegmenterError, OSError):
                with atomic_write(scratch) as file:
                    file.write(_HEADER)
                    file.writelines(entry.to_line() for entry in self)
                self.close()
                scratch.replace(self._path)

    def close(self) -> None:
        for file in filter(None, (self._file, self._appender)):
            file.close()


def digest(*values: Any) -> str:
    """A short hash of plain values."""
    return hashlib.blake2b(ascii(values).encode(), digest_size=12).hexdigest()
