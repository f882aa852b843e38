"""A tree's growth from its root to its end, with the user's own splits and prunings, seen at any step."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from aitools_viz.core.trees.estimators import SingleTree, criterion_of, fit_of, with_trees
from aitools_viz.core.trees.evaluation import score_by_split
from aitools_viz.core.trees.grower import Grower, ends_of_eras, steps_of_splits
from aitools_viz.core.trees.pruning import pruned_at
from aitools_viz.core.trees.steps import Candidates, Step
from aitools_viz.core.trees.tree import Tree, after_splits, split_order
from aitools_viz.core.trees.validation import pruning_at
from aitools_viz.labs.tree.edits import Edit, make_edits


@dataclass(frozen=True, eq=False)
class Era:
    """The steps up to `end`, among which only the first removes nodes. `tree` is what they lead to."""

    end: int
    tree: Tree
    split_steps: np.ndarray
    """The step that makes each of its splits."""


@dataclass(frozen=True, eq=False)
class Frame:
    """The tree after some steps. `outline` is what it will grow into, so that its nodes can stay where they are."""

    model: SingleTree
    todo: Sequence[int]
    node: int
    """The node that the last step handled."""
    record: Step | None
    outline: Tree
    grower: Grower | None = None

    @property
    def tree(self) -> Tree:
        return fit_of(self.model).tree

    def candidates(self, node: int) -> list[Candidates]:
        return [] if self.grower is None else self.grower.candidates(node)


def record_of(grower: Grower, node: int) -> Step | None:
    """The step that split a node of the grower's present tree, or None for a leaf."""
    left = fit_of(grower.model).tree.left[node]
    return None if left < 0 else grower.history[steps_of_splits(grower)[left // 2] - 1]


class LiveGrowth:
    """From a grower that has the training rows, and that becomes this object's own."""

    def __init__(self, grower: Grower, edits: Sequence[Edit]) -> None:
        self.made, self.refused = make_edits(grower, edits)
        self.finished, self._grower = grower.finish(), grower
        self.last = len(grower.history)
        ends = [self._at(end) for end in ends_of_eras(grower)]
        self.eras = [Era(len(own.history), fit_of(own.model).tree, steps_of_splits(own)) for own in ends]

    def pruned(self, alpha: float) -> "LiveGrowth":
        """With the steps of pruning at α after its own."""
        longer = LiveGrowth(pruning_at(self._grower, alpha), ())
        longer.made, longer.refused = self.made, self.refused
        return longer

    def frame(self, step: int) -> Frame:
        grower = self._at(step)
        record, outline = grower.history[-1] if step else None, next(era.tree for era in self.eras if step <= era.end)
        return Frame(grower.model, grower.todo, record.node if record else 0, record, outline, grower)

    def scores(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The steps at which the tree changes, and its accuracy or RMSE on encoded rows at the start and after each."""
        steps, values, start = [], [], 0
        for era in self.eras:
            own = np.union1d([start], era.split_steps[era.split_steps >= start])
            curve = score_by_split(era.tree, fit_of(self.finished).schema, X, y)
            steps.append(own)
            values.append(curve[np.sort(era.split_steps).searchsorted(own, "right")])
            start = era.end + 1
        return np.concatenate(steps)[1:], np.concatenate(values)

    def _at(self, step: int) -> Grower:
        """Going back changes only the copy."""
        grower = copy(self._grower)
        grower.seek(step)
        return grower


class ReplayedGrowth:
    """From a tree without its rows: a step for each split."""

    def __init__(self, model: SingleTree) -> None:
        self.finished, self._order = model, split_order(fit_of(model).tree)
        self.last = len(self._order)

    def pruned(self, alpha: float) -> "ReplayedGrowth":
        fit = fit_of(model := self.finished)
        tree = pruned_at(fit.tree, criterion_of(model), alpha, fit.schema.sizes)
        return ReplayedGrowth(with_trees(model, [tree]).set_params(ccp_alpha=alpha))

    def frame(self, step: int) -> Frame:
        final = fit_of(self.finished).tree
        model = with_trees(self.finished, [after_splits(final, step)])
        todo = [node for node in self._order[step:].tolist() if node <= 2 * step]
        return Frame(model, todo, int(self._order[step - 1]) if step else 0, None, final)
