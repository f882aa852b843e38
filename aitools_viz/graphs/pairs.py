"""A model's links by their strength and sign, and the worst of those that it misses."""

import math
from collections.abc import Sequence

import pandas as pd

from aitools_viz.core.compositional.structure import Set
from aitools_viz.core.wording import rounded
from aitools_viz.graphs.naming import Naming
from aitools_viz.graphs.palette import Key, class_color
from aitools_viz.graphs.scene import Edge

MOST_MISSES = 5
_MOST_PLUSES = 16
"""Among more links only the minus signs are written, which are the fewer."""
_KEYS = {
    1: Key("⊕ rise together", class_color(0), "line"),
    -1: Key("⊖ opposed", class_color(5), "line"),
    0: Key("no order", "muted", "line"),
}
MISSED = Key("missed", "accent", "dashed")


def pair_styles(facts: pd.DataFrame, misses: Sequence[Set], naming: Naming) -> tuple[dict[Set, Edge], list[Key]]:
    """The edges and their legend. `facts` has the columns of `pairs`, by the variables' positions."""
    links, missed = facts[facts["linked"]], facts.loc[list(misses)]
    most = max([*links["bits"], *missed["unexplained_bits"], 1e-12])
    styles, signs = {}, links["sign"].fillna(0).astype(int).tolist()
    for (pair, row), sign in zip(links.iterrows(), signs, strict=True):
        label = {1: "⊕" * (len(links) <= _MOST_PLUSES), -1: "⊖", 0: ""}[sign]
        tooltip = f"{pair_text(pair, naming)}: {strength_text(row)}."
        thickness = 1 + 5 * math.sqrt(row["bits"] / most)
        styles[pair] = Edge(pair[0], pair[1], label, thickness, _KEYS[sign].color, tooltip=tooltip)
    for pair, row in missed.iterrows():
        tooltip = f"{pair_text(pair, naming)}: {strength_text(row)}. The model misses {row['unexplained_bits']:.3f}."
        thickness = 1 + 3 * math.sqrt(row["unexplained_bits"] / most)
        styles[pair] = Edge(pair[0], pair[1], "", thickness, MISSED.color, True, tooltip)
    keys = [key for sign, key in _KEYS.items() if sign in signs] if any(signs) else []
    return styles, [Key("thick: more bits", "muted", "line")] * (bool(signs) and not keys) + keys + [MISSED] * bool(
        misses
    )


def pair_text(pair: Set, naming: Naming) -> str:
    return " and ".join(naming.caption(j) or naming.short[j] for j in pair)


def strength_text(row: pd.Series) -> str:
    trend = {1: ", rising together", -1: ", one falling as the other rises"}.get(row["sign"], "")
    test = "" if math.isnan(row["p_value"]) else f", {p_text(row['p_value'])}"
    return f"{row['bits']:.3f} bits{trend}{test}"


def p_text(p_value: float) -> str:
    return f"p = {rounded(p_value, 2)}" if p_value else "p < 1e-300"
