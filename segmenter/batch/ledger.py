"""The memory of what was written for loose files, which get no manifest."""

import os
from collections.abc import Iterator
from contextlib import suppress

from ..errors import SegmenterError
from ..files import PARTIAL_SUFFIX, cache_folder, write_bytes
from .manifest import VERSION, Entry, digest


class Ledger:
    """A folder's entries, kept in the user's cache folder, each in a file of its own.

    This lets a second try replace the results of the first with no clutter beside the input.
    If the cache is lost or cannot be written, the second try asks for --force.
    """

    def __init__(self, folder: str, command: str) -> None:
        self._folder = os.path.realpath(folder)
        self._cache = cache_folder() / f"written-{VERSION}" / digest(command, self._folder)
        self._added: dict[str, Entry] = {}

    def __iter__(self) -> Iterator[Entry]:
        with suppress(OSError):
            for name in os.listdir(self._cache):
                if entry := self._read(name):
                    yield entry

    def _read(self, name: str) -> Entry | None:
        with suppress(OSError):
            return Entry.from_line((self._cache / name).read_bytes())
        return None

    def get(self, stem: str) -> Entry | None:
        """The latest entry for `stem`."""
        return self._added.get(stem) or self._read(digest(stem))

    def add(self, entry: Entry) -> None:
        """Store `entry`, if that can be done."""
        self._added[entry.stem] = entry
        if PARTIAL_SUFFIX not in self._folder:  # a folder on the way to stdout is soon gone
            with suppress(SegmenterError):
                write_bytes(self._cache / digest(entry.stem), entry.to_line())
