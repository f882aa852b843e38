"""The picture of p(x, y | evidence): the density in the class colours, its decision boundary, and the rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from contourpy import contour_generator

from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.circuits.planes import Cells, Plane
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, Variable
from aitools_viz.core.questions.density import DensityModel, schema_of
from aitools_viz.graphs.chart import Axis, Chart, Layer, Line, Points, Shading
from aitools_viz.graphs.palette import Key, class_color, class_legend, class_marker
from aitools_viz.graphs.plots import axis_of, spread

_PIXELS = 240, 160
_MARGIN = 0.04
_MOST_CLASSES = 15
_MOST_LABELS = 1000
_MOST_NUMBERS = 1_000_000
_DRAWS = 300
_PALER_SHARE = 0.93
"""The share of the mass that is drawn in less than the full colour, so that one sharp peak leaves the rest in sight."""
_FAINTEST_BOUNDARY = 1e-4


@dataclass(frozen=True, eq=False)
class Side:
    """One axis. Each cell takes `spans` pixels of it. A spike's cell is widened, so that it shows."""

    variable: Variable
    axis: Axis
    limits: tuple[float, float]
    cells: Cells
    spans: np.ndarray
    is_spike: np.ndarray

    @classmethod
    def of(cls, schema: Schema, position: int, values: np.ndarray, evidence: Evidence, side: int) -> "Side":
        variable, pixels = schema[position], _PIXELS[side]
        if isinstance(variable, ContinuousVariable) and not len(variable.few_values):
            low, high, seen = evidence.low[position], evidence.high[position], values[np.isfinite(values)]
            # Evidence beyond the rows takes the picture with it.
            values = np.append(seen, np.clip(seen[:1] if len(seen) else 0.0, low, high))
            axis = axis_of(variable, values, not side)
            assert axis.limits is not None
            margin = _MARGIN * (axis.limits[1] - axis.limits[0])
            limits = axis.limits[0] - margin, axis.limits[1] + margin
            edges = np.linspace(*limits, pixels + 1)
            spikes = edges.searchsorted(np.append(variable.scale.atoms, [low] * int(low == high)), "right") - 1
            spikes = spikes[(spikes > 0) & (spikes < pixels - 1)]
            kept = np.setdiff1d(np.arange(pixels + 1), [spikes, spikes + 1])
            spans = np.diff(kept)
            return cls(variable, replace(axis, limits=limits), limits, Cells(position, edges[kept]), spans, spans > 1)
        cells, count = Cells(position), variable.size
        if isinstance(variable, ContinuousVariable):
            few = variable.few_values
            cells, count = Cells(position, np.r_[-np.inf, few[:-1] / 2 + few[1:] / 2, np.inf]), len(few)
        if not 0 < count <= _MOST_LABELS:
            raise ValueError(
                f"“{variable.name}” has {count:,} labels, and an axis holds 1 to {_MOST_LABELS:,}. Take another column."
            )
        spans = np.full(count, -(-pixels // count))
        return cls(variable, axis_of(variable, values, not side), (-0.5, count - 0.5), cells, spans, spans < 0)

    @cached_property
    def places(self) -> np.ndarray:
        """The cells' edges on the axis."""
        return np.interp(np.append(0, self.spans.cumsum()), (0, self.spans.sum()), self.limits)

    @cached_property
    def centres(self) -> np.ndarray:
        """Of the pixels."""
        return np.interp(np.arange(self.spans.sum()) + 0.5, (0, self.spans.sum()), self.limits)


class DensityView:
    """A circuit on two of its variables, in a window that holds some encoded `rows`."""

    def __init__(
        self, circuit: Circuit, x: int, y: int, target: int | None, evidence: Evidence, rows: np.ndarray
    ) -> None:
        self.schema = schema = schema_of(circuit)
        if x == y:
            raise ValueError(f"A density takes two different columns, and both are “{schema[x].name}”.")
        self.positions, self.rows = [x, y], rows
        self.sides = across, up = [Side.of(schema, j, rows[:, j], evidence, side) for side, j in enumerate((x, y))]
        classes = 0 if target is None else schema[target].size
        is_coloured = 0 < classes <= min(_MOST_CLASSES, _MOST_NUMBERS / len(across.spans) / len(up.spans))
        self.target = target if is_coloured else None
        self.labels = [] if self.target is None else list(map(schema[self.target].text, range(classes)))
        self.plane = Plane(circuit, across.cells, up.cells, self.target, evidence)
        self.places = np.column_stack([spread(schema[j], rows[:, j], side) for side, j in enumerate((x, y))])
        self.plotted = np.flatnonzero(~np.isnan(self.places).any(axis=1))

    @cached_property
    def agrees(self) -> np.ndarray:
        """Which rows have the evidence's labels, and lie in its ranges. Hardly any would have its exact numbers."""
        evidence = self.plane.evidence
        is_outside = ((self.rows < evidence.low) | (self.rows > evidence.high)) & (evidence.low < evidence.high)
        for j, mask in enumerate(evidence.allowed):
            if mask is not None:
                is_outside[:, j] = np.isin(self.rows[:, j], np.flatnonzero(~mask))
        return np.count_nonzero(is_outside, axis=1) == 0

    def shading(self, trees: int | None = None) -> Shading:
        (across, up), masses = self.sides, self.plane.masses(trees)
        heights = masses / np.outer(np.diff(across.places), np.diff(up.places))
        is_even = ~(across.is_spike[:, None] | up.is_spike)
        levels = heights.sum(axis=0)
        levels = np.sort(levels[is_even] if masses.sum(axis=0)[is_even].sum() > 0.01 else levels, axis=None)
        full = levels[np.cumsum(levels).searchsorted(_PALER_SHARE * levels.sum())]
        colors = [class_color(code) for code in range(len(self.labels))] or ["accent"]
        return Shading(heights.repeat(across.spans, axis=1).repeat(up.spans, axis=2), colors, float(full) or 1.0)

    def share_shown(self, shading: Shading) -> float:
        """The integral of what is drawn."""
        return float(shading.heights.sum(axis=0).mean() * np.prod([np.ptp(side.limits) for side in self.sides]))

    def points(self, names: Sequence[str] | None = None, action: str = "") -> Points:
        """`names` has a tooltip for each row. A click calls `action` with the row's position."""
        shown = self.plotted
        codes = np.full(len(shown), -1) if self.target is None else np.nan_to_num(self.rows[shown, self.target], nan=-1)
        return Points(
            self.places[shown, 0],
            self.places[shown, 1],
            [class_color(code) if code >= 0 else "ink" for code in codes.astype(int).tolist()],
            [class_marker(max(code, 0)) for code in codes.astype(int).tolist()],
            np.where(self.agrees[shown], 6.5 if self.labels and len(shown) <= 500 else 4.5, 4.5),
            np.where(self.agrees[shown], 1, 0.25),
            "" if names is None else [names[row] for row in shown.tolist()],
            shown,
            action,
        )

    def chart(self, shading: Shading, layers: Sequence[Layer], keys: Sequence[Key] = ()) -> Chart:
        boundary = [] if self.target in self.positions else self._boundary(shading)
        legend = [*class_legend(self.labels), *[Key("boundary", "ink", "line")] * bool(boundary), *keys]
        return Chart(self.sides[0].axis, self.sides[1].axis, [shading, *boundary, *layers], legend)

    def _boundary(self, shading: Shading) -> list[Line]:
        """Where the likeliest class changes, as far as there is any density to speak of."""
        total = shading.heights.sum(axis=0)
        is_empty = total <= _FAINTEST_BOUNDARY * shading.full
        shares, pieces = shading.heights / np.where(is_empty, np.inf, total), []
        # Where classes tie, rounding must not pick the winner.
        shares -= 1e-9 * np.arange(len(shares))[:, None, None]
        # The last class's border is made of those of the others.
        for code in np.flatnonzero(np.bincount(shares.argmax(axis=0)[~is_empty]))[:-1]:
            lead = np.ma.masked_array(shares[code] - np.delete(shares, code, axis=0).max(axis=0), is_empty)
            for line in contour_generator(self.sides[0].centres, self.sides[1].centres, lead.T).lines(0):
                pieces += [np.asarray(line), np.full((1, 2), np.nan)]
        if not pieces:
            return []
        x, y = np.concatenate(pieces).T
        return [Line(x, y, "ink", 2.2)]


def class_position(schema: Schema, name: Hashable = None) -> int | None:
    """That of the variable with this name, or else of the class that the model's table came with."""
    labelled = {j: variable for j, variable in enumerate(schema) if isinstance(variable, CategoricalVariable)}
    return next((j for j, own in labelled.items() if (own.is_target if name is None else own.name == name)), None)


def drawn_rows(model: DensityModel) -> np.ndarray:
    """Encoded draws, which stand in for a table."""
    return schema_of(model).encode(model.sample(_DRAWS, random_state=0))
