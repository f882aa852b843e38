"""Algorithms 1 and 2: start from the full model, and introduce one conditional independence at a time."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations, count
from typing import Any

from aitools_viz.core.checks import choice, whole_number
from aitools_viz.core.compositional.cells import Bins, Cells
from aitools_viz.core.compositional.chordal import cliques, edges, graph_of
from aitools_viz.core.compositional.climbing import Climber
from aitools_viz.core.compositional.completion import scored_cells
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.distribution import UndefinedCompositionError
from aitools_viz.core.compositional.estimation import PSEUDO_COUNT, check_pseudo_count
from aitools_viz.core.compositional.exact import QUICK_VARIABLES, best_structure
from aitools_viz.core.compositional.marginals import NeedsTableError
from aitools_viz.core.compositional.moves import RULES, Move, apply_move, candidates, toggle
from aitools_viz.core.compositional.scores import TIE, as_float, deviance, score
from aitools_viz.core.compositional.search import Search, SearchState, Step, Visit
from aitools_viz.core.compositional.structure import Sets, has_rip
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import counted, rounded

MOST_VARIABLES = {"chordal": 40, "published": 16}
_MOST_CANDIDATES = {"chordal": 5_000_000, "published": 500_000}
"""The published rule scores each candidate in full, which takes ten times as long."""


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
        # A step of the published rule may take no edge away or several, so progress is counted in edges.
        total = self._edges_left()
        for left in track(reversed(range(total)), "Splitting sets", total):
            while self._edges_left() > left:
                if not self.step():
                    return self
        while self.step():
            pass
        return self

    def _edges_left(self) -> int:
        return len(edges(self._state.steps[-1].beam[0].sets))

    def _advance(self, chosen: Move | None) -> None:
        state = self._state
        if not state.has_rows:
            raise NeedsTableError("Searching on")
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
    start: str = "auto",
    required: Any = None,
    forbidden: Any = None,
    max_set_size: int | None = None,
    counts: Hashable | None = None,
    bins: Bins = None,
    missing: str = "observed",
    categorical: Iterable[Hashable] | None = None,
    pseudo_count: float = PSEUDO_COUNT,
    run: bool = True,
) -> GreedySearch:
    """Split the full model step by step, keeping the `k` best models of each step.

    The "chordal" rule keeps every model decomposable; the "published" rule is the one behind the paper's tables.
    Under "kl" the search runs down to single variables, and under "bic" or "aic" it stops when that would rise.
    Where the full model has more cells than there are records, the search starts from a rich model that they can
    support, and its first row says so; `start="full"` is the paper's start on any table.
    `required` and `forbidden` are lists of pairs of names. With `run=False` the search waits for `step()`.
    `counts`, `bins`, `missing`, `categorical` and `pseudo_count` are those of `CompositionalModel`.
    In place of a table it takes a `Distribution` or a model, as `counts` exact records: by default a billion.

    >>> import aitools_viz as av
    >>> search = av.greedy_search(av.load_dataset("reinis"), criterion="bic")
    >>> print(search.best)
    (A,C,E)(A,D,E)(B,C)(F)
    """
    choice("rule", rule, RULES)
    choice("criterion", criterion, ("kl", "bic", "aic"))
    choice("start", start, ("auto", "full"))
    k = whole_number("k", k)
    pseudo_count = check_pseudo_count(pseudo_count)
    cells = scored_cells(table, counts=counts, bins=bins, missing=missing, categorical=categorical)
    _check_size(len(cells.schema), rule)
    constraints = Constraints.read(cells.schema.names, required, forbidden, max_set_size)
    if start == "auto" and len(cells.schema) > 1 and (size := cells.size(cells.everything)) > cells.total:
        sets = _supported(cells, constraints, criterion)
        written = f"{size:,}" if size < 10**12 else rounded(as_float(size))
        reason = f"a model that {counted(cells.total, 'record')} can support, as the full one has {written} cells"
    else:
        sets, reason = _largest_allowed(cells, constraints), ""
    _check_width(k, rule, sets)
    first = _first_step(cells, sets)
    state = SearchState(cells, "greedy", criterion, constraints, pseudo_count, (first,), rule, k, start_reason=reason)
    search = GreedySearch(state)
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


def _check_size(variables: int, rule: str) -> None:
    if variables > MOST_VARIABLES[rule]:
        raise TooLargeError(
            f"The greedy search takes at most {MOST_VARIABLES[rule]} variables under the {rule} rule, and this table "
            f"has {variables:,}. Use a stepwise search (stepwise_search, learn_compositional), or fewer columns."
        )


def _check_width(k: int, rule: str, sets: Sets) -> None:
    """Each of the k models of a step has about a candidate for each edge, and a step takes about one edge away."""
    pairs = len(edges(sets))
    if pairs > 15 and k > (most := _MOST_CANDIDATES[rule] // pairs**2):
        raise TooLargeError(
            f"From a model of {pairs} edges k can be at most {most:,} under the {rule} rule. Lower it, or use "
            "learn_compositional."
        )


def _supported(cells: Cells, constraints: Constraints, criterion: str) -> Sets:
    """The model of lowest BIC that is quick to find, with the further edges that AIC accepts.

    An edge between large tables can cost many bits and be worth none, so that the search would cut true links before
    it. The later half of the further edges is left out until the way down leads to a model as good as the first.
    """
    if len(cells.schema) <= QUICK_VARIABLES:
        base = best_structure(cells, "bic", constraints)
    else:
        ends = (Climber(cells, "bic", constraints, start).climb() for start in ("chow-liu", "independence"))
        base = min(ends, key=lambda sets: score(cells, sets).bic)
    climber = Climber(cells, "aic", replace(constraints, required=tuple(edges(base))), base)
    sets, further = climber.climb(), list(climber.changed)
    while further:
        trial = GreedySearch(SearchState(cells, "greedy", criterion, constraints, 0.0, (_first_step(cells, sets),)))
        if criterion == "aic" or trial.run().best.bic <= score(cells, base).bic + deviance(cells, TIE):
            return sets
        further = further[: len(further) // 2]
        graph = graph_of(base, len(cells.schema))
        for pair in further:
            toggle(graph, pair)
        sets = cliques(graph)
    return base


def _first_step(cells: Cells, sets: Sets) -> Step:
    return Step((Visit(sets, score(cells, sets)),))


def _largest_allowed(cells: Cells, constraints: Constraints) -> Sets:
    """The full model, or the first on the way down from it that has no forbidden edge and no set too large."""
    kept = tuple(edges(constraints.smallest(len(cells.schema))))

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
