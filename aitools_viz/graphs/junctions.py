"""A compositional model's junction tree as a scene."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import networkx as nx
import numpy as np

from aitools_viz.core.compositional.chordal import decomposable_cover
from aitools_viz.core.compositional.structure import Set, Sets, format_names, parents, separators
from aitools_viz.graphs.layout import lay_out
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Mark, Text
from aitools_viz.graphs.naming import Naming, set_colors, set_id
from aitools_viz.graphs.scene import Edge, Node, Scene, bounds_of

_MOST_SIBLINGS = 4


def junction_scene(naming: Naming, sets: Sets, shown: Collection[int], key: str) -> Scene:
    """The sets that hold a `shown` variable. A structure that is not decomposable gets the tree of its cover."""
    cover = decomposable_cover(sets, len(naming.schema))
    tree, colors = nx.Graph(), set_colors(sets)
    tree.add_nodes_from(members for members in cover if any(j in shown for j in members))
    for members, shared, parent in zip(cover, separators(cover), parents(cover), strict=True):
        if shared and parent is not None and members in tree and cover[parent] in tree:
            tree.add_edge(cover[parent], members, separator=shared)
    parts = []
    for part in sorted(nx.connected_components(tree), key=len, reverse=True):
        edges = []
        for upper, lower, shared in _downwards(tree.subgraph(part)):
            label = shorten(format_names(shared, naming.short), 150)
            edges.append(Edge(set_id(upper), set_id(lower), label, 2, tooltip=f"The two sets share {label}"))
        nodes = [_set_node(naming, members, colors.get(members)) for members in tree if members in part]
        lay_out(nodes, edges)
        parts.append((nodes, edges))
    _shelve(parts)
    nodes, edges = [node for own, _ in parts for node in own], [edge for _, own in parts for edge in own]
    return Scene(nodes, edges, bounds_of(nodes, edges, 14), key)


def _downwards(tree: nx.Graph) -> Iterator[tuple[Set, Set, Set]]:
    """The edges from the tree's centre, each with its separator.

    Siblings with the same separator may as well hang under each other, which keeps a wide fan narrow.
    """
    fans: defaultdict[tuple[Set, Set], list[Set]] = defaultdict(list)
    for upper, lower in nx.bfs_edges(tree, min(nx.center(tree))):
        shared = tuple(sorted(tree.edges[upper, lower]["separator"]))
        siblings = fans[upper, shared]
        yield siblings[-_MOST_SIBLINGS] if len(siblings) >= _MOST_SIBLINGS else upper, lower, shared
        siblings.append(lower)


def _set_node(naming: Naming, members: Set, color: str | None) -> Node:
    names = format_names(members, naming.short)
    text = shorten(names, 220, 15, True)
    width = max(text_width(text, 15, True) + 20, 36)
    marks: list[Mark] = [
        Box(-width / 2, -16, width, 32, color or "paper", radius=16, opacity=0.16),
        Text(0, 0, text, 15, bold=True),
    ]
    return Node(
        set_id(members), width, 32, marks, naming.tooltip(members), 16, stroke=color or "line", dashed=not color
    )


def _shelve(parts: list[tuple[list[Node], list[Edge]]]) -> None:
    """Put trees that share nothing in centred rows, in a block that is about square."""
    boxes = np.array([bounds_of(*part, margin=6) for part in parts])
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    room = max(widths.max(), np.sqrt(1.3 * widths @ heights))
    rows: list[list[int]] = [[]]
    for index, width in enumerate(widths):
        if widths[rows[-1]].sum() + width > room:
            rows.append([])
        rows[-1].append(index)
    top = 0.0
    for row in rows:
        left = -widths[row].sum() / 2
        for index in row:
            _move(*parts[index], left - boxes[index, 0], top - boxes[index, 1])
            left += widths[index]
        top += heights[row].max()


def _move(nodes: list[Node], edges: list[Edge], right: float, down: float) -> None:
    for node in nodes:
        node.x, node.y = node.x + right, node.y + down
    for edge in edges:
        edge.label_at, *edge.points = [(x + right, y + down) for x, y in (edge.label_at, *edge.points)]
