"""Thresholds that come from scikit-learn, as numbers and as text."""

import math

import numpy as np

from aitools_viz.core.data.variables import Variable


def strict_thresholds(thresholds: np.ndarray) -> np.ndarray:
    """For each t the least float64 v with float32(v) > t, so that x < v is scikit-learn's float32(x) <= t."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) > below, middle, np.nextafter(middle, np.inf))


def threshold_signs(variable: Variable, threshold: float) -> tuple[str, str, float]:
    """The signs of a threshold's two sides, and the number to write after them.

    One from scikit-learn is written as the round number that it stands for, with the sign that is true of that number.

    >>> from aitools_viz.core.data.variables import ContinuousVariable
    >>> [threshold_signs(ContinuousVariable("x"), t) for t in strict_thresholds(np.array([206.5, 2.44999999]))]
    [('≤', '>', 206.5), ('<', '≥', 2.45)]
    """
    if len(f"{threshold:.15g}") > 12 and abs(threshold) < 1e38 and not getattr(variable, "is_coded", False):
        below = np.float32(np.nextafter(threshold, -np.inf))
        if strict_thresholds(np.array([below], dtype=np.float64))[0] == threshold:
            number = _round_number(below)
            return ("≤", ">", number) if number < threshold else ("<", "≥", number)
    return "<", "≥", threshold


def range_text(variable: Variable, low: float, high: float) -> str:
    """The range [low, high) as a condition, such as "3 ≤ age < 7"."""
    (_, above, low), (below, _, high) = (threshold_signs(variable, end) for end in (low, high))
    if math.isinf(high):
        return f"{variable.name} {above} {variable.text(low)}"
    start = "" if math.isinf(low) else f"{variable.text(low)} {'≤' if above == '≥' else '<'} "
    return f"{start}{variable.name} {below} {variable.text(high)}"


def _round_number(below: np.float32) -> float:
    """A midpoint of two cells carries their rounding to 32 bits, which is large beside it if their signs differ."""
    if (own := float(str(below))) == float(below):
        return own
    if math.isclose(short := float(f"{own:.4g}"), own, rel_tol=4e-6):
        return short
    neighbours = (float(str(np.nextafter(below, np.float32(end)))) for end in (np.inf, -np.inf))
    return min(own, *neighbours, key=lambda number: len(str(number)))
