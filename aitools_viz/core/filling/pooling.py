"""Rubin's rules, with the degrees of freedom of Barnard and Rubin (1999)."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.special import stdtrit

from aitools_viz.core.data.frames import to_pandas
from aitools_viz.core.wording import listing


def pool(estimates: Any, variances: Any, df: float | None = None) -> pd.DataFrame:
    """One result from the same analysis of each of `multiple_impute`'s tables, with a row for each parameter.

    Both arguments have a row for each table and a column for each parameter: a list of Series keeps their names.
    `variances` are squared standard errors. `df` is the residual degrees of freedom of one analysis, and None takes
    the sample as large. `low` and `high` end a 95% interval, and `missing_information` is the share of the variance
    that the holes cause.

    >>> pool([1.0, 1.2, 1.1], [0.04, 0.04, 0.04], df=50).round(2)
       estimate  std_error     df   low  high  missing_information
    0       1.1       0.23  16.96  0.61  1.59                 0.25
    """
    found, within = _frame("estimates", estimates), _frame("variances", variances)
    if found.shape != within.shape:
        shapes = (" × ".join(map(str, frame.shape)) for frame in (found, within))
        raise ValueError("estimates are {} and variances {}. Give a variance for each estimate.".format(*shapes))
    if (m := len(found)) < 2:
        raise ValueError(f"Pooling needs the results of at least 2 filled tables, not of {m}.")
    names = _names(found.columns, within.columns)
    if set(within.columns) == set(names) and not within.columns.equals(names):
        within = within[names]
    if (within < 0).any(axis=None):
        raise ValueError("A variance is negative. Give the squares of the standard errors.")
    if df is not None and not ((types.is_float(df) or types.is_integer(df)) and df > 0):
        raise ValueError(f"df must be a number above 0, or None for a large sample, not {df!r}.")
    mean, between = found.to_numpy().mean(axis=0), (1 + 1 / m) * found.to_numpy().var(axis=0, ddof=1)
    total = within.to_numpy().mean(axis=0) + between
    share = np.divide(between, total, out=np.zeros_like(total), where=total > 0)
    inverse = share**2 / (m - 1)
    if df is not None and np.isfinite(df):
        # An analysis without variance of its own, such as of a whole population, estimates none.
        inverse += (df + 3) / ((df + 1) * df * np.where(share < 1, 1 - share, np.inf))
    freedom = np.divide(1, inverse, out=np.full_like(total, np.inf), where=inverse > 1e-300)
    reach = stdtrit(np.minimum(freedom, 1e15), 0.975) * np.sqrt(total)
    columns = {"estimate": mean, "std_error": np.sqrt(total), "df": freedom, "low": mean - reach, "high": mean + reach}
    return pd.DataFrame(columns | {"missing_information": share}, names)


def _frame(name: str, given: Any) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(to_pandas(given)).astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be numbers, with a row for each filled table and a column for each parameter."
            + " Of a covariance matrix, give the diagonal." * (name == "variances")
        ) from None
    if len(lacking := frame.columns[~np.isfinite(frame).all()]):
        raise ValueError(f"Some {name} of {listing(lacking)} are missing or infinite. Every analysis must give them.")
    return frame


def _names(ours: pd.Index, theirs: pd.Index) -> pd.Index:
    positions = pd.RangeIndex(len(ours))
    if not ours.equals(positions) and not theirs.equals(positions) and set(ours) != set(theirs):
        raise ValueError(f"The estimates are of {listing(ours)}, but the variances of {listing(theirs)}.")
    return theirs if ours.equals(positions) else ours
