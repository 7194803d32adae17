"""Inputs for the commands that only look: images and .svq files, by path, in folders or piped."""

import os
import sys

from ..batch.walk import Item, Walk
from ..errors import SegmenterError
from ..image.formats import IMAGE_SUFFIXES, identify_format
from . import terminal
from .streams import STREAM


def files_in(path: str, quiet: bool) -> list[Item]:
    """The pictures in a folder, or else the one file."""
    if not os.path.isdir(path):
        return [Item(path, os.path.basename(path))]
    walk = Walk({*IMAGE_SUFFIXES, ".svq"})
    items = list(walk.items(path))
    if not items:
        raise SegmenterError(f"{path}: it holds no images or .svq files")
    for note in [] if quiet else walk.notes:
        terminal.note(note)
    return items


def source_of(item: Item) -> str | bytes:
    """What to give a reader: the path, or the bytes of standard input."""
    if item.problem:
        raise SegmenterError(f"{item.source}: {item.problem}")
    if item.source == STREAM:
        return sys.stdin.buffer.read()
    if not os.path.isfile(item.source):
        cause = (
            "it is not an ordinary file" if os.path.exists(item.source) else "there is no such file"
        )
        raise SegmenterError(f"{item.source}: {cause}")
    return item.source


def is_svq(source: str | bytes) -> bool:
    """Whether to read it as .svq. An empty or damaged one is known only by its name."""
    from ..codec.container import MAGIC

    if isinstance(source, bytes):
        return source.startswith(MAGIC)
    with open(source, "rb") as file:
        head = file.read(64)
    return head.startswith(MAGIC) or (source.lower().endswith(".svq") and not identify_format(head))


def size_of(source: str | bytes) -> int:
    """Its length in bytes."""
    return len(source) if isinstance(source, bytes) else os.path.getsize(source)


def print_failure(item: Item, error: Exception, as_json: bool) -> None:
    """Name an input that failed, as the commands that run jobs do."""
    from ..batch.work import Failure

    message = Failure.of(error).message
    terminal.error(message)
    if as_json:
        cause = message.removeprefix(f"{item.source}: ")
        terminal.print_json({"input": item.source, "status": "failed", "error": cause})
