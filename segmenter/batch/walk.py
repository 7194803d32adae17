"""Finds the inputs in a folder.

Paths in this package are mostly strings. They are shown as the user typed them, and pathlib's
objects would cost more than the work in a folder of icons.
"""

import os
import posixpath
import stat
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import chain
from typing import NamedTuple

from ..progress import checkpoint
from .ledger import Ledger
from .manifest import Manifest, manifest_path
from .units import counted

# Folders in which archivers and file servers keep their own copies of pictures.
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_SYSTEM_EXTENSIONS = {"", ".db", ".ini"}


class Item(NamedTuple):
    """One input."""

    source: str
    name: str
    """Its path below the folder that the user named, with forward slashes."""
    stem: str = ""
    """Its outputs' path below the destination, less their suffixes."""
    problem: str = ""
    """Why it cannot be read, where that is known without opening it."""


@dataclass
class Walk:
    """Lists files by extension, in order of name. It follows links, and skips hidden files."""

    extensions: Collection[str]
    exclude: Sequence[str] = ()
    command: str = ""
    """The command whose earlier results are not inputs."""
    aids: Collection[str] = ()
    """The absolute paths of files and folders that serve the inputs, such as masks."""
    _results: int = 0
    _loops: list[str] = field(default_factory=list)
    _other_types: Counter[str] = field(default_factory=Counter)

    def items(self, folder: str, prefix: str = "", output: str | None = None) -> Iterator[Item]:
        """The files under `folder`, named from `prefix`, but for those in the `output` folder."""
        self._root = os.path.join(os.path.abspath(folder), "")
        self._output = output and os.path.realpath(output)
        return self._below(folder, prefix, set(), ())

    def loose(self, paths: Sequence[str]) -> list[Item]:
        """The files, but for the aids and results of others among them, which `*.png` brings."""
        named = {os.path.abspath(path): path for path in paths}
        folders = set(map(os.path.dirname, named)) if len(named) > 1 else ()
        results = {
            os.path.join(folder, name)
            for folder in folders
            for name, source in _results_in(folder, self.command)
            if source in named
        }
        self._results += len(results & named.keys())
        left_out = {*results, *self.aids} if len(named) > 1 else set()
        return [Item(p, os.path.basename(p)) for key, p in named.items() if key not in left_out]

    @property
    def notes(self) -> list[str]:
        """What the user should know about files that were not taken."""
        notes = [f"{link}: not followed, as it links to a folder above it" for link in self._loops]
        if self._results:
            notes.append(f"Passed over {counted(self._results, 'result')} of earlier runs")
        if self._other_types:
            kinds = ", ".join(f"{n:,} {kind}" for kind, n in self._other_types.most_common(5))
            notes.append(f"Passed over files of other types: {kinds}")
        return notes

    def _below(
        self, folder: str, prefix: str, results: set[str], above: tuple[str, ...]
    ) -> Iterator[Item]:
        checkpoint()
        real = os.path.realpath(folder)
        if real in above:
            self._loops.append(folder)
            return
        if above and real == self._output:
            return
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            problem = f"cannot list the folder: {error.strerror}"
            yield Item(folder, prefix.rstrip("/") or os.curdir, problem=problem)
            return
        for name, source in _results_in(folder, self.command) if self.command else ():
            if real == self._output or os.path.join(source, "").startswith(self._root):
                results.add(prefix + name)
        for entry in entries:
            name, extension = prefix + entry.name, os.path.splitext(entry.name)[1].lower()
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            if self.aids and os.path.abspath(entry) in self.aids:
                continue
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                if not matches(name, self.exclude):
                    yield from self._below(entry.path, f"{name}/", results, (*above, real))
            elif name in results:
                self._results += extension in self.extensions
            elif extension in self.extensions:
                yield Item(entry.path, name)
            elif entry.is_symlink() and not extension and not os.path.exists(entry):
                yield Item(
                    entry.path, name, problem="it is a link that leads nowhere, or in a loop"
                )
            elif extension not in _SYSTEM_EXTENSIONS:
                self._other_types[extension] += 1


def inspected(item: Item) -> tuple[Item, os.stat_result | None]:
    """The item with any problem that shows without opening it, and its status."""
    try:
        status = os.stat(item.source)
    except OSError as error:
        gone = isinstance(error, FileNotFoundError)
        problem = "there is no such file or folder" if gone else f"cannot read it: {error.strerror}"
        return item._replace(problem=item.problem or problem), None
    if not (stat.S_ISREG(status.st_mode) or item.problem):  # opening a pipe could wait for ever
        item = item._replace(problem="it is not an ordinary file; to read a pipe, use -")
    return item, status


def _results_in(folder: str, command: str) -> Iterator[tuple[str, str]]:
    """The name of each result of `command` in `folder`, and the absolute path of its input.

    A result that took its input's place is an input again.
    """
    with closing(Manifest(manifest_path(folder, command), writable=False)) as manifest:
        for entry in chain(manifest, Ledger(folder, command)):
            source = os.path.abspath(os.path.join(folder, entry.input))
            yield from ((o.name, source) for o in entry.files_in(folder) if o.name != entry.input)


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern, in either case, matches a run of whole parts of the path `name`."""
    return any(
        fnmatchcase(f"/{name}/".lower(), f"*/{posixpath.normpath(pattern).strip('/')}/*".lower())
        for pattern in (typed.strip().replace(os.sep, "/") for typed in patterns)
    )
