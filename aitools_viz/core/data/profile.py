"""What the Data page shows about a table's columns, and the changes that it offers."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.data import dates
from aitools_viz.core.data.options import MAX_CELLS
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, infer_variable
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import counted, listing, rounded

KINDS = ("categorical", "continuous", "date")
MAX_EXPANDED_ROWS = 5_000_000

_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|key|index|row|no|nr)\.?$|^(id|unnamed)([^a-z]|$))|[a-z]I[Dd]$")


@dataclass(frozen=True)
class ColumnProfile:
    """`holes` is a share. The histogram has a bar of height `counts[i]` for the label or range `bars[i]`."""

    name: Hashable
    kind: str
    holes: float
    distinct: int
    bars: tuple[str, ...]
    counts: tuple[int, ...]
    is_id_like: bool


def profile_table(table: pd.DataFrame, bars: int = 12) -> list[ColumnProfile]:
    """A profile of each column, with at most `bars` bars.

    >>> [(p.kind, p.holes, p.bars) for p in profile_table(pd.DataFrame({"sex": ["f", "m", "f", None]}))]
    [('categorical', 0.25, ('f', 'm'))]
    """
    return [_profile(name, column, bars) for name, column in track(table.items(), "Profiling", table.shape[1])]


def _profile(name: Hashable, column: pd.Series, bars: int) -> ColumnProfile:
    # An infinite value has no bar, but must not keep the page from showing its column.
    shown = column[~column.isin([np.inf, -np.inf])] if types.is_float_dtype(column.dtype) else column
    variable = infer_variable(name, shown)
    values = variable.encode(shown)
    values = values[~np.isnan(values)]
    if isinstance(variable, ContinuousVariable):
        kind, histogram = "date" if variable.is_date else "continuous", _range_bars(variable, values, bars)
    else:
        kind, histogram = "categorical", _label_bars(variable, values, bars)
    holes = float(column.isna().mean()) if len(column) else 0.0
    texts, counts = tuple(text for text, _ in histogram), tuple(int(count) for _, count in histogram)
    return ColumnProfile(name, kind, holes, column.nunique(), texts, counts, _is_id_like(name, column))


def _label_bars(variable: CategoricalVariable, codes: np.ndarray, bars: int) -> list[tuple[str, int]]:
    counts = np.bincount(codes.astype(int), minlength=variable.size)
    if variable.size <= bars:
        return [(variable.text(code), count) for code, count in enumerate(counts)]
    common, rare = np.split(np.argsort(-counts, kind="stable"), [bars - 1])
    return [
        *((variable.text(code), counts[code]) for code in common),
        (counted(len(rare), "other"), counts[rare].sum()),
    ]


def _range_bars(variable: ContinuousVariable, values: np.ndarray, bars: int) -> list[tuple[str, int]]:
    if not len(values):
        return []
    low, high = values.min(), values.max()
    if low == high:
        return [(variable.text(low), len(values))]
    if variable.whole and max(-low, high) < 2**52:
        # Every bar spans equally many whole numbers, or the histogram would show a comb that is not in the data.
        step = (high - low) // bars + 1
        counts = np.bincount(((values - low) // step).astype(int))
        starts = low + step * np.arange(len(counts))
        ends = [(variable.text(start), variable.text(min(start + step - 1, high))) for start in starts]
    else:
        edges = np.linspace(low, high, bars + 1)
        counts = np.bincount(np.searchsorted(edges[1:-1], values, side="right"), minlength=bars)
        digits = int(np.ceil(np.log10(max(-low, high) / (high - low) * bars))) + 1
        texts = [variable.text(edge) if variable.is_date else rounded(edge, max(digits, 3)) for edge in edges]
        ends = [(texts[bar], texts[bar + 1]) for bar in range(bars)]
    return [(a if a == b else f"{a} to {b}", count) for (a, b), count in zip(ends, counts, strict=True)]


def id_like_columns(table: pd.DataFrame) -> list[Hashable]:
    """The columns that name rows and say nothing about them.

    >>> id_like_columns(pd.DataFrame({"PassengerId": [7, 3, 9, 4, 1], "age": [22, 38, 26, 35, 54]}))
    ['PassengerId']
    """
    return [name for name, column in table.items() if _is_id_like(name, column)]


def _is_id_like(name: Hashable, column: pd.Series) -> bool:
    seen = column.dropna()
    is_named = _ID_NAME.search(str(name)) is not None
    if len(seen) < (5 if is_named else 20) or seen.dtype.kind in "bmM" or seen.nunique() < 0.9 * len(seen):
        return False
    if not types.is_numeric_dtype(seen.infer_objects().dtype):
        # Numbers or dates that stayed text, for a stray word, are worth mending and not leaving out.
        texts = seen.iloc[:200].astype(str)
        return is_named or texts.str.fullmatch(rf"-?(?:0|[1-9]\d{{0,6}})(?:[.,]\d+)*|{dates.DATE}").mean() < 0.5
    values = seen.to_numpy(dtype=float)
    counts_rows = values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    return counts_rows or (is_named and bool((values == np.floor(values)).all()))


def convert_column(column: pd.Series, kind: str) -> pd.Series:
    """The column with the type that gives it one of the `KINDS`. No cell is lost: one that does not fit is an error.

    >>> convert_column(pd.Series(["1", "2.5"]), "continuous").tolist()
    [1.0, 2.5]
    """
    if kind not in KINDS:
        raise ValueError(f"There is no kind {kind!r}. Choose from {listing(KINDS)}.")
    if kind == "categorical":
        return column.astype("category")
    plain = column.astype(object).infer_objects() if isinstance(column.dtype, pd.CategoricalDtype) else column
    is_date = types.is_datetime64_any_dtype(plain.dtype)
    if kind == "date":
        converted = plain if is_date else _as_dates(plain)
    else:
        converted = pd.to_numeric(plain.astype(str) if is_date else plain, errors="coerce").astype(float)
    if (is_lost := (converted.isna() & column.notna()).to_numpy()).any():
        raise ValueError(
            f"Column {column.name!r} cannot be {'a date' if kind == 'date' else kind}: row "
            f"{column.index[is_lost].tolist()[0]!r} holds {str(column[is_lost].iloc[0])!r}. "
            "Mend that cell, or read its value as missing."
        )
    if kind == "continuous" and converted.notna().any() and converted.dropna().isin([0, 1]).all():
        raise ValueError(f"Column {column.name!r} holds only 0 and 1, so it is always categorical. Leave it as it is.")
    return converted


def _as_dates(column: pd.Series) -> pd.Series:
    texts = column.astype(str).where(column.notna(), "").reset_index(drop=True)
    first, *others = dates.readings(texts, None).values()
    if others and not first.equals(others[0]):
        raise ValueError(f"Column {column.name!r} may have the day or the month first. Read the file with day_first.")
    return first.set_axis(column.index).rename(column.name)


def split_table(
    table: pd.DataFrame, test_share: float = 0.25, target: Hashable | None = None, random_state: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and test rows, in the table's order. Each label of a categorical `target` is split in proportion.

    >>> train, test = split_table(pd.DataFrame({"y": list("aaaabbbb")}), 0.25, "y")
    >>> len(train), test["y"].tolist()
    (6, ['a', 'b'])
    """
    if not 0 <= test_share < 1:
        raise ValueError(f"The test share must be at least 0 and below 1, not {test_share!r}.")
    strata = np.zeros(len(table), dtype=int)
    if target is not None and isinstance(infer_variable(target, _column(table, target)), CategoricalVariable):
        strata = pd.factorize(table[target], use_na_sentinel=False)[0]
    order = np.random.RandomState(random_state).permutation(len(table))
    groups = pd.Series(strata[order]).groupby(strata[order])
    rank, size = groups.cumcount().to_numpy(), groups.transform("size").to_numpy()
    # Rows go to the test in the order of their quantile within their class, and a class's last row goes last of all.
    quantile = np.where(rank == size - 1, 1.0, (rank + 0.5) / size)
    count = min(max(round(test_share * len(table)), int(test_share > 0)), max(len(table) - 1, 0))
    is_test = np.zeros(len(table), dtype=bool)
    is_test[order[np.argsort(quantile, kind="stable")[:count]]] = True
    return table[~is_test], table[is_test]


def expand_counts(table: pd.DataFrame, counts: Hashable) -> pd.DataFrame:
    """A row per record, from a table whose column `counts` says how often each row occurs.

    >>> expand_counts(pd.DataFrame({"smokes": ["y", "n"], "men": [2, 1]}), "men")["smokes"].tolist()
    ['y', 'y', 'n']
    """
    column = _column(table, counts)
    numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (is_wrong := ~(np.isfinite(numbers) & (numbers >= 0) & (numbers == np.floor(numbers)))).any():
        raise ValueError(
            f"Counts are whole numbers, 0 or more, but {counts!r} has {str(column[is_wrong].iloc[0])!r} in row "
            f"{table.index[is_wrong].tolist()[0]!r}. Mend that cell, or choose another column."
        )
    limit = min(MAX_EXPANDED_ROWS, MAX_CELLS // table.shape[1])
    if not 0 < numbers.sum() <= limit:
        raise ValueError(
            f"The counts in {counts!r} add up to {counted(numbers.sum(), 'row')}, and a table can have 1 to {limit:,}. "
            "Scale them, or choose another column."
        )
    rows = np.repeat(np.arange(len(table)), numbers.astype(np.int64))
    return table.drop(columns=[counts]).iloc[rows].reset_index(drop=True)


def _column(table: pd.DataFrame, name: Hashable) -> pd.Series:
    if name not in table.columns:
        raise ValueError(f"There is no column {name!r}. The columns are {listing(table.columns)}.")
    return table[name]
