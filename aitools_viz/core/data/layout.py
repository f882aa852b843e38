"""Where the table lies in a grid: the title above it, its header, and the rows that do not fit."""

import re
from collections import Counter
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from aitools_viz.core.data.cells import MISSING, looks_like_value
from aitools_viz.core.data.grid import SEPARATORS, Grid
from aitools_viz.core.data.options import Fix, Options, TableError, advise, check_size
from aitools_viz.core.wording import counted, listing

_SAMPLE_ROWS = 200
_TITLE_ROWS = 30
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|totaal|average|mean", re.IGNORECASE)


def find_table(grid: Grid, options: Options) -> tuple[dict[str, pa.Array], np.ndarray]:
    """The cells of each column by its name, and the rows of the grid that they come from."""
    if len(grid):
        check_size(0, int(grid.reach.max()))
    top = _title_rows(grid) if options.skip_rows is None else int(np.sum(grid.lines <= options.skip_rows))
    rows = np.arange(top, len(grid) - (options.skip_footer or 0))
    if not len(rows):
        raise TableError("The file is empty." if not len(grid) else "skip_rows and skip_footer leave no rows.")
    has_header = _has_header(grid, rows) if options.header is None else options.header
    rows = _fitting(grid, rows, has_header, options.ragged)
    header, rows = (grid.row(top), rows[1:]) if has_header else ([], rows)
    if not len(rows):
        raise TableError(
            f"There is a header on {grid.place(top)}, but no rows below it.", Fix("Read it as data", {"header": False})
        )
    last = next(cell for cell in grid.row(rows[-1]) if cell)
    if _TOTAL.fullmatch(last) and not any(last in grid.row(row) for row in rows[:-1][-_SAMPLE_ROWS:]):
        leave_out = Fix("Leave it out", {"skip_footer": (options.skip_footer or 0) + 1})
        advise(f"The last row, on {grid.place(rows[-1])}, says {last!r} and may be no record.", leave_out)
    width = int(grid.reach[top : rows[-1] + 1].max())
    check_size(len(rows), width)
    columns = [(name, grid.column(j, rows)) for j, name in enumerate([*header, *[""] * width][:width])]
    columns = [(name, cells) for name, cells in columns if name or cells.unique().to_pylist() != [""]]
    names = settle_names([name for name, _ in columns], options, has_header)
    if has_header and options.header is None and _is_second_header(grid, rows):
        leave_out = Fix("Leave it out", {"skip_rows": int(grid.lines[rows[0]]), "header": False, "names": names})
        advise(f"{grid.place(rows[0]).capitalize()} has words above numbers, like a second header.", leave_out)
    return dict(zip(names, [cells for _, cells in columns], strict=True)), rows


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
    """Whether the first row of data holds units or questions: words in two columns of numbers, and no number."""
    first, *below = (grid.row(row) for row in rows[:6])
    columns = zip(first, zip(*below, strict=False), strict=False)
    words = sum(cell not in MISSING and all(map(looks_like_value, column)) for cell, column in columns)
    return words >= 2 and not _has_values(first)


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
    if has_header and (grid.widths[rows[1:]] == grid.widths[first] + 1).all():
        # How R's write.table saves row names.
        options = {"skip_rows": int(grid.lines[first]), "header": False, "names": ["row name", *grid.row(first)]}
        fixes.insert(0, Fix("The first column holds row names", options))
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
