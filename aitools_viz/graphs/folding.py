"""Which nodes of a large rooted graph are open. Only the visible part is ever looked at."""

import heapq
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeVar

Id = TypeVar("Id", bound=Hashable)


@dataclass(frozen=True)
class Folding:
    """The nodes that the user opened or closed, and how many more columns and levels open by themselves."""

    opened: frozenset[Hashable] = frozenset()
    closed: frozenset[Hashable] = frozenset()
    columns: int = 8
    levels: int = 5

    def revealing(self, nodes: Iterable[Hashable]) -> "Folding":
        """With these nodes open, whatever the user closed."""
        wanted = frozenset(nodes)
        return replace(self, opened=self.opened | wanted, closed=self.closed - wanted)

    def open_nodes(self, root: Id, children: Callable[[Id], Sequence[Id]], weight: Callable[[Id], float]) -> list[Id]:
        """The nodes whose children show, parents first: the heaviest that fit, and those that the user opened.

        What opens by itself does not depend on the user's choices, so a click changes nothing elsewhere.
        """
        wanted = (self._heaviest(root, children, weight) | self.opened) - self.closed
        reached, seen, result = [root], {root}, []
        for node in reached:
            if node in wanted and (below := children(node)):
                result.append(node)
                reached.extend(child for child in dict.fromkeys(below) if child not in seen)
                seen.update(below)
        return result

    def _heaviest(self, root: Id, children: Callable[[Id], Sequence[Id]], weight: Callable[[Id], float]) -> set[Id]:
        order = count()
        waiting = [(0.0, next(order), 1, root)]
        chosen: set[Id] = set()
        columns = 1
        while waiting:
            _, _, level, node = heapq.heappop(waiting)
            below = () if node in chosen else children(node)
            fits = level < self.levels and columns + len(below) - 1 <= self.columns
            if below and (fits or node == root):
                chosen.add(node)
                columns += len(below) - 1
                for child in below:
                    heapq.heappush(waiting, (-weight(child), next(order), level + 1, child))
        return chosen
