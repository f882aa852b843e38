"""Synthetic rows of a density model, over the real ones and as a download."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.questions.density import schema_of
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Layer, Line, Points
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.plots import axis_of, bin_edges, placed, spread, thinned
from aitools_viz.labs.base.controls import variable_menu
from aitools_viz.labs.base.exports import table_file
from aitools_viz.labs.base.fields import place, setting
from aitools_viz.labs.base.lab import Panel, below
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Download, Tile
from aitools_viz.labs.html.markup import join
from aitools_viz.labs.panels.evidence import Conditioned, given

REAL_ROWS = 1000
_SAMPLES, _PLOTTED = 2000, 400
"""With fewer in the histogram, chance would look like a fault of the model."""
_SYNTHETIC_ROWS = 1000


def numbers_setting(usual: str = "auto") -> str:
    return setting(
        usual,
        "Numbers are normal in",
        options={"auto": "As suits each column", "normal": "Their own values", "ranks": "Their ranks"},
        doc="The text fits a normal to the values. On ranks, ratings, zeros and skewed columns keep their shape.",
    )


@dataclass(frozen=True)
class Axes(Panel):
    """The two variables of a plot."""

    x: int | None = place(None, "Variable across")
    y: int | None = place(None, "Variable up")

    def among(self, lab: Any, schema: Schema, usual: list[int]) -> tuple[int, int, Any]:
        """The positions in use, and their menus."""
        x, y = below(self.x, len(schema)), below(self.y, len(schema))
        x, y = usual[0] if x is None else x, usual[1 % len(usual)] if y is None else y
        return x, y, join(variable_menu(lab, "y", schema, y), "by", variable_menu(lab, "x", schema, x))


def numbers_first(schema: Schema) -> list[int]:
    """The positions of the variables, in the order in which they suit an axis."""
    sources = [getattr(variable, "source", variable) for variable in schema]
    is_number = [isinstance(own, ContinuousVariable) and not own.empty for own in sources]
    return sorted(range(len(schema)), key=lambda j: not is_number[j])


class Sampled(Conditioned, Protocol):
    @property
    def axes(self) -> Axes: ...
    @property
    def data(self) -> Data | None: ...
    def real_rows(self) -> pd.DataFrame | None:
        """Those that the model was learned from."""


def sample_tiles(lab: Sampled) -> list[Tile]:
    schema = schema_of(lab.density)
    x, y, menus = lab.axes.among(lab, schema, numbers_first(schema))
    scatter, histogram = _charts(lab, x, y)
    title = "With evidence" if lab.conditioning else "Samples"
    return [Tile("Real and sampled rows", scatter, menus, 1.3, shows_title=False), Tile(title, histogram)]


def sample_downloads(lab: Sampled) -> dict[str, Callable[[], Download]]:
    rows = len(lab.data.table) if lab.data is not None else _SYNTHETIC_ROWS
    title = "synthetic rows" + " given the evidence" * bool(lab.conditioning)

    def synthetic(file_format: str) -> Download:
        return table_file(lab.density.sample(rows, given(lab), random_state=0), title, file_format)

    return {f"{rows:,} {title}, {name}": partial(synthetic, name.lower()) for name in ("CSV", "xlsx")}


@derived()
def _encoded_real_rows(lab: Sampled) -> np.ndarray:
    schema, rows = schema_of(lab.density), lab.real_rows()
    return np.empty((0, len(schema))) if rows is None else schema.encode(rows.iloc[thinned(len(rows), REAL_ROWS)])


@derived()
def _charts(lab: Sampled, x: int, y: int) -> tuple[Chart, Chart]:
    schema, real = schema_of(lab.density), _encoded_real_rows(lab)
    drawn = schema.encode(lab.density.sample(_SAMPLES, given(lab), random_state=0))
    both = np.vstack([real, drawn[:_PLOTTED]])
    across, up = axis_of(schema[x], both[:, x]), axis_of(schema[y], both[:, y], is_across=False)
    keys = [Key("real", "line", "circle"), Key("sampled", "accent", "triangle")]
    points = [
        Points(spread(schema[x], rows[:, x], 0), spread(schema[y], rows[:, y], 1), key.color, key.marker, 6, opacity)
        for rows, key, opacity in zip((real, drawn[:_PLOTTED]), keys, (0.8, 0.55), strict=True)
    ]
    edges = bin_edges(schema[x], both[:, x])
    counts = (np.histogram(placed(schema[x], rows[:, x]), edges)[0] for rows in (real, drawn))
    real_shares, drawn_shares = (own / max(own.sum(), 1) for own in counts)
    outline = Line(np.repeat(edges, 2), np.concatenate([[0], np.repeat(drawn_shares, 2), [0]]), "accent", 2.5)
    bars: list[Layer] = [Boxes(edges[:-1], edges[1:], 0, real_shares, "line", 0.7), outline]
    legend = [Key("real", "line"), Key("sampled", "accent", "line")]
    histogram = Chart(across, Axis("share of rows", percent=True), bars, legend[not len(real) :])
    return Chart(across, up, points), histogram
