from dataclasses import dataclass

import pytest

from segmenter.errors import UsageError
from segmenter.options import ByteSize, Choice, Number, Options, Several, Switch, declared, option


@dataclass(frozen=True, kw_only=True)
class Example(Options):
    colors: int | str = option(16, Number(2, 256, whole=True, words=("auto",)), "")
    size: int | None = option(None, ByteSize(), "")
    save: tuple[str, ...] = option(("a",), Several(Choice(("a", "b"))), "")
    shared: bool = option(False, Switch(), "")


def test_typed_text_and_python_values_come_to_the_same():
    typed = Example(colors="8", size="1.5 kB", save="b, A,")
    assert typed == Example(colors=8.0, size=1500, save=["b", "a"])
    assert typed.changed() == {"colors": 8, "size": 1500, "save": ("b", "a")}
    assert Example(size="2KiB", colors="auto").changed() == {"colors": "auto", "size": 2048}


def test_formatted_values_read_back():
    options = Example(colors=3, size=999, save=("b", "a"))
    for entry in declared(Example)[:3]:
        value = getattr(options, entry.name)
        assert entry.convert(entry.kind.format(value)) == value


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"colors": 300}, "colors must be a whole number from 2 to 256 or auto, not 300"),
        ({"colors": 2.5}, "whole number"),
        ({"colors": "nan"}, "whole number"),
        ({"size": "1,5MB"}, "a size such as"),
        ({"save": "c"}, "each one of a, b"),
        ({"shared": "no"}, "true or false"),
        ({"colours": 4}, "did you mean 'colors'"),
    ],
)
def test_a_wrong_setting_says_what_is_right(settings, message):
    with pytest.raises(UsageError, match=message):
        Example.from_settings(settings)
