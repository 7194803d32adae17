"""One stripe of one level: a stream of its own, coded the same way in both directions."""

import itertools
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..progress import checkpoint
from .bands import Band, Prices, code_band, is_worth_coding, new_row
from .entropy import Coder, code_integers
from .neighbourhood import LEFT, RESTORATION_TAPS, TOP, context_taps, fill_guides, new_planes
from .restoration import Restorer, code_gains
from .tables import LEVEL_KINDS, Tables

_STRIPE_POSITIONS = 1 << 17
_LEAST_WORTH_HALVING = 1 << 14
_LEAST_ROWS = 32
_MOST_ROWS = 1024  # planes have margins, which would take 300 MB on a picture one pixel wide


def stripe_rows(height: int, width: int) -> int:
    """The rows in a stripe of bands of this size. Stripes come in pairs, to keep two cores busy."""
    if height * width < _LEAST_WORTH_HALVING:
        return min(height, _MOST_ROWS)
    pairs = -(-height * width // (2 * _STRIPE_POSITIONS))
    return min(max(-(-height // (2 * pairs)), _LEAST_ROWS), _MOST_ROWS)


def role_of(channel: int, channels: int) -> int:
    """1 and 2 for the second and third colour axes; 0 for the first, for grey and for alpha."""
    return channel if channels >= 3 > channel else 0


@dataclass(frozen=True)
class Stripe:
    level: int
    """0 is the finest."""
    low: np.ndarray
    """The (C, height, width) decoded low band of the whole level."""
    top: int
    steps: np.ndarray
    """(C, 4): of the low band, then of the three details."""
    rebuilt: np.ndarray
    """(C, 3, rows, width) zeros, which become the decoded details."""
    original: np.ndarray | None
    """Likewise, what is to be encoded."""

    def code(self, coder: Coder, tables: Tables, prices: Prices, *, restored: bool = True) -> None:
        """Encode or decode. An encoder with no use for `rebuilt` need not have it `restored`."""
        planes = self.code_details(coder, tables, prices)
        network = tables.networks["restoration", self.kind]
        for channel in range(len(planes)):
            if role_of(channel, len(planes)) == 0:  # for colour it gains too little
                restorer = Restorer(planes, tap_offsets(planes, channel, None), network)
                steps, rebuilt = self.steps[channel, 1:], self.rebuilt[channel]
                gains = np.zeros(3, np.int64)
                if self.original is not None:
                    gains = restorer.best_gains(self.original[channel], rebuilt, steps)
                gains = code_gains(coder, gains)
                if restored and gains.any():
                    restorer.restore(rebuilt, gains * steps)

    def code_details(self, coder: Coder, tables: Tables, prices: Prices) -> np.ndarray:
        """Code every band, and return their planes of features."""
        channels, _, rows, width = self.rebuilt.shape
        planes, row = new_planes(channels, rows, width), new_row(width)
        original = self.rebuilt if self.original is None else self.original
        coded = np.zeros((channels, 3), np.int64)
        if self.original is not None:
            for at in np.ndindex(channels, 3):
                coded[at] = is_worth_coding(original[at], self.steps[at[0], 1 + at[1]], prices)
        for channel, bands in enumerate(code_integers(coder, coded).tolist()):
            role, cells = role_of(channel, channels), tables.cells.copy()
            low_step, *steps = self.steps[channel].tolist()
            if role == 0 or any(bands):
                fill_guides(self.low[channel], self.top, low_step, planes[channel])
            for band, step in itertools.compress(enumerate(steps), bands):
                checkpoint()
                at = channel, band
                offsets = tap_offsets(planes, channel, band)
                part = Band(original[at], self.rebuilt[at], step, planes, planes[at], offsets)
                network = tables.networks[f"context{role}{band}", self.kind]
                code_band(coder, cells, part, network, prices, row)
        return planes

    @property
    def kind(self) -> int:
        return min(self.level, LEVEL_KINDS - 1)


def tap_offsets(planes: np.ndarray, channel: int, band: int | None) -> np.ndarray:
    """Where in `planes` the first coefficient finds the inputs of a band, or of restoration."""
    return _tap_offsets(planes.shape, channel, band)


@lru_cache(maxsize=1024)
def _tap_offsets(shape: tuple[int, ...], channel: int, band: int | None) -> np.ndarray:
    role = role_of(channel, shape[0])
    taps = RESTORATION_TAPS if band is None else context_taps(role, band)
    return np.ravel_multi_index(tuple(np.add(taps, (channel - role, 0, TOP, LEFT)).T), shape)
