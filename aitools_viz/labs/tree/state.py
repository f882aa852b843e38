"""The Tree lab's state: a step of Algorithm 2, with splits and prunings of the user's own."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from aitools_viz.core.generative.forest import GenerativeForest, generative_of
from aitools_viz.core.generative.model import tree_circuit
from aitools_viz.core.questions.applying import matched, notations_of
from aitools_viz.core.trees.classifiers import DecisionTree, TreeClassifier
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.grower import Grower, grow_tree, replay
from aitools_viz.core.trees.prediction import likeliest_leaf, weighted_paths
from aitools_viz.core.trees.restoring import with_training
from aitools_viz.core.trees.splits import Split
from aitools_viz.core.trees.steps import Candidates
from aitools_viz.core.trees.tree import LEAF
from aitools_viz.core.wording import listing
from aitools_viz.graphs.conversion import Conversion
from aitools_viz.graphs.subjects import own_model
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import END, action, below, discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Reading
from aitools_viz.labs.base.views import Given
from aitools_viz.labs.conversion.page import OneTree
from aitools_viz.labs.conversion.state import shares
from aitools_viz.labs.panels.applying import UsePanel, held_out_rows
from aitools_viz.labs.panels.density import DensityPanel
from aitools_viz.labs.panels.evidence import EvidencePanel
from aitools_viz.labs.panels.rows import RowPanel
from aitools_viz.labs.panels.samples import Axes
from aitools_viz.labs.panels.unfolding import Folds
from aitools_viz.labs.tree.edits import Edit
from aitools_viz.labs.tree.growth import Frame, LiveGrowth, ReplayedGrowth
from aitools_viz.labs.tree.settings import TreeSettings

ROW_TAB = "A row's path"


@dataclass(frozen=True)
class TreeState(OneTree):
    title = "Tree"

    settings: TreeSettings = TreeSettings()
    edits: tuple[Edit, ...] = work((), "Splits and prunings")
    step: int | None = place(None, "The step")
    variable: int | None = place(None, "Variable to split")
    own_rows: Reading | None = work(None, "Table for the leaves", is_private=True)
    axes: Axes = Axes()
    picturing: DensityPanel = DensityPanel()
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

    @derived()
    def with_rows(self) -> TreeClassifier | str:
        """The tree with the rows to fit its leaves to, or why it has none.

        One that came without rows takes those of a dropped table, or else of the tab's.
        """
        if self.fit.training is not None:
            return self.model
        if (table := self.table_for_leaves()) is None:
            return "It came without its rows."
        try:
            known, names = matched(self.model, table[1])[0], [*self.fit.schema.columns, self.target_name]
            if absent := [name for name in [*self.fit.schema.names, self.target_name] if name not in known]:
                raise ValueError(f"It lacks {listing(absent)}.")
            *features, target = (known.get(name, pd.Series(np.nan, known.index, name=name)) for name in names)
            return with_training(self.model, pd.concat(features, axis="columns"), target)
        except ValueError as problem:
            return f"{table[0]} does not fit it. {problem}"

    def table_for_leaves(self) -> tuple[str, pd.DataFrame] | None:
        if self.own_rows is not None:
            return self.own_rows.name, self.own_rows.table
        beside = self.source.beside if isinstance(self.source, Given) else None
        return None if beside is None else (beside.name, beside.train)

    @property
    def can_answer(self) -> bool:
        return not isinstance(self.with_rows(), str)

    @property
    @derived()
    def density(self) -> GenerativeForest:
        if isinstance(tree := self.with_rows(), str):
            raise ValueError(f"This tree has no distributions. {tree}")
        return generative_of(tree)

    pictured = density

    def real_rows(self) -> pd.DataFrame | None:
        return None if self.data is None else self.data.train

    @property
    def target_name(self) -> Hashable:
        return self.fit.target.name

    @derived()
    def conversion(self) -> Conversion:
        fit = fit_of(self.density)
        return Conversion(TreeGraph(fit.tree, fit), tree_circuit(self.density, 0), self.target_name)

    def tried_rows(self) -> tuple[str, pd.DataFrame] | None:
        return held_out_rows(self.data)

    def row_path(self) -> dict[int, float]:
        """How much of the chosen row, or else of the answer to the evidence, reaches each node."""
        return weighted_paths(self.frame().tree, self.picking.values(self)) if self.tab == ROW_TAB else shares(self)

    def wanted_open(self) -> list[int]:
        """What must be open for the selection, the last split and the row's path to show."""
        node = self.selected
        just_split = [node] if node == self.frame().node and node not in self.folds.closed else []
        path = [own for own, share in self.row_path().items() if share >= 0.05]
        return [*self.graph().ancestors(node), *just_split, *path[:40]]

    def after(self, before: Self) -> Self:
        if self.settings != before.settings:
            return replace(self, step=END, node=None, variable=None, folds=Folds(), converting=self.converting.anew())
        lab = super().after(before)
        return replace(lab, variable=None) if (lab.node, lab.step) != (before.node, before.step) else lab

    def fitted_to_model(self) -> Self:
        growth, edits = self.growth(), self.edits
        refused = growth.refused if isinstance(growth, LiveGrowth) else dict.fromkeys(edits, "The tree has no rows.")
        for edit, reason in refused.items():
            discard(f"{edit.words()} is gone.", reason)
        lab = replace(self, edits=tuple(edit for edit in edits if edit not in refused))
        lab = replace(lab, step=None if lab.step is None else lab.at)
        if lab.conditioning and not lab.can_answer:
            discard("The evidence is gone.", "This tree has no rows, so it takes none.", "evidence")
            lab = replace(lab, conditioning=EvidencePanel())
        return replace(
            lab, node=below(lab.node, len(lab.frame().tree)), variable=below(lab.variable, len(lab.fit.schema))
        )

    @action
    def fit_leaves_to(self, name: str, content: bytes) -> Self:
        if (reading := Reading.of(name, content, {}, notations_of(self.model))).problem is not None:
            raise ValueError(reading.problem)
        return replace(self, own_rows=reading)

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
