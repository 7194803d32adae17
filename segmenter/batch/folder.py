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
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import SegmenterError
from ..files import PARTIAL_SUFFIX, atomic_write
from .job import Result, Task
from .manifest import STATE_FOLDER, Entry, Ledger, Manifest, Output, digest, manifest_path
from .plan import Destination
from .record import FAILED, Record
from .walk import Item
from .work import Product


class OutputFolder:
    """A destination with its manifest and its staging folder. Use it inside `opened`."""

    entries: Manifest | Ledger

    def __init__(self, destination: Destination, command: str, force: bool) -> None:
        self.destination = destination
        self.path = destination.folder
        self._absolute = os.path.abspath(self.path)
        self._command = command
        self._force = force
        self._run_id = os.urandom(4).hex()
        self._counter = itertools.count()
        if destination.resumable:
            self.staging = Path(self._absolute, STATE_FOLDER, "partial")
        else:  # the same name each time, so that a rerun clears what a killed run left
            name = digest(command, destination.items[0].stem)
            self.staging = Path(self._absolute, f".{name}{PARTIAL_SUFFIX}")

    @contextmanager
    def opened(self, writable: bool = True) -> Iterator["OutputFolder"]:
        """Read the manifest; if `writable`, also hold the lock and tidy up afterwards."""
        with ExitStack() as stack:
            if not self.destination.resumable:
                self.entries = Ledger(self.path, self._command)
                if writable:
                    stack.callback(self._clear_shared_staging, time.time())
            elif writable:
                self._lock(stack)
                stack.callback(shutil.rmtree, self.staging, ignore_errors=True)
                self.entries = Manifest(manifest_path(self.path, self._command), writable=True)
                stack.callback(self.entries.close)
            else:
                self.entries = Manifest(manifest_path(self.path, self._command), writable=False)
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
        try:
            return os.path.relpath(source, self._absolute).replace(os.sep, "/")
        except ValueError:  # on another drive
            return os.path.abspath(source)

    def current(self, stem: str, stamp: str) -> Entry | None:
        """The entry for `stem`, if its outputs are up to date and need no redoing."""
        if self._force or not self.destination.resumable:
            return None
        entry = self.entries.get(stem)
        if entry is None or entry.error or entry.stamp != stamp:
            return None
        return entry if all(output.is_in(self.path) for output in entry.outputs) else None

    def holds(self, stem: str) -> bool:
        """Whether any file that was written for `stem` is still there, unchanged."""
        entry = self.entries.get(stem)
        return entry is not None and bool(self._still_there(entry))

    def entry(self, stem: str) -> Entry:
        """The entry for a stem that this run has settled."""
        entry = self.entries.get(stem)
        assert entry is not None
        return entry

    def commit(self, entry: Entry, product: Product) -> Entry:
        """Complete `entry` from `product`, store it, and give the outputs their names."""
        staged = {
            output._replace(name=self.output_name(entry.stem, entry.input, output.name)): path
            for output, path in product.outputs
        } | dict(product.named_outputs)
        entry = dataclasses.replace(
            entry, outputs=list(staged), seconds=product.seconds, **vars(product.result)
        )
        try:
            self._put_in_place(entry, staged)
        except SegmenterError:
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
        return [Path(self._shown(output)) for output in entry.outputs]

    def _shown(self, output: Output) -> str:
        """Its path as the user would type it."""
        if os.path.isabs(output.name):
            return output.name.removeprefix(os.path.join(os.getcwd(), ""))
        return os.path.normpath(os.path.join(self.path, output.name))

    def output_name(self, stem: str, source: str, suffix: str) -> str:
        """The stem and the suffix. Beside `a.jpg`, `a.png` gives `a.png`, not `a.png.png`."""
        if typed := self.destination.extension:
            return stem + (typed if suffix.lower() == typed.lower() else suffix)
        whole_name = os.path.basename(stem) == os.path.basename(source)
        return stem if whole_name and stem.lower().endswith(suffix) else stem + suffix

    def _put_in_place(self, entry: Entry, staged: Mapping[Output, Path]) -> None:
        previous = self.entries.get(entry.stem)
        ours = [] if previous is None else self._replaceable(previous, entry)
        if not self._force:
            for output in entry.outputs:
                self._check_replacing(output, entry, ours, previous)
        self.entries.add(dataclasses.replace(entry, earlier=ours))
        if previous is not None:  # first, as the last rename is what makes the entry current
            self._remove_superseded(ours, entry)
            if previous.stamp != entry.stamp:
                self.thumbnail_path(entry.stem, previous.stamp).unlink(missing_ok=True)
        for output in entry.outputs:
            self._move(staged[output], os.path.join(self.path, output.name))

    def commit_failure(self, entry: Entry) -> None:
        """Store a failure. Earlier outputs stay, as do the rights of their input to them."""
        previous = self.entries.get(entry.stem)
        if previous and (earlier := self._still_there(previous)):
            entry = dataclasses.replace(entry, input=previous.input, earlier=earlier)
        self.entries.add(entry)

    def _still_there(self, entry: Entry) -> list[Output]:
        known = {o.name: o for o in (*entry.earlier, *entry.outputs) if o.is_in(self.path)}
        return list(known.values())

    def _replaceable(self, previous: Entry, entry: Entry) -> list[Output]:
        """The earlier outputs, unless they are the results of another input that still exists."""
        if previous.input != entry.input and not self.destination.extension:
            other = os.path.normpath(os.path.join(self._absolute, previous.input))
            if os.path.exists(other) and not self._is_input(other, entry):
                return []
        return self._still_there(previous)

    def _is_input(self, path: str, entry: Entry) -> bool:
        with suppress(OSError):
            return os.path.samefile(path, os.path.normpath(f"{self._absolute}/{entry.input}"))
        return False

    def _check_replacing(
        self, output: Output, entry: Entry, ours: list[Output], previous: Entry | None
    ) -> None:
        path = os.path.join(self.path, output.name)
        if not os.path.lexists(path):
            return
        if self._is_input(path, entry):
            cause = "is the input itself"
        elif output.name in [own.name for own in ours] or output.is_in(self.path):
            return
        elif previous and output.name in [other.name for other in self._still_there(previous)]:
            cause = f"is the result for {os.path.normpath(os.path.join(self.path, previous.input))}"
        else:
            known = previous and output.name in [
                o.name for o in previous.outputs + previous.earlier
            ]
            cause = "was changed after Segmenter wrote it" if known else "exists"
        raise SegmenterError(
            f"{self._shown(output)} {cause}; choose another name, or add --force to replace it"
        )

    def _move(self, staged: Path, path: str) -> None:
        try:
            if not os.path.isdir(parent := os.path.dirname(path) or os.curdir):
                os.makedirs(parent, exist_ok=True)
            os.replace(staged, path)
        except OSError:  # it is on another disk; any other cause comes up again, with its message
            with staged.open("rb") as source, atomic_write(path) as file:
                shutil.copyfileobj(source, file)
            staged.unlink()

    def _remove_superseded(self, earlier: list[Output], entry: Entry) -> None:
        """Remove `a.mask-7.png` when the new result has masks, but only five."""
        names = {output.name for output in entry.outputs}
        families = {_family(name, entry.stem) for name in names} - {""}
        for output in earlier:
            if output.name not in names and _family(output.name, entry.stem) in families:
                Path(self.path, output.name).unlink(missing_ok=True)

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
            outputs=list(map(self._shown, entry.outputs)),
            input_bytes=entry.input_bytes,
            output_bytes=sum(o.size for o in entry.outputs if _is_result(o.name, entry.stem)),
            seconds=entry.seconds,
            thumbnail=thumbnail if thumbnail and thumbnail.exists() else None,
        )


def _family(name: str, stem: str) -> str:
    """The ".mask" of "STEM.mask-7.png"; nothing for an output that is not one of a series."""
    word, dash, _ = name.removeprefix(stem).partition("-")
    return word if dash and name.startswith(stem) else ""


def _is_result(name: str, stem: str) -> bool:
    """Whether an output counts towards the size after: reports and saved models do not."""
    return name.startswith(stem) and not name.endswith(".html")
