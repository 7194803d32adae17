"""Start-up: --help, one Kodak photo against a process that calls one kernel, and first compiles."""

import os
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from PIL import Image, ImageDraw

from segmenter.cli.program import COMMANDS
from segmenter.segmentation.registry import method_names

from .harness import SEGMENTER, argument_parser, print_table, run_process

ONE_KERNEL = """
import numba, numpy
{imports}

@{decorator}
def first(values):
    return values[0]

first(numpy.ones(9))
"""
FLOORS = {
    "numba's cache": ONE_KERNEL.format(imports="", decorator="numba.njit(cache=True)"),
    "our cache": ONE_KERNEL.format(imports="from segmenter.jit import kernel", decorator="kernel"),
}


def least(command: list, repeats: int = 4) -> float:
    return min(run_process(command)[0] for _ in range(repeats))


def commands(data: Path, work: Path) -> dict[str, list]:
    """A line for each command, in an order in which each finds the files that it reads."""
    photo = data / "kodak" / "kodim23.png"
    strokes = Image.new("RGBA", Image.open(photo).size)
    ImageDraw.Draw(strokes).line((560, 180, 620, 440), "lime", 15)
    ImageDraw.Draw(strokes).line((40, 40, 420, 60, 360, 460), "red", 15)
    strokes.save(work / "strokes.png")
    out = ["-o", work, "--force"]
    svq, labels = work / "kodim23.svq", work / "kodim23.labels.png"
    return {
        "segment": ["segment", photo, *out],
        "segment -m kmeans": ["segment", photo, "-m", "kmeans", *out],
        "cutout": ["cutout", photo, "--strokes", work / "strokes.png", *out],
        "quantize": ["quantize", photo, *out],
        "compress --mode blocks": ["compress", photo, "--mode", "blocks", *out],
        "compress --mode palette": ["compress", photo, "--mode", "palette", *out],
        "compress": ["compress", photo, *out],
        "decompress": ["decompress", svq, *out],
        "compare": ["compare", photo, svq],
        "evaluate": ["evaluate", labels, labels],
        "info": ["info", svq],
    }


def one_photo(data: Path, work: Path) -> Iterator[tuple]:
    floors = {}
    for number, (name, script) in enumerate(FLOORS.items()):
        (work / f"floor{number}.py").write_text(script)
        floors[f"one kernel, from {name}"] = least([sys.executable, work / f"floor{number}.py"])
    lines = commands(data, work).items()
    times = ((name, least([*SEGMENTER, *words, "--quiet"])) for name, words in lines)
    for name, seconds in chain(floors.items(), times):
        yield name, seconds, *(seconds / floor for floor in floors.values())


def method_commands(data: Path, work: Path) -> dict[str, list]:
    segment = ["segment", data / "kodak" / "kodim23.png", "-o", work, "--force"]
    return {name: [*segment, "-m", name] for name in method_names()}


def first_runs(lines: dict[str, list]) -> Iterator[tuple]:
    for name, words in lines.items():
        with tempfile.TemporaryDirectory() as cache:
            yield name, run_process([*SEGMENTER, *words, "--quiet"], SEGMENTER_CACHE=cache)[0]


def report(data: Path, only: str | None = None) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as work:
        if only in (None, "help"):
            lines = [["--help"], *([command, "--help"] for command in COMMANDS)]
            rows = ((" ".join(words), least([*SEGMENTER, *words], 3)) for words in lines)
            print_table(["segmenter", "s"], rows)
        if only in (None, "photo"):
            header = ["one Kodak photo, whole process", "s", *(f"times {n}" for n in FLOORS)]
            print_table(header, one_photo(data, Path(work)))
        if only in (None, "compile"):
            print_table(["first run, empty cache", "s"], first_runs(commands(data, Path(work))))
        if only in (None, "methods"):
            print_table(["first run of -m", "s"], first_runs(method_commands(data, Path(work))))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=("help", "photo", "compile", "methods"))
    arguments = parser.parse_args()
    report(arguments.data, arguments.only)


if __name__ == "__main__":
    main()
