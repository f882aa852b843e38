"""The Circuit lab's page."""

import math
from collections.abc import Callable

import numpy as np
from markupsafe import Markup

from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.core.circuits.polynomial import network_polynomial
from aitools_viz.core.circuits.properties import Scopes
from aitools_viz.core.circuits.tracing import flows
from aitools_viz.core.learnspn.structure import Action
from aitools_viz.core.wording import counted
from aitools_viz.graphs.scene import Focus
from aitools_viz.labs.base.exports import model_file
from aitools_viz.labs.base.lab import remembered
from aitools_viz.labs.base.views import Download, Picture, Steps, Tile
from aitools_viz.labs.circuit import sources
from aitools_viz.labs.circuit.inspector import badges, node_details
from aitools_viz.labs.circuit.learning import Learning
from aitools_viz.labs.circuit.state import MODES, CircuitLabState
from aitools_viz.labs.circuit.tour import TOUR
from aitools_viz.labs.circuit.walks import Evaluation, Sampling, given_text
from aitools_viz.labs.html.controls import field, section, segments
from aitools_viz.labs.html.markup import blank, bold, button, clipped, join, note, tag
from aitools_viz.labs.panels.applying import ApplyingLab

_MOST_CELLS = 120


class CircuitLab(ApplyingLab, CircuitLabState):
    tour = TOUR

    def steps(self) -> Steps | None:
        walk = self.walk()
        return None if walk is None else Steps(self.step, walk.last, f"step {self.step:,} of {walk.last:,}")

    def sentence(self) -> Markup:
        if walk := self.walk():
            return walk.sentence(self.step)
        if not self.given():
            size = counted(len(arrays_of(self.density)), "node")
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
        culprit = self.verdicts[self.badge].node if self.badge else None
        focus = Focus(self.selected, lit, edge_flows is not None, [] if culprit is None else [culprit])
        modes = {mode: text for mode, text in MODES.items() if mode != "learn" or self.learning}
        is_redrawn = self.mode == "sample" or (self.mode == "evaluate" and not self.given())
        again = button("Another row", "set", "draw", self.draw + 1) if is_redrawn else None
        return [Tile("Circuit", Picture(scene, focus), join(segments(self, "mode", modes), again), shows_title=False)]

    def inspector(self) -> Markup:
        if self.panel == "evidence":
            body = self._refusal() or self.evidence_panel()
        else:
            body = join(badges(self.verdicts, self.badge), self._node_details())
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
        if 0 < math.prod(self.schema.sizes.tolist()) <= 4096:
            tabs["Network polynomial"] = self._polynomial_tiles
        return tabs

    def companion(self) -> Tile | None:
        return self._row_tiles()[0] if self.walk() and self.mode != "learn" else None

    def code(self) -> str:
        if self.data is None:
            return ""
        settings = {name: getattr(self, name) for name in (*sources.LEARNSPN_SETTINGS, "numbers")}
        return sources.code(self.circuit, self.data, settings, self.max_depth, self.random_state)

    def downloads(self) -> dict[str, Callable[[], Download]]:
        files = super().downloads()
        if self.learning and self.mode == "learn" and self.step < self.learning.last:
            # The code, the samples and the answers are those of the finished circuit too.
            files[f"The model at step {self.step:,}"] = files["The model"]
            files["The model"] = lambda: model_file(self.density, self.title, target=self._predicted_name())
        return files | ({} if self._refusal() else self.sample_downloads())

    @remembered("graph")
    def _refusal(self) -> Markup | None:
        """Why the circuit cannot sum its variables out, if it cannot."""
        try:
            _ = arrays_of(self.density).trusted or self.density.sample(1)
        except ValueError as problem:
            return tag("p.bad", str(problem), style="margin-top:8px")
        return None

    @remembered("graph", "evidence")
    def _flows(self) -> np.ndarray:
        return flows(self.density, self.given()).edges

    @remembered("graph")
    def _scopes(self) -> Scopes:
        return Scopes(arrays_of(self.density))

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
                Tile("Tests", blank("This block waits for its turn. Step on to see its tests.")),
            ]
        if record.pairs is None:
            return [
                blocks,
                Tile("Tests", blank("No test was needed. ", learning.learner.explain(record))),
            ]
        switch = segments(self, "picture") if record.action is Action.SUM else None
        if switch and self.picture == "clusters":
            return [blocks, Tile("Clusters", learning.clusters_chart(record), switch, shows_title=False)]
        return [blocks, Tile("p-values", learning.tests_chart(record), switch, shows_title=not switch)]

    def _row_tiles(self) -> list[Tile]:
        walk, schema = self.walk(), self.schema
        if isinstance(walk, Sampling):
            title, cells, unknown = "The sample so far", walk.cells(self.step), "…"
        else:
            assert isinstance(walk, Evaluation)
            title, unknown = "The row being evaluated", "unknown"
            cells = {schema.position(name): given_text(value) for name, value in walk.given.items()}
        at_work = arrays_of(self.density).variable[self.selected]
        boxes = [
            tag(
                "div.cell.marked" if j == at_work else "div.cell",
                tag("div.muted", clipped(name, 140, schema.names)),
                tag("h3", clipped(cells[j], 115)) if j in cells else tag("h3.muted", unknown),
            )
            for j, name in enumerate(schema.names)
            if j < _MOST_CELLS or j == at_work
        ]
        return [Tile(title, tag("div.padded", tag("div.grid", boxes)))]

    def _polynomial_tiles(self) -> list[Tile]:
        about = note(
            "A term for each state. With λ = 1 for the labels that evidence allows, and else 0, it gives its mass."
        )
        terms = repr(network_polynomial(self.density)).split(" + ")
        lines = [tag("div", "+ " if index else "", term) for index, term in enumerate(terms)]
        return [Tile("Network polynomial", tag("div.padded", about, lines))]
