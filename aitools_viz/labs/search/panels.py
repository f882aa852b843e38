"""The Search lab's words and tables."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from markupsafe import Markup

from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.factors import Factor
from aitools_viz.core.compositional.moves import Move
from aitools_viz.core.compositional.scores import Scores
from aitools_viz.core.compositional.structure import Set, format_names, links
from aitools_viz.core.wording import counted, rounded
from aitools_viz.graphs.lettering import text_width
from aitools_viz.graphs.naming import Naming
from aitools_viz.graphs.pairs import p_text
from aitools_viz.graphs.search_tables import criterion_text
from aitools_viz.graphs.search_tables import size_text as size_text
from aitools_viz.labs.html.markup import bold, clipped, facts, join, meter, note, pseudocode, table, tag
from aitools_viz.labs.search.path import Row, best_row

_MOST_ROWS = 80
_MOST_CELLS = 64
_WRITTEN_OUT_UP_TO = 10
_LONGEST_STRUCTURE = 800


def move_text(move: Move, naming: Naming, width: float, shows_given: bool = False) -> Markup:
    """The independence that a split brings in, or the edge that is added. Its variables' names show on hover."""
    joined = ("exchange for " if move.is_exchange else "join ") + "–".join(naming.short[j] for j in move.pair)
    joined += f" | {format_names(move.given, naming.short)}" * (shows_given and bool(move.given))
    whole = joined if move.adds else move.independence(naming.short)
    pair, bar, given = whole.partition(" | ")
    shorter = (pair + bar + ",".join([*given.split(",")[:n], "…"]) for n in range(min(given.count(","), 12), -1, -1))
    text = next(
        (text for text in (whole, *(shorter if bar else ())) if text_width(text) <= width), pair + (bar and bar + "…")
    )
    names = " and ".join(filter(None, map(naming.caption, move.pair)))
    return tag("span", text, title="\n".join(filter(None, [whole, names, move.skipped])))


def step_table(
    rows: Sequence[Row], reached: int, current: int | None, naming: Naming, marks: Mapping[int, str]
) -> Markup:
    """The paper's table, as far as the row `reached`. Rows count from 1, as they do there, and some have `marks`."""
    best, last = best_row(rows), min(reached, (current or reached) + _MOST_ROWS // 2)
    shown, lines = range(max(0, last - _MOST_ROWS), last + 1), []
    for index in shown:
        row = rows[index]
        move, scores = row.move, row.scores
        star = tag("mark", "★ best", title="Of the rows in this table") if index == best else None
        own = [join(" ", tag("mark", text)) for text in ("yours" * row.is_own, marks.get(index)) if text]
        origin = f" of #{move.parent + 1}" if move and move.parent else None
        lines.append([
            index + 1,
            join(_row_text(row, naming), " ", star, own),
            f"{scores.kl:.5f}",
            size_text(scores.df),
            move_text(move, naming, 150) if move else "",
            join(clipped(naming.structure([move.members]), 135), origin) if move else "",
            criterion_text(getattr(scores, row.state.decider)),
        ])  # fmt: skip
    adds = any(row.move and row.move.adds for row in rows)
    header = [
        "Row",
        "Structure" if len(naming.schema) <= _WRITTEN_OUT_UP_TO else "Edge",
        "KL, bits",
        "df",
        *(("Move", "Set") if adds else ("Independence", "Set split")),
        rows[0].state.decider.upper(),
    ]
    actions = [("pick_row", index) for index in shown]
    return table(
        header,
        lines,
        numbers=[0, 2, 3, 6],
        actions=actions,
        current=None if current is None else current - shown[0],
        style="nowrap",
    )


def _row_text(row: Row, naming: Naming) -> Markup:
    """The structure, which may wrap between its sets. That of a wide table gives way to the edge that moved."""
    if len(naming.schema) <= _WRITTEN_OUT_UP_TO:
        return tag("span.wraps", clipped(naming.structure(row.sets), _LONGEST_STRUCTURE))
    if row.move is None:
        return join("the start")
    a, b = (clipped(naming.caption(j) or naming.short[j], 150, naming.schema.names) for j in row.move.pair)
    return join(a, " – ", b)


def letters(naming: Naming, positions: Iterable[int]) -> Markup | None:
    """What the letters stand for, if they are not the names themselves."""
    cells = [
        tag("div", bold(naming.short[j]), " ", clipped(naming.caption(j), 122, naming.schema.names))
        for j in sorted(positions)
        if naming.caption(j)
    ]
    return tag("div.grid.scrolls.letters", cells, title="Enlarge the graph to see the names in it") if cells else None


def row_sentence(rows: Sequence[Row], index: int, row: Row, naming: Naming) -> Markup:
    move, state = row.move, row.state
    ending = f" {state.stop_reason}" if index == len(rows) - 1 and state.method != "exhaustive" else ""
    if move is None:
        fit = f"KL {row.scores.kl:.5f} at df {size_text(row.scores.df)}."
        if state.method == "exhaustive":
            within = " within the constraints" * (state.constraints != Constraints())
            return join(
                f"No decomposable model of this size{within} fits better than ",
                bold(clipped(naming.structure(row.sets), 500)),
                f": {fit}",
            )
        start = {
            1: "no edges, with all the variables independent",
            2: f"a tree of {counted(sum(len(members) == 2 for members in row.sets), 'edge')}",
            len(naming.schema): "the full model, one table of all the variables",
        }.get(max(map(len, row.sets)), f"a model of {counted(len(row.sets), 'set')}")
        start = state.start_reason or start
        is_empty = len(rows) == 1 and max(map(len, row.sets)) == 1 < len(row.sets) and state.criterion == "bic"
        return join(f"The search starts from {start}: {fit}", ending, " AIC asks less of a link." * is_empty)
    a, b = (_named(naming, j) for j in move.pair)
    if move.is_exchange:
        return join(_exchange_sentence(rows[index - 1], row, join(bold(a), " and ", bold(b)), naming), ending)
    who = "you " * row.is_own + ("join" if move.adds else "cut")
    who = f"from #{move.parent + 1} of row {index}, {who}" if len(rows[index - 1].beam) > 1 else who
    given = ", ".join(naming.short[j] for j in move.given[:8]) + ", …" * (len(move.given) > 8)
    relation = ("dependent" if move.adds else "independent") + (f" given {given}" if given else "")
    is_network, is_kept = state.rule == "network", any(set(move.pair) <= set(members) for members in row.sets)
    if not move.adds and is_kept:
        together = f"{relation}, and only the parents of one child"
        relation = together if is_network else "apart in one set, but still together in another"
    change = "falls" if move.change < -5e-6 else "rises"
    surprise = f", though the split looked as cheap as {move.cost:.5f}" if abs(move.change) - move.cost > 1e-5 else ""
    if is_network:
        further = _edge_list(links(row.sets) - links(rows[index - 1].sets) - {move.pair}, naming)
        surprise = f", with {further} joined too because some of their cells never occur" * bool(further)
    return join(
        f"{who.capitalize()} ", bold(a), " and " if move.adds else " from ", bold(b),
        f": now {relation}. KL {change} by {abs(move.change):.5f} to ", bold(f"{row.scores.kl:.5f}"),
        f"{surprise}, and df is {size_text(row.scores.df)}.", ending,
    )  # fmt: skip


def _exchange_sentence(before: Row, row: Row, pair: Markup, naming: Naming) -> Markup:
    assert row.move is not None
    old, new, decider = links(before.sets), links(row.sets), row.state.decider
    parts = {"cut": _edge_list(old - new, naming), "join": _edge_list(new - old, naming)}
    changes = ", and ".join(f"{verb} {listed}" for verb, listed in parts.items() if listed) or "turn some arrows"
    fall = getattr(before.scores, decider) - getattr(row.scores, decider)
    way = "let weaker arrows in and prune again" if row.state.rule == "network" else join("make room for ", pair)
    return join(
        "No single step helps, so ", way, f": {changes}. {decider.upper()} falls by ", bold(criterion_text(fall)), "."
    )


def _edge_list(pairs: set[Set], naming: Naming) -> str:
    texts = [f"{naming.short[a]}–{naming.short[b]}" for a, b in sorted(pairs)]
    return ", ".join(texts[:4]) + f" and {len(texts) - 4} more" * (len(texts) > 4)


def _named(naming: Naming, position: int) -> Markup:
    letter, caption = naming.short[position], naming.caption(position)
    return join(letter, " (", clipped(caption, 205, naming.schema.names), ")") if caption else join(letter)


def score_facts(scores: Scores) -> Markup:
    return facts({
        "KL, bits": f"{scores.kl:.5f}",
        "df; free parameters": f"{size_text(scores.df)}; {size_text(scores.free_parameters)}",
        "BIC; AIC": f"{criterion_text(scores.bic)}; {criterion_text(scores.aic)}",
    })  # fmt: skip


def move_formula(move: Move, naming: Naming) -> Markup:
    information = "I(" + move.independence(naming.short).replace(" ⊥", ";") + ")"
    dropped = tag("div.bad", f"Dropped as trivial: {naming.structure(move.dropped)}") if move.dropped else None
    return tag(
        "div.formula",
        tag("div", clipped(information, 180), " = ", bold(f"{move.cost:.5f}"), " bits"),
        tag("div", f"G² = {rounded(move.statistic)} on {size_text(move.test_df)} df, {p_text(move.p_value)}"),
        dropped,
    )


def candidate_table(moves: Sequence[Move], taken: Move | None, row: Row, naming: Naming, stamp: int) -> Markup:
    """The moves from a row's beam. With the table at hand, a click takes one."""
    decider, is_beam = row.state.decider, len(row.beam) > 1
    if not moves:
        return note("There is nothing left to split.")
    lines = []
    for move in moves[: _MOST_ROWS * 3]:
        words = move_text(move, naming, 120 if is_beam else 160, row.state.rule == "network")
        text = join(words, f" of #{move.parent + 1}" if is_beam else None)
        name = tag("s", text) if move.skipped else text
        lines.append([name, f"{'−' * move.adds}{move.cost:.5f}", criterion_text(getattr(move.scores, decider))])
    marked = next(
        (
            index
            for index, move in enumerate(moves)
            if taken and (move.pair, move.members, move.parent) == (taken.pair, taken.members, taken.parent)
        ),
        None,
    )
    actions = [
        ("take", stamp, rank) if row.state.has_rows and not move.skipped else None for rank, move in enumerate(moves)
    ]
    listed = table(
        ["Next: click to take one" if any(actions) else "Next", "Cost", decider.upper()],
        lines,
        numbers=[1, 2],
        actions=actions,
        marked=marked,
        style="nowrap.once",
    )
    rest = note(f"and {len(moves) - len(lines):,} more") if len(moves) > len(lines) else None
    beam = note("#2 is the second best model kept in this row.") if is_beam else None
    struck = note("Hover on a struck move to see why it lost.") if any(move.skipped for move in moves) else None
    return join(beam, struck, listed, rest)


def probability_table(factor: Factor, naming: Naming) -> Markup:
    """The cells that occur, or the likeliest of them."""
    shares, variables = factor.values / factor.values.sum(), [naming.schema[j] for j in factor.variables]
    likeliest = np.argsort(-shares, kind="stable")[:_MOST_CELLS]
    room = max(200 / len(variables), 30)
    lines = [
        [
            *(
                clipped(v.text(code) if code < v.size else "missing", room)
                for v, code in zip(variables, factor.cells[cell], strict=True)
            ),
            meter(shares[cell] / shares.max()),
            f"{shares[cell]:.3f}",
        ]
        for cell in sorted(likeliest, key=lambda cell: factor.cells[cell].tolist())
    ]
    titles = naming.titles(factor.variables).values() if len(variables) <= 3 else ()
    header = [*(titles or (naming.short[j] for j in factor.variables)), "", "p"]
    rest = (
        note(f"The likeliest {len(lines)} of the {len(shares):,} cells that occur.")
        if len(lines) < len(shares)
        else None
    )
    return join(rest, table(header, lines, numbers=[len(header) - 1], style="nowrap"))


def search_lines(rows: Sequence[Row], index: int, row: Row, naming: Naming) -> Markup:
    state, move = row.state, row.move
    measure = {"kl": "cost"}.get(state.criterion, state.criterion.upper())
    if state.method == "greedy":
        title = f"Algorithm {1 if state.k == 1 else 2}: greedy search"
        start, options = "what the rows support" if state.start_reason else "the full model", "every allowed split"
    elif state.method == "stepwise":
        title, options = "Stepwise search", f"each {'arrow' if state.rule == 'network' else 'edge'} to add or remove"
        start = "a tree" if max(map(len, rows[0].sets)) > 1 else "no edges"
    else:
        return Markup("")
    lines = (
        f"start from {start}",
        f"  list {options}",
        f"  keep the {'one' if state.k == 1 else state.k} of least {measure}",
        "until nothing is left to split" if state.criterion == "kl" else f"until {measure} would rise",
    )
    values: dict[int, object] = {0: ""}
    if move is not None:
        pair = ("–" if move.adds else " ⊥ ").join(naming.short[j] for j in move.pair)
        # A stepwise search keeps only its best few candidates.
        listed = len(state.steps[row.index].candidates) if state.method == "greedy" else ""
        values |= {1: listed, 2: pair + " (yours)" * row.is_own + ", by exchange" * move.is_exchange}
    if is_last := index == len(rows) - 1:
        values[3] = "stop"
    return pseudocode(title, lines, values, 3 if is_last else 2 if move else 0)
