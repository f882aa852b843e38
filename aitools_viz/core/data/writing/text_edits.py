"""Changing and adding cells in delimited text, so that every other character stays as it is."""

import codecs
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain

import numpy as np

from aitools_viz.core.data.cells.column import matching
from aitools_viz.core.data.cells.formulas import FORMULA_START, guarded, report_guarded
from aitools_viz.core.data.reading.files import TableFile
from aitools_viz.core.data.writing.spelling import Spelled
from aitools_viz.core.reporting import notify, track

_BIG_ENDIAN = {"utf-16": (codecs.BOM_UTF16_BE, "utf-16-be"), "utf-32": (codecs.BOM_UTF32_BE, "utf-32-be")}


def edit_text(
    file: TableFile, changed: Mapping[int, Mapping[int, Spelled]], added: Mapping[int, Sequence[Spelled]]
) -> bytes:
    """`changed` has new cells by the grid's row and position, and `added` those that go after a row's last."""
    return _Editor(file).edited(changed, added)


class _Editor:
    def __init__(self, file: TableFile) -> None:
        assert file.layout is not None and file.dialect is not None
        self.layout, self.grid, self.dialect = file.layout, file.layout.grid, file.dialect
        mark, encoding = _BIG_ENDIAN.get(file.encoding, (b"", file.encoding))
        self.encoding = encoding if file.content.startswith(mark) else file.encoding
        if self.encoding == "utf-8-sig":
            self.encoding = "utf-8"  # which keeps the mark, or its absence, as part of the text
        self.text = file.content.decode(self.encoding)
        ends = (end.end() for end in re.finditer("\r\n|\r|\n", self.text))
        self.line_starts = np.fromiter(chain([int(self.text.startswith("\ufeff"))], ends, [len(self.text)]), np.int64)
        self._special = re.compile(f"[{re.escape(self.dialect.separator + self.dialect.quote)}\r\n]")
        self.guarded: list[str] = []
        self._frame = cache(self._frame_of)

    def edited(self, changed: Mapping[int, Mapping[int, Spelled]], added: Mapping[int, Sequence[Spelled]]) -> bytes:
        try:
            content = _encoded(self._pieces(changed, added), self.encoding)
        except UnicodeEncodeError as error:
            if self.encoding != "ascii":
                lacking = error.object[error.start]
                notify(f"The file was written as UTF-8, since {self.encoding} has no {lacking!r}.")
            content = _encoded(self._pieces(changed, added), "utf-8-sig")
        report_guarded(self.guarded)
        return content

    def _pieces(
        self, changed: Mapping[int, Mapping[int, Spelled]], added: Mapping[int, Sequence[Spelled]]
    ) -> Iterator[str]:
        formulas, layout = self._formulas(), self.layout
        width = max(layout.positions.values()) + 1
        blanks = [Spelled("", None, None)] * len(next(iter(added.values()), ()))
        # A row of units or totals grows with the table, so that the file stays a rectangle.
        first = layout.rows[0] if layout.header is None else layout.header
        widened = np.flatnonzero(self.grid.widths[first:] >= width) + first if added else ()
        is_edited, done = np.zeros(len(self.grid), bool), 0
        is_edited[np.fromiter(chain(changed, added, formulas, widened), np.int64)] = True
        # A whole row that ends with its line only needs the new cells after it.
        is_plain = (self.grid.widths == width) & (np.diff(self.grid.lines, append=0) == 1)
        is_plain &= self.dialect.separator != " "
        is_plain[[*changed, *formulas, *range(first + 1)]] = False
        for row in track(map(int, np.flatnonzero(is_edited)), "Writing rows", int(is_edited.sum())):
            if is_plain[row]:
                before = self.text[done : self.line_starts.item(self.grid.lines.item(row))].rstrip("\r\n")
                yield self.dialect.separator.join([before, *(self._cell(new, None) for new in added.get(row, blanks))])
                done += len(before)
                continue
            spans = self._spans(row)
            cells = [self.text[start:end] for start, end in spans]
            for position in formulas.get(row, ()):
                cells[position] = self._with_guard(cells[position])
            for position, new in changed.get(row, {}).items():
                cells += [""] * (position + 1 - len(cells))
                cells[position] = self._cell(new, position)
            if more := added.get(row, blanks if row >= first and len(cells) >= width else ()):
                end = width - (layout.has_row_names and row == layout.header)
                cells += [""] * (end - len(cells))
                cells[end:end] = [self._cell(new, None) for new in more]
            yield self.text[done : spans[0][0]] + self.dialect.separator.join(cells)
            done = spans[-1][1]
        yield self.text[done:]

    def _spans(self, row: int) -> list[tuple[int, int]]:
        line = int(self.grid.lines[row])
        end = int(self.line_starts[line]) if line in self.dialect.stray_lines else len(self.text)
        return self.dialect.spans(self.text, int(self.line_starts[line - 1]), end)

    def _formulas(self) -> dict[int, list[int]]:
        """The positions, by row, of the file's own cells that a spreadsheet would run."""
        suspects = np.flatnonzero(matching(self.grid.cells, f"(?s){FORMULA_START}.*"))
        texts = self.grid.cells.take(suspects).dictionary_encode()
        is_formula = np.array([guarded(text) != text for text in texts.dictionary.to_pylist()], dtype=bool)
        cells = suspects[is_formula[texts.indices.to_numpy()]]
        found = defaultdict(list)
        for cell, row in zip(cells, np.searchsorted(self.grid.starts, cells, side="right") - 1, strict=True):
            found[int(row)].append(int(cell - self.grid.starts[row]))
        return found

    def _with_guard(self, cell: str) -> str:
        self.guarded.append(self.dialect.unquoted(cell))
        guard = r"\g<0>'"
        if self.dialect.quote == "'":
            return "'''" + self.dialect.unquoted(cell).replace("'", "''") + "'"
        return re.sub(rf"^\s*{re.escape(self.dialect.quote)}?\s*" if self.dialect.quote else r"^\s*", guard, cell)

    def _frame_of(self, row: int, position: int) -> tuple[str, bool, str]:
        """A cell's spaces before it, whether it has quotes that it does not need, and its spaces after it."""
        start, end = self._spans(row)[position]
        before, bare, after = self.text[start:end].partition(self.text[start:end].strip() or "\0")
        inner = self.dialect.unquoted(bare)
        return before, inner != bare and not self._needs_quotes(inner), after

    def _needs_quotes(self, text: str) -> bool:
        return self._special.search(text) is not None or (not text and self.dialect.separator == " ")

    def _cell(self, new: Spelled, position: int | None) -> str:
        # A text that was copied from the file may have its guard already.
        is_copy = isinstance(new.value, str) and new.text != new.value and new.text.startswith("'")
        text = new.text if is_copy else guarded(new.text)
        if text != new.text:
            self.guarded.append(new.text)
        before, is_quoted, after = "", False, ""
        if new.model is not None and position is not None:
            before, is_quoted, after = self._frame(int(self.layout.rows[new.model]), position)
        quote = self.dialect.quote
        if self._needs_quotes(text) and not quote:
            raise ValueError(f"{text!r} cannot be written in a file without quotes. Read the file with quotes.")
        if is_quoted or self._needs_quotes(text):
            text = quote + text.replace(quote, 2 * quote) + quote
        return before + text + after


def _encoded(pieces: Iterator[str], encoding: str) -> bytes:
    content = io.BytesIO()
    content.writelines(codecs.iterencode(pieces, encoding))
    return content.getvalue()
