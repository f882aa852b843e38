"""The rows that a density model finds least likely, and the cells that make them so."""

import numpy as np
import pandas as pd

from aitools_viz.core.circuits.tracing import cell_log_probabilities
from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.reporting import collecting, track
from aitools_viz.core.wording import rounded
from aitools_viz.graphs.chart import Axis, Chart
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.plots import thinned
from aitools_viz.labs.forest.charts import ranking_chart
from aitools_viz.labs.html.previews import cell_text

SCORED_ROWS = 2000
_LISTED = 12
_TYPICAL = 15


class Outliers:
    """A cell's surprise is how far log p(cell | rest) lies below what is usual for its column, which has no unit."""

    def __init__(self, model: DensityModel, rows: pd.DataFrame) -> None:
        rows = rows.iloc[thinned(len(rows), SCORED_ROWS)]
        scores = model.log_likelihood(rows)
        order = np.argsort(scores, kind="stable")
        self.median = float(np.median(scores))
        self.rows, self.scores = rows.iloc[order[:_LISTED]], scores[order[:_LISTED]]
        chosen = [*order[:_LISTED], *order[len(order) // 4 :][thinned(len(order) - len(order) // 4, _TYPICAL)]]
        # Scoring the table has named its unknown labels, and each row would name its own again.
        with collecting():
            tracked = track(chosen, "Scoring cells", len(chosen))
            cells = pd.DataFrame([cell_log_probabilities(model, rows.iloc[[row]]) for row in tracked])
        self.surprises = cells.iloc[len(self.rows) :].median() - cells.iloc[: len(self.rows)]

    def cell(self, index: int, name: object, width: float = 230) -> str:
        """Its name and its value, which share about `width` pixels."""
        value = shorten(cell_text(self.rows[name].iloc[index], 4), width * 0.45)
        return f"{shorten(str(name), width - text_width(f' = {value}'), among=self.rows.columns)} = {value}"

    def culprit(self, index: int) -> str:
        surprises = self.surprises.iloc[index].dropna()
        return self.cell(index, surprises.idxmax()) if len(surprises) else ""

    def chart(self, index: int) -> Chart:
        surprises = self.surprises.iloc[index].dropna()
        names = [self.cell(index, name, 195) for name in surprises.index]
        tips = [
            f"{self.cell(index, name, 600)}\n{rounded(value)} nats less likely than usual"
            for name, value in surprises.items()
        ]
        # An impossible cell gets a bar that is longer than any other.
        longest = 1.5 * surprises[np.isfinite(surprises)].to_numpy().max(initial=1)
        return ranking_chart(names, surprises.clip(0, longest).to_numpy(), Axis("surprise, nats"), tips)
