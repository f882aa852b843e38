"""The visible part of a circuit as a scene. Nothing here touches more nodes than it shows, except to count them."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import runs
from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.wording import counted, rounded, stated
from aitools_viz.graphs.circuit_nodes import CircuitNodes
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.lettering import text_width
from aitools_viz.graphs.marks import Text
from aitools_viz.graphs.palette import class_color
from aitools_viz.graphs.scene import Edge, Node, Scene, bounds_of, edge_id
from aitools_viz.graphs.stacking import lay_out_stacked

Part = int | str
"""A node's id, or "first:last" for a run of edges that stand as one node, because their parent has too many."""

CIRCUIT_FOLDING = Folding(columns=10, levels=5)
_MOST_CHILDREN = 9
_BEFORE_THE_REST = 4
_MOST_WHOLE = 48
_FIRST_EDGE_COLOR = 3
"""The colours before it are those of the first classes."""
_STAGE = 840, 440
"""About the room that a page has for a graph."""


class CircuitGraph:
    """With `opens_whole`, a small circuit shows every node that the user has not folded away."""

    def __init__(self, circuit: Circuit, target: object = None, opens_whole: bool = False) -> None:
        self.arrays = arrays_of(circuit)
        self.is_whole = opens_whole and len(self.arrays) <= _MOST_WHOLE
        self.nodes = CircuitNodes(circuit, target)
        self._sizes: dict[Part, int] = {}

    def branches(self, part: Part) -> list[tuple[range, Part]]:
        """What hangs under a part, each with the edges that it stands for."""
        edges = self._edges(part)
        if len(edges) <= _MOST_CHILDREN or self.is_whole:
            spans = [edges[index : index + 1] for index in range(len(edges))]
        elif isinstance(part, str):
            size = -(-len(edges) // _MOST_CHILDREN)
            spans = [edges[index : index + size] for index in range(0, len(edges), size)]
        else:
            spans = [*(edges[index : index + 1] for index in range(_BEFORE_THE_REST)), edges[_BEFORE_THE_REST:]]
        return [
            (run, int(self.arrays.children[run[0]]) if len(run) == 1 else f"{run.start}:{run.stop}") for run in spans
        ]

    def children(self, part: Part) -> list[Part]:
        return [child for _, child in self.branches(part)]

    def route(self, edge: int) -> list[Part]:
        """The parts that an edge passes on its way to its child: its parent, then any runs that hold it."""
        route: list[Part] = [self._owner(edge)]
        while isinstance(part := next(child for run, child in self.branches(route[-1]) if edge in run), str):
            route.append(part)
        return route

    def ancestors(self, node: int) -> list[Part]:
        """The parts that must be open for a node to show."""
        path: list[Part] = []
        while node != self.arrays.root:
            edge = int(self._edge_to[node])
            path += self.route(edge)
            node = self._owner(edge)
        return path

    def size_below(self, part: Part) -> int:
        """The number of distinct nodes under a part."""
        if part not in self._sizes:
            arrays, edges = self.arrays, self._edges(part)
            seen = np.zeros(len(arrays), bool)
            frontier = arrays.children[edges.start : edges.stop]
            while len(frontier):
                if len(arrays.children) >= len(arrays):
                    frontier = np.unique(frontier[~seen[frontier]])
                seen[frontier] = True
                frontier = frontier[kinds.IS_INNER[arrays.kind[frontier]]]
                first, degrees = (
                    arrays.edge_start[frontier],
                    arrays.edge_start[frontier + 1] - arrays.edge_start[frontier],
                )
                frontier = arrays.children[runs(first, degrees)]
            self._sizes[part] = int(np.count_nonzero(seen))
        return self._sizes[part]

    def open_parts(self, folding: Folding) -> list[Part]:
        if self.is_whole:
            folding = replace(folding, opened=frozenset(range(len(self.arrays))))
        return folding.open_nodes(self.arrays.root, self.children, lambda _: 0)

    def scene(
        self,
        folding: Folding = CIRCUIT_FOLDING,
        glyph: Callable[[int], Node] | None = None,
        flows: np.ndarray | None = None,
        run_value: Callable[[int, range], str] | None = None,
    ) -> Scene:
        """`glyph` draws a node in place of the plain drawing. With `flows`, by edge, a sum's edges show those too."""
        nodes, edges = self._unplaced(folding, glyph or self.nodes.glyph, flows, run_value)
        lay_out_stacked(nodes, edges, self._stack_height)
        return Scene(nodes, edges, bounds_of(nodes, edges), key=str(id(self)))

    def _unplaced(
        self,
        folding: Folding,
        glyph: Callable[[int], Node],
        flows: np.ndarray | None = None,
        run_value: Callable[[int, range], str] | None = None,
    ) -> tuple[list[Node], list[Edge]]:
        open_parts = self.open_parts(folding)
        parts = dict.fromkeys([self.arrays.root, *(child for part in open_parts for child in self.children(part))])
        nodes = [self._run_node(part, run_value) if isinstance(part, str) else glyph(part) for part in parts]
        for part, node in zip(parts, nodes, strict=True):
            if self._edges(part):
                node.fold = "−" if part in open_parts else f"+{self.size_below(part):,}"
                node.tooltip += "" if part in open_parts else f"\n{counted(self.size_below(part), 'node')} hidden below"
        # A node may name one child twice, and then one line stands for both.
        runs_to: dict[tuple[Part, Part], list[range]] = {}
        for part in open_parts:
            for run, child in self.branches(part):
                runs_to.setdefault((part, child), []).append(run)
        parents, colors = Counter(child for _, child in runs_to), dict[Part, str]()
        edges = []
        for (part, child), own in runs_to.items():
            edge, *repeats = (self._edge(part, run, child, flows) for run in own)
            if repeats:
                edge.label = " + ".join(one.label for one in (edge, *repeats)) if edge.label else f"{len(own)} times"
            if parents[child] > 1:
                # Edges to a shared node cross others, so each says where it comes from.
                edge.label = f"#{self._owner(own[0][0])}{': ' * bool(edge.label)}{edge.label}"
                edge.color = colors.setdefault(part, class_color(_FIRST_EDGE_COLOR + len(colors)))
            edges.append(edge)
        return nodes, edges

    @cached_property
    def _stack_height(self) -> int:
        """How many leaves to a column let a whole circuit be drawn largest. It holds for every step and fold."""

        def size(height: int) -> float:
            nodes, edges = self._unplaced(CIRCUIT_FOLDING, lambda node: self.nodes.glyph(node, ""))
            lay_out_stacked(nodes, edges, height)
            left, top, right, bottom = bounds_of(nodes, edges)
            return min(_STAGE[0] / (right - left), _STAGE[1] / (bottom - top), 0.9)

        return max(range(1, 6), key=size) if self.is_whole else 1

    def lit_by(self, scene: Scene, edge_flows: np.ndarray) -> dict[Hashable, float]:
        """The parts and edges in sight that carry a thousandth or more of a flow, with their shares."""
        lit: dict[Hashable, float] = {self.arrays.root: 1.0}
        for node in scene.nodes:
            assert isinstance(node.id, Part)
            for run, child in self.branches(node.id) if node.fold == "−" else ():
                share = min(float(edge_flows[run.start : run.stop].sum()), 1.0)
                if share >= 1e-3:
                    lit[edge_id(node.id, child)] = share
                    lit[child] = min(lit.get(child, 0.0) + share, 1.0)
        return lit

    def _edge(self, part: Part, run: range, child: Part, flows: np.ndarray | None) -> Edge:
        owner = self._owner(run[0])
        kind = self.arrays.kind[owner]
        if kind == kinds.PRODUCT:
            return Edge(part, child, dashed=isinstance(child, str))
        weight = float(self.arrays.weights[run.start : run.stop].sum())
        label, tooltip = stated(weight), f"Weight {rounded(weight, 4)}"
        if flows is not None:
            siblings = flows[self.arrays.edges_of(owner)].sum()
            weight = float(flows[run.start : run.stop].sum() / siblings) if siblings else 0.0
            if siblings:
                label += f" → {weight:.2f}"
                tooltip += f", and {rounded(weight, 4)} given the evidence"
        if kind == kinds.SUM_SPLIT:
            holds = run[0] == self.arrays.edge_start[owner]
            label = f"{self.nodes.condition(owner, holds, 160)}: {label}"
            tooltip = f"{self.nodes.variable(owner).name} {self.nodes.condition(owner, holds)}\n{tooltip}"
        return Edge(part, child, label, 1.2 + 5 * min(weight, 1), dashed=isinstance(child, str), tooltip=tooltip)

    def _run_node(self, part: str, run_value: Callable[[int, range], str] | None) -> Node:
        edges = self._edges(part)
        text = f"{len(edges):,} more"
        tooltip = f"{len(edges):,} more children of node {self._owner(edges[0])}"
        if run_value is None:
            return Node(part, text_width(text) + 14, 28, [Text(0, 0, text, color="muted")], tooltip, dashed=True)
        value = run_value(self._owner(edges[0]), edges)
        marks = [Text(0, -9, text, color="muted"), Text(0, 10, value, 13, "accent", bold=True)]
        return Node(part, max(text_width(text), text_width(value, 13, True)) + 14, 46, marks, tooltip, dashed=True)

    def _edges(self, part: Part) -> range:
        if isinstance(part, str):
            return range(*map(int, part.split(":")))
        return range(self.arrays.edge_start[part], self.arrays.edge_start[part + 1])

    def _owner(self, edge: int) -> int:
        return int(np.searchsorted(self.arrays.edge_start, edge, side="right")) - 1

    @cached_property
    def _edge_to(self) -> np.ndarray:
        edge_to = np.zeros(len(self.arrays), np.int64)
        edge_to[self.arrays.children] = np.arange(len(self.arrays.children))
        return edge_to
