"""What the user opened and closed in a rooted graph."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from aitools_viz.graphs.folding import Folding


class Folds(NamedTuple):
    opened: frozenset[int | str] = frozenset()
    closed: frozenset[int | str] = frozenset()

    def within(self, usual: Folding, wanted: Iterable[Hashable] = (), is_enlarged: bool = False) -> Folding:
        """The folding to draw, in which the `wanted` nodes are open whatever the user closed."""
        more = {"columns": usual.columns + 2, "levels": usual.levels + 3} if is_enlarged else {}
        return replace(usual, opened=self.opened, closed=self.closed, **more).revealing(wanted)

    def revealing(self, nodes: Iterable[Any]) -> "Folds":
        """What stepping revealed stays open after a click, so that the click moves nothing."""
        wanted = frozenset(nodes)
        return Folds(self.opened | wanted, self.closed - wanted)

    def toggled(self, part: int | str, is_open: bool) -> "Folds":
        return Folds(self.opened - {part}, self.closed | {part}) if is_open else self.revealing([part])
