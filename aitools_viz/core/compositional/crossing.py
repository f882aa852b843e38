"""The counts of a set's cells against every level of every variable, in one pass over the rows."""

import math

import numpy as np
from scipy.special import xlogy

from aitools_viz.core.compositional.entropy import count_entries
from aitools_viz.core.compositional.structure import Set

_MOST_CELLS = 4_000_000
_MOST_KEPT_LEVELS = 1000
"""Up to here the tables of all pairs are kept, in 8 MB."""
_BLOCK_CODES = 2_000_000


def keys_of(codes: np.ndarray, levels: np.ndarray, members: Set) -> np.ndarray:
    """Each row's cell in the full table of a set, which must have fewer than 2³¹."""
    keys = codes[members[0]]
    for j in members[1:]:
        keys = keys * np.int32(levels[j]) + codes[j]
    return keys


class Crossing:
    """Most cells of most tables hold their column's usual level. Only the others are counted, and the rest follows.

    The levels of all variables lie end to end, those of variable j from `starts[j]` on.
    """

    def __init__(self, codes: np.ndarray, counts: np.ndarray, levels: np.ndarray) -> None:
        self._codes, self._counts, self._levels = codes, counts, levels
        self.starts, self.width = np.cumsum(levels) - levels, int(levels.sum())
        alone = [np.bincount(own, counts, size) for own, size in zip(codes, levels.tolist(), strict=True)]
        self._usual = np.array([own.argmax() for own in alone], np.int32)
        self._totals = np.append(np.concatenate(alone), counts.sum())
        entries, lengths, step = [], [np.zeros(1, np.int64)], _BLOCK_CODES // len(levels) + 1
        for first in range(0, len(counts), step):
            block = codes[:, first : first + step]
            # Every row has a last entry, which counts the cell itself.
            places = np.full((block.shape[1], len(levels) + 1), self.width, np.int32)
            places[:, :-1] = (block + self.starts.astype(np.int32)[:, None]).T
            is_listed = places != np.append(self.starts + self._usual, -1).astype(np.int32)
            entries.append(np.compress(is_listed.ravel(), places).view(np.uint32))
            lengths.append(is_listed.sum(axis=1))
        self._entries, self._row_starts = np.concatenate(entries), np.cumsum(np.concatenate(lengths))
        self._kept: dict[Set, np.ndarray] = {}

    def can_cross(self, members: Set) -> bool:
        """Whether the table is small enough to beat counting the cells that occur, a variable at a time."""
        cells = math.prod(self._levels[list(members)].tolist()) * self.width
        return cells <= min(_MOST_CELLS, 10_000 + 4 * self._codes.size)

    def crossed(self, members: Set) -> np.ndarray:
        """A row for each cell of the set, and a column for each level of each variable."""
        if members in self._kept:
            return self._kept[members]
        usual = int(keys_of(self._usual, self._levels, members))
        table = np.zeros((math.prod(self._levels[list(members)].tolist()), self.width + 1))
        keys = np.ascontiguousarray(keys_of(self._codes, self._levels, members), np.int32)
        count_entries(keys, usual, self._counts, self._row_starts, self._entries, table)
        table[usual] = self._totals - table.sum(axis=0)
        table, sizes, places = table[:, :-1], table[:, -1:], self.starts + self._usual
        table[:, places] = 0
        table[:, places] = sizes - np.add.reduceat(table, self.starts, axis=1)
        # Counts that are fractions leave dust where they cancel.
        table[table < 1e-13 * self._totals[-1]] = 0
        if len(members) == 1 and self.width <= _MOST_KEPT_LEVELS:
            self._kept[members] = table
        return table

    def informations(self, a: int, given: Set) -> np.ndarray:
        """I(a; b | given) for every variable b, in bits."""
        both = self.crossed((*given, a)).reshape(-1, self._levels[a], self.width)
        without = both.sum(axis=1)
        # H(a | given, b), times the records. With b = a it is 0, so H(a | given) comes from a's own columns.
        left = np.add.reduceat(xlogy(without, without).sum(axis=0) - xlogy(both, both).sum(axis=(0, 1)), self.starts)
        own = without[:, self.starts[a] : self.starts[a] + self._levels[a]]
        sizes = own.sum(axis=1)
        whole = xlogy(sizes, sizes).sum() - xlogy(own, own).sum()
        return np.maximum(whole - left, 0) / (self._totals[-1] * math.log(2))
