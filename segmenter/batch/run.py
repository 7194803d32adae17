"""A run: plan, skip what is up to date, fit if shared, process the rest, and write the table."""

import dataclasses
import hashlib
import io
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
from .naming import output_name
from .options import RunOptions
from .plan import Plan
from .record import DONE, DUE, FAILED, UP_TO_DATE, Record, Summary, plain
from .steps import Step, sharing_a_fit, stamped_steps
from .units import counted
from .walk import Item
from .work import CRASHED, Failure, Product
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
        self._typed_job = job  # a report may be passed on, so it shows no more of a path than that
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
            steps = stamped_steps(self.job, self._folders)
            if self.job.shared:
                readable = [step for step in steps if not step.item.problem]
                fit = [step for step in readable if not _failure(step)]
                stamped = dict(zip(fit, sharing_a_fit(fit, len(readable)), strict=True))
                steps = [stamped.get(step, step) for step in steps]
            for step in steps:
                folder, item = step.folder, step.item
                if item.problem:
                    yield folder.record(item, Entry(stem=item.stem, error=item.problem), FAILED)
                elif entry := folder.result_for(self._entry(step)):
                    yield folder.record(item, entry, UP_TO_DATE)
                else:
                    typed = folder.destination.extension
                    suffix = typed or (*self.job.extensions, ".*")[0]
                    name = output_name(item.stem, item.source, suffix, typed)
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
            workers.expect_crashes = any(folder.was_cut_off for folder in self._folders)

            steps = []
            for step in stamped_steps(self.job, self._folders):
                if step.item.problem:
                    self._fail(step, Failure(step.item.problem))
                else:
                    steps.append(step)
            if self.job.shared:
                self._process(*self._fit(steps, workers), workers)
            elif due := self._skip_current(steps, workers):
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
        folder, item, stamp, *_ = step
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
            folder, item, stamp, *_ = step
            if not (entry := folder.result_for(self._entry(step))):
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

        for step, _ in _mapped(workers, work.illustrate, self.job, unpictured, finished_task):
            self._settle(step, step.folder.entry(step.item.stem), UP_TO_DATE)
        return due

    def _fit(self, steps: list[Step], workers: Workers) -> tuple[Job[Any], list[Step]]:
        """The job fitted on all the inputs that can be read, and those of them that are due.

        Stamps depend on which those are, so the results of two fits never stand side by side.
        """
        folder, stem = self._folders[0], f"{self.job.command}-shared"
        samples: dict[Step, Any] = {}
        left_out: set[Step] = set()

        def sample(some: list[Step], settings_are_sound: bool) -> list[Step]:
            action = partial(work.sample, len(steps))
            job = self._prepared if some else self.job
            for step, value in _mapped(workers, action, job, some, self._task):
                if isinstance(value, Failure):
                    self._fail(step, value, settings_are_sound or bool(samples))
                    left_out.add(step)
                else:
                    samples[step] = value
                checkpoint("sampling", (len(samples) + len(left_out)) / len(steps))
            return sharing_a_fit([step for step in steps if step not in left_out], len(steps))

        # Last time's failures go first: if they fail again, the last fit may stand.
        fitted = sample(list(filter(_failure, steps)), settings_are_sound=True)
        if not fitted or (
            folder.current(stem, fitted[0].stamp)
            and all(step.folder.result_for(self._entry(step)) for step in fitted)
        ):
            return self.job, self._skip_current(fitted, workers)
        rest = [step for step in steps if step not in samples and step not in left_out]
        if not (fitted := sample(rest, settings_are_sound=False)):
            return self.job, []

        checkpoint("fitting")
        task = folder.own_task()
        with thread_limit(self.options.jobs):
            job = self._prepared.fit(sorted(samples.values(), key=_content_hash), task)
        self._summary.shared_outputs = folder.commit_own(stem, task, fitted[0].stamp)
        return job, self._skip_current(fitted, workers)

    def _process(self, job: Job[Any], due: list[Step], workers: Workers) -> None:
        for step, value in _mapped(workers, work.process, job, due, self._task):
            if isinstance(value, Product):
                try:
                    entry = step.folder.commit(self._entry(step), value)
                except (SegmenterError, OSError) as error:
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
            input_modified_ns=step.input_modified_ns,
        )

    def _fail(self, step: Step, failure: Failure, settings_are_sound: bool = False) -> None:
        """Record a failure, or raise it if every other input would meet it too."""
        folder, item = step.folder, step.item
        message = folder.unstaged(failure.message, item)
        if failure.disk_full:
            raise SegmenterError(
                f"{folder.path or os.curdir}: the disk is full; make room, then run the same "
                "command again to go on from here"
            )
        served = settings_are_sound or self._summary.done or self._summary.up_to_date
        if failure.wrong_usage and not served:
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

        if folder.leftovers:
            self._summary.notes.append(
                f"{counted(len(folder.leftovers), 'file')} from a run with other settings, such as "
                f"{min(folder.leftovers)}, stayed as before and may not match the new results"
            )
        if folder.destination.resumable:
            from .table import write_table

            table = partial(write_table, records=records, sizes=self.job.shrinks)
            self._summary.tables += write(f"{command}-results", ".csv", table)
        if folder in self._reported:
            from .report import write_report

            checkpoint("report")
            report = partial(
                write_report, job=self._typed_job, records=records(True), folder=folder.path
            )
            alone = len(items) == 1 and not folder.destination.resumable
            stem = f"{items[0].stem}.report" if alone else f"{command}-report"
            self._summary.reports += write(stem, ".html", report)


def _failure(step: Step) -> str:
    return step.folder.failure(step.item.stem, step.stamp)


def _mapped(
    workers: Workers,
    action: work.Action,
    job: Job[Any],
    steps: list[Step],
    task: Callable[[Step], Task],
) -> Iterator[tuple[Step, Any]]:
    """Each step with the value of `action`, or its `Failure`, as they end."""
    if steps:
        workers.expect_crashes |= any(_failure(step).startswith(CRASHED) for step in steps)
        for index, value in workers.map(action, job, map(task, steps), len(steps)):
            yield steps[index], value


def _content_hash(sample: Any) -> bytes:
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.fast = True  # no references to equal objects, which depend on the way that it came
    pickler.dump(sample)
    return hashlib.sha256(file.getbuffer()).digest()
