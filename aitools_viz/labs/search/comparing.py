"""A path beside the others: the greedy one, the beam, and the exact best."""

from collections.abc import Sequence
from typing import Any

from aitools_viz.core.compositional import exact, exhaustive
from aitools_viz.core.compositional.learning import learn_compositional
from aitools_viz.core.compositional.model import state_of as model_state
from aitools_viz.core.compositional.scores import score
from aitools_viz.core.compositional.search import SearchState, Visit, state_of
from aitools_viz.core.compositional.structure import Sets, parse_structure
from aitools_viz.graphs.naming import Naming
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.searches import Series
from aitools_viz.labs.search.path import Row

QUICKLY_EXACT = 6
"""Up to this many variables, every model is tried without being asked for."""


def can_be_exact(state: SearchState) -> bool:
    return state.has_rows and len(state.schema) <= exact.MOST_VARIABLES


def exact_series(state: SearchState, naming: Naming) -> list[Series]:
    """The best model of each df where all can be tried, and the model of lowest BIC or AIC."""
    cells, limits, names = state.cells, state.constraints, state.schema.names
    criterion = state.decider
    options: dict[str, Any] = {
        "required": [[names[j] for j in pair] for pair in limits.required],
        "forbidden": [[names[j] for j in pair] for pair in limits.forbidden],
        "max_set_size": limits.max_set_size,
    }
    series = []
    if len(names) <= exhaustive.MOST_VARIABLES:
        search = exhaustive.exhaustive_search(cells, criterion, **options)
        series.append(
            visit_series(
                Key("best decomposable", "good", "diamond"), [step.beam[0] for step in state_of(search).steps], naming
            )
        )
        optimum = model_state(search.best).sets
    else:
        optimum = model_state(learn_compositional(cells, criterion, **options)).sets
    key = Key(f"least {criterion.upper()}", "good", "star")
    return [*series, visit_series(key, [Visit(optimum, score(cells, optimum))], naming, size=18)]


def visit_series(key: Key, visits: Sequence[Visit], naming: Naming, is_path: bool = False, size: float = 7) -> Series:
    """A click opens the model."""
    texts = [naming.structure(visit.sets) for visit in visits]
    return Series(key, [visit.scores for visit in visits], texts, "type_structure", texts, is_path, size)


def row_series(key: Key, rows: Sequence[Row], first: int = 0) -> Series:
    """The rows from `first` on. A click goes to the row."""
    numbers = list(range(first, len(rows)))
    return Series(key, [rows[i].scores for i in numbers], [f"Row {i + 1}" for i in numbers], "pick_row", numbers)


def path_series(key: Key, state: SearchState, naming: Naming) -> Series:
    rows = [Row(state, index) for index in range(len(state.steps))]
    return visit_series(key, [Visit(row.sets, row.scores) for row in rows], naming, is_path=True)


def structure_of(text: str, naming: Naming) -> Sets:
    """A typed structure, in letters or in the variables' own names."""
    try:
        return parse_structure(text, naming.short)
    except ValueError as problem:
        try:
            return parse_structure(text, naming.schema.names)
        except ValueError:
            raise problem from None
