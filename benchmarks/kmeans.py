"""KMeans beside scikit-learn and faiss, on the same float32 points, each with its defaults."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import sklearn.cluster
from PIL import Image
from scipy.cluster.vq import vq
from skimage.color import rgb2lab

from segmenter.cluster import KMeans

from .harness import argument_parser, best_time, print_table


def point_sets(data: Path) -> Iterator[tuple[str, np.ndarray]]:
    photos = [np.asarray(Image.open(path)) for path in sorted((data / "kodak").glob("*.png"))]
    for number in 5, 23:
        photo = photos[number - 1]
        position = np.indices(photo.shape[:2]).transpose(1, 2, 0) * 0.05
        yield (
            f"Lab and position, photo {number}",
            np.dstack([rgb2lab(photo), position]).reshape(-1, 5),
        )
    for first in 1, 13:
        blocks = [
            photo.reshape(len(photo) // 4, 4, -1, 4, 3).swapaxes(1, 2).reshape(-1, 48)
            for photo in photos[first - 1 : first + 3]
        ]
        yield f"4 x 4 blocks, photos {first} to {first + 3}", np.vstack(blocks)


def ours(points: np.ndarray, k: int) -> np.ndarray:
    return KMeans(k, random_state=0).fit(points).cluster_centers_


def scikit_learn(points: np.ndarray, k: int) -> np.ndarray:
    return sklearn.cluster.KMeans(k, random_state=0).fit(points).cluster_centers_


def faiss_unsampled(points: np.ndarray, k: int) -> np.ndarray:
    model = faiss.Kmeans(points.shape[1], k, max_points_per_centroid=len(points))
    model.train(points)
    return model.centroids


def rows(data: Path) -> Iterator[list]:
    for name, wide in point_sets(data):
        points = np.ascontiguousarray(wide, np.float32)
        for k in 8, 256:
            seconds, inertias = [], []
            for fit in ours, scikit_learn, faiss_unsampled:
                slow = fit is scikit_learn and k > 8
                taken, centres = best_time(partial(fit, points, k), 1 if slow else 5)
                seconds.append(taken)
                inertias.append((vq(wide.astype(float), centres.astype(float))[1] ** 2).sum())
            cells = [
                f"{seconds[peer] / seconds[0]:.1f}x, {inertias[0] / inertias[peer] - 1:+.2%}"
                for peer in (1, 2)
            ]
            yield [name, "{:,} x {}".format(*points.shape), k, round(seconds[0] * 1e3), *cells]


if __name__ == "__main__":
    header = [
        "Points",
        "Size",
        "k",
        "ms",
        "Speed and inertia against scikit-learn",
        "against faiss",
    ]
    print_table(header, rows(argument_parser(__doc__).parse_args().data))
