"""The Forest lab's page."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from markupsafe import Markup

from aitools_viz.core.circuits.tracing import Flows
from aitools_viz.core.generative.forest import GenerativeForest
from aitools_viz.core.trees.estimators import RandomForest, fit_of
from aitools_viz.core.trees.evaluation import OutOfBag, out_of_bag
from aitools_viz.core.trees.prediction import likeliest_leaf, votes, weighted_paths
from aitools_viz.core.trees.tree import Tree
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.chart import Axis
from aitools_viz.graphs.palette import Key, class_color, class_marker
from aitools_viz.graphs.scene import Focus
from aitools_viz.labs.base.exports import graphml_file
from aitools_viz.labs.base.lab import remembered
from aitools_viz.labs.base.views import Download, Picture, Steps, Tile
from aitools_viz.labs.circuit.inspector import node_details
from aitools_viz.labs.forest import charts, holes
from aitools_viz.labs.forest.outliers import SCORED_ROWS, Outliers
from aitools_viz.labs.forest.state import ForestLabState
from aitools_viz.labs.forest.tour import TOUR
from aitools_viz.labs.html.controls import segments
from aitools_viz.labs.html.markup import blank, bold, button, clipped, drawing, join, note, table, tag
from aitools_viz.labs.panels.applying import ApplyingLab
from aitools_viz.labs.tree.inspector import node_rule, node_summary

_THUMBNAILS = 60
_HIDDEN_SHARE = 0.15
_VOTES_TAB = "Votes"


class ForestLab(ApplyingLab, ForestLabState):
    tour = TOUR

    def changed(self, name: str) -> None:
        super().changed(name)
        if name in ("tab", "tree", "row", "typed") and self.tab == _VOTES_TAB and not self.is_growing:
            # A deep path runs out of the picture, which follows the selection.
            self.set("node", likeliest_leaf(self.graph().tree, self.chosen_row()))

    def steps(self) -> Steps:
        total = self.n_estimators if self.is_growing else self.last + 1
        return Steps(self.step, total - 1, f"{self.step + 1:,} of {counted(total, 'tree')}")

    def wanted_open(self) -> list[Hashable]:
        # The wider the view, the fewer of the branches that carry the answer open by themselves.
        least = {"tree": 0.3 if self.tab == _VOTES_TAB else 0.5, "generative": 0.5, "expanded": 1.01}[self.view]
        carrying = [node for node, share in self._shares().items() if share >= least]
        return [*super().wanted_open(), *carrying[:30]]

    def sentence(self) -> Markup:
        tree = self.graph().tree
        if self.is_growing:
            return join("Each tree grows on its own sample of the rows, and tries a few of the variables at each node.")
        if self.given() and self.tab != _VOTES_TAB:
            shares = self.answers()[self.schema.position(self.target_name)]
            verdict = bold(f"{self.fit.target.text(shares.argmax())} {shares.max():.1%}")
            lit = "The lit branches carry this tree's share." if self._flows() else "This tree rules that out."
            return join("Given ", bold(clipped(self.evidence_words(), 560)), ", the forest says ", verdict, f". {lit}")
        if self.view != "tree":
            return join(self.generative().became(self.node or 0))
        if self.tab == _VOTES_TAB:
            return self._vote_sentence()
        drawn = f" on {len(tree.rows):,} of the {len(self.fit.training.y):,} rows" if self.fit.training else ""
        if drawn and (draws := self.graph().totals[0]) > len(tree.rows):
            drawn = f" on {draws:,.0f} draws of {counted(len(tree.rows), 'different row')}"
        story = join(bold(f"Tree {self.tree + 1}"), f" grew {counted(len(tree), 'node')}{drawn}.")
        if self.fit.training is None or np.isnan(accuracy := self._out_of_bag().accuracies[self.step]):
            return story
        voters = "Alone it gets" if not self.step else f"Together, {self.step + 1:,} trees get"
        return join(
            story,
            f" {voters} ",
            bold(f"{accuracy:.1%}"),
            " right out of bag, where a row is judged by the trees that never saw it.",
        )

    def stage(self) -> list[Tile]:
        graph, node, shares = self.graph(), self.node or 0, self._shares()
        switch = segments(self, "view") if self.is_generative else None
        if self.view == "tree":
            scene = replace(graph.scene(self.shown_folding(), node, shares), key=str(id(graph.tree)))
            picture = Picture(scene, Focus(node, graph.lit_path(node, shares), bool(shares)))
            return [Tile(f"Tree {self.tree + 1}", picture, switch)]
        view, found = self.generative(), self._flows()
        folding = self.circuit_folding.revealing(() if self.part is None else view.graph.ancestors(self.part))
        scene = view.scene(
            self.shown_folding().open_nodes(0, graph.children, graph.totals.__getitem__),
            folding,
            found.edges if found else None,
        )
        own: dict[Hashable, float] = {
            part.id: 1.0 for part in scene.nodes if isinstance(part.id, int) and view.origin[part.id] == node
        }
        focus = Focus(
            int(view.tops[node]) if self.part is None else self.part,
            view.graph.lit_by(scene, found.edges) if found else own,
            bool(found),
        )
        return [Tile(f"Tree {self.tree + 1}", Picture(scene, focus, "select_part", "fold_part"), switch)]

    def inspector(self) -> Markup:
        panels = segments(self, "panel", style="tabs") if self.is_generative else None
        if self.panel == "evidence":
            return join(panels, self.evidence_panel())
        graph, node = self.graph(), self.node or 0
        summary = tag("div", node_summary(graph, node, self.fitted.criterion), style="margin-top:6px")
        rule = node_rule(graph, node, self.target_name)
        if not self.is_generative:
            return join(summary, rule)
        if self.part is not None and self.part != self.generative().tops[node]:
            return join(
                panels,
                node_details(self.generative().graph, self.part, None, action="select_part"),
                note(f"It is part of what node {node} became."),
            )
        return join(panels, summary, self._fitted_distributions(), rule)

    def tabs(self) -> dict[str, Callable[[], list[Tile]]]:
        tabs: dict[str, Callable[[], list[Tile]]] = {"Trees": self._tree_tiles}
        if self.is_growing:
            return tabs
        tabs |= ({"Accuracy": self._accuracy_tiles} if self.fit.training else {}) | {_VOTES_TAB: self._vote_tiles}
        if self.is_generative:
            tabs["Samples"] = self.sample_tiles
        if self.data is not None:
            tabs |= {
                "Outliers": self._outlier_tiles,
                "Missing cells": self._missing_tiles,
                "Filled in": self._filled_tiles,
            }
        return tabs | self.use_tab()

    @property
    def applied(self) -> RandomForest:
        """Whichever view is on, a forest of the table also scores and fills."""
        return self.model if self.data is None else self.density

    def companion(self) -> Tile:
        return self._tree_tiles()[0]

    def code(self) -> str:
        if self.data is None or self.is_growing:
            return ""
        arguments = self.arguments(GenerativeForest, n_estimators=self.step + 1)
        query = f"\nmodel.query({self.target_name!r}, evidence={self.given()!r})" if self.given() else ""
        return self.data.code(labelled=True) + f"model = av.GenerativeForest({arguments}).fit(X, y){query}"

    def downloads(self) -> dict[str, Callable[[], Download]]:
        files = super().downloads() | (self.sample_downloads() if self.is_generative else {})
        if self.data is not None:
            files["The table filled in"] = self._filled_file
        return files | {"Its graph, GraphML": lambda: graphml_file(self._open_tree(), f"tree {self.tree + 1}")}

    def _filled_file(self) -> Download:
        """The table as it was read, so that columns left out of the model, such as an ID, stay in it."""
        reading = self.source.reading
        whole = self.source.table if reading is None else reading.table
        is_packed = reading is not None and reading.format in ("xlsx", "parquet")
        return self.filled_download(self.density, reading, whole, reading.format if is_packed else "csv")

    def _open_tree(self) -> object:
        if self.view != "tree":
            return self.generative().circuit
        return self.fitted.estimators_[self.tree]

    @remembered("fitted", "tree", "view", "evidence")
    def _flows(self) -> Flows | None:
        return self.generative().flows(self.given()) if self.is_generative and self.given() else None

    def _shares(self) -> dict[int, float]:
        """How much of the chosen row, or else of the answer to the evidence, reaches each node of the open tree."""
        if self.tab == _VOTES_TAB and not self.is_growing:
            return weighted_paths(self.graph().tree, self.chosen_row())
        if (found := self._flows()) is None:
            return {}
        shares = found.nodes[self.generative().tops]
        return {node: float(shares[node]) for node in np.flatnonzero(shares >= 1e-3).tolist()}

    @remembered("fitted", "tree", "node")
    def _fitted_distributions(self) -> Markup:
        return self.generative().fitted_distributions(self.node or 0, self.fit.training)

    @remembered("fitted")
    def _out_of_bag(self) -> OutOfBag:
        assert self.fit.training is not None
        return out_of_bag(self.fit.trees, self.fit.training)

    @remembered()
    def _thumbnails(self) -> WeakKeyDictionary[Tree, Markup]:
        return WeakKeyDictionary()

    def _tree_tiles(self) -> list[Tile]:
        drawn, newest = self._thumbnails(), self.step if self.is_growing else self.tree
        first = newest - newest % _THUMBNAILS
        cells = []
        for index in range(first, min(first + _THUMBNAILS, self.step + 1)):
            tree = self.fit.trees[index]
            if tree not in drawn:
                drawn[tree] = drawing(self.graph_of(index).thumbnail(62, 38), 62, 38)
            style = "div.cell.current" if index == newest else "div.cell"
            cells.append(
                tag(
                    style,
                    tag("div.muted", index + 1),
                    drawn[tree],
                    action=("open_tree", index),
                    title=counted(len(tree), "node"),
                    role="button",
                    aria_label=f"Tree {index + 1}",
                )
            )
        pages = [
            button(sign, "open_tree", start, disabled=not 0 <= start <= self.step)
            for sign, start in (("‹", first - _THUMBNAILS), ("›", first + _THUMBNAILS))
        ]
        grid = tag("div.padded", tag("div.grid", cells, style="--cell:74px;line-height:1"))
        return [
            Tile("Click a tree to open it", grid, join(pages) if self.step >= _THUMBNAILS else None, 1.25),
            self._importance_tile(),
        ]

    @remembered("fitted", "step")
    def _importance_tile(self) -> Tile:
        names, importances = list(map(str, self.fit.schema.columns)), self.forest().feature_importances_
        tips = [f"{name}: {share:.1%}" for name, share in zip(names, importances, strict=True)]
        return Tile(
            "Importances",
            charts.ranking_chart(names, importances, Axis("share of the fall in impurity", percent=True), tips),
        )

    @remembered("fitted", "step")
    def _accuracy_tiles(self) -> list[Tile]:
        assert self.fit.training is not None
        whole = self._out_of_bag()
        if not whole.confusion.any():
            return [Tile("Out of bag", blank("Every tree saw every row. Draw with replacement, or a smaller share."))]
        now = whole if self.step == self.last else out_of_bag(fit_of(self.forest()).trees, self.fit.training)
        confusion = charts.confusion_chart(now.confusion, self.graph().labels)
        return [
            Tile("Out-of-bag accuracy", charts.out_of_bag_chart(whole.accuracies, self.step + 1)),
            Tile("Confusion, out of bag", confusion),
        ]

    def _vote_sentence(self) -> Markup:
        graph, shares = self.graph(), votes(fit_of(self.forest()).trees, self.chosen_row())
        leaves = [node for node in self._shares() if not graph.children(node)]
        end = f"leaf {leaves[0]}" if len(leaves) == 1 else f"{len(leaves):,} leaves, because of its holes,"
        own, mean = (
            bold(f"{graph.labels[part.argmax()]} {part.max():.0%}") for part in (shares[self.tree], shares.mean(axis=0))
        )
        return join(
            f"Tree {self.tree + 1} sends the row below to {end} and says ", own, ". The forest's mean is ", mean, "."
        )

    def _vote_tiles(self) -> list[Tile]:
        shares, labels = votes(fit_of(self.forest()).trees, self.chosen_row()), self.graph().labels
        mean = shares.mean(axis=0)
        legend = [
            Key(f"{labels[code]} {mean[code]:.0%}", class_color(code), class_marker(code))
            for code in np.argsort(-mean)[:2]
            if mean[code]
        ]
        return [
            self.row_tile(),
            Tile("Votes", replace(charts.votes_chart(shares, labels, self.tree), legend=legend), share=1.2),
        ]

    @remembered("density", "scored")
    def _outliers(self) -> Outliers:
        assert self.data is not None
        return Outliers(
            self.density, self.data.test if self.scored == "test" and len(self.data.test) else self.data.train
        )

    def _outlier_tiles(self) -> list[Tile]:
        assert self.data is not None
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
        sampled = f", of {SCORED_ROWS:,} sampled" if len(getattr(self.data, self.scored)) > SCORED_ROWS else ""
        controls = join(segments(self, "scored"), tag("span.muted", f"median {rounded(found.median)}{sampled}"))
        return [
            Tile("Least likely", listing, controls),
            Tile(f"Why row {lines[chosen][0]:,} is unlikely", found.chart(chosen)),
        ]

    @remembered("density")
    def _missing_tiles(self) -> list[Tile]:
        if self.rows().training == len(self.rows().y):
            return [Tile("Missing cells", blank("This needs test rows. Set a test share on the Data page."))]
        return [
            Tile(
                "Missing cells",
                charts.missing_chart(holes.SHARES, holes.accuracy_with_holes(self.density, self.rows())),
            )
        ]

    @remembered("density")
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
