"""A small picture of a column on the scale of ranks: bars for few values, or an area with a spike for each atom."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from aitools_viz.core.circuits.mixture import KnownValue
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Mark, Text, density_area
from aitools_viz.graphs.plots import brief, roughly

Frame = tuple[float, float, float, float]
"""Left, top, width and height."""
_BINS = 40
_SHOWN_SCORES = 2.6
_TEXT = 12


class Shares(NamedTuple):
    bins: np.ndarray
    atoms: np.ndarray


class Strip:
    """The body of the column, short of its far tails. An atom beyond that stands at the edge."""

    def __init__(self, variable: ContinuousVariable) -> None:
        possible = variable.possible
        assert possible is not None
        self.variable, self.atoms, self.is_bars = variable, variable.scale.atoms, len(variable.few_values) > 0
        low, high = variable.scale.value(np.array([-_SHOWN_SCORES, _SHOWN_SCORES]))
        least, greatest = possible.within(*possible.usual) or (low, high)
        self.low, self.high = possible.nearest([max(low, least), min(high, greatest)]).tolist()
        if not self.low < self.high:
            self.low, self.high = least, greatest
        self._step = possible.precision.step

    @cached_property
    def edges(self) -> np.ndarray:
        """Each bin holds equally many of the column's values, or it would ripple."""
        width = (self.high - self.low) / _BINS or 1.0
        if not self._step:
            return self.low + width * np.arange(_BINS + 1)
        assert self.variable.possible is not None
        width, start = (
            self._step * np.ceil(width / self._step),
            self.variable.possible.precision.around(np.array([self.low]))[1][0],
        )
        return start - self._step / 2 + width * np.arange((self.high - start) // width + 2)

    def fitted(self, distribution: Any) -> Shares:
        if isinstance(distribution, KnownValue):
            return self.counted(np.array([distribution.mean]), np.ones(1))
        return Shares(*distribution.histogram(self.edges))

    def counted(self, values: np.ndarray, weights: np.ndarray) -> Shares:
        atom, shares = self.variable.scale.atom_of(values), weights / max(weights.sum(), 1)
        bins = np.histogram(values, self.edges, weights=shares * (atom < 0))[0]
        return Shares(bins, np.bincount(atom + 1, shares, len(self.atoms) + 1)[1:])

    def marks(self, layers: list[tuple[Shares, str]], frame: Frame) -> list[Mark]:
        """Some distributions in their colours, the later in front and narrower."""
        left, top, width, height = frame
        tallest_bin, tallest_atom = (max(own[k].max(initial=1e-9) for own, _ in layers) for k in (0, 1))
        # Where a bin is one value it compares with an atom. Otherwise each has its own scale, and the spike its share.
        if self.edges[1] - self.edges[0] < 1.5 * self._step:
            tallest_bin = tallest_atom = max(tallest_bin, tallest_atom)
        elif len(self.atoms):
            tallest_bin = max(1.5 * tallest_bin, 0.005)
        marks: list[Mark] = []
        for depth, (shares, color) in enumerate(layers):
            if not self.is_bars:
                heights = np.repeat(shares.bins / tallest_bin, 2)
                marks.append(
                    density_area(self.across(np.repeat(self.edges, 2)[1:-1]), heights, np.array([0, 1]), frame, color)
                )
            thickness = (min(0.8 * width / len(self.atoms), 44) if self.is_bars else min(6, width / 25)) / (
                1 + 0.7 * depth
            )
            for x, share in zip(left + width * self._atom_places, shares.atoms / tallest_atom, strict=True):
                if share > 0.01:
                    marks.append(Box(x - thickness / 2, top + height * (1 - share), thickness, height * share, color))
        return marks

    def captions(self, shares: Shares, frame: Frame, centre: str | None = None) -> list[Mark]:
        """A line of text below the frame. Of what would overlap, the largest atom comes first, and then the ends."""
        left, top, width, height = frame
        places, span = left + width * self._atom_places, self.high - self.low
        wanted = [
            (places[k], f"{brief(self.variable, self.atoms[k])}: {shares.atoms[k]:.0%}")
            for k in np.argsort(-shares.atoms)
        ]
        if not self.is_bars:
            ends = [
                (left + width * self.across(end), roughly(self.variable, end, span)) for end in (self.high, self.low)
            ]
            first = min(len(wanted), 1)
            wanted[first:first] = ends + ([(left + width / 2, centre)] if centre else [])
        taken: list[tuple[float, float]] = []
        marks: list[Mark] = []
        for x, text in wanted:
            text = shorten(text, width, _TEXT)
            start = float(np.clip(x - text_width(text, _TEXT) / 2, left, left + width - text_width(text, _TEXT)))
            end = start + text_width(text, _TEXT)
            if all(end + 3 <= a or b + 3 <= start for a, b in taken):
                taken.append((start, end))
                marks.append(
                    Text(
                        (start + end) / 2,
                        top + height + 9,
                        text,
                        _TEXT,
                        "ink" if "%" in text or text == centre else "muted",
                    )
                )
        return marks

    @cached_property
    def _atom_places(self) -> np.ndarray:
        if self.is_bars:
            return (np.arange(len(self.atoms)) + 0.5) / len(self.atoms)
        return np.clip(self.across(self.atoms), 0.012, 0.988)

    def across(self, values: Any) -> Any:
        """From 0 to 1, with room on a side that has an atom beyond it."""
        start = 0.12 if (self.atoms < self.edges[0]).any() else 0.0
        end = 0.88 if (self.atoms > self.edges[-1]).any() else 1.0
        return start + (end - start) * (values - self.edges[0]) / (self.edges[-1] - self.edges[0])
