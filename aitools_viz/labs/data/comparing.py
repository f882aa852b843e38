"""The comparison of the model families, as a table and a chart."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from aitools_viz.core.wording import counted
from aitools_viz.graphs.chart import Axis, Chart, Labels, Layer, Line, Points
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.markup import blank, bold, button, join, table, tag

if TYPE_CHECKING:
    from aitools_viz.core.comparison import Score

COMPARE_TAB = "Compare models"
_MOST_ROWS, _MOST_CELLS = 20_000, 1_000_000
_POWERS = ("1", "10", "100", "1k", "10k", "100k", "1M", "10M", "100M", "1G")


def compared_rows(data: Data) -> Data:
    """A forest has a distribution for each column in each leaf, so a wide table gives fewer rows."""
    return data.at_most(min(_MOST_ROWS, _MOST_CELLS // data.table.shape[1]))


def comparison_tiles(data: Data, scores: Sequence["Score"] | None) -> list[Tile]:
    used = compared_rows(data)
    sample = f", in a sample from {used.sampled_from:,}" if used.sampled_from else ""
    rows = f"from {counted(len(used.train), 'row')}, and scored on {len(used.test):,} others{sample}."
    if scores is None:
        about = tag(
            "p",
            f"A generative forest, a LearnSPN circuit and a compositional model are learned {rows} Numbers are cut "
            "into five bins first, so that all three give probabilities to the very same cells.",
        )
        return [
            Tile(
                "Three families",
                tag("div.padded", about, button("Compare them", "set", "compared", True, style="primary")),
            )
        ]
    best = max(score.log_likelihood for score in scores)
    lines = [
        [
            tag("span", score.family, title=score.settings),
            (bold if score.log_likelihood == best else str)(f"{score.log_likelihood:.3f}".replace("-", "−")),
            f"{score.parameters:,}",
            f"{score.learning_seconds * 1000:,.0f} ms",
        ]
        for score in scores
    ]
    header = [
        "Model",
        tag("span", "Log-lik.", title="Natural log, the mean of the held-out rows"),
        "Parameters",
        "Time",
    ]
    body = join(
        table(header, lines, numbers=[1, 2, 3], style="nowrap.roomy"),
        blank(f"Higher is better. All were learned on the same bins {rows}"),
    )
    return [Tile("Held-out log-likelihood", body, share=1.1), Tile("Fit against size", _chart(scores))]


def _chart(scores: Sequence["Score"]) -> Chart:
    x = [math.log10(max(score.parameters, 1)) for score in scores]
    y = [score.log_likelihood for score in scores]
    left, right = min(x) - (margin := 0.25 * (max(x) - min(x)) + 0.4), max(x) + margin
    span = max(y) - min(y) or 1.0
    # Each name takes the nearest line above or below its point that no neighbour's has, since families may tie.
    heights: list[float] = []
    for across, up in zip(x, y, strict=True):
        taken = [height for other, height in zip(x, heights, strict=False) if abs(other - across) < (right - left) / 4]
        lines = [up + 0.17 * span * line for line in (1, -1, 2, -2, 3)]
        heights.append(next((own for own in lines if all(abs(own - h) > 0.16 * span for h in taken)), lines[-1]))
    tips = [f"{score.family}\n{score.settings}\n{score.log_likelihood:.3f} a row" for score in scores]
    layers: list[Layer] = [
        Line([-math.inf, math.inf], [y[-1], y[-1]], "line", 1, dashed=True),
        Points(x, y, ["accent"] * (len(x) - 1) + ["muted"], size=11, tip=tips),
        Labels(x, heights, [s.short for s in scores]),
    ]
    ticks: dict[float, str] = {power: text for power, text in enumerate(_POWERS) if left <= power <= right}
    limits = min(*y, *heights) - 0.13 * span, max(*y, *heights) + 0.13 * span
    return Chart(Axis("free parameters", (left, right), ticks), Axis("log-likelihood", limits), layers)
