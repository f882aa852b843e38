"""The Forest lab's page."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd
from markupsafe import Markup

from aitools_viz.core.generative.forest import GenerativeForest
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.evaluation import OutOfBag, out_of_bag
from aitools_viz.core.trees.prediction import votes
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.chart import Axis
from aitools_viz.graphs.palette import Key, class_color, class_marker
from aitools_viz.graphs.scene import Focus
from aitools_viz.graphs.trees import TREE_FOLDING
from aitools_viz.labs.base.controls import form, segments
from aitools_viz.labs.base.exports import graphml_file
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Download, Picture, Steps, Tabs, Tile
from aitools_viz.labs.conversion import views as circuit_views
from aitools_viz.labs.forest import charts, holes
from aitools_viz.labs.forest.outliers import SCORED_ROWS, Outliers
from aitools_viz.labs.forest.state import VOTES_TAB, ForestState
from aitools_viz.labs.forest.thumbnails import thumbnail_tile
from aitools_viz.labs.forest.tour import TOUR
from aitools_viz.labs.html.markup import blank, bold, button, clipped, join, table, tag
from aitools_viz.labs.panels.applying import USE_TAB, filled_download
from aitools_viz.labs.panels.density import DENSITY_TAB
from aitools_viz.labs.panels.evidence import answers, given
from aitools_viz.labs.panels.posteriors import evidence_view
from aitools_viz.labs.panels.rows import rows_of
from aitools_viz.labs.panels.samples import sample_downloads, sample_tiles
from aitools_viz.labs.tree.inspector import node_rule, node_summary
from aitools_viz.labs.tree.settings import arguments, task_note

_HIDDEN_SHARE = 0.15
_MORE_SETTINGS = (
    *("max_features", "criterion", "split_family", "bootstrap", "stratify", "max_samples"),
    *("shrinkage", "numbers", "random_state"),
)


class ForestLab(ForestState):
    tour = TOUR
    picture_tabs = (DENSITY_TAB,)

    def steps(self) -> Steps:
        if self.is_wide:
            return circuit_views.steps(self)
        return Steps(self.at, self.last, f"{self.at + 1:,} of {counted(self.last + 1, 'tree')}")

    def sentence(self) -> Markup:
        tree = self.graph().tree
        if self.conditioning and self.tab != VOTES_TAB and not self.is_wide:
            shares = answers(self)[self.density.variables.index(self.target_name)]
            verdict = bold(f"{self.fit.target.text(shares.argmax())} {shares.max():.1%}")
            lit = "The lit branches carry this tree's share." if self.shares() else "This tree rules that out."
            words = bold(clipped(self.conditioning.words(), 560))
            return join("Given ", words, ", the forest says ", verdict, f". {lit}")
        if self.is_circuit:
            return circuit_views.sentence(self)
        if self.tab == VOTES_TAB:
            return self._vote_sentence()
        drawn = f" on {len(tree.rows):,} of the {len(self.fit.training.y):,} rows" if self.fit.training else ""
        if drawn and (draws := self.graph().totals[0]) > len(tree.rows):
            drawn = f" on {draws:,.0f} draws of {counted(len(tree.rows), 'different row')}"
        story = join(bold(f"Tree {self.index + 1}"), f" grew {counted(len(tree), 'node')}{drawn}.")
        if self.fit.training is None or np.isnan(accuracy := self._out_of_bag().scores[self.at]):
            return story
        voters = "Alone it gets" if not self.at else f"Together, {self.at + 1:,} trees get"
        how = " right out of bag, where a row is judged by the trees that never saw it."
        return join(story, f" {voters} ", bold(f"{accuracy:.1%}"), how)

    def controls(self) -> Markup:
        if self.data is None:
            return Markup("")
        main = "n_estimators", "max_depth", "min_samples_leaf", "leaves"
        return join(task_note(self.data), form(self, main, _MORE_SETTINGS))

    def caption(self) -> str:
        return self.conditioning.caption() if self.tab != VOTES_TAB else ""

    def algorithm(self) -> Markup:
        return circuit_views.algorithm(self) if self.is_wide and self.panel == "node" else Markup("")

    def stage(self) -> list[Tile]:
        title, key = f"Tree {self.index + 1}", f"{self.source.name} {self.index}"
        switch = self.view_switch() if self.can_answer else None
        if self.is_circuit:
            return [Tile(title, circuit_views.picture(self, key), switch)]
        graph, node, shares = self.graph(), self.selected, self.shares()
        scene = graph.scene(
            self.folds.within(TREE_FOLDING, self.wanted_open(), self.enlarged is not None), node, shares
        )
        focus = Focus(node, graph.lit_path(node, shares), bool(shares))
        return [Tile(title, Picture(replace(scene, key=key), focus), switch)]

    def inspector(self) -> Markup:
        panels = segments(self, "panel", self.panel, "tabs") if self.can_answer else None
        if self.panel == "evidence":
            return join(panels, evidence_view(self))
        if self.is_circuit:
            return join(panels, circuit_views.inspector(self, self.fit.training, has_forest=self.at > 0))
        graph, node = self.graph(), self.selected
        summary = tag("div", node_summary(graph, node, self.grown().criterion), style="margin-top:6px")
        return join(panels, summary, node_rule(graph, node, self.target_name))

    def tabs(self) -> Tabs:
        tabs: Tabs = {"Trees": lambda: [self.companion(), self._importance_tile()]}
        if self.fit.training is not None:
            tabs["Accuracy"] = self._accuracy_tiles
        tabs[VOTES_TAB] = self._vote_tiles
        if self.can_answer:
            tabs[DENSITY_TAB] = lambda: self.picturing.forest_tiles(self, self.selected, self.index, self.at + 1)
            tabs["Samples"] = partial(sample_tiles, self)
        if self.data is not None:
            tabs |= {
                "Outliers": self._outlier_tiles,
                "Missing cells": self._missing_tiles,
                "Filled in": self._filled_tiles,
            }
        return tabs | {USE_TAB: partial(self.using.tiles, self)}

    def companion(self) -> Tile:
        return thumbnail_tile(self.fit, self.at, self.index)

    def code(self) -> str:
        if self.data is None:
            return ""
        parameters = self.growing.parameters() | asdict(self.fitting) | {"n_estimators": self.at + 1}
        lines = [
            f"model = av.GenerativeForest({arguments(GenerativeForest, parameters)}).fit(X, y)",
            f"tree = model.estimators_[{self.index + 1} - 1]  # Tree {self.index + 1}; Python counts from 0",
            *[f"model.query({self.target_name!r}, evidence={given(self)!r})"] * bool(self.conditioning),
        ]
        return self.data.code(labelled=True) + "\n".join(lines)

    def downloads(self) -> dict[str, Callable[[], Download]]:
        files = super().downloads() | (sample_downloads(self) if self.can_answer else {})
        if self.data is not None:
            files["The table filled in"] = self._filled_file
        return files | {"Its graph, GraphML": lambda: graphml_file(self._open_tree(), f"tree {self.index + 1}")}

    def _filled_file(self) -> Download:
        """The table as it was read, so that columns left out of the model, such as an ID, stay in it."""
        assert self.data is not None
        reading = self.data.reading
        file_format = reading.format if reading is not None and reading.format in ("xlsx", "parquet") else "csv"
        return filled_download(self.density, reading, (reading or self.data).table, file_format)

    def _open_tree(self) -> object:
        return (
            self.conversion().circuit(self.shown_view).circuit
            if self.is_circuit
            else self.grown().estimators_[self.index]
        )

    @derived(shared=True)
    def _out_of_bag(self) -> OutOfBag:
        assert self.fit.training is not None
        return out_of_bag(self.fit.trees, self.fit.training)

    @derived()
    def _importance_tile(self) -> Tile:
        names, importances = list(map(str, self.fit.schema.columns)), self.forest().feature_importances_
        tips = [f"{name}: {share:.1%}" for name, share in zip(names, importances, strict=True)]
        axis = Axis("share of the fall in impurity", percent=True)
        return Tile("Importances", charts.ranking_chart(names, importances, axis, tips))

    @derived()
    def _accuracy_tiles(self) -> list[Tile]:
        assert self.fit.training is not None
        whole = self._out_of_bag()
        if not whole.confusion.any():
            return [Tile("Out of bag", blank("Every tree saw every row. Draw with replacement, or a smaller share."))]
        now = whole if self.at == self.last else out_of_bag(fit_of(self.forest()).trees, self.fit.training)
        confusion = charts.confusion_chart(now.confusion, self.graph().labels)
        return [
            Tile("Out-of-bag accuracy", charts.out_of_bag_chart(whole.scores, self.at + 1)),
            Tile("Confusion, out of bag", confusion),
        ]

    def _vote_sentence(self) -> Markup:
        graph, shares = self.graph(), votes(fit_of(self.forest()).trees, self.picking.values(self))
        leaves = [node for node in self.shares() if not graph.children(node)]
        end = f"leaf {leaves[0]}" if len(leaves) == 1 else f"{len(leaves):,} leaves, because of its holes,"
        own, mean = (
            bold(f"{graph.labels[part.argmax()]} {part.max():.0%}")
            for part in (shares[self.index], shares.mean(axis=0))
        )
        return join(
            f"Tree {self.index + 1} sends the row below to {end} and says ", own, ". The forest's mean is ", mean, "."
        )

    def _vote_tiles(self) -> list[Tile]:
        shares, labels = votes(fit_of(self.forest()).trees, self.picking.values(self)), self.graph().labels
        mean = shares.mean(axis=0)
        legend = [
            Key(f"{labels[code]} {mean[code]:.0%}", class_color(code), class_marker(code))
            for code in np.argsort(-mean)[:2]
            if mean[code]
        ]
        return [
            self.picking.tile(self),
            Tile("Votes", replace(charts.votes_chart(shares, labels, self.index), legend=legend), share=1.2),
        ]

    @derived()
    def _outliers(self) -> Outliers:
        return Outliers(self.density, self._scored_rows())

    def _scored_rows(self) -> pd.DataFrame:
        assert self.data is not None
        return self.data.test if self.scored == "test" and len(self.data.test) else self.data.train

    def _outlier_tiles(self) -> list[Tile]:
        found = self._outliers()
        chosen = min(self.outlier, len(found.rows) - 1)
        lines = [
            [number + 1, rounded(score), found.culprit(index)]
            for index, (number, score) in enumerate(zip(found.rows.index, found.scores, strict=True))
        ]
        actions = [("set", "outlier", index) for index in range(len(lines))]
        listing = table(
            ["Row", "log p", "Its most surprising cell"],
            lines,
            numbers=[0, 1],
            actions=actions,
            current=chosen,
            style="nowrap",
        )
        sampled = f", of {SCORED_ROWS:,} sampled" if len(self._scored_rows()) > SCORED_ROWS else ""
        controls = join(
            segments(self, "scored", self.scored), tag("span.muted", f"median {rounded(found.median)}{sampled}")
        )
        return [
            Tile("Least likely", listing, controls),
            Tile(f"Why row {lines[chosen][0]:,} is unlikely", found.chart(chosen)),
        ]

    @derived()
    def _missing_tiles(self) -> list[Tile]:
        if rows_of(self).training == len(rows_of(self).y):
            return [Tile("Missing cells", blank("This needs test rows. Set a test share on the Data page."))]
        return [
            Tile(
                "Missing cells",
                charts.missing_chart(holes.SHARES, holes.accuracy_with_holes(self.density, rows_of(self))),
            )
        ]

    @derived()
    def _filled_tiles(self) -> list[Tile]:
        assert self.data is not None
        whole = self.data.table
        incomplete = whole[whole.isna().any(axis="columns")]
        if len(incomplete):
            title = f"{counted(len(incomplete), 'row has', 'rows have')} holes, filled with conditional means and modes"
            return [
                Tile(
                    title,
                    holes.filled_table(self.density, incomplete),
                    button("Download all", "download", "The table filled in"),
                )
            ]
        truth = (self.data.test if len(self.data.test) else whole).head(100).sort_index()
        hidden = truth.mask(np.random.default_rng(0).random(truth.shape) < _HIDDEN_SHARE)
        title = (
            f"No holes here, so {_HIDDEN_SHARE:.0%} of the test cells are hidden and filled in, with the truth in grey"
        )
        return [Tile(title, holes.filled_table(self.density, hidden, truth))]
