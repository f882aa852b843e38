"""What the user asks of a structure: edges that it must have, edges that it may not have, and a largest set."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from pandas.api import types

from aitools_viz.core.checks import whole_number
from aitools_viz.core.compositional.chordal import Graph, cliques, graph_of, reachable, triangulate
from aitools_viz.core.compositional.structure import Set, Sets, format_structure, locate

_MOST_TRIES = 2**14
"""Enough for every order of 14 variables."""
_MOST_LINKED = 30
"""With more, trying orders would only delay the refusal."""


@dataclass(frozen=True)
class Constraints:
    """An edge is a sorted pair of positions."""

    required: Sets = ()
    forbidden: Sets = ()
    max_set_size: int | None = None
    held: Sets = ()
    """Pairs whose arrow a search of networks neither adds nor removes. An edge can outlast its arrow."""

    @classmethod
    def read(cls, names: Sequence[Hashable], required: Any, forbidden: Any, max_set_size: Any) -> "Constraints":
        """Check and encode the user's options."""
        if max_set_size is not None:
            whole_number("max_set_size", max_set_size)
        needed, banned = _edges("required", required, names), _edges("forbidden", forbidden, names)
        if both := sorted(set(needed) & set(banned)):
            raise ValueError(f"{format_structure(both, names)} cannot be both required and forbidden. Choose one.")
        return cls(needed, banned, None if max_set_size is None else int(max_set_size))

    @cached_property
    def banned(self) -> frozenset[Set]:
        return frozenset(self.forbidden)

    def is_too_large(self, members: Set) -> bool:
        return self.max_set_size is not None and len(members) > self.max_set_size

    def allows(self, members: Set) -> bool:
        """Whether these variables may share a set."""
        return not self.is_too_large(members) and (not self.banned or self.banned.isdisjoint(combinations(members, 2)))

    def required_masks(self, size: int) -> np.ndarray:
        """For each variable, a bit for each neighbour that it must have."""
        return np.array([sum(1 << other for other in row) for row in graph_of(self.required, size)], np.int64)

    def smallest(self, size: int) -> Sets:
        """A small decomposable structure that meets the constraints: the required edges, with chords if need be."""
        graph = graph_of(self.required, size)
        sets = cliques(triangulate(graph, self.banned))
        return sets if all(map(self.allows, sets)) else cliques(graph_of(self._eliminated(graph), size))

    def _eliminated(self, graph: Graph) -> Sets:
        """Where the fewest chords break a constraint, try the other orders of taking the variables out one by one.

        Each forms a set with those left that it is joined to, directly or through those that have gone.
        """
        linked, seen = {variable for variable, row in enumerate(graph) if row}, set[frozenset[int]]()
        waiting: list[tuple[frozenset[int], Sets]] = [(frozenset(), ())]
        while waiting and len(seen) < _MOST_TRIES and len(linked) <= _MOST_LINKED:
            gone, sets = waiting.pop()
            if gone == linked:
                return sets
            for variable in sorted(linked - gone):
                if (following := gone | {variable}) not in seen:
                    around = set().union(*(graph[j] for j in reachable(graph, [variable], set(gone))))
                    if self.allows(members := tuple(sorted({variable} | around - gone))):
                        seen.add(following)
                        waiting.append((following, (*sets, members)))
        raise unsatisfiable()


def unsatisfiable() -> ValueError:
    return ValueError(
        "Found no decomposable model that has the required edges, lacks the forbidden ones and keeps to the largest "
        "set (max_set_size). An edge needs sets of 2, and a cycle needs chords and sets of 3. Relax a constraint."
    )


def _edges(option: str, pairs: Any, names: Sequence[Hashable]) -> Sets:
    listed = [] if pairs is None else list(pairs) if types.is_list_like(pairs) else [pairs]
    for pair in listed:
        if not types.is_list_like(pair) or len(pair) != 2:
            raise ValueError(f"{option} takes a list of pairs of names, such as [('A', 'B')], and {pair!r} is no pair.")
    return tuple(sorted({tuple(sorted(locate(pair, names))) for pair in listed}))
