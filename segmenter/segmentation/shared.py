"""One model for many images, fitted on a bounded sample of each."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..errors import SegmenterError
from ..features.reduce import Reduction, Sample, draw_rows, gather, reduce
from ..image import ImageSource
from . import fitting, materials
from .model import Model, PixelType
from .modelling import fit_model, with_materials
from .options import SegmentOptions
from .registry import get_method
from .workspace import Workspace

# In all, and at most, however many images there are; but every image gives at least one row.
_ROWS, _VALUES = 1 << 18, 1 << 23


@dataclass(frozen=True, eq=False)
class ImageSample:
    """One image's part in a shared fit. `rows` is None if all its pixels are left out."""

    pixel_type: PixelType
    reduction: Reduction
    rows: Sample | None
    tiles: np.ndarray


def sample(image: ImageSource, options: SegmentOptions, image_count: int) -> ImageSample:
    """This image's share of the sample for `image_count` images. It depends on no other image."""
    name = options.method_name(carry_over=True)
    options.require_carry_over(name)
    scene = Workspace(image).scene(options)
    reduction = fitting.plan_reduction(scene, options, name, shared=True)
    pixel_type = PixelType.of(scene.image)
    tiles = materials.tiles(scene, -(-materials.TILES // image_count))
    if not scene.pixel_count:
        return ImageSample(pixel_type, reduction, None, tiles)
    gathered = gather(scene, reduction, max(_ROWS // image_count, 1))
    width = sum(values.shape[1] for values in gathered.raw.values())
    count = max(min(_ROWS, _VALUES // width) // image_count, 1)
    rows, weights = draw_rows(gathered.weights, count, options.seed)
    raw = {feature: values[rows] for feature, values in gathered.raw.items()}
    return ImageSample(pixel_type, reduction, Sample(raw, weights), tiles)


def fit(samples: Iterable[ImageSample], options: SegmentOptions) -> Model:
    """The model for the images that gave `samples`, in whatever order.

    If they are of several types, it is for the commonest, and applying it to the rest is an error.
    """
    samples = [entry for entry in samples if entry.rows is not None]
    if not samples:
        raise SegmenterError("no image has any pixels to fit a model on")
    types = Counter(entry.pixel_type for entry in samples)
    pixel_type = max(types, key=lambda kind: (types[kind], kind.channels, kind.depth))
    samples = [entry for entry in samples if entry.pixel_type == pixel_type]
    reduction, name = samples[0].reduction, options.method_name(carry_over=True)

    pooling = reduction
    if reduction.by_cells:  # cells of different images have no layout in common
        count = max(reduction.count, get_method(name).max_points)
        pooling = dataclasses.replace(reduction, kind="pixels", count=count)
    joined = _join([entry.rows for entry in samples if entry.rows])
    reduced = reduce(joined, pooling, pixel_type.channels)
    tiles = np.concatenate(sorted((entry.tiles for entry in samples), key=np.ndarray.tobytes))
    order = np.random.default_rng(0).permutation(len(tiles))

    def draw(count: int) -> np.ndarray:
        return tiles[order[:count]]

    model = fit_model(reduced, reduction, pixel_type, options, name, draw).model
    return with_materials(model.edited(options), options, draw)


def fit_pages(pages: Iterable[ImageSource], page_count: int, options: SegmentOptions) -> Model:
    """The one model for the pages of a stack, which are read one at a time."""
    return fit((sample(page, options, page_count) for page in pages), options)


def applying(model: Model, options: SegmentOptions) -> SegmentOptions:
    """The options that apply `model`, which was fitted with `options` and so holds their edits."""
    hidden = tuple(entry.id for entry in model.classes if entry.hidden)
    return dataclasses.replace(options.unedited(), model=model, shared=False, hide=hidden)


def _join(samples: list[Sample]) -> Sample:
    """All the rows, with the samples in an order that depends on their content alone."""
    samples.sort(key=lambda s: [values.tobytes() for values in (*s.raw.values(), s.weights)])
    raw = {name: np.concatenate([s.raw[name] for s in samples]) for name in samples[0].raw}
    return Sample(raw, np.concatenate([s.weights for s in samples]))
