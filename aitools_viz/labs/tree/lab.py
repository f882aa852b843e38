"""The Tree lab: Algorithm 2 step by step, with splits and prunings of the user's own."""

import json
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import astuple, replace

import numpy as np
import param
from markupsafe import Markup

from aitools_viz.core.trees.estimators import DecisionTree
from aitools_viz.core.trees.evaluation import accuracy_by_split
from aitools_viz.core.trees.grower import Grower, grow_tree, replay
from aitools_viz.core.trees.prediction import mean_shares, weighted_paths
from aitools_viz.core.trees.steps import Candidates
from aitools_viz.core.trees.tree import LEAF, Tree
from aitools_viz.core.wording import counted
from aitools_viz.graphs.scene import Focus, Scene
from aitools_viz.graphs.subjects import own_model
from aitools_viz.graphs.trees import TREE_FOLDING, TreeGraph
from aitools_viz.labs.applying import ApplyingLab
from aitools_viz.labs.controls import variable_menu
from aitools_viz.labs.exports import model_file
from aitools_viz.labs.lab import action, position, remembered
from aitools_viz.labs.markup import button, join, note, tag, to_json
from aitools_viz.labs.rows import RowLab
from aitools_viz.labs.tree import charts, narration
from aitools_viz.labs.tree.growth import Edit, Frame, LiveGrowth, ReplayedGrowth, split_argument, split_of
from aitools_viz.labs.tree.inspector import candidate_table, node_rule, node_summary
from aitools_viz.labs.tree.settings import TreeSettings
from aitools_viz.labs.tree.tour import TOUR
from aitools_viz.labs.unfolding import UnfoldingLab
from aitools_viz.labs.views import Download, Picture, Steps, Tile

_ROW_TAB = "A row's path"


class TreeLab(TreeSettings, ApplyingLab, RowLab, UnfoldingLab):
    title = "Tree"
    main_settings = ("criterion", "max_depth", "min_samples_leaf", "split_family")
    more_settings = ("max_features", "min_misclassification", "random_state")
    applied_first = ("edits", "step", "node", "row")
    tour = TOUR

    max_depth = param.Integer(default=3, allow_None=True)
    edits = param.String(default="[]", doc="JSON: the forced splits and prunings, in order.")
    step = position()
    x = param.Integer(default=None, bounds=(0, None), label="Variable across")
    y = param.Integer(default=None, bounds=(0, None), label="Variable up")
    variable = param.Integer(default=None, bounds=(0, None), label="Variable to split")

    growth: LiveGrowth | ReplayedGrowth

    def rebuild(self) -> None:
        # A table opens part way, where there is a tree to look at and a step to take. A new setting shows it whole.
        is_opening = self.step is None and self.data is not None
        self.edits, self.folding = "[]", TREE_FOLDING
        self._grow()
        splits = self.growth.frame(self.growth.last).split_steps
        opening = int(splits[:3].max(initial=self.growth.last if not len(splits) else 0))
        self.go(
            len(self.source.history) if isinstance(self.source, Grower) else opening if is_opening else self.growth.last
        )

    def changed(self, name: str) -> None:
        super().changed(name)
        if name == "step":
            self.step = self.growth.last if self.step is None else min(self.step, self.growth.last)
            self.node, self.variable = self.frame().node, None
        elif name == "edits":
            try:
                self._grow()
            except (TypeError, IndexError, KeyError):
                raise ValueError(f"The edits {self.edits} do not fit this tree.") from None
            self.folding = TREE_FOLDING
            self.go(self.step)
        elif name == "node":
            self._check_below(name, len(self.frame().tree))
            self.variable = None
        elif name in ("x", "y", "variable"):
            self._check_below(name, len(self.fitted.schema_))

    @property
    def model(self) -> DecisionTree:
        return self.frame().model

    @property
    def selected(self) -> int:
        return self.node or 0

    @remembered("growth", "step")
    def frame(self) -> Frame:
        return self.growth.frame(self.step)

    @remembered("growth", "step")
    def graph(self) -> TreeGraph:
        return TreeGraph(self.frame().tree, self.fitted.schema_, self.fitted.target_)

    @remembered("growth", "step", "node")
    def candidates(self) -> list[Candidates]:
        return self.growth.candidates(self.step, self.selected)

    def ancestors(self, node: int) -> list[int]:
        return self.graph().ancestors(node)

    def wanted_open(self) -> list[int]:
        just_split = (
            [self.selected] if self.selected == self.frame().node and self.selected not in self.folding.closed else []
        )
        path = [node for node, share in self._row_path().items() if share >= 0.05]
        return [*self.ancestors(self.selected), *just_split, *path[:40]]

    @action
    def go(self, step: int) -> None:
        self.set("step", int(step))

    @action
    def force(self, candidate: Sequence[int]) -> None:
        """Split the selected node by a candidate, given as its variable and its place among that variable's."""
        variable, index = candidate
        self._edit([self.step, self.selected, *astuple(self.candidates()[variable].split_of(index))])

    @action
    def prune(self) -> None:
        self._edit([self.step, self.selected])

    @action
    def undo(self) -> None:
        *earlier, (step, node, *_) = json.loads(self.edits)
        self.step = step
        self.set("edits", to_json(earlier))
        self.set("node", node)

    @action
    def pick_row(self, row: int) -> None:
        """Select a training row and its leaf."""
        tree = self.frame().tree
        place = np.flatnonzero(tree.rows == row)[:1]
        self.set("row", int(row))
        for leaf in (
            np.flatnonzero((tree.kind == LEAF) & (tree.first <= place) & (place < tree.last)) if len(place) else ()
        ):
            self.select(int(leaf))

    @action
    def select_region(self, place: str) -> None:
        """Select the leaf that gets most of a row with only two values, given as "position position value value"."""
        x, y, across, up = place.split()
        row, tree = np.full(len(self.fitted.schema_), np.nan), self.frame().tree
        row[int(y)], row[int(x)] = float(up), float(across)
        shares = weighted_paths(tree, row)
        self.select(max((node for node in shares if tree.kind[node] == LEAF), key=shares.__getitem__))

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
        rule = node_rule(graph, node, self.fitted.target_.name)
        choices = join(candidate_table(graph, node, self.candidates()), self._holes_note())
        is_leaf = not graph.children(node) and node not in self.frame().todo
        return join(summary, tools, (rule, choices) if is_leaf else (choices, rule))

    def tabs(self) -> dict[str, Callable[[], list[Tile]]]:
        row = {_ROW_TAB: self._row_tiles, **self.use_tab()}
        if not isinstance(self.growth, LiveGrowth):
            return row
        return {"Regions and accuracy": self._region_tiles, "Splits of the node": self._split_tiles, **row}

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
                    else f"step({edit[1]}, {split_argument(split, self.fitted.schema_)!r})"
                )
                lines += [f"grower.seek({edit[0]})", f"grower.{call}"]
        lines += [f"grower.seek({self.step})", "model = grower.model"]
        return self.data.code(labelled=True) + "\n".join(lines)

    def downloads(self) -> dict[str, Callable[[], Download]]:
        if self.step == self.growth.last:
            return super().downloads()
        finished = {"The finished tree": lambda: model_file(self.growth.frame(self.growth.last).model, self.title)}
        return finished | super().downloads()

    def _grow(self) -> None:
        source = self.source
        if self.data is not None:
            grower = grow_tree(*self.data.split(self.data.train), **self.parameters())
        elif isinstance(source, Grower):
            grower = deepcopy(source)
        else:
            self.fitted = own_model(source)
            if self.fitted.training_ is None or self.fitted.seed_ is None:
                self.growth = ReplayedGrowth(self.fitted)
                return
            grower = replay(self.fitted)
        self.growth, self.fitted = LiveGrowth(grower, json.loads(self.edits)), grower.model

    def _edit(self, edit: Edit) -> None:
        earlier = [other for other in json.loads(self.edits) if other[0] < self.step]
        self.step += 1
        self.set("edits", to_json([*earlier, edit]))

    def _holes_note(self) -> Markup | None:
        """Why the gain of the node's split is not quite its fall in impurity."""
        tree, node, training = self.frame().tree, self.selected, self.fitted.training_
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
        return TreeGraph(tree, self.fitted.schema_, self.fitted.target_)

    @remembered("fitted")
    def _accuracies(self, tree: Tree) -> dict[str, np.ndarray]:
        rows = self.rows()
        parts = {"training": slice(rows.training), "test": slice(rows.training, None)}
        schema = self.fitted.schema_
        return {
            name: accuracy_by_split(tree, schema, rows.X[part], rows.y[part])
            for name, part in parts.items()
            if len(rows.y[part])
        }

    def _region_tiles(self) -> list[Tile]:
        frame, schema = self.frame(), self.fitted.schema_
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
