"""Putting values in a column's holes, with the column's own type kept where that can hold them."""

from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
from pandas.api import types


def with_holes_filled(column: pd.Series, is_hole: np.ndarray, values: pd.Series) -> pd.Series:
    """`column` with `values` in its holes. A type that is too narrow for them is widened.

    >>> with_holes_filled(pd.Series([Decimal("1.50"), None]), np.array([False, True]), pd.Series([2.126])).tolist()
    [Decimal('1.50'), Decimal('2.13')]
    """
    if values.isna().all():
        return column
    cells = column.to_numpy(dtype=object, copy=True)
    cells[is_hole] = _like(cells[~is_hole], values).to_numpy(dtype=object)
    filled = pd.Series(cells, index=column.index, dtype=object)
    if isinstance(column.dtype, pd.CategoricalDtype):
        new = [label for label in values.dropna().unique() if label not in column.cat.categories]
        return filled.astype(column.cat.add_categories(new).dtype)
    inferred = filled.infer_objects()
    would_truncate = types.is_integer_dtype(column.dtype) and (inferred % 1 != 0).any()
    if not is_hole.all() and not would_truncate:
        with suppress(OverflowError, TypeError, ValueError):
            return filled.astype(column.dtype)
    return inferred


def _like(cells: np.ndarray, values: pd.Series) -> pd.Series:
    """Decimals and calendar days are objects that do not compare with floats and timestamps."""
    content = types.infer_dtype(cells)
    if content == "decimal" and values.dtype.kind in "iuf":
        places = max(0, *(-cell.as_tuple().exponent for cell in cells))
        return values.map(lambda value: Decimal(f"{value:.{places}f}"))
    if content in ("date", "datetime") and values.dtype.kind in "iuf":  # a model's dates such as 20240131
        values = pd.to_datetime(values.astype("Int64").astype("string"), format="%Y%m%d", errors="coerce")
        values = values.dt.tz_localize(getattr(cells[0], "tzinfo", None), nonexistent="shift_forward")
    return values.dt.date if content == "date" and values.dtype.kind == "M" else values
