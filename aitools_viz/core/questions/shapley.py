"""Shapley values of any function of subsets (Shapley, 1953): the mean of what each player adds, over all orders."""

import math
from collections.abc import Callable

import numpy as np

MOST_EXACT = 12
"""With more players, about as many subsets are sampled as this many have."""
_FEWEST_ORDERS = 16

Game = Callable[[np.ndarray], np.ndarray]
"""From subsets by players, to subsets by outcomes."""


def shapley_values(
    game: Game, players: int, ends: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Players by outcomes, and their standard errors. `ends` has the outcomes of nobody and of everybody.

    >>> both = lambda subsets: subsets.all(axis=1, keepdims=True) * 1.0
    >>> shapley_values(both, 2, np.array([[0.0], [1.0]]), np.random.default_rng(0))[0].tolist()
    [[0.5], [0.5]]
    """
    if players > MOST_EXACT:
        return _sampled(game, players, ends, rng)
    values = np.zeros((players, ends.shape[1]))
    codes = np.arange(2**players)
    subsets = (codes[:, None] >> np.arange(players) & 1).astype(bool)
    worth = np.vstack([ends[0], *([game(subsets[1:-1])] if players > 1 else []), ends[1]])
    weights = np.array([1 / (players * math.comb(players - 1, size)) for size in range(players)])
    for player in range(players):
        others = codes[~subsets[:, player]]
        values[player] = weights[subsets[others].sum(axis=1)] @ (worth[others + 2**player] - worth[others])
    return values, np.zeros_like(values)


def _sampled(game: Game, players: int, ends: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each order adds up by itself. It is also taken backwards, which cancels most of its luck."""
    count = max(2**MOST_EXACT // (2 * players), _FEWEST_ORDERS)
    turns = rng.permuted(np.tile(np.arange(players), (count, 1)), axis=1)
    turns = np.vstack([turns, players - 1 - turns])
    subsets = turns[:, None, :] < np.arange(1, players)[:, None]
    worth = np.empty((len(turns), players + 1, ends.shape[1]))
    worth[:, 0], worth[:, -1] = ends
    worth[:, 1:-1] = game(subsets.reshape(-1, players)).reshape(len(turns), players - 1, -1)
    gains = np.take_along_axis(np.diff(worth, axis=1), turns[:, :, None], axis=1)
    pairs = (gains[:count] + gains[count:]) / 2
    return pairs.mean(axis=0), pairs.std(axis=0, ddof=1) / math.sqrt(count)
