"""The Forest lab's state: the forest, how many of its trees have joined, and the tree that is open."""

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import pandas as pd

from aitools_viz.core.generative.density_forest import DensityForest
from aitools_viz.core.generative.forest import PredictingModel, generative_of
from aitools_viz.core.generative.model import GenerativeModel, first_trees, joint_of, set_joint, tree_circuit
from aitools_viz.core.trees.classifiers import RandomForest
from aitools_viz.core.trees.estimators import fit_of, grow_forest, set_fit
from aitools_viz.core.trees.evaluation import OutOfBag, out_of_bag
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.prediction import likeliest_leaf, weighted_paths
from aitools_viz.core.trees.regressors import RandomForestRegressor
from aitools_viz.core.trees.tree import BOTH_SIDES
from aitools_viz.graphs.conversion import Conversion
from aitools_viz.graphs.subjects import own_model
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.base import glimpses
from aitools_viz.labs.base.fields import place
from aitools_viz.labs.base.lab import action, below, discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.conversion.page import OneTree
from aitools_viz.labs.conversion.state import ConversionPanel, shares
from aitools_viz.labs.forest.settings import Fitting, Growing
from aitools_viz.labs.forest.thumbnails import growing_tiles
from aitools_viz.labs.panels.applying import UsePanel, held_out_rows
from aitools_viz.labs.panels.density import DENSITY_TAB, DensityPanel
from aitools_viz.labs.panels.evidence import EvidencePanel
from aitools_viz.labs.panels.rows import RowPanel
from aitools_viz.labs.panels.samples import Axes
from aitools_viz.labs.panels.unfolding import Folds

VOTES_TAB, INTERVAL_TAB = "Votes", "Interval"
_PLAIN: dict[str, Any] = {"class": RandomForest, "number": RandomForestRegressor}


@dataclass(frozen=True)
class ForestState(OneTree):
    title = "Forest"

    growing: Growing = Growing()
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
    def grown(self) -> Any:
        """With all its trees. A density forest comes with its leaves, having nothing to predict without them."""
        if self.data is None:
            return own_model(self.given)
        task, train = self.data.task, self.data.train
        # A target of one value gives no reason to split.
        if task == "density" or self.growing.classless or train[self.data.target].nunique() == 1:
            return DensityForest(**self.growing.of("density"), **self.fitting.of("density")).fit(train)
        # No split of a generative forest chooses a side for holes.
        for forest in grow_forest(_PLAIN[task](**self.growing.of(task), holes="random"), *self.data.split(train)):
            glimpses.offer(partial(growing_tiles, fit_of(forest)))
        return forest

    @derived(shared=True)
    def whole(self) -> Any:
        """With all its trees and their leaves, which are fitted only for a view that needs them."""
        forest = self.grown()
        return forest if isinstance(forest, GenerativeModel) else generative_of(forest, **self.fitting.of(self.task))

    @property
    def fit(self) -> Fit:
        return fit_of(self.grown())

    @property
    def task(self) -> str:
        """As that of `Data`, for the forest that there is."""
        return "density" if self.fit.predicted is None else "class" if self.fit.classes else "number"

    @property
    def follows_row(self) -> bool:
        """Whether the open tab is about one row, whose way the tree then shows."""
        if self.tab == INTERVAL_TAB:
            return self.task == "number" and self.can_answer
        return self.tab == VOTES_TAB and self.task != "density"

    @derived(shared=True)
    def out_of_bag(self) -> OutOfBag:
        assert self.fit.training is not None
        return out_of_bag(self.fit.trees, self.fit.training)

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
        return self.converting.view or ("generative" if isinstance(self.given, PredictingModel) else "tree")

    @property
    def can_answer(self) -> bool:
        """Whether there is, or can be, a generative forest."""
        return isinstance(self.grown(), GenerativeModel) or self.fit.training is not None

    @derived()
    def forest(self) -> Any:
        """The trees that have joined."""
        grown = self.grown()
        if self.at == self.last:
            return grown
        if (kind := _PLAIN.get(self.task)) is None:
            return self.density
        parameters = {name: getattr(grown, name) for name in kind().get_params()}
        forest = kind(**parameters).set_params(n_estimators=self.at + 1, oob_score=False)
        return set_fit(forest, self.fit.with_trees(self.fit.trees[: self.at + 1]))

    @property
    @derived()
    def density(self) -> Any:
        whole = self.whole()
        if self.at < self.last:
            return first_trees(whole, self.at + 1)
        # On an upload a copy takes the questions, or their large circuit would be kept at every other step too.
        return set_joint(copy(whole), joint_of(whole)) if self.data and not self.data.builtin else whole

    @property
    def model(self) -> Any:
        return self.density if self.data is not None or isinstance(self.given, GenerativeModel) else self.forest()

    applied = model

    @property
    def pictured(self) -> GenerativeModel:
        """The density's picture adds up the first trees of this, so that a step fits no leaves again."""
        return self.whole()

    @property
    def target_name(self) -> Hashable:
        return None if self.fit.predicted is None else self.fit.target.name

    def real_rows(self) -> pd.DataFrame | None:
        return None if self.data is None else self.data.train

    def tried_rows(self) -> tuple[str, pd.DataFrame] | None:
        return held_out_rows(self.data)

    def graph(self) -> TreeGraph:
        """A forest from elsewhere that has sides for holes gets other trees as a generative one."""
        is_generative = self.is_circuit or (not self.follows_row and (self.conditioning or self.tab == DENSITY_TAB))
        return self._graph(self.index, bool(is_generative and self.can_answer and self._has_sides()))

    @derived()
    def _has_sides(self) -> bool:
        return any((tree.holes != BOTH_SIDES).any() for tree in self.fit.trees)

    @derived(keep=2)
    def _graph(self, index: int, is_converted: bool) -> TreeGraph:
        fit = fit_of(self.whole()) if is_converted else self.fit
        return TreeGraph(fit.trees[index], fit)

    def conversion(self) -> Conversion:
        return self._conversion(self.index)

    @derived()
    def _conversion(self, index: int) -> Conversion:
        return Conversion(self._graph(index, self._has_sides()), tree_circuit(self.whole(), index), self.target_name)

    @property
    def selected(self) -> int:
        """Under the votes, the row's leaf: a deep path runs out of the picture, which follows the selection."""
        if self.node is None and self.follows_row:
            return likeliest_leaf(self.graph().tree, self.picking.values(self))
        return self.node or 0

    def shares(self) -> dict[int, float]:
        """How much of the chosen row, or else of the answer to the evidence, reaches each node of the open tree."""
        return weighted_paths(self.graph().tree, self.picking.values(self)) if self.follows_row else shares(self)

    def wanted_open(self) -> list[int]:
        least = 0.3 if self.follows_row else 0.5
        carrying = [node for node, share in self.shares().items() if share >= least]
        return [*self.graph().ancestors(self.selected), *carrying[:30]]

    def after(self, before: Self) -> Self:
        lab = replace(self, step=None, tree=None) if self.growing != before.growing else super().after(before)
        if (lab.growing, lab.step, lab.tree) != (before.growing, before.step, before.tree):
            return replace(lab, node=None, folds=Folds(), converting=lab.converting.anew())
        is_other_row = lab.tab in (VOTES_TAB, INTERVAL_TAB) and (lab.tab, lab.picking) != (before.tab, before.picking)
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
