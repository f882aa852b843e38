"""What explains a figure: its legend and its caption. Lengths are in points."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from aitools_viz.figures.fonts import drawn_width, text_style, wrapped
from aitools_viz.graphs.lettering import shorten, text_width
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
_MOST_KEYS = 40
_KEY_SIZE, _CAPTION_SIZE = 9, 10
_KEY_HEIGHT, _CAPTION_HEIGHT = 15, 14
_HANDLE_WIDTH, _MARGIN = 30, 8


def legend_height(keys: list[Key], width: float) -> float:
    shown, columns = _arranged(keys, width)
    return _KEY_HEIGHT * -(-len(shown) // columns) + 2 * _MARGIN if keys else 0


def draw_legend(axes: Axes, keys: list[Key], place: str, width: float) -> None:
    """In as many columns as fit in `width`."""
    if not keys:
        return
    keys, columns = _arranged(keys, width)
    handles = [
        Line2D(
            [], [], color=fixed(key.color), marker=MARKERS.get(key.marker, ""), linestyle=_LINES.get(key.marker, ""),
            fillstyle="none" if key.marker == "ring" else "full",
        )
        for key in keys
    ]  # fmt: skip
    spacing: dict[str, Any] = {"handlelength": 2, "handletextpad": 0.3, "columnspacing": 1, "labelspacing": 0.4}
    spacing |= {"ncols": 1 if place == "inside" else columns, "borderpad": 0.3, "borderaxespad": 0.3}
    legend = axes.legend(handles, [" "] * len(keys), frameon=False, fontsize=_KEY_SIZE, **spacing, **_PLACES[place])
    # Set afterwards, since matplotlib gives a label that starts with an underscore a meaning.
    for text, key in zip(legend.get_texts(), keys, strict=True):
        text.set(text=key.label, **text_style())


def add_caption(figure: Figure, caption: str) -> float:
    """Make the figure taller by a caption at its top. Gives the share of its height that is left below that."""
    width, height = figure.get_size_inches() * 72
    if not (lines := wrapped(caption, width - 2 * _MARGIN, _CAPTION_SIZE)):
        return 1
    whole = height + _CAPTION_HEIGHT * len(lines) + _MARGIN
    figure.set_figheight(whole / 72)
    for index, line in enumerate(lines, start=1):
        up = 1 - index * _CAPTION_HEIGHT / whole
        figure.text(_MARGIN / width, up, line, size=_CAPTION_SIZE, color=fixed("ink"), **text_style())
    return float(height / whole)


def _arranged(keys: list[Key], width: float) -> tuple[list[Key], int]:
    """The entries as they are shown, and the number of columns."""
    if len(keys) > _MOST_KEYS:
        keys = [*keys[: _MOST_KEYS - 1], Key(f"and {len(keys) - _MOST_KEYS + 1:,} more", "muted", "")]
    labels, room = [key.label for key in keys], max(width - _HANDLE_WIDTH - _MARGIN, 40)

    def fitted(label: str) -> str:
        # `shorten` measures in Arial, and the user's font may be wider.
        spread = max(1, drawn_width(label, _KEY_SIZE) / (text_width(label, _KEY_SIZE) or 1))
        return shorten(label, room / spread, _KEY_SIZE, among=labels)

    shown = [Key(fitted(key.label), key.color, key.marker) for key in keys]
    widest = max((drawn_width(key.label, _KEY_SIZE) for key in shown), default=0)
    return shown, max(1, int((width - _MARGIN) // (widest + _HANDLE_WIDTH)))
