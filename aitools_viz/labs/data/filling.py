"""The Data page's job of filling the holes, and its check on cells that are hidden for the purpose."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from markupsafe import Markup

from aitools_viz.core.data.writing.rewriting import filled_file
from aitools_viz.core.filling.imputer import fill_holes
from aitools_viz.core.filling.recovery import recovery
from aitools_viz.core.questions.applying import filled_from
from aitools_viz.core.wording import counted, listing, rounded
from aitools_viz.graphs.likeness import recovery_chart
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Download, Tabs, Tile
from aitools_viz.labs.data.state import DataState
from aitools_viz.labs.html.markup import blank, bold, button, clipped, join, note, table, tag
from aitools_viz.labs.html.previews import doubt
from aitools_viz.labs.panels.answered import filled_preview
from aitools_viz.labs.panels.applying import own_format, table_download

_LEAST_GAIN = 0.05
_MOST_CHECKED = 40
_MOST_LISTED = 12


@derived(shared=True)
def result(lab: DataState) -> pd.DataFrame:
    return fill_holes(lab.source.table, random_state=0)


@derived()
def _counts(lab: DataState) -> pd.Series:
    """Of the filled cells in each column that has any, the most first."""
    counts = result(lab).count() - lab.source.table.count()
    return counts[counts > 0].sort_values(ascending=False, kind="stable")


@derived(shared=True)
def _recovery(lab: DataState) -> pd.DataFrame:
    """Of the columns with holes, or of a complete table any."""
    names = _counts(lab).index if len(_counts(lab)) else lab.source.table.columns
    return recovery(lab.source.table, 0, names[:_MOST_CHECKED])


def sentence(lab: DataState) -> Markup:
    if not len(counts := _counts(lab)):
        return join("There is ", bold("no hole to fill"), " in the columns in use.")
    filled = bold(counted(counts.sum(), "hole"))
    story = join("Filled ", filled, f" in {counted(len(counts), 'column')}, each from the other cells of its row.")
    if not lab.checked or not len(gains := _recovery(lab)["gain"]):
        return story
    mean = bold(f"{abs(gains.mean()):.0%} {'less' if gains.mean() >= 0 else 'more'} error")
    return join(story, " On hidden cells that makes ", mean, " than the mean or mode, on average.")


@derived()
def body(lab: DataState) -> Markup:
    before = lab.source.table
    if not len(holed := np.flatnonzero(before[_counts(lab).index].isna().any(axis="columns"))):
        return blank("The rows with holes would show here, with their filled cells marked.")
    return filled_preview(before.iloc[holed], result(lab).iloc[holed])


def inspector(lab: DataState) -> Markup:
    counts, read = _counts(lab), lab.reading.table
    lines = [[clipped(name, 200, counts.index), f"{count:,}"] for name, count in counts.head(_MOST_LISTED).items()]
    if len(rest := counts.iloc[_MOST_LISTED:]):
        lines.append([tag("span.muted", counted(len(rest), "other")), f"{rest.sum():,}"])
    kept = [name for name, own in read.items() if own.hasnans and name not in counts.index]
    gains = _recovery(lab)["gain"] if lab.checked else pd.Series([], dtype=float)
    weak = [name for name in gains.index[gains < _LEAST_GAIN] if name in counts.index]
    return join(
        tag("h3", "Filling ", tag("span.muted", clipped(lab.reading.name, 150))),
        note("Each column is predicted from the others, by av.Imputer. The other pages keep the holes."),
        tag("div.row", [button(label, "download", label, style="primary") for label in downloads(lab)]),
        doubt(f"The holes in {listing(kept, 4)} stay: only columns in use that have a value are filled.")
        if kept
        else None,
        doubt(f"The rest of a row says next to nothing of {listing(weak, 4)}: fills there are guesses.")
        if weak
        else None,
        table(["Column", "Filled"], lines, numbers=[1]) if lines else None,
        note("Best guesses vary less than true values. For standard errors, use av.multiple_impute."),
    )


def tabs(lab: DataState) -> Tabs:
    return {"Check": lambda: _check_tiles(lab)}


def _check_tiles(lab: DataState) -> list[Tile]:
    if not lab.checked:
        about = "Before you use the filled table: hide a fifth of each column's known cells, fill them, and compare."
        check = button("Check on hidden cells", "set", "checked", True, style="primary")
        return [Tile("How far can the fills be trusted?", tag("div.padded", tag("p", about), check))]
    if not len(found := _recovery(lab)):
        return [Tile("Recovered", blank("No column has the five known cells that this takes."))]

    def figure(row: pd.Series, method: str) -> str:
        if row["measure"] == "right":
            return f"{row[method]:.0%} right"
        return f"± {rounded(row[method])}" + " days" * (lab.source.table[row.name].dtype.kind in "Mm")

    lines = [
        [clipped(name, 130, found.index), f"{row['hidden']:,}", figure(row, "imputer"), figure(row, "baseline")]
        for name, row in found.iterrows()
    ]
    listed = table(["Column", "Hidden", "Filled", "Mean or mode"], lines, numbers=[1, 2, 3], style="nowrap.roomy")
    part = f", in {_MOST_CHECKED} columns" * (len(found) == _MOST_CHECKED)
    return [Tile(f"Hidden cells recovered{part}", listed), Tile("Gain", recovery_chart(found))]


def code(lab: DataState) -> str:
    return lab.source.code(held_out=False) + "filled = av.Imputer(random_state=0).fit_transform(table)"


def downloads(lab: DataState) -> dict[str, Callable[[], Download]]:
    def as_read(rows: pd.DataFrame) -> pd.DataFrame:
        """With the columns that are left out, and with each counted row once."""
        filled = result(lab)
        if lab.choices.counts is not None:
            counts = rows[lab.choices.counts].to_numpy(int)
            firsts = (counts.cumsum() - counts)[counts > 0]
            filled = filled.iloc[firsts].set_axis(rows.index[counts > 0]).reindex(rows.index)
        return filled_from(rows, filled)

    def make() -> Download:
        reading = lab.reading
        return table_download(
            "filled",
            reading,
            own_format(reading),
            lambda: as_read(reading.table),
            lambda file: filled_file(file, as_read(file.table)),
        )

    return {"Download the filled table": make} if len(_counts(lab)) else {}
