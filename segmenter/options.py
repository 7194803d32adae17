"""Options, declared once.

A job's settings are a frozen dataclass whose fields come from `option(...)`. Validation, flags,
desktop controls, recipe files and the tables in the docs are all made from those declarations.
Modules that declare options import neither numpy nor numba, which keeps `--help` quick.
"""

import dataclasses
import difflib
import math
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from .errors import UsageError


class Kind:
    """The values that an option takes."""

    def convert(self, value: Any) -> Any:
        """The value in its normal form, from Python, JSON or typed text; else a ValueError."""
        raise NotImplementedError

    def describe(self) -> str:
        """What is allowed, as the end of the sentence "It must be ..."."""
        raise NotImplementedError

    def format(self, value: Any) -> str:
        """The text that `convert` turns back into `value`."""
        return str(value)


@dataclass(frozen=True)
class Number(Kind):
    """A number from `low` to `high`, or one of `words`, such as "auto"."""

    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    words: tuple[str, ...] = ()

    def convert(self, value: Any) -> Any:
        if isinstance(value, str) and value in self.words:
            return value
        number = float(value)
        if isinstance(value, bool) or not math.isfinite(number):
            raise ValueError
        if not self.low <= number <= self.high or (self.whole and not number.is_integer()):
            raise ValueError
        return int(number) if self.whole else number

    def describe(self) -> str:
        text = "a whole number" if self.whole else "a number"
        if math.isfinite(self.low):
            upper = f"to {self.high:.12g}" if math.isfinite(self.high) else "up"
            text += f" from {self.low:.12g} {upper}"
        return " or ".join((text, *self.words))


@dataclass(frozen=True)
class Choice(Kind):
    """One of `names`."""

    names: tuple[str, ...]

    def convert(self, value: Any) -> Any:
        name = str(value).strip().lower()
        if name not in self.names:
            raise ValueError
        return name

    def describe(self) -> str:
        return "one of " + ", ".join(self.names)


@dataclass(frozen=True)
class Several(Kind):
    """A tuple of values of one kind, typed with commas between them."""

    each: Kind

    def convert(self, value: Any) -> Any:
        items = filter(str.strip, value.split(",")) if isinstance(value, str) else value
        return tuple(self.each.convert(item) for item in items)

    def describe(self) -> str:
        return f"a comma-separated list, each {self.each.describe()}"

    def format(self, value: Any) -> str:
        return ",".join(self.each.format(item) for item in value)


class Switch(Kind):
    """On or off."""

    def convert(self, value: Any) -> Any:
        if value not in (True, False):
            raise ValueError
        return bool(value)

    def describe(self) -> str:
        return "true or false"


class Text(Kind):
    """Any text."""

    def convert(self, value: Any) -> Any:
        if not isinstance(value, str):
            raise ValueError
        return value

    def describe(self) -> str:
        return "text"


class File(Kind):
    """The name of a file. Python callers may pass what it would hold, such as an array."""

    def convert(self, value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    def describe(self) -> str:
        return "a file"


class ByteSize(Kind):
    """A count of bytes, typed as 200000, 200kB, 1.5 MB or 64KiB."""

    def convert(self, value: Any) -> Any:
        if not isinstance(value, numbers.Real):
            match = re.fullmatch(r"([\d.]+) *([kmg]?)(i?)b?", str(value).strip().lower())
            if match is None:
                raise ValueError
            base = 1024 if match[3] else 1000
            value = round(float(match[1]) * base ** ("", "k", "m", "g").index(match[2]))
        return Number(1, whole=True).convert(value)

    def describe(self) -> str:
        return "a size such as 200kB or 1.5MB"


@dataclass(frozen=True, kw_only=True)
class Option:
    """One declared setting. A default of None means that it is chosen from the data, or unused."""

    name: str
    default: Any
    kind: Kind
    help: str
    short: str = ""
    """A one-letter flag, such as "-k"."""
    advanced: bool = False
    """Whether the desktop app folds it under "More"."""
    when: Mapping[str, tuple[Any, ...]] = dataclasses.field(default_factory=dict)
    """The values that other options must have for this one to matter."""

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def convert(self, value: Any) -> Any:
        """`value` in its normal form, or a `UsageError` that says what is allowed."""
        if value is None:
            return self.default
        try:
            return self.kind.convert(value)
        except UsageError:
            raise
        except (ValueError, TypeError):
            raise UsageError(f"{self.name} must be {self.kind.describe()}, not {value!r}") from None


def option(default: Any, kind: Kind, help: str, **details: Any) -> Any:
    """Declare a field of an `Options` dataclass. `details` are further fields of `Option`."""
    return dataclasses.field(default=default, metadata={"kind": kind, "help": help, **details})


def _read_declarations(options: type) -> tuple[Option, ...]:
    fields = dataclasses.fields(options)
    return tuple(Option(name=f.name, default=f.default, **f.metadata) for f in fields if f.metadata)


declared: Callable[[type], tuple[Option, ...]] = cache(_read_declarations)
"""The declarations of an `Options` dataclass, in order."""


def reject_unknown(names: Iterable[str], known: Iterable[str]) -> None:
    """Raise a `UsageError` for a name that is not known, offering the nearest one that is."""
    known = list(known)
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)
            hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
            raise UsageError(f"there is no option {name!r}{hint}")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Base of every set of settings. An instance is always valid and in normal form."""

    def __post_init__(self) -> None:
        for entry in declared(type(self)):
            object.__setattr__(self, entry.name, entry.convert(getattr(self, entry.name)))

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Build from keywords, flags or a recipe; a misspelt key is an error."""
        reject_unknown(settings, (entry.name for entry in declared(cls)))
        return cls(**settings)

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults: what a recipe or a command must state."""
        values = ((entry, getattr(self, entry.name)) for entry in declared(type(self)))
        return {
            entry.name: value
            for entry, value in values
            if type(value) is not type(entry.default) or value != entry.default
        }
