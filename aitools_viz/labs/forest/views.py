"""One tree of a forest as a decision tree, as a generative tree and as an expanded circuit."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from markupsafe import Markup

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.calibration import has_ranks
from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.tracing import Flows, flows
from aitools_viz.core.data.evidence import Evidence, ImpossibleEvidenceError
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.generative.conversion import top_nodes
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.trees.splits import constraints
from aitools_viz.core.trees.training import TrainingSet
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.circuits import CircuitGraph
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.lettering import shorten
from aitools_viz.graphs.marks import Mark, Shape, Text
from aitools_viz.graphs.plots import roughly
from aitools_viz.graphs.scene import Node, Scene
from aitools_viz.graphs.strips import Strip
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.html.markup import clipped, drawing, join, note, tag

_MOST_VARIABLES = 24
_WIDTH, _HEIGHT = 136, 34


class GenerativeView:
    """The circuit of one tree, expanded or not, with the way from its nodes to the tree's and back."""

    def __init__(self, tree: TreeGraph, circuit: Circuit, target: Hashable, is_expanded: bool) -> None:
        self.tree, self.target, self.is_expanded = tree, target, is_expanded
        self.circuit = circuit.expand() if is_expanded else circuit
        self.graph = CircuitGraph(self.circuit, target)
        self.origin = arrays_of(self.circuit).origin

    @cached_property
    def tops(self) -> np.ndarray:
        return top_nodes(arrays_of(self.circuit))

    def flows(self, given: Mapping[Hashable, Any]) -> Flows | None:
        """None when this tree rules the evidence out, though others of the forest need not."""
        try:
            return flows(self.circuit, given)
        except ImpossibleEvidenceError:
            return None

    def parts_of(self, node: int) -> list[int]:
        """The sum, and after expansion its two products, that a split became."""
        top = int(self.tops[node])
        return [top, *(arrays_of(self.circuit).children_of(top).tolist() if self.is_expanded else ())]

    def scene(self, open_splits: list[int], folding: Folding, edge_flows: np.ndarray | None) -> Scene:
        """The same splits are open as in the decision tree, unless `folding` says otherwise."""
        opened = frozenset(part for node in open_splits for part in self.parts_of(node))
        return self.graph.scene(replace(folding, opened=folding.opened | opened), self._glyph, edge_flows)

    def became(self, node: int) -> str:
        """What a node of the tree became, in words."""
        arrays, top = arrays_of(self.circuit), int(self.tops[node])
        if not self.tree.children(node):
            if (kinds.IS_LEAF[arrays.kind[arrays.children_of(top)]]).all():
                what = f"a product of {len(arrays.children_of(top))} distributions, one for each variable"
            else:
                what = f"a LearnSPN circuit of {counted(self.graph.size_below(top) + 1, 'node')}"
            return f"Leaf {node} became {what}, fitted to its {counted(self.tree.totals[node], 'row')}."
        weights = " and ".join(rounded(weight, 2) for weight in arrays.weights_of(top))
        name = shorten(str(self.tree.schema[self.tree.tree.variable[node]].name), 260, among=self.tree.schema.names)
        if self.is_expanded:
            return (
                f"Node {node} became a sum, weighted {weights}, over two products. An indicator on {name} guards each."
            )
        return f"Node {node} became a sum-split: it still tests {name}, and weighs its sides {weights} by their rows."

    def fitted_distributions(self, node: int, training: TrainingSet | None) -> Markup:
        """Each variable's distribution within a node, over the node's own rows."""
        schema, tree = schema_of(self.circuit), self.tree.tree
        evidence = Evidence.encode(schema, None)
        allowed = list(evidence.allowed)
        target, features = schema.position(self.target), [schema.position(name) for name in self.tree.schema.names]
        for k, domain in constraints(tree, self.tree.schema, node).items():
            j = features[k]
            if isinstance(domain, tuple):
                evidence.low[j], evidence.high[j] = domain[0], math.nextafter(domain[1], -math.inf)
            else:
                allowed[j] = domain
        positions = [target, *features[:_MOST_VARIABLES]]
        answers = self.circuit._posteriors(positions, replace(evidence, allowed=tuple(allowed)))
        members = slice(tree.first[node], tree.last[node]) if training else slice(0)
        rows = (
            np.insert(training.X[tree.rows[members]], target, training.y[tree.rows[members]], axis=1)
            if training
            else np.empty((0, len(schema)))
        )
        cells = [
            tag(
                "div.cell",
                clipped(schema[j].name, _WIDTH, schema.names),
                drawing(_over_data(schema[j], answer, rows[:, j], tree.weights[members]), _WIDTH, _HEIGHT + 15),
            )
            for j, answer in zip(positions, answers, strict=True)
        ]
        rest = (
            note(f"and {counted(len(schema) - len(positions), 'more variable')}")
            if len(positions) < len(schema)
            else None
        )
        title = join(
            "Fitted ", tag("span", "━", style="color:var(--av-accent)"), " over its rows ■" if training else None
        )
        return join(tag("h4", title), tag("div.grid", cells, style="--cell:140px"), rest)

    def _glyph(self, part: int) -> Node:
        node = int(self.origin[part])
        caption = f"{'node' if self.tree.children(node) else 'leaf'} {node}" if part == self.tops[node] else None
        glyph = self.graph.nodes.glyph(part, caption, is_numbered=False)
        return replace(glyph, tooltip=glyph.tooltip.replace(f"Node {part}", f"From node {node}", 1))


def _over_data(variable: Any, fitted: Any, values: np.ndarray, weights: np.ndarray) -> list[Mark]:
    is_seen = ~np.isnan(values)
    values, weights = values[is_seen], weights[is_seen]
    if has_ranks(variable):
        strip, frame = Strip(variable), (0, 2, _WIDTH, _HEIGHT - 2)
        own = strip.fitted(fitted)
        layers = [(strip.counted(values, weights), "line"), (own, "accent")]
        return [*strip.marks(layers, frame), *strip.captions(own, frame)]
    if isinstance(variable, ContinuousVariable):
        reach = np.clip(fitted.mean + np.array([-2.6, 2.6]) * fitted.std, *fitted.quantile(np.array([0, 1])))
        ends = np.concatenate([reach, values])
        edges = np.linspace(ends.min(), ends.max(), 15)
        grid = np.linspace(edges[0], edges[-1], 50)
        x, curve = np.linspace(0, _WIDTH, len(grid)), fitted.pdf(grid) * (edges[1] - edges[0])
        captions = [roughly(variable, end, edges[-1] - edges[0])[:10] for end in edges[[0, -1]]]
    else:
        edges = np.arange(variable.size + 1) - 0.5
        x, curve = np.linspace(0, _WIDTH, variable.size + 1).repeat(2)[1:-1], fitted.repeat(2)
        captions = [f"{shorten(variable.text(fitted.argmax()), 100, 12)} {fitted.max():.0%}", ""]
    shares = np.histogram(values, edges, weights=weights)[0] / max(weights.sum(), 1)
    scale, step = (_HEIGHT - 2) / float(max(shares.max(), curve.max())), _WIDTH / len(shares)
    # One outline for all the bars, since a wide table draws hundreds of them at every step.
    corners = (0, 0), (0, 1), (0.92, 1), (0.92, 0)
    bars = [
        ((i + dx) * step, _HEIGHT - up * share * scale) for i, share in enumerate(shares.tolist()) for dx, up in corners
    ]
    return [
        Shape(bars, fill="line"),
        Shape(list(zip(x.tolist(), (_HEIGHT - curve * scale).tolist(), strict=True)), stroke="accent", thickness=2),
        Text(0, _HEIGHT + 9, captions[0], 12, "muted", anchor="start"),
        Text(_WIDTH, _HEIGHT + 9, captions[1], 12, "muted", anchor="end"),
    ]
