"""Inputs for the commands that only look: images and .svq files, by path, in folders or piped."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from ..batch.walk import Item, Walk, inspected
from ..errors import SegmenterError
from ..image.formats import IMAGE_SUFFIXES, identify_format
from ..threads import map_items, thread_count
from . import terminal
from .streams import STREAM

Facts = dict[str, Any]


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
    if item.source == STREAM:
        return sys.stdin.buffer.read()
    if problem := inspected(item)[0].problem:
        raise SegmenterError(f"{item.source}: {problem}")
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


def attempted(
    look: Callable[..., Facts], inputs: Sequence[tuple[Item, ...]], arguments: argparse.Namespace
) -> Iterator[Facts]:
    """`look` at each of `inputs`, on all cores. Those that fail are named and left out."""

    def attempt(items: tuple[Item, ...]) -> Facts | Exception:
        try:
            return {"input": items[0].source, "status": "done", **look(*items)}
        except Exception as error:
            return error

    # The first goes alone, as it imports modules and may compile.
    starts = [0, *range(1, len(inputs), 4 * thread_count()), len(inputs)]
    for start, stop in pairwise(starts):
        for index, facts in enumerate(map_items(attempt, inputs[start:stop]), start):
            if isinstance(facts, Exception):
                print_failure(inputs[index][0], facts, arguments.json)
            else:
                yield facts
            arguments.meter.count_files(index + 1, len(inputs), worked=True)


def print_failure(item: Item, error: Exception, as_json: bool) -> None:
    """Name an input that failed, as the commands that run jobs do."""
    from ..batch.work import Failure

    message = Failure.of(error).message
    cause = message.removeprefix(f"{item.source}: ")
    terminal.error(f"{item.source}: {cause}")
    if as_json:
        terminal.print_json({"input": item.source, "status": "failed", "error": cause})
