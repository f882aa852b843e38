"""What is known about a row: labels, sets of labels, numbers and ranges, encoded against a schema."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.data.names import respelled
from aitools_viz.core.data.schema import Schema, encode_range
from aitools_viz.core.data.variables import ContinuousVariable

Given: TypeAlias = Mapping[Hashable, Any] | pd.Series | None
"""Evidence as the user writes it."""


class ImpossibleEvidenceError(ValueError):
    """The evidence has probability 0, so nothing can be conditioned on it."""


def by_position(schema: Schema, given: Given) -> dict[int, Any]:
    """Each value under its variable's position. A table's row may bring its ID along, which says nothing."""
    if given is None:
        return {}
    if not isinstance(given, Mapping | pd.Series):
        raise ValueError(f"Evidence is a dict from variable names to values, not {type(given).__name__}.")
    values: dict[int, Any] = {}
    for name, value in given.items():
        if not schema.ids or respelled([name], schema.columns).get(name, name) not in schema.ids:
            if (j := schema.position(name)) in values:
                raise ValueError(f"The evidence gives {schema[j].name!r} twice. Keep one.")
            values[j] = value
    return values


@dataclass(frozen=True)
class Evidence:
    """Evidence by variable position.

    A continuous variable lies in the closed range [low, high]: unknown is (−∞, ∞), and a point has low == high.
    A categorical variable has a mask of its open labels in `allowed`, which is None when it is unknown.
    """

    low: np.ndarray
    high: np.ndarray
    allowed: tuple[np.ndarray | None, ...]
    bin_shares: Mapping[int, np.ndarray] = field(default_factory=dict)
    """For the probability of a range that cuts through a variable's bins: how much of each bin it holds."""

    @classmethod
    def encode(cls, schema: Schema, given: Given) -> "Evidence":
        """Check and encode the user's evidence. A value of None or NaN leaves its variable unknown."""
        low, high = np.full(len(schema), -np.inf), np.full(len(schema), np.inf)
        allowed: list[np.ndarray | None] = [None] * len(schema)
        for j, value in by_position(schema, given).items():
            variable, name = schema[j], schema[j].name
            if types.is_scalar(value) and pd.isna(value):
                continue
            if isinstance(variable, ContinuousVariable):
                low[j], high[j] = encode_range(variable, value if isinstance(value, tuple) else (value, value))
                is_empty = low[j] > high[j] or low[j] == np.inf or high[j] == -np.inf
            else:
                allowed[j] = mask = variable.allowed(value)
                is_empty = not mask.any()
            if is_empty:
                raise ImpossibleEvidenceError(f"No value of {name!r} satisfies {value!r}. Widen it, or leave it out.")
        return cls(low, high, tuple(allowed))

    @property
    def points(self) -> np.ndarray:
        """An encoded row of the values that the evidence pins down, and NaN elsewhere."""
        row = np.where(self.low == self.high, self.low, np.nan)
        for j, mask in enumerate(self.allowed):
            if mask is not None and mask.sum() == 1:
                row[j] = mask.argmax()
        return row

    @property
    def known(self) -> np.ndarray:
        """Which variables the evidence says something about."""
        return np.isfinite(self.low) | np.isfinite(self.high) | np.array([mask is not None for mask in self.allowed])
