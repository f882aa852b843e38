"""The Circuit lab's state: the circuit, the walk through it, and the properties that were checked."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import param

from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.core.circuits.properties import PROPERTIES, Verdict
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.learnspn.learner import SPNLearner
from aitools_viz.core.learnspn.structure import Settings
from aitools_viz.core.reporting import track
from aitools_viz.graphs.circuits import CIRCUIT_FOLDING, CircuitGraph, Part
from aitools_viz.labs.base.lab import action, position, remembered
from aitools_viz.labs.circuit import sources
from aitools_viz.labs.circuit.learning import Learning
from aitools_viz.labs.circuit.walks import Evaluation, Sampling, Walk
from aitools_viz.labs.panels.samples import SamplingLab, numbers_setting
from aitools_viz.labs.panels.unfolding import UnfoldingLab

_CHECKED_AT_ONCE = 100_000
"""A larger circuit has each property checked when its badge is clicked, so that it opens quickly."""
_MOST_LEARNSPN_ROWS = 20_000
MODES = {"learn": "Learn", "evaluate": "Evaluate", "sample": "Sample", "query": "Query"}


class CircuitLabState(SamplingLab, UnfoldingLab):
    title = "Circuit"
    main_settings = ("circuit", "min_rows", "n_clusters", "clustering")
    more_settings = ("test", "significance", "numbers", "random_state", "max_depth")
    applied_first = ("evidence", "mode", "draw", "step", "badge")

    circuit: Any = param.Selector(objects=sources.CHOICES, label="Circuit")
    min_rows = param.Integer(default=60, bounds=(1, None), label="Fewest rows to cut")
    n_clusters = param.Integer(default=Settings.n_clusters, bounds=(2, 20), label="Clusters, K")
    clustering: Any = param.Selector(objects={"k-means": "kmeans", "Gaussian mixture": "gmm"}, label="Clustering")
    test: Any = param.Selector(
        objects={"By column type": "auto", "Kendall": "kendall", "Chi-square": "chi-square"}, label="Test"
    )
    significance = param.Number(
        default=None,
        bounds=(1e-300, 1),
        label="Significance",
        doc="Empty for 0.1 divided by the other columns' number.",
    )
    numbers: Any = numbers_setting()
    random_state = param.Integer(default=0, bounds=(0, 2**31 - 1), label="Seed")
    max_depth = param.Integer(default=2, bounds=(1, None), allow_None=True, label="Greatest depth")

    mode: Any = param.Selector(objects=[None, *MODES])
    step = position()
    draw = param.Integer(default=0, bounds=(0, None), doc="Which row is evaluated, or sampled.")
    badge: Any = param.Selector(objects=[None, *PROPERTIES])
    panel: Any = param.Selector(objects={"Node": "node", "Evidence": "evidence"})
    picture: Any = param.Selector(objects={"Clusters": "clusters", "Tests": "tests"})

    def rebuild(self) -> None:
        self.learning: Learning | None = None
        target = self.target_name
        if self.data is None:
            self._circuit = self.source
        elif self.circuit == "learnspn":
            settings = {name: getattr(self, name) for name in sources.LEARNSPN_SETTINGS}
            learner = SPNLearner(
                self.data.train, Settings(**settings), random_state=self.random_state, numbers=self.numbers
            )
            for _ in track(learner, "Learning the circuit"):
                pass
            self._circuit, block_nodes = learner.snapshot()
        else:
            self._circuit = sources.make(self.circuit, self.data, self.max_depth, self.random_state)
        self.graph = CircuitGraph(self._circuit, target)
        if self.data is not None and self.circuit == "learnspn":
            self.learning = Learning(self.graph, learner, block_nodes)
        is_opening, self.folding = self.mode is None, CIRCUIT_FOLDING
        self.evidence, self.badge, self.x, self.y = "{}", None, None, None
        self.verdicts: dict[str, Verdict] = {}
        is_small = len(arrays_of(self._circuit)) <= _CHECKED_AT_ONCE
        for name in PROPERTIES if is_small else ():
            self._check(name)
        self.set("mode", "learn" if self.learning else "evaluate" if is_small else "query")
        if self.learning and is_opening:
            self.go(2)
        self.panel = "node"

    def changed(self, name: str) -> None:
        super().changed(name)
        if name == "mode":
            if self.mode is None or (self.mode == "learn" and self.learning is None):
                raise ValueError("Only a LearnSPN circuit has steps of learning.")
            self.panel = "evidence" if self.mode == "query" else "node"
            self.set("step", None)
        elif name == "evidence" and self.mode == "learn":
            self.set("mode", "query")
        elif name in ("step", "draw", "evidence"):
            walk = self.walk()
            self.step = 0 if walk is None else walk.last if self.step is None else min(self.step, walk.last)
            is_done = walk is None or self.step == walk.last
            self.node = arrays_of(self._circuit).root if walk is None or is_done else walk.node_at(self.step)
        elif name == "node":
            self._check_below(name, len(arrays_of(self._circuit)))
        elif name == "badge" and self.badge is not None and (culprit := self._check(self.badge).node) is not None:
            if self.mode == "learn":
                self.set("step", None)
            self.node, self.panel = culprit, "node"

    @property
    def model(self) -> Circuit:
        if self.learning and self.mode == "learn":
            return self.learning.learner.snapshot(self.step)[0]
        return self._circuit

    @property
    def most_rows(self) -> int | None:
        return _MOST_LEARNSPN_ROWS if self.circuit == "learnspn" else None

    @property
    def density(self) -> Circuit:
        return self._circuit

    @property
    def selected(self) -> int:
        return arrays_of(self._circuit).root if self.node is None else self.node

    @property
    def is_of_table(self) -> bool:
        return self.data is not None and self.circuit not in EXAMPLES

    @remembered("graph", "mode", "evidence", "draw")
    def walk(self) -> Walk | None:
        if self.mode == "evaluate":
            return Evaluation(self.graph, self._circuit, self.given() or self._example_row())
        if self.mode == "sample":
            return Sampling(self.graph, self._circuit, self.given(), self.draw)
        return self.learning if self.mode == "learn" else None

    @action
    def select(self, part: Part) -> None:
        super().select(part)
        self.panel = "node"

    def ancestors(self, node: int) -> list[Part]:
        return self.graph.ancestors(node)

    def wanted_open(self) -> list[Part]:
        walk, node = self.walk(), self.selected
        is_at_work = walk is not None and node == walk.node_at(self.step) and node not in self.folding.closed
        return [*self.ancestors(node), *([node] if is_at_work else [])]

    def _check(self, name: str) -> Verdict:
        if name not in self.verdicts:
            self.verdicts = self.verdicts | {name: PROPERTIES[name].check(arrays_of(self._circuit), self.schema)}
        return self.verdicts[name]

    def _example_row(self) -> dict[Hashable, Any]:
        schema = self.schema
        if self.data is not None and self.is_of_table:
            return self.data.train.iloc[self.draw % len(self.data.train)].reindex(schema.names).dropna().to_dict()
        with suppress(ValueError):
            return self._circuit.sample(1, random_state=self.draw).iloc[0].dropna().to_dict()
        # A circuit that cannot be sampled is still worth evaluating.
        rng = np.random.default_rng(self.draw)
        return {
            v.name: max(v.low, 0.0) if isinstance(v, ContinuousVariable) else v.labels[rng.integers(v.size)]
            for v in schema
        }
