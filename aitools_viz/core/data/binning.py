"""A column of numbers or dates cut into bins: labels to a model, and still numbers to its user."""

import math
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.data.outline import Outline
from aitools_viz.core.data.schema import encode_range
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable
from aitools_viz.core.wording import listing

_LONGEST_CUT = 7


@dataclass(frozen=True, kw_only=True)
class BinnedVariable(CategoricalVariable):
    """A bin runs up to the start of the next. The outer bins are open-ended."""

    source: ContinuousVariable
    means: tuple[float, ...]
    """Of a bin's values in the part of the column that holds most of its rows."""
    quantiles: tuple[tuple[float, ...], ...]
    shares: tuple[tuple[float, ...], ...]
    """Each bin's scale: the line from the share of its rows to their value. The first quantile is where it starts."""

    def encode(self, column: pd.Series) -> np.ndarray:
        """Numbers go to their bins. A bin's own label is accepted too."""
        if types.is_string_dtype(column.dtype) and (is_label := column.isin(self.labels)).any():
            return np.where(is_label, super().encode(column), self.encode(column.astype(object).mask(is_label)))
        values = self.source.encode(column)
        return np.where(np.isnan(values), np.nan, self._bin_of(values))

    def decode(self, codes: np.ndarray) -> pd.Series:
        """Each bin's mean."""
        means = np.append(self.source.nearest(np.array(self.means)), np.nan)
        return self.source.decode(means[np.nan_to_num(codes, nan=-1).astype(np.int64)])

    @cached_property
    def summaries(self) -> np.ndarray:
        """Bins by the column's parts, twice: 1 in the bin's own part, and then its mean there."""
        is_own = np.array([[low <= mean < high for low, high in self.source.parts] for mean in self.means])
        return np.hstack([is_own, is_own * np.array(self.means)[:, None]])

    @property
    def reading_order(self) -> list[int]:
        return list(range(self.size))

    def allowed(self, evidence: Any) -> np.ndarray:
        """The bins that the evidence touches: a number, a range, a bin's label, or a list of bins' labels."""
        return self._read(evidence)[0]

    def shares_within(self, evidence: Any) -> np.ndarray | None:
        """How much of each bin's draws the evidence holds. None for a single value that has only a density."""
        is_open, low, high = self._read(evidence)
        start, end, possible = low, high, self.source.possible
        if possible is not None:
            if (held := possible.within(low, high)) is None:
                return np.zeros(self.size)
            if possible.precision.step:
                # A draw is rounded to the nearest possible value.
                (before, _), (_, after) = possible.around([held[0], math.nextafter(held[1], math.inf)])
                start, end = before / 2 + held[0] / 2, held[1] / 2 + after / 2
        ends = np.nextafter([start, end], [-np.inf, np.inf])
        lines = zip(self.quantiles, self.shares, strict=True)
        found = is_open * np.array([np.ptp(np.interp(ends, quantiles, shares)) for quantiles, shares in lines])
        return None if start == end and found.sum() < 1e-9 else found

    def draw(self, codes: np.ndarray, evidence: Any, rng: np.random.Generator) -> pd.Series:
        """A number in each bin, spread like the values seen there, and within the evidence."""
        values = np.full(len(codes), np.nan)
        _, low, high = self._read((None, None) if types.is_scalar(evidence) and pd.isna(evidence) else evidence)
        held = None if self.source.possible is None else self.source.possible.within(low, high)
        low, high = held or (low, high)
        for code, (quantiles, shares) in enumerate(zip(self.quantiles, self.shares, strict=True)):
            rows = np.flatnonzero(codes == code)
            # Stepping just outside the range takes in the values that are tied at its ends.
            first, last = np.interp(np.nextafter([low, high], [-np.inf, np.inf]), quantiles, shares)
            drawn = np.interp(rng.uniform(first, last, len(rows)), shares, quantiles)
            values[rows] = np.clip(self.source.nearest(drawn), low, high)
        return self.source.decode(values)

    def _bin_of(self, values: Any) -> Any:
        return np.searchsorted([quantiles[0] for quantiles in self.quantiles[1:]], values, side="right")

    def _read(self, evidence: Any) -> tuple[np.ndarray, float, float]:
        """The bins that the evidence leaves open, and the range that it leaves within them."""
        is_list = types.is_list_like(evidence) and not isinstance(evidence, tuple)
        if is_list and not all(isinstance(label, str) for label in evidence):
            raise ValueError(
                f"Give a range of {self.name!r} as a tuple (low, high). A list holds bins, from {listing(self.labels)}."
            )
        if is_list or (isinstance(evidence, str) and evidence in self.codes):
            return super().allowed(evidence), -math.inf, math.inf
        low, high = encode_range(self.source, evidence if isinstance(evidence, tuple) else (evidence, evidence))
        if self.source.whole and np.ceil(low) <= np.floor(high):
            low, high = np.ceil(low), np.floor(high)
        codes, is_possible = np.arange(self.size), low <= high and low < math.inf and high > -math.inf
        return is_possible & (self._bin_of(low) <= codes) & (codes <= self._bin_of(high)), low, high


def bin_variable(source: ContinuousVariable, values: np.ndarray, weights: np.ndarray, bins: int) -> BinnedVariable:
    """Cut encoded values, none of them missing, into at most `bins` bins of about equal weight.

    >>> bin_variable(ContinuousVariable("age"), np.arange(20.0, 50.0), np.ones(30), 3).labels
    ('< 30', '[30, 40)', '≥ 40')
    """
    outline = Outline(source, values, weights)
    source, distinct, mass = replace(source, possible=outline.possible_values()), outline.values, outline.counts
    starts = _bin_starts(mass, min(bins, len(distinct)))
    first, last = outline.groups(starts)
    knots, shares = [], []
    for groups in np.split(np.arange(len(first)), first.searchsorted(starts)):
        below = np.cumsum(np.add.reduceat(mass[: last[groups[-1]] + 1], first[groups]))
        # The start of the bin stands once more, since it may be rounded down.
        knots.append(distinct[np.r_[first[groups[0]], np.column_stack([first[groups], last[groups]]).ravel()]].tolist())
        shares.append((0.0, 0.0, *np.repeat(below / below[-1], 2)[:-1].tolist()))
    part = np.searchsorted([low for low, _ in source.parts], distinct)
    for before, own in pairwise(knots):
        own[0] = own[0] if source.is_time or source.whole else _round_cut(before[-1], own[0])
    cuts = [source.text(own[0]) for own in knots[1:]]
    if len(set(cuts)) < len(cuts):
        cuts = [repr(own[0]) for own in knots[1:]]
    inner = [f"[{low}, {high})" for low, high in pairwise(cuts)]
    return BinnedVariable(
        source.name,
        (f"< {cuts[0]}", *inner, f"≥ {cuts[-1]}") if cuts else ("any",),
        source.dtype,
        notation=source.notation,
        is_target=source.is_target,
        source=source,
        means=tuple(map(_usual_mean, *(np.split(column, starts) for column in (distinct, mass, part)))),
        quantiles=tuple(map(tuple, knots)),
        shares=tuple(shares),
    )


def _usual_mean(values: np.ndarray, mass: np.ndarray, part: np.ndarray) -> float:
    is_usual = part == np.bincount(part, mass).argmax()
    return float(np.clip(np.average(values[is_usual], weights=mass[is_usual]), values[0], values[-1]))


def _round_cut(below: float, least: float) -> float:
    """Where a bin starts: at its least value, or if that is long to write at a rounder one above the bin below.

    >>> _round_cut(3.1171, 3.12171917790724), _round_cut(39.1, 39.25)
    (3.12, 39.25)
    """
    if len(f"{least:.15g}") <= _LONGEST_CUT:
        return least
    shortened = (float(Context(digits, ROUND_FLOOR).create_decimal(least)) for digits in range(3, 16))
    return next((cut for cut in shortened if below < cut <= least), least)


def _bin_starts(mass: np.ndarray, bins: int) -> list[int]:
    """Each bin takes its share of what is left, so that one very common value does not use up several bins."""
    before = np.concatenate([[0], np.cumsum(mass)])
    starts = [0]
    for left in range(bins, 1, -1):
        target = before[starts[-1]] + (before[-1] - before[starts[-1]]) / left
        starts.append(int(np.clip(np.abs(before - target).argmin(), starts[-1] + 1, len(mass) - left + 1)))
    return starts[1:]
