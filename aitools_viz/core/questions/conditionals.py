"""A column's distribution in each of many rows, as a block of numbers, and the one value that stands for it.

A column of labels or bins has a probability for each. A numeric one has a probability for each of its `parts`, and then
those times the parts' means. All of these are linear, so a mixture's block is the weighted sum of its terms' blocks.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable, Variable


class Mixtures(Protocol):
    """A numeric variable's whole distribution in each of some rows, in encoded values. An impossible row has NaN."""

    @property
    def size(self) -> int:
        """How many numbers it holds."""

    @property
    def on_scale(self) -> np.ndarray:
        """Rows by the mean and the standard deviation on the variable's scale."""

    @property
    def std(self) -> np.ndarray: ...

    def cdf(self, x: np.ndarray) -> np.ndarray:
        """At a row of values for each row."""

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        """At a row of shares for each row."""


class RowModel(Protocol):
    """The hooks of `DensityModel` that answer for rows."""

    def _conditionals(self, rows: np.ndarray, positions: Sequence[int]) -> np.ndarray: ...

    def _mixtures(self, rows: np.ndarray, position: int) -> Mixtures: ...

    def _without_each(self, rows: np.ndarray) -> list[np.ndarray]: ...

    def _draw_holes(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray: ...


def with_hole(rows: np.ndarray, position: int) -> np.ndarray:
    return np.where(np.arange(rows.shape[1]) == position, np.nan, rows)


def without_each(
    schema: Schema,
    rows: np.ndarray,
    conditionals: Callable[[np.ndarray, Sequence[int]], np.ndarray],
    mixtures: Callable[[np.ndarray, int], Mixtures],
) -> list[np.ndarray]:
    """`DensityModel._without_each`, a variable at a time."""
    return [
        mixtures(with_hole(rows, j), j).on_scale if schema.is_number[j] else conditionals(with_hole(rows, j), [j])
        for j in range(len(schema))
    ]


def widths_of(schema: Schema, positions: Sequence[int]) -> np.ndarray:
    """The width of each variable's block, which is 0 unless it is among `positions`."""
    widths = np.zeros(len(schema), np.int64)
    for j in positions:
        variable = schema[j]
        widths[j] = 2 * len(variable.parts) if isinstance(variable, ContinuousVariable) else variable.size
    return widths


def blocks_of(schema: Schema, positions: Sequence[int], side_by_side: np.ndarray) -> list[np.ndarray]:
    return np.split(side_by_side, np.cumsum(widths_of(schema, positions)[list(positions)])[:-1], axis=1)


def means(variable: Variable, block: np.ndarray) -> np.ndarray:
    """Each row's mean of a numeric or binned variable."""
    parts = block @ variable.summaries if isinstance(variable, BinnedVariable) else block
    return np.split(parts, 2, axis=1)[1].sum(axis=1)


def expected(variable: Variable, block: np.ndarray) -> np.ndarray:
    """For each row the likeliest label's code, or the possible number nearest to the mean of the likeliest part."""
    if isinstance(variable, BinnedVariable):
        return expected(variable.source, block @ variable.summaries)
    if not isinstance(variable, ContinuousVariable):
        return block.argmax(axis=1).astype(float) if variable.size else np.full(len(block), np.nan)
    shares, sums = np.split(block, 2, axis=1)
    likeliest = np.arange(len(block)), shares.argmax(axis=1)
    return variable.best_guess(sums[likeliest] / shares[likeliest])
