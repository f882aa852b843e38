"""Delimited text as a grid: its encoding, its separator and its quotes."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from aitools_viz.core.data.cells.holes import is_hole_word
from aitools_viz.core.data.cells.shapes import looks_like_value
from aitools_viz.core.data.reading.grid import Grid, Row
from aitools_viz.core.data.reading.options import Fix, Options, TableError, advise
from aitools_viz.core.wording import listing

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
# What spreadsheets and databases save text in. With fewer to choose from, the detector errs less.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("mac-roman", "cp850"),  # Excel's "CSV (Macintosh)" and "CSV (MS-DOS)"
    *("gb18030", "big5hkscs"),
)
_PRIOR = {"Windows-1252": 1.6}
"""A few accents fit several encodings about equally, and most such files are Western."""
_TELLING_LINES = 5000
_END = "\0"


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text of a file, and the name of its encoding."""
    if not content:
        raise TableError("The file is empty.")
    used = encoding or _likeliest_encoding(content)
    if used is None:
        raise TableError("This is no text that can be read. Save the table as CSV, xlsx or Parquet.")
    try:
        text = content.decode(used).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise TableError(f"The file cannot be read with encoding={used!r}: {error}.") from None
    if _END in text:
        line = text.count("\n", 0, text.index(_END)) + 1
        raise TableError(
            f"Line {line} holds a NUL character, so this is no plain text. Save the table as CSV, xlsx or Parquet."
        )
    name = codecs.lookup(used).name
    if encoding is None and not name.startswith(("utf", "ascii")):
        advise(
            f"The file is not Unicode, and was read as {used}. If letters look wrong, name its encoding.",
            Fix("Western European", {"encoding": "cp1252"}),
            Fix("Central European", {"encoding": "cp1250"}),
            Fix("Cyrillic", {"encoding": "cp1251"}),
            Fix("Baltic", {"encoding": "cp1257"}),
            Fix("Turkish", {"encoding": "cp1254"}),
        )
    return text, name


def _likeliest_encoding(content: bytes) -> str | None:
    import chardet  # This and CleverCSV would add a quarter of a second to every start.

    found = chardet.detect_all(_wording(content), ignore_threshold=True, include_encodings=_ENCODINGS)
    return max(found, key=lambda own: own["confidence"] * _PRIOR.get(str(own["encoding"]), 1))["encoding"]


def _wording(content: bytes) -> bytes:
    """The words that tell an encoding. Among a table's numbers, the detector would take French for Thai."""
    if b"\0" in content or content.isascii():
        return content
    lines = (line for number, line in enumerate(io.BytesIO(content)) if not number or not line.isascii())
    words = dict.fromkeys(re.split(rb'[\s,;"]+', b"".join(islice(lines, _TELLING_LINES))))
    return b" ".join(sorted((word for word in words if word.isalpha() or not word.isascii()), key=bytes.isascii))


@dataclass(frozen=True)
class Dialect:
    """On the `stray_lines` a quote that does not close is an ordinary character."""

    separator: str
    quote: str
    stray_lines: frozenset[int] = frozenset()

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        plain, quote = rf"[^{re.escape(self.separator)}\r\n]*", re.escape(self.quote)
        quoted = f"(?:{quote}(?:[^{quote}]|{quote}{quote})*+{quote})?" if quote else ""
        return re.compile(f" *{quoted}{plain}")

    def spans(self, text: str, start: int, end: int) -> list[tuple[int, int]]:
        """Where the cells of the record at `start` lie, with their quotes and spaces. None goes beyond `end`."""
        spans = []
        while cell := self._cell.match(text, start, end):
            spans.append(cell.span())
            if not text.startswith(self.separator, cell.end(), end):
                break
            start = cell.end() + 1
        return spans

    def unquoted(self, cell: str) -> str:
        bare, quote = cell.strip(), self.quote
        is_quoted = len(bare) > 1 and bare[0] == bare[-1] == quote
        return bare[1:-1].replace(2 * quote, quote) if is_quoted else bare

    def reader(self, lines: Iterable[str]) -> Any:
        if self.separator == " ":
            lines = (line.strip() + "\n" for line in lines)
        quoting: Any = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.separator, quotechar=self.quote or None, quoting=quoting, skipinitialspace=True
        )


def split_text(text: str, options: Options) -> tuple[Grid, Dialect]:
    text, separator = text.replace("\r\n", "\n").replace("\r", "\n"), options.separator
    if hint := re.match(r"sep=(.)\n", text):  # Excel's way to name the separator
        separator, text = separator or hint[1], text[hint.end() - 1 :]
    sample = [line for line in text[:60_000].split("\n") if line.strip()][:100]
    quote = '"' if options.quote is None else options.quote
    separator = separator or _likeliest_separator(sample, quote)
    if options.quote is None and _needs_single_quotes(sample, separator):
        quote = "'"
        advise("Single quotes were taken to enclose cells.", Fix("Read double quotes", {"quote": '"'}))
    records = _Records(text.split("\n"), Dialect(separator, quote), allows_strays=options.quote is None)
    grid = Grid.of(records, separator, text.count(separator) + len(records.lines))
    if records.strays:
        advise(
            f"A quote that does not close on its line was read as an ordinary character, by line: "
            f"{listing(records.strays)}.",
            Fix("Let quotes join lines", {"quote": quote}),
        )
    return grid, Dialect(separator, quote, frozenset(records.strays))


def _likeliest_separator(lines: list[str], quote: str) -> str:
    """The best by CleverCSV's consistency measure, of those that split most lines."""
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.detect_type import type_score
    from clevercsv.dialect import SimpleDialect

    sample = re.sub(r" ?([,;\t|\n]) ?", r"\1", re.sub(" +", " ", "\n".join(lines))).strip(" ")
    name, *values = (line.strip() for line in lines or [""])
    if "," in sample and not re.search("[,;\t|]", name) and _are_uneven_values(values) and not looks_like_value(name):
        return "\t"  # one column, whose commas are inside its numbers
    scores = {}
    for separator in SEPARATORS:
        widths = [len(cells) for cells in Dialect(separator, quote).reader(io.StringIO(sample))]
        # Spaces also occur inside values, so they must split the lines evenly.
        agreeing = Counter(width if separator == " " else 2 for width in widths if width > 1)
        if 2 * max(agreeing.values(), default=0) > len(widths) or (separator != " " and widths[:1] > [1]):
            dialect = SimpleDialect(separator, quote, "")
            scores[separator] = pattern_score(sample, dialect) * (type_score(sample, dialect) + 0.1)
    if " " in scores and any(separator in lines[0] and separator in lines[-1] for separator in scores.keys() - {" "}):
        del scores[" "]
    return max(scores, key=scores.__getitem__, default=",")


def _are_uneven_values(lines: list[str]) -> bool:
    """Lines that all have one comma, as 1,5 has, may also be two columns under a title."""
    return all(map(looks_like_value, lines)) and len({line.count(",") for line in lines}) > 1


def _needs_single_quotes(lines: list[str], separator: str) -> bool:
    """Whether the lines are equally wide with single quotes, and only with those."""
    if separator == "'" or not any("'" in line for line in lines):
        return False
    double, single = ([len(cells) for cells in Dialect(separator, quote).reader(lines)] for quote in "\"'")
    return len(single) == len(lines) and len(set(single)) == 1 < len(set(double))


class _Records:
    """The records of some lines. `strays` gets the lines on which a quote was meant to enclose nothing."""

    def __init__(self, lines: list[str], dialect: Dialect, allows_strays: bool) -> None:
        self.lines, self.dialect, self.allows_strays = lines, dialect, allows_strays
        self.strays: list[int] = []
        self._next = 0

    def __iter__(self) -> Iterator[Row]:
        width, above = 0, ""
        reader = self.dialect.reader(self._feed())
        while (start := self._next) < len(self.lines):
            try:
                cells = next(reader)
            except csv.Error:
                cells = [_END]
            is_open = bool(cells) and _END in cells[-1]
            if is_open or self._next > start + 1:
                if self.allows_strays and self._are_records(self.lines[start : self._next], width, above):
                    self.strays.append(start + 1)
                    cells, self._next = self._alone(self.lines[start]), start + 1
                    reader = self.dialect.reader(self._feed())
                elif is_open:
                    raise TableError(
                        f"Line {start + 1} opens a quote that does not close, or has a huge cell.",
                        Fix("Read quotes as ordinary characters", {"quote": ""}),
                    )
                elif width:
                    self.allows_strays = False  # This file does put line breaks in its cells.
            if len(cells) > 1:
                width, above = len(cells), self.lines[start]
            yield start + 1, cells

    def _feed(self) -> Iterator[str]:
        while self._next < len(self.lines):
            self._next += 1
            yield self.lines[self._next - 1] + "\n"
        yield _END  # A quote that never closes swallows this mark, which is how it shows.

    def _alone(self, line: str) -> list[str]:
        line = line.strip() if self.dialect.separator == " " else line
        return [self.dialect.unquoted(line[start:end]) for start, end in self.dialect.spans(line, 0, len(line))]

    def _is_spaced(self, line: str) -> bool:
        return any(line.startswith(" ", start) for start, _ in self.dialect.spans(line, 0, len(line)))

    def _are_records(self, lines: list[str], width: int, above: str) -> bool:
        """Whether lines that a quote would join are each as wide as the table, and alike."""
        rows = [self._alone(line) for line in lines[:1000] if line.strip()]
        if any(len(row) != width for row in rows):
            return False
        is_prose = self._is_spaced(lines[-1]) and not self._is_spaced(above) and not self._is_spaced(lines[0])
        kinds = [
            {looks_like_value(cell.strip("\"'")) for cell in column if not is_hole_word(cell.strip("\"'"))}
            for column in zip(*rows, strict=True)
        ]
        return len(rows) > 3 or (not is_prose and all(len(kind) < 2 for kind in kinds))
