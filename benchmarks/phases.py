"""How far the measured shares of materials are from the truth, on drawn micrographs.

Each layout is drawn at three times the size, so that borders fall within pixels, and is then
blurred and given noise. The error of an image is that of its worst class, in percentage points.
"""

import io
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import PIL.Image
from scipy import ndimage

import segmenter

from .harness import argument_parser, print_table

SIDE, FINER = 320, 3
FULL = SIDE * FINER
Random = np.random.Generator


def field(random: Random, grain: float) -> np.ndarray:
    """Smooth noise, as its own quantiles."""
    values = ndimage.zoom(
        ndimage.gaussian_filter(random.normal(size=(SIDE, SIDE)), grain), FINER, order=1
    )
    return np.searchsorted(np.sort(values[::7, ::7], None), values) / values[::7, ::7].size


def blobs(random: Random, grain: float = 10, first: float = 0.4, last: float = 0.5) -> np.ndarray:
    return np.where(field(random, grain) < first, 0, 1 + (field(random, grain) < last))


def within(marks: np.ndarray, pixels: float) -> np.ndarray:
    return ndimage.distance_transform_edt(~marks) <= pixels * FINER


def coated(random: Random, width: float) -> np.ndarray:
    truth = blobs(random)
    return np.where((truth == 0) & within(truth == 2, width), 1, truth)


def discs(random: Random, radius: float, share: float) -> np.ndarray:
    return within(random.random((FULL, FULL)) < share / (np.pi * (radius * FINER) ** 2), radius)


def fibres(random: Random, width: float, count: int) -> np.ndarray:
    rows, columns = np.ogrid[:FULL, :FULL]
    found = np.zeros((FULL, FULL), bool)
    for angle, y, x in random.random((count, 3)) * (np.pi, FULL, FULL):
        found |= abs((rows - y) * np.cos(angle) + (columns - x) * np.sin(angle)) < width * FINER / 2
    return found


def layers(random: Random, widths: tuple[float, ...], order: tuple[int, ...]) -> np.ndarray:
    rows, columns = np.ogrid[:FULL, :FULL]
    depth = (0.95 * rows + 0.31 * columns) / FINER + 6 * field(random, 30)
    return np.array(order)[np.searchsorted(np.cumsum(widths), depth % sum(widths))]


def grains(random: Random, size: float, shares: tuple[float, ...]) -> np.ndarray:
    seeds = random.random((FULL, FULL)) < 1 / (size * FINER) ** 2
    nearest = ndimage.distance_transform_edt(~seeds, return_distances=False, return_indices=True)
    return random.choice(len(shares), seeds.shape, p=shares)[tuple(nearest)]


LAYOUTS: dict[str, Callable[[Random], np.ndarray]] = {
    "blobs": blobs,
    "fine blobs": lambda r: blobs(r, 3),
    "unequal blobs": lambda r: blobs(r, 8, 0.85, 0.6),
    "coating, 2 px": lambda r: coated(r, 2),
    "coating, 4 px": lambda r: coated(r, 4),
    "layers, 3 px": lambda r: layers(r, (14, 3, 12, 10, 9), (0, 1, 2, 0, 1)),
    "fibres, 4 px": lambda r: np.where(fibres(r, 4, 14), 2, fibres(r, 4, 14)),
    "particles, 8 px": lambda r: np.where(discs(r, 4, 0.1), 2, discs(r, 4, 0.1)),
    "pores, 6 px": lambda r: 1 - discs(r, 3, 0.06),
    "two unequal": lambda r: (field(r, 6) < 0.1) * 1,
    "four grains": lambda r: grains(r, 20, (0.4, 0.1, 0.2, 0.3)),
}
LEVELS = {
    "grey": (40, 135, 210, 90),
    "colour": ((70, 45, 30), (110, 115, 175), (220, 220, 215), (175, 130, 85)),
}
LUMA = np.array([0.21, 0.72, 0.07])
# The deviations of the blur and of the noise, and a further flaw.
CAMERAS = [
    *((0.0, 6, ""), (0.7, 14, ""), (1.2, 6, ""), (2.0, 10, "")),
    *((1.0, 6, "JPEG"), (1.0, 6, "uneven light"), (1.0, 6, "gamma")),
]
WAYS = {
    "kmeans": {"method": "kmeans"},
    "gmm": {"method": "gmm"},
    "kmeans --no-unmix": {"method": "kmeans", "unmix": False},
    "gmm --no-unmix": {"method": "gmm", "unmix": False},
}


def photograph(sharp: np.ndarray, blur: float, noise: float, flaw: str, random: Random):
    gamma = 2.2 if flaw == "gamma" else 1  # light mixes before it is encoded
    picture = (sharp**gamma).reshape(SIDE, FINER, SIDE, FINER, -1).mean(axis=(1, 3))
    picture = ndimage.gaussian_filter(picture, blur, axes=(0, 1)) ** (1 / gamma)
    if flaw == "uneven light":
        picture *= np.linspace(0.92, 1.08, SIDE)[:, None]
    picture += random.normal(0, noise, picture.shape)
    picture = picture.clip(0, 255).round().astype(np.uint8).squeeze()
    if flaw != "JPEG":
        return picture
    PIL.Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=85)
    return np.array(PIL.Image.open(file))


def errors(layout: Callable[[Random], np.ndarray]) -> Iterator[list[float]]:
    """For each picture of a layout, the error of each of the `WAYS`."""
    random = np.random.default_rng(1)
    truth = layout(random)
    k = int(truth.max()) + 1
    for levels, camera in product(LEVELS.values(), CAMERAS):
        levels = np.array(levels[:k], np.float32).reshape(k, -1)
        picture = photograph(levels[truth], *camera, random)
        order = np.argsort(np.square(levels) @ LUMA[: levels.shape[1]])  # as ids are: dark first
        shares = np.bincount(truth.ravel())[order] / truth.size
        results = (segmenter.segment(picture, k=k, **way) for way in WAYS.values())
        yield [100 * abs(result.measurements.share - shares).max() for result in results]


def main() -> None:
    argument_parser(__doc__).parse_args()
    found = {name: np.array(list(errors(layout))) for name, layout in LAYOUTS.items()}
    found["all"] = np.concatenate(list(found.values()))
    print("The median and the worst error, and the pictures that are within one point.\n")
    rows = (
        [name, *(f"{np.median(e):.1f}, {e.max():.1f}, {sum(e <= 1)}/{len(e)}" for e in table.T)]
        for name, table in found.items()
    )
    print_table(["layout", *WAYS], rows)


if __name__ == "__main__":
    main()
