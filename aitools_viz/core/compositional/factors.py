"""Tables of numbers over a few variables, which store only their cells that are not 0."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from aitools_viz.core.compositional.structure import Set, ancestral, parents, separators

_MOST_CELLS = 5_000_000


class TooLargeError(ValueError):
    """The work would not fit in memory, or would not finish."""


def number_rows(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows in lexicographic order. Gives an example row of each, and each row's number."""
    keys, span = np.zeros(len(cells), np.int64), 1
    for column in cells.T:
        radix = int(column.max(initial=0)) + 1
        if span * radix >= 2**62:
            keys, span = np.unique(keys, return_inverse=True)[1], len(cells)
        keys, span = keys * radix + column, span * radix
    distinct, numbers = np.unique(keys, return_inverse=True)
    examples = np.empty(len(distinct), np.int64)
    examples[numbers] = np.arange(len(cells))
    return examples, numbers


@dataclass(frozen=True, eq=False)
class Factor:
    """`cells` has a row of int32 codes for each of `values`, and a column for each of `variables`."""

    variables: Set
    cells: np.ndarray
    values: np.ndarray

    def columns(self, variables: Iterable[int]) -> np.ndarray:
        return self.cells[:, [self.variables.index(variable) for variable in variables]]

    def marginal(self, variables: Set) -> "Factor":
        """Sum out all else. The cells come in lexicographic order, with the variables as given."""
        cells = self.columns(variables)
        examples, numbers = number_rows(cells)
        values = np.bincount(numbers, self.values)
        return Factor(variables, cells[examples[values > 0]], values[values > 0])

    def given(self, variables: Set) -> "Factor":
        """The conditional distribution of the other variables."""
        numbers = number_rows(self.columns(variables))[1]
        return replace(self, values=self.values / np.bincount(numbers, self.values)[numbers])

    def find(self, other: "Factor") -> np.ndarray:
        """For each cell of `other`, which has all our variables, the index of our matching cell or −1."""
        examples, numbers = number_rows(np.concatenate([self.cells, other.columns(self.variables)]))
        index = np.full(len(examples), -1)
        index[numbers[: len(self.values)]] = np.arange(len(self.values))
        return index[numbers[len(self.values) :]]

    def at(self, other: "Factor") -> np.ndarray:
        """Our value at each cell of `other`."""
        return np.append(self.values, 0.0)[self.find(other)]

    def __mul__(self, other: "Factor") -> "Factor":
        shared = [variable for variable in other.variables if variable in self.variables]
        new = tuple(variable for variable in other.variables if variable not in shared)
        examples, numbers = number_rows(np.concatenate([self.columns(shared), other.columns(shared)]))
        ours, theirs = np.split(numbers, [len(self.values)])
        sizes = np.bincount(theirs, minlength=len(examples))
        matches = sizes[ours]
        if (total := int(matches.sum())) > _MOST_CELLS:
            raise TooLargeError(
                f"Composing these sets needs a table of {total:,} cells, and the limit is {_MOST_CELLS:,}. "
                "Use a model with smaller sets, or with the running intersection property."
            )
        left = np.repeat(np.arange(len(ours)), matches)
        shift = np.cumsum(sizes)[ours] - np.cumsum(matches)
        right = np.argsort(theirs, kind="stable")[np.arange(total) + shift[left]]
        cells = np.hstack([self.cells[left], other.columns(new)[right]])
        return Factor(self.variables + new, cells, self.values[left] * other.values[right])


UNIT = Factor((), np.empty((1, 0), np.int32), np.ones(1))


def composed_marginal(sequence: Sequence[Factor], variables: Set) -> Factor:
    """A marginal of κ₁ ▷ κ₂ ▷ …, by variable elimination."""
    sets = tuple(factor.variables for factor in sequence)
    shared = separators(sets)
    pool = [sequence[index].given(shared[index]) for index in ancestral(sets, variables)]

    def scope(variable: int) -> set[int]:
        return {other for factor in pool if variable in factor.variables for other in factor.variables}

    while unwanted := {variable for factor in pool for variable in factor.variables}.difference(variables):
        variable = min(sorted(unwanted), key=lambda variable: len(scope(variable)))
        product = reduce(Factor.__mul__, [factor for factor in pool if variable in factor.variables])
        pool = [factor for factor in pool if variable not in factor.variables]
        needed = set(variables).union(*(factor.variables for factor in pool))
        pool.append(product.marginal(tuple(other for other in product.variables if other in needed)))
    return reduce(Factor.__mul__, pool, UNIT).marginal(variables)


def undefined_cell(sequence: Sequence[Factor], are_consistent: bool) -> tuple[int, Set, np.ndarray] | None:
    """The first place where ▷ is undefined: the factor's index, its separator, and a cell that only it rules out."""
    sets = tuple(factor.variables for factor in sequence)
    for index, (shared, parent) in enumerate(zip(separators(sets), parents(sets), strict=True)):
        # Among marginals of one table, a separator inside an earlier set has only cells that occur.
        if shared and not (are_consistent and parent is not None):
            reached = composed_marginal(sequence[:index], shared)
            if (is_absent := sequence[index].marginal(shared).find(reached) < 0).any():
                return index, shared, reached.cells[is_absent.argmax()]
    return None
