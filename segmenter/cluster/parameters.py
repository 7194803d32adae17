"""Checks of the methods' parameters. As in scikit-learn, they run when a fit starts."""

import math
import numbers
from typing import Any

import numpy as np

from ..errors import SegmenterError, UsageError

Seed = int | np.random.Generator | np.random.RandomState | None


def as_generator(seed: Seed) -> np.random.Generator:
    """The source of randomness that a `random_state` stands for."""
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31 - 1))
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng(require_count("random_state", seed, 0))


def require_count(name: str, value: Any, least: int = 1) -> int:
    """`value`, if it is a whole number of at least `least`."""
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise UsageError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)


def require_positive(name: str, value: Any) -> float:
    """`value`, if it is a number above zero."""
    if not isinstance(value, numbers.Real) or not float(value) > 0:
        raise UsageError(f"{name} must be a number above 0, not {value!r}")
    return float(value)


def require_number(name: str, value: Any, most: float = math.inf) -> float:
    """`value`, if it is a finite number from zero to `most`."""
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= most or math.isinf(value):
        limit = "up" if math.isinf(most) else f"to {most:g}"
        raise UsageError(f"{name} must be a number from 0 {limit}, not {value!r}")
    return float(value)


def require_choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    """`value`, if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def require_memory(byte_count: float, what: str, way_out: str) -> None:
    """Refuse at once what would not fit in memory."""
    import psutil

    available = psutil.virtual_memory().available
    if byte_count > available:
        raise SegmenterError(
            f"{what} needs {byte_count / 1e9:.1f} GB, with {available / 1e9:.1f} free; {way_out}"
        )
