"""A tidy top-down layout, in which no node or edge label overlaps another."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from graphlib import TopologicalSorter
from itertools import pairwise

from aitools_viz.graphs.lettering import text_width
from aitools_viz.graphs.marks import Point
from aitools_viz.graphs.scene import LABEL_HEIGHT, Edge, Node

_SIDE_GAP = 12
_LEVEL_GAP = 22
_LABEL_GAP = 3


def lay_out(nodes: Sequence[Node], edges: Sequence[Edge]) -> None:
    """Place the nodes and edges of an acyclic graph. Children go left to right in the order of their edges.

    A node with several parents hangs under the first of its deepest ones. Its edge labels stand side by side above it.
    An edge that skips a level has a lane of its own there, which is laid out as a node without width.
    """
    by_id = {node.id: node for node in nodes}
    above: dict[Hashable, list[Hashable]] = {name: [] for name in by_id}
    for edge in edges:
        above[edge.target].append(edge.source)
    levels = _generations(above)
    depth = {node: index for index, level in enumerate(levels) for node in level}
    parent = {node: max(own, key=depth.__getitem__) for node, own in above.items() if own}
    heights = [max(by_id[name].height for name in level) for level in levels]
    hanging: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    incoming: defaultdict[Hashable, list[tuple[list[Node], Edge]]] = defaultdict(list)
    for edge in edges:
        way = [by_id[edge.source]]
        for index in range(depth[edge.source] + 1, depth[edge.target]):
            lane = Node((edge.id, index), 0, heights[index])
            by_id[lane.id], parent[lane.id] = lane, way[-1].id
            levels[index].append(lane.id)
            hanging[way[-1].id].append(lane.id)
            way.append(lane)
        if parent[edge.target] == edge.source and edge.target not in hanging[edge.source]:
            hanging[edge.source].append(edge.target)
        incoming[edge.target].append((way, edge))

    offset: dict[Hashable, float] = {}
    outlines: dict[Hashable, list[tuple[float, float]]] = {}
    for level in reversed(levels):
        for name in level:
            node, children = by_id[name], hanging[name]
            positions, below = pack([outlines.pop(child) for child in children])
            offset.update(zip(children, positions, strict=True))
            labels = sum(edge.label_width for _, edge in incoming[name])
            half = max(node.width, labels, text_width(node.fold, 12) + 10) / 2
            outlines[name] = [(-half, half), *below]

    roots = levels[0] if levels else []
    offset.update(zip(roots, pack([outlines[root] for root in roots])[0], strict=True))

    top = 0.0
    floors: dict[Hashable, float] = {}
    for level, height in zip(levels, heights, strict=True):
        top += _LEVEL_GAP + (LABEL_HEIGHT if any(edge.label for name in level for _, edge in incoming[name]) else 0)
        # Edges to shared nodes run sideways, and need height to part from each other.
        top += min(3 * sum(max(len(incoming[name]) - 1, 0) for name in level), 2 * _LEVEL_GAP)
        for name in level:
            node = by_id[name]
            node.x = offset[name] + (by_id[parent[name]].x if name in parent else 0)
            node.y = top + node.height / 2
        top += height
        floors |= dict.fromkeys(level, top)
    for name, arriving in incoming.items():
        _route(by_id[name], sorted(arriving, key=lambda pair: pair[0][-1].x), floors)


def _generations(above: dict[Hashable, list[Hashable]]) -> list[list[Hashable]]:
    """Each node in the first level below all its parents. Not by networkx, whose import would delay the first page."""
    sorter, levels = TopologicalSorter[Hashable](dict.fromkeys(above, ())), []
    for name, parents in above.items():
        sorter.add(name, *parents)
    sorter.prepare()
    while level := sorter.get_ready():
        levels.append(list(level))
        sorter.done(*level)
    return levels


def pack(outlines: list[list[tuple[float, float]]]) -> tuple[list[float], list[tuple[float, float]]]:
    """Push subtrees together, given their (left, right) at each depth. Gives their centres and joint outline."""
    positions: list[float] = []
    joint: list[tuple[float, float]] = []
    for outline in outlines:
        shift = max(
            (right + _SIDE_GAP - left for (_, right), (left, _) in zip(joint, outline, strict=False)), default=0
        )
        positions.append(shift)
        for level, (left, right) in enumerate(outline):
            if level < len(joint):
                joint[level] = (joint[level][0], right + shift)
            else:
                joint.append((left + shift, right + shift))
    middle = (positions[0] + positions[-1]) / 2 if positions else 0
    return [position - middle for position in positions], [(left - middle, right - middle) for left, right in joint]


def _route(child: Node, arriving: list[tuple[list[Node], Edge]], floors: dict[Hashable, float]) -> None:
    """Each edge comes with its source and the lanes that it passes. It turns only below its level's tallest node."""
    x = child.x - sum(edge.label_width for _, edge in arriving) / 2
    child_top = child.y - child.height / 2
    for (parent, *lanes), edge in arriving:
        centre = x + edge.label_width / 2
        x += edge.label_width
        # A labelled edge ends in its label, so that it never runs through a neighbour's.
        end = child_top - (_LABEL_GAP + LABEL_HEIGHT - 2 if edge.label else 0)
        stops = [(lane.x, lane.y + side * lane.height / 2) for lane in lanes for side in (-1, 1)]
        start = parent.y + parent.height / 2
        stem = [(parent.x, floors[parent.id])] if floors[parent.id] > start + 1 else []
        edge.points = curve([(parent.x, start), *stem, *stops, (centre, end)])
        edge.label_at = (centre, child_top - _LABEL_GAP - LABEL_HEIGHT / 2)


def curve(stops: list[Point]) -> list[Point]:
    """Bézier points of a curve that passes each stop straight downwards."""
    points = stops[:1]
    for (from_x, start), (to_x, end) in pairwise(stops):
        points += [(from_x, (start + 2 * end) / 3), (to_x, (2 * start + end) / 3), (to_x, end)]
    return points
