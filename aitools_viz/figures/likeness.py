"""What `plot` and a notebook show of a report of `compare_tables`."""

from collections.abc import Iterator
from typing import Any

from aitools_viz.core.checks import choice
from aitools_viz.core.synthetic.report import NO_PROOF, TableComparison
from aitools_viz.graphs.chart import Chart
from aitools_viz.graphs.likeness import agreement_chart, closeness_chart, column_chart, pairs_chart

_VIEWS = {
    "columns": (agreement_chart, "How well each synthetic column agrees with the real one."),
    "pairs": (pairs_chart, "How much each pair of columns depends on each other."),
    "closeness": (closeness_chart, f"How near the synthetic rows lie to real ones. {NO_PROOF}"),
}


def likeness_picture(report: TableComparison, view: str | None, column: Any) -> tuple[Chart, str]:
    """The chart and its caption."""
    if column is not None:
        if view is not None:
            raise ValueError("Give a view of the whole report or a column's name as label, but not both.")
        return column_chart(report, column), f"{column} agrees by {report.columns[column]:.0%}."
    choice("view", view := "columns" if view is None else view, list(_VIEWS))
    chart_of, caption = _VIEWS[view]
    return chart_of(report), caption


def likeness_charts(report: TableComparison) -> Iterator[tuple[Chart, str]]:
    """Every view that has something to show, and the column that agrees least."""
    yield likeness_picture(report, "columns", None)
    yield likeness_picture(report, None, report.columns.idxmin())
    if len(report.pairs):
        yield likeness_picture(report, "pairs", None)
    yield likeness_picture(report, "closeness", None)
