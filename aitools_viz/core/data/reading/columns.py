"""Columns of text cells as numbers, dates, truth values or labels.

Where a column can be read in two ways, the user's option decides, then the file's other columns, then an earlier file.
"""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd
import pyarrow.compute as pc

from aitools_viz.core.data.cells.column import Column
from aitools_viz.core.data.cells.formulas import FORMULA_START, GUARDED
from aitools_viz.core.data.notation import Notation, Notations
from aitools_viz.core.data.reading.date_columns import DateReader
from aitools_viz.core.data.reading.hints import Converted, Hints
from aitools_viz.core.data.reading.hole_columns import HoleFinder
from aitools_viz.core.data.reading.number_columns import NumberReader
from aitools_viz.core.data.reading.options import Options, TableError, advise
from aitools_viz.core.data.reading.sorting import Sorted, as_text, sort_column
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import listing


def parse_columns(
    columns: list[Column], separator: str | None, options: Options, known: Notations, typed: Collection[str] = ()
) -> tuple[pd.DataFrame, dict[str, Notation]]:
    """The table, and how each column is written. `known` is that of the file from which a model was learned.

    The `typed` columns hold a worksheet's own numbers, which are written with a decimal point.
    """
    names = [column.name for column in columns]
    for option in ("text", "numeric"):
        if unknown := [name for name in getattr(options, option) or () if name not in names]:
            raise TableError(f"{option} names {listing(unknown)}, but the columns are {listing(names)}.")
    parser = _Parser(Hints(options, known), separator, columns, typed)
    sorted_columns = [parser.sort(column) for column in track(columns, "Sorting columns", len(columns))]
    parsed, notations = {}, {}
    # Labels go last, since a word that is a hole among numbers is then one among labels too.
    for own in track(sorted(sorted_columns, key=lambda own: own.kind == "labels"), "Converting columns", len(columns)):
        parsed[own.text.name], notations[own.text.name] = parser.convert(own)
    parser.holes.report()
    parser.numbers.report()
    return pd.DataFrame({name: parsed[name] for name in names}), notations


class _Parser:
    def __init__(self, hints: Hints, separator: str | None, columns: list[Column], typed: Collection[str]) -> None:
        self.hints, self.options, self.separator = hints, hints.options, separator
        self.holes, self.numbers = HoleFinder(hints, columns), NumberReader(hints, separator, typed)
        self.dates = DateReader(hints)
        self._said: dict[str, Notation] = {}

    def sort(self, column: Column) -> Sorted:
        self._said[column.name] = notation = self.holes.notation(column)
        column = column.without(column.is_in(notation.hole_words))
        # Weka and OpenML put single quotes around labels, even in files whose header has double ones.
        if len(column) and column.all_match("'.+'"):
            column = replace(column, labels=pc.utf8_slice_codeunits(column.labels, 1, -1))
            return Sorted("labels", column, column)
        if self.separator is not None and column.matches(f"(?s){GUARDED}.*").any():
            column = replace(column, labels=pc.replace_substring_regex(column.labels, f"^'('*{FORMULA_START})", r"\1"))
        if (expected := self.hints.expected(column)) == "labels":
            return Sorted("labels", column, column)
        own = sort_column(column, expected, self.options)
        if own.kind == "numbers":
            self.numbers.survey(own.values)
        elif own.kind == "dates":
            self.dates.survey(own.values)
        return own

    def convert(self, own: Sorted) -> Converted:
        converters = {
            "numbers": self.numbers.convert,
            "dates": self.dates.convert,
            "truths": _truths,
            "durations": _durations,
        }
        converted = converters[own.kind](own) if own.kind in converters else None
        words = own.placeholders
        if converted is None:
            words = self.holes.blanks(own.text) if own.text.name not in (self.options.text or ()) else ()
            column = own.text.without(own.text.is_in(words))
            # An accent may be part of its letter or follow it, and both must be one label.
            converted = column.spread(column.labels.to_pandas().str.normalize("NFC")), Notation("labels")
        elif own.stray_notice:
            advise(own.stray_notice, as_text(own.text, self.options))
        self.holes.note(own.text, words)
        (values, notation), said = converted, self._said[own.text.name]
        return values, replace(notation, missing=(*said.missing, *words), not_missing=said.not_missing)


def _truths(own: Sorted) -> Converted:
    column = own.values
    truths = pd.Series(column.matches("(?i:true)"), dtype="boolean" if column.codes.min() < 0 else bool)
    return column.spread(truths), Notation()


def _durations(own: Sorted) -> Converted:
    return own.values.spread(pd.to_timedelta(own.values.labels.to_pandas())), Notation()
