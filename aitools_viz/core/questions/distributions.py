"""One column's whole distribution in each row of a table, given the row's other cells."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from aitools_viz.core.checks import shares_of_one
from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.decoding import as_differences, as_encoded, as_values
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.memory import require_room
from aitools_viz.core.questions.conditionals import Mixtures, RowModel, means, with_hole
from aitools_viz.core.reporting import notify, quiet
from aitools_viz.core.threads import in_threads
from aitools_viz.core.wording import counted

if TYPE_CHECKING:
    from aitools_viz.core.questions.density import DensityModel

ROWS_A_BLOCK = 512
_KEPT_NUMBERS = 2**23


class RowDistributions:
    """A numeric column's distribution in each row. Dates and durations are taken and given as those.

    `mean` and `std` have a value for each row. So have `cdf` and `quantile` of one value, and of a list they have a row
    of values for each row.

    >>> import aitools_viz as av
    >>> penguins = av.load_dataset("penguins")
    >>> masses = av.learn_spn(penguins, random_state=0).predict_distribution(penguins[:3], "body_mass_g")
    >>> masses.mean.shape, masses.quantile([0.05, 0.95]).shape
    ((3,), (3, 2))
    """

    def __init__(
        self, model: "DensityModel", rows: np.ndarray, position: int, block: np.ndarray, index: pd.Index
    ) -> None:
        self._model, self._rows, self._position, self._block, self._index = model, rows, position, block, index
        self._variable = numeric_source(model._schema[position])
        self._kept: dict[int, Mixtures] = {}

    @cached_property
    def mean(self) -> Any:
        """The expected values."""
        return as_values(self._variable, means(self._model._schema[self._position], self._block))

    @cached_property
    def std(self) -> Any:
        """The standard deviations."""
        return as_differences(self._variable, self._by_block(lambda own, _: own.std[:, None], 1)[:, 0])

    def cdf(self, x: Any) -> np.ndarray:
        """The probability of a value of at most x. A Series with the table's index gives each row its own x."""
        return self._at(x, as_encoded(self._variable, x), lambda own, values: own.cdf(values))

    def quantile(self, q: Any) -> Any:
        """The value with the share q of the probability below it, within the column's range as draws are."""
        return as_values(self._variable, self._at(q, shares_of_one(q), lambda own, shares: own.quantile(shares)))

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"Distributions of {self._variable.name!r} in {counted(len(self), 'row')}"

    def _at(self, given: Any, numbers: np.ndarray, answer: Callable[[Mixtures, np.ndarray], np.ndarray]) -> np.ndarray:
        is_by_row = isinstance(given, pd.Series) and given.index.equals(self._index)
        if numbers.ndim > 2 or (numbers.ndim == 2 and len(numbers) != len(self)):
            raise ValueError(f"Give one value, a list, or a row of values for each of the {counted(len(self), 'row')}.")
        grid = numbers[:, None] if is_by_row else np.atleast_2d(numbers)
        grid = np.broadcast_to(grid, (len(self), grid.shape[1]))
        found = self._by_block(lambda own, block: answer(own, grid[block]), grid.shape[1])
        return found[:, 0] if is_by_row or not numbers.ndim else found

    def _by_block(self, answer: Callable[[Mixtures, slice], np.ndarray], width: int) -> np.ndarray:
        """A row's mixture can have thousands of terms, so only so many are kept."""
        require_room(16 * len(self) * width, f"{width:,} values for each of {len(self):,} rows", "Ask for fewer.")

        def job(start: int) -> np.ndarray:
            block = slice(start, start + ROWS_A_BLOCK)
            with quiet():
                own = self._kept.get(start) or mixtures_of(
                    self._model, self._model._schema, self._rows[block], self._position
                )
            if sum(other.size for other in list(self._kept.values())) + own.size <= _KEPT_NUMBERS:
                self._kept[start] = own
            return answer(own, block)

        starts, n_jobs = range(0, len(self), ROWS_A_BLOCK), getattr(self._model, "n_jobs", -1)
        return np.vstack([np.empty((0, width)), *in_threads(job, starts, "Working out the distributions", n_jobs)])


class _BinMixtures:
    """Bins are spread as their training rows were."""

    def __init__(self, variable: BinnedVariable, probabilities: np.ndarray) -> None:
        self._variable, self._probabilities, self.size = variable, probabilities, probabilities.size
        self._lines = [(np.array(a), np.array(b)) for a, b in zip(variable.quantiles, variable.shares, strict=True)]

    @property
    def on_scale(self) -> np.ndarray:
        return np.column_stack([self._probabilities @ self._moments[0], self.std])

    @property
    def std(self) -> np.ndarray:
        centres, variances = self._moments
        gaps = centres - (self._probabilities @ centres)[:, None]
        return np.sqrt((self._probabilities * (variances + gaps**2)).sum(axis=1))

    @cached_property
    def _moments(self) -> np.ndarray:
        found = []
        for values, shares in self._lines:
            middles, masses = values[:-1] / 2 + values[1:] / 2, np.diff(shares)
            found.append((mean := masses @ middles, masses @ ((middles - mean) ** 2 + np.diff(values) ** 2 / 12)))
        return np.array(found).T

    def cdf(self, x: np.ndarray) -> np.ndarray:
        past = np.nextafter(x, np.inf)
        terms = (
            own[:, None] * np.interp(past, *line) for own, line in zip(self._probabilities.T, self._lines, strict=True)
        )
        return np.minimum(sum(terms), 1.0)

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        found, before = np.full(shares.shape, np.nan), np.zeros((len(shares), 1))
        for own, (values, line) in zip(self._probabilities.T[:, :, None], self._lines, strict=True):
            is_here = (own > 0) & ((shares > before) | np.isnan(found))
            within = np.clip((shares - before) / np.where(own > 0, own, 1), 1e-12, 1)
            found, before = np.where(is_here, np.interp(within, line, values), found), before + own
        return self._variable.source.nearest(found.ravel()).reshape(found.shape)


def mixtures_of(model: RowModel, schema: Schema, rows: np.ndarray, position: int) -> Mixtures:
    """Of a numeric or binned variable, which is a hole in the rows."""
    if isinstance(variable := schema[position], BinnedVariable):
        return _BinMixtures(variable, model._conditionals(rows, [position]))
    return model._mixtures(rows, position)


def numeric_source(variable: Variable) -> ContinuousVariable:
    source = getattr(variable, "source", variable)
    assert isinstance(source, ContinuousVariable)
    return source


def predict_distribution(model: "DensityModel", table: pd.DataFrame, rows: np.ndarray, name: Hashable) -> Any:
    """`rows` are the table's, encoded without the column `name`."""
    variable = model._schema[position := model._schema.position(name)]
    if getattr(variable, "empty", not variable.size):
        raise ValueError(f"The column {variable.name!r} was empty, so the model knows nothing of it.")
    block = model._conditionals(rows := with_hole(rows, position), [position])
    if (is_lost := np.isnan(block[:, 0])).any():
        rows[is_lost] = np.nan
        block[is_lost] = model._conditionals(rows[is_lost][:1], [position])
        notify(f"The model gives probability 0 to {counted(is_lost.sum(), 'row')}, answered as if nothing were known.")
    if isinstance(variable, ContinuousVariable | BinnedVariable):
        return RowDistributions(model, rows, position, block, table.index)
    labels = pd.Index(variable.labels, name=variable.name, tupleize_cols=False)
    return pd.DataFrame(np.minimum(block, 1), table.index, labels).iloc[:, variable.reading_order]
