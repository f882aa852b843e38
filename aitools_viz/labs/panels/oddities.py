"""A table's oddest rows with their odd cells marked, and what was expected in each."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from aitools_viz.core.questions.density import DensityModel, schema_of
from aitools_viz.core.questions.oddness import JudgedTable
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Line
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.labs.html.markup import bold, clipped, join, table, tag
from aitools_viz.labs.html.previews import PREVIEW_COLUMNS, cell_text, row_numbers

ODD = 3.0
"""The standard deviations from which a cell is marked."""
ODD_BY_CHANCE = math.erfc(ODD / math.sqrt(2))
_LISTED, _MOST_BARS = 30, 8


class Oddities:
    """`rows` are the oddest of the judged ones, in order. `found` is what `outliers` says of them."""

    def __init__(self, model: DensityModel, rows: pd.DataFrame) -> None:
        names = pd.Index(schema_of(model).names, tupleize_cols=False)
        self.cells = pd.DataFrame(JudgedTable(model, rows).oddness(), rows.index, names)
        self.scores = self.cells.max(axis="columns").fillna(0)
        self.rows = rows.loc[self.scores.nlargest(_LISTED).index, [name for name in names if name in rows.columns]]
        self.found = model.outliers(self.rows)

    def number(self, index: int) -> int:
        return int(row_numbers(self.rows)[index])

    def listing(self, chosen: int, has_cells: bool) -> Markup:
        """A line for each row, which a click selects. With `has_cells`, the row itself follows."""
        odd = self.cells.loc[self.rows.index, self.rows.columns]
        kept = odd.max().fillna(0).nlargest(PREVIEW_COLUMNS).index if has_cells else ()
        names = [name for name in self.rows.columns if name in kept]

        def cell(index: int, name: Hashable) -> Markup:
            if pd.isna(value := self.rows[name].iloc[index]):
                return tag("span.hole", title="missing", role="img")
            text, own = clipped(cell_text(value, 4), 130), odd[name].iloc[index]
            return tag("mark", text, title=f"{own:.1f} standard deviations") if own >= ODD else text

        lines = [
            [
                tag("span.muted", f"{self.number(index):,}"),
                f"{row.score:.1f}",
                ""
                if pd.isna(row.column)
                else tag("mark" if row.score >= ODD else "span", self._cell(index, row.column)),
                "" if pd.isna(row.column) else clipped(cell_text(row.expected, 4), 100),
                *(cell(index, name) for name in names),
            ]
            for index, row in enumerate(self.found.itertuples())
        ]
        header = ["Row", "Oddness", "Oddest cell", "Expected", *(clipped(name, 130, names) for name in names)]
        actions = [("set", "outlier", index) for index in range(len(lines))]
        style = "nowrap.roomy" if has_cells else "nowrap"
        return table(header, lines, numbers=[0, 1], actions=actions, current=chosen, style=style)

    def story(self, index: int) -> Markup:
        row: Any = self.found.iloc[index]
        if pd.isna(row["column"]):
            return join(f"Row {self.number(index):,} has no cell to judge.")
        low, high = (cell_text(row[end], 4) for end in ("low", "high"))
        usual = "" if pd.isna(row["low"]) or low == high else f", and 95% of such rows have {low} to {high}"
        expected = bold(clipped(cell_text(row["expected"], 4), 200))
        own = bold(self._cell(index, row["column"], 330))
        return join(f"Row {self.number(index):,} has ", own, ". Its other cells suggest ", expected, usual, ".")

    def chart(self, index: int) -> Chart:
        """The oddest cells of one row."""
        own = self.cells.loc[self.rows.index[index]].dropna().nlargest(_MOST_BARS)
        places = np.arange(len(own))
        tips = [f"{self._cell(index, name, 600)}\n{value:.1f} standard deviations" for name, value in own.items()]
        ticks = {float(place): self._cell(index, name, 185) for place, name in enumerate(own.index)}
        colors = np.where(own >= ODD, "accent", "line")
        layers: list[Any] = [
            Boxes(0, own.to_numpy(), places - 0.38, places + 0.38, colors, 0.8, tip=tips),
            Line([ODD, ODD], [-np.inf, np.inf], "muted", 1, dashed=True),
        ]
        return Chart(Axis("standard deviations"), Axis("", (max(len(own), 1) - 0.5, -0.5), ticks), layers)

    def _cell(self, index: int, name: Hashable, width: float = 200) -> str:
        """Its name and its value, which share about `width` pixels."""
        value = shorten(cell_text(self.rows[name].iloc[index], 4), width * 0.45)
        return f"{shorten(str(name), width - text_width(f' = {value}'), among=self.rows.columns)} = {value}"
