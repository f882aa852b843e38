"""How well a structure fits a table, and what it costs, all by local computation."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.distribution import undefined_error
from aitools_viz.core.compositional.factors import undefined_cell
from aitools_viz.core.compositional.marginals import Marginals
from aitools_viz.core.compositional.structure import Set, Sets, has_rip, nontrivial, parse_structure, separators
from aitools_viz.core.wording import listing

TIE = 1e-10
"""Divergences closer than this, in bits, count as equal."""
_BEYOND_FLOATS = 2**1023


@dataclass(frozen=True)
class Scores:
    """`kl` is in bits, and `df` counts the stored cells. The lowest `bic` or `aic` is best."""

    kl: float
    df: int
    free_parameters: int
    bic: float
    aic: float

    @classmethod
    def of(cls, cells: Cells, kl: float, df: int, free_parameters: int) -> "Scores":
        kl = max(kl, 0.0)
        fit, size = deviance(cells, kl), as_float(free_parameters)
        return cls(kl, df, free_parameters, fit + penalty(cells, "bic") * size, fit + penalty(cells, "aic") * size)


class CodeLength(NamedTuple):
    """Bits for the Huffman-coded records, for the coding tables, and for both."""

    data: float
    tables: float
    total: float


def as_float(count: int) -> float:
    """A number of cells, which can be beyond the range of floats."""
    return float(count) if abs(count) < _BEYOND_FLOATS else math.inf


def deviance(cells: Cells, bits: Any) -> Any:
    """The likelihood-ratio statistic G² of a divergence."""
    return 2 * cells.total * math.log(2) * bits


def penalty(cells: Cells, criterion: str) -> float:
    """The price of one free parameter."""
    return 2.0 if criterion == "aic" else math.log(cells.total)


def stored_cells(sets: Sets, size: Callable[[Set], int]) -> int:
    return sum(size(members) - 1 for members in sets)


def free_parameters(sets: Sets, size: Callable[[Set], int]) -> int:
    return sum(map(size, sets)) - sum(map(size, separators(sets)))


def score(cells: Cells, sets: Sets) -> Scores:
    """The scores of a structure over all variables. It need not be decomposable, but it must be defined."""
    cross_entropy = math.fsum(map(cells.entropy, sets)) - math.fsum(map(cells.entropy, separators(sets)))
    kl = cross_entropy - cells.entropy(cells.everything)
    return Scores.of(cells, kl, stored_cells(sets, cells.size), free_parameters(sets, cells.size))


def check_defined(cells: Cells | Marginals, sets: Sets) -> None:
    """Raise where the composition of the table's marginals is undefined."""
    sets = nontrivial(sets)
    if not has_rip(sets) and (found := undefined_cell([cells.marginal(s) for s in sets], are_consistent=True)):
        index, shared, cell = found
        raise undefined_error(cells.schema, sets[index], shared, cell)


def read_sets(cells: Cells, structure: Any) -> Sets:
    """A typed structure, checked so that its scores can be set beside those of a search on the same cells."""
    names = cells.schema.names
    sets = tuple(tuple(sorted(members)) for members in parse_structure(structure, names))
    if absent := sorted(set(cells.everything).difference(*sets)):
        raise ValueError(f"The structure leaves out {listing(names[j] for j in absent)}. Put each in a set.")
    check_defined(cells, sets)
    return sets


def code_length(cells: Cells | Marginals, sets: Sets) -> CodeLength:
    """Code each set's new variables by one Huffman code for each cell of its separator.

    An entry of a coding table holds its cell, at ⌈log₂ levels⌉ bits a variable, and its code word.
    """
    data = tables = 0.0
    sets = nontrivial(sets)
    for members, shared in zip(sets, separators(sets), strict=True):
        table = cells.marginal(members)
        groups = table.marginal(shared).find(table)
        tables += len(groups) * np.ceil(np.log2(cells.levels[list(members)])).sum()
        for counts in np.split(table.values[np.argsort(groups)], np.cumsum(np.bincount(groups))[:-1]):
            heap = sorted((count, 1) for count in counts.tolist())
            while len(heap) > 1:
                # A merge adds one bit to every word below it.
                count, words = map(sum, zip(heapq.heappop(heap), heapq.heappop(heap), strict=True))
                data, tables = data + count, tables + words
                heapq.heappush(heap, (count, words))
    return CodeLength(data, float(tables), float(data + tables))
