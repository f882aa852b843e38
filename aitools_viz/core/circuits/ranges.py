"""A mixture of truncated normals cut into narrow ranges, so that a number can be counted like a label."""

import numpy as np
from scipy.special import ndtr

from aitools_viz.core.circuits.continuous import Pieces
from aitools_viz.core.data.variables import ContinuousVariable

_GOLDEN = (5**0.5 - 1) / 2
_POINTS_A_RANGE = 8
_DELICATE = -12.0
"""Below this log mass a difference of two values of Φ has lost too many digits."""


def range_shares(variable: ContinuousVariable, pieces: Pieces, weights: np.ndarray, count: int) -> np.ndarray:
    """Pieces by ranges: their probabilities. About `count` ranges share the mixture equally, and no atom is cut."""
    cuts = np.r_[-np.inf, _cuts(variable, pieces, weights, count), np.inf]
    location, scale, low, high = (column[:, None] for column in pieces)
    ends, log_mass = np.clip(cuts, low, high), pieces.log_mass()
    shares = np.diff(ndtr((ends - location) / scale), axis=1)
    if len(delicate := np.flatnonzero(log_mass < _DELICATE)):
        own = pieces.take(delicate.repeat(len(cuts) - 1))
        logs = own.within(ends[delicate, :-1].ravel(), ends[delicate, 1:].ravel()).log_mass()
        shares[delicate] = np.exp(logs.reshape(len(delicate), -1) - log_mass[delicate, None])
    # Φ rises only to within its last digit.
    return np.maximum(shares, 0) / shares.sum(axis=1, keepdims=True)


def _cuts(variable: ContinuousVariable, pieces: Pieces, weights: np.ndarray, count: int) -> np.ndarray:
    scale = variable.scale
    atoms = np.concatenate(scale.edges(scale.atoms))
    if len(variable.few_values):
        return np.unique(atoms)
    # Evenly spread points of the mixture stand in for its quantiles, each of which would take a search.
    turns = np.arange(count * _POINTS_A_RANGE) + 0.5
    chosen = np.cumsum(weights).searchsorted(turns / len(turns) * weights.sum())
    points = np.sort(pieces.take(chosen).quantiles(turns * _GOLDEN % 1))
    # The tails are cut more finely, since a rare label may have them to itself.
    cuts = points[np.r_[0, 2, _POINTS_A_RANGE : len(points) - 3 : _POINTS_A_RANGE, -3, -1]]
    jumps = np.unique([pieces.low, pieces.high])
    cuts = np.append(cuts, jumps[np.isfinite(jumps)]) if len(jumps) <= count else cuts
    return np.union1d(cuts[scale.atom_of(scale.value(cuts)) < 0], atoms)
