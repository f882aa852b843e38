"""Making any fitted tree or forest ready for leaves: it needs its training rows, and the text's rule for holes."""

from collections.abc import Hashable, Iterable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.data.variables import CategoricalVariable
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.trees.conversion import from_sklearn
from aitools_viz.core.trees.estimators import Model, Predictor, encode_rows, fit_of, plan_of, set_fit, with_trees
from aitools_viz.core.trees.placing import (
    NOT_ITS_ROWS,
    encode_targets,
    has_targets,
    holding,
    leaf_of_each_row,
    random_leaves,
    recounted,
    summed_from_leaves,
)
from aitools_viz.core.trees.prediction import reached_nodes
from aitools_viz.core.trees.splits import Split, split_at
from aitools_viz.core.trees.training import TrainingSet
from aitools_viz.core.trees.tree import BOTH_SIDES, LEAF, Tree, levels, node_predictions, of_nodes, same_tree
from aitools_viz.core.trees.weights import with_class_weights
from aitools_viz.core.wording import listing

_CHECKED_TREES = 3
_FEW_STRAYS = 0.01
"""The share of the trees' rows that chance may put in branches of holes alone."""


def with_training(model: Any, X: Any, y: Any, categorical: Iterable[Hashable] | None = None) -> Predictor:
    """Any fitted tree or forest, ours or scikit-learn's, as ours with its training rows and every tree's rows.

    A tree of ours that has lost its rows is grown again from its seed. Failing that it keeps its counts, and holds
    every row once, with a hole sent to a random side.
    """
    if not isinstance(model, Predictor):
        return from_sklearn(model, X, y, categorical)
    fit, encoded = fit_of(model), encode_rows(model, X)
    target, codes, positions = encode_targets(fit.target, as_table(X), y)
    weights = None
    if fit.training is not None and (weights := fit.training.weights) is not None:
        is_kept = np.isin(positions, fit.training.positions)
        codes, positions = codes[is_kept], positions[is_kept]
        if len(positions) != len(weights):
            raise ValueError(NOT_ITS_ROWS)
    elif isinstance(target, CategoricalVariable):
        weights = with_class_weights(model.get_params()["class_weight"], target, codes, None)
        if weights is not None:
            codes, positions, weights = (own[weights > 0] for own in (codes, positions, weights))
    trees, training = fit.trees, TrainingSet(encoded[positions], codes, positions, weights)
    target = target if fit.target.name in ("class", "target") else fit.target
    result = set_fit(copy(model), replace(fit, predicted=target, training=training))
    if all(len(tree.rows) for tree in trees):
        if not all(_holds(tree, training) for tree in track(trees, "Checking the rows", len(trees))):
            raise ValueError(NOT_ITS_ROWS)
        return result
    if _grows_again(result) and all(map(same_tree, grown := _grown(result), trees)):
        return with_trees(result, grown)
    if not all(_could_come_from(tree, training) for tree in trees[:_CHECKED_TREES]):
        raise ValueError(NOT_ITS_ROWS)
    rng, rows = np.random.default_rng(0), np.arange(len(codes))
    return with_trees(
        result,
        [
            holding(tree, rows, np.ones_like(rows), random_leaves(tree, training.X, rng))
            for tree in track(trees, "Placing rows", len(trees))
        ],
    )


def _holds(tree: Tree, training: TrainingSet) -> bool:
    """Whether each of the tree's rows leads to a node that holds it, and its leaf agrees with its target."""
    if tree.rows.max() >= len(training.y):
        return False
    nodes, places = reached_nodes(tree, training.X[tree.rows]), np.arange(len(tree.rows))
    is_inside = (tree.first[nodes] <= places) & (places < tree.last[nodes])
    return bool(is_inside.all()) and has_targets(node_predictions(tree), leaf_of_each_row(tree), training.y[tree.rows])


def _could_come_from(tree: Tree, training: TrainingSet) -> bool:
    """Whether each leaf's classes or mean are among those of the rows that could be in it, with any weights."""
    is_leaf, nodes = tree.kind == LEAF, reached_nodes(tree, training.X)
    y = training.y[:, None] if tree.is_regression else training.y[:, None] == np.arange(tree.counts.shape[1])
    low, high = np.full((2, len(tree), y.shape[1]), [[[np.inf]], [[-np.inf]]])
    np.minimum.at(low, nodes, y.astype(float))
    np.maximum.at(high, nodes, y.astype(float))
    # A row that stops at a hole could be in any leaf below.
    for inner in levels(tree):
        for child in tree.left[inner], tree.left[inner] + 1:
            low[child], high[child] = np.minimum(low[child], low[inner]), np.maximum(high[child], high[inner])
    slack, own = 1e-7 * np.abs(training.y).max() * tree.is_regression + 1e-9, node_predictions(tree)
    is_held = is_leaf & tree.counts.any(axis=1)
    if is_held.sum() > len(y):
        return False
    # Where many rows stop at holes those ranges say little, but most targets lie near their nodes' means.
    if tree.is_regression and np.median(np.abs(y - own[nodes])) > 3 * np.sqrt(tree.moments[0, 1]) + slack:
        return False
    return bool(((low - slack <= own) & (own <= high + slack))[is_held].all())


def _grows_again(model: Predictor) -> bool:
    """Whether the seed and the rows give the first tree. They do not give one that was shaped by hand."""
    fit = fit_of(model)
    return fit.seed is not None and same_tree(plan_of(model).tree(0), fit.trees[0])


def _grown(model: Predictor) -> list[Tree]:
    return list(plan_of(model).trees(len(fit_of(model).trees), getattr(model, "n_jobs", None)))


def without_sides_for_holes(model: Model) -> Model:
    """A tree or forest that holds its rows, as one in which no split tells a hole from a value."""
    fit = fit_of(model)
    tested = np.unique(np.concatenate([tree.variable[tree.holes != BOTH_SIDES] for tree in fit.trees]))
    if not len(tested):
        return model
    training = fit.training
    assert isinstance(model, Predictor) and training is not None
    plain, rng = copy(model).set_params(holes="random"), np.random.default_rng(0)
    parts = [_undirected(tree, fit.schema) for tree in fit.trees]
    if sum(len(strays) for _, strays, _ in parts) <= _FEW_STRAYS * sum(len(tree.rows) for tree in fit.trees):
        return with_trees(plain, [tree for tree, _, _ in parts])
    if _grows_again(model):
        trees, fate = _grown(plain), "the trees are grown again with holes='random'"
    else:
        trees = [_with_strays(whole, *own, training, rng) for whole, own in zip(fit.trees, parts, strict=True)]
        fate = "a branch of holes alone joins its sibling"
    names = listing([fit.schema.names[j] for j in tested])
    notify(f"The holes in {names} predict {fit.target.name!r}. A generative model sums holes out, so {fate}.")
    return with_trees(plain, trees)


def _undirected(tree: Tree, schema: Schema) -> tuple[Tree, np.ndarray, np.ndarray]:
    """The tree without its sides for holes and its branches of holes alone, which predicts complete rows as before.

    Also the places in `tree.rows` of those branches' rows, and for each the node that took its branch's place.
    """
    stand_in, host = np.arange(len(tree)), np.zeros(len(tree.rows), np.int64)
    for node in np.flatnonzero(tree.holes != BOTH_SIDES)[::-1].tolist():
        if split_at(tree, schema, node) == Split.of_holes(schema, tree.variable[node]):
            stand_in[node] = stand_in[tree.left[node]]
            host[tree.first[tree.left[node] + 1] : tree.last[node]] = stand_in[node]
    found = [stand_in[:1]]
    while len(inner := found[-1][tree.kind[found[-1]] != LEAF]):
        found.append(stand_in[(tree.left[inner, None] + [0, 1]).ravel()])
    is_split = tree.kind[nodes := np.concatenate(found)] != LEAF
    smaller = of_nodes(tree, nodes, np.where(is_split, 2 * np.cumsum(is_split) - 1, -1), schema.sizes)
    smaller = replace(smaller, holes=np.full_like(smaller.holes, BOTH_SIDES))
    new_id = np.zeros(len(tree), np.int32)
    new_id[nodes] = np.arange(len(nodes))
    kept, strays = host == 0, np.flatnonzero(host)
    smaller = holding(smaller, tree.rows[kept], tree.weights[kept], new_id[leaf_of_each_row(tree)[kept]])
    return summed_from_leaves(smaller), strays, new_id[host[strays]]


def _with_strays(
    whole: Tree, tree: Tree, strays: np.ndarray, hosts: np.ndarray, training: TrainingSet, rng: np.random.Generator
) -> Tree:
    leaves = np.append(leaf_of_each_row(tree), random_leaves(tree, training.X[whole.rows[strays]], rng, hosts))
    rows, weights = np.append(tree.rows, whole.rows[strays]), np.append(tree.weights, whole.weights[strays])
    return recounted(holding(tree, rows, weights, leaves), training.y)
