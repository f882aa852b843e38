"""A generating sequence as the Bayesian network that it is."""

from collections.abc import Collection, Hashable
from itertools import groupby

import networkx as nx

from aitools_viz.core.compositional.structure import Sets, families, format_names
from aitools_viz.graphs.layout import lay_out
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Mark, Text
from aitools_viz.graphs.naming import Naming
from aitools_viz.graphs.scene import ARROW_LENGTH, Edge, Node, Scene, bounds_of

_STRETCH = 1.2
"""The layout leaves no room for arrowheads."""


def arrow_scene(naming: Naming, sets: Sets, shown: Collection[int], key: str = "", has_names: bool = False) -> Scene:
    """Each of the `shown` variables under its parents, with the conditional table that it stands for."""
    parents = {j: own for j, own in families(sets).items() if j in shown}
    nodes: dict[Hashable, Node] = {}
    titles = naming.titles(parents)
    for j, own in parents.items():
        letter, given = naming.short[j], format_names(sorted(own), naming.short)
        factor = f"p({letter} | {given})" if own else f"p({letter})"
        caption = shorten(naming.caption(j), 150, 13, among=naming.schema.names) if has_names else ""
        lines = [Text(0, 0, titles[j], 17, bold=True)]
        if has_names:
            texts = [*filter(None, [caption]), shorten(factor, 150, 13)]
            lines = [Text(0, -8 * len(texts), letter, 17, bold=True)]
            lines += [Text(0, 18 + 16 * i - 8 * len(texts), text, 13, "muted") for i, text in enumerate(texts)]
        marks: list[Mark] = [*lines]
        width = max(34, *(text_width(line.text, line.size, line.bold) + 16 for line in lines))
        tooltip = "\n".join(filter(None, [naming.caption(j), factor]))
        nodes[j] = Node(j, width, 16 + 18 * len(lines), marks, tooltip, 12 if has_names else 17, stroke="ink")
    edges = [Edge(a, j, "", 1.8, "muted", is_arrow=True) for j, own in parents.items() for a in own if a in nodes]
    # The layout packs families from the left, so variables that are linked come together.
    graph = nx.Graph([(edge.source, edge.target) for edge in edges])
    order = list(dict.fromkeys([*nx.dfs_preorder_nodes(graph), *nodes]))
    lay_out([nodes[j] for j in order], edges)
    for node in nodes.values():
        node.y *= _STRETCH
    for target, group in groupby(edges, lambda edge: edge.target):
        arriving, child = sorted(group, key=lambda edge: edge.points[-4][0]), nodes[target]
        step = min(13, (child.width - 12) / len(arriving))
        for place, edge in enumerate(arriving):
            source, points = nodes[edge.source], [(x, y * _STRETCH) for x, y in edge.points]
            tip = child.x + step * (place - (len(arriving) - 1) / 2), child.y - child.height / 2
            points[0] = source.x, source.y + source.height / 2
            (x, y), end = points[-4], tip[1] - ARROW_LENGTH + 1
            edge.points = [*points[:-3], (x, (y + end) / 2), (tip[0], (y + end) / 2), (tip[0], end)]
            edge.label_at = tip
    left, top, right, bottom = bounds_of(list(nodes.values()))
    across = [x for edge in edges for x, _ in edge.points]
    return Scene(list(nodes.values()), edges, (min([left, *across]) - 4, top, max([right, *across]) + 4, bottom), key)
