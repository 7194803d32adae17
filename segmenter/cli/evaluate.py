"""Score a segmentation against one or more truths.

LABELS and TRUTH are label images, colour-coded pictures or BSDS .mat files.
Pixels with id 0 in LABELS are left out, unless it is a black and white mask.
In a truth, 0 is a class like any other. Folders are paired by file name.
Where .mat files hold several scales, the best scale for the set counts (ODS).

Examples:
  segmenter evaluate photo.labels.png drawn-1.png drawn-2.png
  segmenter evaluate photos-segmented/ bsds/truth/val/ --json
"""

from __future__ import annotations

import argparse
import os
import posixpath
from collections import defaultdict
from typing import TYPE_CHECKING

from ..batch.units import counted
from ..batch.walk import Item, Walk
from ..errors import SegmenterError, UsageError
from . import flags, terminal
from .sources import print_failure, source_of

if TYPE_CHECKING:
    import numpy as np

    from ..metrics.agreement import Agreement

_SUFFIXES = {".png", ".tif", ".tiff", ".bmp", ".gif", ".mat"}
_TITLES = {
    "covering": "covering",
    "rand": "Rand index",
    "variation_of_information": "variation of information",
    "adjusted_rand": "adjusted Rand",
    "f_measure": "F-measure",
    "purity": "purity",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", metavar="LABELS", help="The segmentation, or a folder of them.")
    parser.add_argument("truths", metavar="TRUTH", nargs="+", help="Its truths, or their folders.")
    parser.add_argument(
        "--keep-zero", action="store_true", help="Score id 0 in LABELS as a class of its own."
    )
    flags.add_max_pixels(parser)
    flags.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..metrics.agreement import best_scale_scores

    in_folders = os.path.isdir(arguments.labels)
    cases = _pair_up(arguments.labels, arguments.truths)
    scored: list[list[Agreement]] = []
    for count, (item, truths) in enumerate(cases, 1):
        try:
            scales, details = _score(item, truths, arguments)
            if scored and len(scales) != len(scored[0]):
                raise SegmenterError(
                    f"{item.source}: the files before have other numbers of scales"
                )
        except (SegmenterError, OSError) as error:
            print_failure(item, error, arguments.json)
            continue
        scored.append(scales)
        scores = best_scale_scores([scales])
        if arguments.json:
            terminal.print_json({"input": item.source, "status": "done", **scores, **details})
        elif in_folders:
            parts = [f"{_TITLES[name]} {value:.4f}" for name, value in scores.items()]
            terminal.say(f"{item.source}: {', '.join(parts[:3])}")
        else:
            _print_scores(scores)
        if details["left_out"] and not arguments.quiet:
            left_out = counted(details["left_out"], "pixel")
            terminal.note(f"{item.source}: left out {left_out} of id 0; --keep-zero scores them")
        arguments.meter.count_files(count, len(cases), worked=True)
    if in_folders and scored:
        scores, scale_count = best_scale_scores(scored), len(scored[0])
        if arguments.json:
            totals = {"images": len(scored), "scales": scale_count}
            terminal.print_json({"input": arguments.labels, "status": "done", **totals, **scores})
        else:
            at = f", at the best of {scale_count} scales for each score" if scale_count > 1 else ""
            terminal.say(f"Over {counted(len(scored), 'image')}{at}:")
            _print_scores(scores)
    return 0 if len(scored) == len(cases) else 1


def _print_scores(scores: dict[str, float]) -> None:
    units = defaultdict(str, variation_of_information=" bits")
    terminal.print_fields({_TITLES[name]: f"{x:.6f}{units[name]}" for name, x in scores.items()})


def _pair_up(labels: str, truths: list[str]) -> list[tuple[Item, list[Item]]]:
    """Each segmentation with its truths: the files named, and its namesakes in the folders."""
    named = [Item(path, os.path.basename(path)) for path in truths if not os.path.isdir(path)]
    by_stem = defaultdict(list)
    for folder in filter(os.path.isdir, truths):
        for item in _label_files(folder):
            by_stem[_stem(item)].append(item)
    if not os.path.isdir(labels):
        items = [Item(labels, os.path.basename(labels))]
    elif named:
        raise UsageError(f"{named[0].source}: it is no folder, and a folder of labels needs one")
    else:
        items = list({_stem(item): item for item in _label_files(labels)}.values())
    return [(item, named + by_stem[_stem(item)]) for item in items]


def _label_files(folder: str) -> list[Item]:
    """Among the outputs of `segment`, only the labels; elsewhere, every file that may be some."""
    items = list(Walk(_SUFFIXES).items(folder))
    if not items:
        raise SegmenterError(f"{folder}: it holds no label images or .mat files")
    return [item for item in items if ".labels." in item.name] or items


def _stem(item: Item) -> str:
    return posixpath.splitext(item.name)[0].removesuffix(".labels")


def _score(
    item: Item, truth_items: list[Item], arguments: argparse.Namespace
) -> tuple[list[Agreement], dict[str, int]]:
    """The agreement at each of a file's scales, and what was counted."""
    from ..metrics.agreement import Agreement

    scales = _read(item, arguments.max_pixels)
    if not truth_items:
        raise SegmenterError(f"{item.source}: no truth has its name, {_stem(item)}")
    truths = [truth for other in truth_items for truth in _read(other, arguments.max_pixels)]
    sizes = [f"{array.shape[1]} x {array.shape[0]}" for array in (*scales, *truths)]
    if len(set(sizes)) > 1:
        other = next(size for size in sizes if size != sizes[0])
        raise SegmenterError(f"{item.source}: it is {sizes[0]} pixels, but a truth is {other}")
    agreements, left_out = [], 0
    for labels in scales:
        used = labels != 0
        if arguments.keep_zero or used.all() or (used.any() and labels[used].min() in (255, 65535)):
            agreements.append(Agreement.of(truths, labels))
            continue
        if not used.any():
            raise SegmenterError(f"{item.source}: every id is 0, so all of it is left out")
        agreements.append(Agreement.of([truth[used] for truth in truths], labels[used]))
        left_out = used.size - int(used.sum())
    return agreements, {"truths": len(truths), "scales": len(scales), "left_out": left_out}


def _read(item: Item, max_pixels: int) -> list[np.ndarray]:
    from ..metrics.truth import read_label_image, read_mat

    source = source_of(item)
    if item.source.lower().endswith(".mat"):
        return read_mat(item.source)
    return [read_label_image(source, max_pixels)]
