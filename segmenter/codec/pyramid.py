"""The levels of subband mode, from the coarsest to the finest, in both directions.

Each level is coded given the decoded picture at half its size, so the encoder decodes as it goes.
"""

from dataclasses import dataclass

import numpy as np

from ..threads import map_items
from .bands import Prices
from .container import DamagedFile, Streams
from .entropy import Coder, code_integers, decoder, encoder, finish
from .stripes import Stripe, stripe_rows
from .tables import Tables
from .wavelet import AXIS_BITS, synthesize

UNIT_WEIGHT = 16
IDENTITY = np.eye(3, dtype=np.int64) << AXIS_BITS

# For each level, 4096 over the norm of what a coefficient adds to the picture: of the low band, of
# the two straight details and of the diagonal one. Steps in these ratios cost equal squared error.
_STEP_RATIOS = np.array(
    [
        (3153, 4050, 4050, 5203),
        (2276, 3104, 3104, 4235),
        (1687, 2243, 2243, 2981),
        (1269, 1664, 1664, 2182),
        (959, 1252, 1252, 1635),
        (725, 946, 946, 1234),
        (549, 716, 716, 933),
        (415, 542, 542, 706),
    ]
)
_BYTES_PER_COEFFICIENT = 16  # far more than any picture takes


@dataclass(frozen=True)
class Plan:
    """How the levels are quantized. Levels count from the finest."""

    step: int
    weights: np.ndarray
    """(levels, C, 2): the step of the straight and of the diagonal details, in UNIT_WEIGHTs."""
    axes: np.ndarray
    """(levels, 3, 3): the columns are a level's colour axes, in those of the level above it."""

    def steps(self, level: int) -> np.ndarray:
        """(C, 4): of the low band, then of the three details."""
        weights = self.weights[level][:, [0, 0, 0, 1]]
        # Values grow from level to level; the floor keeps their indices within a number's range.
        return np.maximum(self.step * weights * _STEP_RATIOS[level] >> 16, 2 * level + 1)


def level_shapes(height: int, width: int) -> list[tuple[int, int]]:
    """The size of the bands of each level."""
    count = min(max((max(height, width) - 1).bit_length() - 4, 1), len(_STEP_RATIOS))
    return [(-(-height >> level), -(-width >> level)) for level in range(1, count + 1)]


def encode_pyramid(
    plan: Plan,
    low: np.ndarray,
    details: list[np.ndarray],
    tables: Tables,
    prices: Prices,
    picture: np.ndarray | None,
) -> list[bytes]:
    """The streams of a picture, given its coarsest low band and each level's details.

    `details` is used up on the way, to free their memory. `picture`, if there is one, receives
    the (H, W, C) samples that the streams decode to.
    """
    coder = encoder(_BYTES_PER_COEFFICIENT * (low.size + plan.weights.size + plan.axes.size))
    _code_plan(coder, plan)
    low = _code_low_band(coder, plan, low)
    streams = [finish(coder)]
    for level in reversed(range(len(details))):
        bands = details.pop()
        finer = np.empty((len(low), *details[-1].shape[2:]), np.int32) if level else picture
        streams += _encode_level(plan, level, low, bands, tables, prices, finer is not None)
        if finer is not None:
            synthesize(low, bands, plan.axes[level], finer)
            low = finer
    return streams


def _encode_level(
    plan: Plan,
    level: int,
    low: np.ndarray,
    details: np.ndarray,
    tables: Tables,
    prices: Prices,
    rebuilds: bool,
) -> list[bytes]:
    """If it `rebuilds`, `details` become what the decoder will have."""
    rows = stripe_rows(*low.shape[1:])

    def encode_stripe(top: int) -> bytes:
        original = details[:, :, top : top + rows]
        rebuilt = np.zeros(original.shape, np.int32)
        coder = encoder(_BYTES_PER_COEFFICIENT * rebuilt.size)
        stripe = Stripe(level, low, top, plan.steps(level), rebuilt, original)
        stripe.code(coder, tables, prices, restored=rebuilds)
        if rebuilds:
            original[:] = rebuilt
        return finish(coder)

    return map_items(encode_stripe, range(0, low.shape[1], rows))


def decode_pyramid(streams: Streams, tables: Tables, samples: np.ndarray) -> None:
    """Fill the (H, W, C) `samples` with the picture that comes next in `streams`."""
    height, width, channels = samples.shape
    shapes = level_shapes(height, width)
    coder = decoder(next(streams))
    # All are taken first, so that a file with too few is refused before the work.
    stripes = [streams.take(-(-h // stripe_rows(h, w))) for h, w in reversed(shapes)]
    blank = Plan(0, np.zeros((len(shapes), channels, 2)), np.zeros((len(shapes), 3, 3)))
    plan = _code_plan(coder, blank)
    low = _code_low_band(coder, plan, np.zeros((channels, *shapes[-1]), np.int32))
    for level in reversed(range(len(shapes))):
        details = _decode_level(plan, level, low, stripes[-1 - level], tables)
        finer = np.empty((channels, *shapes[level - 1]), np.int32) if level else samples
        synthesize(low, details, plan.axes[level], finer)
        low = finer


def _decode_level(
    plan: Plan, level: int, low: np.ndarray, streams: list[bytes], tables: Tables
) -> np.ndarray:
    rows = stripe_rows(*low.shape[1:])
    details = np.zeros((len(low), 3, *low.shape[1:]), np.int32)
    prices = tables.prices()

    def decode_stripe(number: int) -> None:
        top = number * rows
        stripe = Stripe(level, low, top, plan.steps(level), details[:, :, top : top + rows], None)
        stripe.code(decoder(streams[number]), tables, prices)

    map_items(decode_stripe, range(len(streams)))
    return details


def _code_plan(coder: Coder, plan: Plan) -> Plan:
    (step,) = code_integers(coder, np.array([plan.step])).tolist()
    changes = code_integers(coder, np.diff(plan.weights, axis=0, prepend=UNIT_WEIGHT))
    weights = UNIT_WEIGHT + changes.cumsum(axis=0)
    axes = plan.axes
    if weights.shape[1] >= 3:
        axes = code_integers(coder, axes - IDENTITY) + IDENTITY
    if step < 1 or weights.min() < 1 or weights.max() > 255 or np.abs(axes).max() > 1023:
        raise DamagedFile("its quantizers are not valid")
    return Plan(step, weights, axes)


def _code_low_band(coder: Coder, plan: Plan, low: np.ndarray) -> np.ndarray:
    """Quantized plainly. Each value is predicted as left + above - above left."""
    # In a tiny picture this is also the finest level, whose heavy weights would tint it.
    weights = np.minimum(plan.weights[-1, :, :1, None], UNIT_WEIGHT)
    steps = (plan.step * weights * _STEP_RATIOS[len(plan.weights) - 1, 0] >> 15) + 16
    changes = np.diff(np.diff(np.rint(low / steps), axis=1, prepend=0), axis=2, prepend=0)
    return (code_integers(coder, changes).cumsum(axis=1).cumsum(axis=2) * steps).astype(np.int32)
