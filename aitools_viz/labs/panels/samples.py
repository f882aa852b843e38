"""Synthetic rows of a density model, over the real ones and as a download."""

from collections.abc import Callable
from functools import partial

import numpy as np
import param
from markupsafe import Markup

from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Layer, Line, Points
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.plots import axis_of, bin_edges, placed, spread, thinned
from aitools_viz.labs.base.exports import table_file
from aitools_viz.labs.base.lab import remembered
from aitools_viz.labs.base.views import Download, Tile
from aitools_viz.labs.html.controls import variable_menu
from aitools_viz.labs.html.markup import join
from aitools_viz.labs.panels.evidence import EvidenceLab

_SAMPLES = 400
_SYNTHETIC_ROWS = 1000


def numbers_setting() -> param.Selector:
    return param.Selector(
        objects={"As suits each column": "auto", "Their own values": "normal", "Their ranks": "ranks"},
        label="Numbers are normal in",
        doc="The text fits a normal to the values. On ranks, ratings, zeros and skewed columns keep their shape.",
    )


class SamplingLab(EvidenceLab):
    x = param.Integer(default=None, bounds=(0, None), label="Variable across")
    y = param.Integer(default=None, bounds=(0, None), label="Variable up")

    @property
    def is_of_table(self) -> bool:
        """Whether the model was learned from the table."""
        return self.data is not None

    def changed(self, name: str) -> None:
        super().changed(name)
        if name in ("x", "y"):
            self._check_below(name, len(self.schema))

    def sample_tiles(self) -> list[Tile]:
        schema = self.schema
        by_kind = sorted(range(len(schema)), key=lambda j: not isinstance(schema[j], ContinuousVariable)) * 2
        x, y = by_kind[0] if self.x is None else self.x, by_kind[1] if self.y is None else self.y
        menus: Markup = join(variable_menu(self, "y", schema, y), "by", variable_menu(self, "x", schema, x))
        scatter, histogram = self._sample_charts(x, y)
        title = "With evidence" if self.given() else "Samples"
        return [Tile("Real and sampled rows", scatter, menus, 1.3, shows_title=False), Tile(title, histogram)]

    def sample_downloads(self) -> dict[str, Callable[[], Download]]:
        rows = len(self.data.table) if self.data is not None else _SYNTHETIC_ROWS
        title = "synthetic rows" + " given the evidence" * bool(self.given())

        def synthetic(file_format: str) -> Download:
            return table_file(self.density.sample(rows, self.given(), random_state=0), title, file_format)

        return {f"{rows:,} {title}, {name}": partial(synthetic, name.lower()) for name in ("CSV", "xlsx")}

    @remembered("density")
    def _real_rows(self) -> np.ndarray:
        schema = self.schema
        if self.data is None or not self.is_of_table:
            return np.empty((0, len(schema)))
        return schema.encode(self.data.train.iloc[thinned(len(self.data.train), 1000)])

    @remembered("density", "evidence")
    def _sample_charts(self, x: int, y: int) -> tuple[Chart, Chart]:
        schema, real = self.schema, self._real_rows()
        drawn = schema.encode(self.density.sample(_SAMPLES, self.given(), random_state=0))
        both = np.vstack([real, drawn])
        across, up = axis_of(schema[x], both[:, x]), axis_of(schema[y], both[:, y], is_across=False)
        keys = [Key("real", "line", "circle"), Key("sampled", "accent", "triangle")]
        points = [
            Points(
                spread(schema[x], rows[:, x], 0), spread(schema[y], rows[:, y], 1), key.color, key.marker, 6, opacity
            )
            for rows, key, opacity in zip((real, drawn), keys, (0.8, 0.55), strict=True)
        ]
        edges = bin_edges(schema[x], both[:, x])
        counts = (np.histogram(placed(schema[x], rows[:, x]), edges)[0] for rows in (real, drawn))
        real_shares, drawn_shares = (own / max(own.sum(), 1) for own in counts)
        outline = Line(np.repeat(edges, 2), np.concatenate([[0], np.repeat(drawn_shares, 2), [0]]), "accent", 2.5)
        bars: list[Layer] = [Boxes(edges[:-1], edges[1:], 0, real_shares, "line", 0.7), outline]
        legend = [Key("real", "line"), Key("sampled", "accent", "line")]
        histogram = Chart(across, Axis("share of rows", percent=True), bars, legend[not len(real) :])
        return Chart(across, up, points), histogram
