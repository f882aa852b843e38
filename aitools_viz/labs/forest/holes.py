"""What a generative forest does about missing cells: how well it still predicts, and how it fills them."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from aitools_viz.core.data.decoding import as_encoded
from aitools_viz.core.questions.applying import INTERVAL
from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.prediction import mean_predictions
from aitools_viz.core.wording import counted
from aitools_viz.graphs.chart import Axis
from aitools_viz.graphs.plots import thinned
from aitools_viz.graphs.tones import Tones
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.forest.charts import missing_chart, widening_chart
from aitools_viz.labs.forest.state import ForestState
from aitools_viz.labs.html.markup import blank, button, clipped, table, tag
from aitools_viz.labs.html.previews import cell_text
from aitools_viz.labs.panels.rows import rows_of

SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
_METHODS = ("generative forest", "plain forest, both ways", "mean or mode filled in")
_TESTED_ROWS = 400
_MOST_ROWS, _MOST_COLUMNS = 40, 30
_HIDDEN_SHARE = 0.15


@derived()
def missing_tiles(lab: ForestState) -> list[Tile]:
    """How well three methods predict the test rows with each of `SHARES` of their cells hidden."""
    model, rows = lab.density, rows_of(lab)
    if rows.training == len(rows.y):
        return [Tile("Missing cells", blank("This needs test rows. Set a test share on the Data page."))]
    fit, tones = fit_of(model), Tones.of(lab.fit) if lab.task == "number" else None
    training, test = rows.X[: rows.training], rows.training + thinned(len(rows.y) - rows.training, _TESTED_ROWS)
    # A small test set is used several times over, with other cells hidden each time.
    test = np.tile(test, max(_TESTED_ROWS // len(test), 1))
    usual = [
        column.mode().min() if size else column.mean()
        for (_, column), size in zip(pd.DataFrame(training).items(), fit.schema.sizes, strict=True)
    ]
    lots = np.random.default_rng(0).random((len(test), training.shape[1]))
    scores: dict[str, list[float]] = {name: [] for name in _METHODS}
    truth, intervals = rows.y[test], []
    for share in track(SHARES, "Hiding cells", len(SHARES)):
        X = np.where(lots < share, np.nan, rows.X[test])
        answers = (
            model._predictions(given := fit.schema.decode(X)),
            mean_predictions(fit.joined, X),
            mean_predictions(fit.joined, np.where(np.isnan(X), usual, X)),
        )
        for own, found in zip(scores.values(), answers, strict=True):
            own.append(np.sqrt(np.mean((found[:, 0] - truth) ** 2)) if tones else np.mean(found.argmax(1) == truth))
        if tones:
            ends = model.predict_distribution(given, lab.target_name).quantile(INTERVAL)
            low, high = as_encoded(tones.variable, ends).T
            intervals.append((np.mean(high - low), np.mean((low <= truth) & (truth <= high))))
    if tones is None:
        chart = missing_chart(SHARES, scores, Axis("accuracy", percent=True), "{:.1%}".format)
        right, count = np.mean(list(scores.values())), len(np.unique(test))
        chance = f"On {counted(count, 'row')}, chance alone is ± {np.sqrt(right * (1 - right) / count):.1%}."
        return [Tile("Missing cells", chart, tag("span.muted", chance))]
    widths, held = np.array(intervals).T
    return [
        Tile("Missing cells", missing_chart(SHARES, scores, Axis("RMSE"), tones.spread), shows_title=False),
        Tile("90% intervals, and what they hold", widening_chart(SHARES, widths, held, tones)),
    ]


@derived()
def filled_tiles(lab: ForestState) -> list[Tile]:
    assert lab.data is not None
    whole = lab.data.table
    if len(incomplete := whole[whole.isna().any(axis="columns")]):
        title = f"{counted(len(incomplete), 'row has', 'rows have')} holes, filled with conditional means and modes"
        download = button("Download all", "download", "The table filled in")
        return [Tile(title, _filled_table(lab.density, incomplete), download)]
    truth = (lab.data.test if len(lab.data.test) else whole).head(100).sort_index()
    hidden = truth.mask(np.random.default_rng(0).random(truth.shape) < _HIDDEN_SHARE)
    title = f"No holes here, so {_HIDDEN_SHARE:.0%} of the test cells are hidden and filled in, with the truth in grey"
    return [Tile(title, _filled_table(lab.density, hidden, truth))]


def _filled_table(model: DensityModel, rows: pd.DataFrame, truth: pd.DataFrame | None = None) -> Markup:
    """The first rows with their holes filled and marked. With `truth`, each mark is followed by the true value."""
    rows = rows.head(_MOST_ROWS)
    holes, filled = rows.isna(), model.impute(rows)
    names = rows.columns if rows.shape[1] <= _MOST_COLUMNS else holes.sum().nlargest(_MOST_COLUMNS).index

    def cell(label: object, name: object) -> object:
        text = clipped(cell_text(filled.at[label, name], 4), 130)
        if not holes.at[label, name]:
            return text
        return [
            tag("mark", text),
            None if truth is None else tag("span.muted", " ", cell_text(truth.at[label, name], 4)),
        ]

    lines = [[number + 1, *(cell(number, name) for name in names)] for number in rows.index]
    return table(["Row", *(clipped(name, 130, names) for name in names)], lines, style="nowrap")
