"""A report on a synthetic table: is it like the real one, and is it too like it?"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.reporting import collecting, notify, track
from aitools_viz.core.synthetic import likeness, telling
from aitools_viz.core.synthetic.rules import Rule, broken_rules
from aitools_viz.core.wording import counted, listing

NO_PROOF = "None of this proves privacy: a rare row can be given away although every figure here looks good."
_RULES_IN_WORDS = 3


@dataclass(frozen=True, eq=False, repr=False)
class TableComparison:
    """What `compare_tables` found. It holds summaries, and no rows."""

    table: pd.DataFrame
    """Every figure, with the `reference` to hold it against."""
    columns: pd.Series
    """Each column's agreement, from 0 to 1."""
    pairs: pd.DataFrame
    auc: float
    closeness: float
    copies: float
    rules: tuple[Rule, ...]
    _profiles: dict[Hashable, likeness.Profile]
    _distances: telling.Distances
    _chance_copies: float
    _has_unseen: bool

    def __repr__(self) -> str:
        return "\n".join(sentences_of(self))


def compare_tables(real: Any, synthetic: Any, unseen: Any = None) -> TableComparison:
    """How like the real rows the synthetic ones are, and how close they come to single ones. It proves no privacy.

    `unseen` are real rows that the model did not learn from. They show what a new row is like, so give them if you can.
    The report has each of the `columns`' agreement, the `pairs`' dependence, the `auc` of telling the tables apart,
    the `closeness` to real rows, the share of exact `copies`, and the `rules` a ≤ b that only synthetic rows break.
    `table` has them all, and `sample(where=report.rules)` enforces the rules.

    >>> real = pd.DataFrame({"loan": [1, 2, 3, 5, 6, 8], "price": [2, 2, 4, 7, 9, 8]})
    >>> report = compare_tables(real, pd.DataFrame({"loan": [1, 5, 8, 3], "price": [2, 4, 9, 7]}))
    >>> report.copies, [str(rule) for rule in report.rules]
    (0.25, ['loan ≤ price'])
    """
    schema, ours, theirs, others = _encoded(real, synthetic, unseen)
    rng, agreements, profiles = np.random.default_rng(0), [], {}
    for j in track(range(len(schema)), "Comparing the columns", len(schema)):
        usual = 1.0 if others is None else likeness.agreement(schema[j], ours[:, j], others[:, j])
        agreements.append((schema[j].name, likeness.agreement(schema[j], ours[:, j], theirs[:, j]), usual))
        profiles[schema[j].name] = likeness.profile(schema[j], ours[:, j], theirs[:, j])
    pairs, rules = likeness.dependences(schema, ours, theirs), broken_rules(schema, ours, theirs)
    auc = telling.auc(schema, ours if others is None else others, theirs, rng)
    distances, copies = telling.distances(schema, ours, theirs, others, rng), telling.share_in(theirs, ours)
    chance = telling.share_in(ours, None) if others is None else telling.share_in(others, ours)
    figures = [
        ("AUC", "rows", auc, 0.5),
        ("closeness", "rows", distances.closeness, 0.5),
        ("copies", "rows", copies, chance),
        *(("broken rule", str(rule), rule.broken, 0.0) for rule in rules),
        *(("agreement", *own) for own in agreements),
        *(("dependence", f"{a} and {b}", drawn, true) for a, b, true, drawn, _ in pairs.itertuples(index=False)),
    ]
    table = pd.DataFrame(figures, columns=["measure", "of", "value", "reference"])
    columns = pd.Series([own[1] for own in agreements], pd.Index(schema.names, tupleize_cols=False), name="agreement")
    details = profiles, distances, chance, others is not None
    return TableComparison(table, columns, pairs, auc, distances.closeness, copies, rules, *details)


def _encoded(real: Any, synthetic: Any, unseen: Any) -> tuple[Schema, np.ndarray, np.ndarray, np.ndarray | None]:
    """The columns that all the tables have, apart from IDs, and each table's rows."""
    given = {"real": real, "synthetic": synthetic} | ({} if unseen is None else {"unseen": unseen})
    if empty := [side for side, table in given.items() if as_table(table).empty]:
        raise ValueError(f"The {empty[0]} table is empty. Give at least one row and one column.")
    with collecting():
        schema = Schema.to_learn(as_table(real), None)
    for side, table in given.items():
        is_named = isinstance(table, pd.DataFrame) and not schema.is_unnamed
        if is_named and {str(name).lower() for name in table}.isdisjoint(str(name).lower() for name in schema.names):
            raise ValueError(f"The {side} table has none of the real one's columns: {listing(schema.names)}.")
    tables = [schema.align(table) for table in given.values()]
    shared = [v for v in schema if all(v.name in table.columns for table in tables) and tables[0][v.name].count()]
    if not shared:
        raise ValueError("The tables share no column that has a value.")
    if left := [name for name in schema.names if name not in {variable.name for variable in shared}]:
        notify(f"The columns {listing(left)} are empty or not in every table, so they are not compared.")
    if shown := [name for name in schema.ids if name in tables[1].columns]:
        notify(
            f"The synthetic table has columns that identify rows or people: {listing(shown)}. They are not compared."
        )
    schema = replace(schema, variables=tuple(shared), left_out=())
    with collecting():
        ours, theirs, *others = (schema.encode(table, keep_unseen=True) for table in tables)
    return schema, ours, theirs, others[0] if others else None


def profile_of(report: TableComparison, name: Hashable) -> likeness.Profile:
    if name not in report._profiles:
        raise ValueError(f"The report has no column {name!r}. Its columns are {listing(report._profiles)}.")
    return report._profiles[name]


def distances_of(report: TableComparison) -> tuple[telling.Distances, bool]:
    """And whether their reference is to unseen rows."""
    return report._distances, report._has_unseen


def favours_other_labels(real: float, drawn: float, gap: float) -> bool:
    """Whether most of a pair's gap lies in which labels go together, and not in how strongly."""
    return bool(gap > 2 * abs(real - drawn) + 0.01)


def sentences_of(report: TableComparison) -> list[str]:
    """The findings in words."""
    columns, which = report.columns, "unseen real" if report._has_unseen else "real"
    found = [f"Columns agree by {columns.mean():.0%} on average, and {columns.idxmin()} least, by {columns.min():.0%}."]
    for first, second, real, drawn, gap in report.pairs.head(1).itertuples(index=False):
        strengths = f"{real:z.2f} in the real rows and {drawn:z.2f} in the synthetic".replace("-", "−")
        other = f", where it favours other labels. The gap is {gap:.2f}" * favours_other_labels(real, drawn, gap)
        found.append(f"The dependence of {first} and {second} differs most: it is {strengths}{other}.")
    if np.isnan(report.auc):
        found.append(f"Trying to tell the tables apart takes at least {telling.FEWEST_ROWS_TO_TELL} rows of each.")
    else:
        ease = "hardly" if report.auc < 0.6 else "partly" if report.auc < 0.8 else "easily"
        found.append(
            f"A classifier {ease} tells synthetic rows from {which} ones: its AUC is {report.auc:.2f}, where 0.5 is "
            "guessing and 1 is always right."
        )
    found.append(
        f"Their closeness to the real rows is {report.closeness:.2f}, where new real rows have 0.5 and copies have 1."
    )
    if not report._has_unseen:
        found.append("Without unseen rows both figures flatter, since copying and straying offset each other.")
    usual = "of the unseen rows do" if report._has_unseen else "of the real rows equal another"
    found.append(f"{_percent(report.copies)} of them equal a real row, and {_percent(report._chance_copies)} {usual}.")
    if rules := [f"{rule} ({_percent(rule.broken)} of them)" for rule in report.rules]:
        more = f" and {len(rules) - _RULES_IN_WORDS:,} more" * (len(rules) > _RULES_IN_WORDS)
        named = ", ".join(rules[:_RULES_IN_WORDS]) + more
        found.append(f"They break {counted(len(rules), 'rule')} that every real row obeys: {named}.")
    else:
        found.append("They break no rule a ≤ b that every real row obeys.")
    return [*found, NO_PROOF]


def _percent(share: float) -> str:
    return f"{100 * share:.1g}%" if 0 < share < 0.001 else f"{share:.1%}".replace(".0%", "%")
