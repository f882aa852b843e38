"""Algorithms 4 and 6 as walks through a circuit: for each step its node, its sentence and its line of pseudocode."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.circuits.formulas import Worked
from aitools_viz.core.circuits.tracing import trace_draw
from aitools_viz.core.wording import from_log, rounded, stated
from aitools_viz.graphs.circuits import CircuitGraph
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.lettering import shorten
from aitools_viz.graphs.plots import brief
from aitools_viz.graphs.scene import Scene, edge_id
from aitools_viz.labs.html.markup import bold, join, pseudocode
from aitools_viz.labs.html.previews import cell_text

MOST_TERMS = 4


class Walk:
    """Step 0 is before the first move."""

    last: int

    def __init__(self, graph: CircuitGraph) -> None:
        self.graph, self.arrays = graph, graph.arrays

    def node_at(self, step: int) -> int:
        raise NotImplementedError

    def sentence(self, step: int) -> Markup:
        raise NotImplementedError

    def algorithm(self, step: int) -> Markup:
        raise NotImplementedError

    def scene(self, step: int, folding: Folding) -> Scene:
        raise NotImplementedError

    def lit(self, step: int) -> dict[Hashable, float]:
        return {}

    def _lit_way(self, nodes: Sequence[int], edges: Sequence[int], visits: int) -> dict[Hashable, float]:
        """The first visits of a way down from the root. A sum's choice is the next visit, and lights up with it."""
        visits += bool(0 < visits < len(nodes) and kinds.IS_SUM[self.arrays.kind[nodes[visits - 1]]])
        lit: dict[Hashable, float] = {self.arrays.root: 1.0}
        for node, edge in zip(nodes[1:visits], edges[1:visits], strict=True):
            route = [*self.graph.route(edge), node]
            lit |= dict.fromkeys([*route, *map(edge_id, route, route[1:])], 1.0)
        return lit


class Evaluation(Walk):
    _LINES = (
        "for each node u, children first",
        "  sum: c[u] = Σ wⱼ · c[vⱼ]",
        "  sum-split: only the open sides",
        "  product: c[u] = Π c[vⱼ]",
        "  leaf: c[u] = its value at x",
        "return c[root]",
    )

    def __init__(self, graph: CircuitGraph, circuit: Circuit, given: Mapping[Hashable, Any]) -> None:
        super().__init__(graph)
        self.given = given
        self._worked = Worked(circuit, given)
        self.values = self._worked.values
        self.last = len(self.values)

    def node_at(self, step: int) -> int:
        return step - 1 if step else self.arrays.root

    def formula(self, node: int) -> str:
        """How an inner node's value comes from its children's."""
        return self._worked.arithmetic(node, MOST_TERMS)

    def sentence(self, step: int) -> Markup:
        if not step:
            return join("Algorithm 4 gives every node a value for one row, from the leaves up to the root.")
        node, nodes = step - 1, self.graph.nodes
        value = bold(from_log(self.values[node]))
        if kinds.IS_INNER[self.arrays.kind[node]]:
            ending = ". That is the circuit's value for this row." if step == self.last else "."
            return join(bold(nodes.title(node)), f": {self.formula(node)} = ", value, ending)
        name = nodes.variable(node).name
        if name not in self.given:
            return join(bold(nodes.title(node)), f": {name} is unknown, so it is summed out, which gives ", value, ".")
        return join(bold(nodes.title(node)), f" at {name} = {given_text(self.given[name])} is ", value, ".")

    def algorithm(self, step: int) -> Markup:
        node = self.node_at(step)
        line = {kinds.SUM: 1, kinds.SUM_SPLIT: 2, kinds.PRODUCT: 3}.get(self.arrays.kind[node], 4)
        values = {0: f"u = {node}", line: f"= {from_log(self.values[node])}"} if step else {}
        if step == self.last:
            values[5] = f"log = {rounded(self.values[node], 4)}"
        return pseudocode("Algorithm 4: evaluation", self._LINES, values, line if step else 0)

    def scene(self, step: int, folding: Folding) -> Scene:
        glyph = self.graph.nodes.glyph
        return self.graph.scene(folding, lambda node: glyph(node, from_log(self.values[node]) if node < step else ""))

    def lit(self, step: int) -> dict[Hashable, float]:
        return {edge_id(step - 1, child): 1.0 for child in self.graph.children(step - 1)} if step else {}


class Sampling(Walk):
    _LINES = (
        "sample(u), from the root:",
        "  sum: choose a child by its weight",
        "  product: sample every child",
        "  leaf: draw its variable",
    )

    def __init__(self, graph: CircuitGraph, circuit: Circuit, given: Mapping[Hashable, Any], seed: int) -> None:
        super().__init__(graph)
        self.draw = trace_draw(circuit, given, seed)
        self.given = given
        self.last = len(self.draw.nodes)

    def node_at(self, step: int) -> int:
        return int(self.draw.nodes[max(step - 1, 0)])

    def cells(self, step: int) -> dict[int, str]:
        """The values drawn so far, by variable position."""
        return {int(self.arrays.variable[node]): value for node, value in self._drawn(step).items()}

    def sentence(self, step: int) -> Markup:
        if not step:
            return join("Algorithm 6 draws a row from the root down: one child of each sum, and all of each product.")
        node, nodes = self.node_at(step), self.graph.nodes
        title = bold(nodes.title(node))
        if self.arrays.kind[node] == kinds.PRODUCT:
            return join(title, ": its children are independent here, so each is sampled in turn. Guards are skipped.")
        if kinds.IS_SUM[self.arrays.kind[node]]:
            edge = self.draw.edges[step]
            how = "by the weights and the evidence" if self.given else "by the weights"
            chosen = f"child {edge - self.arrays.edge_start[node] + 1}"
            return join(
                title, f": a draw {how} takes ", bold(chosen), f", of weight {stated(self.arrays.weights[edge])}."
            )
        cell = bold(f"{nodes.variable(node).name} = {self._drawn(step)[node]}")
        ending = " The row is complete." if step == self.last else ""
        return join(
            title, f" with {nodes.parameters(node)}" if nodes.parameters(node) else "", " gives ", cell, f".{ending}"
        )

    def algorithm(self, step: int) -> Markup:
        node = self.node_at(step)
        line = {"sum": 1, "product": 2}.get(kinds.KINDS[self.arrays.kind[node]].role, 3)
        values = {0: f"u = {node}", line: self._drawn(step).get(node)} if step else {}
        return pseudocode("Algorithm 6: sampling", self._LINES, values, line if step else 0)

    def scene(self, step: int, folding: Folding) -> Scene:
        drawn, glyph = self._drawn(step), self.graph.nodes.glyph
        is_leaf = kinds.IS_LEAF[self.arrays.kind]
        return self.graph.scene(
            folding, lambda node: glyph(node, shorten(drawn.get(node, ""), 90, 13, True) if is_leaf[node] else None)
        )

    def lit(self, step: int) -> dict[Hashable, float]:
        return self._lit_way(self.draw.nodes.tolist(), self.draw.edges.tolist(), step)

    def _drawn(self, step: int) -> dict[int, str]:
        leaves = [node for node in self.draw.nodes[:step].tolist() if kinds.IS_LEAF[self.arrays.kind[node]]]
        return {
            node: brief(self.graph.nodes.variable(node), self.draw.row[self.arrays.variable[node]]) for node in leaves
        }


def given_text(value: Any) -> str:
    """One variable's evidence in a few characters."""
    if isinstance(value, tuple):
        return "..".join("" if end is None else given_text(end) for end in value)
    if isinstance(value, list):
        return " or ".join(map(given_text, value))
    return cell_text(value)
