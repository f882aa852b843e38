"""Cutting the rows of a mixed table with holes into clusters.

Numbers are standardised, and a label counts as a one-hot vector. k-means is a kernel of our own, since it must skip
holes, and since a generative forest calls it for thousands of blocks of a few dozen rows.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.reporting import track

NAMED_CLUSTERINGS = ("auto", "kmeans", "gmm")

Clustering = str | Callable[[np.ndarray, int, np.random.Generator], Any]

_RESTARTS, _ROUNDS = 3, 30
_QUICK = 1_000_000
"""Cells times clusters that take too little time to report progress on."""
_MOST_DISTANCES, _FEW_CLUSTERS = 10**9, 100


def cluster_rows(
    rows: np.ndarray, sizes: np.ndarray, weights: np.ndarray, k: int, method: Clustering, rng: np.random.Generator
) -> np.ndarray:
    """Each row's cluster, numbered from 0 without gaps. `sizes` has each column's number of labels, or 0.

    >>> rows = np.array([[0.0, 0], [1, np.nan], [9, 1], [np.nan, 1]])
    >>> labels = cluster_rows(rows, np.array([0, 2]), np.ones(4), 2, "kmeans", np.random.default_rng(0))
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """
    k = min(k, len(rows))
    # The work grows with k², since each centre is added in a round of its own.
    if not callable(method) and k > (most := max(math.isqrt(_MOST_DISTANCES // rows.size), _FEW_CLUSTERS)):
        raise TooLargeError(f"For {rows.size:,} cells n_clusters can be at most {most:,}. Lower it.")
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.maximum(sizes, 1).cumsum(out=starts[1:])
    values, slots = np.empty(rows.shape), np.empty(rows.shape, np.int32)
    _standardize(np.ascontiguousarray(rows), sizes > 0, starts, weights, values, slots)
    overall = np.empty((3, 1, starts[-1] + 1))
    _find_centres(values, slots, starts, weights, np.zeros(len(rows), np.int64), np.zeros(starts[-1] + 1), overall)
    means = overall[0, 0]
    if method in ("auto", "kmeans"):
        return _best_of(values, slots, starts, weights, means, rng.random((_RESTARTS, k)))
    points = np.where(np.isnan(rows).repeat(np.diff(starts), axis=1), means[:-1], 0.0)
    row, column = np.nonzero(~np.isnan(rows))
    points[row, slots[row, column]] = values[row, column]
    given = np.asarray((method if callable(method) else _gaussian_mixture)(points, k, rng))
    if given.shape != (len(rows),):
        raise ValueError(f"The clustering must give a label for each of {len(rows)} rows, not the shape {given.shape}.")
    return np.unique(given, return_inverse=True)[1]


def cluster_points(points: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """k-means on a few points as they are, with a fixed seed."""
    if len(points) <= k:
        return np.arange(len(points))
    starts, draws = np.arange(points.shape[1] + 1), np.random.default_rng(0).random((_RESTARTS, k))
    slots = np.tile(starts[:-1].astype(np.int32), (len(points), 1))
    return _best_of(np.ascontiguousarray(points), slots, starts, weights, np.zeros(len(starts)), draws)


def _best_of(
    values: np.ndarray, slots: np.ndarray, starts: np.ndarray, weights: np.ndarray, means: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """Run k-means once for each row of draws."""
    labels, distances = np.empty((_RESTARTS, len(values)), np.int64), np.empty((_RESTARTS, len(values)))
    centres, attempts = np.empty((3, draws.shape[1], len(means))), enumerate(draws)
    for attempt, own in attempts if values.size * draws.shape[1] < _QUICK else track(attempts, "Clustering", _RESTARTS):
        _kmeans(values, slots, starts, weights, means, own, centres, labels[attempt], distances[attempt])
    best = labels[(distances @ weights).argmin()]
    return (np.bincount(best) > 0).cumsum()[best] - 1


def _gaussian_mixture(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(k, covariance_type="diag", reg_covar=0.05, random_state=rng.integers(2**31))
    # Any cut gives a valid circuit, also one that has not converged or has fewer than k clusters.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit_predict(points)


# A cell is a value in one slot of the one-hot vector. Column j has the slots starts[j]:starts[j + 1], and a hole is a
# 0 in a last slot, where every centre is 0 too.


@kernel
def _standardize(
    rows: np.ndarray,
    is_categorical: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    slots: np.ndarray,
) -> None:
    """Twin: `tests/reference/learnspn.py::lloyd_step`."""
    for j in range(rows.shape[1]):
        # In units of the largest value, so that no square overflows.
        unit, total, mean, squares = 1e-300, 0.0, 0.0, 0.0
        for i in range(0 if is_categorical[j] else len(rows)):
            if abs(rows[i, j]) > unit:
                unit = abs(rows[i, j])
        for i in range(0 if is_categorical[j] else len(rows)):
            x = rows[i, j] / unit
            if x == x:
                total += weights[i]
                gap = x - mean
                mean += gap * (weights[i] / total)
                squares += weights[i] * gap * (x - mean)
        factor = np.sqrt(total / squares) if squares > 0.0 else 0.0
        for i in range(len(rows)):
            x = rows[i, j]
            if x != x:
                values[i, j], slots[i, j] = 0.0, starts[-1]
            elif is_categorical[j]:
                values[i, j], slots[i, j] = 1.0, starts[j] + int(x)
            else:
                values[i, j], slots[i, j] = (x / unit - mean) * factor, starts[j]


@kernel
def _find_centres(
    values: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    fallback: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each cluster's mean by slot, and beside it the squared length of the mean over that slot's whole column.

    Twin: `tests/reference/learnspn.py::lloyd_step`.
    """
    means, lengths, counts = out[0], out[1], out[2]
    for c in range(len(means)):
        for at in range(means.shape[1]):
            means[c, at] = lengths[c, at] = counts[c, at] = 0.0
    for i in range(len(labels)):
        c = labels[i]
        for j in range(values.shape[1] if c >= 0 else 0):
            slot = np.uint32(slots[i, j])
            means[c, slot] += weights[i] * values[i, j]
            counts[c, slot] += weights[i]
    for c in range(len(means)):
        for j in range(values.shape[1]):
            total = length = 0.0
            for at in range(starts[j], starts[j + 1]):
                total += counts[c, at]
            for at in range(starts[j], starts[j + 1]):
                means[c, at] = means[c, at] / total if total > 0.0 else fallback[at]
                length += means[c, at] * means[c, at]
            for at in range(starts[j], starts[j + 1]):
                lengths[c, at] = length


@kernel(fastmath=True)
def _kmeans(
    values: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    fallback: np.ndarray,
    draws: np.ndarray,
    centres: np.ndarray,
    labels: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Lloyd's algorithm. Each of the first k rounds adds a centre, by the rule of k-means++.

    Twin: `tests/reference/learnspn.py::lloyd_step`.
    """
    n, k = len(values), len(draws)
    means, lengths = centres[0], centres[1]
    for i in range(n):
        labels[i], distances[i] = -1, 1.0
    for turn in range(k + _ROUNDS):
        if turn < k:
            remaining = 0.0
            for i in range(n):
                remaining += draws[turn] * weights[i] * distances[i]
            for i in range(n):
                remaining -= weights[i] * distances[i]
                if remaining < 0.0:
                    labels[i] = turn
                    break
        _find_centres(values, slots, starts, weights, labels, fallback, centres)
        moved = 0
        for i in range(n):
            nearest, least = 0, 1e300
            for c in range(min(turn + 1, k)):
                distance = 0.0
                for j in range(values.shape[1]):
                    x, slot = values[i, j], np.uint32(slots[i, j])
                    distance += lengths[c, slot] + x * (x - 2.0 * means[c, slot])
                if distance < least - 1e-9:
                    nearest, least = c, distance
            distances[i] = max(least, 0.0)
            if turn >= k - 1:
                moved += labels[i] != nearest
                labels[i] = nearest
        if turn >= k and moved <= n // 1000:
            break
