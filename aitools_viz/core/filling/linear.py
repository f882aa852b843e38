"""Ridge regression. It follows a trend to a column's ends, where trees flatten out."""

import numpy as np
from scipy.optimize import nnls

_PENALTIES = 10.0 ** np.arange(-7, 3.1, 0.5)
"""For standard terms, and for each row."""
_FOLDS = 8
_MOST_UNEXPLAINED = 0.35
_FEWEST_ROWS_TO_WEIGH, _LEAST_DOUBT = 50, 0.1


def ridge(terms: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The slopes for each target with its intercept last, and each row's predictions by slopes from other rows.

    Each target has the penalty with the least leave-one-out error.

    >>> slopes, _ = ridge(np.arange(9.0)[:, None], 2 * np.arange(9.0)[:, None] + 1)
    >>> slopes.round(2).tolist()
    [[2.0], [1.0]]
    """
    rows, weights = len(terms), np.ones(len(terms)) if weights is None else weights / weights.mean()
    centre, means, roots = weights @ terms / rows, weights @ targets / rows, np.sqrt(weights)[:, None]
    unit = np.where((spread := terms.std(axis=0)) > 1e-6, spread, np.inf)
    standard, gaps = roots * (terms - centre) / unit, roots * (targets - means)
    sizes, axes = np.linalg.eigh(standard.T @ standard)
    turned, shrinking = standard @ axes, 1 / (sizes[:, None].clip(0) + rows * _PENALTIES)
    pulls, spare = turned.T @ gaps, np.maximum(1 - roots**2 / rows - turned**2 @ shrinking, 1e-12)
    slopes, unseen = np.empty_like(pulls), np.empty_like(gaps)
    folds = [slice(first, None, _FOLDS) for first in range(min(_FOLDS, rows))]
    others = np.array([np.diag(sizes) - turned[fold].T @ turned[fold] for fold in folds])
    for k, (own, pull) in enumerate(zip(gaps.T, pulls.T, strict=True)):
        errors = (own[:, None] - turned @ (shrinking * pull[:, None])) / spare
        best = (errors**2).sum(axis=0).argmin()
        slopes[:, k] = shrinking[:, best] * pull
        # Leaving out single rows would push each prediction away from its own target, and a tree would find that out.
        for fold, squares in zip(folds, others + rows * _PENALTIES[best] * np.eye(len(sizes)), strict=True):
            unseen[fold, k] = turned[fold] @ np.linalg.solve(squares, pull - own[fold] @ turned[fold])
    slopes = axes @ slopes / unit[:, None]
    return np.vstack([slopes, means - centre @ slopes]), unseen / roots + means


def steady_ridge(terms: np.ndarray, targets: np.ndarray, is_hole: np.ndarray) -> tuple[np.ndarray, ...]:
    """`ridge`, with less weight for rows whose holes leave more in doubt. An exact relation then comes out exact.

    The rows' weights come third.
    """
    found, weights = ridge(terms, targets), np.ones(len(terms))
    causes = np.column_stack([weights, is_hole])
    # Where the line explains little, the holes cause little of the doubt, and the weights would follow outliers.
    is_close = np.var(found[1][:, 0] - targets[:, 0]) < _MOST_UNEXPLAINED * np.var(targets[:, 0])
    for _ in range(3 if is_close and is_hole.any() and len(terms) >= _FEWEST_ROWS_TO_WEIGH else 0):
        squares = (found[1][:, 0] - targets[:, 0]) ** 2
        doubts = causes @ nnls(causes * weights[:, None], squares * weights)[0]
        weights = 1 / (doubts + _LEAST_DOUBT * np.average(squares, weights=weights) + 1e-12)
        found = ridge(terms, targets, weights := weights / weights.mean())
    return *found, weights


def predicted(terms: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    return terms @ slopes[:-1] + slopes[-1]


def light_ridge(terms: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Slopes as `ridge` gives them, at once, with a penalty that is just enough to keep them finite."""
    centre, means = terms.mean(axis=0), targets.mean(axis=0)
    unit = np.where((spread := terms.std(axis=0)) > 1e-6, spread, np.inf)
    standard, width = (terms - centre) / unit, terms.shape[1]
    slopes = np.linalg.solve(standard.T @ standard + width / 8 * np.eye(width), standard.T @ (targets - means))
    return np.vstack([slopes / unit[:, None], means - (centre / unit) @ slopes])
