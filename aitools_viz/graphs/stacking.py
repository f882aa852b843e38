"""A narrower layout for circuits, in which a node's own leaves stand in columns under it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise

from aitools_viz.graphs.layout import lay_out
from aitools_viz.graphs.scene import Edge, Node

_GUTTER, _GAP, _BEND = 7, 4, 5


def lay_out_stacked(nodes: Sequence[Node], edges: Sequence[Edge], height: int) -> None:
    """As `lay_out`, with up to `height` leaves in a column. A leaf that is shared or has a label stands alone."""
    by_id, parents = {node.id: node for node in nodes}, Counter(edge.target for edge in edges)
    sources = {edge.source for edge in edges}
    own: dict[Hashable, list[Edge]] = {}
    for edge in edges:
        if not (edge.label or edge.target in sources or by_id[edge.target].fold or parents[edge.target] > 1):
            own.setdefault(edge.source, []).append(edge)
    columns = [
        group[start : start + size]
        for group in own.values()
        for size in [-(-len(group) // -(-len(group) // height))]
        for start in range(0, len(group), size)
        if len(group[start : start + size]) > 1
    ]
    # A column is laid out as a chain, which keeps the room below it free, and is then closed up.
    blocks, links = dict[Hashable, Node](), list[Edge]()
    for column in columns:
        leaves = [by_id[edge.target] for edge in column]
        width = max(leaf.width for leaf in leaves) + _GUTTER
        blocks |= {leaf.id: Node(leaf.id, width, leaf.height) for leaf in leaves}
        links += [Edge(upper.id, lower.id) for upper, lower in pairwise(leaves)]
    below = {link.target for link in links}
    lay_out([blocks.get(node.id, node) for node in nodes], [*(e for e in edges if e.target not in below), *links])
    for column in columns:
        block = blocks[column[0].target]
        left, top = block.x - block.width / 2, block.y - block.height / 2
        *way, (_, bend), (_, ceiling) = column[0].points
        trunk = [*way, (left, bend), (left, ceiling)]
        for edge in column:
            leaf = by_id[edge.target]
            leaf.width = block.width - _GUTTER
            leaf.x, leaf.y = block.x + _GUTTER / 2, top + leaf.height / 2
            top += leaf.height + _GAP
            turn, corner = (left, leaf.y - _BEND), (left, leaf.y)
            edge.points = [*trunk, trunk[-1], turn, turn, corner, corner, (left + _GUTTER, leaf.y)]
