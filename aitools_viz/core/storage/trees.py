"""Trees, random forests and generative forests in our format. Their training rows are not saved."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pandas.api import types

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, starts
from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable
from aitools_viz.core.generative.forest import GenerativeForest
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.storage.archive import FINITE, Document, Section, damaged
from aitools_viz.core.storage.circuits import read_circuit, write_circuit
from aitools_viz.core.storage.values import encode
from aitools_viz.core.storage.variables import read_schema, read_variable, write_schema, write_variable
from aitools_viz.core.threads import check_jobs
from aitools_viz.core.trees.estimators import DecisionTree, RandomForest, TreeClassifier, fit_of, set_fit
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.parameters import growth_rules
from aitools_viz.core.trees.tree import LEAF, SINGLE, SUBSET, THRESHOLD, Tree

_TREE_PARAMETERS = (
    *("criterion", "split_family", "max_depth", "min_samples_leaf", "min_samples_split", "max_features"),
    *("min_impurity_decrease", "min_misclassification", "categorical", "random_state"),
)
_FOREST_PARAMETERS = ("n_estimators", "n_jobs", "bootstrap", "max_samples", "stratify", "oob_score")
_LEAF_PARAMETERS = ("leaves", "shrinkage", "alpha", "bounds")


def _parameter_names(model: TreeClassifier) -> tuple[str, ...]:
    is_forest, is_generative = isinstance(model, RandomForest), isinstance(model, GenerativeForest)
    return _TREE_PARAMETERS + _FOREST_PARAMETERS * is_forest + _LEAF_PARAMETERS * is_generative


def _check_parameters(model: TreeClassifier) -> None:
    growth_rules(model, 1, 1)
    check_jobs(getattr(model, "n_jobs", None))


def write_classifier(model: TreeClassifier) -> Document:
    fit = fit_of(model)
    trees = fit.trees
    _check_parameters(model)
    parameters = {name: getattr(model, name) for name in _parameter_names(model)}
    if not (model.random_state is None or types.is_integer(model.random_state)):
        # A generator has moved on since the fit. The seed that it gave grows the same model again.
        parameters["random_state"] = fit.seed

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    document = {
        "parameters": {name: encode(value) for name, value in parameters.items()},
        "seed": encode(fit.seed),
        "features": write_schema(fit.schema),
        "class": write_variable(fit.target),
        "trees": {
            "node_count": np.array([len(tree) for tree in trees]),
            "flag_count": np.array([len(tree.subsets) for tree in trees]),
            "split": joined("kind"),
            "variable": joined("variable"),
            "value": joined("value"),
            "left": joined("left"),
            "flags": joined("subsets"),
            "counts": joined("counts"),
        },
    }
    if hasattr(model, "oob_score_"):
        document["out_of_bag"] = {"accuracy": encode(model.oob_score_), "shares": model.oob_decision_function_}
    if isinstance(model, GenerativeForest):
        document["circuit"] = write_circuit(model.to_circuit())
    return document


def read_tree(document: Section) -> DecisionTree:
    return _read_classifier(document, DecisionTree())


def read_forest(document: Section) -> RandomForest:
    return _read_classifier(document, RandomForest())


def read_generative_forest(document: Section) -> GenerativeForest:
    model = _read_classifier(document, GenerativeForest())
    circuit: Circuit = read_circuit(document.section("circuit"))
    fit = fit_of(model)
    own, theirs = [*fit.schema, fit.target], schema_of(circuit)
    is_alike = [(type(v), v.name, v.size) for v in own] == [(type(v), v.name, v.size) for v in theirs]
    document.require(is_alike, "circuit/variables", "be the features and then the class")
    document.require(_mirrors(arrays_of(circuit), fit.trees), "circuit", "be proper, with the splits of the trees")
    model._circuit = circuit
    return model


def _read_classifier(document: Section, model: Any) -> Any:
    parameters = document.section("parameters")
    model.set_params(**{name: parameters.value(name) for name in _parameter_names(model)})
    try:
        _check_parameters(model)
    except (ValueError, OverflowError) as error:
        raise damaged(str(error)) from None
    schema, target = read_schema(document, "features"), read_variable(document.section("class"))
    document.require(isinstance(target, CategoricalVariable) and target.size, "class", "have labels")
    assert isinstance(target, CategoricalVariable)
    trees = _read_trees(document.section("trees"), schema, target.size, None if isinstance(model, RandomForest) else 1)
    seed = document.number("seed", int, 0) if document.has("seed") else None
    set_fit(model, Fit(schema, target, tuple(trees), seed=seed))
    if document.has("out_of_bag"):
        scores = document.section("out_of_bag")
        model.oob_score_ = scores.value("accuracy", float)
        model.oob_decision_function_ = scores.array("shares", np.float64, (None, target.size))
    return model


def _read_trees(section: Section, schema: Schema, classes: int, count: int | None) -> list[Tree]:
    sizes = section.array("node_count", np.int32, (count,))
    section.require(len(sizes) and (sizes > 0).all() and (sizes % 2).all(), "node_count", "be odd for each tree")
    flag_counts, n = section.array("flag_count", np.int32, sizes.shape, (0, 2**31 - 1)), int(sizes.sum())
    kind = section.array("split", np.int8, (n,), (LEAF, SUBSET))
    variable = section.array("variable", np.int32, (n,), (-1, len(schema) - 1))
    value = section.array("value", np.float64, (n,), (-np.inf, np.inf))
    left = section.array("left", np.int32, (n,))
    flags = section.array("flags", bool, (int(flag_counts.sum()),))
    counts = section.array("counts", np.float64, (n, classes), (0, FINITE / n / classes))

    node_start, flag_start, is_leaf = starts(sizes), starts(flag_counts), kind == LEAF
    offset = np.repeat(node_start[:-1], sizes)
    own_id = np.arange(n) - offset
    is_below = (own_id < left) & (left < np.repeat(sizes, sizes))
    is_tree = np.where(is_leaf, left == -1, is_below).all()
    is_tree = is_tree and np.array_equal(np.sort((left + offset)[~is_leaf]), np.flatnonzero(own_id % 2))
    section.require(is_tree, "left", "give every node but the root one parent, which comes before it")
    section.require(np.array_equal(is_leaf, variable < 0), "variable", "be -1 in the leaves, and only there")
    labels, is_continuous = schema.sizes[variable], np.array([isinstance(v, ContinuousVariable) for v in schema])
    fits = np.where(kind == THRESHOLD, is_continuous[variable], labels > 0)
    section.require((fits | is_leaf).all(), "split", "be a threshold on numbers, and a label or subset on labels")
    highest = np.where(kind == SINGLE, labels - 1, np.repeat(flag_counts, sizes) - labels)
    is_index = (value >= 0) & (value <= highest) & (value == np.floor(value))
    section.require(is_index[kind >= SINGLE].all(), "value", "be a label's code, or the place of a subset's flags")

    trees, no_rows = [], np.empty(0, np.int32)
    for index, size in enumerate(sizes):
        own, subsets = slice(*node_start[index : index + 2]), flags[slice(*flag_start[index : index + 2])]
        first, last = np.zeros((2, size), np.int32)
        trees.append(
            Tree(kind[own], variable[own], value[own], left[own], subsets, counts[own], first, last, no_rows, no_rows)
        )
    return trees


def _mirrors(circuit: CircuitArrays, trees: Sequence[Tree]) -> bool:
    """Whether a checked circuit is a sum over these trees, since classifying goes from its nodes to their counts."""
    roots, origin, kind = circuit.children_of(circuit.root), circuit.origin[:-1], circuit.kind[:-1]
    if not (circuit.trusted and len(origin) and circuit.origin[-1] < 0 and len(roots) == len(trees)):
        return False
    sizes, spans = np.array([len(tree) for tree in trees]), np.diff(roots, prepend=-1)
    if origin[roots].any() or (np.maximum.reduceat(origin, roots - spans + 1) >= sizes).any():
        return False
    if ((kind == kinds.NORMAL) | (kind == kinds.UNIFORM) | (kind > kinds.CATEGORICAL)).any():
        return False
    split, variable, left, totals = (
        np.concatenate(parts)
        for parts in zip(*((t.kind, t.variable, t.left, t.counts.sum(1)) for t in trees), strict=True)
    )
    source, is_split = np.repeat(starts(sizes)[:-1], spans) + origin, kind == kinds.SUM_SPLIT
    if not np.array_equal(is_split, split[source] != LEAF) or not totals.all():
        return False
    splits, tests = source[is_split], np.zeros(4)
    tests[[THRESHOLD, SINGLE, SUBSET]] = kinds.LESS, kinds.EQUAL, kinds.SUBSET
    expected = np.repeat(origin, np.diff(circuit.edge_start[:-1]))
    expected[circuit.edge_start[:-2][is_split, None] + [0, 1]] = left[splits, None] + [0, 1]
    return (
        np.array_equal(origin[circuit.children[: len(expected)]], expected)
        and np.array_equal(circuit.variable[:-1][is_split], variable[splits])
        and np.array_equal(circuit.parameters[circuit.parameter_start[:-2][is_split]], tests[split[splits]])
    )
