"""The options that the methods on densities and graphs share."""

from dataclasses import dataclass
from typing import Any

from ..options import Choice, Number, Options, Switch, option
from .contract import Problem

# Percentages. Colours merged on a lattice are heavy, and their density must span several of them.
_NEIGHBOURHOOD_OF_CELLS, _NEIGHBOURHOOD_OF_COLOURS = 0.25, 3.0


def eps_option(**details: Any) -> Any:
    text = "The radius of a neighbourhood, where the colours spread by 1. By default estimated."
    return option(None, Number(1e-6), text, **details)


def borders_option(**details: Any) -> Any:
    text = "Use the fitted evidence of object borders. Off goes by the features alone."
    return option(True, Switch(), text, **details)


@dataclass(frozen=True, kw_only=True)
class DensityOptions(Options):
    """For DBSCAN, OPTICS and HDBSCAN. Weights are in pixels, and at least two."""

    neighbourhood: float | None = option(
        None,
        Number(0.001, 50),
        "The percentage of the image that a core point has around it. More gives more noise.",
    )
    noise: str = option(
        "assign",
        Choice(("assign", "keep")),
        "Whether points in no dense cluster join the nearest, or are kept as the class noise.",
    )

    def least_weight(self, problem: Problem) -> float:
        """The weight that a core point has around it."""
        usual = _NEIGHBOURHOOD_OF_COLOURS if problem.cells is None else _NEIGHBOURHOOD_OF_CELLS
        return max((self.neighbourhood or usual) / 100 * problem.weights.sum(), 2)


def least_size(problem: Problem) -> float:
    """The weight of the smallest class: from 8% of the image at detail 0 to 0.3% at detail 1."""
    share = 0.08 * 0.04 ** (0.5 if problem.detail is None else problem.detail)
    return max(min(share, 0.2 / (problem.k or 1)) * problem.weights.sum(), 2)
