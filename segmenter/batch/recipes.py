"""Recipes: a command's settings in a file, to use again or to pass on."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..files import write_bytes
from ..options import File, Options, declared, reject_unknown
from .job import absolute_files, is_output
from .jobs import COMMANDS, job_type

_FORMAT = "segmenter-recipe"
_VERSION = 1


@dataclass(frozen=True)
class Recipe:
    """A command and the settings that differ from its defaults."""

    command: str
    settings: dict[str, Any]

    def options(self, overrides: Mapping[str, Any]) -> Options:
        """The settings with `overrides` on top. One that an override rules out gives way to it."""
        options_type = job_type(self.command).options_type

        def valid(settings: Mapping[str, Any]) -> bool:
            with suppress(UsageError):
                return bool(options_type.from_settings(settings))
            return False

        settings = {**self.settings, **overrides}
        if not valid(settings) and valid(overrides):  # such as --bpp against the recipe's quality
            kept = {k: v for k, v in self.settings.items() if valid({k: v, **overrides})}
            settings = {**kept, **overrides}
        return options_type.from_settings(settings)


def save_recipe(path: str | os.PathLike[str], command: str, options: Options) -> None:
    """Write a recipe. Files are named relative to it, so that they can travel together."""
    kinds = {entry.name: entry.kind for entry in declared(type(options))}
    settings = {
        name: value if isinstance(value, int | float | str) else kinds[name].format(value)
        for name, value in options.changed().items()
        if not is_output(name)
    }
    for name, file in absolute_files(options).items():
        if name in settings:
            with suppress(ValueError):  # on another drive
                file = os.path.relpath(file, Path(path).parent)
            settings[name] = Path(file).as_posix()
    recipe = {"format": _FORMAT, "version": _VERSION, "command": command, "settings": settings}
    text = json.dumps(recipe, indent=2, ensure_ascii=False) + "\n"
    write_bytes(path, text.encode(errors="backslashreplace"))


def load_recipe(path: str | os.PathLike[str]) -> Recipe:
    """Read and check a recipe."""
    try:
        content = json.loads(Path(path).read_bytes(), object_pairs_hook=_without_repeats)
        return _checked(content, Path(path).parent)
    except OSError as error:
        raise UsageError(f"{path}: cannot read it: {error.strerror}") from error
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except UnicodeError:
        raise UsageError(f"{path}: it is not UTF-8 text; save it as that") from None
    except ValueError as error:
        raise UsageError(f"{path}: it is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise UsageError(f"{key!r} is given {count} times; keep one")
    return dict(pairs)


def _checked(content: Any, folder: Path) -> Recipe:
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise UsageError("it is not a recipe; make one with --save-recipe")
    if content.get("version") != _VERSION:
        version = json.dumps(content.get("version"))
        raise UsageError(f"its version is {version}, and this Segmenter reads only the number 1")
    command, settings = content.get("command"), content.get("settings")
    if command not in COMMANDS:
        raise UsageError(f"its command must be one of {', '.join(COMMANDS)}, not {command!r}")
    if not isinstance(settings, dict):
        raise UsageError('it needs "settings": {...}, holding the options')
    if stray := content.keys() - {"format", "version", "command", "settings"}:
        raise UsageError(f'{min(stray)!r} is out of place; options belong inside "settings"')

    options_type = job_type(command).options_type
    kinds = {entry.name: entry.kind for entry in declared(options_type)}
    reject_unknown(settings, kinds)
    for name, value in settings.items():
        if is_output(name):
            raise UsageError(f"{name} names an output, which a recipe does not hold; use the flag")
        if isinstance(kinds[name], File) and value is not None:
            if not isinstance(value, str):
                raise UsageError(f"{name} must be the name of a file, not {value!r}")
            # Some values, such as a list of colours, name no file. One that is missing from beside
            # the recipe must not be taken from the working folder.
            if os.path.exists(path := os.path.normpath(folder / value)) or os.path.exists(value):
                settings[name] = path
    options_type.from_settings(settings)
    return Recipe(command, settings)
