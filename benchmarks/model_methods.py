"""Mixtures, linkages, exemplars, BIRCH and the silhouette beside their fastest peers.

Both sides get the same points: the Lab colour and position of a Kodak photo's pixels. Each side's
result is scored the same way, outside the timing.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import fastcluster
import kmedoids
import numpy as np
import sklearn.cluster
import sklearn.metrics
import sklearn.mixture
from scipy.spatial.distance import cdist

from segmenter import cluster, metrics

from .harness import argument_parser, best_time, photo_points, print_table


class Case(NamedTuple):
    count: int
    ours: Callable[[np.ndarray], Any]
    peer_name: str
    peer: Callable[[np.ndarray], Any]
    score_name: str
    score: Callable[[Any, np.ndarray], float]


def stripes(points: np.ndarray) -> np.ndarray:
    """Eight clusters to score: equal bands of lightness."""
    return points[:, 0].argsort().argsort() * 8 // len(points)


def faster_pam(points: np.ndarray) -> np.ndarray:
    matrix = sklearn.metrics.pairwise_distances(points.astype(np.float32))
    return kmedoids.fasterpam(matrix, 8, random_state=0).medoids


def linkage_case(linkage: str, peer: Callable[..., np.ndarray]) -> Case:
    return Case(
        10_000,
        lambda points: cluster.AgglomerativeClustering(linkage=linkage).fit(points).tree_.linkage,
        "fastcluster",
        partial(peer, method=linkage),
        "sum of heights",
        lambda merges, _: merges[:, 2].sum(),
    )


def same_class(count: int, module: Any, name: str, settings: dict, *scoring: Any) -> Case:
    ours, peer = (getattr(library, name)(**settings).fit for library in (cluster, module))
    return Case(count, ours, "scikit-learn", peer, *scoring)


CASES = {
    "gmm": same_class(
        393_216,
        sklearn.mixture,
        "GaussianMixture",
        {"n_components": 8, "random_state": 0},
        "log-likelihood",
        lambda fit, points: fit.score(points),
    ),
    "birch": same_class(
        393_216,
        sklearn.cluster,
        "Birch",
        {"threshold": 4, "n_clusters": 8},
        "squared error a point",
        lambda fit, points: metrics.squared_error(points, fit.labels_) / len(points),
    ),
    "silhouette": Case(
        20_000,
        lambda points: metrics.silhouette_score(points, stripes(points)),
        "scikit-learn",
        lambda points: sklearn.metrics.silhouette_score(points, stripes(points)),
        "silhouette",
        lambda score, _: score,
    ),
    "affinity": same_class(
        2000,
        sklearn.cluster,
        "AffinityPropagation",
        {"damping": 0.8, "random_state": 0},
        "squared error a point",
        lambda fit, points: cdist(points, fit.cluster_centers_, "sqeuclidean").min(axis=1).mean(),
    ),
    "ward": linkage_case("ward", fastcluster.linkage_vector),
    "average": linkage_case("average", fastcluster.linkage),
    "kmedoids": Case(
        5000,
        lambda points: cluster.KMedoids(8, random_state=0).fit(points).medoid_indices_,
        "FasterPAM, with its matrix",
        faster_pam,
        "distance a point",
        lambda medoids, points: cdist(points, points[medoids]).min(axis=1).mean(),
    ),
}


def rows(path: Path, names: list[str]) -> Iterator[list]:
    for name in names:
        case = CASES[name]
        points = photo_points(path, case.count)
        ours, our_result = best_time(partial(case.ours, points))
        theirs, their_result = best_time(partial(case.peer, points), 1 if case.count > 1e5 else 2)
        scores = (f"{case.score(result, points):.6g}" for result in (our_result, their_result))
        timing = [ours, case.peer_name, theirs, theirs / ours]
        yield [name, f"{case.count:,}", *timing, case.score_name, *scores]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--photo", type=int, default=23, help="which Kodak photo, from 1")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # the peers' remarks on convergence
    path = sorted((arguments.data / "kodak").glob("*.png"))[arguments.photo - 1]
    timing = ["Ours, s", "Peer", "Peer, s", "Times as fast"]
    print_table(
        ["Method", "Points", *timing, "Score", "Ours", "Peer's"], rows(path, arguments.only)
    )


if __name__ == "__main__":
    main()
