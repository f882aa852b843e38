"""Algorithm 2: take the next node, stop or find its split, and divide its rows."""

import math
from typing import Any

import numpy as np

from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.kernel_cache import forget_outdated
from aitools_viz.core.trees.kernels import scorers
from aitools_viz.core.trees.kernels.records import (
    FEW_ROWS,
    LOW_GAIN,
    LOW_MISCLASSIFICATION,
    MAX_DEPTH,
    NO_SPLIT,
    PURE,
    ROW_SHIFT,
    SPLIT,
    SQUARED_ERROR,
    TODO,
    Columns,
    Rules,
    integer,
    mix,
    rank_of,
)
from aitools_viz.core.trees.kernels.search import find_split
from aitools_viz.core.trees.tree import BOTH_SIDES, LEAF, LEFT_SIDE, SINGLE, SUBSET


@kernel
def divide(columns: Columns, criterion: int, s: Any, arrays: Any, flags: Any, parent: int, cut: int) -> None:
    """Carry out the split written in `parent`, at rank `cut` or by `flags`. Both sides keep their rows in order.

    Twin: `tests/reference/trees.py::goes_left`.
    """
    nodes, counts, moments, entries, spare = arrays
    node = nodes[parent]
    about, kind, is_random = columns.about[node.variable], node.kind, node.holes == BOTH_SIDES
    words, at = columns.words, (about.first_bit, about.row_bits, about.mask)
    own, hole, low = entries[node.first : node.last], about.levels, cut if kind == SINGLE else 0
    high = cut + (kind == SINGLE)
    left, observed = 1.0 * (node.holes == LEFT_SIDE), 0.0
    for i in range(len(own) * (about.has_holes and is_random)):
        rank = rank_of(words, at, own[i])
        if rank != hole:
            observed += scorers.weight_of(s, own[i])
            left += scorers.weight_of(s, own[i]) * (flags[rank] if kind == SUBSET else low <= rank < high)
    lefts, is_plain = 0, not about.has_holes and kind != SUBSET
    for i in range(len(own) * is_plain):  # The usual case has a short loop of its own.
        entry = own[i]
        own[np.uint64(lefts)] = spare[np.uint64(i - lefts)] = entry
        rank = rank_of(words, at, entry)
        lefts += (low <= rank) & (rank < high)
    for i in range(len(own) * (not is_plain)):
        entry = own[i]
        rank = rank_of(words, at, entry)
        if rank == hole:
            is_left = (mix(~node.seed, entry >> ROW_SHIFT) >> np.uint64(11)) * 2.0**-53 * observed < left
        else:
            is_left = flags[np.uint64(rank)] if kind == SUBSET else (low <= rank) & (rank < high)
        own[np.uint64(lefts)] = spare[np.uint64(i - lefts)] = entry
        lefts += is_left
    for i in range(len(own) - lefts):
        own[np.uint64(lefts + i)] = spare[i]
    for side in range(2):
        child = nodes[node.left + side]
        child.seed, child.depth = mix(node.seed, side), node.depth + 1
        child.after = node.after if side else node.left + 1
        child.first = node.first + side * lefts
        child.last = node.last if side else node.first + lefts
        child.kind, child.status, child.variable, child.left, child.value = LEAF, TODO, -1, -1, 0.0
        child.holes, child.scattered = BOTH_SIDES, node.scattered | integer(is_random) << (node.variable & 63)
    scorers.tally(s, criterion, entries, nodes, counts, moments, parent)


@kernel
def grow(
    columns: Columns,
    rules: Rules,
    s: Any,
    arrays: Any,
    pool: Any,
    subsets: Any,
    sizes: tuple[int, int, int],
    limits: tuple[int, int, int, int],
    depth_first: bool,
) -> tuple[int, int, int, int]:
    """Handle the nodes from `start` on, until the steps, the budget of rows or the arrays run out.

    Nodes go by id, or depth first, where `after` is the node that follows a subtree.
    Returns the next node to look at, and the new numbers of nodes, subset flags and steps.

    Twin: `tests/reference/trees.py::learn`.
    """
    nodes, counts, moments, entries, _ = arrays
    size, used, steps = sizes
    start, last_step, budget, most_flags = limits
    root_weight, has_classes, searched = 0.0, rules.criterion < SQUARED_ERROR, integer(-1)
    for k in range(counts.shape[1]):
        root_weight += counts[0, k]
    while start < size and steps < last_step and budget > 0 and size + 2 <= len(nodes):
        if used + most_flags > len(subsets):
            break
        node, parent = nodes[start], start
        start = node.after if depth_first else start + 1
        if node.status != TODO:
            continue
        node.step = steps
        steps += 1
        weight, largest, rows = 0.0, 0.0, node.last - node.first
        follows_on = searched >= 0 and nodes[searched].left == parent and nodes[searched].last - node.last < rows
        for k in range(counts.shape[1]):
            weight, largest = weight + counts[parent, k], max(largest, counts[parent, k])
            follows_on &= (counts[parent, k] > 0) == (counts[searched, k] > 0)
        if largest == weight if has_classes else rules.criterion == SQUARED_ERROR and moments[parent, 1] == 0.0:
            node.status = PURE
        elif node.depth >= rules.max_depth:
            node.status = MAX_DEPTH
        elif rows < rules.min_split:
            node.status = FEW_ROWS
        elif has_classes and (weight - largest) / weight <= rules.min_misclassification:
            node.status = LOW_MISCLASSIFICATION
        else:
            budget -= rows
            own, flags = entries[node.first : node.last], subsets[used:]
            for j in range(len(pool)):
                pool[j] = j
            dropped = entries[node.last : nodes[searched].last if follows_on else 0]
            summary, searched = (counts[parent], moments[parent], node, dropped), parent
            variable, (kind, cut, side), gain, _, _, _ = find_split(
                columns, rules, s, own, summary, pool, flags, np.bool_(True)
            )
            if variable < 0 or gain / root_weight < rules.min_decrease:
                node.status = NO_SPLIT if variable < 0 else LOW_GAIN
                continue
            about = columns.about[variable]
            node.status, node.variable, node.left, node.kind, node.holes = SPLIT, variable, size, kind, side
            if kind == SUBSET:
                node.value = used
            else:
                node.value = columns.values[about.start + cut] if cut < about.levels else math.inf
            divide(columns, rules.criterion, s, arrays, flags, parent, cut)
            start = size if depth_first else start
            size, used = size + 2, used + about.levels * (kind == SUBSET)
    return start, size, used, steps


forget_outdated(grow)
