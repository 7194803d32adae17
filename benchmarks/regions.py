"""SLIC against scikit-image's, and the speed of `regions` with and without deep features.

Its quality is in `benchmarks.bsds`. Every time runs from an RGB array to labels.
"""

from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from skimage import segmentation

import segmenter
from segmenter.features.superpixels import slic
from segmenter.image import from_srgb
from segmenter.metrics import purity

from .bsds import felzenszwalb, photos
from .harness import argument_parser, best_time, large_photo, print_table

COUNT = 1000


def our_slic(image: np.ndarray) -> np.ndarray:
    return slic(from_srgb(image, "lab"), COUNT)


def their_slic(image: np.ndarray) -> np.ndarray:
    return segmentation.slic(image, COUNT)


def regions(image: np.ndarray, features: str | None = None) -> np.ndarray:
    return segmenter.segment(image, method="regions", features=features).labels


def milliseconds(function: Callable, images: Sequence[np.ndarray], repeats: int = 2) -> float:
    times = [best_time(lambda image=image: function(image), repeats)[0] for image in images]
    return 1e3 * float(np.mean(times))


def kodak(data: Path) -> list[np.ndarray]:
    return [segmenter.read_image(p).pixels for p in sorted((data / "kodak").glob("*.png"))[::4]]


def slic_rows(data: Path) -> Iterator[list]:
    images, labelled = kodak(data), list(photos(data, "val", 20))
    for name, function in (("scikit-image", their_slic), ("Segmenter", our_slic)):
        found = [(function(photo.pixels), photo.truths) for photo in labelled]
        count = np.mean([len(np.unique(labels)) for labels, _ in found])
        purities = [purity(truth, labels) for labels, truths in found for truth in truths]
        yield [name, milliseconds(function, images), round(count), float(np.mean(purities))]


def speed_rows(data: Path, parts: Sequence[str]) -> Iterator[list]:
    def row(title: str, images: Sequence, ours: Callable, name: str, peer: Callable) -> list:
        ours(images[0][:700, :700])  # load kernels and networks
        repeats = 1 if images[0].size > 1e7 else 2
        mine, theirs = (milliseconds(function, images, repeats) for function in (ours, peer))
        return [title, mine, name, theirs, mine / theirs]

    small = [photo.pixels for photo in photos(data, "val", 10)]
    if "small" in parts:
        yield row("BSDS", small, regions, "Felzenszwalb", lambda image: next(felzenszwalb(image)))
        yield row("Kodak", kodak(data), regions, "scikit-image SLIC", their_slic)
    if "large" in parts:
        yield row("24 megapixels", [large_photo(data)], regions, "scikit-image SLIC", their_slic)
    if "deep" in parts and find_spec("torch"):
        ours = lambda image: regions(image, "deep")  # noqa: E731
        yield row("BSDS, deep", small[:4], ours, "the forward pass alone", forward_pass())


def forward_pass() -> Callable:
    """The network alone, on an input of the size that a BSDS image is scaled to."""
    import torch
    from transformers import AutoModel

    from segmenter.features.deep import MODEL

    network, pixels = AutoModel.from_pretrained(MODEL), torch.randn(1, 3, 406, 616)
    return torch.inference_mode()(lambda image: network(pixels))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", default="slic,small,large,deep", help="the parts to run")
    arguments = parser.parse_args()
    parts = arguments.only.split(",")
    if "slic" in parts:
        header = [
            f"SLIC, {COUNT} asked for",
            "ms a Kodak image",
            "superpixels, BSDS",
            "purity, BSDS",
        ]
        print_table(header, slic_rows(arguments.data))
    header = ["Images", "regions, ms", "Against", "ms", "our time as a share of that"]
    print_table(header, speed_rows(arguments.data, parts))


if __name__ == "__main__":
    main()
