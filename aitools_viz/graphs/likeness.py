"""Charts of how like a real table a synthetic one is, and of how well hidden cells are recovered."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from aitools_viz.core.synthetic.report import TableComparison, distances_of, favours_other_labels, profile_of
from aitools_viz.core.wording import rounded
from aitools_viz.graphs.answers import rows_axis
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Labels, Layer, Line, Points
from aitools_viz.graphs.lettering import shorten
from aitools_viz.graphs.palette import Key

MOST_ROWS = 20
_AT_EACH_END = 8
_MOST_PAIRS = 1000
_REAL, _SYNTHETIC = "line", "accent"


def agreement_chart(report: TableComparison, action: str = "") -> Chart:
    """The columns that agree least come first. A bar's key is its column's position in `report.columns`."""
    order = np.argsort(report.columns.to_numpy(), kind="stable")[:MOST_ROWS]
    names, values, rows = list(map(str, report.columns.index[order])), report.columns.to_numpy()[order], _rows(order)
    tips = [f"{name}: {value:.1%}" for name, value in zip(names, values, strict=True)]
    layers: list[Layer] = [
        Boxes(0, values, rows - 0.35, rows + 0.35, tip=tips, key=order.tolist(), action=action),
        Labels(values + 0.015, rows, [f"{value:.0%}" for value in values], anchor="left"),
    ]
    label = "agreement with the real column" + f", the {len(order)} lowest" * (len(order) < len(report.columns))
    return Chart(Axis(label, (0, 1.12), Axis(percent=True).ticks_within(0, 1)), rows_axis(names), layers)


def column_chart(report: TableComparison, name: Hashable) -> Chart:
    texts, real, synthetic = profile_of(report, name)
    rows = _rows(real)
    tips = [f"{text}: {a:.1%} real, {b:.1%} synthetic" for text, a, b in zip(texts, real, synthetic, strict=True)]
    layers = [
        Boxes(0, real, rows - 0.38, rows, _REAL, tip=tips),
        Boxes(0, synthetic, rows, rows + 0.38, _SYNTHETIC, tip=tips),
    ]
    legend = [Key("real, above", _REAL), Key("synthetic, below", _SYNTHETIC)]
    return Chart(Axis("share of the rows", percent=True), rows_axis(texts, shorten(str(name), 200)), layers, legend)


def pairs_chart(report: TableComparison) -> Chart:
    """A point for each pair of columns. Of very many, those that differ most and those that depend most."""
    pairs = report.pairs
    pairs = pairs[(pairs.index < _MOST_PAIRS / 2) | (pairs["real"].abs().rank(ascending=False) <= _MOST_PAIRS / 2)]
    real, drawn = pairs["real"].to_numpy(), pairs["synthetic"].to_numpy()
    tips = [f"{a} and {b}: {x:z.2f} real, {y:z.2f} synthetic" for a, b, x, y, _ in pairs.itertuples(index=False)]
    ends = np.r_[real, drawn, 0.0, 0.1]
    limits = float(ends.min() - 0.06), float(ends.max() + 0.06)
    layers: list[Layer] = [
        Line(limits, limits, "line", 1.5, dashed=True),
        Points(real, drawn, _SYNTHETIC, opacity=0.65, tip=tips),
        Points(real[:1], drawn[:1], "bad", "ring", 14, tip=tips[:1]),
    ]
    widest = []
    for first, second, *figures in pairs.head(1).itertuples(index=False):
        # Such a pair lies near the diagonal, which shows only the strength.
        how = ", in which labels go together" * favours_other_labels(*figures)
        widest.append(Key(f"widest gap: {shorten(f'{first} and {second}', 240)}{how}", "bad", "ring", room=520))
    across, up = Axis("dependence in the real rows", limits), Axis("in the synthetic rows", limits)
    return Chart(across, up, layers, [Key("the same", "line", "dashed"), *widest])


def closeness_chart(report: TableComparison) -> Chart:
    """The share of rows within each distance of their nearest row. A model that copies has its line on the left."""
    distances, has_unseen = distances_of(report)
    shares = np.linspace(0, 1, 101)
    usual, drawn = (np.quantile(own, shares) for own in (distances.reference, distances.to_real))
    layers = [
        Line(np.r_[0, usual], np.r_[0, shares], "muted", dashed=True),
        Line(np.r_[0, drawn], np.r_[0, shares], _SYNTHETIC),
    ]
    reference = "synthetic to unseen" if has_unseen else "real to other real"
    across = Axis("distance to the nearest row", (0, 1.05 * float(max(usual[-2], drawn[-2])) or 1.0))
    legend = [Key("synthetic to real", _SYNTHETIC, "line"), Key(reference, "muted", "dashed")]
    return Chart(across, Axis("rows within it", (0, 1.02), percent=True), layers, legend)


def recovery_chart(found: pd.DataFrame) -> Chart:
    """Of what `recovery` gives: the columns in their order, or of many the best and the worst."""
    ranks = found["gain"].rank(method="first")
    shown = found[(ranks <= _AT_EACH_END) | (ranks > len(found) - _AT_EACH_END)]
    part = f": best and worst {_AT_EACH_END}" * (len(shown) < len(found))
    shown = shown.sort_values("gain", ascending=False, kind="stable") if part else shown
    gains, rows, tips = shown["gain"].to_numpy(), _rows(shown), []
    for name, own in shown.iterrows():
        words = f"off by {rounded(own['imputer'])}, and the mean by {rounded(own['baseline'])}"
        if own["measure"] == "right":
            words = f"{own['imputer']:.0%} right, and the commonest label {own['baseline']:.0%}"
        tips.append(f"{name}: {words}, in {own['hidden']:,} hidden cells")
    ends = gains.clip(-0.5)
    layers: list[Layer] = [
        Boxes(0, ends, rows - 0.35, rows + 0.35, np.where(gains < 0, "bad", "accent"), tip=tips),
        Line([0, 0], [-np.inf, np.inf], "muted", 1),
        Labels(ends.clip(0) + 0.015, rows, [f"{gain:z.0%}".replace("-", "−") for gain in gains], anchor="left"),
    ]
    low, label = float(ends.min(initial=0)), f"error saved{part}" if part else "less error than the mean or mode"
    across = Axis(label, (1.05 * low, 1.14), Axis(percent=True).ticks_within(low, 1))
    return Chart(across, rows_axis(list(map(str, shown.index))), layers)


def _rows(items: np.ndarray | pd.DataFrame) -> np.ndarray:
    return np.arange(len(items), dtype=float)
