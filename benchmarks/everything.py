"""Every feature through Python, the command line, a folder and the app, at every size.

Each figure comes from a process of its own, after a warm-up on a small input. "Python" is the
call on an array. "Read and write" is Pillow or tifffile opening the input and saving it again
as quickly as it can, which is about the least that a command could cost.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from PIL import Image

import segmenter
from segmenter.segmentation import SegmentOptions, export

from .harness import SEGMENTER, argument_parser, best_time, large_photo, print_table, run_process

FOLDER_PIXELS, MOST_FILES = 12e6, 300
LARGEST_FOR_PEERS = 30e6  # pixels; Felzenszwalb takes minutes there already


def felzenszwalb(pixels: np.ndarray) -> Any:
    from skimage.segmentation import felzenszwalb

    return felzenszwalb(pixels[..., :3], scale=500, sigma=1.2, min_size=1000)


def sklearn_kmeans(pixels: np.ndarray) -> Any:
    from sklearn.cluster import KMeans

    return KMeans(5, random_state=0).fit(pixels.reshape(-1, pixels.shape[2]).astype(np.float32))


def libimagequant(pixels: np.ndarray) -> Any:
    import imagequant

    buffer = io.BytesIO()
    imagequant.quantize_pil_image(Image.fromarray(pixels).convert("RGBA")).save(buffer, "PNG")
    return buffer


def avif(pixels: np.ndarray) -> Any:
    Image.fromarray(pixels).save(io.BytesIO(), "AVIF")


class Feature(NamedTuple):
    command: str
    settings: dict[str, Any]
    peer: Callable[[np.ndarray], Any] | None = None
    in_app: bool = False


KMEANS = {"method": "kmeans", "k": 5}
FEATURES = {
    "regions": Feature("segment", {}, felzenszwalb, in_app=True),
    "kmeans": Feature("segment", KMEANS, sklearn_kmeans, in_app=True),
    "clean-up": Feature("segment", KMEANS | {"smooth": 2, "min_size": 50, "save": "csv,regions"}),
    "outlines": Feature("segment", {"save": "svg,geojson"}),
    "maps": Feature("segment", {"method": "gmm", "k": 3, "save": "probabilities,outliers"}),
    "chart": Feature("segment", {"method": "kmeans", "k": "auto", "save": "chart"}),
    "quantize": Feature("quantize", {"colors": 256}, libimagequant, in_app=True),
    "compress": Feature("compress", {}, avif, in_app=True),
    "to-size": Feature("compress", {"bpp": 1.0}),
    "blocks": Feature("compress", {"mode": "blocks"}),
    "decompress": Feature("decompress", {}),
}


def inputs(data: Path) -> dict[str, Callable[[], np.ndarray]]:
    rng = np.random.default_rng(0)

    def read(name: str) -> np.ndarray:
        return segmenter.read_image(data / name).pixels

    def channels() -> np.ndarray:
        photo = large_photo(data, 2000, 2000).astype(np.float32)
        signal = photo @ rng.uniform(0, 5, (3, 5)).astype(np.float32)
        return rng.poisson(signal + 100).astype(np.uint16)

    return {
        "icon": lambda: np.array(
            Image.fromarray(read("icons/places-user-home.png")).resize((64, 64))
        ),
        "photo-0.4": lambda: read("kodak/kodim19.png"),
        "photo-24": lambda: large_photo(data),
        "photo-240": lambda: large_photo(data, 12_000, 20_000),
        "screenshot": lambda: read("screenshots/imac_g3.png"),
        "noise-4": lambda: rng.integers(0, 256, (2000, 2000, 3), np.uint8),
        "5x16-bit-4": channels,
    }


def in_python(feature: Feature, source: Any) -> Any:
    if feature.command == "segment":
        settings = dict(feature.settings)
        words = settings.pop("save", None)
        result = segmenter.segment(source, **settings)
        return list(export(result, words.split(","))) if words else result.labels
    result = getattr(segmenter, feature.command)(source, **feature.settings)
    return result.encode() if feature.command == "quantize" else result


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


def timed_here(way: str, feature: Feature, path: Path) -> float:
    """The body of a child process."""
    if way == "app":
        return in_app(feature, [path.with_name("warm-up.png"), path])
    source = path.read_bytes() if path.suffix == ".svq" else np.load(path.with_suffix(".npy"))
    function = feature.peer if way == "peer" else lambda source: in_python(feature, source)
    small = path.stat().st_size < 2e6
    if not small and path.suffix != ".svq":
        function(source[:512, :512])
    return best_time(lambda: function(source), 3 if small else 1)[0]


def timed_apart(way: str, name: str, path: Path) -> tuple[float, float]:
    answer = path.with_name("seconds.json")
    command = [sys.executable, "-m", __spec__.name, answer, "--child", way, name, path]
    peak = run_process(command)[1]
    return json.loads(answer.read_text()), peak


def row(name: str, path: Path, pixels: int) -> list[Any]:
    feature, out = FEATURES[name], path.with_name("out")
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in feature.settings.items()]

    def command(source: Path) -> tuple[float, float]:
        shutil.rmtree(out, ignore_errors=True)
        return run_process([*SEGMENTER, feature.command, source, "-o", out, "-q", *flags])

    if feature.command == "decompress":
        run_process([*SEGMENTER, "compress", path, "-q", "--force"])
        path = path.with_suffix(".svq")
    python, python_peak = timed_apart("python", name, path)
    command_line, peak = min(command(path) for _ in range(2 if pixels < 10e6 else 1))
    cells = [name, python, "", command_line, "", "", round(max(peak, python_peak))]
    if feature.peer and pixels < LARGEST_FOR_PEERS:
        cells[2] = f"{timed_apart('peer', name, path)[0] / python:.1f}x {feature.peer.__name__}"
    if (copies := min(int(FOLDER_PIXELS / pixels), MOST_FILES)) > 1:
        with tempfile.TemporaryDirectory() as folder:
            for copy in range(copies):
                shutil.copy(path, Path(folder, f"{copy}{path.suffix}"))
            cells[4] = command(Path(folder))[0] / copies
    if feature.in_app:
        cells[5] = timed_apart("app", name, path)[0]
    return cells


def rows(names: list[str], path: Path, pixels: np.ndarray) -> Iterator[list[Any]]:
    for name in names:
        if pixels.shape[2] <= 4 or FEATURES[name].command == "segment":
            try:
                yield row(name, path, pixels.shape[0] * pixels.shape[1])
            except subprocess.CalledProcessError:
                yield [name, "failed", *[""] * 5]


def read_and_write(path: Path) -> None:
    if path.suffix == ".tif":
        tifffile.imwrite(io.BytesIO(), tifffile.imread(path), photometric="minisblack")
    else:
        Image.open(path).save(io.BytesIO(), "PNG", compress_level=1)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--inputs", nargs="+", choices=inputs(Path()))
    parser.add_argument("--child", nargs=3, help="used by the benchmark itself")
    arguments = parser.parse_args()
    if arguments.child:
        way, name, path = arguments.child
        arguments.data.write_text(json.dumps(timed_here(way, FEATURES[name], Path(path))))
        return
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    Image.MAX_IMAGE_PIXELS = None
    header = ["Feature", "Python, s", "Against", "Command, s", "Folder, s a file", "App, s", "MB"]
    for title, make in inputs(arguments.data).items():
        if title not in (arguments.inputs or [title]):
            continue
        with tempfile.TemporaryDirectory() as folder:
            pixels = make()
            path = Path(folder, "input.png" if pixels.shape[2] <= 4 else "input.tif")
            segmenter.write_image(path, pixels)
            segmenter.write_image(
                path.with_name("warm-up.png"), large_photo(arguments.data, 600, 600)
            )
            np.save(path.with_suffix(".npy"), pixels)
            floor = best_time(lambda path=path: read_and_write(path), 1)[0]
            print(f"{title}: {pixels.shape[1]} x {pixels.shape[0]}; read and write {floor:.3f} s\n")
            print_table(header, rows(arguments.features, path, pixels))


if __name__ == "__main__":
    main()
