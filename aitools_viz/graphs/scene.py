"""A graph ready to draw: what is visible, where it goes and what it says. It feeds both graph.js and matplotlib."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from aitools_viz.graphs.lettering import text_width
from aitools_viz.graphs.marks import Box, Mark, Point, Shape, Text
from aitools_viz.graphs.palette import Key, themed

LABEL_SIZE, LABEL_HEIGHT = 14, 18
FOLD_HEIGHT = 18
ARROW_LENGTH = 10


@dataclass
class Node:
    """A rounded box centred on (x, y), with `marks` drawn from that centre. Its id is an int or a str.

    `fold` is the text of a button under the node that opens or closes what lies below it.
    """

    id: Hashable
    width: float
    height: float
    marks: Sequence[Mark] = ()
    tooltip: str = ""
    radius: float = 7
    fill: str = "paper"
    stroke: str = "line"
    dashed: bool = False
    fold: str = ""
    x: float = 0
    y: float = 0
    comes_from: Hashable = None
    """The node from whose place this one glides in, when it is new."""

    def fold_marks(self) -> list[Mark]:
        if not self.fold:
            return []
        width = max(text_width(self.fold, 12) + 10, FOLD_HEIGHT)
        top = self.height / 2 - 3
        button = Box(-width / 2, top, width, FOLD_HEIGHT, "panel", "line", FOLD_HEIGHT / 2)
        return [button, Text(0, top + FOLD_HEIGHT / 2, self.fold, 12, "muted")]


@dataclass
class Edge:
    """A line through two points, or a chain of cubic Bézier curves, with a label centred on `label_at`."""

    source: Hashable
    target: Hashable
    label: str = ""
    thickness: float = 1.5
    color: str = "line"
    dashed: bool = False
    tooltip: str = ""
    points: Sequence[Point] = ()
    label_at: Point = (0, 0)
    is_arrow: bool = False
    """In place of a label it has a head, which points down at `label_at`."""

    @property
    def id(self) -> str:
        return edge_id(self.source, self.target)

    @property
    def label_width(self) -> float:
        return text_width(self.label, LABEL_SIZE) + 8 if self.label else 0

    def label_marks(self) -> list[Mark]:
        """The label on a backing that hides the line, drawn from `label_at`."""
        if self.is_arrow:
            return [Shape([(0, 0), (-5, -ARROW_LENGTH), (5, -ARROW_LENGTH), (0, 0)], fill=self.color)]
        if not self.label:
            return []
        backing = Box(-self.label_width / 2, -LABEL_HEIGHT / 2, self.label_width, LABEL_HEIGHT, "paper", radius=5)
        return [backing, Text(0, 0, self.label, LABEL_SIZE)]


@dataclass
class Region:
    """Marks behind the graph, such as the shading of a set of nodes. It can be clicked when it has a tooltip."""

    id: Hashable
    marks: Sequence[Mark]
    tooltip: str = ""


@dataclass
class Scene:
    """`bounds` is (left, top, right, bottom). The user's pan and zoom last for as long as `key` stays the same."""

    nodes: list[Node]
    edges: list[Edge]
    bounds: tuple[float, float, float, float]
    key: str = ""
    regions: list[Region] = field(default_factory=list)
    legend: list[Key] = field(default_factory=list)

    def grown(self, is_made: Callable[[Hashable], bool], placeholder: Callable[[Node], Node]) -> "Scene":
        """The scene part way through its making, with every node where it will end up, so that nothing jumps.

        A node that is not made yet is drawn by `placeholder`, and hides what is below it. Edges come parents first.
        """
        shown, edges = {self.nodes[0].id}, []
        for edge in self.edges:
            if edge.source in shown and is_made(edge.source):
                shown.add(edge.target)
                edges.append(edge)
        nodes = [node if is_made(node.id) else placeholder(node) for node in self.nodes if node.id in shown]
        return replace(self, nodes=nodes, edges=edges)

    def plain(self) -> dict[str, Any]:
        """The scene as JSON-ready data for graph.js."""
        regions = [{"id": region.id, "tip": region.tooltip, "marks": _plain(region.marks)} for region in self.regions]
        nodes, edges = [_plain_node(node) for node in self.nodes], [_plain_edge(edge) for edge in self.edges]
        return {"key": self.key, "bounds": self.bounds, "nodes": nodes, "edges": edges, "regions": regions}


@dataclass(frozen=True)
class Focus:
    """What stands out, apart from the scene so that a click redraws nothing else.

    `lit` maps ids of nodes, edges and regions to a strength from 0 to 1. With `dim`, all that is not lit fades.
    `faulty` ones are marked as wrong. The view moves just enough to keep `selected` in sight.
    """

    selected: Hashable | None = None
    lit: Mapping[Hashable, float] = field(default_factory=dict)
    dim: bool = False
    faulty: Sequence[Hashable] = ()

    def plain(self) -> dict[str, Any]:
        lit = [[part, round(float(strength), 3)] for part, strength in self.lit.items()]
        return {"selected": self.selected, "lit": lit, "dim": self.dim, "faulty": list(self.faulty)}


def edge_id(source: Hashable, target: Hashable) -> str:
    return f"{source}>{target}"


def bounds_of(
    nodes: Sequence[Node], edges: Sequence[Edge] = (), margin: float = 8
) -> tuple[float, float, float, float]:
    """The box around placed nodes and edge labels."""
    boxes = [(node.x, node.y, node.width / 2, node.height / 2, FOLD_HEIGHT if node.fold else 0) for node in nodes]
    boxes += [(*edge.label_at, edge.label_width / 2, LABEL_HEIGHT / 2, 0) for edge in edges if edge.label]
    return (
        float(min(x - half_width for x, _, half_width, _, _ in boxes) - margin),
        float(min(y - half_height for _, y, _, half_height, _ in boxes) - margin),
        float(max(x + half_width for x, _, half_width, _, _ in boxes) + margin),
        float(max(y + half_height + below for _, y, _, half_height, below in boxes) + margin),
    )


def _plain(marks: Sequence[Mark]) -> list[Any]:
    return [mark.element() for mark in marks]


def _plain_node(node: Node) -> dict[str, Any]:
    frame = Box(-node.width / 2, -node.height / 2, node.width, node.height, radius=node.radius).element()[1]
    frame["style"] = f"--fill:{themed(node.fill)};--stroke:{themed(node.stroke)}"
    frame["class"] = "frame dashed" if node.dashed else "frame"
    return {
        "id": node.id,
        "at": [round(float(node.x), 1), round(float(node.y), 1)],
        "size": [float(node.width), float(node.height)],
        "tip": node.tooltip,
        "marks": [("rect", frame, ""), *_plain(node.marks)],
        "fold": _plain(node.fold_marks()),
        "open": node.fold == "−",
        "from": node.comes_from,
    }


def _plain_edge(edge: Edge) -> dict[str, Any]:
    start, *rest = (f"{x:.1f},{y:.1f}" for x, y in edge.points)
    return {
        "id": edge.id,
        "path": f"M{start}{'C' if len(rest) > 1 else 'L'}{' '.join(rest)}",
        "style": f"--stroke:{themed(edge.color)};--thickness:{edge.thickness:.1f}px",
        "dashed": edge.dashed,
        "tip": edge.tooltip,
        "at": [round(float(coordinate), 1) for coordinate in edge.label_at],
        "marks": _plain(edge.label_marks()),
    }
