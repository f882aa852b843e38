"""The Circuit lab: LearnSPN, evaluation and sampling step by step, the properties, and evidence."""

import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import param
from markupsafe import Markup

from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.core.circuits.learnspn import SPNLearner
from aitools_viz.core.circuits.learnspn_structure import Action, Settings
from aitools_viz.core.circuits.polynomial import network_polynomial
from aitools_viz.core.circuits.properties import PROPERTIES, Scopes, Verdict
from aitools_viz.core.circuits.tracing import flows
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import counted
from aitools_viz.graphs.circuits import CIRCUIT_FOLDING, CircuitGraph, Part
from aitools_viz.graphs.scene import Focus
from aitools_viz.labs.applying import ApplyingLab
from aitools_viz.labs.circuit import sources
from aitools_viz.labs.circuit.inspector import badges, node_details
from aitools_viz.labs.circuit.learning import Learning
from aitools_viz.labs.circuit.tour import TOUR
from aitools_viz.labs.circuit.walks import Evaluation, Sampling, Walk, given_text
from aitools_viz.labs.controls import field, section, segments
from aitools_viz.labs.exports import model_file
from aitools_viz.labs.lab import action, position, remembered
from aitools_viz.labs.markup import bold, button, clipped, join, note, tag
from aitools_viz.labs.samples import SamplingLab
from aitools_viz.labs.unfolding import UnfoldingLab
from aitools_viz.labs.views import Download, Picture, Steps, Tile

_CHECKED_AT_ONCE = 100_000
"""A larger circuit has each property checked when its badge is clicked, so that it opens quickly."""
_MOST_CELLS = 120
_MOST_LEARNSPN_ROWS = 20_000
_MODES = {"learn": "Learn", "evaluate": "Evaluate", "sample": "Sample", "query": "Query"}


class CircuitLab(ApplyingLab, SamplingLab, UnfoldingLab):
    title = "Circuit"
    main_settings = ("circuit", "min_rows", "n_clusters", "clustering")
    more_settings = ("test", "significance", "random_state", "max_depth")
    applied_first = ("evidence", "mode", "draw", "step", "badge")
    tour = TOUR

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
    random_state = param.Integer(default=0, bounds=(0, 2**31 - 1), label="Seed")
    max_depth = param.Integer(default=2, bounds=(1, None), allow_None=True, label="Greatest depth")

    mode: Any = param.Selector(objects=[None, *_MODES])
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
            learner = SPNLearner(self.data.train, Settings(**settings), random_state=self.random_state)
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
        self._verdicts: dict[str, Verdict] = {}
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

    def ancestors(self, node: int) -> list[Part]:
        return self.graph.ancestors(node)

    def wanted_open(self) -> list[Part]:
        walk, node = self.walk(), self.selected
        is_at_work = walk is not None and node == walk.node_at(self.step) and node not in self.folding.closed
        return [*self.ancestors(node), *([node] if is_at_work else [])]

    @action
    def go(self, step: int) -> None:
        self.set("step", int(step))

    def steps(self) -> Steps | None:
        walk = self.walk()
        return None if walk is None else Steps(self.step, walk.last, f"step {self.step:,} of {walk.last:,}")

    def sentence(self) -> Markup:
        if walk := self.walk():
            return walk.sentence(self.step)
        if not self.given():
            size = counted(len(arrays_of(self._circuit)), "node")
            return join(
                f"A circuit of {size}. Set evidence on the right, and the branches that carry the answer light up."
            )
        return join(
            "Given ",
            bold(self.evidence_words()),
            ", the lit branches carry the answer. An edge shows its weight before → after this evidence.",
        )

    def algorithm(self) -> Markup:
        walk = self.walk()
        return Markup("") if walk is None or self.panel == "evidence" else walk.algorithm(self.step)

    def settings(self) -> Markup:
        if self.data is None:
            return Markup("")
        if self.circuit == "learnspn":
            return join(
                [field(self, name) for name in self.main_settings],
                section("More", [field(self, name) for name in self.more_settings[:-1]]),
            )
        lesson = note(EXAMPLES[self.circuit].lesson) if self.circuit in EXAMPLES else None
        return join(field(self, "circuit"), field(self, "max_depth") if self.circuit == "tree" else lesson)

    def stage(self) -> list[Tile]:
        walk, folding = self.walk(), self.shown_folding()
        edge_flows = self._flows() if walk is None and self.given() else None
        scene = self.graph.scene(folding, flows=edge_flows) if walk is None else walk.scene(self.step, folding)
        lit = walk.lit(self.step) if walk else {} if edge_flows is None else self.graph.lit_by(scene, edge_flows)
        culprit = self._verdicts[self.badge].node if self.badge else None
        focus = Focus(self.selected, lit, edge_flows is not None, [] if culprit is None else [culprit])
        modes = {mode: text for mode, text in _MODES.items() if mode != "learn" or self.learning}
        is_redrawn = self.mode == "sample" or (self.mode == "evaluate" and not self.given())
        again = button("Another row", "set", "draw", self.draw + 1) if is_redrawn else None
        return [Tile("Circuit", Picture(scene, focus), join(segments(self, "mode", modes), again), shows_title=False)]

    def inspector(self) -> Markup:
        if self.panel == "evidence":
            body = self._refusal() or self.evidence_panel()
        else:
            body = join(badges(self._verdicts, self.badge), self._node_details())
        return join(segments(self, "panel", style="tabs"), body)

    def tabs(self) -> dict[str, Callable[[], list[Tile]]]:
        tabs: dict[str, Callable[[], list[Tile]]] = {}
        if self.mode == "learn":
            tabs["Blocks of the table"] = self._block_tiles
        elif self.mode != "query":
            tabs["The row"] = self._row_tiles
        if not self._refusal():
            tabs["Samples"] = self.sample_tiles
            tabs |= self.use_tab()
        if 0 < math.prod(self._circuit.schema.sizes.tolist()) <= 4096:
            tabs["Network polynomial"] = self._polynomial_tiles
        return tabs

    def companion(self) -> Tile | None:
        return self._row_tiles()[0] if self.walk() and self.mode != "learn" else None

    def code(self) -> str:
        if self.data is None:
            return ""
        settings = {name: getattr(self, name) for name in sources.LEARNSPN_SETTINGS}
        return sources.code(self.circuit, self.data, settings, self.max_depth, self.random_state)

    def downloads(self) -> dict[str, Callable[[], Download]]:
        files = super().downloads()
        if self.learning and self.mode == "learn" and self.step < self.learning.last:
            # The code, the samples and the answers are those of the finished circuit too.
            files[f"The model at step {self.step:,}"] = files["The model"]
            files["The model"] = lambda: model_file(self._circuit, self.title)
        return files | ({} if self._refusal() else self.sample_downloads())

    def _check(self, name: str) -> Verdict:
        if name not in self._verdicts:
            self._verdicts = self._verdicts | {
                name: PROPERTIES[name].check(arrays_of(self._circuit), self._circuit.schema)
            }
        return self._verdicts[name]

    @remembered("graph")
    def _refusal(self) -> Markup | None:
        """Why the circuit cannot sum its variables out, if it cannot."""
        try:
            _ = arrays_of(self._circuit).trusted or self._circuit.sample(1)
        except ValueError as problem:
            return tag("p.bad", str(problem), style="margin-top:8px")
        return None

    @remembered("graph", "evidence")
    def _flows(self) -> np.ndarray:
        return flows(self._circuit, self.given()).edges

    @remembered("graph")
    def _scopes(self) -> Scopes:
        return Scopes(arrays_of(self._circuit))

    def _example_row(self) -> dict[Hashable, Any]:
        schema = self._circuit.schema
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

    def _node_details(self) -> Markup:
        node, walk = self.selected, self.walk()
        if isinstance(walk, Learning):
            if walk.is_made(node, self.step):
                return node_details(self.graph, node, self._scopes(), waiting=walk.waiting_children(node, self.step))
            return join(tag("h3", "A block that waits"), tag("p", walk.describe(walk.record_of(node)), "."))
        return node_details(
            self.graph, node, self._scopes(), walk if isinstance(walk, Evaluation) and node < self.step else None
        )

    def _block_tiles(self) -> list[Tile]:
        assert self.learning is not None
        learning, node = self.learning, self.selected
        blocks, record = Tile("Blocks", learning.blocks_chart(self.step, node), share=1.1), learning.record_of(node)
        if not learning.is_made(node, self.step):
            return [
                blocks,
                Tile("Tests", tag("div.padded", note("This block waits for its turn. Step on to see its tests."))),
            ]
        if record.pairs is None:
            return [
                blocks,
                Tile("Tests", tag("div.padded", note("No test was needed. ", learning.learner.explain(record)))),
            ]
        switch = segments(self, "picture") if record.action is Action.SUM else None
        if switch and self.picture == "clusters":
            return [blocks, Tile("Clusters", learning.clusters_chart(record), switch, shows_title=False)]
        return [blocks, Tile("p-values", learning.tests_chart(record), switch, shows_title=not switch)]

    def _row_tiles(self) -> list[Tile]:
        walk, schema = self.walk(), self._circuit.schema
        if isinstance(walk, Sampling):
            title, cells, blank = "The sample so far", walk.cells(self.step), "…"
        else:
            assert isinstance(walk, Evaluation)
            title, blank = "The row being evaluated", "unknown"
            cells = {schema.position(name): given_text(value) for name, value in walk.given.items()}
        at_work = arrays_of(self._circuit).variable[self.selected]
        boxes = [
            tag(
                "div.cell.marked" if j == at_work else "div.cell",
                tag("div.muted", clipped(name, 140)),
                tag("h3", clipped(cells[j], 115)) if j in cells else tag("h3.muted", blank),
            )
            for j, name in enumerate(schema.names)
            if j < _MOST_CELLS or j == at_work
        ]
        return [Tile(title, tag("div.padded", tag("div.grid", boxes)))]

    def _polynomial_tiles(self) -> list[Tile]:
        about = note(
            "A term for each state. With λ = 1 for the labels that evidence allows, and else 0, it gives its mass."
        )
        terms = repr(network_polynomial(self._circuit)).split(" + ")
        lines = [tag("div", "+ " if index else "", term) for index, term in enumerate(terms)]
        return [Tile("Network polynomial", tag("div.padded", about, lines))]
