"""A tree's growth from its root to its end, with the user's own splits and prunings, seen at any step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.trees.estimators import DecisionTree, fit_of, with_trees
from aitools_viz.core.trees.grower import Grower, steps_of_splits
from aitools_viz.core.trees.splits import Split
from aitools_viz.core.trees.steps import Candidates, Step
from aitools_viz.core.trees.tree import SINGLE, THRESHOLD, Tree, after_splits, split_order

Edit = list[Any]
"""[the steps before it, its node], and for a forced split also its kind, variable, value and codes."""


def split_of(edit: Edit) -> Split | None:
    return Split(edit[2], edit[3], edit[4], tuple(edit[5])) if len(edit) > 2 else None


def split_argument(split: Split, schema: Schema) -> tuple[Any, Any]:
    """A split as the user would give it to `Grower.step`."""
    variable = schema[split.variable]
    if isinstance(variable, ContinuousVariable):
        assert split.kind == THRESHOLD
        return variable.name, variable.text(
            split.value
        ) if variable.is_date or variable.calendar or variable.origin else split.value
    labels = variable.labels
    return variable.name, labels[int(split.value)] if split.kind == SINGLE else [labels[code] for code in split.codes]


@dataclass(frozen=True, eq=False)
class Frame:
    """The tree after some steps. `outline` is what it will grow into, so that its nodes can stay where they are."""

    model: DecisionTree
    todo: Sequence[int]
    node: int
    """The node that the last step handled."""
    record: Step | None
    outline: Tree
    split_steps: np.ndarray
    """The step that makes each split of `outline`."""

    @property
    def tree(self) -> Tree:
        return fit_of(self.model).tree


class LiveGrowth:
    """From a grower that has the training rows, and that becomes this object's own."""

    def __init__(self, grower: Grower, edits: Sequence[Edit]) -> None:
        for edit in edits:
            grower.seek(edit[0])
            split = split_of(edit)
            if split is None:
                grower.prune(edit[1])
            else:
                grower.step(edit[1], split)
        self._grower = grower
        self._final, self._split_steps = fit_of(grower.finish()).tree, steps_of_splits(grower)
        self.last = len(grower.history)

    def frame(self, step: int) -> Frame:
        grower = self._grower
        grower.seek(step)
        record, model = grower.history[-1] if step else None, grower.model
        tree = fit_of(model).tree
        so_far = after_splits(self._final, len(tree) // 2)
        # Before an edit that removed nodes, the tree was on its way to another end.
        is_on_course = all(
            np.array_equal(getattr(tree, name), getattr(so_far, name)) for name in ("left", "variable", "counts")
        )
        outline = (self._final, self._split_steps) if is_on_course else (tree, steps_of_splits(grower))
        return Frame(model, grower.todo, record.node if record else 0, record, *outline)

    def candidates(self, step: int, node: int) -> list[Candidates]:
        self._grower.seek(step)
        return self._grower.candidates(node)


class ReplayedGrowth:
    """From a tree without its rows: a step for each split."""

    def __init__(self, model: DecisionTree) -> None:
        self._model, self._order = model, split_order(fit_of(model).tree)
        self.last = len(self._order)

    def frame(self, step: int) -> Frame:
        final = fit_of(self._model).tree
        model = with_trees(self._model, [after_splits(final, step)])
        todo = [node for node in self._order[step:].tolist() if node <= 2 * step]
        return Frame(model, todo, int(self._order[step - 1]) if step else 0, None, final, np.arange(1, self.last + 1))

    def candidates(self, step: int, node: int) -> list[Candidates]:
        return []
