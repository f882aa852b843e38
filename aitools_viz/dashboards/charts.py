"""Charts in Bokeh. One figure serves any chart, by changing only its data, which is far quicker than a new figure."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import panel as pn
from bokeh.events import Tap
from bokeh.models import (
    ColumnDataSource,
    CustomJS,
    FixedTicker,
    HoverTool,
    PlainText,
    Range1d,
)
from bokeh.plotting import figure

from aitools_viz.dashboards.components import Act, flexible
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Labels, Points
from aitools_viz.graphs.palette import THEME

_FONT = '"Helvetica Neue", Arial, "Liberation Sans", sans-serif'
_TOOLTIP = '<div style="white-space:pre-line;font-size:calc(14px * var(--av-zoom));max-width:22em">@tip</div>'
_AXIS_STYLE = {
    "axis_label_text_font": _FONT,
    "axis_label_text_font_size": "14px",
    "axis_label_text_font_style": "normal",
    "axis_label_text_color": THEME["ink"],
    "axis_label_standoff": 1,
    "axis_line_color": THEME["line"],
    "major_label_text_font": _FONT,
    "major_label_text_font_size": "13px",
    "major_label_text_color": THEME["muted"],
    "major_tick_line_color": THEME["line"],
    "major_tick_in": 0,
    "major_tick_out": 3,
    "minor_tick_line_color": None,
}
# Bokeh 3.10 can miss that its box shrank while the page was being put together, and then draws past the edge.
_FOLLOW_ITS_BOX = """export default (_args, plot, _data, {index}) => {
  const view = index.find_one(plot);
  if (view && !view.follower) (view.follower = new ResizeObserver(() => view.compute_layout())).observe(view.el);
}"""
# A canvas cannot be zoomed by CSS as the cards are. In a flat chart the texts up the side shrink until they fit.
_FIT_THE_TEXT = """export default ({plot, axes, labels}, _changed, _data, {index}) => {
  const view = index.find_one(plot);
  const zoom = (view && getComputedStyle(view.el).getPropertyValue("--av-zoom")) || 1;
  const [small, large] = [13, 14].map((size) => `${Math.round(size * zoom)}px`);
  const sizes = {major_label_text_font_size: small, axis_label_text_font_size: large};
  const [across, up] = axes;
  across.setv(sizes, {sync: false});
  const height = view?.frame.bbox.height || Infinity;
  const fitting = (size, room) => `${Math.max(9, Math.min(Math.round(size * zoom), Math.floor(room)))}px`;
  const letters = (up.axis_label?.text ?? up.axis_label ?? "").length;
  const flat = {
    major_label_text_font_size: fitting(13, height / up.ticker.ticks.length),
    axis_label_text_font_size: fitting(14, (height + 12) / (0.5 * letters)),
  };
  up.setv(flat, {sync: false});
  if (labels.text_font_size.value !== small) labels.setv({text_font_size: {value: small}}, {sync: false});
}"""
_NO_CHART = Chart(Axis(), Axis(), [])


class ChartView(pn.Column):
    """A column around the figure, since Panel's Bokeh pane can be hidden only once."""

    def __init__(self, act: Act) -> None:
        plot = figure(
            x_range=Range1d(), y_range=Range1d(), tools="", toolbar_location=None, sizing_mode="stretch_both",
            min_border=2, min_border_right=14, min_border_top=6, outline_line_color=None,
        )  # fmt: skip
        for axis in plot.axis:
            axis.update(ticker=FixedTicker(), **_AXIS_STYLE)
        plot.grid.grid_line_color = THEME["panel"]
        sources = {name: ColumnDataSource(data) for name, data in _data(_NO_CHART).items()}
        boxes = plot.quad(
            "left", "right", "top", "bottom", fill_color="color", fill_alpha="opacity", line_color="outline",
            line_width="thickness", source=sources["boxes"],
        )  # fmt: skip
        plot.multi_line(
            "x", "y", line_color="color", line_width="thickness", line_dash="dash", line_alpha="opacity",
            source=sources["lines"],
        )  # fmt: skip
        points = plot.scatter(
            "x", "y", size="size", marker="marker", fill_color="color", fill_alpha="fill", line_color="color",
            line_alpha="opacity", line_width="stroke", source=sources["points"],
        )  # fmt: skip
        labels = plot.text(
            "x", "y", "text", text_color="color", text_align="anchor", text_baseline="middle",
            text_font={"value": _FONT}, text_font_size="13px", source=sources["labels"],
        )  # fmt: skip
        has_text = CustomJS(code="export default (_args, _tool, {value}) => Boolean(value)")
        hover = HoverTool(renderers=[boxes, points], tooltips=_TOOLTIP, limit=1, filters={"@tip": has_text})
        plot.add_tools(hover)
        plot.on_event(Tap, self._tapped)
        fit_text = CustomJS(args={"plot": plot, "axes": list(plot.axis), "labels": labels.glyph}, code=_FIT_THE_TEXT)
        plot.js_on_change("inner_height", CustomJS(code=_FOLLOW_ITS_BOX), fit_text)
        plot.js_on_change("inner_width", fit_text)
        cast(FixedTicker, plot.yaxis[0].ticker).js_on_change("ticks", fit_text)
        super().__init__(pn.pane.Bokeh(plot, sizing_mode="stretch_both", **flexible("1 1 0")), **flexible("1 1 0"))
        self._plot = plot
        self._act = act
        self._sources = sources
        self._shown: Chart | None = None

    def draw(self, chart: Chart) -> None:
        if chart is self._shown:
            return
        plot = self._plot
        for name, data in _data(chart, len(self._sources["labels"].data["x"])).items():
            shown = self._sources[name].data
            if changed := {field: values for field, values in data.items() if not _is_same(values, shown[field])}:
                shown.update(changed)
        sides = zip(
            (chart.x, chart.y), chart.limits(), (plot.x_range, plot.y_range), (plot.xaxis, plot.yaxis), strict=True
        )
        for axis, (start, end), extent, drawn in sides:
            extent.update(start=start, end=end)
            _restyle(drawn[0], axis, start, end)
        self._shown = chart

    def _tapped(self, event: Any) -> None:
        plot = self._plot
        if self._shown and (call := self._shown.call_at(event.x, event.y, plot.inner_width, plot.inner_height)):
            self._act(*call)


def _restyle(drawn: Any, axis: Axis, start: float, end: float) -> None:
    """Without a new ticker or formatter, since each new model makes Bokeh walk the whole document."""
    ticks = {at: _as_text(text) for at, text in axis.ticks_within(start, end, 5).items()}
    drawn.axis_label = _as_text(axis.label) if axis.label else None
    drawn.ticker.ticks, drawn.major_label_overrides = list(ticks), ticks
    drawn.major_label_orientation = "vertical" if axis.upright else "horizontal"


def _as_text(text: str) -> str | PlainText:
    """Bokeh would read a name such as $$a$$ as TeX."""
    return PlainText(text=text) if "$" in text or "\\" in text else text


def _data(chart: Chart, least_labels: int = 0) -> dict[str, dict[str, Any]]:
    """Bokeh 3.10 throws when its texts become fewer, so empty ones make up the number."""
    if (lacking := least_labels - len(chart.columns(Labels)["x"])) > 0:
        chart = replace(chart, layers=[*chart.layers, Labels(np.full(lacking, np.nan), np.nan, "")])
    boxes, points, lines = chart.columns(Boxes), chart.columns(Points), chart.lines()
    is_ring = points["marker"].astype(str) == "ring"
    points |= {
        "marker": np.where(is_ring, "circle", points["marker"].astype(str)),
        "fill": np.where(is_ring, 0, points["opacity"]),
        "stroke": np.where(is_ring, 2.5, 0),
    }
    for columns in (boxes, points):
        del columns["action"], columns["key"]
    data = {"boxes": boxes, "points": points, "labels": chart.columns(Labels)}
    plain: dict[str, dict[str, Any]] = {
        name: {
            field: values.astype(float) if values.dtype.kind in "iuf" else values.tolist()
            for field, values in columns.items()
        }
        for name, columns in data.items()
    }
    plain["lines"] = {name: [getattr(line, name) for line in lines] for name in ("color", "thickness", "opacity")}
    # As lists, since each array would travel in two frames of its own.
    plain["lines"] |= {name: [getattr(line, name).tolist() for line in lines] for name in ("x", "y")}
    plain["lines"]["dash"] = ["dashed" if line.dashed else "solid" for line in lines]
    return plain


def _is_same(left: Any, right: Any) -> bool:
    return left == right if isinstance(left, list) and isinstance(right, list) else np.array_equal(left, right)
