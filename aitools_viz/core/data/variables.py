"""One column of a table as a model sees it, and its passage to floats and back.

Encoded, a missing value is NaN, a label is its position among the variable's labels, and a date is its days since 1970.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.wording import listing

UNSEEN = -1.0
"""The code of a label that the variable does not have."""

_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class CategoricalVariable:
    """A variable with finitely many labels. `dtype` names the pandas type that its values go back to."""

    name: Hashable
    labels: tuple[Any, ...]
    dtype: str = "object"

    @property
    def size(self) -> int:
        return len(self.labels)

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.labels)}

    def encode(self, column: pd.Series) -> np.ndarray:
        positions, distinct = pd.factorize(column)
        codes = [self.codes.get(label, UNSEEN) for label in distinct.tolist()]
        return np.array([*codes, np.nan])[positions]

    def decode(self, codes: np.ndarray) -> pd.Series:
        labels = pd.Index(self.labels, tupleize_cols=False)
        column = pd.Series(pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(np.int64), labels))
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

    @property
    def size(self) -> int:
        """The number of labels, which is 0."""
        return 0

    @property
    def is_date(self) -> bool:
        return self.dtype.startswith("datetime")

    def encode(self, column: pd.Series) -> np.ndarray:
        try:
            values = _days(column) if self.is_date else _numbers(column)
        except (TypeError, ValueError) as error:
            kind = "dates" if self.is_date else "numbers"
            raise ValueError(f"Column {self.name!r} must hold {kind}: {error}. Mend or empty that cell.") from None
        if np.isinf(values).any():
            row = column.index[np.isinf(values)].tolist()[0]
            raise ValueError(f"Column {self.name!r} holds an infinite value in row {row!r}. Replace it, or empty it.")
        return values

    def decode(self, values: np.ndarray) -> pd.Series:
        if self.is_date:
            moments = pd.Series(np.round(values * _MICROSECONDS_A_DAY).astype("datetime64[us]"))
            zone = getattr(types.pandas_dtype(self.dtype), "tz", None)
            return moments if zone is None else moments.dt.tz_localize("UTC").dt.tz_convert(zone)
        is_integer = (np.abs(values) < 2.0**63) & (values == np.floor(values))
        fits_integers = types.is_integer_dtype(self.dtype) and bool(is_integer.all())
        return pd.Series(values.astype(np.int64) if fits_integers else values)

    def number(self, value: Any) -> float:
        """Encode one value."""
        if not types.is_scalar(value) or pd.isna(value):
            raise ValueError(f"{self.name!r} is continuous, so give a number or a range (low, high), not {value!r}.")
        if isinstance(value, float) and math.isinf(value):
            return value
        return float(self.encode(pd.Series([value]))[0])

    def text(self, value: float) -> str:
        """An encoded value as the user would write it, with all its digits."""
        if math.isinf(value):
            return "∞" if value > 0 else "-∞"
        if self.is_date:
            return str(self.decode(np.array([value]))[0].round("s")).removesuffix(" 00:00:00")
        return f"{value:.15g}"


Variable = CategoricalVariable | ContinuousVariable


def infer_variable(name: Hashable, column: pd.Series, categorical: bool = False) -> Variable:
    """Text, boolean, `category` and 0/1 columns are categorical; other numbers, and dates, are continuous."""
    if column.dtype == object:
        column = column.where(column.notna(), np.nan).infer_objects()
    if types.is_complex_dtype(column.dtype):
        raise ValueError(f"Complex data not supported: column {name!r}. Use its real and imaginary parts.")
    is_number = types.is_numeric_dtype(column.dtype) and not types.is_bool_dtype(column.dtype)
    if not categorical and (is_number or types.is_datetime64_any_dtype(column.dtype)):
        dtype = str(column.dtype)
        values = ContinuousVariable(name, dtype=dtype).encode(column)
        seen = values[~np.isnan(values)]
        if not (is_number and len(seen) and np.all((seen == 0) | (seen == 1))):
            low = 0.0 if is_number and len(seen) and seen.min() >= 0 else -math.inf
            whole = len(seen) > 0 and bool(np.all(seen == np.floor(seen)))
            return ContinuousVariable(name, low, math.inf, whole, dtype)
    return CategoricalVariable(name, _labels(name, column), str(column.dtype))


def _labels(name: Hashable, column: pd.Series) -> tuple[Any, ...]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return tuple(column.cat.remove_unused_categories().cat.categories.tolist())
    try:
        distinct = pd.factorize(column)[1].tolist()
    except TypeError as error:
        raise ValueError(f"Column {name!r} holds something that is no number, date or label ({error}).") from None
    plain = [label.item() if isinstance(label, np.generic) else label for label in distinct]
    return tuple(sorted(plain, key=lambda label: ("" if types.is_number(label) else type(label).__name__, label)))


def _numbers(column: pd.Series) -> np.ndarray:
    if types.is_datetime64_any_dtype(column.dtype) or types.is_complex_dtype(column.dtype):
        raise ValueError(f"its type is {column.dtype}")
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def _days(column: pd.Series) -> np.ndarray:
    if types.is_numeric_dtype(column.dtype) and column.notna().any():
        raise ValueError(f"its type is {column.dtype}")
    moments = pd.to_datetime(column, utc=True).dt.tz_localize(None).dt.as_unit("us")
    return np.where(moments.isna(), np.nan, moments.to_numpy().astype(np.int64) / _MICROSECONDS_A_DAY)
