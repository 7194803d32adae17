"""Tidying a label image. Ids start at 1; pixels with id 0 never change and never vote."""

import math

import numpy as np

from ..features.adjacency import connected_pieces
from ..image.model import strip_height
from ..jit import kernel
from ..progress import checkpoint
from ..threads import map_chunks
from .measure import measure_roughly

_WIDEST_VOTE = 4  # samples on either side; a larger radius spreads them out
_TOLERANCE = 12.0  # a neighbour this many within-class variances away has a quarter of a vote
_UNSEEN, _QUEUED, _SETTLED = 0, 1, 2


def smooth_labels(labels: np.ndarray, guide: np.ndarray, radius: int) -> np.ndarray:
    """Give each pixel the id that wins a vote within `radius`.

    Neighbours that look like the pixel in `guide` count most, so speckle goes while corners and
    thin lines stay. "Like" is measured against the spread within the classes.
    """
    labels = np.require(labels, requirements=["C", "W"])
    guide = np.require(guide, requirements=["C", "W"]).reshape(*labels.shape, -1)
    count = int(labels.max())
    if radius < 1 or count < 2:
        return labels
    classes = measure_roughly(labels, guide, count)
    variance = np.nansum(classes.spread**2 * classes.share[:, None], axis=0)
    scale = 1 / (_TOLERANCE * len(variance) * np.maximum(variance, 1e-60))
    places = np.unique(np.rint(np.linspace(-radius, radius, 2 * _WIDEST_VOTE + 1)).astype(np.int64))
    smoothed = labels.copy()

    def vote(top: int, bottom: int) -> None:
        scratch = np.empty(labels.shape[1], np.int32), np.zeros(count + 1)
        _vote(labels, guide, scale, places, top, bottom, *scratch, smoothed)

    map_chunks(vote, len(labels), max(1, strip_height(labels.shape[1]) // 8))
    return smoothed


@kernel(fastmath=True)
def _vote(
    labels: np.ndarray,
    guide: np.ndarray,
    scale: np.ndarray,
    places: np.ndarray,
    top: int,
    bottom: int,
    differing: np.ndarray,
    votes: np.ndarray,
    smoothed: np.ndarray,
) -> None:
    height, width, channels = guide.shape
    for y in range(top, bottom):
        # Most pixels have a safe majority, which a count over whole rows finds quickly.
        for x in range(width):
            differing[x] = 0
        for down in places:
            for right in places:
                if 0 <= y + down < height and -width < right < width:
                    for x in range(np.uint64(max(-right, 0)), np.uint64(min(width - right, width))):
                        differing[x] += labels[y + down, x + np.uint64(right)] != labels[y, x]
        for x in range(width):
            if differing[x] < 2 or labels[y, x] == 0:  # one neighbour cannot outvote the pixel
                continue
            winner = labels[y, x]
            for clearing in range(2):
                for down in places:
                    for right in places:
                        if not (0 <= y + down < height and 0 <= x + right < width):
                            continue
                        row, column = np.uint64(y + down), np.uint64(x + right)
                        label = labels[row, column]
                        if clearing:
                            votes[label] = 0
                        elif label:
                            gap = 1.0
                            for c in range(channels):
                                change = np.float64(guide[row, column, c]) - guide[y, x, c]
                                gap += change * change * scale[c]
                            votes[label] += 1 / (gap * gap)
                            if votes[label] > votes[winner]:
                                winner = label
                if not clearing and votes[winner] > votes[labels[y, x]]:
                    smoothed[y, x] = winner


def remove_small_regions(labels: np.ndarray, min_size: int) -> np.ndarray:
    """Give each connected region of fewer than `min_size` pixels the id that borders it most.

    A region that touches only left-out pixels stays.
    """
    cleaned = np.array(labels, order="C")
    height, width = cleaned.shape
    votes, queue = np.zeros(int(cleaned.max()) + 1, np.int64), np.empty(cleaned.size, np.int32)
    # Specks go first, so that they do not decide the fate of larger regions.
    for size in sorted({math.isqrt(min_size), min_size} - {0, 1}):
        states = np.zeros(cleaned.size, np.uint8)
        for top in range(0, height, strip_height(width)):
            checkpoint()
            span = top * width, min(top + strip_height(width), height) * width
            _absorb_small(cleaned.ravel(), width, size, *span, states, queue, votes)
    return cleaned


@kernel(inner=True)
def _beside(pixel: int, side: int, width: int, size: int) -> int:
    """The pixel to the left, right, above or below; -1 outside the image."""
    if side < 2:
        return pixel + 2 * side - 1 if 0 <= pixel % width + 2 * side - 1 < width else -1
    other = pixel - width if side == 2 else pixel + width
    return other if 0 <= other < size else -1


@kernel(counted=False)
def _absorb_small(
    labels: np.ndarray,
    width: int,
    min_size: int,
    start: int,
    stop: int,
    states: np.ndarray,
    queue: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Flood from each pixel until its region proves large. A settled pixel never changes again."""
    for seed in range(start, stop):
        label = labels[seed]
        if states[seed] or label == 0 or (seed >= width and labels[seed - width] == label):
            states[seed] = _SETTLED
            continue
        queue[0], states[seed] = seed, _QUEUED
        size, head, large = 1, 0, False
        while True:
            while head < size and not large:
                for side in range(4):
                    other = _beside(queue[head], side, width, len(labels))
                    if other >= 0 and labels[other] == label:
                        if states[other] == _UNSEEN:
                            queue[size], states[other] = other, _QUEUED
                            size += 1
                        large |= states[other] == _SETTLED or size >= min_size
                head += 1
            if large:
                break
            winner = np.int64(0)
            for clearing in range(2):
                for i in range(size):
                    for side in range(4):
                        other = _beside(queue[i], side, width, len(labels))
                        if other >= 0 and labels[other] != label and labels[other] != 0:
                            votes[labels[other]] = 0 if clearing else votes[labels[other]] + 1
                            if not clearing and votes[labels[other]] > votes[winner]:
                                winner = np.int64(labels[other])
            if winner == 0:
                break
            for i in range(size):
                labels[queue[i]] = winner
            label, head = labels[seed], 0
        for i in range(size):
            states[queue[i]] = _SETTLED


def connected_regions(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An int32 id from 1 for each region of side-sharing equal labels, and each one's label."""
    regions, owners = connected_pieces(np.subtract(labels, 1, dtype=np.int32))
    regions += 1
    return regions, owners + 1
