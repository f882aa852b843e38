"""From the user's table to encoded rows, and from the values for its holes back to a table like theirs."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.data.filling import with_holes_filled
from aitools_viz.core.data.frames import like, to_pandas
from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.filling.ordering import in_order
from aitools_viz.core.filling.terms import Terms
from aitools_viz.core.reporting import notify
from aitools_viz.core.wording import listing


def learned_rows(data: Any, categorical: Iterable[Hashable] | None) -> tuple[Schema, np.ndarray]:
    table = as_table(data)
    if table.shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required. Add a column.")
    if len(table) == 0:
        raise ValueError("The table has no rows. Give at least one.")
    schema = Schema.to_learn(table, categorical)
    schema.notify_of_empty_columns()
    return schema, schema.encode(table)


def holed_positions(schema: Schema, table: pd.DataFrame) -> list[int]:
    """The variables that have holes in a table with their names. Any other column's holes are reported."""
    holed = set(table.columns[table.isna().any()])
    if staying := [name for name in table.columns if name in holed and name not in schema.names]:
        notify(f"Nothing was learned of {listing(staying)}, so the holes there stay.")
    return [j for j, name in enumerate(schema.names) if name in holed]


def with_fills(data: Any, table: pd.DataFrame, terms: Terms, rows: np.ndarray, fills: Mapping[int, np.ndarray]) -> Any:
    """A copy of `data` with its holes filled. `table` is it with the variables' names, and `rows` that encoded.

    `fills` has a value for each NaN of a variable, among which are labels that it does not know. Those stay.
    """
    result, schema = table.copy(), terms.schema
    for j, values in in_order(schema, terms.orders, rows, fills).items():
        variable, is_hole = schema[j], table[schema[j].name].isna().to_numpy()
        own = variable.decode(values[is_hole[np.isnan(rows[:, j])]])
        result[variable.name] = with_holes_filled(table[variable.name], is_hole, own)
    if isinstance(frame := to_pandas(data), pd.DataFrame):
        return like(data, result.set_axis(frame.columns, axis="columns"))
    if isinstance(data, np.ndarray) and data.dtype.kind in "fO":
        return result.to_numpy(data.dtype, copy=True)
    return result.infer_objects().to_numpy(copy=True)
