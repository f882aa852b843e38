"""Grouping a node's rows by one variable's value, in order and without sorting them."""

from typing import Any

import numpy as np

from aitools_viz.core.compiling.kernel import part
from aitools_viz.core.trees.kernels import scorers
from aitools_viz.core.trees.kernels.records import (
    BEFORE,
    GATHERED,
    RANK,
    ROW_SHIFT,
    SUMMARY,
    WORDS,
    integer,
    popcount,
    rank_of,
)


@part
def group(s: Any, criterion: int, words: Any, column: Any, slot: int, entries: Any, width: int) -> int:
    """Fill the cells and the RANK of each group, and give their number. Holes are the last group."""
    at, levels = (column.first_bit, column.row_bits, column.mask), column.levels
    count = scorers.fill_two(s, words, at, slot, entries, width) if levels + column.has_holes == 2 else 0
    if count:
        return count
    if not _gather(words, at, entries, s.groups):
        return 0
    is_dense = levels < len(entries)
    count = levels + 1 if is_dense else _number_by_bits(levels, len(entries), s.groups, s.bits)
    scorers.fill(s, criterion, entries, count, width)
    return _without_empty_groups(count, width, s.cells, s.groups) if is_dense else count


@part
def _gather(words: Any, at: tuple[int, int, int], entries: Any, groups: Any) -> bool:
    """Fetch the rank of each entry, and tell whether they differ. In a loop of their own, the cache misses overlap."""
    first_bit, row_bits, mask = at
    first, differences = rank_of(words, at, entries[0]), 0
    if row_bits & 63:
        for i in range(len(entries)):
            groups[GATHERED, i] = rank = rank_of(words, at, entries[i])
            differences |= rank ^ first
    else:  # Rows of whole words take fewer instructions, so that more misses are in flight.
        word, stride, shift = first_bit >> 6, row_bits >> 6, first_bit & 63
        for i in range(len(entries)):
            groups[GATHERED, i] = rank = (words[np.uint64(word + (entries[i] >> ROW_SHIFT) * stride)] >> shift) & mask
            differences |= rank ^ first
    return differences != 0


@part
def _without_empty_groups(ranks: int, width: int, cells: Any, groups: Any) -> int:
    """Where there are more rows than ranks, each rank got cells. Close up those that no row has."""
    count = 0
    for rank in range(ranks):
        is_seen = False
        for k in range(width):
            cell = cells[np.uint64(rank * width + k)]
            cells[np.uint64(count * width + k)] = cell
            is_seen |= cell != 0
        groups[RANK, np.uint64(count)] = rank
        count += is_seen
    return count


@part
def _number_by_bits(levels: int, rows: int, groups: Any, bits: Any) -> int:
    """Where ranks are sparse, mark them in a bitmap. An entry's group is the number of marks below its rank."""
    # Where most words get a mark, visiting all of them costs less than noting which.
    last_word = levels >> 6
    is_crowded = last_word < rows
    for i in range(rows):
        rank = integer(groups[GATHERED, i])
        bits[WORDS, rank >> 6] |= 1 << (rank & 63)
        if not is_crowded:
            bits[SUMMARY, rank >> 12] |= 1 << ((rank >> 6) & 63)
    count = 0
    for block in range((last_word >> 6) + 1):
        marked = (2 << min(last_word - 64 * block, 63)) - 1 if is_crowded else bits[SUMMARY, block]
        bits[SUMMARY, block] = 0
        while marked:
            word = np.uint64(block * 64 + popcount(~marked & (marked - 1)))
            marked &= marked - 1
            bits[BEFORE, word] = count
            count += popcount(bits[WORDS, word])
    for i in range(rows):
        rank = integer(groups[GATHERED, i])
        own = bits[BEFORE, rank >> 6] + popcount(bits[WORDS, rank >> 6] & ((1 << (rank & 63)) - 1))
        groups[RANK, np.uint64(own)], groups[GATHERED, i] = rank, own
    for own in range(count):
        bits[WORDS, integer(groups[RANK, own]) >> 6] = 0
    return count
