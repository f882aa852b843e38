"""What each arrow of a Bayesian network is worth, which depends only on the parents of the variable it points to."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.equivalence import Pattern
from aitools_viz.core.compositional.scores import TIE, as_float, deviance
from aitools_viz.core.compositional.structure import Set, without

Informations = Callable[[int, Set], np.ndarray]
"""As `Cells.informations`, with a cache that several prices can share."""


class Change(NamedTuple):
    """The arrow from `other` to `child`, which has these `parents`, comes or goes. The criterion rises by `loss`."""

    loss: float
    pair: Set
    members: Set
    """The set in which the pair is joined or cut."""
    child: int
    other: int
    parents: Set

    @property
    def toggling(self) -> tuple[int, Set, Set]:
        """The arguments of `Pattern.toggled`."""
        return self.child, self.parents, (self.other,)


class Prices:
    """Where a free parameter costs `price`."""

    def __init__(self, cells: Cells, price: float, constraints: Constraints, informations: Informations) -> None:
        self._informations = informations
        self._cells, self._price, self._constraints, self._tie = cells, price, constraints, deviance(cells, TIE)
        self._gains: dict[tuple[int, Set], list[Change]] = {}
        self.examined = 0

    def improving(self, pattern: Pattern) -> list[Change]:
        """The changes that lower the criterion and close no cycle."""
        found: list[Change] = []
        for child in self._cells.everything:
            for parents in pattern.parent_sets(child):
                if changes := self._gains_of(child, parents):
                    below = pattern.below(child, parents)
                    found += [change for change in changes if not below >> change.other & 1]
        return found

    def _gains_of(self, child: int, parents: Set) -> list[Change]:
        """The changes to one family that lower the criterion."""
        if (child, parents) in self._gains:
            return self._gains[child, parents]
        # An arrow that is worth nothing may go, but may not come: that ends the search, and frees constant columns.
        found = [change for j in parents if (change := self.change(child, j, parents)).loss <= 0]
        cells, family = self._cells, tuple(sorted((*parents, child)))
        self.examined += len(parents)
        price = self._price * as_float(cells.size(family) - cells.size(parents))
        if price < deviance(cells, cells.entropy(family) - cells.entropy(parents)):
            gains = (deviance(cells, self._informations(child, parents)) - price * (cells.levels - 1)).round(6)
            self.examined += len(gains) - len(family)
            for j in np.flatnonzero(gains > self._tie).tolist():
                if j not in family and self._constraints.allows(members := tuple(sorted((*family, j)))):
                    found.append(Change(-float(gains[j]), (min(j, child), max(j, child)), members, child, j, parents))
        found = [change for change in found if change.pair not in self._constraints.held]
        return self._gains.setdefault((child, parents), found)

    def change(self, child: int, other: int, parents: Set) -> Change:
        cells, given, pair = self._cells, without(parents, other), tuple(sorted((child, other)))
        free = (cells.size([child]) - 1) * (cells.size([other]) - 1) * cells.size(given)
        worth = round(deviance(cells, cells.information(child, other, given)) - self._price * as_float(free), 6)
        return Change(worth if other in parents else -worth, pair, tuple(sorted(pair + given)), child, other, parents)
