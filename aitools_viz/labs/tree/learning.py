"""The tree that the Tree lab learns: its settings, edits and α, and how far it has grown."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from aitools_viz.core.trees.estimators import SingleTree, criterion_of, fit_of
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.grower import Grower, replay
from aitools_viz.core.trees.validation import Stages, Validation, cross_validated
from aitools_viz.graphs.subjects import own_model
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.conversion.page import OneTree
from aitools_viz.labs.tree.edits import Edit
from aitools_viz.labs.tree.growth import Frame, LiveGrowth, ReplayedGrowth
from aitools_viz.labs.tree.settings import OneTreeSettings

PRUNING_TAB = "Pruning"


@dataclass(frozen=True)
class Learning(OneTree):
    settings: OneTreeSettings = OneTreeSettings()
    edits: tuple[Edit, ...] = work((), "Splits and prunings")
    ccp_alpha: float = work(0.0, "Price of a leaf, α", doc="Splits that save less for each leaf are pruned.")
    step: int | None = place(None, "The step")

    @derived()
    def whole(self) -> LiveGrowth | ReplayedGrowth:
        """Before any pruning by α."""
        if self.data is not None:
            return LiveGrowth(self.settings.grower(self.data), self.edits)
        if isinstance(self.given, Grower):
            return LiveGrowth(deepcopy(self.given), self.edits)
        fit = fit_of(model := own_model(self.given))
        return (
            ReplayedGrowth(model) if fit.training is None or fit.seed is None else LiveGrowth(replay(model), self.edits)
        )

    @derived()
    def growth(self) -> LiveGrowth | ReplayedGrowth:
        is_pruned = self.can_prune and self.ccp_alpha > self.whole().finished.get_params()["ccp_alpha"]
        return self.whole().pruned(self.ccp_alpha) if is_pruned else self.whole()

    @property
    def fit(self) -> Fit:
        return fit_of(self.whole().finished)

    @property
    def can_prune(self) -> bool:
        """It takes impurities, which neither a density tree has nor one that was grown by the absolute error."""
        return self.fit.predicted is not None and not np.isnan(self.fit.tree.moments).any()

    @property
    def is_pruning(self) -> bool:
        """The stepper then steps through the stages of pruning, and sets α."""
        return self.tab == PRUNING_TAB and self.shown_view == "tree" and self.can_prune

    @derived()
    def stages(self) -> Stages:
        return Stages.of(self.fit.tree, criterion_of(self.whole().finished))

    @derived()
    def validated(self) -> Validation | None:
        """None without rows to learn from, or links to prune."""
        is_possible = isinstance(self.whole(), LiveGrowth) and self.stages().last
        return cross_validated(self.whole().finished, self.stages()) if is_possible else None

    @property
    def at(self) -> int:
        """A table opens part way, where there is a tree to look at and a step to take."""
        growth = self.growth()
        if self.is_pruning or (self.ccp_alpha and self.step is None):
            return growth.last
        if self.step is not None:
            return min(self.step, growth.last)
        if isinstance(self.given, Grower):
            return len(self.given.history)
        splits = growth.eras[-1].split_steps if self.data is not None and isinstance(growth, LiveGrowth) else ()
        return int(max(splits[:3], default=growth.last))

    @derived()
    def grown(self) -> Frame:
        return self.growth().frame(self.at)

    @property
    def model(self) -> SingleTree:
        return self.grown().model

    def on(self, data: Data) -> Self:
        if self.ccp_alpha and self.data is not None and (data.target, data.task) != (self.data.target, self.data.task):
            discard("Your price of a leaf is gone.", "It was in the units of another target.")
            return replace(self, source=data, ccp_alpha=0.0)
        return super().on(data)
