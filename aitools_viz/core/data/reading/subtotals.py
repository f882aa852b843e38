"""The rows of sums above and between a table's records."""

import re

import numpy as np

from aitools_viz.core.data.cells import numerals
from aitools_viz.core.data.cells.column import matching
from aitools_viz.core.data.reading.footer import TOTAL
from aitools_viz.core.data.reading.grid import Grid
from aitools_viz.core.data.reading.options import Fix, advise
from aitools_viz.core.wording import counted, listing

_LABEL = rf"(?i:(?:{TOTAL})(?:[^\pL].*)?|.*[^\pL](?:{TOTAL}|ergebnis):?)"
_LABEL_COLUMNS, _TRIED_COLUMNS, _SAMPLE_ROWS = 3, 12, 20
_MOST_GROUPS = 50
"""How many subtotals a total of a higher level may span, unless it spans them all."""
_CONVINCING_SHARE, _CONVINCING_DIGITS = 0.8, 2


def without_subtotals(grid: Grid, rows: np.ndarray) -> np.ndarray:
    """Leave out the rows that say "Total" and add up a run of records next to them, if nearly all such rows do."""
    is_labelled = np.zeros(len(rows), bool)
    for position in range(min(_LABEL_COLUMNS, int(grid.reach[rows].max()))):
        encoded = grid.column(position, rows).dictionary_encode()
        # The full pattern takes far longer to compile than a small table takes to search.
        if matching(encoded.dictionary, rf"(?is:.*(?:{TOTAL}|ergebnis).*)").any():
            is_labelled |= matching(encoded.dictionary, _LABEL)[encoded.indices.to_numpy()]
    if not is_labelled[:-1].any() or (~is_labelled).sum() < 2:
        return rows
    found = np.flatnonzero(is_labelled)
    sample = rows[found[:_SAMPLE_ROWS]]
    numeric = (
        position
        for position in range(int(grid.reach[sample].max()))
        if any(re.search(r"\d", cell) for cell in grid.column(position, sample).to_pylist())
    )
    tried, agreeing = np.zeros(len(found)), np.zeros((len(found), 2 * _MOST_GROUPS + 1))
    digits = 0
    for _, position in zip(range(_TRIED_COLUMNS), numeric, strict=False):
        is_tried, agrees = max((_compare(grid, rows, found, position, mark) for mark in ".,"), key=lambda c: c[1].sum())
        tried += is_tried
        agreeing += agrees
        # Small counts add up by chance, so it is the agreeing digits after each first one that convince.
        matched = grid.column(position, sample).filter(agrees[:_SAMPLE_ROWS].any(axis=1)).to_pylist()
        digits += sum(sum(map(str.isdigit, cell)) - 1 for cell in matched)
    is_sum = 2 * agreeing.max(axis=1) >= np.maximum(tried, 1)
    if is_sum.mean() < _CONVINCING_SHARE or digits < _CONVINCING_DIGITS:
        return rows
    advise(
        f"Left out {counted(is_sum.sum(), 'row')} of sums, from {grid.place(rows[found[is_sum][0]])} on "
        f"({listing([cell for cell in grid.row(rows[found[is_sum][0]]) if cell], 3)}).",
        Fix("Keep them as records", {"skip_footer": 0}),
    )
    return np.delete(rows, found[is_sum])


def _compare(
    grid: Grid, rows: np.ndarray, found: np.ndarray, position: int, mark: str
) -> tuple[np.ndarray, np.ndarray]:
    """Which labelled rows have a number here, and by run of records whether that is its sum."""
    encoded = grid.column(position, rows).dictionary_encode()
    values = numerals.floats(encoded.dictionary, mark)[encoded.indices.to_numpy()]
    values[~(np.abs(values) < 1e300)] = np.nan
    totals, terms = values[found, None], np.nan_to_num(values)
    terms[found] = 0
    # A run reaches from a labelled row to another, or to an end of the table. The middle one is the whole table.
    own = np.arange(1, len(found) + 1)[:, None]
    other = np.clip(own + np.arange(-_MOST_GROUPS, _MOST_GROUPS + 1), 0, len(found) + 1)

    def over_runs(cells: np.ndarray) -> np.ndarray:
        running = np.cumsum(cells)
        ends = np.r_[0, running[found], running[-1]]
        sums = (ends[own] - ends[other]) * np.sign(own - other)
        sums[:, _MOST_GROUPS] = running[-1]
        return sums

    # The terms may have been rounded after they were added.
    places = next((k for k in range(9) if np.allclose(terms.round(k), terms, rtol=1e-12, atol=0)), 9)
    slack = 10.0**-places * np.sqrt(over_runs(terms != 0)) / 2 * (places > 0) + 1e-9 * np.abs(totals)
    is_tried = ~np.isnan(totals) & (totals != 0)
    return is_tried[:, 0], is_tried & (np.abs(over_runs(terms) - totals) <= slack)
