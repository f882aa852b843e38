"""Structures: sequences of sets of variables. A set is a sorted tuple of column positions."""

import heapq
import json
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from pandas.api import types

from aitools_viz.core.wording import listing

Set = tuple[int, ...]
Sets = tuple[Set, ...]

_NAME = r'"(?:[^"\\]|\\.)*"|[^\s(),"](?:[^(),"]*[^\s(),"])?'
_SET = re.compile(rf"[\s·▷]*\(\s*((?:{_NAME})(?:\s*,\s*(?:{_NAME}))*)\s*\)\s*")


def format_names(variables: Iterable[int], names: Sequence[Hashable]) -> str:
    """Names between commas. One that holds a comma, a bracket or a quote goes in double quotes."""
    texts = (str(names[variable]) for variable in variables)
    return ",".join(t if '"' not in t and re.fullmatch(_NAME, t) else json.dumps(t, ensure_ascii=False) for t in texts)


def format_structure(sets: Iterable[Set], names: Sequence[Hashable]) -> str:
    """The paper's notation.

    >>> format_structure([(0, 1), (1, 2)], ["A", "B", "mass (g)"])
    '(A,B)(B,"mass (g)")'
    """
    return "".join(f"({format_names(members, names)})" for members in sets)


def format_independence(left: Set, right: Set, given: Set, names: Sequence[Hashable]) -> str:
    """An independence as A ⊥ B | C,D."""
    statement = f"{format_names(left, names)} ⊥ {format_names(right, names)}"
    return f"{statement} | {format_names(given, names)}" if given else statement


def parse_structure(structure: Any, names: Sequence[Hashable]) -> Sets:
    """Positions in the order given, from the paper's notation or from lists of names.

    >>> parse_structure("(B, A)(C)", ["A", "B", "C"]), parse_structure([["A"], ["C"]], ["A", "B", "C"])
    (((1, 0), (2,)), ((0,), (2,)))
    """
    if isinstance(structure, str):
        by_text = {str(name): name for name in names}
        structure = [[by_text.get(text, text) for text in members] for members in _read_notation(structure)]
    groups = list(structure) if types.is_list_like(structure, allow_sets=False) else []
    if not groups or not all(types.is_list_like(group) for group in groups):
        raise ValueError(f"Write a structure as [['A', 'B'], ['B', 'C']] or as '(A,B)(B,C)', not as {structure!r}.")
    sets = tuple(locate(group, names) for group in groups)
    if not all(sets):
        raise ValueError(f"Set {sets.index(()) + 1} of the structure is empty. Leave it out.")
    return sets


def locate(group: Any, names: Sequence[Hashable]) -> Set:
    """The positions of one name, or of several different names."""
    is_one = not types.is_list_like(group) or (isinstance(group, tuple) and group in names)
    members = [group] if is_one else list(group)
    for member in members:
        if not types.is_hashable(member) or member not in names:
            raise ValueError(f"There is no variable {member!r}. The variables are {listing(names)}.")
    positions = tuple(names.index(member) for member in members)
    if len(set(positions)) < len(positions):
        raise ValueError(f"A variable occurs twice among {listing(members)}. Name each once.")
    return tuple(sorted(positions)) if isinstance(group, set | frozenset) else positions


def locate_disjoint(left: Any, right: Any, given: Any, names: Sequence[Hashable]) -> tuple[Set, Set, Set]:
    """The three groups of an independence statement."""
    first, second, third = (locate(group, names) for group in (left, right, given))
    if not first or not second or len({*first, *second, *third}) < len(first + second + third):
        raise ValueError(
            f"The groups {left!r}, {right!r} and {given!r} must share no variable, and only the last may be empty."
        )
    return first, second, third


def _read_notation(text: str) -> list[list[str]]:
    sets, at = [], 0
    while at < len(text):
        if not (match := _SET.match(text, at)):
            raise ValueError(
                f"Cannot read the structure from character {at + 1} on: {text[at : at + 30]!r}. Write it as "
                "(A,B)(B,C), with double quotes around a name that holds a comma or a bracket."
            )
        sets.append([json.loads(name) if name[0] == '"' else name for name in re.findall(_NAME, match[1])])
        at = match.end()
    return sets


def without(members: Set, *dropped: int) -> Set:
    return tuple(variable for variable in members if variable not in dropped)


def separators(sets: Iterable[Set]) -> list[Set]:
    """What each set shares with the union of those before it."""
    seen: set[int] = set()
    shared = []
    for members in sets:
        shared.append(tuple(variable for variable in members if variable in seen))
        seen.update(members)
    return shared


def trivial(sets: Sets) -> list[int]:
    """The indices of the sets that lie within the union of those before them, and so change nothing."""
    return [index for index, shared in enumerate(separators(sets)) if shared == sets[index]]


def nontrivial(sets: Sets) -> Sets:
    return tuple(members for members, shared in zip(sets, separators(sets), strict=True) if shared != members)


def parents(sets: Sets) -> list[int | None]:
    """For each set the first earlier one that holds its separator: −1 if that is empty, and None if none does."""
    holders: dict[int, set[int]] = defaultdict(set)
    found: list[int | None] = []
    for index, members in enumerate(sets):
        earlier = [holders[variable] for variable in members if holders[variable]]
        found.append(min(set.intersection(*earlier), default=None) if earlier else -1)
        for variable in members:
            holders[variable].add(index)
    return found


def has_rip(sets: Sets) -> bool:
    """The running intersection property of Definition 3.

    >>> has_rip(((0, 1), (1, 2), (2, 3))), has_rip(((0, 1), (2, 3), (1, 2)))
    (True, False)
    """
    return None not in parents(sets)


def rip_violation(sets: Sets) -> tuple[int, Set] | None:
    """The index of the first set whose separator lies in no single earlier set, and that separator."""
    above = parents(sets)
    return (index := above.index(None), separators(sets)[index]) if None in above else None


def families(sets: Sets) -> dict[int, Set]:
    """The Bayesian network that a sequence is: each variable's parents, in the order in which the variables come.

    >>> families(((0, 1), (1, 2), (0, 2)))
    {0: (), 1: (0,), 2: (1,)}
    """
    found: dict[int, Set] = {}
    for members, shared in zip(sets, separators(sets), strict=True):
        new = without(members, *shared)
        found |= {variable: shared + new[:place] for place, variable in enumerate(new)}
    return found


def links(sets: Sets) -> set[Set]:
    """The pairs that an arrow of that network joins, each in ascending order."""
    return {(min(child, j), max(child, j)) for child, own in families(sets).items() for j in own}


def rip_order(sets: Iterable[Set]) -> Sets:
    """An order that has the running intersection property if any has, and that ignores the order given.

    This is Prim's algorithm: the next set is the one that shares most with a set already placed.

    >>> rip_order([(2, 3), (0, 3), (1, 2)])
    ((0, 3), (2, 3), (1, 2))
    """
    waiting = dict.fromkeys(sets, 0)
    holders: dict[int, set[Set]] = defaultdict(set)
    for members in waiting:
        for variable in members:
            holders[variable].add(members)
    queue = sorted((0, members) for members in waiting)
    order = []
    while waiting:
        members = heapq.heappop(queue)[1]
        if waiting.pop(members, None) is None:
            continue
        order.append(members)
        overlaps: dict[Set, int] = defaultdict(int)
        for variable in members:
            holders[variable].remove(members)
            for other in holders[variable]:
                overlaps[other] += 1
        for other, overlap in overlaps.items():
            if overlap > waiting[other]:
                waiting[other] = overlap
                heapq.heappush(queue, (-overlap, other))
    return tuple(order)


def independences(sets: Sets) -> list[tuple[Set, Set, Set]]:
    """What each composition introduces: its new variables ⊥ the other earlier ones | its separator."""
    seen: set[int] = set()
    found = []
    for members, shared in zip(sets, separators(sets), strict=True):
        if (new := without(members, *shared)) and (others := tuple(sorted(seen.difference(shared)))):
            found.append((new, others, shared))
        seen.update(members)
    return found


def ancestral(sets: Sets, variables: Iterable[int]) -> list[int]:
    """The indices of the sets that the marginal on `variables` depends on."""
    needed, kept = set(variables), []
    for index, shared in reversed(list(enumerate(separators(sets)))):
        if needed.intersection(without(sets[index], *shared)):
            kept.append(index)
            needed.update(sets[index])
    return kept[::-1]


def subsets(size: int) -> list[Set]:
    """Every set of `size` variables, at the index that has a bit for each member."""
    found: list[Set] = [()]
    for variable in range(size):
        found += [(*members, variable) for members in found]
    return found
