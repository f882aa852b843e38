"""The values that a numeric column could hold: its range, its precision, and the values that it heaps on."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

_SECONDS_A_DAY = 86_400.0
_FRACTIONS = 27_720.0
"""Every number up to 12 divides this, and so does 60: means of a few ratings, or minutes written as hours."""
_MOST_STRAYS = 0.02


@dataclass(frozen=True)
class Precision:
    """The numbers (offset + k·stride) / per for every whole k. With `per` 0, every float."""

    per: float = 0.0
    stride: int = 1
    offset: int = 0
    monthly: bool = False
    """Instead, the days that lie `offset` days after the first of the months phase + k·stride since 1970."""
    single: bool = False
    """Whether the numbers are rounded to 32 bits."""
    phase: int = 0

    @classmethod
    def of(cls, values: np.ndarray, is_time: bool = False, single: bool = False) -> "Precision":
        """The coarsest that holds all of some distinct values, or else all but a few strays.

        >>> Precision.of(np.array([0.25, 1.0, 7.75]))
        Precision(per=100.0, stride=75, offset=25, monthly=False, single=False, phase=0)
        """
        if is_time and len(values) > 2 and (values == np.floor(values)).all():
            for offset in int(values[0] - _month_start(_month(values[0]))), -1:
                months = _month(values - offset)
                if offset < 28 and (_month_start(months) == values - offset).all():
                    stride = int(np.gcd.reduce(months - months[0]))
                    return cls(1.0, stride, offset, monthly=True, phase=int(months[0]) % stride)
        size, (noise, most) = float(np.abs(values).max()), (1.2e-7, 2e6) if single else (4e-15, 1e13)
        pers = (1.0, _SECONDS_A_DAY, 1000 * _SECONDS_A_DAY) if is_time else (*10.0 ** np.arange(23), _FRACTIONS)
        for strays in sorted({0, int(_MOST_STRAYS * len(values))}):
            for per in pers:
                if size > (2.0**53 if per == 1 else most) / per:
                    continue
                tolerance = 0.0 if per == 1 else noise * size * per
                # The first few values rule out most precisions.
                for own in values[: 16 + 2 * strays], values:
                    if (is_stray := np.abs(own * per - np.round(own * per)) > tolerance).sum() > strays:
                        break
                else:
                    steps = np.round(values[~is_stray] * per).astype(np.int64)
                    stride = max(int(np.gcd.reduce(steps - steps[0])), 1)
                    return cls(float(per), stride, int(steps[0]) % stride, single=single)
        return cls()

    @property
    def step(self) -> float:
        """About how far apart the numbers lie."""
        return 30.0 * self.stride if self.monthly else self.stride / self.per if self.per else 0.0

    def around(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The greatest of the numbers below each finite x, and the least from x on."""
        if not self.per:
            return np.nextafter(x, -np.inf), x
        if self.monthly:
            k = (_month(x - self.offset) - self.phase) // self.stride
        else:
            k = np.round((x * self.per - self.offset) / self.stride)
        k = k + (self._number(k) < x)
        return self._number(k - 1), self._number(k)

    def _number(self, k: np.ndarray) -> np.ndarray:
        if self.monthly:
            return _month_start(self.phase + k * self.stride) + self.offset
        numbers = (self.offset + k * self.stride) / self.per + 0.0
        return numbers.astype(np.float32).astype(np.float64) if self.single else numbers


def _month(days: Any) -> Any:
    return np.floor(days).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def _month_start(months: Any) -> Any:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)


@dataclass(frozen=True)
class PossibleValues:
    """Ascending stretches from `least` to `greatest`, each of which holds its ends and the numbers of the precision."""

    least: tuple[float, ...]
    greatest: tuple[float, ...]
    precision: Precision = Precision()
    usual: tuple[float, float] = (-math.inf, math.inf)
    """Values beyond these ends lie so far off, like 9999 for "no end", that no mean should mix them with the rest."""

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([*self.least, np.inf]), np.array([-np.inf, *self.greatest])

    def around(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """The greatest possible value below each x, and the least from x on. Where there is none, it is infinite.

        >>> PossibleValues((0.0, 10.0), (0.0, 20.0), Precision(1.0, 5)).around([3, 12, 21])
        (array([ 0., 10., 20.]), array([10., 15., inf]))
        """
        x, (least, before) = np.atleast_1d(np.asarray(x, np.float64)), self._ends
        stretch = before[1:].searchsorted(x)
        below, above = before[stretch], least[stretch]
        below[(x == np.inf) & (above < x)] = above[(x == np.inf) & (above < x)] = np.inf
        inside = np.flatnonzero((above < x) & (x < np.inf))
        lower, upper = self.precision.around(x[inside])
        below[inside], above[inside] = np.maximum(lower, above[inside]), np.minimum(upper, before[stretch[inside] + 1])
        return below, above

    def nearest(self, x: Any) -> np.ndarray:
        below, above = self.around(x)
        return np.where(above - x < x - below, above, np.where(np.isnan(x), np.nan, below))

    def within(self, low: float, high: float) -> tuple[float, float] | None:
        """The least and the greatest possible value in a closed range, if it has any."""
        (_, last), (first, _) = self.around([low, math.nextafter(high, math.inf)])
        return (float(first), float(last)) if first <= last else None
