"""`most_probable` as a walk through a circuit: up with maxima, and down again along the edges that won."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from markupsafe import Markup

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.wording import counted, from_log, stated
from aitools_viz.graphs.circuits import CircuitGraph
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.plots import brief
from aitools_viz.graphs.scene import Scene, edge_id
from aitools_viz.labs.circuit.walks import MOST_TERMS, Walk
from aitools_viz.labs.html.markup import bold, join, pseudocode


class Maximising(Walk):
    """A step for each node on the way up, one for each node of the best branch, and a last one for the verdict."""

    _LINES = (
        "for each node u, children first",
        "  sum: m[u] = max wⱼ · m[vⱼ]",
        "  product: m[u] = Π m[vⱼ]",
        "  leaf: m[u] = its highest value",
        "go down by the children that won",
        "  leaf: take its best value",
        "exact if deterministic, else climb",
    )

    def __init__(self, graph: CircuitGraph, circuit: Circuit, given: Mapping[Hashable, Any]) -> None:
        super().__init__(graph)
        self._schema, self._solver = schema_of(circuit), circuit._solver
        evidence = Evidence.encode(self._schema, given)
        circuit._posteriors([], evidence)  # refuses what is impossible
        self._pass, self._given = self._solver.max_pass(evidence), evidence.points
        self.values, self._turn = self._pass.values, len(self.arrays)
        self._nodes, self._edges = self._pass.way
        self.last = self._turn + len(self._nodes) + 1

    def node_at(self, step: int) -> int:
        if not 0 < step < self.last:
            return self.arrays.root
        return step - 1 if step <= self._turn else self._nodes[step - self._turn - 1]

    def cells(self, step: int) -> dict[int, str]:
        """The values that are given or have been found, by variable position."""
        row = self._given.copy()
        for node in self._nodes[: max(step - self._turn, 0)]:
            if kinds.IS_LEAF[self.arrays.kind[node]]:
                row[self.arrays.variable[node]] = self._pass.cells[node]
        row = self._finished[0] if step == self.last else row
        return {j: brief(self._schema[j], row[j]) for j in np.flatnonzero(~np.isnan(row)).tolist()}

    def formula(self, node: int) -> str:
        """How an inner node's value comes from its children's. Of too many terms it keeps those that decide it."""
        edges, is_sum = self.arrays.edges_of(node), kinds.IS_SUM[self.arrays.kind[node]]
        children, weights = self.arrays.children[edges], self.arrays.weights[edges]
        logs, is_open = self._pass.terms(edges), self._pass.is_open[edges]
        order = np.argsort(-logs if is_sum else -np.abs(logs), kind="stable")
        terms = [
            f"{stated(weights[k])} · " * int(is_sum) + from_log(self.values[children[k]])
            for k in np.sort(order[is_open[order]][:MOST_TERMS])
        ] + ["…"] * int(is_open.sum() > MOST_TERMS)
        return f"max({', '.join(terms)})" if is_sum else " × ".join(terms)

    def sentence(self, step: int) -> Markup:
        if not step:
            return join("To find the likeliest row, go up as Algorithm 4 does, but take a maximum where it would add.")
        if step == self.last:
            return self._verdict()
        node, nodes = self.node_at(step), self.graph.nodes
        kind, title, value = self.arrays.kind[node], bold(nodes.title(node)), bold(from_log(self.values[node]))
        if step > self._turn:
            return join(title, self._descent(node))
        if kinds.IS_INNER[kind]:
            ending = ". That is the best branch's value. Now go down." if step == self._turn else "."
            return join(title, f": {self.formula(node)} = ", value, ending)
        if kinds.IS_THRESHOLD[kind] or self.values[node] == -np.inf:
            return join(title, " can be at most ", value, " under this evidence.")
        how = " is highest at " if np.isnan(self._given[self.arrays.variable[node]]) else " is given "
        return join(title, how, self._cell(node), ", where it is ", value, ".")

    def algorithm(self, step: int) -> Markup:
        node, values, line = self.node_at(step), dict[int, str](), 0
        is_leaf = kinds.IS_LEAF[self.arrays.kind[node]]
        if step == self.last:
            values[line := 6] = "exact" if self._finished[1] else "climbed"
        elif step > self._turn:
            line = 5 if is_leaf else 4
            values = {4: f"u = {node}"} | ({5: self.cells(step)[self.arrays.variable[node]]} if is_leaf else {})
        elif step:
            line = 3 if is_leaf else 2 if self.arrays.kind[node] == kinds.PRODUCT else 1
            values = {0: f"u = {node}", line: f"= {from_log(self.values[node])}"}
        return pseudocode("The most probable row", self._LINES, values, line)

    def scene(self, step: int, folding: Folding) -> Scene:
        glyph = self.graph.nodes.glyph
        return self.graph.scene(folding, lambda node: glyph(node, from_log(self.values[node]) if node < step else ""))

    def lit(self, step: int) -> dict[Hashable, float]:
        if step <= self._turn:
            return {edge_id(step - 1, child): 1.0 for child in self.graph.children(step - 1)} if step else {}
        return self._lit_way(self._nodes, self._edges, min(step - self._turn, len(self._nodes)))

    @cached_property
    def _finished(self) -> tuple[np.ndarray, bool]:
        return self._solver.finish(self._pass)

    def _cell(self, leaf: int) -> str:
        variable = self.graph.nodes.variable(leaf)
        return f"{variable.name} = {brief(variable, self._pass.cells[leaf])}"

    def _descent(self, node: int) -> Markup:
        kind = self.arrays.kind[node]
        if kind == kinds.PRODUCT:
            return join(": its children have no variable to disagree on, so each finds its own best values.")
        if kinds.IS_SUM[kind]:
            child = int(self._pass.terms(self.arrays.edges_of(node)).argmax()) + 1
            return join(f": {self.formula(node)} was won by ", bold(f"child {child}"), ", so the way goes there.")
        return join(" gives ", bold(self._cell(node)), ".")

    def _verdict(self) -> Markup:
        (row, exact), branch = self._finished, from_log(self.values[-1])
        if exact:
            return join(
                "The circuit is deterministic: each row has one branch alone. So the best branch's row is ",
                bold("the most probable"),
                f", with the value {branch}.",
            )
        own, best = (from_log(log) for log in self._pass.log_heights(np.array([self._pass.row, row])))
        moved = int(((row != self._pass.row) & ~np.isnan(row)).sum())
        total = f"gets {branch} from this branch" + f", and {own} from all" * (own != branch)
        climb = f"Changing {counted(moved, 'cell')} raises that to {best}" if moved else "Climbing finds no better"
        return join(bold("Not exact"), f": the circuit is not deterministic. The row {total}. {climb}.")
