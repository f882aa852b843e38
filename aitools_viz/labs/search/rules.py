"""The two rules side by side on ASIA, with the paper's unexplained jump worked out from the numbers."""

from functools import cache

from aitools_viz.core.compositional.cells import tabulate
from aitools_viz.core.compositional.greedy import greedy_search
from aitools_viz.core.compositional.search import state_of
from aitools_viz.core.data.datasets import DATASETS, load_dataset
from aitools_viz.graphs.naming import Naming
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.searches import Series, fit_chart
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.markup import bold, button, table, tag
from aitools_viz.labs.search.path import rows_of

RULES_TAB = "Two rules on ASIA"


@cache
def rule_tiles() -> list[Tile]:
    cells = tabulate(load_dataset("asia"))
    naming = Naming(cells.schema, DATASETS["asia"].meanings)
    published, chordal = (rows_of(state_of(greedy_search(cells, rule))) for rule in ("published", "chordal"))
    # The first step that costs far more than it seemed to.
    jump, move = next(
        (i, row.move) for i, row in enumerate(published) if row.move and row.move.change > 10 * row.move.cost + 0.01
    )
    before, after = published[jump - 1].sets, published[jump].sets
    a, b = (naming.short[j] for j in move.pair)
    holders = [members for members in before if set(move.pair) <= set(members)]
    lost = [
        (i, j)
        for members in move.dropped
        for i in members
        for j in members
        if i < j and not any(i in other and j in other for other in after)
    ]
    same_size = min(chordal, key=lambda row: abs(row.scores.df - published[jump].scores.df)).scores
    story = tag(
        "p",
        bold(f"Row {jump + 1}. "),
        f"{a} and {b} lie in {len(holders)} sets, {naming.structure(holders)}, so the chordal rule spares them. ",
        f"The published rule splits {naming.structure([move.members])}, ",
        f"which looks nearly free: {move.cost:.4f} bits. ",
        f"But its half {naming.structure(move.dropped)} is dropped as trivial, which cuts ",
        " and ".join(f"{naming.short[j]} from {naming.short[i]}" for i, j in lost),
        " and costs ",
        bold(f"{move.change:.4f}"),
        f" bits. At df {same_size.df} the chordal rule has lost only {same_size.kl:.4f}.",
        style="font-size:14px",
    )
    lines = [
        [index + 1, *(text for row in pair for text in (f"{row.scores.kl:.5f}", row.scores.df))]
        for index, pair in enumerate(zip(published, chordal, strict=False))
    ]
    listing = table(["Row", "Published: KL", "df", "Chordal: KL", "df"], lines, numbers=range(5), marked=jump)
    series = [
        Series(
            key,
            [row.scores for row in rows],
            [f"Row {i + 1}: {naming.structure(row.sets)}" for i, row in enumerate(rows)],
        )
        for key, rows in (
            (Key("published", "bad", "triangle"), published),
            (Key("chordal", "accent", "circle"), chordal),
        )
    ]
    show = button("Show it above", "open_paper", "asia", {"rule": "published", "step": jump, "tab": RULES_TAB})
    return [
        Tile("Both rules", fit_chart(series, published[jump].scores)),
        Tile("The jump", tag("div.padded", story, listing), show, 1.15),
    ]
