"""The columns that name rows or people. A model would learn nothing true from them, and could give the names away."""

import re
from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from aitools_viz.core.data.cells import dates, headings
from aitools_viz.core.data.cells.column import matching
from aitools_viz.core.data.notation import TARGET, notations_in
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.wording import listing

IDS = "ids"
"""The key in `attrs` of a list of the identifying columns, which takes the place of the search for them."""

LeftOut = tuple[tuple[int, Hashable], ...]
"""The position and the name of each."""

_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|guid|ssn)\.?$|^(id|unnamed)([^a-z]|$))|[a-z]I[Dd]$")
_NUMBERED_NAME = re.compile(r"(?i:(^|[^a-z])(key|no|nr)\.?$|^(index|row)\.?$|(^|[^a-z])name$)")
"""Under these, values that repeat are a measurement: an index of prices, or nitric oxide."""
_CAPITALISED = r"\p{Lu}[\pL'’.-]*"
_FULL_NAME = rf"{_CAPITALISED}(?:,? (?:\p{{Ll}}{{1,3}} ){{0,2}}{_CAPITALISED}){{1,4}}|\p{{Han}}{{2,4}}|\S+@\S+\.\pL+"
_MANY_VALUES = 20
_MADE_UP_NAME = re.compile(r"[A-Za-z]?_?[0-9]+")

Sizes = Mapping[Hashable, int] | None
"""The number of distinct values of some columns, where the caller knows it. One with a few needs no closer look."""


def without_ids(
    table: pd.DataFrame, kept: Collection[Hashable] = (), are_records: bool = True, sizes: Sizes = None
) -> tuple[pd.DataFrame, LeftOut]:
    """The table that a learner takes, and what it leaves out. That is never a column in `kept`, nor all of them.

    >>> table = pd.DataFrame({"age": [22, 38, 26, 35, 54], "PassengerId": [7, 3, 9, 4, 1]})
    >>> without_ids(table)[1], without_ids(table, ["PassengerId"])[1]
    (((1, 'PassengerId'),), ())
    """
    stated = table.attrs.get(IDS)
    found = set(stated if isinstance(stated, list | tuple) else id_like_columns(table, are_records, sizes))
    names = table.columns.tolist()
    left_out = tuple((j, name) for j, name in enumerate(names) if name in found and name not in kept)
    if len(left_out) in (0, len(names)):
        return table, ()
    ids = [name for _, name in left_out]
    notify(
        f"Columns that identify rows or people are left out: {listing(ids)}. "
        f"To learn from one, name it as in categorical=[{ids[0]!r}]."
    )
    return table.iloc[:, np.delete(np.arange(len(names)), [j for j, _ in left_out])], left_out


def id_like_columns(table: pd.DataFrame, are_records: bool = True, sizes: Sizes = None) -> list[Hashable]:
    """The columns that name rows or people, and say nothing about them. The table's target is never one.

    In a table of frequencies the rows are no records, and labels that differ in every row are to be expected.

    >>> id_like_columns(pd.DataFrame({"PassengerId": [7, 3, 9, 4, 1], "age": [22, 38, 26, 35, 54]}))
    ['PassengerId']
    """
    if len(table) < 5:
        return []
    # A column of numbers is mostly settled by its name and first cells, which keeps a wide table quick.
    is_number = np.array([dtype.kind in "iuf" for dtype in table.dtypes], dtype=bool)
    is_suspect = np.array([dtype.kind in "OSU" for dtype in table.dtypes], dtype=bool)
    if is_number.any():
        starts = table.iloc[:5].iloc[:, is_number]
        is_suspect[is_number] = _count_rows(starts.to_numpy(dtype=float, na_value=np.nan), starts.index)
    names, target, found = table.columns.tolist(), table.attrs.get(TARGET), []
    suspects = [j for j, name in enumerate(names) if is_suspect[j] or (is_number[j] and _is_id_name(name))]
    suspects = [j for j in suspects if (sizes or {}).get(names[j], 5) >= 5]
    for j in track(suspects, "Looking for IDs", len(suspects)) if suspects else ():
        with suppress(TypeError):  # a cell that is no label, which the schema refuses by name
            if names[j] != target and _is_id_like(names[j], table.iloc[:, j], are_records):
                found.append(names[j])
    return found


def _count_rows(values: np.ndarray, index: pd.Index) -> np.ndarray:
    """Which columns count the rows from 0 or 1, as they stand or as they stood before a shuffle or a split."""
    orders = [np.arange(len(values)), *([index.to_numpy()] if index.dtype == np.int64 and index.is_unique else [])]
    return np.any([(values == order[:, None] + first).all(axis=0) for order in orders for first in (0, 1)], axis=0)


def _is_id_name(name: Hashable) -> bool:
    return bool(_ID_NAME.search(str(name)) or _NUMBERED_NAME.search(str(name)))


def _is_id_like(name: Hashable, column: pd.Series, are_records: bool) -> bool:
    # The first cells settle most columns of labels. Under a telling name, a few values are still suspect.
    head, is_telling = (
        column.array[:1000],
        _is_id_name(name) or headings.speaks_of(name, headings.NAME | headings.PERSON),
    )
    if len(pd.unique(head)) < (5 if is_telling else max(5, len(head) / 50)) and pd.isna(head).mean() < 0.5:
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
        # In an array, or a table made in code, 0, 1, 2, … under x1 is an example's variable.
        is_axis = headings.is_axis_name(name) or (_MADE_UP_NAME.fullmatch(str(name)) and not notations_in(column))
        may_count = are_records and distinct >= _MANY_VALUES and not is_axis
        counts_rows = may_count and bool(_count_rows(values[:, None], seen.index)[0])
        return counts_rows or (is_named and bool((values == np.floor(values)).all()))
    texts = seen.iloc[:2000].drop_duplicates().iloc[:200]
    if types.infer_dtype(texts) not in ("string", "mixed", "mixed-integer"):
        return is_named
    texts = texts.astype(str)
    if is_named or _names_people(name, texts, distinct, share):
        return True
    # Numbers or dates that stayed text, for a stray word, are worth mending and not leaving out.
    are_values = texts.str.fullmatch(rf"-?(?:0|[1-9]\d{{0,6}})(?:[.,]\d+)*|{dates.DATE}").mean() >= 0.5
    return are_records and share >= 0.9 and len(seen) >= _MANY_VALUES and not are_values


def _names_people(name: Hashable, texts: pd.Series, distinct: int, share: float) -> bool:
    """A person may have several rows. The more rows each has, the more plainly the heading must say who they are."""
    words = set(headings.words_of(name))
    if words and words <= headings.NAME | headings.PERSON:
        if words & headings.NAME:
            return share >= 0.2 or (distinct >= 10 and bool(words & headings.PERSON))
        return (share >= 0.2 or distinct >= 10) and _are_full_names(texts)
    return distinct >= _MANY_VALUES and share >= 0.3 and _are_full_names(texts)


def _are_full_names(texts: pd.Series) -> bool:
    """Ask this last: Arrow takes milliseconds to compile the pattern, at every call."""
    return bool(matching(pa.array(texts.tolist()), _FULL_NAME).mean() >= 0.8)
