"""Mean shift, DBSCAN, OPTICS, HDBSCAN and spectral clustering beside their fastest peers.

Both sides get the same points: the Lab colour and position of a Kodak photo's pixels. Agreement
is the adjusted Rand index between the two labellings.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import fast_hdbscan
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score

from segmenter import cluster

from .harness import argument_parser, best_time, photo_points, print_table

# A name, the number of points, the class, the settings of both sides, and those of the peer alone.
CASES: list[tuple[str, int, str, dict[str, Any], dict[str, Any]]] = [
    ("meanshift", 393_216, "MeanShift", {"bandwidth": 12, "bin_seeding": True}, {"n_jobs": -1}),
    ("dbscan", 100_000, "DBSCAN", {"eps": 2, "min_samples": 20}, {"n_jobs": -1}),
    ("optics", 10_000, "OPTICS", {"min_samples": 20}, {}),
    # fast_hdbscan does not count a point among its own neighbours.
    (
        "hdbscan",
        100_000,
        "HDBSCAN",
        {"min_cluster_size": 200, "min_samples": 21},
        {"min_samples": 20},
    ),
    (
        "spectral",
        20_000,
        "SpectralClustering",
        {"n_clusters": 8, "affinity": "nearest_neighbors", "random_state": 0},
        {"eigen_solver": "amg", "n_jobs": -1},
    ),
]


def rows(path: Path, only: list[str] | None) -> Iterator[list]:
    for name, count, kind, settings, peer_settings in CASES:
        if only and name not in only:
            continue
        points = photo_points(path, count)
        library = fast_hdbscan if name == "hdbscan" else sklearn.cluster
        peer = getattr(library, kind)(**settings | peer_settings)
        peer.fit(points[:: count // 1000])  # compiles it, or starts its workers
        ours, labels = best_time(partial(getattr(cluster, kind)(**settings).fit_predict, points))
        repeats = 1 if name in ("meanshift", "optics") else 2
        theirs, expected = best_time(partial(peer.fit_predict, points), repeats)
        agreement = adjusted_rand_score(expected, labels)
        source = library.__name__.split(".")[0]
        yield [kind, f"{count:,}", ours, source, theirs, theirs / ours, agreement]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=[case[0] for case in CASES])
    parser.add_argument("--photo", type=int, default=23, help="which Kodak photo, from 1")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # the peers' remarks on convergence
    path = sorted((arguments.data / "kodak").glob("*.png"))[arguments.photo - 1]
    header = ["Method", "Points", "Ours, s", "Peer", "Peer, s", "Times as fast", "Agreement"]
    print_table(header, rows(path, arguments.only))


if __name__ == "__main__":
    main()
