"""Finding the connected regions of a label image, and removing small ones. 0 takes no part."""

import math

import numpy as np

from ..features.adjacency import connected_pieces
from ..image.model import strip_height
from ..jit import kernel
from ..progress import checkpoint

_UNSEEN, _QUEUED, _SETTLED = 0, 1, 2
_RUN = 32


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
    seed = start - 1
    while (seed := seed + 1) < stop:
        if seed % _RUN == 0 and width <= seed <= stop - _RUN:
            # Most runs only continue the regions above them, which a vector shows at once.
            run, above, marks, changes = labels[seed:], labels[seed - width :], states[seed:], 0
            for i in range(_RUN):
                changes += run[i] != above[i]
            if changes == 0:
                for i in range(_RUN):
                    marks[i] = _SETTLED
                seed += _RUN - 1
                continue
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
