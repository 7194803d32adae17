"""`quantize` beside pngquant 3 and libimagequant: quality, bytes, time and memory."""

import dataclasses
import io
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from imagequant import ffi, lib
from PIL import Image

import segmenter
from segmenter.image.display import over_background
from segmenter.metrics import ciede2000
from segmenter.threads import core_count, map_items

from .harness import SEGMENTER, argument_parser, best_time, large_photo, print_table, run_process
from .perceptual import Reference, check_against_package

PNGQUANT = shutil.which("pngquant", path=Path(sys.executable).parent) or "pngquant"
SETS = "kodak", "screenshots", "icons"
FOLDER_MEGAPIXELS = 90


class Picture:
    """A test image. One with alpha is scored over black and over white."""

    def __init__(self, path):
        self.path, self.pixels = path, segmenter.read_image(path).pixels
        self._views = self._composites(self.pixels)
        self._references = [Reference(view) for view in self._views]

    def measure(self, data):
        """SSIMULACRA2, CIEDE2000 and kilobytes of a file, as Pillow decodes it."""
        views = self._composites(np.array(Image.open(io.BytesIO(data)).convert("RGBA")))
        scores = [r.score(view) for r, view in zip(self._references, views, strict=True)]
        differences = [ciede2000(*pair) for pair in zip(self._views, views, strict=True)]
        return np.mean(scores), np.mean(differences), len(data) / 1000

    def _composites(self, pixels):
        if self.pixels.shape[2] == 3:
            return [pixels[..., :3].copy()]
        return [np.rint(over_background(pixels, level)).astype(np.uint8) for level in (0, 255)]


def pngquant(picture, colours, dither):
    command = [PNGQUANT, str(colours), "--strip", *([] if dither else ["--nofs"]), "-"]
    contents = picture.path.read_bytes()
    data = subprocess.run(command, input=contents, capture_output=True, check=True).stdout
    return picture.measure(data)


def quality_row(pictures, colours, dither):
    """Means at one colour count; then our bytes where our mean score equals pngquant's.

    That point is interpolated between two colour counts on either side of it.
    """
    theirs = np.mean(map_items(lambda p: pngquant(p, colours, dither), pictures), axis=0)

    def ours(count):
        results = [segmenter.quantize(p.pixels, colors=count, dither=dither) for p in pictures]
        pairs = list(zip(pictures, results, strict=True))
        return results, np.mean(map_items(lambda x: x[0].measure(x[1].encode()), pairs), axis=0)

    results, same = ours(colours)
    previous, current, count = same, same, colours
    ahead = same[0] > theirs[0]
    while (current[0] > theirs[0]) == ahead and (count > 2 if ahead else count < 256):
        count = int(count / 1.4) if ahead else min(round(count * 1.25), 256)
        previous, (results, current) = current, ours(count)
    savings = ["not reached"] * 2
    if (current[0] > theirs[0]) != ahead:
        share = (theirs[0] - previous[0]) / (current[0] - previous[0])
        equal = previous[2] * (current[2] / previous[2]) ** share
        hardest = map_items(lambda r: len(dataclasses.replace(r, effort=9).encode()), results)
        gains = 1, np.mean(hardest) / 1000 / current[2]
        savings = [f"{equal * gain / theirs[2] - 1:+.1%}" for gain in gains]
    digits = 2, 3, 1
    cells = [f"{a:.{n}f} / {b:.{n}f}" for a, b, n in zip(same, theirs, digits, strict=True)]
    return colours, "yes" if dither else "no", *cells, *savings


def quality(sets):
    def rows():
        for name, paths in sets.items():
            pictures = [Picture(path) for path in paths]
            for colours in (256, 16):
                for dither in (1, 0):
                    yield name, *quality_row(pictures, colours, dither)

    crop = segmenter.read_image(next(iter(sets.values()))[0]).pixels[:256, :256, :3].copy()
    assert abs(check_against_package(crop, crop & 0xF8)) < 0.01
    print("Means per image, ours / pngquant's, both at their default effort.\n")
    columns = "set", "colours", "dithered", "SSIMULACRA2", "CIEDE2000", "kB"
    print_table([*columns, "bytes at equal SSIMULACRA2", "at effort 9"], rows())


def libimagequant(rgba):
    """256 colours, undithered, through the library's own calls."""
    height, width = rgba.shape[:2]
    settings, result = lib.liq_attr_create(), ffi.new("liq_result**")
    image = lib.liq_image_create_rgba(settings, ffi.from_buffer(rgba), width, height, 0)
    lib.liq_image_quantize(image, settings, result)
    lib.liq_set_dithering_level(result[0], 0)
    indices = np.empty((height, width), np.uint8)
    lib.liq_write_remapped_image(result[0], image, ffi.from_buffer(indices), indices.size)
    lib.liq_result_destroy(result[0])
    lib.liq_image_destroy(image)
    lib.liq_attr_destroy(settings)


def in_memory(sets):
    def row(name, paths):
        ours = theirs = 0.0
        for path in paths:
            pixels = segmenter.read_image(path).pixels
            rgba = np.array(Image.fromarray(pixels).convert("RGBA"))
            ours += best_time(lambda pixels=pixels: segmenter.quantize(pixels, dither=0))[0]
            theirs += best_time(lambda rgba=rgba: libimagequant(rgba), repeats=2)[0]
        return name, 1000 * ours / len(paths), 1000 * theirs / len(paths), theirs / ours

    print("In memory, 256 colours, undithered, per image. libimagequant uses one thread.\n")
    print_table(["set", "ours, ms", "libimagequant, ms", "ratio"], (row(*s) for s in sets.items()))


def whole_process(sets, data):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        warm_up = next(iter(sets.values()))[:3]
        run_process([*SEGMENTER, "quantize", *warm_up, "-o", scratch / "warm", "--quiet"])

        def row(title, source, megapixels):
            command = [*SEGMENTER, "quantize", source, "-o", f"{source}-ours", "--quiet"]
            ours, peak = run_process(command)
            files = f"find {shlex.quote(str(source))} -name '*.png' -print0"
            batch = f"xargs -0 -n4 -P{core_count()} {shlex.quote(PNGQUANT)} --ext .out"
            theirs, their_peak = run_process(["sh", "-c", f"{files} | {batch}"])
            return title, megapixels, ours, theirs, theirs / ours, peak, their_peak

        def rows():
            for title, paths in sets.items():
                megapixels = sum(np.prod(Image.open(path).size) for path in paths) / 1e6
                copies = int(np.ceil(FOLDER_MEGAPIXELS / megapixels))
                for copy in range(copies):
                    folder = scratch / title / str(copy)
                    folder.mkdir(parents=True)
                    for path in paths:
                        shutil.copy(path, folder)
                yield row(f"folder of {title}", scratch / title, megapixels * copies)
            if "kodak" in sets:
                segmenter.write_image(scratch / "large.png", large_photo(data))
                yield row("one photo", scratch / "large.png", 24)

        print("Whole processes at their defaults. Memory is that of the largest process.\n")
        columns = "input", "megapixels", "ours, s", "pngquant, s", "ratio"
        print_table([*columns, "ours, MB", "pngquant, MB"], rows())


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=["quality", "memory", "process"], help="one table")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--images", type=int, help="use only this many images of each set")
    arguments = parser.parse_args()
    sets = {
        name: sorted((arguments.data / name).glob("*.png"))[: arguments.images]
        for name in arguments.sets
    }
    if arguments.only in (None, "quality"):
        quality(sets)
    if arguments.only in (None, "memory"):
        in_memory(sets)
    if arguments.only in (None, "process"):
        whole_process(sets, arguments.data)


if __name__ == "__main__":
    main()
