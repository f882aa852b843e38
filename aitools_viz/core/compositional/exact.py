"""The best decomposable model, by dynamic programming over rooted junction trees in O(4ⁿ) steps.

The recurrences are those of Kangas, Niinimäki and Koivisto (2014). With sets as bit masks, and costs to minimise:

    subtree(S, R) = min over S ⊂ C ⊆ S ∪ R       of cost(C) + forest(C, R ∖ C)
    branch(C, R)  = min over S ⊆ C               of subtree(S, R) − cost(S)
    forest(C, U)  = min over min(U) ∈ R ⊆ U      of branch(C, R) + forest(C, U ∖ R)

A pair of disjoint sets is stored at its number in base 3.
"""

import math

import numpy as np

from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import cliques, graph_of
from aitools_viz.core.compositional.constraints import Constraints, unsatisfiable
from aitools_viz.core.compositional.scores import deviance, penalty, score
from aitools_viz.core.compositional.structure import Set, Sets, subsets
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.reporting import track

MOST_VARIABLES = 14
QUICK_VARIABLES = 12
"""Up to here it takes a fraction of a second."""
_CHUNK = 64


def best_structure(cells: Cells, criterion: str, constraints: Constraints) -> Sets:
    """The decomposable structure of lowest "bic" or "aic" within the constraints."""
    size = len(cells.schema)
    if size > MOST_VARIABLES:
        raise TooLargeError(
            f"The exact search takes at most {MOST_VARIABLES} variables, and this table has {size:,}. "
            "Use method='stepwise', or choose fewer columns."
        )
    sets = subsets(size)
    cost = _costs(cells, sets, criterion, constraints)
    ternary = np.array([sum(3**variable for variable in members) for members in sets])
    needed = np.zeros(1, np.int64)
    for mask in constraints.required_masks(size):
        needed = np.concatenate([needed, needed | mask])
    forest, branch = np.full(3**size, np.inf), np.full(3**size, np.inf)
    forest[ternary] = 0.0
    starts = range(1, len(sets), _CHUNK)
    for start in track(starts, "Finding the best model", len(starts)):
        _fill(cost, needed, ternary, forest, branch, start, min(start + _CHUNK, len(sets)))
    if math.isinf(forest[2 * ternary[-1]]):
        raise unsatisfiable()
    return cliques(graph_of([sets[mask] for mask in _trace(cost, needed, ternary, forest, branch)], size))


def _costs(cells: Cells, sets: list[Set], criterion: str, constraints: Constraints) -> np.ndarray:
    """Each set's share of the criterion, which is ∞ where the best model cannot have it."""
    alone = getattr(score(cells, tuple((variable,) for variable in cells.everything)), criterion)
    ceiling = math.inf if constraints.required else alone + 1
    cost = np.full(len(sets), np.inf)
    # A link to a column of one value costs and gains nothing, so only a rule keeps it out.
    constant = {j for j in cells.everything if cells.size((j,)) == 1}.difference(*constraints.required)
    for mask, members in enumerate(track(sets, "Scoring every set", len(sets))):
        price = penalty(cells, criterion) * (cells.size(members) - 1)
        if price <= ceiling and constraints.allows(members) and (len(members) < 2 or constant.isdisjoint(members)):
            cost[mask] = price + deviance(cells, cells.entropy(members))
    return cost


def _trace(
    cost: np.ndarray, needed: np.ndarray, ternary: np.ndarray, forest: np.ndarray, branch: np.ndarray
) -> list[int]:
    """The sets of the best tree, by finding where each minimum was reached."""
    masks = np.arange(len(cost))
    found, waiting = [], [(0, len(cost) - 1)]
    while waiting:
        clique, left = waiting.pop()
        if not left:
            continue
        parts = masks[(masks & ~left == 0) & (masks & left & -left > 0)]
        totals = branch[ternary[clique] + 2 * ternary[parts]] + forest[ternary[clique] + 2 * ternary[left ^ parts]]
        part = parts[totals.argmin()]
        shared = masks[(masks & ~clique == 0) & (needed[part] & ~part & ~masks == 0)][:, None]
        new = masks[(masks & ~part == 0) & (masks > 0)]
        totals = cost[shared | new] + forest[ternary[shared | new] + 2 * ternary[part ^ new]] - cost[shared]
        row, column = np.unravel_index(totals.argmin(), totals.shape)
        found.append(shared[row, 0] | new[column])
        waiting += [(clique, left ^ part), (found[-1], part ^ new[column])]
    return found


@kernel
def _fill(
    cost: np.ndarray,
    needed: np.ndarray,
    ternary: np.ndarray,
    forest: np.ndarray,
    branch: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill both tables for each remainder from `start` to `stop`, given all lower ones.

    needed[R] has the variables that R is required to be joined to. They must lie in R or in its separator.

    Twin: `tests/reference/compositional.py::decomposable_models`.
    """
    for rest in range(start, stop):
        outside, lowest = len(cost) - 1 - rest, rest & -rest
        clique = 0
        while True:
            if cost[clique] < np.inf:
                here, best = ternary[clique] + 2 * ternary[rest], np.inf
                part = 0 if needed[rest] & ~rest & ~clique else rest
                while part:
                    if cost[clique | part] < np.inf:
                        best = min(best, cost[clique | part] + forest[here - ternary[part]] - cost[clique])
                    part = part - 1 & rest
                members = clique
                while members:
                    best = min(best, branch[here - ternary[members & -members]])
                    members &= members - 1
                branch[here] = best
                others = rest ^ lowest
                while others:
                    step = 2 * ternary[others]
                    best = min(best, branch[here - step] + forest[ternary[clique] + step])
                    others = others - 1 & (rest ^ lowest)
                forest[here] = best
            if clique == outside:
                break
            clique = clique - outside & outside
