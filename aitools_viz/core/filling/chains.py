"""Chained trees: column after column, each hole is drawn from known rows that are like its own."""

import numpy as np

from aitools_viz.core.data.associations import common_labels, indicators
from aitools_viz.core.data.outline import with_scales
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.filling.growing import plan_for
from aitools_viz.core.filling.linear import light_ridge, predicted
from aitools_viz.core.filling.ordering import room_for
from aitools_viz.core.filling.terms import Terms, shares_of
from aitools_viz.core.memory import require_room
from aitools_viz.core.reporting import quiet, track
from aitools_viz.core.trees.prediction import reached_nodes

_LEAF, _TRIES = 5, 6
_TIGHT = 0.05
_MOST_ROWS = 20_000
_MOST_FACTORS, _ROWS_A_TERM = 4, 10


def drawn_holes(
    terms: Terms, rows: np.ndarray, holed: list[int], count: int, rounds: int, seed: int
) -> list[dict[int, np.ndarray]]:
    """For each of `count` chains, the values for the holes of the columns `holed`. An empty column gets none."""
    holed, related = [j for j in holed if not np.isnan(rows[:, j]).all()], terms.related(rows)
    chains = [_Chain(terms, related, rows, holed, np.random.default_rng([seed, index])) for index in range(count)]
    # The chains take turns, so that progress is told, and a cancellation heard, within a long one.
    steps = holed * (rounds if len(holed) > 1 else 1)
    for j in track(steps, "Drawing the holes", len(steps)):
        with quiet():
            for chain in chains:
                chain.redraw(j)
    return [chain.fills for chain in chains]


def completed(schema: Schema, rows: np.ndarray, seed: int) -> np.ndarray:
    """The rows with a short chain's draws in their holes. The first round does most, so wide tables get one."""
    found, holed = rows.copy(), np.flatnonzero(np.isnan(rows).any(axis=0)).tolist()
    terms, rounds = Terms.of(with_scales(schema, rows, "ranks"), rows), int(np.clip(64 // len(holed), 1, 3))
    for j, values in drawn_holes(terms, rows, holed, 1, rounds, seed)[0].items():
        found[np.isnan(rows[:, j]), j] = values
    return found


class _Chain:
    """One filled table in the making."""

    def __init__(
        self, terms: Terms, related: list[tuple[int, ...]], rows: np.ndarray, holed: list[int], rng: np.random.Generator
    ) -> None:
        self.terms, self.related, self.rows, self.rng = terms, related, rows, rng
        self.fills = {j: rng.choice(rows[~np.isnan(rows[:, j]), j], np.isnan(rows[:, j]).sum()) for j in holed}

    def redraw(self, j: int) -> None:
        variable, rng, related = self.terms.schema[j], self.rng, self.related[j]
        is_hole = np.isnan(self.rows[:, j])
        known = np.flatnonzero(~is_hole)
        # The bootstrap carries the doubt about the model itself.
        sample = rng.choice(known, min(len(known), _MOST_ROWS))
        y = self.rows[sample, j]
        if not related or np.ptp(y) == 0:
            self.fills[j] = rng.choice(y, is_hole.sum())
            return
        work = f"Drawing the holes of {variable.name!r}, which has {variable.size:,} labels,"
        require_room(16 * variable.size * len(y) / _LEAF, work, "Leave it out, or merge its rare labels.")
        X, design = self._features(related, np.append(sample, np.flatnonzero(is_hole)))
        if isinstance(variable, ContinuousVariable):
            targets = shares_of(y, *self.terms.extents[j])[:, None]
        else:
            targets = indicators(y, common_labels(y, variable.size)[: variable.size - 1])
        lines = _lines(design, targets)
        sizes = self.terms.schema.sizes[list(related)]
        X, sizes = np.hstack([X, lines]), np.append(sizes, np.zeros(lines.shape[1], int))
        goal = y if variable.size else targets[:, 0]
        options = {"leaf": _LEAF, "tried": X.shape[1], "seed": int(rng.integers(2**31))}
        tree = plan_for(X[: len(y)], sizes, goal, variable.size, share=1.0, **options).tree(0)
        leaves = reached_nodes(tree, X[len(y) :])
        least, greatest = room_for(self.terms.orders, self.rows, j)
        is_tight = not variable.size and np.var(goal - lines[: len(y), 0]) < _TIGHT * np.var(goal)
        waiting, values = np.arange(len(leaves)), self.fills[j]
        for _ in range(_TRIES):
            donors = tree.rows[rng.integers(tree.first[leaves[waiting]], tree.last[leaves[waiting]])]
            values[waiting] = y[donors]
            if is_tight and isinstance(variable, ContinuousVariable):
                # Beside so little noise even the nearest rows lie far off, so a donor gives only its residual.
                shares = (goal[donors] + lines[len(y) + waiting, 0] - lines[donors, 0]).clip(0, 1)
                low, high = self.terms.extents[j]
                values[waiting] = variable.nearest((1 - shares) * low + shares * high)
            if not len(waiting := np.flatnonzero((values < least) | (values > greatest))):
                break

    def _features(self, related: tuple[int, ...], which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some rows' related cells as they now stand, and their terms with numbers in their own units."""
        cells, blocks = self.rows[:, related], []
        for k, j in enumerate(related):
            if j in self.fills:
                cells[np.isnan(cells[:, k]), k] = self.fills[j]
            variable, own = self.terms.schema[j], cells[which, k]
            is_number = isinstance(variable, ContinuousVariable)
            blocks.append(
                shares_of(own, *self.terms.extents[j]) if is_number else indicators(own, self.terms.labels[j])
            )
        return cells[which], np.column_stack(blocks)


def _lines(terms: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For all the rows, a regression's predictions from the first ones. The strongest terms also enter as products."""
    terms = terms - terms.mean(axis=0)
    slopes = light_ridge(terms[: len(targets)], targets)
    strongest = np.argsort(-np.abs(slopes[:-1]).sum(axis=1) * terms.std(axis=0))[:_MOST_FACTORS]
    first, second = (strongest[own] for own in np.triu_indices(len(strongest)))
    if len(targets) >= _ROWS_A_TERM * (terms.shape[1] + len(first)):
        terms = np.hstack([terms, terms[:, first] * terms[:, second]])
        slopes = light_ridge(terms[: len(targets)], targets)
    return predicted(terms, slopes)
