"""What a generative forest does about missing cells: how well it still classifies, and how it fills them."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from aitools_viz.core.generative.forest import GenerativeForest
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.prediction import mean_predictions
from aitools_viz.graphs.plots import thinned
from aitools_viz.labs.html.markup import clipped, table, tag
from aitools_viz.labs.html.previews import cell_text
from aitools_viz.labs.panels.rows import Rows

SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
_METHODS = ("generative forest", "plain forest, both ways", "mean or mode filled in")
_TESTED_ROWS = 400
_MOST_ROWS, _MOST_COLUMNS = 40, 30


def accuracy_with_holes(model: GenerativeForest, rows: Rows) -> dict[str, list[float]]:
    """The accuracy on the test rows with each of `SHARES` of their cells hidden, by three methods."""
    fit = fit_of(model)
    training, test = rows.X[: rows.training], rows.training + thinned(len(rows.y) - rows.training, _TESTED_ROWS)
    # A small test set is used several times over, with other cells hidden each time.
    test = np.tile(test, max(_TESTED_ROWS // len(test), 1))
    usual = [
        column.mode().min() if size else column.mean()
        for (_, column), size in zip(pd.DataFrame(training).items(), fit.schema.sizes, strict=True)
    ]
    lots = np.random.default_rng(0).random((len(test), training.shape[1]))
    accuracies: dict[str, list[float]] = {name: [] for name in _METHODS}
    for share in track(SHARES, "Hiding cells", len(SHARES)):
        X = np.where(lots < share, np.nan, rows.X[test])
        answers = (
            model.predict_proba(fit.schema.decode(X)),
            mean_predictions(fit.joined, X),
            mean_predictions(fit.joined, np.where(np.isnan(X), usual, X)),
        )
        for own, shares in zip(accuracies.values(), answers, strict=True):
            own.append(float(np.mean(shares.argmax(axis=1) == rows.y[test])))
    return accuracies


def filled_table(model: GenerativeForest, rows: pd.DataFrame, truth: pd.DataFrame | None = None) -> Markup:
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
