"""The Forest lab's state: the forest, how many of its trees have joined, and the tree that is open."""

from collections.abc import Hashable
from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Self

import pandas as pd

from aitools_viz.core.generative.forest import GenerativeForest, generative_of
from aitools_viz.core.generative.model import first_trees, joint_of, set_joint, tree_circuit
from aitools_viz.core.trees.classifiers import RandomForest
from aitools_viz.core.trees.estimators import fit_of, grow_forest, set_fit
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.prediction import likeliest_leaf, weighted_paths
from aitools_viz.graphs.conversion import Conversion
from aitools_viz.graphs.subjects import own_model
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.base import glimpses
from aitools_viz.labs.base.fields import place, setting
from aitools_viz.labs.base.lab import Settings, action, below, discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.conversion.page import OneTree
from aitools_viz.labs.conversion.state import ConversionPanel, shares
from aitools_viz.labs.forest.thumbnails import growing_tiles
from aitools_viz.labs.panels.applying import UsePanel, held_out_rows
from aitools_viz.labs.panels.density import DensityPanel
from aitools_viz.labs.panels.evidence import EvidencePanel
from aitools_viz.labs.panels.rows import RowPanel
from aitools_viz.labs.panels.samples import Axes, numbers_setting
from aitools_viz.labs.panels.unfolding import Folds
from aitools_viz.labs.tree.settings import TreeSettings

VOTES_TAB = "Votes"


@dataclass(frozen=True)
class Growing(TreeSettings):
    n_estimators: int = setting(50, "Trees", low=1, high=2000)
    bootstrap: bool = setting(True, "With replacement")
    stratify: bool = setting(False, "Class by class")
    max_samples: float = setting(1.0, "Share of rows drawn", low=0.01, high=1, step=0.1)

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"max_samples": None if self.max_samples == 1 else self.max_samples}


@dataclass(frozen=True)
class Fitting(Settings):
    leaves: str = setting("factorized", "Leaves", options={"factorized": "Factorised", "learnspn": "LearnSPN"})
    shrinkage: float = setting(2.0, "Shrinkage", doc="How many rows' worth of its parent go into a leaf's fit.")
    numbers: str = numbers_setting()


@dataclass(frozen=True)
class ForestState(OneTree):
    title = "Forest"

    growing: Growing = Growing(max_depth=None, min_samples_leaf=3, max_features="sqrt")
    fitting: Fitting = Fitting()
    step: int | None = place(None, "The last tree that has joined")
    tree: int | None = place(None, "The open tree")
    outlier: int = place(0, "The selected outlier")
    scored: str = place("test", "The scored rows", options={"test": "Test rows", "train": "Training rows"})
    axes: Axes = Axes()
    picturing: DensityPanel = DensityPanel()
    picking: RowPanel = RowPanel()
    using: UsePanel = UsePanel()

    @derived(shared=True)
    def grown(self) -> RandomForest:
        """With all its trees."""
        if self.data is None:
            return own_model(self.given)
        for forest in grow_forest(RandomForest(**self.growing.parameters()), *self.data.split(self.data.train)):
            glimpses.offer(partial(growing_tiles, fit_of(forest)))
        return forest

    @derived(shared=True)
    def whole(self) -> GenerativeForest:
        """With all its trees and their leaves, which are fitted only for a view that needs them."""
        forest = self.grown()
        return forest if isinstance(forest, GenerativeForest) else generative_of(forest, **asdict(self.fitting))

    @property
    def fit(self) -> Fit:
        return fit_of(self.grown())

    @property
    def last(self) -> int:
        return len(self.fit.trees) - 1

    @property
    def at(self) -> int:
        return self.last if self.step is None else min(self.step, self.last)

    @property
    def index(self) -> int:
        """Of the open tree: the one that has just joined, until the user opens another."""
        return (0 if self.step is None else self.at) if self.tree is None else self.tree

    @property
    def shown_view(self) -> str:
        return self.converting.view or ("generative" if isinstance(self.given, GenerativeForest) else "tree")

    @property
    def can_answer(self) -> bool:
        """Whether there is, or can be, a generative forest."""
        return isinstance(self.grown(), GenerativeForest) or self.fit.training is not None

    @derived()
    def forest(self) -> RandomForest:
        """The trees that have joined."""
        grown = self.grown()
        if self.at == self.last:
            return grown
        parameters = {name: getattr(grown, name) for name in RandomForest().get_params()}
        forest = RandomForest(**parameters).set_params(n_estimators=self.at + 1, oob_score=False)
        return set_fit(forest, self.fit.with_trees(self.fit.trees[: self.at + 1]))

    @property
    @derived()
    def density(self) -> GenerativeForest:
        whole = self.whole()
        if self.at < self.last:
            return first_trees(whole, self.at + 1)
        # On an upload a copy takes the questions, or their large circuit would be kept at every other step too.
        return set_joint(copy(whole), joint_of(whole)) if self.data and not self.data.builtin else whole

    @property
    def model(self) -> RandomForest:
        return self.density if self.data is not None or isinstance(self.given, GenerativeForest) else self.forest()

    applied = model

    @property
    def pictured(self) -> GenerativeForest:
        """The density's picture adds up the first trees of this, so that a step fits no leaves again."""
        return self.whole()

    @property
    def target_name(self) -> Hashable:
        return self.fit.target.name

    def real_rows(self) -> pd.DataFrame | None:
        return None if self.data is None else self.data.train

    def tried_rows(self) -> tuple[str, pd.DataFrame] | None:
        return held_out_rows(self.data)

    def graph(self) -> TreeGraph:
        return self._graph(self.index)

    @derived()
    def _graph(self, index: int) -> TreeGraph:
        return TreeGraph(self.fit.trees[index], self.fit)

    def conversion(self) -> Conversion:
        return self._conversion(self.index)

    @derived()
    def _conversion(self, index: int) -> Conversion:
        return Conversion(self._graph(index), tree_circuit(self.whole(), index), self.target_name)

    @property
    def selected(self) -> int:
        """Under the votes, the row's leaf: a deep path runs out of the picture, which follows the selection."""
        if self.node is None and self.tab == VOTES_TAB:
            return likeliest_leaf(self.graph().tree, self.picking.values(self))
        return self.node or 0

    def shares(self) -> dict[int, float]:
        """How much of the chosen row, or else of the answer to the evidence, reaches each node of the open tree."""
        return weighted_paths(self.graph().tree, self.picking.values(self)) if self.tab == VOTES_TAB else shares(self)

    def wanted_open(self) -> list[int]:
        least = 0.3 if self.tab == VOTES_TAB else 0.5
        carrying = [node for node, share in self.shares().items() if share >= least]
        return [*self.graph().ancestors(self.selected), *carrying[:30]]

    def after(self, before: Self) -> Self:
        lab = replace(self, step=None, tree=None) if self.growing != before.growing else super().after(before)
        if (lab.growing, lab.step, lab.tree) != (before.growing, before.step, before.tree):
            return replace(lab, node=None, folds=Folds(), converting=lab.converting.anew())
        is_other_row = lab.tab == VOTES_TAB and (lab.tab, lab.picking) != (before.tab, before.picking)
        return replace(lab, node=None) if is_other_row else lab

    def fitted_to_model(self) -> Self:
        lab = replace(self, step=None if self.step is None else self.at, tree=below(self.tree, self.at + 1))
        if not self.can_answer:
            if self.conditioning:
                discard("The evidence is gone.", "This forest came without its rows, so it takes none.", "evidence")
            lab = replace(lab, panel="node", converting=ConversionPanel(), conditioning=EvidencePanel())
        return replace(lab, node=below(lab.node, len(lab.graph().tree)))

    @action
    def go(self, step: int) -> Self:
        return super().go(step) if self.is_wide else replace(super().go(step), tree=None)

    @action
    def open_tree(self, index: int) -> Self:
        return replace(self, tree=int(index))
