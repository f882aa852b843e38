"""The Data page's job of drawing synthetic rows, with the report on them and the rules that the user enforces."""

from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path

import pandas as pd
from markupsafe import Markup

from aitools_viz.core.generative.density_forest import DensityForest
from aitools_viz.core.reporting import collecting
from aitools_viz.core.synthetic.report import TableComparison, compare_tables, sentences_of
from aitools_viz.core.synthetic.rules import Rule
from aitools_viz.core.wording import counted
from aitools_viz.graphs import likeness
from aitools_viz.graphs.lettering import text_width
from aitools_viz.labs.base.exports import table_file
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Download, Tabs, Tile
from aitools_viz.labs.data.state import DataState
from aitools_viz.labs.html.controls import entry
from aitools_viz.labs.html.markup import blank, bold, button, clipped, join, note, table, tag
from aitools_viz.labs.html.previews import preview

_MOST_RULES = 6


@derived(shared=True)
def _forest(lab: DataState) -> DensityForest:
    """The held-out rows stay unseen, to show the report what a new row is like."""
    return DensityForest(random_state=0).fit(lab.source.train)


def _rules(lab: DataState) -> list[Rule]:
    names = {str(name): name for name in lab.source.table.columns.tolist()}
    return [Rule(names[low], names[high]) for low, high in lab.enforced]


def _count(lab: DataState) -> int:
    return lab.drawn or len(lab.source.table)


@derived()
def _rows(lab: DataState) -> pd.DataFrame:
    return _forest(lab).sample(_count(lab), random_state=0, where=_rules(lab) or None)


@derived()
def result(lab: DataState) -> TableComparison:
    data, rows = lab.source, _rows(lab)
    with collecting():  # Growing the forest has named the empty columns.
        return compare_tables(data.train, rows, data.test if len(data.test) else None)


def sentence(lab: DataState) -> Markup:
    report, real = result(lab), counted(len(lab.source.train), "real row")
    story = join("A density forest of ", real, " drew ", bold(counted(_count(lab), "synthetic row")), ".")
    if not pd.isna(report.auc):
        story = join(
            story,
            " They are told from real ones with an AUC of ",
            bold(f"{report.auc:.2f}"),
            ", where 0.5 is guessing.",
        )
    broken = bold(counted(len(report.rules), "rule"))
    return join(story, [" Some break ", broken, " that every real row obeys."] if report.rules else None)


def body(lab: DataState) -> Markup:
    return preview(_rows(lab))


def inspector(lab: DataState) -> Markup:
    *findings, _, privacy = sentences_of(report := result(lab))
    count = entry(("set", "drawn"), _count(lab), "Rows to draw", type="number", min=1, style="width:90px")
    files = [button(label.rpartition(" ")[2], "download", label, style="primary") for label in downloads(lab)]

    def line(rule: Rule, share: str, label: str, is_on: bool) -> list[object]:
        low, high = (clipped(name, 150, report.columns.index) for name in (rule.low, rule.high))
        is_long = text_width(f"{rule.low} ≤ {rule.high}") > 165
        text = join(tag("div", low), "≤ ", high) if is_long else join(low, " ≤ ", high)
        return [text, share, button(label, "enforce", [[str(rule.low), str(rule.high)]], is_on)]

    lines = [line(rule, f"{max(rule.broken, 0.001):.1%}", "Enforce", True) for rule in report.rules[:_MOST_RULES]]
    lines += [line(rule, "none", "Let go", False) for rule in _rules(lab)]
    every = [[str(rule.low), str(rule.high)] for rule in report.rules]
    together = "both" if len(every) == 2 else f"all {len(every):,}"
    return join(
        tag("h3", "Synthetic rows ", tag("span.muted", clipped(lab.reading.name, 150))),
        tag("div.row", count, "rows, as", files),
        table(["Real rows obey", "Broken", ""], lines, numbers=[1, 2], style="nowrap") if lines else None,
        tag("div.row", button(f"Enforce {together}", "enforce", every, True)) if len(every) > 1 else None,
        tag("h4", "The report"),
        [note(text) for text in findings],
        None if lines else note("They break no rule a ≤ b that every real row obeys."),
        tag("div.doubt", privacy),
    )


def tabs(lab: DataState) -> Tabs:
    def columns() -> list[Tile]:
        report = result(lab)
        is_chosen = lab.agreeing is not None and lab.agreeing < len(report.columns)
        name = report.columns.index[lab.agreeing] if is_chosen else report.columns.idxmin()
        return [
            Tile("Agreement: click a column", likeness.agreement_chart(report, "see_agreement")),
            Tile("The column's values", likeness.column_chart(report, name), shows_title=False),
        ]

    def pairs() -> list[Tile]:
        has_pairs = len(result(lab).pairs) > 0
        return [
            Tile("Pairs", likeness.pairs_chart(result(lab)) if has_pairs else blank("There is no pair of columns."))
        ]

    return {
        "Each column": columns,
        "Each pair": pairs,
        "Closeness": lambda: [Tile("Closeness to real rows", likeness.closeness_chart(result(lab)))],
    }


def code(lab: DataState) -> str:
    def values(name: Hashable) -> str:
        return f"rows[{name!r}]" + ".to_numpy()" * (lab.source.table[name].dtype == "category")

    rules = [f"({values(rule.low)} <= {values(rule.high)})" for rule in _rules(lab)]
    where = f", where=lambda rows: {' & '.join(rules)}" * bool(rules)
    lines = [
        "model = av.DensityForest(random_state=0).fit(train)",
        f"synthetic = model.sample({_count(lab)}, random_state=0{where})",
        f"report = av.compare_tables(train, synthetic{', unseen=test' * bool(len(lab.source.test))})",
    ]
    return lab.source.code() + "\n".join(lines)


def downloads(lab: DataState) -> dict[str, Callable[[], Download]]:
    def make(file_format: str) -> Download:
        return table_file(_rows(lab), f"{Path(lab.reading.name).stem} synthetic", file_format)

    return {f"The synthetic rows, {name}": partial(make, name.lower()) for name in ("CSV", "xlsx")}
