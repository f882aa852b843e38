"""Minimal cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984, chapter 3).

A tree costs its leaves' impurity, each times its share of the rows, and α for each leaf.
"""

import heapq
from typing import NamedTuple

import numpy as np

from aitools_viz.core.reporting import track
from aitools_viz.core.trees.impurity import node_impurities
from aitools_viz.core.trees.tree import LEAF, Tree, levels, node_weights, of_nodes, parents, summed_upwards

_ROUNDING = 1e-12


class Links(NamedTuple):
    """The nodes that pruning closes, in turn, until only the root is left."""

    nodes: np.ndarray
    alphas: np.ndarray
    """The least α at which each goes: the impurity that its splits save, for each leaf that they add."""
    impurities: np.ndarray
    """That of the whole tree, and then of what each step leaves."""
    leaves: np.ndarray
    """Likewise the number of leaves."""


def _costs(tree: Tree, criterion: str) -> np.ndarray:
    weights = node_weights(tree)
    return weights / weights[0] * node_impurities(tree, criterion)


def weakest_links(tree: Tree, criterion: str) -> Links:
    """Of equally weak links, the one nearest to the root goes first."""
    costs, is_leaf = _costs(tree, criterion), tree.kind == LEAF
    own, above, lefts, is_open = costs.tolist(), parents(tree).tolist(), tree.left.tolist(), (~is_leaf).tolist()
    below, leaves = (summed_upwards(tree, part).tolist() for part in (costs * is_leaf, is_leaf.astype(np.int64)))

    def strength(node: int) -> float:
        return max(own[node] - below[node], 0.0) / (leaves[node] - 1)

    waiting = sorted((strength(node), node) for node in np.flatnonzero(~is_leaf).tolist())
    steps, alpha = [(0, 0.0, below[0], leaves[0])], 0.0
    for _ in track(range(len(waiting)), "Finding the weakest links", len(waiting)):
        # Closing the weakest link only strengthens those above it, so they need be looked at only in their turn.
        while is_open[waiting[0][1]] and (now := strength(waiting[0][1])) > waiting[0][0]:
            heapq.heapreplace(waiting, (now, waiting[0][1]))
        weakest, node = heapq.heappop(waiting)
        if not is_open[node]:
            continue
        closing, ancestor, alpha = [node], above[node], max(alpha, weakest)
        for inner in closing:
            is_open[inner] = False
            closing += [child for child in (lefts[inner], lefts[inner] + 1) if is_open[child]]
        below[node], leaves[node] = own[node], 1
        while ancestor >= 0:
            left = lefts[ancestor]
            below[ancestor], leaves[ancestor] = below[left] + below[left + 1], leaves[left] + leaves[left + 1]
            ancestor = above[ancestor]
        steps.append((node, alpha, below[0], leaves[0]))
    nodes, alphas, impurities, sizes = map(np.array, zip(*steps, strict=True))
    return Links(nodes[1:], alphas[1:], impurities, sizes)


def closed_at(tree: Tree, criterion: str, alpha: float) -> np.ndarray:
    """The topmost split nodes that are leaves in the smallest of the cheapest subtrees. At α = 0 nothing is pruned."""
    if not alpha:
        return np.empty(0, np.int64)
    cheapest, is_closed = _costs(tree, criterion) + alpha, np.zeros(len(tree), bool)
    for inner in reversed(levels(tree)):
        split = cheapest[tree.left[inner]] + cheapest[tree.left[inner] + 1]
        is_closed[inner] = cheapest[inner] <= split * (1 + _ROUNDING)
        cheapest[inner] = np.minimum(cheapest[inner], split)
    return np.flatnonzero(is_closed & _kept(tree, is_closed))


def _kept(tree: Tree, is_closed: np.ndarray) -> np.ndarray:
    is_kept = np.arange(len(tree)) == 0
    for inner in levels(tree):
        is_kept[tree.left[inner]] = is_kept[tree.left[inner] + 1] = is_kept[inner] & ~is_closed[inner]
    return is_kept


def cut_back(tree: Tree, closed: np.ndarray, sizes: np.ndarray) -> tuple[Tree, np.ndarray]:
    """The tree in which these nodes are leaves, and the old id of each node in it. Later ids close up.

    `sizes` has each variable's number of labels.
    """
    is_closed = np.isin(np.arange(len(tree)), closed)
    nodes = np.flatnonzero(is_kept := _kept(tree, is_closed))
    left = np.where(is_closed | (tree.kind == LEAF), -1, np.cumsum(is_kept)[tree.left] - 1)
    return of_nodes(tree, nodes, left[nodes], sizes), nodes


def pruned_at(tree: Tree, criterion: str, alpha: float, sizes: np.ndarray) -> Tree:
    return cut_back(tree, closed, sizes)[0] if len(closed := closed_at(tree, criterion, alpha)) else tree
