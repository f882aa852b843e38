"""Fitting one column's leaves to nested groups of rows, for any learner that makes such groups."""

from dataclasses import dataclass

import numpy as np

from aitools_viz.core.checks import non_negative
from aitools_viz.core.circuits import moments
from aitools_viz.core.circuits.moments import ESTIMATE, HOLE, Cells, Nest
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.memory import require_room

FEWEST_ROWS = 3
"""No leaf's distribution comes from fewer distinct rows, or a saved model would hold them."""

_BYTES_A_LABEL = 40
"""A leaf's count of a label, its probability, and the copies that go into a circuit."""


@dataclass(frozen=True)
class Smoothing:
    """`shrinkage` is how many rows' worth of its parent go into a group's fit, and `alpha` is added to each count."""

    shrinkage: float
    alpha: float
    fewest: int

    @classmethod
    def of(cls, shrinkage: float, alpha: float) -> "Smoothing":
        """Without shrinkage the fit is the text's own, in which a leaf has nothing but its own rows."""
        shrinkage = non_negative("shrinkage", shrinkage)
        return cls(shrinkage, non_negative("alpha", alpha), FEWEST_ROWS if shrinkage else 1)


class ColumnFitter:
    """A fit is a row of numbers: (μ, σ) on the column's scale, or the probabilities of its labels."""

    def __init__(self, variable: Variable, values: np.ndarray) -> None:
        self._name = variable.name
        is_hole, self._centre, self._spread = np.isnan(values), 0.0, 1.0
        if not isinstance(variable, ContinuousVariable):
            slots = np.nan_to_num(values, nan=HOLE).astype(np.int32)
            self.whole = np.bincount(slots[~is_hole], minlength=variable.size) / max((~is_hole).sum(), 1)
            self._cells = Cells(slots, np.empty(0), 0.0, np.empty((0, 2)), variable.size)
            return
        scale = variable.scale
        if scale.is_plain:
            self._centre, self._spread = _mean_and_spread(values[~is_hole])
        self.whole = np.array([self._centre, self._spread])
        slots = scale.atom_of(values)
        # A column of one value says nothing of any other, so all its leaves are alike.
        slots[is_hole | (slots[~is_hole] == 0).all()] = HOLE
        scores = (scale.edges(values)[1] - self._centre) / self._spread
        self._cells = Cells(slots.astype(np.int32), scores, 0.0, np.column_stack(scale.edges(scale.atoms)), 0)

    def take_estimates(self, scores: np.ndarray) -> None:
        """Count estimates of a numeric column's holes as values, with the variance that keeps the column's own."""
        cells = self._cells
        is_estimated, scores = np.isnan(cells.score) & ~np.isnan(scores), (scores - self._centre) / self._spread
        if is_estimated.any() and (cells.slot != HOLE).any():
            slots, doubt = np.where(is_estimated, ESTIMATE, cells.slot), 1 - float(np.mean(scores[is_estimated] ** 2))
            self._cells = Cells(
                slots, np.where(is_estimated, scores, cells.score), max(doubt, 0.0), cells.atom_edges, 0
            )

    def fit(
        self, nest: Nest, smoothing: Smoothing, above: np.ndarray | None = None, allowed: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each group's fit, and last `above`, which is the first group's parent. Also which groups took their parent's.

        `above` is by default the whole column's. `allowed` is groups by labels: those that each may have.
        """
        cells, count, is_number = self._cells, len(nest.parent), self._cells.score.size > 0
        work = f"Fitting {count:,} leaves to the {cells.labels:,} labels of {self._name!r}"
        require_room(_BYTES_A_LABEL * count * cells.labels, work, "Merge the rare labels, or leave the column out.")
        sums = np.zeros((count, 4 + cells.labels + len(cells.atom_edges)))
        moments.gather(cells, nest, smoothing.fewest, sums, np.zeros(len(sums), bool))
        fits = np.empty((count + 1, len(self.whole)))
        fits[-1] = self.whole if above is None else above
        if is_number:
            fits[-1] = (fits[-1] - [self._centre, 0]) / self._spread
        allowed = np.ones((count, cells.labels), bool) if allowed is None else np.require(allowed, bool, ["C", "W"])
        left_out = np.count_nonzero(cells.slot != HOLE) - sums[0, 0]
        if fits.size and above is None and smoothing.alpha and 0 < left_out < smoothing.fewest <= sums[0, 0]:
            # A row or two that no group counts would be the difference between the whole column and the first group.
            moments.shrink(cells, nest.parent[:1], sums, allowed, smoothing.fewest, 0.0, smoothing.alpha, fits)
            fits[-1] = fits[0]
        if fits.size:
            moments.shrink(
                cells, nest.parent, sums, allowed, smoothing.fewest, smoothing.shrinkage, smoothing.alpha, fits
            )
        return fits * self._spread + [self._centre, 0] if is_number else fits, sums[:, 0] < smoothing.fewest


def within_domain(probabilities: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Rows of probabilities, each confined to its allowed labels. One that has none of those gets them all alike."""
    leaking = np.flatnonzero(((probabilities > 0) & ~allowed).any(axis=1))
    kept, confined = probabilities[leaking] * allowed[leaking], probabilities.copy()
    # A domain can be empty in a tree from elsewhere.
    for fallback in allowed[leaking], probabilities[leaking]:
        kept = np.where(kept.any(axis=1, keepdims=True), kept, fallback)
    confined[leaking] = kept / kept.sum(axis=1, keepdims=True)
    return confined


def _mean_and_spread(values: np.ndarray) -> tuple[float, float]:
    """The normal distribution of a whole column, from which shrinkage starts. The spread is never 0."""
    if not len(values):
        return 0.0, 1.0
    size = float(np.abs(values).max()) or 1.0
    if values.min() == values.max():
        # Narrow enough that a whole number rounds back to itself, and wide enough for a float to resolve.
        return float(values[0]), max(1e-3 * min(size, 1.0), 1e-13 * size)
    return float(np.mean(values / size)) * size, float(np.std(values / size)) * size
