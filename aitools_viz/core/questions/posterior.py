"""The answer to a query about a continuous variable, in the user's own units."""

from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.wording import rounded


class Posterior:
    """The distribution of a continuous variable given evidence. Each method takes one value or an array.

    A column of dates or durations takes and gives those, and its density is per day.

    >>> import aitools_viz as av
    >>> days = pd.DataFrame({"day": pd.date_range("2024-01-01", "2024-01-31")})
    >>> posterior = av.learn_spn(days).query("day")
    >>> str(posterior.mean.round("D").date()), posterior.std.days, float(posterior.cdf("2024-01-16").round(3))
    ('2024-01-16', 8, 0.5)
    """

    def __init__(self, variable: ContinuousVariable, encoded: Any) -> None:
        self._variable, self._encoded = variable, encoded

    @property
    def mean(self) -> Any:
        """The expected value."""
        return self._decode(self._encoded.mean)

    @property
    def std(self) -> Any:
        """The standard deviation."""
        std = self._encoded.std
        return (
            ContinuousVariable("", dtype="timedelta64[us]").decode(np.array([std]))[0]
            if self._variable.is_time
            else std
        )

    def pdf(self, x: Any) -> Any:
        """The density at x, which leaves the atoms out. It is infinite at a value that the evidence gives."""
        return self._encoded.pdf(self._encode(x))

    def pmf(self, x: Any) -> Any:
        """The probability of x itself. Only an atom has any: one of few values, or one that many rows share."""
        return self._encoded.pmf(self._encode(x))

    def cdf(self, x: Any) -> Any:
        """The probability of a value of at most x."""
        return self._encoded.cdf(self._encode(x))

    def quantile(self, q: Any) -> Any:
        """The value with the share q of the probability below it, within the column's range as draws are."""
        return self._decode(self._encoded.quantile(q))

    def __repr__(self) -> str:
        if self._variable.is_time:
            mean, std = self._variable.text(self._encoded.mean), f"{rounded(self._encoded.std, 4)} days"
        else:
            mean, std = str(self.mean) if self._variable.origin else rounded(self.mean, 4), rounded(self.std, 4)
        return f"Posterior of {self._variable.name!r}: mean {mean}, std {std}"

    def _encode(self, x: Any) -> np.ndarray:
        if self._variable.is_coded:
            return self._variable.encode(pd.Series(np.ravel(x))).reshape(np.shape(x))
        try:
            return self._variable.snapped(np.asarray(x, dtype=np.float64))
        except (TypeError, ValueError):
            raise ValueError(f"{self._variable.name!r} takes numbers, not {x!r}.") from None

    def _decode(self, values: Any) -> Any:
        if not self._variable.is_coded:
            return values
        times = pd.Index(self._variable.decode(np.ravel(np.where(np.isinf(values), np.nan, values))))
        return times if np.ndim(values) else times[0]
