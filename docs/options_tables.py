"""Rewrite the options tables in these pages from the declarations: `make docs`."""

import re
from pathlib import Path

from segmenter.batch import RunOptions
from segmenter.batch.jobs import COMMANDS, job_type
from segmenter.options import Option, Switch, declared
from segmenter.segmentation.registry import get_method, method_names

MARKED = re.compile(r"(<!-- options: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def options_of(name: str) -> list[Option]:
    """The options of a method, of a command without its methods', or of any "run"."""
    if name in method_names():
        return list(declared(get_method(name).options))
    entries = declared(job_type(name).options_type if name in COMMANDS else RunOptions)
    of_methods = {entry.name for method in method_names() for entry in options_of(method)}
    return [entry for entry in entries if name != "segment" or entry.name not in of_methods]


def row(entry: Option) -> str:
    flags = ", ".join(f"`{flag}`" for flag in (entry.short, entry.flag) if flag)
    if isinstance(entry.kind, Switch):
        cells = [flags, "a switch", "on" if entry.default else "off"]
    else:
        unset = entry.default in (None, (), "")
        cells = [flags, entry.kind.describe(), "" if unset else entry.kind.format(entry.default)]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in [*cells, entry.help]) + " |\n"


def with_tables(page: str) -> str:
    def fill(match: re.Match[str]) -> str:
        rows = "".join(map(row, options_of(match[2])))
        header = "| Option | Takes | Default | Meaning |\n| --- | --- | --- | --- |\n"
        return match[1] + (header + rows if rows else "") + match[3]

    return MARKED.sub(fill, page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(with_tables(path.read_text("utf-8")), "utf-8")
