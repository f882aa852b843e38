"""A table that was read without its model, read again as the model's own table was."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from aitools_viz.core.data.cells import numerals
from aitools_viz.core.data.cells.column import Column
from aitools_viz.core.data.notation import MOST_GUESSED, Notation, Notations, attach, notations_in
from aitools_viz.core.data.reading.columns import parse_columns
from aitools_viz.core.data.reading.options import Options
from aitools_viz.core.reporting import collecting, notify
from aitools_viz.core.wording import listing

_NOTHING = Notation()
_VALUES = ("numbers", "dates")


def reread(table: pd.DataFrame, learned: Notations) -> pd.DataFrame:
    """`table` with the decimal marks, dates and words for a hole of `learned`, where it left those open."""
    if not learned:
        return table
    own, changed = notations_in(table), {}
    for name, dtype in zip(table.columns.tolist(), table.dtypes.tolist(), strict=True):
        theirs, ours = own.get(name, _NOTHING), learned.get(name, _NOTHING)
        may_be_values = dtype.kind == "O" and ours.kind in _VALUES
        # Most columns need no look at their cells, which keeps a wide table quick.
        if not (may_be_values or ours.missing or ours.unit or theirs.guessed):
            continue
        if (new := _reread(column := table[name], theirs, ours)) is not column:
            changed[name] = new
    if not changed:
        return table
    notify(f"Read {listing(changed)} as in the file that the model learned from.")
    table = table.copy(deep=False)
    for name, column in changed.items():
        table[name] = column
    attach(table, {name: learned[name] if name in changed else notation for name, notation in own.items()})
    return table


def _reread(column: pd.Series, own: Notation, learned: Notation) -> pd.Series:
    if own.unit and learned.unit and own.unit.lower() != learned.unit.lower():
        raise ValueError(
            f"Column {column.name!r} is in {own.unit}, but the model learned it in {learned.unit}. Convert it."
        )
    if own.guessed and learned.decimal not in ("", own.decimal) and column.dtype.kind in "iuf":
        column = _with_other_mark(column, own, learned.decimal)
    if (is_hole := learned.finds_holes(column)).any():
        column = column.mask(is_hole)
    is_text = column.dtype.kind == "O" and learned.kind in _VALUES and types.infer_dtype(column) == "string"
    return _parsed(column, learned) if is_text else column


def _with_other_mark(column: pd.Series, own: Notation, mark: str) -> pd.Series:
    read, meant = (numerals.floats(pa.array(own.guessed), one) for one in (own.decimal, mark))
    values = dict(zip(read.tolist(), meant.tolist(), strict=True))
    if len(own.guessed) >= MOST_GUESSED or len(values) < len(np.unique(meant)):
        raise ValueError(
            f"Column {column.name!r} was read with another decimal mark than the model's table. "
            f"Read its file with decimal={mark!r}."
        )
    return column.map(values).fillna(column) if column.isin(values).any() else column


def _parsed(column: pd.Series, learned: Notation) -> pd.Series:
    """Text that is not wholly numbers or dates stays, for the variable to refuse by its cell or to take as labels."""
    if not (is_seen := column.notna().to_numpy()).any():
        return column
    cells = pa.array(column.astype(object).where(is_seen, "").tolist(), pa.string())
    with collecting():
        table, _ = parse_columns([Column.of("", cells, lambda row: f"row {row + 1}")], ",", Options(), {"": learned})
    parsed = table[""].set_axis(column.index).rename(column.name)
    is_whole = parsed.dtype.kind != "O" and parsed.count() == is_seen.sum()
    return parsed if is_whole else column
