"""Whole models as networkx graphs. Every attribute is a number, a boolean or text, so that GraphML can hold it."""

import json
import math
from collections.abc import Hashable
from itertools import combinations, pairwise
from typing import Any

import networkx as nx

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.calibration import has_ranks
from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.compositional.search import Search
from aitools_viz.core.compositional.structure import format_structure, nontrivial
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.generative.model import GenerativeModel
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.estimators import Forest, TreeModel, criterion_of, fit_of
from aitools_viz.core.trees.impurity import node_impurities
from aitools_viz.core.trees.splits import edge_texts
from aitools_viz.core.trees.tree import BOTH_SIDES, LEAF, LEFT_SIDE, SINGLE, SUBSET, THRESHOLD, Tree, depths
from aitools_viz.graphs.circuit_nodes import CircuitNodes
from aitools_viz.graphs.subjects import own_model

_MOST_NODES = 1_000_000
_SPLIT_NAMES = {LEAF: "leaf", THRESHOLD: "threshold", SINGLE: "single", SUBSET: "subset"}


def to_networkx(model: Any) -> nx.Graph:
    """A model as a graph, with these attributes.

    A tree is a DiGraph by node id, and a forest one by (tree, node id).
        Nodes: `kind` ("leaf", "threshold", "single" or "subset"), `depth`, `rows`, `counts` (JSON, in the order of
        `classes_`), `impurity`, `prediction`, and on a split `variable` and perhaps `threshold`, and `holes`
        where it sends those to one side. For a numeric target `prediction` is the mean, `impurity` the variance, and
        there are no `counts`. A density tree has none of the three.
        Edges: `side` ("left" or "right"), `condition`, `rows`.
    A circuit or a generative forest is a DiGraph by node id, from parents to children. The graph has its `root`.
        Nodes: `kind` ("Sum", "Product", "Normal", …), `label`, and with a variable `variable` and `parameters` (JSON).
        A numeric leaf has its `scale`: under "ranks" its μ and σ are normal scores, and its ends still values.
        Edges: `weight`, and under a sum-split `condition`.
    A compositional model is a Graph by variable name. The graph has its `structure`.
        Nodes: `levels`. Edges: `sets`, those that hold both ends. A trivial set gives no edge.
    A search is a DiGraph by row of its table, whose columns are the nodes' attributes.

    >>> import aitools_viz as av
    >>> tree = av.DecisionTree().fit([[1.5], [2.5], [3.5]], ["a", "b", "b"])
    >>> to_networkx(tree).edges[0, 1]
    {'side': 'left', 'condition': 'x0 < 2.5', 'rows': 1.0}
    """
    model = own_model(model)
    if isinstance(model, Circuit | GenerativeModel):
        return _circuit_graph(model.to_circuit())
    if isinstance(model, CompositionalModel):
        return _structure_graph(model)
    graph = nx.DiGraph()
    if isinstance(model, Search):
        graph.add_nodes_from((row, values.dropna().to_dict()) for row, values in model.table.iterrows())
        graph.add_edges_from(pairwise(graph))
    elif isinstance(model, TreeModel):
        trees = fit_of(model).trees
        _check_size(sum(map(len, trees)))
        for index, tree in enumerate(track(trees, "Writing the graph", len(trees))):
            _add_tree(graph, model, tree, index if isinstance(model, Forest) else None)
    else:
        raise ValueError(f"This {type(model).__name__} has no graph. Give a tree, forest, circuit, model or search.")
    return graph


def _check_size(nodes: int) -> None:
    if nodes > _MOST_NODES:
        raise ValueError(
            f"The graph would have {nodes:,} nodes, and the limit is {_MOST_NODES:,}. "
            "Use fewer trees, or a larger min_samples_leaf."
        )


def _add_tree(graph: nx.DiGraph, model: TreeModel, tree: Tree, index: int | None) -> None:
    fit = fit_of(model)

    def name(node: int) -> Hashable:
        return node if index is None else (index, node)

    rows, target = tree.counts.sum(axis=1).tolist(), fit.predicted
    impurities = node_impurities(tree, criterion_of(model)).tolist()
    for node, depth in enumerate(depths(tree).tolist()):
        graph.add_node(name(node), kind=_SPLIT_NAMES[tree.kind[node]], depth=depth, rows=rows[node])
        if isinstance(target, ContinuousVariable):
            mean = float(tree.moments[node, 0])
            prediction = target.text(mean) if target.is_coded else mean
            graph.add_node(name(node), impurity=impurities[node], prediction=prediction)
        elif target is not None:
            counts, prediction = json.dumps(tree.counts[node].tolist()), target.text(tree.counts[node].argmax())
            graph.add_node(name(node), counts=counts, impurity=impurities[node], prediction=prediction)
        if (left := int(tree.left[node])) < 0:
            continue
        variable = str((own := fit.schema[tree.variable[node]]).name)
        graph.add_node(name(node), variable=variable)
        if isinstance(own, ContinuousVariable) and math.isfinite(tree.value[node]):
            graph.add_node(name(node), threshold=own.threshold(float(tree.value[node])))
        if tree.holes[node] != BOTH_SIDES:
            graph.add_node(name(node), holes="left" if tree.holes[node] == LEFT_SIDE else "right")
        for child, side, text in zip(
            (left, left + 1), ("left", "right"), edge_texts(tree, fit.schema, node, None), strict=True
        ):
            graph.add_edge(name(node), name(child), side=side, condition=f"{variable} {text}", rows=rows[child])


def _circuit_graph(circuit: Circuit) -> nx.DiGraph:
    arrays, nodes = arrays_of(circuit), CircuitNodes(circuit)
    _check_size(len(arrays))
    graph = nx.DiGraph(root=arrays.root)
    for node, kind in enumerate(track(arrays.kind.tolist(), "Writing the graph", len(arrays))):
        graph.add_node(node, kind=kinds.KINDS[kind].name, label=nodes.title(node))
        if arrays.variable[node] >= 0:
            variable = nodes.variable(node)
            parameters = _raw_parameters(kind, arrays.parameters_of(node).tolist(), variable)
            graph.add_node(node, variable=str(variable.name), parameters=json.dumps(parameters))
        if kinds.IS_DENSITY[kind]:
            graph.add_node(node, scale="ranks" if has_ranks(nodes.variable(node)) else "normal")
        for side, (child, weight) in enumerate(
            zip(arrays.children_of(node).tolist(), arrays.weights_of(node).tolist(), strict=True)
        ):
            # A sum may name one child twice.
            graph.add_edge(node, child, weight=weight + graph.get_edge_data(node, child, {}).get("weight", 0))
            if kind == kinds.SUM_SPLIT:
                graph.edges[node, child]["condition"] = f"{nodes.variable(node).name} {nodes.condition(node, not side)}"
    return graph


def _raw_parameters(kind: int, parameters: list[float], variable: Variable) -> list[float]:
    if kind == kinds.SUM_SPLIT:
        kind, parameters = int(parameters[0]), parameters[1:]
    if not isinstance(variable, ContinuousVariable):
        return parameters
    return [variable.threshold(p) if place in kinds.END_PLACES[kind] else p for place, p in enumerate(parameters)]


def _structure_graph(model: CompositionalModel) -> nx.Graph:
    names, graph = schema_of(model).names, nx.Graph(structure=str(model))
    graph.add_nodes_from((variable.name, {"levels": variable.size}) for variable in schema_of(model))
    for members in nontrivial(tuple(tuple(map(names.index, own)) for own in model.structure)):
        text = format_structure([members], names)
        for a, b in combinations((names[j] for j in members), 2):
            graph.add_edge(a, b, sets=graph.get_edge_data(a, b, {}).get("sets", "") + text)
    return graph
