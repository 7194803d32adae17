"""The jobs of the Batch tab."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from segmenter import batch
from segmenter.options import Options
from segmenter.segmentation.options import SegmentOptions

from .commands import Command, lasting_folder, put
from .segmenting import result_of

NEWS_INTERVAL = 0.1
"""Seconds between lists of finished files."""
_OF_THE_OUTPUT = ("save", "opacity", "pixel_size", "unit", "deep_model")


@dataclass(frozen=True)
class FolderRun:
    """A command over a folder."""

    command: str
    options: Options
    folder: Path
    run_options: batch.RunOptions
    classes_of: Command | None = None
    """The segmentation whose classes to look for, in place of fitting by `options`."""

    def job_options(self) -> Any:
        if (shown := self.classes_of) is None:
            return self.options
        assert isinstance(shown.options, SegmentOptions)
        model = result_of(shown.source, shown.options, shown.strokes).model()
        path = put(lasting_folder(), "model.json", model.to_json().encode())
        return SegmentOptions(
            model=path, **{name: getattr(self.options, name) for name in _OF_THE_OUTPUT}
        )


@dataclass(frozen=True)
class News:
    """The files that have been settled since the last news, and at the end the summary."""

    total: int
    records: list[batch.Record]
    summary: batch.Summary | None = None
    notes: tuple[str, ...] = ()


def spell(request: FolderRun) -> Iterator[str]:
    """The job that gives the command line."""
    settings = request.run_options.changed()
    yield batch.command_line(request.command, request.job_options(), [request.folder], **settings)


def run_folder(request: FolderRun) -> Iterator[News]:
    """The job that processes a folder, or resumes doing so."""
    job = batch.job_type(request.command)(request.job_options())
    run = batch.Run(job, [request.folder], request.run_options, thumbnails=True)
    settled: SimpleQueue[batch.Record] = SimpleQueue()

    def news(summary: batch.Summary | None = None) -> News:
        records = [settled.get() for _ in range(settled.qsize())]
        return News(
            run.total,
            [replace(r, rows=(), figures={}) for r in records],
            summary,
            tuple(run.plan.notes),
        )

    yield news()
    with ThreadPoolExecutor(1) as thread:
        # The context carries the watcher, so cancelling this job also stops the run.
        running = thread.submit(copy_context().run, run.execute, settled.put)
        while wait([running], NEWS_INTERVAL).not_done:
            if not settled.empty():
                yield news()
    yield news()
    yield news(running.result())
