"""One outcome of an explanation as steps from its prior to its posterior, and in words."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aitools_viz.core.data.facts import Fact
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.wording import counted, rounded

_NOTABLE = 0.1
"""A cell is named in the sentence if it has this share of the largest one's effect."""
_TIMES = (1.0, " days"), (24.0, " h"), (1440.0, " min"), (86_400.0, " s")


class Step(NamedTuple):
    text: str
    start: float
    end: float
    error: float = 0.0


@dataclass(frozen=True, eq=False)
class Waterfall:
    """All numbers are encoded. `code` is the label's, and 0 for a mean."""

    variable: Variable
    code: int
    prior: float
    posterior: float
    cells: dict[Hashable, str]
    values: np.ndarray
    errors: np.ndarray

    @property
    def subject(self) -> str:
        if isinstance(self.variable, ContinuousVariable):
            return f"the mean of {self.variable.name}"
        return f"the probability of {Fact(str(self.variable.name), (self.variable.text(self.code),)).phrase()}"

    def steps(self, most: int) -> list[Step]:
        """The largest first. The last of `most` stands for all that remain."""
        texts, order = list(self.cells.values()), np.argsort(-np.abs(self.values), kind="stable")
        ends = self.prior + np.append(0, np.cumsum(self.values[order]))
        steps = [Step(texts[k], ends[at], ends[at + 1], self.errors[k]) for at, k in enumerate(order)]
        if len(steps) > most:
            steps[most - 1 :] = [Step(counted(len(steps) - most + 1, "other cell"), ends[most - 1], ends[-1])]
        return steps

    def level(self, value: float) -> str:
        """A prior or a posterior as text."""
        variable = self.variable
        if not isinstance(variable, ContinuousVariable):
            return f"{value:.{self._decimals}%}"
        if variable.is_coded:
            return variable.text(round(value) if variable.whole or self._size > 5 else value)
        return f"{value:z,.{self._decimals}f}".replace("-", "−") if 1e-6 < self._size < 1e12 else rounded(value, 4)

    def change(self, value: float, sign: str | None = None) -> str:
        """A contribution as text. That of a probability is in points of a hundred."""
        factor, unit = self._unit
        size, decimals = factor * self._size, self._decimals
        if unit:
            decimals = max(1 - math.floor(math.log10(size)), 0)
        is_plain = 1e-6 < size < 1e12 or self.variable.size
        text = f"{factor * abs(value):,.{decimals}f}" if is_plain else rounded(factor * abs(value))
        if sign is None:
            sign = "" if not text.strip("0.") else "+" if value > 0 else "−"
        return sign + text + unit

    def sentence(self) -> str:
        subject, before, after = self.subject, self.level(self.prior), self.level(self.posterior)
        if not self.cells:
            return f"With nothing given, {subject} is {before}."
        if before == after:
            opening = f"The evidence leaves {subject} at {before}."
        else:
            verb = "raises" if self.posterior > self.prior else "lowers"
            opening = f"The evidence {verb} {subject} from {before} to {after}."
        texts, along = list(self.cells.values()), self.values * (1 if self.posterior >= self.prior else -1)
        if len(texts) == 1 or not self.change(np.abs(along).max()).startswith("+"):
            return opening
        unit = " points" * bool(self.variable.size)
        first, against = (f"{texts[k]} ({self.change(self.values[k])}{unit})" for k in (along.argmax(), along.argmin()))
        opposed = f", and {against} pulls the other way" if along.min() < -_NOTABLE * along.max() else ""
        return f"{opening} It is {'raised' if self.posterior >= self.prior else 'lowered'} most by {first}{opposed}."

    @cached_property
    def _unit(self) -> tuple[float, str]:
        if not isinstance(self.variable, ContinuousVariable):
            return 100.0, ""
        if not self.variable.is_time:
            return 1.0, ""
        return next((unit for unit in _TIMES if unit[0] * self._size >= 2), _TIMES[-1])

    @cached_property
    def _size(self) -> float:
        """Of the largest move, or without any of the answer itself."""
        move = max(float(np.abs(self.values).max(initial=0)), abs(self.posterior - self.prior))
        return move if move > 1e-9 * abs(self.prior) else abs(self.prior) or 1.0

    @cached_property
    def _decimals(self) -> int:
        if isinstance(self.variable, ContinuousVariable):
            return max(2 - math.floor(math.log10(self._size)), 0)
        return min(max(-1 - math.floor(math.log10(self._size)), 1), 4)
