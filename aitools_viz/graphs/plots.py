"""The pieces of charts that show a table's variables."""

import re
from collections.abc import Iterable

import numpy as np

from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.wording import rounded
from aitools_viz.graphs.chart import Axis, Boxes
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.palette import class_color

MOST_POINTS = 1500
_MOST_TICKS, _MOST_UPRIGHT = 10, 32
_BIN = re.compile(r"[<≥] \S+|\[\S+, \S+\)")


def brief(variable: Variable, value: float) -> str:
    """An encoded value in a few characters."""
    if np.isnan(value):
        return "missing"
    text = variable.text(value)
    if not isinstance(variable, ContinuousVariable):
        return text
    if variable.is_coded:
        return text[:16] if variable.is_date else text
    return rounded(value, 5) if len(text) > 8 else text.replace("-", "−")


def roughly(variable: ContinuousVariable, value: float, span: float) -> str:
    """An encoded value, as precisely as it is worth reading among values that lie within `span`."""
    return brief(variable, round(value) if span > 5 else value) if variable.is_coded else rounded(value)


def brief_label(text: str, width: float, size: float = 14, among: Iterable[object] = ()) -> str:
    """A label cut to fit. A bin's ends are rounded first, since digits cut from their middle would mislead.

    >>> brief_label("[0.275123456, 0.333987654)", 95)
    '[0.275, 0.334)'
    >>> brief_label("[2019-05-01, 2020-08-05)", 112)
    '[2019-05-01…'
    """
    short = text
    for digits in (5, 4, 3, 2) if _BIN.fullmatch(text) else ():
        if text_width(short, size) <= width:
            break
        first, *parts = re.split(r"(-?\d+\.\d+(?:e[-+]\d+)?)", text)
        short = first + "".join(
            rounded(float(end), digits) + rest for end, rest in zip(parts[::2], parts[1::2], strict=True)
        )
    if text_width(short, size) > width and (start := re.fullmatch(r"(\[[-−\d][^,]*), [-−\d][^,]*\)", short)):
        short = start[1] + "…"
    return shorten(short, width, size, among=among)


def label_ticks(texts: list[str], room: float, most: int = _MOST_TICKS) -> dict[float, str]:
    """Ticks at 0, 1, …, of which every so many are left out when there are more than `most`."""
    stride = -(-len(texts) // most) or 1
    return {position: brief_label(texts[position], room, 13, texts) for position in range(0, len(texts), stride)}


def names_axis(names: list[str]) -> Axis:
    """An x axis for many variables, at 0, 1, …. Each has its name, unless they are more than a small chart holds."""
    stride = -(-len(names) // _MOST_UPRIGHT)
    ticks = {float(place): shorten(names[place], 90, 13, among=names) for place in range(0, len(names), stride)}
    return Axis("" if stride == 1 else f"{len(names):,} variables", (-0.5, len(names) - 0.5), ticks, upright=True)


def _slots(variable: Variable) -> np.ndarray:
    """The encoded values that each get a place of their own on an axis: labels, or the few values of a number."""
    return variable.few_values if isinstance(variable, ContinuousVariable) else np.arange(variable.size)


def placed(variable: Variable, values: np.ndarray) -> np.ndarray:
    """Where encoded values lie on the variable's axis."""
    slots = _slots(variable)
    return np.where(np.isnan(values), np.nan, np.interp(values, slots, np.arange(len(slots)))) if len(slots) else values


def axis_of(variable: Variable, values: np.ndarray, is_across: bool = True) -> Axis:
    """An axis that holds these encoded values."""
    name = shorten(str(variable.name), 300 if is_across else 135)
    if isinstance(variable, BinnedVariable) and variable.size > 1:
        cuts = {code - 0.5: brief(variable.source, variable.quantiles[code][0]) for code in range(1, variable.size)}
        room = max(map(text_width, cuts.values())) + 8 if is_across else 40
        return Axis(
            name, (-0.5, variable.size - 0.5), dict(list(cuts.items())[:: int(room * variable.size // 320) + 1])
        )
    if not isinstance(variable, ContinuousVariable) or len(variable.few_values):
        texts = [variable.text(value) for value in _slots(variable)]
        room = 320 / min(len(texts) or 1, 8) if is_across else 80
        return Axis(name, (-0.5, max(len(texts), 1) - 0.5), label_ticks(texts, room, 8))
    seen = values[np.isfinite(values)]
    low, high = (float(seen.min()), float(seen.max())) if len(seen) else (0.0, 1.0)
    margin = 0.04 * (high - low) or 0.04 * abs(low) or 1.0
    # A date is wide, and one at the very end of a level axis would leave the chart.
    places = low + (high - low) * np.array([0.1, 0.5, 0.9] if is_across else [0, 0.5, 1])
    places = places.round() if high - low > 5 or variable.whole else places
    times = {place: brief(variable, place) for place in places} if variable.is_coded else None
    return Axis(name, (low - margin, high + margin), times)


def spread(variable: Variable, values: np.ndarray, seed: int) -> np.ndarray:
    """Where points go on the variable's axis: those with the same label are spread out, the same way each time."""
    if not len(_slots(variable)):
        return values
    return jittered(placed(variable, values), seed)


def jittered(places: np.ndarray, seed: int) -> np.ndarray:
    return places + np.random.default_rng(seed).uniform(-0.32, 0.32, len(places))


def thinned(count: int, most: int = MOST_POINTS) -> np.ndarray:
    """The positions of at most `most` rows to plot."""
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def bin_edges(variable: Variable, values: np.ndarray, bins: int = 24, through: float | None = None) -> np.ndarray:
    """Histogram edges, a bin per label or even bins of which one begins at `through`."""
    if not isinstance(variable, ContinuousVariable) or len(variable.few_values):
        return np.arange(max(len(_slots(variable)), 1) + 1) - 0.5
    seen = values[~np.isnan(values)]
    low, high = (seen.min(), seen.max()) if len(seen) else (0.0, 0.0)
    width = (high - low) / bins or abs(low) / bins or 1.0
    if variable.whole:
        width = np.ceil(width)
    start = low if through is None else through
    return start + width * np.arange(np.floor((low - start) / width), np.floor((high - start) / width) + 2)


def class_histogram(
    edges: np.ndarray, values: np.ndarray, classes: np.ndarray, weights: np.ndarray, labels: list[str]
) -> Boxes:
    """Bars stacked by class."""
    counts = np.histogram2d(classes, values, [np.arange(len(labels) + 1) - 0.5, edges], weights=weights)[0]
    code, bar = np.nonzero(counts)
    tops = counts.cumsum(axis=0)[code, bar]
    tips = [f"{labels[c]}: {count:,.0f}" for c, count in zip(code, counts[code, bar], strict=True)]
    return Boxes(edges[bar], edges[bar + 1], tops - counts[code, bar], tops, [class_color(c) for c in code], tip=tips)
