"""A structure as a graph, which joins the variables that share a set. Decomposable structures are chordal graphs."""

from collections import deque
from collections.abc import Collection, Iterable
from itertools import combinations

from aitools_viz.core.compositional.structure import Set, Sets, ancestral, has_rip, nontrivial, rip_order

Graph = list[set[int]]
"""Each variable's neighbours."""
Neighbours = Graph | dict[int, set[int]]
"""Those of all variables, or of the few that matter."""


def graph_of(sets: Iterable[Set], size: int) -> Graph:
    graph: Graph = [set() for _ in range(size)]
    for members in sets:
        for variable in members:
            graph[variable].update(members)
            graph[variable].remove(variable)
    return graph


def edges(sets: Iterable[Set]) -> set[Set]:
    return {pair for members in sets for pair in combinations(members, 2)}


def common_neighbours(graph: Neighbours, members: Collection[int]) -> set[int]:
    return set.intersection(*sorted((graph[variable] for variable in members), key=len))


def missing_edges(graph: Graph, members: Iterable[int]) -> list[tuple[int, int]]:
    return [(a, b) for a, b in combinations(sorted(members), 2) if b not in graph[a]]


def reachable(graph: Graph, starts: Iterable[int], within: set[int]) -> set[int]:
    """The variables that paths inside `within` lead to, and `starts` themselves."""
    found = set(starts)
    queue = deque(found)
    while queue:
        new = (graph[queue.popleft()] & within) - found
        found |= new
        queue.extend(new)
    return found


def cliques(graph: Graph) -> Sets:
    """The maximal cliques of a chordal graph in generating order, by maximum cardinality search.

    >>> cliques(graph_of([(0, 1), (1, 2), (0, 2), (2, 3)], 5))
    ((0, 1, 2), (2, 3), (4,))
    """
    placed_neighbours = dict.fromkeys(range(len(graph)), 0)
    found: list[Set] = []
    while placed_neighbours:
        variable = max(placed_neighbours, key=placed_neighbours.__getitem__)
        earlier = graph[variable].difference(placed_neighbours)
        if found and len(earlier) == len(found[-1]):
            found.pop()
        found.append(tuple(sorted({variable, *earlier})))
        del placed_neighbours[variable]
        for neighbour in graph[variable] - earlier:
            placed_neighbours[neighbour] += 1
    return rip_order(found)


def triangulate(graph: Graph, avoid: Collection[Set] = ()) -> Graph:
    """A chordal graph that holds `graph`, by least fill-in. The edges in `avoid` are a last resort."""
    filled, left = [set(row) for row in graph], {variable: set(row) for variable, row in enumerate(graph)}

    def price(variable: int) -> tuple[int, int, int, int]:
        fill = missing_edges(filled, left[variable])
        return sum(edge in avoid for edge in fill), len(fill), len(left[variable]), variable

    prices = {variable: price(variable) for variable in left}
    while left:
        variable = min(prices.values())[-1]
        del prices[variable]
        neighbours = left.pop(variable)
        stale = set(neighbours)
        for a, b in missing_edges(filled, neighbours):
            for one, other in (a, b), (b, a):
                filled[one].add(other)
                left[one].add(other)
            stale |= left[a] & left[b]
        for neighbour in neighbours:
            left[neighbour].remove(variable)
        prices.update({other: price(other) for other in stale - {variable}})
    return filled


def decomposable_cover(sets: Sets, size: int) -> Sets:
    """A decomposable structure that can hold the same distribution: each nontrivial set lies within one of its."""
    kept = nontrivial(sets)
    return kept if has_rip(kept) else cliques(triangulate(graph_of(kept, size)))


def implies(sets: Sets, size: int, left: Set, right: Set, given: Set) -> bool:
    """Whether left ⊥ right | given in every model of this structure: separation in the moral ancestral graph."""
    graph = graph_of([sets[index] for index in ancestral(sets, left + right + given)], size)
    return reachable(graph, left, set(range(size)).difference(given)).isdisjoint(right)
