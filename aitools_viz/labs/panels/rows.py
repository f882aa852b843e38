"""Picking or typing one row, for the labs that show what a tree or forest makes of it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np
from markupsafe import Markup

from aitools_viz.core.data.facts import as_printed
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.trees.fit import Fit
from aitools_viz.graphs.palette import class_color
from aitools_viz.graphs.plots import brief
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import Panel, action, below, discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.controls import entry, menu
from aitools_viz.labs.html.markup import button, class_key, clipped, facts, join, meter, note, table, tag
from aitools_viz.labs.html.previews import row_numbers

_MOST_FIELDS = 60


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded rows and their targets, the training rows first. A class that training did not see has the code −1.

    Without a target, `y` is all 0.
    """

    X: np.ndarray
    y: np.ndarray
    training: int
    numbers: np.ndarray
    """What the pages call them."""


class Cell(NamedTuple):
    variable: str
    text: str | None
    """None for a hole."""


class Classifying(Protocol):
    @property
    def data(self) -> Data | None: ...
    @property
    def fit(self) -> Fit:
        """Has the variables and the training rows."""


@derived()
def rows_of(lab: Classifying) -> Rows:
    training, schema = lab.fit.training, lab.fit.schema
    if training is None:
        return Rows(np.empty((0, len(schema))), np.empty(0, int), 0, np.empty(0, int))
    if lab.data is None:
        return Rows(training.X, training.y, len(training.y), training.positions + 1)
    if (target := lab.fit.predicted) is None:
        X, y = lab.data.test, np.zeros(len(lab.data.test), int)
    else:
        X, truth = lab.data.split(lab.data.test.dropna(subset=[lab.data.target]))
        y = np.nan_to_num(target.encode(truth), nan=-1).astype(int) if target.size else target.encode(truth)
    numbers = np.concatenate([row_numbers(lab.data.train)[training.positions], row_numbers(X)])
    return Rows(np.vstack([training.X, schema.encode(X)]), np.append(training.y, y), len(training.y), numbers)


@dataclass(frozen=True)
class RowPanel(Panel):
    row: int | None = place(None, "The row")
    typed: tuple[Cell, ...] = work((), "Typed cells")

    def settled(self, lab: Classifying) -> Self:
        variables, kept = {str(variable.name): variable for variable in lab.fit.schema}, []
        for cell in self.typed:
            try:
                _encoded(variables.get(cell.variable), cell)
                kept.append(cell)
            except ValueError as problem:
                discard(f"The cell that you typed for “{cell.variable}” is gone.", str(problem), "typed")
        return replace(self, row=self.row and below(self.row, len(rows_of(lab).y)), typed=tuple(kept))

    @action
    def choose_row(self, lab: Classifying, row: int) -> Self:
        if self.typed:
            discard("The cells that you typed are gone.", "They belonged to the last row.")
        return replace(self, row=int(row), typed=())

    @action
    def turn_row(self, lab: Classifying, by: int) -> Self:
        return self.choose_row(lab, (self.number(lab) + by) % max(len(rows_of(lab).y), 1))

    @action
    def type_value(self, lab: Classifying, name: str, text: str | None) -> Self:
        cells = dict(self.typed) | {name: text if text is not None and text.strip() else None}
        return replace(self, typed=tuple(map(Cell._make, cells.items())))

    def number(self, lab: Classifying) -> int:
        """The first test row, until the user picks another."""
        rows = rows_of(lab)
        return self.row if self.row is not None else rows.training % max(len(rows.y), 1)

    def values(self, lab: Classifying) -> np.ndarray:
        X, cells = rows_of(lab).X, {cell.variable: cell for cell in self.typed}
        values = X[self.number(lab)].copy() if len(X) else np.full(X.shape[1], np.nan)
        for position, variable in enumerate(lab.fit.schema if cells else ()):
            if str(variable.name) in cells:
                values[position] = _encoded(variable, cells[str(variable.name)])
        return values

    def tile(self, lab: Classifying) -> Tile:
        rows, number, values, schema = rows_of(lab), self.number(lab), self.values(lab), lab.fit.schema
        fields = []
        for variable, value in list(zip(schema, values, strict=True))[:_MOST_FIELDS]:
            name, text = str(variable.name), None if np.isnan(value) else variable.text(as_printed(value))
            if isinstance(variable, ContinuousVariable):
                widget = entry(("type_value", name), text, name, placeholder="missing")
            else:
                labels = {None: "missing"} | {own: own for own in map(variable.text, range(variable.size))}
                widget = menu(("type_value", name), labels, text, name)
            fields.append(tag("label.field", tag("span", clipped(name, 125, schema.names)), widget, style="margin:0"))
        rest = note(f"Only the first {_MOST_FIELDS} variables can be typed.") if len(values) > _MOST_FIELDS else None
        body = tag("div.padded", tag("div.grid", fields, style="--cell:120px"), rest)
        if not len(rows.y):
            return Tile("Type a row", body, share=1.3)
        title = f"Row {rows.numbers[number]:,}, a {'test' if number >= rows.training else 'training'} row"
        turns = [
            button(sign, "turn_row", by, aria_label=label)
            for sign, by, label in (("‹", -1, "Previous row"), ("›", 1, "Next row"))
        ]
        state = button("Reset", "set", "typed", []) if self.typed else tag("span.muted", "Empty a cell to make a hole.")
        return Tile(title, body, join(tag("span", turns), state), 1.3)

    def truth(self, lab: Classifying) -> float | None:
        """The chosen row's encoded target, unless a value was typed. Hiding a cell does not make it another row."""
        rows = rows_of(lab)
        return rows.y[self.number(lab)] if len(rows.y) and all(cell.text is None for cell in self.typed) else None

    def verdict(self, lab: Classifying, shares: np.ndarray) -> Markup:
        """The class probabilities or the one mean of the chosen row, with the truth while it is as in the table."""
        target, rows = lab.fit.target, rows_of(lab)
        if not target.size:
            values = {"Predicted": shares[0], "In the table": self.truth(lab)}
            return facts({name: brief(target, value) for name, value in values.items() if value is not None})
        truth = rows.y[self.number(lab)] if len(rows.y) and not self.typed else -1
        likeliest = [
            code
            for code in np.argsort(-shares, kind="stable")[:5]
            if shares[code] > 0 or code == truth or len(shares) < 5
        ]
        lines = [
            [
                join(class_key(target.text(code), code), tag("span.muted", " true class") if code == truth else None),
                meter(shares[code], class_color(code)),
                f"{shares[code]:.1%}",
            ]
            for code in dict.fromkeys([*likeliest, *([truth] if truth >= 0 else [])])
        ]
        return table((), lines, numbers=[2])


def _encoded(variable: Variable | None, cell: Cell) -> float:
    if variable is None:
        raise ValueError("The model has no such variable.")
    if cell.text is None:
        return math.nan
    if isinstance(variable, ContinuousVariable):
        return variable.number(cell.text.replace("−", "-"))
    if cell.text not in (texts := list(map(variable.text, range(variable.size)))):
        raise ValueError(f"“{cell.variable}” has no label “{cell.text}”.")
    return texts.index(cell.text)
