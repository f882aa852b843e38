"""A table's first rows, and the reader's doubts about its file, for the Data page and the tab "Use it"."""

from collections.abc import Collection, Hashable
from typing import Any

import pandas as pd
from markupsafe import Markup

from aitools_viz.core.data.options import Notice
from aitools_viz.core.wording import counted
from aitools_viz.labs.markup import blank, button, clipped, join, table, tag

PREVIEW_ROWS = 30
PREVIEW_COLUMNS = 40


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
    header, columns = [], []
    for name, column in part.items():
        cells = [_cell(value, name in computed) for value in column.tolist()]
        if new is not None:
            cells = [tag("mark", cell) if is_new else cell for cell, is_new in zip(cells, new[name], strict=False)]
        header.append(tag("mark", clipped(name, 200)) if name in lit else clipped(name, 200))
        columns.append([tag("span.left-out", cell) for cell in cells] if name in muted else cells)
    numbers = [j for j, dtype in enumerate(part.dtypes) if dtype.kind in "iuf"]
    rest = [
        counted(whole - shown, f"more {noun}")
        for whole, shown, noun in zip(rows.shape, part.shape, ("row", "column"), strict=True)
        if whole > shown
    ]
    cells_table = table(header, zip(*columns, strict=True), numbers=numbers, style="nowrap.roomy")
    return join(cells_table, blank("And ", " and ".join(rest), ".") if rest else None)


def _cell(value: Any, is_computed: bool) -> Markup:
    if pd.isna(value):
        return tag("span.hole", title="missing")
    if isinstance(value, float):
        return join(f"{value:.3f}" if is_computed else f"{value:.{15 if value.is_integer() else 6}g}")
    return clipped(str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else value, 200)


def doubt(message: str, action: str = "", style: str = "") -> Markup:
    """A message, with a button for each fix if it is a Notice. The button calls `action` with the fix's options."""
    notice = message if isinstance(message, Notice) else Notice(message)
    fixes = [button(fix.label, action, fix.options) for fix in notice.fixes]
    return tag(f"div.doubt.{style}", tag("div", notice.doubt), tag("div.row", fixes) if fixes else None)
