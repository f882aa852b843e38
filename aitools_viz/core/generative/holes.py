"""One step of expectation–maximisation for a generative forest that is trained on a table with holes.

A tree sends a row with a hole to a random side, where the row's other cells then make a spike of density. That spike
would decide how the same row's holes are filled. So the holes are first estimated by trees that never saw the row,
and each row then shapes the leaf where it belongs. The splits, their weights and the class counts stay as grown.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aitools_viz.core.circuits.arrays import starts
from aitools_viz.core.circuits.engine import Engine
from aitools_viz.core.trees.prediction import reached_nodes
from aitools_viz.core.trees.tree import LEAF, Tree

FIRST_TREES = 48
"""How many trees make the estimates. A row is out of bag in about a third of them."""


def estimate_holes(engine: Engine, trees: Sequence[Tree], rows: np.ndarray) -> np.ndarray:
    """The rows, with each hole set to its mean or mode over the trees that were grown without the row, if any were."""
    is_unseen = np.ones((len(rows), len(trees)), bool)
    for index, tree in enumerate(trees):
        is_unseen[tree.rows, index] = False
    is_hole = np.isnan(rows) & ~np.isnan(rows).all(axis=0)
    chosen, estimates = np.flatnonzero(is_hole.any(axis=1) & is_unseen.any(axis=1)), rows.copy()
    leaf_means = engine.leaf_means

    def job(block: slice) -> None:
        own = chosen[block]
        expected = engine.expected(rows[own], is_unseen[own].astype(float), leaf_means, engine.workspace())
        estimates[own] = np.where(is_hole[own], expected, rows[own])

    engine.in_blocks(job, len(chosen), "Estimating the training holes", 512)
    return estimates


def regrouped(tree: Tree, estimates: np.ndarray) -> Tree:
    """The tree with each row in the leaf that its estimates lead to. Only the leaves' `first` and `last` are kept up.

    A row is left out where that leaf has none of its class, since a leaf's density stands for the leaf's classes.
    """
    leaves = np.flatnonzero(tree.kind == LEAF)
    leaves = leaves[np.argsort(tree.first[leaves], kind="stable")]
    reached = reached_nodes(tree, estimates[tree.rows, :-1])
    reached = np.where(tree.kind[reached] == LEAF, reached, np.repeat(leaves, (tree.last - tree.first)[leaves]))
    kept = np.flatnonzero(tree.counts[reached, estimates[tree.rows, -1].astype(int)])
    kept = kept[np.argsort(reached[kept], kind="stable")]
    ends = starts(np.bincount(reached[kept], minlength=len(tree))).astype(np.int32)
    return replace(tree, first=ends[:-1], last=ends[1:], rows=tree.rows[kept], weights=tree.weights[kept])
