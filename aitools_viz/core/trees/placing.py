"""Putting training rows into a tree that was not grown here and now, and counting its nodes from them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.data.notation import notation_to_keep
from aitools_viz.core.data.variables import CategoricalVariable, Variable
from aitools_viz.core.trees.prediction import reached_nodes
from aitools_viz.core.trees.training import labelled_rows, numeric_variable
from aitools_viz.core.trees.tree import LEAF, Tree, levels, node_weights, summed_upwards
from aitools_viz.core.wording import listing

NOT_ITS_ROWS = "X and y are not the rows that this model was trained on. Give those rows, in the same order."


def encode_targets(target: Variable, table: pd.DataFrame, y: Any) -> tuple[Variable, np.ndarray, np.ndarray]:
    """A model's target with the name and type of y, the encoded y, and the positions of the rows that have one."""
    _, column, positions = labelled_rows(table, y, "class" if target.size else "target")
    if not isinstance(target, CategoricalVariable):
        own = replace(numeric_variable(column), origin=target.origin)
        return own, own.encode(column), positions
    codes = target.encode(column)
    if (codes < 0).any():
        unknown = listing(column[codes < 0].unique().tolist())
        raise ValueError(f"y holds {unknown}, but the model's classes are {listing(target.labels)}. Give its own y.")
    target = replace(target, name=column.name, dtype=str(column.dtype), notation=notation_to_keep(column))
    return target, codes.astype(np.int32), positions


def has_targets(predictions: np.ndarray, leaves: np.ndarray, y: np.ndarray) -> bool:
    """Whether rows in these leaves could have given them their classes or means, with any weights."""
    if y.dtype.kind == "i":
        return bool(predictions[leaves, y].all())
    ends = pd.Series(y).groupby(leaves).agg(["min", "max"])
    means, slack = predictions[ends.index, 0], 1e-7 * np.abs(y).max()
    return bool(((ends["min"] - slack <= means) & (means <= ends["max"] + slack)).all())


def holding(tree: Tree, rows: np.ndarray, weights: np.ndarray, leaves: np.ndarray) -> Tree:
    """The tree with these rows in these leaves."""
    sizes = summed_upwards(tree, np.bincount(leaves, minlength=len(tree))).astype(np.int32)
    first = np.zeros(len(tree), dtype=np.int32)
    for inner in levels(tree):
        first[tree.left[inner]] = first[inner]
        first[tree.left[inner] + 1] = first[inner] + sizes[tree.left[inner]]
    order = np.argsort(first[leaves].astype(np.int64) * len(rows) + np.arange(len(rows)))
    rows, weights = (
        rows[order].astype(np.int32),
        weights[order].astype(np.int32 if weights.dtype.kind == "i" else np.float64),
    )
    return replace(tree, first=first, last=first + sizes, rows=rows, weights=weights)


def leaf_of_each_row(tree: Tree) -> np.ndarray:
    """The leaf that holds each entry of `tree.rows`."""
    leaves = np.flatnonzero(tree.kind == LEAF)
    leaves = leaves[np.argsort(tree.first[leaves], kind="stable")]
    return np.repeat(leaves, (tree.last - tree.first)[leaves])


def random_leaves(tree: Tree, X: np.ndarray, rng: np.random.Generator, start: np.ndarray | int = 0) -> np.ndarray:
    """Each row's leaf below `start`, where a hole goes to a random side in proportion to their weights."""
    nodes, totals = reached_nodes(tree, X, start), node_weights(tree)
    while len(stuck := np.flatnonzero(tree.kind[nodes] != LEAF)):
        left = tree.left[nodes[stuck]]
        goes_right = rng.random(len(stuck)) * (totals[left] + totals[left + 1]) >= totals[left]
        nodes[stuck] = reached_nodes(tree, X[stuck], left + goes_right)
    return nodes


def summed_from_leaves(tree: Tree) -> Tree:
    """The tree with the counts and moments that follow from those of its leaves."""
    counts, moments = summed_upwards(tree, tree.counts), tree.moments.copy()
    for inner in reversed(levels(tree) if tree.is_regression else []):
        left, right = moments[tree.left[inner]], moments[tree.left[inner] + 1]
        share, gap = counts[tree.left[inner] + 1, 0] / counts[inner, 0], right[:, 0] - left[:, 0]
        moments[inner] = left + share[:, None] * (right - left)
        moments[inner, 1] += share * (1 - share) * gap**2
    return replace(tree, counts=counts, moments=moments)


def recounted(tree: Tree, y: np.ndarray) -> Tree:
    """The tree with the counts and moments of the rows that it holds. Every leaf must hold some."""
    leaves, own, counts = leaf_of_each_row(tree), y[tree.rows], np.zeros_like(tree.counts)
    np.add.at(counts, (leaves, np.zeros_like(leaves) if tree.is_regression else own), tree.weights)
    moments = np.zeros_like(tree.moments)
    if tree.is_regression:
        shares = tree.weights / counts[leaves, 0]
        moments[:, 0] = np.bincount(leaves, shares * own, len(tree))
        moments[:, 1] = np.bincount(leaves, shares * (own - moments[leaves, 0]) ** 2, len(tree))
    return summed_from_leaves(replace(tree, counts=counts, moments=moments))
