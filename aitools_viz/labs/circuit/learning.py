"""LearnSPN as a walk, and the pictures of its steps: the table cut into blocks, the tests, and the clusters."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np
from markupsafe import Markup

from aitools_viz.core.data.variables import Variable
from aitools_viz.core.learnspn.independence import TEST_NAMES
from aitools_viz.core.learnspn.learner import SPNLearner
from aitools_viz.core.learnspn.structure import Action, Step
from aitools_viz.core.wording import counted, listing, rounded
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Labels, Layer, Line, Points
from aitools_viz.graphs.circuits import CircuitGraph
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.lettering import shorten
from aitools_viz.graphs.marks import Text
from aitools_viz.graphs.palette import Key, class_marker
from aitools_viz.graphs.plots import axis_of, label_ticks, names_axis, spread, thinned
from aitools_viz.graphs.scene import Node, Scene
from aitools_viz.labs.circuit.walks import Walk
from aitools_viz.labs.html.markup import join, pseudocode

# Not the class colours, since a cluster is no class.
_PART_COLORS = ("accent", "#c9a6ff", "ink", "#d98cb3", "muted")
_THINNEST_BLOCK = 1 / 300
_MOST_TESTED, _PARTS = 32, 8
_MOST_LINES = 11
"""With more variables, their names stand side by side under a chart."""


class Learning(Walk):
    _LINES = (
        "learn(rows, variables):",
        "  one variable: fit a leaf",
        "  few rows: a product of leaves",
        "  test every pair of variables",
        "  several groups: a product of them",
        "  else cluster the rows: a sum",
    )

    def __init__(self, graph: CircuitGraph, learner: SPNLearner, block_nodes: np.ndarray) -> None:
        super().__init__(graph)
        self.learner, self.records, self.last = learner, learner.steps, len(learner.steps)
        self._level = learner.settings.level(len(learner.schema))
        self.block_nodes = block_nodes.tolist()
        self._made_at: dict[Hashable, int] = {}
        for number, record in enumerate(self.records, start=1):
            node = self.block_nodes[record.block.id]
            leaves = [] if record.children else self.arrays.children_of(node).tolist()
            self._made_at |= dict.fromkeys([node, *leaves], number)

    def node_at(self, step: int) -> int:
        return self.block_nodes[self.records[max(step - 1, 0)].block.id]

    def record_of(self, node: int) -> Step:
        return self.records[self._made_at[node] - 1]

    def is_made(self, node: Hashable, step: int) -> bool:
        return self._made_at.get(node, 0) <= step

    def waiting_children(self, node: int, step: int) -> dict[int, str]:
        """The children that are still blocks, each with its size."""
        children = self.arrays.children_of(node).tolist()
        blocks = {child: self.record_of(child).block for child in children if not self.is_made(child, step)}
        return {
            child: f"A block of {len(block.rows):,} × {len(block.variables):,}, to do"
            for child, block in blocks.items()
        }

    def sentence(self, step: int) -> Markup:
        if step:
            return join(self.learner.explain(self.records[step - 1]))
        rows, variables = self.learner.rows.shape
        return join(f"LearnSPN starts from one block: all {counted(rows, 'row')} by {counted(variables, 'variable')}.")

    def algorithm(self, step: int) -> Markup:
        record = self.records[max(step - 1, 0)]
        values = {0: f"{len(record.block.rows):,} × {len(record.block.variables)}"}
        line = {Action.LEAF: 1, Action.TOO_FEW_ROWS: 2, Action.PRODUCT: 4}.get(record.action, 5) if step else 0
        values |= dict.fromkeys(range(1, line + 1), "")
        if record.pairs is not None and step:
            is_linked = np.triu(record.pairs.p_values < self._level, 1)
            values[3] = f"{is_linked.sum()} linked"
            sizes = [len(child.rows if line == 5 else child.variables) for child in record.children]
            values[line] = " + ".join(map(str, sizes[:4])) + " + …" * (len(sizes) > 4) or "fails"
        return pseudocode("Algorithm 7: LearnSPN", self._LINES, values, line)

    def scene(self, step: int, folding: Folding) -> Scene:
        def glyph(node: int) -> Node:
            is_inner = len(self.arrays.children_of(node))
            return self.graph.nodes.glyph(
                node, counted(len(self.record_of(node).block.rows), "row") if is_inner else None
            )

        def waiting(node: Node) -> Node:
            assert isinstance(node.id, int)
            block = self.record_of(node.id).block
            marks = [Text(0, -8, f"{len(block.rows):,} × {len(block.variables)}", 13), Text(0, 8, "to do", 13, "muted")]
            tooltip = f"Waiting: {self.describe(self.record_of(node.id))}"
            return replace(
                node, marks=marks, tooltip=tooltip, radius=5, fill="paper", stroke="muted", dashed=True, fold=""
            )

        return self.graph.scene(folding, glyph).grown(lambda node: self.is_made(node, step), waiting)

    def blocks_chart(self, step: int, node: int) -> Chart:
        """Each variable's rows are in an order of their own, in which every block is one stretch."""
        chosen, rows = self.record_of(node), len(self.learner.rows)
        parts = {child.id: index for index, child in enumerate(chosen.children)} if self.is_made(node, step) else {}
        layers: list[Boxes] = []
        waiting = [(self.records[0], 0, "")]
        while waiting:
            record, start, color = waiting.pop()
            block, block_node = record.block, self.block_nodes[record.block.id]
            color = _PART_COLORS[parts[block.id] % len(_PART_COLORS)] if block.id in parts else color
            color = "accent" if record is chosen and not parts else color
            is_made = self.is_made(block_node, step)
            if (
                is_made
                and record.children
                and len(block.rows) >= rows * _THINNEST_BLOCK * (len(self.records) / 500 + 1)
            ):
                for child in record.children:
                    waiting.append((self.record_of(self.block_nodes[child.id]), start, color))
                    start += len(child.rows) if record.action is Action.SUM else 0
                continue
            places = np.sort(self._place[block.variables])
            runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
            bottom, top = [run[0] - 0.5 for run in runs], [run[-1] + 0.5 for run in runs]
            fill = color or ("line" if is_made else "panel")
            outline, tip = "paper" if color or is_made else "line", self.describe(record)
            layers.append(
                Boxes(start, start + len(block.rows), bottom, top, fill, 0.85, outline, 1.5, tip, block_node, "select")
            )
        legend = [Key("this cut" if parts else "this block", "accent"), Key("done", "line"), Key("waiting", "rule")]
        names = [str(self.learner.schema.names[j]) for j in np.argsort(self._place)]
        if len(names) <= _MOST_LINES:
            lines = Axis("", (len(names) - 0.5, -0.5), label_ticks(names, 120, _MOST_LINES))
            return Chart(Axis("rows, regrouped", (0, rows)), lines, layers, legend)
        turned = [
            replace(own, left=own.bottom, right=own.top, bottom=own.left, top=own.right, thickness=0.7)
            for own in layers
        ]
        return Chart(names_axis(names), Axis("rows", (rows, 0), {}), turned, legend)

    def tests_chart(self, record: Step) -> Chart:
        assert record.pairs is not None
        order = np.argsort(self._place[record.block.variables])[:_MOST_TESTED]
        variables, names = record.block.variables[order], self.learner.schema.names
        down, across = np.tril_indices(len(order), -1)
        p_values, tests = (matrix[order[down], order[across]] for matrix in (record.pairs.p_values, record.pairs.tests))
        is_linked = p_values < self._level
        tips = [
            f"{names[variables[a]]} and {names[variables[b]]}\n{TEST_NAMES[test]}: p = {rounded(p, 2)}"
            for a, b, p, test in zip(down, across, p_values, tests, strict=True)
        ]
        legend = [Key(f"p < {rounded(self._level)}: linked", "accent")]
        own = [str(names[j]) for j in variables]
        if len(order) > _MOST_LINES + 1:
            left_out = len(record.block.variables) - len(order)
            axis = replace(names_axis(own), label=f"and {left_out:,} more" if left_out else "")
            return Chart(
                axis, Axis("", (0, len(order)), {}), _pyramid(own, across, down, p_values, is_linked, tips), legend
            )
        colors = np.where(is_linked, "accent", "panel")
        layers: list[Layer] = [
            Boxes(across - 0.5, across + 0.5, down - 0.5, down + 0.5, colors, 0.85, thickness=1.5, tip=tips)
        ]
        if len(order) <= 9:
            texts = ["<.001" if p < 0.001 else f"{p:.{3 if p < 0.1 else 2}f}".lstrip("0") for p in p_values]
            layers.append(Labels(across, down, texts, np.where(is_linked, "paper", "ink")))
        # The names stand on the diagonal, where they serve both a row and a column.
        places = np.arange(len(order))
        layers.append(Labels(places - 0.42, places, list(label_ticks(own, 130, len(own)).values()), anchor="left"))
        return Chart(Axis("", (-0.6, len(order) * 1.18), {}), Axis("", (len(order) - 0.3, -0.5), {}), layers, legend)

    def clusters_chart(self, record: Step) -> Chart:
        """The clusters on the two variables that tell them apart best."""
        schema, variables = self.learner.schema, record.block.variables
        cells = self.learner.rows[record.block.rows]
        members = [np.isin(record.block.rows, child.rows) for child in record.children]
        x, y = sorted(variables, key=lambda j: -_separation(schema[j], cells[:, j], members))[:2]
        across, up = spread(schema[x], cells[:, x], 0), spread(schema[y], cells[:, y], 1)
        layers, legend = [], []
        for index, own in enumerate(members):
            color, marker = _PART_COLORS[index % len(_PART_COLORS)], class_marker(index)
            shown = np.flatnonzero(own)[thinned(own.sum(), 500)]
            node = self.block_nodes[record.children[index].id]
            layers.append(
                Points(across[shown], up[shown], color, marker, 7, 0.85, f"Cluster {index + 1}", node, "select")
            )
            legend.append(Key(counted(own.sum(), "row"), color, marker))
        return Chart(axis_of(schema[x], cells[:, x]), axis_of(schema[y], cells[:, y], is_across=False), layers, legend)

    @cached_property
    def _place(self) -> np.ndarray:
        """Each variable's line in the picture. Those that stay together longest are neighbours."""
        largest_first = sorted(self.records, key=lambda record: -len(record.block.rows))
        keys = np.zeros((21, len(self.learner.schema)))
        for level, record in enumerate([record for record in largest_first if record.action is Action.PRODUCT][:20]):
            for group, child in enumerate(record.children, start=1):
                keys[-1 - level, child.variables] = group
        return np.argsort(np.lexsort(keys))

    def describe(self, record: Step) -> str:
        names = listing((self.learner.schema.names[j] for j in record.block.variables), 5)
        return f"{counted(len(record.block.rows), 'row')} of {names}"


def _separation(variable: Variable, values: np.ndarray, members: list[np.ndarray]) -> float:
    """How far knowing a column lowers the Gini impurity of the clusters. A label's code plays no part."""
    is_seen = ~np.isnan(values)
    seen = values[is_seen]
    if not len(seen):
        return 0.0
    # Numbers are cut into equal shares of rows, so that they are judged as labels are.
    parts = seen if variable.size else np.searchsorted(np.quantile(seen, np.arange(1, _PARTS) / _PARTS), seen)
    _, parts, sizes = np.unique(parts, return_inverse=True, return_counts=True)
    counts = np.array([np.bincount(parts, own[is_seen], len(sizes)) for own in members])
    chance = (counts.sum(axis=1) ** 2).sum() / len(seen)
    # Each further part explains a little by luck alone.
    explained = (counts**2 / sizes).sum() - chance - (len(sizes) - 1) * (1 - chance / len(seen))
    return float(explained / len(values))


def _pyramid(
    names: list[str],
    first: np.ndarray,
    second: np.ndarray,
    p_values: np.ndarray,
    is_linked: np.ndarray,
    tips: list[str],
) -> list[Layer]:
    """A pair lies where the diagonals from its two names meet. Those of the weakest link are drawn."""
    x, y = (first + second) / 2, second - first
    shown = np.where(is_linked, p_values, -p_values - 1).argmax()
    a, b = first[shown], second[shown]
    pair = [shorten(names[j], 110, 13, among=names) for j in (a, b)]
    texts = ["weakest link:" if is_linked.any() else "closest pair:", f"{pair[0]} and", pair[1]]
    lines = len(names) * np.array([0.93, 0.79, 0.65])
    return [
        Boxes(x - 0.5, x + 0.5, y - 0.5, y + 0.5, np.where(is_linked, "accent", "rule"), 0.85, tip=tips),
        Line([a, x[shown], b], [0, y[shown], 0], "#e69f00", 2),
        Labels(-0.3, lines, texts, ["muted", "ink", "ink"], "left"),
        Labels(len(names) - 0.7, lines[0], f"p = {rounded(p_values[shown], 2)}", "ink", "right"),
    ]
