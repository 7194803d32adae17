"""Equal rows as one heavier row, for methods that would otherwise tell copies from a weight."""

from typing import NamedTuple

import numpy as np

from .distinct import distinct_rows


class Merged(NamedTuple):
    """The different rows that have any weight, in the order in which they first appear."""

    indices: np.ndarray
    weights: np.ndarray
    places: np.ndarray
    """For every row of the input, which of them it is; -1 for a row of no weight."""


def merge_copies(rows: np.ndarray, weights: np.ndarray) -> Merged:
    """Add up the weights of the equal rows of an (n, d) array."""
    kept = np.flatnonzero(weights)
    places = np.full(len(rows), -1)
    firsts, places[kept] = distinct_rows(rows[kept])
    return Merged(kept[firsts], np.bincount(places[kept], weights[kept]), places)
