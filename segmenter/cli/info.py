"""Describe images and .svq files, and name those that are damaged.

Examples:
  segmenter info photo.svq
  segmenter info scans/ --json
"""

import argparse
import dataclasses
from typing import Any

from ..batch.units import format_bytes
from ..batch.walk import Item
from . import flags, terminal
from .sources import attempted, files_in, is_svq, size_of, source_of

_MOST_CHECKED_PIXELS = 50_000_000
_DEPTHS = {"uint8": "8 bits", "uint16": "16 bits", "float32": "floating point"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="A file, a folder to walk, or - for stdin."
    )
    flags.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    paths = flags.expanded(arguments.inputs)
    items = [item for path in paths for item in files_in(path, arguments.quiet)]
    described, rows = 0, []
    for facts in attempted(_facts, [(item,) for item in items], arguments):
        described += 1
        if arguments.json:
            terminal.print_json(facts)
        elif len(items) == 1:
            terminal.say(facts["input"])
            terminal.print_fields(_fields(facts))
        else:
            fields, size = _fields(facts), format_bytes(facts["bytes"])
            rows.append((facts["input"], facts["format"], fields["pixels"], fields["colour"], size))
    if rows:
        terminal.print_table(("file", "format", "pixels", "colour", "size"), rows)
    return 0 if described == len(items) else 1


def _facts(item: Item) -> dict[str, Any]:
    source = source_of(item)
    if is_svq(source):
        from ..codec import describe

        return describe(source)
    from ..image import probe_image, read_frames

    header, size = probe_image(source), size_of(source)
    pixels = header.width * header.height * header.frame_count
    if pixels <= _MOST_CHECKED_PIXELS:
        for _ in read_frames(source):  # a file that was cut short has a sound header
            pass
    return dataclasses.asdict(header) | {
        "bytes": size,
        "ratio": header.frame_bytes * header.frame_count / size,
        "bpp": 8 * size / pixels,
    }


def _fields(facts: dict[str, Any]) -> dict[str, str]:
    frames = facts.get("frame_count", 1)
    colours = facts["channels"] - facts["has_alpha"]
    colour = {1: "grey", 3: "RGB"}.get(colours, f"{colours} channels")
    colour += " and alpha" * facts["has_alpha"] + f", {_DEPTHS[facts['dtype']]}"
    fields = {
        "format": facts["format"],
        "pixels": f"{facts['width']} x {facts['height']}" + f", {frames} frames" * (frames > 1),
        "colour": colour + ", with a profile" * facts["has_profile"],
        "size": f"{format_bytes(facts['bytes'])} ({facts['bytes']:,} bytes)",
        "rate": f"{facts['bpp']:.3f} bits per pixel, ratio {facts['ratio']:,.1f}",
    }
    if "mode" in facts:
        fields["format"] += f" version {facts['version']}, {facts['mode']} mode"
    if "codes" in facts:
        fields["codebook"] = "{codes} codes of {block} x {block}".format(**facts)
        fields["textbook rate"] = f"{facts['textbook_bpp']:.2f} bits per pixel"
    if facts.get("pixel_size"):
        fields["pixel size"] = "{x:g} x {y:g} {unit}".format(**facts["pixel_size"])
    return fields
