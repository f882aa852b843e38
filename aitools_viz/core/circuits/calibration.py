"""Moving a scale's scores, once the leaves stand, so that the model gives each value the share that its column has.

The scale of ranks makes a column standard normal, and a mixture of shrunk, truncated leaves is only nearly so. In a
heavy tail, or at the edge of a large atom, a little on the scale is much in values.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from aitools_viz.core.circuits.arrays import CircuitArrays
from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.circuits.engine import Engine
from aitools_viz.core.circuits.values import cell_ends
from aitools_viz.core.data.possible import Precision
from aitools_viz.core.data.scales import Scale
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.threads import in_threads

_ROUNDS = 3
"""The leaves' ends move with the scores, so one round is not quite enough."""
_PLACES = 20
_LEAST_SHARE = 1e-12


def has_ranks(variable: Variable) -> bool:
    return isinstance(variable, ContinuousVariable) and not variable.scale.is_plain


def calibrated(arrays: CircuitArrays, schema: Schema, known: np.ndarray, n_jobs: int | None) -> Schema:
    """The schema for a circuit whose leaves were fitted on the scales of `schema`.

    `known` has for each leaf the share of its rows that have its variable. Only those must match the column: where
    holes fall more on some rows than on others, the whole column is not like its known cells.
    """
    positions, variables = [j for j, variable in enumerate(schema) if has_ranks(variable)], list(schema)
    if not positions:
        return schema
    engine = Engine(arrays, schema, n_jobs)
    weighed = dict(zip(positions, engine.leaf_shares(positions, engine.nothing_known), strict=True))

    def job(j: int) -> ContinuousVariable:
        variable, (leaves, shares) = schema[j], weighed[j]
        assert isinstance(variable, ContinuousVariable)
        shares = shares * np.maximum(known[leaves], _LEAST_SHARE)
        return _calibrated(variable, Pieces.of(arrays, leaves), shares / shares.sum())

    for j, variable in zip(positions, in_threads(job, positions, "Matching the columns' shares", n_jobs), strict=True):
        variables[j] = variable
    return replace(schema, variables=tuple(variables))


def _calibrated(variable: ContinuousVariable, leaves: Pieces, shares: np.ndarray) -> ContinuousVariable:
    scale, wanted = variable.scale, variable.scale.line[1]
    assert variable.possible is not None
    # A precision is found in some units and not in others, so it must not shape the model.
    low, high, _, _ = cell_ends(replace(variable.possible, precision=Precision()), leaves)
    leaves = leaves._replace(low=low, high=high)
    for _ in range(_ROUNDS):
        pieces, scores = leaves.on(scale), scale.line[1]
        places = np.union1d(np.linspace(scores[1], scores[-2], _PLACES), scale.edges(scale.atoms)[1])
        line = np.r_[places[0] - 1, places, places[-1] + 1]
        below = np.cumsum(pieces.on_segments(line, line, shares)[1])[:-1]
        # Where the leaves have no mass the scores must still rise.
        found = ndtri(np.clip(below, _LEAST_SHARE, 1 - _LEAST_SHARE)) + 1e-9 * np.arange(len(places))
        moved = np.interp(wanted, found, places) + np.minimum(wanted - found[0], 0) + np.maximum(wanted - found[-1], 0)
        moved = np.maximum.accumulate(moved) + 1e-11 * np.arange(len(moved))
        scale = Scale(scale.knots, tuple(moved.tolist()))
    return replace(variable, scale=scale)
