"""The Tree lab's page."""

import json
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from markupsafe import Markup

from aitools_viz.core.trees.estimators import DecisionTree
from aitools_viz.core.trees.evaluation import accuracy_by_split
from aitools_viz.core.trees.prediction import mean_shares, weighted_paths
from aitools_viz.core.trees.tree import LEAF, Tree
from aitools_viz.core.wording import counted
from aitools_viz.graphs.scene import Focus, Scene
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.base.exports import model_file
from aitools_viz.labs.base.lab import remembered
from aitools_viz.labs.base.views import Download, Picture, Steps, Tile
from aitools_viz.labs.html.controls import variable_menu
from aitools_viz.labs.html.markup import button, join, note, tag
from aitools_viz.labs.panels.applying import ApplyingLab
from aitools_viz.labs.tree import charts, narration
from aitools_viz.labs.tree.growth import LiveGrowth, split_argument, split_of
from aitools_viz.labs.tree.inspector import candidate_table, node_rule, node_summary
from aitools_viz.labs.tree.state import TreeLabState
from aitools_viz.labs.tree.tour import TOUR

_ROW_TAB = "A row's path"


class TreeLab(ApplyingLab, TreeLabState):
    tour = TOUR

    def wanted_open(self) -> list[int]:
        just_split = (
            [self.selected] if self.selected == self.frame().node and self.selected not in self.folding.closed else []
        )
        path = [node for node, share in self._row_path().items() if share >= 0.05]
        return [*self.ancestors(self.selected), *just_split, *path[:40]]

    def steps(self) -> Steps:
        return Steps(self.step, self.growth.last, f"step {self.step:,} of {self.growth.last:,}")

    def sentence(self) -> Markup:
        return narration.sentence(self.frame(), self.graph(), self.step, self.step == self.growth.last)

    def algorithm(self) -> Markup:
        return narration.algorithm(self.frame(), self.graph()) if isinstance(self.growth, LiveGrowth) else Markup("")

    def stage(self) -> list[Tile]:
        shares = self._row_path()
        focus = Focus(self.selected, self.graph().lit_path(self.selected, shares), dim=bool(shares))
        return [Tile("Tree", Picture(self._scene(shares), focus), shows_title=False)]

    def inspector(self) -> Markup:
        graph, node = self.graph(), self.selected
        summary = node_summary(graph, node, self.fitted.criterion, node in self.frame().todo)
        tools = None
        if isinstance(self.growth, LiveGrowth):
            tools = tag(
                "div.row",
                button(
                    "Prune",
                    "prune",
                    title="Make this node a leaf",
                    disabled=not graph.children(node) and node not in self.frame().todo,
                ),
                button("Undo", "undo", title="Take back your last split or pruning", disabled=self.edits == "[]"),
                button("Grow the rest", "go", self.growth.last, disabled=self.step == self.growth.last),
            )
        rule = node_rule(graph, node, self.fit.target.name)
        choices = join(candidate_table(graph, node, self.candidates()), self._holes_note())
        is_leaf = not graph.children(node) and node not in self.frame().todo
        return join(summary, tools, (rule, choices) if is_leaf else (choices, rule))

    def tabs(self) -> dict[str, Callable[[], list[Tile]]]:
        row = {_ROW_TAB: self._row_tiles, **self.use_tab()}
        if not isinstance(self.growth, LiveGrowth):
            return row
        return {"Regions and accuracy": self._region_tiles, "Splits of the node": self._split_tiles, **row}

    def caveat(self) -> Markup | None:
        if self.step == self.growth.last:
            return None
        rest = button("Grow the rest", "go", self.growth.last)
        return tag("div.doubt", f"These are the answers of the unfinished tree, at step {self.step:,}. ", rest)

    def code(self) -> str:
        if self.data is None:
            return ""
        lines = [f"grower = av.grow_tree(X, y, {self.arguments(DecisionTree)})"]
        for edit in json.loads(self.edits):
            if edit[0] < self.step:
                split = split_of(edit)
                call = (
                    f"prune({edit[1]})"
                    if split is None
                    else f"step({edit[1]}, {split_argument(split, self.fit.schema)!r})"
                )
                lines += [f"grower.seek({edit[0]})", f"grower.{call}"]
        lines += [f"grower.seek({self.step})", "model = grower.model"]
        return self.data.code(labelled=True) + "\n".join(lines)

    def downloads(self) -> dict[str, Callable[[], Download]]:
        if self.step == self.growth.last:
            return super().downloads()
        finished = {"The finished tree": lambda: model_file(self.growth.frame(self.growth.last).model, self.title)}
        return finished | super().downloads()

    def _holes_note(self) -> Markup | None:
        """Why the gain of the node's split is not quite its fall in impurity."""
        tree, node, training = self.frame().tree, self.selected, self.fit.training
        if training is None or tree.kind[node] == LEAF:
            return None
        holes = np.isnan(training.X[tree.rows[tree.first[node] : tree.last[node]], tree.variable[node]]).sum()
        return note(f"The gain of its split leaves out {counted(holes, 'row')} without a value.") if holes else None

    def _row_path(self) -> dict[int, float]:
        return weighted_paths(self.frame().tree, self.chosen_row()) if self.tab == _ROW_TAB else {}

    def _scene(self, shares: dict[int, float]) -> Scene:
        frame, graph = self.frame(), self.graph()
        outline, todo = self._outline(frame.outline), set(frame.todo)
        scene = outline.scene(self.shown_folding(), self.selected, shares).grown(
            lambda node: node not in todo, outline.waiting
        )
        for node in scene.nodes:
            assert isinstance(node.id, int)
            node.fold = graph.fold_text(node.id, node.fold == "−") if node.fold else ""
        return replace(scene, key=str(id(self.source)))

    @remembered()
    def _outline(self, tree: Tree) -> TreeGraph:
        return TreeGraph(tree, self.fit)

    @remembered("fitted")
    def _accuracies(self, tree: Tree) -> dict[str, np.ndarray]:
        rows = self.rows()
        parts = {"training": slice(rows.training), "test": slice(rows.training, None)}
        schema = self.fit.schema
        return {
            name: accuracy_by_split(tree, schema, rows.X[part], rows.y[part])
            for name, part in parts.items()
            if len(rows.y[part])
        }

    def _region_tiles(self) -> list[Tile]:
        frame, schema = self.frame(), self.fit.schema
        used = frame.outline.variable[frame.outline.variable >= 0][:50].tolist()
        usual = (
            sorted(
                dict.fromkeys([*used, *range(min(len(schema), 2))]), key=lambda j: (j not in used, schema.sizes[j] > 0)
            )
            * 2
        )
        usual = [0, 1] if len(schema) == 2 else usual
        x, y = usual[0] if self.x is None else self.x, usual[1] if self.y is None else self.y
        chosen = None if self.row is None else self.chosen_row()
        regions = charts.regions_chart(self.graph(), self.rows(), x, y, self.selected, chosen)
        menus = join(variable_menu(self, "y", schema, y), "by", variable_menu(self, "x", schema, x))
        accuracy = charts.accuracy_chart(
            frame.split_steps, self._accuracies(frame.outline), self.step, self.growth.last
        )
        return [Tile("Regions", regions, menus, 1.1, shows_title=False), Tile("Accuracy", accuracy)]

    def _split_tiles(self) -> list[Tile]:
        graph, weighed = self.graph(), self.candidates()
        best = max(
            weighed, key=lambda own: (own.variable == graph.tree.variable[self.selected], own.sampled, own.gain or 0)
        )
        own = best if self.variable is None else weighed[self.variable]
        histogram = charts.histogram_chart(graph, self.rows(), self.selected, own)
        gains = charts.gain_chart(graph, own, max(other.gain or 0 for other in weighed), histogram.x)
        picker = variable_menu(self, "variable", graph.schema, own.variable)
        return [Tile("Gain", gains, picker), Tile(f"Classes in node {self.selected}", histogram)]

    def _row_tiles(self) -> list[Tile]:
        tree, row = self.frame().tree, self.chosen_row()
        leaves = [node for node in weighted_paths(tree, row) if tree.kind[node] == LEAF]
        story = (
            f"The row ends in node {leaves[0]}."
            if len(leaves) == 1
            else f"Its holes spread the row over {len(leaves):,} leaves, by their rows."
        )
        verdict = tag("div.padded", note(story), self.verdict(mean_shares([tree], row[None])[0]))
        return [self.row_tile(), Tile("Prediction", verdict)]
