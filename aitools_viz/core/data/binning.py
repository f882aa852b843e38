"""A column of numbers or dates cut into bins: labels to a model, and still numbers to its user."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.data.schema import encode_range
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable

_KNOTS = np.linspace(0, 1, 17)


@dataclass(frozen=True, kw_only=True)
class BinnedVariable(CategoricalVariable):
    """A bin runs from its least value seen up to that of the next. The outer bins are open-ended."""

    source: ContinuousVariable
    means: tuple[float, ...]
    quantiles: tuple[tuple[float, ...], ...]
    """For each bin, evenly spaced quantiles of its values, from the least to the greatest."""

    def encode(self, column: pd.Series) -> np.ndarray:
        """Numbers go to their bins. A bin's own label is accepted too."""
        if types.is_string_dtype(column.dtype) and (is_label := column.isin(self.labels)).any():
            return np.where(is_label, super().encode(column), self.encode(column.astype(object).mask(is_label)))
        values = self.source.encode(column)
        return np.where(np.isnan(values), np.nan, self._bin_of(values))

    def decode(self, codes: np.ndarray) -> pd.Series:
        """Each bin's mean."""
        return self._numbers(np.array([*self.means, np.nan])[np.nan_to_num(codes, nan=-1).astype(np.int64)])

    def expected(self, shares: np.ndarray) -> pd.Series:
        """The mean under each row of probabilities by bin."""
        return self._numbers(shares @ np.array(self.means))

    def _numbers(self, values: np.ndarray) -> pd.Series:
        return self.source.decode(np.round(values) + 0.0 if self.source.whole else values)

    def allowed(self, evidence: Any) -> np.ndarray:
        """The bins that the evidence touches: a number, a range, a bin's label, or a list of those."""
        return np.array([bool(ranges) for ranges in self._ranges(evidence)])

    def draw(self, codes: np.ndarray, evidence: Any, rng: np.random.Generator) -> pd.Series:
        """A number in each bin, spread like the values seen there, and within the evidence."""
        values = np.full(len(codes), np.nan)
        is_unknown = types.is_scalar(evidence) and pd.isna(evidence)
        for code, ranges in enumerate(self._ranges((None, None) if is_unknown else evidence)):
            if len(rows := np.flatnonzero(codes == code)):
                low, high = np.array(ranges)[rng.integers(len(ranges), size=len(rows))].T
                quantiles = self.quantiles[code]
                # Stepping just outside the range takes in the values that are tied at its ends.
                first = np.interp(np.nextafter(low, -np.inf), quantiles, _KNOTS)
                last = np.interp(np.nextafter(high, np.inf), quantiles, _KNOTS)
                drawn = np.interp(first + rng.random(len(rows)) * (last - first), _KNOTS, quantiles)
                values[rows] = np.clip(np.round(drawn) + 0.0 if self.source.whole else drawn, low, high)
        return self.source.decode(values)

    def _bin_of(self, values: Any) -> Any:
        return np.searchsorted([quantiles[0] for quantiles in self.quantiles[1:]], values, side="right")

    def _ranges(self, evidence: Any) -> list[list[tuple[float, float]]]:
        """For each bin, the ranges of the evidence that reach into it."""
        ranges: list[list[tuple[float, float]]] = [[] for _ in self.labels]
        if isinstance(evidence, set | frozenset):
            evidence = sorted(evidence, key=str)
        for piece in evidence if types.is_list_like(evidence) and not isinstance(evidence, tuple) else [evidence]:
            if isinstance(piece, str) and piece in self.codes:
                ranges[self.codes[piece]].append((-math.inf, math.inf))
                continue
            low, high = encode_range(self.source, piece if isinstance(piece, tuple) else (piece, piece))
            if self.source.whole and np.ceil(low) <= np.floor(high):
                low, high = np.ceil(low), np.floor(high)
            if low <= high and low < math.inf and high > -math.inf:
                for code in range(self._bin_of(low), self._bin_of(high) + 1):
                    ranges[code].append((low, high))
        return ranges


def bin_variable(source: ContinuousVariable, values: np.ndarray, weights: np.ndarray, bins: int) -> BinnedVariable:
    """Cut encoded values, none of them missing, into at most `bins` bins of about equal weight.

    >>> bin_variable(ContinuousVariable("age"), np.arange(20.0, 50.0), np.ones(30), 3).labels
    ('< 30', '[30, 40)', '≥ 40')
    """
    distinct, positions = np.unique(values, return_inverse=True)
    mass = np.bincount(positions, weights)
    starts = _bin_starts(mass, min(bins, len(distinct)))
    parts = list(zip(np.split(distinct, starts), np.split(mass, starts), strict=True))
    cuts = [source.text(cut) for cut in distinct[starts]]
    if len(set(cuts)) < len(cuts):
        cuts = [repr(cut) for cut in distinct[starts].tolist()]
    inner = [f"[{low}, {high})" for low, high in pairwise(cuts)]
    return BinnedVariable(
        source.name,
        (f"< {cuts[0]}", *inner, f"≥ {cuts[-1]}") if cuts else ("any",),
        source.dtype,
        source=source,
        means=tuple(float(np.clip(np.average(part, weights=weight), part[0], part[-1])) for part, weight in parts),
        quantiles=tuple(
            tuple(np.quantile(part, _KNOTS, weights=weight, method="inverted_cdf").tolist()) for part, weight in parts
        ),
    )


def _bin_starts(mass: np.ndarray, bins: int) -> list[int]:
    """Each bin takes its share of what is left, so that one very common value does not use up several bins."""
    before = np.concatenate([[0], np.cumsum(mass)])
    starts = [0]
    for left in range(bins, 1, -1):
        target = before[starts[-1]] + (before[-1] - before[starts[-1]]) / left
        starts.append(int(np.clip(np.abs(before - target).argmin(), starts[-1] + 1, len(mass) - left + 1)))
    return starts[1:]
