"""The scorer for classes with small whole weights, which is exact and the fastest. `scorers.py` explains the functions.

A cell counts the rows of one group and one class as distinct rows << 32 | weight, so one addition sums both.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from aitools_viz.core.trees.kernels.records import (
    CLASS_SHIFT,
    CUTS,
    ENTROPY,
    GATHERED,
    GINI,
    LEFT,
    LOW,
    NATURAL,
    ORDER,
    OWN,
    RANK,
    ROW_SHIFT,
    SHARES,
    SINGLES,
    TIE,
    TOTAL,
    WEIGHT_MASK,
    WHOLE,
    candidate_count,
    integer,
    next_move,
    rank_of,
)


class Scorer(NamedTuple):
    cells: np.ndarray
    sums: np.ndarray
    """Its row OWN has each class's position among those in the node."""
    groups: np.ndarray
    gains: np.ndarray
    bits: np.ndarray
    xlogx: np.ndarray
    """x·log₂(x) for every count x."""
    raised: np.ndarray
    """For each flag with a slot, the cells of the node's rows in which it is 1."""


def first_sum(s: Scorer) -> int:
    return integer(0)


def amount(s: Scorer, cell: int) -> float:
    return float(cell & LOW)


def size_of(s: Scorer, group: int, width: int) -> tuple[int, float]:
    both = 0
    for k in range(width):
        both += s.cells[group * width + k]
    return both >> 32, float(both & LOW)


def weight_of(s: Scorer, entry: int) -> float:
    return float(entry & WEIGHT_MASK)


def open_node(
    s: Scorer, criterion: int, entries: Any, counts: Any, moments: Any, seed: Any
) -> tuple[int, float, float]:
    width, weight, squares = integer(0), 0.0, 0.0
    for k in range(len(counts)):
        s.sums[OWN, k], s.sums[WHOLE, width] = width, int(counts[k])
        width += counts[k] > 0
        weight, squares = weight + counts[k], squares + counts[k] * counts[k]
    s.sums[WHOLE, 0] += len(entries) << 32
    return width, weight * TIE, weight - squares / weight if criterion == GINI else math.inf


def fill(s: Scorer, criterion: int, entries: Any, count: int, width: int) -> None:
    cells, groups, sums = s.cells, s.groups, s.sums
    for i in range(count * width):
        cells[i] = 0
    for i in range(len(entries)):
        entry = entries[i]
        cell = groups[GATHERED, i] * width + sums[OWN, (entry & LOW) >> CLASS_SHIFT]
        cells[np.uint64(cell)] += (1 << 32) | (entry & WEIGHT_MASK)


def open_flags(s: Scorer, lists: Any, entries: Any, dropped: Any, width: int) -> None:
    raised, sign = s.raised, -1 if len(dropped) else 1
    for i in range(len(raised) // s.sums.shape[1] * width * (sign > 0)):
        raised[i] = 0
    own = dropped if len(dropped) else entries
    for i in range(len(own)):
        row, k = np.uint64(own[i] >> ROW_SHIFT), s.sums[OWN, (own[i] & LOW) >> CLASS_SHIFT]
        cell = sign * ((1 << 32) | (own[i] & WEIGHT_MASK))
        for at in range(lists[row], lists[row + np.uint64(1)]):
            raised[np.uint64(lists[at] * width + k)] += cell


def fill_two(s: Scorer, words: Any, at: Any, slot: int, entries: Any, width: int) -> int:
    """The cells of rank 0 are those of the whole node, less those of rank 1."""
    cells, sums, both = s.cells, s.sums, 0
    if slot >= 0:
        for k in range(width):
            both += s.raised[np.uint64(slot * width + k)]
        if not 0 < both >> 32 < len(entries):
            return 1
        for k in range(width):
            cell = s.raised[np.uint64(slot * width + k)]
            cells[k], cells[np.uint64(width + k)] = sums[WHOLE, k] - cell, cell
    elif width == 2:  # Sums in registers do not wait for each other.
        first_class, second = 0, 0
        while sums[OWN, first_class + 1] == 0:
            first_class += 1
        for i in range(len(entries)):
            entry = entries[i]
            cell = ((1 << 32) | (entry & WEIGHT_MASK)) * rank_of(words, at, entry)
            both += cell
            second += cell * ((entry & LOW) >> CLASS_SHIFT != first_class)
        cells[2], cells[3] = both - second, second
        cells[0], cells[1] = sums[WHOLE, 0] - cells[2], sums[WHOLE, 1] - cells[3]
    else:
        return 0
    s.groups[RANK, 0], s.groups[RANK, 1] = 0, 1
    return 2 if 0 < both >> 32 < len(entries) else 1


def counts_in_gain(s: Scorer, criterion: int, variable: int, k: int) -> bool:
    return s.sums[TOTAL, k] & LOW != 0


def score(s: Scorer, criterion: int, min_leaf: int, variable: int, listing: Any, gains: Any) -> tuple[int, float]:
    method, count, width = listing
    cells, sums, groups, xlogx = s.cells, s.sums, s.groups, s.xlogx
    everything, squares, logs, largest = 0, 0, 0.0, 0
    for k in range(width):
        everything += sums[TOTAL, k]
        sums[LEFT, k] = 0
        total = sums[TOTAL, k] & LOW
        squares, logs, largest = squares + total * total, logs + xlogx[total], max(largest, total)
    weight, max_rows, best = everything & LOW, (everything >> 32) - min_leaf, -1.0

    if width == 2 and criterion == GINI and (method == CUTS or method == SHARES):  # noqa: SIM109
        total_a, total_b, a, b = sums[TOTAL, 0] & LOW, sums[TOTAL, 1] & LOW, 0, 0
        scale, order = 2.0 / weight, groups[ORDER if method == SHARES else NATURAL]
        for candidate in range(count - 1):
            group = np.uint64(2 * order[candidate])
            a, b = a + cells[group], b + cells[group + np.uint64(1)]
            left, rows = (a + b) & LOW, (a + b) >> 32
            contrast = float((a & LOW) * total_b - (b & LOW) * total_a)
            gain = scale * contrast * contrast / (left * (weight - left))
            gains[candidate] = gain if (rows >= min_leaf) & (rows <= max_rows) else -1.0
            best = max(best, gains[candidate])
        return count - 1, best

    candidates, keep = candidate_count(method, count), int(method != SINGLES)
    for candidate in range(candidates):
        group, sign = next_move(method, candidate, groups)
        side, left_part, right_part, both = 0, 0, 0, 0.0
        for k in range(width):
            cell = keep * sums[LEFT, k] + sign * cells[np.uint64(group * width + k)]
            sums[LEFT, k] = cell
            side += cell
            a, b = cell & LOW, (sums[TOTAL, k] - cell) & LOW
            if criterion == GINI:
                left_part, right_part = left_part + a * a, right_part + b * b
            elif criterion == ENTROPY:
                both += xlogx[a] + xlogx[b]
            else:
                left_part, right_part = max(left_part, a), max(right_part, b)
        left, rows = side & LOW, side >> 32
        if criterion == GINI:
            gain = left_part / left + right_part / (weight - left) - squares / weight
        elif criterion == ENTROPY:
            gain = both - xlogx[left] - xlogx[weight - left] - logs + xlogx[weight]
        else:
            gain = float(left_part + right_part - largest)
        gains[candidate] = max(gain, 0.0) if (rows >= min_leaf) & (rows <= max_rows) else -1.0
        best = max(best, gains[candidate])
    return candidates, best


def tally(s: Scorer, criterion: int, entries: Any, nodes: Any, counts: Any, moments: Any, parent: int) -> None:
    left = nodes[parent].left
    is_right_smaller = nodes[left + 1].last - nodes[left + 1].first < nodes[left].last - nodes[left].first
    small, large = left + is_right_smaller, left + 1 - is_right_smaller
    for k in range(counts.shape[1]):
        s.sums[LEFT, k] = 0
    own, sums = entries[nodes[small].first : nodes[small].last], s.sums
    for i in range(len(own)):
        sums[LEFT, (own[i] & LOW) >> CLASS_SHIFT] += own[i] & WEIGHT_MASK
    for k in range(counts.shape[1]):
        counts[small, k] = sums[LEFT, k]
        counts[large, k] = counts[parent, k] - counts[small, k]
