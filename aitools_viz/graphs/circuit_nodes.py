"""What a circuit's nodes look like and say."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.calibration import has_ranks
from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.formulas import digits_to_tell
from aitools_viz.core.circuits.mixture import Mixture
from aitools_viz.core.data.thresholds import threshold_signs
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.trees.splits import Split
from aitools_viz.core.trees.tree import SINGLE, SUBSET, THRESHOLD
from aitools_viz.core.wording import counted, rounded, stated
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Mark, Text, density_area
from aitools_viz.graphs.palette import class_color
from aitools_viz.graphs.plots import brief, brief_label
from aitools_viz.graphs.scene import Node
from aitools_viz.graphs.strips import Strip
from aitools_viz.graphs.trees import brief_split

_VALUE_WIDTH, _VALUE_HEIGHT = 62, 19
_TEXT, _LINE, _CURVE_HEIGHT = 13, 15, 12
_CONDITION_WIDTH = 135
_MOST_LABELS = 6


class _Line(NamedTuple):
    """A line of a leaf. A label's has its probability as a `figure`, and as a bar behind both."""

    text: str
    figure: str = ""
    share: float = 0.0
    color: str = "line"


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
        ends = self._ends(node)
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

    def is_stated(self, node: int) -> bool:
        """Whether a leaf's glyph has all the numbers that its value needs."""
        variable, kind = self.variable(node), self.arrays.kind[node]
        if kinds.IS_INDICATOR[kind]:
            return self.condition(node) == self.condition(node, width=_CONDITION_WIDTH)
        if kind == kinds.CATEGORICAL:
            return bool(np.count_nonzero(self.arrays.parameters_of(node)) <= _MOST_LABELS)
        assert isinstance(variable, ContinuousVariable)
        return not has_ranks(variable) or 0 < len(variable.few_values) <= _MOST_LABELS

    def glyph(self, node: int, value: str | None = None, is_numbered: bool = True) -> Node:
        """With a value the node has a line for it. An empty one is a blank to fill in."""
        kind, number = self.arrays.kind[node], f"#{node}" * is_numbered
        is_sign = kind in (kinds.SUM, kinds.PRODUCT)
        name = (
            "×" if kind == kinds.PRODUCT else "+" if is_sign else "+ " * int(kind == kinds.SUM_SPLIT) + self._name(node)
        )
        size, head = (22, 28) if is_sign else (14, 26) if kind == kinds.SUM_SPLIT else (_TEXT, 19)
        lines = self._lines(node) if kinds.IS_LEAF[kind] else []
        number_width = text_width(number, 12) + 4 * is_numbered
        head_width = number_width + text_width(name, size, True)
        line_widths = (text_width(line.text + line.figure, _TEXT) + 16 * bool(line.figure) for line in lines)
        value_width = 0 if value is None else max(_VALUE_WIDTH, text_width(value, _TEXT, True) + 4)
        width = max(head_width, value_width, *line_widths, 22) + 12
        curve = _CURVE_HEIGHT * (bool(kinds.IS_DENSITY[kind]) and not lines[0].figure)
        height = float(head + curve + _LINE * len(lines) + 3 * bool(lines) + _VALUE_HEIGHT * (value is not None))
        left, top = 5 - width / 2, -height / 2
        marks: list[Mark] = [
            Text(number_width - head_width / 2 - 4, top + head / 2 + 1, number, 12, "muted", anchor="end"),
            Text(number_width - head_width / 2, top + head / 2 + 1, name, size, bold=True, anchor="start"),
        ]
        if curve:
            marks += self.distribution(node, (left, top + head, width - 10, curve - 2))
        for index, line in enumerate(lines):
            y = top + head + curve + _LINE * (index + 0.5)
            if line.figure:
                bar = Box(left - 2, y - _LINE / 2 + 0.5, (width - 6) * line.share, _LINE - 1, line.color, opacity=0.35)
                marks += [bar, Text(left, y, line.text, _TEXT, anchor="start")]
                marks.append(Text(-left, y, line.figure, _TEXT, anchor="end"))
            else:
                marks.append(Text(0, y, line.text, _TEXT))
        if value is not None:
            y = height / 2 - _VALUE_HEIGHT / 2 - 2
            frame = ("wash", "none") if value else ("paper", "line")
            marks.append(Box(left + 1, y - _VALUE_HEIGHT / 2 + 1, width - 12, _VALUE_HEIGHT - 2, *frame, radius=4))
            marks.append(Text(0, y, value, _TEXT, "accent", bold=True))
        tooltip = "\n".join(filter(None, [f"Node {node}: {self.title(node)}", self.parameters(node)]))
        radius = 14 if kind == kinds.SUM else 12 if kind == kinds.SUM_SPLIT else 5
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

    def _name(self, node: int) -> str:
        return shorten(str(self.variable(node).name), 125, _TEXT, True, among=self.schema.names)

    def _ends(self, node: int) -> list[str]:
        """Such as "on [0, 5)", unless the distribution is on the whole line."""
        variable, ends = self.variable(node), self.arrays.parameters_of(node)[-2:]
        if self.arrays.kind[node] == kinds.NORMAL or np.isinf(ends).all():
            return []
        (_, above, low), (below, _, high) = (threshold_signs(variable, end) for end in ends)
        # A hand-built variable's highest range is closed.
        is_closed = below != "<" or (isinstance(variable, ContinuousVariable) and variable.high < high)
        start = "[" if above == "≥" and math.isfinite(low) else "("
        return [f"on {start}{brief(variable, low)}, {brief(variable, high)}{']' if is_closed else ')'}"]

    def _lines(self, node: int) -> list[_Line]:
        kind, values, variable = self.arrays.kind[node], self.arrays.parameters_of(node), self.variable(node)
        if kinds.IS_INDICATOR[kind]:
            return [_Line(f"[{self.condition(node, width=_CONDITION_WIDTH)}]")]
        if not isinstance(variable, ContinuousVariable):
            return self._shares(variable, np.arange(variable.size), values)
        if has_ranks(variable) and len(variable.few_values):
            return self._shares(variable, variable.few_values, self.mixture(node).pmf(variable.few_values).round(3))
        if kind == kinds.UNIFORM:
            return [_Line(text) for text in ("uniform", *self._ends(node))]
        is_coded = variable.is_coded and not has_ranks(variable)
        mean = brief(variable, values[0]) if is_coded else stated(values[0], digits_to_tell(*values[:2]))
        texts = [f"μ = {mean}", f"σ = {stated(values[1])}{' days' * (is_coded and variable.is_time)}"]
        if text_width(both := ", ".join(texts), _TEXT) <= max(text_width(self._name(node), _TEXT, True) + 24, 100):
            texts = [both]
        return [_Line(text) for text in (*texts, *["in normal scores"] * has_ranks(variable), *self._ends(node))]

    def _shares(self, variable: Variable, codes: np.ndarray, shares: np.ndarray) -> list[_Line]:
        """What is not listed has probability 0. Of too many, the least likely stand together."""
        likeliest = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
        shown = np.sort(likeliest[: _MOST_LABELS if len(likeliest) <= _MOST_LABELS else _MOST_LABELS // 2])
        texts = [brief(variable, codes[k]) for k in shown]
        lines = [
            _Line(
                brief_label(text, 100, _TEXT, texts),
                stated(shares[k]),
                shares[k],
                class_color(k) if variable.name == self.target else "line",
            )
            for k, text in zip(shown, texts, strict=True)
        ]
        if len(rest := likeliest[len(shown) :]):
            lines.append(_Line(f"{len(rest):,} others", stated(shares[rest].sum()), shares[rest].sum()))
        return lines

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
