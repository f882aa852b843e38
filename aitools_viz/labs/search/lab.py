"""The Search lab's page."""

import json
from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
from markupsafe import Markup

from aitools_viz.core.compositional import model as models
from aitools_viz.core.compositional.factors import composed_marginal
from aitools_viz.core.compositional.greedy import GreedySearch
from aitools_viz.core.compositional.marginals import NeedsTableError
from aitools_viz.core.compositional.search import state_of
from aitools_viz.core.compositional.structure import Set, format_independence, independences
from aitools_viz.core.data.writing.downloads import to_latex
from aitools_viz.core.questions.density import posteriors
from aitools_viz.core.wording import counted, keywords
from aitools_viz.graphs.junctions import junction_scene
from aitools_viz.graphs.naming import set_id
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.scene import Edge, Focus, edge_id
from aitools_viz.graphs.searches import Series, criteria_chart, fit_chart
from aitools_viz.labs.base.exports import file_name, model_file, table_file
from aitools_viz.labs.base.lab import remembered
from aitools_viz.labs.base.views import Download, Picture, Steps, Tile
from aitools_viz.labs.html.controls import checkbox, entry, field, section, segments
from aitools_viz.labs.html.markup import bold, button, clipped, join, note, tag
from aitools_viz.labs.panels.applying import ApplyingLab
from aitools_viz.labs.search import comparing, panels
from aitools_viz.labs.search.path import table_of
from aitools_viz.labs.search.rules import rule_tiles
from aitools_viz.labs.search.state import SearchLabState
from aitools_viz.labs.search.tour import TOUR

_MOST_LETTERS = 120
_SAVED_WITHOUT = "It was saved without its table, so it takes no other path and scores no other structure."
_WITHHELD = "This row's model needs the table, which was not saved. The best row answers without it."


class SearchLab(ApplyingLab, SearchLabState):
    tour = TOUR
    holds_out = False
    stage_share = 1.2

    def steps(self) -> Steps:
        return Steps(self.step, self.last, f"{'row' if self.rows else 'set'} {self.step + 1:,} of {self.last + 1:,}")

    def sentence(self) -> Markup:
        if refusal := self.refusal():
            return tag("span.bad", refusal.reason)
        if self.row is not None:
            return panels.row_sentence(self.rows, self.step, self.naming)
        sets, naming = self.sets(), self.naming
        if self.structure:
            kind = "decomposable" if self.model.is_decomposable() else "not decomposable in this order"
            scores = f"KL {self.model.kl:.5f} at df {panels.size_text(self.model.df)}"
            return join(
                bold(clipped(naming.structure(sets), 520)), f" is {kind}, with {scores}. Step to go back to the search."
            )
        added = bold(naming.structure([sets[self.step]]))
        if not self.step:
            return join("The generating sequence begins with the distribution of ", added, ".")
        before, now = independences(sets[: self.step]), independences(sets[: self.step + 1])
        effect = (
            f" makes {format_independence(*now[-1], naming.short)}"
            if len(now) > len(before)
            else " adds no independence"
        )
        return join("Composing with ▷ ", added, clipped(effect, 600), ".")

    def algorithm(self) -> Markup:
        if self.panel != "step":
            return Markup("")
        if not self.graph().has_captions and (
            letters := panels.letters(self.naming, {*range(min(len(self.schema), _MOST_LETTERS)), *self.graph().places})
        ):
            return letters
        return panels.search_lines(self.rows, self.step, self.naming) if self.row else Markup("")

    def settings(self) -> Markup:
        if self.data is None:
            return note(_SAVED_WITHOUT) if self.rows and not self.has_table else Markup("")
        fields = [field(self, name) for name in self.main_settings]
        if not self.is_greedy:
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
            section("More", [field(self, name) for name in self.more_settings if name != "reread"]),
            self._table_notes(),
        )

    def download_options(self) -> Markup | None:
        return field(self, "keeps_table") if self.has_table else None

    def variable_title(self, position: int) -> str:
        return ": ".join(filter(None, [self.naming.short[position], self.naming.caption(position)]))

    def stage(self) -> list[Tile]:
        graph, sets, refusal = self.graph(), self.sets(), self.refusal()
        composed = sets if self.rows else sets[: self.step + 1]
        shows_bars = self.panel == "evidence" and models.can_answer(self.model)
        scene = graph.scene(composed, self._edge_styles(), self._bars() if shows_bars else None)
        if self.row is not None:
            last = (
                [Key("added", "good", "line") if move.adds else Key("cut", "bad", "dashed")]
                if (move := self.row.move)
                else []
            )
            fates = [Key("may go", "ink", "line"), Key("must stay", "line", "line")]
            scene.legend = [*fates, *last] if self._knows_splits() else last
        cycle = [] if refusal is None else [*refusal.cycle, *refusal.cycle[:1]]
        lit: dict[Hashable, float] = dict.fromkeys([*cycle, *(edge_id(*sorted(pair)) for pair in pairwise(cycle))], 1.0)
        selected = self.part if self.chosen_set() else None if self.rows else set_id(sets[self.step])
        focus = Focus(selected, lit | ({self.part: 1.0} if cycle else {}), bool(cycle), [self.part] if refusal else [])
        # A large junction tree does not fit, and the view follows its selection.
        moved = set() if graph.is_ring or not (self.row and self.row.move) else set(self.row.move.members)
        at_work = set_id(max(sets, key=lambda members: len(moved.intersection(members)))) if moved else None
        title = "Junction tree" if self.model.is_decomposable() else "Junction tree of a cover"
        return [
            Tile(graph.part_shown or "Graph", Picture(scene, focus), share=1.5),
            Tile(
                title, Picture(junction_scene(self.naming, sets, graph.places, scene.key), Focus(selected or at_work))
            ),
        ]

    def inspector(self) -> Markup:
        if self.panel == "evidence":
            body = self.evidence_panel() if models.can_answer(self.model) else note(_WITHHELD)
            return join(segments(self, "panel", style="tabs"), body)
        members = self.chosen_set() or (None if self.rows else self.sets()[self.step])
        if members is not None:
            close = button("Close", "set", "part", "") if self.part else None
            body = join(
                tag("h3", "The table of ", clipped(self.naming.structure([members]), 110), " ", close),
                self._set_table(members),
            )
        else:
            body = self._step_details()
        return join(segments(self, "panel", style="tabs"), tag("div", body, style="margin-top:6px"))

    def tabs(self) -> dict[str, Callable[[], list[Tile]]]:
        asking = {"Samples": self.sample_tiles, **self.use_tab()}
        if not self.rows:
            return asking
        if not models.can_answer(self.model):
            asking = {name: lambda: [Tile("No answer", tag("div.padded", note(_WITHHELD)))] for name in asking}
        return {
            "The table": self._table_tiles,
            "KL against df": self._fit_tiles,
            "Two rules on ASIA": rule_tiles,
            **asking,
        }

    def companion(self) -> Tile | None:
        return self._table_tiles()[0] if self.rows else None

    def code(self) -> str:
        if self.data is None:
            return ""
        options = self.table_options()
        if self.structure or self.turns != "[]":
            structure = [list(members) for members in self.model.structure]
            arguments = f", {keywords(options)}" if options else ""
            return self.data.code(held_out=False) + f"model = av.CompositionalModel(table, {structure!r}{arguments})"
        arguments = keywords(self.search_options(self.taken) | options)
        call = f"av.{'greedy' if self.is_greedy else 'stepwise'}_search(table, {arguments})"
        return self.data.code(held_out=False) + f"search = {call}\nmodel = search.model({self.step})"

    def downloads(self) -> dict[str, Callable[[], Download]]:
        rows = self.keeps_table and self.has_table
        files = super().downloads() | {
            "The model": lambda: model_file(self.model, self.title, rows, self._predicted_name())
        }
        if models.can_answer(self.model):
            files |= self.sample_downloads()
        else:
            del files["The model"]
        if (search := self.search) is None:
            return files
        return files | {
            "The search": lambda: model_file(search, "whole search", rows, self._predicted_name()),
            "Its table, CSV": lambda: table_file(table_of(self.rows), "search table", "csv"),
            "Its table, LaTeX": self._latex_file,
        }

    def _latex_file(self) -> Download:
        """Only the columns that the screen has, so that it fits a page."""
        adds = any(row.move and row.move.adds for row in self.rows)
        columns = ["structure", "kl", "df", *["move"] * adds, "independence", "set", self.rows[0].state.decider]
        table = table_of(self.rows).filter(columns)
        return Download(file_name("search table", "tex"), to_latex(table).encode())

    def _table_notes(self) -> Markup | None:
        """What became of holes and empty columns. It stays beside the settings, where it covers no row."""
        assert self.data is not None
        # The tick above the settings speaks for a table of frequencies.
        if not (notices := [notice for notice in self.notices if "counts=" not in notice]):
            return None
        incomplete = self.data.table.dropna(axis="columns", how="all").isna().any(axis="columns").sum()
        fate = {"observed": "kept", "level": "kept as a level", "drop": "left out"}[self.missing]
        title = f"Holes in {counted(incomplete, 'row')}, {fate}" if incomplete else "About the table"
        return section(title, map(note, notices))

    def _counts_tick(self) -> Markup | None:
        if (found := self.possible_counts()) is None:
            return None
        tick = checkbox(("read_as_counts",), self.counts() is not None, "Read as frequencies")
        return tag("label.field", tick, " Read as frequencies", title=f"Whether {found[0]} counts each row's records.")

    @remembered("density")
    def _real_rows(self) -> np.ndarray:
        if self.data is None or (counts := self.counts()) is None:
            return super()._real_rows()
        return self.schema.encode(self.data.table.sample(1000, replace=True, weights=counts, random_state=0))

    def _set_table(self, members: Set) -> Markup:
        state = models.state_of(self.model)
        try:
            factor = (
                composed_marginal(state.tables, members) if state.source is None else state.source.marginal(members)
            )
        except NeedsTableError:
            return note(_WITHHELD)
        return panels.probability_table(factor, self.naming)

    def _knows_splits(self) -> bool:
        """Without its table, only a greedy search tells of every edge whether it may go."""
        state = self.rows[0].state
        return state.has_rows or (state.method == "greedy" and (self.step < self.last or bool(state.stop_reason)))

    def _edge_styles(self) -> dict[Set, Edge]:
        if self.row is None:
            return {}
        short = self.naming.short
        pairs = dict.fromkeys(pair for members in self.sets() for pair in combinations(members, 2))
        styles: dict[Set, Edge] = {
            (a, b): Edge(a, b, thickness=1.5, tooltip=f"{short[a]}–{short[b]} must stay. Click to see why.")
            if self._knows_splits()
            else Edge(a, b, thickness=2, color="ink")
            for a, b in pairs
        }
        can_turn = self.has_table
        dearest = max((move.cost for move in self.splits()), default=0) or 1
        for move in reversed(self.splits()):
            tooltip = f"{move.independence(short)} costs {move.cost:.5f} bits." + " Click to take this step." * can_turn
            styles[move.pair] = Edge(
                move.pair[0],
                move.pair[1],
                thickness=1.3 + 3.5 * (move.cost / dearest) ** 0.5,
                color="ink",
                tooltip=tooltip,
            )
        if (last := self.row.move) is not None:
            if last.pair in styles:
                styles[last.pair] = replace(styles[last.pair], color="good" if last.adds else "bad")
            else:
                styles[last.pair] = Edge(last.pair[0], last.pair[1], thickness=3, color="bad", dashed=True)
        # The published rule may drop a whole set, and with it edges that the move did not name.
        before = self.rows[self.step - 1].sets if self.step and last and last.dropped else ()
        for a, b in {pair for members in before for pair in combinations(members, 2)} - styles.keys():
            tooltip = f"{short[a]}–{short[b]} was lost with a set that was dropped as trivial."
            styles[a, b] = Edge(a, b, thickness=3, color="bad", dashed=True, tooltip=tooltip)
        return styles

    @remembered("evidence", "density")
    def _bars(self) -> dict[int, np.ndarray]:
        positions = sorted(self.graph().places)
        answers = posteriors(self.model, self.given(), [self.naming.schema.names[j] for j in positions])
        return {j: answer.to_numpy() for j, answer in zip(positions, answers, strict=True)}

    def _step_details(self) -> Markup:
        row = self.row
        typed = entry(
            ("type_structure",),
            self.structure or self.naming.structure(self.sets()),
            "Structure",
            style="width:100%",
            spellcheck="false",
            readonly=not self.has_table,
        )
        tools = [button("Open as a circuit", "open_circuit")] if self.data is not None else []
        if self.turns != "[]":
            tools.append(button("Back to the search's path", "set", "turns", "[]"))
        head = join(
            tag(
                "label.field",
                tag("span", "Structure" + ": edit it to score your own" * self.has_table),
                typed,
                style="margin:0",
            ),
            panels.score_facts(self.scores()),
            tag("div.row", tools),
        )
        if row is None:
            relations = [
                tag("div", format_independence(*relation, self.naming.short))
                for relation in independences(self.sets())[:30]
            ]
            return join(head, tag("h4", "Its independences") if relations else None, relations)
        following = self.rows[self.step + 1] if self.step < self.last else None
        splits = self.splits()
        is_chosen_here = following is not None and following.state is row.state
        moves = list(row.state.steps[row.index + 1].candidates) if is_chosen_here else []
        moves = moves or splits
        ranks = {(move.pair, move.members): rank for rank, move in enumerate(splits) if self.has_table}
        places = [
            None if move.parent or move.adds or move.skipped else ranks.get((move.pair, move.members)) for move in moves
        ]
        formula = panels.move_formula(row.move, self.naming) if row.move else None
        if not moves and not self._knows_splits():
            return join(head, formula, note("Listing this model's splits needs the table, which was not saved."))
        return join(
            head,
            formula,
            panels.candidate_table(
                moves, following.move if following else None, places, self.naming, row.state.decider
            ),
        )

    def _table_tiles(self) -> list[Tile]:
        listing = panels.step_table(self.rows, self.reached, self.step if self.row else None, self.naming)
        rest = button("Show all rows", "set", "reached", self.last) if self.reached < self.last else None
        return [Tile("The search, row by row", listing, rest)]

    def _fit_tiles(self) -> list[Tile]:
        assert self.search is not None
        state = state_of(self.search)
        series, is_quick = self._other_paths(), len(self.naming.schema) <= comparing.QUICKLY_EXACT
        if turns := json.loads(self.turns):
            series = [*series, comparing.path_series(Key(state.method, "muted", "square"), state, self.naming)]
        own = (
            Key("yours", "bad", "triangle")
            if turns
            else Key(state.method if state.k == 1 else f"k = {state.k}", "accent", "circle")
        )
        series = [*series, comparing.row_series(own, self.rows, turns[0][0] if turns else 0)]
        can_ask = comparing.can_be_exact(state) and state.method != "exhaustive"
        exact = self._exact() if can_ask and (self.exact or is_quick) else []
        ask = button("Add the exact best", "set", "exact", True) if can_ask and not exact else None
        criteria = criteria_chart([row.scores for row in self.rows], self.step if self.row else None, "pick_row")
        return [
            Tile("KL against df", fit_chart([*exact, *series], self.scores()), ask, 1.6, shows_title=False),
            Tile("Criteria", criteria),
        ]

    @remembered("search")
    def _exact(self) -> list[Series]:
        return comparing.exact_series(self.rows[0].state, self.naming)

    @remembered("search")
    def _other_paths(self) -> list[Series]:
        """With k above 1: the models that the beam kept besides its best, and the path that k = 1 takes."""
        state = self.rows[0].state
        kept = [visit for step in state.steps for visit in step.beam[1:]]
        if not kept:
            return []
        beam = comparing.visit_series(Key("beam", "#c9a6ff", "circle"), kept, self.naming, size=6)
        if not state.has_rows:
            return [beam]
        plain = state_of(GreedySearch(self.rows[0].restart()).run())
        return [beam, comparing.path_series(Key("k = 1", "ink", "plus"), plain, self.naming)]
