"""A segmentation: its labels, classes and measurements, and the edits that make another of it."""

import dataclasses
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ..errors import UsageError
from ..features.scene import Memo
from ..image import Image, PixelSize, display_range, preview
from ..progress import checkpoint
from . import charts, materials, remarks, rows, views
from .classes import SegmentClass, default_colour
from .cleanup import connected_regions, remove_small_regions
from .contract import Chart
from .division import Division
from .measure import Measurements, measure
from .model import Model
from .modelling import with_materials
from .options import AFTER_FIT, SegmentOptions
from .outlines import Outlines, trace_outlines
from .smoothing import smooth_labels

if TYPE_CHECKING:
    from .unmixing import Materials
    from .workspace import Workspace

_CHANCES = 1 << 20  # held at once, however many classes there are


class Segmentation:
    """An image divided into classes. Each attribute is worked out when it is first used.

    It never changes. Edits return a new one, whose `options` say how to make it again.
    """

    def __init__(self, workspace: "Workspace", options: SegmentOptions, division: Division) -> None:
        self.options = options
        self.division = division
        self.image: Image = workspace.image
        self.method = division.model.method
        self._workspace = workspace
        self._model = division.model.edited(options)
        self.connected = bool(self._model.settings.get("connected"))

    def __repr__(self) -> str:
        return f"<Segmentation of {self.image.name} by {self.method}>"

    # Labels and classes

    @cached_property
    def class_labels(self) -> np.ndarray:
        """(H, W): each pixel's id in `whole_classes`, or 0."""

        def label() -> np.ndarray:
            checkpoint("labelling", 0.6)
            labels = self.division.label(self._id_of_part, self._materials)
            radius, min_size = self._tidying
            if radius:
                labels = smooth_labels(labels, self.image.colour, radius)
            return remove_small_regions(labels, min_size) if min_size else labels

        return self._kept("labels", label)

    @cached_property
    def _materials(self) -> "Materials | None":
        """Those of a saved model, or those that this image shows."""
        if self.division.fit is None:
            return self._model.materials
        draw = partial(materials.tiles, self.division.scene)
        find = partial(with_materials, self._model, self.options, draw)
        return self._kept("materials", lambda: find().materials)

    @property
    def _tidying(self) -> tuple[int, ...]:
        return tuple(self._model.settings.get(name, 0) for name in ("smooth", "min_size"))

    @cached_property
    def _kept(self) -> Memo:
        """What follows from the labels alone, shared with results that differ only in names."""
        key = self.division, self._id_of_part.tobytes(), self.options.unmix, self._tidying
        return self._workspace.labellings(key, lambda: Memo(5))

    @property
    def whole_classes(self) -> tuple[SegmentClass, ...]:
        """The classes, whether or not `connected` divides them."""
        return self._model.classes

    @cached_property
    def regions(self) -> tuple[np.ndarray, np.ndarray]:
        """The connected regions, (H, W) from 1, and the id in `whole_classes` of each."""
        return self._kept("regions", lambda: connected_regions(self.class_labels))

    @property
    def labels(self) -> np.ndarray:
        """(H, W): each pixel's id in `classes`, from 1; 0 where pixels are left out."""
        return self.regions[0] if self.connected else self.class_labels

    @cached_property
    def classes(self) -> tuple[SegmentClass, ...]:
        """In the order of their ids. With `connected`, there is one for each region."""
        if not self.connected:
            return self.whole_classes
        owners = (self.whole_classes[number - 1] for number in self.regions[1].tolist())
        return tuple(
            SegmentClass(number, owner.name, default_colour(number), owner.hidden)
            for number, owner in enumerate(owners, 1)
        )

    @cached_property
    def outlines(self) -> Outlines:
        """The polygons of each id in `classes`."""
        regions, owners = self.regions
        return trace_outlines(regions, np.arange(1, len(owners) + 1) if self.connected else owners)

    def by_class(self) -> "Segmentation":
        """This segmentation without `connected`, so with one id for each whole class."""
        if not self.connected:
            return self
        options = dataclasses.replace(self.options, connected=False)
        return Segmentation(self._workspace, options, self.division)

    def preview_labels(self, step: int) -> np.ndarray:
        """About `class_labels[::step, ::step]`, quickly: without clean-up or refined borders."""
        return self.division.paint_ids(self._id_of_part, step)

    @cached_property
    def point_ids(self) -> np.ndarray:
        """The id in `whole_classes` of each clustered point."""
        return self._model.id_of_part[self.division.parts]

    @cached_property
    def _id_of_part(self) -> np.ndarray:
        return self._model.id_of_part.astype(np.min_scalar_type(len(self.whole_classes)))

    @property
    def notes(self) -> list[str]:
        """Whatever the user might not expect of this result."""
        return list(remarks.remarks(self, unmixed=self._materials is not None))

    # Measurements

    @property
    def pixel_size(self) -> PixelSize | None:
        side = self.options.pixel_size
        return self.image.pixel_size if side is None else PixelSize(side, side, self.options.unit)

    @cached_property
    def measurements(self) -> Measurements:
        """Row i is the class with the id i + 1. Means are in the file's own units."""
        key = "measurements", self.connected, self.pixel_size
        return self._kept(key, lambda: self._measure(self.labels, len(self.classes)))

    def class_rows(self) -> list[dict[str, Any]]:
        """A row of plain values for each class: name, pixels, share, area, mean and so on."""
        return rows.class_rows(self)

    def region_rows(self) -> Iterable[dict[str, Any]]:
        """The same for each connected region, one at a time, as there may be millions."""
        regions, owners = self.regions
        return rows.region_rows(self, self._measure(regions, len(owners)))

    def _measure(self, labels: np.ndarray, count: int) -> Measurements:
        return measure(labels, self.image.samples, count, self.pixel_size)

    @cached_property
    def mean_colours(self) -> np.ndarray:
        """(classes, 3) uint8: each class's mean, as `image.preview` would show it."""
        means = np.nan_to_num(self.measurements.mean[None, :, : self.image.colour.shape[2]])
        if not means.size:
            return np.zeros((0, 3), np.uint8)
        dtype = self.image.pixels.dtype
        pixels = (means if dtype.kind == "f" else np.rint(means)).astype(dtype)
        swatches = Image(pixels, icc_profile=self.image.icc_profile)
        plain = dtype == np.uint8 and means.shape[2] in (1, 3)
        return preview(swatches, limits=None if plain else display_range(self.image))[0, :, :3]

    def scores(self) -> dict[str, float]:
        """Validity scores of the classes in feature space; NaN where there is only one class."""
        return charts.validity_scores(self)

    # Maps, pictures and charts

    def probability(self, number: int) -> np.ndarray:
        """(H, W) float32: the chance that each pixel is in the whole class with this id."""
        if not 1 <= number <= len(self.whole_classes):
            raise UsageError(f"there is no class {number}; the last is {len(self.whole_classes)}")
        return self.paint_chances(lambda chances: chances[number - 1], np.float32)

    def confidence(self) -> np.ndarray:
        """(H, W) float32: the chance of each pixel's likeliest class."""
        return self.paint_chances(lambda chances: chances.max(axis=0), np.float32)

    def paint_chances(
        self, summary: Callable[[np.ndarray], np.ndarray], dtype: DTypeLike
    ) -> np.ndarray:
        """At each pixel, the value that `summary` makes of its column of (classes, n) chances."""
        classifier, count = self._model.classifier, len(self.whole_classes)

        def summarize(points: np.ndarray) -> np.ndarray:
            by_part = classifier.probabilities(points)
            chances = np.zeros((count, len(points)), np.float32)
            for number, row in zip(self._id_of_part, by_part, strict=True):
                chances[number - 1] += row
            return summary(chances)

        def in_pieces(points: np.ndarray) -> np.ndarray:
            pieces = np.array_split(points, 1 + len(points) * len(classifier.centres) // _CHANCES)
            return np.concatenate([summarize(piece) for piece in pieces])

        return self.division.paint(in_pieces, dtype)

    def log_density(self) -> np.ndarray | None:
        """(H, W) float32, NaN where left out; None unless the method models a density."""
        function = getattr(self._model.classifier.predictor, "log_density", None)
        if function is None:
            return None
        density = self.division.paint(function, np.float32)
        if (mask := self.division.scene.mask) is not None:
            density[~mask] = np.nan
        return density

    def outliers(self) -> np.ndarray:
        """(H, W) float32: each pixel's distance from its class's centre, in root mean squares."""
        return self.division.distances()

    def view(self, name: str) -> np.ndarray:
        """One of `VIEWS`, as uint8 sRGB, with alpha if pixels are clear or left out."""
        return views.draw(self, name)

    def charts(self) -> tuple[Chart, ...]:
        """The method's own charts, the curve that chose k, and a tree's dendrogram."""
        return charts.method_charts(self)

    def scatter(self) -> Chart:
        """A sample of the points, on the two axes along which they vary most."""
        return charts.scatter(self)

    def maps(self) -> dict[str, np.ndarray]:
        """Small float32 pictures of what the method found at each point, such as eigenvectors."""
        return charts.point_maps(self)

    def count_at(self, height: float) -> int:
        """The k that cuts the dendrogram at this height."""
        fit = self.division.fit
        if fit is None or fit.clustering.tree is None:
            raise UsageError("this segmentation has no tree to cut")
        return fit.clustering.tree.count_at(height)

    def model(self) -> Model:
        """What to save, or pass as `model=`, to find the same classes in other images."""
        if self.division.fit is not None:
            self.options.require_carry_over(self.method)
        return dataclasses.replace(self._model, materials=self._materials)

    # Edits. Each takes ids as they are in `classes`.

    def revise(self, **settings: Any) -> "Segmentation":
        """The same image with some settings changed, redoing only what they touch.

        Edits are dropped if the classes that they name are no longer the same.
        """
        if "k" in settings or "detail" in settings:
            settings = {"k": None, "detail": None} | settings
        options = self.options if set(settings) <= set(AFTER_FIT) else self.options.unedited()
        return self._workspace.segment(SegmentOptions.from_settings(options.changed() | settings))

    def merge(self, ids: Iterable[int]) -> "Segmentation":
        group = sorted({member for number in ids for member in self._members(number)})
        others = [old for old in self.options.merge if old[0] not in group]
        return self.revise(merge=[*others, group]) if len(group) > 1 else self

    def split(self, number: int) -> "Segmentation":
        """Undo the merging of this class, or else divide it in two."""
        members = self._members(number)
        if len(members) > 1:
            return self.revise(merge=[old for old in self.options.merge if old[0] not in members])
        return self.revise(split=[*self.options.split, *members])

    def rename(self, number: int, name: str) -> "Segmentation":
        return self.revise(rename=dict(self.options.rename) | {self._members(number)[0]: name})

    def recolour(self, number: int, colour: Any) -> "Segmentation":
        return self.revise(
            recolour=dict(self.options.recolour) | {self._members(number)[0]: colour}
        )

    def hide(self, number: int, hidden: bool = True) -> "Segmentation":
        members = self._members(number)
        others = [old for old in self.options.hide if old not in members]
        return self.revise(hide=others + members[:hidden])

    def _members(self, number: int) -> list[int]:
        """The ids, before merging, of the class that now has this id."""
        if not 1 <= number <= len(self.classes):
            raise UsageError(f"there is no class {number}; the ids are 1 to {len(self.classes)}")
        whole = self.regions[1][number - 1] if self.connected else number
        return np.unique(self.division.model.id_of_part[self._model.id_of_part == whole]).tolist()
