"""Recognising a table of frequencies: a row for each combination of labels, and a column that says how many had it."""

import math
import re
from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.reporting import notify
from aitools_viz.core.wording import counted

_UNITS = (
    "cases|records|rows|obs|observations|occurrences|people|persons|individuals|subjects|patients|respondents|"
    "responses|participants|passengers|students|households"
)
_COUNT_NAME = re.compile(
    rf"(?:(?:row|record|cell|case|total|abs|absolute|observed) )?(?:counts?|cnt|freqs?|frequency|frequencies)"
    rf"|(?:(?:n|no|nr|num|number|count|total)(?: of)? ?)?(?:{_UNITS})|n|number|tally|fweight"
    "|anzahl|häufigkeit|aantal|frequentie|effectifs?|fréquence|frecuencia|recuento|frequenza|frequência|četnost|počet"
)
_MOST_CODES = 20
"""A numeric column with more values is a measurement, which a table of frequencies would have grouped."""
_TELLING_REPEATS = 3
"""If records would repeat this often, it is no accident that no row does."""


def counts_column(table: pd.DataFrame, variables: Collection[Hashable] = ()) -> tuple[Hashable, bool] | None:
    """The column that may count each row's records, and whether it clearly does. `variables` are known not to.

    It clearly does if both its name and the shape of the table say so. The shape alone is also that of a designed
    experiment, and the name alone may be that of an ordinary variable.

    >>> counts_column(pd.DataFrame({"a": list("xxyy"), "b": list("uvuv"), "Freq": [8, 4, 2, 2]}))
    ('Freq', True)
    """
    if min(table.shape) < 2:
        return None
    named = [
        name for name in table.columns if _COUNT_NAME.fullmatch(" ".join(re.findall(r"[^\W_]+", str(name).lower())))
    ]
    for name in named or table.columns[-1:].tolist():
        if name in variables or not _holds_counts(table[name]):
            continue
        others = [column for other, column in table.items() if other != name]
        if any(map(_is_measured, others)) or (codes := _codes_of(others)) is None:
            continue
        is_crossed = _is_crossed(codes)
        if named or (is_crossed and len(others) > 1 and table[name].nunique() > _MOST_CODES):
            return name, bool(named) and is_crossed
    return None


def recognised_counts(table: pd.DataFrame, variables: Collection[Hashable]) -> Hashable | None:
    """The column of counts, if there clearly is one. Says what was found."""
    if (found := counts_column(table, variables)) is None:
        return None
    name, is_clear = found
    if not is_clear:
        notify(
            f"No row repeats apart from {name!r}, which stays a variable. If it counts records, use counts={name!r}."
        )
        return None
    notify(
        f"This is read as a table of frequencies: {name!r} counts {counted(table[name].sum(), 'record')} in "
        f"{counted(len(table), 'row')}. counts=False makes it a variable."
    )
    return name


def _holds_counts(column: pd.Series) -> bool:
    if not types.is_any_real_numeric_dtype(column.dtype) or column.hasnans:
        return False
    numbers = column.to_numpy(np.float64)
    return bool(np.isfinite(numbers).all() and numbers.min() >= 0 and numbers.max() > 1 and not (numbers % 1).any())


def _is_measured(column: pd.Series) -> bool:
    return column.dtype.kind in "iufMm" and column.nunique() > _MOST_CODES


def _codes_of(columns: list[pd.Series]) -> np.ndarray | None:
    """The columns' codes, if no row repeats."""
    try:
        codes = np.column_stack([pd.factorize(column, use_na_sentinel=False)[0] for column in columns])
    except TypeError:  # a cell that is no label, which the schema refuses by name
        return None
    return None if pd.DataFrame(codes).duplicated().any() else codes


def _is_crossed(codes: np.ndarray) -> bool:
    """Whether the rows are distinct by design: they fill half of the grid, or records would have repeated."""
    rows, tallies = len(codes), [np.bincount(column) for column in codes.T]
    if len(tallies) > 1 and max(map(len, tallies)) == rows > 2:
        return False
    repeats = rows * (rows - 1) / 2 * math.prod(float(own @ own) / rows**2 for own in tallies)
    return 2 * rows >= math.prod(map(len, tallies)) or repeats >= _TELLING_REPEATS
