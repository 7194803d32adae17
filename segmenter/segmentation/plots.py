"""A segmentation's charts, drawn side by side in one picture."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .contract import Chart
from .result import Segmentation

_INK, _ACCENT, _FAINT = "#33404d", "#d55e00", (0.6, 0.6, 0.6)


def draw_charts(result: Segmentation) -> bytes:
    """A PNG of the method's charts, then of the classes in feature space."""
    charts = (*result.charts(), result.scatter())
    colours = np.array([_FAINT, *(np.divide(c.colour, 255) for c in result.whole_classes)])
    figure = Figure(figsize=(5.5 * len(charts), 4.2), dpi=120, layout="constrained")
    for chart, axes in zip(charts, figure.subplots(1, len(charts), squeeze=False)[0], strict=True):
        _draw(chart, axes, _INK if chart.groups is None else colours[chart.groups])
    file = io.BytesIO()
    figure.savefig(file, format="png", metadata={"Software": None})
    return file.getvalue()


def _draw(chart: Chart, axes: Any, colours: Any) -> None:
    if chart.kind == "dendrogram":
        _draw_dendrogram(chart.linkage, axes, colours)
    elif chart.kind == "scatter":
        axes.scatter(chart.x, chart.y, c=colours, s=6, linewidths=0)
    elif chart.kind == "bars":
        # Thousands of lines are drawn at once; as rectangles they would take seconds.
        width = max(250 / len(chart.x), 0.8)
        axes.vlines(chart.x, 0, chart.y, colors=colours, linewidth=width)
        axes.set_ylim(bottom=min(0, np.min(chart.y)))
    else:
        axes.plot(chart.x, chart.y, color=_INK, marker="o" if len(chart.x) < 50 else None, ms=4)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if chart.marked is not None:
        axes.axvline(chart.marked, color=_ACCENT, linestyle="--", linewidth=1)
    if chart.level is not None:
        axes.axhline(chart.level, color=_ACCENT, linestyle="--", linewidth=1)
    axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_dendrogram(linkage: np.ndarray, axes: Any, colours: np.ndarray) -> None:
    from scipy.cluster.hierarchy import dendrogram

    layout = dendrogram(linkage, ax=axes, no_labels=True, link_color_func=lambda _: _INK)
    places = 10 * np.arange(len(linkage) + 1) + 5  # where SciPy puts the leaves
    axes.scatter(places, 0 * places, c=colours[layout["leaves"]], s=24, zorder=3, clip_on=False)
