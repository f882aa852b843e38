"""What the Data page shows about a table's columns."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from aitools_viz.core.data.cells import dates, headings
from aitools_viz.core.data.cells.column import matching
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, Variable, infer_variable
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import counted, rounded

KINDS = ("categorical", "continuous", "date")

_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|uuid|guid|ssn)\.?$|^(id|unnamed)([^a-z]|$)|^(key|index|row|no|nr)\.?$)|[a-z]I[Dd]$"
)
_NUMBERED_NAME = re.compile(r"(?i:[^a-z](key|no|nr)\.?$|(^|[^a-z])name$)")
_CAPITALISED = r"\p{Lu}[\pL'’.-]*"
_FULL_NAME = rf"{_CAPITALISED}(?:,? (?:\p{{Ll}}{{1,3}} ){{0,2}}{_CAPITALISED}){{1,4}}|\p{{Han}}{{2,4}}|\S+@\S+\.\pL+"
_MANY_VALUES = 20


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """`holes` is a share. `by_class[i, c]` counts the rows of class c that have the label or range `bars[i]`."""

    kind: str
    holes: float
    distinct: int
    bars: tuple[str, ...]
    by_class: np.ndarray

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(self.by_class.sum(axis=1).tolist())


def kind_of(column: pd.Series) -> str:
    """One of the `KINDS`: how a model takes the column."""
    return _kind(infer_variable(column.name, _finite(column)))


def profile_column(column: pd.Series, classes: np.ndarray | None = None, bars: int = 12) -> ColumnProfile:
    """A histogram of at most `bars` bars, and more. `classes` has a code, 0 or more, for each row.

    >>> profile = profile_column(pd.Series(["f", "m", "f", None]))
    >>> profile.kind, profile.holes, profile.bars, profile.counts
    ('categorical', 0.25, ('f', 'm'), (2, 1))
    """
    variable = infer_variable(column.name, shown := _finite(column))
    values = variable.encode(shown)
    is_seen = ~np.isnan(values)
    if isinstance(variable, ContinuousVariable):
        texts, places = _range_bars(variable, values[is_seen], bars)
    else:
        texts, places = _label_bars(variable, values[is_seen].astype(int), bars)
    classes = np.zeros(len(column), int) if classes is None else classes
    width = classes.max(initial=0) + 1
    by_class = np.bincount(places * width + classes[is_seen], minlength=len(texts) * width).reshape(-1, width)
    holes = float(column.isna().mean()) if len(column) else 0.0
    return ColumnProfile(_kind(variable), holes, column.nunique(), tuple(texts), by_class)


def _finite(column: pd.Series) -> pd.Series:
    # An infinite value has no bar, but must not keep the page from showing its column.
    return column.mask(np.isinf(column).fillna(False)) if types.is_float_dtype(column.dtype) else column


def _kind(variable: Variable) -> str:
    return "categorical" if isinstance(variable, CategoricalVariable) else "date" if variable.is_date else "continuous"


def _label_bars(variable: CategoricalVariable, codes: np.ndarray, bars: int) -> tuple[list[str], np.ndarray]:
    """The bars' texts, and the bar of each value."""
    if variable.size <= bars:
        return [variable.text(code) for code in range(variable.size)], codes
    order = np.argsort(-np.bincount(codes, minlength=variable.size), kind="stable")
    texts = [*map(variable.text, order[: bars - 1]), counted(variable.size - bars + 1, "other")]
    return texts, np.minimum(np.argsort(order), bars - 1)[codes]


def _range_bars(variable: ContinuousVariable, values: np.ndarray, bars: int) -> tuple[list[str], np.ndarray]:
    if not len(values) or (low := values.min()) == (high := values.max()):
        return [variable.text(value) for value in values[:1]], np.zeros(len(values), int)
    if variable.whole and max(-low, high) < 2**52:
        # Every bar spans equally many whole numbers, or the histogram would show a comb that is not in the data.
        step = (high - low) // bars + 1
        places = ((values - low) // step).astype(int)
        starts = low + step * np.arange(places.max() + 1)
        ends = [(variable.text(start), variable.text(min(start + step - 1, high))) for start in starts]
    else:
        edges = np.linspace(low, high, bars + 1)
        places = np.searchsorted(edges[1:-1], values, side="right")
        digits = int(np.ceil(np.log10(max(-low, high) / (high - low) * bars))) + 1
        texts = [variable.text(edge) if variable.is_time else rounded(edge, max(digits, 3)) for edge in edges]
        ends = [(texts[bar], texts[bar + 1]) for bar in range(bars)]
    return [a if a == b else f"{a} to {b}" for a, b in ends], places


def id_like_columns(table: pd.DataFrame) -> list[Hashable]:
    """The columns that name rows or people, and say nothing about them.

    >>> id_like_columns(pd.DataFrame({"PassengerId": [7, 3, 9, 4, 1], "age": [22, 38, 26, 35, 54]}))
    ['PassengerId']
    """
    if len(table) < 5:
        return []
    # A column of numbers is mostly settled by its name and first cells, which keeps a wide table quick.
    is_number = np.array([dtype.kind in "iuf" for dtype in table.dtypes], dtype=bool)
    starts = table.iloc[:5].iloc[:, is_number].to_numpy(dtype=float, na_value=np.nan)
    is_suspect = np.array([dtype.kind in "OSU" for dtype in table.dtypes], dtype=bool)
    is_suspect[is_number] = (starts[1:] == starts[:-1] + 1).all(axis=0)
    suspects = [j for j, name in enumerate(table.columns) if is_suspect[j] or (is_number[j] and _is_id_name(name))]
    columns = (table.iloc[:, j] for j in track(suspects, "Looking for IDs", len(suspects)))
    return [column.name for column in columns if _is_id_like(column.name, column)]


def _is_id_name(name: Hashable) -> bool:
    return bool(_ID_NAME.search(str(name)) or _NUMBERED_NAME.search(str(name)))


def _is_id_like(name: Hashable, column: pd.Series) -> bool:
    if len(pd.unique(head := column.array[:1000])) < 5 and pd.isna(head).mean() < 0.5:
        return False
    seen = column.dropna().infer_objects()
    seen = seen.astype(seen.cat.categories.dtype) if isinstance(seen.dtype, pd.CategoricalDtype) else seen
    if len(seen) < 5 or seen.dtype.kind in "bmM" or (distinct := seen.nunique()) < 5:
        return False
    share = distinct / len(seen)
    is_named = (share >= 0.9 and _is_id_name(name)) or (
        share >= 0.3 and distinct >= _MANY_VALUES and _ID_NAME.search(str(name)) is not None
    )
    if types.is_numeric_dtype(seen.dtype):
        values = seen.to_numpy(dtype=float)
        counts_rows = distinct >= _MANY_VALUES and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
        return (counts_rows and not headings.is_axis_name(name)) or (is_named and bool((values % 1 == 0).all()))
    texts = seen.iloc[:2000].drop_duplicates().iloc[:200]
    if types.infer_dtype(texts) not in ("string", "mixed", "mixed-integer"):
        return is_named
    texts = texts.astype(str)
    if is_named or _names_people(name, texts, distinct, share):
        return True
    # Numbers or dates that stayed text, for a stray word, are worth mending and not leaving out.
    are_values = texts.str.fullmatch(rf"-?(?:0|[1-9]\d{{0,6}})(?:[.,]\d+)*|{dates.DATE}").mean() >= 0.5
    return share >= 0.9 and len(seen) >= _MANY_VALUES and not are_values


def _names_people(name: Hashable, texts: pd.Series, distinct: int, share: float) -> bool:
    """A person may have several rows. The more rows each has, the more plainly the heading must say who they are."""
    words = set(headings.words_of(name))
    are_full_names = matching(pa.array(texts.tolist()), _FULL_NAME).mean() >= 0.8
    if words and words <= headings.NAME | headings.PERSON:
        if words & headings.NAME:
            return share >= 0.2 or (distinct >= 10 and bool(words & headings.PERSON))
        return are_full_names and (share >= 0.2 or distinct >= 10)
    return are_full_names and distinct >= _MANY_VALUES and share >= 0.3
