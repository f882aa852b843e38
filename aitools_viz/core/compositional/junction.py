"""Likelihoods, posteriors and draws from consistent tables on a decomposable structure."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from aitools_viz.core.compositional import propagation
from aitools_viz.core.compositional.factors import UNIT, Factor
from aitools_viz.core.compositional.structure import parents, separators, without
from aitools_viz.core.data.evidence import Evidence, ImpossibleEvidenceError
from aitools_viz.core.reporting import track

_CHUNK_ENTRIES = 2_000_000


class JunctionTree:
    """Tables in an order with the running intersection property, laid out for the kernels.

    Every variable has one level more than it has labels. That level is a hole, and stands for a label drawn from the
    variable's `background` distribution, so no answer holds it.
    """

    def __init__(self, tables: Sequence[Factor], backgrounds: Sequence[np.ndarray]) -> None:
        self.backgrounds = backgrounds
        sizes = np.array([len(background) for background in backgrounds])
        self.holes = np.cumsum(sizes + 1) - 1
        self.starts = self.holes - sizes
        self.variable_of = np.repeat(np.arange(len(sizes)), sizes + 1)
        self._background = np.concatenate([np.append(background, 0) for background in backgrounds])
        sets = tuple(table.variables for table in tables)
        shared = [(), *separators(sets)]
        self.tables = [t.marginal(s + without(t.variables, *s)) for t, s in zip([UNIT, *tables], shared, strict=True)]
        parent = [0, *(index + 1 for index in parents(sets) if index is not None)]
        cell_start = np.cumsum([0, *(len(table.values) for table in self.tables)])
        links, groups, conditionals, levels, skips, group_start = [], [], [], [], [], 0
        for node, table in enumerate(self.tables):
            separator = table.marginal(shared[node])
            group = separator.find(table)
            link = separator.find(self.tables[parent[node]])
            # A cell that underflowed here but not in the parent has no group. Any group serves for so little mass.
            links.append(group_start + np.maximum(link, 0))
            groups.append(group_start + group)
            conditionals.append(table.values / separator.values[group])
            levels.append((table.cells + self.starts[list(table.variables)]).astype(np.int32).ravel())
            skips.append((cell_start[node] + _skips(table.cells)).astype(np.int32).ravel())
            group_start += len(separator.values)
        self.arrays = propagation.TreeArrays(
            np.array(parent),
            np.array([len(table.variables) for table in self.tables]),
            np.array([len(separator) for separator in shared]),
            cell_start,
            np.cumsum([0, *map(len, levels)]),
            np.cumsum([0, *map(len, links[:-1])]) - cell_start[parent],
            *(np.concatenate(parts) for parts in (links, groups, conditionals, levels, skips)),
        )

    def log_likelihood(self, rows: np.ndarray, within: Evidence | None = None) -> np.ndarray:
        logs, levels = np.empty(len(rows)), 1.0 if within is None else self._levels(within)
        for chunk in self._chunks(len(rows), "Scoring rows"):
            logs[chunk] = self._propagate(self._observe(rows[chunk], levels), np.zeros(len(rows[chunk])))[0]
        return logs

    def posteriors(self, positions: Sequence[int], evidence: Evidence) -> list[np.ndarray]:
        posterior = self._posterior(self._possible(evidence))[0]
        return [posterior[self.starts[j] : self.holes[j]] for j in positions]

    def sample(self, n: int, evidence: Evidence, rng: np.random.Generator) -> np.ndarray:
        weights = self._possible(evidence)
        rows = np.empty((n, len(self.starts)))
        for chunk in self._chunks(n, "Drawing rows", least=5000):
            rows[chunk] = self._draw(weights, len(rows[chunk]), rng)
        return rows

    def draw_holes(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        possible, drawn = np.flatnonzero(self.log_likelihood(rows) > -np.inf), rows.copy()
        for chunk in self._chunks(len(possible), "Filling holes"):
            drawn[possible[chunk]] = self._draw(self._observe(rows[possible[chunk]]), 1, rng)
        return drawn

    def conditionals(self, rows: np.ndarray, positions: Sequence[int]) -> np.ndarray:
        levels = np.concatenate([np.arange(self.starts[j], self.holes[j]) for j in positions])
        found = np.empty((len(rows), len(levels)))
        for chunk in self._chunks(len(rows), "Weighing the rows"):
            posterior = self._posterior(self._observe(rows[chunk]))
            found[chunk] = np.where(posterior.any(axis=1, keepdims=True), posterior[:, levels], np.nan)
        return found

    def expected_counts(self, rows: np.ndarray, counts: np.ndarray) -> list[Factor]:
        """The rows' counts, shared among each table's cells by the posterior."""
        expected = np.zeros(len(self.arrays.group))
        for chunk in self._chunks(len(rows), "Sharing out holes"):
            expected += self._propagate(self._observe(rows[chunk]), counts[chunk])[1]
        spans = zip(self.tables[1:], pairwise(self.arrays.cell_start[1:]), strict=True)
        return [Factor(table.variables, table.cells, expected[start:stop]) for table, (start, stop) in spans]

    def _chunks(self, n: int, task: str, least: int = 64) -> Iterator[slice]:
        step = max(least, _CHUNK_ENTRIES // max(len(self._background), len(self.arrays.group) // 10))
        starts = range(0, n, step)
        return (slice(start, start + step) for start in track(starts, task, len(starts)))

    def _observe(self, rows: np.ndarray, levels: np.ndarray | float = 1.0) -> np.ndarray:
        codes = rows[:, self.variable_of]
        is_open = np.isnan(codes) | (codes == np.arange(codes.shape[1]) - self.starts[self.variable_of])
        return self._weigh_holes(is_open * levels)

    def _levels(self, evidence: Evidence) -> np.ndarray:
        """How much of each level the evidence leaves open."""
        levels = np.ones((1, len(self._background)))
        for j, mask in enumerate(evidence.allowed):
            if mask is not None:
                levels[0, self.starts[j] : self.holes[j]] = evidence.bin_shares.get(j, mask)
        return levels

    def _possible(self, evidence: Evidence) -> np.ndarray:
        weights = self._weigh_holes(self._levels(evidence))
        if np.isneginf(self._propagate(weights, np.zeros(1))[0][0]):
            raise ImpossibleEvidenceError(
                "The evidence has probability 0 in this model. Leave part of it out, or use a pseudo_count above 0."
            )
        return weights

    def _weigh_holes(self, is_open: np.ndarray) -> np.ndarray:
        weights = is_open.astype(np.float64, order="C")
        weights[:, self.holes] = np.add.reduceat(weights * self._background, self.starts, axis=1)
        return weights

    def _propagate(self, weights: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        expected, posterior = np.zeros(len(self.arrays.group)), np.zeros(weights.shape)
        return propagation.propagate(self.arrays, weights, counts, expected, posterior), expected, posterior

    def _posterior(self, weights: np.ndarray) -> np.ndarray:
        posterior = self._propagate(weights, np.ones(len(weights)))[2]
        in_holes = posterior[:, self.holes] / np.maximum(weights[:, self.holes], np.finfo(float).tiny)
        return posterior + in_holes[:, self.variable_of] * weights * self._background

    def _draw(self, weights: np.ndarray, repeats: int, rng: np.random.Generator) -> np.ndarray:
        drawn = np.empty((len(weights), repeats, len(self.starts)), np.int64)
        uniforms = 1 - rng.random((len(weights), repeats, len(self.tables)))
        propagation.draw(self.arrays, weights, uniforms, self.variable_of, drawn)
        levels = drawn.reshape(-1, len(self.starts))
        for j in np.flatnonzero((levels == self.holes).any(axis=0)).tolist():
            rows = np.flatnonzero(levels[:, j] == self.holes[j])
            running = np.cumsum(weights[rows // repeats, self.starts[j] : self.holes[j]] * self.backgrounds[j], axis=1)
            levels[rows, j] = self.starts[j] + (running <= rng.random((len(rows), 1)) * running[:, -1:]).sum(axis=1)
        return levels - self.starts


def _skips(cells: np.ndarray) -> np.ndarray:
    """For each entry of sorted cells, the next cell that differs in that column or an earlier one."""
    is_last = np.ones(cells.shape, bool)
    is_last[:-1] = np.logical_or.accumulate(cells[1:] != cells[:-1], axis=1)
    following = np.where(is_last, np.arange(1, len(cells) + 1)[:, None], len(cells))
    return np.minimum.accumulate(following[::-1], axis=0)[::-1]
