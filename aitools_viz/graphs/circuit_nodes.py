"""What a circuit's nodes look like and say."""

import math
from functools import cached_property

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.calibration import has_ranks
from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.mixture import Mixture
from aitools_viz.core.data.thresholds import threshold_signs
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.trees.splits import Split
from aitools_viz.core.trees.tree import SINGLE, SUBSET, THRESHOLD
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Mark, Text, density_area
from aitools_viz.graphs.palette import class_color
from aitools_viz.graphs.plots import brief
from aitools_viz.graphs.scene import Node
from aitools_viz.graphs.strips import Strip
from aitools_viz.graphs.trees import brief_split

_VALUE_WIDTH, _VALUE_HEIGHT = 62, 16


class CircuitNodes:
    """`target` is the name of the variable that is drawn in the class colours."""

    def __init__(self, circuit: Circuit, target: object = None) -> None:
        self.arrays, self.schema, self.target = arrays_of(circuit), schema_of(circuit), target
        self._extents: dict[int, np.ndarray] = {}

    def variable(self, node: int) -> Variable:
        return self.schema[self.arrays.variable[node]]

    def condition(self, node: int, holds: bool = True, width: float | None = None) -> str:
        """What an indicator or a sum-split tests, such as "< 4.5", or its opposite. `width` limits its pixels."""
        kind, parameters = self.arrays.kind[node], self.arrays.parameters_of(node)
        if kind == kinds.SUM_SPLIT:
            kind, parameters = int(parameters[0]), parameters[1:]
        if kind == kinds.SUBSET:
            split = Split(SUBSET, int(self.arrays.variable[node]), codes=tuple(np.flatnonzero(parameters).tolist()))
        else:
            split = Split(
                THRESHOLD if kinds.IS_THRESHOLD[kind] else SINGLE,
                int(self.arrays.variable[node]),
                parameters[0],
            )
        is_whole = width is None and kind == kinds.SUBSET
        sides = (
            split.texts(self.schema, limit=None)
            if is_whole
            else brief_split(split, self.schema, None, width or math.inf)
        )
        return sides[int(holds == (kind in (kinds.NOT_EQUAL, kinds.GREATER_EQUAL)))]

    def title(self, node: int) -> str:
        """A node in a few words, such as "Normal(age)" or "Sum of 2 children"."""
        kind = self.arrays.kind[node]
        if kind == kinds.SUM_SPLIT:
            return f"Sum-split on {self.variable(node).name}"
        if kinds.IS_INNER[kind]:
            return f"{kinds.KINDS[kind].name} of {counted(len(self.arrays.children_of(node)), 'child', 'children')}"
        if kinds.IS_INDICATOR[kind]:
            return f"Indicator [{self.variable(node).name} {self.condition(node)}]"
        return f"{kinds.KINDS[kind].name}({'ranks of ' * has_ranks(self.variable(node))}{self.variable(node).name})"

    def parameters(self, node: int) -> str:
        """A distribution's parameters in words."""
        kind, values = self.arrays.kind[node], self.arrays.parameters_of(node)
        if not kinds.IS_DISTRIBUTION[kind]:
            return ""
        variable = self.variable(node)
        if kind == kinds.CATEGORICAL:
            return ", ".join(f"{variable.text(code)} {values[code]:.0%}" for code in np.argsort(-values)[:4])
        assert isinstance(variable, ContinuousVariable)
        centre = brief(variable, values[0]) if variable.is_coded and not has_ranks(variable) else rounded(values[0])
        shape = [] if kind == kinds.UNIFORM else [f"μ = {centre}, σ = {rounded(values[1])}"]
        is_open = kind == kinds.NORMAL or np.isinf(values[-2:]).all()
        (_, above, low), (below, _, high) = (threshold_signs(variable, end) for end in values[-2:])
        interval = f"{'[' if above == '≥' else '('}{brief(variable, low)}, {brief(variable, high)}"
        ends = [] if is_open else [f"on {interval}{')' if below == '<' else ']'}"]
        if not has_ranks(variable):
            return ", ".join(shape + ends)
        atoms, shares = variable.scale.atoms, self.mixture(node).pmf(variable.scale.atoms)
        likeliest = np.sort(np.argsort(-shares)[:3])
        given = [f"P({brief(variable, atoms[k])}) = {shares[k]:.0%}" for k in likeliest if shares[k] >= 0.005]
        return ", ".join([f"{shape[0]} in normal scores", *ends]) + (f", so {', '.join(given)}" if given else "")

    def mixture(self, node: int) -> Mixture:
        variable = self.variable(node)
        assert isinstance(variable, ContinuousVariable)
        return Mixture(variable, np.ones(1), Pieces.of(self.arrays, np.array([node])).on(variable.scale))

    def glyph(self, node: int, value: str | None = None) -> Node:
        """With a value, even an empty one, the node has a line for it."""
        kind = self.arrays.kind[node]
        lift = 0 if value is None else _VALUE_HEIGHT / 2
        marks: list[Mark]
        if kind in (kinds.SUM, kinds.PRODUCT):
            width, height, marks = 32.0, 32 - lift, [Text(0, -lift, "+" if kind == kinds.SUM else "×", 22, bold=True)]
        elif kind == kinds.SUM_SPLIT:
            text = "+ " + self._name(node, 125, 14)
            width, height, marks = text_width(text, bold=True) + 14, 28, [Text(0, -lift, text, bold=True)]
        elif kinds.IS_INDICATOR[kind]:
            lines = self._name(node, 115, 13), f"[{self.condition(node, width=135)}]"
            width, height = max(text_width(line, 13) for line in lines) + 10, 36
            marks = [Text(0, -8 - lift, lines[0], 13), Text(0, 8 - lift, lines[1], 13)]
        else:
            name = self._name(node, 115, 13)
            width, height = max(text_width(name, 13) + 10, 62), 46
            marks = [
                Text(0, -12 - lift, name, 13),
                *self.distribution(node, (6 - width / 2, -2 - lift, width - 12, 20)),
            ]
        if value is not None:
            width, height = max(width, _VALUE_WIDTH, text_width(value, 13, True) + 14), height + _VALUE_HEIGHT
            marks.append(Text(0, height / 2 - 11, value, 13, "accent", bold=True))
        tooltip = "\n".join(filter(None, [f"Node {node}: {self.title(node)}", self.parameters(node)]))
        radius = 16 if kind == kinds.SUM else 12 if kind == kinds.SUM_SPLIT else 5
        is_inner = kinds.IS_INNER[kind]
        return Node(
            node,
            width,
            height,
            marks,
            tooltip,
            radius,
            "panel" if is_inner else "paper",
            "muted" if is_inner else "line",
        )

    def distribution(self, node: int, box: tuple[float, float, float, float], is_captioned: bool = False) -> list[Mark]:
        """A leaf's bars or density in a box (left, top, width, height). A variable's leaves share one scale."""
        left, top, width, height = box
        variable = self.variable(node)
        if not isinstance(variable, ContinuousVariable):
            shares = self.arrays.parameters_of(node)
            step, is_class = width / len(shares), variable.name == self.target
            bars = [
                Box(
                    left + (code + 0.1) * step,
                    top + height * (1 - share),
                    0.8 * step,
                    height * share,
                    class_color(code) if is_class else "muted",
                )
                for code, share in enumerate(shares / shares.max())
                if share > 0.01
            ]
            return [*bars, Box(left, top + height, width, 1, "line")]
        baseline, mixture = Box(left, top + height, width, 1, "line"), self.mixture(node)
        if has_ranks(variable):
            strip = Strip(variable)
            fitted = strip.fitted(mixture)
            return [*strip.marks([(fitted, "muted")], box), baseline, *(strip.captions(fitted, box) * is_captioned)]
        extent, ((low,), (high,)) = self._extent(self.arrays.variable[node]), _reach(mixture.pieces)
        x = np.linspace(max(low, extent[0]), np.nextafter(min(high, extent[-1]), -np.inf), 24)
        densities = mixture.pdf(x)
        return [density_area(x, densities / (densities.max() or 1), extent, box, "muted"), baseline]

    def _name(self, node: int, width: float, size: float) -> str:
        return shorten(str(self.variable(node).name), width, size, among=self.schema.names)

    def _extent(self, position: int) -> np.ndarray:
        if position not in self._extents:
            leaves = self._densities[self.arrays.variable[self._densities] == position]
            low, high = _reach(Pieces.of(self.arrays, leaves[:: len(leaves) // 2000 + 1]))
            self._extents[position] = np.array([low.min(), high.max()])
        return self._extents[position]

    @cached_property
    def _densities(self) -> np.ndarray:
        return np.flatnonzero(kinds.IS_DENSITY[self.arrays.kind])


def _reach(pieces: Pieces) -> tuple[np.ndarray, np.ndarray]:
    """Where nearly all of each distribution lies."""
    peak = np.clip(pieces.location, pieces.low, pieces.high)
    return np.maximum(peak - 3 * pieces.scale, pieces.low), np.minimum(peak + 3 * pieces.scale, pieces.high)
