"""A chart as plain data, drawn by Bokeh in the app and by matplotlib for a figure or a download.

A layer's fields are one value for all its items, or a value each. Clicking an item of a layer that has an `action`
calls that action of the lab with the item's key. Layers are drawn by kind: shading, boxes, lines, points, then labels.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from aitools_viz.graphs.palette import Key, fixed

_REACH_PIXELS = 7
_DEEPEST = 0.8


@dataclass(frozen=True)
class Axis:
    """Without `limits` the axis fits the data. `ticks` maps positions to their texts, as for categories.

    On an x axis that is `upright` the ticks' texts read upwards, so that many names fit.
    """

    label: str = ""
    limits: tuple[float, float] | None = None
    ticks: Mapping[float, str] | None = None
    percent: bool = False
    upright: bool = False

    def ticks_within(self, start: float, end: float, most: int = 6) -> dict[float, str]:
        """Its own, or else round numbers with at most `most` gaps.

        >>> list(Axis().ticks_within(-0.3, 0.7).values()), list(Axis().ticks_within(1e6, 9e6).values())
        (['−0.2', '0', '0.2', '0.4', '0.6'], ['2M', '4M', '6M', '8M'])
        >>> list(Axis(percent=True).ticks_within(0.94, 1, 4).values())
        ['94%', '96%', '98%', '100%']
        """
        low, high = sorted((start, end))
        if self.ticks is not None or not 0 < high - low < math.inf:
            return dict(self.ticks or {})
        power = 10.0 ** math.floor(math.log10((high - low) / most))
        step = next((power * factor for factor in (1, 2, 5) if (high - low) / (power * factor) <= most), 10 * power)
        units = ((1e12, 1, ""), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, ""))
        unit, suffix = (0.01, "%") if self.percent else next(own[1:] for own in units if step >= own[0])
        places = [step * k for k in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
        return {at: f"{at / unit:.12g}{suffix * bool(at or self.percent)}".replace("-", "−") for at in places}


@dataclass(frozen=True)
class Boxes:
    """Bars, histogram bins, regions or the cells of a matrix."""

    left: Any
    right: Any
    bottom: Any
    top: Any
    color: Any = "accent"
    opacity: Any = 1.0
    outline: Any = "paper"
    thickness: Any = 0.5
    tip: Any = ""
    key: Any = 0
    action: str = ""


@dataclass(frozen=True)
class Line:
    """One line. Its ends do not count towards an axis's limits when they are infinite, which makes it a rule."""

    x: Any
    y: Any
    color: str = "ink"
    thickness: float = 2.0
    dashed: bool = False
    opacity: float = 1.0


@dataclass(frozen=True)
class Points:
    """Markers, of the kinds that `palette.class_marker` gives, or "ring"."""

    x: Any
    y: Any
    color: Any = "ink"
    marker: Any = "circle"
    size: Any = 7.0
    opacity: Any = 1.0
    tip: Any = ""
    key: Any = 0
    action: str = ""


@dataclass(frozen=True)
class Labels:
    """Texts centred vertically on their points. `anchor` is "left", "center" or "right"."""

    x: Any
    y: Any
    text: Any
    color: Any = "ink"
    anchor: Any = "center"


@dataclass(frozen=True, eq=False)
class Shading:
    """A density that fills the axes. A chart that has one is shown as HTML in both hosts, and not by Bokeh.

    `heights` is colours by pixels across by pixels up. A pixel leans to the colour that is highest, and has its deepest
    shade where those add up to `full`.
    """

    heights: np.ndarray
    colors: Sequence[str]
    full: float

    def pixels(self) -> np.ndarray:
        """RGBA bytes, from the top row down."""
        total = self.heights.sum(axis=0)
        colors = np.array([list(bytes.fromhex(fixed(color)[1:])) for color in self.colors], float)
        # Cubed, since a true mix of two class colours is mud.
        leads = (self.heights / np.where(total > 0, total, 1)) ** 3
        mixed = np.einsum("kxy,kc->cxy", leads / np.maximum(leads.sum(axis=0), 1e-9), colors)
        # The root keeps the tails in sight.
        depth = 255 * _DEEPEST * np.sqrt(np.minimum(total / self.full, 1))
        return np.dstack([*mixed, depth]).round().astype(np.uint8).transpose(1, 0, 2)[::-1]


Layer = Shading | Boxes | Line | Points | Labels


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    layers: Sequence[Layer]
    legend: list[Key] = field(default_factory=list)

    @property
    def shading(self) -> Shading | None:
        return next((layer for layer in self.layers if isinstance(layer, Shading)), None)

    def limits(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The ends of the x axis and of the y axis."""
        return self.x.limits or self._extent("x", "left", "right"), self.y.limits or self._extent("y", "bottom", "top")

    def columns(
        self, kind: type[Boxes | Points | Labels], paint: Callable[[str], str] = fixed
    ) -> dict[str, np.ndarray]:
        """All the items of one kind of layer, as a column per field, with colours as `paint` writes them."""
        names = [entry.name for entry in fields(kind)]
        layers = [
            np.broadcast_arrays(*(_column(layer, name) for name in names))
            for layer in self.layers
            if isinstance(layer, kind)
        ]
        columns = {
            name: np.concatenate([layer[index] for layer in layers] or [np.empty(0)])
            for index, name in enumerate(names)
        }
        for name in {"color", "outline"} & set(names):
            columns[name] = np.array([paint(color) for color in columns[name].tolist()], dtype=str)
        return columns

    def lines(self, paint: Callable[[str], str] = fixed) -> list[Line]:
        """The lines, with their infinite ends cut at the axes' limits."""
        limits = self.limits()
        return [
            Line(_cut(line.x, limits[0]), _cut(line.y, limits[1]), paint(line.color), *_stroke(line))
            for line in self.layers
            if isinstance(line, Line)
        ]

    def call_at(self, x: float, y: float, width: float, height: float) -> tuple[str, Any] | None:
        """The action and key for a click on a plot of this many pixels: the nearest point, or else the topmost box."""
        (left, right), (bottom, top) = self.limits()
        points, boxes = self.columns(Points), self.columns(Boxes)
        pixels = np.hypot((points["x"] - x) * width / (right - left), (points["y"] - y) * height / (top - bottom))
        near = np.flatnonzero((pixels <= _REACH_PIXELS) & (points["action"].astype(str) != ""))
        if len(near):
            nearest = near[pixels[near].argmin()]
            return str(points["action"][nearest]), points["key"][nearest]
        is_inside = ((boxes["left"] - x) * (boxes["right"] - x) <= 0) & (
            (boxes["bottom"] - y) * (boxes["top"] - y) <= 0
        )
        under = np.flatnonzero(is_inside & (boxes["action"].astype(str) != ""))
        return (str(boxes["action"][under[-1]]), boxes["key"][under[-1]]) if len(under) else None

    def choices(self) -> dict[tuple[str, Any], str]:
        """The action and key of each item that can be clicked and has a tip, with that tip."""
        found: dict[tuple[str, Any], str] = {}
        for layer in self.layers:
            if isinstance(layer, Boxes | Points) and layer.action:
                keys, tips = np.broadcast_arrays(_column(layer, "key"), _column(layer, "tip"))
                found |= {(layer.action, key): tip for key, tip in zip(keys, tips.tolist(), strict=True) if tip}
        return found

    def _extent(self, *names: str) -> tuple[float, float]:
        parts = [np.ravel(getattr(layer, name)) for layer in self.layers for name in names if hasattr(layer, name)]
        values = np.concatenate([np.empty(0), *parts]).astype(float)
        values = values[np.isfinite(values)]
        if not len(values):
            return 0.0, 1.0
        low, high = float(values.min()), float(values.max())
        margin = 0.05 * (high - low) or 0.05 * abs(high) or 1.0
        has_bars = any(isinstance(layer, Boxes) for layer in self.layers)
        return low if low == 0 and has_bars else low - margin, high + margin


def _column(layer: Layer, name: str) -> np.ndarray:
    # As objects, the keys of different layers keep their own types when they are put together.
    return np.atleast_1d(np.asarray(getattr(layer, name), dtype=object if name == "key" else None))


def _stroke(line: Line) -> tuple[float, bool, float]:
    return line.thickness, line.dashed, line.opacity


def _cut(values: Any, limits: tuple[float, float]) -> np.ndarray:
    return np.nan_to_num(np.asarray(values, dtype=float), nan=np.nan, neginf=min(limits), posinf=max(limits))
