"""A search for wide tables: from a sparse model, add or remove the edge that lowers the criterion most."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import count
from typing import Any

from aitools_viz.core.checks import choice
from aitools_viz.core.compositional.cells import Bins, Cells
from aitools_viz.core.compositional.chordal import cliques
from aitools_viz.core.compositional.climbing import MOST_VARIABLES, Climber
from aitools_viz.core.compositional.completion import scored_cells
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.estimation import PSEUDO_COUNT, check_pseudo_count
from aitools_viz.core.compositional.moves import edge_move
from aitools_viz.core.compositional.scores import Scores, score
from aitools_viz.core.compositional.search import Search, SearchState, Step, Visit
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.reporting import track


def stepwise_search(
    table: Any,
    criterion: str = "bic",
    start: str = "chow-liu",
    *,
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

    `start` is "chow-liu", the tree of greatest mutual information, or "independence". Each step keeps its five best
    candidates. The other options are those of `greedy_search`.

    >>> import aitools_viz as av
    >>> search = av.stepwise_search(av.load_dataset("reinis"), start="independence")
    >>> search.table.loc[1, ["move", "set"]].tolist()
    ['add', '(B,C)']
    """
    choice("criterion", criterion, ("bic", "aic"))
    choice("start", start, ("chow-liu", "independence"))
    pseudo_count = check_pseudo_count(pseudo_count)
    cells = scored_cells(table, counts=counts, bins=bins, missing=missing, categorical=categorical)
    if len(cells.schema) > MOST_VARIABLES:
        raise TooLargeError(
            f"The stepwise search takes at most {MOST_VARIABLES:,} variables, and this table has "
            f"{len(cells.schema):,}. Choose fewer columns."
        )
    constraints = Constraints.read(cells.schema.names, required, forbidden, max_set_size)
    climber = Climber(cells, criterion, constraints, start)
    sets = cliques(climber.graph)
    steps = [Step((Visit(sets, score(cells, sets)),))]
    steps += climbing_steps(cells, climber, steps[0].beam[0].scores)
    return Search(
        SearchState(
            *(cells, "stepwise", criterion, constraints, pseudo_count, tuple(steps)),
            stop_reason=f"No edge can be added or removed so that {criterion.upper()} falls.",
            examined=climber.examined,
        )
    )


def climbing_steps(cells: Cells, climber: Climber, scores: Scores) -> Iterator[Step]:
    """The climber's steps to the end, from a model with these scores."""
    for _ in track(count(), "Adding and removing edges"):
        if not (pairs := climber.best_pairs()):
            return
        moves = tuple(edge_move(cells, climber.graph, scores, pair) for pair in pairs)
        scores = moves[0].scores
        climber.change(pairs[0])
        yield Step((Visit((), scores, moves[0]),), moves)
