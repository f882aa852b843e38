"""Which of a table's marginals can be handed on without handing on its rows."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.estimation import fit_tables, needs_rows
from aitools_viz.core.compositional.factors import number_rows
from aitools_viz.core.compositional.marginals import Fit, Marginals
from aitools_viz.core.compositional.scores import free_parameters
from aitools_viz.core.compositional.structure import Set, Sets, parents, separators, subsets
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.wording import counted

_CROWD = 3
"""A cell of fewer records singles them out."""
_FEWEST_COLUMNS, _MOST_COLUMNS, _SHARE_OF_COLUMNS = 3, 8, 0.75
"""How many of a record's values make it readable: this share of the columns, within these bounds."""
_TOLERATED_SHARE, _TOLERATED_RECORDS = 0.2, 20


def readable_records(cells: Cells, sets: Sets) -> float:
    """How many records the sets' tables single out, on nearly all of their columns.

    A rare cell shows a record's values in one set. Where what two sets share is rare too, it tells which of their
    cells belong together.
    """
    needed = min(max(math.ceil(_SHARE_OF_COLUMNS * len(cells.schema)), _FEWEST_COLUMNS), _MOST_COLUMNS)

    def is_rare(members: Set) -> np.ndarray:
        numbers = number_rows(cells.codes[list(members)].T)[1]
        return np.bincount(numbers, cells.counts)[numbers] < _CROWD

    shared, above = separators(sets), parents(sets)
    is_readable, below = np.zeros(len(cells.counts), bool), dict[int, np.ndarray]()
    for index in track(reversed(range(len(sets))), "Checking what the tables reveal", len(sets)):
        members, parent, joined = sets[index], above[index], below.pop(index, 0)
        is_readable |= is_rare(members) & (len(members) + joined >= needed)
        if parent is None:
            parent = max(range(index), key=lambda other: len(set(members).intersection(sets[other])))
        if parent >= 0 and (is_link := is_rare(tuple(j for j in members if j in sets[parent]))).any():
            below[parent] = below.get(parent, 0) + is_link * (len(members) - len(shared[index]) + joined)
    return float(cells.counts[is_readable].sum())


def check_discreet(cells: Cells, sets: Sets, subject: str) -> None:
    """Refuse a model that is its table under another name. Of a few rare records, tell."""
    readable = round(readable_records(cells, sets))
    found = f"{readable:,} of the {counted(cells.total, 'record')} can be read off the tables of {subject}"
    if readable > max(_TOLERATED_SHARE * cells.total, _TOLERATED_RECORDS):
        raise ValueError(
            f"{found}, so it cannot be saved without them. Choose a model of smaller sets, or save with the table "
            "kept (rows=True)."
        )
    if readable:
        notify(f"{found}, whose sets hold nearly all the columns. A model of smaller sets would hide them.")


class Allowance:
    """Lets further sets join a model's, while all their tables together leave the rows open.

    Each free number in the tables is one equation in the counts of the distinct rows. With at most half as many
    equations as rows, even someone who knew which rows occur could not solve for their counts.
    """

    def __init__(self, cells: Cells, sets: Sets) -> None:
        self._cells, self._most = cells, len((cells.observed or cells).counts) / 2
        self.sets = list(sets)
        self._is_spent = free_parameters(sets, cells.size) > self._most
        self._terms = set() if self._is_spent else self._terms_of(sets)
        self._numbers = self._numbers_in(self._terms)

    def admit(self, sets: Sets) -> bool:
        """Take in all these sets, or none."""
        new = [members for members in sets if not any(map(set(members).issubset, self.sets))]
        if not new:
            return True
        if self._is_spent or max(map(self._cells.size, new)) - 1 > self._most:
            return False
        terms = self._terms_of(new) - self._terms
        numbers = self._numbers + self._numbers_in(terms)
        if numbers > self._most or readable_records(self._cells, sets):
            return False
        self.sets += new
        self._terms |= terms
        self._numbers = numbers
        return True

    def _terms_of(self, sets: Iterable[Set]) -> set[Set]:
        """The interactions that the tables fix: every subset, apart from constant columns."""
        varying = ([j for j in members if self._cells.levels[j] > 1] for members in sets)
        return {tuple(own[i] for i in subset) for own in varying for subset in subsets(len(own))[1:]}

    def _numbers_in(self, terms: set[Set]) -> int:
        return sum(math.prod(int(self._cells.levels[j]) - 1 for j in term) for term in terms)


def marginals_of(
    source: Cells | Marginals, sets: Iterable[Set], answering: Sequence[Sets], pseudo_count: float
) -> Marginals:
    """The counts of `sets`, and whatever else the structures in `answering` need for the four questions."""
    distinct = dict.fromkeys(sets)
    tables = tuple(source.marginal(members) for members in track(distinct, "Counting the sets", len(distinct)))
    if not needs_rows(source):
        return Marginals(source.schema, source.levels, tables)
    fits: dict[Sets, Fit] = {}
    for structure in track(answering, "Fitting the models", len(answering)):
        # A model that is too large to answer still has its scores and its distributions.
        with suppress(TooLargeError):
            fits[structure] = fit_tables(source, structure, pseudo_count)
    return Marginals(source.schema, source.levels, tables, fits)
