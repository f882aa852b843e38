"""The visible part of a decision tree as a scene, and a whole tree as a thumbnail."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.thresholds import threshold_signs
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.splits import Domain, Split, constraints, edge_texts, split_at
from aitools_viz.core.trees.tree import BOTH_SIDES, LEAF, LEFT_SIDE, SUBSET, THRESHOLD, Tree, parents
from aitools_viz.core.wording import counted
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.layout import lay_out
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Mark, Point, Shape, Text
from aitools_viz.graphs.outcomes import Classes, outcome_of
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.plots import brief
from aitools_viz.graphs.scene import Edge, Node, Scene, bounds_of, edge_id

TREE_FOLDING = Folding(columns=8, levels=4)
_HEIGHT = 50
_MOST_LEVELS = 24
_LABEL_WIDTH, _BOTH_LABELS_WIDTH = 180, 230
_SHORTEST_LABEL = 50
_OR_MISSING = " or missing"


def brief_split(split: Split, schema: Schema, domain: Domain | None, width: float) -> tuple[str, str]:
    """The conditions of a split's two sides, each with as many whole labels as fit in `width`."""
    if split.parts_holes(schema):
        return split.texts(schema)
    if split.holes != BOTH_SIDES:
        room = max(width - text_width(_OR_MISSING), 90)
        left, right = brief_split(replace(split, holes=BOTH_SIDES), schema, domain, room)
        return (left + _OR_MISSING, right) if split.holes == LEFT_SIDE else (left, right + _OR_MISSING)
    if split.kind == THRESHOLD:
        below, above, value = threshold_signs(variable := schema[split.variable], split.value)
        return f"{below} {brief(variable, value)}", f"{above} {brief(variable, value)}"
    left, right = (
        next((text for text in _wordings(split, schema, domain, side, width) if text_width(text) <= width), None)
        or shorten(split.texts(schema, domain, 0)[side], width)
        for side in (0, 1)
    )
    return left, right


def _wordings(split: Split, schema: Schema, domain: Domain | None, side: int, width: float) -> Iterator[str]:
    """Ever shorter ways to say one side of a split by labels. Only a label is ever cut, and never the set."""
    variable, whole = schema[split.variable], split.texts(schema, domain)
    yield whole[side]
    if whole[1 - side][0] == "=":
        yield "≠" + whole[1 - side][1:]
    labels = [variable.text(code) for code in range(variable.size)]

    def cut(limit: int, room: float) -> str:
        return split.texts(schema, domain, limit, lambda label: shorten(label, room, among=labels))[side]

    if whole[side][0] in "=≠":
        yield cut(1, width - text_width("≠ "))
    yield from (split.texts(schema, domain, limit)[side] for limit in (3, 2))
    # In less room, the number of labels says more than pieces of them.
    for limit in (2, 1):
        bare = split.texts(schema, domain, limit, lambda _: "")[side]
        if not bare.endswith(" and 1 more}") or limit > 1:
            rooms = np.arange(width - text_width(bare), _SHORTEST_LABEL, -8)
            yield from (cut(limit, room) for room in rooms)


def number_badge(node: int, width: float, height: float) -> list[Mark]:
    """A node's id, on its lower left corner."""
    room, left, top = text_width(str(node), 11) + 7, -width / 2 - 5, height / 2 - 3
    return [
        Box(left, top, room, 13, "muted", radius=6.5),
        Text(left + room / 2, top + 6.5, str(node), 11, "paper", True),
    ]


class TreeGraph:
    def __init__(self, tree: Tree, fit: Fit) -> None:
        self.tree, self.schema = tree, fit.schema
        self.outcome = outcome_of(tree, fit)
        self.labels = self.outcome.labels if isinstance(self.outcome, Classes) else []
        self.totals = self.outcome.totals
        self.parents = parents(tree)

    @property
    def legend(self) -> list[Key]:
        return self.outcome.legend

    @cached_property
    def sizes(self) -> list[int]:
        """The number of nodes under each node."""
        sizes, above = [0] * len(self.tree), self.parents.tolist()
        for node in range(len(sizes) - 1, 0, -1):
            sizes[above[node]] += sizes[node] + 1
        return sizes

    def children(self, node: int) -> list[int]:
        left = int(self.tree.left[node])
        return [] if left < 0 else [left, left + 1]

    def ancestors(self, node: int) -> list[int]:
        """From the parent up to the root."""
        path = []
        while (node := int(self.parents[node])) >= 0:
            path.append(node)
        return path

    def conditions(self, node: int, width: float = _LABEL_WIDTH) -> tuple[str, str]:
        """The short texts of a split's two sides."""
        split = split_at(self.tree, self.schema, node)
        assert split is not None
        domain = constraints(self.tree, self.schema, node).get(split.variable) if split.kind == SUBSET else None
        return brief_split(split, self.schema, domain, width)

    def scene(
        self, folding: Folding = TREE_FOLDING, selected: int = 0, shares: Mapping[int, float] | None = None
    ) -> Scene:
        """`shares` is how much of a row reaches each node, and is written on the edges where a hole divides it.

        Above a very deep `selected` node, the levels that would not fit are left out.
        """
        above = self.ancestors(selected)
        root = above[_MOST_LEVELS // 2] if len(above) > _MOST_LEVELS else 0
        open_nodes = folding.open_nodes(root, self.children, self.totals.__getitem__)
        shown = [root, *(child for node in open_nodes for child in self.children(node))]
        nodes = [self.glyph(node, self.fold_text(node, node in open_nodes)) for node in shown]
        edges = [edge for node in open_nodes for edge in self.edges(node, self.totals[root], shares or {})]
        if root:
            text = f"{counted(len(above) - _MOST_LEVELS // 2 - 1, 'level')} above"
            nodes.insert(
                0, Node(0, text_width(text) + 16, 28, [Text(0, 0, text, color="muted")], "The root", dashed=True)
            )
            edges.insert(0, Edge(0, root, dashed=True))
        lay_out(nodes, edges)
        return Scene(nodes, edges, bounds_of(nodes, edges, 12), legend=self.legend)

    def lit_path(self, selected: int, shares: Mapping[int, float]) -> dict[Hashable, float]:
        """The nodes and edges that a row reaches by `shares`, or without any the edges down to the selected node."""
        path = shares or dict.fromkeys([selected, *self.ancestors(selected)], 0.6)
        edges = [(edge_id(self.parents[node], node), share) for node, share in path.items() if node]
        return dict([*edges, *shares.items()])

    def fold_text(self, node: int, is_open: bool) -> str:
        return "" if not self.sizes[node] else "−" if is_open else f"+{counted(self.sizes[node], 'node')}"

    def waiting(self, node: Node) -> Node:
        """A node as it looks before its turn."""
        assert isinstance(node.id, int)
        marks = [Text(0, -13, "to do", color="muted"), *node.marks[1:]]
        tooltip = self._tooltip(node.id, "waits for its turn")
        return replace(node, marks=marks, tooltip=tooltip, radius=4, fill="paper", stroke="muted", dashed=True, fold="")

    def thumbnail(self, width: float, height: float, corner: Point = (0, 0), levels: int = 6) -> list[Mark]:
        """The top of the tree as one line, over a strip of what it predicts. Widths go by rows."""
        step, scale = (height - 8) / levels, width / (self.totals[0] or 1)
        line: list[Point] = []
        strip: list[Box] = []
        # A node comes back after each child, so that the line can return to it.
        waiting = [(0, corner[0], 0, True)]
        while waiting:
            node, left, level, is_new = waiting.pop()
            line.append((left + self.totals[node] * scale / 2, corner[1] + 1 + level * step))
            if is_new and self.tree.kind[node] != LEAF and level < levels:
                first, second = self.children(node)
                again, middle = (node, left, level, False), left + self.totals[first] * scale
                waiting += [again, (second, middle, level + 1, True), again, (first, left, level + 1, True)]
            elif is_new:
                box = Box(left, corner[1] + height - 5, self.totals[node] * scale, 5, self.outcome.color(node))
                is_same = strip and strip[-1].fill == box.fill
                strip[-1:] = [replace(strip[-1], width=strip[-1].width + box.width)] if is_same else [*strip[-1:], box]
        return [Shape(line, stroke="muted", thickness=1), *strip]

    def glyph(self, node: int, fold: str, as_leaf: bool = False) -> Node:
        """With `as_leaf`, a split as it would look once pruned."""
        outcome, is_leaf = self.outcome, as_leaf or self.tree.kind[node] == LEAF
        name = "" if is_leaf else str(self.schema[self.tree.variable[node]].name)
        title = outcome.title(node, 126) if is_leaf else shorten(name, 140, bold=True, among=self.schema.names)
        numbers = outcome.numbers(node, is_leaf)
        width = max(text_width(title, bold=not is_leaf), text_width(numbers, 13), 44) + 12
        # The fold button must leave the node's number in sight.
        width = max(width, text_width(fold, 12) + 2 * text_width(str(node), 11) + 16)
        marks = [
            Text(0, -13, title, bold=not is_leaf),
            *number_badge(node, width, _HEIGHT),
            *outcome.bar(node, 6 - width / 2, -3, width - 12, 9),
            Text(0, 15, numbers, 13, "muted"),
        ]
        tooltip = self._tooltip(node, outcome.claim(node) if is_leaf else f"splits on {name}")
        look = (11, "paper", outcome.color(node)) if is_leaf else (4, "panel", "line")
        return Node(node, width, _HEIGHT, marks, tooltip, *look, fold=fold)

    def _tooltip(self, node: int, what: str) -> str:
        return "\n".join([f"Node {node} {what}", *self.outcome.details(node)])

    def edges(self, node: int, total: float, shares: Mapping[int, float]) -> list[Edge]:
        name, children = self.schema[self.tree.variable[node]].name, self.children(node)
        is_divided = all(child in shares for child in children)
        whole = edge_texts(self.tree, self.schema, node, limit=20)
        labels = list(self.conditions(node))
        if self.tree.kind[node] == SUBSET and text_width("".join(labels)) > _BOTH_LABELS_WIDTH:
            # One label says more than a list of all the others.
            side = 0 if labels[0][0] in "∉≠" or labels[1][0] == "=" else 1
            labels[side] = "the others" + _OR_MISSING * (self.tree.holes[node] == LEFT_SIDE + side).item()
        return [
            Edge(
                node,
                child,
                f"{label} ({shares[child]:.0%})" if is_divided else label,
                1.2 + 9 * self.totals[child] / (total or 1),
                tooltip=f"{name} {condition}\n{counted(self.totals[child], 'row')}",
            )
            for child, label, condition in zip(children, labels, whole, strict=True)
        ]
