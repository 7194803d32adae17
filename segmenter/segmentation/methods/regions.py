"""Regions: superpixels merged by a linkage that was fitted to how people outline objects."""

import math

from ...options import Options
from ..contract import Clustering, Method, Problem

# The log-odds of the weakest border that is kept at detail 0.5, chosen for covering on a held-out
# part of BSDS train, and how far they move between detail 0 and detail 1.
_MIDDLE_ODDS = -0.25
_ODDS_RANGE = 6.0
# One region is seldom the answer wanted, so the last border stays unless it is fainter than this.
_FAINT = 0.15


def fit(problem: Problem, options: Options) -> Clustering:
    from ...features.evidence import gather_evidence
    from ...features.linkage import merge_regions

    scene = problem.scene
    assert scene is not None
    evidence = gather_evidence(scene.picture, scene.picture_mask, problem.cells)
    tree = merge_regions(evidence, problem.deep)

    def count_at(detail: float) -> int:
        odds = _MIDDLE_ODDS + (0.5 - detail) * _ODDS_RANGE
        count = tree.count_at(1 / (1 + math.exp(-odds)))
        return max(count, min(tree.count_at(_FAINT), 2))

    return Clustering(tree=tree, count_at=count_at)


METHOD = Method(
    suits="Objects and surfaces in one image, each a connected region. The default.",
    fit=fit,
    k=None,
    reduction="superpixels",
    max_points=1000,
    tree=True,
    spatial=lambda options: True,
    local=lambda options: True,
    own_evidence=lambda options: True,
)
