"""Mean shift (Comaniciu and Meer, 2002): clusters around the peaks of the density."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...errors import SegmenterError, UsageError
from ...jit import kernel, simd
from ...jit.simd import LANES
from ...metrics.points import as_points, as_weights
from ...progress import checkpoint
from ...threads import map_chunks
from ..base import Clusterer
from ..copies import distinct_rows
from ..nearest import nearest_centres
from ..neighbours import QUERY_CHUNK, KDTree, descend, look, new_stack, reach_of, start_walk
from ..parameters import Seed, as_generator, require_choice, require_count, require_positive

_GAUSSIAN_RADIUS = 4.0  # in bandwidths; the kernel is 0.0003 there
_SETTLED = 1e-3  # the step, in bandwidths, at which a climb ends
_BANDWIDTH_SAMPLE = 5000


def estimate_bandwidth(
    X: ArrayLike,
    *,
    quantile: float = 0.3,
    n_samples: int | None = None,
    random_state: Seed = 0,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean radius at which a point's neighbourhood holds `quantile` of the weight.

    Of more than `n_samples` points (by default 5,000), that many are drawn at random.
    """
    points = as_points(X, np.float64)
    weights = as_weights(sample_weight, len(points))
    if require_positive("quantile", quantile) > 1:
        raise UsageError(f"quantile must be at most 1, not {quantile}")
    limit = _BANDWIDTH_SAMPLE if n_samples is None else require_count("n_samples", n_samples)
    if len(points) > limit:
        random = as_generator(random_state)
        points, weights = random.choice(points, limit, p=weights / weights.sum()), np.ones(limit)
    need = quantile * weights.sum()
    if (weights == weights.round()).all():
        need = max(int(need), 1)
    radii = np.sqrt(KDTree.build(points).core_squares(need, weights))
    return float(np.average(radii, weights=weights))


@dataclass(eq=False)
class MeanShift(Clusterer):
    """Seeds climb to the peaks of the density, and each point joins the nearest peak.

    `bandwidth` is the radius of the "flat" `kernel` or the deviation of the "gaussian" one; by
    default it is `estimate_bandwidth`, halved for the Gaussian. A peak within one bandwidth of a
    higher one is dropped. The seeds are the points, or with `bin_seeding`, which is much quicker,
    the centres of the lattice cells that hold a weight of `min_bin_freq`. Without `cluster_all`,
    points further than a bandwidth from every peak are noise.

    Fitting sets `labels_`, `cluster_centers_` (highest first), `bandwidth_` and `n_iter_`.
    """

    bandwidth: float | None = None
    seeds: ArrayLike | None = None
    bin_seeding: bool = False
    min_bin_freq: float = 1
    cluster_all: bool = True
    max_iter: int = 300
    kernel: str = "flat"

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        points = as_points(X, np.float64)
        weights = as_weights(sample_weight, len(points))
        gaussian = require_choice("kernel", self.kernel, ("flat", "gaussian")) == "gaussian"
        steps = require_count("max_iter", self.max_iter, 0) + 1
        if self.bandwidth is None:
            self.bandwidth_ = estimate_bandwidth(points, sample_weight=weights) / (1 + gaussian)
        else:
            self.bandwidth_ = require_positive("bandwidth", self.bandwidth)

        seeds = self._seeds(points, weights)
        ascent = climb(KDTree.build(points), weights, seeds, self.bandwidth_, gaussian, steps)
        if not ascent.heights.any():
            raise SegmenterError("no seed has a point within the bandwidth; use a larger bandwidth")
        self.n_iter_ = int(ascent.steps.max()) - 1
        self.cluster_centers_ = _highest_peaks(ascent, self.bandwidth_)
        self.labels_ = self.predict(points)
        if not self.cluster_all:
            distances = np.linalg.norm(points - self.cluster_centers_[self.labels_], axis=1)
            self.labels_[distances > self.bandwidth_] = -1

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The nearest peak to each row of `X`."""
        centres = self.cluster_centers_
        # The search is in float32, so bring the numbers near 1.
        origin, unit = centres[0], np.ptp(centres, axis=0).max() or 1.0
        points = as_points(X, np.float64, len(origin)) - origin
        points /= unit
        return nearest_centres(as_points(points), as_points((centres - origin) / unit))[0]

    def _seeds(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.seeds is not None:
            return as_points(self.seeds, np.float64, points.shape[1])
        if not weights.all():
            points, weights = points[weights > 0], weights[weights > 0]
        distinct = distinct_rows(points)[0]
        if self.bin_seeding and self.bandwidth_ > 0:
            cells = np.rint(points / self.bandwidth_)
            firsts, places = distinct_rows(cells)
            full = firsts[np.bincount(places, weights) >= self.min_bin_freq]
            if 0 < len(full) < len(distinct):
                return cells[full] * self.bandwidth_
        return points[distinct]


class Ascent(NamedTuple):
    """Where each seed's climb ended."""

    peaks: np.ndarray
    heights: np.ndarray
    """The weight under the kernel there; 0 for a seed with no point in reach."""
    steps: np.ndarray


def climb(
    tree: KDTree,
    weights: np.ndarray,
    seeds: np.ndarray,
    bandwidth: float,
    gaussian: bool = False,
    steps: int = 300,
) -> Ascent:
    """Move each seed to the mean of the indexed points around it, until it settles."""
    ascent = Ascent(np.array(seeds, np.float64), np.zeros(len(seeds)), np.zeros(len(seeds), int))
    weights = tree.by_position(weights)
    reach = reach_of(bandwidth * (_GAUSSIAN_RADIUS if gaussian else 1))
    falloff = -0.5 / bandwidth**2 if gaussian and bandwidth else 0.0
    settings = reach, falloff, (_SETTLED * bandwidth) ** 2, steps

    def run(start: int, stop: int) -> None:
        scratch = new_stack(), np.empty((seeds.shape[1], LANES))
        _climb(tree, weights, *settings, start, stop, *scratch, ascent)

    map_chunks(run, len(seeds), min(max(1_000_000 // len(weights), 1), 128))
    return ascent


@kernel(counted=False)
def _climb(
    tree: KDTree,
    weights: np.ndarray,
    reach: float,
    falloff: float,
    settled: float,
    steps: int,
    start: int,
    stop: int,
    stack: np.ndarray,
    pulls: np.ndarray,
    ascent: Ascent,
) -> None:
    width = len(pulls)
    zeros = simd.to_doubles(simd.splat(0.0))
    for seed in range(start, stop):
        mean, moved = ascent.peaks[seed], np.inf
        while moved > settled and ascent.steps[seed] < steps:
            masses = zeros
            for axis in range(width):
                simd.store(pulls, axis * LANES, zeros)
            depth = start_walk(tree, 0, stack)
            while depth:
                depth -= 1
                block, squares, lanes = look(tree, mean, stack[depth], reach)
                if block >= tree.leaves:
                    depth = descend(tree, block, lanes, stack, depth)
                elif lanes:
                    mass = simd.load(weights, block * LANES)
                    if falloff:
                        mass *= simd.to_doubles(simd.exp(simd.to_singles(squares * falloff)))
                    mass = simd.where(squares < reach, mass, 0.0)
                    masses += mass
                    for axis in range(width):
                        offset = simd.load(tree.lows, (block * width + axis) * LANES) - mean[axis]
                        pull = simd.fma(mass, offset, simd.load(pulls, axis * LANES))
                        simd.store(pulls, axis * LANES, pull)
            height, moved = simd.total(masses), 0.0
            for axis in range(width if height else 0):
                shift = simd.total(simd.load(pulls, axis * LANES)) / height
                mean[axis] += shift
                moved += shift * shift
            ascent.heights[seed] = height
            ascent.steps[seed] += 1


def _highest_peaks(ascent: Ascent, bandwidth: float) -> np.ndarray:
    """The peaks from the highest down, without those within `bandwidth` of one already taken."""
    ranks = np.lexsort([*ascent.peaks.T[::-1], ascent.heights])[::-1]
    peaks = ascent.peaks[ranks[ascent.heights[ranks] > 0]]
    tree, kept = KDTree.build(peaks), np.ones(len(peaks), bool)
    for start in range(0, len(peaks), QUERY_CHUNK):
        checkpoint()
        stop = min(start + QUERY_CHUNK, len(peaks))
        _drop_near(tree, peaks, reach_of(bandwidth), start, stop, new_stack(), kept)
    return peaks[kept]


@kernel(counted=False)
def _drop_near(
    tree: KDTree,
    peaks: np.ndarray,
    reach: float,
    start: int,
    stop: int,
    stack: np.ndarray,
    kept: np.ndarray,
) -> None:
    for row in range(start, stop):
        depth = start_walk(tree, 0, stack) if kept[row] else 0
        while depth:
            depth -= 1
            block, _, lanes = look(tree, peaks[row], stack[depth], reach)
            if block >= tree.leaves:
                depth = descend(tree, block, lanes, stack, depth)
                continue
            while lanes:
                other = tree.order[block * LANES + simd.lowest_bit(lanes)]
                kept[other] &= other <= row
                lanes &= lanes - 1
