"""Kernels that pass messages on a junction tree, visiting only the cells that agree with the evidence.

A row of evidence holds a weight for every level of every variable, which is 0 where the level is ruled out.
"""

from typing import NamedTuple

import numpy as np

from aitools_viz.core.compiling.kernel import kernel


class TreeArrays(NamedTuple):
    """Set 0 is empty and has one cell. Every other set comes after its parent, and lists its separator first.

    A set's cells are in lexicographic order, so those that share a separator cell are together: a group.
    """

    parent: np.ndarray
    width: np.ndarray
    separator_width: np.ndarray
    cell_start: np.ndarray
    entry_start: np.ndarray
    """By set: where its cells begin in `level` and `skip`, at `width` entries a cell."""
    link_shift: np.ndarray
    """By set: link[link_shift[set] + a cell of its parent] is the set's group that agrees with that cell."""
    link: np.ndarray
    group: np.ndarray
    """By cell."""
    conditional: np.ndarray
    """By cell: its probability within its group."""
    level: np.ndarray
    """By entry: its place in a row of evidence."""
    skip: np.ndarray
    """By entry: the next cell that differs in this entry or an earlier one."""


@kernel
def _collect(
    tree: TreeArrays, evidence: np.ndarray, active: np.ndarray, end: np.ndarray, value: np.ndarray, message: np.ndarray
) -> float:
    """Pass messages to the root, and give the log of the evidence's probability.

    A set's open cells are left in active[cell_start[set]:end[set]], with their unnormalised weights in `value`.

    Twin: `tests/reference/compositional.py::conditioned`.
    """
    for node in range(len(end)):
        start, width = tree.cell_start[node], tree.width[node]
        cell = at = start
        while cell < tree.cell_start[node + 1]:
            entry = tree.entry_start[node] + (cell - start) * width
            weight, following = tree.conditional[cell], cell + 1
            for depth in range(width):
                factor = evidence[tree.level[entry + depth]]
                if factor == 0:
                    weight, following = 0.0, tree.skip[entry + depth]
                    break
                if depth >= tree.separator_width[node]:
                    weight *= factor
            if weight > 0:
                active[at], value[at] = cell, weight
                at += 1
            cell = following
        end[node] = at
    log_probability = 0.0
    for node in range(len(end) - 1, 0, -1):
        parent, shift = tree.parent[node], tree.link_shift[node]
        for at in range(tree.cell_start[parent], end[parent]):
            message[tree.link[shift + active[at]]] = 0.0
        for at in range(tree.cell_start[node], end[node]):
            message[tree.group[active[at]]] = 0.0
        for at in range(tree.cell_start[node], end[node]):
            message[tree.group[active[at]]] += value[at]
        largest = 0.0
        for at in range(tree.cell_start[parent], end[parent]):
            value[at] *= message[tree.link[shift + active[at]]]
            largest = max(largest, value[at])
        if largest == 0:
            return -np.inf
        # Rescaling after every child keeps a set with a thousand children from underflowing.
        for at in range(tree.cell_start[parent], end[parent]):
            value[at] /= largest
        log_probability += np.log(largest)
    return log_probability


@kernel(allocates=True)
def propagate(
    tree: TreeArrays, evidence: np.ndarray, weights: np.ndarray, expected: np.ndarray, posterior: np.ndarray
) -> np.ndarray:
    """Each row's log probability. A row of positive weight also fills its row of `posterior`, by level, and adds
    its weight to `expected`, shared among the cells by their posterior.

    Twin: `tests/reference/compositional.py::conditioned`.
    """
    cells, groups = len(tree.group), tree.group[-1] + 1
    active, end = np.zeros(cells, np.int64), np.zeros(len(tree.parent), np.int64)
    value, message, share = np.zeros(cells, np.float64), np.zeros(groups, np.float64), np.zeros(groups, np.float64)
    logs = np.zeros(len(evidence), np.float64)
    for row in range(len(evidence)):
        logs[row] = _collect(tree, evidence[row], active, end, value, message)
        if weights[row] == 0 or logs[row] == -np.inf:
            continue
        expected[0] += weights[row]
        for node in range(1, len(end)):
            parent, start, width = tree.parent[node], tree.cell_start[node], tree.width[node]
            for at in range(start, end[node]):
                share[tree.group[active[at]]] = 0.0
            for at in range(tree.cell_start[parent], end[parent]):
                share[tree.link[tree.link_shift[node] + active[at]]] += value[at]
            for at in range(start, end[node]):
                cell = active[at]
                if value[at] > 0:
                    value[at] = value[at] / message[tree.group[cell]] * share[tree.group[cell]]
                    expected[cell] += weights[row] * value[at]
                    entry = tree.entry_start[node] + (cell - start) * width
                    for depth in range(tree.separator_width[node], width):
                        posterior[row, tree.level[entry + depth]] += value[at]
    return logs


@kernel(allocates=True)
def draw(
    tree: TreeArrays, evidence: np.ndarray, uniforms: np.ndarray, variable_of: np.ndarray, out: np.ndarray
) -> None:
    """Draw each variable's level into out[row, repeat], given evidence[row], which must be possible.

    uniforms[row, repeat] has a number in (0, 1] for each set.

    Twin: `tests/reference/compositional.py::conditioned`.
    """
    cells, sets = len(tree.group), len(tree.parent)
    active, end, chosen = np.zeros(cells, np.int64), np.zeros(sets, np.int64), np.zeros(sets, np.int64)
    value, message = np.zeros(cells, np.float64), np.zeros(tree.group[-1] + 1, np.float64)
    for row in range(len(evidence)):
        _collect(tree, evidence[row], active, end, value, message)
        for node in range(1, sets):
            for at in range(tree.cell_start[node] + 1, end[node]):
                if tree.group[active[at]] == tree.group[active[at - 1]]:
                    value[at] += value[at - 1]
        for repeat in range(out.shape[1]):
            for node in range(1, sets):
                group = tree.link[tree.link_shift[node] + chosen[tree.parent[node]]]
                target = uniforms[row, repeat, node] * message[group]
                low, high = tree.cell_start[node], end[node] - 1
                while low < high:
                    middle = (low + high) // 2
                    found = tree.group[active[middle]]
                    if found < group or (found == group and value[middle] < target):
                        low = middle + 1
                    else:
                        high = middle
                chosen[node] = active[low]
                entry = tree.entry_start[node] + (chosen[node] - tree.cell_start[node]) * tree.width[node]
                for depth in range(tree.separator_width[node], tree.width[node]):
                    level = tree.level[entry + depth]
                    out[row, repeat, variable_of[level]] = level
