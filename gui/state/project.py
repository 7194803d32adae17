"""Project files: a document as versioned JSON, with paths relative to the file."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from segmenter.batch.job import file_settings
from segmenter.codec.options import CompressOptions
from segmenter.errors import SegmenterError
from segmenter.files import write_bytes
from segmenter.options import Choice, File, Number, Options, declared
from segmenter.palette.options import QuantizeOptions
from segmenter.segmentation.options import SegmentOptions

from .document import FORMATS, STORED, Document
from .settings import for_one_image
from .strokes import BACKGROUND, LEFT_OUT, Stroke

SUFFIX = ".segproj"
FORMAT = "segmenter-project"
VERSION = 1

_LONGEST = 1e7
"""No stroke reaches this many pixels from the image's corner."""

Settings = TypeVar("Settings", bound=Options)


class Project(NamedTuple):
    document: Document
    checksum: int
    """Of the picture on which the edits and strokes were made; on another they mean nothing."""


def save_project(path: Path, project: Project) -> None:
    """Write `project`, which must have an image, to `path`."""
    document = project.document
    assert document.image is not None
    folder = path.absolute().parent
    content = {
        "format": FORMAT,
        "version": VERSION,
        "image": _relative(document.image, folder),
        "checksum": project.checksum,
        "segment": _store(document.segment, folder),
        "left_out": [asdict(stroke) for stroke in document.left_out],
        "marks": [asdict(stroke) for stroke in document.marks],
        "compress_as": document.format,
        "quantize": _store(document.quantize, folder),
        "compress": _store(document.compress, folder),
    }
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    write_bytes(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def load_project(path: Path, find: Callable[[Path], Path] = lambda missing: missing) -> Project:
    """The project in `path`. `find` is asked where each file that it names has gone, if it has."""

    def locate(name: str) -> Path:
        file = Path(os.path.normpath(path.parent.resolve() / name))
        return file if file.exists() else find(file)

    try:
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT:
            raise ValueError
        if Number(1, whole=True).convert(content["version"]) > VERSION:
            raise SegmenterError("a newer Segmenter wrote it; update this one")
        image, format = locate(content["image"]), Choice(FORMATS).convert(content["compress_as"])
        document = Document(
            image=image,
            segment=_restore(SegmentOptions, content["segment"], locate),
            left_out=_strokes(content["left_out"], LEFT_OUT),
            marks=_strokes(content["marks"], BACKGROUND),
            format="svq" if format == STORED and image.suffix.lower() != ".svq" else format,
            quantize=_restore(QuantizeOptions, content["quantize"], locate),
            compress=_restore(CompressOptions, content["compress"], locate),
        )
        return Project(document, Number(0, whole=True).convert(content["checksum"]))
    except OSError as error:
        raise SegmenterError(f"{path}: cannot read it: {error.strerror}") from error
    except SegmenterError as error:
        raise SegmenterError(f"{path}: {error}") from error
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise SegmenterError(f"{path}: it is damaged, or is not a Segmenter project") from error


def _relative(path: Path, folder: Path) -> str:
    if not path.is_relative_to(folder):  # ".." leads out of where a link points, not where it lies
        path, folder = path.parent.resolve() / path.name, folder.resolve()
    with suppress(ValueError):  # on another drive
        path = Path(os.path.relpath(path, folder))
    return path.as_posix()


def _store(options: Options, folder: Path) -> dict[str, Any]:
    """What differs from the defaults. Paths are marked, as a palette may also be typed colours."""
    paths = {name: Path(value) for name, value in file_settings(options)}
    files = {
        name: {"file": _relative(path, folder)}
        for name, path in paths.items()
        if path.is_absolute()
    }
    return options.changed() | files


def _restore(options: type[Settings], stored: Any, locate: Callable[[str], Path]) -> Settings:
    settings = dict(stored)
    for name in (entry.name for entry in declared(options) if isinstance(entry.kind, File)):
        if not isinstance(settings.get(name, ""), str):
            settings[name] = locate(settings[name]["file"])
    return for_one_image(options.from_settings(settings))


def _strokes(entries: Any, highest_value: int) -> tuple[Stroke, ...]:
    place = Number(-_LONGEST, _LONGEST).convert
    strokes = tuple(
        Stroke(
            Number(0, highest_value, whole=True).convert(entry["value"]),
            Number(0, _LONGEST).convert(entry["radius"]),
            tuple((place(x), place(y)) for x, y in entry["points"]),
        )
        for entry in entries
    )
    if any(len(stroke.points) < (1 if stroke.radius else 3) for stroke in strokes):
        raise ValueError
    return strokes
