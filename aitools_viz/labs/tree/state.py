"""The Tree lab's state: a step of Algorithm 2, with splits and prunings of the user's own."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from aitools_viz.core.generative.density_forest import DensityForest
from aitools_viz.core.generative.forest import generative_of
from aitools_viz.core.generative.model import GenerativeModel, tree_circuit
from aitools_viz.core.questions.applying import matched, notations_of
from aitools_viz.core.trees.estimators import Predictor, TreeModel, fit_of, with_trees
from aitools_viz.core.trees.prediction import likeliest_leaf, weighted_paths
from aitools_viz.core.trees.restoring import with_training
from aitools_viz.core.trees.splits import Split, split_at
from aitools_viz.core.trees.steps import Candidates, Step
from aitools_viz.core.trees.tree import BOTH_SIDES, LEAF, Tree, node_weights
from aitools_viz.core.wording import listing
from aitools_viz.graphs.conversion import Conversion
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import END, action, below, discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Reading
from aitools_viz.labs.base.views import Given
from aitools_viz.labs.conversion.state import ConversionPanel, shares
from aitools_viz.labs.panels.applying import UsePanel, held_out_rows
from aitools_viz.labs.panels.density import DENSITY_TAB, DensityPanel
from aitools_viz.labs.panels.evidence import EvidencePanel
from aitools_viz.labs.panels.rows import RowPanel
from aitools_viz.labs.panels.samples import Axes
from aitools_viz.labs.panels.unfolding import Folds
from aitools_viz.labs.tree.edits import SIDES, Edit
from aitools_viz.labs.tree.growth import Frame, LiveGrowth, record_of
from aitools_viz.labs.tree.learning import PRUNING_TAB, Learning
from aitools_viz.labs.tree.pruning import Pruning

ROW_TAB = "A row's path"
_INTERVAL_ROWS = 20
"""In an average leaf. The 90% intervals of a tree that is grown to its end hold about half of the new rows."""


@dataclass(frozen=True)
class TreeState(Learning):
    title = "Tree"

    variable: int | None = place(None, "Variable to split")
    own_rows: Reading | None = work(None, "Table for the leaves", is_private=True)
    axes: Axes = Axes()
    picturing: DensityPanel = DensityPanel()
    picking: RowPanel = RowPanel()
    using: UsePanel = UsePanel()

    @derived()
    def pruning(self) -> Pruning:
        return Pruning(self.stages(), int(self.stages().at(self.ccp_alpha)), self.graph())

    @property
    def has_sides_for_holes(self) -> bool:
        return bool((self.grown().tree.holes != BOTH_SIDES).any())

    @property
    def forgets_holes(self) -> bool:
        """Whether the generative tree is asked about, and is another than this one, which has sides for holes."""
        if not self.has_sides_for_holes or self.is_pruning:
            return False
        is_asked = self.is_circuit or self.tab == DENSITY_TAB or (bool(self.conditioning) and self.tab != ROW_TAB)
        return is_asked and self.can_answer

    def frame(self) -> Frame:
        """The tree on the stage, whose nodes the selection and the folds name."""
        if self.is_pruning:
            return self._still(self.fit.tree)
        return self._still(fit_of(self.density).tree) if self.forgets_holes else self.grown()

    @derived()
    def _still(self, tree: Tree) -> Frame:
        return Frame(with_trees(self.whole().finished, [tree]), (), 0, None, tree)

    @property
    def bar_to_intervals(self) -> str:
        """What keeps the generative tree from giving a regression tree's intervals, if anything does."""
        tree = self.grown().tree
        if node_weights(tree)[tree.kind == LEAF].mean() < _INTERVAL_ROWS:
            return f"Leaves of under {_INTERVAL_ROWS} rows"
        return "Sides for holes" if self.has_sides_for_holes else ""

    @property
    def applied(self) -> Any:
        has_intervals = self.fit.predicted is not None and self.fit.tree.is_regression and not self.bar_to_intervals
        return self.density if (self.fit.predicted is None or has_intervals) and self.can_answer else self.model

    @property
    def selected(self) -> int:
        if self.node is not None:
            return self.node
        return [*self.pruning().weakest, 0][0] if self.is_pruning else self.frame().node

    def graph(self) -> TreeGraph:
        return self._graph(self.frame().tree)

    @derived()
    def _graph(self, tree: Tree) -> TreeGraph:
        return TreeGraph(tree, self.fit)

    def candidates(self) -> list[Candidates]:
        return self._candidates(self.frame(), self.selected)

    @derived()
    def _candidates(self, frame: Frame, node: int) -> list[Candidates]:
        return frame.candidates(node)

    def split_record(self) -> Step | None:
        """The step that split the selected node."""
        return None if (grower := self.frame().grower) is None else record_of(grower, self.selected)

    @derived()
    def with_rows(self) -> TreeModel | str:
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
        if self.fit.predicted is None:
            return None
        if self.own_rows is not None:
            return self.own_rows.name, self.own_rows.table
        beside = self.source.beside if isinstance(self.source, Given) else None
        return None if beside is None else (beside.name, beside.train)

    @property
    def can_answer(self) -> bool:
        return not isinstance(self.with_rows(), str)

    @property
    @derived()
    def density(self) -> GenerativeModel:
        if isinstance(tree := self.with_rows(), str):
            raise ValueError(f"This tree has no distributions. {tree}")
        if isinstance(tree, Predictor):
            return generative_of(tree)
        return DensityForest(1, max_samples=None, **tree.get_params())._convert(tree)

    pictured = density

    def real_rows(self) -> pd.DataFrame | None:
        return None if self.data is None else self.data.train

    @property
    def target_name(self) -> Hashable:
        return None if self.fit.predicted is None else self.fit.predicted.name

    @derived()
    def conversion(self) -> Conversion:
        fit = fit_of(self.density)
        return Conversion(TreeGraph(fit.tree, fit), tree_circuit(self.density, 0), self.target_name)

    def tried_rows(self) -> tuple[str, pd.DataFrame] | None:
        return held_out_rows(self.data)

    def row_path(self) -> dict[int, float]:
        """How much of the chosen row, or else of the answer to the evidence, reaches each node."""
        if self.tab == ROW_TAB:
            return weighted_paths(self.frame().tree, self.picking.values(self))
        return {} if self.is_pruning else shares(self)

    def wanted_open(self) -> list[int]:
        """What must be open for the selection, the last split and the row's path to show."""
        node = self.selected
        is_next = node in self.pruning().weakest if self.is_pruning else node == self.frame().node
        just_split = [node] if is_next and node not in self.folds.closed else []
        path = [own for own, share in self.row_path().items() if share >= 0.05]
        just_split += self.pruning().last_closed() if self.is_pruning else []
        return [*self.graph().ancestors(node), *just_split, *path[:40]]

    def after(self, before: Self) -> Self:
        if self.settings != before.settings:
            return replace(self, step=END, node=None, variable=None, folds=Folds(), converting=self.converting.anew())
        lab = super().after(before)
        if lab.ccp_alpha != before.ccp_alpha:
            lab = replace(lab, step=END, node=None, converting=lab.converting.anew())
        # Pruning keeps the whole tree's numbers for its nodes, and they close up afterwards.
        if (lab.tab == PRUNING_TAB) != (before.tab == PRUNING_TAB):
            converting = ConversionPanel() if lab.tab == PRUNING_TAB else lab.converting
            lab = replace(lab, step=END, node=None, folds=Folds(), converting=converting)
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
        if lab.ccp_alpha and not lab.can_prune:
            discard("Your price of a leaf is gone.", "This tree has no impurity to weigh it against.", "ccp_alpha")
            lab = replace(lab, ccp_alpha=0.0)
        if (
            lab.is_pruning
            and lab.node is not None
            and not (lab.node < len(lab.fit.tree) and lab.pruning().has(lab.node))
        ):
            lab = replace(lab, node=None)
        return replace(
            lab, node=below(lab.node, len(lab.frame().tree)), variable=below(lab.variable, len(lab.fit.schema))
        )

    @action
    def go(self, step: int) -> Self:
        if not self.is_pruning:
            return super().go(step)
        alphas = self.stages().alphas()
        return replace(self, ccp_alpha=float(alphas[min(max(int(step), 0), len(alphas) - 1)]), node=None)

    @action
    def fit_leaves_to(self, name: str, content: bytes) -> Self:
        if (reading := Reading.of(name, content, {}, notations_of(self.model))).problem is not None:
            raise ValueError(reading.problem)
        return replace(self, own_rows=reading)

    @action
    def force(self, choice: Sequence[int]) -> Self:
        """Split a node by a candidate: (stamp, node, its variable, its place among that variable's)."""
        stamp, node, variable, index = map(int, choice)
        if not self._is_editable(stamp):
            return self
        return self._edited(node, self.frame().candidates(node)[variable].split_of(index))

    @action
    def prune(self, stamp: int, node: int) -> Self:
        return self._edited(node, None) if self._is_editable(stamp) else self

    @action
    def send_holes(self, stamp: int, node: int, side: int) -> Self:
        """Make a node's split again, with another side for its holes."""
        if not self._is_editable(stamp) or (split := split_at(self.frame().tree, self.fit.schema, node)) is None:
            return self
        return self._edited(node, replace(split, holes=side if side in SIDES else BOTH_SIDES))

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

    def _is_editable(self, stamp: int) -> bool:
        return stamp == self.stamp(self.at) and self.frame().grower is not None

    def _edited(self, node: int, split: Split | None) -> Self:
        """Edits of later steps stay, and are made again on the tree that this one leads to."""
        growth, step = self.whole(), min(self.at, self.whole().last)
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
