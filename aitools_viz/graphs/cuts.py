"""A tree whose splits show their own rows: a histogram by class, or the target's scatter, with the cut on it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.splits import Split, split_at
from aitools_viz.core.trees.tree import BOTH_SIDES, LEAF, LEFT_SIDE, Tree
from aitools_viz.core.wording import counted
from aitools_viz.graphs.lettering import shorten
from aitools_viz.graphs.marks import Box, Mark, Shape, Text
from aitools_viz.graphs.outcomes import Numbers
from aitools_viz.graphs.palette import class_color
from aitools_viz.graphs.plots import brief, roughly, thinned
from aitools_viz.graphs.scene import Node
from aitools_viz.graphs.trees import TreeGraph, number_badge

_WIDTH, _HEIGHT = 164, 98
_LEFT, _TOP, _ACROSS, _UP = -74, -28, 148, 52
_BINS, _MOST_LABELS, _MOST_DOTS = 16, 24, 130
_HOLES = 0.14
"""The share of the axis that the holes get, where they have a side."""


@dataclass(frozen=True)
class _Line:
    """A split's rows along an axis from 0 to 1."""

    places: np.ndarray
    """NaN for a row that is not drawn."""
    edges: np.ndarray
    """Of the histogram's bars."""
    cut: float
    captions: list[tuple[float, str, str]]
    """Each has its place, its text and its anchor."""

    def squeezed(self, start: float, size: float) -> "_Line":
        captions = [(start + size * at, text, anchor) for at, text, anchor in self.captions]
        return _Line(start + size * self.places, start + size * self.edges, start + size * self.cut, captions)


def has_rows(tree: Tree, fit: Fit) -> bool:
    return fit.training is not None and len(tree.rows) > 0


class CutGraph(TreeGraph):
    """For a tree that `has_rows`. A folded split stays small."""

    def __init__(self, tree: Tree, fit: Fit) -> None:
        super().__init__(tree, fit)
        assert fit.training is not None
        self._rows = fit.training
        self._plots: dict[int, list[Mark]] = {}

    def glyph(self, node: int, fold: str, as_leaf: bool = False) -> Node:
        plain = super().glyph(node, fold, as_leaf)
        if as_leaf or self.tree.kind[node] == LEAF or fold.startswith("+"):
            return plain
        if node not in self._plots:
            self._plots[node] = self._plot(node)
        name = shorten(str(self.schema[self.tree.variable[node]].name), _ACROSS, bold=True, among=self.schema.names)
        marks = [Text(0, 11 - _HEIGHT / 2, name, bold=True), *number_badge(node, _WIDTH, _HEIGHT), *self._plots[node]]
        return replace(plain, width=_WIDTH, height=_HEIGHT, marks=marks, fill="paper")

    def waiting(self, node: Node) -> Node:
        """Its cut is not made yet, so it has no plot."""
        assert isinstance(node.id, int)
        return super().waiting(in_place_of(node, super().glyph(node.id, "")))

    @cached_property
    def _target_range(self) -> tuple[float, float]:
        return _bulk(self._rows.y)

    def _plot(self, node: int) -> list[Mark]:
        tree, split = self.tree, split_at(self.tree, self.schema, node)
        assert split is not None
        members = slice(tree.first[node], tree.last[node])
        line, y = self._line(split, self._rows.X[tree.rows[members], split.variable]), self._rows.y[tree.rows[members]]
        if isinstance(self.outcome, Numbers):
            marks = self._scatter(self.outcome, node, line, y)
        else:
            marks = self._bars(line, y if self.labels else np.zeros(len(y), int), tree.weights[members])
        x, floor = _LEFT + _ACROSS * line.cut, _TOP + _UP
        return [
            *marks,
            Shape([(_LEFT, floor), (_LEFT + _ACROSS, floor)], stroke="line", thickness=1),
            Shape([(x, _TOP - 1), (x, floor + 3)], stroke="ink", thickness=1.8),
            *(
                Text(_LEFT + _ACROSS * at, floor + 11, text, 12, "muted", anchor=anchor)
                for at, text, anchor in line.captions
            ),
        ]

    def _line(self, split: Split, values: np.ndarray) -> _Line:
        variable, is_hole = self.schema[split.variable], np.isnan(values)
        if split.parts_holes(self.schema):
            captions = [(0.25, "known", "middle"), (0.75, "missing", "middle")]
            return _Line(_within_slots(is_hole.astype(float), 2), np.linspace(0, 1, 3), 0.5, captions)
        has_side = split.holes != BOTH_SIDES and bool(is_hole.any())
        room = _ACROSS * (1 - _HOLES * has_side)
        if isinstance(variable, ContinuousVariable):
            line = _number_line(variable, values, split.value, room)
        else:
            line = _label_line(list(map(variable.text, range(variable.size))), values, split, room)
        if not has_side:
            return line
        is_left = split.holes == LEFT_SIDE
        line, start = line.squeezed(_HOLES * is_left, 1 - _HOLES), 0 if is_left else 1 - 0.7 * _HOLES
        places = np.where(is_hole, start + 0.7 * _HOLES * _within_slots(np.zeros(len(values)), 1), line.places)
        edges = np.union1d(line.edges, [start, start + 0.7 * _HOLES])
        return _Line(places, edges, line.cut, [*line.captions, (start + 0.35 * _HOLES, "?", "middle")])

    def _bars(self, line: _Line, classes: np.ndarray, weights: np.ndarray) -> list[Mark]:
        is_drawn, codes = ~np.isnan(line.places), np.arange(classes.max() + 2) - 0.5
        counts = np.histogram2d(
            classes[is_drawn], line.places[is_drawn], [codes, line.edges], weights=weights[is_drawn]
        )[0]
        heights, x = counts * _UP / (counts.sum(axis=0).max() or 1), _LEFT + _ACROSS * line.edges
        tops = _TOP + _UP - heights.cumsum(axis=0)
        return [
            Box(
                x[bar] + 0.5,
                tops[code, bar],
                max(x[bar + 1] - x[bar] - 1, 1),
                heights[code, bar],
                class_color(code) if self.labels else "accent",
            )
            for code, bar in zip(*np.nonzero(counts), strict=True)
        ]

    def _scatter(self, outcome: Numbers, node: int, line: _Line, y: np.ndarray) -> list[Mark]:
        """The nodes share the target's axis, so that a narrower cloud is a smaller variance. Far rows widen it."""
        ends = [*self._target_range, *_bulk(y), *self.tree.moments[self.children(node), 0]]
        low, high = min(ends), max(ends)

        def down(values: np.ndarray) -> np.ndarray:
            return _TOP + _UP - 2 - (_UP - 4) * np.clip((values - low) / (high - low or 1), 0, 1)

        shown = np.flatnonzero(~np.isnan(line.places))
        shown = shown[thinned(len(shown), _MOST_DOTS)]
        dots = zip(_LEFT + _ACROSS * line.places[shown], down(y[shown]), outcome.tones.colors(y[shown]), strict=True)
        stops = _LEFT + _ACROSS * np.array([0, line.cut, 1])
        means = down(self.tree.moments[self.children(node), 0])
        return [
            *(Box(x - 2, at - 2, 4, 4, str(color), radius=2, opacity=0.75) for x, at, color in dots),
            *(Shape([(stops[k], at), (stops[k + 1], at)], stroke="ink", thickness=1.8) for k, at in enumerate(means)),
        ]


def in_place_of(node: Node, other: Node) -> Node:
    """Another glyph, where the edge into a placed one ends."""
    return replace(other, x=node.x, y=node.y - (node.height - other.height) / 2)


def _bulk(values: np.ndarray) -> tuple[float, float]:
    """The range, without a few values so far out that they would squeeze the others together."""
    least, low, high, most = np.quantile(values, [0, 0.02, 0.98, 1])
    reach = (high - low) / 2 or np.inf
    return float(low if low - least > reach else least), float(high if most - high > reach else most)


def _number_line(variable: ContinuousVariable, values: np.ndarray, cut: float, room: float) -> _Line:
    """The cut is an edge of the bars, so that no bar has rows of both sides."""
    known = values[~np.isnan(values)]
    (low, high), below = _bulk(known), known[known < cut]
    low, high = min(low, below.max() if len(below) else cut), max(high, cut)
    step = (high - low) / _BINS or 1.0
    step = np.ceil(step) if variable.whole else step
    first, last = min(np.floor((low - cut) / step), -1), np.floor((high - cut) / step) + 1
    slots = (np.clip(values, low, high) - cut) / step - first
    is_grid = variable.whole and step == 1 and cut == round(cut)
    places = _within_slots(np.floor(slots), int(last - first)) if is_grid else slots / (last - first)
    ends = [
        brief(variable, round(end)) if variable.whole else roughly(variable, end, high - low) for end in (low, high)
    ]
    texts = "≤ " * bool(known.min() < low) + ends[0], "≥ " * bool(known.max() > high) + ends[1]
    start, end = (shorten(text, room / 2 - 2, 12) for text in texts)
    captions = [(0.0, start, "start"), (1.0, end, "end")]
    return _Line(places, np.linspace(0, 1, int(last - first) + 1), float(-first / (last - first)), captions)


def _label_line(labels: list[str], values: np.ndarray, split: Split, room: float) -> _Line:
    """A bar for each label that the node has, those that go left first. Many labels share two bars."""
    present = np.unique(values[~np.isnan(values)])
    sides = [present[split.goes_left(present) == is_left].astype(int) for is_left in (True, False)]
    slots = np.full(len(labels) + 1, np.nan)
    if len(present) > _MOST_LABELS or not all(map(len, sides)):
        slots[sides[0]], slots[sides[1]], count, cut = 0, 1, 2, 0.5
    else:
        count, cut = len(present), len(sides[0]) / len(present)
        slots[np.concatenate(sides)] = np.arange(count)
    if count == len(present) <= 3:
        names = [shorten(labels[code], room / count - 2, 12, among=labels) for code in np.concatenate(sides)]
        captions = [((k + 0.5) / count, name, "middle") for k, name in enumerate(names)]
    else:
        texts = [labels[own[0]] if len(own) == 1 else counted(len(own), "label") for own in sides]
        start, end = (shorten(text, room / 2 - 2, 12, among=labels) for text in texts)
        captions = [(0.0, start, "start"), (1.0, end, "end")]
    places = _within_slots(slots[np.nan_to_num(values, nan=-1).astype(int)], count)
    return _Line(places, np.linspace(0, 1, count + 1), cut, captions)


def _within_slots(slots: np.ndarray, count: int) -> np.ndarray:
    """Rows of one slot are spread over it, the same way each time."""
    return (slots + np.random.default_rng(0).uniform(0.15, 0.85, len(slots))) / count
