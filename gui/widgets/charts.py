"""Charts, drawn from the library's chart data in the theme's colours."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QEvent, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QFont

from segmenter.segmentation.contract import Chart

from ..look import theme
from ..timers import one_shot

Points = Sequence[tuple[float, float]]

_NO_PEN = pg.mkPen(None)
PEER_COLOURS = ("#f0a020", "#20b090", "#e8607a")


@cache
def ramp(name: str) -> list[int]:
    """A colour map, such as "inferno", as 256 colours of the form 0xAARRGGBB."""
    colours = pg.colormap.get(name).getLookupTable(nPts=256, alpha=False)
    return [QColor(*colour).rgb() for colour in colours.tolist()]


class ChartView(pg.PlotWidget):
    """One chart at a time. It redraws itself when the theme changes."""

    cut_moved = pyqtSignal(int, bool)
    """The number of classes that a dendrogram's cut leaves, and whether this continues a drag."""

    _redraw: Callable[[], None] | None = None

    def __init__(self) -> None:
        super().__init__(background=None, enableMenu=False)
        self.plot_item = self.getPlotItem()
        self.plot_item.hideButtons()
        self.plot_item.setMouseEnabled(False, False)
        self.legend = self.plot_item.addLegend(offset=(-1, -1), labelTextSize="8pt", verSpacing=-6)
        self.cut: pg.InfiniteLine | None = None
        self._restyling = one_shot(self, 20, lambda: self._redraw and self._redraw())
        self.setAntialiasing(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.show_nothing()

    @property
    def is_held(self) -> bool:
        """Whether the user is dragging the cut."""
        return self.cut is not None and self.cut.moving

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self._redraw is not None:
            self._restyling.start()

    def _start(self, redraw: Callable[[], None], x: str | None, y: str | None) -> None:
        """Clear the chart and name its axes. An axis named None is left out."""
        self._redraw, self.cut = redraw, None
        self.plot_item.clear()
        self.plot_item.setAspectLocked(False)
        self.plot_item.invertY(False)
        self.plot_item.enableAutoRange()
        colours = theme.current()
        font = QFont(self.font())
        font.setPixelSize(10)
        for side, name in (("bottom", x), ("left", y)):
            axis = self.plot_item.getAxis(side)
            axis.setPen(colours.line)
            axis.setTextPen(colours.muted)
            axis.setStyle(tickFont=font, tickLength=3, maxTickLevel=0)
            style = {"color": colours.muted, "font-size": "11px"}
            axis.setLabel(name or None, siPrefixEnableRanges=(), **style)  # 0.1 stays 0.1
            self.plot_item.showAxis(side, name is not None)

    def show_nothing(self) -> None:
        self._redraw = self.cut = None
        self.plot_item.clear()
        self.plot_item.showAxes(False)

    def show_chart(self, chart: Chart, colours: Mapping[int, QColor]) -> None:
        """Draw `chart`, with its groups in `colours`."""
        x_label = None if chart.kind == "dendrogram" else chart.x_label
        self._start(partial(self.show_chart, chart, colours), x_label, chart.y_label)
        accent, muted = theme.current().accent, theme.current().muted
        x, y = np.asarray(chart.x, float), np.asarray(chart.y, float)
        groups = [0] * len(x) if chart.groups is None else np.asarray(chart.groups).tolist()
        plain = accent if chart.groups is None else muted
        of_group = {group: pg.mkBrush(colours.get(group, plain)) for group in set(groups)}
        brushes = [of_group[group] for group in groups]
        if chart.kind == "dendrogram":
            leaves, x, y = map(np.array, chart.dendrogram_lines())
            self.addItem(pg.PlotCurveItem(x, y, connect="finite", pen=pg.mkPen(muted)))
            foot = -0.06 * np.nanmax(y) or -1
            self.addItem(
                pg.BarGraphItem(x=leaves, height=foot, width=1, pen=_NO_PEN, brushes=brushes)
            )
        elif chart.kind == "curve":
            self._add_curve(x, y, accent, dots=len(x) <= 40)
        elif chart.kind == "scatter":
            self.addItem(pg.ScatterPlotItem(x, y, size=4, pen=None, brush=brushes))
        else:
            width = 1.3 * np.ptp(x) / max(len(x) - 1, 1) or 1  # an overlap hides the seams
            self.addItem(pg.BarGraphItem(x=x, height=y, width=width, pen=_NO_PEN, brushes=brushes))
        dashes = pg.mkPen(accent, style=Qt.PenStyle.DashLine)
        if chart.marked is not None:
            self.addItem(pg.InfiniteLine(chart.marked, pen=dashes))
        if chart.level is not None and chart.kind == "dendrogram":
            self._add_cut(chart.level, chart.linkage[:, 2])
        elif chart.level is not None:
            self.addItem(pg.InfiniteLine(chart.level, angle=0, pen=dashes))

    def _add_curve(
        self, x: np.ndarray, y: np.ndarray, colour: str, *, dots: bool, name: str | None = None
    ) -> None:
        pen = pg.mkPen(colour, width=1.8)
        self.addItem(pg.PlotCurveItem(x, y, pen=pen, antialias=True, connect="finite", name=name))
        if dots:
            self.addItem(pg.ScatterPlotItem(x, y, size=5, pen=None, brush=colour))

    def _add_cut(self, level: float, heights: np.ndarray) -> None:
        def count(height: float) -> int:
            return 1 + int(np.count_nonzero(heights > height))

        def drag(line: pg.InfiniteLine) -> None:
            if (now := count(line.value())) != counts[-1]:
                counts.append(now)
                self.cut_moved.emit(now, len(counts) > 2)

        counts = [count(level)]
        accent = theme.current().accent
        pens = {"pen": pg.mkPen(accent, width=2), "hoverPen": pg.mkPen(accent, width=4)}
        bounds = 0, 1.05 * heights.max()
        self.cut = pg.InfiniteLine(level, angle=0, movable=True, bounds=bounds, **pens)
        self.cut.addMarker("o", position=0.97, size=11)
        self.cut.setCursor(Qt.CursorShape.SplitVCursor)
        self.cut.sigDragged.connect(drag)
        self.addItem(self.cut)

    def show_map(self, grey: np.ndarray) -> None:
        """Draw a small uint8 picture of values, such as an eigenvector."""
        self._start(partial(self.show_map, grey), None, None)
        item = pg.ImageItem(grey, axisOrder="row-major", levels=(0, 255))
        item.setColorMap(pg.colormap.get("viridis"))
        self.plot_item.setAspectLocked(True)
        self.plot_item.invertY(True)
        self.addItem(item)

    def show_rates(self, curves: Mapping[str, Points], present: Points) -> None:
        """Draw PSNR against bits per pixel: ours first, then the peers, with a dot at `present`."""
        self._start(partial(self.show_rates, curves, present), "bits per pixel", "PSNR, dB")
        colours = theme.current()
        self.legend.setLabelTextColor(colours.muted)
        for (name, points), colour in zip(
            curves.items(), (colours.accent, *PEER_COLOURS), strict=False
        ):
            x, y = np.reshape(points, (-1, 2)).T
            self._add_curve(x, y, colour, dots=False, name=name)
        ring = pg.mkPen(colours.panel, width=2)
        self.addItem(pg.ScatterPlotItem(pos=present, size=12, pen=ring, brush=colours.text))
