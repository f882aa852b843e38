"""A column's distribution in each of many rows, as a block of numbers, and the one value that stands for it.

A column of labels or bins has a probability for each. A numeric one has a probability for each of its `parts`, and then
those times the parts' means. All of these are linear, so a mixture's block is the weighted sum of its terms' blocks.
"""

from collections.abc import Sequence

import numpy as np

from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable, Variable


def widths_of(schema: Schema, positions: Sequence[int]) -> np.ndarray:
    """The width of each variable's block, which is 0 unless it is among `positions`."""
    widths = np.zeros(len(schema), np.int64)
    for j in positions:
        variable = schema[j]
        widths[j] = 2 * len(variable.parts) if isinstance(variable, ContinuousVariable) else variable.size
    return widths


def blocks_of(schema: Schema, positions: Sequence[int], side_by_side: np.ndarray) -> list[np.ndarray]:
    return np.split(side_by_side, np.cumsum(widths_of(schema, positions)[list(positions)])[:-1], axis=1)


def expected(variable: Variable, block: np.ndarray) -> np.ndarray:
    """For each row the likeliest label's code, or the possible number nearest to the mean of the likeliest part."""
    if isinstance(variable, BinnedVariable):
        return expected(variable.source, block @ variable.summaries)
    if not isinstance(variable, ContinuousVariable):
        return block.argmax(axis=1).astype(float) if variable.size else np.full(len(block), np.nan)
    shares, sums = np.split(block, 2, axis=1)
    likeliest = np.arange(len(block)), shares.argmax(axis=1)
    return variable.nearest(sums[likeliest] / shares[likeliest])
