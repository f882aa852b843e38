"""Columns of text cells as numbers, dates, truth values or labels.

Where a column can be read in two ways, the user's option decides, then the file's other columns, then an earlier file.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aitools_viz.core.data.cells import dates, holes, numerals
from aitools_viz.core.data.cells.column import Column
from aitools_viz.core.data.cells.formulas import FORMULA_START, GUARDED
from aitools_viz.core.data.notation import MOST_GUESSED, Notation, Notations
from aitools_viz.core.data.reading.options import Fix, Options, TableError, advise
from aitools_viz.core.data.reading.sorting import Sorted, as_text, settle_strays, sort_column
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import listing

_DECIMAL_FIXES = Fix("Decimal point", {"decimal": "."}), Fix("Decimal comma", {"decimal": ","})
_ORDER_FIXES = {
    "dmy": Fix("Day first", {"day_first": True}),
    "mdy": Fix("Month first", {"day_first": False}),
    "ymd": Fix("Year first", {"year_first": True}),
}
_FIRST = {"dmy": "the day", "mdy": "the month", "ymd": "the year"}

Converted = tuple[pd.Series, Notation]


def parse_columns(
    cells: Mapping[str, pa.Array],
    place: Callable[[int], str],
    separator: str | None,
    options: Options,
    known: Notations,
) -> tuple[pd.DataFrame, dict[str, Notation]]:
    """The table, and how each column is written. `known` is that of the file from which a model was learned."""
    for option in ("text", "numeric"):
        if unknown := [name for name in getattr(options, option) or () if name not in cells]:
            raise TableError(f"{option} names {listing(unknown)}, but the columns are {listing(cells)}.")
    parser = _Parser(separator, options, known)
    columns = [Column.of(name, cells[name], place) for name in track(cells, "Checking columns", len(cells))]
    parser.uses_na = any(column.is_in(["NA"]).any() and not _are_codes(column) for column in columns)
    sorted_columns = [parser.sort(column) for column in track(columns, "Sorting columns", len(columns))]
    parsed, notations = {}, {}
    # Labels go last, since a word that is a hole among numbers is then one among labels too.
    for own in track(sorted(sorted_columns, key=lambda own: own.kind == "labels"), "Converting columns", len(columns)):
        parsed[own.text.name], notations[own.text.name] = parser.convert(own)
    parser.report()
    return pd.DataFrame({name: parsed[name] for name in cells}), notations


def _are_codes(column: Column) -> bool:
    return column.without(column.is_in(holes.MISSING)).all_match("[A-Z]{2,5}")


class _Parser:
    """Holds what the columns of one file show about each other."""

    def __init__(self, separator: str | None, options: Options, known: Notations) -> None:
        self.separator, self.options = separator, options
        self.known = {str(name).casefold(): notation for name, notation in known.items()}
        self.known |= {str(name): notation for name, notation in known.items()}
        self.uses_na = False
        self._holes: dict[str, Notation] = {}
        self._marks: dict[str, list[str]] = {}
        self._readings: dict[str, dict[str | None, pd.Series]] = {}
        self._proven_marks: set[str] = set()
        self._proven_orders: set[str] = set()
        self._placeholders: dict[str, list[str]] = defaultdict(list)
        self._units: dict[str, str] = {}

    def _earlier(self, column: Column) -> Notation:
        return self.known.get(column.name) or self.known.get(column.name.casefold(), Notation())

    def _expected(self, column: Column) -> str:
        if column.name in (self.options.text or ()):
            return "labels"
        return "numbers" if column.name in (self.options.numeric or ()) else self._earlier(column).kind

    def sort(self, column: Column) -> Sorted:
        self._holes[column.name] = notation = self._hole_notation(column)
        column = column.without(column.is_in(notation.hole_words))
        # Weka and OpenML put single quotes around labels, even in files whose header has double ones.
        if len(column) and column.all_match("'.+'"):
            column = replace(column, labels=pc.utf8_slice_codeunits(column.labels, 1, -1))
            return Sorted("labels", column, column)
        if self.separator is not None and column.matches(f"(?s){GUARDED}.*").any():
            column = replace(column, labels=pc.replace_substring_regex(column.labels, f"^'('*{FORMULA_START})", r"\1"))
        if (expected := self._expected(column)) == "labels":
            return Sorted("labels", column, column)
        own = sort_column(column, expected, self.options)
        if own.kind == "numbers":
            self._marks[column.name] = marks = numerals.decimal_marks(own.values)
            self._proven_marks.update(marks if len(marks) == 1 else ())
        elif own.kind == "dates":
            self._readings[column.name] = found = dates.readings(own.values.labels.to_pandas(), self._orders())
            self._proven_orders.update(filter(None, found) if len(found) == 1 else ())
        return own

    def _hole_notation(self, column: Column) -> Notation:
        earlier, missing, kept = self._earlier(column), self.options.missing or (), self.options.not_missing or ()
        notation = Notation(
            missing=tuple(dict.fromkeys([*earlier.missing, *missing])),
            not_missing=tuple(dict.fromkeys([*(word for word in earlier.not_missing if word not in missing), *kept])),
        )
        is_open = "NA" not in (*notation.missing, *notation.not_missing) and not earlier.kind
        if not (is_open and column.is_in(["NA"]).any() and _are_codes(column)):
            return notation
        codes = column.words(~column.is_in(notation.hole_words))
        are_pairs = len(codes) > 1 and all(len(code) == 2 for code in codes)
        if holes.are_regions(codes) or (are_pairs and not self.uses_na and column.is_in([""]).any()):
            fix = self.options.adding("Read it as missing", "missing", ["NA"])
            advise(f"Column {column.name!r} holds codes such as {codes[0]!r}, so its 'NA' was kept as a label.", fix)
            return replace(notation, not_missing=(*notation.not_missing, "NA"))
        if are_pairs and not self.uses_na:
            fix = self.options.adding("Keep it as a label", "not_missing", ["NA"])
            advise(f"Column {column.name!r} holds two-letter codes, and its 'NA' was read as missing.", fix)
        return notation

    def _orders(self) -> list[str]:
        day_first, year_first = self.options.day_first, self.options.year_first
        orders = ["dmy", "mdy"] if day_first is None else ["dmy" if day_first else "mdy"]
        return ["ymd", *orders] if year_first or (year_first is None and day_first is None) else orders

    def convert(self, own: Sorted) -> Converted:
        converters = {"numbers": self._numbers, "dates": self._dates, "truths": _truths, "durations": _durations}
        converted = converters[own.kind](own) if own.kind in converters else None
        words = own.placeholders
        if converted is None:
            words = self._blanks(own.text) if own.text.name not in (self.options.text or ()) else ()
            column = own.text.without(own.text.is_in(words))
            # An accent may be part of its letter or follow it, and both must be one label.
            converted = column.spread(column.labels.to_pandas().str.normalize("NFC")), Notation("labels")
        elif own.stray_notice:
            advise(own.stray_notice, as_text(own.text, self.options))
        for word in words:
            self._placeholders[word].append(own.text.name)
        (values, notation), said = converted, self._holes[own.text.name]
        return values, replace(notation, missing=(*said.missing, *words), not_missing=said.not_missing)

    def _blanks(self, column: Column) -> tuple[str, ...]:
        """The file's words for a hole, unless they are among other signs, as - is beside +."""
        if not self._placeholders or self._earlier(column).kind:
            return ()
        is_blank = column.is_in(self._placeholders) & column.matches(holes.BLANK)
        return () if (column.matches(r"[^\pL\pN]+") & ~is_blank).any() else tuple(column.words(is_blank))

    def report(self) -> None:
        """What was done to many columns is said once."""
        if words := list(self._placeholders):
            names = dict.fromkeys(name for word in words for name in self._placeholders[word])
            fix = self.options.adding("Keep as text", "not_missing", words)
            advise(f"Read {listing(words)} as missing in {listing(names, 6)}.", fix)
        if self._units:
            shown = ", ".join(f"{name!r} in {unit}" for name, unit in list(self._units.items())[:6])
            fix = self.options.adding("Keep as text", "text", list(self._units))
            advise(f"Read as numbers without their unit: {shown}{' and others' * (len(self._units) > 6)}.", fix)

    def _numbers(self, own: Sorted) -> Converted | None:
        column, earlier, expected = own.values, self._earlier(own.text), self._expected(own.text)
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
        decimal = mark if shown else self.options.decimal or _only(self._proven_marks) or earlier.decimal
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
        if separator is None and written == "." and "," not in proven:
            return ".", False  # how a worksheet's true numbers arrive
        if proven == {written} or (proven == {"."} and separator == ","):
            return _only(proven), False
        if (earlier := self._earlier(column).decimal) and proven in (set(), {earlier}) and separator is not None:
            return earlier, False
        if written == "." and "," not in proven and separator != ";":
            return ".", not proven
        mark = _only(proven) or ("." if separator in (",", None) else written)
        mark = "." if separator is None and written == "." else mark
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
            if self._expected(column):
                return pd.Series(values)
            longest = column.cite(np.abs(values) == np.abs(values).max())
            advise(
                f"Column {column.name!r} stays text, since {longest} has too many digits for a number.",
                self.options.adding("Round them", "numeric", [column.name]),
            )
            return None

    def _serials(self, column: Column, values: np.ndarray, mark: str) -> Converted:
        moments = dates.from_serials(pd.Series(values))
        if not self._expected(column):
            advise(
                f"Column {column.name!r} was read as a spreadsheet's dates: {column.cite(values == values[0])} is "
                f"{moments[0]:%Y-%m-%d}.",
                self.options.adding("Keep the numbers", "numeric", [column.name]),
            )
        return column.spread(moments), Notation("dates", decimal=mark if (values % 1).any() else "")

    def _dates(self, own: Sorted) -> Converted | None:
        column, found, earlier = own.values, self._readings[own.values.name], self._earlier(own.text)
        order, moments = next(iter(found.items()))
        notice = ""
        if moments.hasnans:
            is_expected = earlier.kind == "dates" and moments.notna().any()
            if not (
                notice := settle_strays(column, moments.isna().to_numpy(), "dates", is_expected, self.options) or ""
            ):
                return None
        if len(found) > 1:
            differs = np.any([(moments != other) & moments.notna() for other in found.values()], axis=0)
            order = self._settled_order(column, list(filter(None, found)), differs) if differs.any() else None
            if differs.any() and order is None:
                return None
            moments = found.get(order, moments)
        if notice:
            advise(notice, as_text(column, self.options))
        moments, last_year = self._with_centuries(column, moments)
        return column.spread(moments), Notation("dates", order=order or "", last_year=last_year)

    def _settled_order(self, column: Column, orders: list[str], differs: np.ndarray) -> str | None:
        if self.options.year_first and "ymd" in orders:
            return "ymd"
        proven, earlier = _only(self._proven_orders), self._earlier(column).order
        if earlier in orders and proven in ("", earlier):
            return earlier
        if proven in orders:
            order, reason = proven, "like the file's other dates"
        elif orders == ["dmy", "mdy"] and column.all_match(r"\d\d?\.\d\d?\..*"):
            order, reason = "dmy", "as is usual with dots"
        else:
            ways = " or ".join(_FIRST[order] for order in orders)
            message = f"Column {column.name!r} stays text, since {column.cite(differs)} may have {ways} first."
            advise(message, *(_ORDER_FIXES[order] for order in orders))
            return None
        message = f"Column {column.name!r} has {column.cite(differs)}, read with {_FIRST[order]} first, {reason}."
        advise(message, *(_ORDER_FIXES[other] for other in orders if other != order))
        return order

    def _with_centuries(self, column: Column, moments: pd.Series) -> tuple[pd.Series, int]:
        """25-Dec-55 is more often a birthday than a plan."""
        is_short = dates.has_short_year(column.labels.to_pandas()) & moments.notna().to_numpy()
        last_year = self.options.last_year or self._earlier(column).last_year
        if not is_short.any():
            return moments, last_year
        now, years = pd.Timestamp.now().year, moments.dt.year
        is_doubtful = is_short & (years > now).to_numpy() & (not last_year)
        chosen = last_year or dates.usual_last_year(column.name, years[is_short])
        moments = moments.mask(is_short, dates.in_century(moments[is_short], chosen))
        if is_doubtful.any():
            fix = Fix("Read it as to come", {"last_year": 2068})
            advise(
                f"Column {column.name!r} has {column.cite(is_doubtful)}, whose year was read as "
                f"{moments[is_doubtful].iloc[0].year}.",
                fix if chosen == now else Fix("None is in the future", {"last_year": now}),
            )
        return moments, chosen if is_doubtful.any() else last_year


def _only(items: set[str]) -> str:
    return next(iter(items)) if len(items) == 1 else ""


def _truths(own: Sorted) -> Converted:
    column = own.values
    truths = pd.Series(column.matches("(?i:true)"), dtype="boolean" if column.codes.min() < 0 else bool)
    return column.spread(truths), Notation()


def _durations(own: Sorted) -> Converted:
    return own.values.spread(pd.to_timedelta(own.values.labels.to_pandas())), Notation()
