"""The Tree lab's page."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from markupsafe import Markup

from aitools_viz.core.trees.classifiers import DecisionTree
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.prediction import mean_predictions, weighted_paths
from aitools_viz.core.trees.tree import LEAF, Tree
from aitools_viz.core.wording import counted
from aitools_viz.graphs.scene import Focus, Scene
from aitools_viz.graphs.trees import TREE_FOLDING, TreeGraph
from aitools_viz.labs.base.controls import form, segments, variable_menu
from aitools_viz.labs.base.exports import model_file
from aitools_viz.labs.base.lab import END
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Download, Dropzone, Picture, Steps, Tabs, Tile
from aitools_viz.labs.conversion import views as circuit_views
from aitools_viz.labs.conversion.state import SIDE_BY_SIDE, VIEWS
from aitools_viz.labs.html.markup import button, join, note, tag
from aitools_viz.labs.panels.applying import USE_TAB
from aitools_viz.labs.panels.density import DENSITY_TAB
from aitools_viz.labs.panels.posteriors import evidence_view
from aitools_viz.labs.panels.rows import rows_of
from aitools_viz.labs.tree import charts, narration
from aitools_viz.labs.tree.growth import LiveGrowth
from aitools_viz.labs.tree.inspector import candidate_table, node_rule, node_summary
from aitools_viz.labs.tree.settings import arguments, task_note
from aitools_viz.labs.tree.state import ROW_TAB, TreeState
from aitools_viz.labs.tree.tour import TOUR


class TreeLab(TreeState):
    tour = TOUR
    picture_tabs = (DENSITY_TAB,)

    def steps(self) -> Steps:
        if self.is_wide:
            return circuit_views.steps(self)
        return Steps(self.at, self.growth().last, f"step {self.at:,} of {self.growth().last:,}")

    def sentence(self) -> Markup:
        if self.is_circuit:
            return circuit_views.sentence(self)
        return narration.sentence(self.frame(), self.graph(), self.at, self._is_finished())

    def algorithm(self) -> Markup:
        if self.is_circuit:
            return circuit_views.algorithm(self) if self.is_wide and self.panel == "node" else Markup("")
        return (
            narration.algorithm(self.frame(), self.graph())
            if self.frame().grower and self.panel == "node"
            else Markup("")
        )

    def controls(self) -> Markup:
        if self.data is None:
            return Markup("")
        main = "criterion", "max_depth", "min_samples_leaf", "split_family"
        return join(task_note(self.data), form(self, main, ("max_features", "min_misclassification", "random_state")))

    def caption(self) -> str:
        return self.conditioning.caption() if self.is_circuit or self.tab != ROW_TAB else ""

    def stage(self) -> list[Tile]:
        switch = self.view_switch() if self.fit.training is not None or self.table_for_leaves() else None
        if self.is_circuit:
            title = VIEWS[self.shown_view]
            return [Tile(title, circuit_views.picture(self, self.source.name), switch, shows_title=False)]
        if self.shown_view != "tree":
            words = note(
                f"Leaves are fitted to rows, so drop the table that this tree learned from. {self.with_rows()}"
            )
            return [Tile("Its rows", Dropzone("fit_leaves_to", tag("div.padded", words)), switch, shows_title=False)]
        shares = self.row_path()
        focus = Focus(self.selected, self.graph().lit_path(self.selected, shares), dim=bool(shares))
        return [Tile("Tree", Picture(self._scene(shares), focus), switch, shows_title=False)]

    def inspector(self) -> Markup:
        is_generative = self.is_circuit or self.conditioning or self.tab == DENSITY_TAB or self.panel == "evidence"
        if not (is_generative and self.can_answer):
            return self._tree_inspector()
        own = self._circuit_inspector if self.is_circuit else self._tree_inspector
        return join(
            segments(self, "panel", self.panel, "tabs"), evidence_view(self) if self.panel == "evidence" else own()
        )

    def _tree_inspector(self) -> Markup:
        frame, graph, node, stamp = self.frame(), self.graph(), self.selected, self.stamp(self.at)
        summary = node_summary(graph, node, frame.model.criterion, node in frame.todo)
        is_leaf = not graph.children(node) and node not in frame.todo
        prune = button("Prune", "prune", stamp, node, title="Make this node a leaf", disabled=is_leaf, data_once=True)
        rest = button("Grow the rest", "go", END, disabled=self._is_finished())
        rule = node_rule(graph, node, self.fit.target.name)
        choices = join(candidate_table(graph, node, self.candidates(), stamp), self._holes_note())
        onward = button("As a circuit", "set", "view", SIDE_BY_SIDE, style="small.primary")
        tools = tag(
            "div.row",
            [prune, rest] if frame.grower else None,
            onward if frame.grower or self.table_for_leaves() else None,
        )
        return join(summary, tools, (rule, choices) if is_leaf else (choices, rule))

    def tabs(self) -> Tabs:
        live = {"Regions and accuracy": self._region_tiles, "Splits of the node": self._split_tiles}
        density = {DENSITY_TAB: lambda: self.picturing.forest_tiles(self, self.selected)} if self.can_answer else {}
        return {**(live if self.frame().grower else {}), ROW_TAB: self._row_tiles, **density, USE_TAB: self._use_tiles}

    def code(self) -> str:
        if self.data is None or not isinstance(growth := self.growth(), LiveGrowth):
            return ""
        lines = [f"grower = av.grow_tree(X, y, {arguments(DecisionTree, self.settings.parameters())})"]
        for made in growth.made.values():
            if made.step < self.at:
                lines += [f"grower.seek({made.step})", f"grower.{made.call(self.fit.schema)}"]
        lines += [f"grower.seek({self.at})", "model = grower.model"]
        if self.is_circuit:
            lines += [
                "circuit = av.GenerativeForest.from_forest(model, X, y).to_circuit()",
                "expanded = circuit.expand()",
            ]
        return self.data.code(labelled=True) + "\n".join(lines)

    def downloads(self) -> dict[str, Callable[[], Download]]:
        finished = {"The finished tree": lambda: model_file(self.growth().finished, self.title)}
        files = super().downloads() if self._is_finished() else finished | super().downloads()
        generative = {"The generative tree": lambda: model_file(self.density, "generative tree")}
        return files | generative if self.is_circuit else files

    def _circuit_inspector(self) -> Markup:
        table = self.table_for_leaves() if self.fit.training is None else None
        rows = note(f"The leaves are fitted to {counted(len(table[1]), 'row')} of {table[0]}.") if table else None
        return join(circuit_views.inspector(self, fit_of(self.density).training, has_forest=False), rows)

    def _is_finished(self) -> bool:
        return self.at == self.growth().last

    def _holes_note(self) -> Markup | None:
        """Why the gain of the node's split is not quite its fall in impurity."""
        tree, node, training = self.frame().tree, self.selected, self.fit.training
        if training is None or tree.kind[node] == LEAF:
            return None
        holes = np.isnan(training.X[tree.rows[tree.first[node] : tree.last[node]], tree.variable[node]]).sum()
        return note(f"The gain of its split leaves out {counted(holes, 'row')} without a value.") if holes else None

    def _scene(self, shares: dict[int, float]) -> Scene:
        frame, graph = self.frame(), self.graph()
        outline, todo = self._outline(frame.outline), set(frame.todo)
        folding = self.folds.within(TREE_FOLDING, self.wanted_open(), self.enlarged is not None)
        scene = outline.scene(folding, self.selected, shares).grown(lambda node: node not in todo, outline.waiting)
        for node in scene.nodes:
            assert isinstance(node.id, int)
            node.fold = graph.fold_text(node.id, node.fold == "−") if node.fold else ""
        return replace(scene, key=self.source.name)

    @derived()
    def _outline(self, tree: Tree) -> TreeGraph:
        return TreeGraph(tree, self.fit)

    @derived()
    def _accuracies(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        rows, growth = rows_of(self), self.growth()
        assert isinstance(growth, LiveGrowth)
        parts = {"training": slice(rows.training), "test": slice(rows.training, None)}
        found = {name: growth.accuracies(rows.X[own], rows.y[own]) for name, own in parts.items() if len(rows.y[own])}
        return found["training"][0], {name: curve for name, (_, curve) in found.items()}

    def _region_tiles(self) -> list[Tile]:
        outline, schema = self.frame().outline, self.fit.schema
        used = outline.variable[outline.variable >= 0][:50].tolist()
        usual = sorted(
            dict.fromkeys([*used, *range(min(len(schema), 2))]), key=lambda j: (j not in used, schema.sizes[j] > 0)
        )
        x, y, menus = self.axes.among(self, schema, [0, 1] if len(schema) == 2 else usual)
        chosen = None if self.picking.row is None else self.picking.values(self)
        regions = charts.regions_chart(self.graph(), rows_of(self), x, y, self.selected, chosen)
        accuracy = charts.accuracy_chart(*self._accuracies(), self.at, self.growth().last)
        return [Tile("Regions", regions, menus, 1.1, False, self.graph().legend), Tile("Accuracy", accuracy)]

    def _split_tiles(self) -> list[Tile]:
        graph, weighed, node = self.graph(), self.candidates(), self.selected
        best = max(weighed, key=lambda own: (own.variable == graph.tree.variable[node], own.sampled, own.gain or 0))
        own = best if self.variable is None else weighed[self.variable]
        histogram = charts.histogram_chart(graph, rows_of(self), node, own)
        top = max(other.gain or 0 for other in weighed)
        gains = charts.gain_chart(graph, own, top, histogram.x, (self.stamp(self.at), node))
        picker = variable_menu(self, "variable", graph.schema, own.variable)
        return [Tile("Gain", gains, picker), Tile(f"Classes in node {node}", histogram, legend=graph.legend)]

    def _row_tiles(self) -> list[Tile]:
        tree, row = self.frame().tree, self.picking.values(self)
        leaves = [node for node in weighted_paths(tree, row) if tree.kind[node] == LEAF]
        story = (
            f"The row ends in node {leaves[0]}."
            if len(leaves) == 1
            else f"Its holes spread the row over {len(leaves):,} leaves, by their rows."
        )
        verdict = tag("div.padded", note(story), self.picking.verdict(self, mean_predictions([tree], row[None])[0]))
        return [self.picking.tile(self), Tile("Prediction", verdict)]

    def _use_tiles(self) -> list[Tile]:
        words = f"These are the answers of the unfinished tree, at step {self.at:,}. "
        caveat = tag("div.doubt", words, button("Grow the rest", "set", "step", END))
        return self.using.tiles(self, None if self._is_finished() else caveat)
