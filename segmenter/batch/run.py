"""A run: plan, skip what is up to date, fit if shared, process the rest, and write the table."""

import dataclasses
import hashlib
import io
import itertools
import os
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ..errors import SegmenterError, UsageError
from ..progress import checkpoint
from ..threads import thread_limit
from . import work
from .folder import OutputFolder
from .job import Job, Task, absolute_files, file_settings, is_output
from .manifest import Entry, digest
from .options import RunOptions
from .plan import Plan
from .record import DONE, DUE, FAILED, UP_TO_DATE, Record, Summary, plain
from .steps import Step, stamped_steps
from .walk import Item
from .work import Failure, Product
from .workers import LocalWorkers, Workers


class Run:
    """One job over files and folders. Making it walks the folders; `execute` does the work."""

    def __init__(
        self,
        job: Job[Any],
        inputs: Sequence[str | os.PathLike[str]],
        options: RunOptions | None = None,
        *,
        thumbnails: bool = False,
    ) -> None:
        self.options = options or RunOptions()
        self.job = dataclasses.replace(
            job, options=dataclasses.replace(job.options, **absolute_files(job.options))
        )
        self.plan = Plan(self.job, [os.fspath(path) for path in inputs], self.options)
        self.total = sum(len(destination.items) for destination in self.plan.destinations)
        self._thumbnails = thumbnails
        self._settings = plain(self.job.options.changed())
        self._folders = [
            OutputFolder(destination, job.command, self.options.force)
            for destination in self.plan.destinations
        ]
        for name, _ in file_settings(job.options):
            if is_output(name) and self.total > 1 and not job.shared:
                raise UsageError(
                    f"--{name.replace('_', '-')} names one file, but each input would have "
                    "its own; add --shared to make one for all"
                )

    def preview(self) -> Iterator[Record]:
        """What `execute` would do, without writing anything."""
        with ExitStack() as stack:
            for folder in self._folders:
                stack.enter_context(folder.opened(writable=False))
            for folder, item, stamp, _ in stamped_steps(self.job, self._folders):
                if item.problem:
                    yield folder.record(item, Entry(stem=item.stem, error=item.problem), FAILED)
                elif entry := folder.current(item.stem, stamp):
                    yield folder.record(item, entry, UP_TO_DATE)
                else:
                    suffix = folder.destination.extension or (*self.job.extensions, ".*")[0]
                    name = folder.output_name(item.stem, item.source, suffix)
                    output = os.path.join(folder.path, name)
                    yield Record(input=item.source, name=item.name, status=DUE, outputs=[output])

    def execute(self, on_record: Callable[[Record], None] = lambda record: None) -> Summary:
        """Do the work, calling `on_record` in this thread as each input is settled.

        It can be followed and cancelled through `progress.watching`.
        """
        start = time.perf_counter()
        self._summary = Summary(folders=[Path(folder.path) for folder in self._folders])
        self._on_record = on_record
        self._outcomes = 0  # a hash of them all, in whatever order they come
        with ExitStack() as stack:
            workers = stack.enter_context(self._workers())
            if not all(os.path.isdir(folder.path) for folder in self._folders):
                _ = self._prepared  # settings that are wrong should leave no folder behind
            for folder in self._folders:
                stack.enter_context(folder.opened())
            stack.callback(workers.close)  # they must stop before their staging folders go
            workers.require_visible(self._folders[0].destination.items[0].source)
            workers.require_visible(self._folders[0].staging)
            self._reported = set(filter(self._gets_report, self._folders))

            steps = stamped_steps(self.job, self._folders)
            due = self._skip_current(steps, workers)
            if self.job.shared:
                self._process(*self._fit(steps, due, workers), workers)
            elif due:
                self._process(self._prepared, due, workers)
            for folder in self._folders:
                self._describe(folder)
        self._summary.seconds = time.perf_counter() - start
        return self._summary

    def _workers(self) -> Workers:
        if self.options.scheduler is None:
            return LocalWorkers(self.options.jobs, self.options.memory)
        from .dask_workers import DaskWorkers

        return DaskWorkers(self.options.scheduler, self.options.memory)

    @cached_property
    def _prepared(self) -> Job[Any]:
        return self.job.prepare()

    def _wants_thumbnails(self, folder: OutputFolder) -> bool:
        return self._thumbnails or folder in self._reported

    def _gets_report(self, folder: OutputFolder) -> bool:
        """A report that an earlier run left is kept up to date, so that it cannot mislead."""
        earlier = folder.destination.resumable and folder.holds(f"{self.job.command}-report")
        return earlier or (self.options.report and not self._job_reports(folder))

    def _job_reports(self, folder: OutputFolder) -> bool:
        return self.options.report and self.job.own_report and not folder.destination.resumable

    def _task(self, step: Step) -> Task:
        folder, item, stamp, _ = step
        pictured = self._wants_thumbnails(folder)
        return Task(
            source=Path(os.path.abspath(item.source)),
            name=item.name,
            staging=folder.new_staging(),
            extension=folder.destination.extension.lower(),
            report=self._job_reports(folder),
            thumbnail=folder.thumbnail_path(item.stem, stamp) if pictured else None,
        )

    def _settle(self, step: Step, entry: Entry, status: str) -> None:
        record = step.folder.record(step.item, entry, status, self._wants_thumbnails(step.folder))
        self._summary.add(record)
        self._outcomes ^= int(digest(step.item.name, step.stamp, entry.error), 16)
        self._on_record(record)

    def _skip_current(self, steps: list[Step], workers: Workers) -> list[Step]:
        """Settle the inputs that need no work, and return the others."""
        due, unpictured = [], []
        for step in steps:
            checkpoint()
            folder, item, stamp, _ = step
            if item.problem:
                self._fail(step, Failure(item.problem))
            elif not (entry := folder.current(item.stem, stamp)):
                due.append(step)
            elif self._wants_thumbnails(folder) and not (
                folder.thumbnail_path(item.stem, stamp).exists()
            ):
                unpictured.append(step)
            else:
                self._settle(step, entry, UP_TO_DATE)

        def finished_task(step: Step) -> Task:
            task, stem = self._task(step), step.item.stem
            for name, *_ in step.folder.entry(stem).outputs:
                if name.startswith(stem):
                    task.outputs[name.removeprefix(stem)] = Path(step.folder.path, name).absolute()
            return task

        tasks = map(finished_task, unpictured)
        for index, _ in workers.map(work.illustrate, self.job, tasks, len(unpictured)):
            step = unpictured[index]
            self._settle(step, step.folder.entry(step.item.stem), UP_TO_DATE)
        return due

    def _fit(
        self, steps: list[Step], due: list[Step], workers: Workers
    ) -> tuple[Job[Any], list[Step]]:
        """The job fitted on all inputs, and those of `due` that could be read."""
        folder, stem, stamp = self._folders[0], f"{self.job.command}-shared", steps[0].stamp
        steps = [step for step in steps if not step.item.problem]
        samples: dict[Step, Any] = {}
        counts = itertools.count(1)

        def sample(some: list[Step], on_failure: Callable[[Step, Failure], None]) -> None:
            step, tasks = partial(work.sample, len(steps)), map(self._task, some)
            for index, value in workers.map(step, self._prepared, tasks, len(some)) if some else ():
                checkpoint("sampling", next(counts) / len(steps))
                if isinstance(value, Failure):
                    on_failure(some[index], value)
                else:
                    samples[some[index]] = value

        # Those that are due go first: if they are only last time's failures, no fit is needed.
        sample(due, lambda step, failure: self._fail(step, failure, any_good=bool(samples)))
        if not samples and (folder.current(stem, stamp) or not self._summary.up_to_date):
            return self.job, []
        sampled = set(due)
        sample([step for step in steps if step not in sampled], self._stop)

        checkpoint("fitting")
        task = folder.own_task()
        with thread_limit(self.options.jobs):
            job = self._prepared.fit(sorted(samples.values(), key=_content_hash), task)
        self._summary.shared_outputs = folder.commit_own(stem, task, stamp)
        return job, [step for step in due if step in samples]

    def _stop(self, step: Step, failure: Failure) -> None:
        """A fit without an input that was in it before would not match the results that stand."""
        raise SegmenterError(step.folder.unstaged(failure.message, step.item))

    def _process(self, job: Job[Any], due: list[Step], workers: Workers) -> None:
        for index, value in workers.map(work.process, job, map(self._task, due), len(due)):
            step = due[index]
            if isinstance(value, Product):
                try:
                    entry = step.folder.commit(self._entry(step), value)
                except SegmenterError as error:
                    value = Failure.of(error)
                else:
                    self._settle(step, entry, DONE)
            if isinstance(value, Failure):
                self._fail(step, value)

    def _entry(self, step: Step) -> Entry:
        return Entry(
            stem=step.item.stem,
            input=step.folder.relative(step.item.source),
            settings=self._settings,
            stamp=step.stamp,
            input_bytes=step.input_bytes,
        )

    def _fail(self, step: Step, failure: Failure, any_good: bool = False) -> None:
        """Record a failure, or raise it if every other input would meet it too."""
        folder, item = step.folder, step.item
        message = folder.unstaged(failure.message, item)
        if failure.disk_full:
            raise SegmenterError(
                f"{folder.path or os.curdir}: the disk is full; make room, then run the same "
                "command again to go on from here"
            )
        if failure.wrong_usage and not (any_good or self._summary.done or self._summary.up_to_date):
            raise UsageError(message)
        entry = dataclasses.replace(
            self._entry(step), error=message.removeprefix(f"{item.source}: ")
        )
        folder.commit_failure(entry)
        self._settle(step, entry, FAILED)

    def _describe(self, folder: OutputFolder) -> None:
        """Write the folder's table and its report."""
        items, command = folder.destination.items, self.job.command
        stamp = digest(self._outcomes)

        def records(thumbnails: bool = False) -> Iterator[Record]:
            for item in items:
                checkpoint()
                yield folder.record(item, folder.entry(item.stem), DONE, thumbnails)

        def write(stem: str, suffix: str, writer: Callable[[Path], None]) -> list[Path]:
            if folder.current(stem, stamp):
                return [Path(folder.path, stem + suffix)]
            task = folder.own_task()
            try:
                writer(task.output(suffix))
                return folder.commit_own(stem, task, stamp)
            except SegmenterError as error:  # such as a table that someone has edited
                self._summary.errors.append(folder.unstaged(str(error), Item(stem, stem, stem)))
                return []

        if folder.destination.resumable:
            from .table import write_table

            table = partial(write_table, records=records, sizes=self.job.shrinks)
            self._summary.tables += write(f"{command}-results", ".csv", table)
        if folder in self._reported:
            from .report import write_report

            checkpoint("report")
            report = partial(write_report, job=self.job, records=records(True), folder=folder.path)
            alone = len(items) == 1 and not folder.destination.resumable
            stem = f"{items[0].stem}.report" if alone else f"{command}-report"
            self._summary.reports += write(stem, ".html", report)


def _content_hash(sample: Any) -> bytes:
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.fast = True  # no references to equal objects, which depend on the way that it came
    pickler.dump(sample)
    return hashlib.sha256(file.getbuffer()).digest()
