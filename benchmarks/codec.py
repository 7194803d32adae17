"""Subband mode against Pillow's JPEG, WebP, JPEG 2000 and AVIF on Kodak, as whole files.

BD-rate is the mean change in bytes at equal quality, against optimized 4:2:0 JPEG. It is found for
each image, over the qualities at which both codecs take 0.25 to 2.5 bits per pixel, then averaged.
"""

import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.interpolate import PchipInterpolator

import segmenter
from segmenter.metrics import psnr

from .harness import SEGMENTER, argument_parser, best_time, large_photo, print_table, run_process

RATES = (0.25, 2.5)
OWN_RATES = (0.24, 0.5, 1, 1.7, 2.6)
OWN_QUALITIES = (25, 55, 75, 86, 93)


def pillow(format: str, pixels: np.ndarray, **settings: object) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **settings)
    return file.getvalue()


def jpeg_2000(pixels: np.ndarray, bpp: float) -> bytes:
    rate = {"quality_mode": "rates", "quality_layers": [24 / bpp]}
    return pillow("JPEG2000", pixels, irreversible=True, mct=1, no_jp2=True, **rate)


def opened(data: bytes) -> np.ndarray:
    if data.startswith(b"\x89SVQ"):
        return segmenter.decompress(data)
    return np.asarray(Image.open(io.BytesIO(data)))


Sweep = tuple[Callable[[np.ndarray, float], bytes], tuple[float, ...]]

PEERS: dict[str, Sweep] = {
    "JPEG": (lambda p, q: pillow("JPEG", p, quality=q, optimize=True), (5, 12, 25, 50, 75, 88, 96)),
    "WebP": (lambda p, q: pillow("WebP", p, quality=q, method=6), (2, 25, 60, 85, 96)),
    "JPEG 2000": (jpeg_2000, OWN_RATES),
    "AVIF": (lambda p, q: pillow("AVIF", p, quality=q), (15, 35, 55, 75, 92)),
    "AVIF 4:4:4": (
        lambda p, q: pillow("AVIF", p, quality=q, subsampling="4:4:4", advanced={"tune": "psnr"}),
        (15, 35, 55, 75, 92),
    ),
}


def curve(pixels: np.ndarray, sweep: Sweep, scorer: Callable) -> np.ndarray:
    """Rows of quality and log rate."""
    (encode, settings), score = sweep, scorer(pixels)
    files = [encode(pixels, setting) for setting in settings]
    rows = [(score(opened(f)), np.log(24 * len(f) / pixels.size)) for f in files]
    return np.array(sorted(rows))


def bd_rate(anchor: np.ndarray, other: np.ndarray) -> float:
    ends = np.array([np.interp(np.log(RATES), c[:, 1], c[:, 0]) for c in (anchor, other)])
    qualities = np.linspace(ends[:, 0].max(), ends[:, 1].min(), 100)
    logs = [PchipInterpolator(*c.T)(qualities).mean() for c in (anchor, other)]
    return 100 * np.expm1(logs[1] - logs[0])


def compare(
    images: list[np.ndarray], title: str, scorer: Callable, sweeps: dict[str, Sweep]
) -> None:
    anchors = [curve(pixels, PEERS["JPEG"], scorer) for pixels in images]

    def row(name: str) -> list[str]:
        rates = [
            bd_rate(a, curve(p, sweeps[name], scorer)) for a, p in zip(anchors, images, strict=True)
        ]
        return [name, *(f"{value:+.1f}%" for value in (np.mean(rates), min(rates), max(rates)))]

    print_table(
        [f"BD-rate in {title}, {len(images)} images", "mean", "best", "worst"], map(row, sweeps)
    )


def by_psnr(images: list[np.ndarray]) -> None:
    own = (lambda p, bpp: segmenter.compress(p, bpp=bpp), OWN_RATES)
    peers = {name: sweep for name, sweep in PEERS.items() if name != "JPEG"}
    compare(images, "RGB PSNR", lambda p: partial(psnr, p), {"svq": own} | peers)


def by_eye(images: list[np.ndarray]) -> None:
    from .perceptual import Reference, check_against_package

    difference = check_against_package(images[0], opened(segmenter.compress(images[0])))
    print(f"Our SSIMULACRA2 differs from the package's by {difference:+.3f}.\n")
    own = (lambda p, quality: segmenter.compress(p, quality=quality), OWN_QUALITIES)
    compare(
        images,
        "SSIMULACRA2",
        lambda p: Reference(p).score,
        {"svq": own, "WebP": PEERS["WebP"], "AVIF": PEERS["AVIF"]},
    )


def speed(images: list[np.ndarray]) -> None:
    """JPEG 2000 gets the rate of our file, and AVIF a quality that gives about that rate."""

    def times(pixels: np.ndarray, quality: int, avif_quality: int) -> list[float]:
        encoding, data = best_time(partial(segmenter.compress, pixels, quality=quality))
        avif_encoding, avif = best_time(partial(pillow, "AVIF", pixels, quality=avif_quality), 1)
        bpp = 24 * len(data) / pixels.size
        decoding = [best_time(partial(opened, file))[0] for file in (data, jpeg_2000(pixels, bpp))]
        milliseconds = 1000 * np.array([encoding, avif_encoding, *decoding])
        return [bpp, 24 * len(avif) / pixels.size, *milliseconds]

    def row(qualities: tuple[int, int]) -> list[float]:
        *rates, ours, avif, decoding, peer = np.mean([times(p, *qualities) for p in images], axis=0)
        return [qualities[0], *rates, ours, avif, avif / ours, decoding, peer, peer / decoding]

    header = ["quality", "bpp", "AVIF bpp", "encode ms", "AVIF ms", "ratio"]
    print_table(
        [*header, "decode ms", "JPEG 2000 ms", "ratio"], map(row, [(20, 35), (65, 60), (85, 80)])
    )


def memory(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, file, back = (Path(folder) / name for name in ("a.png", "a.svq", "b.png"))
        segmenter.write_image(source, large_photo(data))
        flags = (
            ["--mode", "blocks"],
            ["--mode", "palette"],
            ["--psnr", "38"],
            ["--size", "2MB"],
            [],
        )
        commands = [["compress", source, "-o", file, *more] for more in flags]
        commands.append(["decompress", file, "-o", back])
        rows = (
            [" ".join([c[0], *c[4:]]), *run_process([*SEGMENTER, *c, "--force"]), 250 + 24 * 24]
            for c in commands
        )
        print_table(["24 megapixels", "seconds", "peak MB", "bound"], rows)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=("psnr", "eye", "speed", "memory"))
    parser.add_argument("--every", type=int, default=1, help="take one image in this many")
    arguments = parser.parse_args()
    paths = sorted(arguments.data.glob("kodak/*.png"))[:: arguments.every]
    images = [np.array(Image.open(path)) for path in paths]
    parts = {
        "psnr": by_psnr,
        "eye": by_eye,
        "speed": speed,
        "memory": lambda _: memory(arguments.data),
    }
    for name in [arguments.only] if arguments.only else parts:
        parts[name](images)


if __name__ == "__main__":
    main()
