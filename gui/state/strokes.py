"""What the user paints on an image, kept as shapes so that it is small to store and to undo."""

from dataclasses import dataclass

ERASED = 0
LEFT_OUT = 1
FOREGROUND = 1
BACKGROUND = 2


@dataclass(frozen=True)
class Stroke:
    """A brush stroke, or a filled outline if `radius` is 0. Lengths are in image pixels."""

    value: int
    radius: float
    points: tuple[tuple[float, float], ...]
