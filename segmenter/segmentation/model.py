"""A fitted segmentation that can be saved, as versioned JSON, and applied to other images."""

import dataclasses
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import SegmenterError
from ..features.describe import Features
from ..features.reduce import Reduction
from ..features.scaling import Scaling
from ..files import write_bytes
from ..image import Image
from ..options import reject_unknown
from .classes import SegmentClass, apply_edits, from_hex, to_hex
from .classifier import Classifier, Split
from .contract import NearestCentre
from .kinds import Colour
from .options import SegmentOptions
from .registry import get_method
from .unmixing import MOST_BLUR, MOST_MATERIALS, Materials

FORMAT, VERSION = "segmenter-model", 1
KEPT_SETTINGS = ("background", "tolerance", "smooth", "min_size", "connected")

_DEPTHS = {"uint8": "8-bit", "uint16": "16-bit", "float32": "floating-point"}
_ARRAY_TYPES = ("float32", "float64", "int32", "int64", "bool")


@dataclass(frozen=True)
class PixelType:
    """What the pixels of two images must share for one model to serve both."""

    channels: int
    depth: str

    @classmethod
    def of(cls, image: Image) -> Self:
        return cls(image.colour.shape[2], image.pixels.dtype.name)

    def __str__(self) -> str:
        kind = {1: "grey", 3: "colour"}.get(self.channels, f"{self.channels}-channel")
        return f"{_DEPTHS[self.depth]} {kind}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """Gives the same material the same id, name and colour in every image."""

    method: str
    pixel_type: PixelType
    reduction: Reduction
    scaling: Scaling
    classifier: Classifier
    id_of_part: np.ndarray
    classes: tuple[SegmentClass, ...]
    materials: Materials | None = None
    """If there are any, they label the pixels in place of the classifier."""
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Those of `KEPT_SETTINGS` that were given. They hold unless the user gives others."""

    def check_fits(self, image: Image) -> None:
        """Raise a `SegmenterError` if the image has other channels or another depth."""
        if PixelType.of(image) != self.pixel_type:
            raise SegmenterError(
                f"{image.name}: it is {PixelType.of(image)}, but the model is for "
                f"{self.pixel_type} images; fit a model on images like this one"
            )

    def edited(self, options: SegmentOptions) -> "Model":
        """This model with the merges, names, colours and clean-up that `options` ask for."""
        classes, new_ids = apply_edits(self.classes, options)
        return dataclasses.replace(
            self,
            classes=classes,
            id_of_part=new_ids[self.id_of_part - 1],
            materials=self.materials if options.unmix else None,
            settings={**self.settings, **kept_settings(options)},
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        write_bytes(path, self.to_json().encode(errors="backslashreplace"))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise SegmenterError(f"{path}: cannot read the model: {error.strerror}") from error
        return cls.from_json(data, os.fspath(path))

    def to_json(self) -> str:
        """The file's text, with a line for each class, so that people can edit them."""
        classifier, features = self.classifier, self.reduction.features
        classes = [{"id": c.id, "name": c.name, "colour": to_hex(c.colour)} for c in self.classes]
        predictor = {"type": type(classifier.predictor).__name__}
        for field in dataclasses.fields(classifier.predictor):  # type: ignore[arg-type]
            value = getattr(classifier.predictor, field.name)
            is_array = isinstance(value, np.ndarray)
            predictor[field.name] = {value.dtype.name: value} if is_array else value  # type: ignore[assignment]
        entries = {
            "format": _dump(FORMAT),
            "version": _dump(VERSION),
            "classes": "[\n    " + ",\n    ".join(map(_dump, classes)) + "\n  ]",
            "settings": _dump(self.settings),
            "method": _dump(self.method),
            "image": _dump(vars(self.pixel_type)),
            "features": _dump(vars(features) | {"weights": dict(features.weights)}),
            "reduction": _dump({"kind": self.reduction.kind, "count": self.reduction.count}),
            "scaling": _dump(vars(self.scaling)),
            "id_of_part": _dump(self.id_of_part),
            "part_of_label": _dump(classifier.part_of_label),
            "splits": _dump([vars(split) for split in classifier.splits]),
            "centres": _dump(classifier.centres),
            "variance": _dump(classifier.variance),
            "predictor": _dump(predictor),
            "materials": _dump(self.materials and dataclasses.asdict(self.materials)),
        }
        return "{\n" + ",\n".join(f'  "{key}": {text}' for key, text in entries.items()) + "\n}\n"

    @classmethod
    def from_json(cls, text: str | bytes, name: str = "the model") -> "Model":
        """Read what `to_json` wrote. Nothing in it is run, and every shape and index is checked."""
        try:
            stored = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise SegmenterError(f"{name}: not a model, as it is not JSON ({error})") from None
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise SegmenterError(f"{name}: not a Segmenter model; write one with --save-model")
        if isinstance(stored.get("version"), int) and stored["version"] > VERSION:
            raise SegmenterError(
                f"{name}: the model's format is version {stored['version']}, and this program "
                f"reads version {VERSION}; upgrade Segmenter"
            )
        try:
            return _parse(stored)
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise SegmenterError(
                f"{name}: the model is damaged ({cause}); mend it or save it again"
            ) from None


def kept_settings(options: SegmentOptions) -> dict[str, Any]:
    """The settings that travel with a model."""
    values = {name: getattr(options, name) for name in KEPT_SETTINGS}
    return {name: value for name, value in values.items() if value is not None}


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda array: array.tolist())


def _array(values: Any, dtype: str, *shape: int | None) -> np.ndarray:
    """A finite array, of `shape` if one is given; None there stands for any length."""
    _require(dtype in _ARRAY_TYPES, f"there are no arrays of {dtype}")
    with np.errstate(over="ignore"):
        array = np.array(values, dtype)
    sizes_match = all(want in (None, size) for want, size in zip(shape, array.shape, strict=False))
    _require(not shape or (array.ndim == len(shape) and sizes_match), "an array has a wrong size")
    _require(array.size > 0 and np.isfinite(array).all(), "an array is empty or not finite")
    return array


def _require(condition: Any, cause: str) -> None:
    if not condition:
        raise ValueError(cause)


def _parse(stored: dict[str, Any]) -> Model:
    _require(stored["version"] == VERSION, f"the version must be the number {VERSION}")
    misplaced = sorted(stored.keys() & KEPT_SETTINGS)
    _require(not misplaced, f"{', '.join(misplaced)} must be within settings")
    reject_unknown(stored["settings"], KEPT_SETTINGS)
    checked = SegmentOptions(
        features=stored["features"]["weights"],
        space=stored["features"]["space"],
        block=stored["features"]["block"],
        reduction=stored["reduction"]["kind"],
        points=stored["reduction"]["count"],
        **stored["settings"],
    )
    if not (checked.features and checked.reduction and checked.points):
        raise ValueError("the features or the reduction are missing")
    features = Features(weights=checked.features, space=checked.space, block=checked.block)

    centre = _array(stored["scaling"]["centre"], "float64", None)
    projection = stored["scaling"]["projection"]
    scaling = Scaling(
        centre,
        _array(stored["scaling"]["scale"], "float64", len(centre)),
        None if projection is None else _array(projection, "float64", len(centre), None),
    )
    classes = tuple(
        SegmentClass(entry["id"], entry["name"], from_hex(Colour().convert(entry["colour"])))
        for entry in stored["classes"]
    )
    _require([c.id for c in classes] == list(range(1, len(classes) + 1)), "ids must count from 1")
    _require(all(isinstance(c.name, str) for c in classes), "a name must be text in quotes")
    classifier = _parse_classifier(stored, scaling.dimensions)
    id_of_part = _array(stored["id_of_part"], "int32", len(classifier.centres))
    _require(id_of_part.min() >= 1 and id_of_part.max() <= len(classes), "a part has no class")
    pixel_type = PixelType(int(stored["image"]["channels"]), stored["image"]["depth"])
    _require(pixel_type.depth in _DEPTHS, "the depth is unknown")
    model = Model(
        method=stored["method"],
        pixel_type=pixel_type,
        reduction=Reduction(features=features, kind=checked.reduction, count=checked.points),
        scaling=scaling,
        classifier=classifier,
        id_of_part=id_of_part,
        classes=classes,
        settings=kept_settings(checked),
    )
    if stored["materials"] is None:
        return model
    return dataclasses.replace(model, materials=_parse_materials(stored["materials"], model))


def _parse_materials(stored: dict[str, Any], model: Model) -> Materials:
    levels = _array(stored["levels"], "float32", None, model.pixel_type.channels)
    parts = _array(stored["parts"], "int32", len(levels))
    widths = float(stored["blur"]), float(stored["denoise"])
    scale = model.scaling.scale
    _require(len(scale) == levels.shape[1] and scale.min() > 0, "materials need colour alone")
    _require(len(levels) <= MOST_MATERIALS, f"there may be at most {MOST_MATERIALS} materials")
    _require(parts.min() >= 0 and parts.max() < len(model.id_of_part), "a material has no part")
    _require(all(0 <= w <= MOST_BLUR for w in widths), f"a blur must be from 0 to {MOST_BLUR:g}")
    return Materials(levels, parts, *widths)


def _parse_classifier(stored: dict[str, Any], dimensions: int) -> Classifier:
    fields = dict(stored["predictor"])
    types = {
        kind.__name__: kind for kind in (NearestCentre, get_method(stored["method"]).predictor)
    }
    predictor_type = types[fields.pop("type")]
    for name, value in fields.items():
        if isinstance(value, dict):
            [(dtype, values)] = value.items()
            fields[name] = _array(values, dtype)
    classifier = Classifier(
        predictor=predictor_type(**fields),
        part_of_label=_array(stored["part_of_label"], "int32", None),
        splits=tuple(
            Split(
                int(s["part"]), int(s["new_part"]), _array(s["centres"], "float32", 2, dimensions)
            )
            for s in stored["splits"]
        ),
        centres=_array(stored["centres"], "float32", None, dimensions),
        variance=float(stored["variance"]),
    )
    parts = [*classifier.part_of_label[classifier.part_of_label != -1]]
    parts += [part for split in classifier.splits for part in (split.part, split.new_part)]
    _require(all(0 <= part < len(classifier.centres) for part in parts), "a label has no part")
    _require(0 < classifier.variance < np.inf, "the variance must be above 0")
    classifier.parts(classifier.centres)  # the predictor checks its own arrays
    return classifier
