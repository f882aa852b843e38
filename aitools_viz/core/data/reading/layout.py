"""Where the table lies in a grid: the title above it, its header, and the rows that do not fit."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aitools_viz.core.data.cells.formulas import unguarded
from aitools_viz.core.data.cells.holes import MISSING, is_hole_word
from aitools_viz.core.data.cells.numerals import UNIT
from aitools_viz.core.data.cells.shapes import looks_like_value
from aitools_viz.core.data.reading.delimited import SEPARATORS
from aitools_viz.core.data.reading.footer import without_notes, without_totals
from aitools_viz.core.data.reading.grid import Grid
from aitools_viz.core.data.reading.options import Fix, Options, TableError, advise, check_size
from aitools_viz.core.data.reading.subtotals import without_subtotals
from aitools_viz.core.wording import counted, listing

_SAMPLE_ROWS = 200
_TITLE_ROWS = 30


@dataclass(frozen=True)
class Layout:
    """The table's `rows` in the grid, and the position there of each column. The `header` is a row too, if any."""

    grid: Grid
    header: int | None
    rows: np.ndarray
    positions: dict[str, int]
    has_row_names: bool = False
    """Whether the header lacks a cell for the first column."""

    def cells(self, name: str) -> pa.Array:
        return self.grid.column(self.positions[name], self.rows)

    def place(self, cell: int) -> str:
        return self.grid.place(self.rows[cell])


def find_table(grid: Grid, options: Options) -> Layout:
    if len(grid) and grid.separator is not None:
        check_size(0, int(grid.reach.max()))
    top = _title_rows(grid) if options.skip_rows is None else int(np.sum(grid.lines <= options.skip_rows))
    rows = np.arange(top, len(grid) - (options.skip_footer or 0))
    if not len(rows):
        raise TableError("The file is empty." if not len(grid) else "skip_rows and skip_footer leave no rows.")
    if options.skip_footer is None:
        rows = without_notes(grid, rows)
    if options.header is None and len(rows) > 2 and _is_rule(grid.row(rows[1]), grid.row(rows[0])):
        keep = Fix("Read it as data", {"header": True})
        advise(f"Left out {grid.place(rows[1])}, which underlines the header.", keep)
        rows = np.delete(rows, 1)
    has_row_names = options.header is not False and options.ragged == "error" and _has_row_names(grid, rows)
    has_header = has_row_names or (_has_header(grid, rows) if options.header is None else options.header)
    if has_row_names:
        advise(f"The header on {grid.place(top)} is a cell short, so the first column was taken to hold row names.")
    else:
        rows = _fitting(grid, rows, has_header, options.ragged)
    header: list[str] = []
    if has_header:
        top, rows = _below_header(grid, rows, options.header is None and not has_row_names)
        header = ["row name"] * has_row_names + grid.row(top)
        header = header if grid.separator is None else [unguarded(name) for name in header]
    if not len(rows):
        raise TableError(
            f"There is a header on {grid.place(top)}, but no rows below it.", Fix("Read it as data", {"header": False})
        )
    if options.skip_footer is None:
        rows = without_totals(grid, without_subtotals(grid, rows))
    width = int(max(grid.reach[top], grid.reach[rows].max()))
    found = dict(enumerate([*header, *[""] * width][:width]))
    check_size(len(rows), sum(map(bool, found.values())) or width)
    found = {j: name for j, name in found.items() if name or grid.column(j, rows).unique().to_pylist() != [""]}
    check_size(len(rows), len(found))
    names = settle_names(list(found.values()), options, has_header)
    return Layout(grid, top if has_header else None, rows, dict(zip(names, found, strict=True)), has_row_names)


def _has_row_names(grid: Grid, rows: np.ndarray) -> bool:
    """R's write.table gives each row a name of its own, and the header no cell for it."""
    first, below = rows[0], rows[1:]
    if len(below) < 2 or (grid.widths[below] != grid.widths[first] + 1).any() or grid.widths[first] < 2:
        return False
    is_full = (grid.reach[below] == grid.widths[below]).any()
    return bool(is_full) and not _has_values(grid.row(first)) and len(grid.column(0, below).unique()) == len(below)


def _below_header(grid: Grid, rows: np.ndarray, may_have_two: bool) -> tuple[int, np.ndarray]:
    """The row that holds the names, and the rows of data. A second header and repeats of the first are neither."""
    top, rows = int(rows[0]), rows[1:]
    if may_have_two and len(rows) > 1 and _is_second_header(grid, rows):
        upper, lower = (grid.row(row)[: grid.reach[rows[0]]] for row in (top, rows[0]))
        keep = Fix("Read it as data", {"header": True})
        if all(lower) and len(set(lower)) == len(lower) and len({name for name in upper[1:] if name}) < len(lower) - 1:
            advise(f"The names are on {grid.place(rows[0])}. The row above them was taken to name groups.", keep)
            top = int(rows[0])
        else:
            shown = listing([cell for cell in lower if cell], 3)
            advise(f"Left out {grid.place(rows[0])} ({shown}), which holds units or a second header.", keep)
        rows = rows[1:]
    header = grid.row(top)[: grid.reach[top]]
    alike = rows[pc.equal(grid.column(len(header) - 1, rows), header[-1]).to_numpy(zero_copy_only=False)]
    may_repeat = may_have_two and len(header) > 1 and 2 * len(alike) < len(rows)
    if may_repeat and (repeats := [row for row in alike if grid.row(row)[: len(header)] == header]):
        places = listing(grid.lines[repeats].tolist())
        advise(f"Left out the repeats of the header, by line: {places}.", Fix("Keep them", {"header": True}))
        rows = np.setdiff1d(rows, repeats)
    return top, rows


def _is_rule(cells: list[str], header: list[str]) -> bool:
    """Markdown and the shells of databases draw a line below the names."""
    is_drawn = [re.fullmatch(r":?[-=+]{2,}:?|-", cell) is not None for cell in cells if cell]
    return all(is_drawn) and max(map(len, cells)) > 2 and len(is_drawn) in (1, sum(map(bool, header)))


def settle_names(found: list[str], options: Options, has_header: bool = True) -> list[str]:
    """Distinct names for the columns: the user's, or else those found, mended."""
    if options.names is not None:
        if len(set(options.names)) != len(options.names) or len(options.names) != len(found):
            raise TableError(f"names must hold {counted(len(found), 'distinct name')}, not {listing(options.names)}.")
        return list(options.names)
    names: dict[str, None] = {}
    taken = set(found)
    for position, name in enumerate(found):
        unique, copy = name or f"x{position}", 1
        while unique in names or (unique != name and unique in taken):
            copy += 1
            unique = f"{name or f'x{position}'} ({copy})"
        names[unique] = None
    if has_header and (new := [name for name in names if name not in taken]):
        repeated = [name for name, count in Counter(found).items() if name and count > 1]
        faults = [f"repeats {listing(repeated)}"] * bool(repeated) + ["has a gap"] * ("" in taken)
        advise(f"The header {' and '.join(faults)}, so the table has {listing(new)}. Choose others with names=[...].")
    return list(names)


def _title_rows(grid: Grid) -> int:
    """How many rows stand above the table: those that are mostly empty, or narrower and set off by an empty line."""
    rows = [grid.row(row) for row in range(min(len(grid), _SAMPLE_ROWS))]
    filled = [sum(map(bool, cells)) for cells in rows]
    full = int(np.quantile(filled, 0.75, method="higher")) if rows else 0
    top = next((row for row, count in enumerate(filled) if 2 * count > full), 0)
    if top and 2 * filled[top - 1] == full and not rows[top - 1][0] and rows[top][0] and rows[top - 1][-1]:
        top -= 1  # a header whose first column has no name
    for row in range(top + 1, min(len(rows) - 1, _TITLE_ROWS)):
        if filled[row - 1] >= full:
            break
        if grid.lines[row] > grid.lines[row - 1] + 1 and filled[row] >= full and not _has_values(rows[row]):
            top = row
    # Of the lines that a program marks as comments, the last may name the columns.
    comments = next((row for row, cells in enumerate(rows) if not re.match(r"#+(?:$|[ !])", cells[0])), 0)
    if comments > 1 or (comments and filled[0] != full):
        top = max(top, comments - (filled[comments - 1] == full and _has_values(rows[comments])))
    if top and _has_values(rows[top]) and (max(filled[:top]) > 1 or any(map(_has_values, rows[:top]))):
        return 0
    if top:
        title = next(cell for cell in rows[0] if cell)[:60]
        advise(
            f"The table starts on {grid.place(top)}. What is above it ({title!r}) was taken as a title.",
            Fix("Start at the top", {"skip_rows": 0}),
            *_as_one_column(grid),
        )
    return top


def _has_values(cells: list[str]) -> bool:
    return any(map(looks_like_value, cells))


def _has_header(grid: Grid, rows: np.ndarray) -> bool:
    """Whether the first row is unlike those below it. Each column votes."""
    first = grid.row(rows[0])
    below = [cells for row in rows[1:_SAMPLE_ROWS] if (cells := grid.row(row)) != first]
    alike = words_over_values = new_labels = 0
    for name, column in zip(first, zip_longest(*below, fillvalue=""), strict=False):
        cells = [cell for cell in column if cell not in MISSING]
        if name in MISSING or not cells:
            continue
        if 2 * sum(map(looks_like_value, cells[:20])) > len(cells[:20]):
            alike += looks_like_value(name)
            words_over_values += not looks_like_value(name)
        else:
            alike += name in cells
            new_labels += name not in cells and 2 * len(set(cells)) <= len(cells)
    if alike < words_over_values + new_labels or not alike:
        return True
    numbers = [int(cell) for cell in first if re.fullmatch("[0-9]{1,4}", cell)]
    counts_up = len(numbers) >= max(alike, 2) and set(np.diff(numbers)) == {1}
    are_names = counts_up and (numbers[0] > 1000 or (numbers[0] == 0 and len(numbers) == len(first) > 2))
    place = f"{grid.place(rows[0]).capitalize()} ({listing(first, 4)})"
    if words_over_values or are_names or new_labels >= alike:
        advise(f"{place} was taken as the header, but may be data.", Fix("Read it as data", {"header": False}))
        return True
    advise(
        f"{place} looks like data, so the file was read as having no header, with the columns x0, x1, …",
        Fix("Take it as the header", {"header": True}),
        Fix("Keep it as data", {"header": False}),
    )
    return False


def _is_second_header(grid: Grid, rows: np.ndarray) -> bool:
    """Whether the first of the rows holds units or questions: words above numbers, and nothing that a record has."""
    first, *below = (grid.row(row) for row in rows[:_SAMPLE_ROWS])
    if _has_values(first):
        return False
    above_numbers: list[str] = []
    above_words: list[str] = []
    for cell, column in zip(first, zip_longest(*below, fillvalue=""), strict=False):
        if is_hole_word(cell):
            continue
        if cell in column:
            return False
        known = [other for other in column[:20] if not is_hole_word(other)]
        is_numeric = bool(known) and sum(map(looks_like_value, known)) >= 0.9 * len(known)
        (above_numbers if is_numeric else above_words).append(cell)
    is_unit = any(re.fullmatch(rf"{UNIT}|\(.+\)|\[.+\]", cell) for cell in above_numbers)
    if not is_unit and above_words and len(set(above_numbers)) == 1:
        return False  # a record such as "Ann, absent, absent"
    return len(above_numbers) > 1 or is_unit or (len(above_numbers) == 1 < len(first) and not above_words)


def _fitting(grid: Grid, rows: np.ndarray, has_header: bool, ragged: str) -> np.ndarray:
    """The rows to keep. A row fits if it reaches the first row's last cell and has nothing beyond its end."""
    first = rows[0]
    is_ragged = (grid.widths[rows] < grid.reach[first]) | (grid.reach[rows] > grid.widths[first])
    if ragged == "pad" or not is_ragged.any():
        return rows
    odd = rows[is_ragged]
    if ragged == "skip":
        advise(f"Left out {counted(len(odd), 'row')} of another length, by line: {listing(grid.lines[odd].tolist())}.")
        return rows[~is_ragged]
    fixes = [Fix("Leave such rows out", {"ragged": "skip"}), Fix("Fill them out with holes", {"ragged": "pad"})]
    if any(cell.startswith("'") for cell in grid.row(odd[0])):
        fixes.append(Fix("Read single quotes", {"quote": "'"}))
    if 2 * len(odd) >= len(rows):
        fixes.append(Fix("Start a line lower", {"skip_rows": int(grid.lines[first])}))
    more = f" In all, {len(odd):,} rows differ." if len(odd) > 1 else ""
    raise TableError(
        f"Line {grid.lines[odd[0]]} has {counted(grid.widths[odd[0]], 'cell')} ({listing(grid.row(odd[0]), 3)}), but "
        f"{'the header on ' * has_header}{grid.place(first)} has {grid.widths[first]}.{more} Cells were split at "
        f"{SEPARATORS.get(str(grid.separator), repr(grid.separator))}; if that is wrong, set separator.",
        *fixes,
        *_as_one_column(grid),
    )


def _as_one_column(grid: Grid) -> list[Fix]:
    """Spaces and commas may be inside the values of a single column, whose name then looks like a title."""
    is_possible = grid.separator in (" ", ",") and grid.widths[0] == 1 and grid.lines[1] == grid.lines[0] + 1
    return [Fix("Read it as one column", {"separator": "\t"})] * bool(is_possible)
