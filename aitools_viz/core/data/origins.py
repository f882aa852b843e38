"""Whole numbers beyond 2⁵³, which floats would merge. They are encoded as their distance from an origin."""

from fractions import Fraction

import numpy as np
import pandas as pd
from pandas.api import types

EXACT = 2**53


def wide_integers(column: pd.Series) -> list[int]:
    """A column's distinct values in order, if they are integers and a float cannot hold them all. Else none."""
    if column.dtype.kind not in "iu" and not (column.dtype == object and types.infer_dtype(column) == "integer"):
        return []
    seen = (column if isinstance(column.dtype, np.dtype) and column.dtype != object else column.dropna()).to_numpy()
    return sorted(map(int, set(seen))) if len(seen) and max(-int(seen.min()), int(seen.max())) > EXACT else []


def best_origin(values: list[int]) -> tuple[int, bool]:
    """An origin for ascending integers, and whether they all stay distinct from there.

    >>> best_origin([2**60, 2**60 + 1]) == (2**60, True), best_origin([0, 1, 2**60, 2**60 + 1])[1]
    (True, False)
    """
    if values[-1] - values[0] <= EXACT:
        return values[0], True
    middle = values[len(values) // 2]
    for origin in (0, middle) if max(-values[0], values[-1]) < 2**1000 else ():
        if len({float(value - origin) for value in values}) == len(values):
            return origin, True
    return middle, False


def distances(column: pd.Series, origin: int) -> np.ndarray:
    codes, distinct = pd.factorize(column)
    exact = (value if isinstance(value, int) else Fraction(value) for value in distinct.tolist())
    return np.array([*(float(value - origin) for value in exact), np.nan])[codes]


def integers(distances: np.ndarray, origin: int) -> pd.Series:
    """The nearest whole numbers, in the narrowest type that keeps every digit and every hole."""
    values = [origin + round(distance) if np.isfinite(distance) else None for distance in distances.tolist()]
    column = pd.Series(values, dtype=object)
    seen = column.dropna().infer_objects()
    if len(seen) == len(column):
        return seen
    return column.astype({"i": "Int64", "u": "UInt64"}.get(seen.dtype.kind, "object"))
