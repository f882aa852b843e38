"""The counts of a set's cells against every level of every variable, in one pass over the rows."""

import math
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from aitools_viz.core.compositional.entropy import count_entries
from aitools_viz.core.compositional.structure import Set
from aitools_viz.core.reporting import track

_MOST_CELLS = 4_000_000
_MOST_KEPT_LEVELS = 1000
"""Up to here the tables of all pairs are kept, in 8 MB."""
_BLOCK_CODES = 2**15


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
        self.keeps_pairs = self.width <= _MOST_KEPT_LEVELS
        alone = [np.bincount(own, counts, size) for own, size in zip(codes, levels.tolist(), strict=True)]
        self._usual = np.array([own.argmax() for own in alone], np.int32)
        self._totals = np.append(np.concatenate(alone), counts.sum())
        self._entries, self._row_starts = self._unusual()

    def _unusual(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's unusual levels, and a last entry that counts the cell itself. Also where each row's start."""
        entries, ends, step = [], [np.zeros(1, np.int64)], _BLOCK_CODES // len(self._levels) + 1
        offsets, usual = self.starts.astype(np.int32), np.append(self.starts + self._usual, -1).astype(np.int32)
        places = np.full((min(step, len(self._counts)), len(usual)), self.width, np.int32)
        for first in range(0, len(self._counts), step):
            block = self._codes[:, first : first + step].T
            own = places[: len(block)]
            np.add(block, offsets, out=own[:, :-1])
            entries.append(np.compress((own != usual).ravel(), own).view(np.uint32))
            ends.append(np.flatnonzero(entries[-1] == self.width) + (ends[-1][-1] + 1))
        return np.concatenate(entries), np.concatenate(ends)

    def can_cross(self, members: Set) -> bool:
        """Whether the table is small enough to beat counting the cells that occur, a variable at a time."""
        cells = math.prod(self._levels[list(members)].tolist()) * self.width
        return cells <= min(_MOST_CELLS, 10_000 + 4 * self._codes.size)

    def crossed(self, members: Set) -> np.ndarray:
        """A row for each cell of the set, and a column for each level of each variable."""
        if len(members) == 1 and self.keeps_pairs:
            return self.pairs[self.starts[members[0]] :][: self._levels[members[0]]]
        usual = int(keys_of(self._usual, self._levels, members))
        table = np.zeros((math.prod(self._levels[list(members)].tolist()), self.width + 1))
        keys = np.ascontiguousarray(keys_of(self._codes, self._levels, members), np.int32)
        count_entries(keys, usual, self._counts, self._row_starts, self._entries, table)
        table[usual] = self._totals - table.sum(axis=0)
        return self._with_usual_columns(table)

    @cached_property
    def pairs(self) -> np.ndarray:
        """What each single variable is `crossed` to, one below the other. Only if it `keeps_pairs`."""
        table, count = np.zeros((self.width, self.width + 1)), len(self._levels)
        variables = zip(self._codes, self._usual.tolist(), self.starts.tolist(), strict=True)
        for codes, usual, start in track(variables, "Counting all pairs", count):
            keys = np.ascontiguousarray(codes, np.int32)
            count_entries(keys, usual, self._counts, self._row_starts, self._entries, table[start:])
        table[self.starts + self._usual] = self._totals - np.add.reduceat(table, self.starts)
        return self._with_usual_columns(table)

    def _with_usual_columns(self, table: np.ndarray) -> np.ndarray:
        table, sizes, places = table[:, :-1], table[:, -1:], self.starts + self._usual
        table[:, places] = 0
        table[:, places] = sizes - np.add.reduceat(table, self.starts, axis=1)
        # Counts that are fractions leave dust where they cancel.
        table[table < 1e-13 * self._totals[-1]] = 0
        return table

    @cached_property
    def _pair_informations(self) -> np.ndarray:
        terms = np.add.reduceat(xlogy(self.pairs, self.pairs), self.starts)
        both, alone = np.add.reduceat(terms, self.starts, axis=1), xlogy(self._totals, self._totals)
        each = np.add.reduceat(alone[:-1], self.starts)
        return np.maximum(both + alone[-1] - (each + each[:, None]), 0) / (self._totals[-1] * math.log(2))

    def informations(self, a: int, given: Set) -> np.ndarray:
        """I(a; b | given) for every variable b, in bits."""
        if not given and self.keeps_pairs:
            return self._pair_informations[a]
        both = self.crossed((*given, a)).reshape(-1, self._levels[a], self.width)
        without = both.sum(axis=1)
        # H(a | given, b), times the records. With b = a it is 0, so H(a | given) comes from a's own columns.
        left = np.add.reduceat(xlogy(without, without).sum(axis=0) - xlogy(both, both).sum(axis=(0, 1)), self.starts)
        own = without[:, self.starts[a] : self.starts[a] + self._levels[a]]
        sizes = own.sum(axis=1)
        whole = xlogy(sizes, sizes).sum() - xlogy(own, own).sum()
        return np.maximum(whole - left, 0) / (self._totals[-1] * math.log(2))
