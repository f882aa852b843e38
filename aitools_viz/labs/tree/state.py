"""The Tree lab's state: a step of Algorithm 2, with splits and prunings of the user's own."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from aitools_viz.core.trees.estimators import DecisionTree, fit_of
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.grower import Grower, grow_tree, replay
from aitools_viz.core.trees.prediction import likeliest_leaf, weighted_paths
from aitools_viz.core.trees.splits import Split
from aitools_viz.core.trees.steps import Candidates
from aitools_viz.core.trees.tree import LEAF
from aitools_viz.graphs.subjects import own_model
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import END, Lab, action, below, discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.panels.applying import UsePanel, held_out_rows
from aitools_viz.labs.panels.rows import RowPanel
from aitools_viz.labs.panels.samples import Axes
from aitools_viz.labs.panels.unfolding import Folds
from aitools_viz.labs.tree.edits import Edit
from aitools_viz.labs.tree.growth import Frame, LiveGrowth, ReplayedGrowth
from aitools_viz.labs.tree.settings import TreeSettings

ROW_TAB = "A row's path"


@dataclass(frozen=True)
class TreeState(Lab):
    title = "Tree"

    settings: TreeSettings = TreeSettings()
    edits: tuple[Edit, ...] = work((), "Splits and prunings")
    step: int | None = place(None, "The step")
    node: int | None = place(None, "The selected node")
    variable: int | None = place(None, "Variable to split")
    folds: Folds = place(Folds(), "The folds")
    axes: Axes = Axes()
    picking: RowPanel = RowPanel()
    using: UsePanel = UsePanel()

    @derived()
    def growth(self) -> LiveGrowth | ReplayedGrowth:
        if self.data is not None:
            return LiveGrowth(grow_tree(*self.data.split(self.data.train), **self.settings.parameters()), self.edits)
        if isinstance(self.given, Grower):
            return LiveGrowth(deepcopy(self.given), self.edits)
        fit = fit_of(model := own_model(self.given))
        return (
            ReplayedGrowth(model) if fit.training is None or fit.seed is None else LiveGrowth(replay(model), self.edits)
        )

    @property
    def fit(self) -> Fit:
        return fit_of(self.growth().finished)

    @property
    def at(self) -> int:
        """A table opens part way, where there is a tree to look at and a step to take."""
        growth = self.growth()
        if self.step is not None:
            return min(self.step, growth.last)
        if isinstance(self.given, Grower):
            return len(self.given.history)
        splits = growth.eras[-1].split_steps if self.data is not None and isinstance(growth, LiveGrowth) else ()
        return int(max(splits[:3], default=growth.last))

    @derived()
    def frame(self) -> Frame:
        return self.growth().frame(self.at)

    @property
    def model(self) -> DecisionTree:
        return self.frame().model

    applied = model

    @property
    def selected(self) -> int:
        return self.frame().node if self.node is None else self.node

    @derived()
    def graph(self) -> TreeGraph:
        return TreeGraph(self.frame().tree, self.fit)

    @derived()
    def candidates(self) -> list[Candidates]:
        return self.frame().candidates(self.selected)

    def tried_rows(self) -> tuple[str, pd.DataFrame] | None:
        return held_out_rows(self.data)

    def row_path(self) -> dict[int, float]:
        return weighted_paths(self.frame().tree, self.picking.values(self)) if self.tab == ROW_TAB else {}

    def wanted_open(self) -> list[int]:
        """What must be open for the selection, the last split and the row's path to show."""
        node = self.selected
        just_split = [node] if node == self.frame().node and node not in self.folds.closed else []
        path = [own for own, share in self.row_path().items() if share >= 0.05]
        return [*self.graph().ancestors(node), *just_split, *path[:40]]

    def after(self, before: Self) -> Self:
        if self.settings != before.settings:
            return replace(self, step=END, node=None, variable=None, folds=Folds())
        return self

    def fitted_to_model(self) -> Self:
        growth, edits = self.growth(), self.edits
        refused = growth.refused if isinstance(growth, LiveGrowth) else dict.fromkeys(edits, "The tree has no rows.")
        for edit, reason in refused.items():
            discard(f"{edit.words()} is gone.", reason)
        lab = replace(self, edits=tuple(edit for edit in edits if edit not in refused))
        lab = replace(lab, step=None if lab.step is None else lab.at)
        return replace(
            lab, node=below(lab.node, len(lab.frame().tree)), variable=below(lab.variable, len(lab.fit.schema))
        )

    @action
    def go(self, step: int) -> Self:
        return replace(super().go(step), node=None, variable=None)

    @action
    def select(self, node: int | str) -> Self:
        if isinstance(node, str):
            return self
        return replace(self, node=int(node), variable=None, folds=self.folds.revealing(self.wanted_open()))

    @action
    def fold(self, node: int, is_open: bool) -> Self:
        wanted = self.wanted_open()
        lab = self.select(node) if is_open and node in wanted else self
        return replace(lab, folds=self.folds.revealing(wanted).toggled(node, is_open))

    @action
    def force(self, choice: Sequence[int]) -> Self:
        """Split a node by a candidate: (stamp, node, its variable, its place among that variable's)."""
        stamp, node, variable, index = map(int, choice)
        if stamp != self.stamp(self.at):
            return self
        return self._edited(node, self.frame().candidates(node)[variable].split_of(index))

    @action
    def prune(self, stamp: int, node: int) -> Self:
        return self._edited(node, None) if stamp == self.stamp(self.at) else self

    @action
    def pick_row(self, row: int) -> Self:
        """Select a training row and its leaf."""
        tree, lab = self.frame().tree, replace(self, picking=self.picking.choose_row(self, row))
        for index in np.flatnonzero(tree.rows == row)[:1]:
            return lab.select(int(np.argmax((tree.kind == LEAF) & (tree.first <= index) & (index < tree.last))))
        return lab

    @action
    def select_region(self, point: str) -> Self:
        """Select the leaf that gets most of a row with only two values, given as "position position value value"."""
        x, y, across, up = point.split()
        row = np.full(len(self.fit.schema), np.nan)
        row[int(y)], row[int(x)] = float(up), float(across)
        return self.select(likeliest_leaf(self.frame().tree, row))

    def _edited(self, node: int, split: Split | None) -> Self:
        """Edits of later steps stay, and are made again on the tree that this one leads to."""
        growth, step = self.growth(), self.at
        assert isinstance(growth, LiveGrowth)
        new = Edit.of(step, self.frame().tree, node, split, self.fit.schema)
        edits = [edit._replace(step=made.step) for edit, made in growth.made.items()]
        for edit in edits:
            if edit.step >= step and edit.path == new.path:
                discard(f"{edit.words()} is gone.", "This takes its place.")
            elif edit.step < step and edit.path.startswith(new.path) and edit.path != new.path:
                discard(f"{edit.words()} lay below this node,", "so from this step on the tree is without it.")
        later = [edit for edit in edits if edit.step >= step and edit.path != new.path]
        edits = [*(edit for edit in edits if edit.step < step), new, *later]
        return replace(self, edits=tuple(edits), step=step + 1, node=None, variable=None, folds=Folds())
