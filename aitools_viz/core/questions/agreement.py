"""A model's posteriors beside the plain frequencies of the rows that match the evidence."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc

from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.variables import ContinuousVariable, Variable

SHARES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


class Counted(NamedTuple):
    """Encoded rows, and how many records each stands for."""

    rows: np.ndarray
    counts: np.ndarray

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    def matching(self, evidence: Evidence) -> "Counted":
        """A row with a hole where the evidence says something does not match."""
        kept = np.arange(len(self.rows))
        for j in np.flatnonzero(evidence.known).tolist():
            cells, mask = self.rows[kept, j], evidence.allowed[j]
            is_inside = (evidence.low[j] <= cells) & (cells <= evidence.high[j])
            kept = kept[is_inside if mask is None else np.isin(cells, np.flatnonzero(mask))]
        return self if len(kept) == len(self.rows) else Counted(self.rows[kept], self.counts[kept])


class Observed(NamedTuple):
    """One variable in the rows that have it."""

    rows: float
    shares: np.ndarray
    """Of its labels or its few values, and none for any other number."""
    p_value: float
    """At least the chance that so many draws from the posterior would stray as far from it."""
    mean: float = math.nan
    quantiles: tuple[float, ...] = ()
    """A number's, at `SHARES`."""


def observed(table: Counted, position: int, variable: Variable, posterior: Any) -> Observed | None:
    """None if no row has the variable. `posterior` is an array of probabilities, or an encoded distribution."""
    has = ~np.isnan(table.rows[:, position])
    values, counts = table.rows[has, position], table.counts[has]
    if not (total := float(counts.sum())):
        return None
    if not isinstance(variable, ContinuousVariable):
        seen = np.bincount(values.astype(int), counts, variable.size)
        return Observed(total, seen / total, _exact_test(seen, total, np.asarray(posterior)))
    values, places = np.unique(values, return_inverse=True)
    seen = np.bincount(places, counts)
    below = np.cumsum(seen) / total
    at = below.searchsorted(SHARES - 1e-12)
    summary = float(seen @ values / total), tuple(values[at].tolist())
    if len(few := variable.few_values):
        seen = np.bincount(few.searchsorted(values).clip(max=len(few) - 1), seen, len(few))
        return Observed(total, seen / total, _exact_test(seen, total, posterior.pmf(few)), *summary)
    # The table's values are rounded and the model's are not, so a cut may lie anywhere up to the next possible value.
    cuts, below, possible = values[at], below[at], variable.possible
    ends = cuts + variable.whole if possible is None else possible.around(np.nextafter(cuts, np.inf))[1]
    least, most = posterior.cdf(cuts), posterior.cdf(np.maximum(np.nextafter(ends, -np.inf), cuts))
    gap = max((least - below).max(), (below - most).max(), 0)
    # The bound of Dvoretzky, Kiefer and Wolfowitz holds wherever the cuts are put.
    return Observed(total, np.empty(0), min(2 * math.exp(-2 * total * gap**2), 1.0), *summary)


def _exact_test(seen: np.ndarray, total: float, shares: np.ndarray) -> float:
    """The least of the labels' binomial tails, times the number of different tails."""
    shares, rest = np.clip(shares, 0, 1), np.maximum(total - seen, 0)
    with np.errstate(invalid="ignore"):
        upper = np.where(seen > 0, betainc(seen, rest + 1, shares), 1)
        lower = np.where(rest > 1e-9, betainc(rest, seen + 1, 1 - shares), 1)
    return min(float(np.minimum(upper, lower).min()) * (2 * len(seen) if len(seen) > 2 else 2), 1.0)
