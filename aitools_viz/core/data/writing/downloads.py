"""A DataFrame as a file to download. Text stays text: no name or label becomes a formula or a LaTeX command."""

import datetime
import io
import math
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd
from pandas.api import types

from aitools_viz.core.data.cells.formulas import guarded, report_guarded
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import counted

_CELLS_A_CHUNK = 50_000
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_575, 16_384, 32_767
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
    # After the \\ that ends a row, a bracket or a star would be read as its argument.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "}
    | {"−": "$-$", "∞": r"$\infty$", "▷": r"$\triangleright$", "≤": r"$\leq$", "≥": r"$\geq$"}
    | {"⊥": r"$\perp$"}
)


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 with the byte-order mark that Excel needs. Text that would run as a formula gets an apostrophe.

    >>> to_csv(pd.DataFrame({"change": [-1.5]})).decode("utf-8-sig").split()
    ['change', '-1.5']
    """
    changed: dict[str, None] = {}

    def guard(value: Any) -> Any:
        if not isinstance(value, str) or (text := guarded(value)) == value:
            return value
        changed[value] = None
        return text

    safe = table.set_axis(range(table.shape[1]), axis="columns")
    for position, column in list(safe.items()):
        if column.dtype.kind in "OUS":
            safe[position] = pd.Series([guard(value) for value in column.tolist()], column.index, dtype=object)
        elif column.dtype.kind == "m":
            safe[position] = column.map(_clock, na_action="ignore")
        elif column.dtype.kind == "f" and (column.isna() | ((column.abs() < 1e15) & (column == column.round()))).all():
            # A hole makes floats of whole numbers, which must not come back as 3750.0.
            safe[position] = column.astype("Int64")
    file = io.StringIO()
    header = [guard(str(name)) for name in table.columns]
    for number, chunk in enumerate(_chunks(safe)):
        chunk.to_csv(file, index=False, header=False if number else header, lineterminator="\r\n")
    report_guarded(changed)
    return file.getvalue().encode("utf-8-sig")


def to_xlsx(table: pd.DataFrame) -> bytes:
    """A workbook of one sheet. What Excel cannot hold as a number or a date is written as text.

    >>> to_xlsx(pd.DataFrame({"label": ["=1+1"]}))[:2]
    b'PK'
    """
    from xlsxwriter import Workbook

    if len(table) > _SHEET_ROWS or table.shape[1] > _SHEET_COLUMNS:
        raise ValueError(
            f"A worksheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, and this table has "
            f"{counted(len(table), 'row')} and {counted(table.shape[1], 'column')}. Download it as CSV."
        )
    file = io.BytesIO()
    workbook = Workbook(file, {"in_memory": True})
    sheet = workbook.add_worksheet()
    day, moment = (workbook.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))

    def write(row: int, column: int, value: Any) -> None:
        if types.is_bool(value):
            sheet.write_boolean(row, column, bool(value))
        elif (types.is_float(value) and math.isfinite(value)) or (types.is_integer(value) and abs(value) < 10**15):
            sheet.write_number(row, column, value)
        elif types.is_scalar(value) and pd.isna(value):
            return
        elif isinstance(value, datetime.datetime) and value.tzinfo is None and value.year > 1900:
            sheet.write_datetime(row, column, value, day if value.time() == datetime.time() else moment)
        elif isinstance(value, datetime.timedelta):
            sheet.write_string(row, column, _clock(value))
        elif len(text := str(value)) > _CELL_LENGTH:
            raise ValueError(f"Column {table.columns[column]!r} has text too long for a worksheet. Download it as CSV.")
        elif text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, unless it comes in pieces.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)

    for column, name in enumerate(table.columns):
        write(0, column, str(name))
    sheet.set_column(0, max(table.shape[1] - 1, 0), 18)
    sheet.freeze_panes(1, 0)
    rows = (values for chunk in _chunks(table) for values in chunk.itertuples(index=False, name=None))
    for row, values in enumerate(rows, start=1):
        for column, value in enumerate(values):
            write(row, column, value)
    workbook.close()
    return file.getvalue()


def to_latex(table: pd.DataFrame, decimals: int = 5) -> str:
    r"""A `tabular` that needs no package. A column of fractions has the same number of decimals throughout.

    >>> print(to_latex(pd.DataFrame({"a_1": ["50%"], "kl": [0.024321]})))
    \begin{tabular}{lr}
    \hline
    a\_1 & kl \\
    \hline
    50\% & 0.02432 \\
    \hline
    \end{tabular}
    """

    def cell(value: Any) -> str:
        if types.is_scalar(value) and pd.isna(value):
            return ""
        if types.is_float(value) or types.is_integer(value):
            text = f"{value:z.{decimals}f}" if types.is_float(value) else str(value)
            value = text.replace("inf", "∞").replace("-", "−")
        return re.sub("-(?=-)", "-{}", str(value).translate(_LATEX))

    header, *rows = (" & ".join(map(cell, row)) + r" \\" for row in [table.columns, *table.itertuples(index=False)])
    alignment = "".join("r" if dtype.kind in "iuf" else "l" for dtype in table.dtypes)
    rule = r"\hline"
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", rule, header, rule, *rows, rule, r"\end{tabular}"])


def _clock(duration: datetime.timedelta) -> str:
    return str(duration).removeprefix("0 days ")


def _chunks(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    size = _CELLS_A_CHUNK // max(table.shape[1], 1) + 1
    starts = range(0, max(len(table), 1), size)
    return (table.iloc[start : start + size] for start in track(starts, "Writing rows", len(starts)))
