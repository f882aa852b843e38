"""Trees and random forests in our format. Their training rows are not saved."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.checks import non_negative
from aitools_viz.core.circuits.arrays import starts
from aitools_viz.core.data.decoding import as_values
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, Variable
from aitools_viz.core.storage.archive import FINITE, Document, Section, damaged
from aitools_viz.core.storage.values import encode
from aitools_viz.core.storage.variables import read_schema, read_variable, write_schema, write_variable
from aitools_viz.core.threads import check_jobs
from aitools_viz.core.trees.classifiers import TreeClassifier
from aitools_viz.core.trees.estimators import Forest, Predictor, TreeModel, fit_of, set_fit
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.parameters import growth_rules
from aitools_viz.core.trees.tree import BOTH_SIDES, LEAF, LEFT_SIDE, RIGHT_SIDE, SINGLE, SUBSET, THRESHOLD, Tree

_FILE_SPLITS = np.array([LEAF, THRESHOLD, SINGLE, SUBSET], np.int8)
"""The split that each code of the format stands for. New ones go at the end."""
_FILE_HOLES = np.array([BOTH_SIDES, LEFT_SIDE, RIGHT_SIDE], np.int8)
_BEFORE_VERSION_2 = {
    "numbers": "normal",
    "class_weight": None,
    "min_weight_fraction_leaf": 0.0,
    "ccp_alpha": 0.0,
    "holes": "random",
}


def _check_parameters(model: TreeModel) -> None:
    growth_rules(model, 1, 1)
    non_negative("ccp_alpha", getattr(model, "ccp_alpha", 0))
    check_jobs(getattr(model, "n_jobs", None))


def write_trees(model: TreeModel) -> Document:
    fit = fit_of(model)
    _check_parameters(model)
    parameters = model.get_params()
    if not (model.random_state is None or types.is_integer(model.random_state)):
        # A generator has moved on since the fit. The seed that it gave grows the same model again.
        parameters["random_state"] = fit.seed

    document: Document = {
        "parameters": {name: encode(value) for name, value in parameters.items()},
        "seed": encode(fit.seed),
        "features": write_schema(fit.schema),
        "target": fit.predicted and write_variable(fit.predicted),
        "trees": write_tree_arrays(fit.trees),
    }
    if hasattr(model, "oob_decision_function_"):
        document["out_of_bag"] = {"accuracy": encode(model.oob_score_), "shares": model.oob_decision_function_}
    elif hasattr(model, "oob_prediction_"):
        means = fit.target.encode(pd.Series(model.oob_prediction_))
        document["out_of_bag"] = {"r2": encode(model.oob_score_), "means": means}
    return document


def write_tree_arrays(trees: tuple[Tree, ...]) -> Document:
    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    return {
        "node_count": np.array([len(tree) for tree in trees]),
        "flag_count": np.array([len(tree.subsets) for tree in trees]),
        "split": np.argsort(_FILE_SPLITS)[joined("kind")],
        "variable": joined("variable"),
        "value": joined("value"),
        "left": joined("left"),
        "flags": joined("subsets"),
        "counts": joined("counts"),
        "moments": joined("moments") if trees[0].is_regression else None,
        "holes": np.argsort(_FILE_HOLES)[joined("holes")] if joined("holes").any() else None,
    }


def read_trees(kind: type[TreeModel], document: Section) -> Any:
    model, parameters = kind(), document.section("parameters")
    implied, target_key = (_BEFORE_VERSION_2, "class") if document.version == 1 else ({}, "target")
    model.set_params(
        **{name: implied[name] if name in implied else parameters.value(name) for name in model.get_params()}
    )
    try:
        _check_parameters(model)
    except (ValueError, OverflowError) as error:
        raise damaged(str(error)) from None
    schema = read_schema(document, "features")
    target = read_variable(document.section(target_key)) if isinstance(model, Predictor) else None
    if isinstance(model, TreeClassifier):
        document.require(type(target) is CategoricalVariable and target.size, target_key, "have labels")
    elif target is not None:
        document.require(isinstance(target, ContinuousVariable), target_key, "be continuous")
    trees = read_tree_arrays(document.section("trees"), schema, target, None if isinstance(model, Forest) else 1)
    seed = document.number("seed", int, 0) if document.has("seed") else None
    set_fit(model, Fit(schema, target, tuple(trees), seed=seed))
    if document.has("out_of_bag") and isinstance(target, ContinuousVariable):
        scores = document.section("out_of_bag")
        model.oob_score_ = scores.value("r2", float)
        model.oob_prediction_ = as_values(target, scores.array("means", np.float64, (None,)))
    elif document.has("out_of_bag") and target is not None:
        scores = document.section("out_of_bag")
        model.oob_score_ = scores.value("accuracy", float)
        model.oob_decision_function_ = scores.array("shares", np.float64, (None, target.size))
    return model


def read_tree_arrays(section: Section, schema: Schema, target: Variable | None, count: int | None) -> list[Tree]:
    classes = max(1, 0 if target is None else target.size)
    sizes = section.array("node_count", np.int32, (count,))
    section.require(len(sizes) and (sizes > 0).all() and (sizes % 2).all(), "node_count", "be odd for each tree")
    flag_counts, n = section.array("flag_count", np.int32, sizes.shape, (0, 2**31 - 1)), int(sizes.sum())
    kind = _FILE_SPLITS[section.array("split", np.int8, (n,), (0, len(_FILE_SPLITS) - 1))]
    variable = section.array("variable", np.int32, (n,), (-1, len(schema) - 1))
    value = section.array("value", np.float64, (n,), (-np.inf, np.inf))
    left = section.array("left", np.int32, (n,))
    flags = section.array("flags", bool, (int(flag_counts.sum()),))
    counts = section.array("counts", np.float64, (n, classes), (0, FINITE / n / classes))
    moments, holes = np.empty((n, 0)), np.full(n, BOTH_SIDES, np.int8)
    if isinstance(target, ContinuousVariable):
        moments = section.array("moments", np.float64, (n, 2), (-FINITE, FINITE))
        section.require((moments[:, 1] >= 0).all(), "moments", "have variances of at least 0")
    if section.has("holes"):
        holes = _FILE_HOLES[section.array("holes", np.int8, (n,), (0, len(_FILE_HOLES) - 1))]

    node_start, flag_start, is_leaf = starts(sizes), starts(flag_counts), kind == LEAF
    offset = np.repeat(node_start[:-1], sizes)
    own_id = np.arange(n) - offset
    is_below = (own_id < left) & (left < np.repeat(sizes, sizes))
    is_tree = np.where(is_leaf, left == -1, is_below).all()
    is_tree = is_tree and np.array_equal(np.sort((left + offset)[~is_leaf]), np.flatnonzero(own_id % 2))
    section.require(is_tree, "left", "give every node but the root one parent, which comes before it")
    section.require(np.array_equal(is_leaf, variable < 0), "variable", "be -1 in the leaves, and only there")
    labels = schema.sizes[variable]
    fits = np.where(kind == THRESHOLD, schema.is_number[variable], labels > 0)
    section.require((fits | is_leaf).all(), "split", "be a threshold on numbers, and a label or subset on labels")
    highest = np.where(kind == SINGLE, labels - 1, np.repeat(flag_counts, sizes) - labels)
    is_index = (value >= 0) & (value <= highest) & (value == np.floor(value))
    section.require(
        is_index[(kind == SINGLE) | (kind == SUBSET)].all(),
        "value",
        "be a label's code, or the place of a subset's flags",
    )

    trees, no_rows = [], np.empty(0, np.int32)
    for index, size in enumerate(sizes):
        own, subsets = slice(*node_start[index : index + 2]), flags[slice(*flag_start[index : index + 2])]
        first, last = np.zeros((2, size), np.int32)
        splits = kind[own], variable[own], value[own], left[own], subsets
        trees.append(Tree(*splits, counts[own], first, last, no_rows, no_rows, moments[own], holes[own]))
    return trees
