"""Choosing the palette: k-means on the histogram, with the colours that people would miss."""

import numpy as np

from ..cluster.centres.kmeans import KMeans
from ..cluster.centres.starts import thin_out
from ..cluster.means import cluster_means
from ..cluster.nearest import nearest_centres
from ..errors import SegmenterError
from .histogram import Histogram
from .mapping import nearest_entries
from .space import CLEAR, LEAST_OPAQUE, to_colours, to_points

# Tuned for SSIMULACRA2 and CIEDE2000 on photographs, icons and screens outside the benchmarks.
_BUSY_WEIGHT = 0.18  # of a pixel on an edge or in texture, against one in a smooth area
_COUNT_POWER = 0.85  # below 1, common colours get fewer entries: their noise would cost bytes
_STEPS = 5
_FEW_POINTS = 2.5  # to an entry; up to here, merging the colours is as good as k-means, and quicker
_LARGE_FLAT_SHARE = 0.02  # of the picture: always exact
_FLAT_SNAP = 0.3  # of an entry's pixels: exact too
_OPAQUE_SNAP = 0.2  # of an entry's weight: the entry becomes opaque
_RARE_DISTANCE, _RARE_RATIO, _RARE_PIXELS = 0.2, 5, 6

_PIN_WEIGHT = 10  # times the whole picture's
_FEW_ENTRIES = 8


def design_palette(
    histogram: Histogram, count: int, locked: np.ndarray, *, dithered: bool = False
) -> np.ndarray:
    """At most `count` distinct packed colours, `locked` among them."""
    pinned = _pinned(histogram, count, locked)
    if len(every := np.union1d(histogram.colours[: count + 1], pinned)) <= count:
        return every
    if dithered and len(pinned) + 2 <= count <= _FEW_ENTRIES:
        pinned = np.append(pinned, np.setdiff1d(_ramp_ends(histogram), pinned))
    weights = (histogram.smooth_counts + _BUSY_WEIGHT * histogram.counts) ** _COUNT_POWER
    centres = _cluster(histogram, weights, pinned, count)
    palette, labels, distances = _settle(histogram, weights, centres, pinned)
    rare = _rare_colours(histogram, distances, (count - len(pinned) + 3) // 8)
    if len(rare):
        pinned = np.append(pinned, rare)
        centres = _cluster(histogram, weights, pinned, count)
        palette, labels, distances = _settle(histogram, weights, centres, pinned)
    return np.unique(_snap_to_flat(histogram, palette, labels, pinned))


def fewest_colours(histogram: Histogram, locked: np.ndarray) -> int:
    """The smallest palette that holds the locked colours and keeps clear and opaque pixels so."""
    needs_clear = histogram.colours.min() == CLEAR and CLEAR not in locked
    needs_opaque = histogram.colours.max() >= LEAST_OPAQUE > locked.max(initial=CLEAR)
    return max(2, len(locked) + int(needs_clear) + int(needs_opaque))


def mean_error(histogram: Histogram, palette: np.ndarray) -> float:
    """The mean squared distance from a visible pixel to its nearest entry."""
    _, distances = nearest_entries(histogram.colours, histogram.points, palette, to_points(palette))
    visible = histogram.counts * (histogram.colours != CLEAR)
    return float((distances * visible).sum() / max(visible.sum(), 1))


def _pinned(histogram: Histogram, count: int, locked: np.ndarray) -> np.ndarray:
    """The colours that must be exact: locked ones, clear, and those of large flat areas."""
    if fewest_colours(histogram, locked) > count:
        raise SegmenterError(
            "the locked colours leave no entry for clear or opaque pixels; allow more colours"
        )
    pinned = list(dict.fromkeys([*locked, *histogram.colours[histogram.colours == CLEAR]]))
    large = histogram.flat_counts >= _LARGE_FLAT_SHARE * histogram.counts.sum()
    flat = [colour for colour in histogram.flat_colours[large] if colour not in pinned]
    return np.array(pinned + flat[: (count - len(pinned)) // 2], np.uint32)


def _ramp_ends(histogram: Histogram) -> np.ndarray:
    """The two ends of a picture that is one ramp, such as a grey one; else nothing.

    Dithering cannot mix what lies beyond the outermost entries, and k-means puts those well inside.
    """
    visible = histogram.colours != CLEAR
    points, counts = histogram.points[visible], histogram.counts[visible]
    variances, axes = np.linalg.eigh(np.cov(points.T, aweights=counts, ddof=0))
    if variances[-1] < 0.98 * variances.sum():
        return histogram.colours[:0]
    order = np.argsort(points @ axes[:, -1], kind="stable")
    cumulative = np.cumsum(counts[order])
    ends = order[cumulative.searchsorted(np.array([0.003, 0.997]) * cumulative[-1])]
    colours = histogram.colours[visible][ends]
    return colours[colours >= LEAST_OPAQUE]


def _cluster(
    histogram: Histogram, weights: np.ndarray, pinned: np.ndarray, count: int
) -> np.ndarray:
    """Centres. A pinned colour is a point so heavy that a centre comes to rest on it."""
    points = np.vstack([histogram.points, to_points(pinned)])
    count = min(count, len(points))
    weights = np.append(weights, np.full(len(pinned), _PIN_WEIGHT * weights.sum()))
    if len(points) <= _FEW_POINTS * count:
        return thin_out(points, weights, count)
    kmeans = KMeans(count, init="split", max_iter=_STEPS, tol=0)
    return kmeans.fit(points, sample_weight=weights).cluster_centers_


def _settle(
    histogram: Histogram, weights: np.ndarray, centres: np.ndarray, pinned: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Round centres to a palette, the pinned colours first; and give labels and distances."""
    for point in to_points(pinned):
        centres = np.delete(centres, np.square(centres - point).sum(axis=1).argmin(), axis=0)
    palette = np.append(pinned, to_colours(centres))
    colours, points = histogram.colours, histogram.points
    opaque = colours >= LEAST_OPAQUE
    labels, distances = nearest_centres(points, to_points(palette))
    # Opaque pixels may take only opaque entries, which k-means did not know.
    for _ in range(0 if opaque.all() and palette.min() >= LEAST_OPAQUE else 2):
        means, masses = cluster_means(points, weights, labels, len(palette))
        share = np.bincount(labels, weights * opaque, len(palette)) / np.maximum(masses, 1e-9)
        free = (np.arange(len(palette)) >= len(pinned)) & (masses > 0)
        snap = free & (share >= min(_OPAQUE_SNAP, share[free].max(initial=1e-9)))
        palette[free] = to_colours(means[free])
        palette[snap] |= LEAST_OPAQUE
        if palette.max() < LEAST_OPAQUE and opaque.any():
            palette[-1] = colours[(weights * opaque).argmax()]
        labels, distances = nearest_entries(colours, points, palette, to_points(palette))
    return palette, labels, distances


def _rare_colours(histogram: Histogram, distances: np.ndarray, most: int) -> np.ndarray:
    """Colours of small patches that lie far from every entry, though they add little error."""
    if distances.max() <= _RARE_DISTANCE**2:
        return histogram.colours[:0]
    typical = np.average(distances, weights=histogram.counts)
    limit = max(_RARE_DISTANCE**2, _RARE_RATIO**2 * typical)
    far = (distances > limit) & (histogram.colours >= LEAST_OPAQUE)
    points, counts, distances = histogram.points[far], histogram.counts[far], distances[far]
    rare: list[np.ndarray] = []
    while len(points) and len(rare) < most:
        near = np.square(points - points[distances.argmax()]).sum(axis=1) < limit / 4
        if counts[near].sum() >= _RARE_PIXELS:
            rare.append(np.average(points[near], axis=0, weights=counts[near]))
            near = np.square(points - rare[-1]).sum(axis=1) < limit
        points, counts, distances = points[~near], counts[~near], distances[~near]
    return to_colours(np.reshape(rare, (-1, 4)))


def _snap_to_flat(
    histogram: Histogram, palette: np.ndarray, labels: np.ndarray, pinned: np.ndarray
) -> np.ndarray:
    """Give an entry the exact colour of a flat area that makes up much of its pixels."""
    flat = histogram.flat_colours[: 4 * len(palette)]
    if len(flat) == 0:
        return palette
    entries, _ = nearest_entries(flat, to_points(flat), palette, to_points(palette))
    entries, largest = np.unique(entries, return_index=True)
    masses = np.bincount(labels, histogram.counts, len(palette))
    snap = histogram.flat_counts[largest] >= _FLAT_SNAP * masses[entries]
    snap &= (entries >= len(pinned)) & (
        (flat[largest] >= LEAST_OPAQUE) | (palette[entries] < LEAST_OPAQUE)
    )
    palette[entries[snap]] = flat[largest[snap]]
    return palette
