"""The compiled loops that take many rows through one generative tree: find their leaves, and weigh those."""

import math
from typing import Any, NamedTuple

import numpy as np

from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.trees.tree import LEAF, SINGLE, THRESHOLD

ROW, LEAF_NUMBER, SPARED = range(3)
"""The columns of what `reach` finds. SPARED is the variable whose splits the row disobeyed, or −1."""
_LEAST_SCORE = -1e300
"""Every score is kept finite, so that a row that fits no leaf can still be classified."""
_LEAST_TERM = -1e6
"""One cell's share of a score is taken off again, and must not swamp the others' digits."""
_FAR_BEHIND = 40.0
_NOWHERE = 2**31
_index: Any = np.uint64
"""An unsigned index saves the check for counting from the end."""


class Densities(NamedTuple):
    """The leaves of all the trees, counted through."""

    log_mass: np.ndarray
    normals: np.ndarray
    """Leaves by (μ, 1/σ, log peak) by numeric variables."""
    logs: np.ndarray
    """Leaves by slots: the log probability of each label and each atom. The last slot is 0."""


class Cells(NamedTuple):
    scores: np.ndarray
    seen: np.ndarray
    """1 where a numeric cell has a density. Both are 0 elsewhere, since at random holes a product beats a branch."""
    slots: np.ndarray
    """For each variable with labels or atoms, the row's slot, or the last."""


def reach(
    structure: Any,
    span: tuple[int, int],
    leaf_numbers: np.ndarray,
    features: np.ndarray,
    members: np.ndarray,
    spares_one: bool,
    found: np.ndarray,
    met: np.ndarray,
) -> tuple[np.ndarray, int]:
    """List the leaves that each of the members may be in, and add their number to `met`. `found` grows as need be.

    With `spares_one`, also those that it could be in if any one cell were a hole. All rows go down the tree together,
    so that each node is read once: those at a node are members[:size].
    """
    waiting, spared = np.empty((span[1] - span[0], 4), np.int64), np.empty((len(features) * spares_one, 2), np.int64)
    place = span[0], len(members), 0, 0, 0
    while True:
        place = _reach(structure, leaf_numbers, features, members, spares_one, found, met, waiting, spared, place)
        _, size, _, _, count = place
        if size == 0:
            return found, count
        found, earlier = np.empty((2 * (count + size), 3), np.int32), found
        found[:count] = earlier[:count]


@kernel
def _reach(
    structure: Any,
    leaf_numbers: np.ndarray,
    features: np.ndarray,
    members: np.ndarray,
    spares_one: bool,
    found: np.ndarray,
    met: np.ndarray,
    waiting: np.ndarray,
    spared: np.ndarray,
    place: tuple[int, int, int, int, int],
) -> tuple[int, int, int, int, int]:
    """Go on from a place, and give the one at which `found` is full, or one of size 0 at the end.

    Twin: `tests/reference/leaves.py::tree_posterior`.
    """
    (kind, variable, value, left, subsets), (node, size, depth, top, count) = structure, place
    for row in range(len(spared) * (depth == 0)):
        spared[row, 0] = _NOWHERE
    while True:
        if size and kind[node] != LEAF:
            for child in range(left[node], left[node] + 2):
                waiting[top, 0], waiting[top, 1], waiting[top, 2], waiting[top, 3] = child, node, size, depth + 1
                top += 1
        elif size:
            if count + size > len(found):
                return node, size, depth, top, count
            for k in range(size):
                row, at = _index(members[k]), _index(count + k)
                found[at, ROW], found[at, LEAF_NUMBER] = row, leaf_numbers[node]
                found[at, SPARED] = spared[row, 1] if spares_one and spared[row, 0] != _NOWHERE else -1
                met[row] += 1
            count += size
        if top == 0:
            return node, 0, depth, top, count
        top -= 1
        node, split, before, depth, size = waiting[top, 0], waiting[top, 1], waiting[top, 2], waiting[top, 3], 0
        test, tested, cut, is_left = kind[split], variable[split], value[split], node == left[split]
        for k in range(before):
            row = _index(members[k])
            x = features[row, _index(tested)]
            if test == THRESHOLD:
                holds = x < cut
            else:
                holds = x == cut if test == SINGLE else not math.isnan(x) and subsets[int(cut + x)]
            goes_on = (holds == is_left) | math.isnan(x)
            if spares_one:
                # What was spared at this depth or below was so in another branch.
                if spared[row, 0] >= depth:
                    spared[row, 0], spared[row, 1] = _NOWHERE if goes_on else depth, tested
                goes_on |= spared[row, 1] == tested
            members[k], members[_index(size)] = members[_index(size)], row
            size += goes_on


def weigh(
    leaves: Densities, cells: Cells, found: np.ndarray, always: bool, values: np.ndarray, sums: Any, votes: Any
) -> np.ndarray:
    """Give each found leaf's posterior, add each row's mean of `values` to `sums`, and count its vote."""
    weights = np.empty(len(found))
    _weigh(leaves, cells, found, always, values, sums, votes, weights, np.empty((2, len(sums))))
    return weights


@kernel(fastmath={"reassoc"})
def _weigh(
    leaves: Densities,
    cells: Cells,
    found: Any,
    always: bool,
    values: Any,
    sums: Any,
    votes: Any,
    weights: Any,
    room: Any,
) -> None:
    """Twin: `tests/reference/leaves.py::tree_posterior`."""
    (log_mass, normals, logs), (scores, seen, slots), best, total = leaves, cells, room[0], room[1]
    for row in range(len(sums)):
        best[row], total[row] = _LEAST_SCORE, 0.0
    for i in range(len(found)):
        row, leaf, score = _index(found[i, ROW]), _index(found[i, LEAF_NUMBER]), 0.0
        for j in range(scores.shape[1]):
            z = (scores[row, j] - normals[leaf, 0, j]) * normals[leaf, 1, j]
            score += seen[row, j] * (normals[leaf, 2, j] - 0.5 * z * z)
        for j in range(slots.shape[1]):
            score += logs[leaf, slots[row, j]]
        weights[i] = score + log_mass[leaf] if score > _LEAST_SCORE else _LEAST_SCORE
        best[row] = max(best[row], weights[i])
    for i in range(len(found)):
        row = _index(found[i, ROW])
        behind = best[row] - weights[i]
        weights[i] = math.exp(-behind) if behind < _FAR_BEHIND and (always or best[row] > _LEAST_SCORE) else 0.0
        total[row] += weights[i]
    for i in range(len(found)):
        if weights[i] > 0.0:
            row, leaf = _index(found[i, ROW]), _index(found[i, LEAF_NUMBER])
            weights[i] = weight = weights[i] / total[row]
            for j in range(sums.shape[1]):
                sums[row, j] += weight * values[leaf, j]
    for row in range(len(sums)):
        votes[row, 0] += total[row] > 0.0


def weigh_without_each(
    leaves: Densities, cells: Cells, found: np.ndarray, layout: Any, values: np.ndarray, sums: Any, votes: Any
) -> None:
    """`weigh` for every variable at once, each with its own cell taken for a hole.

    `layout` has each variable's place among the numeric ones or −1, and where its columns of `values` start. Those of
    a number are its first two moments, and what is added to `sums` is its mean and its variance.
    """
    room = np.empty(len(layout[0])), np.zeros(sums.shape), np.zeros(votes.shape), np.zeros(votes.shape)
    _weigh_without_each(leaves, cells, found, layout, values, sums, votes, room)


@kernel
def _weigh_without_each(
    leaves: Densities, cells: Cells, found: Any, layout: Any, values: Any, sums: Any, votes: Any, room: Any
) -> None:
    """Twin: `tests/reference/leaves.py::tree_posterior`."""
    (log_mass, normals, logs), (scores, seen, slots), (place, start) = leaves, cells, layout
    # A cell's highest score so far is the unit of its weight and its sums.
    terms, own, best, total = room
    for i in range(len(found)):
        row, leaf, spared = _index(found[i, ROW]), _index(found[i, LEAF_NUMBER]), found[i, SPARED]
        whole = log_mass[leaf]
        for j in range(len(place)):
            term, k = logs[leaf, slots[row, j]], place[j]
            if k >= 0:
                z = (scores[row, k] - normals[leaf, 0, k]) * normals[leaf, 1, k]
                term += seen[row, k] * (normals[leaf, 2, k] - 0.5 * z * z)
            terms[j] = term if term > _LEAST_TERM else _LEAST_TERM
            whole += terms[j]
        for j in range(max(spared, 0), len(place) if spared < 0 else spared + 1):
            score = whole - terms[j]
            if total[row, j] == 0.0 or score > best[row, j]:
                kept, share = math.exp(min(best[row, j] - score, 0.0)), 1.0
                best[row, j] = score
            elif score > best[row, j] - _FAR_BEHIND:
                kept, share = 1.0, math.exp(score - best[row, j])
            else:
                continue
            total[row, j] = total[row, j] * kept + share
            for k in range(start[j], start[j + 1]):
                own[row, k] = own[row, k] * kept + share * values[leaf, k]
    for other in range(len(sums)):
        for j in range(len(place)):
            if total[other, j] > 0.0:
                votes[other, j] += 1.0
                for k in range(start[j], start[j + 1]):
                    sums[other, k] += own[other, k] / total[other, j]
                if place[j] >= 0:
                    sums[other, start[j] + 1] -= (own[other, start[j]] / total[other, j]) ** 2
