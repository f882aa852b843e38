"""One target predicted by a blend: linear models, a forest that reads their predictions, and a forest on the holes.

The weights come from predictions for rows that each member did not learn from.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats
from scipy.optimize import nnls

from aitools_viz.core.data.associations import MOST_TERMS, common_labels, indicators
from aitools_viz.core.filling.features import Features
from aitools_viz.core.filling.growing import plan_for
from aitools_viz.core.filling.linear import predicted, ridge, steady_ridge
from aitools_viz.core.trees.forest import Plan
from aitools_viz.core.trees.prediction import mean_predictions, reached_nodes
from aitools_viz.core.trees.targets import normal_scores
from aitools_viz.core.trees.tree import Tree, node_weights, without_rows

MOST_SHARED_LABELS = 32
"""With more labels, a leaf keeps only its commonest, and the trees vote."""
MOST_ROWS_A_TREE = 20_000
SHARE_A_TREE = 0.632
_ROWS_TO_WEIGH = 4000
_LEAST_WEIGHT = 0.03
CURVE = np.linspace(-3, 3, 25)


@dataclass(frozen=True, eq=False)
class Blend:
    """Predicts a number from 0 to 1, or the shares of some labels."""

    centre: np.ndarray
    """The mean, or the labels' shares."""
    slopes: np.ndarray
    """For a number and for its normal score, or for the common labels."""
    curve: np.ndarray
    """The number at evenly spaced scores. Labels have none."""
    forests: tuple[tuple[Tree, ...], ...]
    """The one that reads the linear predictions, and the one on the holes. One of no weight has no trees."""
    weights: np.ndarray
    """Of the two linear members and the two forests."""

    @property
    def classes(self) -> int:
        return 0 if len(self.curve) else len(self.centre)

    def predict(self, features: Features) -> np.ndarray:
        """The number, or the likeliest label's code."""
        lines = predicted(features.linear, self.slopes)
        if self.classes > MOST_SHARED_LABELS and (trees := self.forests[0]):
            X = _beside(features, lines)[0][0]
            return stats.mode([tree.moments[reached_nodes(tree, X), 0] for tree in trees]).mode
        members = self._linear(lines) + [
            mean_predictions(trees, X) if trees else self.centre
            for trees, (X, _) in zip(self.forests, _beside(features, lines), strict=True)
        ]
        gaps = np.zeros((len(lines), len(self.centre)))
        for weight, member in zip(self.weights, members, strict=True):
            gaps += weight * (member - self.centre)
        return (self.centre + gaps).round(9).argmax(axis=1) if self.classes else self.centre + gaps[:, 0]

    def _linear(self, lines: np.ndarray) -> list[np.ndarray]:
        if not self.classes:
            return [lines[:, :1].clip(0, 1), np.interp(lines[:, 1:], CURVE, self.curve)]
        shares = np.tile(self.centre, (len(lines), 1))
        shares[:, np.argsort(-self.centre, kind="stable")[:MOST_TERMS]] = lines
        # Straight lines understate a clear case, which squares make up for.
        sharp = shares.clip(1e-6) ** 2
        return [shares, sharp / sharp.sum(axis=1, keepdims=True)]


def _beside(features: Features, lines: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """What each forest splits on, and those columns' numbers of labels."""
    sizes = np.append(features.sizes, np.zeros(lines.shape[1], np.int64))
    return [(np.hstack([features.filled, lines.round(7)]), sizes), (features.holed, features.sizes)]


def blend_for(features: Features, y: np.ndarray, classes: int, trees: int, seed: int) -> Blend:
    """y has codes of `classes` labels, or without any, numbers from 0 to 1."""
    if classes:
        centre, curve = np.bincount(y.astype(np.int64), minlength=classes) / len(y), np.empty(0)
        targets = indicators(y, common_labels(y, classes))
        (slopes, lines), trust = ridge(features.linear, targets), np.ones(len(y))
        if classes > MOST_SHARED_LABELS:
            # Lines for a few of so many labels would only distract the trees.
            slopes, lines = 0 * slopes, 0 * lines
    else:
        centre, curve = y.mean(keepdims=True), np.quantile(y, stats.norm.cdf(CURVE))
        targets = np.column_stack([y, normal_scores(y)])
        slopes, lines, trust = steady_ridge(features.linear, targets, np.isnan(features.holed))
    bare = Blend(centre, slopes, curve, ((), ()), np.zeros(4))
    if not features.filled.shape[1] or np.ptp(y) == 0:
        return bare
    share, plans = min(SHARE_A_TREE, MOST_ROWS_A_TREE / len(y)), []
    for k, ((X, sizes), leaf) in enumerate(zip(_beside(features, lines), (3, 2), strict=True)):
        # A label may be rare, and still follow from another column.
        leaf = (1 if classes else 2) if len(y) < 30 or classes > MOST_SHARED_LABELS else leaf
        tried = max(round(X.shape[1] / 3), min(X.shape[1], 2))
        plans.append((X, plan_for(X, sizes, y, classes, share=share, leaf=leaf, tried=tried, seed=seed + k)))
    if classes > MOST_SHARED_LABELS:
        return replace(bare, forests=(tuple(_voter(plans[0][1].tree(index)) for index in range(trees)), ()))
    forests, unseen = zip(*(_forest(plan, X, trees, centre) for X, plan in plans), strict=True)
    truth = indicators(y[:_ROWS_TO_WEIGH], np.arange(classes)) if classes else y[:_ROWS_TO_WEIGH, None]
    roots = np.sqrt(trust[:_ROWS_TO_WEIGH, None])
    members = [(roots * (own - centre)).ravel() for own in (*bare._linear(lines[:_ROWS_TO_WEIGH]), *unseen)]
    weights = _weights(np.column_stack(members), (roots * (truth - centre)).ravel())
    kept = tuple(own if weight else () for own, weight in zip(forests, weights[2:], strict=True))
    return replace(bare, forests=kept, weights=weights)


def _forest(plan: Plan, X: np.ndarray, count: int, centre: np.ndarray) -> tuple[tuple[Tree, ...], np.ndarray]:
    """The trees, and their out-of-bag predictions for the first rows."""
    X, trees = X[:_ROWS_TO_WEIGH], []
    sums, votes = np.zeros((len(X), len(centre))), np.zeros((len(X), 1))
    for index in range(count):
        tree, is_unseen = plan.tree(index), np.ones(len(X), bool)
        is_unseen[tree.rows[tree.rows < len(X)]] = False
        sums[is_unseen] += mean_predictions([tree], X[is_unseen])
        votes[is_unseen] += 1
        trees.append(without_rows(tree))
    return tuple(trees), np.where(votes > 0, sums / np.maximum(votes, 1), centre)


def _voter(tree: Tree) -> Tree:
    """As a regression tree whose means are its nodes' commonest codes."""
    moments = np.column_stack([tree.counts.argmax(axis=1), np.zeros(len(tree))])
    return without_rows(replace(tree, counts=node_weights(tree)[:, None], moments=moments))


def _weights(members: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Least squares without negative weights. Where few rows leave them in doubt, they lean towards equal ones."""
    doubt = 3 * np.sqrt(np.mean((truth - members @ nnls(members, truth)[0]) ** 2)) + 1e-12
    count = members.shape[1]
    weights = nnls(np.vstack([members, doubt * np.eye(count)]), np.append(truth, [doubt / count] * count))[0]
    kept = np.where(weights < _LEAST_WEIGHT, 0, weights)
    return kept * weights.sum() / (kept.sum() or 1)
