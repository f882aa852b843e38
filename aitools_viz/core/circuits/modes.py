"""Where leaves are highest on their variables' scales, among the values that the column could hold."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.engine import Engine
from aitools_viz.core.data.variables import ContinuousVariable

_ATOM_WIDTH = 1 / 8
"""The scores that a twentieth of a column takes at its middle, as the least atom does."""
_ZOOMS, _POINTS_A_ZOOM = 7, 17


def log_width(variable: ContinuousVariable) -> float:
    """Beside atoms, which have probabilities, any other value counts for a stretch of scores as wide as the least."""
    return math.log(_ATOM_WIDTH) if len(variable.scale.atoms) else 0.0


@dataclass(frozen=True, eq=False)
class NumberLeaves:
    """Some leaves of one numeric variable, within the closed range that the evidence leaves."""

    engine: Engine
    variable: ContinuousVariable
    leaves: np.ndarray
    low: float
    high: float
    is_free: bool = False
    """Whether any number will do, because the evidence allows none that the column could hold."""

    def log_heights(self, x: np.ndarray) -> np.ndarray:
        """Leaves by values, from a row of values for all the leaves or from one for each."""
        engine, scale = self.engine, self.variable.scale
        raw, pieces = Pieces.of(engine.arrays, self.leaves), engine.pieces(self.leaves)
        log_peak, (lowest, highest) = engine.program.log_peak[self.leaves, None], scale.edges(x)
        with np.errstate(over="ignore"):
            logs = log_peak - 0.5 * ((lowest - pieces.location[:, None]) / pieces.scale[:, None]) ** 2
        logs += log_width(self.variable)
        is_inside = (raw.low[:, None] <= x) & (x < raw.high[:, None]) & (self.low <= x) & (x <= self.high)
        if len((atoms := np.nonzero(is_inside & (lowest < highest)))[0]):
            ends = (np.broadcast_to(end, logs.shape)[atoms] for end in (lowest, highest))
            logs[atoms] = pieces.take(atoms[0]).within(*ends).log_mass() - pieces.log_mass()[atoms[0]]
        return np.where(is_inside, logs, -np.inf)

    def modes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each leaf's best value, and its log height there. A leaf has one peak, so few values can be the best."""
        raw, scale = Pieces.of(self.engine.arrays, self.leaves), self.variable.scale
        low, high = np.maximum(raw.low, self.low), np.minimum(np.nextafter(raw.high, -np.inf), self.high)
        atoms = np.tile(scale.atoms, (len(low), 1))
        candidates = np.hstack([self._near(np.clip(scale.value(raw.location), low, high)), atoms])
        heights = self.log_heights(candidates)
        best = np.arange(len(heights)), heights.argmax(axis=1)
        return candidates[best], heights[best]

    def peak(self, log_weights: np.ndarray, starts: np.ndarray) -> float:
        """The best value of the leaves' mixture, sought around the best of `starts`. The first wins a tie."""

        def heights(x: np.ndarray) -> np.ndarray:
            return logsumexp(self.log_heights(x[None]) + log_weights[:, None], axis=0)

        values = np.union1d(starts, self.variable.scale.atoms)
        for _ in range(_ZOOMS):
            at = int((found := heights(values)).argmax())
            best, first = values[at], found[values.searchsorted(starts[0])]
            between = np.linspace(values[max(at - 1, 0)], values[min(at + 1, len(values) - 1)], _POINTS_A_ZOOM)
            seen, values = values, np.union1d(self._near(between), [best, starts[0]])
            if np.isin(values, seen).all():
                break
        return float(best if found[at] > first + 1e-9 else starts[0])

    def _near(self, x: np.ndarray) -> np.ndarray:
        """For each number, a row of the possible values on either side of it."""
        possible = self.variable.possible
        if self.is_free or (possible is None and not self.variable.whole):
            return x[:, None]
        if possible is None:
            return np.column_stack([np.floor(x), np.ceil(x)]) + 0.0
        near = np.column_stack([*possible.around(x), possible.around(np.nextafter(x, np.inf))[1]])
        return np.clip(near, possible.least[0], possible.greatest[-1])
