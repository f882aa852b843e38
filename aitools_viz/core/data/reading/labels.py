"""Labels that are one, though they were typed in several ways."""

import re
import unicodedata
from collections import defaultdict

import pandas as pd

from aitools_viz.core.data.reading.options import Fix, advise

_SHORT = 2
_SHORT_WORDS = frozenset({"m", "f", "w", "y", "n", "j", "t", "no", "ja", "si", "ok", "on", "да"})
_SLIP_SHARE = 0.1


def label_key(label: str) -> str:
    """What a label's spellings share.

    >>> label_key("Ｌow.") == label_key("LOW")
    True
    """
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return key[:-1] if key[-1:] == "." and key[-2:-1].isalpha() else key


def merge_spellings(table: pd.DataFrame, merge: bool | None) -> set[str]:
    """Give labels that differ only in letter case their commonest spelling, unless the case is what tells them apart.

    Changes `table`, and returns the columns in which case means nothing.
    """
    caseless, merged, apart = set(), [], []
    for name, column in list(table.items()) if merge is not False else []:
        if column.dtype.kind != "O":
            continue
        labels = [label for label in column.unique().tolist() if isinstance(label, str)]
        if not labels:
            continue
        keys = list(map(label_key, labels))
        groups = _groups(column, dict(zip(labels, keys, strict=True))) if len(set(keys)) < len(keys) else []
        shown = ", ".join(" and ".join(map(repr, group)) for group in groups[:6])
        story = f"{shown}{' and others' * (len(groups) > 6)} in {name!r}"
        if not groups:
            if merge or max(map(len, keys)) > _SHORT or set(keys) <= _SHORT_WORDS:
                caseless.add(name)
        elif merge or _are_slips(groups):
            commonest = {label: next(iter(group)) for group in groups for label in group}
            cells = column.astype(object)
            table[name] = cells.map(commonest).where(cells.isin(commonest), cells).astype(column.dtype.name)
            caseless.add(name)
            merged.append(story)
        else:
            apart.append(story)
    merge_all, keep_all = Fix("Merge them", {"merge_case": True}), Fix("Keep them apart", {"merge_case": False})
    if merged and merge is None:
        advise(f"Spellings of one label were merged into the commonest: {'; '.join(merged)}.", keep_all)
    if apart:
        advise(f"Letter case seems to matter, so these were kept apart: {'; '.join(apart)}.", merge_all, keep_all)
    return caseless


def _groups(column: pd.Series, keys: dict[str, str]) -> list[dict[str, int]]:
    """Each label that has several spellings, with their counts, the commonest first."""
    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for label, count in column.value_counts().items():
        if count and label in keys:
            groups[keys[label]][label] = count
    return [group for group in groups.values() if len(group) > 1]


def _are_slips(groups: list[dict[str, int]]) -> bool:
    """Whether the spellings come of careless typing. Genotypes, symbols and codes differ in case on purpose."""
    keys = [label_key(next(iter(group))) for group in groups]
    for key, group in zip(keys, groups, strict=True):
        is_genotype = re.fullmatch(r"(?:([a-z])\1 ?)+|([a-z]+)[/|]\2", key) is not None
        is_code = len(key) <= 4 or any(map(str.isdigit, key))
        is_odd = any(label not in (label.lower(), label.upper(), label.title(), label.capitalize()) for label in group)
        if is_genotype or (is_code and is_odd):
            return False
    if any(len(key) > _SHORT for key in keys) or set(keys) <= _SHORT_WORDS:
        return True
    rarer = sum(sum(list(group.values())[1:]) for group in groups)
    return rarer <= _SLIP_SHARE * sum(sum(group.values()) for group in groups)
