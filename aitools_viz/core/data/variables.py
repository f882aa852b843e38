"""One column of a table as a model sees it, and its passage to floats and back.

Encoded, a missing value is NaN, a label is its position among the variable's labels, and a date is its days since 1970.
A duration is its length in days.
"""

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.wording import listing, time_text

UNSEEN = -1.0
"""The code of a label that the variable does not have."""

_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class CategoricalVariable:
    """A variable with finitely many labels. `dtype` names the pandas type that its values go back to."""

    name: Hashable
    labels: tuple[Any, ...]
    dtype: str = "object"
    ordered: bool = False
    """Whether its column was an ordered `category`."""

    @property
    def size(self) -> int:
        return len(self.labels)

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.labels)}

    def encode(self, column: pd.Series) -> np.ndarray:
        positions, distinct = _factorized(self.name, column)
        codes = [self.codes.get(label, UNSEEN) for label in distinct]
        return np.array([*codes, np.nan])[positions]

    def decode(self, codes: np.ndarray) -> pd.Series:
        labels = pd.Index(self.labels, tupleize_cols=False)
        column = pd.Series(
            pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(np.int64), labels, self.ordered)
        )
        if self.dtype == "category":
            return column
        plain = column.astype(object)
        return plain.infer_objects() if self.dtype == "object" or column.hasnans else plain.astype(self.dtype)

    def allowed(self, evidence: Any) -> np.ndarray:
        """Which labels a piece of evidence leaves open: a label, a list or set of them, or a range of numeric ones."""
        if isinstance(evidence, tuple):
            return self._within(evidence)
        mask = np.zeros(self.size, dtype=bool)
        for label in evidence if types.is_list_like(evidence) else [evidence]:
            if not types.is_hashable(label) or label not in self.codes:
                raise ValueError(f"{self.name!r} has no label {label!r}. Its labels are {listing(self.labels)}.")
            mask[self.codes[label]] = True
        return mask

    def _within(self, limits: tuple[Any, ...]) -> np.ndarray:
        if len(limits) != 2 or not all(end is None or types.is_number(end) for end in (*limits, *self.labels)):
            raise ValueError(
                f"A tuple is a range of numbers, which {limits!r} is not for {self.name!r}. "
                f"For several labels give a list, from {listing(self.labels)}."
            )
        low, high = limits
        return np.array([(low is None or low <= label) and (high is None or label <= high) for label in self.labels])

    def text(self, code: float) -> str:
        """An encoded value as the user would write it."""
        label = self.labels[int(code)]
        return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


@dataclass(frozen=True)
class ContinuousVariable:
    """A number or a date, with the domain [low, high]. `whole` says that every value seen was a whole number or day."""

    name: Hashable
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    dtype: str = "float64"
    empty: bool = False
    """Whether no value was seen. A model then learns nothing from the column, and has nothing to put in it."""

    @property
    def size(self) -> int:
        """The number of labels, which is 0."""
        return 0

    @property
    def is_date(self) -> bool:
        return self.dtype.startswith("datetime")

    @property
    def is_time(self) -> bool:
        return self.is_date or self._is_duration

    @property
    def _is_duration(self) -> bool:
        return self.dtype.startswith("timedelta")

    @property
    def _zone(self) -> Any:
        return getattr(types.pandas_dtype(self.dtype), "tz", None)

    @property
    def _holds(self) -> str:
        return "dates" if self.is_date else "durations" if self._is_duration else "numbers"

    def _floats(self, column: pd.Series) -> np.ndarray:
        if column.dtype.kind in "iuf" and not self.is_date:
            return column.to_numpy(dtype=np.float64)
        if column.isna().all():
            return np.full(len(column), np.nan)
        if self.is_date:
            return _days(column, self._zone)
        if self._is_duration and not _has_numbers(column):
            column = pd.to_timedelta(column) / pd.Timedelta(days=1)
        if column.dtype.kind in "mMc":
            raise ValueError(f"its type is {column.dtype}")
        return column.to_numpy(dtype=np.float64, na_value=np.nan)

    def encode(self, column: pd.Series) -> np.ndarray:
        if self.empty:
            return np.full(len(column), np.nan)
        try:
            values = self._floats(column)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(
                f"Column {self.name!r} must hold {self._holds}: {error}. Mend or empty that cell."
            ) from None
        # A column of a wide array is scattered in memory, and is read several times.
        if np.isinf(values := np.ascontiguousarray(values)).any():
            row = column.index[np.isinf(values)].tolist()[0]
            raise ValueError(f"Column {self.name!r} holds an infinite value in row {row!r}. Replace it, or empty it.")
        return values

    def decode(self, values: np.ndarray) -> pd.Series:
        values = np.full(len(values), np.nan) if self.empty else values
        if self.is_date:
            moments = pd.Series(np.round(values * _MICROSECONDS_A_DAY).astype("datetime64[us]"))
            return moments if self._zone is None else moments.dt.tz_localize("UTC").dt.tz_convert(self._zone)
        if self._is_duration:
            return pd.Series(np.round(values * _MICROSECONDS_A_DAY).astype("timedelta64[us]"))
        is_integer = (np.abs(values) < 2.0**63) & (values == np.floor(values))
        fits_integers = types.is_integer_dtype(self.dtype) and bool(is_integer.all())
        return pd.Series(values.astype(np.int64) if fits_integers else values)

    def number(self, value: Any) -> float:
        """Encode one value."""
        if not types.is_scalar(value) or pd.isna(value):
            raise ValueError(f"{self.name!r} is continuous, so give a number or a range (low, high), not {value!r}.")
        if types.is_float(value) and math.isinf(value):
            return float(value)
        with suppress(TypeError, ValueError, OverflowError):
            if math.isfinite(number := float(self._floats(pd.Series([value]))[0])):
                return number
        raise ValueError(f"{self.name!r} takes {self._holds}{' such as 2024-01-31' * self.is_date}, not {value!r}.")

    def text(self, value: float) -> str:
        """An encoded value as the user would write it, with all its digits."""
        if math.isinf(value):
            return "∞" if value > 0 else "-∞"
        if self.is_time:
            to_the_second = round(value * 86_400) / 86_400
            return time_text(self.decode(np.array([to_the_second]))[0])
        return f"{value:.15g}"


Variable = CategoricalVariable | ContinuousVariable


def infer_variable(name: Hashable, column: pd.Series, categorical: bool = False) -> Variable:
    """Text, boolean, `category` and 0/1 columns are categorical; other numbers, dates and durations are continuous."""
    if column.dtype == object:
        column = column.where(column.notna(), np.nan).infer_objects()
    elif isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(column.dtype, pd.ArrowDtype) and column.dtype.type is pd.CategoricalDtype.type:
        column = column.astype(object).astype("category")
    if types.is_complex_dtype(column.dtype):
        raise ValueError(f"Complex data not supported: column {name!r}. Use its real and imaginary parts.")
    if not categorical and (dtype := _continuous_dtype(column)):
        variable = ContinuousVariable(name, dtype=dtype)
        values = variable.encode(column)
        if not len(seen := values[~np.isnan(values)]):
            return replace(variable, empty=True)
        if variable.is_time or not np.all((seen == 0) | (seen == 1)):
            low = 0.0 if not variable.is_date and seen.min() >= 0 else -math.inf
            return replace(variable, low=low, whole=bool(np.all(seen == np.floor(seen))))
        if column.dtype.kind in "iuf":  # The quick way to its labels, since a table may have thousands of these.
            label = float if column.dtype.kind == "f" else int
            return CategoricalVariable(name, tuple(map(label, range(int(seen.min()), int(seen.max()) + 1))), dtype)
    # Arrow's types with parameters, such as decimals, cannot be found again by their names.
    dtype = "object" if isinstance(column.dtype, pd.ArrowDtype) and "(" in str(column.dtype) else str(column.dtype)
    return CategoricalVariable(name, _labels(name, column), dtype, bool(getattr(column.dtype, "ordered", False)))


def _continuous_dtype(column: pd.Series) -> str | None:
    """The type that a column of numbers, dates or durations goes back to, and None for any other column."""
    content = types.infer_dtype(column.dropna()) if column.dtype == object else None
    if column.dtype.kind == "M" or content in ("date", "datetime"):
        zone = getattr(column.dropna().iloc[0], "tzinfo", None) if column.notna().any() else None
        if zone is None:
            return str(column.dtype) if isinstance(column.dtype, np.dtype) and not content else "datetime64[us]"
        with suppress(TypeError):  # not every zone has a name by which it can be found again
            return str(types.pandas_dtype(f"datetime64[us, {zone}]"))
        return "datetime64[us, UTC]"
    if column.dtype.kind == "m":
        return "timedelta64[us]"
    if column.dtype.kind in "iuf":
        return str(column.dtype)
    return "float64" if _has_numbers(column) else None


def _has_numbers(column: pd.Series) -> bool:
    return types.infer_dtype(column.dropna()) in ("integer", "floating", "mixed-integer-float", "decimal")


def _factorized(name: Hashable, column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    try:
        positions, distinct = pd.factorize(column)
    except TypeError as error:
        raise ValueError(
            f"Column {name!r} holds something that is no number, date or label ({error}). Leave it out."
        ) from None
    return positions, distinct.tolist()


def _labels(name: Hashable, column: pd.Series) -> tuple[Any, ...]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return tuple(column.cat.remove_unused_categories().cat.categories.tolist())
    plain = [label.item() if isinstance(label, np.generic) else label for label in _factorized(name, column)[1]]
    try:
        return tuple(sorted(plain, key=lambda label: ("" if types.is_number(label) else type(label).__name__, label)))
    except TypeError:
        return tuple(sorted(plain, key=repr))


def _days(column: pd.Series, zone: Any) -> np.ndarray:
    """Text must have the year first, since 01/02/2024 is ambiguous. A time without a zone is taken to be in `zone`."""
    if column.dtype.kind != "M" or isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object).where(column.notna(), None)
    readable = column.mask(column.map(types.is_number), None) if column.dtype == object else column
    moments = (
        pd.to_datetime(readable, utc=True, format="ISO8601", errors="coerce").dt.tz_localize(None).dt.as_unit("us")
    )
    if (is_wrong := moments.isna() & column.notna()).any():
        raise ValueError(f"{column[is_wrong].iloc[0]!r} is not written like 2024-01-31")
    if zone is not None and not isinstance(column.dtype, pd.DatetimeTZDtype):
        is_local = np.array([pd.Timestamp(value).tzinfo is None for value in column])
        local = moments.dt.tz_localize(zone, ambiguous=np.ones(len(column), bool), nonexistent="shift_forward")
        moments = moments.mask(is_local, local.dt.tz_convert(None))
    return np.where(moments.isna(), np.nan, moments.to_numpy().astype(np.int64) / _MICROSECONDS_A_DAY)
