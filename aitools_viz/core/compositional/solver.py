"""A junction tree's part in `explain`, `ask_next` and `most_probable`. See `questions/solver.py` for the methods."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from aitools_viz.core.compositional.factors import Factor
from aitools_viz.core.compositional.junction import JunctionTree
from aitools_viz.core.data.evidence import Evidence

_MOST_PROOF_ROWS = 200_000


class JunctionSolver:
    """`counts` gives the table's plain counts on the model's sets, or none if no pseudo-count was added to them."""

    def __init__(self, tree: JunctionTree, counts: Callable[[], Sequence[Factor]]) -> None:
        self._tree, self._counts = tree, counts

    def subset_answers(self, target: int, evidence: Evidence, subsets: np.ndarray) -> np.ndarray:
        tree, is_given = self._tree, np.zeros((len(subsets), len(self._tree.starts)), bool)
        is_given[:, evidence.known] = subsets
        levels, answers = tree._levels(evidence), []
        for chunk in tree._chunks(len(subsets), "Leaving cells out"):
            weights = tree._weigh_holes(np.where(is_given[chunk][:, tree.variable_of], levels, 1.0))
            answers.append(tree._posterior(weights)[:, self._labels(target)].copy())
        return np.vstack(answers)

    def pair_tables(self, target: int, positions: Sequence[int], evidence: Evidence) -> list[np.ndarray]:
        tree = self._tree
        (shares,), levels = tree.posteriors([target], evidence), tree._levels(evidence)
        rows = np.full((len(shares), len(tree.starts)), np.nan)
        rows[:, target] = np.arange(len(shares))
        chunks = tree._chunks(len(rows), "Weighing the questions")
        joint = shares[:, None] * np.vstack([tree._posterior(tree._observe(rows[own], levels)) for own in chunks])
        return [joint[:, self._labels(j)] for j in positions]

    def likeliest(self, evidence: Evidence) -> tuple[np.ndarray, bool]:
        """Max-propagation (Dawid, 1992): each cell of a separator learns the best that can follow it."""
        tree, arrays = self._tree, self._tree.arrays
        weights = tree._levels(evidence)[0]
        # A hole stands for a label from the background, and at best for the likeliest that is open.
        fillings = [weights[self._labels(j)] * background for j, background in enumerate(tree.backgrounds)]
        weights[tree.holes] = [own.max() for own in fillings]
        with np.errstate(divide="ignore"):
            values, logs = np.log(arrays.conditional), np.log(weights)
        winner = np.zeros(arrays.group[-1] + 1, np.int64)
        for node in range(len(tree.tables) - 1, 0, -1):
            table, shared = tree.tables[node], arrays.separator_width[node]
            cells, above = (np.arange(*arrays.cell_start[own : own + 2]) for own in (node, arrays.parent[node]))
            values[cells] += logs[table.cells[:, shared:] + tree.starts[list(table.variables[shared:])]].sum(axis=1)
            ranked = cells[np.lexsort((-values[cells], arrays.group[cells]))]
            groups, first = np.unique(arrays.group[ranked], return_index=True)
            winner[groups] = ranked[first]
            values[above] += values[winner[arrays.link[arrays.link_shift[node] + above]]]
        row, chosen = np.zeros(len(tree.starts)), [0]
        for node, table in enumerate(tree.tables[1:], start=1):
            chosen.append(winner[arrays.link[arrays.link_shift[node] + chosen[arrays.parent[node]]]])
            row[list(table.variables)] = table.cells[chosen[-1] - arrays.cell_start[node]]
        if not np.isin(tree.holes, arrays.level).any():
            return row, True
        return self._proven(np.where(row == tree.holes - tree.starts, list(map(np.argmax, fillings)), row), evidence)

    def is_unfounded(self, evidence: Evidence) -> bool:
        """Whether the evidence would be impossible but for the pseudo-count."""
        seen = self._seen
        return seen is not None and seen.log_likelihood(evidence.points[None], evidence)[0] == -np.inf

    def _proven(self, best: np.ndarray, evidence: Evidence) -> tuple[np.ndarray, bool]:
        """With holes in the tables a row comes from several cells, so the best cells may miss the best row.

        No row is likelier than its own first cells together, so only the beginnings that beat `best` need extending.
        """
        tree, rows, work = self._tree, evidence.points[None], 0
        least, levels = tree.log_likelihood(best[None])[0] + 1e-12, tree._levels(evidence)[0]
        for j in dict.fromkeys(j for table in tree.tables for j in table.variables if np.isnan(rows[0, j])):
            codes = np.flatnonzero(levels[self._labels(j)])
            if (work := work + len(rows) * len(codes)) > _MOST_PROOF_ROWS:
                return best, False
            rows = rows.repeat(len(codes), axis=0)
            rows[:, j] = np.resize(codes, len(rows))
            if not len(rows := rows[tree.log_likelihood(rows, evidence) > least]):
                return best, True
        return rows[tree.log_likelihood(rows).argmax()], True

    @cached_property
    def _seen(self) -> JunctionTree | None:
        """The tree without the cells that only the pseudo-count fills, if it has any."""
        tree, is_seen = self._tree, np.ones(len(self._tree.arrays.group), bool)
        for counts in self._counts():
            for node, table in enumerate(tree.tables):
                if set(counts.variables) <= set(table.variables):
                    is_seen[slice(*tree.arrays.cell_start[node : node + 2])] &= counts.find(table) >= 0
                    break
        if is_seen.all():
            return None
        seen = copy(tree)
        seen.arrays = tree.arrays._replace(conditional=tree.arrays.conditional * is_seen)
        return seen

    def _labels(self, j: int) -> slice:
        return slice(self._tree.starts[j], self._tree.holes[j])
