"""The Tree lab's state: a step of Algorithm 2, with splits and prunings of the user's own."""

import json
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import astuple

import numpy as np
import param

from aitools_viz.core.trees.estimators import DecisionTree
from aitools_viz.core.trees.grower import Grower, grow_tree, replay
from aitools_viz.core.trees.prediction import likeliest_leaf
from aitools_viz.core.trees.steps import Candidates
from aitools_viz.core.trees.tree import LEAF
from aitools_viz.graphs.subjects import own_model
from aitools_viz.graphs.trees import TREE_FOLDING, TreeGraph
from aitools_viz.labs.base.lab import action, position, remembered
from aitools_viz.labs.html.markup import to_json
from aitools_viz.labs.panels.rows import RowLab
from aitools_viz.labs.panels.unfolding import UnfoldingLab
from aitools_viz.labs.tree.growth import Edit, Frame, LiveGrowth, ReplayedGrowth
from aitools_viz.labs.tree.settings import TreeSettings


class TreeLabState(TreeSettings, RowLab, UnfoldingLab):
    title = "Tree"
    main_settings = ("criterion", "max_depth", "min_samples_leaf", "split_family")
    more_settings = ("max_features", "min_misclassification", "random_state")
    applied_first = ("edits", "step", "node", "row")

    max_depth = param.Integer(default=3, allow_None=True)
    edits = param.String(default="[]", doc="JSON: the forced splits and prunings, in order.")
    step = position()
    x = param.Integer(default=None, bounds=(0, None), label="Variable across")
    y = param.Integer(default=None, bounds=(0, None), label="Variable up")
    variable = param.Integer(default=None, bounds=(0, None), label="Variable to split")

    growth: LiveGrowth | ReplayedGrowth

    def rebuild(self) -> None:
        # A table opens part way, where there is a tree to look at and a step to take. A new setting shows it whole.
        is_opening = self.step is None and self.data is not None
        self.edits, self.folding = "[]", TREE_FOLDING
        self._grow()
        splits = self.growth.frame(self.growth.last).split_steps
        opening = int(splits[:3].max(initial=self.growth.last if not len(splits) else 0))
        self.go(
            len(self.source.history) if isinstance(self.source, Grower) else opening if is_opening else self.growth.last
        )

    def changed(self, name: str) -> None:
        super().changed(name)
        if name == "step":
            self.step = self.growth.last if self.step is None else min(self.step, self.growth.last)
            self.node, self.variable = self.frame().node, None
        elif name == "edits":
            try:
                self._grow()
            except (TypeError, IndexError, KeyError):
                raise ValueError(f"The edits {self.edits} do not fit this tree.") from None
            self.folding = TREE_FOLDING
            self.go(self.step)
        elif name == "node":
            self._check_below(name, len(self.frame().tree))
            self.variable = None
        elif name in ("x", "y", "variable"):
            self._check_below(name, len(self.fit.schema))

    @property
    def model(self) -> DecisionTree:
        return self.frame().model

    @property
    def selected(self) -> int:
        return self.node or 0

    @remembered("growth", "step")
    def frame(self) -> Frame:
        return self.growth.frame(self.step)

    @remembered("growth", "step")
    def graph(self) -> TreeGraph:
        return TreeGraph(self.frame().tree, self.fit)

    @remembered("growth", "step", "node")
    def candidates(self) -> list[Candidates]:
        return self.growth.candidates(self.step, self.selected)

    def ancestors(self, node: int) -> list[int]:
        return self.graph().ancestors(node)

    @action
    def force(self, candidate: Sequence[int]) -> None:
        """Split the selected node by a candidate, given as its variable and its place among that variable's."""
        variable, index = candidate
        self._edit([self.step, self.selected, *astuple(self.candidates()[variable].split_of(index))])

    @action
    def prune(self) -> None:
        self._edit([self.step, self.selected])

    @action
    def undo(self) -> None:
        *earlier, (step, node, *_) = json.loads(self.edits)
        self.step = step
        self.set("edits", to_json(earlier))
        self.set("node", node)

    @action
    def pick_row(self, row: int) -> None:
        """Select a training row and its leaf."""
        tree = self.frame().tree
        place = np.flatnonzero(tree.rows == row)[:1]
        self.set("row", int(row))
        for leaf in (
            np.flatnonzero((tree.kind == LEAF) & (tree.first <= place) & (place < tree.last)) if len(place) else ()
        ):
            self.select(int(leaf))

    @action
    def select_region(self, place: str) -> None:
        """Select the leaf that gets most of a row with only two values, given as "position position value value"."""
        x, y, across, up = place.split()
        row = np.full(len(self.fit.schema), np.nan)
        row[int(y)], row[int(x)] = float(up), float(across)
        self.select(likeliest_leaf(self.frame().tree, row))

    def _grow(self) -> None:
        source = self.source
        if self.data is not None:
            grower = grow_tree(*self.data.split(self.data.train), **self.parameters())
        elif isinstance(source, Grower):
            grower = deepcopy(source)
        else:
            self.fitted = own_model(source)
            if self.fit.training is None or self.fit.seed is None:
                self.growth = ReplayedGrowth(self.fitted)
                return
            grower = replay(self.fitted)
        self.growth, self.fitted = LiveGrowth(grower, json.loads(self.edits)), grower.model

    def _edit(self, edit: Edit) -> None:
        earlier = [other for other in json.loads(self.edits) if other[0] < self.step]
        self.step += 1
        self.set("edits", to_json([*earlier, edit]))
