"""From the paths that the user gave to a list of inputs, each with the name of its outputs."""

import os
import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from ..errors import SegmenterError, UsageError
from ..image.formats import IMAGE_SUFFIXES
from .job import Job, file_settings
from .manifest import manifest_path
from .options import RunOptions
from .walk import Item, Walk, matches

_RUN_FILES = ("results", "report", "shared")
"""Files about a whole run are named COMMAND-results.csv and so on."""
_AIDS = ("mask", "strokes")
"""The options whose pictures are never inputs, though they may lie among them."""


@dataclass
class Destination:
    """A folder and the inputs whose results go in it."""

    folder: str
    items: list[Item]
    resumable: bool = False
    """Whether it gets a manifest and a table. Results for a few loose files get no such clutter."""
    extension: str = ""
    """The extension, as typed, of the one output file that the user named."""


class Plan:
    """The work of a run: its `destinations`, and `notes` on what was left out."""

    def __init__(self, job: Job[Any], inputs: Sequence[str], options: RunOptions) -> None:
        self._job, self._options = job, options
        aids = {path for name, path in file_settings(job.options) if name in _AIDS}
        extensions = job.input_extensions or IMAGE_SUFFIXES
        self._walk = Walk(extensions, options.exclude, job.command, aids)
        inputs = list({os.path.abspath(path): path for path in inputs}.values())
        if not inputs:
            raise UsageError("name a file or a folder")
        folders = [path for path in inputs if os.path.isdir(path)]
        files = self._walk.loose([path for path in inputs if not os.path.isdir(path)])
        if options.output is None:
            destinations = [*map(self._beside_folder, folders), *self._beside_files(files)]
        elif self._names_a_file(options.output, one_input=len(inputs) == len(files) == 1):
            folder, name = os.path.split(options.output)
            stem, extension = os.path.splitext(name)
            destinations = [Destination(folder, [files[0]._replace(stem=stem)], False, extension)]
        else:
            destinations = [self._under(options.output, folders, files)]

        # Filtered only now, so that what is left out does not change the names of the rest.
        for destination in destinations:
            destination.items = list(filter(self._is_wanted, destination.items))
        self.destinations = [destination for destination in destinations if destination.items]
        self.notes = self._walk.notes
        if not self.destinations:
            raise SegmenterError(f"{inputs[0]}: {self._why_empty()}")

    def _why_empty(self) -> str:
        if self._options.include or self._options.exclude:
            return "no files are left to do; check --include and --exclude"
        extensions = " ".join(sorted(self._walk.extensions))
        return f"it holds no files to {self._job.command}; those end in {extensions}"

    def _names_a_file(self, output: str, one_input: bool) -> bool:
        command, formats = self._job.command, self._job.extensions
        extension = os.path.splitext(output)[1].lower()
        is_format = extension in (*IMAGE_SUFFIXES, *formats, ".svq")
        if os.path.isdir(output) or not (is_format or os.path.lexists(output)):
            return False
        if not formats:
            raise UsageError(f"{output}: {command} writes several files; give -o a folder")
        if not one_input:
            raise UsageError(f"{output}: several inputs cannot go in one file; give -o a folder")
        if extension not in formats:
            raise UsageError(f"{output}: {command} writes {', '.join(formats)}; name one of those")
        return True

    def _beside_folder(self, folder: str) -> Destination:
        path = os.path.normpath(folder)
        if os.path.basename(path) in (os.curdir, os.pardir):
            path = os.path.abspath(path)
        return self._under(f"{path}-{self._job.tag}", [folder], [])

    def _beside_files(self, files: list[Item]) -> list[Destination]:
        by_folder: dict[str, list[Item]] = {}
        for item in files:
            by_folder.setdefault(os.path.dirname(item.source), []).append(item)
        return [
            Destination(folder, [self._tagged(item, folder) for item in self._with_stems(items)])
            for folder, items in by_folder.items()
        ]

    def _tagged(self, item: Item, folder: str) -> Item:
        """The item with a stem that keeps its output from replacing an image beside it."""
        usual = self._job.extensions[0] if self._job.extensions else ""
        taken = usual in IMAGE_SUFFIXES and os.path.lexists(os.path.join(folder, item.stem + usual))
        if self._job.tags_files or taken:
            return item._replace(stem=f"{item.stem}-{self._job.tag}")
        return item

    def _under(self, output: str, folders: list[str], files: list[Item]) -> Destination:
        names = _distinct_names([*folders, *(item.source for item in files)])
        items = [item._replace(name=names[item.source]) for item in files]
        for folder in folders:
            items += self._walk.items(folder, f"{names[folder]}/" * (len(names) > 1), output)
        many = bool(folders) or len(files) > 1
        resumable = many or os.path.exists(manifest_path(output, self._job.command))
        return Destination(output, self._with_stems(items), resumable)

    def _with_stems(self, items: list[Item]) -> list[Item]:
        """Give each a stem of its own, even where the file system ignores case.

        `a.jpg` alone gets `a`; beside `a.png` they get `a.jpg` and `a.png`; the rest get numbers.
        """
        items = sorted(items, key=lambda item: (item.name.split("/"), item.source))
        stems = [posixpath.splitext(item.name)[0] for item in items]
        counts = Counter(stem.casefold() for stem in stems)
        taken = {f"{self._job.command}-{name}" for name in _RUN_FILES}
        last_number: Counter[str] = Counter()
        named = []
        for item, short in zip(items, stems, strict=True):
            stem = wanted = short if counts[short.casefold()] == 1 else item.name
            while stem.casefold() in taken:
                last_number[wanted] += 1
                stem = f"{wanted}-{last_number[wanted] + 1}"
            taken.add(stem.casefold())
            named.append(item._replace(stem=stem))
        return named

    def _is_wanted(self, item: Item) -> bool:
        include, exclude = self._options.include, self._options.exclude
        included = not include or bool(item.problem) or matches(item.name, include)
        return included and not matches(item.name, exclude)


def _distinct_names(paths: list[str]) -> dict[str, str]:
    """The last part of each path, or as many parts as tell `day1/a.tif` from `day2/a.tif`."""
    parts = {path: _parts(PurePath(os.path.abspath(path))) for path in paths}
    for depth in range(1, max(map(len, parts.values())) + 1):
        names = {path: "/".join(parts[path][-depth:]) for path in paths}
        if len(set(names.values())) == len(paths):
            break
    return names


def _parts(path: PurePath) -> list[str]:
    """Names for each level of an absolute path. A root has one too, or it would lead out of -o."""
    return ["".join(filter(str.isalnum, path.anchor)) or "root", *path.parts[1:]]
