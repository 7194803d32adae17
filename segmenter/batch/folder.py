"""An output folder during a run: the one place where results get their names.

Workers write only to a staging folder. Here, in the run's own thread, an input's staged files are
checked against what they would replace, entered in the manifest, and renamed into place.
"""

import dataclasses
import itertools
import os
import re
import shutil
import time
from collections.abc import Container, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import SegmenterError
from ..files import PARTIAL_SUFFIX, atomic_write, replace_file
from .job import Result, Task
from .ledger import Ledger
from .manifest import STATE_FOLDER, Entry, Manifest, Output, digest, manifest_path
from .naming import is_result, output_name, superseded
from .plan import Destination
from .record import FAILED, Record
from .walk import Item
from .work import Product


class OutputFolder:
    """A destination with its manifest and its staging folder. Use it inside `opened`."""

    entries: Manifest | Ledger
    being_read: Container[int] = ()
    """The `identity` of each input of the run, and of each mask, model or palette."""
    was_cut_off = False
    """Whether the last run here was killed, or crashed."""

    def __init__(self, destination: Destination, command: str, force: bool) -> None:
        self.destination = destination
        self.path = destination.folder
        self._absolute = os.path.abspath(self.path)
        self._command = command
        self._force = force
        self._run_id = os.urandom(4).hex()
        self._counter = itertools.count()
        self._ways: dict[str, str] = {}
        self.leftovers: list[str] = []
        """Results of earlier runs that lie beside those that this one wrote."""
        if destination.resumable:
            self.staging = Path(self._absolute, STATE_FOLDER, "partial")
        else:  # the same name each time, so that a rerun clears what a killed run left
            name = digest(command, destination.items[0].stem)
            self.staging = Path(self._absolute, f".{name}{PARTIAL_SUFFIX}")

    @contextmanager
    def opened(self, writable: bool = True) -> Iterator["OutputFolder"]:
        """Read the manifest; if `writable`, also hold the lock and tidy up afterwards."""
        self._writable = writable
        with ExitStack() as stack:
            if not self.destination.resumable:
                self.entries = Ledger(self.path, self._command)
                if writable:
                    stack.callback(self._clear_shared_staging, time.time())
            else:
                if writable:
                    self._lock(stack)
                    stack.callback(shutil.rmtree, self.staging, ignore_errors=True)
                self.entries = Manifest(manifest_path(self.path, self._command), writable)
                stack.callback(self.entries.close)
            yield self
            if writable and isinstance(self.entries, Manifest):
                self.entries.compact(self.staging / "manifest")

    def _lock(self, stack: ExitStack) -> None:
        import filelock

        state = self.staging.parent
        try:
            state.mkdir(parents=True, exist_ok=True)
            # The system lets go of this lock when its holder dies, however that happens.
            stack.enter_context(filelock.FileLock(state / "lock", timeout=0))
            self.was_cut_off = self.staging.exists()
            shutil.rmtree(self.staging, ignore_errors=True)
            for leftover in state.glob(f"*{PARTIAL_SUFFIX}"):
                leftover.unlink()
            self.staging.mkdir(exist_ok=True)
        except filelock.Timeout:
            raise SegmenterError(
                f"{self.path}: another run is writing to this folder; "
                "wait for it, or choose another folder with -o"
            ) from None
        except OSError as error:
            raise SegmenterError(
                f"{self.path}: cannot write there: {error.strerror}; choose another folder with -o"
            ) from error

    def _clear_shared_staging(self, started: float) -> None:
        """With no lock, another run may be staging here too: leave what it has just written."""
        with suppress(OSError):
            for path in self.staging.iterdir():
                if path.name.startswith(self._run_id) or path.stat().st_mtime < started:
                    path.unlink()
            self.staging.rmdir()

    def new_staging(self) -> Path:
        """A start for the names of one task's staged files."""
        return self.staging / f"{self._run_id}-{next(self._counter)}"

    def thumbnail_path(self, stem: str, stamp: str) -> Path:
        """Where the thumbnail of a result is kept. Those of loose files last as long as the run."""
        name = f"{digest(self._command, stem, stamp)}.jpg"
        if self.destination.resumable:
            return Path(self._absolute, STATE_FOLDER, "thumbnails", name)
        return self.staging / f"{self._run_id}-{name}"

    def relative(self, source: str) -> str:
        """How the manifest names an input."""
        folder, name = os.path.split(source)
        if folder not in self._ways:
            try:
                way = os.path.relpath(folder or os.curdir, self._absolute)
            except ValueError:  # on another drive
                way = os.path.abspath(folder)
            self._ways[folder] = os.path.join(way, "").replace(os.sep, "/").removeprefix("./")
        return self._ways[folder] + name

    def current(self, stem: str, stamp: str) -> Entry | None:
        """The entry for `stem`, if its outputs are up to date and need no redoing."""
        if self._force or not self.destination.resumable:
            return None
        entry = self.entries.get(stem)
        if entry is None or entry.error or entry.stamp != stamp:
            return None
        return entry if all(output.is_in(self.path) for output in entry.outputs) else None

    def result_for(self, wanted: Entry) -> Entry | None:
        """The entry that is `current` for an input. If that has moved, the manifest follows it."""
        entry = self.current(wanted.stem, wanted.stamp)
        if entry is None or not self._same_input(entry, wanted):
            return None
        if entry.input != wanted.input and self._writable:
            self.entries.add(dataclasses.replace(entry, input=wanted.input))
        return entry

    def failure(self, stem: str, stamp: str) -> str:
        """Why the input failed last time, if it did and nothing has changed since."""
        entry = self.entries.get(stem)
        return entry.error if entry and entry.stamp == stamp else ""

    def holds(self, stem: str) -> bool:
        """Whether any file that was written for `stem` is still there, unchanged."""
        entry = self.entries.get(stem)
        return entry is not None and bool(entry.files_in(self.path))

    def entry(self, stem: str) -> Entry:
        """The entry for a stem that this run has settled."""
        entry = self.entries.get(stem)
        assert entry is not None
        return entry

    def commit(self, entry: Entry, product: Product) -> Entry:
        """Complete `entry` from `product`, store it, and give the outputs their names."""
        typed = self.destination.extension
        staged = {
            output._replace(name=output_name(entry.stem, entry.input, output.name, typed)): path
            for output, path in product.outputs
        } | dict(product.named_outputs)
        entry = dataclasses.replace(
            entry, outputs=list(staged), seconds=product.seconds, **vars(product.result)
        )
        try:
            self._put_in_place(entry, staged)
        except (SegmenterError, OSError):
            for path in staged.values():
                path.unlink(missing_ok=True)
            raise
        return entry

    def own_task(self) -> Task:
        """A task for files that belong to the run, not to one input."""
        return Task(Path(self.path), "", self.new_staging())

    def commit_own(self, stem: str, task: Task, stamp: str) -> list[Path]:
        """Put the files of an `own_task` in place."""
        entry = self.commit(Entry(stem=stem, stamp=stamp), Product.of(task, Result("")))
        return [Path(self._shown(output.name)) for output in entry.outputs]

    def _shown(self, name: str) -> str:
        """A path from the manifest, as the user would type it."""
        if os.path.isabs(name):
            return name.removeprefix(os.path.join(os.getcwd(), ""))
        return os.path.normpath(os.path.join(self.path, name))

    def _put_in_place(self, entry: Entry, staged: Mapping[Output, Path]) -> None:
        previous = self.entries.get(entry.stem) or Entry(stem=entry.stem)
        ours = previous.files_in(self.path)
        # Naming a file with -o gives leave to replace what was written there for another input.
        if ours and not (self.destination.extension or self._same_input(previous, entry)):
            ours = []
        for output in entry.outputs:
            self._check_replacing(output, entry, ours, previous)
        names = {output.name for output in entry.outputs}
        for output in [output for output in ours if output.name not in names]:
            path = os.path.join(self.path, output.name)
            if self._is_being_read(path) or not is_result(output.name, entry.stem):
                continue
            if superseded(output, previous, entry, in_any_format=self.destination.resumable):
                os.unlink(path)
            elif self.destination.resumable:
                self.leftovers.append(self._shown(output.name))
        self.entries.add(dataclasses.replace(entry, earlier=ours))
        if previous.stamp not in ("", entry.stamp):
            self.thumbnail_path(entry.stem, previous.stamp).unlink(missing_ok=True)
        for output in entry.outputs:
            self._move(staged[output], os.path.join(self.path, output.name))

    def commit_failure(self, entry: Entry) -> None:
        """Store a failure. Earlier outputs stay, as do the rights of their input to them."""
        previous = self.entries.get(entry.stem)
        if previous and (earlier := previous.files_in(self.path)):
            owner = {key: value for key, value in vars(previous).items() if key.startswith("input")}
            entry = dataclasses.replace(entry, earlier=earlier, **owner)
        self.entries.add(entry)

    def _same_input(self, previous: Entry, entry: Entry) -> bool:
        """Whether two entries are for one file, which may have been edited or moved.

        That an input is gone frees nothing: its result may be the only copy of the picture.
        """
        if previous.input == entry.input:
            return True
        if os.path.exists(other := os.path.normpath(os.path.join(self._absolute, previous.input))):
            return self._is_input(other, entry)
        was, now = ((each.input_bytes, each.input_modified_ns) for each in (previous, entry))
        return was == now

    def _is_input(self, path: str, entry: Entry) -> bool:
        source = os.path.normpath(os.path.join(self._absolute, entry.input))
        with suppress(OSError):
            return identity(os.stat(path)) == identity(os.stat(source))
        return False

    def _is_being_read(self, path: str) -> bool:
        return os.path.exists(path) and identity(os.stat(path)) in self.being_read

    def _check_replacing(
        self, output: Output, entry: Entry, ours: list[Output], previous: Entry
    ) -> None:
        path, shown = os.path.join(self.path, output.name), self._shown(output.name)
        if not os.path.lexists(path):
            return
        if os.path.exists(path) and not os.path.isfile(path):
            raise SegmenterError(f"{shown} is not an ordinary file; choose another name")
        if self._is_input(path, entry):
            cause = "is the input itself"
        elif self._is_being_read(path):
            raise SegmenterError(f"{shown} is a file that this run reads; choose another name")
        elif output.name in [own.name for own in ours] or output.is_in(self.path):
            return
        elif output.name in [other.name for other in previous.files_in(self.path)]:
            cause = f"is the result for {self._shown(previous.input)}"
        elif output.name in [known.name for known in previous.outputs + previous.earlier]:
            cause = "was changed after Segmenter wrote it"
        else:
            cause = "exists"
        if not self._force:
            raise SegmenterError(
                f"{shown} {cause}; choose another name, or add --force to replace it"
            )

    def _move(self, staged: Path, path: str) -> None:
        try:
            if not os.path.isdir(parent := os.path.dirname(path) or os.curdir):
                os.makedirs(parent, exist_ok=True)
            replace_file(staged, path)
        except OSError:  # it is on another disk; any other cause comes up again, with its message
            with staged.open("rb") as source, atomic_write(path) as file:
                shutil.copyfileobj(source, file)
            staged.unlink()

    def unstaged(self, message: str, item: Item) -> str:
        """A worker's message, with paths as the user knows them."""
        staged = re.escape(os.path.join(self.staging, self._run_id)) + r"-\d+"
        message = re.sub(staged, lambda _: os.path.join(self.path, item.stem), message)
        return message.replace(os.path.abspath(item.source), item.source)

    def record(self, item: Item, entry: Entry, status: str, thumbnails: bool = False) -> Record:
        """An entry as the caller sees it."""
        if entry.error:
            return Record(input=item.source, name=item.name, status=FAILED, error=entry.error)
        thumbnail = self.thumbnail_path(entry.stem, entry.stamp) if thumbnails else None
        return Record(
            input=item.source,
            name=item.name,
            status=status,
            summary=entry.summary,
            figures=entry.figures,
            rows=entry.rows,
            outputs=[self._shown(output.name) for output in entry.outputs],
            input_bytes=entry.input_bytes,
            output_bytes=sum(o.size for o in entry.outputs if is_result(o.name, entry.stem)),
            seconds=entry.seconds,
            thumbnail=thumbnail if thumbnail and thumbnail.exists() else None,
        )


def identity(status: os.stat_result) -> int:
    """Equal for all the names of one file. Some network drives give every file the same inode."""
    return hash((status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))
