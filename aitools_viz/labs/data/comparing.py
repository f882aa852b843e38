"""The comparison of the model families, as a sentence, a table and a chart."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from markupsafe import Markup

from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.chart import Axis, Chart, Labels, Layer, Line, Points
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.markup import blank, bold, button, clipped, join, table, tag

if TYPE_CHECKING:
    from aitools_viz.core.comparison import Score

COMPARE_TAB = "Compare models"
_MOST_ROWS, _MOST_CELLS = 6000, 200_000
_JOBS = {"predicting": "predict", "filling": "fill holes", "drawing": "draw rows"}
_POWERS = ("1", "10", "100", "1k", "10k", "100k", "1M", "10M", "100M", "1G")


def compared_rows(data: Data) -> Data:
    """A forest has a distribution for each column in each leaf, so a wide table gives fewer rows."""
    return data.at_most(min(_MOST_ROWS, max(_MOST_CELLS // data.table.shape[1], 100)))


def advice(data: Data, scores: Sequence["Score"]) -> Markup:
    """Which model is for which job."""
    from aitools_viz.core.comparison import best_for

    parts = []
    for job, verb in _JOBS.items():
        if job in scores[-1].marks:
            aim = [verb, " ", clipped(data.target, 150)] if job == "predicting" else verb
            name = next((own.family for own in best_for(scores, job)), "")
            model = ["use the ", bold(name if name.startswith("Learn") else name.lower())] if name else "no model helps"
            parts.append(join(" To ", aim, ", ", model, "."))
    return join("On held-out rows:", parts) if parts else join("Too few rows are held out to score any job.")


def comparison_tiles(data: Data, scores: Sequence["Score"] | None) -> list[Tile]:
    used = compared_rows(data)
    sample = f", in a sample from {used.sampled_from:,}" if used.sampled_from else ""
    rows = f"from {counted(len(used.train), 'row')}, and scored on others{sample}"
    if scores is None:
        jobs = "predict, " * (data.target is not None) + "fill holes and draw rows"
        about = tag("p", f"Forests, the imputer, a circuit and a compositional model {jobs}. They are learned {rows}.")
        start = button("Compare them", "set", "compared", True, style="primary")
        return [Tile("Which model for which job?", tag("div.padded", about, start))]
    legend = blank(
        f"Learned {rows}. Marked: the best, and any within chance of it. Filling is the error saved against the mean "
        "or mode. Drawn rows are best at an AUC of 0.5, and copies have a closeness of 1. Likelihood decides no job."
    )
    jobs_tile = Tile("Each job's score", join(_table(data, scores), legend), share=1.55)
    return [jobs_tile, Tile("Likelihood", _chart([own for own in scores if math.isfinite(own.log_likelihood)]))]


def _table(data: Data, scores: Sequence["Score"]) -> Markup:
    from aitools_viz.core.comparison import best_for

    is_number = data.task == "number"
    unit = ", days" if is_number and data.table[data.target].dtype.kind in "Mm" else ""
    columns: dict[str, tuple[str, Callable[[float], str]]] = {
        "predicting": (f"RMSE{unit}", rounded) if is_number else ("Accuracy", "{:.1%}".format),
        "filling": ("Filling", lambda gain: f"{gain:z.0%}".replace("-", "−")),
        "drawing": ("AUC", "{:.2f}".format),
    }
    jobs = [job for job in columns if job in scores[-1].marks]

    def cell(score: "Score", job: str) -> Markup | str:
        if job not in score.marks:
            return "–"
        text = columns[job][1](score.marks[job].value)
        return tag("mark", text) if score in best_for(scores, job) else text

    lines = [
        [
            tag("span", score.family.removesuffix(" model").removesuffix(" columns"), title=score.settings),
            *(cell(score, job) for job in jobs),
            "–" if math.isnan(score.closeness) else f"{score.closeness:.2f}",
            f"{score.learning_seconds:,.2f} s",
        ]
        for score in scores
    ]
    header = ["Model", *(columns[job][0] for job in jobs), "Closeness", "Time"]
    return table(header, lines, numbers=range(1, len(header)), style="nowrap.roomy")


def _chart(scores: Sequence["Score"]) -> Chart:
    x = [math.log10(max(score.parameters, 1)) for score in scores]
    y = [score.log_likelihood for score in scores]
    left, right = min(x) - (margin := 0.25 * (max(x) - min(x)) + 0.4), max(x) + margin
    span = max(y) - min(y) or 1.0
    # Each name takes the nearest line above or below its point that no neighbour's has, since families may tie.
    # The highest point chooses first, so that a name never lies beyond a neighbour's point.
    placed: dict[int, float] = {}
    for index in sorted(range(len(y)), key=y.__getitem__, reverse=True):
        near = [other for other in range(len(x)) if abs(x[other] - x[index]) < (right - left) / 3]
        taken = [*(y[other] for other in near), *(placed[other] for other in near if other in placed)]
        lines = [y[index] + 0.08 * span * line for line in (1, -1, 2, -2, 3, -3)]
        placed[index] = next((own for own in lines if all(abs(own - h) > 0.07 * span for h in taken)), lines[-1])
    heights = [placed[index] for index in range(len(y))]
    tips = [
        f"{score.family}\n{score.log_likelihood:.3f} a row, with {score.parameters:,} parameters" for score in scores
    ]
    layers: list[Layer] = [
        Line([-math.inf, math.inf], [y[-1], y[-1]], "line", 1, dashed=True),
        Points(x, y, ["accent"] * (len(x) - 1) + ["muted"], size=11, tip=tips),
        *(Line([a, a], [b, (b + h) / 2], "line", 1) for a, b, h in zip(x, y, heights, strict=True)),
        Labels(x, heights, [s.short for s in scores]),
    ]
    ticks: dict[float, str] = {power: text for power, text in enumerate(_POWERS) if left <= power <= right}
    limits = min(*y, *heights) - 0.13 * span, max(*y, *heights) + 0.13 * span
    return Chart(Axis("free parameters", (left, right), ticks), Axis("log-likelihood on bins", limits), layers)
