"""Tables of numbers over a few variables, which store only their cells that are not 0."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import cast

import numpy as np

from aitools_viz.core.compositional.structure import Set, Sets, ancestral, parents, separators, without
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.reporting import track

MOST_CELLS = 5_000_000


def _too_many_cells() -> TooLargeError:
    return TooLargeError(
        f"Composing these sets takes over {MOST_CELLS:,} cells, which is the limit. "
        "Use a model with smaller sets, or with the running intersection property."
    )


def key_rows(cells: np.ndarray) -> tuple[np.ndarray, int]:
    """Keys that tell the distinct rows apart and rise in lexicographic order, and a number above them all."""
    keys, span = np.zeros(len(cells), np.int64), 1
    for column, highest in zip(cells.T, cells.max(axis=0, initial=0).tolist(), strict=True):
        radix = int(highest) + 1
        if span * radix >= 2**62:
            keys, span = np.unique(keys, return_inverse=True)[1], len(cells)
        keys *= radix
        keys += column
        span *= radix
    return keys, span


def number_rows(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows in lexicographic order. Gives an example row of each, and each row's number."""
    keys, span = key_rows(cells)
    if span <= 4 * len(cells):  # Counting is then quicker than sorting.
        numbers = (np.bincount(keys).astype(bool).cumsum() - 1)[keys]
    else:
        numbers = np.unique(keys, return_inverse=True)[1]
    examples = np.empty(numbers.max(initial=-1) + 1, np.int64)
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
        if (total := int(matches.sum())) > MOST_CELLS:
            raise _too_many_cells()
        left = np.repeat(np.arange(len(ours)), matches)
        shift = np.cumsum(sizes)[ours] - np.cumsum(matches)
        right = np.argsort(theirs, kind="stable")[np.arange(total) + shift[left]]
        cells = np.hstack([self.cells[left], other.columns(new)[right]])
        return Factor(self.variables + new, cells, self.values[left] * other.values[right])


UNIT = Factor((), np.empty((1, 0), np.int32), np.ones(1))


def eliminations(sets: Sequence[Set], kept: Set) -> Iterator[tuple[list[int], set[int]]]:
    """Sum out all but `kept`, the variable of fewest neighbours first. Each step gives the tables to multiply, and the
    variables that are still needed of their product. That product is numbered after all earlier tables.
    """
    scopes, holders = [set(members) for members in sets], defaultdict[int, set[int]](set)
    for index, members in enumerate(sets):
        for variable in members:
            holders[variable].add(index)

    def around(variable: int) -> set[int]:
        return set().union(*(scopes[index] for index in holders[variable]))

    widths = {variable: (len(around(variable)), variable) for variable in holders if variable not in kept}
    while widths:
        variable = min(widths.values())[1]
        used, scope = sorted(holders[variable]), around(variable)
        for other in scope:
            holders[other].difference_update(used)
            widths.pop(other, None)
        scopes.append({other for other in scope if holders[other] or other in kept})
        for other in scopes[-1]:
            holders[other].add(len(scopes) - 1)
        widths |= {other: (len(around(other)), other) for other in scopes[-1] if other not in kept}
        yield used, scopes[-1]


def composed_marginal(sequence: Sequence[Factor], variables: Set) -> Factor:
    """A marginal of κ₁ ▷ κ₂ ▷ …, by variable elimination."""
    sets = tuple(factor.variables for factor in sequence)
    shared = separators(sets)
    pool = dict(enumerate(sequence[index].given(shared[index]) for index in ancestral(sets, variables)))
    steps = eliminations([factor.variables for factor in pool.values()], variables)
    for number, (used, needed) in enumerate(steps, len(pool)):
        product = reduce(Factor.__mul__, [pool.pop(index) for index in used])
        pool[number] = product.marginal(tuple(other for other in product.variables if other in needed))
    return reduce(Factor.__mul__, pool.values(), UNIT).marginal(variables)


def composed_marginals(sequence: Sequence[Factor], cover: Sets) -> list[Factor]:
    """The marginals of κ₁ ▷ κ₂ ▷ … on all sets of a decomposable cover, by one pass up its tree and one down."""
    shared, above = separators(cover), cast(list[int], parents(cover))
    home = {j: index for index, members in enumerate(cover) for j in without(members, *shared[index])}
    parts: list[list[Factor]] = [[] for _ in cover]
    for factor, given in zip(sequence, separators(factor.variables for factor in sequence), strict=True):
        if given != factor.variables:
            parts[max(home[j] for j in factor.variables)].append(factor.given(given))
    conditionals = {}
    for index in track(reversed(range(len(cover))), "Composing", len(cover)):
        product = reduce(Factor.__mul__, parts[index])
        given = tuple(j for j in product.variables if j in shared[index])
        conditionals[index] = product.given(given)
        if given:
            parts[above[index]].append(product.marginal(given))
    tables: list[Factor] = []
    for index, (members, parent) in enumerate(zip(cover, above, strict=True)):
        before = tables[parent].marginal(shared[index]) if shared[index] else UNIT
        tables.append((before * conditionals.pop(index)).marginal(members))
    return tables


def check_effort(sequence: Sequence[Factor]) -> None:
    """Refuse, before any table is multiplied, a sequence whose products would together outgrow the limit.

    A product is taken to fill the same share of its cells as its factors do between them, which is exact for full
    tables. Where it guesses too low, multiplying still stops at the limit.
    """
    levels = {j: len(np.unique(codes)) for t in sequence for j, codes in zip(t.variables, t.cells.T, strict=True)}

    def log_size(members: Iterable[int]) -> float:
        return sum(math.log(levels[j]) for j in members)

    scopes, total = [set(factor.variables) for factor in sequence], 0.0
    filled = [math.log(len(factor.values)) - log_size(factor.variables) for factor in sequence]
    for used, needed in eliminations([factor.variables for factor in sequence], ()):
        cells = log_size(set().union(*(scopes[index] for index in used))) + sum(filled[index] for index in used)
        if cells > math.log(MOST_CELLS) or (total := total + math.exp(cells)) > MOST_CELLS:
            raise _too_many_cells()
        scopes.append(needed)
        filled.append(min(max(cells, 0.0) - log_size(needed), 0.0))


def undefined_cell(sequence: Sequence[Factor], are_consistent: bool) -> tuple[int, Set, np.ndarray] | None:
    """The first place where ▷ is undefined: the factor's index, its separator, and a cell that only it rules out."""
    sets = tuple(factor.variables for factor in sequence)
    shared, above = separators(sets), parents(sets)
    # Among marginals of one table, a separator inside an earlier set has only cells that occur.
    doubtful = [i for i in range(len(sets)) if shared[i] and not (are_consistent and above[i] is not None)]
    if None in above:
        check_effort([sequence[index] for index in ancestral(sets, (j for i in doubtful for j in shared[i]))])
    possible: dict[int, set[int]] = {}
    for factor in reversed(sequence):
        possible |= {j: set(codes.tolist()) for j, codes in zip(factor.variables, factor.cells.T, strict=True)}
    for index in track(doubtful, "Checking the compositions", len(doubtful)) if len(doubtful) > 50 else doubtful:
        own = sequence[index].marginal(shared[index])
        is_possible = [np.isin(codes, list(possible[j])) for j, codes in zip(own.variables, own.cells.T, strict=True)]
        # A table that has every cell of its separator follows anything.
        if np.all(is_possible, axis=0).sum() < math.prod(len(possible[j]) for j in own.variables):
            reached = composed_marginal(sequence[:index], shared[index])
            if (is_absent := own.find(reached) < 0).any():
                return index, shared[index], reached.cells[is_absent.argmax()]
    return None
