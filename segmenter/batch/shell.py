"""Settings as the command line that gives the same result."""

import os
import re
import shlex
from collections.abc import Iterable
from typing import Any

from ..options import Options, Switch, declared
from .options import RunOptions


def command_line(
    command: str,
    options: Options,
    inputs: Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str] | None = None,
    **run_settings: Any,
) -> str:
    """The command, quoted for a POSIX shell, or for PowerShell on Windows."""
    paths = [os.fspath(path) for path in inputs]
    paths = [os.path.join(os.curdir, path) if path.startswith("-") else path for path in paths]
    run_options = RunOptions.from_settings({"output": output, **run_settings})
    words = ["segmenter", command, *paths, *flags(options), *flags(run_options)]
    return " ".join(map(_quote_for_powershell if os.name == "nt" else shlex.quote, words))


def flags(options: Options) -> list[str]:
    """The arguments that state the settings that differ from their defaults."""
    changed = options.changed()
    words = []
    for entry in declared(type(options)):
        if entry.name not in changed:
            continue
        value = changed[entry.name]
        if isinstance(entry.kind, Switch):
            words.append(entry.flag if value else f"--no-{entry.flag[2:]}")
        elif (text := entry.kind.format(value)).startswith("-"):
            words.append(f"{entry.flag}={text}")
        else:
            words += [entry.short or entry.flag, text]
    return words


def _quote_for_powershell(word: str) -> str:
    if re.fullmatch(r"[\w./\\:=-]+", word, re.ASCII):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"  # curly quotes count too
