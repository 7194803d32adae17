"""A run: plan, skip what is up to date, fit if shared, process the rest, and write the table."""

import dataclasses
import hashlib
import os
import pickle
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from .. import __version__
from ..errors import SegmenterError, UsageError
from ..progress import checkpoint
from ..threads import thread_limit
from . import work
from .folder import OutputFolder
from .job import Job, Result, Task, absolute_files, file_settings, is_output
from .manifest import Entry, digest
from .options import RunOptions
from .plan import Plan
from .record import DONE, DUE, FAILED, UP_TO_DATE, Record, Summary, plain
from .walk import Item
from .work import Failure, Product
from .workers import LocalWorkers, Workers


class Step(NamedTuple):
    """An input, where its results go, and the stamp that they must have to be up to date."""

    folder: OutputFolder
    item: Item
    stamp: str
    input_bytes: int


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
            for folder, item, stamp, _ in self._steps():
                if item.problem:
                    yield folder.record(item, Entry(stem=item.stem, error=item.problem), FAILED)
                elif entry := folder.current(item.stem, stamp):
                    yield folder.record(item, entry, UP_TO_DATE)
                else:
                    suffix = (folder.destination.extension, *self.job.extensions, ".*")
                    output = os.path.join(folder.path, item.stem + next(filter(None, suffix)))
                    yield Record(input=item.source, name=item.name, status=DUE, outputs=[output])

    def execute(self, on_record: Callable[[Record], None] = lambda record: None) -> Summary:
        """Do the work, calling `on_record` in this thread as each input is settled.

        It can be followed and cancelled through `progress.watching`.
        """
        start = time.perf_counter()
        self._summary = Summary(folders=[Path(folder.path) for folder in self._folders])
        self._on_record = on_record
        with ExitStack() as stack:
            workers = stack.enter_context(self._workers())
            for folder in self._folders:
                stack.enter_context(folder.opened())
            stack.callback(workers.close)  # they must stop before their staging folders go
            steps = self._steps()
            due = self._skip_current(steps, workers)
            if due or self._fit_is_due(steps):
                job = self.job.prepare()
                if job.shared:
                    job, due = self._fit(job, steps, due, workers)
                self._process(job, due, workers)
            self._summary.seconds = time.perf_counter() - start
            for folder in self._folders:
                self._describe(folder)
        return self._summary

    def _workers(self) -> Workers:
        if self.options.scheduler is None:
            return LocalWorkers(self.options.jobs, self.options.memory)
        from .dask_workers import DaskWorkers

        source = os.path.abspath(self._folders[0].destination.items[0].source)
        return DaskWorkers(self.options.scheduler, source, self.options.memory)

    def _steps(self) -> list[Step]:
        settings = digest(__version__, self._settings)
        steps = []
        for folder in self._folders:
            for item in folder.destination.items:
                checkpoint()
                item, size, state = _inspect(item)
                others = self.job.reads(Task(Path(item.source), item.name, folder.staging))
                stamp = digest(settings, item.name, state, [_state(path) for path in others])
                steps.append(Step(folder, item, stamp, size))
        if self.job.shared:  # every result depends on every input
            everything = digest(sorted(step.stamp for step in steps))
            steps = [step._replace(stamp=everything) for step in steps]
        return steps

    def _wants_thumbnails(self, folder: OutputFolder) -> bool:
        return self._thumbnails or (self.options.report and not self._job_reports(folder))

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

    def _fit_is_due(self, steps: list[Step]) -> bool:
        """Whether a file that the shared fit wrote, such as its model, is gone."""
        stem = f"{self.job.command}-shared"
        any_good = self._summary.up_to_date > 0
        return self.job.shared and any_good and not self._folders[0].current(stem, steps[0].stamp)

    def _fit(
        self, job: Job[Any], steps: list[Step], due: list[Step], workers: Workers
    ) -> tuple[Job[Any], list[Step]]:
        """The job fitted on all inputs, and those that are due and could be read."""
        steps = [step for step in steps if not step.item.problem]
        due_steps = set(due)
        samples = []
        tasks = map(self._task, steps)
        sampled = workers.map(partial(work.sample, len(steps)), job, tasks, len(steps))
        for count, (index, value) in enumerate(sampled, 1):
            checkpoint("sampling", count / len(steps))
            if not isinstance(value, Failure):
                samples.append((hashlib.sha256(pickle.dumps(value)).digest(), value))
            elif steps[index] in due_steps:
                due_steps.remove(steps[index])
                self._fail(steps[index], value, any_good=bool(samples))
        if samples:
            checkpoint("fitting")
            samples.sort(key=lambda pair: pair[0])
            folder = self._folders[0]
            task = Task(Path(folder.path), "", folder.new_staging())
            with thread_limit(self.options.jobs):
                job = job.fit([value for _, value in samples], task)
            stem = f"{job.command}-shared"
            self._summary.shared_outputs = self._commit_own(folder, stem, task, steps[0].stamp)
        return job, [step for step in due if step in due_steps]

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

    def _commit_own(
        self, folder: OutputFolder, stem: str, task: Task, stamp: str = ""
    ) -> list[Path]:
        """Put in place files that belong to the run, not to one input."""
        entry = folder.commit(Entry(stem=stem, stamp=stamp), Product.of(task, Result("")))
        return [Path(folder.path, output.name) for output in entry.outputs]

    def _describe(self, folder: OutputFolder) -> None:
        """Write the folder's table and its report."""
        items, command = folder.destination.items, self.job.command

        def records(thumbnails: bool = False) -> Iterator[Record]:
            for item in items:
                checkpoint()
                yield folder.record(item, folder.entry(item.stem), DONE, thumbnails)

        if folder.destination.resumable:
            from .table import write_table

            task = Task(Path(folder.path), "", folder.new_staging())
            write_table(task.output(".csv"), records, sizes=self.job.shrinks)
            self._summary.tables += self._commit_own(folder, f"{command}-results", task)
        if self.options.report and not self._job_reports(folder):
            from .report import write_report

            checkpoint("report")
            task = Task(Path(folder.path), "", folder.new_staging())
            write_report(task.output(".html"), self.job, records(True), Path(folder.path))
            alone = len(items) == 1 and not folder.destination.resumable
            stem = f"{items[0].stem}.report" if alone else f"{command}-report"
            self._summary.reports += self._commit_own(folder, stem, task)


def _state(path: str | Path) -> tuple[int, ...]:
    """What changes whenever a file does, even if its modification time is put back."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _inspect(item: Item) -> tuple[Item, int, tuple[int, ...]]:
    """The item with any problem that shows without opening it, its size, and its state."""
    try:
        status = os.stat(item.source)
    except OSError as error:
        gone = isinstance(error, FileNotFoundError)
        problem = "there is no such file or folder" if gone else f"cannot read it: {error.strerror}"
        return item._replace(problem=item.problem or problem), 0, ()
    if not (stat.S_ISREG(status.st_mode) or item.problem):  # opening a pipe could wait for ever
        item = item._replace(problem="it is not an ordinary file; to read a pipe, use -")
    return item, status.st_size, (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
