"""Folders: scaling with cores, a hand-written script as the peer, overhead a file, and memory."""

import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from segmenter.batch import Run, RunOptions
from segmenter.options import Options
from segmenter.threads import core_count

from .copy_job import CopyJob
from .harness import SEGMENTER, argument_parser, large_photo, print_table, run_process

KMEANS = ["segment", "-m", "kmeans", "-k", 5, "--save", "labels,mean,overlay"]
ICONS = 10_000


def filled(folder: Path, sources: Sequence[Path], count: int) -> Path:
    """A folder of `count` files, a hundred to a subfolder, taken from `sources` in turn."""
    for number in range(count):
        path = folder / f"{number // 100:03}" / f"{number:05}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(sources[number % len(sources)], path)
    return folder


def ours(command: list, folder: Path, *flags: object) -> tuple[float, float, float]:
    """Seconds, peak megabytes and output megabytes of a whole process, into a new folder."""
    return into_new_folder([*SEGMENTER, *command, folder, "--quiet", *flags, "-o"])


def into_new_folder(command: list) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as output:
        seconds, peak = run_process([*command, output])
        return seconds, peak, sum(p.stat().st_size for p in Path(output).rglob("*.png")) / 1e6


def scaling(data: Path, work: Path) -> None:
    photos = sorted((data / "kodak").glob("*.png"))
    ours(KMEANS, filled(work / "warm", photos, 2))
    count = 120 * max(4, core_count())
    folder = filled(work / "many", photos, count)
    times = {jobs: ours(KMEANS, folder, "-j", jobs)[0] for jobs in sorted({1, 2, core_count()})}
    rows = [(jobs, seconds, times[1] / seconds) for jobs, seconds in times.items()]
    print_table([f"jobs, on {count} Kodak photos", "s", "times as fast as one"], rows)


def peer(data: Path, work: Path) -> None:
    photos = sorted((data / "kodak").glob("*.png"))
    ours(KMEANS, filled(work / "warm", photos, 2))
    folder = filled(work / "photos", photos, 96)
    script = [sys.executable, Path(__file__).with_name("folder_peer.py")]
    results = {
        "segment -m kmeans": ours(KMEANS, folder, "-j", 2),
        "script, fitted on every pixel": into_new_folder([*script, 1, folder]),
        "script, fitted on every 20th": into_new_folder([*script, 20, folder]),
    }
    own = results["segment -m kmeans"][0]
    rows = [(name, s, s / own, written) for name, (s, _, written) in results.items()]
    print_table(["96 Kodak photos, two cores", "s", "times ours", "MB written"], rows)


def icons(data: Path, work: Path) -> None:
    sources = []
    for path in sorted((data / "icons").glob("*.png")):
        sources.append(work / path.name)
        Image.open(path).resize((32, 32), Image.Resampling.LANCZOS).save(sources[-1])
    few, many = filled(work / "few", sources, ICONS // 10), filled(work / "icons", sources, ICONS)
    ours(["quantize"], filled(work / "warm-icons", sources, len(sources)))

    start = time.perf_counter()
    copied = Run(CopyJob(Options()), [many], RunOptions(output=str(work / "copies"))).execute()
    copying = time.perf_counter() - start
    assert copied.done == ICONS
    quantize = [*SEGMENTER, "quantize", many, "--quiet", "-o", work / "small"]
    results = [
        ("overhead: a job that only copies", ICONS, copying, ""),
        ("quantize", ICONS // 10, *ours(["quantize"], few)[:2]),
        ("quantize", ICONS, *run_process(quantize)),
        ("quantize again, with nothing to do", ICONS, *run_process(quantize)),
    ]
    rows = [(name, count, s, 1000 * s / count, peak) for name, count, s, peak in results]
    print_table(["32-pixel icons", "files", "s", "ms a file", "peak MB of a process"], rows)


def huge(data: Path, work: Path) -> None:
    Image.fromarray(large_photo(data)).save(work / "huge.png", compress_level=1)
    folder = filled(work / "huge", [work / "huge.png"], 5)
    rows = [
        (budget, *ours(KMEANS, folder, "-j", 4, "--memory", budget)[:2])
        for budget in ("8GB", "1GB")
    ]
    print_table(["five 24-megapixel photos, four jobs: --memory", "s", "peak MB"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (scaling, peer, icons, huge)}
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        with tempfile.TemporaryDirectory() as work:
            parts[name](arguments.data, Path(work))


if __name__ == "__main__":
    main()
