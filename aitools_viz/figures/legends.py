"""A legend for a figure's axes."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from aitools_viz.figures.files import text_style
from aitools_viz.graphs.palette import Key, fixed

MARKERS = {
    "circle": "o",
    "ring": "o",
    "triangle": "^",
    "square": "s",
    "diamond": "D",
    "inverted_triangle": "v",
    "plus": "P",
    "star": "*",
}
_LINES: dict[str, Any] = {"line": "-", "dashed": "--"}
_PLACES: dict[str, dict[str, Any]] = {
    "above": {"loc": "lower left", "bbox_to_anchor": (0, 1)},
    "below": {"loc": "upper center", "bbox_to_anchor": (0.5, 0)},
    "inside": {"loc": "best"},
}


def draw_legend(axes: Axes, keys: list[Key], place: str) -> None:
    if not keys:
        return
    handles = [
        Line2D(
            [], [], color=fixed(key.color), marker=MARKERS.get(key.marker, ""), linestyle=_LINES.get(key.marker, ""),
            fillstyle="none" if key.marker == "ring" else "full",
        )
        for key in keys
    ]  # fmt: skip
    columns = 1 if place == "inside" else max(1, 70 // (6 + max(len(key.label) for key in keys)))
    spacing: dict[str, Any] = {"ncols": columns, "handletextpad": 0.3, "columnspacing": 1}
    legend = axes.legend(handles, [" "] * len(keys), frameon=False, fontsize=9, **spacing, **_PLACES[place])
    # Set afterwards, since matplotlib gives a label that starts with an underscore a meaning.
    for text, key in zip(legend.get_texts(), keys, strict=True):
        text.set(text=key.label, **text_style())
