"""Flags and their help, made from the declarations of options."""

import argparse
import difflib
import glob
import inspect
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from ..errors import UsageError
from ..image.formats import MAX_PIXELS
from ..options import (
    ByteSize,
    Choice,
    File,
    Kind,
    Number,
    Option,
    Options,
    Several,
    Switch,
    declared,
)
from . import terminal

_EXAMPLE = "such as|as in"


class _Layout(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        columns = min(shutil.get_terminal_size().columns, 110)
        super().__init__(prog, max_help_position=28, width=columns - 2)

    def _format_action_invocation(self, action: argparse.Action) -> str:
        """`-m, --method NAME` and `-k N`, where Python before 3.13 would say things twice."""
        names = [name for name in action.option_strings if name[1:] not in action.option_strings]
        return " ".join(filter(None, (", ".join(names), str(action.metavar or "")))) or action.dest


class Parser(argparse.ArgumentParser):
    """A command's parser. Its `manual` is a description, perhaps followed by examples."""

    def __init__(self, command: str, manual: str) -> None:
        description, *examples = re.split(r"(?im)^examples?:\n+", inspect.cleandoc(manual))
        super().__init__(
            prog=f"segmenter {command}",
            description=description,
            epilog="".join(f"examples:\n{text}" for text in examples),
            formatter_class=_Layout,
            allow_abbrev=False,
            add_help=False,
        )
        self.add_argument("-h", "--help", action="help", help=argparse.SUPPRESS)

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        """Parse a line in which inputs and flags come in any order."""
        if "--" in words:  # argparse's intermixed parsing forgets what this means
            arguments, unknown = self.parse_known_args(words)
        else:
            arguments, unknown = self.parse_known_intermixed_args(words)
        if unknown and unknown[0].startswith("-"):
            flag = unknown[0].partition("=")[0]
            if hint := nearest(flag, self._option_string_actions):
                raise UsageError(f"there is no option {flag}{hint}")
            self.error(f"there is no option {flag}")
        if unknown:
            self.error(f"{unknown[0]!r} is one argument too many")
        return arguments

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")

    def print_help(self, file: Any = None) -> None:
        terminal.say_lines(self.format_help().rstrip())


def nearest(word: str, known: Iterable[str]) -> str:
    """The end of a message that offers the nearest known word, if any is near."""
    matches = difflib.get_close_matches(word, list(known), n=1, cutoff=0.7)
    return f"; did you mean {matches[0]}?" if matches else ""


def expanded(paths: Sequence[str]) -> list[str]:
    """`paths` with their wildcards filled in, which the shells of Windows leave to programs."""
    found = ([path] if os.path.lexists(path) else sorted(glob.glob(path)) for path in paths)
    return [name for path, names in zip(paths, found, strict=True) for name in names or [path]]


def add_options(parser: argparse.ArgumentParser, options_type: type[Options]) -> None:
    """Add a flag for each option, grouped by when it matters."""
    groups: dict[str, Any] = {}
    entries = declared(options_type)
    for entry in sorted(entries, key=lambda each: (_condition(each), each.advanced)):
        title = _condition(entry) or ("more settings" if entry.advanced else "settings")
        if title not in groups:
            groups[title] = parser.add_argument_group(title)
        add_option(groups[title], entry)


def _condition(entry: Option) -> str:
    """Such as "with --method dbscan or optics"; nothing for an option that always matters."""
    parts = []
    for name, (*others, last) in entry.when.items():
        word = name.replace("_", "-")
        if isinstance(last, bool):
            parts.append(f"--{word}" if last else f"--no-{word}")
        else:
            parts.append(f"--{word} {', '.join(map(str, others))}{' or ' * bool(others)}{last}")
    return f"with {' and '.join(parts)}" if parts else ""


def add_option(group: Any, entry: Option, metavar: str = "") -> None:
    """Add one flag. Where it is not given its value is None, so that a recipe's can stand."""
    names = [*filter(None, [entry.short]), entry.flag]
    text = _help(entry).replace("%", "%%")
    if isinstance(entry.kind, Switch):
        switch = {"dest": entry.name, "action": "store_const"}
        group.add_argument(*names, const=True, help=text, **switch)
        group.add_argument(_negated(entry), const=False, help=argparse.SUPPRESS, **switch)
    else:
        action = "append" if isinstance(entry.kind, Several) else "store"
        metavar = metavar or _metavar(entry)
        group.add_argument(*names, dest=entry.name, action=action, metavar=metavar, help=text)


def _negated(entry: Option) -> str:
    return f"--no-{entry.flag[2:]}"


def _metavar(entry: Option) -> str:
    if isinstance(entry.kind, Number):
        return "|".join(("N" if entry.kind.whole else "X", *entry.kind.words))
    by_kind = {Choice: "NAME", Several: "LIST", File: "FILE", ByteSize: "SIZE"}
    return next((word for kind, word in by_kind.items() if isinstance(entry.kind, kind)), "TEXT")


def _help(entry: Option) -> str:
    kind, details = entry.kind, []
    each = kind.each if isinstance(kind, Several) else kind
    if isinstance(each, Choice) and not all(name in entry.help for name in each.names):
        details.append(", ".join(each.names))
    elif isinstance(kind, Number) and kind.high < 1e5:
        details.append(f"{kind.low:g} to {kind.high:g}")
    elif type(kind).__module__ != Kind.__module__ and not re.search(_EXAMPLE, entry.help):
        details.append(kind.describe())  # a notation of the command's own
    if isinstance(kind, Switch):
        return f"{entry.help} [on unless {_negated(entry)}]" if entry.default else entry.help
    if entry.default not in (None, (), ""):
        default = kind.format(entry.default)
        details.append(f"default {default.removesuffix('.0')}")
    return f"{entry.help} [{'; '.join(details)}]" if details else entry.help


def settings_from(arguments: argparse.Namespace, options_type: type[Options]) -> dict[str, Any]:
    """The options that were given, as typed. A list's flag may be given more than once."""
    values = {entry.name: getattr(arguments, entry.name) for entry in declared(options_type)}
    return {
        name: ",".join(value) if isinstance(value, list) else value
        for name, value in values.items()
        if value is not None
    }


def add_json(parser: Any) -> None:
    """Add --json and --quiet."""
    parser.add_argument("--json", action="store_true", help="Print results as JSON lines.")
    parser.add_argument(
        "-q", "--quiet", action="store_true", help="Show no progress or notes, only errors."
    )


def add_max_pixels(parser: Any) -> None:
    """Add --max-pixels."""
    text = f"Read images of up to this many pixels, such as 2e9. [default {MAX_PIXELS:,}]"
    parser.add_argument("--max-pixels", type=_count, default=MAX_PIXELS, metavar="N", help=text)


def _count(text: str) -> int:
    try:
        return Number(1, whole=True).convert(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"it must be a whole number, not {text!r}") from None
