"""One column of a table as a model sees it, and its passage to floats and back.

Encoded, a missing value is NaN, a label is its position among the variable's labels, and a date is its days since 1970.
A duration is its length in days.
"""

import math
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.special import ndtr

from aitools_viz.core.data import days, origins
from aitools_viz.core.data.notation import Notation
from aitools_viz.core.data.possible import PossibleValues
from aitools_viz.core.data.reading.labels import label_key
from aitools_viz.core.data.scales import Scale
from aitools_viz.core.wording import listing, time_text

UNSEEN = -1.0
"""The code of a label that the variable does not have."""

_LEADING_NUMBER = re.compile(r"\s*([-+]?[0-9]+(?:\.[0-9]+)?)")


@dataclass(frozen=True)
class CategoricalVariable:
    """A variable with finitely many labels. `dtype` names the pandas type that its values go back to."""

    name: Hashable
    labels: tuple[Any, ...]
    dtype: str = "object"
    order: tuple[Any, ...] = ()
    """All the categories of an ordered `category`, also those that no row has."""
    is_numeric: bool = False
    """Whether the labels are the few values of a numeric column, so that another number is unlikely, not impossible."""
    notation: Notation = field(default=Notation(), compare=False)
    is_target: bool = field(default=False, compare=False)
    """Whether this is the column that the model predicts unless it is asked for another."""

    @property
    def size(self) -> int:
        return len(self.labels)

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def _codes_by_spelling(self) -> dict[str, int]:
        return {self._spelling(label): code for code, label in enumerate(self.labels)}

    def _spelling(self, label: Any) -> str:
        text = _label_text(label, self.dtype)
        return label_key(text) if self.notation.merges_case else text

    def _code(self, label: Any) -> float:
        """Two files need not give a column the same type, so a label is also known by how it is written."""
        return self.codes[label] if label in self.codes else self._codes_by_spelling.get(self._spelling(label), UNSEEN)

    def encode(self, column: pd.Series) -> np.ndarray:
        positions, distinct = factorized(self.name, column)
        codes = [self._code(label) for label in distinct]
        return np.array([*codes, np.nan])[positions]

    def decode(self, codes: np.ndarray) -> pd.Series:
        labels = pd.Index(self.labels, tupleize_cols=False)
        column = pd.Series(pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(np.int64), labels))
        if self.order:
            return column.cat.set_categories(pd.Index(self.order, tupleize_cols=False), ordered=True)
        if self.dtype == "category":
            return column
        plain = column.astype(object)
        return plain.infer_objects() if self.dtype == "object" or column.hasnans else plain.astype(self.dtype)

    def allowed(self, evidence: Any) -> np.ndarray:
        """Which labels a piece of evidence leaves open: a label, a list or set of them, or a range of ordered ones."""
        if isinstance(evidence, tuple):
            return self._within(evidence)
        mask = np.zeros(self.size, dtype=bool)
        for label in evidence if types.is_list_like(evidence) else [evidence]:
            if not types.is_hashable(label) or (code := self._code(label)) == UNSEEN:
                raise ValueError(f"{self.name!r} has no label {label!r}. Its labels are {listing(self.labels)}.")
            mask[int(code)] = True
        return mask

    def _within(self, limits: tuple[Any, ...]) -> np.ndarray:
        ends = [end for end in limits if end is not None]
        places: Any = self.labels
        if self.order and all(end in self.order for end in ends):
            places = [self.order.index(label) for label in self.labels]
            limits = tuple(None if end is None else self.order.index(end) for end in limits)
        elif not all(map(types.is_number, (*ends, *self.labels))):
            if self.order:
                raise ValueError(f"A range of {self.name!r} runs between two of {listing(self.order)}, not {limits!r}.")
            limits = ()
        if len(limits) != 2:
            raise ValueError(
                f"A tuple is a range (low, high) of numbers or of ordered categories, which this is not for "
                f"{self.name!r}. For several labels give a list, from {listing(self.labels)}."
            )
        if places is self.labels:
            # An end that is written like a label is that label, to its last bit.
            limits = tuple(end if (code := self._code(end)) == UNSEEN else places[int(code)] for end in limits)
        low, high = limits
        return np.array([(low is None or low <= place) and (high is None or place <= high) for place in places])

    @property
    def reading_order(self) -> list[int]:
        """The codes as people would list them. Only a class differs, whose codes are in scikit-learn's order."""
        labels = self.order or (in_reading_order(self.labels) if are_numbered(self.labels) else self.labels)
        return [self.codes[label] for label in labels if label in self.codes]

    def text(self, code: float) -> str:
        """An encoded value as the user would write it."""
        return _label_text(self.labels[int(code)], self.dtype)


def _label_text(label: Any, dtype: str) -> str:
    if isinstance(label, float) and is_single(dtype) and abs(label) < 1e7:
        label = float(str(np.float32(label)))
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
    calendar: str = ""
    """Either "digits" for dates typed as 20240131, or "local" for dates whose days go by their zone's clock."""
    scale: Scale = field(default_factory=Scale)
    possible: PossibleValues | None = None
    """What draws and filled cells keep to. None leaves them free."""
    notation: Notation = field(default=Notation(), compare=False)
    origin: int = 0
    """What is taken off whole numbers that have more digits than a float."""
    is_target: bool = field(default=False, compare=False)

    @property
    def size(self) -> int:
        """The number of labels, which is 0."""
        return 0

    @property
    def few_values(self) -> np.ndarray:
        """All its values if each is an atom, and else none."""
        atoms = self.scale.atoms
        return atoms if self.possible is not None and len(atoms) == len(self.possible.least) else atoms[:0]

    @property
    def parts(self) -> list[tuple[float, float]]:
        """The ranges [low, high) within which a mean makes sense. Most columns have one."""
        cuts = () if self.possible is None else filter(math.isfinite, self.possible.usual)
        return list(pairwise([-math.inf, *cuts, math.inf]))

    @property
    def is_date(self) -> bool:
        return self.dtype.startswith("datetime")

    @property
    def is_time(self) -> bool:
        return self.is_date or self._is_duration or self.calendar == "digits"

    @property
    def is_coded(self) -> bool:
        """Whether the encoded values are other numbers than the user's own."""
        return self.is_time or bool(self.origin)

    @property
    def _is_duration(self) -> bool:
        return self.dtype.startswith("timedelta")

    @property
    def zone(self) -> Any:
        return getattr(types.pandas_dtype(self.dtype), "tz", None)

    @property
    def _holds(self) -> str:
        return "dates" if self.is_date else "durations" if self._is_duration else "numbers"

    def _floats(self, column: pd.Series) -> np.ndarray:
        if self.origin:
            return origins.distances(column, self.origin)
        if self.calendar == "digits":
            numbers = pd.to_numeric(column.mask(column.isna()) if column.dtype == object else column, errors="coerce")
            if column.dtype.kind == "M" or numbers.count() < column.count():
                return days.days_of(column, None)
            return days.days_of_digits(numbers.to_numpy(dtype=np.float64, na_value=np.nan))
        if is_single(column.dtype) and not is_single(self.dtype) and not self.is_date:
            # Widened bit by bit, 16.4 would fall below a cut at 16.4.
            return column.to_numpy(dtype=np.float32, na_value=np.nan).astype(str).astype(np.float64)
        if column.dtype.kind in "iuf" and not self.is_date:
            return column.to_numpy(dtype=np.float64)
        if column.isna().all():
            return np.full(len(column), np.nan)
        if self.is_date:
            return days.days_of(column, self.zone, self.calendar == "local")
        if self._is_duration and not has_numbers(column):
            column = pd.to_timedelta(column) / pd.Timedelta(days=1)
        if column.dtype.kind in "mMc":
            raise ValueError(f"its type is {column.dtype}")
        return column.to_numpy(dtype=np.float64, na_value=np.nan)

    def snapped(self, values: np.ndarray) -> np.ndarray:
        """In a column of 32 bits, any 0.1 is the value that prints as 0.1."""
        if not is_single(self.dtype):
            return values
        with np.errstate(over="ignore"):
            single = values.astype(np.float32).astype(np.float64)
        return np.where(np.isfinite(single), single, values)

    def encode(self, column: pd.Series) -> np.ndarray:
        if self.empty:
            return np.full(len(column), np.nan)
        try:
            values = self.snapped(self._floats(column))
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
        if self.origin:
            return origins.integers(values, self.origin)
        if self.is_date:
            return days.moments_of(values, self.zone, self.calendar == "local")
        if self._is_duration:
            return pd.Series(days.microseconds(values).astype("timedelta64[us]"))
        values = days.digits_of(values) if self.calendar == "digits" else values
        is_integer = (np.abs(values) < 2.0**63) & (values == np.floor(values))
        fits_integers = types.is_integer_dtype(self.dtype) and bool(is_integer.all())
        return pd.Series(values.astype(np.int64) if fits_integers else values)

    def nearest(self, values: np.ndarray) -> np.ndarray:
        """For each encoded value, the nearest that the column could hold."""
        if self.possible is not None:
            return self.possible.nearest(values)
        if self.whole and np.ceil(self.low) <= np.floor(self.high):
            return np.clip(np.round(values), np.ceil(self.low), np.floor(self.high)) + 0.0
        return np.clip(values, self.low, self.high)

    def best_guess(self, means: np.ndarray) -> np.ndarray:
        """`nearest`, except in the gap beside a value that most rows have, such as no claim: a mean there is that."""
        guesses, atoms = self.nearest(means), self.scale.atoms
        if self.possible is None or len(self.few_values):
            return guesses
        (low, high), (below, above) = map(ndtr, self.scale.edges(atoms)), self.possible.around(means)
        for atom in atoms[high - low > 0.5]:
            guesses = np.where((means != above) & ((below == atom) | (above == atom)), atom, guesses)
        return guesses

    def number(self, value: Any) -> float:
        """Encode one value."""
        if not types.is_scalar(value) or pd.isna(value):
            raise ValueError(f"{self.name!r} is continuous, so give a number or a range (low, high), not {value!r}.")
        if types.is_float(value) and math.isinf(value):
            return float(value)
        with suppress(TypeError, ValueError, OverflowError):
            if math.isfinite(number := float(self.snapped(self._floats(pd.Series([value])))[0])):
                return number
        raise ValueError(f"{self.name!r} takes {self._holds}{' such as 2024-01-31' * self.is_date}, not {value!r}.")

    def threshold(self, value: float) -> float:
        """An encoded threshold among the numbers of the user's column. Dates and durations stay days."""
        if self.origin and math.isfinite(value):
            return self.origin + math.ceil(value)
        return float(days.digits_of(np.ceil(value))) if self.calendar == "digits" else value

    def text(self, value: float) -> str:
        """An encoded value as the user would write it, with all its digits."""
        if math.isinf(value):
            return "∞" if value > 0 else "-∞"
        if self.origin or self.calendar == "digits":
            return str(int(self.threshold(value)))
        if self.is_time:
            to_the_second = round(value * 86_400) / 86_400
            return time_text(self.decode(np.array([to_the_second]))[0])
        return f"{value:.15g}"


Variable = CategoricalVariable | ContinuousVariable


def is_single(dtype: Any) -> bool:
    """Whether a type, or its name, is that of 32-bit floats."""
    return str(dtype).lower() in ("float32", "float[pyarrow]")


def has_numbers(column: pd.Series) -> bool:
    return types.infer_dtype(column.dropna()) in ("integer", "floating", "mixed-integer-float", "decimal")


def factorized(name: Hashable, column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    try:
        positions, distinct = pd.factorize(column)
    except TypeError as error:
        raise ValueError(
            f"Column {name!r} holds something that is no number, date or label ({error}). Leave it out."
        ) from None
    return positions, distinct.tolist()


def are_numbered(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, str) for label in labels) and any(map(_LEADING_NUMBER.match, labels))


def in_reading_order(labels: Sequence[Any]) -> tuple[Any, ...]:
    """Text that starts with a number sorts by that number.

    >>> in_reading_order(["none", "10", "9", "65+", "-1"])
    ('-1', '9', '10', '65+', 'none')
    """

    def place(label: Any) -> tuple[str, float, Any]:
        number = _LEADING_NUMBER.match(label) if isinstance(label, str) else None
        return "" if types.is_number(label) else type(label).__name__, float(number[1]) if number else math.inf, label

    try:
        return tuple(sorted(labels, key=place))
    except TypeError:
        return tuple(sorted(labels, key=repr))
