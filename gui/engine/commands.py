"""What is on screen as a command: spelt out for a shell, or carried out for an export.

Exports run the command line's own jobs, so the two cannot come to differ.
"""

import hashlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from segmenter import batch
from segmenter import image as images
from segmenter.errors import SegmenterError, UsageError
from segmenter.files import atomic_write, cache_folder, write_bytes
from segmenter.options import Options

from ..state.strokes import Stroke
from . import painting
from .sources import Source, load


def lasting_folder() -> Path:
    """For the files that a copied command names, which must outlive the app."""
    return cache_folder() / "app"


def put(folder: Path, name: str, data: bytes) -> Path:
    """A file called `name`, somewhere under `folder`, that holds `data` and never anything else."""
    path = folder / hashlib.sha256(data).hexdigest()[:12] / name
    if not path.exists():
        write_bytes(path, data)
    return path


@dataclass(frozen=True)
class Command:
    """One of the command line's commands, on the open image."""

    name: str
    source: Source
    options: Options
    strokes: tuple[Stroke, ...] = ()
    """What `segment` leaves out, or what `cutout` goes by."""
    extension: str = ""
    """The format, if it is one that must be asked for by naming the output."""

    def input_file(self, folder: Path) -> Path:
        """The file to give the command. Only `decompress` reads .svq files."""
        self.source.check_unchanged()
        if not self.source.is_svq or self.name == "decompress":
            return self.source.path
        suffix, data = load(self.source).stand_in()
        return put(folder, self.source.path.stem + suffix, data)

    def options_with_files(self, folder: Path) -> Any:
        """The options, naming a file in `folder` that holds the strokes if there are any."""
        if not self.strokes:
            return self.options
        options: Any = self.options
        loaded = load(self.source)
        if self.name == "segment":
            name, picture = "mask", painting.mask(loaded, options.mask, self.strokes)
        else:
            name, picture = "strokes", painting.marks_picture(loaded, self.strokes)
        return replace(options, **{name: put(folder, f"{name}.png", images.encode_image(picture))})


@dataclass(frozen=True)
class Export:
    """A command, and where its files go: each is named `stem` and then its own suffix."""

    command: Command
    stem: Path
    extension: str = ""
    agreed: tuple[Path, ...] = ()
    """The files that the user has agreed to replace."""
    report: bool = False


@dataclass(frozen=True)
class Written:
    """The files of an export; or, if it is not `done`, those that stood in its way."""

    export: Export
    paths: tuple[Path, ...]
    done: bool


def spell(command: Command) -> Iterator[str]:
    """The job that gives the command line."""
    source, files = command.source, lasting_folder()
    path, input_file = source.path, command.input_file(files)
    if source.pasted:
        input_file = put(files, path.name, path.read_bytes())
    # Results do not belong beside a sample, or in the cache.
    folder = path.parent if source.is_users_own else Path()
    output = None if source.is_users_own and input_file == path else folder
    if command.extension:
        output = folder / f"{path.stem}-small{command.extension}"
    yield batch.command_line(command.name, command.options_with_files(files), [input_file], output)


def execute(export: Export) -> Iterator[Written]:
    """The job that writes a command's files, unless that would replace one unasked."""
    command, extension = export.command, export.extension.lower()
    job_type = batch.job_type(command.name)
    if job_type.extensions and extension not in job_type.extensions:
        formats = ", ".join(job_type.extensions)
        raise UsageError(f"{export.stem.name}{export.extension}: the name must end in {formats}")
    with TemporaryDirectory() as staging:
        job = job_type(command.options_with_files(Path(staging)))
        source = command.input_file(Path(staging))
        task = batch.Task(source, source.name, Path(staging, "result"), extension, export.report)
        job.prepare().process(task)
        staged = {
            Path(f"{export.stem}{export.extension if suffix == extension else suffix}"): path
            for suffix, path in task.outputs.items()
        }
        if not staged:
            raise SegmenterError("there is nothing to write; choose at least one kind of file")
        if in_the_way := [path for path in staged if path.exists() and path not in export.agreed]:
            yield Written(export, tuple(in_the_way), done=False)
            return
        for target, path in staged.items():
            with path.open("rb") as content, atomic_write(target) as file:
                shutil.copyfileobj(content, file)
    yield Written(export, tuple(staged), done=True)
