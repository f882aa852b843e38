"""Algorithm 1 on encoded rows. A hole follows its split's side for holes, or both, weighted by their training rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from aitools_viz.core.compiling.kernel import kernel, part
from aitools_viz.core.memory import require_room
from aitools_viz.core.threads import by_holes, in_blocks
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

_BATCH, _FEW_ROWS, _MANY_ROWS = 128, 12, 400
_NO_BYTE = 255
"""The byte of a hole, and of any label from this one on."""
_ROWS_A_BLOCK, _VISITS_A_BLOCK = 12_000, 2_000_000
_CELLS_IN_PLACE, _CELLS_TO_COPY, _CELLS_IN_CACHE = 2_000_000, 250_000, 65_536
_VISITS_WORTH_A_THREAD = 20_000
_NODES_A_BLOCK = 20_000_000
_index: Any = np.uint64
"""An unsigned index saves the check for counting from the end."""


class Rows(NamedTuple):
    """Encoded rows where they lie, in any layout: X[i, j] is cells[i * row_step + j * column_step]."""

    cells: np.ndarray
    row_step: np.uint64
    column_step: np.uint64


class Joined(NamedTuple):
    """Trees end to end, so that one kernel call can take rows through all of them while they are in the cache."""

    structure: tuple[np.ndarray, ...]
    totals: np.ndarray
    shares: np.ndarray
    """What each node predicts."""
    roots: np.ndarray
    """Where each tree starts, and where the last ends."""


@kernel(stands_alone=True)
def _descend(structure: Any, X: Rows, reached: Any, rows: Any) -> None:
    """Take each of `rows` from its node in `reached` to its leaf, or to the first split that sends a hole both ways.

    A batch of rows moves a level at a time, so that the processor overlaps their steps and need not guess a branch.

    Twin: `tests/reference/trees.py::predict`.
    """
    (kind, variable, value, left, subsets, holes), (cells, row_step, column_step) = structure, X
    for start in range(0, len(rows), _BATCH):
        moving, count = rows[start : start + _BATCH], 0
        for i in range(len(moving)):
            moving[_index(count)] = row = moving[i]
            count += kind[_index(reached[row])] != LEAF
        while count:
            kept = 0
            for i in range(count):
                row = moving[i]
                node = _index(reached[row])
                x = cells[row * row_step + _index(variable[node]) * column_step]
                if np.isnan(x):
                    if holes[node] == BOTH_SIDES:
                        continue
                    child = left[node] + (holes[node] == RIGHT_SIDE)
                elif kind[node] == THRESHOLD:
                    child = left[node] + (x >= value[node])
                elif kind[node] == SINGLE:
                    child = left[node] + (x != value[node])
                else:
                    child = left[node] + 1 - subsets[_index(value[node] + x)]
                reached[row], moving[_index(kept)] = child, row
                kept += kind[_index(child)] != LEAF
            count = kept


@kernel
def _spread(tree: Any, totals: Any, x: Any, step: Any, start: int, nodes: Any, weights: Any) -> int:
    """List the nodes that a row visits from `start` on, with their weights, parents first. Returns how many.

    The row's cells lie `step` apart in `x`.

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
        child, cell = left[node], x[_index(variable[node]) * step]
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


@part
def _add_tree(joined: Joined, X: Rows, sums: Any, room: Any, waiting: int) -> None:
    """Add one tree's answers, from the nodes that the rows have reached. The first `waiting` of `rows` may go on."""
    (structure, totals, shares, _), (reached, rows, nodes, weights) = joined, room
    kind = structure[0]
    _descend(structure, X, reached, rows[:waiting])
    for row in range(len(reached)):
        node = np.uint32(reached[row])
        if kind[node] == LEAF:
            for k in range(shares.shape[1]):
                sums[row, k] += shares[node, k]
            continue
        x = X.cells[_index(row) * X.row_step :]
        for i in range(_spread(structure, totals, x, X.column_step, integer(node), nodes, weights)):
            for k in range(shares.shape[1] * (kind[nodes[i]] == LEAF)):
                sums[row, k] += weights[i] * shares[nodes[i], k]


@kernel
def _add_shares(joined: Joined, X: Rows, sums: Any, room: Any) -> None:
    """Twin: `tests/reference/trees.py::predict`."""
    reached, rows, _, _ = room
    for tree in range(len(joined.roots) - 1):
        for row in range(len(rows)):
            reached[row], rows[row] = joined.roots[tree], row
        _add_tree(joined, X, sums, room, len(rows))


@kernel
def _add_shares_of_many(joined: Joined, X: Rows, sums: Any, room: Any, more_room: Any) -> None:
    """The same for many rows that lie by column. Twin: `tests/reference/trees.py::predict`."""
    for tree in range(len(joined.roots) - 1):
        _add_tree(joined, X, sums, room, _divide(joined.structure, joined.roots[tree], X, room[0], room[1], more_room))


@part
def _divide(structure: Any, root: int, X: Rows, reached: Any, stopped: Any, room: Any) -> int:
    """Take all rows down a tree together and divide them at each node, which is then read only once.

    A node's rows are a span of one of the two `lists`, and its children's lie in the other. Rows that meet a hole or
    have become few go no further, and are listed in `stopped`. Returns how many.
    """
    (kind, variable, value, left, subsets, _), (lists, spans, codes, is_coded) = structure, room
    for row in range(len(reached)):
        lists[0, row] = row
    spans[0, 0], spans[0, 1], spans[0, 2], spans[0, 3] = root, 0, 0, len(reached)
    done, count, stops = 0, 1, 0
    while done < count:
        node, side, first, last = spans[done, 0], spans[done, 1], integer(spans[done, 2]), integer(spans[done, 3])
        done += 1
        own, into, test = lists[side], lists[1 - side], kind[node]
        if test == LEAF or last - first < _FEW_ROWS:
            for i in range(first, last):
                stopped[_index(stops)] = row = own[_index(i)]
                reached[row], stops = node, stops + (test != LEAF)
            continue
        j, cut, low, high = _index(variable[node]), value[node], first, last - 1
        column = X.cells[j * X.column_step :]
        if test == THRESHOLD:
            for i in range(first, last):
                row = own[_index(i)]
                x = column[row]
                if np.isnan(x):
                    stopped[_index(stops)], reached[row], stops = row, node, stops + 1
                else:
                    low, high = _placed(into, row, x < cut, low, high)
        else:
            labels, flags = codes[j], subsets[int(cut) :]
            for at in range(len(labels) * (not is_coded[j])):  # As bytes, more of the table stays in the cache.
                labels[at] = column[at] if column[at] < _NO_BYTE else _NO_BYTE
            is_coded[j] = True
            for i in range(first, last):
                row = own[_index(i)]
                code = labels[row]
                if code == _NO_BYTE:
                    stopped[_index(stops)], reached[row], stops = row, node, stops + 1
                else:
                    is_left = code == cut if test == SINGLE else flags[code]
                    low, high = _placed(into, row, is_left, low, high)
        spans[count, 0], spans[count, 1], spans[count, 2], spans[count, 3] = left[node], 1 - side, first, low
        count += first < low
        spans[count, 0], spans[count, 1], spans[count, 2], spans[count, 3] = left[node] + 1, 1 - side, high + 1, last
        count += high + 1 < last
    return stops


@part
def _placed(into: Any, row: int, is_left: bool, low: int, high: int) -> tuple[int, int]:
    """Put a row at one end of the free places from `low` to `high`, without a branch. Gives their new ends."""
    into[_index(low)] = into[_index(high)] = row
    return low + is_left, high - 1 + is_left


def _is_plain(X: np.ndarray) -> bool:
    return X.dtype == np.float64 and X.flags.aligned and all(stride >= 0 and stride % 8 == 0 for stride in X.strides)


def _is_by_column(X: np.ndarray) -> bool:
    return _is_plain(X) and X.strides[0] == 8


def _in_place(X: np.ndarray) -> Rows:
    if not _is_plain(X):
        X = np.array(X, np.float64)
    row_step, column_step = (stride // 8 for stride in X.strides)
    span = (len(X) - 1) * row_step + (X.shape[1] - 1) * column_step + 1 if X.size else 0
    return Rows(as_strided(X, (span,), (8,), writeable=False), _index(row_step), _index(column_step))


def _add_block(joined: Joined, X: np.ndarray, sums: np.ndarray) -> None:
    (rows, columns), nodes = X.shape, int(np.diff(joined.roots).max())
    room = np.empty(rows, np.int32), np.empty(rows, np.uint32), np.empty(nodes, np.int64), np.empty(nodes)
    if rows < _MANY_ROWS or len(joined.roots) == 2:
        return _add_shares(joined, _in_place(X), sums, room)
    lists, spans = np.empty((2, rows), np.uint32), np.empty((nodes + 1, 4), np.uint32)
    codes, is_coded = np.empty((columns, rows), np.uint8), np.zeros(columns, bool)
    by_column = _in_place(X if _is_by_column(X) else np.array(X, np.float64, order="F"))
    return _add_shares_of_many(joined, by_column, sums, room, (lists, spans, codes, is_coded))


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
    out, count = blank_shares(len(X), joined.shares.shape[1]), len(joined.roots) - 1
    threads = max(1, min(threads, len(X) * count // _VISITS_WORTH_A_THREAD))
    has_holes = bool(np.isnan(X.min(initial=0)))
    blocks = threads * max(-(-len(X) // (threads * _most_rows(X, count, has_holes))), 1)
    size = -(-len(X) // blocks)

    def fill(block: Any) -> None:
        _add_block(joined, X[block], sums := out[block])
        out[block] = sums

    # At worst, a row of holes visits every node.
    if has_holes and (blocks > 1 or len(X) * joined.roots[-1].item() >= _NODES_A_BLOCK):
        by_holes(fill, X, size, "Predicting rows", threads)
    elif blocks > 1:
        in_blocks(fill, len(X), size, "Predicting rows", threads, size)
    else:
        fill(slice(None))
    out /= count
    return out


def _most_rows(X: np.ndarray, trees: int, has_holes: bool) -> int:
    """Each block reads all the trees, so blocks are large. Rows with holes visit many nodes, and stay in the cache."""
    if trees == 1:
        return max(_CELLS_TO_COPY // X.shape[1], 1)
    cells = _CELLS_IN_CACHE if has_holes else _CELLS_IN_PLACE if _is_by_column(X) else _CELLS_TO_COPY
    return max(min(_ROWS_A_BLOCK, _VISITS_A_BLOCK // trees, cells // X.shape[1]), 1)


def blank_shares(rows: int, classes: int) -> np.ndarray:
    work = f"The probabilities of {classes:,} labels for {rows:,} rows"
    require_room(2 * 8 * rows * classes, work, "Give the rows in parts.")
    return np.zeros((rows, classes))


def reached_nodes(tree: Tree, X: np.ndarray, start: np.ndarray | int = 0) -> np.ndarray:
    """Each row's leaf, or the first node from `start` down that sends one of its holes both ways."""
    reached = np.full(len(X), start, dtype=np.int32)
    _descend(_structure(tree), _in_place(X), reached, np.arange(len(X), dtype=np.uint32))
    return reached


def weighted_paths(tree: Tree, row: np.ndarray) -> dict[int, float]:
    """Every node that an encoded row visits, parents first, with the share of the row that gets there."""
    nodes, weights = np.empty(len(tree), dtype=np.int64), np.empty(len(tree))
    cells, _, step = _in_place(np.atleast_2d(row))
    count = _spread(_structure(tree), node_weights(tree), cells, step, 0, nodes, weights)
    return dict(zip(nodes[:count].tolist(), weights[:count].tolist(), strict=True))


def likeliest_leaf(tree: Tree, row: np.ndarray) -> int:
    """The leaf that gets most of an encoded row."""
    shares = weighted_paths(tree, row)
    return max((node for node in shares if tree.kind[node] == LEAF), key=shares.__getitem__)


def votes(trees: Sequence[Tree], row: np.ndarray) -> np.ndarray:
    """Each tree's class probabilities, or its mean, for one encoded row."""
    rows = np.array([row], dtype=np.float64)
    return np.concatenate([mean_predictions([tree], rows) for tree in trees])
