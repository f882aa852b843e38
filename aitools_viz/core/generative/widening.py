"""Widening a numeric target's leaves where rows out of bag show that its intervals are too narrow.

A leaf is chosen because its few targets are alike, so it understates the noise. The trees' disagreement usually makes
up for that, but not where they all cut alike, as on a single feature.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.generative.evaluator import Evaluator
from aitools_viz.core.generative.holes import FIRST_TREES, out_of_bag
from aitools_viz.core.generative.joint import Joint

_LEVEL, _MOST_ROWS = 0.9, 1000
_SLACK = 0.04
"""A third of the trees hold a little less than all of them do."""
_FACTORS = np.geomspace(1, 3, 24)


def widened(joint: Joint, rows: np.ndarray, n_jobs: int | None) -> Joint:
    """The forest of factorised leaves, whose last variable is the target, with each σ of that scaled alike."""
    first = replace(joint, trees=joint.trees[:FIRST_TREES], leaves=joint.leaves[:FIRST_TREES])
    if (factor := _factor(first, rows, n_jobs)) == 1:
        return joint
    factors = np.append(np.ones(joint.table_start[-1] - 1), factor)
    return replace(joint, leaves=tuple(replace(own, table=own.table * factors) for own in joint.leaves))


def _factor(joint: Joint, rows: np.ndarray, n_jobs: int | None) -> float:
    """1, unless the intervals hold too few targets for chance. Then the least with which they hold enough."""
    voters, target = out_of_bag(joint.trees, len(rows)), joint.schema[len(joint.schema) - 1]
    assert isinstance(target, ContinuousVariable)
    chosen = np.flatnonzero(voters.any(axis=1))
    if not len(chosen := chosen[:: len(chosen) // _MOST_ROWS + 1]):
        return 1.0
    evaluator, asked = Evaluator(joint, n_jobs), np.column_stack([rows[chosen, :-1], np.full(len(chosen), np.nan)])
    weights = evaluator.weights(asked, voters[chosen]).tocoo()
    mean, std = evaluator.parameters(len(joint.schema) - 1)[:2, weights.col]
    deviates = (np.array(target.scale.edges(rows[chosen, -1]))[:, weights.row] - mean) / std
    is_judged = np.bincount(weights.row, minlength=len(chosen)) > 0

    def missed(factor: float) -> int:
        below, up_to = (np.bincount(weights.row, weights.data * ndtr(own / factor), len(chosen)) for own in deviates)
        return int((is_judged & ((up_to < (1 - _LEVEL) / 2) | (below > (1 + _LEVEL) / 2))).sum())

    count = is_judged.sum()
    due = (1 - _LEVEL) * count
    if missed(1) <= due + max(_SLACK * count, 2 * np.sqrt(_LEVEL * due)):
        return 1.0
    return float(next((factor for factor in _FACTORS if missed(factor) <= due), _FACTORS[-1]))
