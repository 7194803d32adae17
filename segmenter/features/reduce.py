"""From an image to a few thousand weighted points: colours, pixels, cells or superpixels."""

import math
from dataclasses import dataclass

import numpy as np

from .describe import Features
from .distinct import distinct_colours
from .lattice import lattice_cells, number_rows, pool
from .scaling import RawFeatures, Scaling, feature_columns, fit_scaling
from .scene import Scene

CELL_REDUCTIONS = ("grid", "superpixels")

# The most rows, and the most numbers, that are gathered before they are merged into points.
_SAMPLE_ROWS = 1 << 17
_SAMPLE_VALUES = 1 << 22
# In more dimensions than this, a lattice is either too coarse or merges nothing.
_LATTICE_DIMENSIONS = 8
_CELLS_A_REGION = 7


@dataclass(frozen=True, kw_only=True)
class Reduction:
    """How an image becomes points."""

    features: Features
    kind: str
    count: int
    """The most points, or about how many cells."""
    pca: int | None = None
    seed: int = 0
    deep_model: str | None = None
    share_deep: bool = True
    """Whether cells with no clear border between them share their deep features."""

    @property
    def by_cells(self) -> bool:
        return self.kind in CELL_REDUCTIONS


@dataclass(frozen=True, eq=False)
class Sample:
    """Raw features, and the pixels that each row stands for."""

    raw: RawFeatures
    weights: np.ndarray
    cells: np.ndarray | None = None
    """For grid cells and superpixels: the row of each pixel of the working picture, or -1."""


@dataclass(frozen=True, kw_only=True, eq=False)
class WeightedPoints:
    points: np.ndarray
    weights: np.ndarray
    scaling: Scaling
    tone: np.ndarray
    """The direction in which points grow brighter."""
    spacing: float = 0.0
    cells: np.ndarray | None = None
    deep: np.ndarray | None = None


def gather(scene: Scene, reduction: Reduction, rows: int | None = None) -> Sample:
    """The raw features of every cell, or of at most about `rows` colours or pixels."""
    features = reduction.features
    if reduction.by_cells:
        return _describe_cells(scene, reduction)
    if rows is None:
        affordable = _SAMPLE_VALUES // (scene.channels * features.tile**2)
        rows = max(min(_SAMPLE_ROWS, affordable), reduction.count)
    if reduction.kind == "colours" and features.names == ("colour",):
        distinct = distinct_colours(scene)
        if distinct is not None and len(distinct.values) <= rows:
            return Sample({"colour": features.colour(distinct.values)}, distinct.counts())
    pixels = _spread_pixels(scene, rows, reduction.seed)
    return Sample(features.at(scene, pixels), np.full(len(pixels), scene.pixel_count / len(pixels)))


def reduce(
    sample: Sample, reduction: Reduction, channels: int, scaling: Scaling | None = None
) -> WeightedPoints:
    """Scale a sample, by a scaling fitted to it unless one is given, and merge it into points."""
    features = reduction.features
    scaling = scaling or fit_scaling(features, sample.raw, sample.weights, reduction.pca)
    points, weights, spacing = scaling.apply(sample.raw), sample.weights, 0.0
    if sample.cells is None:
        if reduction.kind == "colours" and points.shape[1] <= _LATTICE_DIMENSIONS:
            groups, spacing = lattice_cells(points, reduction.count)
        else:
            if number_rows(points, reduction.count) is None:
                rows, weights = draw_rows(weights, reduction.count, reduction.seed)
                points = points[rows]
            groups, _ = lattice_cells(points, len(points))
        points, weights = pool(points, weights, groups)

    columns = feature_columns(sample.raw)
    first = next((name for name in features.names if name != "position"), "position")
    tone = np.zeros(columns[first].stop)
    tone[columns[first]] = features.tone(first, sample.raw[first].shape[1], channels)
    return WeightedPoints(
        points=points,
        weights=weights,
        scaling=scaling,
        tone=scaling.direction(tone),
        spacing=spacing,
        cells=sample.cells,
        deep=None if sample.cells is None else sample.raw.get("deep"),
    )


def draw_rows(weights: np.ndarray, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` rows, drawn in proportion to their weights, with weights standing for all."""
    if len(weights) <= count:
        return np.arange(len(weights)), weights
    running = np.cumsum(weights)
    places = _stratified(running[-1], count, seed)
    drawn = np.minimum(np.searchsorted(running, places), len(weights) - 1)
    rows, times = np.unique(drawn, return_counts=True)
    return rows, times * (running[-1] / count)


def _stratified(total: float, count: int, seed: int) -> np.ndarray:
    """One random place in each of `count` equal parts of the range from 0 to `total`."""
    return (np.arange(count) + np.random.default_rng(seed).random(count)) * (total / count)


def _spread_pixels(scene: Scene, count: int, seed: int) -> np.ndarray:
    """The flat indices of `count` used pixels, one at random from each equal run of them."""
    total = scene.pixel_count
    if total <= count:
        chosen = np.arange(total)
    else:
        chosen = np.minimum(_stratified(total, count, seed).astype(np.int64), total - 1)
    return chosen if scene.mask is None else np.flatnonzero(scene.mask)[chosen]


def _describe_cells(scene: Scene, reduction: Reduction) -> Sample:
    make = _grid if reduction.kind == "grid" else _superpixels
    cells = scene.cached((reduction.kind, reduction.count), lambda: make(scene, reduction.count))
    inside = cells >= 0
    members, anchors = cells[inside], scene.anchors[inside]
    weights = np.bincount(members) * (scene.pixel_count / len(members))
    # Wide blocks are described at every few pixels, and at least once in every cell.
    if (skip := reduction.features.tile**2) > 1:
        chosen = np.union1d(np.arange(0, len(members), skip), np.unique(members, True)[1])
        members, anchors = members[chosen], anchors[chosen]
    ones = np.ones(len(members))
    raw = {
        name: pool(values, ones, members)[0]
        for name, values in reduction.features.at(scene, anchors).items()
    }
    if "deep" in reduction.features.names:
        from .deep import pool_patches

        raw["deep"] = pool_patches(scene.patches(reduction.deep_model), cells)
        if reduction.share_deep:
            raw["deep"] = _share_within_regions(raw["deep"], weights, scene, cells)
    return Sample(raw, weights, cells)


def _share_within_regions(
    values: np.ndarray, weights: np.ndarray, scene: Scene, cells: np.ndarray
) -> np.ndarray:
    """A patch beside an object is described much as the object is, which would give it a halo."""
    from .evidence import gather_evidence
    from .linkage import merge_regions

    if len(values) < 2 * _CELLS_A_REGION:
        return values
    tree = merge_regions(gather_evidence(scene.picture, scene.picture_mask, cells))
    regions = tree.cut(len(values) // _CELLS_A_REGION)
    return pool(values, weights, regions)[0][regions]


def _superpixels(scene: Scene, count: int) -> np.ndarray:
    from .evidence import superpixels

    return superpixels(scene.picture, count, scene.picture_mask)


def _grid(scene: Scene, count: int) -> np.ndarray:
    inside = scene.anchors >= 0
    height, width = inside.shape
    side = math.ceil(math.sqrt(np.count_nonzero(inside) / count))
    squares = np.arange(height)[:, None] // side * -(-width // side) + np.arange(width) // side
    numbers = np.cumsum(np.bincount(squares[inside], minlength=squares.size) > 0) - 1
    return np.where(inside, numbers[squares], -1).astype(np.int32)
