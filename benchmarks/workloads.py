"""What `benchmarks.everything` runs: the features, their peers, and the inputs."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

import segmenter
from segmenter import metrics
from segmenter.segmentation import export
from segmenter.segmentation.strokes import BACKGROUND, FOREGROUND, strokes_picture

from .harness import large_photo


def felzenszwalb(pixels: np.ndarray) -> Any:
    from skimage.segmentation import felzenszwalb

    return felzenszwalb(pixels[..., :3], scale=500, sigma=1.2, min_size=1000)


def sklearn_kmeans(pixels: np.ndarray) -> Any:
    from sklearn.cluster import KMeans

    return KMeans(5, random_state=0).fit(pixels.reshape(-1, pixels.shape[2]).astype(np.float32))


def libimagequant(pixels: np.ndarray) -> Any:
    import imagequant

    quantized = imagequant.quantize_pil_image(Image.fromarray(pixels).convert("RGBA"))
    quantized.save(io.BytesIO(), "PNG")


def avif(pixels: np.ndarray) -> Any:
    Image.fromarray(pixels).save(io.BytesIO(), "AVIF")


def skimage_scores(original: np.ndarray, copy: np.ndarray) -> Any:
    from skimage.color import deltaE_ciede2000, rgb2lab
    from skimage.metrics import peak_signal_noise_ratio, structural_similarity

    peak_signal_noise_ratio(original, copy)
    structural_similarity(original, copy, channel_axis=2)
    deltaE_ciede2000(*(rgb2lab(p[..., :3] / np.float32(255)) for p in (original, copy))).mean()


def sklearn_rand(labels: np.ndarray, truth: np.ndarray) -> Any:
    from sklearn.metrics import adjusted_rand_score

    return adjusted_rand_score(truth.ravel(), labels.ravel())


def strokes(pixels: np.ndarray) -> np.ndarray:
    """A bar in the middle for the object, and one along the top and the bottom."""
    height, width = pixels.shape[:2]
    marks, thickness = np.zeros((height, width), np.uint8), max(height // 50, 2)
    marks[height // 2 : height // 2 + thickness, 2 * width // 5 : 3 * width // 5] = FOREGROUND
    for top in height // 5, 4 * height // 5:
        marks[top : top + thickness] = BACKGROUND
    return strokes_picture(marks)


DERIVED: dict[str, Callable[[np.ndarray], np.ndarray | bytes]] = {
    "strokes.png": strokes,
    "input.svq": segmenter.compress,
    "copy.png": lambda pixels: pixels & 0xF8,
    "labels.png": lambda pixels: pixels[..., 0] // 32 + 1,
    "truth.png": lambda pixels: pixels[..., 1] // 64 + 1,
}
"""The other files that features read, each made from the input."""
INPUT = "input"


class Feature(NamedTuple):
    command: str
    settings: dict[str, Any]
    peer: Callable[..., Any] | None = None
    in_app: bool = False
    reads: tuple[str, ...] = (INPUT,)


KMEANS = {"method": "kmeans", "k": 5}
FEATURES = {
    "regions": Feature("segment", {}, felzenszwalb, in_app=True),
    "kmeans": Feature("segment", KMEANS, sklearn_kmeans, in_app=True),
    "clean-up": Feature("segment", KMEANS | {"smooth": 2, "min_size": 50, "save": "csv,regions"}),
    "outlines": Feature("segment", {"save": "svg,geojson"}),
    "masks": Feature("segment", KMEANS | {"save": "tiff,masks"}),
    "maps": Feature("segment", {"method": "gmm", "k": 3, "save": "probabilities,outliers"}),
    "chart": Feature("segment", {"method": "kmeans", "k": "auto", "save": "chart"}),
    "cutout": Feature("cutout", {}, reads=(INPUT, "strokes.png")),
    "quantize": Feature("quantize", {"colors": 256}, libimagequant, in_app=True),
    "ordered": Feature("quantize", {"colors": 16, "pattern": "ordered", "format": "gif"}),
    "compress": Feature("compress", {}, avif, in_app=True),
    "to-size": Feature("compress", {"bpp": 1.0}),
    "blocks": Feature("compress", {"mode": "blocks"}),
    "palette": Feature("compress", {"mode": "palette"}),
    "decompress": Feature("decompress", {}, reads=("input.svq",)),
    "compare": Feature("compare", {}, skimage_scores, reads=(INPUT, "copy.png")),
    "evaluate": Feature("evaluate", {}, sklearn_rand, reads=("labels.png", "truth.png")),
}


def in_python(feature: Feature, *sources: Any) -> Any:
    """The feature as a call on arrays, as far as the bytes of its files."""
    settings = dict(feature.settings)
    match feature.command:
        case "segment":
            words = settings.pop("save", None)
            result = segmenter.segment(*sources, **settings)
            return list(export(result, words.split(","))) if words else result.labels
        case "cutout":
            return segmenter.cut_out(*sources)
        case "quantize":
            suffix = "." + settings.pop("format", "png")
            return segmenter.quantize(*sources, **settings).encode(suffix)
        case "compare":
            return [score(*sources) for score in (metrics.psnr, metrics.ssim, metrics.ciede2000)]
        case "evaluate":
            return metrics.adjusted_rand_score(*sources)
    return getattr(segmenter, feature.command)(*sources, **settings)


def inputs(data: Path) -> dict[str, Callable[[], np.ndarray]]:
    rng = np.random.default_rng(0)

    def read(name: str) -> np.ndarray:
        return segmenter.read_image(data / name).pixels

    def channels() -> np.ndarray:
        photo = large_photo(data, 2000, 2000).astype(np.float32)
        signal = photo @ rng.uniform(0, 5, (3, 5)).astype(np.float32)
        return rng.poisson(signal + 100).astype(np.uint16)

    return {
        "icon": lambda: np.array(
            Image.fromarray(read("icons/places-user-home.png")).resize((64, 64))
        ),
        "photo-0.4": lambda: read("kodak/kodim19.png"),
        "photo-24": lambda: large_photo(data),
        "photo-240": lambda: large_photo(data, 12_000, 20_000),
        "screenshot": lambda: read("screenshots/codec_wiki.png"),
        "noise-4": lambda: rng.integers(0, 256, (2000, 2000, 3), np.uint8),
        "5x16-bit-4": channels,
    }
