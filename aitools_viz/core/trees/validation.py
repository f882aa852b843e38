"""Choosing how far to prune: the trees that rising α leaves, and their errors under cross-validation.

Breiman, Friedman, Olshen and Stone (1984), sections 3.3 and 3.4.
"""

import math
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.estimators import SingleTree, criterion_of, fit_of, plan_of
from aitools_viz.core.trees.evaluation import score_by_split
from aitools_viz.core.trees.grower import Grower
from aitools_viz.core.trees.impurity import node_impurities
from aitools_viz.core.trees.pruning import weakest_links
from aitools_viz.core.trees.training import TrainingSet
from aitools_viz.core.trees.tree import LEAF, Tree, levels, node_weights, of_nodes, parents, summed_upwards

FOLDS = 10
_SAME = 1e-9
"""Links whose α differ by a smaller share than this go together."""


@dataclass(frozen=True, eq=False)
class Stages:
    """Stage 0 is the whole tree. Each later one has lost all the weakest links of the last, down to the bare root."""

    tree: Tree
    costs: np.ndarray
    """Each node's impurity, times its share of the rows."""
    starts: np.ndarray
    """The least α of each stage. Links that save nothing go at any α above 0."""
    leaves: np.ndarray
    closed_at: np.ndarray
    """For each node, the first stage in which it is no split."""

    @classmethod
    def of(cls, tree: Tree, criterion: str) -> "Stages":
        links, weights = weakest_links(tree, criterion), node_weights(tree)
        costs = weights / weights[0] * node_impurities(tree, criterion)
        alphas = np.where(links.alphas > 1e-13 * costs[0], links.alphas, 0.0)
        is_new = np.diff(alphas, prepend=-1.0) > _SAME * alphas
        closed_at = np.where(tree.kind == LEAF, 0, is_new.sum())
        closed_at[links.nodes] = np.cumsum(is_new)
        above = parents(tree)
        for inner in levels(tree)[1:]:
            closed_at[inner] = np.minimum(closed_at[inner], closed_at[above[inner]])
        leaves = links.leaves[np.append(is_new, True)]
        return cls(tree, costs, np.append(0.0, alphas[is_new]), leaves, closed_at)

    @property
    def last(self) -> int:
        return len(self.starts) - 1

    def at(self, alphas: np.ndarray | float) -> np.ndarray:
        """The stage that each α leaves."""
        return np.searchsorted(self.starts[1:], np.multiply(alphas, 1 + _SAME), "right") * np.greater(alphas, 0)

    def alphas(self) -> np.ndarray:
        """For each stage, an α of few digits near the geometric middle of those that leave it."""
        ends = [*self.starts[1:].tolist(), 4 * float(self.starts[-1]) or 0.01]
        return np.array([0.0, *(_between(low or high / 100, high) for low, high in pairwise(ends))])

    def below(self, stage: int) -> tuple[np.ndarray, np.ndarray]:
        """For each node of a stage's tree, the cost and the number of the leaves that it has then."""
        is_end = (self.closed_at <= stage) & np.append(True, self.closed_at[parents(self.tree)[1:]] > stage)
        cut = replace(self.tree, kind=np.where(self.closed_at > stage, self.tree.kind, LEAF))
        return summed_upwards(cut, self.costs * is_end), summed_upwards(cut, is_end.astype(np.int64))

    def errors(self, schema: Schema, rows: TrainingSet, chosen: np.ndarray) -> np.ndarray:
        """Each stage's mean squared error, or share of wrong classes, on the chosen rows by their weights."""
        # Backwards, pruning is growing: the splits that last longest are made first.
        splits = np.flatnonzero(self.closed_at)
        splits = splits[np.argsort(-self.closed_at[splits], kind="stable")]
        nodes, left = np.append(0, self.tree.left[splits, None] + [0, 1]), np.full(len(self.tree), -1)
        left[splits] = 2 * np.arange(len(splits)) + 1
        tree = of_nodes(self.tree, nodes, left[nodes], schema.sizes)
        weights, total = np.ones(len(chosen)) if rows.weights is None else rows.weights[chosen], np.zeros(self.last + 1)
        for weight in np.unique(weights):
            own = chosen[weights == weight]
            scores = score_by_split(tree, schema, rows.X[own], rows.y[own])[self.leaves - 1]
            total += weight * len(own) * (scores**2 if tree.is_regression else 1 - scores)
        return total / weights.sum()


@dataclass(frozen=True, eq=False)
class Validation:
    """By stage. An error is a mean square, or a share of wrong classes."""

    training: np.ndarray
    by_fold: np.ndarray
    """Folds by stages."""

    @property
    def errors(self) -> np.ndarray:
        return self.by_fold.mean(axis=0)

    @property
    def standard_errors(self) -> np.ndarray:
        return self.by_fold.std(axis=0, ddof=1) / math.sqrt(len(self.by_fold))

    @property
    def best(self) -> int:
        """The smallest tree of those with the least error."""
        return self._smallest_within(self.errors.min())

    @property
    def limit(self) -> float:
        return float(self.errors[self.best] + self.standard_errors[self.best])

    @property
    def choice(self) -> int:
        """The smallest tree whose error is within one standard error of the least."""
        return self._smallest_within(self.limit)

    def _smallest_within(self, limit: float) -> int:
        return int(np.flatnonzero(self.errors <= limit + _SAME * self.errors.max())[-1])


def folds_of(model: SingleTree) -> np.ndarray:
    """Each training row's fold. Every fold gets its share of each class."""
    fit = fit_of(model)
    assert fit.training is not None
    order = np.random.default_rng(fit.seed).permutation(len(y := fit.training.y))
    order = order[np.argsort(y[order], kind="stable")] if fit.classes else order
    return np.argsort(order) % FOLDS


def cross_validated(model: SingleTree, stages: Stages) -> Validation:
    """Grow a tree by the model's settings without each fold, prune it at each stage's α, and score it on that fold."""
    fit, plan, folds = fit_of(model), plan_of(model), folds_of(model)
    rows, alphas, by_fold = fit.training, np.maximum(stages.alphas(), plan.ccp_alpha), []
    assert rows is not None
    if len(folds) < 2:
        raise ValueError("Cross-validation needs at least two rows.")
    for fold in track(range(folds.max() + 1), "Cross-validating", int(folds.max()) + 1):
        weights = (folds != fold) * (1 if plan.weights is None else plan.weights)
        own = Stages.of(replace(plan, weights=weights).plant(0).whole(), criterion_of(model))
        by_fold.append(own.errors(fit.schema, rows, np.flatnonzero(folds == fold))[own.at(alphas)])
    return Validation(stages.errors(fit.schema, rows, np.arange(len(folds))), np.array(by_fold))


def pruning_at(grower: Grower, alpha: float) -> Grower:
    """A copy of a finished grower that `finish` prunes at α, without growing its tree again."""
    twin = copy(grower)
    twin._prepared = copy(grower._prepared).set_params(ccp_alpha=alpha)
    return twin


def _between(low: float, high: float) -> float:
    """
    >>> _between(10, 1000), _between(0.01231, 0.01249)
    (100.0, 0.0124)
    """
    middle = math.sqrt(low) * math.sqrt(high)
    short = (float(f"{middle:.{digits}g}") for digits in range(2, 16))
    return next((alpha for alpha in short if low * (1 + _SAME) < alpha < high * (1 - 2 * _SAME)), middle)
