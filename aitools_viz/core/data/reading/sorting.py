"""Which kind of values a column of text holds, and which of its cells hold none."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aitools_viz.core.data.cells import dates, holes, numerals
from aitools_viz.core.data.cells.column import Column
from aitools_viz.core.data.reading.options import Fix, Options, advise
from aitools_viz.core.wording import counted

TRUTH = "(?i:true|false)"
_OTHER_VALUE = re.compile(f"{TRUTH}|{dates.DATE}|{dates.DURATION}")
_FEW_VALUES, _MANY_VALUES, _FEW_WORDS = 10, 20, 3
_STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Sorted:
    """`values` has only the cells of its `kind`: numbers, dates, durations, truths or labels.

    Those left out of `text`, the column as labels, are its `placeholders` and the strays that `stray_notice` tells of.
    """

    kind: str
    values: Column
    text: Column
    unit: str = ""
    placeholders: tuple[str, ...] = ()
    stray_notice: str = ""


def sort_column(text: Column, expected: str, options: Options) -> Sorted:
    """`expected` is "numbers" or "dates" where the user or an earlier file says so."""
    if text.all_match(numerals.ANY_NUMBER):
        return Sorted("numbers", text, text)
    labels = Sorted("labels", text, text)
    if not expected and not any(map(_may_be_value, text.labels[:200].to_pylist())):
        return labels
    is_protected = text.is_in(options.not_missing or ())
    is_placeholder = text.matches(holes.PLACEHOLDER) & ~is_protected
    column, placeholders = _with_ascii_digits(text.without(is_placeholder)), tuple(text.words(is_placeholder))
    if not len(column):
        return Sorted("numbers", column, text, placeholders=placeholders)
    if column.all_match(TRUTH) and text.without(text.matches(holes.BLANK)).all_match(TRUTH):
        return Sorted("truths", column, text, placeholders=placeholders)
    if column.all_match(dates.DURATION):
        return Sorted("durations", column, text, placeholders=placeholders)
    kind, unit, is_value = "dates", "", column.matches(f"{dates.DATE}|{dates.SERIAL}")
    if column.share(is_value) <= 0.5 or not column.matches(dates.DATE).any():
        kind, is_value = "numbers", column.matches(numerals.ANY_NUMBER)
    if kind == "numbers" and not is_value.all():
        if bare := numerals.without_unit(column):
            column, unit = bare
            is_value = column.matches(numerals.ANY_NUMBER)
        elif column.share(~is_value) > _STRAY_SHARE:
            _report_units(column, options)
            return labels
    if is_value.all():
        return Sorted(kind, column, text, unit, placeholders)
    if expected and not is_value.any():
        return labels
    notice = settle_strays(column, ~is_value, kind, bool(expected), options)
    return labels if notice is None else Sorted(kind, column.without(~is_value), text, unit, placeholders, notice)


def _may_be_value(cell: str) -> bool:
    cell = cell if cell.isascii() else numerals.ascii_digits(cell)
    return numerals.split_amount(cell)[1] is not None or _OTHER_VALUE.fullmatch(cell) is not None


def settle_strays(column: Column, is_stray: np.ndarray, kind: str, is_expected: bool, options: Options) -> str | None:
    """What to say of strays that become holes. If the column is better left as text, None, and the user is asked."""
    if column.share(is_stray) > 0.5 and not is_expected:
        return None
    words = column.words(is_stray)
    story = column.cite(is_stray) + (f" and {counted(len(words) - 1, 'other value')}" if len(words) > 1 else "")
    is_rare = column.share(is_stray) <= _STRAY_SHARE or column.counts[is_stray].sum() == 1
    values = column.without(is_stray)
    # However often "refused" occurs, many different numbers are no labels.
    is_rare |= len(words) <= _FEW_WORDS and len(values) > _MANY_VALUES and not re.search(r"\d", "".join(words))
    # Among a few whole numbers, "5more" or "X" is one more label. Among many, several such as "V57" show codes.
    are_measured = len(values) > _FEW_VALUES or (len(values) > 3 and not values.all_match("[-+]?[0-9]+"))
    are_codes = kind == "numbers" and sum(bool(re.fullmatch(r"[A-Z]+\d[\w.]*|\d+[A-Z]\w*", w)) for w in words) > 2
    is_wanted = column.is_in(options.not_missing or ())[is_stray].any()
    are_infinite = column.matches(numerals.INFINITY)[is_stray].all()
    if is_expected or (not is_wanted and (are_infinite or (is_rare and are_measured and not are_codes))):
        return f"Among its {kind}, column {column.name!r} has {story}, read as missing."
    if len(words) <= 10:
        fixes = [options.adding("Read as missing", "missing", words)]
    else:
        fixes = [options.adding("Read as missing", "numeric", [column.name])] * (kind == "numbers")
    advise(
        f"Column {column.name!r} stays text, since among its {kind} it has {story}.", *fixes, as_text(column, options)
    )
    return None


def as_text(column: Column, options: Options) -> Fix:
    return options.adding("Keep it as text", "text", [column.name])


def _with_ascii_digits(column: Column) -> Column:
    if not (is_other := column.matches(numerals.OTHER_DIGITS)).any():
        return column
    texts = pa.array(map(numerals.ascii_digits, column.words(is_other)), column.labels.type)
    return replace(column, labels=pc.replace_with_mask(column.labels, pa.array(is_other), texts))


def _report_units(column: Column, options: Options) -> None:
    units = pd.Series([numerals.split_amount(text)[1] for text in column.labels.to_pylist()], dtype="str")
    is_measure = units.str.fullmatch(numerals.UNIT).to_numpy()
    if column.share(is_measure) > 0.5 and units[is_measure].nunique() > 1:
        is_other = is_measure & (units != units[is_measure].iloc[0]).to_numpy()
        advise(
            f"Column {column.name!r} stays text, since it mixes units: {column.cite(is_measure)} and "
            f"{column.cite(is_other)}. For numbers, save them in one unit.",
            as_text(column, options),
        )
