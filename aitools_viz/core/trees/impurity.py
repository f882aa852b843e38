"""The impurity of a node, and the importances that follow from it."""

from collections.abc import Sequence

import numpy as np

from aitools_viz.core.trees.tree import LEAF, Tree, node_weights


def impurity(counts: np.ndarray, criterion: str) -> np.ndarray:
    """The Gini index, the entropy in bits or the misclassification rate, over the last axis.

    >>> [float(impurity(np.array([2.0, 1, 1]), name)) for name in ("gini", "entropy", "misclassification")]
    [0.625, 1.5, 0.5]
    """
    totals = counts.sum(axis=-1, keepdims=True)
    shares = np.divide(counts, totals, out=np.zeros(counts.shape), where=totals > 0)
    if criterion == "gini":
        return (shares * (1 - shares)).sum(axis=-1)
    if criterion == "entropy":
        return (shares * np.log2(1 / np.where(shares > 0, shares, 1))).sum(axis=-1)
    return shares.sum(axis=-1) - shares.max(axis=-1)


def node_impurities(tree: Tree, criterion: str) -> np.ndarray:
    """That of each node's classes, or the variance of its target. A density tree has one class, and so none."""
    return tree.moments[:, 1] if tree.is_regression else impurity(tree.counts, criterion)


def importances(trees: Sequence[Tree], features: int, criterion: str) -> np.ndarray:
    """Each feature's share of the fall in impurity, averaged over the trees. All 0 where nothing falls."""
    total = np.zeros(features)
    for tree in trees:
        mass = node_weights(tree) * node_impurities(tree, criterion)
        inner = np.flatnonzero(tree.kind != LEAF)
        falls = mass[inner] - mass[tree.left[inner]] - mass[tree.left[inner] + 1]
        total += _shares(np.bincount(tree.variable[inner], np.where(falls > 1e-12 * mass[inner], falls, 0), features))
    return _shares(total)


def _shares(amounts: np.ndarray) -> np.ndarray:
    return amounts / amounts.sum() if amounts.any() else amounts
