"""A scale: the rising map from a column's values to the axis on which its leaves are normal.

On the scale of ranks a value's score is Φ⁻¹ of the share of rows below it. An atom owns a whole interval of scores, and
so has a probability. Any other value has one score, and a density.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Scale:
    """The line through the points (knot, score), which runs on beyond its ends. An atom is a knot that stands twice.

    Without points it changes nothing.

    >>> scale = Scale((-1.0, 0.0, 0.0, 8.0), (-5.0, -4.0, 1.0, 3.0))
    >>> scale.edges(np.array([0.0, 4.0]))
    (array([-4.,  2.]), array([1., 2.]))
    >>> scale.value(np.array([0.5, 4.0]))
    array([ 0., 12.])
    """

    knots: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()

    @property
    def is_plain(self) -> bool:
        return not self.knots

    @cached_property
    def line(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.knots), np.array(self.scores)

    @cached_property
    def atoms(self) -> np.ndarray:
        knots = self.line[0]
        return np.unique(knots[1:][knots[1:] == knots[:-1]])

    @cached_property
    def _first_scores(self) -> np.ndarray:
        knots, scores = self.line
        return scores[knots.searchsorted(knots)]

    def edges(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest score of each value. They differ only for an atom."""
        if self.is_plain:
            return x, x
        (knots, scores), at = self.line, _segment(self.line[0], x)
        upper = _along(knots, scores, at, x)
        return np.where(x == knots[at], self._first_scores[at], upper), upper

    def log_slope(self, x: np.ndarray) -> np.ndarray:
        """What turns the log of a density on the scale into one in the column's own units."""
        if self.is_plain:
            return np.zeros(np.shape(x))
        (knots, scores), at = self.line, _segment(self.line[0], x)
        return np.log(scores[at + 1] - scores[at]) - np.log(knots[at + 1] - knots[at])

    def value(self, z: np.ndarray) -> np.ndarray:
        """The value that owns each score."""
        return z if self.is_plain else _along(self.line[1], self.line[0], _segment(self.line[1], z), z)

    def atom_of(self, x: np.ndarray) -> np.ndarray:
        """Each value's place among the atoms, or -1."""
        at = self.atoms.searchsorted(x)
        return np.where(np.append(self.atoms, np.nan)[at] == x, at, -1)


def _segment(points: np.ndarray, x: Any) -> np.ndarray:
    return points[1:-1].searchsorted(x, "right")


def _along(source: np.ndarray, image: np.ndarray, at: np.ndarray, x: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return image[at] + (x - source[at]) / (source[at + 1] - source[at]) * (image[at + 1] - image[at])
