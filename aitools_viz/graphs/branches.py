"""A narrow top-down layout in rows of fixed height, so that trees which stand side by side line up."""

import math
from dataclasses import dataclass, field

from aitools_viz.graphs.layout import curve, pack
from aitools_viz.graphs.lettering import text_width
from aitools_viz.graphs.scene import LABEL_HEIGHT, Edge, Node

STACKED = 24
"""The pitch of a stack's nodes."""
_BUS, _BESIDE = 12, 12


@dataclass
class Branch:
    """A node with what hangs on it. Each child has its edge, and stands one or two rows lower."""

    node: Node
    children: list[tuple[Edge, "Branch", int]] = field(default_factory=list)
    stack: list[Node] = field(default_factory=list)
    """Children without any of their own, in a column."""
    beside: tuple[Node, int] | None = None
    """A child at its left (-1) or right (1)."""
    sinks: float = 0
    """How far it stands below its row, to leave room for its label."""


def place(root: Branch, row: float) -> tuple[list[Node], list[Edge]]:
    """Lay a tree out with its root at the origin, in rows of this height. Its edges come parents first."""
    order = [root]
    for branch in order:
        order += [child for _, child, _ in branch.children]
    outlines: dict[int, list[tuple[float, float]]] = {}
    offsets: dict[int, list[float]] = {}
    for branch in reversed(order):
        below = [_under_edge(edge, outlines.pop(id(child)), drop) for edge, child, drop in branch.children]
        if branch.stack:
            half = (max(node.width for node in branch.stack) + _BUS) / 2
            below.insert(0, [(-half, half)] * math.ceil(len(branch.stack) * STACKED / row + 0.5))
        across, joint = pack(below)
        # Beside a stack, the other children start straight below, so that their edges pass it.
        shift = across[1] if branch.stack and branch.children else 0
        offsets[id(branch)], joint = (
            [x - shift for x in across],
            [(left - shift, right - shift) for left, right in joint],
        )
        outlines[id(branch)] = [_extent(branch), *joint]
    nodes, edges, root.node.x, root.node.y = [], [], 0.0, 0.0
    for branch in order:
        node, across = branch.node, [branch.node.x + offset for offset in offsets[id(branch)]]
        nodes += [node, *branch.stack]
        edges += _stacked(branch, across.pop(0), row) if branch.stack else []
        if branch.beside is not None:
            other, side = branch.beside
            other.x, other.y = node.x + side * ((node.width + other.width) / 2 + _BESIDE), node.y
            ends = [(node.x + side * node.width / 2, node.y), (other.x - side * other.width / 2, node.y)]
            nodes.append(other)
            edges.append(Edge(node.id, other.id, thickness=2, points=ends))
        for (edge, child, drop), x in zip(branch.children, across, strict=True):
            child.node.x, child.node.y = x, node.y - branch.sinks + drop * row + child.sinks
            top = child.node.y - child.node.height / 2
            edge.label_at = x, top - LABEL_HEIGHT / 2 - 1
            edge.points = curve([(node.x, node.y + node.height / 2), (x, top - (LABEL_HEIGHT - 2) * bool(edge.label))])
            edges.append(edge)
    return nodes, edges


def _extent(branch: Branch) -> tuple[float, float]:
    half = max(branch.node.width + 10, text_width(branch.node.fold, 12) + 10) / 2
    if branch.beside is None:
        return -half, half
    reach = branch.node.width / 2 + _BESIDE + branch.beside[0].width
    # The inner side leaves room for the parent, whose lower edge is as low as this one's label.
    return (-reach, half + 34) if branch.beside[1] < 0 else (-half - 34, reach)


def _under_edge(edge: Edge, outline: list[tuple[float, float]], drop: int) -> list[tuple[float, float]]:
    half = edge.label_width / 2
    return [*[(-half, half)] * (drop - 1), (min(outline[0][0], -half), max(outline[0][1], half)), *outline[1:]]


def _stacked(branch: Branch, centre: float, row: float) -> list[Edge]:
    """The edges run down a common line at the left."""
    parent, edges = branch.node, []
    bus = centre - (max(node.width for node in branch.stack) + _BUS) / 2
    start, top = (parent.x, parent.y + parent.height / 2), parent.y + row + 10
    for index, node in enumerate(branch.stack):
        node.x, node.y = bus + _BUS + node.width / 2, top + index * STACKED
        turn = [(bus, node.y), (bus, node.y), (bus + _BUS, node.y)]
        edges.append(
            Edge(
                parent.id,
                node.id,
                points=[*curve([start, (parent.x, top - 25), (bus, top - 10), (bus, node.y - 8)]), *turn],
            )
        )
    return edges
