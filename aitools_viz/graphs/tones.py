"""The colours of a numeric target, from dark for its low values to light for its high ones, and its numbers as text."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.wording import rounded
from aitools_viz.graphs.chart import Axis
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.plots import brief

# Along viridis, whose order survives any colour blindness, without the ends that vanish on black or on white.
_STOPS = np.array([list(bytes.fromhex(own)) for own in ("4a4499", "31688e", "21918c", "35b779", "90d743", "e8d11c")])
_RAMP = np.array(
    [
        "#" + bytes(round(np.interp(at, range(len(_STOPS)), channel)) for channel in _STOPS.T).hex()
        for at in np.linspace(0, len(_STOPS) - 1, 41)
    ]
)
_REACH = 1.8
"""In standard deviations of the target."""


@dataclass(frozen=True)
class Tones:
    """Values beyond `low` and `high` have the colours of those ends."""

    variable: ContinuousVariable
    low: float
    high: float

    @classmethod
    def of(cls, fit: Fit) -> "Tones":
        """From the first root's moments, which hardly change with the settings and name no row."""
        variable = fit.target
        assert isinstance(variable, ContinuousVariable)
        means, (mean, variance) = fit.trees[0].moments[:, 0], fit.trees[0].moments[0]
        # A tree that was grown by another criterion knows no variances.
        reach = _REACH * math.sqrt(variance) if variance > 0 else float(np.abs(means - mean).max()) or 1.0
        is_positive = means.min() >= 0 and mean > 0 and not variable.is_date
        return cls(variable, float(max(mean - reach, 0) if is_positive else mean - reach), float(mean + reach))

    def places(self, values: Any) -> np.ndarray:
        """From 0 to 1."""
        return np.clip((np.asarray(values, float) - self.low) / (self.high - self.low or 1), 0, 1)

    def colors(self, values: Any) -> np.ndarray:
        return _RAMP[np.rint(np.nan_to_num(self.places(values)) * (len(_RAMP) - 1)).astype(int)]

    def color(self, value: float) -> str:
        return str(self.colors(value))

    @cached_property
    def legend(self) -> list[Key]:
        values = list(Axis().ticks_within(self.low, self.high, 8))
        values = values[:: 1 + (len(values) > 5)]
        if self.variable.is_time or len(values) < 3:
            values = np.linspace(self.low, self.high, 2 if self.variable.is_time else 3).tolist()
        return [Key(self.text(value), self.color(value)) for value in values]

    def text(self, value: float) -> str:
        """An encoded value, with the digits that tell it from others on this scale.

        >>> Tones(ContinuousVariable("latitude"), 52.2, 52.5).text(52.37219)
        '52.372'
        """
        if self.variable.dtype.startswith("timedelta"):
            return self.spread(value)
        if self.variable.is_coded:
            is_whole = self.high - self.low > 30 or self.variable.origin
            return brief(self.variable, round(value) if is_whole else value)
        return self._aligned(value)

    def pair(self, mean: float, deviation: float) -> str:
        """
        >>> Tones(ContinuousVariable("mass"), 10, 290).pair(116.31, 56.24)
        '116 ± 56'
        """
        if not deviation > 0:
            return self.text(mean)
        return f"{self.text(mean)} ± {self.spread(deviation) if self.variable.is_time else self._aligned(deviation)}"

    def _aligned(self, value: float) -> str:
        """To the third digit of the scale's span, and in any case with two digits."""
        span = self.high - self.low or abs(value)
        if abs(value) <= 1e-9 * span:
            return "0"
        return rounded(value, min(max(3 + math.floor(math.log10(abs(value))) - math.floor(math.log10(span)), 2), 12))

    def spread(self, deviation: float) -> str:
        """A difference of encoded values, which for dates and durations are days."""
        if not self.variable.is_time:
            return rounded(deviation)
        units = (("days", 1), ("h", 24), ("min", 1440), ("s", 86_400))
        unit, parts = next((own for own in units if (self.high - self.low) * own[1] >= 5), units[-1])
        return f"{rounded(deviation * parts)} {unit}"
