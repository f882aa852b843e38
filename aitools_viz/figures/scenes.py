"""A scene in matplotlib. Text and lines scale with the axes, so nothing overlaps at any size."""

from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path

from aitools_viz.figures.files import NotebookFigure, text_style
from aitools_viz.figures.legends import draw_legend
from aitools_viz.graphs.marks import Box, Mark, Point, Text
from aitools_viz.graphs.palette import fixed
from aitools_viz.graphs.scene import Scene

_PIXELS_AN_INCH = 110
_ALIGNMENT = {"start": "left", "middle": "center", "end": "right"}


def scene_figure(scene: Scene) -> Figure:
    left, top, right, bottom = scene.bounds
    width, height = max((right - left) / _PIXELS_AN_INCH, 2), (bottom - top) / _PIXELS_AN_INCH
    legend_height = 0.3 + 0.2 * (len(scene.legend) // 5) if scene.legend else 0
    figure = NotebookFigure(figsize=(width, height + legend_height))
    figure.set_layout_engine("none")
    draw_scene(figure.add_axes((0, 0, 1, height / (height + legend_height))), scene)
    return figure


def draw_scene(axes: Axes, scene: Scene, legend_place: str = "above") -> None:
    left, top, right, bottom = scene.bounds
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
    room = axes.get_position(original=True).transformed(axes.figure.transSubfigure)
    scale = min(room.width / (right - left), room.height / (bottom - top)) * 72 / axes.figure.dpi
    for region in scene.regions:
        _draw(axes, region.marks, (0, 0), scale)
    for edge in scene.edges:
        joint = Path.CURVE4 if len(edge.points) > 2 else Path.LINETO
        path = Path(edge.points, [Path.MOVETO] + [joint] * (len(edge.points) - 1))
        style = "--" if edge.dashed else "-"
        axes.add_artist(PathPatch(path, fill=False, ec=fixed(edge.color), lw=edge.thickness * scale, ls=style))
    for edge in scene.edges:
        _draw(axes, edge.label_marks(), edge.label_at, scale)
    for node in scene.nodes:
        frame = Box(-node.width / 2, -node.height / 2, node.width, node.height, node.fill, node.stroke, node.radius)
        _draw(axes, [frame], (node.x, node.y), scale, node.dashed)
        _draw(axes, [*node.marks, *([] if node.fold == "−" else node.fold_marks())], (node.x, node.y), scale)
    draw_legend(axes, scene.legend, legend_place)


def _draw(axes: Axes, marks: Iterable[Mark], origin: Point, scale: float, dashed: bool = False) -> None:
    """`scale` is the points that a pixel of the scene takes."""
    x, y = origin
    for mark in marks:
        if isinstance(mark, Text):
            axes.text(
                x + mark.x, y + mark.y + 0.35 * mark.size, mark.text, size=mark.size * scale, color=fixed(mark.color),
                weight="bold" if mark.bold else "normal", ha=_ALIGNMENT[mark.anchor], **text_style(),
            )  # fmt: skip
            continue
        paint: dict[str, Any] = {
            "fc": fixed(mark.fill),
            "ec": fixed(mark.stroke),
            "alpha": None if mark.opacity == 1 else mark.opacity,
        }
        # add_artist, since add_patch would work out the axes' limits again for every mark.
        if isinstance(mark, Box) and mark.width == mark.height == 2 * mark.radius:
            # Matplotlib's round corners are parabolas, which make no circle.
            centre = x + mark.x + mark.radius, y + mark.y + mark.radius
            axes.add_artist(Circle(centre, mark.radius, lw=1.2 * scale, ls="--" if dashed else "-", **paint))
        elif isinstance(mark, Box):
            shape = f"round,pad=0,rounding_size={mark.radius}"
            corner, style = (x + mark.x, y + mark.y), "--" if dashed else "-"
            axes.add_artist(FancyBboxPatch(corner, mark.width, mark.height, shape, lw=1.2 * scale, ls=style, **paint))
        else:
            points = [(x + point[0], y + point[1]) for point in mark.points]
            width = mark.thickness * scale
            axes.add_artist(
                Polygon(points, closed=points[0] == points[-1], lw=width, joinstyle="round", capstyle="round", **paint)
            )
