"""A compositional model's junction tree as a scene."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import networkx as nx

from aitools_viz.core.compositional.chordal import decomposable_cover
from aitools_viz.core.compositional.structure import Set, Sets, format_names, parents, separators
from aitools_viz.graphs.fitting import shorten, text_width
from aitools_viz.graphs.layout import lay_out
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
    edges = []
    for part in nx.connected_components(tree):
        for upper, lower, shared in _downwards(tree.subgraph(part)):
            label = shorten(format_names(shared, naming.short), 150)
            edges.append(Edge(set_id(upper), set_id(lower), label, 2, tooltip=f"The two sets share {label}"))
    nodes = {members: _set_node(naming, members, colors.get(members)) for members in tree}
    linked = [node for members, node in nodes.items() if tree.degree[members]]
    alone = [node for members, node in nodes.items() if not tree.degree[members]]
    lay_out(linked, edges)
    _shelve(alone, bounds_of(linked, edges) if linked else (0, 0, 0, 0))
    return Scene([*linked, *alone], edges, bounds_of([*linked, *alone], edges, 14), key)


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


def _shelve(nodes: list[Node], above: tuple[float, float, float, float]) -> None:
    """Put the sets that share nothing in rows under the tree."""
    left, _, right, y = above
    room = max(right - left, 250)
    rows: list[list[Node]] = [[]]
    for node in nodes:
        if sum(other.width + 10 for other in rows[-1]) + node.width > room:
            rows.append([])
        rows[-1].append(node)
    for row in rows:
        x = (left + right - sum(node.width + 10 for node in row)) / 2
        for node in row:
            node.x, node.y, x = x + 5 + node.width / 2, y + 22, x + node.width + 10
        y += 42
