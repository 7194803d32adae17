"""A second decoder, written from docs/svq-format.md, and the golden files that pin the format."""

import itertools
import math
import re
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import segmenter
from segmenter.codec.tables import TABLES_PATH

GOLDEN = sorted((Path(__file__).parent / "golden").glob("*.svq"))
SPECIFICATION = Path(__file__).parents[2] / "docs" / "svq-format.md"
TABLES = {name: array.astype(int) for name, array in np.load(TABLES_PATH).items()}


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_a_golden_file_decodes_to_its_picture(path):
    expected = segmenter.read_image(path.with_suffix(".png")).pixels
    np.testing.assert_array_equal(segmenter.decompress(path), expected, strict=True)


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_the_specification_is_enough_to_decode_a_golden_file(path):
    expected = segmenter.read_image(path.with_suffix(".png")).samples
    np.testing.assert_array_equal(decode(path.read_bytes()), expected)


def test_every_mode_has_a_golden_file():
    modes = {segmenter.codec.describe(path)["mode"] for path in GOLDEN}
    assert modes == {"subband", "blocks", "palette"}


def clip(value, low, high):
    return min(max(value, low), high)


def ceil(a, b):
    return -(-a // b)


# Container


def decode(data):
    assert data[:5] == b"\x89SVQ\x01" and zlib.crc32(data[:-4]) == int.from_bytes(data[-4:])
    layout, rest = data[5], iter(data[6:-4])

    def varint():
        byte = next(rest)
        return byte if byte < 128 else byte - 128 + 128 * varint()

    def stream():
        return Stream(bytes(itertools.islice(rest, varint())))

    width, height, _ = varint(), varint(), stream()
    channels, depth = (layout & 3) + 1, 16 if layout & 4 else 8
    stored, peak = channels, 2**depth - 1
    if layout & 8:
        coverage = indexed_picture(stream, height, width, 1)
        stored -= 1 not in coverage
    if layout >> 4:
        picture = indexed_picture(stream, height, width, stored)
    else:
        picture = subband_picture(stream, height, width, stored, depth)
    assert next(rest, None) is None
    if layout & 8:
        alpha = np.where(coverage == 2, peak, picture[..., -1:].clip(1, peak - 1))
        picture = np.dstack([picture[..., : channels - 1], alpha]) * (coverage > 0)
    return picture


# Entropy coding


class Stream:
    def __init__(self, data):
        self.rest = itertools.chain(data, itertools.repeat(0))
        self.value, self.range = self.read(7), 2**56

    def read(self, count):
        return int.from_bytes(itertools.islice(self.rest, count))

    def bit(self, chance):
        split = (self.range >> 16) * chance
        result = int(self.value < split)
        self.value, self.range = (
            (self.value, split) if result else (self.value - split, self.range - split)
        )
        if self.range < 2**24:
            self.value, self.range = (self.value << 32) + self.read(4), self.range << 32
        return result

    def flag(self, cell):
        p, age = cell
        result = self.bit((p >> 6) | 1)
        rate = 131072 // (3 + 2 * age + age**4 // 2048)
        cell[:] = p + (((result * (2**22 - 1) - p) * rate) >> 16), min(age + 1, 31)
        return result

    def number(self, cells):
        length = 0
        while length < 24 and self.flag(cells[2 * length]):
            length += 1
        if length < 2:
            return length
        n = 2 + self.flag(cells[2 * length - 1])
        for _ in range(length - 2):
            n = 2 * n + self.bit(32768)
        return n

    def integers(self, *shape):
        cells = [[2**21, 0] for _ in range(49)]
        sizes = (self.number(cells) for _ in range(math.prod(shape)))
        return np.array([-n if n and self.flag(cells[48]) else n for n in sizes], int).reshape(
            shape
        )


# Indexed pictures

U = 2**20
RATES = 300, 300, 400, 800, 2560, 256, 256, 400
KNOTS = [round(65536 / (1 + math.exp(k / 2))) for k in range(23)]


def hash_of(s, *values):
    for v in values:
        p = (s + v + 1) * 0x2C9277B5 % 2**32
        s = p ^ (p >> 15)
    return s


def group(d):
    return sum(edge <= d for edge in (1, 2, 4, 6, 9, 13, 19, 28, 42, 64, 100, 160, 280))


def signed(d):
    return 2 * group(abs(int(d)) >> 10) + (int(d) < 0)


def mixed(stream, table, size, h):
    h, total = [context % 2**32 for context in h], 0
    entries = [table.setdefault(context % size, [0, 0, 0]) for context in h]
    for entry, context in zip(entries, h, strict=True):
        if entry[2] != context >> 24:
            entry[:] = 0, 0, context >> 24
        total += entry[0]
    x = clip(total >> 2, -2815, 2815)
    k, f = divmod(abs(x), 128)
    t = (KNOTS[k] * (128 - f) + KNOTS[k + 1] * f) >> 7
    chance = t if x < 0 else 65536 - t
    result = stream.bit(chance)
    error = 65536 * result - chance
    for entry, first_rate in zip(entries, RATES, strict=True):
        rate = 16 + 4 * first_rate // (4 + entry[1])
        entry[0] = clip(entry[0] + ((error * rate + 32768) >> 16), -32767, 32767)
        entry[1] = min(entry[1] + (abs(error) > 8192), 255)
    return result


def indexed_picture(stream, height, width, channels):
    book = stream()
    side, count = book.integers(2).tolist()
    leans = iter(book.integers(count - 1).tolist())
    codes = book.integers(count, side, side, channels).cumsum(axis=0)
    coarse = (codes - codes.min()) >> max(int(np.ptp(codes)).bit_length() - 8, 0)
    nodes = {}

    def grow(first, end):
        if end - first > 1:
            split = (first + end) // 2 + next(leans)
            left = 16 * coarse[first:split].sum(axis=0) // (split - first)
            right = 16 * coarse[split:end].sum(axis=0) // (end - split)
            length = math.isqrt(left.size * int(((right - left) ** 2).sum())) + 1
            normal = ((right - left) << 10) // length
            nodes[first, end] = len(nodes), split, normal, (normal * (left + right)).sum() >> 5
            grow(first, split)
            grow(split, end)

    grow(0, count)
    indices = np.zeros((ceil(height, side), ceil(width, side)), int)
    rows = ceil(len(indices), ceil(indices.size, 2**21))
    for top in range(0, len(indices), rows):
        source, table, stripe = stream(), {}, indices[top : top + rows]
        size = 2 ** clip(stripe.size.bit_length() + 3, 14, 22)
        for place in np.ndindex(stripe.shape) if count > 1 else ():
            stripe[place] = read_index(
                partial(mixed, source, table, size), stripe, place, coarse, nodes
            )
    return np.hstack(np.hstack(codes[indices]))[:height, :width]


def read_index(decide, stripe, place, coarse, nodes):
    def at(up, right, other):
        y, x = place[0] - up, place[1] + right
        return int(stripe[y, x]) if y >= 0 and 0 <= x < stripe.shape[1] else other

    n = at(1, 0, at(0, -1, len(coarse) >> 1))
    w, nw, ne, nn = at(0, -1, n), at(1, -1, n), at(1, 1, n), at(2, 0, n)
    ww = at(0, -2, w)
    far = [at(*offset, n) for offset in ((1, -2), (1, 2), (2, -1), (2, 1), (0, -3), (3, 0))]
    seeds = [hash_of(U, w), hash_of(2 * U, n), hash_of(U, w, n), hash_of(U, w, n, ne, nw)]
    seeds.append(hash_of(seeds[-1], ww, nn, *far))
    lines = [hash_of(seed, 0) & ~15 for seed in seeds]
    if w == n == nw == ne:
        more = (3 * U, (ww == w) + 2 * (nn == w)), (4 * U, at(1, 2, n), w), (5 * U, ww, nn, w)
        if decide(lines + [hash_of(*parts) for parts in more]):
            return w
    y, x, _ = np.indices(coarse[0].shape)
    west, north = coarse[w][:, -1:] + 0 * x, coarse[n][-1:] + 0 * y
    corner, beyond = coarse[nw][-1, -1], coarse[ne][-1, 0]
    blend = 4 * (west * (y + 1) + north * (x + 1)) // (x + y + 2) + beyond - corner
    busy = (abs(west - corner) + abs(north - corner) + abs(north - beyond)).sum()
    activity = group(int(busy) // west.size) >> 1
    first, end, turns = 0, len(coarse), 1
    while end - first > 1:
        number, split, normal, offset = nodes[first, end]
        if turns >= 16:
            lines, turns = [hash_of(seed, number) & ~15 for seed in seeds], 1
        sides = 0
        for v in ww, nn, nw, ne, w, n:
            sides = 3 * sides + (1 if first <= v < split else 2 if split <= v < end else 0)
        by_west, by_north = (signed(2 * ((normal * v).sum() - offset)) for v in (west, north))
        by_blend = signed((normal * blend).sum() - 4 * offset)
        h = [line + turns for line in lines]
        h.append(hash_of(6 * U, group(end - first - 1)) + sides)
        h.append(hash_of(7 * U, activity) + 32 * by_west + by_north)
        h.append(hash_of(8 * U, number) + 32 * activity + by_blend)
        turn = decide(h)
        first, end, turns = (split, end, 2 * turns + 1) if turn else (first, split, 2 * turns)
    return first


# Subband pictures

PLANES = "A", "D", "G", "SX", "SY", "BX", "BY", "T"
ACTIVITY_EDGES = 1, 2, 4, 6, 9, 13, 18, 25, 35, 48, 66, 90, 125, 175, 255


def table_row(title):
    """The cells after the first in a row of one of the specification's tables."""
    row = re.search(rf"^\| `?{title}[^|]*\| (.*) \|$", SPECIFICATION.read_text("utf-8"), re.M)
    return row[1].strip("`").split(" | ")


def compand(sixteenths):
    return np.min([(sixteenths >> k) + 32 * k for k in range(8)], axis=0)


def subband_picture(stream, height, width, channels, depth):
    levels = clip((max(width, height) - 1).bit_length() - 4, 1, 8)
    sizes = [(ceil(height, 2**level), ceil(width, 2**level)) for level in range(levels + 1)]
    plan = stream()
    base, weights = plan.integers(1), 16 + plan.integers(levels, channels, 2).cumsum(axis=0)
    axes = plan.integers(levels, 3, 3) + 64 * np.eye(3, dtype=int) if channels >= 3 else None
    titles = "low band", "details 0 and 1", "details 0 and 1", "detail 2"
    ratios = np.array([table_row(title) for title in titles], int).T[:levels, None]
    floors = 2 * np.arange(levels)[:, None, None] + 1
    steps = np.maximum((base * weights[..., [0, 0, 0, 1]] * ratios) >> 16, floors)
    low = plan.integers(channels, *sizes[-1]).cumsum(axis=1).cumsum(axis=2)
    low *= ((base * weights[-1, :, :1, None].clip(0, 16) * ratios[-1, 0, 0]) >> 15) + 16
    for level in reversed(range(levels)):
        h, w = sizes[level + 1]
        rows = h if h * w < 16384 else max(ceil(h, 2 * ceil(h * w, 2**18)), 32)
        parts = (range(top, min(top + rows, h)) for top in range(0, h, rows))
        stripes = [Stripe(stream(), level, low, part, steps[level]).read() for part in parts]
        low = synthesis(low, np.concatenate(stripes, axis=2))
        low = low[:, : sizes[level][0], : sizes[level][1]]
        if channels >= 3:
            low[:3] = (np.tensordot(axes[level], low[:3], 1) + 32) >> 6
    s = 20 - depth
    return (low + 2**19 + 2 ** (s - 1)).clip(0, 2**20 - 1).transpose(1, 2, 0) >> s


class Stripe:
    """Its planes have a margin of 2 all round."""

    def __init__(self, stream, level, low, rows, steps):
        self.stream, self.level, self.low, self.rows, self.steps = stream, level, low, rows, steps
        self.width = low.shape[2]
        self.span = 16 * ceil(self.width, 16)
        self.planes = np.zeros((len(low), 8, len(rows) + 4, self.span + 4), int)
        self.details = np.zeros((len(low), 3, len(rows), self.span), int)

    def read(self):
        channels = len(self.low)
        roles = [c if channels >= 3 and c < 3 else 0 for c in range(channels)]
        for c, coded in enumerate(self.stream.integers(channels, 3)):
            cells = [[chance << 6, 26] for chance in TABLES["chances"].tolist()]
            if roles[c] == 0 or coded.any():
                self.fill_low_planes(c)
            for d in np.flatnonzero(coded):
                name = f"context{roles[c]}{d}"
                own = f"{PLANES[d]} -1,-2 -1,2 -2,-1 -2,1 -1,-1 -1,0 -1,1 -2,0; "
                taps = self.taps(c, own + table_row(name)[0])
                for y in range(len(self.rows)):
                    self.read_row(cells, c, d, y, *self.evaluate(name, taps, y))
        for c in (c for c in range(channels) if roles[c] == 0):
            scales = (self.stream.integers(3) + 4) * self.steps[c, 1:]
            taps = self.taps(c, table_row("restoration")[0])
            for y in range(len(self.rows)):
                o, sums = self.evaluate("restoration", taps, y)
                busy = (sums[-4:].sum(axis=0) >= 256).repeat(16)
                self.details[c, :, y] += busy * ((o[:3] * scales[:, None] + 512) >> 10)
        return self.details[..., : self.width]

    def fill_low_planes(self, c):
        def at(dy, dx):
            rows = self.low[c].take(
                np.arange(len(self.rows) + 4) + self.rows[0] - 2 + dy, 0, mode="clip"
            )
            return rows.take(np.arange(self.span + 4) - 2 + dx, 1, mode="clip")

        slopes = [at(0, 1) - at(0, 0), at(1, 0) - at(0, 0)]
        bends = [at(0, -1) + at(0, 1) - 2 * at(0, 0), at(-1, 0) + at(1, 0) - 2 * at(0, 0)]
        v = np.array([*slopes, *bends, at(1, 1) - at(1, 0) - at(0, 1) + at(0, 0)])
        shift = max(int(self.steps[c, 0]).bit_length() - 8, 0)
        unit = self.steps[c, 0] >> shift
        sizes = compand((np.minimum(abs(v) >> shift, 2047 * unit) * (65536 // unit)) >> 12)
        self.planes[c, 3:] = np.sign(v) * sizes

    def taps(self, c, text):
        taps = []
        for name, *offsets in map(str.split, text.split("; ")):
            channel, _, plane = name.rpartition(":")
            source = self.planes[int(channel or c), PLANES.index(plane)]
            taps += [(source, *map(int, offset.split(","))) for offset in offsets]
        return taps

    def evaluate(self, name, taps, y):
        """The outputs at each place of a row, and each tap's sum over each run."""
        features = np.array([plane[y + 2 + dy, 2 + dx :][: self.span] for plane, dy, dx in taps])
        values = np.stack([features, abs(features)], axis=1).reshape(-1, self.span)
        for i in range(sum(key.startswith(f"{name}_weights") for key in TABLES)):
            biases = TABLES[f"{name}_biases{i}"]
            values, biases = (
                (values.clip(0, 32767), biases) if i else (values, biases[min(self.level, 2)])
            )
            values = (TABLES[f"{name}_weights{i}"] @ values + biases[:, None]) >> 10
        return values, abs(features).reshape(len(taps), -1, 16).sum(axis=2)

    def read_row(self, cells, c, d, y, outputs, sums):
        skipped, places, state = 1, [], 0
        for run, taps in enumerate(sums.T.tolist()):
            activity = sum(edge <= sum(taps[-4:]) >> 4 for edge in ACTIVITY_EDGES)
            skipped = 0 if sum(taps[:4]) else self.stream.flag(cells[6192 + 2 * activity + skipped])
            places += [] if skipped else range(16 * run, min(16 * run + 16, self.width))
        features = self.planes[c, d, y + 2]
        for x in places:
            o, (b, a), odd = outputs[:, x].tolist(), features[x : x + 2].tolist(), state & 1
            kind = clip(((o[0] + ((o[1] * abs(a) + o[2] * abs(b)) >> 5)) >> 6) + 28, 0, 63)
            first = 48 * (2 * kind + odd)
            index = self.stream.number(cells[first : first + 48])
            state = (state >> 1) ^ (18 * odd) ^ (4 * (index & 1))
            if index:
                level, leaning = 2 * index - odd, o[3] + ((o[4] * a + o[5] * b) >> 5)
                cell = cells[6144 + 16 * (min(level, 3) - 1) + min(abs(leaning) >> 6, 15)]
                sign = -1 if (leaning < 0) == self.stream.flag(cell) else 1
                features[x + 2] = sign * compand(16 * min(level, 2047))
                self.details[c, d, y, x] = sign * level * self.steps[c, 1 + d]


def synthesis(low, details):
    v = np.empty((len(low), 2 * low.shape[1], 2 * low.shape[2]), int)
    v[:, ::2, ::2] = low
    v[:, ::2, 1::2], v[:, 1::2, ::2], v[:, 1::2, 1::2] = details.swapaxes(0, 1)
    for lines in v, v.swapaxes(1, 2):
        for parity, factor in (0, 7266), (1, 14466), (0, -868), (1, -25987):
            padded = np.pad(lines, ((0, 0), (1, 1), (0, 0)), "reflect")
            changes = (factor * (padded[:, :-2] + padded[:, 2:]) + 8192) >> 14
            lines[:, parity::2] -= changes[:, parity::2]
    return v
