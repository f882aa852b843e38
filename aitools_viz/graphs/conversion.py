"""A decision tree, its generative tree and its expanded circuit, alone or side by side, at any step between them."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.branches import Branch, place
from aitools_viz.graphs.conversion_nodes import TreeCircuit
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.lettering import text_width
from aitools_viz.graphs.marks import Shape, Text
from aitools_viz.graphs.scene import Edge, Node, Region, Scene, bounds_of
from aitools_viz.graphs.trees import TreeGraph

FORMS = {"tree": "Decision tree", "generative": "Generative tree", "expanded": "Expanded circuit"}
_MOST_STACKED = 8
_GAP, _TOP = 14, -42
_SHALLOW = 3


@dataclass(frozen=True)
class View:
    """What to draw of a conversion. Both circuits are folded as the tree is, and a leaf opens on its distributions."""

    forms: Sequence[str]
    folding: Folding
    step: int
    values: Mapping[str, Callable[[int], str]] = field(default_factory=dict)
    """For a circuit's form, the text of each node's value."""
    root_name: str = ""
    """What the root's value is, such as "P(evidence)"."""
    first_variables: Collection[Hashable] = ()
    """Those that a leaf of many variables shows in any case."""


class Conversion:
    """Its steps turn each node of the tree (§8.1), copy the result, and then guard each of its edges (§8.2)."""

    def __init__(self, tree: TreeGraph, circuit: Circuit, target: Hashable) -> None:
        self.tree, self.target, self._circuit = tree, target, circuit
        self.generative = TreeCircuit("generative", circuit, tree, target)
        self.size = len(tree.tree)
        self.last = 2 * self.size
        self._columns: dict[Hashable, int] = {}

    @cached_property
    def expanded(self) -> TreeCircuit:
        return TreeCircuit("expanded", self._circuit.expand(), self.tree, self.target)

    def circuit(self, form: str) -> TreeCircuit:
        return self.expanded if form == "expanded" else self.generative

    @cached_property
    def rank(self) -> list[int]:
        """Each node's place in the order of the steps, which finish a branch before they start the next."""
        rank = [0] * self.size
        for node in range(self.size):
            for side, child in enumerate(children := self.tree.children(node)):
                rank[child] = rank[node] + 1 + side * (self.tree.sizes[children[0]] + 1)
        return rank

    def node_at(self, step: int) -> int:
        """The node that a step turns, or the one whose edge it guards."""
        return self.rank.index((step - 1) % self.size) if step else 0

    def guard_of(self, node: int) -> int:
        """The product on the edge into a node, in the expanded circuit."""
        parent = int(self.tree.parents[node])
        return int(self.expanded.arrays.children_of(self.expanded.tops[parent])[self.tree.children(parent).index(node)])

    def root_name(self, given: Mapping[Hashable, Any]) -> str:
        """A number that is given exactly, and is no atom, makes the root's value a density."""
        schema = self.generative.nodes.schema
        evidence = Evidence.encode(schema, given)
        numbers = ((variable, evidence.low[j : j + 1], evidence.high[j]) for j, variable in enumerate(schema))
        is_density = any(
            isinstance(variable, ContinuousVariable) and low == high and variable.scale.atom_of(low) < 0
            for variable, low, high in numbers
        )
        return "p(evidence)" if is_density else "P(evidence)"

    def way_down(self, node: int, shares: Mapping[int, float]) -> list[int]:
        """From a node to a leaf that carries much, and if it can to one so near that the whole way is in sight."""
        weight = (lambda own: shares.get(own, 0.0)) if shares.get(node) else self.tree.totals.__getitem__
        level, near = [node], []
        for _ in range(max(_SHALLOW - len(self.tree.ancestors(node)), 1) + 1):
            near += [own for own in level if not self.tree.children(own) and weight(own) >= 0.1 * weight(node)]
            level = [child for own in level for child in self.tree.children(own)]
        leaf = max(near, key=weight, default=node)
        while children := self.tree.children(leaf):
            leaf = max(children, key=lambda own: weight(own) / (1 + self.tree.sizes[own]) ** 0.5)
        way = [leaf, *self.tree.ancestors(leaf)]
        return way[: way.index(node) + 1]

    def fitted(self, view: View, width: float) -> View:
        """With as many of its heaviest splits open as fit in a width, once the conversion is complete."""
        # Values widen the nodes, so their texts tell one evidence from another.
        roots = tuple(value(self.circuit(form).arrays.root) for form, value in view.values.items())
        key = tuple(view.forms), view.folding, roots, view.root_name, tuple(view.first_variables), width
        if (columns := self._columns.get(key)) is None:
            columns = self._columns[key] = self._most_columns(replace(view, step=self.last), width)
        return replace(view, folding=replace(view.folding, columns=columns))

    def _most_columns(self, view: View, width: float) -> int:
        too_wide = None
        for columns in range(view.folding.columns, 2, -1):
            folding = replace(view.folding, columns=columns)
            if (opened := folding.open_nodes(0, self.tree.children, self.tree.totals.__getitem__)) != too_wide:
                if (bounds := self.scene(replace(view, folding=folding)).bounds)[2] - bounds[0] <= width:
                    return columns
                too_wide = opened
        return 1

    def scene(self, view: View) -> Scene:
        """Each form has the room that it will need at the last step, so that its root stays where it is."""
        opened = view.folding.open_nodes(0, self.tree.children, self.tree.totals.__getitem__)
        scene, right, bottom, centres = Scene([], [], (0, 0, 0, 0), legend=self.tree.legend), 0.0, 0.0, {}
        for form in view.forms:
            nodes, edges = self._placed(form, opened, view)
            final = self._placed(form, opened, replace(view, step=self.last)) if view.step < self.last else ([], [])
            left, _, end, lowest = bounds_of(nodes + final[0], edges + final[1], 6)
            half = text_width(self._heading(form, view), 15, True) / 2
            shift = right - min(left, -half, *(x - 4 for edge in edges + final[1] for x, _ in edge.points))
            for node in nodes:
                node.x += shift
            for edge in edges:
                edge.points = [(x + shift, y) for x, y in edge.points]
                edge.label_at = edge.label_at[0] + shift, edge.label_at[1]
            scene.nodes += nodes
            scene.edges += edges
            centres[form], right, bottom = (right, shift), shift + max(end, half) + _GAP, max(bottom, lowest)
        for form, (left, centre) in centres.items():
            rule = [Shape([(left - _GAP / 2, _TOP - 8), (left - _GAP / 2, bottom)], stroke="rule")] * (left > 0)
            scene.regions.append(Region(form, [Text(centre, _TOP, self._heading(form, view), 15, bold=True), *rule]))
        scene.bounds = -6, _TOP - 12, right - _GAP + 6, bottom
        return scene

    def _placed(self, form: str, opened: list[int], view: View) -> tuple[list[Node], list[Edge]]:
        root = self._tree(opened, view) if form == "tree" else _Builder(self, form, view).root(opened)
        return place(root, (56 if "expanded" in view.forms else 46) + 4 * bool(view.values))

    def _heading(self, form: str, view: View) -> str:
        value = view.values[form](self.circuit(form).arrays.root) if form in view.values else ""
        words = [FORMS[form]] * (len(view.forms) > 1) + [f"{view.root_name} = {value}"] * bool(value)
        return ": ".join(words)

    def _tree(self, opened: list[int], view: View) -> Branch:
        shown = [0, *(child for node in opened for child in self.tree.children(node))]
        glyphs = (self.tree.glyph(node, self.tree.fold_text(node, node in opened)) for node in shown)
        branches = {node: Branch(replace(glyph, id=f"tree:{node}:")) for node, glyph in zip(shown, glyphs, strict=True)}
        for node in opened:
            for edge, child in zip(
                self.tree.edges(node, self.tree.totals[0], {}), self.tree.children(node), strict=True
            ):
                ends = replace(edge, source=branches[node].node.id, target=branches[child].node.id)
                branches[node].children.append((ends, branches[child], 2))
        return branches[0]


class _Builder:
    """The branches of one circuit, as far as the steps have made them."""

    def __init__(self, conversion: Conversion, form: str, view: View) -> None:
        self.conversion, self.tree, self.own, self.view = conversion, conversion.tree, conversion.circuit(form), view
        self.is_expanded, self.is_roomy = form == "expanded", len(view.forms) == 1
        self.value: Callable[[int], str | None] = view.values.get(form, lambda _: None)

    def root(self, opened: list[int]) -> Branch:
        branches = {
            node: self._top(node, node in opened) for node in (0, *(c for n in opened for c in self.tree.children(n)))
        }
        for node in opened:
            branches[node].children = [
                self._side(branches[node], branches[child], node, side)
                for side, child in enumerate(self.tree.children(node))
            ]
        return branches[0]

    def _is_made(self, node: int) -> bool:
        return self.view.step > (self.conversion.size if self.is_expanded else self.conversion.rank[node])

    def _is_guarded(self, node: int) -> bool:
        return self.is_expanded and self.view.step > self.conversion.size + self.conversion.rank[node]

    def _is_open(self, key: Hashable, usually: bool) -> bool:
        return key not in self.view.folding.closed and (usually or key in self.view.folding.opened)

    def _top(self, node: int, is_open: bool) -> Branch:
        own, children, top = self.own, self.tree.children(node), int(self.own.tops[node])
        is_open = is_open if children else self._is_open(node, False)
        fold = "−" if is_open else f"+{own.graph.size_below(top):,}"
        glyph = own.top(node, fold, self.value(top), bool(children) and self._is_guarded(children[1]))
        if not self._is_made(node):
            return Branch(own.waiting(glyph, node))
        glyph.comes_from = (
            self.conversion.generative.id(self.conversion.generative.tops[node])
            if self.is_expanded
            else f"tree:{node}:"
        )
        return self._leaf(Branch(glyph), top, top) if is_open and not children else Branch(glyph)

    def _side(self, above: Branch, below: Branch, node: int, side: int) -> tuple[Edge, Branch, int]:
        child, own = self.tree.children(node)[side], self.own
        if not self._is_made(node):
            return Edge(above.node.id, below.node.id, dashed=True), below, 2
        weight, condition = float(own.arrays.weights_of(own.tops[node])[side]), self.tree.conditions(node, 110)[side]
        tooltip = f"Weight {self.tree.totals[child]:,.0f} / {self.tree.totals[node]:,.0f} = {rounded(weight, 4)}"
        edge = Edge(above.node.id, below.node.id, f"{condition}: {weight:.2f}", 1.2 + 5 * weight, tooltip=tooltip)
        if not self._is_guarded(child):
            return edge, below, 2
        product = self.conversion.guard_of(child)
        indicator = int(own.arrays.children_of(product)[0])
        glyphs = (
            own.inner(product, self.value(product)),
            own.indicator(indicator, condition, self.value(indicator), self.is_roomy),
        )
        for glyph in glyphs:
            glyph.comes_from = above.node.id
        onward = Edge(glyphs[0].id, below.node.id, thickness=edge.thickness)
        guard = Branch(glyphs[0], [(onward, below, 1)], beside=(glyphs[1], 2 * side - 1), sinks=8)
        return replace(edge, target=glyphs[0].id, label=f"{weight:.2f}"), guard, 1

    def _leaf(self, branch: Branch, node: int, top: int) -> Branch:
        """Hang a node's children on it. Below a leaf's top, only the first of the inner ones opens by itself."""
        own, arrays = self.own, self.own.arrays
        children = arrays.children_of(node)
        is_inner, is_sum = kinds.IS_INNER[arrays.kind[children]], kinds.IS_SUM[arrays.kind[node]]
        for index, (child, weight) in enumerate(
            zip(children[is_inner].tolist(), arrays.weights_of(node)[is_inner], strict=True)
        ):
            is_open = self._is_open(fold_key(int(arrays.origin[node]), top - child), not index)
            glyph = own.inner(child, self.value(child), "−" if is_open else f"+{own.graph.size_below(child):,}")
            edge = Edge(branch.node.id, glyph.id, f"{weight:.2f}" * bool(is_sum), 1.2 + 3 * weight * bool(is_sum))
            branch.children.append((edge, self._leaf(Branch(glyph), child, top) if is_open else Branch(glyph), 2))
        branch.stack = self._stack(node, children[~is_inner], self._is_open(more_key(int(arrays.origin[node])), False))
        for glyph in branch.stack:
            glyph.comes_from = branch.node.comes_from
        return branch

    def _stack(self, node: int, leaves: np.ndarray, is_whole: bool) -> list[Node]:
        """The target first. Of many variables, those of the evidence and of the splits above come next."""
        own, origin = self.own, int(self.own.arrays.origin[node])
        tested = {self.tree.schema[self.tree.tree.variable[above]].name for above in self.tree.ancestors(origin)}
        names = {leaf: own.nodes.variable(leaf).name for leaf in leaves.tolist()}
        ranked = sorted(
            names, key=lambda leaf: (names[leaf] not in self.view.first_variables, names[leaf] not in tested)
        )
        ranked.sort(key=lambda leaf: names[leaf] != self.conversion.target)
        count = len(ranked) if is_whole or len(ranked) <= _MOST_STACKED else _MOST_STACKED - 1
        shown = sorted(ranked[:count], key=lambda leaf: (names[leaf] != self.conversion.target, leaf))
        stack = [own.distribution(leaf, self.value(leaf), self.is_roomy) for leaf in shown]
        if count < len(ranked):
            marks = [Text(0, 0, counted(len(ranked) - count, "more variable"), 13, "muted")]
            rest = {"id": f"{own.form}:{origin}:more{node}", "marks": marks, "tooltip": "Click to see them all"}
            stack.append(replace(stack[-1], dashed=True, **rest))  # type: ignore[arg-type]
        return stack


def fold_key(leaf: int, below_top: int) -> str:
    """Names a node within a leaf, alike in both circuits."""
    return f"{leaf}-{below_top}"


def more_key(leaf: int) -> str:
    return f"{leaf}-more"


def parsed(part: Hashable) -> tuple[str, int, str]:
    """A part's form, its node of the tree, and the rest of its id: for a node of a circuit, that one's number."""
    form, node, rest = [*str(part).split(">")[-1].split(":", 2), "", ""][:3]
    return (form, int(node), rest) if form in FORMS and node.isdecimal() else ("", 0, "")
