"""Train the tables of subband mode on the photos: python -m training.codec DATA

Each round encodes crops with the tables so far, records what the networks saw and what came next,
and fits them to that. The tables are part of the .svq format: new ones need a new format version
and new golden files. It needs torch, and takes a few minutes. Every draw is seeded, and with torch
2.13 on an AMD EPYC it gives the shipped tables bit for bit. Another processor or version of torch
may round otherwise, and so give other tables.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import PIL.Image
import torch
from torch.nn import functional

from benchmarks.harness import argument_parser
from segmenter.codec import bands, pyramid
from segmenter.codec.entropy import NUMBER_CELLS
from segmenter.codec.neighbourhood import (
    ACTIVITY_TAPS,
    LEFT,
    QUIET_TAPS,
    RESTORATION_TAPS,
    TOP,
    context_taps,
)
from segmenter.codec.network import OUTPUTS, WEIGHT_BITS
from segmenter.codec.restoration import LEAST_ACTIVITY
from segmenter.codec.stripes import Stripe, tap_offsets
from segmenter.codec.subband import encode_samples
from segmenter.codec.tables import LEVEL_KINDS, ROLES, TABLES_PATH, Tables
from segmenter.codec.trellis import next_state
from segmenter.codec.tunings import TUNINGS
from segmenter.jit import kernel
from segmenter.jit.simd import LANES
from segmenter.threads import thread_limit

CONTEXT_LAYERS = ((24, 16), (16,), (16,))
RESTORATION_LAYERS = (40, 16)
ROUNDS = ((16, 200), (60, 1200), (500, 14000))
"""The crops to encode and the steps to fit, each round."""
CROP = 320
BATCH = 1024
LEARNING_RATE = 6e-3
COUNTED = 300_000
KEPT_SHARE = 0.3
LENGTHS = 10
"""The bit lengths of indices that the fit looks at."""
FEATURE_UNIT, ACTIVATION_UNIT = 32, 256


def crops(photos: list[PIL.Image.Image], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Parts of the photos as various cameras might have given them."""
    while True:
        photo = photos[rng.integers(len(photos))]
        side = min(CROP * rng.choice([1, 1.5, 2, 2.5, 3, 4]), *photo.size)
        left, top = rng.random(2) * (np.array(photo.size) - side)
        box = tuple(int(edge) for edge in (left, top, left + side, top + side))
        crop = photo.resize((CROP, CROP), PIL.Image.Resampling.LANCZOS, box)
        crop = crop.transpose(PIL.Image.Transpose(rng.integers(7)))
        pixels = np.asarray(crop, np.float32)
        if rng.random() < 0.4:
            pixels = pixels + rng.normal(0, rng.uniform(0.5, 3), (CROP, CROP, 1))
        crop = PIL.Image.fromarray(np.rint(pixels).clip(0, 255).astype(np.uint8))
        if rng.random() < 0.5:  # most cameras keep colour at half the resolution
            file = io.BytesIO()
            crop.save(file, "JPEG", quality=98, subsampling="4:2:0")
            crop = PIL.Image.open(file)
        yield np.array(crop)


@kernel
def replay(levels: np.ndarray, coded: np.ndarray) -> np.ndarray:
    """Which quantizer each coefficient used."""
    odd = np.zeros_like(levels)
    for y in range(len(levels)):
        state = 0
        for x in range(levels.shape[1]):
            if coded[y, x]:
                odd[y, x] = state & 1
                state = next_state(state, (abs(levels[y, x]) + 1) >> 1)
    return odd


def _run_sums(planes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """`magnitude_sum` for every run."""
    rows, stride = planes.shape[2] - 2 * TOP, planes.shape[3]
    taps = sum(planes.reshape(-1)[at : at + rows * stride] >> 16 for at in offsets)
    return taps.reshape(rows, -1, LANES)[:, :-1].sum(axis=2)


class Records:
    """Samples of what each network saw, and of what it should have said."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.parts: dict[str, list[tuple[np.ndarray, ...]]] = defaultdict(list)
        self.skips = np.zeros((2 * bands.ACTIVITIES, 2))

    def add(self, stripe: Stripe, planes: np.ndarray) -> None:
        assert stripe.original is not None
        steps = stripe.steps[:, 1:, None, None]
        everywhere = np.ones(stripe.rebuilt.shape[2:], bool)
        columns = [stripe.kind * everywhere, *(stripe.original - stripe.rebuilt)[0] / steps[0]]
        offsets = tap_offsets(planes, 0, None)
        busy = _run_sums(planes, offsets[-ACTIVITY_TAPS:]) >= LEAST_ACTIVITY
        busy = busy.repeat(LANES, axis=1)[:, : everywhere.shape[1]]
        self._keep("restoration", planes, offsets, busy, columns)
        for role, levels in enumerate(stripe.rebuilt // steps):
            for band in np.flatnonzero(levels.any(axis=(1, 2))).tolist():
                offsets = tap_offsets(planes, role, band)
                coded = self._coded(planes, offsets, levels[band])
                signed = planes[role, band, TOP:-TOP].astype(np.int16)
                left, further = (signed[:, LEFT - k :][:, : coded.shape[1]] for k in (1, 2))
                odd = replay(levels[band], coded)
                columns = [stripe.kind * everywhere, levels[band], odd, left, further]
                self._keep(f"context{role}{band}", planes, offsets, coded, columns)

    def _coded(self, planes: np.ndarray, offsets: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Where runs were not skipped. A quiet run of zeros is taken to have been."""
        rows, width = levels.shape
        quiet = _run_sums(planes, offsets[:QUIET_TAPS]) == 0
        empty = ~np.pad(levels, ((0, 0), (0, -width % LANES))).reshape(rows, -1, LANES).any(axis=2)
        skipped = quiet & empty
        after_skip = np.pad(skipped, ((0, 0), (1, 0)), constant_values=True)[:, :-1]
        telling = _run_sums(planes, offsets[-ACTIVITY_TAPS:])
        activity = bands.ACTIVITY_CLASSES.take(telling[quiet] >> 4, mode="clip")
        np.add.at(self.skips, (2 * activity + after_skip[quiet], 1 * skipped[quiet]), 1)
        return np.ascontiguousarray(~skipped.repeat(LANES, axis=1)[:, :width])

    def _keep(
        self, name: str, planes: np.ndarray, offsets: np.ndarray, where: np.ndarray, columns: list
    ) -> None:
        y, x = np.nonzero(where & (self.rng.random(where.shape) < KEPT_SHARE))
        inputs = planes.reshape(-1)[(y * planes.shape[3] + x)[:, None] + offsets].view(np.int16)
        self.parts[name].append((inputs, np.stack([c[y, x] for c in columns], 1).astype("f4")))

    def shuffled(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        inputs, columns = map(np.concatenate, zip(*self.parts.pop(name), strict=True))
        # A picture's negative is as likely as the picture: negate half of the samples.
        inputs[::2, ::2] *= -1
        columns[::2, [1, 3, 4] if name.startswith("context") else [1, 2, 3]] *= -1
        order = self.rng.permutation(len(inputs))
        return torch.from_numpy(inputs[order]), torch.from_numpy(columns[order])


def record(tables: Tables, pictures: Iterator[np.ndarray], count: int, seed: int) -> Records:
    records = Records(np.random.default_rng(seed))

    class RecordingStripe(Stripe):
        def code_details(self, *arguments):
            planes = super().code_details(*arguments)
            records.add(self, planes)
            return planes

    with mock.patch.object(pyramid, "Stripe", RecordingStripe), thread_limit(1):
        for _ in range(count):
            step = 2 ** records.rng.triangular(0, 2.7, 4.8)
            tuning = TUNINGS["eye" if records.rng.random() < 0.4 else "psnr"]
            encode_samples(next(pictures), step, tuning, tables)
    return records


class Perceptron(torch.nn.Module):
    """The float twin of codec/network.py."""

    def __init__(self, taps: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        widths = [2 * taps, *hidden, OUTPUTS]
        self.layers = torch.nn.ModuleList(map(torch.nn.Linear, widths, widths[1:]))
        self.level_biases = torch.nn.Parameter(torch.zeros(LEVEL_KINDS, hidden[0]))
        self.layers[-1].weight.data *= 0.1
        self.layers[-1].bias.data *= 0

    def forward(self, inputs: torch.Tensor, kinds: torch.Tensor) -> torch.Tensor:
        kinds = torch.eye(LEVEL_KINDS)[kinds.long()]
        values = self.layers[0](inputs / FEATURE_UNIT) + kinds @ self.level_biases
        for layer in self.layers[1:]:
            values = layer(values.relu())
        return values

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        arrays = {}
        for i, layer in enumerate(self.layers):
            weights = layer.weight * (1 if i else ACTIVATION_UNIT / FEATURE_UNIT) * 2**WEIGHT_BITS
            biases = layer.bias + (0 if i else self.level_biases)
            biases = (biases * ACTIVATION_UNIT + 0.5) * 2**WEIGHT_BITS
            arrays[f"{name}_weights{i}"] = weights.round().clip(-32767, 32767).short().numpy()
            arrays[f"{name}_biases{i}"] = biases.round().int().numpy()
        return arrays


def predictions(outputs: torch.Tensor, columns: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The scale, as log odds of not being zero, and the log odds of being positive."""
    left = columns[:, 3:] / FEATURE_UNIT
    scale = outputs[:, 0] + (outputs[:, 1:3] * left.abs()).sum(1)
    return scale, outputs[:, 3] + (outputs[:, 4:6] * left).sum(1)


def bit_lengths(levels: torch.Tensor) -> torch.Tensor:
    return torch.frexp((levels.abs() + 1) // 2).exponent


class Model(torch.nn.Module):
    """Every network, and the rough law of an index given its scale that they share."""

    def __init__(self) -> None:
        super().__init__()
        self.networks = torch.nn.ModuleDict()
        self.networks["restoration"] = Perceptron(len(RESTORATION_TAPS), RESTORATION_LAYERS)
        for role in range(ROLES):
            for band in range(3):
                taps = len(context_taps(role, band))
                self.networks[f"context{role}{band}"] = Perceptron(taps, CONTEXT_LAYERS[role])
        places = torch.arange(LENGTHS)
        self.law = torch.nn.Parameter(
            torch.stack([1.3 + 0 * places, -1.4 * places - 0.7, -0.7 + 0 * places])
        )
        self.anchor = torch.tensor([[1.0], [0.0], [0.7]])
        self.chances = np.full(bands.CELLS, 0.4)

    def length_odds(self, scale: torch.Tensor, odd: torch.Tensor) -> torch.Tensor:
        """The log odds that an index is longer than 0, 1, ... bits, if it is that long."""
        law = torch.cat([self.anchor, self.law[:, 1:]], 1)
        return torch.stack([scale, torch.ones_like(scale), odd], 1) @ law

    def loss(self, name: str, inputs: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
        """Squared steps for restoration; for a context, the nats of an index's length and sign."""
        outputs = self.networks[name](inputs, columns[:, 0])
        if name == "restoration":
            return functional.mse_loss(outputs[:, :3], columns[:, 1:])
        scale, leaning = predictions(outputs, columns)
        levels, odds = columns[:, 1], self.length_odds(scale, columns[:, 2])
        places, lengths = torch.arange(LENGTHS), bit_lengths(levels)[:, None]
        longer, asked = (places < lengths).float(), (places <= lengths).float()
        nats = LENGTHS * functional.binary_cross_entropy_with_logits(odds, longer, asked)
        return (
            nats + (functional.softplus(-leaning * levels.clip(-3, 3) / 2) * (levels != 0)).mean()
        )

    def fit(self, records: Records, steps: int) -> None:
        samples = {name: records.shuffled(name) for name in self.networks}
        optimizer = torch.optim.Adam(self.parameters(), betas=(0.9, 0.98), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, LEARNING_RATE, steps, pct_start=0.05, anneal_strategy="linear"
        )
        for step in range(steps):
            losses = []
            for name, (inputs, columns) in samples.items():
                # The first axis holds most of the bits and of the error.
                if name.startswith(("restoration", "context0")) or step % 4 == 0:
                    start = step * BATCH % max(len(inputs) - BATCH, 1)
                    batch = slice(start, start + BATCH)
                    losses.append(self.loss(name, inputs[batch], columns[batch]))
            optimizer.zero_grad()
            sum(losses).backward()
            optimizer.step()
            schedule.step()
        self._count_chances(samples, records.skips)

    @torch.no_grad()
    def _count_chances(self, samples: dict, skips: np.ndarray) -> None:
        """How often each cell sees a 1. Where samples are few, the law stands in for them."""
        numbers = np.zeros((bands.CLASSES, 2, NUMBER_CELLS, 2))
        signs = np.ones((3, bands.LEANINGS, 2))
        for name, (inputs, columns) in samples.items():
            inputs, columns = inputs[:COUNTED], columns[:COUNTED]
            if name == "restoration":
                left = self.loss(name, inputs, columns) / columns[:, 1:].square().mean()
                print(f"{name}: {left:.4f} of the error is left")
                continue
            print(f"{name}: {self.loss(name, inputs, columns):.4f} nats")
            scale, leaning = predictions(self.networks[name](inputs, columns[:, 0]), columns)
            classes = (4 * scale + 28).clip(0, bands.CLASSES - 1).long().numpy()
            levels, odd = columns[:, 1:3].long().numpy().T
            lengths, indices = bit_lengths(columns[:, 1]).numpy(), (abs(levels) + 1) // 2
            for place in range(LENGTHS):
                at = lengths >= place
                np.add.at(numbers, (classes[at], odd[at], 2 * place, 1 * (lengths[at] > place)), 1)
            at = lengths > 1
            second_bits = indices[at] >> (lengths[at] - 2) & 1
            np.add.at(numbers, (classes[at], odd[at], 2 * lengths[at] - 1, second_bits), 1)
            at, leaning = levels != 0, leaning.numpy()
            strengths = (4 * abs(leaning[at])).astype(int).clip(0, bands.LEANINGS - 1)
            agrees = (leaning[at] < 0) == (levels[at] < 0)
            np.add.at(signs, (abs(levels[at]).clip(0, 3) - 1, strengths, 1 * agrees), 1)
        classes, odd = torch.cartesian_prod(torch.arange(bands.CLASSES), torch.arange(2)).T
        expected = np.full(numbers.shape[:3], 0.35)
        lengths = self.length_odds((classes - 27.5) / 4, odd.float()).sigmoid()
        expected[..., : 2 * LENGTHS : 2] = lengths.reshape(bands.CLASSES, 2, -1).clip(0.001, 0.999)
        numbers += 20 * np.stack([1 - expected, expected], axis=-1)
        counts = np.vstack([numbers.reshape(-1, 2), signs.reshape(-1, 2), skips + 1])
        self.chances = counts[:, 1] / counts.sum(axis=1)

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"chances": (self.chances * 65536).clip(8, 65528).astype(np.uint16)}
        for name, network in self.networks.items():
            arrays |= network.arrays(name)
        return arrays


def main() -> None:
    data: Path = argument_parser(__doc__).parse_args().data
    photos = [PIL.Image.open(path).convert("RGB") for path in sorted(data.glob("photos/*.png"))]
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model, pictures = Model(), crops(photos, np.random.default_rng(0))
    for number, (count, steps) in enumerate(ROUNDS):
        model.fit(record(Tables.from_arrays(model.arrays()), pictures, count, number), steps)
    np.savez_compressed(TABLES_PATH, **model.arrays())


if __name__ == "__main__":
    main()
