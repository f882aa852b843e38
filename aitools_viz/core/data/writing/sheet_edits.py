"""Changing and adding cells in an xlsx file, so that its other cells, formats, formulas and sheets stay as they are."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from xml.sax.saxutils import escape

import pandas as pd
from pandas.api import types

from aitools_viz.core.data.cells.dates import SERIAL_ZERO
from aitools_viz.core.data.reading import xlsx
from aitools_viz.core.data.reading.files import TableFile
from aitools_viz.core.data.writing.spelling import Spelled
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.wording import counted

_SHEET_COLUMNS = 16_384
_DAY = pd.Timedelta(days=1)


def edit_sheet(
    file: TableFile, changed: Mapping[int, Mapping[int, Spelled]], added: Mapping[int, Sequence[Spelled]]
) -> bytes:
    """`changed` has new cells by the grid's row and position, and `added` those that go after a row's last."""
    assert file.layout is not None and file.sheet is not None
    layout, columns, package = file.layout, file.sheet.columns, xlsx.Package(file.content)
    xml = package.read(path := package.sheet_paths[file.sheet.name])
    rows, lines = dict(_rows(xml)), layout.grid.lines
    zero = pd.Timestamp("1904-01-01") if package.has_flag(b"date1904") else SERIAL_ZERO
    beyond = columns[max(layout.positions.values())] + 1
    if beyond + len(next(iter(added.values()), ())) > _SHEET_COLUMNS:
        raise ValueError(
            f"A worksheet holds {_SHEET_COLUMNS:,} columns, too few for the answers. Download them as CSV."
        )

    @cache
    def cells_of(row: int) -> dict[int, bytes]:
        return dict(_cells(xlsx.ROW.match(xml, rows[lines[row]])))

    pieces, done, formulas = [], 0, 0
    edited = sorted({*changed, *added})
    for row in track(edited, "Writing rows", len(edited)):
        element = xlsx.ROW.match(xml, rows[lines[row]])
        assert element is not None
        prefix, cells = element[0][1 : element[0].index(b"row")], dict(_cells(element))
        for position, new in changed.get(row, {}).items():
            own = cells.get(column := columns[position], b"")
            if xlsx.FORMULA.search(own):
                formulas += 1
            else:
                model = b"" if new.model is None else cells_of(layout.rows[new.model]).get(column, b"")
                cells[column] = _cell(new, own, model, prefix, zero)
        for column, new in enumerate(added.get(row, ()), start=beyond):
            beside = cells.get(beyond - 1, b"") if row == layout.header else b""
            cells[column] = _cell(new, beside, b"", prefix, zero)
        attributes = re.sub(rb"""\sspans=["'][^"']*["']""", b"", element["attributes"])
        body = b"".join(_placed(cells[column], column, lines[row]) for column in sorted(cells))
        pieces += [xml[done : element.start()], b"<%brow%b>%b</%brow>" % (prefix, attributes, body, prefix)]
        done = element.end()
    if formulas:
        notify(f"Left {counted(formulas, 'hole')} open, so as to keep the formula that is there.")
    xml = b"".join([*pieces, xml[done:]])
    if added:
        xml = re.sub(rb"<%bdimension\b[^>]*/>" % xlsx.PREFIX, b"", xml, count=1)
    return package.with_parts({path: xml, xlsx.WORKBOOK: _recalculating(package) if changed else package.workbook})


def _rows(xml: bytes) -> Iterator[tuple[int, int]]:
    """Each row's number, and where it starts. One that has no number follows the last."""
    number = 0
    for row in re.finditer(rb"<%brow\b[^>]*>" % xlsx.PREFIX, xml):
        number = int(found[2]) if (found := xlsx.REFERENCE.search(row[0])) else number + 1
        yield number, row.start()


def _cells(row: re.Match[bytes] | None) -> Iterator[tuple[int, bytes]]:
    column = -1
    for cell in xlsx.CELL.finditer((row and row["body"]) or b""):
        column = xlsx.column_number(found[1]) if (found := xlsx.REFERENCE.search(cell["attributes"])) else column + 1
        yield column, cell[0]


def _placed(cell: bytes, column: int, line: int) -> bytes:
    if xlsx.REFERENCE.search(cell, 0, cell.index(b">")):
        return cell
    return re.sub(rb"^<[\w:]+", rb'\g<0> r="%b%d"' % (xlsx.column_letters(column), line), cell)


def _attribute(cell: bytes, name: bytes) -> bytes:
    found = re.match(rb"""[^>]*?\s%b=["'](\w+)""" % name, cell)
    return found[1] if found else b""


def _cell(new: Spelled, own: bytes, model: bytes, prefix: bytes, zero: pd.Timestamp) -> bytes:
    """The cell takes the type of its `model`. It keeps its `own` style, unless it needs that of a date."""
    value, style = new.value, _attribute(own, b"s") or _attribute(model, b"s")
    is_typed = _attribute(model, b"t") in (b"", b"n", b"b")
    if isinstance(value, pd.Timestamp | pd.Timedelta) and is_typed and model:
        value, style = (value - zero if isinstance(value, pd.Timestamp) else value) / _DAY, _attribute(model, b"s")
    elif isinstance(value, str) and is_typed and model and re.fullmatch(r"-?(?:0|[1-9]\d{0,14})(?:\.\d*[1-9])?", value):
        value = float(value)  # a code among labels
    if not new.text:
        kind, body = b"n", b""
    elif is_typed and types.is_bool(value):
        kind, body = b"b", b"<v>%d</v>" % value
    elif is_typed and types.is_number(value) and math.isfinite(value):
        kind, body = b"n", b"<v>%b</v>" % str(value).removesuffix(".0").encode()
    else:
        kind, body = b"inlineStr", b'<is><t xml:space="preserve">%b</t></is>' % _escaped(new.text)
    cell = b'<c%b t="%b">%b</c>' % (b' s="%b"' % style if style else b"", kind, body)
    return re.sub(rb"</?", rb"\g<0>" + prefix, cell) if prefix else cell


def _escaped(text: str) -> bytes:
    """A workbook writes what XML cannot hold as _x001B_, and so also a text that looks like that."""
    unfit = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"
    return escape(re.sub(unfit, lambda character: f"_x{ord(character[0]):04X}_", text)).encode()


def _recalculating(package: xlsx.Package) -> bytes:
    """A formula that reads a filled cell has an old value, until the spreadsheet is asked to calculate again."""
    if b"fullCalcOnLoad" in package.workbook:
        return package.workbook
    return re.sub(rb"<%bcalcPr\b" % xlsx.PREFIX, rb'\g<0> fullCalcOnLoad="1"', package.workbook, count=1)
