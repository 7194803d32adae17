"""Two clusters by the minimum cut of a similarity graph, found as a maximum flow."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csgraph, csr_array

from ...errors import SegmenterError

_TOTAL_CAPACITY = 2**30  # SciPy's flows are 32-bit integers


def minimum_cut(pairs: ArrayLike, similarities: ArrayLike, preferences: ArrayLike) -> np.ndarray:
    """For each node, whether it is on the source's side of the cheapest cut.

    Parting one of the (m, 2) `pairs` costs its similarity. A node's preference is what it costs to
    put it on the sink's side rather than the source's; an infinite one, of either sign, is binding.
    """
    pairs = np.asarray(pairs, np.int32).reshape(-1, 2)
    similarities, preferences = np.asarray(similarities, float), np.asarray(preferences, float)
    count = len(preferences)
    if similarities.shape != (len(pairs),) or ((pairs < 0) | (pairs >= count)).any():
        raise SegmenterError("each pair needs one similarity, and each of its nodes a preference")
    if not ((similarities >= 0) & (similarities < np.inf)).all() or np.isnan(preferences).any():
        raise SegmenterError("similarities must be finite and not negative; nothing may be NaN")
    # A preference that outweighs all of a node's edges is binding already.
    degrees = np.bincount(pairs.ravel(), similarities.repeat(2), count)
    binding = degrees + (degrees.mean() or 1.0)
    pulls = np.minimum(np.abs(preferences), binding)
    nodes, source, sink = np.arange(count), count, count + 1
    tails = np.concatenate([*pairs.T, np.where(preferences > 0, source, nodes)])
    heads = np.concatenate([*pairs.T[::-1], np.where(preferences > 0, nodes, sink)])
    capacities = np.concatenate([similarities, similarities, pulls])
    capacities = np.rint(capacities * (_TOTAL_CAPACITY / binding.sum())).astype(np.int32)
    network = csr_array((capacities, (tails, heads)), (count + 2, count + 2))
    spare = (network - csgraph.maximum_flow(network, source, sink).flow) > 0
    reached = np.zeros(count + 2, bool)
    reached[csgraph.breadth_first_order(spare, source, return_predecessors=False)] = True
    return reached[:count]
