"""The Search lab's page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from markupsafe import Markup

from aitools_viz.core.compositional import search as searches
from aitools_viz.core.compositional.structure import format_independence, independences, links
from aitools_viz.core.storage.networks import network_bytes
from aitools_viz.core.wording import counted, keywords
from aitools_viz.graphs.beams import beam_scene, lineage, member_id
from aitools_viz.graphs.scene import Focus
from aitools_viz.labs.base.controls import field, form, segments
from aitools_viz.labs.base.exports import model_file, search_latex_file, table_file
from aitools_viz.labs.base.views import Download, Picture, Steps, Tabs, Tile
from aitools_viz.labs.html.controls import checkbox, pressed_row, section
from aitools_viz.labs.html.markup import bold, button, clipped, join, note, tag
from aitools_viz.labs.panels.applying import USE_TAB
from aitools_viz.labs.panels.posteriors import evidence_view
from aitools_viz.labs.panels.samples import sample_downloads, sample_tiles
from aitools_viz.labs.search import composing, panels, truth
from aitools_viz.labs.search.details import details, violation_text
from aitools_viz.labs.search.fits import fit_tiles
from aitools_viz.labs.search.networks import truth_controls
from aitools_viz.labs.search.pairs import pair_tiles
from aitools_viz.labs.search.paper import departure, is_on_asia
from aitools_viz.labs.search.path import search_of
from aitools_viz.labs.search.rules import RULES_TAB, rule_tiles
from aitools_viz.labs.search.stage import structure_tiles
from aitools_viz.labs.search.state import SearchState
from aitools_viz.labs.search.study import STUDY_TAB, can_study, study_tiles
from aitools_viz.labs.search.tour import TOUR

_MOST_LETTERS = 120
_BEAM_ROWS = 8
"""As many as stay legible below the graph, also in a notebook."""
_SAVED_WITHOUT = "It was saved without its table, so it takes no other path and scores no other structure."


class SearchLab(SearchState):
    tour = TOUR
    stage_share = 1.2

    def steps(self) -> Steps | None:
        if self.open_panel == "operator":
            return composing.steps(self)
        if self.open_panel == "truth" and not self.rows:
            return None
        return Steps(self.at, self.last, f"{'row' if self.rows else 'set'} {self.at + 1:,} of {self.last + 1:,}")

    def sentence(self) -> Markup:
        if self.open_panel == "operator":
            return composing.sentence(self)
        if self.open_panel == "truth" and (verdict := truth.sentence(self)):
            return verdict
        if refusal := self.refusal():
            return tag("span.bad", refusal.reason)
        if self.row is not None:
            return panels.row_sentence(self.rows, self.at, self.row, self.naming)
        sets, naming = self.sets(), self.naming
        if self.structure:
            scores = f"KL {self.model.kl:.5f} at df {panels.size_text(self.model.df)}"
            if violation := violation_text(self):
                return join("Not decomposable in this order. ", violation, f" {scores}.")
            structure = bold(clipped(naming.structure(sets), 520))
            return join(structure, f" is decomposable, with {scores}. Step to go back to the search.")
        if self.is_network and self.step is None:
            size = f"{counted(len(sets), 'variable')} and {counted(len(links(sets)), 'arrow')}"
            return join(
                "A Bayesian network of ", bold(size), f", with {panels.size_text(self.model.free_parameters)} free "
                "parameters. Click a variable to ask about it, or step through its families.",
            )  # fmt: skip
        added = bold(naming.structure([sets[self.at]]))
        if not self.at:
            return join("The generating sequence begins with the distribution of ", added, ".")
        before, now = independences(sets[: self.at]), independences(sets[: self.at + 1])
        effect = (
            f" makes {format_independence(*now[-1], naming.short)}"
            if len(now) > len(before)
            else " adds no independence"
        )
        return join("Composing with ▷ ", added, clipped(effect, 600), ".")

    def algorithm(self) -> Markup:
        if self.open_panel != "step":
            return Markup("")
        if not self.graph().has_captions and (
            letters := panels.letters(
                self.naming, {*range(min(len(self.naming.schema), _MOST_LETTERS)), *self.graph().places}
            )
        ):
            return letters
        return panels.search_lines(self.rows, self.at, self.row, self.naming) if self.row else Markup("")

    def controls(self) -> Markup:
        if self.data is None:
            if self.rows:
                return Markup("") if self.has_table else note(_SAVED_WITHOUT)
            return truth_controls(self) if self.can_answer and self.operands() is None else Markup("")
        fields = [field(self, name) for name in ("method", "rule", "criterion", "k")]
        if self.found()[0] != "greedy":
            fields = [field(self, "method"), field(self, "criterion", {"bic": "BIC", "aic": "AIC"})]
        cells, counts = self.rows[0].state.cells, self.counts()
        used = cells.total
        rows = f"all {counted(used, 'row')}" if used == len(self.data.table) else counted(used, "complete row")
        if counts is not None:
            rows = f"the {counted(used, 'record')} in column “{counts}”"
        papers = [button(name.upper(), "open_paper", name, {}) for name in ("reinis", "asia")]
        return join(
            note(f"On {rows}. Or on the paper's tables:"),
            tag("div.row", papers, style="margin:-2px 0 8px"),
            self._counts_tick(),
            fields,
            form(self, (), ("start", "bins", "missing", "max_set_size", "required", "forbidden")),
            self._table_notes(),
        )

    def download_options(self) -> Markup | None:
        return field(self, "keeps_table") if self.has_table else None

    def caption(self) -> str:
        return self.conditioning.caption() if self.open_panel == "evidence" or self.open_tab() == "Samples" else ""

    def stage(self) -> list[Tile]:
        if self.open_panel == "operator":
            return composing.tiles(self)
        return (self.open_panel == "truth" and truth.tiles(self)) or structure_tiles(self)

    def inspector(self) -> Markup:
        tabs = segments(self, "panel", self.open_panel, "tabs")
        if self.open_panel == "evidence":
            return join(tabs, evidence_view(self) if self.can_answer else note(self.withheld()))
        view = {"step": details, "operator": composing.inspector, "truth": truth.inspector}[self.open_panel]
        return join(tabs, tag("div", view(self), style="margin-top:6px"))

    def lower_tabs(self) -> Tabs:
        """The tables of a composition take the whole height."""
        return {} if self.open_panel == "operator" else super().lower_tabs()

    def tabs(self) -> Tabs:
        asking: Tabs = {"Samples": partial(sample_tiles, self), USE_TAB: partial(self.using.tiles, self)}
        pairs: Tabs = {"Pairs": partial(pair_tiles, self)}
        asking = pairs | asking if self.rows else asking | pairs
        if not self.can_answer:
            asking = {name: lambda: [Tile("No answer", tag("div.padded", note(self.withheld())))] for name in asking}
        if not self.rows:
            return asking
        return {
            **self._path_tabs(),
            "KL against df": partial(fit_tiles, self),
            **({RULES_TAB: rule_tiles} if is_on_asia(self) else {}),
            **({STUDY_TAB: partial(study_tiles, self)} if can_study(self) else {}),
            **asking,
        }

    def companion(self) -> Tile | None:
        if not self.rows or self.open_panel == "operator":
            return None
        tabs = self._path_tabs()
        shown = self.tab if self.tab in tabs else next(iter(tabs))
        (tile,) = tabs[shown]()
        switch = (
            pressed_row(("set", "tab"), {name: name for name in tabs}, shown, "segments") if len(tabs) > 1 else None
        )
        return replace(tile, controls=join(switch, tile.controls))

    def code(self) -> str:
        if self.data is None:
            return ""
        options, method = self.table_options(), self.found()[0]
        if self.structure or self.turns:
            structure = [list(members) for members in self.model.structure]
            arguments = f", {keywords(options)}" if options else ""
            return self.data.code(held_out=False) + f"model = av.CompositionalModel(table, {structure!r}{arguments})"
        arguments = keywords(self.searching.options(method, self.naming) | options)
        search = f"search = av.{'greedy' if method == 'greedy' else 'stepwise'}_search(table, {arguments})"
        rank = f", rank={self.member + 1} - 1" * bool(self.member)
        model = f"model = search.model({self.at + 1} - 1{rank})  # Row {self.at + 1}; Python counts from 0"
        return self.data.code(held_out=False) + f"{search}\n{model}"

    def downloads(self) -> dict[str, Callable[[], Download]]:
        def save(subject: object, title: str) -> Download:
            return model_file(subject, title, self.keeps_table and self.has_table, self.using.target(self))

        files = super().downloads() | {"The model": lambda: save(self.model, self.title)}
        if self.can_answer:
            files |= {f"As a network, {name}": partial(self._network_file, name) for name in ("BIF", "XMLBIF", "NET")}
            files |= sample_downloads(self)
        else:
            del files["The model"]
        if not self.rows:
            return files
        return files | {
            "The search": lambda: save(search_of(self.rows), "whole search"),
            "Its table, CSV": lambda: table_file(search_of(self.rows).table, "search table", "csv"),
            "Its table, LaTeX": lambda: search_latex_file(search_of(self.rows).table, self.rows[0].state.decider),
        }

    def _network_file(self, name: str) -> Download:
        return Download(f"network.{name.lower()}", network_bytes(self.model, f".{name}"))

    def _table_notes(self) -> Markup | None:
        """What became of holes and empty columns. It stays beside the settings, where it covers no row."""
        assert self.data is not None
        # The tick above the settings speaks for a table of frequencies.
        if not (notices := [notice for notice in self.cells()[1] if "counts=" not in notice]):
            return None
        incomplete = self.data.table.dropna(axis="columns", how="all").isna().any(axis="columns").sum()
        fate = {"observed": "kept", "level": "kept as a level", "drop": "left out"}[self.tabulating.missing]
        title = f"Holes in {counted(incomplete, 'row')}, {fate}" if incomplete else "About the table"
        return section(title, map(note, notices))

    def _counts_tick(self) -> Markup | None:
        if (found := self.possible_counts()) is None:
            return None
        tick = checkbox(("read_as_counts",), self.counts() is not None, "Read as frequencies")
        return tag("label.field", tick, " Read as frequencies", title=f"Whether {found[0]} counts each row's records.")

    def _path_tabs(self) -> Tabs:
        has_beam = any(len(row.beam) > 1 for row in self.rows)
        return ({"The beam": self._beam_tiles} if has_beam else {}) | {"The table": self._table_tiles}

    def _table_tiles(self) -> list[Tile]:
        current, leaves = self.at if self.row else None, departure(self)
        marks = {leaves.row: f"leaves {leaves.table}"} if leaves else {}
        listing = panels.step_table(self.rows, self.rows_in_sight, current, self.naming, marks)
        return [Tile("The search, row by row", listing, self._path_tools())]

    def _beam_tiles(self) -> list[Tile]:
        state = searches.state_of(search_of(self.rows))
        steps, focus = state.steps[: self.rows_in_sight + 1], Focus()
        if self.row is not None:
            focus = Focus(member_id(self.at, self.row.member), lineage(steps, self.at, self.row.member))
        room = _BEAM_ROWS if self.enlarged is None else len(steps)
        scene = beam_scene(steps, self.naming, state.criterion, searches.best_place(state), self.at, room)
        title = f"The models kept, by {state.criterion.upper()}"
        return [Tile(title, Picture(scene, focus, ("pick_member",)), self._path_tools())]

    def _path_tools(self) -> Markup:
        rest = button("Show all rows", "set", "reached", self.last) if self.rows_in_sight < self.last else None
        if (leaves := departure(self)) is None:
            return join(rest)
        where = tag("span.muted", f"Leaves the paper's {leaves.table} in row {leaves.row + 1}.")
        return join(rest, where, button("Why?", "pick_row", min(leaves.row, self.last)))
