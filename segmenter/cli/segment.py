"""Divide images into regions or classes, and measure them.

With no options, each image is cut into regions that follow its objects. To measure materials,
stains or phases, use -m kmeans -k N; add --shared, so that a class is the same in every image.

examples:
  segmenter segment photo.jpg --detail 0.7
  segmenter segment slide.tif -m kmeans -k 3 --save labels,overlay,csv
  segmenter segment leaves/ --shared -k 4 --background white -o measured/
  segmenter segment first.png -k 6 --merge 1+2 --rename 1=stain --save-model stain.json
  segmenter segment slides/ --model stain.json
  segmenter segment photo.jpg -m all
"""

import argparse
import os
from collections.abc import Callable
from typing import Any

from ..batch.jobs.segment import SegmentJob
from ..batch.record import Record
from ..segmentation.options import SegmentOptions
from ..segmentation.registry import get_method, method_names
from . import flags, terminal
from .jobs import add_job_arguments, job_options, run_job

_MOST_ROWS = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser, SegmentJob)


def run(arguments: argparse.Namespace) -> int:
    options = job_options(SegmentJob, arguments)
    assert isinstance(options, SegmentOptions)
    options.reject_unused(flags.settings_from(arguments, SegmentOptions))
    if not arguments.quiet and _fits_each_apart(options, arguments.inputs):
        terminal.note("Each image gets classes of its own. Add --shared to compare their shares.")
    return run_job(
        SegmentJob, arguments, _show_methods if options.method == "all" else _show_classes
    )


def _fits_each_apart(options: SegmentOptions, inputs: list[str]) -> bool:
    """Whether several images get classes that look comparable, and could be, but are not."""
    several = len(inputs) > 1 or any(map(os.path.isdir, inputs))
    if not several or options.shared or options.model or options.method == "all":
        return False
    name = options.method_name()
    return not get_method(name).local(options.method_options(name))


def _show_classes(record: Record) -> None:
    first = record.rows[0]
    columns: dict[str, tuple[str, Callable[[Any], Any]]] = {
        "page": ("page", int),
        "class": ("id", int),
        "name": ("name", str),
        "colour": ("colour", terminal.swatch),
        "mean_colour": ("mean", terminal.swatch),
        "pixels": ("pixels", int),
        "share": ("share", "{:.2%}".format),
        "area": (f"area ({first.get('unit')}²)", float),
    }
    columns = {key: column for key, column in columns.items() if key in first}
    terminal.print_table(
        [title for title, _ in columns.values()],
        (
            [None if row[key] is None else cell(row[key]) for key, (_, cell) in columns.items()]
            for row in record.rows[:_MOST_ROWS]
        ),
    )
    if len(record.rows) > _MOST_ROWS:
        terminal.say(f"  and {len(record.rows) - _MOST_ROWS:,} more; --save csv lists them all")
    if left_out := record.figures.get("left_out"):
        terminal.say(f"  {left_out:,} pixels are left out, and count in no share")


def _show_methods(record: Record) -> None:
    columns = ["classes", "seconds", "silhouette"]
    if any(name.endswith("_error") for name in record.figures):
        columns.append("error")
    terminal.print_table(
        ["method", *columns],
        ([name, *(record.figures.get(f"{name}_{c}") for c in columns)] for name in method_names()),
    )
