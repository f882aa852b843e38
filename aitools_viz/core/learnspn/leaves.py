"""The univariate distributions at the leaves of a LearnSPN circuit, each shrunk towards the block above it.

`node_fits` shrinks by the same rule, but keeps every variable for every node. A block has only some of the variables,
so on a wide table that would take far more memory than the circuit itself.
"""

from collections.abc import Sequence

import numpy as np

from aitools_viz.core.circuits.arrays import CircuitBuilder
from aitools_viz.core.circuits.kinds import CATEGORICAL, NORMAL, TRUNCATED_NORMAL
from aitools_viz.core.circuits.skew import STD_FLOOR, before_truncation, mean_and_spread
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.learnspn.structure import Block
from aitools_viz.core.reporting import track


class LeafFitter:
    """Fits each variable of each block once: a mean and a σ, or the probabilities of the labels."""

    def __init__(self, schema: Schema, rows: np.ndarray, alpha: float, shrinkage: float) -> None:
        self._schema, self._alpha, self._shrinkage = schema, alpha, shrinkage
        self._columns = np.ascontiguousarray(rows.T)
        self._fits: list[dict[int, np.ndarray]] = []

    def fit(self, blocks: Sequence[Block]) -> None:
        """Fit those that are new among all the blocks so far."""
        new = blocks[len(self._fits) :]
        for block in track(new, "Fitting the leaves", len(new)):
            if block.id and len(block.rows) == len(blocks[block.parent].rows):
                self._fits.append(self._fits[block.parent])
            else:
                self._fits.append({j: self._fit(block, j) for j in block.variables.tolist()})

    def add_leaves(self, builder: CircuitBuilder, block: Block) -> list[int]:
        leaves = []
        for j in block.variables.tolist():
            variable, parameters = self._schema[j], self._fits[block.id][j].tolist()
            if not isinstance(variable, ContinuousVariable):
                leaves.append(builder.leaf(CATEGORICAL, j, parameters))
            elif variable.low == -np.inf:
                leaves.append(builder.leaf(NORMAL, j, parameters))
            else:
                leaves.append(builder.leaf(TRUNCATED_NORMAL, j, [*before_truncation(*parameters), 0, np.inf]))
        return leaves

    def _fit(self, block: Block, j: int) -> np.ndarray:
        values = self._columns[j][block.rows]
        values = values[values == values]
        above = self._fits[block.parent][j] if block.id else None
        if above is not None and not len(values):
            return above
        if size := self._schema[j].size:
            counts = np.bincount(values.astype(np.intp), minlength=size) + self._alpha
            if above is not None:
                counts = counts + self._shrinkage * above
            return counts / counts.sum()
        if above is None:
            return np.array(mean_and_spread(values))
        # In units of the column's σ, so that no square overflows.
        unit = self._fits[0][j][1]
        gaps = (values - above[0]) / unit
        shift = gaps.sum() / len(values)
        squares = (gaps - shift) @ (gaps - shift) + self._shrinkage * (above[1] / unit) ** 2
        std = max(np.sqrt(squares / (len(values) + self._shrinkage)), STD_FLOOR)
        mean = above[0] + shift * unit
        if getattr(self._schema[j], "low", None) == 0:
            # Rows that are all 0 must still leave room for a value that is not.
            mean = max(mean, above[0] * self._shrinkage / (len(values) + self._shrinkage), STD_FLOOR * unit)
        return np.array([mean, std * unit])
