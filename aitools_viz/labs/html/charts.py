"""A chart as HTML that fills its card. Unlike Bokeh it shows in a notebook too, and it draws a `Shading`."""

import math
import struct
import zlib
from base64 import b64encode
from html import escape
from typing import Any

import numpy as np
from markupsafe import Markup

from aitools_viz.graphs.chart import Boxes, Chart, Labels, Points
from aitools_viz.graphs.lettering import text_width
from aitools_viz.graphs.palette import themed
from aitools_viz.labs.html.markup import tag, to_json

_SIDE = 1000
_DISC = "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0"
_MARKERS = {
    "circle": _DISC,
    "ring": _DISC,
    "triangle": "M0-1.3l1.25 2.2h-2.5z",
    "square": "M-.9-.9h1.8v1.8h-1.8z",
    "diamond": "M0-1.3l1.2 1.3-1.2 1.3-1.2-1.3z",
    "inverted_triangle": "M0 1.3l1.25-2.2h-2.5z",
    "plus": "M-.45-1.2h.9v.75h.75v.9h-.75v.75h-.9v-.75h-.75v-.9h.75z",
    "star": "M0-1.4l.4.9 1 .1-.75.7.2 1-.85-.5-.85.5.2-1-.75-.7 1-.1z",
}
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


def chart_markup(chart: Chart) -> Markup:
    (left, right), (bottom, top) = chart.limits()

    def across(x: Any) -> Any:
        return (np.asarray(x, float) - left) / (right - left)

    def down(y: Any) -> Any:
        return (np.asarray(y, float) - top) / (bottom - top)

    # Areas and lines stretch with the card. Markers and texts keep their shape, and are only placed by it.
    stretched, placed = [], []
    if chart.shading is not None:
        picture = "data:image/png;base64," + b64encode(_png(chart.shading.pixels())).decode()
        stretched.append(tag("image", href=picture, width=_SIDE, height=_SIDE, preserveAspectRatio="none"))
    for box in _items(chart, Boxes):
        (x, far), (y, low) = _SIDE * across([box["left"], box["right"]]), _SIDE * down([box["top"], box["bottom"]])
        style = f"fill:{box['color']};fill-opacity:{box['opacity']};{_stroke(box['outline'], box['thickness'])}"
        stretched.append(_path("box", f"M{x:.1f} {y:.1f}H{far:.1f}V{low:.1f}H{x:.1f}z", style, box))
    for line in chart.lines(themed):
        pairs = zip((_SIDE * across(line.x)).tolist(), (_SIDE * down(line.y)).tolist(), strict=True)
        stretches = " ".join("|" if math.isnan(x + y) else f"{x:.1f},{y:.1f}" for x, y in pairs).split("|")
        style = f"{_stroke(line.color, line.thickness)};opacity:{line.opacity}"
        path = "".join(f"M{own}" for own in stretches if own.strip())
        stretched.append(_path("line", path, style + ";stroke-dasharray:6 4" * line.dashed, {}))
    for point in _items(chart, Points):
        x, y = (point["x"] - left) / (right - left), (point["y"] - top) / (bottom - top)
        style = f"translate:{x:.2%} {y:.2%};--size:{point['size']};color:{point['color']};opacity:{point['opacity']}"
        placed.append(_path("ring" if point["marker"] == "ring" else "point", _MARKERS[point["marker"]], style, point))
    for label in _items(chart, Labels):
        place = {"x": f"{across(label['x']):.2%}", "y": f"{down(label['y']):.2%}"}
        placed.append(tag("text", label["text"], text_anchor=_ANCHORS[label["anchor"]], fill=label["color"], **place))
    x_ticks, y_ticks = (
        {at: text for at, text in axis.ticks_within(*ends).items() if -1e-6 <= share(at) <= 1 + 1e-6}
        for axis, ends, share in ((chart.x, (left, right), across), (chart.y, (bottom, top), down))
    )
    room, below = (max(map(text_width, own.values()), default=0) / 14 + 0.5 for own in (y_ticks, x_ticks))
    layers = (
        tag("svg", stretched, viewBox=f"0 0 {_SIDE} {_SIDE}", preserveAspectRatio="none"),
        tag("svg.placed", placed),
    )
    return tag(
        "div.plot",
        tag(
            "div",
            tag("div.y-name", chart.y.label),
            tag("div.y-ticks", [tag("span", text, style=f"top:{down(at):.2%}") for at, text in y_ticks.items()]),
            tag("div.area", layers, role="img", aria_label=f"{chart.y.label} by {chart.x.label}"),
            tag(
                "div.x-ticks" + ".upright" * chart.x.upright,
                [tag("span", text, style=f"left:{across(at):.2%}") for at, text in x_ticks.items()],
            ),
            tag("div.x-name", chart.x.label),
            style=f"--ticks:{room:.1f}em" + f";--below:{below:.1f}em" * chart.x.upright,
        ),
    )


def _items(chart: Chart, kind: type[Boxes | Points | Labels]) -> list[dict[str, Any]]:
    columns = {name: values.tolist() for name, values in chart.columns(kind, themed).items()}
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _path(name: str, path: str, style: str, item: dict[str, Any]) -> Markup:
    # Not by `tag`, which takes too long for hundreds of points, and would make each a stop of the Tab key.
    call = f' data-action="{escape(to_json([item["action"], item["key"]]))}"' if item.get("action") else ""
    tip = f"<title>{escape(item['tip'])}</title>" if item.get("tip") else ""
    return Markup(f'<path class="{name}" d="{path}" style="{style}"{call}>{tip}</path>')


def _stroke(color: str, thickness: float) -> str:
    return f"stroke:{color};--thickness:{thickness}px"


def _png(pixels: np.ndarray) -> bytes:
    """Rows of RGBA bytes as a file, each row as its difference from the one above."""

    def chunk(name: bytes, content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))

    rows = np.diff(pixels.reshape(len(pixels), -1), axis=0, prepend=np.uint8(0))
    header = struct.pack(">IIBBBBB", pixels.shape[1], len(pixels), 8, 6, 0, 0, 0)
    content = zlib.compress(np.insert(rows, 0, 2, axis=1).tobytes(), 3)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", content) + chunk(b"IEND", b"")
