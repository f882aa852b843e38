"""Columns of any kind as terms that can be correlated: a number is one term, and a label is an indicator."""

import numpy as np

MOST_TERMS = 12
"""Rarer labels than these are taken as one."""


def common_labels(codes: np.ndarray, size: int) -> np.ndarray:
    """The codes that get an indicator, the commonest first. A number has a `size` of 0, and none."""
    counts = np.bincount(codes[(codes >= 0) & (codes < size)].astype(np.int64), minlength=size)
    return np.argsort(-counts, kind="stable")[:MOST_TERMS]


def indicators(codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Rows by labels. A hole is one in each.

    >>> indicators(np.array([2, np.nan, 1]), np.array([2, 0])).tolist()
    [[1.0, 0.0], [nan, nan], [0.0, 0.0]]
    """
    return np.where(np.isnan(codes)[:, None], np.nan, codes[:, None] == labels)


def correlations(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's correlation in the rows that have both, or 0 where either is constant there; and how many those are.

    >>> correlations(np.array([[1, 9], [2, 7], [3, np.nan]]))[0].round(9).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    known, values = (~np.isnan(terms)).astype(np.float64), np.nan_to_num(terms)
    rows, sums = known.T @ known, values.T @ known
    spreads = rows * ((values * values).T @ known) - sums * sums
    spreads[spreads < 1e-12 * (rows * rows + sums * sums)] = 0
    scale = np.sqrt(spreads * spreads.T)
    found = np.divide(rows * (values.T @ values) - sums * sums.T, scale, out=np.zeros_like(scale), where=scale > 0)
    return found.clip(-1, 1), rows
