"""The Forest lab's state: the forest, how many of its trees have joined, and the tree that is open."""

import time
from dataclasses import replace
from typing import Any

import param

from aitools_viz.core.generative.forest import LEAF_PARAMETERS, GenerativeForest, generative_of, tree_circuit
from aitools_viz.core.trees.estimators import RandomForest, grow_forest, set_fit
from aitools_viz.graphs.circuits import Part
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.subjects import own_model
from aitools_viz.graphs.trees import TREE_FOLDING, TreeGraph
from aitools_viz.labs.base.lab import action, position, remembered
from aitools_viz.labs.forest.views import GenerativeView
from aitools_viz.labs.panels.rows import RowLab
from aitools_viz.labs.panels.samples import SamplingLab, numbers_setting
from aitools_viz.labs.panels.unfolding import UnfoldingLab
from aitools_viz.labs.tree.settings import TreeSettings

_REDRAW_SECONDS = 0.35
_ONLY_AS_ASKED = Folding(columns=1, levels=1)
_GENERATIVE_SETTINGS = ("leaves", "shrinkage", "numbers")


class ForestLabState(TreeSettings, SamplingLab, RowLab, UnfoldingLab):
    title = "Forest"
    main_settings = ("n_estimators", "max_depth", "min_samples_leaf", "leaves")
    more_settings = (
        *("max_features", "criterion", "split_family", "bootstrap", "stratify", "max_samples"),
        *("shrinkage", "numbers", "random_state"),
    )
    applied_first = ("step", "tree", "view", "row", "typed", "tab", "node")

    n_estimators = param.Integer(default=50, bounds=(1, 2000), label="Trees")
    min_samples_leaf = param.Integer(default=3)
    max_features: Any = param.Selector(default="sqrt")
    bootstrap = param.Boolean(default=True, label="With replacement")
    stratify = param.Boolean(default=False, label="Class by class")
    max_samples = param.Number(default=1.0, bounds=(0.01, 1), step=0.1, label="Share of rows drawn")
    leaves: Any = param.Selector(objects={"Factorised": "factorized", "LearnSPN": "learnspn"}, label="Leaves")
    shrinkage = param.Number(
        default=2.0, bounds=(0, None), label="Shrinkage", doc="How many rows' worth of its parent go into a leaf's fit."
    )
    numbers: Any = numbers_setting()

    step = position(doc="The last tree that has joined.")
    tree = position(label="The open tree")
    view: Any = param.Selector(
        objects={"Decision tree": "tree", "Generative tree": "generative", "Expanded circuit": "expanded"}
    )
    panel: Any = param.Selector(objects={"Node": "node", "Evidence": "evidence"})
    outlier = param.Integer(default=0, bounds=(0, None))
    scored: Any = param.Selector(objects={"Test rows": "test", "Training rows": "train"})

    fitted: RandomForest
    """With all its trees."""
    part: int | None
    """The node of the circuit that was clicked, if one was."""

    def parameters(self) -> dict[str, Any]:
        # A whole number would be a count of rows.
        return super().parameters() | {"max_samples": None if self.max_samples == 1 else float(self.max_samples)}

    def rebuild(self) -> None:
        self.evidence, self.is_growing, self.tree = "{}", self.data is not None, 0
        if self.data is None:
            self.fitted = own_model(self.source)
            self.view = "generative" if isinstance(self.fitted, GenerativeForest) else "tree"
        else:
            self._grow()
        self.is_growing, self.step = False, self.last
        self.set("tree", 0)

    def changed(self, name: str) -> None:
        if (
            name in ("evidence", "view", "panel")
            and not self.is_generative
            and getattr(self, name) != self.param[name].default
        ):
            raise ValueError("This forest came without its rows, so it has no generative model. Use from_forest.")
        super().changed(name)
        if name == "step":
            self.step = self.last if self.step is None else min(self.step, self.last)
            self.set("tree", self.step)
        elif name == "tree":
            self._check_below(name, self.step + 1)
            self.tree = self.tree or 0
            self.folding, self.node = TREE_FOLDING, 0
            self.circuit_folding, self.part = _ONLY_AS_ASKED, None
        elif name == "view":
            self.folding = TREE_FOLDING
            self.circuit_folding, self.part = _ONLY_AS_ASKED, None
        elif name == "node":
            self._check_below(name, len(self.fit.trees[self.tree]))
            self.part = None

    @property
    def last(self) -> int:
        return len(self.fit.trees) - 1

    @property
    def is_generative(self) -> bool:
        """Whether there is, or can be, a generative forest."""
        return not self.is_growing and (isinstance(self.fitted, GenerativeForest) or self.fit.training is not None)

    @property
    def model(self) -> RandomForest:
        is_plain = not self.is_generative or (self.data is None and not isinstance(self.fitted, GenerativeForest))
        return self.forest() if is_plain else self.density

    @property
    def density(self) -> GenerativeForest:
        return self._whole() if self.step == self.last or self.fit.training is None else self._first_trees()

    @property
    def target_name(self) -> Any:
        return self.fit.target.name

    @remembered("fitted", "step")
    def forest(self) -> RandomForest:
        """The trees that have joined."""
        if self.step == self.last:
            return self.fitted
        forest = RandomForest(**{name: getattr(self.fitted, name) for name in RandomForest().get_params()})
        forest.set_params(n_estimators=self.step + 1, oob_score=False)
        return set_fit(forest, self.fit.with_trees(self.fit.trees[: self.step + 1]))

    def graph_of(self, index: int) -> TreeGraph:
        return TreeGraph(self.fit.trees[index], self.fit)

    @remembered("fitted", "tree")
    def graph(self) -> TreeGraph:
        return self.graph_of(self.tree)

    @remembered("fitted", "tree", "view")
    def generative(self) -> GenerativeView:
        return GenerativeView(
            self.graph(), tree_circuit(self._whole(), self.tree), self.target_name, self.view == "expanded"
        )

    @action
    def select(self, part: Part) -> None:
        super().select(part)
        self.panel = "node"

    def ancestors(self, node: int) -> list[int]:
        return self.graph().ancestors(node)

    def shown_folding(self) -> Folding:
        """A split takes more room in a circuit, so fewer open by themselves."""
        folding = super().shown_folding()
        less = {"tree": (0, 0), "generative": (2, 0), "expanded": (5, 1)}[self.view]
        return replace(folding, columns=folding.columns - less[0], levels=folding.levels - less[1])

    @action
    def open_tree(self, index: int) -> None:
        self.set("tree", int(index))

    @action
    def select_part(self, part: Part) -> None:
        """Select a node of the circuit, and with it the node of the tree that it came from."""
        if not isinstance(part, str):
            self.select(int(self.generative().origin[part]))
            self.part = part

    @action
    def fold_part(self, part: Part, is_open: bool) -> None:
        view = self.generative()
        node = None if isinstance(part, str) else int(view.origin[part])
        if node is not None and part == view.tops[node] and self.graph().children(node):
            self.fold(node, is_open)
        else:
            self.circuit_folding = self.circuit_folding.toggled(part, is_open)

    def _grow(self) -> None:
        assert self.data is not None
        forest = RandomForest(
            **{name: value for name, value in self.parameters().items() if name not in _GENERATIVE_SETTINGS}
        )
        view, panel, shown_at = self.view, self.panel, time.monotonic()
        for so_far in grow_forest(forest, *self.data.split(self.data.train)):
            self.fitted = so_far
            if time.monotonic() - shown_at > _REDRAW_SECONDS:
                self.step, self.view, self.panel = self.last, "tree", "node"
                self.set("tree", 0)
                self.redraw()
                shown_at = time.monotonic()
        self.view, self.panel = view, panel

    @remembered("fitted")
    def _whole(self) -> GenerativeForest:
        if isinstance(self.fitted, GenerativeForest):
            return self.fitted
        return generative_of(self.fitted, **{name: getattr(self, name) for name in _GENERATIVE_SETTINGS})

    @remembered("fitted", "step")
    def _first_trees(self) -> GenerativeForest:
        whole = self._whole()
        return generative_of(self.forest(), **{name: getattr(whole, name) for name in LEAF_PARAMETERS})
