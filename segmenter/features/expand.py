"""From labels at a working size back to the image's own pixels, with no staircase.

Away from borders a pixel takes the label of the working cell that it lies in. Near one, each label
of the 4 x 4 cells around is scored by its smooth (B-spline) share of the place, times how well its
local mean colour explains the pixel. A visible edge then draws the border, and elsewhere the
border is a smooth curve. The image is read as stored, so no full-size copy of it is made.
"""

from typing import NamedTuple

import numpy as np

from ..errors import SegmenterError
from ..jit import kernel
from ..threads import map_chunks

_CHUNK_PIXELS = 400_000
_SAMPLES = 3
"""A cell's colour is the mean of at least this many pixels each way, if it has them."""
_NOISE_FLOOR = 1e-4
"""Squared colour gaps below this, in units of the image's variance, say nothing."""
_TRUST = 0.5
"""How much colour counts against smoothness. More follows texture, and frays the border."""


class _Cells(NamedTuple):
    """The working grid, with a margin of two cells that repeat its rim."""

    labels: np.ndarray
    colours: np.ndarray
    """(rows, columns, channels): the mean pixel times `scale`; NaN where none was sampled."""
    scale: np.ndarray
    """(channels,): what gives each channel a variance of 1."""


class _Axis(NamedTuple):
    """How one axis of the image lies over the cells. Span i runs between centres i - 1 and i."""

    starts: np.ndarray
    """(cells + 2,): the first pixel of each span."""
    spline: np.ndarray
    """(pixels, 4): the weights of cells i - 2 to i + 1, for a pixel in span i."""


class _Block(NamedTuple):
    """Working space for the pixels of one span each way."""

    names: np.ndarray
    """The labels among the 4 x 4 cells around."""
    members: np.ndarray
    """(4, 4): each of those cells' place in `names`, or -1."""
    means: np.ndarray
    """(names, channels + 1): each label's mean colour there, then its count of cells."""
    gaps: np.ndarray
    """(rows, columns, names): each pixel's squared distance from each mean."""
    shares: np.ndarray
    """(names, 4): for one row of pixels, each label's weight in each column of cells."""


def expand_labels(
    labels: np.ndarray, pixels: np.ndarray, mask: np.ndarray | None = None
) -> np.ndarray:
    """Enlarge (h, w) `labels` to the size of `pixels`, (H, W) or (H, W, C), along its edges.

    Returns (H, W) int32, with -1 where `mask` is False. `labels` may hold -1 only for cells with
    no valid pixel. Time goes to the borders, so expand final classes rather than superpixels.
    """
    height, width = pixels.shape[:2]
    if labels.shape[0] > height or labels.shape[1] > width:
        raise SegmenterError("labels can be expanded only to a larger image")
    if mask is not None and mask.shape != (height, width):
        raise SegmenterError("the mask must have the image's size")
    labels = np.require(labels, np.int32, ["C", "W"])
    if labels.shape == (height, width):
        return labels if mask is None else np.where(mask, labels, np.int32(-1))
    pixels = _read_only(pixels.reshape(height, width, -1))
    valid = None if mask is None else _read_only(mask)
    chunk = max(_CHUNK_PIXELS * len(labels) // (height * width), 1)
    cells = _describe_cells(labels, pixels, valid, chunk)
    rows, columns = _axis(labels.shape[0], height), _axis(labels.shape[1], width)
    longest = np.diff(rows.starts).max(), np.diff(columns.starts).max()
    expanded = np.empty((height, width), np.int32)

    def expand(start: int, stop: int) -> None:
        block = _Block(
            names=np.empty(16, np.int32),
            members=np.empty((4, 4), np.int32),
            means=np.empty((16, pixels.shape[2] + 1)),
            gaps=np.empty((*longest, 16)),
            shares=np.empty((16, 4)),
        )
        _expand(cells, pixels, valid, rows, columns, block, expanded, start, stop)
        if mask is not None:
            strip = slice(rows.starts[start], rows.starts[stop])
            expanded[strip][~mask[strip]] = -1

    map_chunks(expand, len(labels) + 1, chunk)
    return expanded


def _read_only(array: np.ndarray) -> np.ndarray:
    """A view that numba sees as one type, whether or not the array can be written."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _describe_cells(
    labels: np.ndarray, pixels: np.ndarray, valid: np.ndarray | None, chunk: int
) -> _Cells:
    colours = np.zeros((*labels.shape, pixels.shape[2]), np.float32)
    map_chunks(lambda *span: _sample(pixels, valid, colours, *span), len(labels), chunk)
    some = colours.reshape(labels.size, -1)[:: labels.size // 5000 | 1]
    some = some[~np.isnan(some[:, 0])]
    spread = some.std(axis=0, dtype=float) if len(some) else np.zeros(pixels.shape[2])
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    colours *= scale.astype(np.float32)
    margin = ((2, 2), (2, 2), (0, 0))
    return _Cells(np.pad(labels, 2, "edge"), np.pad(colours, margin, "edge"), scale)


def _axis(cells: int, pixels: int) -> _Axis:
    spans, t = np.divmod((np.arange(pixels) + 0.5) * cells / pixels + 0.5, 1)
    s = 1 - t
    spline = np.stack([s**3, 4 - 3 * t * t * (1 + s), 4 - 3 * s * s * (1 + t), t**3], axis=1) / 6
    return _Axis(np.searchsorted(spans, np.arange(cells + 2)), spline)


@kernel(counted=False)
def _sample(
    pixels: np.ndarray, valid: np.ndarray | None, colours: np.ndarray, start: int, stop: int
) -> None:
    height, width, channels = pixels.shape
    rows, columns, _ = colours.shape
    step = max(height // rows // _SAMPLES, 1)
    for row in range(start, stop):
        top, bottom = row * height // rows, (row + 1) * height // rows
        for column in range(columns):
            left, right = column * width // columns, (column + 1) * width // columns
            count = 0.0
            for y in range(top + (bottom - top - 1) % step // 2, bottom, step):
                for x in range(left + (right - left - 1) % step // 2, right, step):
                    if valid is None or valid[y, x]:
                        count += 1
                        for channel in range(channels):
                            colours[row, column, channel] += pixels[y, x, channel]
            for channel in range(channels):
                colours[row, column, channel] /= count


@kernel(counted=False)
def _expand(
    cells: _Cells,
    pixels: np.ndarray,
    valid: np.ndarray | None,
    rows: _Axis,
    columns: _Axis,
    block: _Block,
    expanded: np.ndarray,
    start: int,
    stop: int,
) -> None:
    labels = cells.labels
    for row in range(start, stop):
        top, bottom = rows.starts[row], rows.starts[row + 1]
        for column in range(len(columns.starts) - 1):
            left, right = columns.starts[column], columns.starts[column + 1]
            label, mixed = labels[row + 1, column + 1], False
            for i in range(4):
                for j in range(4):
                    mixed |= labels[row + i, column + j] != label
            if not mixed:
                for y in range(top, bottom):
                    for x in range(left, right):
                        expanded[y, x] = label
            elif top < bottom and left < right:
                box = top, bottom, left, right
                count, noise = _meet_labels(cells, row, column, block)
                noise += _measure_gaps(pixels, valid, cells.scale, box, count, block)
                _choose(rows.spline, columns.spline, box, count, noise, block, expanded)


@kernel(inner=True)
def _meet_labels(cells: _Cells, row: int, column: int, block: _Block) -> tuple[int, float]:
    """List the labels around a block with their colours; return their count and their variance."""
    labels, colours, names, means = cells.labels, cells.colours, block.names, block.means
    channels = colours.shape[2]
    count, squares, sampled = 0, 0.0, 1e-9
    for i in range(4):
        for j in range(4):
            label, place = labels[row + i, column + j], 0
            while place < count and names[place] != label:
                place += 1
            block.members[i, j] = place if label >= 0 else -1
            if label >= 0 and place == count:
                names[place] = label
                count += 1
                for channel in range(channels + 1):
                    means[place, channel] = 0
            if label >= 0 and not np.isnan(colours[row + i, column + j, 0]):
                means[place, channels] += 1
                sampled += 1
                for channel in range(channels):
                    value = float(colours[row + i, column + j, channel])
                    means[place, channel] += value
                    squares += value * value
    for place in range(count):
        for channel in range(channels):
            means[place, channel] /= max(means[place, channels], 1.0)
            squares -= means[place, channel] ** 2 * means[place, channels]
    return count, max(squares, 0.0) / sampled + _NOISE_FLOOR


@kernel(inner=True)
def _measure_gaps(
    pixels: np.ndarray,
    valid: np.ndarray | None,
    scale: np.ndarray,
    box: tuple[int, int, int, int],
    count: int,
    block: _Block,
) -> float:
    """Fill in the gaps, less each pixel's least, and return the mean of those least gaps.

    A pixel is averaged with its four neighbours first, so that noise leaves fewer specks.
    """
    top, bottom, left, right = box
    height, width, channels = pixels.shape
    gaps, means = block.gaps, block.means
    total = 0.0
    for y in range(top, bottom):
        for x in range(left, right):
            for place in range(count):
                gaps[y - top, x - left, place] = 0
            up, down = max(y - 1, 0), min(y + 1, height - 1)
            back, on = max(x - 1, 0), min(x + 1, width - 1)
            if valid is not None:
                if not valid[y, x]:
                    continue
                up, down = up if valid[up, x] else y, down if valid[down, x] else y
                back, on = back if valid[y, back] else x, on if valid[y, on] else x
            for channel in range(channels):
                value = 3.0 * pixels[y, x, channel] + pixels[y, back, channel]
                value = value + pixels[y, on, channel] + pixels[up, x, channel]
                value = (value + pixels[down, x, channel]) * (scale[channel] * (1 / 7))
                for place in range(count):
                    gaps[y - top, x - left, place] += (value - means[place, channel]) ** 2
            least = np.inf
            for place in range(count):
                least = min(least, gaps[y - top, x - left, place])
            for place in range(count):
                gaps[y - top, x - left, place] -= least
            total += least
    return total / ((bottom - top) * (right - left))


@kernel(inner=True)
def _choose(
    row_spline: np.ndarray,
    column_spline: np.ndarray,
    box: tuple[int, int, int, int],
    count: int,
    noise: float,
    block: _Block,
    expanded: np.ndarray,
) -> None:
    top, bottom, left, right = box
    names, members, gaps, shares = block.names, block.members, block.gaps, block.shares
    trust = _TRUST / noise
    for y in range(top, bottom):
        for j in range(4):
            for place in range(count):
                shares[place, j] = 0
            for i in range(4):
                if members[i, j] >= 0:
                    shares[members[i, j], j] += row_spline[y, i]
        for x in range(left, right):
            best, winner = -1.0, -1
            for place in range(count):
                share = 0.0
                for j in range(4):
                    share += shares[place, j] * column_spline[x, j]
                score = share / (1 + trust * gaps[y - top, x - left, place]) ** 4
                if score > best:
                    best, winner = score, names[place]
            expanded[y, x] = winner
