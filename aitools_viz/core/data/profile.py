"""What the Data page shows about a table's columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.data.inference import infer_variable
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, Variable
from aitools_viz.core.wording import counted, rounded

KINDS = ("categorical", "continuous", "date")


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """`holes` is a share. `by_class[i, c]` counts the rows of class c that have the label or range `bars[i]`.

    `means[i]` is the mean of a number or date to predict in those rows, as text that is empty if they have none.
    """

    kind: str
    holes: float
    distinct: int
    bars: tuple[str, ...]
    by_class: np.ndarray
    means: tuple[str, ...] = ()

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(self.by_class.sum(axis=1).tolist())


def kind_of(column: pd.Series) -> str:
    """One of the `KINDS`: how a model takes the column."""
    return _kind(infer_variable(column.name, _finite(column)))


def profile_column(
    column: pd.Series, classes: np.ndarray | None = None, bars: int = 12, target: pd.Series | None = None
) -> ColumnProfile:
    """A histogram of at most `bars` bars, and more. `classes` has a code, 0 or more, for each row.

    >>> profile = profile_column(pd.Series(["f", "m", "f", None]))
    >>> profile.kind, profile.holes, profile.bars, profile.counts
    ('categorical', 0.25, ('f', 'm'), (2, 1))
    """
    variable = infer_variable(column.name, shown := _finite(column))
    values = variable.encode(shown)
    is_seen = ~np.isnan(values)
    if isinstance(variable, ContinuousVariable):
        texts, places = _range_bars(variable, values[is_seen], bars)
    else:
        texts, places = _label_bars(variable, values[is_seen].astype(int), bars)
    classes = np.zeros(len(column), int) if classes is None else classes
    width = classes.max(initial=0) + 1
    by_class = np.bincount(places * width + classes[is_seen], minlength=len(texts) * width).reshape(-1, width)
    holes = float(column.isna().mean()) if len(column) else 0.0
    means = () if target is None else _means(target, is_seen, places, len(texts))
    return ColumnProfile(_kind(variable), holes, column.nunique(), tuple(texts), by_class, means)


def _means(target: pd.Series, is_seen: np.ndarray, places: np.ndarray, bars: int) -> tuple[str, ...]:
    variable = infer_variable(target.name, target)
    values = variable.encode(target) if isinstance(variable, ContinuousVariable) else target.to_numpy(float)
    means, span = pd.Series(values[is_seen]).groupby(places).mean(), np.nanmax(values) - np.nanmin(values)

    def text(mean: float) -> str:
        if not isinstance(variable, ContinuousVariable) or not variable.is_coded:
            return rounded(mean)
        return variable.text(round(mean) if span > 5 else mean)

    return tuple("" if np.isnan(mean) else text(mean) for mean in means.reindex(range(bars)))


def _finite(column: pd.Series) -> pd.Series:
    # An infinite value has no bar, but must not keep the page from showing its column.
    return column.mask(np.isinf(column).fillna(False)) if types.is_float_dtype(column.dtype) else column


def _kind(variable: Variable) -> str:
    return "categorical" if isinstance(variable, CategoricalVariable) else "date" if variable.is_date else "continuous"


def _label_bars(variable: CategoricalVariable, codes: np.ndarray, bars: int) -> tuple[list[str], np.ndarray]:
    """The bars' texts, and the bar of each value."""
    if variable.size <= bars:
        return [variable.text(code) for code in range(variable.size)], codes
    order = np.argsort(-np.bincount(codes, minlength=variable.size), kind="stable")
    texts = [*map(variable.text, order[: bars - 1]), counted(variable.size - bars + 1, "other")]
    return texts, np.minimum(np.argsort(order), bars - 1)[codes]


def _range_bars(variable: ContinuousVariable, values: np.ndarray, bars: int) -> tuple[list[str], np.ndarray]:
    if not len(values) or (low := values.min()) == (high := values.max()):
        return [variable.text(value) for value in values[:1]], np.zeros(len(values), int)
    if variable.whole and max(-low, high) < 2**52:
        # Every bar spans equally many whole numbers, or the histogram would show a comb that is not in the data.
        step = (high - low) // bars + 1
        places = ((values - low) // step).astype(int)
        starts = low + step * np.arange(places.max() + 1)
        ends = [(variable.text(start), variable.text(min(start + step - 1, high))) for start in starts]
    else:
        edges = np.linspace(low, high, bars + 1)
        places = np.searchsorted(edges[1:-1], values, side="right")
        digits = int(np.ceil(np.log10(max(-low, high) / (high - low) * bars))) + 1
        texts = [variable.text(edge) if variable.is_time else rounded(edge, max(digits, 3)) for edge in edges]
        ends = [(texts[bar], texts[bar + 1]) for bar in range(bars)]
    return [a if a == b else f"{a} to {b}" for a, b in ends], places
