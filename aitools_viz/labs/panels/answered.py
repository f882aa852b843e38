"""What "Use it" shows of a table: a few words, and its first rows with the model's answers."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from markupsafe import Markup

from aitools_viz.core.questions.applying import Model, answers, filled, is_number, matched, odd_cells, variables_of
from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.questions.distributions import numeric_source
from aitools_viz.core.wording import counted, rounded
from aitools_viz.labs.html.markup import bold, join, note, tag
from aitools_viz.labs.html.previews import PREVIEW_ROWS, preview
from aitools_viz.labs.panels.oddities import ODD

_TRIED_ROWS = 1000
"""The tab follows every step of the model, so only a download works through a larger table."""


def predicted_view(model: Model, rows: pd.DataFrame, target: Hashable | None) -> tuple[Markup, Markup]:
    """What is new must be in sight: the prediction, the truth, the probabilities or the interval, and then the rest."""
    first, schema = rows.iloc[:_TRIED_ROWS], variables_of(model)
    added = answers(model, first, target)
    story = _merit(model, first, added, target, _where(first, rows))
    added = added.rename(
        columns=lambda name: name.replace(f"P({target} = ", "P(", 1).replace(f"{target} at ", "at ", 1)
    )
    added = added.apply(_to_its_spread) if is_number(variable := schema[schema.position(target)]) else added
    is_truth = first.columns == target
    parts = [added.iloc[:, :1], first.loc[:, is_truth], added.iloc[:, 1:], first.loc[:, ~is_truth]]
    shares = () if is_number(variable) else added.columns[1:]
    return story, preview(pd.concat(parts, axis="columns"), lit=added.columns, computed=shares)


def _to_its_spread(column: pd.Series) -> pd.Series:
    """Without the digits that lie below a thousandth of what the rows differ by, or for times a hundredth.

    >>> _to_its_spread(pd.Series([218.762, 85.6143])).tolist()
    [218.8, 85.6]
    """
    if column.dtype.kind not in "fMm" or column.nunique() < 2:
        return column
    span = column.max() - column.min()
    if column.dtype.kind == "f":
        return column.round(max(3 - int(np.floor(np.log10(span))), 0))
    unit = next((own for own in ("D", "h", "min") if span >= pd.Timedelta(100, own)), "s")
    # By the clock, since a rounded time may not exist in its zone.
    return (column.dt.tz_localize(None) if column.dtype.kind == "M" else column).dt.round(unit)


def filled_view(model: DensityModel, rows: pd.DataFrame) -> tuple[Markup, Markup]:
    wanted = rows[rows.isna().any(axis="columns")]
    first = (wanted if len(wanted) else rows).iloc[:_TRIED_ROWS]
    result = filled(model, first)
    count = rows.loc[:, (first.isna() & result.notna()).any()].isna().to_numpy().sum()
    story = f"{counted(count, 'hole')} to fill. Only rows with holes are shown." if count else "No hole to fill."
    return tag("p", story), filled_preview(first, result)


def filled_preview(before: pd.DataFrame, after: pd.DataFrame) -> Markup:
    """The filled cells are marked, and the columns that have any come first."""
    is_new = before.isna() & after.notna()
    return preview(after[is_new[:PREVIEW_ROWS].any().sort_values(ascending=False, kind="stable").index], new=is_new)


def odd_view(model: DensityModel, rows: pd.DataFrame) -> tuple[Markup, Markup]:
    first = rows.iloc[:_TRIED_ROWS]
    added = odd_cells(model, first)
    score = added.columns[0]
    odd = bold(counted((added[score] >= ODD).sum(), "row has", "rows have"))
    story = tag("p", odd, f" a cell {ODD:.0f} standard deviations from what its row suggests{_where(first, rows)}.")
    shown = added.round({score: 1}).join(first).sort_values(score, ascending=False, kind="stable")
    return join(story, note("The oddest come first.")), preview(shown, lit=added.columns)


def _where(first: pd.DataFrame, rows: pd.DataFrame) -> str:
    return f" among the first {len(first):,}" * (len(rows) > len(first))


def _merit(model: Model, rows: pd.DataFrame, added: pd.DataFrame, target: Hashable | None, where: str) -> Markup:
    known, schema = matched(model, rows)[0], variables_of(model)
    variable = schema[schema.position(target)]
    has_interval = is_number(variable) and added.shape[1] > 1
    if target not in known.columns or not (has_truth := known[target].notna()).any():
        return note("The prediction is the mean, and 90% should lie within the interval.") if has_interval else join()
    truth, added = known[target][has_truth], added[has_truth]
    first, where = ("the first ", "") if where and has_truth.all() else ("", where)
    if not is_number(variable):
        is_right = variable.encode(truth) == variable.encode(added.iloc[:, 0])
        count = f"{is_right.sum():,} of {first}{len(is_right):,}{where}"
        return tag("p", bold(f"{is_right.mean():.1%}"), f" right: {count}.")
    source = numeric_source(variable)
    values, (means, *ends) = source.encode(truth), (source.encode(own) for _, own in added.items())
    error = rounded(np.sqrt(np.mean((means - values) ** 2))) + " days" * source.is_time
    story = tag("p", "RMSE ", bold(error), f", on {first}{counted(len(values), 'row')}{where}.")
    if not has_interval:
        return story
    held = np.mean((ends[0] <= values) & (values <= ends[1]))
    return join(story, tag("p", "The 90% intervals hold ", bold(f"{held:.0%}"), " of them."))
