"""How odd each cell of a table is, given the rest of its row, in standard deviations.

A number's oddness is its distance from its conditional mean on its column's scale, so it has no units. A label's is the
normal deviate that is as rare as that label and all less likely ones.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.scales import Scale
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import UNSEEN, ContinuousVariable, Variable
from aitools_viz.core.questions.conditionals import expected, widths_of, with_hole
from aitools_viz.core.questions.distributions import ROWS_A_BLOCK, mixtures_of, numeric_source
from aitools_viz.core.reporting import collecting, quiet, track

if TYPE_CHECKING:
    from aitools_viz.core.questions.density import DensityModel

USUAL_SHARES = np.array([0.025, 0.975])
_NEVER_SEEN = 7.0
"""The oddness of a value that the model does not have. No label that it has comes to more than 6."""
_LEAST_TAIL = 2e-9
_YARDSTICK = 1.5
"""So many deviations on the scale, towards a cell, measure the spread in the column's own values."""
_NUMBERS_A_BLOCK = 2**22


class JudgedTable:
    """A table's cells as a model judges them."""

    def __init__(self, model: "DensityModel", table: pd.DataFrame) -> None:
        self.model, self.schema, self.table = model, model._schema, table
        with collecting():
            rows = self.schema.encode(table, keep_unseen=True)
        self.values = rows.copy()
        for j, variable in enumerate(self.schema):
            if isinstance(variable, BinnedVariable) and variable.name in table.columns:
                column = table[variable.name]
                self.values[:, j] = variable.source.encode(column.mask(column.astype(object).isin(variable.labels)))
        self.is_foreign = (rows == UNSEEN) & ~self.schema.is_number
        self.is_foreign |= (rows < self.schema.bounds[0]) | (rows > self.schema.bounds[1])
        self.rows = np.where(self.is_foreign, np.nan, rows)

    def oddness(self) -> np.ndarray:
        """Rows by variables, with NaN at the holes."""
        schema, found = self.schema, np.empty(self.rows.shape)
        size = max(_NUMBERS_A_BLOCK // int(widths_of(schema, range(len(schema))).sum() + 1), 1)
        size = min(size, self.model._rows_a_judgement)
        for start in track(starts := range(0, len(found), size), "Judging the rows", len(starts)):
            rows = self.rows[start : start + size]
            own = _judged(schema, rows, self.model._unacquainted(rows)._without_each(rows))
            # Where two cells are impossible, neither can be judged by the rest of its row.
            if (is_lost := (np.isnan(own) == ~np.isnan(rows)).all(axis=1, where=~np.isnan(rows))).any():
                own[is_lost] = _judged(
                    schema, rows[is_lost], self.model._without_each(np.full_like(rows[is_lost], np.nan))
                )
            found[start : start + size] = own
        for j, variable in enumerate(schema):
            found[:, j] += _remoteness(variable, self.values[:, j])
            if isinstance(variable, ContinuousVariable) and len(variable.few_values):
                is_new = ~np.isnan(self.rows[:, j]) & (variable.scale.atom_of(self.rows[:, j]) < 0)
                found[is_new, j] = np.fmax(found[is_new, j], _NEVER_SEEN)
        return np.where(self.is_foreign, _NEVER_SEEN, found)

    def usual(self, which: np.ndarray, j: int) -> list[Any]:
        """For these rows, the user's values of what was expected of a variable, and the ends of its usual range."""
        variable, parts = self.schema[j], []
        for start in range(0, len(which), ROWS_A_BLOCK):
            own = self.rows[which[start : start + ROWS_A_BLOCK]]
            judge, rows = self.model._unacquainted(own), with_hole(own, j)
            if (is_lost := np.isnan((block := judge._conditionals(rows, [j]))[:, 0])).any():
                rows[is_lost] = np.nan
                block = judge._conditionals(rows, [j])
            ends = np.full((len(rows), 2), np.nan)
            if isinstance(variable, ContinuousVariable | BinnedVariable):
                ends = mixtures_of(judge, self.schema, rows, j).quantile(np.broadcast_to(USUAL_SHARES, ends.shape))
                ends = numeric_source(variable).nearest(ends.ravel()).reshape(ends.shape)
            parts.append(np.column_stack([expected(variable, block), ends]))
        return [getattr(variable, "source", variable).decode(own).to_numpy(object) for own in np.vstack(parts).T]


def outliers(model: "DensityModel", table: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    """`names` are the user's own for the table's columns."""
    oddness = (cells := JudgedTable(model, table)).oddness()
    oddest = np.where(np.isnan(oddness).all(axis=1), -1, np.nan_to_num(oddness, nan=-1).argmax(axis=1))
    columns = {key: np.full(len(table), None) for key in ("column", "value", "expected", "low", "high")}
    for j in track(positions := np.unique(oddest[oddest >= 0]), "Finding what was expected", len(positions)):
        which, name = np.flatnonzero(oddest == j), model._schema[j].name
        columns["column"][which] = pd.Series([names[table.columns.get_loc(name)]] * len(which), dtype=object)
        columns["value"][which] = table[name].iloc[which].to_numpy(object)
        with quiet():
            columns["expected"][which], columns["low"][which], columns["high"][which] = cells.usual(which, j)
    scores = np.nan_to_num(oddness, nan=0).max(axis=1)
    return pd.DataFrame({"score": scores, **columns}, table.index).infer_objects()


def _judged(schema: Schema, rows: np.ndarray, blocks: list[np.ndarray]) -> np.ndarray:
    found = np.full(rows.shape, np.nan)
    for j, (variable, block) in enumerate(zip(schema, blocks, strict=True)):
        own = np.flatnonzero(~np.isnan(rows[:, j]) & ~np.isnan(block).any(axis=1))
        if isinstance(variable, ContinuousVariable):
            found[own, j] = _deviations(variable, rows[own, j], *block[own].T)
        elif len(own):
            seen = block[own, rows[own, j].astype(np.int64), None]
            tails = (block[own] * (block[own] <= seen * (1 + 1e-9))).sum(axis=1)
            found[own, j] = np.abs(special.ndtri(np.clip(tails, _LEAST_TAIL, 1) / 2))
    return found


def _deviations(variable: ContinuousVariable, values: np.ndarray, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
    """Ranks stretch the ends of a column, and its own values a long tail. A cell is only as odd as it is in both."""
    scale, possible = variable.scale, variable.possible
    if scale.is_plain or possible is None:
        return _on_scale(scale, values, means, stds)
    # Beyond its range the scale leaps, and a new row would be far odder than the most extreme training row.
    ends = possible.least[0], possible.greatest[-1]
    found, centres = _on_scale(scale, np.clip(values, *ends), means, stds), np.clip(scale.value(means), *ends)
    with np.errstate(all="ignore"):
        reach = np.clip(scale.value(means + np.sign(values - centres) * _YARDSTICK * stds), *ends) - centres
        in_values = np.abs(_YARDSTICK * (values - centres) / reach)
    return np.where(scale.atom_of(values) < 0, np.fmin(found, in_values), found)


def _on_scale(scale: Scale, values: np.ndarray, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
    """An atom owns an interval of scores, and counts as lying where the conditional expects it within that."""
    with np.errstate(all="ignore"):
        low, high = (np.clip(np.nan_to_num((end - means) / stds), -1e9, 1e9) for end in scale.edges(values))
    near = np.clip(0, low, high)
    if len(atoms := np.flatnonzero((high - low > 1e-6) & (np.abs(near) < 30))):
        # Φ is precise only on the left, and only the size of the answer matters.
        a, b = np.where(low[atoms] > 0, [-high[atoms], -low[atoms]], [low[atoms], high[atoms]])
        near[atoms] = (
            (np.exp(-a * a / 2) - np.exp(-b * b / 2)) / np.sqrt(2 * np.pi) / (special.ndtr(b) - special.ndtr(a))
        )
    return np.abs(near)


def _remoteness(variable: Variable, values: np.ndarray) -> Any:
    """What ranks and bins hide: a value that a wide gap parts from the body of its column, such as a slipped comma.

    Each gap beyond the outer 5% of the column that is r > 1 times as long as the body before it adds 2·ln r.
    """
    if isinstance(variable, BinnedVariable):
        share, which = np.modf(np.array([0.05, 0.25, 0.75, 0.95]) * variable.size)
        marks = np.array(
            [
                np.interp(s, variable.shares[k], variable.quantiles[k])
                for s, k in zip(share, which.astype(int), strict=True)
            ]
        )
    elif isinstance(variable, ContinuousVariable) and not variable.scale.is_plain:
        marks = variable.scale.value(special.ndtri([0.05, 0.25, 0.75, 0.95]))
    else:
        return 0.0
    if (possible := numeric_source(variable).possible) is None:
        return 0.0
    least, greatest = np.array(possible.least), np.array(possible.greatest)
    upwards = _gaps_below(values, least, greatest, marks[1], marks[3])
    return upwards + _gaps_below(-values, -greatest[::-1], -least[::-1], -marks[2], -marks[0])


def _gaps_below(values: np.ndarray, least: np.ndarray, greatest: np.ndarray, base: float, start: float) -> np.ndarray:
    """The stretches from `least` to `greatest` hold the column's values."""
    is_outer = (greatest >= start) & (greatest > base)
    ends, following, found = greatest[is_outer], np.append(least[1:], np.inf)[is_outer], np.zeros(len(values))
    if len(ends) and len(far := np.flatnonzero(values > ends[0])):
        last = ends.searchsorted(values[far]) - 1
        before = np.append(0, np.cumsum(np.log(np.maximum((following - ends) / (ends - base), 1))))[last]
        own = (np.minimum(values[far], following[last]) - ends[last]) / (ends[last] - base)
        found[far] = 2 * (before + np.log(np.maximum(own, 1)))
    return found
