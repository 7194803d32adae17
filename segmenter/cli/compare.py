"""Score how closely B matches A, by PSNR, SSIM and CIEDE2000.

Either may be an image or an .svq file. Two folders are paired by file name,
whatever the extensions. Animations and stacks are compared frame by frame.

Examples:
  segmenter compare photo.png photo.svq
  segmenter compare originals/ small/ --json
"""

from __future__ import annotations

import argparse
import math
import os
import posixpath
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from ..batch.units import counted, format_change
from ..batch.walk import Item
from ..errors import SegmenterError, UsageError
from . import flags, terminal
from .sources import attempted, files_in, is_svq, size_of, source_of

if TYPE_CHECKING:
    from ..image import Image

Scores = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="The original, or a folder of them.")
    parser.add_argument("b", metavar="B", help="The copy, or a folder of them.")
    flags.add_max_pixels(parser)
    flags.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    in_folders = os.path.isdir(arguments.a)
    if in_folders != os.path.isdir(arguments.b):
        raise UsageError("give two files, or two folders")
    originals, copies = files_in(arguments.a, arguments.quiet), files_in(arguments.b, quiet=True)
    pairs = _paired(originals, copies, arguments.b) if in_folders else [(*originals, *copies)]

    scored = []
    for scores in attempted(partial(_score, max_pixels=arguments.max_pixels), pairs, arguments):
        scored.append(scores)
        if arguments.json:
            terminal.print_json(scores)
        elif in_folders:
            terminal.say(f"{scores['input']}: {_in_a_line(scores)}")
        else:
            terminal.print_fields(_fields(scores))
    if in_folders and scored and not arguments.json:
        terminal.say(f"Mean of {counted(len(scored), 'pair')}: {_in_a_line(_mean(scored))}")
    return 0 if len(scored) == len(pairs) else 1


def _paired(originals: list[Item], copies: list[Item], folder: str) -> list[tuple[Item, Item]]:
    """Match `a.jpg` with `a.jpg`, else with `a.jpg.svq`, else with `a.svq`."""
    by_name = {item.name: [item] for item in copies}
    by_stem: dict[str, list[Item]] = {}
    for item in copies:
        by_stem.setdefault(posixpath.splitext(item.name)[0], []).append(item)
    pairs = []
    for item in originals:
        stem = posixpath.splitext(item.name)[0]
        found = by_name.get(item.name) or by_stem.get(item.name) or by_stem.get(stem) or []
        problem = f"{folder} has {'several files' if found else 'no file'} of that name"
        pairs.append((item, found[0] if len(found) == 1 else item._replace(problem=problem)))
    return pairs


def _frames(source: str | bytes, max_pixels: int) -> Iterator[Image]:
    if is_svq(source):
        from ..codec import decode

        return iter([decode(source, max_pixels=max_pixels)])
    from ..image import read_frames

    return read_frames(source, max_pixels=max_pixels)


def _score(original: Item, copy: Item, max_pixels: int) -> Scores:
    from ..metrics.fidelity import ciede2000, pooled_psnr, psnr_and_ssim

    a, b = source_of(original), source_of(copy)
    ratios, similarities, differences = [], [], []
    for first, second in zip_longest(_frames(a, max_pixels), _frames(b, max_pixels)):
        if first is None or second is None:
            raise SegmenterError(f"{original.source}: {copy.source} has another number of frames")
        try:
            psnr, ssim = psnr_and_ssim(first, second)
        except SegmenterError as mismatch:
            raise SegmenterError(f"{copy.source} does not match it: {mismatch}") from None
        ratios.append(psnr)
        similarities.append(ssim)
        if first.colour.shape[2] in (1, 3):
            differences.append(ciede2000(first, second))
    psnr = pooled_psnr(ratios)
    return {
        "copy": copy.source,
        "identical": psnr == math.inf,
        "psnr": psnr,
        "ssim": _average(similarities),
        "ciede2000": _average(differences),
        "input_bytes": size_of(a),
        "copy_bytes": size_of(b),
    }


def _average(values: list[Any]) -> Any:
    """The mean of the values that there are. Identical pairs have no PSNR to count."""
    finite = [value for value in values if value is not None and math.isfinite(value)]
    return sum(finite) / len(finite) if finite else None


def _mean(scored: list[Scores]) -> Scores:
    means = {name: _average([s[name] for s in scored]) for name in ("psnr", "ssim", "ciede2000")}
    sums = {name: sum(s[name] for s in scored) for name in ("input_bytes", "copy_bytes")}
    return {"identical": all(s["identical"] for s in scored), **means, **sums}


def _fields(scores: Scores) -> dict[str, str]:
    fields = {
        "PSNR": "infinite (identical)" if scores["identical"] else f"{scores['psnr']:.2f} dB",
        "SSIM": f"{scores['ssim']:.4f}",
    }
    if scores["ciede2000"] is not None:
        fields["CIEDE2000"] = f"{scores['ciede2000']:.2f}"
    return fields | {"size": format_change(scores["input_bytes"], scores["copy_bytes"])}


def _in_a_line(scores: Scores) -> str:
    return ", ".join(f"{name} {value}" for name, value in _fields(scores).items())
