"""From a table's counts to the distribution that answers questions: the pseudo-count, and what becomes of holes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aitools_viz.core.checks import non_negative
from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import decomposable_cover
from aitools_viz.core.compositional.factors import Factor, TooLargeError, composed_marginal
from aitools_viz.core.compositional.junction import JunctionTree
from aitools_viz.core.compositional.structure import Sets, nontrivial
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import track

PSEUDO_COUNT = 1.0
MOST_DENSE_CELLS = 500_000
"""A model with more cells than this in all keeps only those that occur."""
_MOST_SWEEPS = 50
_CONVERGED = 1e-4
"""The change in a cell's probability, in one sweep, below which the tables are taken as fitted."""


def check_pseudo_count(pseudo_count: float) -> float:
    return non_negative("pseudo_count", pseudo_count)


def given_tree(schema: Schema, sequence: Sequence[Factor]) -> JunctionTree:
    """The junction tree of any generating sequence."""
    cover = decomposable_cover(tuple(factor.variables for factor in sequence), len(schema))
    tables = [composed_marginal(sequence, members) for members in track(cover, "Composing", len(cover))]
    alone: dict[int, np.ndarray] = {}
    for table in tables:
        for j, codes in zip(table.variables, table.cells.T, strict=True):
            alone[j] = _frequencies(codes, table.values, schema[j].size, 0.0)
    return JunctionTree(tables, [alone[j] for j in range(len(schema))])


def fitted_tree(cells: Cells, sets: Sets, pseudo_count: float) -> JunctionTree:
    """The junction tree of a table's marginals on `sets`."""
    sets, sizes = nontrivial(sets), cells.schema.sizes.tolist()
    cover = decomposable_cover(sets, len(sizes))
    backgrounds = [
        _frequencies(c, cells.counts, size, pseudo_count) for c, size in zip(cells.codes, sizes, strict=True)
    ]
    if not pseudo_count and not cells.has_holes.any():
        tables = [cells.marginal(members) for members in sets]
    elif sum(math.prod(sizes[j] for j in members) for members in cover) <= MOST_DENSE_CELLS:
        tables = _dense_tables(cells, cover, pseudo_count, backgrounds)
        if cover != sets:
            tables = [next(t for t in tables if set(s) <= set(t.variables)).marginal(s) for s in sets]
    elif cover == sets:
        # The pseudo-count cannot be spread over so many cells, so it is one row of holes.
        codes = np.column_stack([cells.codes, cells.schema.sizes])
        padded = Cells(cells.schema, codes, np.append(cells.counts, pseudo_count))
        tables = [padded.marginal(members) for members in sets]
    else:
        raise TooLargeError(
            f"This structure is not decomposable, and making it so takes more than {MOST_DENSE_CELLS:,} cells. "
            "Use a decomposable one, or pseudo_count=0 with missing='drop'."
        )
    return JunctionTree(tables, backgrounds) if cover == sets else given_tree(cells.schema, tables)


def _frequencies(codes: np.ndarray, counts: np.ndarray, size: int, pseudo_count: float) -> np.ndarray:
    observed = np.bincount(codes, counts, size)[:size] + pseudo_count / size
    return observed / observed.sum()


def _dense_tables(cells: Cells, sets: Sets, pseudo_count: float, backgrounds: list[np.ndarray]) -> list[Factor]:
    """Counts for every cell of labels. Rows with holes are shared among the cells by expectation–maximisation."""
    is_hole = cells.codes == cells.schema.sizes[:, None]
    is_complete = ~is_hole.any(axis=0)
    codes, counts = cells.codes[:, is_complete], cells.counts[is_complete]
    certain = []
    for members in sets:
        shape = cells.schema.sizes[list(members)].tolist()
        size = math.prod(shape)
        grid, keys = np.empty((size, len(members)), np.int32), np.zeros(len(counts), np.int64)
        for column, variable in enumerate(members):
            grid[:, column] = np.arange(size) // math.prod(shape[column + 1 :]) % shape[column]
            keys = keys * shape[column] + codes[variable]
        certain.append(Factor(members, grid, np.bincount(keys, counts, size) + pseudo_count / size))
    if is_complete.all():
        return certain
    rows, counts = np.where(is_hole, np.nan, cells.codes).T[~is_complete], cells.counts[~is_complete]
    tables = [
        replace(t, values=np.prod([backgrounds[j][c] for j, c in zip(t.variables, t.cells.T, strict=True)], axis=0))
        for t in certain
    ]
    for _ in track(range(_MOST_SWEEPS), "Fitting the tables to rows with holes"):
        previous, expected = tables, JunctionTree(tables, backgrounds).expected_counts(rows, counts)
        tables = [replace(t, values=t.values + part.at(t)) for t, part in zip(certain, expected, strict=True)]
        change = max(np.abs(new.values - old.values).max() for new, old in zip(tables, previous, strict=True))
        if change < _CONVERGED * cells.total:
            break
    return tables
