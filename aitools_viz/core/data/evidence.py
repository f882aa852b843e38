"""What is known about a row: labels, sets of labels, numbers and ranges, encoded against a schema."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.data.schema import Schema, encode_range
from aitools_viz.core.data.variables import ContinuousVariable

Given: TypeAlias = Mapping[Hashable, Any] | pd.Series | None
"""Evidence as the user writes it."""


class ImpossibleEvidenceError(ValueError):
    """The evidence has probability 0, so nothing can be conditioned on it."""


@dataclass(frozen=True)
class Evidence:
    """Evidence by variable position.

    A continuous variable lies in the closed range [low, high]: unknown is (−∞, ∞), and a point has low == high.
    A categorical variable has a mask of its open labels in `allowed`, which is None when it is unknown.
    """

    low: np.ndarray
    high: np.ndarray
    allowed: tuple[np.ndarray | None, ...]

    @classmethod
    def encode(cls, schema: Schema, given: Given) -> "Evidence":
        """Check and encode the user's evidence. A value of None or NaN leaves its variable unknown."""
        if given is not None and not isinstance(given, Mapping | pd.Series):
            raise ValueError(f"Evidence is a dict from variable names to values, not {type(given).__name__}.")
        low, high = np.full(len(schema), -np.inf), np.full(len(schema), np.inf)
        allowed: list[np.ndarray | None] = [None] * len(schema)
        keys: dict[int, Hashable] = {}
        for name, value in () if given is None else given.items():
            if (first := keys.setdefault(j := schema.position(name), name)) != name:
                raise ValueError(f"The evidence has both {first!r} and {name!r}, which are one variable. Keep one.")
            variable = schema[j]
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
    def known(self) -> np.ndarray:
        """Which variables the evidence says something about."""
        return np.isfinite(self.low) | np.isfinite(self.high) | np.array([mask is not None for mask in self.allowed])
