"""From a table's counts to the distribution that answers questions: the pseudo-count, and what becomes of holes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aitools_viz.core.checks import non_negative
from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import decomposable_cover
from aitools_viz.core.compositional.factors import Factor, check_effort, composed_marginals
from aitools_viz.core.compositional.junction import JunctionTree
from aitools_viz.core.compositional.marginals import Fit, Marginals, NeedsTableError
from aitools_viz.core.compositional.structure import Sets, has_rip, nontrivial
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.memory import TooLargeError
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
    sets = tuple(factor.variables for factor in sequence)
    if not has_rip(sets):
        check_effort(sequence)
    cover = decomposable_cover(sets, len(schema))
    tables = composed_marginals(sequence, cover)
    return JunctionTree(tables, _backgrounds(tables, schema.sizes.tolist(), 0.0))


def tree_of(schema: Schema, fit: Fit) -> JunctionTree:
    is_decomposable = has_rip(tuple(table.variables for table in fit.tables))
    return JunctionTree(fit.tables, fit.backgrounds) if is_decomposable else given_tree(schema, fit.tables)


def needs_rows(source: Cells | Marginals) -> bool:
    """Whether the table has holes, so that a fit takes more than the sets' counts."""
    if isinstance(source, Marginals):
        return source.fits is not None
    return bool((source.observed or source).has_holes.any())


def fit_tables(source: Cells | Marginals, sets: Sets, pseudo_count: float) -> Fit:
    """The tables that answer questions, for a structure whose sets are ascending."""
    if isinstance(source, Marginals) and source.fits is not None:
        if sets not in source.fits:
            raise NeedsTableError("This model")
        return source.fits[sets]
    sets, sizes = nontrivial(sets), source.schema.sizes.tolist()
    cover = decomposable_cover(sets, len(sizes))
    rows = source.observed or source if isinstance(source, Cells) and needs_rows(source) else None
    tables = [(rows or source).marginal(members) for members in sets]
    backgrounds = _backgrounds(tables, sizes, pseudo_count)
    if rows is None and not pseudo_count:
        return Fit(tuple(tables), backgrounds)
    if sum(math.prod(sizes[j] for j in members) for members in (sets if rows is None else cover)) <= MOST_DENSE_CELLS:
        if rows is None:
            return Fit(tuple(_dense(table, sizes, pseudo_count) for table in tables), backgrounds)
        tables = _shared_out(rows, cover, pseudo_count, backgrounds)
        if cover != sets:
            tables = [next(t for t in tables if set(s) <= set(t.variables)).marginal(s) for s in sets]
        return Fit(tuple(tables), backgrounds)
    if cover != sets:
        raise TooLargeError(
            f"This structure is not decomposable, and fitting it takes more than {MOST_DENSE_CELLS:,} cells. "
            "Use a decomposable one, or pseudo_count=0 with missing='drop'."
        )
    return Fit(tuple(_padded(table, sizes, pseudo_count) for table in tables), backgrounds)


def _backgrounds(tables: Sequence[Factor], sizes: Sequence[int], pseudo_count: float) -> tuple[np.ndarray, ...]:
    alone: dict[int, np.ndarray] = {}
    for table in tables:
        for j, codes in zip(table.variables, table.cells.T, strict=True):
            alone[j] = _frequencies(codes, table.values, sizes[j], pseudo_count)
    return tuple(alone[j] for j in range(len(sizes)))


def _frequencies(codes: np.ndarray, counts: np.ndarray, size: int, pseudo_count: float) -> np.ndarray:
    observed = np.bincount(codes, counts, size)[:size] + pseudo_count / size
    return observed / observed.sum()


def _dense(table: Factor, sizes: Sequence[int], pseudo_count: float) -> Factor:
    """The counts of every cell of labels, with the pseudo-count spread over them."""
    shape = [sizes[j] for j in table.variables]
    size = math.prod(shape)
    grid, keys = np.empty((size, len(shape)), np.int32), np.zeros(len(table.values), np.int64)
    for column, length in enumerate(shape):
        grid[:, column] = np.arange(size) // math.prod(shape[column + 1 :]) % length
        keys = keys * length + table.cells[:, column]
    return Factor(table.variables, grid, np.bincount(keys, table.values, size) + pseudo_count / size)


def _padded(table: Factor, sizes: Sequence[int], pseudo_count: float) -> Factor:
    """Where the cells are too many to spread the pseudo-count over, it is one row of holes."""
    cells = np.vstack([table.cells, np.array([sizes[j] for j in table.variables], np.int32)])
    return Factor(table.variables, cells, np.append(table.values, pseudo_count)).marginal(table.variables)


def _shared_out(cells: Cells, sets: Sets, pseudo_count: float, backgrounds: Sequence[np.ndarray]) -> list[Factor]:
    """Counts for every cell of labels. Rows with holes are shared among the cells by expectation–maximisation."""
    is_hole, sizes = cells.codes == cells.schema.sizes[:, None], cells.schema.sizes.tolist()
    is_complete = ~is_hole.any(axis=0)
    codes, counts = cells.codes[:, is_complete], cells.counts[is_complete]
    certain = [_dense(Factor(members, codes[list(members)].T, counts), sizes, pseudo_count) for members in sets]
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
