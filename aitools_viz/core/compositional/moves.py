"""The neighbours of a structure: what taking one edge out, or putting one in, does to it and to its scores."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from scipy.special import chdtrc

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import (
    Graph,
    Neighbours,
    cliques,
    common_neighbours,
    graph_of,
    missing_edges,
    reachable,
)
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.marginals import Marginals, NeedsTableError
from aitools_viz.core.compositional.scores import Scores, as_float, check_defined, deviance, score
from aitools_viz.core.compositional.structure import (
    Set,
    Sets,
    format_independence,
    format_structure,
    nontrivial,
    trivial,
    without,
)

RULES = ("chordal", "published")


@dataclass(frozen=True)
class Move:
    """Splitting the set `members` by the independence of `pair` given the rest of it, or with `adds` the reverse."""

    pair: Set
    members: Set
    cost: float
    """The local cost: the pair's conditional mutual information, in bits."""
    change: float
    """The true change in KL. It is the cost under the chordal rule, and minus the cost of an added edge."""
    scores: Scores
    """Those of the resulting model."""
    statistic: float
    """G² of the likelihood-ratio test of the independence."""
    test_df: int
    p_value: float
    dropped: Sets = ()
    """The sets that the published rule drops as trivial."""
    adds: bool = False
    parent: int = 0
    """Which model of the previous step's beam the move starts from."""
    skipped: str = ""
    """Why the search passed over this move, although it ranked high enough."""
    is_exchange: bool = False
    """Whether several edges changed at once, of which `pair` is the chief one. Only `change` is then of them all."""

    @property
    def given(self) -> Set:
        return without(self.members, *self.pair)

    def independence(self, names: Sequence[Hashable]) -> str:
        return format_independence(self.pair[:1], self.pair[1:], self.given, names)


@dataclass(frozen=True)
class Obstacle:
    """Why an edge may not go. `cycle` lists, in order, the variables of a chordless cycle that it would leave."""

    reason: str
    cycle: Set = ()


def independence_test(cells: Cells, pair: Set, given: Set) -> tuple[float, float, int, float]:
    """The cost, G², its degrees of freedom and its p-value."""
    a, b = pair
    cost = cells.information(a, b, given)
    statistic, test_df = deviance(cells, cost), cells.link_parameters(a, b, given)
    return cost, statistic, test_df, float(chdtrc(min(as_float(test_df), 1e300), statistic)) if test_df else 1.0


def edge_move(cells: Cells, graph: Neighbours, before: Scores, pair: Set, parent: int = 0) -> Move:
    """Take an edge out of a chordal graph, or put it in, where the graph stays chordal."""
    a, b = pair
    shared = graph[a] & graph[b]
    given, members = tuple(sorted(shared)), tuple(sorted({a, b, *shared}))
    cost, statistic, test_df, p_value = independence_test(cells, pair, given)
    stored = cells.size(members) - 1
    for kept, other in (a, b), (b, a):
        if common_neighbours(graph, (kept, *given)) <= {other}:
            stored -= cells.size((kept, *given)) - 1
    adds = b not in graph[a]
    sign = 1 if adds else -1
    after = Scores.of(
        cells, before.kl - sign * cost, before.df + sign * stored, before.free_parameters + sign * test_df
    )
    return Move(pair, members, cost, -sign * cost, after, statistic, test_df, p_value, adds=adds, parent=parent)


def exchange_move(cells: Cells, before: Scores, pair: Set, sets: Sets) -> Move:
    """The move to another structure, which came about for the sake of this pair."""
    after, (cost, statistic, test_df, p_value) = score(cells, sets), independence_test(cells, pair, ())
    return Move(pair, pair, cost, after.kl - before.kl, after, statistic, test_df, p_value, adds=True, is_exchange=True)


def toggle(graph: Graph, pair: Set) -> None:
    """The ends get new sets of neighbours, so a copy of the graph can share all its sets."""
    a, b = pair
    graph[a], graph[b] = graph[a] ^ {b}, graph[b] ^ {a}


def _halved(sets: Sets, members: Set, pair: Set) -> Sets:
    index = sets.index(members)
    return (*sets[:index], without(members, pair[1]), without(members, pair[0]), *sets[index + 1 :])


def candidates(cells: Cells, sets: Sets, rule: str, required: Sets = (), parent: int = 0) -> list[Move]:
    """Every split that the rule allows, by set and then by pair. The chordal rule needs a decomposable structure."""
    before, graph = score(cells, sets), graph_of(sets, len(cells.schema))
    found = []
    for members in sets:
        for pair in combinations(members, 2):
            if rule == "chordal":
                if len(graph[pair[0]] & graph[pair[1]]) == len(members) - 2 and pair not in required:
                    found.append(edge_move(cells, graph, before, pair, parent))
                continue
            halved = _halved(sets, members, pair)
            kept = nontrivial(halved)
            if all(any(a in other and b in other for other in kept) for a, b in required):
                cost, statistic, test_df, p_value = independence_test(cells, pair, without(members, *pair))
                after, dropped = score(cells, kept), tuple(halved[index] for index in trivial(halved))
                change = after.kl - before.kl
                found.append(
                    Move(pair, members, cost, change, after, statistic, test_df, p_value, dropped, parent=parent)
                )
    return found


def joins(cells: Cells, sets: Sets, constraints: Constraints, pairs: Iterable[Set]) -> list[Move]:
    """The moves that put one of these edges in, where a decomposable structure stays so."""
    before, graph = score(cells, sets), graph_of(sets, len(cells.schema))
    found = []
    for a, b in pairs:
        shared = graph[a] & graph[b]
        # The common neighbours must separate the pair, or the new edge would close a cycle without a chord.
        if b not in reachable(graph, [a], set(cells.everything) - shared) and constraints.allows(
            tuple(sorted({a, b, *shared}))
        ):
            found.append(edge_move(cells, graph, before, (a, b)))
    return found


def apply_move(cells: Cells, sets: Sets, move: Move, rule: str) -> Sets:
    """The structure after a move. Raises if the published rule leaves a composition that is undefined."""
    if rule == "published":
        after = nontrivial(_halved(sets, move.members, move.pair))
        check_defined(cells, after)
        return after
    graph = graph_of(sets, len(cells.schema))
    toggle(graph, move.pair)
    return cliques(graph)


def obstacle(
    cells: Cells | Marginals, sets: Sets, pair: Set, rule: str, constraints: Constraints, names: list | None = None
) -> Obstacle | None:
    """Why the edge between a pair of variables may not go, or None if it may. `names` replace the columns' own."""
    (a, b), names = sorted(pair), names or cells.schema.names
    edge, graph = f"{names[a]}–{names[b]}", graph_of(sets, len(names))
    if b not in graph[a]:
        return Obstacle(f"There is no edge {edge}: no set holds both.")
    if (a, b) in constraints.required:
        return Obstacle(f"The edge {edge} is required.")
    if rule == "chordal":
        if not (gaps := missing_edges(graph, graph[a] & graph[b])):
            return None
        cycle = (a, gaps[0][0], b, gaps[0][1])
        holders = [members for members in sets if a in members and b in members]
        return Obstacle(
            f"The edge {edge} lies in {len(holders)} sets, {format_structure(holders, names)}. Without it the cycle "
            f"{'–'.join(str(names[j]) for j in (*cycle, a))} has no chord, so the model would not be decomposable.",
            cycle,
        )
    if isinstance(cells, Marginals):
        raise NeedsTableError("Trying another split")
    reason = f"Without the edge {edge}, a set that holds a required edge would be dropped as trivial."
    for move in candidates(cells, sets, rule, constraints.required):
        if move.pair == (a, b):
            try:
                apply_move(cells, sets, move, rule)
                return None
            except ValueError as error:
                reason = str(error)
    return Obstacle(reason)
