"""Kernels built on the moments of a normal distribution between two ends: fitting leaves, and their means in values."""

import math
from typing import NamedTuple

import numpy as np

from aitools_viz.core.compiling.kernel import kernel

POINT, ESTIMATE, HOLE = -1, -2, -3
STD_FLOOR = 1e-3
"""The least standard deviation of a leaf, as a share of its column's."""
_FAR = 30.0
_SETTLED = 0.04
"""EM stops at a step whose square is this share of the mean's sampling variance."""


class Nest(NamedTuple):
    """Groups of rows, each within its parent, which comes before it. The first has the parent -1.

    A group holds its children's rows, and members[first:last], each of which counts as often as `copies` says.
    """

    parent: np.ndarray
    first: np.ndarray
    last: np.ndarray
    members: np.ndarray
    copies: np.ndarray


class Cells(NamedTuple):
    """One column, by row."""

    slot: np.ndarray
    """The label's code or the atom's place, or else POINT, ESTIMATE or HOLE."""
    score: np.ndarray
    """Of a POINT or an ESTIMATE, in the column's standard units."""
    doubt: float
    """The variance of an ESTIMATE."""
    atom_edges: np.ndarray
    """Atoms by (lowest, highest) score."""
    labels: int


@kernel
def _between(a: float, b: float) -> tuple[float, float, float]:
    """The mass, mean and variance of the standard normal distribution between a and b.

    Twin: `tests/reference/leaves.py::between`.
    """
    # Φ is precise only on the left, so work on the mirror image of what lies to the right.
    sign = -1.0 if a > -b else 1.0
    if sign < 0.0:
        a, b = -b, -a
    if b < -_FAR - 5.0:
        return 0.0, sign * max(b + 1.0 / b, 0.5 * (a + b)), 0.0
    a, b = max(a, -40.0), min(b, 40.0)
    middle, width = 0.5 * (a + b), b - a
    if width * (1.0 - middle) < 1e-3:
        variance = width * width / 12.0
        mass = width * math.exp(-0.5 * middle * middle) * (1.0 + 0.5 * (middle * middle - 1.0) * variance)
        return mass / math.sqrt(math.tau), sign * middle * (1.0 - variance), variance
    mass = 0.5 * (math.erfc(-b * math.sqrt(0.5)) - math.erfc(-a * math.sqrt(0.5)))
    unit = 1.0 / (mass * math.sqrt(math.tau))
    at_a, at_b = unit * math.exp(-0.5 * a * a), unit * math.exp(-0.5 * b * b)
    return mass, sign * (at_a - at_b), max(1.0 + a * at_a - b * at_b - (at_a - at_b) ** 2, 0.0)


@kernel
def gather(cells: Cells, nest: Nest, fewest: int, sums: np.ndarray, has_large: np.ndarray) -> None:
    """Each group's distinct rows, the weight, mean and squared deviations of its points, and its counts by slot.

    A child of fewer than `fewest` rows is left out of a parent that has a larger one, since its rows would be the
    difference of the two. `has_large` is room for that, and starts as False.

    Twin: `tests/reference/leaves.py::used_rows`.
    """
    for node in range(len(sums) - 1, -1, -1):
        for member in range(nest.first[node], nest.last[node]):
            row, times = nest.members[member], nest.copies[member]
            slot = cells.slot[row]
            if slot == HOLE:
                continue
            sums[node, 0] += 1.0
            if slot >= 0:
                sums[node, 4 + slot] += times
                continue
            gap, share = cells.score[row] - sums[node, 2], times / (sums[node, 1] + times)
            sums[node, 3] += gap * gap * sums[node, 1] * share + times * cells.doubt * (slot == ESTIMATE)
            sums[node, 2] += share * gap
            sums[node, 1] += times
        above, is_large = nest.parent[node], sums[node, 0] >= fewest
        if above < 0 or (has_large[above] and not is_large):
            continue
        if is_large and not has_large[above]:
            has_large[above] = True
            for k in range(sums.shape[1]):
                sums[above, k] = sums[node, k]
            continue
        if sums[node, 1] > 0.0:
            gap, share = sums[node, 2] - sums[above, 2], sums[node, 1] / (sums[above, 1] + sums[node, 1])
            sums[above, 3] += gap * gap * sums[above, 1] * share
            sums[above, 2] += share * gap
        for k in range(sums.shape[1]):
            sums[above, k] += sums[node, k] * (k != 2)


@kernel
def shrink(
    cells: Cells,
    parent: np.ndarray,
    sums: np.ndarray,
    allowed: np.ndarray,
    fewest: int,
    shrinkage: float,
    alpha: float,
    fits: np.ndarray,
) -> None:
    """From the top down, give each group (μ, σ) or its labels' probabilities, drawn towards its parent's.

    The last row of `fits` is the first group's parent. A group of fewer than `fewest` rows takes its parent's fit. An
    atom stands for the scores in its interval, as the fit so far spreads them: expectation–maximisation.

    Twin: `tests/reference/leaves.py::fit`.
    """
    for node in range(len(parent)):
        above, k = parent[node], sums[node, 0]
        if k < fewest:
            for i in range(fits.shape[1]):
                fits[node, i] = fits[above, i]
        elif cells.labels:
            inherited = total = 0.0
            for label in range(cells.labels):
                inherited += fits[above, label] * allowed[node, label]
            pull = shrinkage / inherited if inherited > 0.0 else 0.0
            for label in range(cells.labels):
                fits[node, label] = (sums[node, 4 + label] + alpha + pull * fits[above, label]) * allowed[node, label]
                total += fits[node, label]
            for label in range(cells.labels):
                fits[node, label] = fits[node, label] / total if total > 0.0 else fits[above, label]
        else:
            mean, std = fits[above, 0], fits[above, 1]
            # More rows bear more steps away from the parent.
            for _ in range(1 + int(math.log2(k)) * 2):
                weight, centre, squares = sums[node, 1], sums[node, 2], sums[node, 3]
                for atom in range(len(cells.atom_edges)):
                    count, low, high = sums[node, 4 + atom], cells.atom_edges[atom, 0], cells.atom_edges[atom, 1]
                    if count > 0.0:
                        _, shift, variance = _between((low - mean) / std, (high - mean) / std)
                        gap, share = mean + std * shift - centre, count / (weight + count)
                        squares += gap * gap * weight * share + count * variance * std * std
                        centre, weight = centre + share * gap, weight + count
                pooled = (k * squares / weight + shrinkage * fits[above, 1] ** 2) / (k + shrinkage)
                moved, before = abs(centre - mean), std
                mean, std = centre, max(math.sqrt(pooled), STD_FLOOR)
                if weight == sums[node, 1] or k * max(moved, abs(std - before)) ** 2 < _SETTLED * std * std:
                    break
            fits[node, 0], fits[node, 1] = mean, std


@kernel
def over_segments(
    pieces: np.ndarray,
    weights: np.ndarray,
    knots: np.ndarray,
    scores: np.ndarray,
    reach: float,
    moments: np.ndarray,
    masses: np.ndarray,
    own: np.ndarray,
) -> None:
    """Take normals (μ, σ, low, high) on a scale back to its values, `reach` deviations far from their peaks.

    This gives each one's mean and variance in `moments`, and the mixture's mass on each of the scale's segments.
    `own` is room for one normal's masses.

    Twin: `tests/reference/leaves.py::in_values`.
    """
    last = len(scores) - 2
    for i in range(len(weights)):
        peak = min(max(pieces[0, i], pieces[2, i]), pieces[3, i])
        # Further out the masses underflow, and the tail is as good as any other of the same slope.
        excess = max(abs(peak - pieces[0, i]) / (_FAR * pieces[1, i]), 1.0)
        mean, std = peak + (pieces[0, i] - peak) / (excess * excess), pieces[1, i] / excess
        low, high = max(pieces[2, i], peak - reach * std), min(pieces[3, i], peak + reach * std)
        first = 0
        while first < last and scores[first + 1] <= low:
            first += 1
        at, start, total, centre, squares = first, low, 0.0, 0.0, 0.0
        b = (low - mean) / std
        below_b, at_b = 0.5 * math.erfc(-b * math.sqrt(0.5)), math.exp(-0.5 * b * b) / math.sqrt(math.tau)
        while True:
            end = high if at == last else min(high, scores[at + 1])
            # Neighbouring segments share an end, which halves the work wherever the plain formulas keep their digits.
            a, below_a, at_a, b = b, below_b, at_b, (end - mean) / std
            below_b, at_b = 0.5 * math.erfc(-b * math.sqrt(0.5)), math.exp(-0.5 * b * b) / math.sqrt(math.tau)
            mass = below_b - below_a
            if mass > 1e-5 * below_b and b - a > 0.01:
                shift = (at_a - at_b) / mass
                variance = max(1.0 + (a * at_a - b * at_b) / mass - shift * shift, 0.0)
            else:
                mass, shift, variance = _between(a, b)
            own[at] = mass = max(mass, 1e-300)
            slope = (knots[at + 1] - knots[at]) / (scores[at + 1] - scores[at])
            gap = knots[at] + slope * (min(max(mean + std * shift, start), end) - scores[at]) - centre
            share = mass / (total + mass)
            squares += gap * gap * total * share + mass * variance * (slope * std) ** 2
            centre, total = centre + share * gap, total + mass
            if not end < high:
                break
            at, start = at + 1, end
        moments[0, i], moments[1, i] = centre, squares / total
        for segment in range(first, at + 1):
            masses[segment] += weights[i] * own[segment] / total
