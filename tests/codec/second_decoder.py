"""A second decoder in plain Python, written from docs/svq-format.md."""

import itertools
import math
import re
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from segmenter.codec.tables import TABLES_PATH

SPECIFICATION = Path(__file__).parents[2] / "docs" / "svq-format.md"
TABLES = {name: array.astype(int) for name, array in np.load(TABLES_PATH).items()}


def clip(value, low, high):
    return min(max(value, low), high)


def ceil(a, b):
    return -(-a // b)


# Container


def varint(rest):
    byte = next(rest)
    return byte if byte < 128 else byte - 128 + 128 * varint(rest)


def streams_in(rest):
    for byte in rest:
        yield bytes(itertools.islice(rest, varint(itertools.chain([byte], rest))))


def decode(data):
    assert data[:5] == b"\x89SVQ\x01" and zlib.crc32(data[:-4]) == int.from_bytes(data[-4:])
    layout, rest = data[5], iter(data[6:-4])
    width, height, streams = varint(rest), varint(rest), streams_in(rest)
    next(streams)
    channels, depth = (layout & 3) + 1, 16 if layout & 4 else 8
    stored, peak = channels, 2**depth - 1
    if layout & 8:
        coverage, kinds = indexed_picture(streams, height, width, 1)
        stored -= 1 not in kinds
    if layout >> 4:
        picture, _ = indexed_picture(streams, height, width, stored)
    else:
        picture = subband_picture(lambda: Stream(next(streams)), height, width, stored, depth)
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

RATES = 4000, 4000, 1600, 3200, 800
FIRST = 7, 2, 4, 2, 2, 0, 1, 4
SHIFTS = 10, 13, 11, 11, 11, 11, 11, 8
KNOTS = [round(65536 / (1 + math.exp(k / 2))) for k in range(23)]


def hash_of(v):
    return 0x9E3779B97F4A7C15 * v % 2**64 >> 40


def pack(*digits):
    return sum(digit * 4096**place for place, digit in enumerate(reversed(digits)))


def soft(d, scale):
    s = (abs(d) * scale) >> 10
    s = min(s, (s >> 2) + 48, (s >> 4) + 84, 255)
    return -s if d < 0 else s


def logistic(x):
    k, f = divmod(abs(x), 128)
    t = (KNOTS[k] * (128 - f) + KNOTS[k + 1] * f) >> 7
    return t if x < 0 else 65536 - t


def indexed_picture(streams, height, width, channels):
    book = Stream(next(streams))
    side, count = book.integers(2).tolist()
    leans = iter(book.integers(count - 1).tolist())
    codes = book.integers(count, side, side, channels).cumsum(axis=0)
    coarse = (codes - codes.min()) >> max(int(np.ptp(codes)).bit_length() - 8, 0)
    nodes, stages = {}, itertools.count(1)

    def grow(first, end, stage, lane, depth):
        if end - first > 1:
            if lane >= 16:
                stage, lane, depth = next(stages), 1, min(depth + 1, 2)
            split = (first + end) // 2 + next(leans)
            left = 16 * coarse[first:split].sum(axis=0) // (split - first)
            right = 16 * coarse[split:end].sum(axis=0) // (end - split)
            length = math.isqrt(left.size * int(((right - left) ** 2).sum())) + 1
            normal = ((right - left) << 10) // length
            offset = int((normal * (left + right)).sum()) >> 1
            nodes[first, end] = split, normal, offset, stage, lane, depth
            grow(first, split, stage, 2 * lane, depth)
            grow(split, end, stage, 2 * lane + 1, depth)

    grow(0, count, 0, 1, 0)
    indices, rest = np.zeros((ceil(height, side), ceil(width, side)), int), iter(next(streams))
    if count > 1:
        most, parts = varint(rest), list(streams_in(rest))
        for i, part in enumerate(parts):
            stripe = indices[len(indices) * i // len(parts) : len(indices) * (i + 1) // len(parts)]
            reader = IndexReader(
                Stream(part), min(most, stripe.size.bit_length() + 4), coarse, nodes
            )
            for place in np.ndindex(stripe.shape):
                stripe[place] = reader.read(stripe, *place)
    return np.hstack(np.hstack(codes[indices]))[:height, :width], codes


class IndexReader:
    def __init__(self, stream, m, coarse, nodes):
        self.stream, self.m, self.coarse, self.nodes = stream, m, coarse, nodes
        self.memory, self.cells = defaultdict(lambda: [0] * 4), [[2**21, 0] for _ in range(60)]
        self.lines, self.weights = {}, {}
        self.stages = len({node[3] for node in nodes.values()})
        few = 2 ** min((len(coarse) * self.stages).bit_length() + 1, m + 1, 16)
        self.sizes = few, few, 2 ** min(m - 3, 15), 2 ** min(m - 3, 15), few

    def read(self, stripe, y, x):
        def at(up, right):
            inside = y >= up and 0 <= x + right < stripe.shape[1]
            return int(stripe[y - up, x + right]) if inside else 0

        key = 0x9E3779B97F4A7C15 * pack(at(0, -3), at(0, -2), at(0, -1))
        key += 0xC2B2AE3D27D4EB4F * pack(at(1, -2), at(1, -1), at(1, 0), at(1, 1), at(1, 2))
        key += 0xD6E8FEB86659FD93 * pack(at(2, -1), at(2, 0), at(2, 1), at(3, 0))
        key = key % 2**64 >> 32
        entry, owner = self.memory[key >> (32 - self.m)], key % 2**14 + 1
        known = entry[0] == owner
        recalled, trust, missed = entry[1:] if known else (-1, 0, 0)
        asked = trust >= (32 if missed else 12)
        cell = self.cells[4 * trust.bit_length() + 2 * missed + (recalled == at(0, -1))]
        if asked and self.stream.flag(cell):
            index = recalled
        else:
            index = self.turns(at, recalled, asked, 3 * missed + min(trust.bit_length(), 2))
        if index == recalled:
            entry[2] = min(trust + 1, 16383)
        else:
            entry[:] = owner, recalled if trust >= 8 else index, trust >> 1, known
        return index

    def turns(self, at, recalled, asked, last_set):
        w, n, ne, nw, coarse = at(0, -1), at(1, 0), at(1, 1), at(1, -1), self.coarse
        y, x, _ = np.indices(coarse[0].shape)
        west, north = coarse[w][:, -1:] + 0 * x, coarse[n][-1:] + 0 * y
        corner, beyond = coarse[nw][-1, -1], coarse[ne][-1, 0]
        guess = 16 * north + (west - north) * (16 * (y + 1) // (x + y + 2))
        guess += 2 * (west + north + beyond - 3 * corner)
        busy = int((abs(west - corner) + abs(north - corner) + abs(north - beyond)).sum()) // x.size
        activity, scale = min(busy.bit_length(), 6), 32768 // (busy + 8)
        contexts = w, n, hash_of(pack(w, n)), hash_of(pack(w, n, ne, nw)), activity
        sets = [7] * 8 if asked else [activity] * 7 + [last_set]
        first, end = 0, len(coarse)
        while end - first > 1:
            split, normal, offset, stage, lane, depth = self.nodes[first, end]
            if lane == 1:
                lines = [self.line(i, context, stage) for i, context in enumerate(contexts)]
            distance = (int((normal * guess).sum()) - offset) >> 12
            sides = [
                -64 if first <= v < split else 64 if split <= v < end else 0
                for v in (w, n, ne, nw, at(0, -2), at(2, 0), recalled)
            ]
            clues = [soft(distance, scale), soft(distance, 8 * scale), *sides[:4]]
            clues += [sides[4] + sides[5], sides[6]]
            places = [(i, 8 * depth + sets[i], lane) for i in range(8)]
            turn = self.turn([line[lane] for line in lines], places, clues)
            first, end = (split, end) if turn else (first, split)
        return first

    def line(self, i, context, stage):
        """Its owner, then the vote and the rate of each lane."""
        line = self.lines.setdefault(
            (i, (context * (self.stages | 1) + stage) % self.sizes[i]), [0]
        )
        if line[0] != context + 1:
            line[:] = context + 1, *([0, RATES[i]] for _ in range(15))
        return line

    def turn(self, voters, places, clues):
        weights = [self.weights.get(place, 8192 * FIRST[place[0]]) for place in places]
        weighed = sum(weight * clue for weight, clue in zip(weights, clues, strict=True))
        chance = logistic(clip((sum(v for v, _ in voters) + (weighed >> 10)) >> 4, -2815, 2815))
        turn = self.stream.bit(chance)
        error = 65536 * turn - chance
        for voter in voters:
            vote, rate = voter
            step = (error * rate + 32768) >> 16
            voter[:] = clip(vote + step, -(2**16), 2**16), rate - ((abs(step) * rate) >> 13)
        for place, weight, clue, shift in zip(places, weights, clues, SHIFTS, strict=True):
            step = (error * clue + 2 ** (shift - 1)) >> shift
            self.weights[place] = clip(weight + step, -(2**19), 2**19)
        return turn


# Subband pictures

PLANES = "A", "D", "G", "SX", "SY", "BX", "BY", "T"
ACTIVITY_EDGES = 1, 2, 4, 6, 9, 13, 18, 25, 35, 48, 66, 90, 125, 175, 255


def table_row(title):
    """The cells after the first in a row of one of the specification's tables."""
    row = re.search(rf"^\| `?{title}[^|]*\| (.*) \|$", SPECIFICATION.read_text("utf-8"), re.M)
    return row[1].strip("`").split(" | ")


def compand(sixteenths):
    return np.min([(sixteenths >> k) + 32 * k for k in range(8)], axis=0)


def rows_of_a_stripe(h, w):
    return min(h if h * w < 16384 else max(ceil(h, 2 * ceil(h * w, 2**18)), 32), 1024)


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
        rows = rows_of_a_stripe(h, w)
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
