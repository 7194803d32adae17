"""A page that sets one compressed image beside JPEG, WebP and AVIF: a chart, and crops."""

import base64
import io
import itertools
import math
from bisect import bisect_right
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from ..image import Image, encode_image
from ..metrics.fidelity import psnr_and_ssim
from .curves import PEERS, Curve, comparable, encode_peer, rate_distortion
from .encoding import Compressed, encode
from .options import CompressOptions

_CROP = 112
_COLOURS = {"svq": "#2f6fde", "JPEG": "#8a8f98", "WebP": "#2e9e6b", "AVIF": "#e08a1e"}


def report_page(result: Compressed, options: CompressOptions, title: str) -> bytes:
    """One HTML file that needs no other."""
    figures, original = result.figures, comparable(result.original)
    pixels = original.width * original.height
    is_same = np.array_equal(original.pixels, result.original.pixels)
    is_whole = is_same and result.original.icc_profile is None
    if not is_whole:  # then the file's rate is not that of what the peers are given
        if options.size is not None:
            options = replace(
                options.at_rate(max(figures["bpp"], 0.01)), tune=options.tune or "eye"
            )
        result = encode(original, options)
    versions = {"svq": (len(result.data), result.picture.pixels)}
    versions |= {peer: _peer_within(original, peer, len(result.data)) for peer in PEERS}
    places = _telling_places(original.samples)
    columns: list[dict[str, Any]] = [{"name": "original", "crops": _crops(original.pixels, places)}]
    for name, (size, picture) in versions.items():
        scores = dict(zip(("psnr", "ssim"), psnr_and_ssim(original, picture), strict=True))
        columns.append(
            {"name": name, "bpp": 8 * size / pixels, "crops": _crops(picture, places)} | scores
        )
    chart = _chart(rate_distortion(original, options), columns[1]["bpp"], columns[1]["psnr"])
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        title=title,
        figures=figures,
        part=None if is_whole else original,
        chart=chart,
        columns=columns,
    )
    return page.encode(errors="backslashreplace")


def _peer_within(image: Image, peer: str, size: int) -> tuple[int, np.ndarray]:
    """The peer's best quality in `size` bytes, or its least quality if none fits."""
    at_quality = cache(lambda quality: encode_peer(image, peer, quality))
    return at_quality(max(bisect_right(range(101), size, key=lambda q: at_quality(q)[0]) - 1, 0))


def _telling_places(samples: np.ndarray) -> list[tuple[slice, slice]]:
    """The busiest square of the picture, and one that is busier than half of them."""
    corners = (range(0, max(side - _CROP, 0) + 1, _CROP) for side in samples.shape[:2])
    places = [np.s_[y : y + _CROP, x : x + _CROP] for y, x in itertools.product(*corners)]
    places.sort(key=lambda place: -np.abs(np.diff(samples[place].astype(int), axis=1)).sum())
    return places[:: max(len(places) // 2, 1)][:2]


def _crops(picture: np.ndarray, places: list[tuple[slice, slice]]) -> list[str]:
    return [_png_address(encode_image(picture[place])) for place in places]


def _chart(curves: dict[str, Curve], bpp: float, decibels: float) -> str:
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        points = np.array(curve).reshape(-1, 2)
        axes.plot(*points.T, "o-", markersize=4, color=_COLOURS[name], label=name)
    if math.isfinite(decibels):
        axes.plot(bpp, decibels, "*", markersize=14, color=_COLOURS["svq"], label="these settings")
    else:
        axes.axvline(bpp, linestyle="--", color=_COLOURS["svq"], label="these settings: exact")
    axes.set(xlabel="bits per pixel", ylabel="PSNR, dB")
    axes.set_xlim(left=0)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=160)
    return _png_address(file.getvalue())


def _png_address(data: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"
