"""Splits and the domains that they carve out, as values and as text."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from pandas.api import types

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.thresholds import range_text, threshold_signs
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.trees.tree import LEAF, SINGLE, SUBSET, THRESHOLD, Tree, path_to

Domain = tuple[float, float] | np.ndarray
"""An interval [low, high) of a continuous variable, or a flag for each label of a categorical one."""


@dataclass(frozen=True)
class Split:
    """Rows go left below `value` (THRESHOLD), at the code `value` (SINGLE), or at any of `codes` (SUBSET)."""

    kind: int
    variable: int
    value: float = 0.0
    codes: tuple[int, ...] = ()

    def goes_left(self, values: Any) -> np.ndarray:
        """Which encoded values go left. A hole does not."""
        if self.kind == SUBSET:
            return np.isin(values, self.codes)
        return np.less(values, self.value) if self.kind == THRESHOLD else np.equal(values, self.value)

    def narrow(self, domain: Domain, left: bool) -> Domain:
        """What one side keeps of the split variable's domain."""
        if isinstance(domain, tuple):
            low, high = domain
            return (low, min(high, self.value)) if left else (max(low, self.value), high)
        return domain & (self.goes_left(np.arange(len(domain))) == left)

    def texts(
        self, schema: Schema, domain: Domain | None = None, limit: int | None = 4, spell: Callable[[str], str] = str
    ) -> tuple[str, str]:
        """The conditions of the left and the right side without the variable's name, such as "< 43.4" and "≥ 43.4".

        They name only the labels in `domain`, and at most `limit` of them, each as `spell` writes it.
        """
        variable = schema[self.variable]
        if self.kind != SUBSET:
            below, above, value = (
                threshold_signs(variable, self.value) if self.kind == THRESHOLD else ("=", "≠", self.value)
            )
            text = spell(variable.text(value))
            return f"{below} {text}", f"{above} {text}"
        within = np.ones(variable.size, dtype=bool) if domain is None else domain
        left, right = (np.asarray(self.narrow(within, side)) for side in (True, False))
        return _labels_text(variable, left, right, limit, spell), _labels_text(variable, right, left, limit, spell)


def make_split(schema: Schema, name: Any, value: Any) -> Split:
    """A split in the user's terms: a variable's name with a threshold, a label, or a list or set of labels."""
    position = schema.position(name)
    variable = schema[position]
    if isinstance(variable, ContinuousVariable):
        if not types.is_scalar(value):
            raise ValueError(f"{name!r} is continuous, so split it at one number, not {value!r}.")
        return Split(THRESHOLD, position, variable.number(value))
    codes = np.flatnonzero(variable.allowed(list(value) if isinstance(value, tuple) else value)).tolist()
    if types.is_list_like(value):
        return Split(SUBSET, position, codes=tuple(codes))
    return Split(SINGLE, position, float(codes[0]))


def decode_split(kind: int, variable: int, value: float, subsets: np.ndarray, labels: int) -> Split:
    """A split from the fields that a tree stores."""
    if kind != SUBSET:
        return Split(int(kind), int(variable), float(value))
    return Split(SUBSET, int(variable), codes=tuple(np.flatnonzero(subsets[int(value) :][:labels]).tolist()))


def split_at(tree: Tree, schema: Schema, node: int) -> Split | None:
    """A node's split, or None for a leaf."""
    if tree.kind[node] == LEAF:
        return None
    variable = tree.variable[node]
    return decode_split(tree.kind[node], variable, tree.value[node], tree.subsets, schema.sizes[variable])


def constraints(tree: Tree, schema: Schema, node: int) -> dict[int, Domain]:
    """What the splits above a node leave of each variable that they test, in the order of first use."""
    found: dict[int, Domain] = {}
    for parent, child in pairwise(path_to(tree, node)):
        split = split_at(tree, schema, parent)
        assert split is not None
        size = schema.sizes[split.variable]
        whole = np.ones(size, dtype=bool) if size else (-math.inf, math.inf)
        found[split.variable] = split.narrow(found.get(split.variable, whole), child == tree.left[parent])
    return found


def edge_texts(tree: Tree, schema: Schema, node: int, limit: int | None = 4) -> tuple[str, str]:
    """The conditions on a split node's left and right edge, naming only the labels that can reach it."""
    split = split_at(tree, schema, node)
    if split is None:
        raise ValueError(f"Node {node} is a leaf, so it has no edges.")
    within = constraints(tree, schema, node).get(split.variable) if split.kind == SUBSET else None
    return split.texts(schema, within, limit)


def rule(tree: Tree, schema: Schema, node: int, limit: int | None = None) -> list[str]:
    """The conditions that lead to a node, one for each variable, such as "3 ≤ age < 7". The root has none."""
    return [_condition(schema[j], allowed, limit) for j, allowed in constraints(tree, schema, node).items()]


def _condition(variable: Variable, allowed: Domain, limit: int | None) -> str:
    if not isinstance(allowed, tuple):
        return f"{variable.name} {_labels_text(variable, allowed, ~allowed, limit)}"
    return range_text(variable, *allowed)


def _labels_text(
    variable: Variable, inside: np.ndarray, outside: np.ndarray, limit: int | None, spell: Callable[[str], str] = str
) -> str:
    is_negated = inside.sum() > max(3, outside.sum())
    codes = np.flatnonzero(outside if is_negated else inside)
    if len(codes) == 1:
        return f"{'≠' if is_negated else '='} {spell(variable.text(codes[0]))}"
    if limit == 0:
        return f"{'∉' if is_negated else '∈'} {len(codes):,} labels"
    shown = [spell(variable.text(code)) for code in codes[:limit]]
    rest = f" and {len(codes) - len(shown):,} more" if len(codes) > len(shown) else ""
    return f"{'∉' if is_negated else '∈'} {{{', '.join(shown)}{rest}}}"
