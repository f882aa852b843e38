"""A search's table as it is printed: its numbers in a few characters, and the whole of it in LaTeX."""

import pandas as pd

from aitools_viz.core.compositional.scores import as_float
from aitools_viz.core.data.writing.downloads import to_latex
from aitools_viz.core.wording import rounded

_LONGEST_STRUCTURE = 200


def size_text(count: int) -> str:
    return f"{count:,}" if abs(count) < 10**7 else rounded(as_float(count))


def criterion_text(value: float) -> str:
    return f"{value:,.{int(value < 1e5)}f}" if value < 1e7 else rounded(value)


def search_latex(table: pd.DataFrame, decider: str) -> str:
    """The screen's columns of a `Search.table`, with the rows counted from 1 and a star on the best.

    Structures too long for a cell give way to the moves, and the first and the best stand under the table.
    """
    table = table.reset_index(drop=True)
    # Of equal rows the later is the simpler.
    best = int(table[decider].astype(float).round(6)[::-1].idxmin())
    structures = table["structure"].fillna("").tolist()
    has_moves = "set" in table and table["set"].notna().any()
    is_written = "set" not in table or all(0 < len(text) <= _LONGEST_STRUCTURE for text in structures)
    columns = {"Row": [f"{'★ ' * (row == best)}{row + 1}" for row in table.index]}
    columns |= {"Structure": structures} if is_written else {}
    columns |= {"KL, bits": [f"{kl:z.5f}" for kl in table["kl"]], "df": [size_text(df) for df in table["df"]]}
    if has_moves:
        is_added, relations = table["move"].isin(["add", "exchange"]), table["independence"].fillna("")
        # The frame names the independence that a move concerns, which an added edge ends.
        verbs = table["move"].eq("add").map({True: "join ", False: "exchange for "})
        moves = relations.mask(is_added, verbs + relations.str.replace(" ⊥ ", " – ", n=1))
        headings = ("Move", "Set") if is_added.any() else ("Independence", "Set split")
        columns |= dict(zip(headings, (moves.tolist(), table["set"].tolist()), strict=True))
    columns[decider.upper()] = [criterion_text(value) for value in table[decider]]
    notes = [f"Row {row + 1}: {structures[row]}" for row in sorted({0, best}) if structures[row] and not is_written]
    return to_latex(
        pd.DataFrame(columns),
        numbers=["Row", "KL, bits", "df", decider.upper()],
        notes=[f"★ has the lowest {decider.upper()}.", *notes],
    )
