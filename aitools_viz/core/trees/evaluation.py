"""How well trees do: a forest on the rows that each tree did not see, and a tree split by split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.memory import require_room
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.prediction import mean_shares
from aitools_viz.core.trees.splits import split_at
from aitools_viz.core.trees.training import TrainingSet
from aitools_viz.core.trees.tree import Tree, class_shares, node_weights, split_order


@dataclass(frozen=True, eq=False)
class OutOfBag:
    """Each training row as classified by the trees that were grown without it."""

    shares: np.ndarray
    """Rows by classes, and NaN for a row that is in every tree's sample."""
    accuracies: np.ndarray
    """The accuracy of the first 1, 2, … trees, on the rows that any of them left out. NaN while there are none."""
    confusion: np.ndarray
    """Rows counted by true class (down) and predicted class (across)."""


def out_of_bag(trees: Sequence[Tree], training: TrainingSet) -> OutOfBag:
    """Classify each row by the trees whose sample lacks it."""
    y, classes = training.y, trees[0].counts.shape[1]
    require_room(8 * classes * (3 * len(y) + classes), f"Scoring {classes:,} classes", "Use oob_score=False.")
    sums, voters = np.zeros((len(y), classes)), np.zeros(len(y))
    predicted, accuracies = np.full(len(y), -1), np.full(len(trees), np.nan)
    for index, tree in enumerate(track(trees, "Scoring out of bag", len(trees))):
        rows = np.flatnonzero(np.bincount(tree.rows, minlength=len(y)) == 0)
        sums[rows] = updated = sums[rows] + mean_shares([tree], training.X[rows])
        voters[rows] += 1
        predicted[rows] = updated.argmax(axis=1)
        if scored := np.count_nonzero(voters):
            accuracies[index] = np.count_nonzero(predicted == y) / scored
    confusion = np.bincount((y * classes + predicted)[voters > 0], minlength=classes**2).reshape(classes, classes)
    return OutOfBag(sums / np.where(voters > 0, voters, np.nan)[:, np.newaxis], accuracies, confusion)


def accuracy_by_split(tree: Tree, schema: Schema, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The accuracy on encoded rows and class codes of the tree after 0, 1, 2, … of its splits."""
    shares, totals, order = class_shares(tree), node_weights(tree), split_order(tree)
    sums = np.tile(shares[0], (len(X), 1))
    is_right = sums.argmax(axis=1) == y
    changes = np.zeros(len(order) + 1)
    changes[0] = np.count_nonzero(is_right)
    waiting = {0: (np.arange(len(X)), np.ones(len(X)))}
    for index, node in enumerate(track(order.tolist(), "Scoring each split", len(order)), start=1):
        if node not in waiting:
            continue
        rows, weights = waiting.pop(node)
        split, left = split_at(tree, schema, node), int(tree.left[node])
        assert split is not None
        values = X[rows, split.variable]
        both = totals[left] + totals[left + 1]
        to_left = weights * np.where(np.isnan(values), totals[left] / both if both else 0.5, split.goes_left(values))
        # Taking the old share away first leaves exactly 0 in a row without holes, so its ties fall as in predict.
        updated = sums[rows] - weights[:, np.newaxis] * shares[node]
        for child, part in ((left, to_left), (left + 1, weights - to_left)):
            updated += part[:, np.newaxis] * shares[child]
            if tree.left[child] >= 0 and (arrives := part > 0).any():
                waiting[child] = rows[arrives], part[arrives]
        now_right = updated.argmax(axis=1) == y[rows]
        changes[index] = np.count_nonzero(now_right) - np.count_nonzero(is_right[rows])
        sums[rows], is_right[rows] = updated, now_right
    return np.cumsum(changes) / (len(X) or np.nan)
