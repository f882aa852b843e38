"""One step of expectation–maximisation for a generative forest that is trained on a table with holes.

A tree sends a row with a hole to a random side, where the row's other cells then make a spike of density. That spike
would decide how the same row's holes are filled. So the holes are first estimated by trees that never saw the row,
and each row then shapes the leaf where it belongs. The splits, their weights and the class counts stay as grown.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aitools_viz.core.circuits.arrays import starts
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.generative.evaluator import Evaluator
from aitools_viz.core.generative.joint import Joint
from aitools_viz.core.trees.placing import leaf_of_each_row
from aitools_viz.core.trees.prediction import reached_nodes
from aitools_viz.core.trees.tree import LEAF, Tree

FIRST_TREES = 48
"""How many trees make the estimates. A row is out of bag in about a third of them."""


def out_of_bag(trees: Sequence[Tree], count: int) -> np.ndarray:
    """Training rows by trees: whether the tree was grown without the row."""
    is_unseen = np.ones((count, len(trees)), bool)
    for index, tree in enumerate(trees):
        is_unseen[tree.rows, index] = False
    return is_unseen


def estimate_holes(joint: Joint, rows: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The rows with each hole set to its mean or mode over the trees that were grown without the row, if any were.

    The means are taken on the scales, and are also given as scores.
    """
    is_unseen = out_of_bag(joint.trees, len(rows))
    is_hole = np.isnan(rows) & ~np.isnan(rows).all(axis=0) & is_unseen.any(axis=1, keepdims=True)
    chosen, positions = np.flatnonzero(is_hole.any(axis=1)), np.flatnonzero(is_hole.any(axis=0)).tolist()
    estimates, scores, evaluator = rows.copy(), np.full(rows.shape, np.nan), Evaluator(joint, n_jobs)
    if not positions:
        return estimates, scores
    blocks = [
        evaluator.pieces(j).moments()[0][:, None] if joint.schema.is_number[j] else evaluator.summaries(j)
        for j in positions
    ]
    means = evaluator.means(
        rows[chosen], np.hstack(blocks), "Estimating the training holes", is_unseen[chosen], may_stop=True
    )
    for j, own in zip(positions, np.split(means, np.cumsum([b.shape[1] for b in blocks])[:-1], axis=1), strict=True):
        variable, own = joint.schema[j], own[is_hole[chosen, j]]
        if isinstance(variable, ContinuousVariable):
            scores[is_hole[:, j], j], estimates[is_hole[:, j], j] = own[:, 0], variable.scale.value(own[:, 0])
        else:
            estimates[is_hole[:, j], j] = own.argmax(axis=1)
    return estimates, scores


def regrouped(joint: Joint, tree: Tree, estimates: np.ndarray) -> Tree:
    """The tree with each row in the leaf that its estimates lead to. Only the leaves' `first` and `last` are kept up.

    A row is left out where that leaf has none of its class, since a leaf's density stands for the leaf's classes.
    """
    rows = estimates[tree.rows]
    reached = reached_nodes(tree, rows[:, joint.columns])
    reached = np.where(tree.kind[reached] == LEAF, reached, leaf_of_each_row(tree))
    kept = np.flatnonzero(tree.counts[reached, 0 if joint.classes is None else rows[:, joint.classes].astype(int)])
    kept = kept[np.argsort(reached[kept], kind="stable")]
    ends = starts(np.bincount(reached[kept], minlength=len(tree))).astype(np.int32)
    return replace(tree, first=ends[:-1], last=ends[1:], rows=tree.rows[kept], weights=tree.weights[kept])
