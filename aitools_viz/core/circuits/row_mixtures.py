"""A numeric variable's distribution in each of many rows: mixtures, with weights of their own, of the same leaves."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.values import quantile_values
from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.data.variables import ContinuousVariable

_REACH = 9.0
"""The deviations from its peak beyond which a piece has nothing that a float would hold."""
_SETTLED = 1e-11


@dataclass(frozen=True, eq=False)
class RowMixtures:
    """`questions.conditionals.Mixtures`, for leaves that are truncated normals on the variable's scale."""

    variable: ContinuousVariable
    weights: sparse.csr_array
    """Rows by pieces. An impossible row has none."""
    pieces: Pieces

    @classmethod
    def of(
        cls, variable: ContinuousVariable, weights: sparse.csr_array, pieces_of: Callable[[np.ndarray], Pieces]
    ) -> "RowMixtures":
        """From weights of all a model's leaves. Only those that some row has are looked up."""
        is_used = np.bincount(weights.indices, minlength=weights.shape[1]) > 0
        own = weights.data, (np.cumsum(is_used) - 1)[weights.indices], weights.indptr.astype(np.int64)
        return cls(
            variable, sparse.csr_array(own, (weights.shape[0], is_used.sum())), pieces_of(np.flatnonzero(is_used))
        )

    @property
    def size(self) -> int:
        return self.weights.nnz

    @cached_property
    def on_scale(self) -> np.ndarray:
        return self._mixed(*self.pieces.moments())

    @cached_property
    def std(self) -> np.ndarray:
        return self._mixed(*self.pieces.in_values(self.variable.scale))[:, 1]

    def _mixed(self, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
        """Rows by (mean, deviation)."""
        (count, _), weights, piece = self.weights.shape, self.weights.data, self.weights.indices
        row, centres = np.repeat(np.arange(count), np.diff(self.weights.indptr)), self.weights @ means
        # Scaled, since the square of a very large or small spread is out of range.
        spreads = np.hypot(stds[piece], means[piece] - centres[row])
        unit = spreads.max(initial=0) or 1.0
        found = np.column_stack([centres, unit * np.sqrt(np.bincount(row, weights * (spreads / unit) ** 2, count))])
        return np.where(np.diff(self.weights.indptr)[:, None] > 0, found, np.nan)

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return self._solved(self.variable.scale.edges(x)[1], False)

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        scores = self._solved(shares, True)
        return quantile_values(self.variable, scores, (self.variable.low, self.variable.high))

    def _solved(self, given: np.ndarray, inverts: bool) -> np.ndarray:
        weights, found = self.weights, np.array(given, np.float64, order="C")
        entries = weights.indptr.astype(np.int64), weights.indices.astype(np.int64), weights.data
        _solve(entries, self._curves, self.on_scale, inverts, found)
        return found

    @cached_property
    def _curves(self) -> np.ndarray:
        """Each piece's distribution function as factor · (Φ(slope · (z − μ)) − base), from its start to its end."""
        location, scale, low, high = self.pieces
        peak = np.clip(location, low, high)
        reach = scale * _REACH**2 / (np.hypot(gap := (peak - location) / scale, _REACH) + np.abs(gap))
        start, end = np.maximum(low, peak - reach), np.minimum(high, peak + reach)
        # Φ is precise only on the left, so work on the mirror image of what lies to the right.
        slope = np.where(peak > location, -1.0, 1.0) / scale
        base, top = (special.ndtr(slope * (own - location)) for own in (start, end))
        # A sliver, or a tail too far for Φ, is as good as flat.
        is_flat = np.abs(top - base) <= 1e-7 * np.maximum(base, top) + 1e-290
        factor = np.where(is_flat, 0.0, 1 / np.where(is_flat, 1.0, top - base))
        return np.column_stack([location, slope, base, factor, start, end])


@kernel
def _solve(
    entries: tuple[np.ndarray, ...], curves: np.ndarray, moments: np.ndarray, inverts: bool, out: np.ndarray
) -> None:
    """Replace each row's scores in `out` by their distribution function, or its shares by the scores that have them.

    That is Newton's method, which halves its bracket where a step would leave it or gains too little.

    Twin: `tests/reference/leaves.py::mixture_cdf`.
    """
    first, piece, weight = entries
    for row in range(len(out)):
        least, most = math.inf, -math.inf
        for i in range(first[row], first[row + 1]):
            least, most = min(least, curves[piece[i], 4]), max(most, curves[piece[i], 5])
        for k in range(out.shape[1]):
            wanted, low, high = out[row, k], least, most
            if math.isnan(wanted) or least > most:
                out[row, k] = math.nan
                continue
            if inverts and not 0.0 < wanted < 1.0:
                out[row, k] = most if wanted else least
                continue
            z, step = wanted, most - least
            if inverts:  # A logistic distribution's quantile is near enough to start from.
                z = min(max(moments[row, 0] + 0.55 * moments[row, 1] * math.log(wanted / (1.0 - wanted)), low), high)
            for _ in range(200):
                below = density = 0.0
                for i in range(first[row], first[row + 1]):
                    p = piece[i]
                    if z >= curves[p, 5]:
                        below += weight[i]
                    elif z > curves[p, 4] and curves[p, 3] == 0.0:
                        below += weight[i] * (z - curves[p, 4]) / (curves[p, 5] - curves[p, 4])
                        density += weight[i] / (curves[p, 5] - curves[p, 4])
                    elif z > curves[p, 4]:
                        t, factor = curves[p, 1] * (z - curves[p, 0]), weight[i] * curves[p, 3]
                        below += factor * (0.5 * math.erfc(-t * math.sqrt(0.5)) - curves[p, 2])
                        density += factor * curves[p, 1] * math.exp(-0.5 * t * t) / math.sqrt(math.tau)
                out[row, k] = z if inverts else min(max(below, 0.0), 1.0)
                if not inverts or abs(below - wanted) <= _SETTLED * min(wanted, 1.0 - wanted) + 1e-15:
                    break
                low, high = (z, high) if below < wanted else (low, z)
                after = z + (wanted - below) / density
                if not (low < after < high and abs(after - z) < 0.75 * step):
                    after = 0.5 * low + 0.5 * high
                if after == z:
                    break
                z, step = after, abs(after - z)
