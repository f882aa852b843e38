"""A scene in matplotlib. Text and lines scale with the axes, so nothing overlaps at any size.

What a focus does to each part follows `graphs/static/graph.css`.
"""

from collections.abc import Hashable, Iterable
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
from aitools_viz.graphs.marks import Box, Mark, Point, Shape, Text
from aitools_viz.graphs.palette import fixed
from aitools_viz.graphs.scene import Edge, Focus, Node, Region, Scene

_PIXELS_AN_INCH = 110
_ALIGNMENT = {"start": "left", "middle": "center", "end": "right"}
_FADED = 0.3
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
        for region in scene.regions:
            self._region(region)
        for edge in scene.edges:
            self._edge(edge)
        for edge in scene.edges:
            self._marks(edge.label_marks(), edge.label_at, self._opacity(edge.id))
        for node in scene.nodes:
            self._node(node)
        self._write()

    def _opacity(self, part: Hashable) -> float:
        return _FADED if self.focus.dim and part not in self.focus.lit else 1

    def _region(self, region: Region) -> None:
        marks = list(region.marks)
        if region.id == self.focus.selected or region.id in self.focus.lit:
            # These stand for the browser's glow.
            outlines = [mark for mark in marks if isinstance(mark, Shape) and mark.stroke != "none"]
            marks += [Shape(own.points, stroke="accent", thickness=5, opacity=0.3) for own in outlines]
            marks += [replace(own, opacity=1) for own in outlines]
        self._marks(marks, (0, 0), self._opacity(region.id))

    def _edge(self, edge: Edge) -> None:
        color, thickness, opacity = edge.color, edge.thickness, self._opacity(edge.id)
        if edge.id in self.focus.lit:
            color, opacity = "accent", 0.35 + 0.65 * min(self.focus.lit[edge.id], 1)
        if edge.id == self.focus.selected:
            color, thickness = "accent", edge.thickness + 2.5
        if edge.id in self.focus.faulty:
            color, thickness = "bad", edge.thickness + 2
        joint = Path.CURVE4 if len(edge.points) > 2 else Path.LINETO
        path = Path(edge.points, [Path.MOVETO] + [joint] * (len(edge.points) - 1))
        self.axes.add_artist(PathPatch(path, **self._paint("none", color, thickness, opacity, edge.dashed)))

    def _node(self, node: Node) -> None:
        fill, stroke, thickness, opacity = node.fill, node.stroke, 1.3, self._opacity(node.id)
        if node.id in self.focus.lit:
            stroke, thickness = "accent", 1.3 + self.focus.lit[node.id]
        if node.id == self.focus.selected:
            fill, stroke, thickness = "wash", "accent", 3
        if node.id in self.focus.faulty:
            stroke, thickness = "bad", 4
        frame = Box(-node.width / 2, -node.height / 2, node.width, node.height, radius=node.radius)
        self._box(frame, (node.x, node.y), self._paint(fill, stroke, thickness, opacity, node.dashed))
        self._marks([*node.marks, *([] if node.fold == "−" else node.fold_marks())], (node.x, node.y), opacity)

    def _marks(self, marks: Iterable[Mark], origin: Point, opacity: float) -> None:
        x, y = origin
        for mark in marks:
            if isinstance(mark, Text):
                # The browser fades a part as a whole, which leaves white letters white.
                own = 1 if mark.color == "paper" else opacity
                self._texts.append((replace(mark, x=x + mark.x, y=y + mark.y), own))
            elif isinstance(mark, Box):
                self._box(mark, origin, self._paint(mark.fill, mark.stroke, 1, opacity * mark.opacity))
            else:
                points = [(x + point[0], y + point[1]) for point in mark.points]
                paint = self._paint(mark.fill, mark.stroke, mark.thickness, opacity * mark.opacity)
                self.axes.add_artist(
                    Polygon(points, closed=points[0] == points[-1], joinstyle="round", capstyle="round", **paint)
                )

    def _box(self, box: Box, origin: Point, paint: dict[str, Any]) -> None:
        left, top = origin[0] + box.x, origin[1] + box.y
        # add_artist, since add_patch would work out the axes' limits again for every mark.
        if box.width == box.height == 2 * box.radius:
            # Matplotlib's round corners are parabolas, which make no circle.
            self.axes.add_artist(Circle((left + box.radius, top + box.radius), box.radius, **paint))
        else:
            shape = f"round,pad=0,rounding_size={box.radius}"
            self.axes.add_artist(FancyBboxPatch((left, top), box.width, box.height, shape, **paint))

    def _paint(self, fill: str, stroke: str, thickness: float, opacity: float, dashed: bool = False) -> dict[str, Any]:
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
