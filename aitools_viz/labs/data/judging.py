"""The Data page's job of finding odd cells."""

from collections.abc import Callable

from markupsafe import Markup

from aitools_viz.core.generative.density_forest import DensityForest
from aitools_viz.core.wording import counted
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Download, Tabs, Tile
from aitools_viz.labs.data.state import DataState
from aitools_viz.labs.html.markup import bold, button, clipped, join, note, table, tag
from aitools_viz.labs.panels.applying import odd_download, own_format
from aitools_viz.labs.panels.oddities import ODD, ODD_BY_CHANCE, Oddities

_MOST_LISTED = 8


@derived(shared=True)
def _forest(lab: DataState) -> DensityForest:
    return DensityForest(random_state=0).fit(lab.source.table)


@derived(shared=True)
def result(lab: DataState) -> Oddities:
    return Oddities(_forest(lab), lab.source.table)


def _chosen(lab: DataState) -> int:
    return min(lab.outlier, len(result(lab).rows) - 1)


def sentence(lab: DataState) -> Markup:
    return result(lab).story(_chosen(lab))


def body(lab: DataState) -> Markup:
    return result(lab).listing(_chosen(lab), has_cells=True)


def inspector(lab: DataState) -> Markup:
    cells = result(lab).cells
    counts, judged = (cells >= ODD).sum().sort_values(ascending=False, kind="stable"), cells.count().sum()
    lines = [[clipped(name, 200, counts.index), f"{own:,}"] for name, own in counts.head(_MOST_LISTED).items() if own]
    return join(
        tag("h3", "Odd cells ", tag("span.muted", clipped(lab.reading.name, 150))),
        note("A density forest judges each cell by the rest of its row, with the trees that never saw that row."),
        tag("div.row", [button(label, "download", label, style="primary") for label in downloads(lab)]),
        tag(
            "p",
            bold(f"{counts.sum():,}"),
            f" of {counted(judged, 'cell')} are off by {ODD:.0f} standard deviations or more.",
        ),
        note(f"Chance alone would make about {ODD_BY_CHANCE * judged:,.0f}. Odd need not be wrong: start at the top."),
        table(["Column", "Odd cells"], lines, numbers=[1]) if lines else None,
    )


def tabs(lab: DataState) -> Tabs:
    def why() -> list[Tile]:
        found, chosen = result(lab), _chosen(lab)
        return [Tile(f"Why row {found.number(chosen):,} is odd", found.chart(chosen))]

    return {"The row": why}


def code(lab: DataState) -> str:
    lines = [
        "model = av.DensityForest(random_state=0).fit(table)",
        "odd = model.outliers(table).sort_values('score', ascending=False)  # The page's row n is odd.loc[n - 1]",
    ]
    return lab.source.code(held_out=False) + "\n".join(lines)


def downloads(lab: DataState) -> dict[str, Callable[[], Download]]:
    reading = lab.reading
    return {
        "Download all rows' oddness": lambda: odd_download(_forest(lab), reading, reading.table, own_format(reading))
    }
