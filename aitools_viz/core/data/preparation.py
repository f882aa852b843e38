"""A user's choices about a table's columns, carried out and written down as pandas code that does the same."""

import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from aitools_viz.core.data.identifiers import IDS, id_like_columns
from aitools_viz.core.data.notation import TARGET
from aitools_viz.core.data.profile import KINDS, kind_of
from aitools_viz.core.data.reading.options import MAX_CELLS
from aitools_viz.core.wording import counted, listing

MAX_EXPANDED_ROWS = 5_000_000
_FEW_VALUES = 20
_MOST_USUAL_CLASSES = 100
_MOST_INNER_CODES = 10
_CLASS_NAMES = ("class", "label", "target", "outcome")


@dataclass(frozen=True)
class Choices:
    """`kinds` holds the columns whose kind was changed. `target` is a class, a number to predict, or None.

    A target of a few whole numbers is a class, unless `kinds` says that it is continuous.
    """

    target: Hashable | None
    left_out: frozenset[Hashable] = frozenset()
    kinds: Mapping[Hashable, str] = field(default_factory=dict)
    counts: Hashable | None = None
    test_share: float = 0.25


def can_be_class(column: pd.Series) -> bool:
    """Whether a column holds labels, or so few numbers that they may be codes.

    >>> can_be_class(pd.Series([1, 2, 2])), can_be_class(pd.Series([1.5, 2.5, 2.5]))
    (True, False)
    """
    seen = column.dropna()
    if seen.empty or (kind := kind_of(seen)) == "date":
        return False
    if kind == "categorical":
        return True
    values = seen.unique()
    return seen.dtype.kind in "iuf" and len(values) <= _FEW_VALUES and bool((np.round(values) == values).all())


def can_be_predicted(column: pd.Series) -> bool:
    """Whether a column can be the class, or holds finite numbers, dates or durations.

    >>> can_be_predicted(pd.Series([1.5, np.inf])), can_be_predicted(pd.Series(pd.to_datetime(["2024"])))
    (False, True)
    """
    if can_be_class(seen := column.dropna()):
        return True
    return len(seen) > 0 and (seen.dtype.kind not in "iuf" or bool(np.isfinite(seen).all()))


def can_be_counts(column: pd.Series) -> bool:
    return types.is_numeric_dtype(column.dtype) and bool(_is_count(column).all())


def _is_count(column: pd.Series) -> np.ndarray:
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    return np.isfinite(numbers) & (numbers >= 0) & (numbers == np.floor(numbers))


def possible_classes(table: pd.DataFrame, choices: Choices) -> Iterator[pd.Series]:
    """The columns in use that can be the class, from the last to the first."""
    for name in columns_in_use(table, choices)[::-1]:
        kind = choices.kinds.get(name)
        if kind != "continuous" and can_be_class(column := with_kind(table[name], kind)[0]):
            yield column


def columns_in_use(table: pd.DataFrame, choices: Choices) -> list[Hashable]:
    return [name for name in table.columns.tolist() if name not in choices.left_out and name != choices.counts]


def usual_class(table: pd.DataFrame, choices: Choices) -> Hashable | None:
    """The column of labels that is called the class, or stands last, or is the later of the only two. Else None.

    One with a single label, or with very many, comes second.

    >>> usual_class(pd.DataFrame({"sick": ["y", "n"], "mass": [1.5, 2.5], "ward": ["a", "a"]}), Choices(None))
    'sick'
    """
    used, most = columns_in_use(table, choices), np.clip(len(table) // 2, _FEW_VALUES, _MOST_USUAL_CLASSES)

    def is_likely(column: pd.Series) -> bool:
        is_inner_number = column.name != used[-1] and column.dtype.kind in "iuf"
        return 2 <= column.nunique() <= (_MOST_INNER_CODES if is_inner_number else most)

    named = table[[name for name in used if str(name).casefold() in _CLASS_NAMES]]
    if (called := next(filter(is_likely, possible_classes(named, choices)), None)) is not None:
        return called.name
    likely = [column.name for column in islice(filter(is_likely, possible_classes(table, choices)), 3)]
    if likely:
        return likely[0] if len(likely) < 3 or likely[0] == used[-1] or likely[0] in choices.kinds else None
    return next((own.name for own in possible_classes(table, choices) if own.dtype.kind not in "iuf"), None)


def prepare(table: pd.DataFrame, choices: Choices) -> tuple[pd.DataFrame, list[str]]:
    """The table as the models take it, and lines of Python that make it from `table`. A class is categorical.

    >>> prepare(pd.DataFrame({"id": [7, 8], "grade": [1, 2]}), Choices("grade", frozenset({"id"})))[1]
    ["table = table.drop(columns=['id'])", "table['grade'] = table['grade'].astype('category')"]
    """
    left_out = [name for name in table.columns.tolist() if name in choices.left_out and name != choices.counts]
    table = table.drop(columns=left_out)
    lines = [f"table = table.drop(columns={left_out!r})"] if left_out else []
    if table.columns.difference([choices.counts], sort=False).empty:
        raise ValueError("That would leave no column to learn from. Put another back first.")
    for name in [name for name in table.columns.tolist() if name in choices.kinds or name == choices.target]:
        if name == choices.counts:
            continue
        column, code = with_kind(table[name], choices.kinds.get(name))
        if name == choices.target:
            if not can_be_predicted(column):
                raise ValueError(
                    f"Column {name!r} cannot be predicted: it holds no value, or an infinite one. Mend its "
                    "cells first, or choose another."
                )
            if choices.kinds.get(name) != "continuous" and can_be_class(column):
                column, code = with_kind(column, "categorical", code)
        if code != "{}":
            table[name] = column
            lines.append(f"table[{name!r}] = " + code.replace("{}", f"table[{name!r}]", 1))
    if (counts := choices.counts) is not None:
        table = expand_counts(table, counts)
        lines += [
            f"table = table.loc[table.index.repeat(table[{counts!r}].astype(int))]",
            f"table = table.drop(columns=[{counts!r}]).reset_index(drop=True)",
        ]
    table.attrs[TARGET] = choices.target
    # The user has chosen the columns, so no learner may leave one out.
    lines += [f"table.attrs[{IDS!r}] = []"] * bool(id_like_columns(table))
    table.attrs[IDS] = []
    return table, lines


def with_kind(column: pd.Series, kind: str | None, code: str = "{}") -> tuple[pd.Series, str]:
    """The column with the type that gives it one of the `KINDS`, and its `code` with the conversion around it.

    No cell is lost: one that does not fit is an error.

    >>> numbers, code = with_kind(pd.Series(["1", "2.5"]), "continuous")
    >>> numbers.tolist(), code
    ([1.0, 2.5], 'pd.to_numeric({}.astype(object))')
    """
    if kind is None or kind == kind_of(column):
        return column, code
    if kind not in KINDS:
        raise ValueError(f"There is no kind {kind!r}. Choose from {listing(KINDS)}.")
    if kind == "categorical":
        return column.astype("category"), f"{code}.astype('category')"
    if kind == "date":
        converted, code = _as_dates(column, code)
    else:
        converted = pd.to_numeric(column.astype(object), errors="coerce")
        code = f"pd.to_numeric({code}.astype(object))"
    if (is_lost := (converted.isna() & column.notna()).to_numpy()).any():
        raise ValueError(
            f"Column {column.name!r} cannot be {'a date' if kind == 'date' else kind}: row "
            f"{np.argmax(is_lost) + 1:,} holds {str(column[is_lost].iloc[0])!r}. "
            "Mend that cell, or read its value as missing."
        )
    if kind_of(converted) != kind:
        raise ValueError(f"Column {column.name!r} holds only 0 and 1, so it is always categorical. Leave it as it is.")
    return converted, code


def _as_dates(column: pd.Series, code: str) -> tuple[pd.Series, str]:
    texts, code = column.convert_dtypes().astype("string"), f"{code}.convert_dtypes().astype('string')"
    forms = ["ISO8601"]
    if texts.notna().any() and not (first := texts.dropna().iloc[0])[:4].isdigit():
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            forms = [guess_datetime_format(first, day_first) or "ISO8601" for day_first in (True, False)]
    readings = {}
    for form in forms:
        with suppress(ValueError):
            readings[form] = pd.to_datetime(texts, format=form, errors="coerce")
    if not readings:
        raise ValueError(f"Column {column.name!r} cannot be a date, since it mixes time zones. Save it in one.")
    form = max(readings, key=lambda form: readings[form].count())
    best = readings[form]
    if any(other.count() == len(texts.dropna()) and not other.equals(best) for other in readings.values()):
        raise ValueError(f"Column {column.name!r} may have the day or the month first. Read the file with day_first.")
    return best, f"pd.to_datetime({code}, format={form!r})"


def expand_counts(table: pd.DataFrame, counts: Hashable) -> pd.DataFrame:
    """A row per record, from a table whose column `counts` says how often each row occurs.

    >>> expand_counts(pd.DataFrame({"smokes": ["y", "n"], "men": [2, 1]}), "men")["smokes"].tolist()
    ['y', 'y', 'n']
    """
    column = table[counts]
    if not types.is_numeric_dtype(column.dtype):
        raise ValueError(f"Counts are numbers, but {counts!r} starts with {str(column.iloc[0])!r}. Choose another.")
    if (is_wrong := ~_is_count(column)).any():
        raise ValueError(
            f"Counts are whole numbers, 0 or more, but {counts!r} has {str(column[is_wrong].iloc[0])!r} in row "
            f"{np.argmax(is_wrong) + 1:,}. Mend that cell, or choose another column."
        )
    numbers = column.to_numpy(dtype=float)
    limit = min(MAX_EXPANDED_ROWS, MAX_CELLS // table.shape[1])
    if not 0 < numbers.sum() <= limit:
        raise ValueError(
            f"The counts in {counts!r} add up to {counted(numbers.sum(), 'row')}, and a table can have 1 to {limit:,}. "
            "Scale them, or choose another column."
        )
    rows = np.repeat(np.arange(len(table)), numbers.astype(np.int64))
    return table.drop(columns=[counts]).iloc[rows].reset_index(drop=True)
