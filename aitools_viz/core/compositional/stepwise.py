"""A search for wide tables: from a sparse model, add or remove the edge that lowers the criterion most."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import count, islice
from typing import Any

from aitools_viz.core.checks import choice, flag
from aitools_viz.core.compositional import arrows
from aitools_viz.core.compositional.cells import Bins
from aitools_viz.core.compositional.chordal import cliques
from aitools_viz.core.compositional.climbing import BEST_KEPT, MOST_VARIABLES, Climber
from aitools_viz.core.compositional.completion import scored_cells
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.equivalence import Pattern
from aitools_viz.core.compositional.estimation import PSEUDO_COUNT, check_pseudo_count
from aitools_viz.core.compositional.exchanges import find_exchange
from aitools_viz.core.compositional.moves import Move, edge_move, exchange_move
from aitools_viz.core.compositional.scores import score
from aitools_viz.core.compositional.search import Search, SearchState, Step, Visit
from aitools_viz.core.compositional.structure import Sets, families
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.reporting import track


def stepwise_search(
    table: Any,
    criterion: str = "bic",
    start: str = "auto",
    *,
    decomposable: bool = True,
    required: Any = None,
    forbidden: Any = None,
    max_set_size: int | None = None,
    counts: Hashable | None = None,
    bins: Bins = None,
    missing: str = "observed",
    categorical: Iterable[Hashable] | None = None,
    pseudo_count: float = PSEUDO_COUNT,
) -> Search:
    """Add and remove edges, staying decomposable, until no single change lowers "bic" or "aic".

    Where it is stuck, it tries to exchange a weak link for one that the model misses, and goes on if that pays.
    With `decomposable=False` it does the same with the arrows of a Bayesian network.

    `start` is "chow-liu", the tree of greatest mutual information, or "independence". By default it is the tree, and
    for a network no edges. Each step keeps its five best candidates. The other options are those of `greedy_search`.

    >>> import aitools_viz as av
    >>> search = av.stepwise_search(av.load_dataset("reinis"), start="independence")
    >>> search.table.loc[1, ["move", "set"]].tolist()
    ['add', '(B,C)']
    >>> print(av.stepwise_search(av.load_dataset("asia"), decomposable=False).best)
    (A)(B,S)(L,S)(T)(E,L,T)(B,D,E)(E,X)
    """
    choice("criterion", criterion, ("bic", "aic"))
    choice("start", start, ("auto", "chow-liu", "independence"))
    decomposable, pseudo_count = flag("decomposable", decomposable), check_pseudo_count(pseudo_count)
    cells = scored_cells(table, counts=counts, bins=bins, missing=missing, categorical=categorical)
    if len(cells.schema) > (most := MOST_VARIABLES if decomposable else arrows.MOST_VARIABLES):
        raise TooLargeError(
            f"The stepwise search{' of networks' * (not decomposable)} takes at most {most:,} variables, and this "
            f"table has {len(cells.schema):,}. Choose fewer columns."
        )
    constraints = Constraints.read(cells.schema.names, required, forbidden, max_set_size)
    start = start if start != "auto" else "chow-liu" if decomposable else "independence"
    climber = Climber(cells, criterion, constraints, start)
    sets = cliques(climber.graph)
    first = Step((Visit(sets, score(cells, sets)),))
    rule = "chordal" if decomposable else "network"
    return Search(
        climbed(SearchState(cells, "stepwise", criterion, constraints, pseudo_count, (first,), rule), climber)
    )


def climbed(state: SearchState, climber: Climber | None = None) -> SearchState:
    """The search with all its steps from its last row on, whose sets are written out. A climber may stand there."""
    return _climbed_by_arrows(state) if state.rule == "network" else _climbed_by_edges(state, climber)


def _climbed_by_edges(state: SearchState, climber: Climber | None) -> SearchState:
    cells, criterion, steps, scores = state.cells, state.decider, list(state.steps), state.steps[-1].beam[0].scores
    climber = climber or Climber(cells, criterion, state.constraints, steps[-1].beam[0].sets)
    marginal = cache(cells.marginal)
    for _ in track(count(), "Adding and removing edges"):
        if pairs := climber.best_pairs():
            sets: Sets = ()
            graph = climber.graph
            near = {j: graph[j] for a, b in pairs for j in (a, b, *graph[a] & graph[b])}
            move_of = partial(edge_move, cells, near, scores)
            moves: Sequence[Move] = _Candidates(move := move_of(pairs[0]), partial(map, move_of, pairs[1:]))
            climber.change(pairs[0])
        elif exchange := find_exchange(cells, criterion, state.constraints, climber, marginal):
            pair, climber = exchange
            sets = cliques(climber.graph)
            moves = (move := exchange_move(cells, scores, pair, sets),)
        else:
            break
        scores = move.scores
        steps.append(Step((Visit(sets, scores, move),), moves))
    reason = f"No edge can be added or removed so that {criterion.upper()} falls."
    return replace(state, steps=tuple(steps), stop_reason=reason, examined=climber.examined)


def _climbed_by_arrows(state: SearchState) -> SearchState:
    steps, last = list(state.steps), state.steps[-1].beam[0]
    climber = arrows.ArrowClimber(state.cells, state.decider, state.constraints, last.sets)
    pattern, scores = Pattern(families(last.sets)), last.scores
    for _ in track(count(), "Adding and removing arrows"):
        if (found := climber.best(pattern, scores) or climber.exchange(pattern, scores)) is None:
            break
        candidates = _Candidates(found.move, partial(climber.runners_up, pattern, scores, tuple(climber.too_large)))
        pattern, scores = found.pattern, found.move.scores
        steps.append(Step((Visit(found.sets, scores, found.move),), candidates))
    reason = f"No arrow can be added or removed so that {state.decider.upper()} falls"
    reason += " and the model stays small enough to answer." if climber.too_large else "."
    return replace(state, steps=tuple(steps), stop_reason=reason, examined=climber.examined)


class _Candidates(Sequence[Move]):
    """The move taken, and the next best. Those are worked out only when they are asked for."""

    def __init__(self, taken: Move, improving: Callable[[], Iterable[Move]]) -> None:
        self._taken, self._improving = taken, improving

    @cached_property
    def _moves(self) -> tuple[Move, ...]:
        key = self._taken.pair, self._taken.members
        others = (move for move in self._improving() if (move.pair, move.members) != key)
        return (self._taken, *islice(others, BEST_KEPT - 1))

    def __getitem__(self, index: Any) -> Any:
        return self._taken if index == 0 else self._moves[index]

    def __len__(self) -> int:
        return len(self._moves)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._moves == tuple(other)

    def __reduce__(self) -> tuple[Any, ...]:
        # What works them out holds the table, which a pickle must not.
        return tuple, (self._moves,)
