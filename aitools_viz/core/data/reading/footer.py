"""The rows at a table's end that are no records: its totals, and notes on its source."""

import re

import numpy as np

from aitools_viz.core.data.cells import numerals
from aitools_viz.core.data.cells.holes import is_hole_word
from aitools_viz.core.data.cells.shapes import looks_like_value
from aitools_viz.core.data.reading.grid import Grid
from aitools_viz.core.data.reading.options import Fix, advise
from aitools_viz.core.wording import listing

TOTAL = (
    r"(?:grand |sub-?)?total(?:s|e|es|en|t)?|(?:sub)?totaal|sum|sums|(?:zwischen)?summe|summa|suma|somme|som"
    r"|(?:ins)?gesamt\w*|razem|celkem|toplam|итого|всего|合计|合計|总计|総計|小计|小計|합계|σ"
)
_SUMMARY = TOTAL + "|average|avg|mean|median|mittelwert|moyenne|gemiddelde|all|overall"
_MOST_ROWS = 10
_SAMPLE_ROWS = 200
_TRIED_COLUMNS = 12
_CONVINCING_DIGITS = 4


def without_notes(grid: Grid, rows: np.ndarray) -> np.ndarray:
    """Leave off the last rows that hold a remark each or lie beside the table, unless they may be records."""
    width, count = int(grid.reach[rows[0]]), 0
    while count < min(_MOST_ROWS, len(rows) - 2) and _may_be_note(grid.row(rows[-count - 1]), width):
        count += 1
    above = [grid.row(row)[0] for row in rows[1 : len(rows) - count][-_SAMPLE_ROWS:]]
    for start in range(len(rows) - count, len(rows)):
        cells, (earlier, last, own) = grid.row(rows[start]), grid.lines[rows[start - 2 : start + 1]]
        text, is_set_off = next(filter(None, cells)), own - last > max(last - earlier, 1)
        is_unlike = all(map(looks_like_value, above)) or re.match(r"(?i:source|notes?|quelle|bron)\s*:|[*©#]", text)
        is_short = len(cells) == 1 and not text.isalnum()
        if text not in above and (is_set_off or (cells[0] and (is_unlike or is_short))):
            advise(
                f"From {grid.place(rows[start])} on ({text[:60]!r}), the file was taken to hold notes and no records.",
                Fix("Read to the end", {"skip_footer": 0}),
            )
            return rows[:start]
    return rows


def _may_be_note(cells: list[str], width: int) -> bool:
    is_remark = width > 1 and not any(cells[1:]) and not looks_like_value(cells[0]) and not is_hole_word(cells[0])
    return is_remark or not any(cells[:width])


def without_totals(grid: Grid, rows: np.ndarray) -> np.ndarray:
    """Leave off the last of the `rows` of data, where they sum up those above them."""
    end = len(rows)
    # Under a row of totals there may be one of means, so the records end above the first such row.
    while end > max(len(rows) - _MOST_ROWS, 2) and _summary_label(grid.row(rows[end - 1])):
        end -= 1
    first = next((row for row in range(min(end, len(rows) - 1), len(rows)) if _sums_up(grid, rows[: row + 1])), None)
    if first is not None:
        shown = listing([cell for cell in grid.row(rows[first]) if cell], 3)
        below = f", and the {len(rows) - first - 1} below it" * (first < len(rows) - 1)
        advise(
            f"Left out {grid.place(rows[first])} ({shown}){below}, which sums up the rows above.",
            Fix("Keep it as a record", {"skip_footer": 0}),
        )
        return rows[:first]
    label = _summary_label(grid.row(rows[-1]))
    if re.fullmatch(_SUMMARY, label.lower()) and not any(label in grid.row(row) for row in rows[:-1][-_SAMPLE_ROWS:]):
        advise(
            f"The last row, on {grid.place(rows[-1])}, says {label!r}, but was kept since it sums up nothing.",
            Fix("Leave it out", {"skip_footer": 1}),
        )
    return rows


def _summary_label(cells: list[str]) -> str:
    label = next((cell for cell in cells if cell and not looks_like_value(cell)), "")
    return label if re.match(rf"(?:{_SUMMARY})(?!\w)", label.lower()) else ""


def _sums_up(grid: Grid, rows: np.ndarray) -> bool:
    """Whether the last row sums up the others. The less its labels say so, the more its numbers must."""
    if len(rows) < 3:
        return False
    last, above = grid.row(rows[-1]), [grid.row(row) for row in rows[:-1][-_SAMPLE_ROWS:]]
    label = _summary_label(last)
    if label and any(label in cells for cells in above):
        return False
    columns = [[cells[j] for cells in above if j < len(cells) and not is_hole_word(cells[j])] for j in range(len(last))]
    is_numeric = [2 * sum(map(looks_like_value, cells[:20])) > len(cells[:20]) for cells in columns]
    words = [
        (cell, cells) for cell, cells, numeric in zip(last, columns, is_numeric, strict=True) if not numeric and cells
    ]
    if any(cell in cells for cell, cells in words):
        return False
    lacks_labels = any(is_hole_word(cell) for cell, _ in words) and all(is_hole_word(c) or c == label for c, _ in words)
    filled = [j for j, cell in enumerate(last) if is_numeric[j] and looks_like_value(cell)][:_TRIED_COLUMNS]
    found = [_compare(grid, rows, position, columns[position], bool(label)) for position in filled]
    digits = [digits for digits, _ in found if digits]
    if label:
        is_out_of_place = is_numeric[last.index(label)]
        is_plain = re.fullmatch(rf"(?:{_SUMMARY})\W*(?:\(.*\))?", label.lower()) is not None
        is_greatest = bool(found) and all(is_greatest for _, is_greatest in found)
        return 2 * len(digits) >= max(len(found), 1) or (is_plain and (is_out_of_place or lacks_labels or is_greatest))
    has_gaps = lacks_labels or any(numeric and not cell for cell, numeric in zip(last, is_numeric, strict=True))
    needed = _CONVINCING_DIGITS / 2 if has_gaps else _CONVINCING_DIGITS
    return 2 * len(digits) >= len(found) and sum(digits) >= needed and (has_gaps or len(rows) > 3)


def _compare(grid: Grid, rows: np.ndarray, position: int, sample: list[str], may_be_mean: bool) -> tuple[int, bool]:
    """In how many digits the last cell agrees with the sum above it, or 0; and whether it exceeds every cell there."""
    is_greatest = False
    if (last := grid.row(rows[-1])[position]) in sample and not may_be_mean:
        return 0, False
    written = grid.column(position, rows[-_SAMPLE_ROWS:])
    for mark in ".,":
        recent = np.abs(numerals.floats(written, mark))
        if np.isnan(recent[-1]) or (not may_be_mean and (recent[:-1] >= recent[-1]).any()):
            continue
        encoded = grid.column(position, rows).dictionary_encode()
        values = numerals.floats(encoded.dictionary, mark)[encoded.indices.to_numpy()]
        total, terms = values[-1], values[:-1][np.isfinite(values[:-1])]
        if np.count_nonzero(terms) < 2 or 2 * len(terms) < len(sample) or not np.isfinite(total):
            continue
        is_greatest |= total > terms.max()
        fraction = re.search(rf"[{mark}](\d+)", last)
        step = max(10.0 ** -len(fraction[1] if fraction else ""), abs(total) * 1e-9)
        # The terms may have been rounded after they were added.
        slack = step * (0.5 if (terms % 1 == 0).all() else max(np.sqrt(len(terms)) / 2, 0.5))
        with np.errstate(over="ignore", invalid="ignore"):
            # One digit agrees with a mean too often by chance.
            is_telling = may_be_mean and abs(total) >= 10 * step
            candidates = [terms.sum(), terms.mean(), np.median(terms)] if is_telling else [terms.sum()]
        is_dominated = not may_be_mean and abs(total) - np.abs(terms).max() <= 2 * slack
        if not is_dominated and any(abs(total - candidate) <= slack for candidate in candidates):
            return int(np.log10(abs(total) / (2 * slack) + 1)) + 1, is_greatest
    return 0, is_greatest
