"""Delimited text and worksheets as rows of trimmed text cells, each row with its place in the file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook

from aitools_viz.core.data.options import Fix, Options, TableError, advise, check_size
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import listing

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_CELLS_A_CHUNK = 50_000
_END = "\0"

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty. Row i is on line `lines[i]`, and has `widths[i]` of the `cells` from `starts[i]`.

    `reach[i]` is its width up to its last filled cell. A worksheet has no `separator`.
    """

    cells: pa.Array
    starts: np.ndarray
    widths: np.ndarray
    reach: np.ndarray
    lines: np.ndarray
    separator: str | None

    @classmethod
    def of(cls, rows: Iterable[Row], separator: str | None, expected_cells: int) -> "Grid":
        lines: list[int] = []
        chunks = list(track(_chunks(rows, lines), "Reading rows", expected_cells // _CELLS_A_CHUNK + 1))
        records = pa.concat_arrays(chunks)
        cells = pc.utf8_trim_whitespace(records.flatten())
        offsets = records.offsets.to_numpy()
        filled = np.flatnonzero(pc.binary_length(cells).to_numpy())
        filled_before = np.searchsorted(filled, offsets)
        kept = np.flatnonzero(np.diff(filled_before))
        starts, reach = offsets[kept], filled[filled_before[kept + 1] - 1] + 1 - offsets[kept]
        return cls(cells, starts, np.diff(offsets)[kept], reach, np.array(lines, dtype=np.int64)[kept], separator)

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{'row' if self.separator is None else 'line'} {self.lines[row]}"

    def row(self, row: int) -> list[str]:
        return self.cells.slice(self.starts[row], self.widths[row]).to_pylist()

    def column(self, position: int, rows: np.ndarray) -> pa.Array:
        """The cells of `rows` at one position, which are empty in rows that are too short."""
        places = pa.array(self.starts[rows] + position, mask=self.widths[rows] <= position)
        return self.cells.take(places).fill_null("")


def _chunks(rows: Iterable[Row], lines: list[int]) -> Iterator[pa.Array]:
    kind = pa.large_list(pa.large_string())
    chunk, size = [], 0
    for line, cells in rows:
        lines.append(line)
        chunk.append(cells)
        size += len(cells)
        if size >= _CELLS_A_CHUNK:
            yield pa.array(chunk, kind)
            chunk, size = [], 0
    yield pa.array(chunk, kind)


def decode(content: bytes, encoding: str | None) -> str:
    """The text of a file, with every line end as a newline."""
    if not content:
        raise TableError("The file is empty.")
    if encoding is None:
        from bs4 import UnicodeDammit  # This and CleverCSV would add a quarter of a second to every start.

        decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
        text, used = decoded.unicode_markup or "", str(decoded.original_encoding)
        used = f"damaged {used}" if decoded.contains_replacement_characters else used
    else:
        try:
            text, used = content.decode(encoding), None
        except (LookupError, UnicodeError) as error:
            raise TableError(f"The file cannot be read with encoding={encoding!r}: {error}.") from None
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if _END in text:
        line = text.count("\n", 0, text.index(_END)) + 1
        raise TableError(
            f"Line {line} holds a NUL character, so this is no plain text. Save the table as CSV, xlsx or Parquet.",
            Fix("Read it as UTF-16", {"encoding": "utf-16-le"}),
        )
    if used and not used.startswith("utf"):
        advise(
            f"The file is not Unicode, and was read as {used}. If letters look wrong, name its encoding.",
            Fix("Western European", {"encoding": "cp1252"}),
            Fix("Central European", {"encoding": "cp1250"}),
            Fix("Cyrillic", {"encoding": "cp1251"}),
        )
    return text


def split_text(text: str, options: Options) -> Grid:
    separator = options.separator
    if hint := re.match(r"sep=(.)\n", text):  # Excel's way to name the separator
        separator, text = separator or hint[1], text[hint.end() - 1 :]
    separator = separator or _likeliest_separator(text, options.quote)
    return Grid.of(_records(text, separator, options.quote), separator, text.count(separator) + text.count("\n"))


def _reader(lines: Iterable[str], separator: str, quote: str) -> Any:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    quoting: Any = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=separator, quotechar=quote or None, quoting=quoting, skipinitialspace=True)


def _likeliest_separator(text: str, quote: str) -> str:
    """The best by CleverCSV's consistency measure, of those that split most lines."""
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.detect_type import type_score
    from clevercsv.dialect import SimpleDialect

    lines = [line for line in text[:60_000].split("\n") if line.strip()][:100]
    sample = re.sub(r" ?([,;\t|\n]) ?", r"\1", re.sub(" +", " ", "\n".join(lines))).strip(" ")
    scores = {}
    for separator in SEPARATORS:
        widths = [len(cells) for cells in _reader(io.StringIO(sample), separator, quote)]
        # Spaces also occur inside values, so they must split the lines evenly.
        agreeing = Counter(width if separator == " " else 2 for width in widths if width > 1)
        if 2 * max(agreeing.values(), default=0) > len(widths) or (separator != " " and widths[:1] > [1]):
            dialect = SimpleDialect(separator, quote, "")
            scores[separator] = pattern_score(sample, dialect) * (type_score(sample, dialect) + 0.1)
    if " " in scores and any(separator in lines[0] and separator in lines[-1] for separator in scores.keys() - {" "}):
        del scores[" "]
    return max(scores, key=scores.__getitem__, default=",")


def _records(text: str, separator: str, quote: str) -> Iterator[Row]:
    # A quote that never closes swallows the end mark, which is how it shows.
    reader = _reader(chain(io.StringIO(text), [_END]), separator, quote)
    plain_quotes = Fix("Read quotes as ordinary characters", {"quote": ""})
    line, has_warned = 1, False
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if reader.line_num > line and not has_warned and _END not in cells[-1]:
                has_warned = any(cell.count(separator) >= len(cells) - 1 > 0 for cell in cells if "\n" in cell)
                if has_warned:
                    advise(f"A quote joins lines {line} to {reader.line_num} into one row.", plain_quotes)
            start, line = line, reader.line_num + 1
            yield start, cells
    except csv.Error:
        start = line
    raise TableError(f"Line {start} opens a quote that does not close, or has a huge cell.", plain_quotes)


def split_workbook(content: bytes, options: Options) -> Grid:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = workbook.sheet_names
        if options.sheet not in (None, *names):
            raise TableError(f"There is no sheet {options.sheet!r}.", *_sheet_fixes(names))
        sheets = [workbook.get_sheet_by_name(name) for name in names if options.sheet in (None, name)]
    except CalamineError as error:
        raise TableError(f"This is no workbook that can be read ({error}). Unpack it, or save it again.") from None
    sheets = [sheet for sheet in sheets if sheet.start is not None]
    if not sheets:
        raise TableError("The sheet is empty.")
    sheet = next((sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1), sheets[0])
    if others := [other.name for other in sheets if other is not sheet]:
        advise(f"Sheet {sheet.name!r} was read, and not {listing(others)}.", *_sheet_fixes(others))
    check_size(sheet.height, sheet.width)
    rows = enumerate(sheet.to_python(skip_empty_area=False), start=1)
    texts = ((line, [_cell_text(cell, options.decimal) for cell in cells]) for line, cells in rows)
    return Grid.of(texts, None, sheet.height * sheet.width)


def _sheet_fixes(names: list[str]) -> Iterator[Fix]:
    return (Fix(f"Read {name}", {"sheet": name}) for name in islice(names, 12))


def _cell_text(cell: Any, decimal: str | None) -> str:
    if not isinstance(cell, float):
        return str(cell).removesuffix(" 00:00:00") if not isinstance(cell, str) else cell
    if cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return repr(cell).replace(".", decimal or ".")
