"""An object lifted from its background, given a few strokes on each.

As in GrabCut (Rother, Kolmogorov and Blake, 2004), each side's colours are a Gaussian mixture, and
a minimum cut weighs them against the cost of the outline. Here the first cut is made between
superpixels, where an outline is cheap if the fitted linkage takes it for an object's border. Only
a thin band along that outline is then cut pixel by pixel.
"""

import dataclasses
from collections.abc import Callable

import numpy as np
from scipy.sparse import csgraph, csr_array, diags_array
from scipy.sparse.linalg import spsolve

from ..cluster.graphs.mincut import minimum_cut
from ..cluster.mixtures.gmm import GaussianMixture
from ..errors import SegmenterError
from ..features.evidence import Evidence, gather_evidence
from ..features.expand import expand_labels
from ..features.linkage import border_strengths
from ..features.scene import Scene
from ..image import Image, as_image
from ..image.reading import ImageSource
from .masks import pixels_in_use
from .strokes import BACKGROUND, FOREGROUND, read_strokes
from .unmixing import classes_near
from .views import clear_outside

# Tuned on objects from the training part of BSDS500.
_COMPONENTS, _COLOUR_SAMPLE, _COLOUR_NOISE, _MOST_COLOUR_ODDS = 5, 1500, 4.0, 4.0
_OUTLINE_COST, _WALK_WEIGHT, _WALK_SHARPNESS = 20.0, 1.0, 8.0
_COARSE_STEP = 3  # a superpixel's colours are judged by every third pixel each way
_BAND, _PIXEL_OUTLINE_COST, _COARSE_WEIGHT = 2, 15.0, 3.0


def cut_out(image: ImageSource, strokes: ImageSource) -> Image:
    """The image with its background made clear.

    `strokes` is a picture with green on the object and red on the background, or an (H, W) array
    with 1 on the object, 2 on the background and 0 elsewhere.
    """
    image = as_image(image)
    if not (isinstance(strokes, np.ndarray) and strokes.ndim == 2):
        strokes = read_strokes(strokes, image)
    if strokes.shape != (image.height, image.width):
        raise SegmenterError(f"{image.name}: the strokes must have its height and width")
    scene = Scene(image, pixels_in_use(image, None, None, None))
    marks = [_working_marks(scene, strokes, side) for side in (FOREGROUND, BACKGROUND)]
    inside = _cut(scene, *marks).astype(np.int32)
    if scene.picture_mask is not None:
        inside[~scene.picture_mask] = -1
    kept = expand_labels(inside, image.pixels, scene.mask) == 1
    kept = (kept | (strokes == FOREGROUND)) & (strokes != BACKGROUND)
    return dataclasses.replace(image, pixels=clear_outside(image, kept), has_alpha=True)


def _working_marks(scene: Scene, strokes: np.ndarray, side: int) -> np.ndarray:
    """Which pixels of the working picture a side's strokes touch."""
    rows, columns = np.nonzero((strokes == side) & (True if scene.mask is None else scene.mask))
    if len(rows) == 0:
        where = "the object, in green" if side == FOREGROUND else "the background, in red"
        raise SegmenterError(f"{scene.image.name}: there is no stroke on {where}; draw one")
    marks = np.zeros(scene.picture.shape[:2], bool)
    (height, width), (full_height, full_width) = scene.anchors.shape, scene.shape
    marks[rows * height // full_height, columns * width // full_width] = True
    return marks


def _cut(scene: Scene, foreground: np.ndarray, background: np.ndarray) -> np.ndarray:
    picture = scene.picture
    evidence = gather_evidence(picture, scene.picture_mask)
    labels, used = evidence.labels, evidence.labels >= 0

    def totals(
        places: np.ndarray | tuple[slice, ...], values: np.ndarray | None = None
    ) -> np.ndarray:
        return np.bincount(labels[places].ravel() + 1, values, len(evidence.sizes) + 1)[1:]

    on_object, on_background = totals(foreground), totals(background)
    marked = np.sign(on_object - on_background)
    weakness = 1 - border_strengths(evidence).astype(float)
    walk = _walk_odds(evidence, evidence.lengths * weakness**_WALK_SHARPNESS, marked)
    outline_costs = _OUTLINE_COST * evidence.lengths * weakness**2
    colour_odds = _learn_colours(picture[foreground], picture[background])
    coarse = np.s_[::_COARSE_STEP, ::_COARSE_STEP]
    odds = totals(coarse, colour_odds(picture[coarse])) * _COARSE_STEP**2
    preferences = odds + _WALK_WEIGHT * evidence.sizes * walk
    chosen = minimum_cut(evidence.pairs, outline_costs, _bound(preferences, marked))
    inside = _joined_to(chosen, marked > 0, evidence.pairs)[labels] & used
    band = classes_near(inside + np.uint8(1), _BAND) == 0b11
    band |= ((on_object > 0) & (on_background > 0))[labels]
    band &= used
    if not band.any():
        return inside
    odds = colour_odds(picture[band]) + np.where(inside[band], _COARSE_WEIGHT, -_COARSE_WEIGHT)
    return _cut_band(picture, inside, band, _bound(odds, foreground[band] * 1 - background[band]))


def _bound(preferences: np.ndarray, marked: np.ndarray) -> np.ndarray:
    return np.where(marked == 0, preferences, np.copysign(np.inf, marked))


def _learn_colours(*sides: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From two sets of colours: a function that gives the log-odds that a colour is the first's."""

    def learn(side: np.ndarray) -> GaussianMixture:
        # Seeds alone serve as well as a k-means fit, which takes seconds to compile.
        mixture = GaussianMixture(
            _COMPONENTS,
            reg_covar=_COLOUR_NOISE,
            max_iter=3,
            init_params="k-means++",
            random_state=0,
        )
        return mixture.fit(side[:: -(-len(side) // _COLOUR_SAMPLE)])

    first, second = map(learn, sides)

    def odds(pixels: np.ndarray) -> np.ndarray:
        colours = pixels.reshape(-1, pixels.shape[-1])
        lead = first.score_samples(colours) - second.score_samples(colours)
        return np.clip(lead, -_MOST_COLOUR_ODDS, _MOST_COLOUR_ODDS)

    return odds


def _walk_odds(evidence: Evidence, openness: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The log-odds that a random walk from each superpixel meets an object stroke first.

    Colour alone cannot tell the object from a like-coloured thing far away (Grady, 2006).
    """
    count = len(marked)
    graph = csr_array((openness + 1e-6, evidence.pairs.T), (count, count))
    anchoring = np.where(marked == 0, 1e-9, 1e6)
    system = csgraph.laplacian(graph + graph.T) + diags_array(anchoring)
    lean = np.clip(spsolve(system.tocsc(), anchoring * marked), -0.98, 0.98)
    return 2 * np.arctanh(lean)


def _joined_to(chosen: np.ndarray, seeds: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The chosen superpixels that a path of chosen ones joins to a seed."""
    links = pairs[chosen[pairs].all(axis=1)]
    graph = csr_array((np.ones(len(links)), links.T), (len(chosen), len(chosen)))
    parts = csgraph.connected_components(graph, directed=False)[1]
    return np.isin(parts, parts[seeds])


def _cut_band(
    picture: np.ndarray, inside: np.ndarray, band: np.ndarray, preferences: np.ndarray
) -> np.ndarray:
    """Decide the pixels of `band` anew. The rest stay, and pull on their neighbours in it."""
    flat = np.arange(band.size).reshape(band.shape)
    across, down = band[:, :-1] | band[:, 1:], band[:-1] | band[1:]
    first = np.concatenate([flat[:, :-1][across], flat[:-1][down]])
    second = np.concatenate([flat[:, 1:][across], flat[1:][down]])
    colours = picture.reshape(band.size, -1)
    gaps = ((colours[first] - colours[second]) ** 2).sum(axis=1)
    similarities = _PIXEL_OUTLINE_COST * np.exp(-gaps / (2 * gaps.mean() + 1e-9))
    nodes, pairs = np.unique(np.stack([first, second], axis=1), return_inverse=True)
    pulls = np.where(inside.flat[nodes], np.inf, -np.inf)
    pulls[band.flat[nodes]] = preferences
    refined = inside.copy()
    refined.flat[nodes] = minimum_cut(pairs, similarities, pulls)
    return refined
