"""A worksheet as a grid: the sheet that a person would see, with the values that they would see in it."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from aitools_viz.core.data.reading import xlsx
from aitools_viz.core.data.reading.grid import Grid
from aitools_viz.core.data.reading.options import MAX_CELLS, Fix, Options, TableError, advise
from aitools_viz.core.wording import counted, listing

_ROOMY_AREA = 2_000_000
_AREA_A_CELL = 20
_FORMULA_VALUE = re.compile(
    rb"(<%bf\b[^>]*?(?:/>|>[^<]*</%bf>))\s*(?:<%bv\s*/>|<%bv>([^<]*)</%bv>)?" % ((xlsx.PREFIX,) * 5)
)


@dataclass(frozen=True)
class Sheet:
    """Position j of the grid is column `columns[j]` of the sheet, counted from 0."""

    name: str
    columns: Sequence[int]


@dataclass(frozen=True)
class _Loaded:
    """Row i and column j of `cells` are `rows[i]` and `columns[j]` of the file, counted from 0."""

    cells: CalamineSheet
    rows: Sequence[int]
    columns: Sequence[int]
    uncalculated: int

    @property
    def is_table(self) -> bool:
        return self.cells.height > 1 and self.cells.width > 1


def split_workbook(content: bytes, options: Options) -> tuple[Grid, Sheet]:
    try:
        loaded = _choose(content, options.sheet)
        sheet, (top, left) = loaded.cells, loaded.cells.start or (0, 0)
        rows = sheet.to_python()
        texts = (
            (loaded.rows[row] + 1, [_cell_text(cell, options.decimal) for cell in cells])
            for row, cells in enumerate(rows, start=top)
        )
        grid, ranges = Grid.of(texts, None, sheet.height * sheet.width), sheet.merged_cell_ranges
    except BaseException as error:
        # A panic in Rust is no Exception, and has no class that can be imported.
        if not isinstance(error, (CalamineError, *xlsx.DAMAGE)) and type(error).__name__ != "PanicException":
            raise
        raise TableError(f"This is no workbook that can be read ({error}). Unpack it, or save it again.") from None
    if loaded.uncalculated:
        advise(
            f"Sheet {sheet.name!r} has {counted(loaded.uncalculated, 'formula')} that no spreadsheet has calculated, "
            "read as missing. For the values, open the file in a spreadsheet and save it."
        )
    typed = frozenset(j for cells in rows for j, cell in enumerate(cells) if type(cell) is float and cell % 1)
    grid = replace(grid, typed=typed)
    columns = loaded.columns[left : left + sheet.width]
    return _with_merged(grid, np.array(columns), ranges or []), Sheet(sheet.name, columns)


def _choose(content: bytes, wanted: str | None) -> _Loaded:
    package = xlsx.Package(content) if xlsx.is_xlsx(content) else None
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted not in (None, *names):
        raise TableError(f"There is no sheet {wanted!r}.", *_sheet_fixes(names))
    hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]
    chosen, filled = None, []
    for name in [name for name in names if name not in hidden] if wanted is None else [wanted]:
        if chosen is not None and chosen.is_table and package is not None:
            filled += [name] * bool(re.search(rb"</%bc>" % xlsx.PREFIX, package.read(package.sheet_paths[name])))
        elif (loaded := _load(workbook, package, name)).cells.start is not None:
            filled.append(name)
            chosen = loaded if chosen is None or (loaded.is_table and not chosen.is_table) else chosen
    if chosen is None:
        raise TableError("The sheet is empty.", *_sheet_fixes(hidden if wanted is None else []))
    if wanted is None and (others := [name for name in filled + hidden if name != chosen.cells.name]):
        unseen = f" ({listing(hidden)} {'is' if len(hidden) == 1 else 'are'} hidden)" * bool(hidden)
        advise(f"Sheet {chosen.cells.name!r} was read, and not {listing(others)}{unseen}.", *_sheet_fixes(others))
    return chosen


def _load(workbook: CalamineWorkbook, package: xlsx.Package | None, name: str) -> _Loaded:
    rows: Sequence[int] = range(2**32)
    columns, uncalculated = rows, 0
    if package is not None:
        original = package.read(path := package.sheet_paths[name])
        xml, uncalculated = _without_uncalculated(original, package.has_flag(b"fullCalcOnLoad"))
        if _is_sparse(xml):
            xml, rows, columns = _compacted(xml)
        if xml is not original:
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(package.with_parts({path: xml})))
    return _Loaded(workbook.get_sheet_by_name(name), rows, columns, uncalculated)


def _without_uncalculated(xml: bytes, asks_for_calculation: bool) -> tuple[bytes, int]:
    """A program that cannot calculate saves formulas with no value, or all with 0 and a request to calculate them."""
    values = [match[2] for match in _FORMULA_VALUE.finditer(xml)] if xlsx.FORMULA.search(xml) else []
    if not values or any(value not in (None, b"", b"0") for value in values):
        return xml, 0
    if b"0" not in values or asks_for_calculation:
        return _FORMULA_VALUE.sub(rb"\1", xml), len(values)
    return xml, 0


def _is_sparse(xml: bytes) -> bool:
    """The reader takes memory for the whole rectangle around a sheet's cells, however few they are."""
    width = height = 0
    for start in range(0, len(xml), 2**22):
        part = xml[start : start + 2**22 + 20]
        letters = set(re.findall(rb"""r=["']([A-Z]{1,3})\d""", part))
        width = max([width, *(xlsx.column_number(own) + 1 for own in letters)])
        height = max([height, *map(int, set(re.findall(rb"""r=["'][A-Z]{0,3}(\d{1,10})["']""", part)))])
    return width * height > max(_ROOMY_AREA, _AREA_A_CELL * (xml.count(b"</c>") + xml.count(b":c>")))


def _compacted(xml: bytes) -> tuple[bytes, list[int], list[int]]:
    """The sheet without its empty rows and columns, and where the rest were."""
    xml = xlsx.CELL.sub(lambda cell: cell[0] if cell["body"] else b"", xml)
    places = [
        found.groups() for cell in xlsx.CELL.finditer(xml) if (found := xlsx.REFERENCE.search(cell["attributes"]))
    ]
    if not places:
        raise TableError("The sheet's cells do not say where they lie. Open it in a spreadsheet, and save it again.")
    rows = sorted({int(row) - 1 for _, row in places})
    columns = sorted(xlsx.column_number(letters) for letters in {letters for letters, _ in places})
    if len(rows) * len(columns) > min(MAX_CELLS, max(5 * _ROOMY_AREA, _AREA_A_CELL * len(places))):
        raise TableError(
            f"The sheet's {len(places):,} cells are scattered over {len(rows):,} rows and {len(columns):,} columns. "
            "Put the table on a sheet of its own."
        )
    new_rows = {row + 1: position + 1 for position, row in enumerate(rows)}
    new_columns = {xlsx.column_letters(column): xlsx.column_letters(j) for j, column in enumerate(columns)}

    def move(cell: re.Match[bytes]) -> bytes:
        if (old := xlsx.REFERENCE.search(cell["attributes"])) is None:
            raise TableError("Some of the sheet's cells do not say where they lie. Save it again in a spreadsheet.")
        return cell[0].replace(old[0], b' r="%b%d"' % (new_columns[old[1]], new_rows[int(old[2])]), 1)

    return xlsx.CELL.sub(move, xml), rows, columns


def _with_merged(grid: Grid, columns: np.ndarray, ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> Grid:
    """A merged cell shows its value in every row and column that it covers."""
    if not ranges:
        return grid
    downwards, shown, reach = np.arange(len(grid.cells)), np.arange(len(grid.cells)), grid.reach.copy()
    for (top, left), (bottom, right) in ranges:
        first, end = np.searchsorted(grid.lines, [top + 1, bottom + 2])
        start, stop = np.searchsorted(columns, [left, right + 1])
        if first < end and start < stop and grid.lines[first] == top + 1 and columns[start] == left:
            starts = grid.starts[first:end]
            downwards[starts + start] = shown[starts[:, None] + np.arange(start, stop)] = starts[0] + start
            reach[first:end] = np.maximum(reach[first:end], (start + 1) * (start < reach[first]))
    return replace(grid, cells=grid.cells.take(downwards), reach=reach, merged=shown)


def _sheet_fixes(names: list[str]) -> Iterator[Fix]:
    return (Fix(f"Read {name}", {"sheet": name}) for name in islice(names, 12))


def _cell_text(cell: Any, decimal: str | None) -> str:
    if not isinstance(cell, float):
        return str(cell).removesuffix(" 00:00:00") if not isinstance(cell, str) else cell
    if cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return repr(cell).replace(".", decimal or ".")
