"""Keeping filled cells to the rules a ≤ b of their table, so that no end comes before its start."""

from collections.abc import Mapping

import numpy as np

from aitools_viz.core.data.orders import amounts_of, obeyed
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable, Variable

Orders = tuple[tuple[int, int], ...]
_BEYOND_CHANCE = 8
"""A rule counts if independent columns would have broken it in so many rows."""


def orders_in(schema: Schema, rows: np.ndarray) -> Orders:
    """The pairs of numbers that the rows keep in order, and whose codes can be compared."""
    amounts, found = amounts_of(schema, rows), []
    for a, b in obeyed(schema, amounts, amounts):
        if schema.is_number[a] and _coding(schema[a]) == _coding(schema[b]):
            low, high = rows[rows[:, a] <= rows[:, b]][:, [a, b]].T
            if np.sort(high).searchsorted(low).sum() >= _BEYOND_CHANCE * max(len(low), 1):
                found.append((a, b))
    return tuple(found)


def _coding(variable: Variable) -> tuple[int, str] | None:
    return (variable.origin, variable.calendar) if isinstance(variable, ContinuousVariable) else None


def room_for(orders: Orders, rows: np.ndarray, j: int) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest value that the known cells leave for each hole of a column."""
    holes = np.flatnonzero(np.isnan(rows[:, j]))
    below, above = (np.array([own[k] for own in orders if own[1 - k] == j], np.int64) for k in (0, 1))
    least = np.fmax.reduce(rows[np.ix_(holes, below)], axis=1, initial=-np.inf)
    return least, np.fmin.reduce(rows[np.ix_(holes, above)], axis=1, initial=np.inf)


def in_order(
    schema: Schema, orders: Orders, rows: np.ndarray, fills: Mapping[int, np.ndarray]
) -> dict[int, np.ndarray]:
    """The values for each column's holes, moved as little as the known cells and the earlier columns' values ask."""
    found, rows = dict(fills), rows.copy() if orders else rows
    for j in sorted({own for pair in orders for own in pair}.intersection(fills)):
        variable, (least, greatest), values = schema[j], room_for(orders, rows, j), fills[j].copy()
        assert isinstance(variable, ContinuousVariable)
        # Where the known cells already break a rule, there is nothing to keep.
        moved = np.flatnonzero(((values < least) | (values > greatest)) & (least <= greatest))
        ends, is_low = values[moved].clip(least[moved], greatest[moved]), values[moved] < least[moved]
        if variable.possible is not None:
            below, above = variable.possible.around(ends)
            inside = np.where(is_low | (above == ends), above, below)
            ends = np.where(np.isfinite(inside) & (least[moved] <= inside) & (inside <= greatest[moved]), inside, ends)
        values[moved] = ends
        found[j] = rows[np.isnan(rows[:, j]), j] = values
    return found
