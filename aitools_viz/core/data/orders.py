"""Pairs of columns of which one is at most the other in every row, such as a start and an end."""

from collections.abc import Iterator

import numpy as np

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable, Variable

_FIRST_ROWS, _FEWEST_ROWS = 64, 5


def amounts_of(schema: Schema, rows: np.ndarray) -> np.ndarray:
    """Columns by rows, without what is particular to one column's coding."""
    return np.array([_amounts(variable, codes) for variable, codes in zip(schema, rows.T, strict=True)])


def obeyed(schema: Schema, amounts: np.ndarray, doubted: np.ndarray) -> Iterator[tuple[int, int]]:
    """The positions a and b with a ≤ b throughout `amounts`, unless the ranges in `doubted` lie apart in any case.

    >>> amounts = np.array([[1.0, 2, 3, 4, 5], [2, 2, 4, 9, 5]])
    >>> list(obeyed(Schema((ContinuousVariable("start"), ContinuousVariable("end"))), amounts, amounts))
    [(0, 1)]
    """
    kinds = np.array([_kind(variable) for variable in schema])
    lowest, highest = np.fmin.reduce(doubted, axis=1), np.fmax.reduce(doubted, axis=1)
    for a in np.flatnonzero(kinds != "").tolist():
        # A few rows rule out most pairs.
        may_hold = ~(amounts[a, :_FIRST_ROWS] > amounts[:, :_FIRST_ROWS]).any(axis=1)
        for b in np.flatnonzero(may_hold & (kinds == kinds[a]) & (highest[a] > lowest)).tolist():
            if a != b and not (amounts[a] > amounts[b]).any() and (amounts[a] <= amounts[b]).sum() >= _FEWEST_ROWS:
                yield a, b


def _kind(variable: Variable) -> str:
    """Only columns of one kind can be compared. For a pair of 0 and 1, a ≤ b says that a implies b."""
    if not isinstance(variable, ContinuousVariable):
        return "flag" if variable.labels == (0, 1) else ""
    if variable.is_date:
        return "zoned date" if "," in variable.dtype else "date"
    return variable.calendar or ("duration" if variable.is_time else "number")


def _amounts(variable: Variable, codes: np.ndarray) -> np.ndarray:
    """Undo what is particular to one column's coding."""
    if not isinstance(variable, ContinuousVariable):
        return np.where(codes < 0, np.nan, codes)
    if variable.is_date and "," in variable.dtype:
        return ContinuousVariable(variable.name, dtype="datetime64[us, UTC]").encode(variable.decode(codes))
    return codes + variable.origin
