"""A whole model in Graphviz's DOT language. Nothing is folded, and no name or label is cut."""

import json
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

import networkx as nx

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.compositional.model import CompositionalModel, ascending_sets
from aitools_viz.core.compositional.search import Search
from aitools_viz.core.compositional.structure import families
from aitools_viz.core.questions.density import DensityModel, schema_of
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.wording import counted, rounded, stated
from aitools_viz.graphs.circuit_nodes import CircuitNodes
from aitools_viz.graphs.networks import to_networkx
from aitools_viz.graphs.subjects import own_model

Facts = Mapping[str, Any]
Labeller = Callable[[Any, Facts], list[str]]
# Graphviz reads entities in a label, and a backslash starts a code such as \N.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
_LONGEST_STRING = 2000
"""Older releases of Graphviz read no string above 16,384 bytes, but join several."""


def to_dot(subject: Any) -> str:
    """The graph of `to_networkx`. A compositional model that is not decomposable has the arrows of its network.

    >>> import aitools_viz as av
    >>> tree = av.DecisionTree().fit([[1.5], [2.5], [3.5]], ["a", "b", "b"])
    >>> print(to_dot(tree).splitlines()[-3])
      n0 -> n1 [label="x0 < 2.5"];
    """
    model = own_model(subject)
    if isinstance(model, DensityModel) and not isinstance(model, CompositionalModel):
        model = model.to_circuit()
    is_network = isinstance(model, CompositionalModel) and not model.is_decomposable()
    graph = _network(model) if is_network else to_networkx(model)
    return "\n".join(_lines(graph, _labeller(model), isinstance(model, CompositionalModel))) + "\n"


def _lines(graph: nx.Graph, label: Labeller, is_round: bool) -> Iterator[str]:
    kind, link = ("digraph", "->") if graph.is_directed() else ("graph", "--")
    yield f"{kind} model {{"
    yield f'  node [shape={"ellipse" if is_round else "box"}, style=rounded, fontname="Helvetica"];'
    yield "  nodesep=0.5;"
    yield '  edge [fontname="Helvetica"];'
    if not is_round:
        yield "  ordering=out;"
    # Names of our own, since two of the user's may read the same, as 1 and "1" do.
    names = {node: f"n{number}" for number, node in enumerate(graph)}
    for node, facts in track(graph.nodes.items(), "Writing the graph", len(graph)):
        yield f"  {names[node]} [label={_quoted(label(node, facts))}];"
    for source, target, facts in graph.edges(data=True):
        is_weighted = "weight" in facts and graph.nodes[source].get("kind") != "Product"
        lines = [
            *([facts["condition"]] if "condition" in facts else []),
            *([stated(facts["weight"])] if is_weighted else []),
        ]
        yield f"  {names[source]} {link} {names[target]}" + (f" [label={_quoted(lines)}];" if lines else ";")
    yield "}"


def _network(model: CompositionalModel) -> nx.DiGraph:
    names, graph = schema_of(model).names, nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from((names[a], names[j]) for j, own in families(ascending_sets(model)).items() for a in own)
    return graph


def _labeller(model: Any) -> Labeller:
    if isinstance(model, CompositionalModel):
        return lambda name, _: [str(name)]
    if isinstance(model, Search):
        return _row_label
    if isinstance(model, Circuit):
        nodes = CircuitNodes(model)
        return lambda node, _: _circuit_label(nodes, node)
    fit = fit_of(model)
    return lambda node, facts: _tree_label(node, facts, [fit.target.text(code) for code in range(fit.classes)])


def _tree_label(node: Hashable, facts: Facts, classes: list[str]) -> list[str]:
    name = f"Tree {node[0]}, node {node[1]}" if isinstance(node, tuple) else f"Node {node}"
    if (own := facts.get("prediction")) is None:
        return [
            name + (f" splits on {facts['variable']}" if "variable" in facts else ""),
            counted(facts["rows"], "row"),
        ]
    what = (
        f"splits on {facts['variable']}"
        if "variable" in facts
        else f"predicts {own if type(own) is str else stated(own)}"
    )
    counts = zip(classes, json.loads(facts.get("counts", "[]")), strict=False)
    return [
        f"{name} {what}",
        f"{counted(facts['rows'], 'row')}, impurity {rounded(facts['impurity'])}",
        *(f"{label}: {count:,.10g}" for label, count in counts if count),
    ]


def _circuit_label(nodes: CircuitNodes, node: int) -> list[str]:
    title = f"#{node} {nodes.title(node)}"
    if nodes.arrays.kind[node] != kinds.CATEGORICAL:
        return [title, *filter(None, [nodes.parameters(node)])]
    shares = enumerate(nodes.arrays.parameters_of(node).tolist())
    return [title, *(f"{nodes.variable(node).text(code)}: {stated(share)}" for code, share in shares if share)]


def _row_label(row: int, facts: Facts) -> list[str]:
    shown = {name: rounded(value, 6) if isinstance(value, float) else value for name, value in facts.items()}
    return [f"Row {row + 1}", *(f"{name}: {value}" for name, value in shown.items() if value != "")]


def _quoted(lines: list[str]) -> str:
    text = re.sub(r"[\0-\t\v-\x1f]", " ", "\n".join(lines))
    parts = (text[start : start + _LONGEST_STRING] for start in range(0, len(text) or 1, _LONGEST_STRING))
    return " + ".join(f'"{part.translate(_ESCAPES)}"' for part in parts)
