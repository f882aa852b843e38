"""Columns of text cells as numbers, dates, truth values or labels. Each distinct cell is looked at once."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aitools_viz.core.data import dates
from aitools_viz.core.data.options import Fix, Options, TableError, advise
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import counted, listing

MISSING = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "?", "#N/A", "<NA>"})

_GROUPING = {".": "[, \u00a0\u202f'’]", ",": "[. \u00a0\u202f'’]"}
_NUMBER = {
    mark: rf"[-+−]?(?:(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    rf"|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+(?:[{mark}][0-9]*)?|[Ii]nf(?:inity)?|INF)"
    for mark, grouping in _GROUPING.items()
}
_ANY_NUMBER = "|".join(_NUMBER.values())
_DECORATED = rf"-?[$€£¥] ?(?:{_ANY_NUMBER})|(?:{_ANY_NUMBER})(?: ?[%$€£-]| [^\s0-9]{{1,5}})|\((?:{_ANY_NUMBER})\)"
_VALUE = re.compile(f"{_ANY_NUMBER}|{dates.DATE}")
_DECIMAL_FIXES = Fix("Decimal point", {"decimal": "."}), Fix("Decimal comma", {"decimal": ","})


def looks_like_value(cell: str) -> bool:
    """Whether a cell is a number or a date, and so unlikely to be a name."""
    return _VALUE.fullmatch(cell) is not None


@dataclass(frozen=True)
class _Column:
    """Cell i is `labels[codes[i]]`, or missing where the code is -1. `place` says where cell i is in the file."""

    name: str
    labels: pa.Array
    codes: np.ndarray
    place: Callable[[int], str]

    @classmethod
    def of(cls, name: str, cells: pa.Array, place: Callable[[int], str], options: Options) -> "_Column":
        encoded = cells.dictionary_encode()
        labels = encoded.dictionary
        missing = MISSING.union(options.missing or ()).difference(options.not_missing or ())
        # A code such as -99 is also written -99.0 in a column of fractions.
        spellings = [
            word + mark + zeros
            for word in missing
            if re.fullmatch("-?[0-9]+", word)
            for mark in ".,"
            for zeros in ("0", "00")
        ]
        is_kept = ~pc.is_in(labels, pa.array([*missing, *spellings], labels.type)).to_numpy(zero_copy_only=False)
        codes = np.where(is_kept, np.cumsum(is_kept) - 1, -1).astype(np.int32)[encoded.indices.to_numpy()]
        column = cls(name, labels.filter(is_kept), codes, place)
        is_doubtful = "NA" in missing and "NA" not in (options.missing or ()) and len(column.labels) > 1
        if is_doubtful and column.all_match("[A-Z]{2}") and "NA" in labels.to_pylist():
            advise(
                f"Column {name!r} holds two-letter codes, and its 'NA' was read as missing.",
                options.adding("Keep it as a label", "not_missing", ["NA"]),
            )
        return column

    def matches(self, pattern: str, first: int | None = None) -> np.ndarray:
        return pc.match_substring_regex(self.labels[:first], f"^(?:{pattern})$").to_numpy(zero_copy_only=False)

    def all_match(self, pattern: str) -> bool:
        return bool(self.matches(pattern, 50).all() and self.matches(pattern).all())

    def share(self, chosen: np.ndarray) -> float:
        """The share of the filled cells that have one of the chosen labels."""
        return float(chosen[self.codes[self.codes >= 0]].mean())

    def cite(self, chosen: np.ndarray) -> str:
        """The first cell that has one of the chosen labels."""
        code = int(np.argmax(chosen))
        return f"{self.labels[code].as_py()[:60]!r} on {self.place(int(np.argmax(self.codes == code)))}"

    def spread(self, values: pd.Series) -> pd.Series:
        """From a value per label to a value per cell."""
        return pd.Series(values.array.take(self.codes, allow_fill=True)).infer_objects()

    @cached_property
    def marks(self) -> list[str]:
        """The decimal marks with which every cell is a number."""
        return [mark for mark, pattern in _NUMBER.items() if self.all_match(pattern)]


def parse_columns(
    cells: Mapping[str, pa.Array], place: Callable[[int], str], separator: str | None, options: Options
) -> pd.DataFrame:
    if unknown := [name for name in options.text or () if name not in cells]:
        raise TableError(f"text names {listing(unknown)}, but the columns are {listing(cells)}.")
    columns, proven = [], set()
    for name in track(cells, "Checking columns", len(cells)):
        columns.append(column := _Column.of(name, cells[name], place, options))
        if name not in (options.text or ()) and len(column.marks) == 1:
            proven.update(column.marks)
    parsed = {}
    for column in track(columns, "Converting columns", len(columns)):
        values = None if column.name in (options.text or ()) else _values(column, proven, separator, options)
        parsed[column.name] = column.spread(_labels(column) if values is None else values)
    return pd.DataFrame(parsed)


def _values(column: _Column, proven: set[str], separator: str | None, options: Options) -> pd.Series | None:
    """A number, date or truth value for each label, or None if the column is text."""
    if not len(column.labels):
        return pd.Series([], dtype=float)
    if column.marks and options.decimal in (None, *column.marks):
        return _numbers(column, options.decimal or _decimal_mark(column, proven, separator), options)
    if column.all_match("(?i:true|false)"):
        return pd.Series(column.matches("(?i:true)"), dtype="boolean" if column.codes.min() < 0 else bool)
    if column.all_match(dates.DURATION):
        return pd.to_timedelta(column.labels.to_pandas())
    if column.share(column.matches(dates.DATE)) > 0.5:
        return _dates(column, options)
    _report_numbers_in_text(column, options)
    return None


def _decimal_mark(column: _Column, proven: set[str], separator: str | None) -> str:
    """A column such as 1,234 can be read both ways. `proven` has the marks of the columns that cannot."""
    if column.marks == [","] and "." in proven:
        example = column.cite(~column.matches(_NUMBER["."]))
        advise(
            f"Column {column.name!r} was read with a decimal comma, as in {example}, "
            "though other columns have a decimal point.",
            *_DECIMAL_FIXES,
        )
    if len(column.marks) == 1 or not (has_mark := column.matches(".*[.,].*")).any():
        return column.marks[0]
    written = "," if column.matches(".*,.*").any() else "."
    if proven == {written} or (written == "." and "," not in proven and separator != ";"):
        return written
    if proven == {"."} and separator == ",":
        return "."
    mark = next(iter(proven)) if len(proven) == 1 else "." if separator in (",", None) else written
    if separator is None and written == ".":
        mark = "."  # how a worksheet's true numbers arrive
    role = "decimal mark" if mark == written else "thousands separator"
    message = f"Column {column.name!r} has {column.cite(has_mark)}, whose {written!r} was read as a {role}."
    advise(message, *_DECIMAL_FIXES)
    return mark


def _numbers(column: _Column, mark: str, options: Options) -> pd.Series | None:
    plain = column.labels
    is_whole = column.all_match(f"[-+−]?[0-9]+(?:{_GROUPING[mark]}[0-9]+)*")
    if is_whole and column.matches("0[0-9]+").any():
        return None  # codes, whose leading zeros matter
    if mark == "," or not column.all_match("-?[0-9][-+0-9.eE]*"):
        plain = pc.replace_substring_regex(plain, rf"{_GROUPING[mark]}|^\+", "")
        plain = pc.replace_substring(pc.replace_substring(plain, "−", "-"), mark, ".")
    numbers = plain.cast(pa.float64()).to_numpy()
    if is_whole and np.abs(numbers).max() >= 2**53:
        try:
            return pd.Series(plain.cast(pa.int64()).to_numpy(), dtype="Int64" if column.codes.min() < 0 else "int64")
        except pa.ArrowInvalid:
            longest = np.abs(numbers) == np.abs(numbers).max()
            advise(f"Column {column.name!r} stays text, since {column.cite(longest)} has too many digits for a number.")
            return None
    if (is_infinite := np.isinf(numbers)).any():
        words = column.labels.filter(is_infinite).to_pylist()
        advise(
            f"Column {column.name!r} has {column.cite(is_infinite)}, and models take no infinite values.",
            options.adding("Read as missing", "missing", words),
        )
    return pd.Series(numbers.astype(np.int64) if is_whole else numbers)


def _dates(column: _Column, options: Options) -> pd.Series | None:
    is_date = column.matches(dates.DATE)
    texts = column.labels.to_pandas().where(is_date, "")
    found = dates.readings(texts, options.day_first, options.last_year)
    first, *others = found.values()
    if first.hasnans:
        _report_strays(column, first.isna().to_numpy(), "dates", options)
    elif others and (differs := (first != others[0]).to_numpy()).any():
        advise(
            f"Column {column.name!r} stays text, since {column.cite(differs)} may have the day or the month first.",
            Fix("Day first", {"day_first": True}),
            Fix("Month first", {"day_first": False}),
        )
    else:
        if options.last_year is None:
            _report_future_years(column, texts, first)
        return first
    return None


def _report_future_years(column: _Column, texts: pd.Series, moments: pd.Series) -> None:
    """25-Dec-55 is more often a birthday than a plan."""
    this_year = pd.Timestamp.now().year
    if (is_ahead := (moments.dt.year > this_year) & ~texts.str.contains(r"\d{4}")).any():
        advise(
            f"Column {column.name!r} has {column.cite(is_ahead.to_numpy())}, whose year was read as "
            f"{moments[is_ahead].iloc[0].year}.",
            Fix("None is in the future", {"last_year": this_year}),
            Fix("Keep it so", {"last_year": 2068}),
        )


def _report_numbers_in_text(column: _Column, options: Options) -> None:
    is_number = column.matches(_NUMBER[options.decimal] if options.decimal else _ANY_NUMBER)
    if is_number.all() or column.marks:
        odd = ~column.matches(_NUMBER[options.decimal or "."])
        message = f"Column {column.name!r} stays text, since {column.cite(odd)} has another decimal mark than expected."
        advise(message, *(_DECIMAL_FIXES if column.marks else [_keep_text(column, options)]))
    elif column.share(is_number | (is_decorated := column.matches(_DECORATED))) < 0.5:
        return
    elif is_decorated.any():
        advise(
            f"Column {column.name!r} stays text, since it has numbers with a sign or unit, such as "
            f"{column.cite(is_decorated)}. For numbers, save them plain.",
            _keep_text(column, options),
        )
    else:
        _report_strays(column, ~is_number, "numbers", options)


def _report_strays(column: _Column, is_stray: np.ndarray, kind: str, options: Options) -> None:
    words = column.labels.filter(is_stray).to_pylist()
    fixes = [options.adding("Read as missing", "missing", words)] if len(words) <= 10 else []
    more = f" and {counted(len(words) - 1, 'other value')}" if len(words) > 1 else ""
    advise(
        f"Column {column.name!r} stays text, since among its {kind} it has {column.cite(is_stray)}{more}.",
        *fixes,
        _keep_text(column, options),
    )


def _keep_text(column: _Column, options: Options) -> Fix:
    return options.adding("Keep it as text", "text", [column.name])


def _labels(column: _Column) -> pd.Series:
    # Weka and OpenML put single quotes around labels, even in files whose header has double ones.
    labels = pc.utf8_slice_codeunits(column.labels, 1, -1) if column.all_match("'.+'") else column.labels
    # An accent may be part of its letter or follow it, and both must be one label.
    return labels.to_pandas().str.normalize("NFC")
