"""The names of the features, colour spaces and reductions, and how features are typed."""

from collections.abc import Mapping
from typing import Any

from ..options import Choice, Kind, Number

FEATURES = ("colour", "position", "blocks", "texture", "deep")
SPACES = ("auto", "oklab", "lab", "rgb", "raw", "standardized")
REDUCTIONS = ("colours", "pixels", "grid", "superpixels")

# At full weight, position would cut a picture into tiles whatever it shows.
_DEFAULT_WEIGHTS = {"position": 0.5}


class FeatureWeights(Kind):
    """Features with their weights, as (name, weight) pairs; typed as colour,position:0.5."""

    def convert(self, value: Any) -> Any:
        if isinstance(value, str):
            value = filter(str.strip, value.split(","))
        weights = {}
        for item in value.items() if isinstance(value, Mapping) else value:
            name, *weight = item.replace("=", ":").split(":", 1) if isinstance(item, str) else item
            name = Choice(FEATURES).convert(str(name).lower().replace("color", "colour"))
            default = _DEFAULT_WEIGHTS.get(name, 1.0)
            weights[name] = Number(0, 1000).convert(weight[0]) if weight else default
        if not any(weights.values()):
            raise ValueError
        return tuple((name, weights[name]) for name in FEATURES if weights.get(name))

    def describe(self) -> str:
        return f"a list from {', '.join(FEATURES)}, with optional weights, as colour,position:0.5"

    def format(self, value: Any) -> str:
        return ",".join(
            name if weight == _DEFAULT_WEIGHTS.get(name, 1.0) else f"{name}:{weight}"
            for name, weight in value
        )
