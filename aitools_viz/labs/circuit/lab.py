"""The Circuit lab's page."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from markupsafe import Markup

from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.core.circuits.polynomial import network_polynomial
from aitools_viz.core.circuits.properties import Scopes
from aitools_viz.core.circuits.tracing import flows
from aitools_viz.core.learnspn.structure import Action
from aitools_viz.core.wording import counted
from aitools_viz.graphs.circuits import CIRCUIT_FOLDING
from aitools_viz.graphs.scene import Focus
from aitools_viz.labs.base.controls import field, form, segments
from aitools_viz.labs.base.exports import model_file
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Download, Picture, Steps, Tabs, Tile
from aitools_viz.labs.circuit.inspector import badges, node_details
from aitools_viz.labs.circuit.learning import Learning
from aitools_viz.labs.circuit.maximum import Maximising
from aitools_viz.labs.circuit.state import MODES, CircuitState
from aitools_viz.labs.circuit.tour import TOUR
from aitools_viz.labs.circuit.walks import Evaluation, Sampling, given_text
from aitools_viz.labs.html.controls import pressed_row
from aitools_viz.labs.html.markup import blank, button, clipped, join, note, tag
from aitools_viz.labs.panels.applying import USE_TAB
from aitools_viz.labs.panels.density import DENSITY_TAB
from aitools_viz.labs.panels.evidence import given
from aitools_viz.labs.panels.posteriors import evidence_view
from aitools_viz.labs.panels.samples import sample_downloads, sample_tiles

_MOST_CELLS = 120


class CircuitLab(CircuitState):
    tour = TOUR
    picture_tabs = (DENSITY_TAB,)

    def steps(self) -> Steps | None:
        walk = self.walk()
        return None if walk is None else Steps(self.at, walk.last, f"step {self.at:,} of {walk.last:,}")

    def sentence(self) -> Markup:
        if walk := self.walk():
            return walk.sentence(self.at)
        if not self.conditioning:
            size = counted(len(arrays_of(self.density)), "node")
            return join(
                f"A circuit of {size}. Set evidence on the right, and the branches that carry the answer light up."
            )
        return join(
            "Given ",
            self.conditioning.briefly(560),
            ", the lit branches carry the answer. An edge shows its weight before → after this evidence.",
        )

    def algorithm(self) -> Markup:
        walk = self.walk()
        return Markup("") if walk is None or self.shown_panel == "evidence" else walk.algorithm(self.at)

    def controls(self) -> Markup:
        choice = self.settings.circuit
        if self.data is None:
            return Markup("")
        if choice == "learnspn":
            more = "test", "significance", "numbers", "random_state"
            return form(self, ("circuit", "min_rows", "n_clusters", "clustering"), more)
        lesson = note(EXAMPLES[choice].lesson) if choice in EXAMPLES else None
        return join(field(self, "circuit"), field(self, "max_depth") if choice == "tree" else lesson)

    def caption(self) -> str:
        return "" if self.shown_mode == "learn" and self.tab != DENSITY_TAB else self.conditioning.caption()

    def stage(self) -> list[Tile]:
        walk, graph, mode = self.walk(), self.made().graph, self.shown_mode
        folding = self.folds.within(CIRCUIT_FOLDING, self.wanted_open(), self.enlarged is not None)
        edge_flows = self._flows() if walk is None and self.conditioning else None
        scene = graph.scene(folding, flows=edge_flows) if walk is None else walk.scene(self.at, folding)
        lit = walk.lit(self.at) if walk else {} if edge_flows is None else graph.lit_by(scene, edge_flows)
        focus = Focus(self.selected, lit, edge_flows is not None, [] if self.culprit is None else [self.culprit])
        modes = {own: text for own, text in MODES.items() if own != "learn" or self.made().learning}
        is_redrawn = mode == "sample" or (mode == "evaluate" and not self.conditioning)
        again = button("Another row", "another_row") if is_redrawn else None
        switch = join(pressed_row(("set", "mode"), modes, mode, "segments"), again)
        return [Tile("Circuit", Picture(scene, focus), switch, shows_title=False)]

    def shown_stage_share(self) -> float:
        """A short row takes one line, and leaves the rest to the circuit."""
        is_short = self.open_tab() == "The row" and len(self.schema) <= 5
        return 4.0 if is_short else super().shown_stage_share()

    def inspector(self) -> Markup:
        if self.shown_panel == "evidence":
            body = self._refusal() or evidence_view(self)
        else:
            body = join(badges(self.verdicts(), self.badge), self._node_details())
        return join(segments(self, "panel", self.shown_panel, "tabs"), body)

    def tabs(self) -> Tabs:
        tabs: Tabs = {}
        if self.shown_mode == "learn":
            tabs["Blocks of the table"] = self._block_tiles
        elif self.shown_mode != "query":
            tabs["The row"] = self._row_tiles
        if not self._refusal():
            tabs[DENSITY_TAB] = self._density_tiles
            tabs |= {"Samples": partial(sample_tiles, self), USE_TAB: partial(self.using.tiles, self)}
        if 0 < math.prod(self.schema.sizes.tolist()) <= 4096:
            tabs["Network polynomial"] = self._polynomial_tiles
        return tabs

    def companion(self) -> Tile | None:
        return self._row_tiles()[0] if self.walk() and self.shown_mode != "learn" else None

    def code(self) -> str:
        return "" if self.data is None else self.settings.code(self.data)

    def downloads(self) -> dict[str, Callable[[], Download]]:
        def save(circuit: Circuit) -> Download:
            return model_file(circuit, self.title, target=self.using.target(self))

        files = super().downloads() | {"The model": lambda: save(self.density)}
        if isinstance(walk := self.walk(), Learning) and self.at < walk.last:
            # The code, the samples and the answers are those of the finished circuit too.
            files[f"The model at step {self.at:,}"] = lambda: save(self.model)
        return files | ({} if self._refusal() else sample_downloads(self))

    @derived()
    def _refusal(self) -> Markup | None:
        """Why the circuit cannot sum its variables out, if it cannot."""
        try:
            _ = arrays_of(self.density).trusted or self.density.sample(1)
        except ValueError as problem:
            return tag("p.bad", str(problem), style="margin-top:8px")
        return None

    @derived()
    def _flows(self) -> np.ndarray:
        return flows(self.density, given(self)).edges

    @derived()
    def _scopes(self) -> Scopes:
        return Scopes(arrays_of(self.density))

    def _node_details(self) -> Markup:
        node, walk = self.selected, self.walk()
        if isinstance(walk, Learning):
            if walk.is_made(node, self.at):
                return node_details(
                    self.made().graph, node, self._scopes(), waiting=walk.waiting_children(node, self.at)
                )
            return join(tag("h3", "A block that waits"), tag("p", walk.describe(walk.record_of(node)), "."))
        valued = walk if isinstance(walk, Evaluation | Maximising) and node < self.at else None
        return node_details(self.made().graph, node, self._scopes(), valued)

    def _block_tiles(self) -> list[Tile]:
        learning, node = self.made().learning, self.selected
        assert learning is not None
        blocks, record = Tile("Blocks", learning.blocks_chart(self.at, node), share=1.1), learning.record_of(node)
        if not learning.is_made(node, self.at):
            return [
                blocks,
                Tile("Tests", blank("This block waits for its turn. Step on to see its tests.")),
            ]
        if record.pairs is None:
            return [
                blocks,
                Tile("Tests", blank("No test was needed. ", learning.learner.explain(record))),
            ]
        switch = segments(self, "picture", self.picture) if record.action is Action.SUM else None
        if switch and self.picture == "clusters":
            return [blocks, Tile("Clusters", learning.clusters_chart(record), switch, shows_title=False)]
        return [blocks, Tile("p-values", learning.tests_chart(record), switch, shows_title=not switch)]

    def _density_tiles(self) -> list[Tile]:
        path = [part for part in (self.selected, *self.made().graph.ancestors(self.selected)) if isinstance(part, int)]
        if (early := self.unfinished()) is None:
            return self.picturing.circuit_tiles(self, path)
        so_far = {finished: node for node, finished in early[1].items()}
        return self.picturing.circuit_tiles(self, [so_far[node] for node in path if node in so_far], early[1])

    def _row_tiles(self) -> list[Tile]:
        walk, schema = self.walk(), self.schema
        if isinstance(walk, Sampling):
            title, cells, unknown = "The sample so far", walk.cells(self.at), "…"
        elif isinstance(walk, Maximising):
            title, cells, unknown = "The likeliest row" + " so far" * (self.at < walk.last), walk.cells(self.at), "…"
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
