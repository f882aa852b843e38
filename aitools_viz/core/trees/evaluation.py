"""How well trees do: a forest on the rows that each tree did not see, and a tree split by split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.memory import require_room
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.prediction import mean_predictions
from aitools_viz.core.trees.splits import split_at
from aitools_viz.core.trees.training import TrainingSet
from aitools_viz.core.trees.tree import BOTH_SIDES, Tree, node_predictions, node_weights, split_order


@dataclass(frozen=True, eq=False)
class OutOfBag:
    """Each training row as predicted by the trees that were grown without it."""

    predictions: np.ndarray
    """Rows by classes, or by one column of means. NaN for a row that is in every tree's sample."""
    scores: np.ndarray
    """The accuracy or RMSE of the first 1, 2, … trees, on the rows that any of them left out, or else NaN."""
    confusion: np.ndarray
    """Rows counted by true class (down) and predicted class (across). Empty for a numeric target."""


def out_of_bag(trees: Sequence[Tree], training: TrainingSet) -> OutOfBag:
    """Predict each row by the trees whose sample lacks it."""
    y, classes = training.y, trees[0].counts.shape[1]
    require_room(8 * classes * (3 * len(y) + classes), f"Scoring {classes:,} classes", "Use oob_score=False.")
    sums, voters = np.zeros((len(y), classes)), np.zeros(len(y))
    marks, scores = np.zeros(len(y)), np.full(len(trees), np.nan)
    for index, tree in enumerate(track(trees, "Scoring out of bag", len(trees))):
        rows = np.flatnonzero(np.bincount(tree.rows, minlength=len(y)) == 0)
        sums[rows] = updated = sums[rows] + mean_predictions([tree], training.X[rows])
        voters[rows] += 1
        marks[rows] = _marks(tree, updated / voters[rows, np.newaxis], y[rows])
        if scored := np.count_nonzero(voters):
            scores[index] = _score(tree, marks.sum() / scored)
    confusion = np.empty((0, 0), np.int64)
    if not trees[0].is_regression:
        pairs = (y * classes + sums.argmax(axis=1))[voters > 0]
        confusion = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
    return OutOfBag(sums / np.where(voters > 0, voters, np.nan)[:, np.newaxis], scores, confusion)


def _marks(tree: Tree, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's squared error, or 1 if its class is right."""
    return (predictions[:, 0] - y) ** 2 if tree.is_regression else (predictions.argmax(axis=1) == y).astype(float)


def _score(tree: Tree, mean_mark: Any) -> Any:
    return np.sqrt(np.maximum(mean_mark, 0)) if tree.is_regression else mean_mark


def explained_share(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    """R², which is NaN for fewer than two rows."""
    from sklearn.metrics import r2_score

    return float(r2_score(y, predicted, sample_weight=weights)) if len(y) > 1 else np.nan


def score_by_split(tree: Tree, schema: Schema, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The accuracy or RMSE on encoded rows and targets of the tree after 0, 1, 2, … of its splits."""
    shares, totals, order = node_predictions(tree), node_weights(tree), split_order(tree)
    sums = np.tile(shares[0], (len(X), 1))
    marks = _marks(tree, sums, y)
    changes = np.zeros(len(order) + 1)
    changes[0] = marks.sum()
    waiting = {0: (np.arange(len(X)), np.ones(len(X)))}
    for index, node in enumerate(track(order.tolist(), "Scoring each split", len(order)), start=1):
        if node not in waiting:
            continue
        rows, weights = waiting.pop(node)
        split, left = split_at(tree, schema, node), int(tree.left[node])
        assert split is not None
        values = X[rows, split.variable]
        both = totals[left] + totals[left + 1]
        is_divided = np.isnan(values) & (split.holes == BOTH_SIDES)
        to_left = weights * np.where(is_divided, totals[left] / both if both else 0.5, split.goes_left(values))
        # Taking the old share away first leaves exactly 0 in a row without holes, so its ties fall as in predict.
        updated = sums[rows] - weights[:, np.newaxis] * shares[node]
        for child, part in ((left, to_left), (left + 1, weights - to_left)):
            updated += part[:, np.newaxis] * shares[child]
            if tree.left[child] >= 0 and (arrives := part > 0).any():
                waiting[child] = rows[arrives], part[arrives]
        now = _marks(tree, updated, y[rows])
        changes[index] = (now - marks[rows]).sum()
        sums[rows], marks[rows] = updated, now
    return _score(tree, np.cumsum(changes) / (len(X) or np.nan))
