"""Which form of a tree is in sight, how far its conversion has been stepped, and which of its parts is selected."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from aitools_viz.core.circuits.properties import PROPERTIES, Verdict
from aitools_viz.core.circuits.tracing import flows
from aitools_viz.core.data.evidence import ImpossibleEvidenceError
from aitools_viz.core.questions.density import schema_of
from aitools_viz.graphs.conversion import FORMS, Conversion, fold_key, more_key, parsed
from aitools_viz.labs.base.fields import place, plain
from aitools_viz.labs.base.lab import Panel, action
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Given
from aitools_viz.labs.circuit.walks import Evaluation
from aitools_viz.labs.panels.evidence import Conditioned, given
from aitools_viz.labs.panels.unfolding import Folds

SIDE_BY_SIDE = "conversion"
VIEWS = FORMS | {SIDE_BY_SIDE: "Side by side"}
_CHECKED_AT_ONCE = 100_000


class Converting(Conditioned, Protocol):
    @property
    def converting(self) -> "ConversionPanel": ...
    @property
    def shown_view(self) -> str: ...
    @property
    def node(self) -> int | None:
        """The node of the tree that the user selected."""

    @property
    def folds(self) -> Folds: ...
    def conversion(self) -> Conversion: ...


@dataclass(frozen=True)
class ConversionPanel(Panel):
    view: str | None = place(None, "The view", options={None: "", **VIEWS})
    converted: int | None = place(None, "The step of the conversion")
    part: str = place("", "The selected part of the circuit")
    badge: str | None = place(None, "The property", options={None: "", **{name: name for name in PROPERTIES}})

    def anew(self) -> Self:
        """For another tree, or another view of it."""
        return type(self)(self.view)

    def at(self, lab: Converting) -> int:
        last = lab.conversion().last
        return last if self.converted is None or lab.shown_view != SIDE_BY_SIDE else min(self.converted, last)

    def selection(self, lab: Converting) -> tuple[int, str, int]:
        """A node of the tree, and the form and the node of the circuit that stands for it.

        It is a failing property's culprit, or what the user clicked, or what the last step made.
        """
        conversion, view, step = lab.conversion(), lab.shown_view, self.at(lab)
        form = "generative" if view == "generative" or step <= conversion.size else "expanded"
        clicked_form, node, rest = parsed(self.part)
        if clicked_form in ("generative", "expanded") and view == SIDE_BY_SIDE and step > conversion.size:
            form = clicked_form
        own = conversion.circuit(form)
        if self.badge is not None and (culprit := verdict(lab, form, self.badge).node) is not None:
            return int(own.arrays.origin[culprit]), form, culprit
        if lab.node is None:
            node = conversion.node_at(step) if step < conversion.last or self.converted is not None else 0
            is_guard = step > conversion.size and node > 0
            return node, form, conversion.guard_of(node) if is_guard else int(own.tops[node])
        is_part = clicked_form == form and rest.isdecimal() and int(rest) < len(own.arrays)
        return (
            lab.node,
            form,
            int(rest) if is_part and own.arrays.origin[int(rest)] == lab.node else int(own.tops[lab.node]),
        )

    def wanted_open(self, lab: Converting) -> list[Hashable]:
        """The way to the selection, and on down to some distributions unless the user closed it."""
        conversion, (node, form, part) = lab.conversion(), self.selection(lab)
        own, is_top = conversion.circuit(form), part == conversion.circuit(form).tops[node]
        onward = [way for way in conversion.way_down(node, shares(lab)) if way not in lab.folds.closed]
        within: list[Hashable] = [] if is_top else [node]
        if not is_top and not conversion.tree.children(node):
            above = [int(up) for up in own.graph.ancestors(part) if isinstance(up, int) and up < own.tops[node]]
            within += [fold_key(node, int(own.tops[node]) - up) for up in above]
        return [*conversion.tree.ancestors(node), *onward, *within]

    def fold_of(self, lab: Converting, part: str) -> int | str:
        """What the folds call a part."""
        form, node, rest = parsed(part)
        if rest.startswith("more"):
            return more_key(node)
        tops = lab.conversion().circuit(form).tops
        is_within = rest.isdecimal() and node < len(tops) and int(rest) != tops[node]
        return fold_key(node, int(tops[node]) - int(rest)) if is_within else node

    @action
    def open_circuit(self, lab: Converting, is_whole: bool) -> Given:
        """The circuit in sight, or the whole forest's, on the Circuit page with the same evidence."""
        form = self.selection(lab)[1]
        circuit = lab.density.to_circuit() if is_whole else lab.conversion().circuit(form).circuit
        name = "The forest's circuit" if is_whole else FORMS[form]
        values = {"evidence": plain(lab.conditioning.evidence), "mode": "query"} if lab.conditioning else {}
        circuit = circuit.expand() if is_whole and form == "expanded" else circuit
        return Given("Circuit", circuit, name, lab.target_name, values)

    def selecting(self, part: str) -> Self:
        return replace(self, part="" if parsed(part)[0] == "tree" else part, badge=None)


@derived()
def shares(lab: Converting) -> dict[int, float]:
    """How much of the answer to the evidence reaches each node. Empty if this tree rules it out, as others need not."""
    if not lab.conditioning:
        return {}
    own = lab.conversion().generative
    try:
        found = flows(own.circuit, given(lab)).nodes[own.tops]
    except ImpossibleEvidenceError:
        return {}
    return {node: float(found[node]) for node in np.flatnonzero(found >= 1e-3).tolist()}


@derived(keep=2)
def evaluation(lab: Converting, form: str) -> Evaluation | None:
    own = lab.conversion().circuit(form)
    return Evaluation(own.graph, own.circuit, given(lab)) if lab.conditioning else None


def verdict(lab: Converting, form: str, name: str) -> Verdict:
    return _verdict(lab, lab.conversion(), form, name)


def verdicts(lab: Converting, form: str) -> dict[str, Verdict]:
    """Of a large circuit only the property that was clicked."""
    is_small = len(lab.conversion().circuit(form).arrays) <= _CHECKED_AT_ONCE
    return {name: verdict(lab, form, name) for name in PROPERTIES if is_small or name == lab.converting.badge}


@derived(keep=2 * len(PROPERTIES))
def _verdict(lab: Converting, conversion: Conversion, form: str, name: str) -> Verdict:
    own = conversion.circuit(form)
    return PROPERTIES[name].check(own.arrays, schema_of(own.circuit))
