"""Reading off a column which kind of variable it is."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.data import days, origins
from aitools_viz.core.data.notation import TARGET, Notation, notation_to_keep, notations_in
from aitools_viz.core.data.variables import (
    CategoricalVariable,
    ContinuousVariable,
    Variable,
    are_numbered,
    factorized,
    has_numbers,
    in_reading_order,
)
from aitools_viz.core.reporting import notify

_MOST_WIDE_LABELS = 1000
_MANY_COLUMNS, _CELLS_AT_ONCE, _FIRST_ROWS = 16, 250_000, 8


def infer_variable(name: Hashable, column: pd.Series, categorical: bool = False, texts: Sequence[str] = ()) -> Variable:
    """Text, boolean, `category` and 0/1 columns are categorical; other numbers, dates and durations are continuous.

    A caller that has the distinct `texts` of a column of strings spares it a second reading.
    """
    variable = (
        CategoricalVariable(name, in_reading_order(texts), str(column.dtype))
        if texts
        else _of_values(name, column, categorical)
    )
    if not column.attrs:
        return variable
    return replace(variable, is_target=_is_target(name, column.attrs), notation=notation_to_keep(column))


def infer_variables(table: pd.DataFrame, categorical: Collection[Hashable]) -> tuple[Variable, ...]:
    """`infer_variable` of each column. Flags are found together, since a table may have thousands of them."""
    names, notations, flags = table.columns.tolist(), notations_in(table), {}
    for j, labels, dtype in _flags(table):
        notation = notations.get(name := names[j], Notation())
        if name not in categorical and not notation.missing and not notation.guessed:
            flags[j] = CategoricalVariable(
                name, labels, dtype, notation=notation, is_target=_is_target(name, table.attrs)
            )
    return tuple(flags.get(j) or infer_variable(name, table[name], name in categorical) for j, name in enumerate(names))


def _is_target(name: Hashable, attrs: Any) -> bool:
    return types.is_hashable(target := attrs.get(TARGET)) and target is not None and target == name


def _flags(table: pd.DataFrame) -> Iterator[tuple[int, tuple[Any, ...], str]]:
    """Among many columns of one type, the position, labels and type of each that holds 0, 1 and else only holes."""
    by_type = defaultdict(list)
    for j, dtype in enumerate(table.dtypes.tolist()):
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            by_type[dtype].append(j)
    for dtype, own in by_type.items():
        if len(own) < _MANY_COLUMNS:
            continue
        head = table.iloc[:_FIRST_ROWS].iloc[:, own].to_numpy()
        likely = np.array(own)[((head == 0) | (head == 1) | np.isnan(head)).all(axis=0)]
        labels, name = tuple(np.array([0, 1], dtype).tolist()), str(dtype)
        for start in range(0, len(likely), step := _CELLS_AT_ONCE // (len(table) + 1) + 1):
            cells = table.iloc[:, (part := likely[start : start + step])].to_numpy()
            is_zero, is_one = cells == 0, cells == 1
            is_flag = is_zero.any(axis=0) & is_one.any(axis=0) & (is_zero | is_one | np.isnan(cells)).all(axis=0)
            yield from ((j, labels, name) for j in part[is_flag].tolist())


def _of_values(name: Hashable, column: pd.Series, categorical: bool) -> Variable:
    if wide := origins.wide_integers(column):
        return _of_wide_integers(name, column, wide, categorical)
    if column.dtype == object:
        column = column.where(column.notna(), np.nan).infer_objects()
    elif isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(column.dtype, pd.ArrowDtype) and column.dtype.type is pd.CategoricalDtype.type:
        column = column.astype(object).astype("category")
    if types.is_complex_dtype(column.dtype):
        raise ValueError(f"Complex data not supported: column {name!r}. Use its real and imaginary parts.")
    if not categorical and (dtype := _continuous_dtype(column)):
        variable = ContinuousVariable(name, dtype=dtype)
        values = variable.encode(column)
        if not len(seen := values[~np.isnan(values)]):
            return replace(variable, empty=True)
        if variable.is_time or not np.all((seen == 0) | (seen == 1)):
            return _with_calendar(variable, column, seen)
        if column.dtype.kind in "iuf":  # The quick way to its labels.
            label = float if column.dtype.kind == "f" else int
            return CategoricalVariable(name, tuple(map(label, range(int(seen.min()), int(seen.max()) + 1))), dtype)
    # Arrow's types with parameters, such as decimals, cannot be found again by their names.
    dtype = "object" if isinstance(column.dtype, pd.ArrowDtype) and "(" in str(column.dtype) else str(column.dtype)
    order = tuple(column.cat.categories.tolist()) if getattr(column.dtype, "ordered", False) else ()
    return CategoricalVariable(name, _labels(name, column), dtype, order)


def _of_wide_integers(name: Hashable, column: pd.Series, values: list[int], categorical: bool) -> Variable:
    """Those that no origin keeps apart, such as hashes beside small numbers, are labels unless they are very many."""
    origin, is_exact = (0, False) if categorical else origins.best_origin(values)
    dtype = str(column.dtype)
    if not is_exact and not categorical:
        categorical = len(values) <= max(_MOST_WIDE_LABELS, column.count() / 2)
        fate = "are taken as labels" if categorical else "count as equal where they differ only after 15 digits"
        notify(f"The whole numbers in {name!r} span more than a float can tell apart, so they {fate}.")
    if categorical:
        return CategoricalVariable(name, tuple(values), dtype)
    return ContinuousVariable(name, whole=True, dtype="int64" if dtype == "object" else dtype, origin=origin)


def _with_calendar(variable: ContinuousVariable, column: pd.Series, seen: np.ndarray) -> ContinuousVariable:
    if variable.zone is not None:
        # Summer time would shift dates that all have one time of day.
        clock = (local := replace(variable, calendar="local")).encode(column.dropna())
        if len(np.unique(np.round(clock % 1 * 86_400, 3))) == 1:
            variable, seen = local, clock
    elif not variable.is_time and days.are_digit_dates(seen):
        variable = replace(variable, calendar="digits")
    return replace(variable, whole=bool(np.all(seen == np.floor(seen))))


def _continuous_dtype(column: pd.Series) -> str | None:
    """The type that a column of numbers, dates or durations goes back to, and None for any other column."""
    content = types.infer_dtype(column.dropna()) if column.dtype == object else None
    if column.dtype.kind == "M" or content in ("date", "datetime"):
        zone = getattr(column.dropna().iloc[0], "tzinfo", None) if column.notna().any() else None
        if zone is None:
            return str(column.dtype) if isinstance(column.dtype, np.dtype) and not content else "datetime64[us]"
        with suppress(TypeError):  # not every zone has a name by which it can be found again
            return str(types.pandas_dtype(f"datetime64[us, {zone}]"))
        return "datetime64[us, UTC]"
    if column.dtype.kind == "m":
        return "timedelta64[us]"
    if column.dtype.kind in "iuf":
        return str(column.dtype)
    return "float64" if has_numbers(column) else None


def _labels(name: Hashable, column: pd.Series) -> tuple[Any, ...]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        own = tuple(column.cat.remove_unused_categories().cat.categories.tolist())
        is_alphabetical = not column.cat.ordered and are_numbered(own) and list(own) == sorted(own)
        return in_reading_order(own) if is_alphabetical else own
    return in_reading_order(
        [label.item() if isinstance(label, np.generic) else label for label in factorized(name, column)[1]]
    )
