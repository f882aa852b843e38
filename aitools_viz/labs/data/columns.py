"""How the Data page draws a column: as a line of the list, and in full in the inspector."""

from collections.abc import Hashable
from dataclasses import dataclass

from markupsafe import Markup

from aitools_viz.core.data.profile import KINDS, ColumnProfile
from aitools_viz.core.wording import counted
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, share_bar
from aitools_viz.labs.html.controls import checkbox, menu
from aitools_viz.labs.html.markup import class_key, clipped, drawing, join, meter, table, tag

MOST_CLASSES = 15
"""As many as there are class colours. With more, the bars are plain."""
_WIDTH, _HEIGHT, _BAR, _EXTENT = 108, 20, 150, 185


@dataclass(frozen=True)
class Column:
    """`position` is in the table as it was read. `role` is "class", "target", "counts", "left out" or empty."""

    position: int
    name: Hashable
    meaning: str
    role: str
    profile: ColumnProfile


def column_list(columns: list[Column], selected: int) -> Markup:
    names = [column.name for column in columns]
    positions = [column.position for column in columns]
    return table(
        ["Use", "Column", "Kind", "Holes", "Distinct", "Values", ""],
        [_line(column, names) for column in columns],
        numbers=[3, 4],
        actions=[("set", "column", position) for position in positions],
        current=positions.index(selected) if selected in positions else None,
        style="nowrap.roomy.columns",
    )


def _line(column: Column, names: list[Hashable]) -> list[Markup | str]:
    profile, name = column.profile, column.name
    is_used = column.role != "left out"
    kinds = {kind: kind for kind in KINDS}
    kind = menu(("set_kind", column.position), kinds, profile.kind, f"Kind of {name}")
    title = join(
        tag("span" if is_used else "span.left-out", clipped(name, 165, names)),
        tag("span.muted", " ", column.meaning) if column.meaning else None,
        [" ", tag("mark", column.role)] if column.role in ("class", "target", "counts") else None,
    )
    return [
        checkbox(("use", column.position), is_used, f"Use {name}"),
        title,
        kind if column.role in ("", "class", "target") else tag("span.muted", profile.kind),
        join(_share(profile.holes), " ", meter(profile.holes, "bad")) if profile.holes else tag("span.muted", "none"),
        f"{profile.distinct:,}",
        _histogram(profile, "accent" if is_used else "line"),
        tag("span.muted", clipped(_extent(profile), _EXTENT)),
    ]


def _share(share: float) -> str:
    return "< 0.1%" if share < 0.001 else f"{share:.1%}"


def _extent(profile: ColumnProfile) -> str:
    if profile.kind == "categorical" or len(profile.bars) < 2:
        lists = [", ".join(profile.bars[:n]) + ", …" * (n < len(profile.bars)) for n in range(6, 0, -1)]
        return next((text for text in lists if text_width(text) <= _EXTENT), lists[-1].removesuffix(", …"))
    ends = profile.bars[0].split(" to ")[0], profile.bars[-1].split(" to ")[-1]
    return " to ".join(end[:10] if profile.kind == "date" else end for end in ends)


def _histogram(profile: ColumnProfile, color: str) -> Markup:
    """Labels stand apart, and ranges touch. The bar of all the rare labels together would dwarf the others."""
    counts = profile.counts
    if profile.kind == "categorical" and profile.distinct > len(counts):
        counts = counts[:-1]
    step = min(_WIDTH / max(len(counts), 1), 22)
    gap = step / 4 if profile.kind == "categorical" else 0.5
    heights = [max(_HEIGHT * count / max(counts), 1) if count else 0 for count in counts]
    bars = [Box(step * i, _HEIGHT - height, step - gap, height, color, opacity=0.6) for i, height in enumerate(heights)]
    return drawing(bars, _WIDTH, _HEIGHT, "Histogram")


def column_details(column: Column, target: Hashable, classes: list[str]) -> Markup:
    """A bar for each label or range, divided among the `classes` of `target`, or beside its mean there."""
    profile, most = column.profile, max(column.profile.counts, default=1)
    is_divided = bool(classes) and profile.by_class.shape[1] > 1
    full = _BAR - 60 * bool(profile.means)

    def bar(by_class: list[int]) -> Markup:
        width = full * sum(by_class) / most
        plain = Box(0, 0, width, 12, "line" if is_divided else "accent", opacity=0.6)
        labelled = by_class[: len(classes)] if is_divided else []
        return drawing([plain, *share_bar(labelled, 0, 0, full * sum(labelled) / most, 12)], full, 12)

    def label(text: str) -> Markup:
        if profile.kind == "categorical" or not are_long:
            return clipped(text, 115, profile.bars)
        return tag("span", "≥ ", shorten(text.split(" to ")[0][:16], 115), title=text)

    are_long = any(text_width(text) > 115 for text in profile.bars)
    rows = [
        [label(text), bar(by_class), f"{sum(by_class):,}"]
        for text, by_class in zip(profile.bars, profile.by_class.tolist(), strict=True)
    ]
    for row, mean in zip(rows, profile.means, strict=False):
        row.append(clipped(mean, 95))
    header = ["", "", "Rows", clipped(f"Mean {target}", 95)] if profile.means else []
    holes = f"{_share(profile.holes)} holes" if profile.holes else "no holes"
    facts = [column.meaning, profile.kind, counted(profile.distinct, "distinct value"), holes]
    legend = [tag("span.muted", clipped(target, 120), ":"), map(class_key, classes, range(len(classes)))]
    return join(
        tag("h3", clipped(column.name, 220), [" ", tag("span.muted", column.role)] if column.role else None),
        tag("p.muted", " · ".join(filter(None, facts))),
        tag("div.row", legend, style="font-size:14px;row-gap:0") if is_divided else None,
        table(header, rows, numbers=[2, 3], style="nowrap.histogram"),
    )
