"""The density on two variables, with the boxes of its parts, and how the likelihood of one point adds up."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from markupsafe import Markup

from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.generative.model import GenerativeModel, joint_of
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.chart import Layer, Points, Shading
from aitools_viz.graphs.density import DensityView, class_position, drawn_rows
from aitools_viz.graphs.density_parts import BOX_SHARE, box_layers, children_of, leaves_of
from aitools_viz.graphs.plots import brief, thinned
from aitools_viz.labs.base.controls import segments
from aitools_viz.labs.base.fields import place
from aitools_viz.labs.base.lab import Panel, action
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.markup import Action, blank, bold, button, clipped, join, meter, note, table, tag
from aitools_viz.labs.html.wording import in_page_words
from aitools_viz.labs.panels.evidence import EvidencePanel
from aitools_viz.labs.panels.samples import Axes, numbers_first

DENSITY_TAB = "Density"
_MOST_POINTS = 400
_MOST_TERMS = 5


class Pictured(Protocol):
    """The lab also has the action `select(node)`, and if it has several trees `open_tree(index)`."""

    @property
    def pictured(self) -> GenerativeModel | Circuit: ...
    @property
    def conditioning(self) -> EvidencePanel: ...
    @property
    def axes(self) -> Axes: ...
    @property
    def target_name(self) -> Hashable: ...
    @property
    def enlarged(self) -> int | None: ...
    def real_rows(self) -> pd.DataFrame | None: ...


class _Mixture(NamedTuple):
    """A sum to write out. Each edge has a number on the screen, and the one that is `marked` always has its line."""

    edges: np.ndarray
    numbers: np.ndarray
    nouns: tuple[str, str]
    marked: int | None
    within: str = ""
    """Its name, unless it is the whole model."""


class _Subject(NamedTuple):
    boxes: list[Layer]
    whole: np.ndarray | None
    """The edges under which the whole model lies, if that is not the whole circuit."""
    mixture: _Mixture
    controls: Markup | None
    about: str


@dataclass(frozen=True)
class DensityPanel(Panel):
    point: int | None = place(None, "The point")
    terms: str = place("trees", "The terms", options={"trees": "By tree", "leaves": "By leaf"})

    @action
    def pick_point(self, lab: Pictured, point: int) -> "DensityPanel":
        return DensityPanel(int(point), self.terms)

    def forest_tiles(self, lab: Pictured, selected: int, index: int = 0, count: int = 1) -> list[Tile]:
        """For the first `count` trees, with the leaves of the tree `index`, in which the node `selected` is."""
        view, menus = _chosen(lab)
        if isinstance(view, str):
            return [Tile(DENSITY_TAB, blank(view), menus)]
        assert isinstance(lab.pictured, GenerativeModel)
        leaves, arrays = leaves_of(view, joint_of(lab.pictured), index), view.plane.arrays
        trees = arrays.edge_start[arrays.root] + np.arange(count)
        mixture = _Mixture(leaves.edges, leaves.nodes, ("leaf", "leaves"), selected, f"tree {index + 1}" * (count > 1))
        if count > 1 and self.terms == "trees":
            mixture = _Mixture(trees, np.arange(count) + 1, ("tree", "trees"), index + 1)
        boxes = box_layers(view, leaves, "leaf", leaves.nodes, selected or None, "select")
        switch = segments(self, "terms", self.terms) if count > 1 else None
        about = "The boxes are the leaves" + f" of tree {index + 1}" * (count > 1) + "."
        return self._tiles(lab, view, _shading(lab, view, count), menus, _Subject(boxes, trees, mixture, switch, about))

    def circuit_tiles(self, lab: Pictured, path: Sequence[int], numbers: Mapping[int, int] | None = None) -> list[Tile]:
        """`path` leads from the selected node to the root. `numbers` has the lab's ids, where those are others."""
        view, menus = _chosen(lab)
        if isinstance(view, str):
            return [Tile(DENSITY_TAB, blank(view), menus)]

        def number(node: int) -> int:
            return node if numbers is None else numbers[node]

        node, parts = children_of(view, path)
        keys = np.array([number(child) for child in parts.nodes.tolist()], int)
        is_top = node is None or node == children_of(view, path[-1:])[0]
        within = "" if node is None or view.plane.is_certain(node) else f"sum {number(node)}"
        mixture = _Mixture(parts.edges, keys, ("node", "nodes"), number(path[0]), within)
        boxes = box_layers(view, parts, "node", keys, path[0] if len(path) > 1 else None, "select")
        back = None if is_top else button("To the root", "select", number(path[-1]))
        about = "No sum bears on these two variables."
        if node is not None:
            about = f"The boxes hold {BOX_SHARE:.0%} of each variable in the children of sum {number(node)}."
        return self._tiles(lab, view, _shading(lab, view, None), menus, _Subject(boxes, None, mixture, back, about))

    def _tiles(
        self, lab: Pictured, view: DensityView, shading: Shading, menus: Markup, subject: _Subject
    ) -> list[Tile]:
        names, layers = _rows(lab)[1], list(subject.boxes)
        layers.append(view.points(names, "pick_point"))
        about = note(subject.about, f" {view.share_shown(shading):.1%} of the probability is in view.")
        # Until the user picks a point, one that the evidence allows.
        usual = view.plotted[np.argsort(~view.agrees[view.plotted], kind="stable")[:1]].tolist()
        title, body = "Likelihood", join(note("No row has both of these variables."), about)
        for row in [self.point] if self.point is not None and self.point in view.plotted else usual:
            if row == self.point or lab.enlarged is None:
                layers.append(Points(view.places[row, 0], view.places[row, 1], "ink", "ring", 17))
            title, body = names[row], join(_sum(lab, view, view.rows[row, view.positions], subject), about)
        # Enlarged, the picture has the whole width until a point is picked.
        is_picked = self.point is not None
        close = (
            button("✕", "set", "point", None, style="quiet", aria_label="Let go of the point") if is_picked else None
        )
        return [
            Tile(DENSITY_TAB, view.chart(shading, layers), menus, 1.5, shows_title=False),
            Tile(title, tag("div.padded", body), join(subject.controls, close), is_attached=is_picked),
        ]


def _sum(lab: Pictured, view: DensityView, point: np.ndarray, subject: _Subject) -> Markup:
    plane, (edges, numbers, nouns, marked, within) = view.plane, subject.mixture
    cells = [
        join(clipped(side.variable.name, 130, view.schema.names), " = ", clipped(brief(side.variable, value), 130))
        for side, value in zip(view.sides, point, strict=True)
    ]
    given = " | evidence" * bool(lab.conditioning)
    total = plane.likelihood(point) if subject.whole is None else plane.terms_at(point, subject.whole).sum()
    formula = tag("div.formula", "p(", cells[0], ", ", cells[1], given, ") =\u00a0", bold(rounded(total)))
    weights, terms = plane.weights(edges), plane.terms_at(point, edges)
    if not total and lab.conditioning:
        return join(formula, note("The evidence rules this point out."))
    if not weights.any():
        return join(formula, note(f"The evidence rules out {within}.") if within else None)
    order = np.lexsort((-weights, -terms))
    is_listed = (np.arange(len(order)) < _MOST_TERMS - (marked in numbers[order[_MOST_TERMS - 1 :]])) & (
        terms[order] > 0
    )
    is_listed |= (numbers[order] == marked) | (len(order) <= _MOST_TERMS + 1)
    listed, rest = order[is_listed], order[~is_listed]

    def line(name: str, weight: float, term: float) -> list[object]:
        value = rounded(term / weight) if weight else "–"
        return [name, rounded(weight), value, rounded(term), meter(term / (terms.sum() or 1))]

    lines = [line(f"{nouns[0].capitalize()} {numbers[k]}", weights[k], terms[k]) for k in listed]
    actions: list[Action | None] = [
        ("open_tree", numbers[k] - 1) if nouns[0] == "tree" else ("select", numbers[k]) for k in listed
    ]
    if len(rest):
        others = counted(len(rest), f"other {nouns[0]}", f"other {nouns[1]}")
        lines.append(line(others, weights[rest].sum(), terms[rest].sum()))
    lines.append([bold(f"In {within}" if within else "Sum"), "", "", bold(rounded(terms.sum())), ""])
    at = next((index for index, k in enumerate(listed) if numbers[k] == marked), None)
    header = ["", "weight", "× its p", "= term", ""]
    return join(
        formula, table(header, lines, numbers=[1, 2, 3], actions=[*actions, None, None], marked=at, style="terms")
    )


def _chosen(lab: Pictured) -> tuple[DensityView | str, Markup]:
    """The view on the user's two variables, or why there is none. Also their menus."""
    schema = schema_of(lab.pictured)
    if len(schema) < 2:
        return "This picture takes two variables, and the model has one.", Markup("")
    usual = numbers_first(schema)
    if lab.target_name in schema.names and schema.is_number[target := schema.position(lab.target_name)]:
        usual.remove(target)
        usual.insert(1, target)
    x, y, menus = lab.axes.among(lab, schema, usual)
    if x == y and None in (lab.axes.x, lab.axes.y):
        x, y, menus = lab.axes.among(lab, schema, usual[1::-1])
    try:
        return _view(lab, x, y), menus
    except ValueError as problem:
        return in_page_words(str(problem)), menus


@derived()
def _rows(lab: Pictured) -> tuple[np.ndarray, list[str]]:
    """The encoded points and their names. A model that came without rows gets draws."""
    model, real = lab.pictured, lab.real_rows()
    if real is not None:
        shown = thinned(len(real), _MOST_POINTS)
        rows = schema_of(model).encode(real.iloc[shown])
    elif isinstance(model, GenerativeModel) and (training := fit_of(model).training) is not None:
        shown = thinned(len(training.y), _MOST_POINTS)
        rows = np.column_stack([training.X[shown], training.y[shown]])[:, : len(schema_of(model))]
    else:
        rows = drawn_rows(model)
        return rows, [f"Draw {row + 1}" for row in range(len(rows))]
    return rows, [f"Training row {row + 1:,}" for row in shown.tolist()]


@derived()
def _view(lab: Pictured, x: int, y: int) -> DensityView:
    schema = schema_of(lab.pictured)
    evidence, target = Evidence.encode(schema, lab.conditioning.on(schema)), class_position(schema, lab.target_name)
    return DensityView(lab.pictured.to_circuit(), x, y, target, evidence, _rows(lab)[0])


@derived()
def _shading(lab: Pictured, view: DensityView, trees: int | None) -> Shading:
    _ = lab.pictured  # Read, so that this is forgotten with the model.
    return view.shading(trees)
