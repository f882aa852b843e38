"""The columns of numbers in one file: their decimal mark, their unit, and the codes and dates that resemble them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aitools_viz.core.data.cells import dates, numerals
from aitools_viz.core.data.cells.column import Column
from aitools_viz.core.data.notation import MOST_GUESSED, Notation
from aitools_viz.core.data.reading.hints import Converted, Hints, only
from aitools_viz.core.data.reading.options import Fix, TableError, advise
from aitools_viz.core.data.reading.sorting import Sorted, as_text

_DECIMAL_FIXES = Fix("Decimal point", {"decimal": "."}), Fix("Decimal comma", {"decimal": ","})


class NumberReader:
    """Every column is surveyed before any is converted, since one may show the mark that another leaves open."""

    def __init__(self, hints: Hints, separator: str | None, typed: Collection[str]) -> None:
        self.hints, self.options, self.separator = hints, hints.options, separator
        self._typed_names = typed
        self._marks: dict[str, list[str]] = {}
        self._proven_marks: set[str] = set()
        self._units: dict[str, str] = {}

    def survey(self, column: Column) -> None:
        self._marks[column.name] = marks = numerals.decimal_marks(column)
        self._proven_marks.update(marks if len(marks) == 1 else ())

    def report(self) -> None:
        if self._units:
            shown = ", ".join(f"{name!r} in {unit}" for name, unit in list(self._units.items())[:6])
            fix = self.options.adding("Keep as text", "text", list(self._units))
            advise(f"Read as numbers without their unit: {shown}{' and others' * (len(self._units) > 6)}.", fix)

    def convert(self, own: Sorted) -> Converted | None:
        column, earlier, expected = own.values, self.hints.earlier(own.text), self.hints.expected(own.text)
        if not len(column):
            return column.spread(pd.Series([], dtype=float)), Notation()
        if not expected and not own.unit and numerals.has_code_digits(column):
            return None
        if not self._marks[column.name] and (column := self._with_one_mark(column)) is own.values:
            return None
        mark, is_guess = self._decimal_mark(column)
        if mark is None:
            return None
        texts = numerals.plain(column.labels, mark)
        values = texts.cast(pa.float64()).to_numpy()
        if not own.unit and (is_code := numerals.code_like(column, values)).any():
            if not expected:
                fix = self.options.adding("Read them as numbers", "numeric", [column.name])
                advise(f"Column {column.name!r} was read as codes, since it has {column.cite(is_code)}.", fix)
                return None
            values = np.where(np.isinf(values), np.nan, values)
        may_be_dates = expected == "dates" or (not expected and not own.unit)
        if may_be_dates and dates.are_serials(column.name, values, expected == "dates"):
            return self._serials(column, values, mark)
        if (numbers := self._typed(column, texts, values, mark)) is None:
            return None
        if own.unit and earlier.unit and own.unit.lower() != earlier.unit.lower():
            raise TableError(
                f"Column {column.name!r} is in {own.unit}, but the model learned it in {earlier.unit}. Convert it."
            )
        if own.unit and not earlier.unit:
            self._units[column.name] = own.unit
        shown = self._marks[column.name] == [mark] or is_guess or column.matches(".*[.,].*").any()
        decimal = mark if shown else self.options.decimal or only(self._proven_marks) or earlier.decimal
        guessed = column.words(np.isin(values, values[column.matches(".*[.,].*")]))[:MOST_GUESSED] if is_guess else ()
        return column.spread(numbers), Notation("numbers", decimal=decimal, unit=own.unit, guessed=tuple(guessed))

    def _with_one_mark(self, column: Column) -> Column:
        """1,5 beside 2.5 has two decimal marks. That is clear unless some cell may have a thousands separator."""
        if column.all_match(r"[-+−]?(?:[0-9]+|0[.,][0-9]+|[0-9]*[.,](?:[0-9]{1,2}|[0-9]{4,}))"):
            advise(
                f"Column {column.name!r} has both {column.cite(column.matches('.*[.].*'))} and "
                f"{column.cite(column.matches('.*,.*'))}. Both were read as decimals.",
                as_text(column, self.options),
            )
            self._marks[column.name] = [mark := self.options.decimal or "."]
            return replace(column, labels=pc.replace_substring_regex(column.labels, "[.,]", mark))
        self._report_other_mark(column, as_text(column, self.options))
        return column

    def _report_other_mark(self, column: Column, *fixes: Fix) -> None:
        odd = column.cite(~column.matches(numerals.NUMBER[self.options.decimal or "."]))
        advise(f"Column {column.name!r} stays text, since {odd} has another decimal mark than expected.", *fixes)

    def _decimal_mark(self, column: Column) -> tuple[str | None, bool]:
        """The mark, and whether it is a guess. A column such as 1,234 can be read both ways."""
        marks, proven, separator = self._marks[column.name], self._proven_marks, self.separator
        if self.options.decimal:
            if self.options.decimal in marks:
                return self.options.decimal, False
            self._report_other_mark(column, *_DECIMAL_FIXES)
            return None, False
        if marks == [","] and "." in proven:
            example = column.cite(~column.matches(numerals.NUMBER["."]))
            advise(
                f"Column {column.name!r} was read with a decimal comma, as in {example}, "
                "though other columns have a decimal point.",
                *_DECIMAL_FIXES,
            )
        if len(marks) == 1 or not (has_mark := column.matches(".*[.,].*")).any():
            return marks[0], False
        written = "," if column.matches(".*,.*").any() else "."
        if column.name in self._typed_names and written == ".":
            return ".", False
        if proven == {written} or (proven == {"."} and separator == ","):
            return only(proven), False
        if (earlier := self.hints.earlier(column).decimal) and proven in (set(), {earlier}):
            return earlier, False
        if written == "." and "," not in proven and separator != ";":
            return ".", not proven
        mark = only(proven) or ("." if separator in (",", None) else written)
        role = "decimal mark" if mark == written else "thousands separator"
        message = f"Column {column.name!r} has {column.cite(has_mark)}, whose {written!r} was read as a {role}."
        advise(message, *_DECIMAL_FIXES)
        return mark, not proven

    def _typed(self, column: Column, texts: pa.Array, values: np.ndarray, mark: str) -> pd.Series | None:
        """Whole numbers as integers, with every digit."""
        if not column.all_match(f"[-+−]?[0-9]+(?:{numerals.GROUPING[mark]}[0-9]+)*"):
            return pd.Series(values)
        if np.abs(values).max() < 2**53:
            return pd.Series(values.astype(np.int64))
        try:
            return pd.Series(texts.cast(pa.int64()).to_numpy(), dtype="Int64" if column.codes.min() < 0 else "int64")
        except pa.ArrowInvalid:
            if self.hints.expected(column):
                return pd.Series(values)
            longest = column.cite(np.abs(values) == np.abs(values).max())
            advise(
                f"Column {column.name!r} stays text, since {longest} has too many digits for a number.",
                self.options.adding("Round them", "numeric", [column.name]),
            )
            return None

    def _serials(self, column: Column, values: np.ndarray, mark: str) -> Converted:
        moments = dates.from_serials(pd.Series(values))
        if not self.hints.expected(column):
            advise(
                f"Column {column.name!r} was read as a spreadsheet's dates: {column.cite(values == values[0])} is "
                f"{moments[0]:%Y-%m-%d}.",
                self.options.adding("Keep the numbers", "numeric", [column.name]),
            )
        return column.spread(moments), Notation("dates", decimal=mark if (values % 1).any() else "")
