"""Numbers that a model has worked out, such as means, in the units of their column."""

from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.data.variables import ContinuousVariable


def as_values(variable: ContinuousVariable, encoded: Any) -> Any:
    """One encoded value or an array of them, as dates where the column has those."""
    if not variable.is_coded:
        return encoded
    if np.ndim(encoded) > 1:
        return np.asarray(as_values(variable, np.ravel(encoded))).reshape(np.shape(encoded))
    times = pd.Index(variable.decode(np.ravel(np.where(np.isinf(encoded), np.nan, encoded))))
    return times if np.ndim(encoded) else times[0]


def as_differences(variable: ContinuousVariable, encoded: Any) -> Any:
    """The same for differences of values, which for dates are durations."""
    return as_values(ContinuousVariable("", dtype="timedelta64[us]"), encoded) if variable.is_time else encoded


def as_encoded(variable: ContinuousVariable, x: Any) -> np.ndarray:
    """One of the user's values or an array of them, as a model takes it."""
    if variable.is_coded:
        return variable.encode(pd.Series(np.ravel(x))).reshape(np.shape(x))
    try:
        return variable.snapped(np.asarray(x, dtype=np.float64))
    except (TypeError, ValueError):
        raise ValueError(f"{variable.name!r} takes numbers, not {x!r}.") from None
