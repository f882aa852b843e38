"""What the Tree and Forest pages have in common: one tree, in sight in any of its forms."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from markupsafe import Markup

from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.tree import Tree
from aitools_viz.graphs.conversion import Conversion, parsed
from aitools_viz.graphs.cuts import CutGraph, has_rows
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.base.fields import place
from aitools_viz.labs.base.lab import Lab, action
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.conversion.state import SIDE_BY_SIDE, VIEWS, ConversionPanel
from aitools_viz.labs.html.controls import pressed_row
from aitools_viz.labs.html.markup import button, to_json
from aitools_viz.labs.panels.evidence import EvidencePanel
from aitools_viz.labs.panels.unfolding import Folds


@dataclass(frozen=True)
class OneTree(Lab):
    node: int | None = place(None, "The selected node")
    folds: Folds = place(Folds(), "The folds")
    panel: str = place("node", "The panel", options={"node": "Node", "evidence": "Evidence"})
    cuts: bool = place(False, "Plots in the nodes")
    converting: ConversionPanel = ConversionPanel()
    conditioning: EvidencePanel = EvidencePanel()

    @property
    def density(self) -> DensityModel:
        raise NotImplementedError

    @property
    def can_answer(self) -> bool:
        """Whether the tree has, or can have, distributions in its leaves."""
        raise NotImplementedError

    @property
    def target_name(self) -> Hashable:
        raise NotImplementedError

    def conversion(self) -> Conversion:
        raise NotImplementedError

    def wanted_open(self) -> Sequence[Hashable]:
        """What must be open in the decision tree."""
        raise NotImplementedError

    @property
    def shown_view(self) -> str:
        return self.converting.view or "tree"

    @property
    def is_circuit(self) -> bool:
        return self.shown_view != "tree" and self.can_answer

    @property
    def is_asking(self) -> bool:
        return self.panel == "evidence" and self.conditioning.is_asking

    @property
    def is_tall(self) -> bool:
        return self.is_circuit or self.cuts

    @property
    def is_wide(self) -> bool:
        """Its stepper is then that of the conversion."""
        return self.shown_view == SIDE_BY_SIDE and self.can_answer

    def variable_title(self, position: int) -> str:
        name = self.density.variables[position]
        return str(name) if self.data is None else self.data.title_of(name)

    def view_switch(self, name: str = VIEWS["tree"]) -> Markup:
        """`name` is that of the decision tree."""
        return pressed_row(("set", "view"), VIEWS | {"tree": name}, self.shown_view, "segments")

    def cuts_switch(self, graph: TreeGraph, fit: Fit) -> Markup | None:
        if not has_rows(graph.tree, fit):
            return None
        title = "Show each split's own rows, with the cut on them"
        return button("Plots", "set", "cuts", not self.cuts, title=title, aria_pressed=to_json(self.cuts))

    def drawn(self, graph: TreeGraph, fit: Fit) -> TreeGraph:
        """A tree as the stage draws it."""
        return self._with_cuts(graph.tree, fit) if self.cuts and has_rows(graph.tree, fit) else graph

    @derived()
    def _with_cuts(self, tree: Tree, fit: Fit) -> CutGraph:
        return CutGraph(tree, fit)

    def after(self, before: Self) -> Self:
        if self.converting.view != before.converting.view:
            return replace(self, converting=self.converting.anew(), folds=Folds(), tab="")
        if self.cuts != before.cuts:
            return replace(self, tab="") if self.cuts else self
        return replace(self, panel="node") if self.converting.badge != before.converting.badge else self

    @action
    def go(self, step: int) -> Self:
        stepped = self.set("converted" if self.is_wide else "step", int(step))
        converting = replace(stepped.converting, part="", badge=None)
        return replace(stepped, node=None, converting=converting, folds=Folds() if self.is_circuit else self.folds)

    @action
    def select(self, node: int | str) -> Self:
        if isinstance(node, str):
            return self
        # What stepping revealed stays open, so that the click moves nothing. A circuit has room for one way down.
        folds = self.folds if self.is_circuit else self.folds.revealing(self.wanted_open())
        return replace(self, node=int(node), panel="node", folds=folds, converting=self.converting.selecting(""))

    @action
    def fold(self, node: int, is_open: bool) -> Self:
        wanted = self.wanted_open()
        lab = replace(self, node=node) if is_open and node in wanted else self
        return replace(lab, folds=self.folds.revealing(wanted).toggled(node, is_open))

    @action
    def select_part(self, part: str) -> Self:
        """Select a part of any form, and with it the node of the tree that it came from."""
        form, node, rest = parsed(part)
        if not form or not self.is_circuit or ">" in part:
            return self
        if rest.startswith("more"):
            return self.fold_part(part, False)
        return replace(self.select(node), converting=self.converting.selecting(part))

    @action
    def select_within(self, node: int) -> Self:
        """Select a node of the circuit that the inspector is about."""
        own = self.conversion().circuit(self.converting.selection(self)[1]) if self.is_circuit else None
        return self.select_part(own.id(node)) if own and node < len(own.arrays) else self

    @action
    def fold_part(self, part: str, is_open: bool) -> Self:
        if not self.is_circuit:
            return self
        key, wanted = self.converting.fold_of(self, part), self.converting.wanted_open(self)
        lab = self.select_part(part) if is_open and key in wanted else self
        return replace(lab, folds=self.folds.toggled(key, is_open))
