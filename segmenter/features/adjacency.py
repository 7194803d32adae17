"""Which regions of a label image touch, where they touch, and what lies inside each."""

from dataclasses import dataclass

import numpy as np

from ..cluster.means import cluster_means
from ..cluster.tree import find_root
from ..jit import ZERO, kernel


@dataclass(frozen=True, eq=False)
class Adjacency:
    """The borders between regions. A crack is the side that two pixels share."""

    pairs: np.ndarray
    """(borders, 2) int32: the regions on either side, the lower number first."""
    cracks: np.ndarray
    """(cracks, 3) int32: the flat index of the pixel in each of those regions, then the border."""

    @property
    def lengths(self) -> np.ndarray:
        """The number of cracks along each border."""
        return np.bincount(self.cracks[:, 2], minlength=len(self.pairs))


def adjacency(labels: np.ndarray) -> Adjacency:
    """The borders of an (H, W) label image, between pixels sharing a side. -1 touches nothing."""
    labels = np.require(labels, np.int32, ["C", "W"])
    most = np.count_nonzero(labels[:, 1:] != labels[:, :-1])
    most += np.count_nonzero(labels[1:] != labels[:-1])
    pairs, cracks = np.empty((most, 2), np.int32), np.empty((most, 3), np.int32)
    latest = np.full(labels.max() + 1, -1, np.int32)
    earlier = np.empty(most, np.int32)
    pair_count, crack_count = _trace(
        labels.ravel(), labels.shape[1], pairs, cracks, latest, earlier
    )
    return Adjacency(pairs[:pair_count].copy(), cracks[:crack_count])


def connected_pieces(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split an (H, W) label image into pieces whose pixels connect by their sides.

    Returns each pixel's piece, int32 from 0 in reading order, and each piece's label. -1 stays.
    """
    labels = np.require(labels, np.int32, ["C", "W"])
    pieces = np.empty_like(labels)
    parents, owners = np.empty((2, labels.size), np.int32)  # only the start of each is touched
    count = _find_pieces(labels, pieces, parents, owners)
    return pieces, owners[:count].copy()


def region_means(labels: np.ndarray, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each region's mean of an (H, W, C) picture, (n, C), and its pixel count, (n,). Skips -1."""
    labels = np.require(labels, np.int32, ["C", "W"]).ravel()
    values = np.require(picture, np.float32, ["C", "W"]).reshape(len(labels), -1)
    return cluster_means(values, np.ones(len(labels)), labels, labels.max() + 1)


@kernel(inner=True)
def find_border(
    low: int, high: int, count: int, pairs: np.ndarray, latest: np.ndarray, earlier: np.ndarray
) -> int:
    """The row of `pairs` for two regions. If not among the first `count`, it is added.

    The borders of a region with lower ones form a list: `latest[region]`, then `earlier`.
    """
    border = latest[high]
    while border >= 0 and pairs[border, 0] != low:
        border = earlier[border]
    if border < 0:
        border = count
        pairs[border, 0], pairs[border, 1] = low, high
        earlier[border] = latest[high]
        latest[high] = border
    return border


@kernel(counted=False)
def _trace(
    labels: np.ndarray,
    width: int,
    pairs: np.ndarray,
    cracks: np.ndarray,
    latest: np.ndarray,
    earlier: np.ndarray,
) -> tuple[int, int]:
    pair_count = crack_count = ZERO
    for start in range(0, len(labels), width):
        for downwards in range(2):
            step = width if downwards else 1
            stop = min(start + width - 1 + downwards, len(labels) - step)
            for pixel in range(start, stop):
                if labels[pixel] == labels[pixel + step]:
                    continue
                first = pixel if labels[pixel] < labels[pixel + step] else pixel + step
                second = 2 * pixel + step - first
                low, high = labels[first], labels[second]
                if low < 0:
                    continue
                border = find_border(low, high, pair_count, pairs, latest, earlier)
                pair_count += border == pair_count
                cracks[crack_count, 0], cracks[crack_count, 1] = first, second
                cracks[crack_count, 2] = border
                crack_count += 1
    return int(pair_count), int(crack_count)


@kernel(counted=False)
def _find_pieces(
    clusters: np.ndarray, pieces: np.ndarray, parents: np.ndarray, owners: np.ndarray
) -> int:
    """Number the connected pieces and note each one's cluster in `owners`; return their count."""
    height, width = clusters.shape
    started = 0
    for y in range(height):
        x = 0
        while x < width:
            cluster, first, piece, above = clusters[y, x], x, -1, -1
            while x < width and clusters[y, x] == cluster:
                if y and clusters[y - 1, x] == cluster and pieces[y - 1, x] != above:
                    above = pieces[y - 1, x]
                    root = find_root(parents, np.int32(above))
                    if piece >= 0:
                        parents[max(root, piece)] = root = min(root, piece)
                    piece = root
                x += 1
            if piece < 0 and cluster >= 0:
                piece = parents[started] = started
                owners[piece] = cluster
                started += 1
            for column in range(first, x):
                pieces[y, column] = piece
    count = 0
    for piece in range(started):  # a parent comes before its children, so it has its number
        if parents[piece] == piece:
            parents[piece], owners[count] = count, owners[piece]
            count += 1
        else:
            parents[piece] = parents[parents[piece]]
    for y in range(height):
        for x in range(width):
            if pieces[y, x] >= 0:
                pieces[y, x] = parents[pieces[y, x]]
    return count
