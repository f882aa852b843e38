"""The Forest lab's page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from markupsafe import Markup

from aitools_viz.core.trees.estimators import criterion_of
from aitools_viz.core.trees.grower import Grower, replay
from aitools_viz.core.trees.steps import Step
from aitools_viz.core.wording import counted
from aitools_viz.graphs.plots import thinned
from aitools_viz.graphs.scene import Focus
from aitools_viz.graphs.trees import TREE_FOLDING
from aitools_viz.labs.base.controls import field, form, segments
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Download, Picture, Steps, Tabs, Tile
from aitools_viz.labs.conversion import views as circuit_views
from aitools_viz.labs.forest import holes, quality, two_answers, votes
from aitools_viz.labs.forest.settings import FORMS, KINDS
from aitools_viz.labs.forest.state import INTERVAL_TAB, VOTES_TAB, ForestState
from aitools_viz.labs.forest.thumbnails import thumbnail_tile
from aitools_viz.labs.forest.tour import TOUR
from aitools_viz.labs.html.markup import bold, join, note, tag
from aitools_viz.labs.panels.applying import USE_TAB, filled_download, own_format
from aitools_viz.labs.panels.density import DENSITY_TAB
from aitools_viz.labs.panels.evidence import given, target_of
from aitools_viz.labs.panels.oddities import Oddities
from aitools_viz.labs.panels.posteriors import evidence_view
from aitools_viz.labs.panels.samples import sample_downloads, sample_tiles
from aitools_viz.labs.tree.growth import record_of
from aitools_viz.labs.tree.inspector import made_alike, node_rule, node_summary
from aitools_viz.labs.tree.settings import arguments, task_note

OUTLIERS_TAB = "Outliers"
_JUDGED_ROWS = 2000


class ForestLab(ForestState):
    tour = TOUR
    picture_tabs = (DENSITY_TAB,)

    def steps(self) -> Steps:
        if self.is_wide:
            return circuit_views.steps(self)
        return Steps(self.at, self.last, f"{self.at + 1:,} of {counted(self.last + 1, 'tree')}")

    def sentence(self) -> Markup:
        if self.tab == OUTLIERS_TAB and self.data is not None and not self.is_wide:
            return self._oddities().story(self._outlier)
        if self.conditioning and not self.follows_row and not self.is_wide:
            return self._evidence_sentence()
        if self.is_circuit:
            return circuit_views.sentence(self)
        if self.follows_row:
            return (votes.vote_sentence if self.tab == VOTES_TAB else votes.interval_sentence)(self)
        tree = self.graph().tree
        drawn = f" on {len(tree.rows):,} of the {len(self.fit.training.y):,} rows" if self.fit.training else ""
        if drawn and (draws := self.graph().totals[0]) > len(tree.rows):
            drawn = f" on {draws:,.0f} draws of {counted(len(tree.rows), 'different row')}"
        story = f" grew {counted(len(tree), 'node')}{drawn}."
        return join(bold(f"Tree {self.index + 1}"), story, quality.quality_sentence(self))

    def _evidence_sentence(self) -> Markup:
        words = self.conditioning.briefly(560)
        if self.task == "density":
            lit = "the lit branches carry this tree's share of the answer" if self.shares() else "this tree has no part"
            return join("Given ", words, f", {lit}.")
        verdict, prediction = two_answers.verdict(self, self.tab == USE_TAB)
        lit = "The lit branches carry this tree's share." if self.shares() else "This tree rules that out."
        return join("Given ", words, ", the forest says ", verdict, ". ", prediction or lit)

    def controls(self) -> Markup:
        if self.data is None:
            return Markup("")
        rows = f"{counted(len(self.data.train), 'row')}; {len(self.data.test):,} are held out for testing."
        about = note("A ", bold("density forest"), f" of {rows}") if self.task == "density" else task_note(self.data)
        return join(
            about, None if self.data.target is None else field(self, "classless"), form(self, *FORMS[self.task])
        )

    def caption(self) -> str:
        return "" if self.follows_row else self.conditioning.caption()

    def algorithm(self) -> Markup:
        return circuit_views.algorithm(self) if self.is_wide and self.panel == "node" else Markup("")

    def stage(self) -> list[Tile]:
        title, key = f"Tree {self.index + 1}", f"{self.source.name} {self.index}"
        switch = self.view_switch(title) if self.can_answer else None
        if self.is_circuit:
            return [Tile(title, circuit_views.picture(self, key), switch, shows_title=False)]
        graph, node, shares = self.graph(), self.selected, self.shares()
        folding = self.folds.within(TREE_FOLDING, self.wanted_open(), self.enlarged is not None)
        scene = replace(self.drawn(graph, self.fit).scene(folding, node, shares), key=key + " cuts" * self.cuts)
        focus = Focus(node, graph.lit_path(node, shares), bool(shares))
        controls = join(switch, self.cuts_switch(graph, self.fit)) or None
        return [Tile(title, Picture(scene, focus), controls, shows_title=switch is None)]

    def inspector(self) -> Markup:
        panels = segments(self, "panel", self.panel, "tabs") if self.can_answer else None
        if self.panel == "evidence":
            is_predicting = self.follows_row or (self.tab == USE_TAB and self.using.job(self) == "predictions")
            shows_both = is_predicting and self.task != "density"
            return join(panels, two_answers.why_they_differ(self) if shows_both else None, evidence_view(self))
        if self.is_circuit:
            return join(panels, circuit_views.inspector(self, self.fit.training, has_forest=self.at > 0))
        graph, node = self.graph(), self.selected
        summary = tag("div", node_summary(graph, node, criterion_of(self.grown())), style="margin-top:6px")
        alike = made_alike(graph, self.split_record()) if self.task == "density" else None
        return join(panels, summary, alike, node_rule(graph, node, self.target_name))

    def split_record(self) -> Step | None:
        """How the selected node was split, if the forest still has its rows."""
        return None if self.fit.training is None else record_of(self._grower(self.index), self.selected)

    @derived()
    def _grower(self, index: int) -> Grower:
        return replay(self.grown(), index)

    def tabs(self) -> Tabs:
        tabs: Tabs = {"Trees": lambda: [self.companion(), quality.importance_tile(self)]}
        is_predicting = self.task != "density"
        if (self.fit.training if is_predicting else self.data) is not None:
            tabs[quality.QUALITY_TABS[self.task]] = partial(quality.quality_tiles, self)
        if is_predicting:
            tabs[VOTES_TAB] = partial(votes.vote_tiles, self)
        if self.task == "number" and self.can_answer:
            tabs[INTERVAL_TAB] = partial(votes.interval_tiles, self)
        if self.can_answer:
            tabs[DENSITY_TAB] = lambda: self.picturing.forest_tiles(self, self.selected, self.index, self.at + 1)
            tabs["Samples"] = partial(sample_tiles, self)
        if self.data is not None:
            tabs[OUTLIERS_TAB] = self._outlier_tiles
            tabs |= {"Missing cells": partial(holes.missing_tiles, self)} if is_predicting else {}
            tabs["Filled in"] = partial(holes.filled_tiles, self)
        return tabs | {USE_TAB: partial(self.using.tiles, self)}

    def companion(self) -> Tile:
        return thumbnail_tile(self.fit, self.at, self.index)

    def code(self) -> str:
        if self.data is None:
            return ""
        kind, is_predicting = KINDS[self.task], self.task != "density"
        parameters = self.growing.of(self.task) | self.fitting.of(self.task) | {"n_estimators": self.at + 1}
        asked = self.density.variables[target_of(self)] if self.conditioning and not is_predicting else self.target_name
        lines = [
            f"model = av.{kind.__name__}({arguments(kind, parameters)}).fit({'X, y' if is_predicting else 'train'})",
            f"tree = model.estimators_[{self.index + 1} - 1]  # Tree {self.index + 1}; Python counts from 0",
            *[f"model.predict_distribution(test, {asked!r}).quantile([0.05, 0.95])"] * (self.task == "number"),
            *[f"model.query({asked!r}, evidence={given(self)!r})"] * bool(self.conditioning),
        ]
        return self.data.code(labelled=is_predicting) + "\n".join(lines)

    def downloads(self) -> dict[str, Callable[[], Download]]:
        files = super().downloads() | (sample_downloads(self) if self.can_answer else {})
        return files | ({} if self.data is None else {"The table filled in": self._filled_file})

    def graphed(self) -> tuple[Any, str]:
        name = f"tree {self.index + 1}"
        if self.is_circuit:
            return self.conversion().circuit(self.shown_view).circuit, name
        return self.grown().estimators_[self.index], name

    def _filled_file(self) -> Download:
        """The table as it was read, so that columns left out of the model, such as an ID, stay in it."""
        assert self.data is not None
        reading = self.data.reading
        return filled_download(self.density, reading, (reading or self.data).table, own_format(reading))

    @derived()
    def _oddities(self) -> Oddities:
        rows = self._scored_rows()
        return Oddities(self.density, rows.iloc[thinned(len(rows), _JUDGED_ROWS)])

    @property
    def _outlier(self) -> int:
        return min(self.outlier, len(self._oddities().rows) - 1)

    def _scored_rows(self) -> pd.DataFrame:
        assert self.data is not None
        return self.data.test if self.scored == "test" and len(self.data.test) else self.data.train

    def _outlier_tiles(self) -> list[Tile]:
        found, chosen = self._oddities(), self._outlier
        sampled = tag("span.muted", f"of {_JUDGED_ROWS:,} sampled") if len(self._scored_rows()) > _JUDGED_ROWS else None
        return [
            Tile(
                "Oddest rows", found.listing(chosen, False), join(segments(self, "scored", self.scored), sampled), 1.2
            ),
            Tile(f"Why row {found.number(chosen):,} is odd", found.chart(chosen)),
        ]
