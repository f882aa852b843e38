"""What a tree's splits are to predict, and the scorer that weighs them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.memory import require_room
from aitools_viz.core.trees.kernels import counting, summing
from aitools_viz.core.trees.kernels.records import (
    CLASS_SHIFT,
    DENSITY,
    EXHAUSTIVE_LABELS,
    NATURAL,
    ROW_SHIFT,
    SQUARED_ERROR,
    WEIGHT_MASK,
    Columns,
)
from aitools_viz.core.trees.training import TrainingSet

FEWER_CLASSES = "Merge the rare classes, or choose another class column."


@dataclass(frozen=True, eq=False)
class Target:
    """A class, a number, or for a density tree all the columns."""

    criterion: int
    values: np.ndarray
    """float64, rows by the target's columns."""
    labels: np.ndarray
    """int64: each of those columns' number of labels, and 0 for a number."""

    @classmethod
    def of(cls, criterion: int, training: TrainingSet, schema: Schema, classes: int) -> "Target":
        if criterion != DENSITY:
            return cls(criterion, training.y.astype(np.float64)[:, None], np.array([classes], np.int64))
        values = training.X.copy()
        for j in np.flatnonzero(schema.is_number):
            values[:, j] = normal_scores(values[:, j])
        # The chi-square of two labels is the sum of squares of either one's code.
        return cls(criterion, values, np.where(schema.sizes > 2, schema.sizes, 0).astype(np.int64))

    @property
    def has_classes(self) -> bool:
        return self.criterion < SQUARED_ERROR

    @cached_property
    def classes(self) -> np.ndarray:
        """Each row's class, which is 0 where there are none."""
        return self.values[:, 0].astype(np.int64) if self.has_classes else np.zeros(len(self.values), np.int64)

    @cached_property
    def entries(self) -> np.ndarray:
        """Each row as an entry of the scorer of whole counts, still without its weight."""
        return np.arange(len(self.values)) << ROW_SHIFT | self.classes << CLASS_SHIFT

    @cached_property
    def _xlogx(self) -> np.ndarray:
        counts = np.arange(len(self.values) + 1.0)
        return counts * np.log2(np.maximum(counts, 1))

    def summary(self, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The counts and the moments of a node of these rows, given each one's weight."""
        counts = np.bincount(self.classes.take(rows), weights, self.labels[0] if self.has_classes else 1)
        if self.criterion != SQUARED_ERROR or not len(rows):
            return counts, np.zeros(2 * (self.criterion == SQUARED_ERROR))
        gaps = self.values[rows, 0] - self.values[rows[0], 0]
        shift = np.average(gaps, weights=weights)
        return counts, np.array([self.values[rows[0], 0] + shift, np.average((gaps - shift) ** 2, weights=weights)])

    def _can_count(self, weights: np.ndarray) -> bool:
        """Whether the scorer of whole counts can take a tree with this weight for each row."""
        is_small = weights.dtype.kind == "i" and weights.max() <= WEIGHT_MASK and weights.sum() <= len(weights)
        return self.has_classes and bool(is_small)

    def scorer(self, columns: Columns, weights: np.ndarray, min_weight_share: float) -> Any:
        """The working space for one tree."""
        rows, levels = int(np.count_nonzero(weights)), int(columns.about["levels"].max())
        groups = np.empty((4, rows + 1), dtype=np.uint32)
        groups[NATURAL] = np.arange(rows + 1, dtype=np.uint32)
        shared = groups, np.empty(max(2 * rows, 2**EXHAUSTIVE_LABELS)), np.zeros((3, levels // 64 + 1), np.int64)
        width = int(self.labels[0])
        if not (is_counted := self._can_count(weights) and not min_weight_share):
            sums = self.labels.clip(1, summing.MOST_LABELS if self.criterion == DENSITY else None).sum()
            width = summing.FIRST_SUM + int(sums)
            width = min(width, summing.DENSITY_WIDTH) if self.criterion == DENSITY else width
        cells = min(levels + 1, rows) * width
        require_room(8 * cells, f"Comparing splits among {self.labels[0]:,} classes", FEWER_CLASSES)
        if is_counted:
            raised = np.empty((columns.about["slot"].max() + 1) * width, np.int64)
            own = np.empty(cells, np.int64), np.zeros((4, width), np.int64)
            return counting.Scorer(*own, *shared, self._xlogx, raised)
        terms, order = np.empty(rows * (width if self.criterion == DENSITY else 2)), np.empty_like(self.labels)
        # A cluster's worker may be handed arrays that are read-only, for which the kernels would be compiled again.
        values, labels, weights = (np.require(own, None, ["C", "W"]) for own in (self.values, self.labels, weights))
        least, room = float(min_weight_share * weights.sum()), (np.empty(cells), np.zeros((4, width)), *shared, terms)
        return summing.Scorer(*room, values, labels, weights.astype(np.float64), order, least)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Φ⁻¹ of each value's mid-rank. A hole stays one.

    >>> normal_scores(np.array([7.0, np.nan, 900.0, 1.0])).round(2)
    array([ 0.  ,   nan,  0.97, -0.97])
    """
    is_known, scores = ~np.isnan(values), np.full(len(values), np.nan)
    _, places, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
    scores[is_known] = ndtri((np.cumsum(counts) - counts / 2) / max(is_known.sum(), 1))[places]
    return scores
