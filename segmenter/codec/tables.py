"""The trained part of subband mode. It belongs to the format: other tables decode other pictures.

training/codec.py made tables.npz.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from .bands import CLASSES, LEANINGS, PRICED_INDICES, SIGN_CELLS, SKIP_CELLS, Prices
from .entropy import AGE_BITS, CHANCE_BITS, NUMBER_CELLS
from .network import Network, pack_network

TABLES_PATH = Path(__file__).with_name("tables.npz")
ROLES = 3
LEVEL_KINDS = 3
"""The first layer has biases for the finest level, for the next, and for all the others."""
_FIRST_AGE = 26


@dataclass(frozen=True)
class Tables:
    networks: dict[tuple[str, int], Network]
    """By name, such as "context01" (role 0, band 1) or "restoration", and by kind of level."""
    cells: np.ndarray
    """The cells with which each channel of each stripe starts."""
    index_bits: np.ndarray
    sign_bits: np.ndarray

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Tables":
        networks = {}
        for name in {key.split("_")[0] for key in arrays} - {"chances"}:
            depth = sum(key.startswith(f"{name}_weights") for key in arrays)
            layers = [
                (arrays[f"{name}_weights{i}"], arrays[f"{name}_biases{i}"]) for i in range(depth)
            ]
            for kind in range(LEVEL_KINDS):
                networks[name, kind] = pack_network(
                    [(layers[0][0], layers[0][1][kind]), *layers[1:]]
                )
        chances = arrays["chances"].astype(np.int32)
        cells = (chances << (CHANCE_BITS - 16 + AGE_BITS)) + _FIRST_AGE
        bits = -np.log2(np.stack([65536 - chances, chances], axis=-1) / 65536)
        numbers = bits[:SIGN_CELLS].reshape(CLASSES, 2, NUMBER_CELLS, 2)
        signs = bits[SIGN_CELLS:SKIP_CELLS].reshape(3, LEANINGS, 2)
        return cls(networks, cells, _index_bits(numbers), signs)

    def prices(self, price: float = 0.0, least_worth_coding: float = 0.0) -> Prices:
        """The encoder's costs, if a bit is worth `price` squared steps."""
        return Prices(price * self.index_bits, price * self.sign_bits, least_worth_coding)


@cache
def shipped_tables() -> Tables:
    with np.load(TABLES_PATH) as arrays:
        return Tables.from_arrays(dict(arrays))


def _index_bits(flag_bits: np.ndarray) -> np.ndarray:
    """What `code_number` spends on each of the first indices."""
    costs = []
    for index in range(PRICED_INDICES):
        length = index.bit_length()
        cost = flag_bits[..., : 2 * length : 2, 1].sum(axis=-1) + flag_bits[..., 2 * length, 0]
        if length > 1:
            cost += flag_bits[..., 2 * length - 1, (index >> (length - 2)) & 1] + length - 2
        costs.append(cost)
    return np.stack(costs, axis=-1)
