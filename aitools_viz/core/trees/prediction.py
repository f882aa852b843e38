"""Algorithm 1 on encoded rows. At a hole a row follows both branches, weighted by their training rows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from aitools_viz.core.reporting import track
from aitools_viz.core.trees.kernels import kernel
from aitools_viz.core.trees.tree import LEAF, SINGLE, THRESHOLD, Tree, node_weights

_BATCH = 128
_VISITS_A_BLOCK = 1_000_000
_VISITS_WORTH_A_THREAD = 20_000


@kernel
def _descend(kind: Any, variable: Any, value: Any, left: Any, subsets: Any, X: Any, reached: Any) -> None:
    """Take each row down from its node in `reached` to its leaf, or to the first split on one of its holes.

    A batch of rows moves a level at a time, so that the processor overlaps their steps and need not guess a branch.
    """
    moving = np.empty(_BATCH, np.uint64)
    for start in range(0, len(X), _BATCH):
        count = 0
        for first in range(start, min(start + _BATCH, len(X))):
            moving[count] = first
            count += kind[reached[first]] != LEAF
        while count:
            kept = 0
            for i in range(count):
                row = moving[i]
                node = np.uint64(reached[row])
                x = X[row, np.uint64(variable[node])]
                if np.isnan(x):
                    continue
                if kind[node] == THRESHOLD:
                    child = left[node] + (x >= value[node])
                elif kind[node] == SINGLE:
                    child = left[node] + (x != value[node])
                else:
                    child = left[node] + 1 - subsets[np.uint64(value[node] + x)]
                reached[row], moving[np.uint64(kept)] = child, row
                kept += kind[np.uint64(child)] != LEAF
            count = kept


@kernel
def _spread(tree: Any, totals: Any, x: Any, start: int, nodes: Any, weights: Any) -> int:
    """List the nodes that a row visits from `start` on, with their weights, parents first. Returns how many."""
    kind, variable, value, left, subsets = tree
    nodes[0], weights[0] = start, 1.0
    done, count = 0, 1
    while done < count:
        node, weight = nodes[done], weights[done]
        done += 1
        if kind[node] == LEAF:
            continue
        child, cell = left[node], x[variable[node]]
        if np.isnan(cell):
            both = totals[child] + totals[child + 1]
            share = totals[child] / both if both > 0 else 0.5
            nodes[count], weights[count] = child, weight * share
            child, weight, count = child + 1, weight * (1 - share), count + 1
        elif kind[node] == THRESHOLD:
            child += cell >= value[node]
        elif kind[node] == SINGLE:
            child += cell != value[node]
        else:
            child += 1 - subsets[int(value[node] + cell)]
        nodes[count], weights[count] = child, weight
        count += 1
    return count


@kernel
def _add_shares(tree: Any, counts: Any, X: Any, reached: Any, out: Any) -> None:
    kind, classes = tree[0], counts.shape[1]
    for row in range(len(X)):
        reached[row] = 0
    _descend(kind, tree[1], tree[2], tree[3], tree[4], X, reached)
    totals, nodes, weights = np.empty(len(kind)), np.empty(len(kind), np.int64), np.empty(len(kind))
    has_totals = False
    for row in range(len(X)):
        nodes[0], weights[0], count = reached[row], 1.0, 1
        if kind[reached[row]] != LEAF:
            for node in range(0 if has_totals else len(kind)):
                totals[node] = 0
                for k in range(classes):
                    totals[node] += counts[node, k]
            has_totals = True
            count = _spread(tree, totals, X[row], np.int64(reached[row]), nodes, weights)
        for i in range(count):
            leaf, total = np.uint64(nodes[i]), 0.0
            if kind[leaf] == LEAF:
                for k in range(classes):
                    total += counts[leaf, k]
                for k in range(classes):
                    out[row, k] += weights[i] * (counts[leaf, k] / total if total > 0 else 1 / classes)


def _for_kernels(rows: np.ndarray) -> np.ndarray:
    return np.require(rows, np.float64, ["C", "W"])


def _structure(tree: Tree) -> tuple[np.ndarray, ...]:
    return tree.kind, tree.variable, tree.value, tree.left, tree.subsets


def mean_shares(trees: Sequence[Tree], X: np.ndarray, threads: int = 1) -> np.ndarray:
    """Rows by classes: the trees' class probabilities, averaged. Threads share out the rows, so no sum changes."""
    out = np.zeros((len(X), trees[0].counts.shape[1]))
    visits = len(X) * len(trees)
    threads = max(1, min(threads, visits // _VISITS_WORTH_A_THREAD))
    blocks = threads * (1 + visits // (threads * _VISITS_A_BLOCK))

    def fill(block: int) -> None:
        span = slice(block * len(X) // blocks, (block + 1) * len(X) // blocks)
        rows, sums = _for_kernels(X[span]), out[span]
        reached = np.empty(len(rows), dtype=np.int32)
        for tree in trees:
            _add_shares(_structure(tree), tree.counts, rows, reached, sums)

    if blocks == 1:
        fill(0)
    else:
        pool = ThreadPoolExecutor(threads)
        try:
            for _ in track(pool.map(fill, range(blocks)), "Classifying rows", blocks):
                pass
        finally:
            pool.shutdown(cancel_futures=True)
    return out / len(trees)


def reached_nodes(tree: Tree, X: np.ndarray, start: np.ndarray | int = 0) -> np.ndarray:
    """Each row's leaf, or the first node from `start` down that splits on one of its holes."""
    reached = np.full(len(X), start, dtype=np.int32)
    _descend(*_structure(tree), _for_kernels(X), reached)
    return reached


def weighted_paths(tree: Tree, row: np.ndarray) -> dict[int, float]:
    """Every node that an encoded row visits, parents first, with the share of the row that gets there."""
    nodes, weights = np.empty(len(tree), dtype=np.int64), np.empty(len(tree))
    count = _spread(_structure(tree), node_weights(tree), _for_kernels(row), 0, nodes, weights)
    return dict(zip(nodes[:count].tolist(), weights[:count].tolist(), strict=True))


def votes(trees: Sequence[Tree], row: np.ndarray) -> np.ndarray:
    """Trees by classes: each tree's class probabilities for one encoded row."""
    rows = np.array([row], dtype=np.float64)
    return np.concatenate([mean_shares([tree], rows) for tree in trees])
