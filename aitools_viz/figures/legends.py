"""A legend above a figure's axes."""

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


def draw_legend(axes: Axes, keys: list[Key]) -> None:
    if not keys:
        return
    handles = [
        Line2D(
            [], [], color=fixed(key.color), marker=MARKERS.get(key.marker, ""), linestyle=_LINES.get(key.marker, ""),
            fillstyle="none" if key.marker == "ring" else "full",
        )
        for key in keys
    ]  # fmt: skip
    columns = max(1, 70 // (6 + max(len(key.label) for key in keys)))
    legend = axes.legend(
        handles, [" "] * len(keys), loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False,
        handletextpad=0.3, columnspacing=1, fontsize=9,
    )  # fmt: skip
    # Set afterwards, since matplotlib gives a label that starts with an underscore a meaning.
    for text, key in zip(legend.get_texts(), keys, strict=True):
        text.set(text=key.label, **text_style())
