"""From the paths that the user gave to a list of inputs, each with the name of its outputs.

Paths here are strings: pathlib's objects would cost more than the work in a folder of icons.
"""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, NamedTuple

from ..errors import SegmenterError, UsageError
from ..image.formats import IMAGE_SUFFIXES
from .job import Job
from .manifest import manifest_path, written_files
from .options import RunOptions

# Folders in which archivers and file servers keep their own copies of pictures.
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}

RUN_FILES = ("results", "report", "shared")
"""Files about a whole run are named COMMAND-results.csv and so on."""


class Item(NamedTuple):
    """One input."""

    source: str
    name: str
    """Its path below the folder that the user named, with forward slashes."""
    stem: str = ""
    """Its outputs' path below the destination, less their suffixes."""
    problem: str = ""
    """Why it cannot be read, if the walk found that out."""


@dataclass
class Destination:
    """A folder and the inputs whose results go in it."""

    folder: str
    items: list[Item]
    resumable: bool = False
    """Whether it gets a manifest and a table. Results for a few loose files get no such clutter."""
    extension: str = ""
    """The extension, as typed, of the one output file that the user named."""


@dataclass
class Plan:
    """The work of a run."""

    job: Job[Any]
    options: RunOptions
    destinations: list[Destination] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the user should know about files that were not taken."""
    _unreadable_types: Counter[str] = field(default_factory=Counter)

    def add(self, inputs: Sequence[str]) -> None:
        """Walk the folders among `inputs`, and name the outputs of everything."""
        inputs = list({os.path.abspath(path): path for path in inputs}.values())
        folders = [path for path in inputs if os.path.isdir(path)]
        files = [Item(path, os.path.basename(path)) for path in inputs if path not in folders]
        if self.options.output is None:
            self._add_beside(folders, files)
        elif self._output_is_a_file(one_input=len(files) == 1 and not folders):
            folder, name = os.path.split(self.options.output)
            stem, extension = os.path.splitext(name)
            item = files[0]._replace(stem=stem)
            self.destinations.append(Destination(folder, [item], extension=extension))
        else:
            self._add_under(self.options.output, folders, files)

        for destination in self.destinations:
            destination.items = [item for item in destination.items if self._wanted(item)]
        self.destinations = [each for each in self.destinations if each.items]
        if not self.destinations:
            raise SegmenterError(f"{inputs[0]}: {self._why_empty()}")
        if self._unreadable_types:
            kinds = ", ".join(f"{n:,} {kind}" for kind, n in self._unreadable_types.most_common(5))
            self.notes.append(f"passed over files of other types: {kinds}")

    @cached_property
    def _extensions(self) -> tuple[str, ...]:
        return self.job.input_extensions or tuple(sorted(IMAGE_SUFFIXES))

    def _why_empty(self) -> str:
        if self.options.include or self.options.exclude:
            return "no files are left to do; check --include and --exclude"
        return f"it holds no files to {self.job.command}; those end in {' '.join(self._extensions)}"

    def _output_is_a_file(self, one_input: bool) -> bool:
        output = str(self.options.output)
        extension = os.path.splitext(output)[1].lower()
        is_format = extension in (*IMAGE_SUFFIXES, *self.job.extensions, ".svq")
        if os.path.isdir(output) or not (is_format or os.path.lexists(output)):
            return False
        if not self.job.extensions:
            raise UsageError(f"{output}: {self.job.command} writes several files; give -o a folder")
        if not one_input:
            raise UsageError(f"{output}: several inputs cannot go in one file; give -o a folder")
        if extension not in self.job.extensions:
            formats = ", ".join(self.job.extensions)
            raise UsageError(f"{output}: {self.job.command} writes {formats}; name one of those")
        return True

    def _add_beside(self, folders: list[str], files: list[Item]) -> None:
        for folder in folders:
            named = os.path.basename(os.path.normpath(folder)) not in (os.curdir, os.pardir)
            output = os.path.normpath(folder) if named else os.path.abspath(folder)
            self._add_under(f"{output}-{self.job.tag}", [folder], [])
        by_folder: dict[str, list[Item]] = {}
        for item in files:
            by_folder.setdefault(os.path.dirname(item.source), []).append(item)
        for folder, items in by_folder.items():
            named_items = [self._tagged(item, folder) for item in self._with_stems(items)]
            self.destinations.append(Destination(folder, named_items))

    def _tagged(self, item: Item, folder: str) -> Item:
        """The item with a stem that keeps its output from replacing an image beside it."""
        usual = self.job.extensions[0] if self.job.extensions else ""
        taken = usual in IMAGE_SUFFIXES and os.path.lexists(os.path.join(folder, item.stem + usual))
        if self.job.tags_files or taken:
            return item._replace(stem=f"{item.stem}-{self.job.tag}")
        return item

    def _add_under(self, output: str, folders: list[str], files: list[Item]) -> None:
        items = list(files)
        for folder in folders:
            alone = len(folders) == 1 and not files
            prefix = "" if alone else os.path.basename(os.path.abspath(folder)) + "/"
            items += self._walk(folder, prefix, os.path.realpath(output), set(), ())
        resumable = (
            bool(folders) or len(files) > 1 or manifest_path(output, self.job.command).exists()
        )
        self.destinations.append(Destination(output, self._with_stems(items), resumable))

    def _walk(
        self, folder: str, prefix: str, output: str, results: set[str], above: tuple[str, ...]
    ) -> Iterator[Item]:
        """The inputs under `folder`, less the `results` of earlier runs that lie among them."""
        real = os.path.realpath(folder)
        if real in above:
            self.notes.append(f"{folder}: not followed, as it links back to a folder above it")
            return
        if above and real == output:
            return
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            problem = f"cannot list the folder: {error.strerror}"
            yield Item(folder, prefix.rstrip("/") or os.curdir, problem=problem)
            return
        if above or real == output:
            results |= {prefix + name for name in written_files(folder, self.job.command)}
        for entry in entries:
            name, extension = prefix + entry.name, os.path.splitext(entry.name)[1].lower()
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS or name in results:
                continue
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                if not _matches(name, self.options.exclude):
                    yield from self._walk(entry.path, name + "/", output, results, (*above, real))
            elif extension in self._extensions:
                yield Item(entry.path, name)
            elif extension not in ("", ".db", ".ini"):
                self._unreadable_types[extension] += 1

    def _with_stems(self, items: list[Item]) -> list[Item]:
        """Give each a stem of its own, even where the file system ignores case.

        `a.jpg` alone gets `a`; beside `a.png` they get `a.jpg` and `a.png`; the rest get numbers.
        """
        stems = [posixpath.splitext(item.name)[0] for item in items]
        counts = Counter(stem.casefold() for stem in stems)
        taken = {f"{self.job.command}-{name}" for name in RUN_FILES}
        named = []
        for item, short in zip(items, stems, strict=True):
            stem = wanted = short if counts[short.casefold()] == 1 else item.name
            number = 1
            while stem.casefold() in taken:
                number += 1
                stem = f"{wanted}-{number}"
            taken.add(stem.casefold())
            named.append(item._replace(stem=stem))
        return named

    def _wanted(self, item: Item) -> bool:
        include, exclude = self.options.include, self.options.exclude
        included = not include or bool(item.problem) or _matches(item.name, include)
        return included and not _matches(item.name, exclude)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern, in either case, matches a run of whole parts of the path `name`."""
    return any(
        fnmatchcase(f"/{name}/".lower(), f"*/{posixpath.normpath(pattern).strip('/')}/*".lower())
        for pattern in (typed.strip().replace(os.sep, "/") for typed in patterns)
    )
