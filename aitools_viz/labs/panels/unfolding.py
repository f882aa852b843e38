"""A lab whose stage is a rooted graph that folds, with one node selected."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import param

from aitools_viz.graphs.folding import Folding
from aitools_viz.labs.base.lab import Lab, action


class UnfoldingLab(Lab):
    node = param.Integer(default=None, bounds=(0, None), label="The selected node")

    folding: Folding
    """What the user opened and closed."""

    def ancestors(self, node: int) -> Sequence[Hashable]:
        raise NotImplementedError

    def wanted_open(self) -> Sequence[Hashable]:
        """What must be open for the selection to show."""
        return [] if self.node is None else self.ancestors(self.node)

    def selectable(self, part: int | str) -> int | None:
        """The node that a click on a part of the graph selects."""
        return None if isinstance(part, str) else int(part)

    def shown_folding(self) -> Folding:
        folding = self.folding.revealing(self.wanted_open())
        if self.enlarged is None:
            return folding
        return replace(folding, columns=folding.columns + 2, levels=folding.levels + 3)

    @action
    def select(self, part: int | str) -> None:
        if (node := self.selectable(part)) is not None:
            # What stepping revealed stays open, so that the click moves nothing.
            self.folding = self.folding.revealing(self.wanted_open())
            self.set("node", node)

    @action
    def fold(self, part: int | str, is_open: bool) -> None:
        self.folding = self.folding.revealing(self.wanted_open()).toggled(part, is_open)
        if is_open and part in self.wanted_open():
            self.set("node", self.selectable(part))
