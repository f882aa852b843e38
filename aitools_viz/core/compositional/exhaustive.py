"""Score every decomposable model, by growing all chordal graphs one variable at a time."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.checks import choice
from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.compositional.cells import Bins, Cells
from aitools_viz.core.compositional.chordal import cliques
from aitools_viz.core.compositional.completion import scored_cells
from aitools_viz.core.compositional.constraints import Constraints, unsatisfiable
from aitools_viz.core.compositional.estimation import PSEUDO_COUNT, check_pseudo_count
from aitools_viz.core.compositional.scores import deviance, penalty, score
from aitools_viz.core.compositional.search import Search, SearchState, Step, Visit
from aitools_viz.core.compositional.structure import subsets
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.wording import counted

MOST_VARIABLES = 8
"""A graph is one 64-bit number, with a byte of neighbours for each variable."""
_MOST_ROWS = 5000
_CHUNK = 8192
_GRAPH = np.dtype([("graph", np.int64), ("entropy", np.float64), ("free", np.float64), ("df", np.float64)])


def exhaustive_search(
    table: Any,
    criterion: str = "bic",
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
    """Score every decomposable model of up to 8 variables. The options are those of `greedy_search`.

    The table has the model of least KL for each df, and `best` is the model of lowest "bic" or "aic" of all.

    >>> import aitools_viz as av
    >>> search = av.exhaustive_search(av.load_dataset("reinis"))
    >>> search.examined, str(search.best), search.best.is_optimal
    (18154, '(A,C,E)(A,D,E)(B,C)(F)', True)
    """
    choice("criterion", criterion, ("bic", "aic"))
    pseudo_count = check_pseudo_count(pseudo_count)
    cells = scored_cells(table, counts=counts, bins=bins, missing=missing, categorical=categorical)
    if len(cells.schema) > MOST_VARIABLES:
        raise TooLargeError(
            f"The exhaustive search takes at most {MOST_VARIABLES} variables, and this table has "
            f"{len(cells.schema):,}. Use learn_compositional, which proves the best model for more."
        )
    constraints = Constraints.read(cells.schema.names, required, forbidden, max_set_size)
    rows, leaders, examined, is_thinned = np.empty(0, _GRAPH), [], 0, False
    for graphs in _all_graphs(cells, constraints):
        if not len(graphs):
            continue
        examined += len(graphs)
        # Rounding lets the earlier of two equal models win, whatever the order of the sums.
        graphs["entropy"] = graphs["entropy"].round(11)
        criteria = deviance(cells, graphs["entropy"]) + penalty(cells, criterion) * graphs["free"]
        leaders.append((criteria.min(), examined, int(graphs["graph"][criteria.argmin()])))
        rows = _best_per_df(np.concatenate([rows, _best_per_df(graphs)]))
        if is_thinned := is_thinned or len(rows) > _MOST_ROWS:
            rows = rows[np.diff(np.minimum.accumulate(rows["entropy"]), prepend=np.inf) < 0]
    if not examined:
        raise unsatisfiable()
    if is_thinned:
        notify(
            f"There are over {_MOST_ROWS:,} values of df. The table has those that fit better than all smaller ones."
        )
    steps = tuple(Step((_visit(cells, graph),)) for graph in rows["graph"].tolist())
    within = " within the constraints" * (constraints != Constraints())
    return Search(
        SearchState(
            *(cells, "exhaustive", criterion, constraints, pseudo_count, steps),
            stop_reason=f"Every decomposable model{within} was scored: {counted(examined, 'model')}.",
            optimum=_visit(cells, min(leaders)[2]),
            examined=examined,
        )
    )


def _all_graphs(cells: Cells, constraints: Constraints) -> Iterator[np.ndarray]:
    """Every chordal graph within the constraints, with its scores, in chunks."""
    size = len(cells.schema)
    sets = subsets(size)
    # A sum over cliques less separators equals the sum of its Möbius transform over all complete sets.
    entropy = np.array([cells.entropy(members) for members in sets])
    for variable in range(size):
        halves = entropy.reshape(-1, 2, 1 << variable)
        halves[:, 1] -= halves[:, 0]
    free = np.array([np.prod(cells.levels[list(members)] - 1.0) for members in sets])
    stored = np.array([cells.size(members) - 1.0 for members in sets])
    is_allowed = np.array([constraints.allows(members) for members in sets])
    required = constraints.required_masks(size)

    def extend(graphs: np.ndarray, new: int) -> np.ndarray:
        out = np.empty(len(graphs) << new, _GRAPH)
        return out[: _extend(graphs, new, required[new], is_allowed, entropy, free, stored, out)]

    graphs = np.zeros(1, _GRAPH)
    for new in range(size - 1):
        graphs = extend(graphs, new)
    starts = range(0, len(graphs), _CHUNK)
    for start in track(starts, "Scoring every model", len(starts)):
        yield extend(graphs[start : start + _CHUNK], size - 1)


def _best_per_df(graphs: np.ndarray) -> np.ndarray:
    return graphs[pd.Series(graphs["entropy"]).groupby(graphs["df"]).idxmin().to_numpy()]


def _visit(cells: Cells, graph: int) -> Visit:
    sets = cliques([{b for b in cells.everything if graph >> 8 * a + b & 1} for a in cells.everything])
    return Visit(sets, score(cells, sets))


@kernel(allocates=True)
def _extend(
    graphs: np.ndarray,
    new: int,
    required: int,
    is_allowed: np.ndarray,
    entropy: np.ndarray,
    free: np.ndarray,
    stored: np.ndarray,
    out: np.ndarray,
) -> int:
    """Join the variable `new` to each graph on those before it, in every way that stays chordal. Gives how many.

    It does if and only if each component of the non-neighbours touches a complete set of the neighbours.

    Twin: `tests/reference/compositional.py::decomposable_models`.
    """
    bit = 1 << new
    everyone, written = bit - 1, 0
    touching, common = np.zeros(bit, np.int64), np.zeros(bit, np.int64)
    is_complete, complete = np.zeros(bit, np.int64), np.zeros(bit, np.int64)
    common[0], is_complete[0] = everyone, 1
    for index in range(len(graphs)):
        old, completes = graphs[index], 1
        for variable in range(new):
            row = old.graph >> 8 * variable & 255
            for rest in range(1 << variable):
                members = rest | 1 << variable
                touching[members], common[members] = touching[rest] | row, common[rest] & row
                is_complete[members] = is_complete[rest] and row & rest == rest
                if is_complete[members]:
                    complete[completes] = members
                    completes += 1
        for neighbours in range(bit):
            is_valid, outside = not required & everyone & ~neighbours, everyone & ~neighbours
            while outside and is_valid:
                component = outside & -outside
                while touching[component] & outside & ~component:
                    component |= touching[component] & outside
                is_valid = is_complete[touching[component] & neighbours] == 1
                outside &= ~component
            if not is_valid:
                continue
            total, parameters, df = old.entropy, old.free, old.df
            for at in range(completes):
                members = complete[at]
                if not members & ~neighbours:
                    is_valid &= is_allowed[members | bit]
                    total += entropy[members | bit]
                    parameters += free[members | bit]
                    if not common[members] & neighbours:
                        df += stored[members | bit] - (0.0 if common[members] else stored[members])
            if is_valid:
                graph = old.graph | neighbours << 8 * new
                for variable in range(new):
                    graph |= (neighbours >> variable & 1) << 8 * variable + new
                found = out[written]
                found.graph, found.entropy, found.free, found.df = graph, total, parameters, df
                written += 1
    return written
