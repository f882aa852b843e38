"""What a file or a pickle keeps of a table: the counts of some sets, and no rows."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aitools_viz.core.compositional.factors import Factor
from aitools_viz.core.compositional.structure import Set, Sets
from aitools_viz.core.data.schema import Schema


class NeedsTableError(ValueError):
    """The answer takes the table's rows, which were left behind on saving."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} needs the table, which was not saved. Learn from the table again, or save with the table kept "
            "(rows=True)."
        )


class Fit(NamedTuple):
    """What the four questions are answered from: a table for each nontrivial set, and each variable's frequencies."""

    tables: tuple[Factor, ...]
    backgrounds: tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class Marginals:
    """Stands in for `Cells` wherever the sets' own counts are enough."""

    schema: Schema
    levels: np.ndarray
    tables: tuple[Factor, ...]
    fits: Mapping[Sets, Fit] | None = None
    """Of a table with holes, the structures that were fitted to its rows. Without holes a fit follows from `tables`."""

    def size(self, members: Iterable[int]) -> int:
        return math.prod(int(self.levels[j]) for j in members)

    def holds(self, members: Set) -> bool:
        return bool(self._holders(members))

    def marginal(self, members: Set) -> Factor:
        """The counts of a set's cells."""
        if not (holders := self._holders(members)):
            raise NeedsTableError("This model")
        # A set's own table comes first, since a sum of fractions depends on their order.
        return min(holders, key=lambda table: len(table.variables)).marginal(members)

    def _holders(self, members: Set) -> list[Factor]:
        nearby = min((self._tables_by_variable[j] for j in members), key=len)
        return [table for table in nearby if set(members).issubset(table.variables)]

    @cached_property
    def _tables_by_variable(self) -> dict[int, list[Factor]]:
        found = defaultdict(list)
        for table in self.tables:
            for variable in table.variables:
                found[variable].append(table)
        return found
