"""List the methods of `segmenter segment`: what each suits, and its options.

examples:
  segmenter methods
  segmenter methods dbscan gmm
"""

import argparse
import shutil
import textwrap
from typing import Any

from ..options import declared
from ..segmentation.registry import get_method, method_names
from . import flags, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="METHOD", help="Describe only these, in full.")
    flags.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    for entry in [_describe(name.lower()) for name in arguments.names or method_names()]:
        if arguments.json:
            terminal.print_json(entry)
        else:
            _print(entry, in_full=bool(arguments.names))
    if not arguments.json and not arguments.names:
        terminal.say("`segmenter methods NAME` explains a method's options.")
        terminal.say("`segmenter segment IMAGE -m all` compares them all on your image.")
    return 0


def _describe(name: str) -> dict[str, Any]:
    method = get_method(name)
    return {
        "method": name,
        "suits": method.suits,
        "k": method.k,
        "features": method.features,
        "reduction": method.reduction,
        "tree": method.tree,
        "carries_over": not method.local(method.options()),
        "options": [
            {"flag": o.flag, "values": o.kind.describe(), "default": o.default, "help": o.help}
            for o in declared(method.options)
        ],
    }


def _print(entry: dict[str, Any], in_full: bool) -> None:
    indent = max(map(len, method_names())) + 2
    width = min(shutil.get_terminal_size().columns, 110) - 1

    def paragraph(head: str, text: str) -> None:
        head, rest = head.ljust(indent), " " * indent
        for line in textwrap.wrap(
            text, width, initial_indent=head, subsequent_indent=rest, break_on_hyphens=False
        ):
            terminal.say(line)

    facts = [
        "finds its own k" if entry["k"] is None else f"k {entry['k']}",
        f"features {entry['features']}",
        f"reduction {entry['reduction']}",
        *["builds a tree"] * entry["tree"],
        *["classes do not carry over to other images"] * (not entry["carries_over"]),
    ]
    paragraph(entry["method"], entry["suits"])
    paragraph("", "Defaults: " + "; ".join(facts) + ".")
    if in_full:
        for option in entry["options"]:
            default = "" if option["default"] is None else f"; default {option['default']}"
            paragraph("", f"{option['flag']}: {option['help']} [{option['values']}{default}]")
    elif entry["options"]:
        paragraph("", "Options: " + ", ".join(option["flag"] for option in entry["options"]))
    terminal.say()
