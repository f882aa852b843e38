"""Charts of searches: fit against size, and the criteria along a path."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aitools_viz.core.compositional.scores import Scores
from aitools_viz.core.wording import rounded
from aitools_viz.graphs.chart import Axis, Chart, Layer, Line, Points
from aitools_viz.graphs.palette import Key


@dataclass(frozen=True)
class Series:
    """Models, each with a text for its tooltip. A click on one calls `action` with its key."""

    key: Key
    scores: Sequence[Scores]
    texts: Sequence[str]
    action: str = ""
    keys: Sequence[int | str] | int = 0
    is_path: bool = True
    size: float = 7


def fit_chart(series: Sequence[Series], current: Scores | None = None) -> Chart:
    """KL against df, which is on a log scale. The best models are towards the lower left."""
    layers: list[Layer] = []
    fits = np.array([scores.kl for own in series for scores in own.scores])
    # The last few cuts cost so much that on an even scale all the paths would lie on the axis.
    is_rooted = 5 * np.median(fits) + 1e-4 < fits.max() < math.inf

    def height(scores: Scores) -> float:
        return math.sqrt(max(scores.kl, 0)) if is_rooted else scores.kl

    for own in series:
        x, y = [_log(scores.df) for scores in own.scores], [height(scores) for scores in own.scores]
        tips = [
            f"{text}\nKL {scores.kl:.5f}, df {scores.df:,}, BIC {scores.bic:,.1f}"
            for text, scores in zip(own.texts, own.scores, strict=True)
        ]
        layers += [Line(x, y, own.key.color, 1.5)] if own.is_path else []
        layers.append(Points(x, y, own.key.color, own.key.marker, own.size, 0.9, tips, own.keys, own.action))
    sizes = [_log(scores.df) for own in series for scores in own.scores]
    if current is not None:
        layers.append(Points(_log(current.df), height(current), "ink", "ring", 17))
    up = Axis("KL, bits, root scale", ticks=_root_ticks(fits.max())) if is_rooted else Axis("KL, bits")
    return Chart(Axis("df", ticks=log_ticks(min(sizes), max(sizes))), up, layers, [own.key for own in series])


def criteria_chart(scores: Sequence[Scores], current: int | None = None, action: str = "") -> Chart:
    """BIC and AIC by row, counted from 1, on a log scale if they span much. A star marks the lowest of each."""
    rows = np.arange(1, len(scores) + 1)
    values = {name: np.array([getattr(own, name.lower()) for own in scores]) for name in ("BIC", "AIC")}
    both = np.concatenate(list(values.values()))
    is_log = both.min() > 0 and both.max() > 8 * both.min()
    layers: list[Layer] = [] if current is None else [Line([current + 1] * 2, [-np.inf, np.inf], "line", 1.5)]
    keys = [Key("BIC", "accent", "line"), Key("AIC", "muted", "dashed")]
    for key, own in zip(keys, values.values(), strict=True):
        y, is_lowest = np.log10(own) if is_log else own, own == own.min()
        tips = [f"Row {row}: {key.label} {value:,.1f}" for row, value in zip(rows, own, strict=True)]
        layers.append(Line(rows, y, key.color, 2, key.marker == "dashed"))
        layers.append(
            Points(
                rows,
                y,
                key.color,
                np.where(is_lowest, "star", "circle"),
                np.where(is_lowest, 16, 5),
                1,
                tips,
                rows - 1,
                action,
            )
        )
    finite = both[np.isfinite(both)]
    ticks = log_ticks(*np.log10([finite.min(), finite.max()])) if is_log else None
    return Chart(Axis("row"), Axis("lower is better", ticks=ticks), layers, keys)


def log_ticks(low: float, high: float) -> dict[float, str]:
    """Round numbers between 10^low and 10^high, by their logarithms."""
    leads = (1, 2, 3, 5, 7) if high - low < 1.1 else (1, 2, 5) if high - low < 2.4 else (1,)
    powers = range(math.floor(low), min(math.ceil(high), 300) + 1, int((high - low) // 5) + 1)
    return {
        math.log10(lead) + power: rounded(lead * 10.0**power) if power < 5 else f"{lead}e{power}"
        for power in powers
        for lead in leads
    }


def _root_ticks(high: float) -> dict[float, str]:
    """Zero and round numbers up to `high`, by their square roots, a seventh of the axis apart or more."""
    ticks, top = {0.0: "0"}, math.floor(math.log10(high))
    for value in (lead * 10.0**power for power in range(top - 2, top + 1) for lead in (1, 2, 5)):
        if value <= high and math.sqrt(value) - max(ticks) >= math.sqrt(high) / 7:
            ticks[math.sqrt(value)] = rounded(value)
    return ticks


def _log(df: int) -> float:
    return math.log10(max(df, 1))
