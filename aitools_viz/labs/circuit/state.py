"""The Circuit lab's state: the circuit, the walk through it, and the property that is asked about."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.core.circuits.properties import PROPERTIES, Verdict
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.questions.density import schema_of
from aitools_viz.graphs.circuits import CircuitGraph, Part
from aitools_viz.labs.base.fields import place
from aitools_viz.labs.base.lab import END, Lab, action, below
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.circuit.learning import Learning
from aitools_viz.labs.circuit.maximum import Maximising
from aitools_viz.labs.circuit.sources import CircuitSettings
from aitools_viz.labs.circuit.walks import Evaluation, Sampling, Walk
from aitools_viz.labs.panels.applying import UsePanel, held_out_rows
from aitools_viz.labs.panels.density import DensityPanel
from aitools_viz.labs.panels.evidence import EvidencePanel, given
from aitools_viz.labs.panels.samples import Axes
from aitools_viz.labs.panels.unfolding import Folds

_CHECKED_AT_ONCE = 100_000
"""A larger circuit has each property checked when its badge is clicked, so that it opens quickly."""
_MOST_LEARNSPN_ROWS = 20_000
MODES = {"learn": "Learn", "evaluate": "Evaluate", "sample": "Sample", "likeliest": "Likeliest", "query": "Query"}


@dataclass(frozen=True, eq=False)
class Made:
    circuit: Circuit
    graph: CircuitGraph
    learning: Learning | None = None


@dataclass(frozen=True)
class CircuitState(Lab):
    title = "Circuit"

    settings: CircuitSettings = CircuitSettings()
    mode: str | None = place(None, "The mode", options={None: "", **MODES})
    step: int | None = place(None, "The step")
    draw: int = place(0, "The row")
    node: int | None = place(None, "The selected node")
    folds: Folds = place(Folds(), "The folds")
    badge: str | None = place(None, "The property", options={None: "", **{name: name for name in PROPERTIES}})
    checked: frozenset[str] = place(frozenset(), "The checked properties")
    panel: str | None = place(None, "The panel", options={None: "", "node": "Node", "evidence": "Evidence"})
    picture: str = place("clusters", "The picture", options={"clusters": "Clusters", "tests": "Tests"})
    conditioning: EvidencePanel = EvidencePanel()
    axes: Axes = Axes()
    picturing: DensityPanel = DensityPanel()
    using: UsePanel = UsePanel()

    can_answer = True

    @property
    def data(self) -> Data | None:
        """Of a large table LearnSPN takes a sample. The page says so, and the code follows."""
        data = super().data
        return data.at_most(_MOST_LEARNSPN_ROWS) if data and self.settings.circuit == "learnspn" else data

    @derived(shared=True)
    def made(self) -> Made:
        if self.data is None or self.settings.circuit != "learnspn":
            circuit = self.given if self.data is None else self.settings.other(self.data)
            return Made(circuit, CircuitGraph(circuit, self.target_name, opens_whole=True))
        learner = self.settings.learner(self.data)
        circuit, block_nodes = learner.snapshot()
        graph = CircuitGraph(circuit, self.target_name, opens_whole=True)
        return Made(circuit, graph, Learning(graph, learner, block_nodes))

    @property
    def density(self) -> Circuit:
        return self.made().circuit

    applied = density

    @property
    def model(self) -> Circuit:
        return self.density if (early := self.unfinished()) is None else early[0]

    pictured = model

    def unfinished(self) -> tuple[Circuit, dict[int, int]] | None:
        """While LearnSPN is under way: its circuit so far, and for each block's node that of the finished circuit."""
        walk = self.made().learning if self.shown_mode == "learn" else None
        return None if walk is None or self.at == walk.last else self._snapshot(self.at)

    @derived()
    def _snapshot(self, step: int) -> tuple[Circuit, dict[int, int]]:
        learning = self.made().learning
        assert learning is not None
        circuit, nodes = learning.learner.snapshot(step)
        return circuit, dict(zip(nodes.tolist(), learning.block_nodes, strict=False))

    @property
    def schema(self) -> Schema:
        return schema_of(self.density)

    @property
    def target_name(self) -> Hashable:
        return self.source.target

    def variable_title(self, position: int) -> str:
        name = self.schema[position].name
        return str(name) if self.data is None else self.data.title_of(name)

    def real_rows(self) -> pd.DataFrame | None:
        return None if self.data is None or self.settings.circuit in EXAMPLES else self.data.train

    def tried_rows(self) -> tuple[str, pd.DataFrame] | None:
        return None if self.settings.circuit in EXAMPLES else held_out_rows(self.data)

    @property
    def shown_mode(self) -> str:
        if self.mode is not None:
            return self.mode
        if self.made().learning is not None:
            return "query" if self.conditioning else "learn"
        return "evaluate" if self._is_small() else "query"

    @property
    def shown_panel(self) -> str:
        return self.panel or ("evidence" if self.mode == "query" and self.badge is None else "node")

    @property
    def is_asking(self) -> bool:
        return self.shown_panel == "evidence" and self.conditioning.is_asking

    @derived()
    def walk(self) -> Walk | None:
        made, mode = self.made(), self.shown_mode
        if mode == "evaluate":
            return Evaluation(made.graph, made.circuit, given(self) or self._example_row())
        if mode == "sample":
            return Sampling(made.graph, made.circuit, given(self), self.draw)
        if mode == "likeliest":
            return Maximising(made.graph, made.circuit, given(self))
        return made.learning if mode == "learn" else None

    @property
    def at(self) -> int:
        """Learning opens part way, unless a property's culprit needs the whole circuit."""
        if (walk := self.walk()) is None:
            return 0
        is_opening = isinstance(walk, Learning) and self.mode is None and self.badge is None
        return min((2 if is_opening else END) if self.step is None else self.step, walk.last)

    @property
    def culprit(self) -> int | None:
        return None if self.badge is None else self._verdict(self.badge).node

    @property
    def selected(self) -> int:
        if (chosen := self.culprit if self.node is None else self.node) is not None:
            return chosen
        walk = self.walk()
        return arrays_of(self.density).root if walk is None or self.at == walk.last else walk.node_at(self.at)

    def verdicts(self) -> dict[str, Verdict]:
        wanted = {*self.checked, self.badge}
        return {name: self._verdict(name) for name in PROPERTIES if self._is_small() or name in wanted}

    def wanted_open(self) -> list[Part]:
        walk, node = self.walk(), self.selected
        is_at_work = walk is not None and node == walk.node_at(self.at) and node not in self.folds.closed
        return [*self.made().graph.ancestors(node), *([node] if is_at_work else [])]

    def after(self, before: Self) -> Self:
        lab = self
        if self.settings != before.settings:
            lab = replace(lab, step=END, node=None, folds=Folds(), badge=None, checked=frozenset())
            return replace(lab, mode=None, panel=None) if self.settings.circuit != before.settings.circuit else lab
        if self.mode != before.mode:
            return replace(lab, step=None, node=None, panel=None, badge=None)
        is_new = self.conditioning.evidence != before.conditioning.evidence
        if is_new and before.shown_mode == "learn":
            return replace(lab, mode="query", step=None, node=None)
        if self.badge not in (None, before.badge):
            step = None if before.shown_mode == "learn" else self.step
            return replace(lab, step=step, node=None, panel="node", checked=self.checked | {str(self.badge)})
        return replace(lab, node=None) if is_new or self.draw != before.draw else lab

    def fitted_to_model(self) -> Self:
        lab = replace(self, mode=None) if self.mode == "learn" and self.made().learning is None else self
        # The walk needs evidence that fits.
        lab = replace(
            lab, conditioning=lab.conditioning.settled(lab), node=below(lab.node, len(arrays_of(lab.density)))
        )
        return replace(lab, step=None if lab.step is None or lab.walk() is None else lab.at)

    @action
    def go(self, step: int) -> Self:
        return replace(super().go(step), node=None, badge=None)

    @action
    def another_row(self) -> Self:
        return replace(self, draw=self.draw + 1)

    @action
    def select(self, part: Part) -> Self:
        if isinstance(part, str):
            return self
        return replace(self, node=int(part), panel="node", folds=self.folds.revealing(self.wanted_open()))

    @action
    def fold(self, part: Part, is_open: bool) -> Self:
        wanted = self.wanted_open()
        lab = replace(self, node=part) if is_open and part in wanted and isinstance(part, int) else self
        return replace(lab, folds=self.folds.revealing(wanted).toggled(part, is_open))

    def _is_small(self) -> bool:
        return len(arrays_of(self.density)) <= _CHECKED_AT_ONCE

    @derived(keep=len(PROPERTIES))
    def _verdict(self, name: str) -> Verdict:
        return PROPERTIES[name].check(arrays_of(self.density), self.schema)

    def _example_row(self) -> dict[Hashable, Any]:
        if (rows := self.real_rows()) is not None:
            return rows.iloc[self.draw % len(rows)].reindex(self.schema.names).dropna().to_dict()
        with suppress(ValueError):
            return self.density.sample(1, random_state=self.draw).iloc[0].dropna().to_dict()
        # A circuit that cannot be sampled is still worth evaluating.
        rng = np.random.default_rng(self.draw)
        return {
            v.name: max(v.low, 0.0) if isinstance(v, ContinuousVariable) else v.labels[rng.integers(v.size)]
            for v in self.schema
        }
