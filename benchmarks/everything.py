"""Every feature through Python, the command line, a folder and the app, at every size.

Each figure comes from a process of its own, with its kernels compiled. "Python" is the call on an
array. "Read and write" is Pillow or tifffile opening the input and saving it again as quickly as
it can. With no flags, the tables of start-up and first compiles follow.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

import segmenter
from segmenter.segmentation import SegmentOptions

from . import startup
from .harness import SEGMENTER, argument_parser, best_time, large_photo, print_table, run_process
from .workloads import DERIVED, FEATURES, INPUT, Feature, in_python, inputs

FOLDER_PIXELS, MOST_FILES = 12e6, 300
LARGEST_FOR_PEERS = 30e6  # pixels; Felzenszwalb takes minutes there already
LARGEST_REPEATED = 10e6
HEADER = ["Feature", "Python, s", "Against", "Command, s", "Folder, s a file", "App, s", "MB"]


def in_app(feature: Feature, paths: list[Path]) -> float:
    """Seconds from opening the last of the files to its full result."""
    from .desktop import Desk

    desk = Desk(paths[0].parent)
    window = desk.window
    for path in paths:
        start = time.perf_counter()
        window.files.open(path)
        desk.until(lambda path=path: window.session.document.image == path)
        if feature.command == "segment":
            window.session.edit("", segment=SegmentOptions(**feature.settings))
        else:
            window.session.edit("", format="png" if feature.command == "quantize" else "svq")
            window.show_tab("compress")
        desk.until(lambda: window.tab.is_current and not window.tab.live.busy)
    seconds = time.perf_counter() - start
    desk.engine.close()
    return seconds


def timed_here(way: str, feature: Feature, paths: list[Path]) -> float:
    """The body of a child process."""
    if way == "app":
        return in_app(feature, [paths[0].with_name("warm-up.png"), paths[0]])
    function = feature.peer if way == "peer" else partial(in_python, feature)
    sources = [
        path.read_bytes() if path.suffix == ".svq" else segmenter.read_image(path).pixels
        for path in paths
    ]
    call = partial(function, *sources)
    if (first := best_time(call, 1)[0]) > 20:  # beside which its imports are nothing
        return first
    second = best_time(call, 1)[0]
    return best_time(call, min(int(2 / second), 30))[0] if second < 1 else second


def timed_apart(way: str, name: str, paths: list[Path]) -> float:
    answer = paths[0].with_name("seconds.json")
    run_process([sys.executable, "-m", __spec__.name, answer, "--child", way, name, *paths])
    return json.loads(answer.read_text())


def timed_command(feature: Feature, paths: list[Path], out: Path) -> tuple[float, float]:
    words = [f"--{key.replace('_', '-')}={value}" for key, value in feature.settings.items()]
    if feature.command == "cutout":
        paths, words = paths[:1], ["--strokes", paths[1]]
    if feature.command not in ("compare", "evaluate"):
        words += ["-o", out]
    shutil.rmtree(out, ignore_errors=True)
    return run_process([*SEGMENTER, feature.command, *paths, "-q", *words])


def as_folder(path: Path, copies: int) -> Path:
    folder = path.with_name(path.name.replace(".", "-"))
    if not folder.exists():
        folder.mkdir()
        for copy in range(copies):
            shutil.copy(path, folder / f"{copy}{path.suffix}")
    return folder


def row(name: str, paths: list[Path], pixels: int) -> list[Any]:
    feature, out = FEATURES[name], paths[0].with_name("out")
    python = timed_apart("python", name, paths)
    repeats = range(2 if pixels < LARGEST_REPEATED else 1)
    command, peak = min(timed_command(feature, paths, out) for _ in repeats)
    against = folder = app = ""
    if feature.peer and pixels < LARGEST_FOR_PEERS:
        against = f"{timed_apart('peer', name, paths) / python:.1f}x {feature.peer.__name__}"
    if (copies := min(int(FOLDER_PIXELS / pixels), MOST_FILES)) > 1:
        folders = [p if p.stem == "strokes" else as_folder(p, copies) for p in paths]
        folder = timed_command(feature, folders, out)[0] / copies
    if feature.in_app:
        app = timed_apart("app", name, paths)
    return [name, python, against, command, folder, app, round(peak)]


def file_for(name: str, path: Path, pixels: np.ndarray) -> Path:
    if name == INPUT:
        return path
    derived = path.with_name(name)
    if not derived.exists():
        content = DERIVED[name](pixels)
        if isinstance(content, bytes):
            derived.write_bytes(content)
        else:
            segmenter.write_image(derived, content)
    return derived


def rows(names: list[str], path: Path, pixels: np.ndarray) -> Iterator[list[Any]]:
    for name in names:
        if pixels.shape[2] <= 4 or FEATURES[name].command == "segment":
            paths = [file_for(read, path, pixels) for read in FEATURES[name].reads]
            try:
                yield row(name, paths, pixels.shape[0] * pixels.shape[1])
            except subprocess.CalledProcessError:
                yield [name, "failed", *[""] * 5]


def read_and_write(path: Path) -> None:
    if path.suffix == ".tif":
        tifffile.imwrite(io.BytesIO(), tifffile.imread(path), photometric="minisblack")
    else:
        Image.open(path).save(io.BytesIO(), "PNG", compress_level=1)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--features", nargs="+", choices=FEATURES)
    parser.add_argument("--inputs", nargs="+", choices=inputs(Path()))
    parser.add_argument("--child", nargs="+", help="used by the benchmark itself")
    arguments = parser.parse_args()
    if arguments.child:
        way, name, *paths = arguments.child
        seconds = timed_here(way, FEATURES[name], [Path(path) for path in paths])
        arguments.data.write_text(json.dumps(seconds))
        return
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    Image.MAX_IMAGE_PIXELS = None
    for title, make in inputs(arguments.data).items():
        if title not in (arguments.inputs or [title]):
            continue
        with tempfile.TemporaryDirectory() as folder:
            pixels = make()
            path = Path(folder, "input.png" if pixels.shape[2] <= 4 else "input.tif")
            segmenter.write_image(path, pixels)
            warm_up = large_photo(arguments.data, 600, 600)
            segmenter.write_image(path.with_name("warm-up.png"), warm_up)
            floor = best_time(partial(read_and_write, path), 1)[0]
            print(f"{title}: {pixels.shape[1]} x {pixels.shape[0]}; read and write {floor:.3f} s\n")
            print_table(HEADER, rows(arguments.features or list(FEATURES), path, pixels))
    if not (arguments.features or arguments.inputs):
        startup.report(arguments.data)


if __name__ == "__main__":
    main()
