"""Edge-aware smoothing of a label image. Ids start at 1; 0 never changes and never votes."""

import numpy as np

from ..image.model import strip_height
from ..jit import kernel, simd
from ..threads import map_chunks
from .measure import measure_roughly

_WIDEST_VOTE = 4  # samples on either side; a larger radius spreads them out
_TOLERANCE = 12.0  # a neighbour this many within-class variances away has a quarter of a vote
_NO_ID = 1 << 30


def smooth_labels(labels: np.ndarray, guide: np.ndarray, radius: int) -> np.ndarray:
    """Give each pixel the id that wins a vote within `radius`.

    Neighbours that look like the pixel in `guide` count most, so speckle goes while corners and
    thin lines stay. "Like" is measured against the spread within the classes.
    """
    count = int(labels.max())
    if radius < 1 or count < 2:
        return labels
    height, width = labels.shape
    guide = guide.reshape(height, width, -1)
    classes = measure_roughly(labels, guide, count)
    variance = np.nansum(classes.spread**2 * classes.share[:, None], axis=0)
    scale = (np.maximum(_TOLERANCE * len(variance) * variance, 1e-60) ** -0.5).astype(np.float32)
    places = np.unique(np.rint(np.linspace(-radius, radius, 2 * _WIDEST_VOTE + 1)).astype(np.int64))
    stride = width + 2 * radius + simd.LANES
    offsets = (places[:, None] * stride + places).ravel()
    smoothed = np.empty(labels.shape, labels.dtype)

    def smooth(top: int, bottom: int) -> None:
        # With a margin of id 0, every pixel has all its neighbours at the same offsets.
        ids = np.zeros((bottom - top + 2 * radius + 1, stride), np.int32)
        planes = np.zeros((len(scale), *ids.shape), np.float32)
        first, last = max(top - radius, 0), min(bottom + radius, height)
        inside = np.s_[..., first - top + radius : last - top + radius, radius : radius + width]
        ids[inside], planes[inside] = labels[first:last], np.moveaxis(guide[first:last], 2, 0)
        winners = np.empty((bottom - top, stride), np.int32)
        _vote(ids, planes, scale, offsets, np.empty((len(offsets), simd.LANES), "f4"), winners)
        smoothed[top:bottom] = winners[:, :width]

    map_chunks(smooth, height, max(strip_height(width) // 4, 4 * radius))
    return smoothed


@kernel(fastmath=True, counted=False)
def _vote(
    ids: np.ndarray,
    planes: np.ndarray,
    scale: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    winners: np.ndarray,
) -> None:
    for start in range(0, winners.size - simd.LANES + 1, simd.LANES):
        at = start + offsets[-1]
        own = simd.load(ids, at)
        lowest = highest = own
        for offset in offsets:
            other = simd.load(ids, at + offset)
            lowest, highest = simd.minimum(lowest, other), simd.maximum(highest, other)
        if not simd.bits(lowest != highest):
            simd.store(winners, start, own)
            continue
        most = simd.splat(0.0)
        for i in range(len(offsets)):
            gap = simd.splat(1.0)
            for c in range(len(scale)):
                here = c * ids.size + at
                change = (simd.load(planes, here + offsets[i]) - simd.load(planes, here)) * scale[c]
                gap = simd.fma(change, change, gap)
            gap = simd.minimum(gap, 1e9)  # or the weight would be subnormal, which is slow
            weight = 1.0 / (gap * gap)
            simd.store(weights, i * simd.LANES, weight)
            most += simd.where(simd.load(ids, at + offsets[i]) == own, weight, 0.0)
        # Each lane goes through the ids around it in rising order, so the cost does not grow with
        # the number of classes.
        winner, candidate = own, lowest
        while simd.bits(candidate != _NO_ID):
            votes, following = simd.splat(0.0), simd.splat(_NO_ID)
            for i in range(len(offsets)):
                other = simd.load(ids, at + offsets[i])
                votes += simd.where(other == candidate, simd.load(weights, i * simd.LANES), 0.0)
                following = simd.minimum(following, simd.where(other > candidate, other, _NO_ID))
            votes = simd.where(candidate > 0, votes, 0.0)
            winner, most = simd.where(votes > most, candidate, winner), simd.maximum(votes, most)
            candidate = following
        simd.store(winners, start, simd.where(own > 0, winner, 0))
