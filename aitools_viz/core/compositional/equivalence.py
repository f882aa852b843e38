"""A generating sequence as a class of equivalent Bayesian networks: the arrows that all share, and the free edges."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from operator import or_

from aitools_viz.core.compositional.structure import Set, Sets


class Pattern:
    """`parents` are each variable's, in one network of the class, with every parent before its children.

    The arrows that cannot be turned are found as in Chickering (1995). The free edges form chordal groups, whose
    variables all have the same fixed parents.

    >>> Pattern({2: (), 0: (), 1: (0, 2), 3: (1,)}).sets, Pattern({2: (), 1: (2,), 0: (1,)}).sets
    (((0,), (2,), (0, 1, 2), (1, 3)), ((0, 1), (1, 2)))
    """

    def __init__(self, parents: Mapping[int, Set]) -> None:
        self.parents, place = parents, {j: index for index, j in enumerate(parents)}
        self.fixed: dict[int, Set] = {}
        self.free: dict[int, set[int]] = {j: set() for j in parents}
        for child, own in parents.items():
            self.fixed[child] = ()
            if own:
                last, members = max(own, key=place.__getitem__), set(own)
                is_forced = not members.issuperset(self.fixed[last]) or len(members.difference(parents[last])) > 1
                self.fixed[child] = tuple(sorted(own)) if is_forced else self.fixed[last]
            for parent in own:
                if parent not in self.fixed[child]:
                    self.free[parent].add(child)
                    self.free[child].add(parent)

    def parent_sets(self, child: int) -> Iterator[Set]:
        """Those that it has in some network of the class: its fixed parents, and any clique of its free neighbours."""
        waiting = [(self.fixed[child], self.free[child])]
        while waiting:
            chosen, open_to = waiting.pop()
            yield tuple(sorted(chosen))
            waiting += [((*chosen, j), {k for k in open_to & self.free[j] if k > j}) for j in sorted(open_to)]

    def below(self, child: int, parents: Set) -> int:
        """A bit for itself and for each variable that descends from it in every network where it has these parents."""
        found, seen, waiting = 0, {child, *parents}, [child]
        while waiting:
            found |= self._downstream[j := waiting.pop()]
            waiting += (new := self.free[j] - seen)
            seen |= new
        return found

    def toggled(self, child: int, parents: Set, others: Iterable[int]) -> "Pattern":
        """From a network in which `child` has these `parents`, with its arrows from `others` put in or taken out."""
        changed = dict(self.parents)
        changed.update(self._oriented([*(j for j in parents if j in self.free[child]), child]))
        changed[child] = tuple(sorted(set(parents).symmetric_difference(others)))
        return Pattern({j: changed[j] for j in parents_first(changed)})

    @cached_property
    def sets(self) -> Sets:
        """A generating sequence that depends only on the class. A decomposable class gets its cliques."""
        found: list[Set] = []
        for group in self._groups:
            for place, (child, own) in enumerate(group.items()):
                if place and own == found[-1]:
                    found.pop()
                found.append(tuple(sorted((*own, child))))
        return tuple(found)

    @cached_property
    def _groups(self) -> list[dict[int, Set]]:
        """Each free group with its variables' parents, after the groups that it depends on."""
        groups: dict[int, dict[int, Set]] = {}
        first_of: dict[int, int] = {}
        for j in sorted(self.parents):
            if j not in first_of:
                groups[j] = self._oriented([j])
                first_of.update(dict.fromkeys(groups[j], j))
        return [groups[j] for j in parents_first({j: [first_of[k] for k in self.fixed[j]] for j in groups})]

    @cached_property
    def _downstream(self) -> dict[int, int]:
        """A bit for each variable itself, and for all that its fixed arrows lead to, along arrows and free edges."""
        masks = {j: 1 << j for j in self.parents}
        for group in reversed(self._groups):
            reach = reduce(or_, map(masks.__getitem__, group))
            for parent in self.fixed[next(iter(group))]:
                masks[parent] |= reach
        return masks

    def _oriented(self, first: list[int]) -> dict[int, Set]:
        """The parents in one free group, by a maximum cardinality search that begins with the clique `first`."""
        if not self.free[first[0]]:
            return {first[0]: self.fixed[first[0]]}
        placed: dict[int, Set] = {}
        votes = {first[0]: 0}
        while votes:
            j = first[len(placed)] if len(placed) < len(first) else min(votes, key=lambda k: (-votes[k], k))
            del votes[j]
            placed[j] = tuple(sorted((*self.fixed[j], *self.free[j].intersection(placed))))
            for other in self.free[j].difference(placed):
                votes[other] = votes.get(other, 0) + 1
        return placed


def parents_first(parents: Mapping[int, Sequence[int]]) -> list[int]:
    """In the order given, except that each waits for its parents. They must form no cycle."""
    placed: dict[int, None] = {}
    waiting = list(reversed(list(parents)))
    while waiting:
        for j in parents[waiting[-1]]:
            if j not in placed:
                waiting.append(j)
                break
        else:
            placed[waiting.pop()] = None
    return list(placed)
