"""Algorithm 2 one step at a time, on the kernels that `fit` runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pandas.api import types

from aitools_viz.core.checks import whole_number
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.classifiers import DecisionTree
from aitools_viz.core.trees.estimators import (
    SingleTree,
    TreeModel,
    as_single_tree,
    criterion_of,
    fit_of,
    plan_of,
    prepare,
    with_trees,
)
from aitools_viz.core.trees.growth import Growth
from aitools_viz.core.trees.kernels.records import TODO
from aitools_viz.core.trees.pruning import closed_at, weakest_links
from aitools_viz.core.trees.regressors import DecisionTreeRegressor
from aitools_viz.core.trees.splits import Split, make_split, split_at
from aitools_viz.core.trees.steps import Candidates, Step, describe, split_in, weigh
from aitools_viz.core.trees.tree import BOTH_SIDES, LEAF, THRESHOLD, Tree, same_splits, split_order

Era = tuple[int, Growth]
"""A run of steps that removes no node after its first: that step's index, and the tree after the last."""


class History(Sequence[Step]):
    """The steps so far. Each is worked out when it is asked for."""

    def __init__(self, eras: list[Era], length: int, schema: Schema):
        self._eras, self._length, self._schema = list(eras), length, schema

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self._length)[index]
        if isinstance(chosen, range):
            return [self[i] for i in chosen]
        growth = _era_of(self._eras, chosen)[1]
        nodes = growth.nodes[: growth.size]
        node = np.argmax((nodes["step"] == chosen) & (nodes["status"] != TODO))
        return describe(growth, self._schema, int(node))

    def __repr__(self) -> str:
        return f"History(steps={self._length})"


def _era_of(eras: list[Era], step: int) -> Era:
    return next((era for era in reversed(eras) if era[0] <= step), eras[0])


class Grower:
    """A decision tree that grows a node at a time. Make one with `grow_tree`."""

    def __init__(self, prepared: SingleTree, root: Growth):
        self._prepared, self._schema = prepared, fit_of(prepared).schema
        self._eras: list[Era] = [(0, root)]
        self._now = root
        self._tree: Tree | None = None

    @property
    def todo(self) -> list[int]:
        """The nodes that wait for their turn, the next one first."""
        return np.flatnonzero(self._now.nodes["status"][: self._now.size] == TODO).tolist()

    @property
    def history(self) -> History:
        """The steps that led to the present tree, forced splits and prunings included."""
        return History(self._eras, self._now.steps, self._schema)

    @property
    def model(self) -> Any:
        """The present tree as a fitted model. Later steps do not change it."""
        return with_trees(self._prepared, [self._frozen()])

    def step(self, node: int | None = None, split: Split | tuple[Any, Any] | None = None) -> Step | None:
        """Handle the next waiting node, or `node`. Returns what happened, or None if nothing is left to do.

        When no node waits, a step prunes the weakest link, if `ccp_alpha` says so.
        `split` forces a split, whatever the stop rules say: a candidate's, or a variable's name with a threshold, a
        label, a list of labels, or None for its holes. A third item, "left" or "right", is the side for holes. A node
        that was handled before loses what was below it, and later ids close up.
        """
        if node is None:
            if not (waiting := self.todo):
                if split is not None:
                    raise ValueError("The tree is finished, so say which node to split: step(node, split).")
                if not len(self._too_weak()):
                    return None
                return self.prune(int(weakest_links(self._frozen(), criterion_of(self._prepared)).nodes[0]))
            node = waiting[0]
        node = self._checked(node)
        forced = None if split is None else self._checked_split(node, split)
        growth = self._open(node)
        if forced is None:
            next(growth.chunks(node, growth.steps + 1))
        else:
            growth.force(node, forced)
        return describe(growth, self._schema, node)

    def prune(self, node: int) -> Step:
        """Make a node a leaf for good. What was below it goes, and later ids close up."""
        node = self._checked(node)
        self._open(node).prune(node)
        return self.history[-1]

    def undo(self) -> Step | None:
        """Take back the last step, forced split or pruning, and return it. Returns None at the start."""
        if self._now.steps == 0:
            return None
        undone = self.history[-1]
        self.seek(self._now.steps - 1)
        self._forget_later_steps()
        return undone

    def finish(self) -> Any:
        """Handle all waiting nodes, prune as far as `ccp_alpha` says, and return the model."""
        self._forget_later_steps()
        self._now.run()
        if len(closed := self._too_weak()):
            self._now, self._tree = self._now.reopened(np.isin(np.arange(self._now.size), closed)), None
            self._eras.append((self._now.steps, self._now))
            for node in self.todo:
                self._now.prune(node)
        return self.model

    def seek(self, steps: int) -> None:
        """Go to the tree as it stands after this many steps, growing it if need be, but no further than its end.

        Going back keeps the later steps, forced ones too, so that `seek` can return to them until the tree is changed.
        """
        steps = whole_number("steps", steps, least=0)
        growth = _era_of(self._eras, steps - 1)[1]
        self._now, self._tree = growth.until(steps) if steps < growth.steps else growth, None
        if steps > growth.steps:
            growth.run(last_step=steps)
            while self._now.steps < steps and len(self._too_weak()):
                self.step()

    def candidates(self, node: int) -> list[Candidates]:
        """For each variable, in order, the splits weighed at a node and their gains."""
        return weigh(self._now, self._checked(node))

    def __repr__(self) -> str:
        return f"Grower(steps={self._now.steps}, nodes={self._now.size}, waiting={len(self.todo)})"

    def _too_weak(self) -> np.ndarray:
        if not (alpha := getattr(self._prepared, "ccp_alpha", 0)):
            return np.empty(0, np.int64)
        return closed_at(self._frozen(), criterion_of(self._prepared), alpha)

    def _forget_later_steps(self) -> None:
        first = _era_of(self._eras, self._now.steps - 1)[0]
        self._eras = [*(era for era in self._eras if era[0] < first), (first, self._now)]
        self._tree = None

    def _open(self, node: int) -> Growth:
        """The tree to take the next step on, with `node` waiting."""
        self._forget_later_steps()
        if self._now.nodes["status"][node] != TODO:
            self._now = self._now.reopened(np.arange(self._now.size) == node)
            self._eras.append((self._now.steps, self._now))
        return self._now

    def _checked(self, node: Any) -> int:
        if not types.is_integer(node) or not 0 <= node < self._now.size:
            raise ValueError(f"There is no node {node!r}. The tree has the nodes 0 to {self._now.size - 1}.")
        return int(node)

    def _frozen(self) -> Tree:
        if self._tree is None:
            self._tree = self._now.freeze()
        return self._tree

    def _checked_split(self, node: int, split: Any) -> Split:
        schema = self._schema
        if isinstance(split, tuple | list) and len(split) in (2, 3):
            split = make_split(schema, *split)
        is_split = isinstance(split, Split) and 0 <= split.variable < len(schema)
        if not is_split or (split.kind == THRESHOLD) != (schema.sizes[split.variable] == 0):
            raise ValueError(
                f"{split!r} is not a split of this table. Give a candidate's split, or a variable's name with a "
                "threshold, a label or a list of labels, such as ('age', 40)."
            )
        values = self._now.values_in(node, split.variable)
        goes_left = split.goes_left(values[~np.isnan(values) | (split.holes != BOTH_SIDES)])
        if goes_left.all() or not goes_left.any():
            raise ValueError(
                f"{schema[split.variable].name} {split.texts(schema)[0]} leaves one side of node {node} without rows. "
                f"Choose one of candidates({node})."
            )
        return split


def grow_tree(X: Any, y: Any, *, sample_weight: Any = None, **parameters: Any) -> Grower:
    """Start a tree that grows step by step, with the parameters of `DecisionTree`.

    With `criterion="squared_error"` it is a `DecisionTreeRegressor`. Stepping to the end gives the tree that `fit`
    grows with the same `random_state`.

    >>> grower = grow_tree([[1.5], [2.5], [3.5], [4.5]], ["a", "a", "b", "b"])
    >>> step = grower.step()
    >>> step.condition, step.gain, grower.todo
    ('x0 < 3.5', 0.5, [1, 2])
    >>> grower.step(0, split=("x0", 2)).child_impurities
    (0.0, 0.444...)
    >>> _ = grower.undo()
    >>> grower.finish().predict([[3.0]]).tolist()
    ['a']
    """
    tree = DecisionTreeRegressor() if parameters.get("criterion") == "squared_error" else DecisionTree()
    prepared = prepare(tree.set_params(**parameters), X, y, sample_weight)
    return Grower(prepared, plan_of(prepared).plant(0))


def replay(model: TreeModel, index: int = 0) -> Grower:
    """A grower at the end of the steps that lead to a fitted tree, or to tree `index` of a forest: `seek` goes back.

    Where the tree was shaped by hand, the steps are forced. A leaf that still waited is shown as pruned.
    """
    fit = fit_of(model)
    tree = fit.trees[index]
    grower = Grower(as_single_tree(model, fit.with_trees([])), plan_of(model).plant(index % len(fit.trees)))
    if not same_splits(fit_of(grower.finish()).tree, tree):
        grower.seek(0)
        grower._forget_later_steps()
        growth = grower._now
        nodes = [*split_order(tree).tolist(), *np.flatnonzero(tree.kind == LEAF).tolist()]
        for node in track(nodes, "Replaying the tree", len(nodes)):
            next(growth.chunks(node, growth.steps + 1))
            if split_in(growth, node) != (wanted := split_at(tree, fit.schema, node)):
                grower.undo()
                if wanted is None:
                    grower.prune(node)
                else:
                    grower.step(node, wanted)
                growth = grower._now
    return grower


def steps_of_splits(grower: Grower) -> np.ndarray:
    """After how many steps each split of the present tree was there, in the order in which they were made."""
    return grower._now.nodes["step"][split_order(grower._frozen())] + 1


def ends_of_eras(grower: Grower) -> list[int]:
    """After how many steps the tree was about to lose nodes, and last all its steps."""
    return [*(first for first, _ in grower._eras[1:]), len(grower.history)]
