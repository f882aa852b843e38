"""A scene with its focus as plain shapes, for matplotlib and TikZ.

What a focus does to each part follows `static/graph.css`.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from aitools_viz.graphs.marks import Box, Mark, Point, Shape, Text
from aitools_viz.graphs.scene import Edge, Focus, Node, Region, Scene

_FADED = 0.3


@dataclass(frozen=True)
class Curve:
    """A chain of cubic Bézier curves, or a line through two points."""

    points: Sequence[Point]


class Paint(NamedTuple):
    fill: str
    stroke: str
    thickness: float
    opacity: float
    dashed: bool = False


Painted = tuple[Mark | Curve, Paint]


def painted(scene: Scene, focus: Focus) -> Iterator[Painted]:
    """From the back to the front, each in its place."""
    for region in scene.regions:
        yield from _region(region, focus)
    for edge in scene.edges:
        yield _edge(edge, focus)
    for edge in scene.edges:
        yield from _marks(edge.label_marks(), edge.label_at, _opacity(edge.id, focus))
    for node in scene.nodes:
        yield from _node(node, focus)


def _opacity(part: Hashable, focus: Focus) -> float:
    return _FADED if focus.dim and part not in focus.lit else 1


def _region(region: Region, focus: Focus) -> Iterator[Painted]:
    marks = list(region.marks)
    if region.id == focus.selected or region.id in focus.lit:
        # These stand for the browser's glow.
        outlines = [mark for mark in marks if isinstance(mark, Shape) and mark.stroke != "none"]
        marks += [Shape(own.points, stroke="accent", thickness=5, opacity=0.3) for own in outlines]
        marks += [replace(own, opacity=1) for own in outlines]
    return _marks(marks, (0, 0), _opacity(region.id, focus))


def _edge(edge: Edge, focus: Focus) -> Painted:
    color, thickness, opacity = edge.color, edge.thickness, _opacity(edge.id, focus)
    if edge.id in focus.lit:
        color, opacity = "accent", 0.35 + 0.65 * min(focus.lit[edge.id], 1)
    if edge.id == focus.selected:
        color, thickness = "accent", edge.thickness + 2.5
    if edge.id in focus.faulty:
        color, thickness = "bad", edge.thickness + 2
    return Curve(edge.points), Paint("none", color, thickness, opacity, edge.dashed)


def _node(node: Node, focus: Focus) -> Iterator[Painted]:
    fill, stroke, thickness, opacity = node.fill, node.stroke, 1.3, _opacity(node.id, focus)
    if node.id in focus.lit:
        stroke, thickness = "accent", 1.3 + focus.lit[node.id]
    if node.id == focus.selected:
        fill, stroke, thickness = "wash", "accent", 3
    if node.id in focus.faulty:
        stroke, thickness = "bad", 4
    frame = Box(node.x - node.width / 2, node.y - node.height / 2, node.width, node.height, radius=node.radius)
    yield frame, Paint(fill, stroke, thickness, opacity, node.dashed)
    yield from _marks([*node.marks, *([] if node.fold == "−" else node.fold_marks())], (node.x, node.y), opacity)


def _marks(marks: Iterable[Mark], origin: Point, opacity: float) -> Iterator[Painted]:
    for mark in marks:
        if isinstance(mark, Text):
            # The browser fades a part as a whole, which leaves white letters white.
            paint = Paint(mark.color, "none", 0, 1 if mark.color == "paper" else opacity)
        else:
            thickness = mark.thickness if isinstance(mark, Shape) else 1
            paint = Paint(mark.fill, mark.stroke, thickness, opacity * mark.opacity)
        yield mark.moved(*origin), paint
