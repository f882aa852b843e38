"""Algorithms 1 and 2: start from the full model, and introduce one conditional independence at a time."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations, count
from typing import Any

from aitools_viz.core.checks import choice, whole_number
from aitools_viz.core.compositional.cells import Bins, Cells, tabulate
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.distribution import UndefinedCompositionError
from aitools_viz.core.compositional.estimation import PSEUDO_COUNT, check_pseudo_count
from aitools_viz.core.compositional.factors import TooLargeError
from aitools_viz.core.compositional.moves import RULES, Move, apply_move, candidates
from aitools_viz.core.compositional.scores import TIE, deviance, score
from aitools_viz.core.compositional.search import Search, SearchState, Step, Visit
from aitools_viz.core.compositional.structure import Sets, has_rip
from aitools_viz.core.reporting import track

MOST_VARIABLES = {"chordal": 40, "published": 16}
_MOST_CANDIDATES = 5_000_000


class GreedySearch(Search):
    """A greedy search, which can be advanced one step at a time.

    >>> import aitools_viz as av
    >>> search = av.greedy_search(av.load_dataset("reinis"), run=False)
    >>> search.step(), len(search.table), len(search.candidates(1))
    (True, 2, 15)
    """

    def step(self) -> bool:
        """Add a row. Gives False, and sets `stop_reason`, if the search has ended instead."""
        if not self.stop_reason:
            self._advance(None)
        return not self.stop_reason

    def run(self) -> "GreedySearch":
        """Step to the end."""
        for _ in track(count(), "Searching"):
            if not self.step():
                break
        return self

    def _advance(self, chosen: Move | None) -> None:
        state = self._state
        moves = ranked_moves(state, len(state.steps) - 1)
        self._update(examined=state.examined + len(moves))
        previous = state.steps[-1].beam
        if chosen is None:
            beam = _choose(state, moves)
            if reason := _reason_to_stop(state, moves, beam):
                self._update(stop_reason=reason, rejected=tuple(moves))
                return
        else:
            sets = apply_move(state.cells, previous[chosen.parent].sets, chosen, state.rule)
            beam = [Visit(sets, chosen.scores, chosen)]
        self._update(steps=(*state.steps, Step(tuple(beam), tuple(moves))))


def greedy_search(
    table: Any,
    rule: str = "chordal",
    criterion: str = "kl",
    k: int = 1,
    *,
    required: Any = None,
    forbidden: Any = None,
    max_set_size: int | None = None,
    counts: Hashable | None = None,
    bins: Bins = None,
    missing: str = "level",
    categorical: Iterable[Hashable] | None = None,
    pseudo_count: float = PSEUDO_COUNT,
    run: bool = True,
) -> GreedySearch:
    """Split the full model step by step, keeping the `k` best models of each step.

    The "chordal" rule keeps every model decomposable; the "published" rule is the one behind the paper's tables.
    Under "kl" the search runs down to single variables, and under "bic" or "aic" it stops when that would rise.
    `required` and `forbidden` are lists of pairs of names. With `run=False` the search waits for `step()`.
    `counts`, `bins`, `missing`, `categorical` and `pseudo_count` are those of `CompositionalModel`.

    >>> import aitools_viz as av
    >>> search = av.greedy_search(av.load_dataset("reinis"), criterion="bic")
    >>> print(search.best)
    (A,C,E)(A,D,E)(B,C)(F)
    """
    choice("rule", rule, RULES)
    choice("criterion", criterion, ("kl", "bic", "aic"))
    k = whole_number("k", k)
    pseudo_count = check_pseudo_count(pseudo_count)
    cells = tabulate(table, counts=counts, bins=bins, missing=missing, categorical=categorical)
    _check_size(len(cells.schema), rule, k)
    constraints = Constraints.read(cells.schema.names, required, forbidden, max_set_size)
    sets = _largest_allowed(cells, constraints)
    first = Step((Visit(sets, score(cells, sets)),))
    search = GreedySearch(SearchState(cells, "greedy", criterion, constraints, pseudo_count, (first,), rule, k))
    return search.run() if run else search


def ranked_moves(state: SearchState, row: int) -> list[Move]:
    """The moves from every model in a row's beam, best first."""
    beam, cells = state.steps[row].beam, state.cells
    moves = [
        move
        for parent, visit in enumerate(beam)
        for move in candidates(cells, visit.sets, state.rule, state.constraints.required, parent)
    ]
    if state.criterion == "kl":
        return _ranked(moves, lambda move: beam[move.parent].scores.kl + move.cost, TIE)
    return _ranked(moves, lambda move: getattr(move.scores, state.criterion), deviance(cells, TIE))


def branch(search: GreedySearch, row: int, move: Move | None = None) -> GreedySearch:
    """A new, unfinished search with the rows up to `row`, and then one of `ranked_moves` if it is given."""
    steps = search._state.steps[: search._row(row) + 1]
    examined = sum(len(step.candidates) for step in steps)
    other = GreedySearch(replace(search._state, steps=steps, stop_reason="", rejected=(), examined=examined))
    if move is not None:
        other._advance(move)
    return other


def _ranked(moves: Sequence[Move], key: Callable[[Move], float], tie: float) -> list[Move]:
    """Sort by `key`. Moves within `tie` of the best that is left keep their order."""
    leader, places = -float("inf"), []
    for value, index in sorted((key(move), index) for index, move in enumerate(moves)):
        leader = value if value > leader + tie else leader
        places.append((leader, index))
    return [moves[index] for _, index in sorted(places)]


def _choose(state: SearchState, moves: list[Move]) -> list[Visit]:
    """The k best models that are defined and distinct. Notes in `moves` why any was passed over."""
    beam: dict[Any, Visit] = {}
    for index, move in enumerate(moves):
        if len(beam) == state.k:
            break
        try:
            sets = apply_move(state.cells, state.steps[-1].beam[move.parent].sets, move, state.rule)
        except (UndefinedCompositionError, TooLargeError) as error:
            moves[index] = replace(move, skipped=str(error))
            continue
        # Without the running intersection property, the order of the sets is part of the model.
        identity = frozenset(sets) if has_rip(sets) else sets
        if identity in beam:
            moves[index] = replace(move, skipped="A better-ranked move gives the same model.")
        else:
            beam[identity] = Visit(sets, move.scores, move)
    return list(beam.values())


def _reason_to_stop(state: SearchState, moves: list[Move], beam: list[Visit]) -> str:
    current = state.steps[-1].beam[0]
    if not moves:
        if all(len(members) == 1 for members in current.sets):
            return "Every set is a single variable, so there is nothing left to split."
        return "Every edge that is left is required, or is needed to keep those that are."
    if not beam:
        return f"Every split that is left gives an undefined composition. {moves[0].skipped}"
    if state.criterion != "kl":
        before, after = (getattr(visit.scores, state.criterion) for visit in (current, beam[0]))
        if after > before + deviance(state.cells, TIE):
            best = next(move for move in moves if not move.skipped).independence(state.cells.schema.names)
            return (
                f"The best next step, {best}, would raise {state.criterion.upper()} from {before:.2f} to {after:.2f}."
            )
    return ""


def _check_size(variables: int, rule: str, k: int) -> None:
    if variables > MOST_VARIABLES[rule]:
        raise TooLargeError(
            f"The greedy search takes at most {MOST_VARIABLES[rule]} variables under the {rule} rule, and this table "
            f"has {variables:,}. Use a stepwise search (stepwise_search, learn_compositional), or fewer columns."
        )
    pairs = max(1, variables * (variables - 1) // 2)
    if variables > 6 and k > (most := _MOST_CANDIDATES // pairs**2):
        raise TooLargeError(
            f"With {variables} variables k can be at most {most:,}. Lower it, or use learn_compositional."
        )


def _largest_allowed(cells: Cells, constraints: Constraints) -> Sets:
    """The full model, or the first on the way down from it that has no forbidden edge and no set too large."""
    kept = tuple(pair for members in constraints.smallest(len(cells.schema)) for pair in combinations(members, 2))

    def urgency(move: Move) -> int:
        if move.pair in constraints.banned:
            return 0
        clashes = constraints.banned.intersection(combinations(move.members, 2))
        if constraints.is_too_large(move.members) or any(set(move.pair) & set(clash) for clash in clashes):
            return 1
        return 2 if clashes else 3

    sets: Sets = (cells.everything,)
    for _ in track(count(), "Meeting the constraints"):
        if all(map(constraints.allows, sets)):
            break
        moves = _ranked(candidates(cells, sets, "chordal", kept), lambda move: move.cost, TIE)
        sets = apply_move(cells, sets, min(moves, key=urgency), "chordal")
    return sets
