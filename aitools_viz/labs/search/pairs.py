"""The Search lab's lists of pairs: the links that the model has, and those that it misses."""

import math

import pandas as pd
from markupsafe import Markup

from aitools_viz.core.compositional.pairs import worst_misses
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.naming import Naming
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.markup import clipped, join, meter, note, table, tag
from aitools_viz.labs.search.state import SearchState

_MOST_ROWS = 60


def pair_tiles(lab: SearchState) -> list[Tile]:
    if (facts := lab.pair_facts()) is None:
        return [Tile("No pairs", tag("div.padded", note("This model is too large to work out all its pairs.")))]
    among = f", among {part}" if (part := lab.graph().part_shown) else ""
    links = facts[facts["linked"]].sort_values("bits", ascending=False, kind="stable")
    title = counted(len(links), "link") + among
    missed = facts.loc[worst_misses(facts, len(facts))] if lab.has_table else None
    if missed is None or missed.empty:
        nothing = Tile("Nothing missed", tag("div.padded", note("No other pair is off by more than chance.")))
        return [Tile(title, _listing(links, "bits", "Bits", lab.naming, 200), share=3), *[nothing] * lab.has_table]
    listing = _listing(missed, "unexplained_bits", "Bits missed", lab.naming, 95)
    return [
        Tile(title, _listing(links, "bits", "Bits", lab.naming, 95)),
        Tile(f"{counted(len(missed), 'pair')} missed beyond chance", listing),
    ]


def _listing(facts: pd.DataFrame, column: str, heading: str, naming: Naming, width: float) -> Markup:
    """`width` is that of each name."""
    is_signed = bool(facts["sign"].isin([1, -1]).any())
    most, is_tested, lines = facts[column].max() or 1, column == "bits" and facts["p_value"].notna().any(), []
    for pair, row in facts.head(_MOST_ROWS).iterrows():
        a, b = (clipped(naming.caption(j) or naming.short[j], width, naming.schema.names) for j in pair)
        test = "" if math.isnan(p_value := row["p_value"]) else rounded(p_value, 2) if p_value else "< 1e-300"
        sign = [{1: "+", -1: "−"}.get(row["sign"], "none")] * is_signed
        lines.append(
            [join(a, " – ", b), *sign, meter(row[column] / most), f"{row[column]:.3f}", *[test] * bool(is_tested)]
        )
    header = ["Pair", *["Sign"] * is_signed, "Strength", heading, *["p"] * bool(is_tested)]
    rest = note(f"and {len(facts) - len(lines):,} more") if len(facts) > len(lines) else None
    return join(table(header, lines, numbers=[2 + is_signed, 3 + is_signed], style="nowrap"), rest)
