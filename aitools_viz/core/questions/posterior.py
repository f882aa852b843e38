"""Answers in the user's own units, with the words that their pictures need."""

import zlib
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.data.decoding import as_differences, as_encoded, as_values
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.facts import fact_at, in_words
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.wording import rounded

_CAPTION = "aitools_viz.caption"


class Posterior:
    """The distribution of a continuous variable given evidence. Each method takes one value or an array.

    A column of dates or durations takes and gives those, and its density is per day.

    >>> import aitools_viz as av
    >>> days = pd.DataFrame({"day": pd.date_range("2024-01-01", "2024-01-31")})
    >>> posterior = av.learn_spn(days).query("day")
    >>> str(posterior.mean.round("D").date()), posterior.std.days, float(posterior.cdf("2024-01-16").round(3))
    ('2024-01-16', 8, 0.5)
    """

    def __init__(self, variable: ContinuousVariable, encoded: Any, caption: str = "") -> None:
        self._variable, self._encoded, self._caption = variable, encoded, caption

    @property
    def mean(self) -> Any:
        """The expected value."""
        return as_values(self._variable, self._encoded.mean)

    @property
    def std(self) -> Any:
        """The standard deviation."""
        return as_differences(self._variable, self._encoded.std)

    def pdf(self, x: Any) -> Any:
        """The density at x, which leaves the atoms out. It is infinite at a value that the evidence gives."""
        return self._encoded.pdf(as_encoded(self._variable, x))

    def pmf(self, x: Any) -> Any:
        """The probability of x itself. Only an atom has any: one of few values, or one that many rows share."""
        return self._encoded.pmf(as_encoded(self._variable, x))

    def cdf(self, x: Any) -> Any:
        """The probability of a value of at most x."""
        return self._encoded.cdf(as_encoded(self._variable, x))

    def quantile(self, q: Any) -> Any:
        """The value with the share q of the probability below it, within the column's range as draws are."""
        return as_values(self._variable, self._encoded.quantile(q))

    def __repr__(self) -> str:
        if self._variable.is_time:
            mean, std = self._variable.text(self._encoded.mean), f"{rounded(self._encoded.std, 4)} days"
        else:
            mean, std = str(self.mean) if self._variable.origin else rounded(self.mean, 4), rounded(self.std, 4)
        return f"Posterior of {self._variable.name!r}: mean {mean}, std {std}"


def parts_of(posterior: Posterior) -> tuple[ContinuousVariable, Any, str]:
    """Its variable, its distribution of encoded values, and its caption."""
    return posterior._variable, posterior._encoded, posterior._caption


def given_words(schema: Schema, evidence: Evidence) -> str:
    """Such as ", given island = Dream", and nothing without evidence."""
    words = in_words(fact_at(schema, evidence, j) for j in np.flatnonzero(evidence.known).tolist())
    return words and f", given {words}"


def captioned(answer: pd.Series, caption: str) -> pd.Series:
    """A plain Series that knows which question it answers."""
    answer.attrs[_CAPTION] = [caption, _digest(answer)]
    return answer


def caption_of(answer: pd.Series) -> str | None:
    """pandas hands `attrs` on to whatever is computed from a Series, of which the caption would be untrue."""
    caption, digest = answer.attrs.get(_CAPTION, (None, None))
    return caption if caption and answer.dtype == np.float64 and digest == _digest(answer) else None


def _digest(answer: pd.Series) -> int:
    return zlib.crc32(answer.to_numpy().tobytes())
