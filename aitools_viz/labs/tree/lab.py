"""The Tree lab's page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from markupsafe import Markup

from aitools_viz.core.generative.density_forest import DensityForest
from aitools_viz.core.trees.classifiers import DecisionTree
from aitools_viz.core.trees.estimators import criterion_of, fit_of, rules
from aitools_viz.core.trees.splits import split_at
from aitools_viz.core.trees.tree import BOTH_SIDES, LEFT_SIDE, RIGHT_SIDE, Tree
from aitools_viz.core.wording import counted
from aitools_viz.graphs.scene import Focus, Scene
from aitools_viz.graphs.trees import TREE_FOLDING, TreeGraph
from aitools_viz.labs.base.controls import form, segments
from aitools_viz.labs.base.exports import model_file, table_file
from aitools_viz.labs.base.lab import END
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Download, Dropzone, Picture, Steps, Tabs, Tile
from aitools_viz.labs.conversion import views as circuit_views
from aitools_viz.labs.conversion.state import SIDE_BY_SIDE, VIEWS
from aitools_viz.labs.html.controls import pressed_row
from aitools_viz.labs.html.markup import bold, button, join, note, tag
from aitools_viz.labs.panels.applying import USE_TAB
from aitools_viz.labs.panels.density import DENSITY_TAB
from aitools_viz.labs.panels.posteriors import evidence_view
from aitools_viz.labs.tree import narration, tiles
from aitools_viz.labs.tree.growth import LiveGrowth
from aitools_viz.labs.tree.inspector import candidate_table, made_alike, node_rule, node_summary
from aitools_viz.labs.tree.learning import PRUNING_TAB
from aitools_viz.labs.tree.settings import arguments, task_note
from aitools_viz.labs.tree.state import ROW_TAB, TreeState
from aitools_viz.labs.tree.tour import TOUR

_MAIN = "criterion", "max_depth", "min_samples_leaf", "split_family"
_MORE = "ccp_alpha", "holes", "class_weight", "max_features", "min_misclassification", "random_state"
_INTERVALS = "One tree's intervals run narrow."
_SIDES = {LEFT_SIDE: "Left", RIGHT_SIDE: "Right", BOTH_SIDES: "At random"}


class TreeLab(TreeState):
    tour = TOUR
    picture_tabs = DENSITY_TAB, PRUNING_TAB, tiles.RULES_TAB

    def shown_stage_share(self) -> float:
        return {PRUNING_TAB: 1.4, tiles.RULES_TAB: self.stage_share}.get(self.tab) or super().shown_stage_share()

    def steps(self) -> Steps:
        if self.is_wide:
            return circuit_views.steps(self)
        if self.is_pruning:
            stage, last = self.pruning().stage, self.stages().last
            return Steps(stage, last, f"pruning {stage:,} of {last:,}")
        return Steps(self.at, self.growth().last, f"step {self.at:,} of {self.growth().last:,}")

    def sentence(self) -> Markup:
        if self.is_circuit:
            return circuit_views.sentence(self)
        if self.is_pruning:
            return self.pruning().sentence(self.validated())
        if self.forgets_holes:
            why = "Evidence and densities sum holes out, so they are those of this tree, which has "
            return join(why, bold("no sides for holes"), ".")
        alpha = self.ccp_alpha * (self.at > self.whole().last)
        return narration.sentence(self.frame(), self.graph(), self.at, self._is_finished(), alpha)

    def algorithm(self) -> Markup:
        if self.is_circuit:
            return circuit_views.algorithm(self) if self.is_wide and self.panel == "node" else Markup("")
        if self.is_pruning:
            return self.pruning().algorithm()
        return (
            narration.algorithm(self.frame(), self.graph())
            if self.frame().grower and self.panel == "node"
            else Markup("")
        )

    def controls(self) -> Markup:
        if self.data is None:
            return Markup("")
        task = self.data.task
        taken = {*self.settings.for_task(task), *["ccp_alpha"] * (task != "density")}
        taken -= {"criterion"} if task == "number" else set()
        is_out = self.tab == PRUNING_TAB or self.ccp_alpha > 0
        main = [name for name in (*_MAIN, *["ccp_alpha"] * is_out) if name in taken]
        return join(task_note(self.data), form(self, main, [own for own in _MORE if own in taken and own not in main]))

    def caption(self) -> str:
        return self.conditioning.caption() if self.is_circuit or self.tab not in (ROW_TAB, PRUNING_TAB) else ""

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
        shares, switch = self.row_path(), join(switch, self.cuts_switch(self.graph(), self.fit))
        if self.is_pruning:
            focus = self.pruning().focus(self.selected)
        else:
            focus = Focus(self.selected, self.graph().lit_path(self.selected, shares), dim=bool(shares))
        return [Tile("Tree", Picture(self._scene(shares), focus), switch or None, shows_title=False)]

    def inspector(self) -> Markup:
        if self.is_pruning:
            name = narration.IMPURITY_NAMES[criterion_of(self.model)].removeprefix("the ")
            return self.pruning().inspector(self.selected, f"its {name}")
        is_generative = self.is_circuit or self.conditioning or self.tab == DENSITY_TAB or self.panel == "evidence"
        if not (is_generative and self.can_answer):
            return self._tree_inspector()
        own = self._circuit_inspector if self.is_circuit else self._tree_inspector
        return join(
            segments(self, "panel", self.panel, "tabs"), evidence_view(self) if self.panel == "evidence" else own()
        )

    def _tree_inspector(self) -> Markup:
        frame, graph, node, stamp = self.frame(), self.graph(), self.selected, self.stamp(self.at)
        summary = node_summary(graph, node, criterion_of(frame.model), node in frame.todo)
        is_leaf = not graph.children(node) and node not in frame.todo
        prune = button("Prune", "prune", stamp, node, title="Make this node a leaf", disabled=is_leaf, data_once=True)
        rest = button("Grow the rest", "go", END, disabled=self._is_finished())
        rule = node_rule(graph, node, self.target_name)
        alike = made_alike(graph, self.split_record()) if self.fit.predicted is None else None
        choices = join(self._holes_control(stamp), alike, candidate_table(graph, node, self.candidates(), stamp))
        onward = button("As a circuit", "set", "view", SIDE_BY_SIDE, style="small.primary")
        tools = tag(
            "div.row",
            [prune, rest] if frame.grower else None,
            onward if self.fit.training or self.table_for_leaves() else None,
        )
        return join(summary, tools, (rule, choices) if is_leaf else (choices, rule))

    def tabs(self) -> Tabs:
        tabs: Tabs = {}
        if self.grown().grower:
            tabs[tiles.fit_tab(self)] = partial(tiles.fit_tiles, self)
            tabs["Splits of the node"] = partial(tiles.split_tiles, self)
        tabs[ROW_TAB] = partial(tiles.row_tiles, self)
        if self.can_prune:
            tabs[PRUNING_TAB] = partial(tiles.pruning_tiles, self)
        if self.fit.predicted is not None:
            tabs[tiles.RULES_TAB] = partial(tiles.rule_tiles, self)
        if self.can_answer:
            tabs[DENSITY_TAB] = lambda: self.picturing.forest_tiles(self, self.selected)
        return tabs | ({USE_TAB: self._use_tiles} if self.fit.predicted is not None or self.can_answer else {})

    def companion(self) -> Tile | None:
        is_drawn = self.fit.tree.is_regression and self.grown().grower and not self.is_tall
        return tiles.region_tile(self) if is_drawn else None

    def code(self) -> str:
        if self.data is None or not isinstance(growth := self.growth(), LiveGrowth):
            return ""
        parameters = self.settings.for_task(self.data.task)
        if self.data.target is None:
            given = arguments(DensityForest, parameters | {"n_estimators": 1, "max_samples": None})
            is_other = self.edits or not self._is_finished()
            remark = "  # Finished, and without splits or prunings of your own" * bool(is_other)
            lines = [f"forest = av.DensityForest({given}).fit(train)", f"model = forest.estimators_[0]{remark}"]
            generative = "forest"
        else:
            lines = [
                f"grower = av.grow_tree(X, y, {arguments(DecisionTree, parameters | {'ccp_alpha': self.ccp_alpha})})"
            ]
            for made in growth.made.values():
                if made.step < self.at:
                    lines += [f"grower.seek({made.step})", f"grower.{made.call(self.fit.schema)}"]
            lines += ["grower.finish()  # Grows the rest, and then prunes"] * (self.at > self.whole().last)
            lines += [f"grower.seek({self.at})", "model = grower.model"]
            generative = f"av.GenerativeForest{'Regressor' * self.fit.tree.is_regression}.from_forest(model, X, y)"
        if self.is_circuit:
            lines += [f"circuit = {generative}.to_circuit()", "expanded = circuit.expand()"]
        return self.data.code(labelled=True) + "\n".join(lines)

    def downloads(self) -> dict[str, Callable[[], Download]]:
        finished = {"The finished tree": lambda: model_file(self.growth().finished, self.title)}
        files = super().downloads() if self._is_finished() else finished | super().downloads()
        if self.fit.predicted is None:
            # A density tree is saved with its leaves, or not at all.
            files = {name: own for name, own in files.items() if name not in ("The model", *finished)}
        else:
            files[tiles.RULES_FILE] = lambda: table_file(rules(self.model).reset_index(), "rules", "csv")
        generative = {"The generative tree": lambda: model_file(self.density, "generative tree")}
        is_wanted = self.is_circuit or (self.fit.predicted is None and self.can_answer)
        return files | generative if is_wanted else files

    def _circuit_inspector(self) -> Markup:
        table = self.table_for_leaves() if self.fit.training is None else None
        rows = note(f"The leaves are fitted to {counted(len(table[1]), 'row')} of {table[0]}.") if table else None
        return join(circuit_views.inspector(self, fit_of(self.density).training, has_forest=False), rows)

    def _is_finished(self) -> bool:
        return self.at == self.growth().last

    def holes_at_split(self) -> int:
        """How many rows of the selected node lack its split's variable, unless values were drawn for them."""
        tree, node, training = self.frame().tree, self.selected, self.fit.training
        if training is None or training.completed is not None or tree.variable[node] < 0:
            return 0
        return int(np.isnan(training.X[tree.rows[tree.first[node] : tree.last[node]], tree.variable[node]]).sum())

    def _holes_control(self, stamp: int) -> Markup | None:
        split, holes = split_at(self.frame().tree, self.fit.schema, self.selected), self.holes_at_split()
        if split is None or not holes or split.parts_holes(self.fit.schema):
            return None
        rows, is_random = counted(holes, "row"), split.holes == BOTH_SIDES
        words = f"The gain of its split {'leaves out' if is_random else 'counts'} {rows} without a value."
        if self.fit.predicted is None or not self.frame().grower:
            return note(words)
        sides = pressed_row(("send_holes", stamp, self.selected), _SIDES, split.holes, "segments")
        return join(note(words), tag("div.row", "Holes go", sides))

    def _scene(self, shares: dict[int, float]) -> Scene:
        frame, graph = self.frame(), self.graph()
        outline, todo = self.drawn(self._outline(frame.outline), self.fit), set(frame.todo)
        folding = self.folds.within(TREE_FOLDING, self.wanted_open(), self.enlarged is not None)
        scene = replace(outline.scene(folding, self.selected, shares), key=self.source.name + " cuts" * self.cuts)
        if self.is_pruning:
            return self.pruning().scene(scene, outline)
        scene = scene.grown(lambda node: node not in todo, outline.waiting)
        for node in scene.nodes:
            assert isinstance(node.id, int)
            node.fold = graph.fold_text(node.id, node.fold == "−") if node.fold else ""
        return scene

    @derived()
    def _outline(self, tree: Tree) -> TreeGraph:
        return TreeGraph(tree, self.fit)

    def _use_tiles(self) -> list[Tile]:
        words = f"These are the answers of the unfinished tree, at step {self.at:,}. "
        caveat = tag("div.doubt", words, button("Grow the rest", "set", "step", END))
        about = None
        if self.fit.predicted is not None and self.fit.tree.is_regression and self.can_answer:
            bar = self.bar_to_intervals
            about = note(f"{bar} give no intervals. A forest does." if bar else _INTERVALS)
        return self.using.tiles(self, None if self._is_finished() else caveat, about)
