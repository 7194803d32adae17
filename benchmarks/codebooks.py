"""Blocks mode against scikit-learn's k-means, and palette mode against indexed PNG."""

import io
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.cluster import KMeans

import segmenter
from segmenter.metrics import psnr

from .harness import argument_parser, best_time, print_table


def blocks(paths: list[Path], codes: int) -> list[float]:
    """Grey blocks of 2 x 2. The peer only fits, and its codebook is not rounded."""
    rows = []
    for path in paths:
        grey = np.array(Image.open(path).convert("L"))
        vectors = grey.reshape(len(grey) // 2, 2, -1, 2).swapaxes(1, 2).reshape(-1, 4)
        fit = partial(KMeans(codes, random_state=0).fit, vectors.astype(np.float32))
        peer_seconds, peer = best_time(fit, 1)
        seconds, data = best_time(partial(segmenter.compress, grey, block=2, codes=codes), 2)
        decibels = psnr(grey, segmenter.decompress(data))
        peer_decibels = 10 * np.log10(255**2 * grey.size / peer.inertia_)
        rows.append((8 * len(data) / grey.size, decibels, peer_decibels, seconds, peer_seconds))
    *quality, seconds, peer_seconds = np.mean(rows, axis=0)
    return [codes, *quality, 1000 * seconds, 1000 * peer_seconds, peer_seconds / seconds]


def palettes(name: str, paths: list[Path]) -> list[object]:
    """The same 256 colours, undithered. The PNG is the smaller of Pillow's best and our best."""
    sizes = []
    for path in paths:
        reduced = segmenter.quantize(path, dither=0)
        png, optimized = segmenter.quantize(reduced.pixels, effort=9).encode(".png"), io.BytesIO()
        Image.open(io.BytesIO(png)).save(optimized, "PNG", optimize=True)
        data = segmenter.compress(reduced.pixels, mode="palette")
        assert psnr(reduced.pixels, segmenter.decompress(data)) == np.inf
        sizes.append((len(data), min(len(png), optimized.tell())))
    changes = [100 * (ours / png - 1) for ours, png in sizes]
    return [
        name,
        *np.mean(sizes, axis=0) / 1000,
        f"{np.mean(changes):+.1f}%",
        f"{max(changes):+.1f}%",
    ]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=("blocks", "palette"))
    parser.add_argument("--every", type=int, default=1, help="take one photo in this many")
    arguments = parser.parse_args()
    kodak = sorted(arguments.data.glob("kodak/*.png"))[:: arguments.every]
    if arguments.only != "palette":
        header = ["codes", "bpp", "dB", "scikit-learn dB", "encode ms", "scikit-learn ms", "ratio"]
        print_table(header, (blocks(kodak, codes) for codes in (200, 4)))
    if arguments.only != "blocks":
        sets = {"Kodak": kodak, "screenshots": sorted(arguments.data.glob("screenshots/*.png"))}
        header = ["palette mode", "kB", "PNG kB", "mean change", "worst"]
        print_table(header, (palettes(*entry) for entry in sets.items()))


if __name__ == "__main__":
    main()
