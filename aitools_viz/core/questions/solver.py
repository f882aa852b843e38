"""What a kind of model works out for `explain`, `ask_next` and `most_probable`, on encoded evidence."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from aitools_viz.core.data.evidence import Evidence


class Solver(Protocol):
    """`pair_tables` refuses impossible evidence, and the others are never given any."""

    def subset_answers(self, target: int, evidence: Evidence, subsets: np.ndarray) -> np.ndarray:
        """The target's probabilities, or its mean, given each subset of the evidence.

        `subsets` has a row for each, and a flag for each variable that the evidence knows.
        """

    def pair_tables(self, target: int, positions: Sequence[int], evidence: Evidence) -> list[np.ndarray]:
        """The posterior of the target together with each variable. A number is cut into narrow ranges."""

    def likeliest(self, evidence: Evidence) -> tuple[np.ndarray, bool]:
        """The most probable encoded row, and whether that is proven."""


def without(evidence: Evidence, position: int) -> Evidence:
    """The evidence with one variable unknown."""
    is_own = np.arange(len(evidence.low)) == position
    return replace(
        evidence,
        low=np.where(is_own, -np.inf, evidence.low),
        high=np.where(is_own, np.inf, evidence.high),
        allowed=tuple(None if own else mask for own, mask in zip(is_own, evidence.allowed, strict=True)),
    )
