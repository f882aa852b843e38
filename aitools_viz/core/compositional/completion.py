"""Scoring a table with holes on what was observed.

The likelihood of incomplete rows is no sum over sets, which every search relies on. So, as in structural EM (Friedman,
1997), each such row is shared among the complete rows that it could be, and structures are scored on those. The model
that shares them out has only links that the observed cells show, so a hole itself links nothing.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from aitools_viz.core.compositional.cells import Cells, distinct_cells, tabulate
from aitools_viz.core.compositional.climbing import MOST_VARIABLES, Climber
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.distribution import as_cells
from aitools_viz.core.compositional.entropy import entropy, observed_pair_information
from aitools_viz.core.compositional.estimation import PSEUDO_COUNT, fit_tables, tree_of
from aitools_viz.core.compositional.exact import best_structure
from aitools_viz.core.compositional.junction import JunctionTree
from aitools_viz.core.compositional.scores import free_parameters, penalty
from aitools_viz.core.compositional.structure import Set, Sets

_MOST_ENTRIES = 1_000_000
"""The codes that the completed rows may take, unless one completion a row is more."""
_MOST_COMPLETIONS = 64
"""For each record."""
_NEGLIGIBLE = 1e-4
_EXACT_VARIABLES = 10
_MOST_ROUNDS = 2
_FEW_ROWS = 0.05
"""Below this share of incomplete rows, how they are completed hardly moves a score."""


def scored_cells(
    table: Any, columns: Iterable[Hashable] | None = None, /, *, missing: str = "observed", **options: Any
) -> Cells:
    """The cells that structures are scored on. The options are those of `tabulate`."""
    table = as_cells(table, **options)
    cells = tabulate(table, columns, missing=missing, **options)
    if missing != "observed" or isinstance(table, Cells) or not cells.has_holes.any():
        return cells
    return _best_completion(cells)


def _best_completion(cells: Cells) -> Cells:
    """Completed rows favour the model that completed them, so each proposal is judged by the observed cells alone."""
    available = _Available(cells.schema, cells.codes, cells.counts)
    rows = np.where(cells.codes == cells.schema.sizes[:, None], np.nan, cells.codes).T

    @cache
    def tree(sets: Sets) -> JunctionTree:
        return tree_of(cells.schema, fit_tables(cells, sets, PSEUDO_COUNT))

    @cache
    def completion(sets: Sets) -> Cells:
        return completed(cells, tree(sets))

    @cache
    def observed_bic(sets: Sets) -> float:
        fit = -2 * float(cells.counts @ tree(sets).log_likelihood(rows))
        return fit + penalty(cells, "bic") * free_parameters(sets, available.size)

    def improved(sets: Sets) -> Sets:
        if len(cells.schema) <= _EXACT_VARIABLES:
            return best_structure(completion(sets), "bic", Constraints())
        return Climber(completion(sets), "bic", Constraints(), sets).climb()

    if len(cells.schema) > MOST_VARIABLES:
        return completion(tuple((variable,) for variable in cells.everything))
    best = Climber(available, "bic", Constraints(), "independence").climb()
    if cells.counts[np.isnan(rows).any(axis=1)].sum() < _FEW_ROWS * cells.total:
        return completion(best)
    # A richer model passes on links that the first one missed.
    richer = [Climber(available, "aic", Constraints(), "chow-liu").climb()]
    if len(cells.schema) <= _EXACT_VARIABLES and available.size(cells.everything) <= cells.total:
        richer.append((cells.everything,))
    best = min([best, *map(improved, richer)], key=observed_bic)
    for _ in range(_MOST_ROUNDS):
        if observed_bic(proposed := improved(best)) >= observed_bic(best):
            break
        best = proposed
    return completion(best)


@dataclass(frozen=True, eq=False)
class _Available(Cells):
    """Judges each link by the rows that have all of its set. Information is scaled by their share of the records."""

    @cached_property
    def levels(self) -> np.ndarray:
        return self.schema.sizes.astype(np.int64)

    def information(self, a: int, b: int, given: Set) -> float:
        members = [a, b, *given]
        codes, levels = self.codes[members], self.levels[members]
        is_whole = (codes < levels[:, None]).all(axis=0)
        if not is_whole.any():
            return 0.0
        codes, counts, rest = np.ascontiguousarray(codes[:, is_whole]), self.counts[is_whole], range(2, len(members))
        with_a, with_b, with_both, alone = (
            entropy(codes, counts, levels, np.array([*own, *rest], np.int64)) for own in ([0], [1], [0, 1], [])
        )
        return max(0.0, with_a + with_b - with_both - alone) * counts.sum() / self.total

    def pair_information(self, first: int) -> np.ndarray:
        return observed_pair_information(self.codes, self.counts, self.levels, first) / self.total


def completed(cells: Cells, tree: JunctionTree) -> Cells:
    """Each incomplete row shared among its completions, by their probability in `tree`.

    A row with too many completions to list gets seeded draws in their place.
    """
    sizes = cells.schema.sizes[:, None]
    is_hole = cells.codes == sizes
    is_whole = ~is_hole.any(axis=0)
    with np.errstate(over="ignore"):
        ways = np.where(is_hole, sizes, 1).prod(axis=0, dtype=np.float64)
    room = _MOST_ENTRIES / len(cells.schema) / cells.counts[~is_whole].sum()
    allowed = np.ceil(cells.counts * min(room, _MOST_COMPLETIONS))
    is_listed, is_drawn = ~is_whole & (ways <= allowed), ~is_whole & (ways > allowed)
    parts = [
        (cells.codes[:, is_whole], cells.counts[is_whole]),
        _listed(tree, cells.codes[:, is_listed], cells.counts[is_listed], sizes, ways[is_listed].astype(np.int64)),
        _drawn(tree, cells.codes[:, is_drawn], cells.counts[is_drawn], sizes, allowed[is_drawn].astype(np.int64)),
    ]
    codes, counts = (np.concatenate(own, axis=-1) for own in zip(*parts, strict=True))
    return replace(distinct_cells(cells.schema, codes, counts), observed=cells)


def _listed(
    tree: JunctionTree, codes: np.ndarray, counts: np.ndarray, sizes: np.ndarray, ways: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    owner = np.repeat(np.arange(len(ways)), ways)
    codes, rank = codes[:, owner], np.arange(len(owner)) - (np.cumsum(ways) - ways)[owner]
    for own, size in zip(codes, sizes.ravel().tolist(), strict=True):
        is_hole = own == size
        rank[is_hole], own[is_hole] = np.divmod(rank[is_hole], size)
    logs, highest = tree.log_likelihood(codes.T.astype(np.float64)), np.full(len(ways), -np.inf)
    np.maximum.at(highest, owner, logs)
    shares = np.exp(logs - highest[owner])
    is_kept = shares > _NEGLIGIBLE
    owner, shares = owner[is_kept], shares[is_kept]
    return codes[:, is_kept], counts[owner] * shares / np.bincount(owner, shares)[owner]


def _drawn(
    tree: JunctionTree, codes: np.ndarray, counts: np.ndarray, sizes: np.ndarray, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rows = np.repeat(np.where(codes == sizes, np.nan, codes).T, draws, axis=0)
    return tree.draw_holes(rows, np.random.default_rng(0)).T.astype(np.int32), np.repeat(counts / draws, draws)
