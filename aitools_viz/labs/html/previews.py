"""A table's first rows, and the reader's doubts about its file, for the Data page and the tab "Use it"."""

import re
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from aitools_viz.core.data.reading.options import Notice
from aitools_viz.core.wording import counted, rounded, time_text
from aitools_viz.labs.html.markup import blank, button, clipped, join, table, tag
from aitools_viz.labs.html.wording import in_page_words

PREVIEW_ROWS = 30
PREVIEW_COLUMNS = 40


def row_numbers(rows: pd.DataFrame) -> np.ndarray:
    """What every page calls these rows: their places in the whole table, from 1."""
    return rows.index.to_numpy() + 1


def preview(
    rows: pd.DataFrame,
    lit: Collection[Hashable] = (),
    muted: Collection[Hashable] = (),
    new: pd.DataFrame | None = None,
    computed: Collection[Hashable] = (),
) -> Markup:
    """The names in `lit` stand out, as do the cells that are true in `new`. The columns in `muted` are greyed.

    Those in `computed` show three decimals.
    """
    part = rows.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    header, columns = [join("Row")], [[tag("span.muted", f"{row:,}") for row in row_numbers(part)]]
    for name, column in part.items():
        cells = [_cell(value, name in computed) for value in column.tolist()]
        if new is not None:
            cells = [tag("mark", cell) if is_new else cell for cell, is_new in zip(cells, new[name], strict=False)]
        title = clipped(name, 200, rows.columns)
        header.append(tag("mark", title) if name in lit else title)
        columns.append([tag("span.left-out", cell) for cell in cells] if name in muted else cells)
    numbers = [0, *(j for j, dtype in enumerate(part.dtypes, start=1) if dtype.kind in "iuf")]
    rest = [
        counted(whole - shown, f"more {noun}")
        for whole, shown, noun in zip(rows.shape, part.shape, ("row", "column"), strict=True)
        if whole > shown
    ]
    cells_table = table(header, zip(*columns, strict=True), numbers=numbers, style="nowrap.roomy")
    return join(cells_table, blank("And ", " and ".join(rest), ".") if rest else None)


def _cell(value: Any, is_computed: bool) -> Markup:
    if pd.isna(value):
        return tag("span.hole", title="missing", role="img")
    return join(f"{value:.3f}") if is_computed and isinstance(value, float) else clipped(cell_text(value), 200)


def cell_text(value: Any, digits: int = 6) -> str:
    """A number as it was typed, or to `digits` if it was computed, and a time to the second.

    >>> cell_text(2435290.17), cell_text(1 / 3), cell_text(pd.Timestamp("2024-01-31"))
    ('2435290.17', '0.333333', '2024-01-31')
    """
    if pd.isna(value):
        return "missing"
    if isinstance(value, float):
        return typed if len(typed := f"{value:.15g}") <= 12 or value.is_integer() else rounded(value, digits)
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return time_text(re.sub(r"\.\d+", "", str(value)))
    return str(value)


def doubt(message: str, action: str = "", style: str = "") -> Markup:
    """A message, with a button for each fix if it is a Notice. The button calls `action` with the fix's options."""
    notice = message if isinstance(message, Notice) else Notice(message)
    fixes = [button(fix.label, action, fix.options) for fix in notice.fixes]
    return tag(f"div.doubt.{style}", tag("div", in_page_words(notice.doubt)), tag("div.row", fixes) if fixes else None)
