"""Many truncated normals at once."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from aitools_viz.core.circuits import kernels
from aitools_viz.core.circuits.arrays import CircuitArrays
from aitools_viz.core.circuits.moments import over_segments
from aitools_viz.core.data.scales import Scale

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(32)
_WHOLE_REACH = 9.0
"""The deviations from its peak beyond which a normal distribution has nothing that a float would hold."""


class Pieces(NamedTuple):
    """Normal distributions, each truncated to its own [low, high)."""

    location: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, arrays: CircuitArrays, leaves: np.ndarray) -> "Pieces":
        """The distributions of continuous leaves. Their ends are values until they are put `on` their scale."""
        out = np.empty((4, len(leaves)))
        kernels.read_pieces(arrays.kind[leaves], arrays.parameter_start[leaves], arrays.parameters, out)
        return cls(*out)

    def on(self, scale: Scale) -> "Pieces":
        if scale.is_plain:
            return self
        low, high = scale.edges(self.low)[0], scale.edges(self.high)[0]
        # Values that differ in their last digit can have one score.
        return self._replace(low=low, high=np.maximum(high, np.nextafter(low, np.inf)))

    def within(self, low: Any, high: Any) -> "Pieces":
        return self._replace(low=np.maximum(self.low, low), high=np.minimum(self.high, high))

    def take(self, which: np.ndarray | slice) -> "Pieces":
        return Pieces(*(column[which] for column in self))

    def log_mass(self) -> np.ndarray:
        """The log of what each normal distribution has between its ends."""
        out = np.empty(len(self.low))
        kernels.log_masses(self.location, self.scale, self.low, self.high, out)
        return out

    def log_peak(self) -> np.ndarray:
        """A piece's log density is this less z²/2."""
        return -np.log(self.scale) - kernels.LOG_ROOT_TAU - self.log_mass()

    def _ends_from(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In deviations. An end that is further than a float can count is as good as open."""
        with np.errstate(over="ignore"):
            return (self.low - point) / self.scale, (self.high - point) / self.scale

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The means and standard deviations."""
        a, b = self._ends_from(self.location)
        log_mass = self.log_mass()
        # The closed form cancels in a tail or on a sliver, where the mass is small.
        is_delicate = log_mass < -4
        a, b = np.clip(a, -40, 40), np.clip(b, -40, 40)
        at_a, at_b = (np.exp(-0.5 * z * z - kernels.LOG_ROOT_TAU - np.maximum(log_mass, -4)) for z in (a, b))
        mean = self.location + self.scale * (at_a - at_b)
        std = self.scale * np.sqrt(np.maximum(1 + a * at_a - b * at_b - (at_a - at_b) ** 2, 0))
        mean[is_delicate], std[is_delicate] = self.take(is_delicate)._moments_by_quadrature()
        return mean, std

    def in_values(self, scale: Scale, reach: float = _WHOLE_REACH) -> tuple[np.ndarray, np.ndarray]:
        """The means and standard deviations in the column's own values, of pieces that are on its scale."""
        if scale.is_plain:
            return self.moments()
        # In units of the range, so that no square overflows.
        (knots, scores), middle = scale.line, scale.knots[len(scale.knots) // 2]
        unit = np.ptp(knots)
        means, variances = self.on_segments((knots - middle) / unit, scores, np.zeros(len(self.low)), reach)[0]
        return middle + unit * means, unit * np.sqrt(variances)

    def on_segments(
        self, knots: np.ndarray, scores: np.ndarray, weights: np.ndarray, reach: float = _WHOLE_REACH
    ) -> tuple[np.ndarray, np.ndarray]:
        """The pieces' means and variances along a line, and their mixture's mass on each segment of it."""
        moments, masses = np.empty((2, len(weights))), np.zeros(len(scores) - 1)
        over_segments(np.array(self), weights, knots, scores, reach, moments, masses, np.empty(len(masses)))
        return moments, masses

    def _moments_by_quadrature(self) -> tuple[np.ndarray, np.ndarray]:
        peak = np.clip(self.location, self.low, self.high)
        z = (peak - self.location) / self.scale
        # Beyond this reach the density is below e⁻⁴⁰ of its peak.
        reach = 80 / (np.hypot(z, np.sqrt(80)) + np.abs(z))
        start, end = self._ends_from(peak)
        start, end = np.maximum(start, -reach), np.minimum(end, reach)
        steps = start + np.outer((_NODES + 1) / 2, end - start)
        density = _NODE_WEIGHTS[:, None] * np.exp(-steps * (z + steps / 2))
        density /= density.sum(axis=0)
        shift = (density * steps).sum(axis=0)
        return peak + self.scale * shift, self.scale * np.sqrt((density * (steps - shift) ** 2).sum(axis=0))

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """Each distribution's quantile at its own share, which lies strictly between 0 and 1."""
        a, b = self._ends_from(self.location)
        # Φ is precise only on the left, so work on the mirror image of what lies to the right.
        is_mirrored = a > -b
        start, part = np.where(is_mirrored, -b, a), np.where(is_mirrored, 1 - shares, shares)
        below = np.logaddexp(special.log_ndtr(start), np.log(part) + self.log_mass())
        z = special.ndtri_exp(np.minimum(below, -1e-300))
        values = self.location + self.scale * np.where(is_mirrored, -z, z)
        with np.errstate(over="ignore"):
            flat = np.flatnonzero((b - a) * (1 + np.abs(start)) < 1e-7)
        values[flat] = self.low[flat] + shares[flat] * (self.high[flat] - self.low[flat])
        return np.clip(values, self.low, np.nextafter(self.high, -np.inf))
