"""Cutting a block's rows by a label, where that separates its numbers nearly as well as the clusters do.

Among many numbers a label has little say in k-means. Clusters that almost follow it then keep a few rows of the other
labels, too few for any later test to notice, and those labels end up independent of the numbers that tell them apart.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from aitools_viz.core.learnspn.clustering import cluster_points

_FEWEST_NUMBERS = 5
"""Among fewer, k-means heeds a label by itself."""
_LEAST_MERIT = 2 / 3


class LabelCut(NamedTuple):
    column: int
    merit: float
    """The numbers' sum of squares between its parts, as a share of that between the clusters."""
    parts: np.ndarray
    """Each row's part, numbered from 0 without gaps."""


def label_cut(rows: np.ndarray, sizes: np.ndarray, weights: np.ndarray, clusters: np.ndarray) -> LabelCut | None:
    """The best cut by one column's labels into as many parts as there are clusters, unless it has too little merit.

    >>> rows = np.array([[0.0] * 5 + [0], [1] * 5 + [0], [4] * 5 + [1], [9] * 5 + [1], [7] * 5 + [np.nan]])
    >>> label_cut(rows, np.array([0] * 5 + [2]), np.ones(5), np.array([0, 0, 0, 1, 0])).parts.tolist()
    [0, 0, 1, 1, 1]
    """
    if (sizes == 0).sum() < _FEWEST_NUMBERS or not sizes.any() or not clusters.any():
        return None
    points, best = _standardised(rows[:, sizes == 0], weights), None
    whole = _between(*_centres(points, weights, clusters))
    for column in np.flatnonzero(sizes).tolist():
        has_label = ~np.isnan(rows[:, column])
        labels, codes = np.unique(rows[has_label, column], return_inverse=True)
        if len(labels) < 2:
            continue
        least, own = whole * (best.merit if best else _LEAST_MERIT), (points[has_label], weights[has_label])
        # Merging labels can only lower the sum.
        if _between(*(by_label := _centres(*own, codes))) <= least:
            continue
        parts = np.empty(len(rows), np.int64)
        parts[has_label] = cluster_points(*by_label, int(clusters.max()) + 1)[codes]
        centres, masses = _centres(*own, parts[has_label])
        if len(centres) > 1 and (between := _between(centres, masses)) > least > 0:
            parts[~has_label] = ((centres**2).sum(axis=1) - 2 * points[~has_label] @ centres.T).argmin(axis=1)
            best = LabelCut(column, between / whole, parts)
    # Clusters that follow the label already need no other explanation.
    is_same = best and len(np.unique(best.parts * len(rows) + clusters)) == best.parts.max() + 1 == clusters.max() + 1
    return None if is_same else best


def _standardised(numbers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A hole lies at its column's mean."""
    shares, numbers = weights[:, None] * ~np.isnan(numbers), np.nan_to_num(numbers)
    shares /= np.maximum(shares.sum(axis=0), 1e-300)
    # In units of the largest value, so that no square overflows.
    numbers /= np.maximum(np.abs(numbers).max(axis=0), 1e-300)
    centred = (numbers - (shares * numbers).sum(axis=0)) * (shares > 0)
    spreads = np.sqrt((shares * centred**2).sum(axis=0))
    return centred / np.where(spreads > 1e-14, spreads, np.inf)


def _centres(points: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    masses = np.bincount(groups, weights)
    members = sparse.csc_array((weights, groups, np.arange(len(groups) + 1)), (len(masses), len(groups)))
    return members @ points / masses[:, None], masses


def _between(centres: np.ndarray, masses: np.ndarray) -> float:
    return float(masses @ ((centres - masses @ centres / masses.sum()) ** 2).sum(axis=1))
