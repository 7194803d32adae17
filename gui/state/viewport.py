"""Zoom and pan: which part of an image a pane shows."""

from dataclasses import dataclass, replace
from typing import Self

Pair = tuple[float, float]

MAX_ZOOM = 64.0


@dataclass(frozen=True)
class Viewport:
    """Maps between image pixels and a pane's pixels, both as (x, y) from the top left corner."""

    image: Pair = (1, 1)
    pane: Pair = (1, 1)
    chosen_zoom: float | None = None
    """Screen pixels an image pixel. None keeps the whole image fitted to the pane."""
    centre: Pair = (0, 0)
    """The image point in the middle of the pane."""
    margins: Pair = (16, 52)
    """Screen pixels left free beside a fitted image, and above and below it for the controls."""

    @property
    def fitting_zoom(self) -> float:
        room = (
            max(pane - 2 * margin, 1) for pane, margin in zip(self.pane, self.margins, strict=True)
        )
        return min(*(r / side for r, side in zip(room, self.image, strict=True)), MAX_ZOOM)

    @property
    def zoom(self) -> float:
        return self.chosen_zoom or self.fitting_zoom

    @property
    def origin(self) -> Pair:
        """Where the image's corner lies. Along an axis on which the image fits, it is centred."""

        def along(axis: int) -> int:
            slack = self.pane[axis] - self.image[axis] * self.zoom
            if slack >= 0:
                return round(slack / 2)
            wanted = self.pane[axis] / 2 - self.centre[axis] * self.zoom
            return round(min(max(wanted, slack - self.margins[axis]), self.margins[axis]))

        return along(0), along(1)

    def to_image(self, point: Pair) -> Pair:
        left, top = self.origin
        return (point[0] - left) / self.zoom, (point[1] - top) / self.zoom

    def to_pane(self, point: Pair) -> Pair:
        left, top = self.origin
        return left + point[0] * self.zoom, top + point[1] * self.zoom

    def pixel_at(self, point: Pair) -> tuple[int, int] | None:
        """The column and row under a point of the pane, or None beside the image."""
        x, y = self.to_image(point)
        return (int(x), int(y)) if 0 <= x < self.image[0] and 0 <= y < self.image[1] else None

    def fitted(self) -> Self:
        return replace(self, chosen_zoom=None)

    def zoomed(self, zoom: float, anchor: Pair | None = None) -> Self:
        """At `zoom`, with the image point under `anchor`, or in the middle, staying put."""
        zoom = min(max(zoom, min(self.fitting_zoom, 1) / 2), MAX_ZOOM)
        middle = self.pane[0] / 2, self.pane[1] / 2
        anchor = anchor or middle
        x, y = self.to_image(anchor)
        centre = x + (middle[0] - anchor[0]) / zoom, y + (middle[1] - anchor[1]) / zoom
        return replace(self, chosen_zoom=zoom, centre=centre)

    def panned(self, right: float, down: float) -> Self:
        """With the image dragged by so many screen pixels."""
        middle = self.pane[0] / 2 - right, self.pane[1] / 2 - down
        return replace(self, centre=self.to_image(middle))
