"""The nodes of a tree's circuit, in the colours of the tree that they came from."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.generative.conversion import top_nodes
from aitools_viz.graphs.branches import STACKED
from aitools_viz.graphs.circuits import CircuitGraph
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Mark, Text
from aitools_viz.graphs.plots import roughly
from aitools_viz.graphs.scene import Node
from aitools_viz.graphs.trees import TreeGraph, number_badge

_LINE = 17
_NAME, _PICTURE, _SUMMARY, _VALUE = 116, 56, 104, 48


class TreeCircuit:
    """One form of a tree's circuit. A part's id is "form:the tree's node:the circuit's node".

    A `value` is written in its node. An empty one leaves a blank there, and None no room.
    """

    def __init__(self, form: str, circuit: Circuit, tree: TreeGraph, target: object) -> None:
        self.form, self.circuit, self.tree = form, circuit, tree
        self.graph = CircuitGraph(circuit, target)
        self.arrays, self.nodes = self.graph.arrays, self.graph.nodes
        self._name_room = min(max(text_width(str(name), 13) for name in self.nodes.schema.names) + 6, _NAME)
        self._pictures: dict[int, tuple[list[Mark], str]] = {}

    @cached_property
    def tops(self) -> np.ndarray:
        return top_nodes(self.arrays)

    def id(self, node: int) -> str:
        return f"{self.form}:{self.arrays.origin[node]}:{node}"

    def top(self, own: int, fold: str, value: str | None, is_guarded: bool) -> Node:
        """What a node of the tree became. A sum names its variable until its edges are guarded."""
        node, outcome, is_leaf = int(self.tops[own]), self.tree.outcome, not self.tree.children(own)
        sign = "+" if kinds.IS_SUM[self.arrays.kind[node]] else "×"
        if is_leaf:
            words = outcome.title(own, 90)
        else:
            name = str(self.tree.schema[self.tree.tree.variable[own]].name)
            words = "" if is_guarded else shorten(name, 136, bold=True, among=self.tree.schema.names)
        span = 14 + (text_width(words, bold=not is_leaf) + 4) * bool(words)
        least = text_width(fold, 12) + 2 * text_width(str(own), 11) + 16
        width, height = (
            max(span + 14, text_width(value or "", 13, True) + 12, least, 52),
            32 + _LINE * (value is not None),
        )
        y = 13 - height / 2
        marks = [
            Text(7 - span / 2, y, sign, 22, bold=True),
            *[Text(18 - span / 2, y, words, bold=not is_leaf, anchor="start")] * bool(words),
            *outcome.bar(own, 8 - width / 2, y + 10, width - 16, 5),
            *number_badge(own, width, height),
            *([] if value is None else [Text(0, height / 2 - 11, value, 13, "accent", True)]),
        ]
        look = (5, "paper", outcome.color(own)) if is_leaf else (13, "panel", "muted")
        return Node(self.id(node), width, height, marks, self._tooltip(node), *look, fold=fold)

    def inner(self, node: int, value: str | None, fold: str = "") -> Node:
        """A product that an indicator guards, or a node within a leaf that LearnSPN made."""
        is_sum, room = (
            kinds.IS_SUM[self.arrays.kind[node]],
            0 if value is None else max(text_width(value, 13, True), 30) + 4,
        )
        marks = [Text(-room / 2, 0, "+" if is_sum else "×", 19, bold=True)]
        marks += [Text(10 - room / 2, 0, value, 13, "accent", True, "start")] if value else []
        radius = 11 if is_sum else 5
        return Node(self.id(node), 24 + room, 22, marks, self._tooltip(node), radius, "panel", "muted", fold=fold)

    def indicator(self, node: int, condition: str, value: str | None, is_roomy: bool) -> Node:
        name = shorten(
            str(self.nodes.variable(node).name), _NAME if is_roomy else 84, 13, among=self.nodes.schema.names
        )
        test = f"[{condition}]"
        after = "" if value is None else f" = {value or '   '}"
        span = text_width(test + after, 13)
        marks = [Text(0, -7, name, 13), Text(-span / 2, 8, test, 13, anchor="start")]
        marks += [Text(span / 2, 8, after.strip(), 13, "accent", True, "end")] if value else []
        return Node(self.id(node), max(span, text_width(name, 13)) + 10, 34, marks, self._tooltip(node), 3)

    def distribution(self, node: int, value: str | None, is_roomy: bool) -> Node:
        """A line of a stack: its variable, its picture, and where there is room its centre."""
        picture, summary = self._picture(node)
        name = shorten(str(self.nodes.variable(node).name), _NAME - 4, 13, among=self.nodes.schema.names)
        width = self._name_room + _PICTURE + 12 + _SUMMARY * is_roomy + _VALUE * (value is not None)
        start = 5 - width / 2 + self._name_room
        marks = [Text(5 - width / 2, 0, name, 13, anchor="start"), *(mark.moved(start, 0) for mark in picture)]
        marks += [Text(start + _PICTURE + 6, 0, summary, 13, "muted", anchor="start")] * is_roomy
        marks += [Text(width / 2 - 5, 0, value, 13, "accent", True, "end")] if value else []
        return Node(self.id(node), width, STACKED - 2, marks, self._tooltip(node), 4)

    def waiting(self, node: Node, own: int) -> Node:
        """The place of a node that is not made yet."""
        marks = [Text(0, 0, f"node {own}", 13, "muted")]
        blank = Node(f"{self.form}:{own}:waiting", node.width, node.height, marks, f"Node {own} is not converted yet")
        return replace(blank, dashed=True)

    def _picture(self, node: int) -> tuple[list[Mark], str]:
        if node not in self._pictures:
            variable = self.nodes.variable(node)
            if isinstance(variable, ContinuousVariable):
                low, middle, high = self.nodes.mixture(node).quantile(np.array([0.05, 0.5, 0.95]))
                summary = shorten(f"about {roughly(variable, middle, high - low or abs(middle))}", _SUMMARY - 6, 13)
            else:
                shares = self.arrays.parameters_of(node)
                summary = f"{shorten(variable.text(int(shares.argmax())), _SUMMARY - 42, 13)} {shares.max():.0%}"
            self._pictures[node] = self.nodes.distribution(node, (0, -8, _PICTURE, 15)), summary
        return self._pictures[node]

    def _tooltip(self, node: int) -> str:
        about = f"From node {self.arrays.origin[node]}: {self.nodes.title(node)}"
        return "\n".join(filter(None, [about, self.nodes.parameters(node)]))
