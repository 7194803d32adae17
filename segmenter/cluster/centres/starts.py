"""First centres for k-means: by repeated splitting, by k-means++, or at random.

The kernels work on points stored by column, where every loop runs along one contiguous coordinate.
"""

from typing import NamedTuple

import numpy as np

from ...jit import kernel
from ...progress import checkpoint

_POWER_STEPS = 2
_TRANSPOSED_AT_ONCE = 2048  # rows that stay in the processor's cache
_SPLITS_AT_ONCE = 256  # between checks for cancellation


def plus_plus_start(
    points: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007): the best of a few draws at each step."""
    table = _by_column(points, weights)
    columns, weights = table[:-1], table[-1]
    trials = 2 + int(np.log(count))
    errors = weights.copy()  # the first centre is drawn by weight alone
    tried = np.empty((trials, len(points)), np.float32)
    cumulative = np.empty(len(points))
    chosen = []
    for step in range(count):
        checkpoint()
        draws = rng.random(trials if step else 1)
        chosen.append(_draw_centre(columns, weights, errors, draws, step == 0, tried, cumulative))
    return points[chosen]


def random_start(
    points: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Points drawn by weight, with none drawn twice while others are left."""
    size = min(count, int(np.count_nonzero(weights)))
    chosen = rng.choice(len(points), size, replace=False, p=weights / weights.sum())
    return points[np.resize(chosen, count)]


def _by_column(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A float32 row for each coordinate, and a last one for the weights."""
    table = np.empty((points.shape[1] + 1, len(points)), np.float32)
    for start in range(0, len(points), _TRANSPOSED_AT_ONCE):
        part = slice(start, start + _TRANSPOSED_AT_ONCE)
        table[:-1, part] = points[part].T
    table[-1] = weights / weights.max()
    return table


@kernel(fastmath=True)
def _draw_centre(
    columns: np.ndarray,
    weights: np.ndarray,
    errors: np.ndarray,
    draws: np.ndarray,
    first: bool,
    tried: np.ndarray,
    cumulative: np.ndarray,
) -> int:
    """Choose a point, and lower `errors`, the weighted squared distances to the centres so far."""
    width, count = columns.shape
    total = 0.0
    for i in range(count):
        total += errors[i]
        cumulative[i] = total
    best, best_trial, least = 0, 0, np.inf
    for trial in range(len(draws)):
        drawn, high = 0, count - 1
        while drawn < high:
            middle = (drawn + high) // 2
            if cumulative[middle] > draws[trial] * total:
                high = middle
            else:
                drawn = middle + 1
        after = tried[trial]
        for i in range(count):
            after[i] = 0
        for j in range(width):
            centre = columns[j, drawn]
            for i in range(count):
                after[i] += (columns[j, i] - centre) * (columns[j, i] - centre)
        remaining = np.float32(0)
        for i in range(count):
            error = after[i] * weights[i]
            after[i] = error if first or error < errors[i] else errors[i]
            remaining += after[i]
        if remaining < least:
            best, best_trial, least = drawn, trial, float(remaining)
    for i in range(count):
        errors[i] = tried[best_trial, i]
    return best


class _Groups(NamedTuple):
    """Each group is a run of columns, with the cut that would split it worked out in advance."""

    runs: np.ndarray  # (k, 2): start and stop
    means: np.ndarray
    gains: np.ndarray  # by how much its cut lowers the inertia
    offsets: np.ndarray  # for each point: which side of its group's cut it is on, by sign


def split_start(points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Split, again and again, the group that gains most by a cut across its principal axis.

    This is the splitting of Linde, Buzo and Gray (1980), one group at a time. It needs no
    randomness. There are fewer than `count` centres only if there are fewer distinct points.
    """
    if weights.min() == 0:
        points, weights = points[weights > 0], weights[weights > 0]
    size, width = points.shape
    table = _by_column(points, weights)
    groups = _Groups(
        np.zeros((count, 2), np.int64),
        np.zeros((count, width), np.float32),
        np.zeros(count),
        np.empty(size, np.float32),
    )
    groups.runs[0, 1] = size
    scratch = np.empty(width, np.float32), np.empty(size, np.float32), np.empty(size, np.uint32)
    made = 0
    for target in range(_SPLITS_AT_ONCE, count + _SPLITS_AT_ONCE, _SPLITS_AT_ONCE):
        checkpoint()
        made = _split_groups(table, groups, made, min(target, count), *scratch)
    return groups.means[:made]


@kernel(fastmath=True, counted=False)
def _split_groups(
    table: np.ndarray,
    groups: _Groups,
    made: int,
    target: int,
    axis: np.ndarray,
    spare: np.ndarray,
    places: np.ndarray,
) -> int:
    while made < target:
        parent = 0
        for group in range(made):
            if groups.gains[group] > groups.gains[parent]:
                parent = group
        if made:
            if groups.gains[parent] <= 0:
                break
            start, stop = groups.runs[parent, 0], groups.runs[parent, 1]
            middle = _partition(
                table, np.uint64(start), stop - start, groups.offsets, spare, places
            )
            groups.runs[parent, 1] = groups.runs[made, 0] = start + middle
            groups.runs[made, 1] = stop
        for side in range(2 if made else 1):
            _plan_cut(table, groups, made if side else parent, axis)
        made += 1
    return made


@kernel(inner=True)
def _partition(
    table: np.ndarray,
    start: int,
    size: int,
    offsets: np.ndarray,
    spare: np.ndarray,
    places: np.ndarray,
) -> int:
    """Move the columns with negative offsets to the front of their run. Returns how many."""
    low, high = 0, size - 1
    for i in range(size):  # free of branches, which would be guessed wrong half the time
        below = offsets[start + np.uint64(i)] < 0
        places[np.uint64(low)] = places[np.uint64(high)] = i
        low += below
        high -= 1 - below
    for j in range(len(table)):
        for i in range(size):
            spare[i] = table[j, start + places[i]]
        for i in range(size):
            table[j, start + np.uint64(i)] = spare[i]
    return low


@kernel(inner=True, fastmath=True)
def _plan_cut(table: np.ndarray, groups: _Groups, group: int, axis: np.ndarray) -> None:
    # Unsigned indices spare numba the test for negative ones, which would stop vectorization.
    run = range(np.uint64(groups.runs[group, 0]), np.uint64(groups.runs[group, 1]))
    width, offsets, zero = len(axis), groups.offsets, np.float32(0)
    weight = zero
    for i in run:
        weight += table[width, i]
    widest, most = 0, zero
    for j in range(width):
        # Measured from a member, so that a constant coordinate has no spread at all.
        member, first, second = table[j, groups.runs[group, 0]], zero, zero
        for i in run:
            moment = table[width, i] * (table[j, i] - member)
            first += moment
            second += moment * (table[j, i] - member)
        groups.means[group, j] = member + first / weight
        if second - first * first / weight > most:
            widest, most = j, second - first * first / weight
    mean = groups.means[group, widest]
    for i in run:
        offsets[i] = table[widest, i] - mean
    for _ in range(_POWER_STEPS if most > 0 else 0):
        length = 0.0
        for j in range(width):
            mean, along = groups.means[group, j], zero
            for i in run:
                along += table[width, i] * offsets[i] * (table[j, i] - mean)
            axis[j] = along
            length += np.float64(along) * along
        for i in run:
            offsets[i] = 0
        for j in range(width):
            mean, along = groups.means[group, j], np.float32(axis[j] / np.sqrt(length))
            for i in run:
                offsets[i] += along * (table[j, i] - mean)
    # Two-means along the axis, from a cut through the mean.
    for step in range(3):
        lower, upper = zero, zero
        low_sum, high_sum = zero, zero
        for i in run:
            below = table[width, i] if offsets[i] < 0 else zero
            lower, upper = lower + below, upper + (table[width, i] if offsets[i] >= 0 else zero)
            low_sum += below * offsets[i]
            high_sum += (table[width, i] - below) * offsets[i]
        groups.gains[group] = 0
        if not (lower > 0 and upper > 0):
            break
        low, high = low_sum / lower, high_sum / upper
        groups.gains[group] = np.float64(high - low) ** 2 * lower * upper / weight
        if step < 2:
            for i in run:
                offsets[i] -= (low + high) * np.float32(0.5)


def thin_out(centres: np.ndarray, masses: np.ndarray, count: int) -> np.ndarray:
    """Merge the pairs of centres that cost the least inertia, until `count` are left.

    Cuts made early in the splitting cannot be undone by Lloyd's steps. Splitting too far and
    merging back moves centres from where they are least needed to where they are most.

    This is Ward linkage, but every command runs it, and the general form is slow to compile.
    """
    table = _by_column(centres, np.maximum(masses, masses.max() * 1e-9))
    columns, masses = table[:-1], table[-1]
    size = len(centres)
    scratch = np.zeros((2, size), np.float32)
    _merge_cheapest(columns, masses, size - count, *scratch, *scratch.view(np.int32))
    return columns.T[masses > 0]


@kernel(fastmath=True, counted=False)
def _merge_cheapest(
    columns: np.ndarray,
    masses: np.ndarray,
    merges: int,
    costs: np.ndarray,
    least: np.ndarray,
    cost_bits: np.ndarray,
    least_bits: np.ndarray,
) -> None:
    # A merge never makes another one cheaper, so a stale cost is a lower bound and can wait.
    # Costs are not negative, so their bits sort as integers, whose minimum vectorizes.
    width, size = columns.shape
    while merges:
        a = _first_least(least_bits)
        for i in range(size):
            costs[i] = 0
        for j in range(width):
            centre = columns[j, a]
            for i in range(size):
                costs[i] += (columns[j, i] - centre) * (columns[j, i] - centre)
        mass = masses[a]
        for i in range(size):
            cost = costs[i] * (masses[i] * mass / (masses[i] + mass))
            costs[i] = cost if masses[i] > 0 else np.float32(np.inf)
        costs[a] = np.inf
        b = _first_least(cost_bits)
        if costs[b] > least[a]:
            least[a] = costs[b]
            continue
        for j in range(width):
            columns[j, a] += (columns[j, b] - columns[j, a]) * masses[b] / (mass + masses[b])
        masses[a], masses[b], least[b] = mass + masses[b], 0, np.inf
        merges -= 1


@kernel(inner=True)
def _first_least(values: np.ndarray) -> int:
    least = values[0]
    for i in range(len(values)):
        least = values[i] if values[i] < least else least
    first = 0
    while values[first] != least:
        first += 1
    return first
