"""A chart in matplotlib."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import PercentFormatter

from aitools_viz.figures.files import NotebookFigure
from aitools_viz.figures.fonts import drawn_width, text_style
from aitools_viz.figures.legends import MARKERS, add_caption, draw_legend, legend_height
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Labels, Points

_POINTS_A_PIXEL = 0.75
_WIDTH = 6.4


def chart_figure(chart: Chart, caption: str = "") -> Figure:
    ticks = (chart.y.ticks or {}).values()
    room = 72 * _WIDTH - 50 - max((drawn_width(text, 10) for text in ticks), default=30)
    height = max(3.7, 0.8 + 0.17 * len(ticks)) + legend_height(chart.legend, room) / 72
    figure = NotebookFigure(figsize=(_WIDTH, height))
    figure.set_layout_engine(ConstrainedLayoutEngine(rect=(0, 0, 1, add_caption(figure, caption))))
    axes = figure.add_subplot()
    _draw_layers(axes, chart)
    draw_legend(axes, chart.legend, "above", room)
    return figure


def draw_chart(axes: Axes, chart: Chart) -> None:
    """In the user's axes, where the room above is left for their title."""
    _draw_layers(axes, chart)
    draw_legend(axes, chart.legend, "inside", axes.bbox.width * 72 / axes.figure.dpi)
    if chart.shading is not None and (legend := axes.get_legend()) is not None:
        legend.set_frame_on(True)


def _draw_layers(axes: Axes, chart: Chart) -> None:
    x_limits, y_limits = chart.limits()
    if chart.shading is not None:
        axes.imshow(chart.shading.pixels(), extent=(*x_limits, *y_limits), aspect="auto", interpolation="bilinear")
    _draw_boxes(axes, chart.columns(Boxes))
    for line in chart.lines():
        style = "--" if line.dashed else "-"
        axes.plot(
            line.x, line.y, style, color=line.color, linewidth=line.thickness * _POINTS_A_PIXEL, alpha=line.opacity
        )
    _draw_points(axes, chart.columns(Points), has_rims=chart.shading is not None)
    labels = chart.columns(Labels)
    for x, y, text, color, anchor in zip(*labels.values(), strict=True):
        drawn = axes.text(x, y, text, color=color, ha=anchor, va="center", fontsize=9, zorder=4, **text_style())
        if chart.shading is not None:
            drawn.set_bbox({"facecolor": "white", "linewidth": 0, "alpha": 0.8, "pad": 1})
    _style(axes.xaxis, chart.x)
    _style(axes.yaxis, chart.y)
    axes.set(xlim=x_limits, ylim=y_limits)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_boxes(axes: Axes, boxes: dict[str, np.ndarray]) -> None:
    if not len(boxes["left"]):
        return
    corners = [("left", "bottom"), ("right", "bottom"), ("right", "top"), ("left", "top")]
    outlines = np.array([(boxes[x], boxes[y]) for x, y in corners]).transpose(2, 0, 1)
    faces = to_rgba_array(boxes["color"].tolist(), boxes["opacity"])
    widths = boxes["thickness"] * _POINTS_A_PIXEL
    axes.add_collection(
        PolyCollection(list(outlines), facecolors=faces, edgecolors=boxes["outline"], linewidths=widths)
    )


def _draw_points(axes: Axes, points: dict[str, np.ndarray], has_rims: bool) -> None:
    for marker in dict.fromkeys(points["marker"].tolist()):
        chosen = {name: values[points["marker"] == marker] for name, values in points.items()}
        colors, is_ring = to_rgba_array(chosen["color"].tolist(), chosen["opacity"]).tolist(), marker == "ring"
        axes.scatter(
            chosen["x"], chosen["y"], (chosen["size"] * _POINTS_A_PIXEL) ** 2, marker=MARKERS[marker], zorder=3,
            facecolors="none" if is_ring else colors, edgecolors="white" if has_rims and not is_ring else colors,
            linewidths=1.8 if is_ring else 0.5 * has_rims,
        )  # fmt: skip


def _style(drawn: DrawnAxis, axis: Axis) -> None:
    drawn.set_label_text(axis.label, **text_style())
    drawn.set_tick_params(labelfontfamily=text_style()["fontfamily"])
    if axis.ticks is not None:
        drawn.set_ticks(list(axis.ticks), list(axis.ticks.values()), rotation=90 * axis.upright, **text_style())
    elif axis.percent:
        drawn.set_major_formatter(PercentFormatter(1))
