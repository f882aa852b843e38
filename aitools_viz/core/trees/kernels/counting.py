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
    OWN,
    RANK,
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


def fill_two(s: Scorer, words: Any, at: Any, entries: Any, width: int) -> int:
    """Two ranks and two classes make four cells. Sums in registers do not wait for each other."""
    if width != 2:
        return 0
    cells, sums, first_class, both, second = s.cells, s.sums, 0, 0, 0
    while sums[OWN, first_class + 1] == 0:
        first_class += 1
    for i in range(len(entries)):
        entry = entries[i]
        cell = ((1 << 32) | (entry & WEIGHT_MASK)) * rank_of(words, at, entry)
        both += cell
        second += cell * ((entry & LOW) >> CLASS_SHIFT != first_class)
    cells[2], cells[3] = both - second, second
    cells[0], cells[1] = sums[WHOLE, 0] - cells[2], sums[WHOLE, 1] - cells[3]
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
        scale = 2.0 / weight
        for candidate in range(count - 1):
            group = np.uint64(2 * next_move(method, candidate, groups)[0])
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
        counts[small, k] = 0
    for i in range(nodes[small].first, nodes[small].last):
        counts[small, (entries[i] & LOW) >> CLASS_SHIFT] += entries[i] & WEIGHT_MASK
    for k in range(counts.shape[1]):
        counts[large, k] = counts[parent, k] - counts[small, k]
