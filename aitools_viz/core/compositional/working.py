"""One composition, laid out to be followed by hand: p, q, the marginal that divides, and the result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from aitools_viz.core.compositional.distribution import Distribution, align, operands_of
from aitools_viz.core.compositional.factors import Factor, composed_marginal, undefined_cell
from aitools_viz.core.compositional.structure import Set, Sets, without
from aitools_viz.core.data.schema import Schema

_MOST_ROWS = 18
_MOST_COLUMNS = 6
_AGREES = 1e-9


@dataclass(frozen=True, eq=False)
class Working:
    """p ▷ q, by the cells of the variables that both have (`groups`), only p has (`rows`) and only q (`columns`).

    The arrays have those three axes, of length 1 where they do not vary, so that they multiply as the formula does.
    """

    groups: Factor
    rows: Factor
    columns: Factor
    p: np.ndarray
    q: np.ndarray
    p_shared: np.ndarray
    q_shared: np.ndarray
    summed_out: Set
    """Variables of p that q lacks and the tables have no room for. They would only divide each row further."""
    is_abridged: bool
    """Whether only the likeliest cells are there."""
    gap: float
    """The largest difference between the two marginals on the shared variables, over all their cells."""

    @property
    def is_consistent(self) -> bool:
        return self.gap <= _AGREES

    def divisor(self, swapped: bool = False) -> np.ndarray:
        return self.p_shared if swapped else self.q_shared

    def result(self, swapped: bool = False) -> np.ndarray:
        """p ▷ q, or q ▷ p. It is NaN where the left side has mass and the divisor none."""
        left, divisor = self.q if swapped else self.p, self.divisor(swapped)
        return np.where((divisor == 0) & (left > 0), np.nan, self.p * self.q / np.where(divisor > 0, divisor, 1))


@dataclass(frozen=True, eq=False)
class GeneratingSequence:
    """Tables to compose from left to right. They may be counts, and their composition need not be defined."""

    schema: Schema
    tables: Sequence[Factor]

    @property
    def sets(self) -> Sets:
        return tuple(table.variables for table in self.tables)

    @cached_property
    def undefined_at(self) -> int | None:
        """The first table that cannot follow those before it."""
        found = undefined_cell(self.tables, are_consistent=False)
        return found and found[0]

    @property
    def last(self) -> int:
        """The last table that can be worked with."""
        return self.undefined_at or len(self.tables) - 1

    def working(self, index: int) -> Working:
        """p is the composition of all before `index`, and q is that table. The first table stands for both."""
        q = self.tables[index]
        q, before = Factor(q.variables, q.cells, q.values / q.values.sum()), self.tables[: max(index, 1)]
        earlier = tuple(dict.fromkeys(j for table in before for j in table.variables))
        shared = tuple(j for j in q.variables if j in earlier)
        levels = self.schema.sizes.astype(np.int64)
        for table in (*before, q):
            levels[list(table.variables)] = np.maximum(levels[list(table.variables)], table.cells.max(axis=0) + 1)
        own: Set = ()
        new = without(q.variables, *shared)
        # Wide tables are drawn smaller, so they get fewer rows to read.
        room = _MOST_ROWS if math.prod(levels[list(new)].tolist()) <= _MOST_COLUMNS // 2 else _MOST_ROWS // 2
        for j in reversed(without(earlier, *shared)):
            if math.prod(levels[[j, *own, *shared]].tolist()) <= room:
                own = (j, *own)
        p = composed_marginal(before, shared + own)
        ours, theirs = p.marginal(shared), q.marginal(shared)
        # A cell that only one side has makes one order undefined, so it must not be left out.
        weights = [ours.values + 4 * (theirs.find(ours) < 0), theirs.values + 2 * (ours.find(theirs) < 0)]
        either = Factor(shared, np.vstack([ours.cells, theirs.cells]), np.concatenate(weights)).marginal(shared)
        groups, rows = _shown(either, levels, _MOST_ROWS), _shown(p.marginal(own), levels, _MOST_ROWS)
        columns = _shown(q.marginal(new), levels, _MOST_COLUMNS)
        count = len(groups.values)
        return Working(
            groups,
            rows,
            columns,
            p.at(groups * rows).reshape(count, -1, 1),
            q.at(groups * columns).reshape(count, 1, -1),
            ours.at(groups).reshape(count, 1, 1),
            theirs.at(groups).reshape(count, 1, 1),
            without(earlier, *shared, *own),
            len(either.values) > count or len(q.marginal(new).values) > len(columns.values),
            float(np.abs(ours.at(either) - theirs.at(either)).max()),
        )


def _shown(weights: Factor, levels: np.ndarray, most: int) -> Factor:
    """Every cell of some variables, empty or not, or else the `most` heaviest."""
    sizes = levels[list(weights.variables)].tolist()
    if math.prod(sizes) <= most:
        cells = np.array(list(product(*map(range, sizes))), np.int32)
    else:
        cells = weights.cells[np.sort(np.argsort(-weights.values, kind="stable")[:most])]
    return Factor(weights.variables, cells, np.ones(len(cells)))


def sequence_of(subject: object) -> GeneratingSequence | None:
    """Of a list of distributions, or of one distribution with the operands that made it."""
    if isinstance(subject, Distribution):
        subject = operands_of(subject)
    if isinstance(subject, list | tuple) and subject and all(isinstance(own, Distribution) for own in subject):
        return GeneratingSequence(*align(subject))
    return None
