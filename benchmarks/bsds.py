"""Every segmentation method against the people of BSDS500, beside the peers.

Each method runs at several scales. ODS is the score at the best single scale for the whole set;
"default" is the covering, and the time from an array to labels, with no options. The peers are
scikit-image's Felzenszwalb and normalized cut, and scikit-learn's k-means on colour and position.

    python -m benchmarks.bsds DATA --only regions,felzenszwalb --images 20 --split train
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import segmenter
from segmenter.metrics.agreement import Agreement, best_scale_scores, pooled_scores
from segmenter.metrics.truth import read_mat
from segmenter.segmentation.registry import get_method, method_names

from .harness import argument_parser, print_table

COUNTS = (2, 3, 4, 6, 9, 14)
DETAILS = tuple(np.linspace(0.2, 0.7, 16))

Segmenter = Callable[[np.ndarray], Iterator[np.ndarray]]
"""Yields an RGB image's labels with the default settings, and then at each other scale."""


class Photo(NamedTuple):
    name: str
    pixels: np.ndarray
    truths: list[np.ndarray]


def photos(data: Path, split: str, count: int | None = None) -> Iterator[Photo]:
    """`count` images spread over a split, or all of them."""
    paths = sorted((data / "bsds" / "images" / split).glob("*.jpg"))
    for path in paths[:: max(len(paths) // (count or len(paths)), 1)][:count]:
        truths = read_mat(data / "bsds" / "truth" / split / f"{path.stem}.mat")
        yield Photo(path.stem, segmenter.read_image(path).pixels, truths)


def ours(method: str, scales: Sequence[dict] | None = None, **settings: Any) -> Segmenter:
    if scales is None and method == "regions":
        scales = [{"detail": detail} for detail in DETAILS]
    elif scales is None and get_method(method).k is None:
        scales = [{"detail": detail} for detail in (0.1, 0.3, 0.5, 0.7)]
    elif scales is None:
        scales = [{"k": count} for count in COUNTS]

    def run(image: np.ndarray) -> Iterator[np.ndarray]:
        result = segmenter.segment(image, method=method, **settings)
        yield result.labels
        for scale in scales:
            yield result.revise(**scale).labels

    return run


def felzenszwalb(image: np.ndarray) -> Iterator[np.ndarray]:
    from skimage import segmentation

    for scale in (500, 300, 750):  # with the best of nine settings on training images
        yield segmentation.felzenszwalb(image, scale=scale, sigma=1.2, min_size=1000)


def sklearn_kmeans(image: np.ndarray) -> Iterator[np.ndarray]:
    from skimage.color import rgb2lab
    from sklearn.cluster import KMeans

    places = np.moveaxis(np.indices(image.shape[:2]), 0, 2) * 100 / max(image.shape)
    points = np.dstack([rgb2lab(image), places]).reshape(-1, 5).astype(np.float32)
    for count in (5, 2, 3, 9):
        yield KMeans(count, random_state=0).fit_predict(points).reshape(image.shape[:2])


def normalized_cut(image: np.ndarray) -> Iterator[np.ndarray]:
    from skimage import graph, segmentation

    cells = segmentation.slic(image, n_segments=400, compactness=30)
    yield graph.cut_normalized(cells, graph.rag_mean_color(image, cells, mode="similarity"), rng=0)


PEERS = {"felzenszwalb": felzenszwalb, "sklearn-kmeans": sklearn_kmeans, "ncut": normalized_cut}
SLOW = ("deep", "ncut")
TITLES = {
    "deep": "regions, deep features",
    "felzenszwalb": "scikit-image Felzenszwalb",
    "sklearn-kmeans": "scikit-learn k-means",
    "ncut": "scikit-image normalized cut, one scale",
}


def score(run: Segmenter, images: Sequence[Photo]) -> list[float]:
    """ODS covering, PRI and VI; then the default's covering and its milliseconds an image."""
    next(run(images[0].pixels))  # load kernels and libraries
    seconds, scored = [], []
    for _, image, truths in images:
        start = time.perf_counter()
        results = run(image)
        first = next(results)
        seconds.append(time.perf_counter() - start)
        scored.append([Agreement.of(truths, labels) for labels in (first, *results)])
    best = best_scale_scores(scored)
    default = pooled_scores([scales[0] for scales in scored])
    ods = best["covering"], best["rand"], best["variation_of_information"]
    return [*ods, default["covering"], 1e3 * float(np.mean(seconds))]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", help=f"methods and peers, with commas; {SLOW} run only if named")
    parser.add_argument("--images", type=int, help="how many images to use")
    parser.add_argument("--split", default="val", choices=("train", "val"))
    parser.add_argument("--settings", type=json.loads, default={}, help="our options, as JSON")
    parser.add_argument("--scales", type=json.loads, help='our scales, as in [{"k": 3}, {"k": 6}]')
    arguments = parser.parse_args()

    def find(name: str) -> Segmenter:
        if name == "deep":
            return ours("regions", arguments.scales, features="deep", **arguments.settings)
        return PEERS.get(name) or ours(name, arguments.scales, **arguments.settings)

    usual = [name for name in (*method_names(), *PEERS) if name not in SLOW]
    names = arguments.only.split(",") if arguments.only else usual
    images = list(photos(arguments.data, arguments.split, arguments.images))
    print(f"BSDS500 {arguments.split}, {len(images)} images\n")
    print_table(
        ["Method", "covering", "PRI", "VI, bits", "covering, default", "ms an image"],
        ([TITLES.get(name, name), *score(find(name), images)] for name in names),
    )


if __name__ == "__main__":
    main()
