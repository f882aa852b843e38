"""The Search lab's page."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from itertools import combinations, pairwise

import numpy as np
from markupsafe import Markup

from aitools_viz.core.compositional import model as models
from aitools_viz.core.compositional import search as searches
from aitools_viz.core.compositional.factors import composed_marginal
from aitools_viz.core.compositional.greedy import GreedySearch
from aitools_viz.core.compositional.marginals import NeedsTableError
from aitools_viz.core.compositional.structure import Set, format_independence, independences
from aitools_viz.core.questions.density import posteriors
from aitools_viz.core.wording import counted, keywords
from aitools_viz.graphs.junctions import junction_scene
from aitools_viz.graphs.naming import set_id
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.scene import Edge, Focus, edge_id
from aitools_viz.graphs.searches import Series, criteria_chart, fit_chart
from aitools_viz.labs.base.controls import field, form, segments
from aitools_viz.labs.base.exports import model_file, search_latex_file, table_file
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Download, Picture, Steps, Tabs, Tile
from aitools_viz.labs.html.controls import checkbox, entry, section
from aitools_viz.labs.html.markup import bold, button, clipped, join, note, tag
from aitools_viz.labs.panels.applying import USE_TAB
from aitools_viz.labs.panels.evidence import given
from aitools_viz.labs.panels.posteriors import evidence_view
from aitools_viz.labs.panels.samples import sample_downloads, sample_tiles
from aitools_viz.labs.search import comparing, panels
from aitools_viz.labs.search.path import Row, search_of
from aitools_viz.labs.search.rules import rule_tiles
from aitools_viz.labs.search.state import SearchState
from aitools_viz.labs.search.tour import TOUR

_MOST_LETTERS = 120
_SAVED_WITHOUT = "It was saved without its table, so it takes no other path and scores no other structure."
_WITHHELD = "This row's model needs the table, which was not saved. The best row answers without it."


class SearchLab(SearchState):
    tour = TOUR
    stage_share = 1.2

    def steps(self) -> Steps:
        return Steps(self.at, self.last, f"{'row' if self.rows else 'set'} {self.at + 1:,} of {self.last + 1:,}")

    def sentence(self) -> Markup:
        if refusal := self.refusal():
            return tag("span.bad", refusal.reason)
        if self.row is not None:
            return panels.row_sentence(self.rows, self.at, self.naming)
        sets, naming = self.sets(), self.naming
        if self.structure:
            kind = "decomposable" if self.model.is_decomposable() else "not decomposable in this order"
            scores = f"KL {self.model.kl:.5f} at df {panels.size_text(self.model.df)}"
            return join(
                bold(clipped(naming.structure(sets), 520)), f" is {kind}, with {scores}. Step to go back to the search."
            )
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
        if self.panel != "step":
            return Markup("")
        if not self.graph().has_captions and (
            letters := panels.letters(
                self.naming, {*range(min(len(self.naming.schema), _MOST_LETTERS)), *self.graph().places}
            )
        ):
            return letters
        return panels.search_lines(self.rows, self.at, self.naming) if self.row else Markup("")

    def controls(self) -> Markup:
        if self.data is None:
            return note(_SAVED_WITHOUT) if self.rows and not self.has_table else Markup("")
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
        return self.conditioning.caption() if self.panel == "evidence" or self.open_tab() == "Samples" else ""

    def stage(self) -> list[Tile]:
        graph, sets, refusal = self.graph(), self.sets(), self.refusal()
        composed = sets if self.rows else sets[: self.at + 1]
        shows_bars = self.panel == "evidence" and self.can_answer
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
        selected = self.part if self.chosen_set() else None if self.rows else set_id(sets[self.at])
        focus = Focus(selected, lit | ({self.part: 1.0} if cycle else {}), bool(cycle), [self.part] if refusal else [])
        # A large junction tree does not fit, and the view follows its selection.
        moved = set() if graph.is_ring or not (self.row and self.row.move) else set(self.row.move.members)
        at_work = set_id(max(sets, key=lambda members: len(moved.intersection(members)))) if moved else None
        title = "Junction tree" if self.model.is_decomposable() else "Junction tree of a cover"
        junctions, click = junction_scene(self.naming, sets, graph.places, scene.key), ("select", self.stamp(self.at))
        return [
            Tile(graph.part_shown or "Graph", Picture(scene, focus, click), share=1.5),
            Tile(title, Picture(junctions, Focus(selected or at_work), click)),
        ]

    def inspector(self) -> Markup:
        if self.panel == "evidence":
            body = evidence_view(self) if self.can_answer else note(_WITHHELD)
            return join(segments(self, "panel", self.panel, "tabs"), body)
        members = self.chosen_set() or (None if self.rows else self.sets()[self.at])
        if members is not None:
            close = button("Close", "set", "part", "") if self.part else None
            body = join(
                tag("h3", "The table of ", clipped(self.naming.structure([members]), 110), " ", close),
                self._set_table(members),
            )
        else:
            body = self._step_details()
        return join(segments(self, "panel", self.panel, "tabs"), tag("div", body, style="margin-top:6px"))

    def tabs(self) -> Tabs:
        asking: Tabs = {"Samples": partial(sample_tiles, self), USE_TAB: partial(self.using.tiles, self)}
        if not self.rows:
            return asking
        if not self.can_answer:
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
        options, method = self.table_options(), self.found()[0]
        if self.structure or self.turns:
            structure = [list(members) for members in self.model.structure]
            arguments = f", {keywords(options)}" if options else ""
            return self.data.code(held_out=False) + f"model = av.CompositionalModel(table, {structure!r}{arguments})"
        arguments = keywords(self.searching.options(method, self.naming) | options)
        search = f"search = av.{'greedy' if method == 'greedy' else 'stepwise'}_search(table, {arguments})"
        model = f"model = search.model({self.at + 1} - 1)  # Row {self.at + 1}; Python counts from 0"
        return self.data.code(held_out=False) + f"{search}\n{model}"

    def downloads(self) -> dict[str, Callable[[], Download]]:
        def save(subject: object, title: str) -> Download:
            return model_file(subject, title, self.keeps_table and self.has_table, self.using.target(self))

        files = super().downloads() | {"The model": lambda: save(self.model, self.title)}
        if self.can_answer:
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
        return state.has_rows or (state.method == "greedy" and (self.at < self.last or bool(state.stop_reason)))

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
        before = self.rows[self.at - 1].sets if self.at and last and last.dropped else ()
        for a, b in {pair for members in before for pair in combinations(members, 2)} - styles.keys():
            tooltip = f"{short[a]}–{short[b]} was lost with a set that was dropped as trivial."
            styles[a, b] = Edge(a, b, thickness=3, color="bad", dashed=True, tooltip=tooltip)
        return styles

    @derived()
    def _bars(self) -> dict[int, np.ndarray]:
        positions = sorted(self.graph().places)
        answers = posteriors(self.model, given(self), [self.naming.schema.names[j] for j in positions])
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
        if self.turns:
            tools.append(button("Back to the search's path", "set", "turns", []))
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
        following = self.rows[self.at + 1] if self.at < self.last else None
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
                moves,
                following.move if following else None,
                places,
                self.naming,
                row.state.decider,
                self.stamp(self.at),
            ),
        )

    def _table_tiles(self) -> list[Tile]:
        listing = panels.step_table(self.rows, self.rows_in_sight, self.at if self.row else None, self.naming)
        rest = button("Show all rows", "set", "reached", self.last) if self.rows_in_sight < self.last else None
        return [Tile("The search, row by row", listing, rest)]

    def _fit_tiles(self) -> list[Tile]:
        state, turns = self.rows[0].state, self.turns
        series, is_quick = self._other_paths(), len(self.naming.schema) <= comparing.QUICKLY_EXACT
        if turns:
            series = [*series, comparing.path_series(Key(state.method, "muted", "square"), state, self.naming)]
        own = (
            Key("yours", "bad", "triangle")
            if turns
            else Key(state.method if state.k == 1 else f"k = {state.k}", "accent", "circle")
        )
        series = [*series, comparing.row_series(own, self.rows, min(turns[0].row, self.last) if turns else 0)]
        can_ask = comparing.can_be_exact(state) and state.method != "exhaustive"
        exact = self._exact() if can_ask and (self.exact or is_quick) else []
        ask = button("Add the exact best", "set", "exact", True) if can_ask and not exact else None
        criteria = criteria_chart([row.scores for row in self.rows], self.at if self.row else None, "pick_row")
        return [
            Tile("KL against df", fit_chart([*exact, *series], self.scores()), ask, 1.6, shows_title=False),
            Tile("Criteria", criteria),
        ]

    def _searched(self) -> searches.SearchState:
        """As the search went by itself."""
        search = self.found()[1]
        assert search is not None
        return searches.state_of(search)

    @derived(shared=True)
    def _exact(self) -> list[Series]:
        return comparing.exact_series(self._searched(), self.naming)

    @derived()
    def _other_paths(self) -> list[Series]:
        """With k above 1: the models that the beam kept besides its best, and the path that k = 1 takes."""
        state = self._searched()
        kept = [visit for step in state.steps for visit in step.beam[1:]]
        if not kept:
            return []
        beam = comparing.visit_series(Key("beam", "#c9a6ff", "circle"), kept, self.naming, size=6)
        if not state.has_rows:
            return [beam]
        plain = searches.state_of(GreedySearch(Row(state, 0).restart()).run())
        return [beam, comparing.path_series(Key("k = 1", "ink", "plus"), plain, self.naming)]
