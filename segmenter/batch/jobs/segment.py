"""`segment`, for one file at a time."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, Self

from ...errors import SegmenterError, UsageError
from ...files import write_bytes
from ...image.formats import IMAGE_SUFFIXES
from ...segmentation.options import SegmentOptions
from ..job import Job, Result, Task
from ..units import counted

if TYPE_CHECKING:
    from ...image import Image
    from ...segmentation import Model, Segmentation

_PICTURES = ("overlay", "mean", "borders", "false-colour", "methods", "labels")


@dataclass(frozen=True)
class SegmentJob(Job[SegmentOptions]):
    command = "segment"
    options_type = SegmentOptions
    tag = "segmented"

    model: Model | None = None
    """The saved model, once loaded, or the shared one, once fitted."""

    def prepare(self) -> Self:
        options = self.options
        if options.mask is not None and not Path(options.mask).exists():
            raise SegmenterError(f"{options.mask}: there is no such mask; check the path")
        if options.model is not None:
            from ...segmentation.model import Model

            return dataclasses.replace(self, model=Model.load(options.model))
        if options.shared or options.save_model is not None:
            options.require_carry_over(options.method_name())
        return self

    def sample(self, task: Task, total: int) -> Any:
        from ...segmentation import shared

        options, pages = self._options_for(task), self._page_count(task)
        return [shared.sample(page, options, total * pages) for page in self._pages(task)]

    def fit(self, samples: list[Any], task: Task) -> Self:
        from ...segmentation import shared

        model = shared.fit((page for pages in samples for page in pages), self.options)
        named = self.options.save_model
        model.save(task.output(".model.json") if named is None else task.output_named(named))
        return dataclasses.replace(self, model=model)

    def process(self, task: Task) -> Result:
        from ...segmentation import Workspace, export, shared

        options, image = self._options_for(task), self.read(task)
        if self.model is not None and options.shared:
            options = shared.applying(self.model, options)
        elif self.model is not None:
            options = dataclasses.replace(options, model=self.model)
        if options.method == "all":
            return _compare(image, options, task)
        if image.frame_count > 1:
            return self._process_stack(task, options, image.frame_count)
        result = Workspace(image).segment(options)
        _write(task, export(result, options.save))
        return self._conclude(task, result, result.by_class().class_rows())

    def _process_stack(self, task: Task, options: SegmentOptions, page_count: int) -> Result:
        from ...segmentation import Workspace, export_pages, shared

        if options.model is None:
            try:
                model = shared.fit_pages(self._pages(task), page_count, options)
            except UsageError as error:  # the settings may well suit the other files
                raise SegmenterError(f"it has {page_count} pages, but {error}") from None
            options = shared.applying(model, options)
        rows: list[dict[str, Any]] = []
        latest: list[Segmentation] = []

        def results() -> Iterator[Segmentation]:
            for number, page in enumerate(self._pages(task), 1):
                latest[:] = [Workspace(page).segment(options)]
                rows.extend({"page": number} | row for row in latest[0].by_class().class_rows())
                yield latest[0]

        _write(task, export_pages(results(), options.save))
        return self._conclude(task, latest[0], rows, page_count)

    def _conclude(
        self, task: Task, result: Segmentation, rows: list[dict[str, Any]], pages: int = 1
    ) -> Result:
        if self.options.save_model is not None and not self.shared:
            result.model().save(task.output_named(self.options.save_model))
        count, image = len(result.whole_classes), result.image
        figures = {
            "method": result.method,
            "k": count,
            "width": image.width,
            "height": image.height,
        }
        words = [f"{count:,} class{'es' * (count != 1)} by {result.method}"]
        if pages > 1:
            figures["pages"] = pages
            words.append(counted(pages, "page"))
        else:
            figures["left_out"] = image.width * image.height - sum(row["pixels"] for row in rows)
            if result.connected:
                figures["regions"] = len(result.classes)
                words.append(counted(len(result.classes), "region"))
        return Result(", ".join((*words, *result.notes)), figures, rows)

    def reads(self, task: Task) -> Iterable[str | Path]:
        files = [path for path in super().reads(task) if path != self.options.mask]
        return [*files, *filter(None, [self._find_mask(task)])]

    def pictures(self, task: Task, outputs: Mapping[str, Path]) -> tuple[Any, Any]:
        from ...image import read_image
        from ...segmentation.views import false_colours

        suffixes = (f".{word}.{kind}" for word in _PICTURES for kind in ("png", "tif"))
        suffix = next((suffix for suffix in suffixes if suffix in outputs), "")
        paths = task.source, outputs.get(suffix, task.source)
        before, after = (read_image(path, max_pixels=self.max_pixels, frame=0) for path in paths)
        return before, false_colours(after.pixels) if suffix.startswith(".labels") else after

    def _options_for(self, task: Task) -> SegmentOptions:
        mask = self._find_mask(task)
        if mask == self.options.mask:
            return self.options
        if mask is None:
            raise SegmenterError(f"{self.options.mask} holds no mask of this name; add one")
        return dataclasses.replace(self.options, mask=mask)

    def _find_mask(self, task: Task) -> str | None:
        """The mask, or from a folder of masks the one named as the input is, in any format."""
        if self.options.mask is None or not Path(self.options.mask).is_dir():
            return self.options.mask
        same = Path(self.options.mask, PurePosixPath(task.name))
        others = (same.with_suffix(s) for x in sorted(IMAGE_SUFFIXES) for s in (x, x.upper()))
        return next((str(path) for path in (same, *others) if path.is_file()), None)

    def _page_count(self, task: Task) -> int:
        from ...image import probe_image

        return probe_image(task.source).frame_count

    def _pages(self, task: Task) -> Iterator[Image]:
        from ...image import read_frames

        return read_frames(task.source, max_pixels=self.max_pixels)


def _write(task: Task, files: Iterable[tuple[str, bytes]]) -> None:
    for suffix, data in files:
        write_bytes(task.output(f".{suffix}"), data)


def _compare(image: Image, options: SegmentOptions, task: Task) -> Result:
    from ...image import write_image
    from ...segmentation import compare_methods, contact_sheet
    from ...tables import write_csv

    trials = compare_methods(image, options)
    write_image(task.output(".methods.png"), contact_sheet(image, trials))
    table = {trial.method: trial.row() for trial in trials}
    write_csv(task.output(".methods.csv"), max(map(list, table.values()), key=len), table.values())
    figures = {
        f"{name}_{column}": row[column]
        for name, row in table.items()
        for column in ("classes", "seconds", "silhouette", "error")
        if row.get(column) is not None
    }
    return Result(counted(len(trials), "method"), figures)
