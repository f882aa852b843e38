"""The few shapes that every picture is made of, in pixels with y downwards. A colour is named or hexadecimal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aitools_viz.graphs.palette import class_color, themed

Point = tuple[float, float]
Element = tuple[str, dict[str, Any], str]
"""An SVG element's tag, attributes and text."""


@dataclass(frozen=True)
class Text:
    """One line of text, centred vertically on y. `anchor` is "start", "middle" or "end"."""

    x: float
    y: float
    text: str
    size: float = 14
    color: str = "ink"
    bold: bool = False
    anchor: str = "middle"

    def moved(self, dx: float, dy: float) -> "Text":
        return replace(self, x=self.x + dx, y=self.y + dy)

    def element(self) -> Element:
        style = f"fill:{themed(self.color)};font-size:{self.size}px;font-weight:{700 if self.bold else 400}"
        baseline = self.y + 0.35 * self.size
        return "text", {"x": _px(self.x), "y": _px(baseline), "text-anchor": self.anchor, "style": style}, self.text


@dataclass(frozen=True)
class Box:
    """A rectangle from its top left corner. A radius of half its side makes it a disc."""

    x: float
    y: float
    width: float
    height: float
    fill: str = "none"
    stroke: str = "none"
    radius: float = 0
    opacity: float = 1

    def moved(self, dx: float, dy: float) -> "Box":
        return replace(self, x=self.x + dx, y=self.y + dy)

    def element(self) -> Element:
        place = {"x": self.x, "y": self.y, "width": self.width, "height": self.height, "rx": self.radius}
        style = _paint(self.fill, self.stroke, 1, self.opacity)
        return "rect", {name: _px(value) for name, value in place.items()} | {"style": style}, ""


@dataclass(frozen=True)
class Shape:
    """A line through points, or the area within it."""

    points: Sequence[Point]
    fill: str = "none"
    stroke: str = "none"
    thickness: float = 1.5
    opacity: float = 1

    def moved(self, dx: float, dy: float) -> "Shape":
        return replace(self, points=[(x + dx, y + dy) for x, y in self.points])

    def element(self) -> Element:
        points = ("%.1f,%.1f " * len(self.points) % tuple(np.ravel(self.points).tolist())).rstrip()
        return "polyline", {"points": points, "style": _paint(self.fill, self.stroke, self.thickness, self.opacity)}, ""


Mark = Text | Box | Shape


def share_bar(counts: Sequence[float], x: float, y: float, width: float, height: float) -> list[Mark]:
    """A bar divided among the classes."""
    marks: list[Mark] = []
    total = sum(counts)
    for code, count in enumerate(counts):
        if count > 0:
            marks.append(Box(x, y, width * count / total, height, class_color(code)))
            x += width * count / total
    return marks


def density_area(
    x: np.ndarray, heights: np.ndarray, extent: np.ndarray, box: tuple[float, float, float, float], color: str
) -> Shape:
    """The area under a curve with heights up to 1, in a box (left, top, width, height) that spans `extent`."""
    left, top, width, height = box
    across = left + width * (np.asarray(x) - extent[0]) / (extent[-1] - extent[0] or 1)
    down = top + height * (1 - np.nan_to_num(heights))
    points = [(across[0], top + height), *zip(across, down, strict=True), (across[-1], top + height)]
    return Shape(points, fill=color, opacity=0.6)


def _px(value: float) -> float:
    return round(float(value), 1)


def _paint(fill: str, stroke: str, thickness: float, opacity: float) -> str:
    style = f"fill:{themed(fill)}"
    if stroke != "none":
        style += f";stroke:{themed(stroke)};stroke-width:{thickness};stroke-linejoin:round;stroke-linecap:round"
    return style if opacity == 1 else f"{style};opacity:{opacity:.2f}"
