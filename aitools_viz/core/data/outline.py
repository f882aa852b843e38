"""Reading a numeric column's scale and its possible values off its cells.

Every rule here looks only at ranks and at ratios of differences, so that a change of units changes no answer.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from aitools_viz.core.checks import choice
from aitools_viz.core.data.possible import PossibleValues, Precision
from aitools_viz.core.data.scales import Scale
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable, is_single

NUMBERS = ("auto", "normal", "ranks")
FEW_VALUES = 20
"""In a column of at most this many values each is an atom, and so is any value that holds this part of a column."""
OFF_MASS = 1e-4
"""The probability between atoms and beyond the range. It is also at most a hundredth of one row's."""
_GROUPS, _FEWEST_ROWS_A_GROUP = 24, 8
_FEWEST_HEAPED_ROWS, _MOST_HEAPS = 3, 500
_FAR = 10.0
_MOST_SPILT_SHARE, _MOST_SPILT_ROWS = 0.02, 20
_NO_TIE = 1 + 1e-6
"""Evenly spaced values would meet a limit exactly, and rounding would then decide."""


class Outline:
    """A column's distinct values, ascending, with the rows that hold each."""

    def __init__(self, variable: ContinuousVariable, values: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.variable = variable
        if weights is None:
            self.values, self.counts = np.unique(values, return_counts=True)
        else:
            self.values, positions = np.unique(values, return_inverse=True)
            self.counts = np.bincount(positions, weights)
        self.rows, self.gaps = float(self.counts.sum()), np.diff(self.values)
        self.is_atom = (FEW_VALUES * self.counts >= self.rows) | (len(self.values) <= FEW_VALUES)
        # About a quarter of the range that the values would fill at their usual distance.
        self.width = np.median(self.gaps) * len(self.values) / 4 if len(self.gaps) else 1e-3 * (abs(values[0]) or 1)
        self.is_void = self.gaps > self.width * _NO_TIE

    @cached_property
    def usual(self) -> slice:
        """The values before any gap that is ten times as wide as the body of the column up to it."""

        def count(values: np.ndarray) -> int:
            body, middle = values[:-1] - values[len(values) // 4], len(values) // 2
            is_far = (np.diff(values) > _FAR * _NO_TIE * body) & (body > 0)
            return middle + 1 + int(np.append(is_far[middle:], True).argmax()) if len(values) > 2 else len(values)

        return slice(len(self.values) - count(-self.values[::-1]), count(self.values))

    @property
    def is_measurement(self) -> bool:
        """Whether normal leaves suit the column as it is: many values, no spike, little skew, no cliff or far gap."""
        if len(self.values) <= FEW_VALUES or 5 * self.counts.max() >= self.rows:
            return False
        padded = np.pad(self.counts, 1)
        if (self.is_atom & (self.counts >= 10 * np.maximum(padded[:-2], padded[2:]))).any():
            return False
        # Draws that fell between a few distant clumps would all be moved to their edges.
        if 2 * self.gaps[self.is_void].sum() > np.ptp(self.values) * _NO_TIE:
            return False
        shares, places = self.counts / self.rows, (self.values - self.values[0]) / np.ptp(self.values)
        centred = places - shares @ places
        spread = np.sqrt(shares @ (centred * centred))
        # Ages that start at 18 end in a cliff, and what normal leaves spill over it would drag the posteriors along.
        spilt = ndtr(np.array([centred[0], -centred[-1]]) / spread) * np.isinf([self.variable.low, self.variable.high])
        if spilt.max() > max(_MOST_SPILT_SHARE, _MOST_SPILT_ROWS / self.rows):
            return False
        is_skewed = abs(shares @ (centred * centred * centred)) >= spread**3
        return not is_skewed and len(self.values[self.usual]) == len(self.values)

    @cached_property
    def _starts_stretch(self) -> np.ndarray:
        """A value that many rows share stands alone, so that draws heap on it too."""
        is_alone = self.is_atom | (self.counts >= max(_FEWEST_HEAPED_ROWS, self.rows / _MOST_HEAPS))
        return np.append(True, is_alone[:-1] | is_alone[1:] | self.is_void)

    def groups(self, cuts: list[int] | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The first and last value of each group of rows that is spread evenly. They halve towards the tails."""
        size = max(self.rows / _GROUPS, _FEWEST_ROWS_A_GROUP)
        tail = 2.0 ** np.arange(math.ceil(math.log2(size)))
        marks = np.sort([*tail, *np.linspace(0, self.rows, round(self.rows / size) + 1), *(self.rows - tail)])
        band = marks.searchsorted(np.cumsum(self.counts) - self.counts, "right")
        is_first = self._starts_stretch | (np.diff(band, prepend=-1) > 0)
        is_first[cuts or []] = True
        return _spans(is_first)

    def possible_values(self) -> PossibleValues:
        values, (first, last), usual = self.values, _spans(self._starts_stretch), self.usual
        precision = Precision.of(values[usual], self.variable.is_time, is_single(self.variable.dtype))
        padded = np.concatenate([[-np.inf], values, [np.inf]])
        low, high = (float(padded[at] / 2 + padded[at + 1] / 2) for at in (usual.start, usual.stop))
        return PossibleValues(tuple(values[first].tolist()), tuple(values[last].tolist()), precision, (low, high))

    def ranks(self) -> Scale:
        """A group reaches half way to its neighbours. Beside an atom or across a void, a little mass lies between."""
        first, last = self.groups()
        halves = np.concatenate([[np.nan], np.where(self.is_void, np.nan, self.gaps / 2), [np.nan]])
        own = np.column_stack([halves[first], halves[last + 1]])
        reach = np.nan_to_num(np.where(np.isnan(own), own[:, ::-1], own), nan=self.width / 2)
        is_atom = self.is_atom[first]
        reach[is_atom] = 0
        knots = np.column_stack([self.values[first] - reach[:, 0], self.values[last] + reach[:, 1]]).ravel()
        has_gap = np.append(True, is_atom[:-1] | is_atom[1:] | self.is_void[last[:-1]])
        off = min(OFF_MASS, 0.01 / self.rows)
        held = (1 - off) * np.add.reduceat(self.counts, first) / self.rows
        shares = np.column_stack([has_gap * off / (has_gap.sum() + 1), held]).ravel()
        knots, scores = np.maximum.accumulate(knots[shares > 0]), ndtri(np.cumsum(shares[shares > 0]))
        beyond = max(self.width, 4 * float(np.spacing(np.abs(knots).max())))
        knots, scores = (
            np.r_[knots[0] - beyond, knots, knots[-1] + beyond],
            np.r_[scores[0] - 1, scores, scores[-1] + 1],
        )
        return Scale(tuple(knots.tolist()), tuple(scores.tolist()))


def _spans(is_first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first = np.flatnonzero(is_first)
    return first, np.append(first[1:], len(is_first)) - 1


def with_scales(schema: Schema, rows: np.ndarray, numbers: str, weights: np.ndarray | None = None) -> Schema:
    """The schema with the scale that `numbers` asks for on each numeric column of its encoded rows."""
    choice("numbers", numbers, NUMBERS)
    variables = list(schema)
    for j, variable in enumerate(schema):
        if not isinstance(variable, ContinuousVariable) or not len(values := rows[~np.isnan(rows[:, j]), j]):
            continue
        if len(outside := values[(values < variable.low) | (values > variable.high)]):
            raise ValueError(
                f"Column {variable.name!r} holds {variable.text(outside[0])}, outside its bounds "
                f"{variable.text(variable.low)} to {variable.text(variable.high)}. Widen them, or mend it."
            )
        if numbers == "normal":
            continue
        own = None if weights is None else weights[~np.isnan(rows[:, j])] / weights.mean()
        with np.errstate(over="ignore"):
            variables[j] = _scaled(Outline(variable, values, own), numbers)
    return replace(schema, variables=tuple(variables))


def _scaled(outline: Outline, numbers: str) -> ContinuousVariable:
    variable = outline.variable
    if numbers == "auto" and outline.is_measurement:
        return replace(variable, possible=_up_to_bounds(outline.possible_values(), variable))
    scale = outline.ranks()
    if not math.isfinite(scale.knots[-1] - scale.knots[0]):
        raise ValueError(
            f"Column {variable.name!r} holds {max(outline.values[[0, -1]], key=abs):.3g}, at the edge of what a float "
            "can hold. If that stands for no value, replace it with NaN."
        )
    return replace(variable, scale=scale, possible=outline.possible_values())


def _up_to_bounds(possible: PossibleValues, variable: ContinuousVariable) -> PossibleValues:
    """A bound says how far the column can go, which may be further than its rows did."""
    least, greatest = list(possible.least), list(possible.greatest)
    if math.isfinite(variable.low):
        least[0] = min(least[0], float(possible.precision.around(np.array([variable.low]))[1][0]))
    if math.isfinite(variable.high):
        greatest[-1] = max(greatest[-1], float(possible.precision.around(np.nextafter([variable.high], np.inf))[0][0]))
    return replace(possible, least=tuple(least), greatest=tuple(greatest))


def places_of(schema: Schema, rows: np.ndarray) -> np.ndarray:
    """Encoded rows with each number as its score, and an atom at its mid-rank."""
    places = rows.copy()
    for j, variable in enumerate(schema):
        if isinstance(variable, ContinuousVariable) and not variable.scale.is_plain:
            lowest, highest = variable.scale.edges(rows[:, j])
            places[:, j] = np.where(lowest < highest, ndtri(ndtr(lowest) / 2 + ndtr(highest) / 2), lowest)
    return places
