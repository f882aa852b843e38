"""Picking or typing one row, for the labs that show what a classifier makes of it."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import param
from markupsafe import Markup

from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.trees.estimators import TreeClassifier, fit_of
from aitools_viz.core.trees.fit import Fit
from aitools_viz.graphs.palette import class_color
from aitools_viz.labs.base.lab import Lab, action, remembered
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.controls import entry, menu
from aitools_viz.labs.html.markup import button, class_key, clipped, join, meter, note, table, tag, to_json

_MOST_FIELDS = 60


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded rows with class codes, the training rows first. A class that training did not see has the code −1."""

    X: np.ndarray
    y: np.ndarray
    training: int


class RowLab(Lab):
    row = param.Integer(default=None, bounds=(0, None), label="The row")
    typed = param.String(default="{}", doc="JSON, by variable position: an encoded value, or null for a hole.")

    fitted: TreeClassifier
    """Has the variables and the training rows."""

    @property
    def fit(self) -> Fit:
        return fit_of(self.fitted)

    @remembered("fitted")
    def rows(self) -> Rows:
        training, schema = self.fit.training, self.fit.schema
        if training is None:
            return Rows(np.empty((0, len(schema))), np.empty(0, int), 0)
        if self.data is None:
            return Rows(training.X, training.y, len(training.y))
        X, y = self.data.split(self.data.test.dropna(subset=[self.data.target]))
        classes = self.fit.target.encode(y).astype(int)
        return Rows(np.vstack([training.X, schema.encode(X)]), np.concatenate([training.y, classes]), len(training.y))

    @property
    def row_number(self) -> int:
        """The first test row, until the user picks another."""
        rows = self.rows()
        return self.row if self.row is not None else rows.training % max(len(rows.y), 1)

    def chosen_row(self) -> np.ndarray:
        X = self.rows().X
        values = X[self.row_number].copy() if len(X) else np.full(X.shape[1], np.nan)
        for position, value in json.loads(self.typed).items():
            values[int(position)] = np.nan if value is None else value
        return values

    def changed(self, name: str) -> None:
        super().changed(name)
        if name == "row":
            self._check_below(name, len(self.rows().y))
            self.typed = "{}"
        elif name == "typed":
            try:
                values, sizes = self.chosen_row(), self.fit.schema.sizes
            except (TypeError, IndexError, AttributeError):
                raise ValueError(f"The typed values {self.typed} do not fit this table.") from None
            if np.any((sizes > 0) & ((values < 0) | (values >= sizes))):
                raise ValueError(f"The typed values {self.typed} name a label that this table does not have.")

    @action
    def type_value(self, position: int, value: Any) -> None:
        """`value` is a label's code, or the text of a number or date. Nothing makes a hole."""
        variable = self.fit.schema[position]
        if isinstance(variable, ContinuousVariable):
            value = variable.number(value.replace("−", "-")) if value.strip() else None
        self.set("typed", to_json(json.loads(self.typed) | {str(position): value}))

    def row_tile(self) -> Tile:
        rows, number, values = self.rows(), self.row_number, self.chosen_row()
        fields = []
        for position, variable in list(enumerate(self.fit.schema))[:_MOST_FIELDS]:
            name, value, send = str(variable.name), values[position], ("type_value", position)
            if isinstance(variable, ContinuousVariable):
                widget = entry(send, "" if np.isnan(value) else variable.text(value), name, placeholder="missing")
            else:
                labels = {None: "missing"} | {code: variable.text(code) for code in range(variable.size)}
                widget = menu(send, labels, None if np.isnan(value) else int(value), name)
            fields.append(
                tag("label.field", tag("span", clipped(name, 125, self.fit.schema.names)), widget, style="margin:0")
            )
        left_out = (
            note(f"Only the first {_MOST_FIELDS} variables can be typed.") if len(values) > _MOST_FIELDS else None
        )
        body = tag("div.padded", tag("div.grid", fields, style="--cell:120px"), left_out)
        if not len(rows.y):
            return Tile("Type a row", body, share=1.3)
        kind, first, count = (
            ("Test", rows.training, len(rows.y) - rows.training)
            if number >= rows.training
            else ("Training", 0, rows.training)
        )
        turns = [
            button(sign, "set", "row", (number + move) % len(rows.y), aria_label=label)
            for sign, move, label in (("‹", -1, "Previous row"), ("›", 1, "Next row"))
        ]
        state = (
            button("Reset", "set", "typed", "{}")
            if self.typed != "{}"
            else tag("span.muted", "Empty a cell to make a hole.")
        )
        return Tile(f"{kind} row {number - first + 1:,} of {count:,}", body, join(tag("span", turns), state), 1.3)

    def verdict(self, shares: np.ndarray) -> Markup:
        """The class probabilities of the chosen row, with its true class while it is as in the table."""
        target, rows = self.fit.target, self.rows()
        truth = rows.y[self.row_number] if len(rows.y) and self.typed == "{}" else -1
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
