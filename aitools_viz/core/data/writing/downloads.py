"""A DataFrame as a file to download. Text stays text: no name or label becomes a formula or a LaTeX command."""

import datetime
import io
import math
import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

import pandas as pd
from pandas.api import types

from aitools_viz.core.data.cells.formulas import guarded, report_guarded
from aitools_viz.core.data.writing.latex import OTHER_LETTERS, latex_text, report_letters
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import counted

_CELLS_A_CHUNK = 50_000
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_575, 16_384, 32_767
_LATEX_ROW_LENGTH = 600
_LONG_WORD = re.compile(r"[^\s,)]{10,}")


def to_csv(table: pd.DataFrame, separator: str = ",") -> bytes:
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
        chunk.to_csv(file, sep=separator, index=False, header=False if number else header, lineterminator="\r\n")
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


def to_latex(
    table: pd.DataFrame, decimals: int = 5, *, numbers: Collection[Hashable] = (), notes: Sequence[str] = ()
) -> str:
    r"""A table that keeps to the line's width and runs on over pages, to compile or to `\input`. It needs no package.

    A column of fractions has the same number of decimals throughout. `numbers` are columns of text that are set as
    numbers are, flush right and unbroken. Each of the `notes` is a paragraph under the table.

    >>> to_latex(pd.DataFrame({"a_1": ["50%"], "kl": [0.024321]})).splitlines()[-4]
    '50\\% & 0.02432 \\cr'
    """
    is_number = [dtype.kind in "iuf" or name in numbers for name, dtype in table.dtypes.items()]
    # No row may be taller than a page.
    longest = _LATEX_ROW_LENGTH // (is_number.count(False) or 1)

    def plain(value: Any) -> str:
        if types.is_scalar(value) and pd.isna(value):
            return ""
        if types.is_float(value) or types.is_integer(value):
            text = f"{value:z.{decimals}f}" if types.is_float(value) else str(value)
            return text.replace("inf", "∞").replace("-", "−")
        return text if len(text := str(value)) <= longest else text[:longest] + "…"

    lines = [list(map(plain, row)) for row in [table.columns, *table.itertuples(index=False)]]
    lengths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    header, *rows = (
        " & ".join(_latex_text(text, not is_whole) for text, is_whole in zip(line, is_number, strict=True)) + r" \cr"
        for line in lines
    )
    rule = r"\noalign{\hrule}"
    document = "\n".join([
        r"% Compile this file, or \input it into a document. It needs no package.",
        r"\expandafter\ifx\csname @nodocument\endcsname\relax \def\aftertable{}\else",
        r"  \documentclass{article}\def\aftertable{\end{document}}\begin{document}\fi",
        r"\par\begingroup\footnotesize\raggedright\offinterlineskip",
        OTHER_LETTERS,
        # A line may end after a set, or less gladly after a comma.
        r"\catcode41=\active \def){\char41\allowbreak}\catcode44=\active \def,{\char44\penalty200\relax}",
        # Unlike a tabular, TeX's own alignment breaks between pages.
        r"\halign{" + "&\n  ".join(_latex_columns(lengths, is_number)) + r"\cr",
        rule, header, rule, *rows, rule + r"}\normalbaselines",
        *(rf"\smallskip {_latex_text(note, True)}\par" for note in notes),
        r"\endgroup",
        r"\aftertable",
    ])  # fmt: skip
    report_letters(document)
    return document


def _latex_columns(lengths: list[int], is_number: list[bool]) -> Iterator[str]:
    """Numbers take the width that they need, and texts share the rest of the line."""
    taken = 0.8 * len(lengths) + sum(0.5 * n + 0.6 for n, own in zip(lengths, is_number, strict=True) if own)
    weights = [0 if own else math.sqrt(n + 30) for n, own in zip(lengths, is_number, strict=True)]
    for weight in weights:
        width = rf"{math.floor(1000 * weight / (sum(weights) or 1)) / 1000}\dimexpr\linewidth-{taken:.1f}em\relax"
        cell = rf"\vtop{{\hsize={width}\normalbaselines\strut#\strut}}" if weight else r"\hfil\strut#"
        yield rf"\kern.4em{cell}\kern.4em"


def _latex_text(text: str, wraps: bool) -> str:
    """If it `wraps`, a line may end inside a long word."""
    parts = _LONG_WORD.sub(_with_breaks, text.replace("\0", " ")).split("\0") if wraps else [text]
    return r"\penalty900{}".join(map(latex_text, parts))


def _with_breaks(word: re.Match[str]) -> str:
    """A null character after each underscore or slash, and after each few characters without one."""
    return "\0".join(re.findall(r"[^_/]{0,7}[_/]|[^_/]{1,4}", word[0]))


def _clock(duration: datetime.timedelta) -> str:
    return str(duration).removeprefix("0 days ")


def _chunks(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    size = _CELLS_A_CHUNK // max(table.shape[1], 1) + 1
    starts = range(0, max(len(table), 1), size)
    return (table.iloc[start : start + size] for start in track(starts, "Writing rows", len(starts)))
