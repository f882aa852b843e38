"""Pruning a step at a time: the weakest link, why it is the weakest, and the cross-validated error against α."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from markupsafe import Markup

from aitools_viz.core.trees.validation import Stages, Validation
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Layer, Line, Points
from aitools_viz.graphs.cuts import in_place_of
from aitools_viz.graphs.outcomes import Numbers
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.scene import Focus, Node, Scene, edge_id
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.html.markup import bold, clipped, join, note, pseudocode, table, tag

_MOST_LINKS, _MOST_DOTS = 12, 150
_LINES = (
    "while the root is a split",
    "  weigh each split: its saving a leaf",
    "  raise α to the least of those",
    "  make that weakest link a leaf",
)


@dataclass(frozen=True, eq=False)
class Pruning:
    """A stage of pruning. Its nodes keep the numbers and the places that they have in the whole tree."""

    stages: Stages
    stage: int
    graph: TreeGraph

    @cached_property
    def below(self) -> tuple[np.ndarray, np.ndarray]:
        return self.stages.below(self.stage)

    def is_split(self, node: int) -> bool:
        return bool(self.stages.closed_at[node] > self.stage)

    def has(self, node: int) -> bool:
        return not node or self.is_split(self.graph.parents[node])

    def strengths(self, nodes: np.ndarray) -> np.ndarray:
        """What the splits from each node down save, for each leaf that they add."""
        costs, leaves = self.below
        saved = self.stages.costs[nodes] - costs[nodes]
        return np.where(saved > 1e-13 * self.stages.costs[0], saved, 0) / (leaves[nodes] - 1)

    def closing(self, stage: int) -> list[int]:
        """The links that go to make a stage."""
        closed_at = self.stages.closed_at
        is_top = np.append(True, closed_at[self.graph.parents[1:]] > stage)
        return np.flatnonzero((closed_at == stage) & is_top).tolist() if stage else []

    @property
    def weakest(self) -> list[int]:
        return self.closing(self.stage + 1)

    def last_closed(self) -> list[int]:
        """The way to a link that has just gone, which stays in sight."""
        return [above for node in self.closing(self.stage)[:1] for above in self.graph.ancestors(node)]

    def scene(self, whole: Scene, drawn: TreeGraph) -> Scene:
        def as_leaf(node: Node) -> Node:
            assert isinstance(node.id, int)
            return in_place_of(node, drawn.glyph(node.id, "", as_leaf=True))

        scene = whole.grown(lambda node: isinstance(node, int) and self.is_split(node), as_leaf)
        for node in scene.nodes:
            assert isinstance(node.id, int)
            if node.fold.startswith("+"):
                node.fold = f"+{counted(2 * self.below[1][node.id] - 2, 'node')}"
        return scene

    def focus(self, selected: int) -> Focus:
        edges = [edge_id(node, child) for node in self.weakest for child in self.graph.children(node)]
        return Focus(selected, self.graph.lit_path(selected, {}), faulty=[*self.weakest, *edges])

    def sentence(self, found: Validation | None) -> Markup:
        stages, stage = self.stages, self.stage
        if not stages.last:
            return join("The tree is a single leaf, so there is nothing to prune.")
        leaves = bold(counted(stages.leaves[stage], "leaf", "leaves"))
        story = join("The whole tree has ", leaves, ".")
        if stage:
            went = f"{_named(self.closing(stage))} went as α passed {rounded(stages.starts[stage])}. The tree has "
            story = join(went[0].upper(), went[1:], leaves, ".")
        if found is not None and stage == found.choice:
            return join(story, " No smaller tree is within ", bold("one standard error"), " of the least error.")
        if not (weakest := self.weakest):
            return story
        verb = "link is" if len(weakest) == 1 else "links are"
        saving = rounded(stages.starts[stage + 1])
        return join(story, f" The weakest {verb} ", bold(_named(weakest)), f", saving {saving} a leaf.")

    def algorithm(self) -> Markup:
        values: dict[int, object] = {0: counted(self.stages.leaves[self.stage], "leaf", "leaves")}
        if self.stage:
            values |= {1: "", 2: rounded(self.stages.starts[self.stage]), 3: _named(self.closing(self.stage))}
        return pseudocode("Cost-complexity pruning", _LINES, values, max(values))

    def inspector(self, node: int, criterion: str) -> Markup:
        graph, (costs, leaves) = self.graph, self.below
        kind = "the weakest link" if node in self.weakest else "a split" if self.is_split(node) else "a leaf"
        title = tag("h3", f"Node {node}: {kind}", tag("span.muted", f" {counted(graph.totals[node], 'row')}"))
        own, share = self.stages.costs[node], graph.totals[node] / graph.totals[0]
        product = f"{rounded(share)} · {rounded(own / share if share else 0)}"
        lines = [tag("div", f"cost as a leaf = {product} = ", bold(rounded(own)))]
        if self.is_split(node):
            saving = f"({rounded(own)} − {rounded(costs[node])}) / {leaves[node] - 1:,}"
            lines += [
                tag("div", f"cost of its {leaves[node]:,} leaves = ", bold(rounded(costs[node]))),
                tag("div", f"saving = {saving} = ", bold(rounded(self.strengths(np.array([node]))[0]))),
            ]
        about = note(f"A leaf's cost is its share of the rows times {criterion}. A link goes once α passes its saving.")
        return join(title, tag("div.formula", lines), about, self._links(node))

    def _links(self, selected: int) -> Markup | None:
        graph, splits = self.graph, np.flatnonzero(self.stages.closed_at > self.stage)
        strengths = self.strengths(splits)
        order = np.lexsort((splits, strengths, ~np.isin(splits, self.weakest)))[:_MOST_LINKS]
        nodes, names = splits[order].tolist(), graph.schema.names
        rows = [
            [
                join(bold(node), " ", clipped(names[graph.tree.variable[node]], 130, names)),
                self.below[1][node],
                rounded(own),
            ]
            for node, own in zip(nodes, strengths[order], strict=True)
        ]
        actions, marked = [("select", node) for node in nodes], nodes.index(selected) if selected in nodes else None
        header = ["Weakest first", "Leaves", "Saving"]
        return table(header, rows, numbers=[1, 2], actions=actions, marked=marked, style="nowrap") if rows else None

    def chart(self, found: Validation) -> Chart:
        """α is on a log scale, with 0 set apart at its left. A click goes to that stage."""
        stages, alphas, marked = self.stages, self.stages.alphas(), [found.best, found.choice, self.stage]
        x = np.log10(np.where(alphas > 0, alphas, alphas[1]))
        x[0] = x[1] - max(0.1 * np.ptp(x), 0.3)
        even = np.searchsorted(x, np.linspace(x[0], x[-1], _MOST_DOTS))
        shown = np.union1d(even, marked) if len(x) > _MOST_DOTS else np.arange(len(x))
        errors, reach = found.errors[shown], found.standard_errors[shown]
        margin, half = 0.025 * np.ptp(x), 0.005 * np.ptp(x)
        tips = [
            f"α = {rounded(alphas[k])}: {counted(stages.leaves[k], 'leaf', 'leaves')}, {self._text(found.errors[k])}"
            for k in shown
        ]
        up = self._scaled
        layers: list[Layer] = [
            Boxes(
                x[shown] - half, x[shown] + half, up(errors - reach), up(errors + reach), "accent", 0.25, thickness=0
            ),
            Line([x[self.stage]] * 2, [-np.inf, np.inf], "line", 1.5),
            Line([-np.inf, np.inf], [up(found.limit)] * 2, "good", 1.5, dashed=True),
            Line(x[shown], up(found.training[shown]), "muted", 2, dashed=True),
            Line(x[shown], up(errors), "accent", 2.5),
            Points(x[shown], up(errors), "accent", size=5, tip=tips, key=shown, action="go"),
            Points(x[found.choice], up(found.errors[found.choice]), "good", "star", 19),
            Points(x[self.stage], up(found.errors[self.stage]), "ink", "ring", 15),
        ]
        legend = [
            Key(f"validated {self._text(found.errors[self.stage])}", "accent", "line"),
            Key(f"training {self._text(found.training[self.stage])}", "muted", "dashed"),
        ]
        is_number = self.graph.tree.is_regression
        return Chart(
            Axis("α", (x[0] - margin, x[-1] + margin), {x[0]: "0"} | _log_ticks(x[1] - margin, x[-1] + margin)),
            Axis("RMSE" if is_number else "error", percent=not is_number),
            layers,
            legend,
        )

    def choices(self, found: Validation) -> Markup:
        alphas = self.stages.alphas()
        named = {"Whole": 0, "Least error": found.best, "★ One SE": found.choice}
        rows = [
            [name, rounded(alphas[k]), f"{self.stages.leaves[k]:,}", self._text(found.errors[k])]
            for name, k in named.items()
        ]
        marked = max((index for index, k in enumerate(named.values()) if k == self.stage), default=None)
        actions = [("go", k) for k in named.values()]
        header = ["", "α", "Leaves", "RMSE" if self.graph.tree.is_regression else "Error"]
        return table(header, rows, numbers=[1, 2, 3], actions=actions, marked=marked, style="nowrap")

    def _scaled(self, errors: np.ndarray | float) -> np.ndarray:
        return np.maximum(errors, 0) ** (0.5 if self.graph.tree.is_regression else 1)

    def _text(self, error: float) -> str:
        outcome, scaled = self.graph.outcome, float(self._scaled(error))
        return outcome.tones.spread(scaled) if isinstance(outcome, Numbers) else f"{scaled:.1%}"


def _named(nodes: list[int]) -> str:
    """
    >>> _named([4]), _named([4, 9]), _named([4, 9, 11, 12])
    ('node 4', 'nodes 4 and 9', 'node 4 and 3 others')
    """
    if len(nodes) == 2:
        return f"nodes {nodes[0]} and {nodes[1]}"
    return f"node {nodes[0]}" + f" and {len(nodes) - 1:,} others" * (len(nodes) > 2)


def _log_ticks(low: float, high: float) -> dict[float, str]:
    powers = range(math.floor(low), math.ceil(high) + 1)
    factors = (1, 2, 5) if high - low < 1.7 else (1, 3) if high - low < 3 else (1,)
    values = [factor * 10.0**power for power in powers for factor in factors]
    inside = [value for value in values if low <= math.log10(value) <= high]
    return {math.log10(value): rounded(value) for value in inside[:: len(inside) // 7 + 1]}
