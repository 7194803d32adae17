"""What the commands that take files and folders share: their flags, and how a run is told."""

from __future__ import annotations

import argparse
import dataclasses
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..batch.job import Job
from ..batch.options import RunOptions
from ..batch.recipes import Recipe, load_recipe, save_recipe
from ..batch.record import DONE, FAILED, UP_TO_DATE, Record, Summary
from ..batch.units import counted, format_change, format_duration
from ..errors import UsageError
from ..image.formats import IMAGE_SUFFIXES
from ..options import Options, declared
from . import flags, terminal
from .streams import STREAM, streams_as_files

if TYPE_CHECKING:
    from ..batch.run import Run

Show = Callable[[Record], None]

_MOST_SHARES = 6
_METAVARS = {"include": "PATTERNS", "exclude": "PATTERNS", "scheduler": "ADDRESS"}


def add_job_arguments(parser: argparse.ArgumentParser, job_type: type[Job[Any]]) -> None:
    """Add the inputs, the job's own options, and the flags of every run."""
    output = "FILE|DIR" if job_type.extensions else "DIR"
    parser.usage = f"%(prog)s INPUT... [-o {output}] [options]"
    files = parser.add_argument_group("files")
    files.add_argument(
        "inputs", nargs="*", metavar="INPUT", help="A file, a folder to walk, or - for stdin."
    )
    output_option, *others = declared(RunOptions)
    flags.add_option(files, output_option, output)
    flags.add_options(parser, job_type.options_type)

    running = parser.add_argument_group("running")
    running.add_argument("--recipe", metavar="FILE", help="Read settings; flags override them.")
    running.add_argument("--save-recipe", metavar="FILE", help="Write these settings as a recipe.")
    running.add_argument("--dry-run", action="store_true", help="Show the work, and do none.")
    for entry in others:
        flags.add_option(running, entry, _METAVARS.get(entry.name, ""))
    flags.add_max_pixels(running)
    flags.add_json(running)


def job_options(job_type: type[Job[Any]], arguments: argparse.Namespace) -> Options:
    """The job's settings, from the recipe and the flags."""
    recipe = load_recipe(arguments.recipe) if arguments.recipe else Recipe(job_type.command, {})
    if recipe.command != job_type.command:
        raise UsageError(f"{arguments.recipe}: it is a recipe for `segmenter {recipe.command}`")
    return recipe.options(flags.settings_from(arguments, job_type.options_type))


def run_job(
    job_type: type[Job[Any]], arguments: argparse.Namespace, show: Show | None = None
) -> int:
    """Run a job as the flags say. With one input, `show` prints the fuller view of its record."""
    from ..batch.run import Run

    job = job_type(job_options(job_type, arguments), arguments.max_pixels)
    options = RunOptions.from_settings(flags.settings_from(arguments, RunOptions))
    if arguments.save_recipe and not arguments.dry_run:
        _save_recipe(arguments.save_recipe, job, options.force)
    if not arguments.inputs:
        if arguments.save_recipe:
            return 0
        raise UsageError(f"name a file or a folder; see `segmenter {job.command} --help`")

    inputs = flags.expanded(arguments.inputs)
    with streams_as_files(job, inputs, options) as (inputs, options, deliver):
        run = Run(job, inputs, options)
        if not arguments.quiet:
            for note in run.plan.notes:
                terminal.note(note)
        printer = _Printer(run, arguments, show)
        if arguments.dry_run:
            return printer.preview()
        summary = printer.execute(deliver)
    return 1 if summary.failed or summary.errors else 0


def _save_recipe(path: str, job: Job[Any], force: bool) -> None:
    if os.path.isfile(path) and not force:
        try:
            command = load_recipe(path).command
        except UsageError:
            command = ""
        if command != job.command:
            raise UsageError(
                f"{path} exists, and is not a recipe for {job.command}; "
                "choose another name, or add --force"
            )
    save_recipe(path, job.command, job.options)


@dataclasses.dataclass
class _Printer:
    """Tells the user about a run as it goes."""

    run: Run
    arguments: argparse.Namespace
    show: Show | None

    def preview(self) -> int:
        statuses = []
        for record in self.run.preview():
            statuses.append(record.status)
            if self.arguments.json:
                fields = {"input": record.input, "status": record.status, "outputs": record.outputs}
                terminal.print_json(record.as_json() if record.error else fields)
            elif record.status == FAILED:
                terminal.error(f"{record.input}: {record.error}")
            elif record.status != UP_TO_DATE:
                terminal.say(f"{record.input} -> {record.outputs[0]}")
        failed, current = statuses.count(FAILED), statuses.count(UP_TO_DATE)
        due = counted(len(statuses) - failed - current, "file")
        self._note(f"{due} to do, {current:,} up to date. Nothing was written.")
        return 1 if failed else 0

    def execute(self, deliver: Callable[[Record], Record]) -> Summary:
        settled = 0

        def on_record(record: Record) -> None:
            nonlocal settled
            settled += 1
            self._print(deliver(record))
            if self.run.total > 1:
                self.arguments.meter.count_files(settled, self.run.total, record.status == DONE)

        try:
            summary = self.run.execute(on_record)
        except KeyboardInterrupt:
            if any(destination.resumable for destination in self.run.plan.destinations):
                progress = f"{settled:,} of {counted(self.run.total, 'file')}"
                message = f"Interrupted after {progress}. The same command goes on from there."
                raise KeyboardInterrupt(message) from None
            raise
        self._conclude(summary)
        return summary

    def _print(self, record: Record) -> None:
        alone = self.run.total == 1
        name = "stdin" if record.input == STREAM else record.input
        if record.status == FAILED:
            terminal.error(f"{name}: {record.error}")
        if self.arguments.json:
            terminal.print_json(record.as_json())
        elif not self.arguments.quiet and (record.status == DONE or (alone and not record.error)):
            sizes = format_change(record.input_bytes, record.output_bytes)
            details = ", ".join(filter(None, (self.run.job.shrinks * sizes, record.summary)))
            if not alone and self.run.job.same_classes:
                details += _shares(record)
            outputs = ["stdout" if path == STREAM else path for path in record.outputs]
            arrow = f" -> {_listed(outputs)}" if alone else self._new_name(record)
            terminal.say(f"{name}{arrow}: {details}")
            if alone and self.show:
                self.show(record)

    def _new_name(self, record: Record) -> str:
        """The arrow for a result that cannot take its input's place, as links to it would break."""
        before, after = map(os.path.basename, (record.input, record.outputs[0]))
        is_picture = self.run.job.shrinks and after.lower().endswith(tuple(IMAGE_SUFFIXES))
        return f" -> {after}" if is_picture and after != before else ""

    def _conclude(self, summary: Summary) -> None:
        if self.run.total > 1:
            counts = {DONE: summary.done, UP_TO_DATE: summary.up_to_date, FAILED: summary.failed}
            words = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
            total = f"Total: {words}, in {format_duration(summary.seconds)}"
            if self.run.job.shrinks and summary.input_bytes:
                total += f"; {format_change(summary.input_bytes, summary.output_bytes)}"
            if self.arguments.json:
                self._note(total)
            elif not self.arguments.quiet:
                terminal.say(total)
        written = ("Shared fit", summary.shared_outputs), ("Table", summary.tables)
        for title, paths in (*written, ("Report", summary.reports)):
            for path in paths:
                self._note(f"{title}: {path}")
        for note in summary.notes:
            self._note(note)
        for message in summary.errors:
            terminal.error(message)

    def _note(self, text: str) -> None:
        if not self.arguments.quiet:
            terminal.note(text)


def _shares(record: Record) -> str:
    """The end of a line, with each class's share, if one picture has few enough to fit there."""
    if not 0 < len(record.rows) <= _MOST_SHARES or "page" in record.rows[0]:
        return ""
    return "; " + ", ".join(f"{row['name']} {row['share'] or 0:.1%}" for row in record.rows)


def _listed(paths: list[str]) -> str:
    """Several outputs in little room: `out/a.{labels.png,overlay.png}`."""
    if len(paths) == 1:
        return paths[0]
    stem = paths[0]
    while stem and not all(path.startswith(f"{stem}.") for path in paths):
        stem = stem.rpartition(".")[0]
    if not stem or any(os.sep in path[len(stem) :] for path in paths):
        return ", ".join(paths)
    suffixes = [path[len(stem) + 1 :] for path in paths]
    if len(suffixes) > 6:
        suffixes[4:-1] = ["..."]
    return f"{stem}.{{{','.join(suffixes)}}}"
