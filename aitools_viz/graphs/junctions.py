"""A compositional model's junction tree as a scene."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import networkx as nx
import numpy as np

from aitools_viz.core.compositional.chordal import decomposable_cover
from aitools_viz.core.compositional.structure import Set, Sets, format_names, parents, separators, without
from aitools_viz.graphs.layout import lay_out
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Mark, Text
from aitools_viz.graphs.naming import Naming, set_colors, set_id
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.scene import Edge, Node, Scene, bounds_of
from aitools_viz.graphs.structures import ON_A_RING

_MOST_SIBLINGS = 4
_MOST_NAMES = 8
# The type is large, since the browser shows a tall outline at its smallest scale.
_NAME_SIZE, _LINE_HEIGHT, _NAME_WIDTH, _OUTLINE_WIDTH = 17, 18, 190, 455


def junction_scene(naming: Naming, sets: Sets, shown: Collection[int], key: str) -> Scene:
    """The sets that hold a `shown` variable. A structure that is not decomposable gets the tree of its cover."""
    cover = decomposable_cover(sets, len(naming.schema))
    tree, colors = nx.Graph(), set_colors(sets)
    tree.add_nodes_from(members for members in cover if any(j in shown for j in members))
    for members, shared, parent in zip(cover, separators(cover), parents(cover), strict=True):
        if shared and parent is not None and members in tree and cover[parent] in tree:
            tree.add_edge(cover[parent], members, separator=shared)
    components = sorted(nx.connected_components(tree), key=len, reverse=True)
    # Beside a ring, a letter's name is quickly found.
    if len(naming.schema) > ON_A_RING and any(map(naming.caption, shown)):
        return _outline(naming, [tree.subgraph(part) for part in components], colors, key)
    parts = []
    for part in components:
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


def _outline(naming: Naming, parts: list[nx.Graph], colors: dict[Set, str], key: str) -> Scene:
    """A set a line, indented under its parent, which leaves room for names. Its separator comes first, in grey."""
    nodes: dict[Set, Node] = {}
    edges, top = [], 0.0
    names = [naming.caption(j) or naming.short[j] for j in range(len(naming.schema))]
    for part in parts:
        rooted = nx.DiGraph((upper, lower) for upper, lower, _ in _downwards(part))
        rooted.add_node(root := next(iter(rooted or part)))
        depths = nx.shortest_path_length(rooted, root)
        indent = float(np.clip(100 / max(*depths.values(), 1), 6, 16))
        sizes = dict.fromkeys(rooted, 1)
        for upper, lower in reversed(list(nx.bfs_edges(rooted, root))):
            sizes[upper] += sizes[lower]
        waiting: list[tuple[Set, Set | None]] = [(root, None)]
        while waiting:
            members, parent = waiting.pop()
            shared = () if parent is None else tuple(j for j in members if j in parent)
            left = indent * depths[members]
            node = nodes[members] = _named_node(naming, names, members, shared, colors.get(members), left)
            node.x, node.y, top = left + node.width / 2, top + node.height / 2, top + node.height + 1
            if parent is not None:
                start = left - indent / 2, nodes[parent].y + nodes[parent].height / 2
                corner, end = (start[0], node.y), (left, node.y)
                tooltip = f"The two sets share {', '.join(names[j] for j in shared)}"
                points = [start, start, corner, corner, corner, end, end]
                edges.append(Edge(set_id(parent), node.id, color="muted", tooltip=tooltip, points=points))
            # Small branches come first, which keeps the lines short.
            waiting += [(child, members) for child in sorted(rooted[members], key=lambda own: (-sizes[own], own))]
    listed, legend = list(nodes.values()), [Key("shared", "muted"), Key("new", "ink")]
    return Scene(listed, edges, bounds_of(listed, margin=4), key, legend=legend)


def _named_node(naming: Naming, names: list[str], members: Set, shared: Set, color: str | None, left: float) -> Node:
    """The names run on over a few lines. Of a very large set, most are only counted."""
    room = max(_OUTLINE_WIDTH - left, 2 * _NAME_WIDTH)

    def listed(variables: Set) -> list[str]:
        texts = [shorten(names[j], _NAME_WIDTH, _NAME_SIZE, among=names) for j in variables[:_MOST_NAMES]]
        rest = [f"{len(variables) - len(texts):,} more"] * (len(variables) > len(texts))
        return [*texts, *rest]

    lines: list[list[Text]] = [[]]
    end = 0.0
    for words, is_new in (listed(shared), False), (listed(without(members, *shared)), True):
        for index, word in enumerate(words):
            word += "," if index < len(words) - 1 else ""
            if end + text_width(word, _NAME_SIZE, is_new) > room:
                lines.append([])
            line = lines[-1]
            if line and line[-1].bold == is_new:
                line[-1] = replace(line[-1], text=f"{line[-1].text} {word}")
            else:
                shade = "ink" if is_new else "muted"
                line.append(Text(end + 8 if line else 0, 0, word, _NAME_SIZE, shade, is_new, "start"))
            end = _right(line[-1])
    width, height = max(_right(line[-1]) for line in lines) + 12, _LINE_HEIGHT * len(lines) + 1
    marks: list[Mark] = [Box(-width / 2, -height / 2, width, height, color or "paper", radius=6, opacity=0.12)]
    marks += [
        replace(text, x=text.x + 6 - width / 2, y=_LINE_HEIGHT * (index - (len(lines) - 1) / 2))
        for index, line in enumerate(lines)
        for text in line
    ]
    stroke, tooltip = color or "line", naming.tooltip(members)
    return Node(set_id(members), width, height, marks, tooltip, 6, stroke=stroke, dashed=not color)


def _right(text: Text) -> float:
    return text.x + text_width(text.text, text.size, text.bold)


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
