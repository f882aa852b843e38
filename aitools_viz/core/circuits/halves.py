"""A mixture's mean under many subsets of some cells, as one product of matrices.

A component's weight is a factor for the subset's first half times one for its second. The 4,096 subsets of 12 cells
have 64 halves of each kind, so they take 128 exponentials a component.
"""

import numpy as np

from aitools_viz.core.reporting import track

_NUMBERS_A_BLOCK = 2**19
_LEAST_LOG = -340.0
"""Of a factor. The product of two smaller ones would be subnormal, which is slow."""
_LEAST_TOTAL = np.exp(_LEAST_LOG + 60)
_PRODUCTS_AN_EXPONENTIAL = 100


def pays_off(subsets: np.ndarray, outcomes: int) -> bool:
    """Every first half meets every second, which is a waste for a few subsets of many cells."""
    pairs = 2 ** subsets.shape[1]
    return pairs * (outcomes + 1) <= len(subsets) * (outcomes + _PRODUCTS_AN_EXPONENTIAL)


def mixture_means(log_weights: np.ndarray, gains: np.ndarray, outcomes: np.ndarray, subsets: np.ndarray) -> np.ndarray:
    """Subsets by outcomes, and NaN where the weights are too small to be trusted.

    `gains` is components by cells: what knowing the cell adds to the log weight.

    >>> gains, subsets = np.log([[1.0, 3.0], [3.0, 1.0]]), np.array([[True, False], [True, True]])
    >>> mixture_means(np.zeros(2), gains, np.array([[0.0], [1.0]]), subsets).round(9).tolist()
    [[0.75], [0.5]]
    """
    log_weights, gains = log_weights - log_weights.max(), gains - gains.max(axis=0)
    outcomes, cut = np.column_stack([outcomes, np.ones(len(outcomes))]), subsets.shape[1] // 2
    first, second = _all_subsets(cut), _all_subsets(subsets.shape[1] - cut)
    sums = np.zeros((second.shape[1], first.shape[1] * outcomes.shape[1]))
    step = max(_NUMBERS_A_BLOCK // max(sums.shape), 16)
    for at in track(range(0, len(gains), step), "Leaving cells out", -(-len(gains) // step)):
        own = slice(at, at + step)
        ones = np.exp(np.maximum(gains[own, :cut] @ first + log_weights[own, None], _LEAST_LOG))
        others = np.exp(np.maximum(gains[own, cut:] @ second, _LEAST_LOG))
        sums += others.T @ (ones[:, :, None] * outcomes[own, None, :]).reshape(len(ones), -1)
    found = sums.reshape(-1, outcomes.shape[1])[subsets @ 2 ** np.arange(subsets.shape[1])]
    return found[:, :-1] / np.where(found[:, -1:] > _LEAST_TOTAL, found[:, -1:], np.nan)


def _all_subsets(cells: int) -> np.ndarray:
    """Cells by subsets, in the order of their bits."""
    return (np.arange(2**cells) >> np.arange(cells)[:, None] & 1).astype(float)
