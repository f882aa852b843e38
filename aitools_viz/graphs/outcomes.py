"""What a tree's nodes say of their rows: which classes they have, which number, or in a density tree only how many."""

import math
from abc import ABC, abstractmethod

import numpy as np

from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.tree import Tree, node_weights
from aitools_viz.core.wording import counted
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Mark, share_bar
from aitools_viz.graphs.palette import GLYPHS, Key, class_color, class_legend, class_marker
from aitools_viz.graphs.tones import Tones

_COUNTED_CLASSES = 4


class Outcome(ABC):
    legend: list[Key]

    def __init__(self, tree: Tree) -> None:
        self.tree, self.totals = tree, node_weights(tree)

    @abstractmethod
    def color(self, node: int) -> str: ...

    @abstractmethod
    def prediction(self, node: int) -> str: ...

    @abstractmethod
    def bar(self, node: int, x: float, y: float, width: float, height: float) -> list[Mark]:
        """Its rows as a small picture."""

    def title(self, node: int, width: float) -> str:
        """Of a leaf."""
        return shorten(self.prediction(node), width)

    def numbers(self, node: int, is_leaf: bool) -> str:
        """The line under its bar."""
        return counted(self.totals[node], "row")

    def details(self, node: int) -> list[str]:
        """The lines of its tooltip."""
        return [counted(self.totals[node], "row")]

    def claim(self, node: int) -> str:
        """What it does as a leaf, after its name."""
        return f"predicts {self.prediction(node)}"


class Classes(Outcome):
    def __init__(self, tree: Tree, labels: list[str]) -> None:
        super().__init__(tree)
        self.labels, self.legend = labels, class_legend(labels)

    def winner(self, node: int) -> int:
        return int(self.tree.counts[node].argmax())

    def color(self, node: int) -> str:
        return class_color(self.winner(node))

    def prediction(self, node: int) -> str:
        return self.labels[self.winner(node)]

    def bar(self, node: int, x: float, y: float, width: float, height: float) -> list[Mark]:
        return share_bar(self.tree.counts[node].tolist(), x, y, width, height)

    def title(self, node: int, width: float) -> str:
        return f"{GLYPHS[class_marker(self.winner(node))]} {shorten(self.prediction(node), width, among=self.labels)}"

    def numbers(self, node: int, is_leaf: bool) -> str:
        counts = self.tree.counts[node]
        each = " · ".join(map(weight_text, counts))
        if len(counts) <= _COUNTED_CLASSES and text_width(each, 13) <= 130:
            return each
        of_all = f"{weight_text(counts.max())} of {weight_text(self.totals[node])}"
        return of_all if is_leaf else super().numbers(node, is_leaf)

    def details(self, node: int) -> list[str]:
        counts = self.tree.counts[node]
        largest = [code for code in np.argsort(-counts, kind="stable")[:6] if counts[code]]
        return [f"{self.labels[k]}: {weight_text(counts[k])} ({counts[k] / self.totals[node]:.0%})" for k in largest]


class Numbers(Outcome):
    def __init__(self, tree: Tree, tones: Tones) -> None:
        super().__init__(tree)
        self.tones, self.legend = tones, tones.legend

    def mean(self, node: int) -> float:
        return float(self.tree.moments[node, 0])

    def std(self, node: int) -> float:
        return math.sqrt(self.tree.moments[node, 1])

    def color(self, node: int) -> str:
        return self.tones.color(self.mean(node))

    def prediction(self, node: int) -> str:
        """The mean and the standard deviation, unless its rows all agree."""
        return self.tones.pair(self.mean(node), self.std(node))

    def bar(self, node: int, x: float, y: float, width: float, height: float) -> list[Mark]:
        """A deviation to either side of the mean, on the colour scale's own axis."""
        reach = np.array([-1, 0, 1]) * np.nan_to_num(self.std(node))
        start, middle, end = (x + 2 + (width - 4) * self.tones.places(self.mean(node) + reach)).tolist()
        return [
            Box(x, y + height / 2 - 1, width, 2, "rule"),
            Box(start - 2, y, end - start + 4, height, self.color(node), radius=2),
            Box(middle - 0.75, y, 1.5, height, "ink"),
        ]

    def title(self, node: int, width: float) -> str:
        whole = self.prediction(node)
        return whole if text_width(whole) <= width else self.tones.text(self.mean(node))

    def numbers(self, node: int, is_leaf: bool) -> str:
        return super().numbers(node, is_leaf) if is_leaf else self.title(node, 140)

    def details(self, node: int) -> list[str]:
        return [f"Mean and standard deviation: {self.prediction(node)}", *super().details(node)]

    def claim(self, node: int) -> str:
        return f"predicts {self.tones.text(self.mean(node))}"


class Crowds(Outcome):
    """A density tree predicts no column. Its leaves are groups of rows that are alike."""

    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        self.legend = []

    def color(self, node: int) -> str:
        return "accent"

    def prediction(self, node: int) -> str:
        share = self.totals[node] / (self.totals[0] or 1)
        return f"{share:.0%}" if share >= 0.0995 else f"{100 * share:.2g}%"

    def bar(self, node: int, x: float, y: float, width: float, height: float) -> list[Mark]:
        filled = max(width * self.totals[node] / (self.totals[0] or 1), 1)
        return [Box(x, y, width, height, "rule"), Box(x, y, filled, height, "accent", opacity=0.7)]

    def claim(self, node: int) -> str:
        return f"holds {self.prediction(node)} of the rows"


def outcome_of(tree: Tree, fit: Fit) -> Outcome:
    if fit.predicted is None:
        return Crowds(tree)
    if tree.is_regression:
        return Numbers(tree, Tones.of(fit))
    return Classes(tree, [fit.target.text(code) for code in range(fit.classes)])


def weight_text(weight: float) -> str:
    """A number of rows. Weighted rows come in fractions, which matter only where they are few.

    >>> weight_text(1200.4), weight_text(3.0), weight_text(0.04), weight_text(2.46)
    ('1,200', '3', '0.04', '2.5')
    """
    return f"{weight:,.0f}" if weight >= 9.95 else f"{weight:.2g}"
