"""The tables of all pairs of variables at once: those that a table has, and those that a model implies.

Such a matrix has a row and a column for each label of each chosen variable, end to end.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import rel_entr

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.crossing import Crossing
from aitools_viz.core.compositional.factors import UNIT, Factor, key_rows
from aitools_viz.core.compositional.structure import parents, separators
from aitools_viz.core.memory import require_room
from aitools_viz.core.reporting import track


class PairLayout:
    """`sizes` has the number of levels that count, for each chosen variable. A code beyond them is a hole."""

    def __init__(self, sizes: dict[int, int]) -> None:
        self.sizes, lengths = sizes, np.array(list(sizes.values()))
        self.starts, self.width = np.cumsum(lengths) - lengths, int(lengths.sum())
        self.owner = np.repeat(np.arange(len(sizes)), lengths)
        self._places = {j: np.arange(at, at + sizes[j]) for j, at in zip(sizes, self.starts.tolist(), strict=True)}
        self._identity = np.eye(lengths.max())

    def summed(self, matrix: np.ndarray) -> np.ndarray:
        """The sum of each pair's table."""
        return np.add.reduceat(np.add.reduceat(matrix, self.starts, axis=0), self.starts, axis=1)

    def shares(self, counts: np.ndarray) -> np.ndarray:
        """Each pair's table, scaled to sum to 1."""
        totals = self.summed(counts)
        return counts / np.where(totals > 0, totals, 1)[self.owner][:, self.owner]

    def divergence(self, shares: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Of each pair's table from its table in `other`, in bits."""
        return np.maximum(self.summed(rel_entr(shares, other)), 0) / np.log(2)

    def counted(self, cells: Cells) -> np.ndarray:
        """The counts among the rows that have both variables."""
        places: Iterable[int]
        if 2 * self.width < cells.levels.sum():
            chosen = list(self.sizes)
            crossing, places = Crossing(cells.codes[chosen], cells.counts, cells.levels[chosen]), range(len(chosen))
        else:
            crossing, places = cells.crossing, self.sizes
        sizes = dict(zip(places, self.sizes.values(), strict=True))
        columns = (crossing.starts[list(sizes)] - self.starts)[self.owner] + np.arange(self.width)
        if crossing.keeps_pairs:
            return crossing.pairs[columns][:, columns]
        rows = track(sizes.items(), "Counting all pairs", len(sizes))
        return np.vstack([crossing.crossed((j,))[:size, columns] for j, size in rows])

    def implied(self, tables: Sequence[Factor], backgrounds: Sequence[np.ndarray] = ()) -> np.ndarray:
        """The probabilities, from consistent tables in an order with the running intersection property.

        Each set tells its parent, for each cell that they share, the chance of every level below it. Two variables
        are independent given the cell of the set in which they meet. A hole stands for its variable's background.
        """
        sets = tuple(table.variables for table in tables)
        tables, shared = [UNIT, *tables], [(), *separators(sets)]
        above = [0, *(index + 1 for index in parents(sets) if index is not None)]
        found = np.zeros((self.width, self.width))
        messages: dict[int, list[tuple[np.ndarray, np.ndarray, np.ndarray]]] = defaultdict(list)
        for node in track(reversed(range(len(tables))), "Working out all pairs", len(tables)):
            table, incoming = tables[node], messages.pop(node, [])
            blocks = [
                (self._places[j], self._indicators(j, backgrounds), codes)
                for j, codes in zip(table.variables, table.cells.T, strict=True)
                if j in self.sizes and j not in shared[node]
            ]
            if not (blocks := blocks + incoming):
                continue
            places, weights = np.concatenate([own for own, _, _ in blocks]), table.values / table.values.sum()
            require_room(32 * len(weights) * len(places), "Working out all pairs of this model", "Use smaller sets.")
            weighted, filled = np.empty((len(weights), len(places))), 0
            for own, chances, rows in blocks:
                block = chances[rows]
                if filled:
                    found[places[:filled, None], own] = weighted[:, :filled].T @ block
                weighted[:, filled : filled + len(own)] = block * weights[:, None]
                filled += len(own)
            if node:
                theirs = tables[above[node]].columns(shared[node])
                numbers, count = key_rows(np.concatenate([table.columns(shared[node]), theirs]))
                if count > len(weights):
                    distinct, numbers = np.unique(numbers, return_inverse=True)
                    count = len(distinct)
                groups = numbers[: len(weights)]
                keys = (groups[:, None] * len(places) + np.arange(len(places))).ravel()
                sums = np.bincount(keys, weighted.ravel(), count * len(places)).reshape(-1, len(places))
                masses = np.maximum(np.bincount(groups, weights, count), 1e-300)
                messages[above[node]].append((places, sums / masses[:, None], numbers[len(weights) :]))
        return found + found.T

    def _indicators(self, j: int, backgrounds: Sequence[np.ndarray]) -> np.ndarray:
        own = self._identity[: self.sizes[j], : self.sizes[j]]
        return np.vstack([own, backgrounds[j]]) if backgrounds else own
