"""A scene in matplotlib. Text and lines scale with the axes, so nothing overlaps at any size."""

from dataclasses import dataclass, replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path

from aitools_viz.figures.files import NotebookFigure
from aitools_viz.figures.fonts import drawn_width, text_style
from aitools_viz.figures.legends import add_caption, draw_legend, legend_height
from aitools_viz.graphs.lettering import text_width
from aitools_viz.graphs.marks import Box, Text
from aitools_viz.graphs.painting import Curve, Paint, painted
from aitools_viz.graphs.palette import fixed
from aitools_viz.graphs.scene import Focus, Scene

_PIXELS_AN_INCH = 110
_ALIGNMENT = {"start": "left", "middle": "center", "end": "right"}
_NO_FOCUS = Focus()


def scene_figure(scene: Scene, focus: Focus = _NO_FOCUS, caption: str = "") -> Figure:
    left, top, right, bottom = scene.bounds
    least = 4 if caption or len(scene.legend) > 3 else 2
    width, height = max((right - left) / _PIXELS_AN_INCH, least), (bottom - top) / _PIXELS_AN_INCH
    figure = NotebookFigure(figsize=(width, height + legend_height(scene.legend, 72 * width) / 72))
    figure.set_layout_engine("none")
    add_caption(figure, caption)
    axes = figure.add_axes((0, 0, 1, height / figure.get_figheight()))
    # The axes span the figure, so that the legend starts at its edge.
    spare = (width * _PIXELS_AN_INCH - (right - left)) / 2
    _Painter(axes, replace(scene, bounds=(left - spare, top, right + spare, bottom)), focus).paint()
    draw_legend(axes, scene.legend, "above", 72 * width)
    return figure


def draw_scene(axes: Axes, scene: Scene) -> None:
    """In the user's axes, where the room above is left for their title."""
    _Painter(axes, scene, _NO_FOCUS).paint()
    room = axes.get_position(original=True).transformed(axes.figure.transSubfigure)
    draw_legend(axes, scene.legend, "below", room.width * 72 / axes.figure.dpi)


@dataclass
class _Painter:
    axes: Axes
    scene: Scene
    focus: Focus

    def __post_init__(self) -> None:
        left, top, right, bottom = self.scene.bounds
        room = self.axes.get_position(original=True).transformed(self.axes.figure.transSubfigure)
        # The points that a pixel of the scene takes.
        self._scale = min(room.width / (right - left), room.height / (bottom - top)) * 72 / self.axes.figure.dpi
        self._texts: list[tuple[Text, float]] = []

    def paint(self) -> None:
        scene = self.scene
        left, top, right, bottom = scene.bounds
        self.axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        self.axes.set_axis_off()
        for mark, paint in painted(scene, self.focus):
            if isinstance(mark, Text):
                self._texts.append((mark, paint.opacity))
            elif isinstance(mark, Box):
                self._box(mark, self._style(paint))
            elif isinstance(mark, Curve):
                joints = [Path.CURVE4 if len(mark.points) > 2 else Path.LINETO] * (len(mark.points) - 1)
                self.axes.add_artist(PathPatch(Path(mark.points, [Path.MOVETO, *joints]), **self._style(paint)))
            else:
                points, style = mark.points, {"joinstyle": "round", "capstyle": "round"} | self._style(paint)
                self.axes.add_artist(Polygon(points, closed=points[0] == points[-1], **style))
        self._write()

    def _box(self, box: Box, paint: dict[str, Any]) -> None:
        left, top = box.x, box.y
        # add_artist, since add_patch would work out the axes' limits again for every mark.
        if box.width == box.height == 2 * box.radius:
            # Matplotlib's round corners are parabolas, which make no circle.
            self.axes.add_artist(Circle((left + box.radius, top + box.radius), box.radius, **paint))
        else:
            shape = f"round,pad=0,rounding_size={box.radius}"
            self.axes.add_artist(FancyBboxPatch((left, top), box.width, box.height, shape, **paint))

    def _style(self, paint: Paint) -> dict[str, Any]:
        fill, stroke, thickness, opacity, dashed = paint
        colors = {"fc": to_rgba(fixed(fill), opacity), "ec": to_rgba(fixed(stroke), opacity)}
        # Matplotlib measures dashes in line widths.
        return colors | {"lw": thickness * self._scale, "ls": (0, (5 / thickness, 4 / thickness)) if dashed else "-"}

    def _write(self) -> None:
        """The boxes were measured for Arial. In a wider font all texts shrink a little, and the widest more."""
        fits = [
            (text_width(text.text, text.size, text.bold) + 8) / (drawn_width(text.text, text.size, text.bold) or 1)
            for text, _ in self._texts
        ]
        shared, style = min(1, sorted(fits)[len(fits) // 4]) if fits else 1, text_style()
        for (text, opacity), fit in zip(self._texts, fits, strict=True):
            size = text.size * min(shared, fit)
            self.axes.text(
                text.x, text.y + 0.35 * size, text.text, size=size * self._scale, color=fixed(text.color),
                alpha=opacity, weight="bold" if text.bold else "normal", ha=_ALIGNMENT[text.anchor], **style,
            )  # fmt: skip
