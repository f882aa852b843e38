"""The dataset format of the C++ aitools library: a few `key: value` lines, then a row of numbers a line."""

import re

import numpy as np
import pandas as pd

from aitools_viz.core.data.reading.options import TableError, check_size
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import counted

_MAX_CATEGORIES = 100_000


def is_aitools_dataset(text: str) -> bool:
    return re.match(r"\s*(dataset: *[0-9.]+\s*[\r\n]|category_counts:)", text) is not None


def parse_aitools_dataset(text: str) -> tuple[list[str], list[pd.Series], list[tuple[int, str]]]:
    """The names, which are empty if the file has none, the columns, and the numbered lines that they come from.

    Categories keep their integer codes.
    """
    records: dict[str, tuple[int, list[str]]] = {}
    rows = []
    for number, line in enumerate(re.split("\r\n|\r|\n", text), start=1):
        key, colon, value = line.strip().partition(":")
        if colon and (key in records or key not in ("dataset", "category_counts", "features")):
            raise TableError(f"Line {number} has an unknown or repeated key, {key[:40]!r}. Remove that line.")
        if colon:
            records[key] = number, value.split()
        elif key:
            rows.append((number, key))
    counts = _category_counts(records)
    number, names = records.get("features", (0, []))
    if names and len(names) != len(counts):
        raise TableError(f"Line {number} has {counted(len(names), 'name')} for {counted(len(counts), 'variable')}.")
    if not rows:
        raise TableError("The aitools dataset has no rows.")
    check_size(len(rows), len(counts))
    values = np.empty((len(rows), len(counts)))
    for start in track(range(0, len(rows), 10_000), "Reading rows", -(-len(rows) // 10_000)):
        values[start : start + 10_000] = [_row(*row, len(counts)) for row in rows[start : start + 10_000]]
    # To the C++ library a count of 1 is continuous.
    counts = [0 if n == 1 and np.nan_to_num(column).any() else n for n, column in zip(counts, values.T, strict=True)]
    is_code = (values >= 0) & (values < counts) & (values == np.floor(values))
    is_wrong = np.isinf(values) | ((np.array(counts) > 0) & ~is_code & ~np.isnan(values))
    if is_wrong.any():
        i, j = np.argwhere(is_wrong)[0]
        expected = f"a category from 0 to {counts[j] - 1}" if counts[j] else "a finite number"
        raise TableError(f"Line {rows[i][0]} has {values[i, j]:g} in column {j + 1}, which takes {expected} or nan.")
    columns = [_column(column, count) for column, count in zip(values.T, counts, strict=True)]
    return names or [""] * len(counts), columns, rows


def _category_counts(records: dict[str, tuple[int, list[str]]]) -> list[int]:
    if "category_counts" not in records:
        raise TableError("The aitools dataset has no category_counts line. Add one, with a number per variable.")
    number, words = records["category_counts"]
    if not words or not all(re.fullmatch("[0-9]{1,6}", word) and int(word) <= _MAX_CATEGORIES for word in words):
        raise TableError(f"Line {number} must have a whole number from 0 to {_MAX_CATEGORIES:,} for each variable.")
    return [int(word) for word in words]


def _row(number: int, line: str, width: int) -> list[float]:
    words = line.split()
    if len(words) != width:
        raise TableError(f"Line {number} has {counted(len(words), 'value')}, but category_counts has {width}.")
    try:
        return list(map(float, words))
    except ValueError as error:
        raise TableError(f"Line {number} must hold numbers, with nan for a missing one: {error}.") from None


def _column(values: np.ndarray, count: int) -> pd.Series:
    if not count:
        return pd.Series(values)
    return pd.Series(pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), np.arange(count)))
