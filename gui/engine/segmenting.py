"""The jobs of the Segment and Cut out tabs."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from segmenter import image as images
from segmenter import segmentation
from segmenter.errors import SegmenterError
from segmenter.progress import checkpoint
from segmenter.segmentation.contract import Chart
from segmenter.segmentation.options import EDITS, SegmentOptions

from ..state.strokes import Stroke
from . import painting
from .pictures import HeatMap, Picture
from .sources import Loaded, Source, load

MOST_ROWS = 20_000
"""More classes or regions than this would take the window too long to take in."""
MOST_MARKS = {"scatter": 1000, "bars": 300}
"""What a chart can draw without a stall, and about all that its size can show."""


@dataclass(frozen=True)
class Classes:
    """Columns of a table, in which row i is the class with the id i + 1."""

    names: Sequence[str]
    colours: np.ndarray
    mean_colours: np.ndarray
    hidden: np.ndarray
    shares: np.ndarray
    areas: np.ndarray | None
    """In square `unit`s, or in pixels if there is no unit. None for a preview."""
    unit: str = ""

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True, eq=False)
class Segmented:
    """Labels, which for a preview are smaller than the image, and their classes."""

    labels: np.ndarray
    classes: Classes
    final: bool
    method: str
    class_count: int
    """Before `connected` divides them."""
    notes: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Insights:
    """How the method saw the image."""

    charts: Sequence[Chart]
    maps: dict[str, HeatMap]
    scores: dict[str, float]
    colours: dict[int, tuple[int, int, int]]
    """Of the charts' groups."""


@dataclass(frozen=True, eq=False)
class Trial:
    """How the candidate at `place` in a comparison did: a result, or else an `error`."""

    place: int
    result: Segmented | None = None
    seconds: float = 0.0
    silhouette: float = math.nan
    error: str = ""


@dataclass(frozen=True, eq=False)
class CutOut:
    picture: Picture
    final: bool


def result_of(
    source: Source, options: SegmentOptions, strokes: tuple[Stroke, ...]
) -> segmentation.Segmentation:
    """The library's segmentation. Its workspace redoes only the stages that have changed."""
    loaded = load(source)
    mask = painting.mask(loaded, options.mask, strokes) if strokes else options.mask
    if loaded.page_count > 1 and options.model is None:
        options = _for_stack(source, options, strokes, mask)
    options = replace(options, mask=mask)
    return loaded.keep("workspace", None, lambda: segmentation.Workspace(loaded.image)).segment(
        options
    )


def _for_stack(
    source: Source, options: SegmentOptions, strokes: tuple[Stroke, ...], mask: Any
) -> SegmentOptions:
    """Settings that apply one model of all the pages, as the command line does."""
    from segmenter.segmentation import shared

    loaded = load(source)
    fitted = replace(options.unedited(), split=options.split)
    masked = replace(fitted, mask=mask)
    model = loaded.keep(
        "stack",
        (fitted, strokes),
        lambda: shared.fit_pages(images.read_frames(source.path), loaded.page_count, masked),
    )
    edits = {name: getattr(options, name) for name in EDITS if name != "split"}
    return replace(shared.applying(model, masked), **edits)


def segment(
    source: Source, options: SegmentOptions, strokes: tuple[Stroke, ...], quick: bool
) -> Iterator[Segmented]:
    """The job that labels the image: all of it, or if `quick`, a sample of its pixels."""
    result = result_of(source, options, strokes)
    if quick:
        yield _preview(load(source), result)
        return
    if len(result.classes) > MOST_ROWS:
        raise SegmenterError(
            f"there are {len(result.classes):,} regions, and the app shows up to {MOST_ROWS:,}; "
            "raise the smallest region's size, or use the command line"
        )
    measured, size = result.measurements, result.pixel_size
    areas = measured.pixels if measured.area is None else measured.area
    classes = _classes(result.classes, result.mean_colours, measured.share, areas)
    classes = replace(classes, unit=size.unit if size else "")
    count = len(result.whole_classes)
    yield Segmented(result.labels, classes, True, result.method, count, result.notes)


def _preview(loaded: Loaded, result: segmentation.Segmentation) -> Segmented:
    from segmenter.segmentation.measure import measure

    labels, count = result.preview_labels(loaded.preview_step), len(result.whole_classes)
    shown = loaded.keep("shown", None, lambda: images.preview(loaded.sampled()))
    measured = measure(labels, shown, count)
    means = np.nan_to_num(measured.mean[:, :3]).round().astype(np.uint8)
    classes = _classes(result.whole_classes, means, measured.share, None)
    return Segmented(labels, classes, False, result.method, count)


def _classes(
    entries: Sequence[segmentation.SegmentClass],
    means: np.ndarray,
    shares: np.ndarray,
    areas: np.ndarray | None,
) -> Classes:
    colours = np.array([entry.colour for entry in entries], np.uint8).reshape(-1, 3)
    hidden = np.array([entry.hidden for entry in entries], bool)
    return Classes([entry.name for entry in entries], colours, means, hidden, shares, areas)


def edit(
    source: Source,
    options: SegmentOptions,
    strokes: tuple[Stroke, ...],
    verb: str,
    calls: Sequence[tuple[Any, ...]],
) -> Iterator[dict[str, Any]]:
    """The job that turns edits by the ids on screen, such as `merge([2, 5])`, into settings."""
    result = result_of(source, options, strokes)
    for arguments in calls:
        result = getattr(result, verb)(*arguments)
    edits = {name: getattr(result.options, name) for name in EDITS}
    yield edits | {"split": edits["split"] or options.split}  # a stack's model holds its splits


def heat_map(
    source: Source, options: SegmentOptions, strokes: tuple[Stroke, ...], view: str
) -> Iterator[HeatMap]:
    """The job behind the "probability" and "outliers" views."""
    result = result_of(source, options, strokes)
    yield (
        HeatMap.of(result.confidence(), high=1)
        if view == "probability"
        else HeatMap.of(result.outliers())
    )


def inspect(
    source: Source, options: SegmentOptions, strokes: tuple[Stroke, ...]
) -> Iterator[Insights]:
    """The job that gathers charts and scores."""
    result = result_of(source, options, strokes)
    charts = [_thinned(chart) for chart in (*result.charts(), result.scatter())]
    maps = {
        name: HeatMap.of(values, float(np.nanmin(values))) for name, values in result.maps().items()
    }
    colours = {entry.id: entry.colour for entry in result.whole_classes}
    yield Insights(charts, maps, result.scores(), colours)


def _thinned(chart: Chart) -> Chart:
    """With no more marks than can be drawn. Of each run of bars, the tallest stays."""
    step = math.ceil(len(chart.x) / MOST_MARKS.get(chart.kind, math.inf))
    if step <= 1:
        return chart
    x, y = np.asarray(chart.x), np.asarray(chart.y)
    starts = np.arange(0, len(x), step)
    y = np.maximum.reduceat(y, starts) if chart.kind == "bars" else y[starts]
    groups = None if chart.groups is None else np.asarray(chart.groups)[starts]
    return replace(chart, x=x[starts], y=y, groups=groups)


def compare(
    source: Source, candidates: Sequence[SegmentOptions], strokes: tuple[Stroke, ...]
) -> Iterator[Trial]:
    """The job that tries each of several settings."""
    for place, options in enumerate(candidates):
        checkpoint("comparing", place / len(candidates))
        start = time.perf_counter()
        try:
            result = result_of(source, options, strokes)
            preview = _preview(load(source), result)
            seconds = time.perf_counter() - start
            yield Trial(place, preview, seconds, result.scores()["silhouette"])
        except SegmenterError as error:
            yield Trial(place, error=str(error))


def save_model(
    source: Source, options: SegmentOptions, strokes: tuple[Stroke, ...], path: Path
) -> Iterator[Path]:
    """The job that saves the classes, with their edits, for use on other images."""
    result_of(source, options, strokes).model().save(path)
    yield path


def cut_out(source: Source, strokes: tuple[Stroke, ...], quick: bool) -> Iterator[CutOut]:
    """The job that lifts out the object that the strokes mark."""
    loaded = load(source)
    image = loaded.still(quick)
    marks = painting.rasterize(strokes, image.width, image.height, image.width / loaded.image.width)
    yield CutOut(loaded.picture_of(segmentation.cut_out(image, marks)), not quick)
