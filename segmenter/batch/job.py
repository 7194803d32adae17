"""What a command does to one file. The rest of this package does that to many.

A job is small and picklable, as it travels to other processes and machines. It reads a task's
source and writes to the paths that the task hands out; it never chooses a name, replaces a file
or prints. Modules that define jobs import numpy only inside methods, which keeps `--help` quick.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from ..errors import SegmenterError
from ..image.formats import MAX_PIXELS
from ..options import File, Options, declared

if TYPE_CHECKING:
    from ..image import Image

Settings = TypeVar("Settings", bound=Options)


@dataclass
class Task:
    """One input, and the place where its outputs wait until all of them are whole."""

    source: Path
    name: str
    """The input's path below the folder that the user named, with forward slashes."""
    staging: Path
    """What the paths of its waiting outputs start with."""
    extension: str = ""
    """The format that the user asked for by naming an output file, such as ".gif"."""
    report: bool = False
    """Whether a job with `own_report` should write one."""
    thumbnail: Path | None = None
    outputs: dict[str, Path] = field(default_factory=dict)
    named_outputs: dict[str, Path] = field(default_factory=dict)

    def output(self, suffix: str) -> Path:
        """Where to write the output whose name will end in `suffix`, such as ".labels.png"."""
        return self.outputs.setdefault(suffix, self._staged(suffix))

    def output_named(self, path: str | os.PathLike[str]) -> Path:
        """Where to write the output that the user wants at `path`."""
        staged = self._staged(f"-{len(self.named_outputs)}{Path(path).suffix}")
        return self.named_outputs.setdefault(os.fspath(path), staged)

    def _staged(self, suffix: str) -> Path:
        try:
            self.staging.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SegmenterError(
                f"cannot write in {self.staging.parent.parent}: {error.strerror}; "
                "choose another folder with -o"
            ) from error
        return self.staging.with_name(self.staging.name + suffix)


@dataclass(frozen=True)
class Result:
    """What a job found out about one file."""

    summary: str
    """A few words to follow the file's name."""
    figures: Mapping[str, Any] = field(default_factory=dict)
    """Flat and fit for JSON. The report charts the numbers among them."""
    rows: Sequence[Mapping[str, Any]] = ()
    """One for each class, with at least "class", "name", "colour" and "pixels"."""


@dataclass(frozen=True)
class Job(Generic[Settings]):
    """Base of the jobs. A subclass sets the class variables and writes `process`."""

    command: ClassVar[str]
    options_type: ClassVar[type[Options]]
    tag: ClassVar[str]
    """Without -o, the results for `photos/` go in `photos-TAG/`."""
    tags_files: ClassVar[bool] = False
    """Whether the result for `a.png` is always `a-TAG.png` when it lies beside its input."""
    extensions: ClassVar[tuple[str, ...]] = ()
    """The formats that `-o FILE` may name, the usual one first. With none, -o names a folder."""
    input_extensions: ClassVar[tuple[str, ...]] = ()
    """The files to take from a folder, if not the images."""
    bytes_per_pixel: ClassVar[int] = 24
    """Peak memory, from which the run decides how many files fit at once."""
    shrinks: ClassVar[bool] = False
    """Whether the sizes before and after are the point."""
    own_report: ClassVar[bool] = False

    options: Settings
    max_pixels: int = MAX_PIXELS

    def prepare(self) -> Self:
        """The job with what every file needs, such as a model, loaded and checked."""
        return self

    def process(self, task: Task) -> Result:
        """Do the work for one input. A `SegmenterError` fails that input alone."""
        raise NotImplementedError

    @property
    def shared(self) -> bool:
        """Whether to `fit` on a `sample` of every input before any is processed."""
        return bool(getattr(self.options, "shared", False))

    @property
    def same_classes(self) -> bool:
        """Whether a class's id means the same in every input, so that the report may compare."""
        return self.shared or getattr(self.options, "model", None) is not None

    def sample(self, task: Task, total: int) -> Any:
        """This input's part of a bounded sample of `total` inputs."""
        raise NotImplementedError

    def fit(self, samples: list[Any], task: Task) -> Self:
        """The job that applies one fit to every input. The samples are ordered by content."""
        raise NotImplementedError

    def read(self, task: Task) -> Image:
        """The task's input as an image."""
        from ..image import read_image

        return read_image(task.source, max_pixels=self.max_pixels)

    def reads(self, task: Task) -> Iterable[str | Path]:
        """The other files on which the task's result depends."""
        return [path for name, path in file_settings(self.options) if not is_output(name)]

    def input_pixels(self, path: Path) -> int:
        """The size of an input, from its header. Deep pixels count as several."""
        from ..image import probe_image

        header = probe_image(path)
        pixels = header.width * header.height
        if pixels > self.max_pixels:  # it will be refused unread
            return 0
        return max(pixels, header.frame_bytes // 4) * header.frame_count

    def pictures(self, task: Task, outputs: Mapping[str, Path]) -> tuple[Any, Any]:
        """The images before and after, for a thumbnail, given the output files by suffix."""
        from ..image import read_image

        return self.read(task), read_image(next(iter(outputs.values())), max_pixels=self.max_pixels)


def is_output(option_name: str) -> bool:
    """Whether an option that names a file is for writing it, like `save_model`."""
    return option_name.startswith("save_")


def file_settings(options: Options) -> list[tuple[str, str]]:
    """The name and the value of each option that is set to a file's name."""
    names = [entry.name for entry in declared(type(options)) if isinstance(entry.kind, File)]
    return [(name, value) for name in names if isinstance(value := getattr(options, name), str)]


def absolute_files(options: Options) -> dict[str, str]:
    """The file settings as they must read in another working folder.

    A value that names no file, such as a list of colours given as a palette, stays as it is.
    """
    return {
        name: os.path.abspath(value)
        for name, value in file_settings(options)
        if is_output(name) or os.path.exists(value)
    }
