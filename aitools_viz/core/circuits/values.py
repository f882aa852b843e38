"""From leaves on a scale to the column's own values: draws that it could hold, and the leaves' means."""

import math

import numpy as np

from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.data.possible import PossibleValues
from aitools_viz.core.data.variables import ContinuousVariable

_REACH_OF_MEANS = 6.0


def cell_ends(possible: PossibleValues, leaves: Pieces) -> tuple[np.ndarray, ...]:
    """The leaves' ends, moved to half way between possible values. Also the first and the last value within them.

    A threshold is a value of the column, which would otherwise get only half of its draws. A leaf that holds no
    possible value keeps its ends.
    """
    (before, first), (last, after) = possible.around(leaves.low), possible.around(leaves.high)
    with np.errstate(invalid="ignore"):
        low, high = before / 2 + first / 2, last / 2 + after / 2
    is_held = (first <= last) & (low < high)
    return np.where(is_held, low, leaves.low), np.where(is_held, high, leaves.high), first, last


def draws(variable: ContinuousVariable, leaves: Pieces, low: float, high: float, shares: np.ndarray) -> np.ndarray:
    """A value from each leaf, at its share, within the closed range that the evidence leaves."""
    possible, scale = variable.possible, variable.scale
    if possible is None:
        return leaves.within(low, high).quantiles(shares)
    leaves = leaves.within(low, math.nextafter(high, math.inf))
    if (asked := possible.within(low, high)) is None:
        # The evidence asks for what the column never held, so only its precision is kept, and only if it can be.
        values = np.clip(scale.value(leaves.on(scale).quantiles(shares)), low, high)
        below, above = possible.precision.around(values)
        is_above = (above <= high) & ((above - values < values - below) | (below < low))
        return np.where(is_above, above, np.where(below >= low, below, values))
    start, end, first, last = cell_ends(possible, leaves)
    half = possible.precision.step / 2
    reach = (
        (possible.least[0] - half, possible.greatest[-1] + half)
        if scale.is_plain
        else (scale.knots[1], math.nextafter(scale.knots[-2], math.inf))
    )
    start, end = np.clip(start, *reach), np.clip(end, *reach)
    pieces = leaves._replace(low=start, high=np.maximum(end, np.nextafter(start, np.inf))).on(scale)
    values = possible.nearest(scale.value(pieces.quantiles(shares)))
    return np.clip(np.where(first <= last, np.clip(values, first, last), values), *asked)


def summaries(variable: ContinuousVariable, pieces: Pieces) -> np.ndarray:
    """Leaves by `variable.parts`, twice: each part's probability, and then that times its mean in values."""
    parts, scale = variable.parts, variable.scale
    found, whole = np.zeros((len(pieces.low), 2, len(parts))), pieces.log_mass() if len(parts) > 1 else None
    for index, ends in enumerate(parts):
        own = pieces.within(*scale.edges(np.array(ends))[0])
        found[:, 0, index] = 1 if whole is None else np.exp(own.log_mass() - whole)
        held = np.flatnonzero(found[:, 0, index] > 0)
        found[held, 1, index] = found[held, 0, index] * own.take(held).in_values(scale, _REACH_OF_MEANS)[0]
    return found.reshape(len(found), -1)


def quantile_values(variable: ContinuousVariable, scores: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    """The values at some scores, within the column's range and the closed range `ends`. Beside an atom, that atom."""
    scale, possible = variable.scale, variable.possible
    values = np.clip(scale.value(scores), *ends)
    if possible is None or (held := possible.within(*ends)) is None:
        return np.asarray(values)
    values = np.clip(values, *held)
    nearest = possible.nearest(values.ravel()).reshape(values.shape)
    return np.where(scale.atom_of(nearest) >= 0, nearest, values)
