"""Algorithm 1 on encoded rows. A hole follows its split's side for holes, or both, weighted by their training rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.memory import require_room
from aitools_viz.core.threads import by_holes
from aitools_viz.core.trees.kernels.records import integer
from aitools_viz.core.trees.tree import (
    BOTH_SIDES,
    LEAF,
    RIGHT_SIDE,
    SINGLE,
    SUBSET,
    THRESHOLD,
    Tree,
    node_predictions,
    node_weights,
)

_BATCH = 128
_VISITS_A_BLOCK = 1_000_000
_VISITS_WORTH_A_THREAD = 20_000
_NODES_A_BLOCK = 20_000_000
_CELLS_A_BLOCK = 250_000
_CELLS_IN_CACHE = 65_536


class Joined(NamedTuple):
    """Trees end to end, so that one kernel call can take rows through all of them while they are in the cache."""

    structure: tuple[np.ndarray, ...]
    totals: np.ndarray
    shares: np.ndarray
    """What each node predicts."""
    roots: np.ndarray
    """Where each tree starts, and where the last ends."""


@kernel(stands_alone=True)
def _descend(structure: Any, X: Any, reached: Any, moving: Any) -> None:
    """Take each row down from its node in `reached` to its leaf, or to the first split that sends a hole both ways.

    A batch of rows moves a level at a time, so that the processor overlaps their steps and need not guess a branch.

    Twin: `tests/reference/trees.py::predict`.
    """
    kind, variable, value, left, subsets, holes = structure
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
                    if holes[node] == BOTH_SIDES:
                        continue
                    child = left[node] + (holes[node] == RIGHT_SIDE)
                elif kind[node] == THRESHOLD:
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
    """List the nodes that a row visits from `start` on, with their weights, parents first. Returns how many.

    Twin: `tests/reference/trees.py::predict`.
    """
    kind, variable, value, left, subsets, holes = tree
    nodes[0], weights[0] = start, 1.0
    done, count = 0, 1
    while done < count:
        node, weight = nodes[done], weights[done]
        done += 1
        if kind[node] == LEAF:
            continue
        child, cell = left[node], x[variable[node]]
        if np.isnan(cell) and holes[node] != BOTH_SIDES:
            child += holes[node] == RIGHT_SIDE
        elif np.isnan(cell):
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
def _add_shares(joined: Joined, X: Any, out: Any, room: Any) -> None:
    """Twin: `tests/reference/trees.py::predict`."""
    structure, totals, shares, roots = joined
    nodes, weights, reached, moving = room
    kind, size = structure[0], len(reached)
    for start in range(0, len(X), size):
        rows, sums = X[start : start + size], out[start : start + size]
        for tree in range(len(roots) - 1):
            for row in range(len(rows)):
                reached[row] = roots[tree]
            _descend(structure, rows, reached, moving)
            for row in range(len(rows)):
                node = np.uint32(reached[row])
                if kind[node] == LEAF:
                    for k in range(shares.shape[1]):
                        sums[row, k] += shares[node, k]
                    continue
                for i in range(_spread(structure, totals, rows[row], integer(node), nodes, weights)):
                    for k in range(shares.shape[1] * (kind[nodes[i]] == LEAF)):
                        sums[row, k] += weights[i] * shares[nodes[i], k]


def _for_kernels(rows: np.ndarray) -> np.ndarray:
    return np.require(rows, np.float64, ["C", "W"])


def _structure(tree: Tree) -> tuple[np.ndarray, ...]:
    return tree.kind, tree.variable, tree.value, tree.left, tree.subsets, tree.holes


def join(trees: Sequence[Tree]) -> Joined:
    sizes, flags = np.array([(len(tree), len(tree.subsets)) for tree in trees]).T
    roots = np.r_[0, np.cumsum(sizes)].astype(np.int32)
    kind, variable, value, left, subsets, holes = map(np.concatenate, zip(*map(_structure, trees), strict=True))
    left += np.repeat(roots[:-1], sizes)
    if flags.any():
        value += np.repeat(np.cumsum(flags) - flags, sizes) * (kind == SUBSET)
    totals = np.concatenate([node_weights(tree) for tree in trees])
    shares = np.concatenate([node_predictions(tree) for tree in trees])
    return Joined((kind, variable, value, left, subsets, holes), totals, shares, roots)


def mean_predictions(trees: Sequence[Tree] | Joined, X: np.ndarray, threads: int = 1) -> np.ndarray:
    """The trees' class probabilities or means, averaged. Threads share out the rows, so no sum changes."""
    joined = trees if isinstance(trees, Joined) else join(trees)
    out, sizes = blank_shares(len(X), joined.shares.shape[1]), np.diff(joined.roots)
    visits = len(X) * len(sizes)
    threads = max(1, min(threads, visits // _VISITS_WORTH_A_THREAD))
    # Blocks are also kept small in bytes, since each may be copied into the layout that the kernel reads.
    work = max(visits // _VISITS_A_BLOCK, X.size // _CELLS_A_BLOCK)
    blocks = threads * (1 + work // threads)

    def fill(block: Any) -> None:
        sums, largest, rows = out[block], int(sizes.max()), max(_BATCH, _CELLS_IN_CACHE // X.shape[1])
        room = np.empty(largest, np.int64), np.empty(largest), np.empty(rows, np.int32), np.empty(_BATCH, np.uint64)
        _add_shares(joined, _for_kernels(X[block]), sums, room)
        out[block] = sums

    # At worst, a row of holes visits every node.
    if blocks == 1 and (len(X) * joined.roots[-1].item() < _NODES_A_BLOCK or not np.isnan(X).any()):
        fill(slice(None))
    else:
        by_holes(fill, X, -(-len(X) // blocks), "Predicting rows", threads)
    out /= len(sizes)
    return out


def blank_shares(rows: int, classes: int) -> np.ndarray:
    work = f"The probabilities of {classes:,} labels for {rows:,} rows"
    require_room(2 * 8 * rows * classes, work, "Give the rows in parts.")
    return np.zeros((rows, classes))


def reached_nodes(tree: Tree, X: np.ndarray, start: np.ndarray | int = 0) -> np.ndarray:
    """Each row's leaf, or the first node from `start` down that sends one of its holes both ways."""
    reached = np.full(len(X), start, dtype=np.int32)
    _descend(_structure(tree), _for_kernels(X), reached, np.empty(_BATCH, np.uint64))
    return reached


def weighted_paths(tree: Tree, row: np.ndarray) -> dict[int, float]:
    """Every node that an encoded row visits, parents first, with the share of the row that gets there."""
    nodes, weights = np.empty(len(tree), dtype=np.int64), np.empty(len(tree))
    count = _spread(_structure(tree), node_weights(tree), _for_kernels(row), 0, nodes, weights)
    return dict(zip(nodes[:count].tolist(), weights[:count].tolist(), strict=True))


def likeliest_leaf(tree: Tree, row: np.ndarray) -> int:
    """The leaf that gets most of an encoded row."""
    shares = weighted_paths(tree, row)
    return max((node for node in shares if tree.kind[node] == LEAF), key=shares.__getitem__)


def votes(trees: Sequence[Tree], row: np.ndarray) -> np.ndarray:
    """Each tree's class probabilities, or its mean, for one encoded row."""
    rows = np.array([row], dtype=np.float64)
    return np.concatenate([mean_predictions([tree], rows) for tree in trees])
