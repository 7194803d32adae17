"""The way back: from a function of points, or a value for each cell, to a value for each pixel."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from ..threads import map_chunks
from .describe import Features
from .distinct import distinct_colours
from .scaling import Scaling
from .scene import Scene

_CHUNK = 1 << 14


def paint_points(
    scene: Scene,
    features: Features,
    scaling: Scaling,
    function: Callable[[np.ndarray], np.ndarray],
    dtype: DTypeLike,
    step: int = 1,
) -> np.ndarray:
    """`function(points)` at every `step`-th pixel, and 0 at those left out."""
    distinct = distinct_colours(scene) if features.names == ("colour",) and step == 1 else None
    if distinct is None:
        return paint_pixels(
            scene, features, scaling, lambda points, _: function(points), dtype, step
        )
    by_colour = np.empty(len(distinct.values), dtype)

    def evaluate(start: int, stop: int) -> None:
        colours = features.colour(distinct.values[start:stop])
        by_colour[start:stop] = function(scaling.apply({"colour": colours}))

    map_chunks(evaluate, len(by_colour), _CHUNK)
    out = np.zeros(scene.shape, dtype)
    distinct.paint(by_colour, out.reshape(-1))
    return out


def paint_pixels(
    scene: Scene,
    features: Features,
    scaling: Scaling,
    function: Callable[[np.ndarray, np.ndarray], np.ndarray],
    dtype: DTypeLike,
    step: int = 1,
) -> np.ndarray:
    """As `paint_points`, for a function that is also given the pixels' flat indices."""
    height, width = scene.shape
    columns = np.arange(0, width, step)
    out = np.zeros((-(-height // step), len(columns)), dtype)
    tile = features.tile if step == 1 else 1

    def paint_rows(start: int, stop: int) -> None:
        pixels = (np.arange(start, stop)[:, None] * (step * width) + columns).reshape(-1)
        used = slice(None) if scene.mask is None else scene.flat_mask[pixels]
        if not len(pixels := pixels[used]):
            return
        spread: slice | np.ndarray = slice(None)
        if tile > 1:  # one pixel answers for its block
            blocks = (pixels // width - start) // tile * width + pixels % width // tile
            _, first, spread = np.unique(blocks, return_index=True, return_inverse=True)
            pixels = pixels[first]
        values = function(scaling.apply(features.at(scene, pixels)), pixels)
        out[start:stop].reshape(-1)[used] = values[spread]

    map_chunks(paint_rows, len(out), max(_CHUNK // len(columns) // features.tile, 1) * tile)
    return out


def paint_cells(scene: Scene, cells: np.ndarray, values: np.ndarray, step: int = 1) -> np.ndarray:
    """Each cell's value at every `step`-th pixel, without refining the borders; 0 if left out."""
    rows, columns = (
        np.arange(0, full, step) * small // full
        for full, small in zip(scene.shape, cells.shape, strict=True)
    )
    out = values[cells].take(columns, axis=1).take(rows, axis=0)
    if scene.mask is not None:
        out *= scene.mask[::step, ::step]
    return out
