"""Splits and the domains that they carve out, as values and as text."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from pandas.api import types

from aitools_viz.core.checks import choice
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.thresholds import range_text, threshold_signs
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.trees.tree import (
    BOTH_SIDES,
    LEAF,
    LEFT_SIDE,
    RIGHT_SIDE,
    SINGLE,
    SUBSET,
    THRESHOLD,
    Tree,
    path_to,
)

Domain = tuple[float, float] | np.ndarray
"""An interval [low, high) of a continuous variable, or a flag for each label of a categorical one."""
_OR_MISSING = " or missing"


@dataclass(frozen=True)
class Split:
    """Rows go left below `value` (THRESHOLD), at the code `value` (SINGLE), or at any of `codes` (SUBSET)."""

    kind: int
    variable: int
    value: float = 0.0
    codes: tuple[int, ...] = ()
    holes: int = BOTH_SIDES

    @classmethod
    def of_holes(cls, schema: Schema, variable: int) -> "Split":
        """The split that sends every value left, and the holes right."""
        if schema.is_number[variable]:
            return cls(THRESHOLD, variable, math.inf, holes=RIGHT_SIDE)
        return cls(SUBSET, variable, codes=tuple(range(schema.sizes[variable])), holes=RIGHT_SIDE)

    def parts_holes(self, schema: Schema) -> bool:
        """Whether it asks only if the cell is missing."""
        return self.holes == RIGHT_SIDE and self == Split.of_holes(schema, self.variable)

    def goes_left(self, values: Any) -> np.ndarray:
        """Which encoded values go left. A hole does only if that is the side for holes."""
        if self.kind == SUBSET:
            holds = np.isin(values, self.codes)
        else:
            holds = np.less(values, self.value) if self.kind == THRESHOLD else np.equal(values, self.value)
        return holds | np.isnan(values) if self.holes == LEFT_SIDE else holds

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
        if self.parts_holes(schema):
            return "is known", "is missing"
        left, right = self._value_texts(schema[self.variable], domain, limit, spell)
        return left + _OR_MISSING * (self.holes == LEFT_SIDE), right + _OR_MISSING * (self.holes == RIGHT_SIDE)

    def _value_texts(
        self, variable: Variable, domain: Domain | None, limit: int | None, spell: Callable[[str], str]
    ) -> tuple[str, str]:
        if self.kind != SUBSET:
            below, above, value = (
                threshold_signs(variable, self.value) if self.kind == THRESHOLD else ("=", "≠", self.value)
            )
            text = spell(variable.text(value))
            return f"{below} {text}", f"{above} {text}"
        within = np.ones(variable.size, dtype=bool) if domain is None else domain
        left, right = (np.asarray(self.narrow(within, side)) for side in (True, False))
        return _labels_text(variable, left, right, limit, spell), _labels_text(variable, right, left, limit, spell)


def make_split(schema: Schema, name: Any, value: Any, holes: str | None = None) -> Split:
    """A split in the user's terms: a variable's name with a threshold, a label, or a list or set of labels.

    With None it parts the holes from the values. Otherwise `holes` may be their side, "left" or "right".
    """
    if holes is not None and value is not None:
        side = (LEFT_SIDE, RIGHT_SIDE)[choice("The side for holes", holes, ("left", "right"))]
        return replace(make_split(schema, name, value), holes=side)
    position = schema.position(name)
    variable = schema[position]
    if value is None:
        return Split.of_holes(schema, position)
    if isinstance(variable, ContinuousVariable):
        if not types.is_scalar(value):
            raise ValueError(f"{name!r} is continuous, so split it at one number, not {value!r}.")
        return Split(THRESHOLD, position, variable.number(value))
    codes = np.flatnonzero(variable.allowed(list(value) if isinstance(value, tuple) else value)).tolist()
    if types.is_list_like(value):
        return Split(SUBSET, position, codes=tuple(codes))
    return Split(SINGLE, position, float(codes[0]))


def decode_split(kind: int, variable: int, value: float, holes: int, subsets: np.ndarray, labels: int) -> Split:
    """A split from the fields that a tree stores."""
    if kind != SUBSET:
        return Split(int(kind), int(variable), float(value), holes=int(holes))
    return Split(SUBSET, int(variable), 0.0, tuple(np.flatnonzero(subsets[int(value) :][:labels]).tolist()), int(holes))


def split_at(tree: Tree, schema: Schema, node: int) -> Split | None:
    """A node's split, or None for a leaf."""
    if tree.kind[node] == LEAF:
        return None
    j = tree.variable[node]
    return decode_split(tree.kind[node], j, tree.value[node], tree.holes[node], tree.subsets, schema.sizes[j])


@dataclass(frozen=True)
class Region:
    """What some splits leave of each variable that they test, in the order of first use."""

    domains: dict[int, Domain] = field(default_factory=dict)
    has_holes: dict[int, bool] = field(default_factory=dict)
    """Whether holes come here, for the variables whose splits chose a side for them."""

    @classmethod
    def of(cls, tree: Tree, schema: Schema, node: int) -> "Region":
        region = cls()
        for parent, child in pairwise(path_to(tree, node)):
            split = split_at(tree, schema, parent)
            assert split is not None
            region = region.narrowed(schema, split, child == tree.left[parent])
        return region

    def narrowed(self, schema: Schema, split: Split, left: bool) -> "Region":
        j, size = split.variable, schema.sizes[split.variable]
        domain = split.narrow(self.domains.get(j, np.ones(size, dtype=bool) if size else (-math.inf, math.inf)), left)
        holes = {j: self.has_holes.get(j, True) and left == (split.holes == LEFT_SIDE)}
        return Region(self.domains | {j: domain}, self.has_holes | (holes if split.holes != BOTH_SIDES else {}))

    def conditions(self, schema: Schema, limit: int | None = None) -> list[str]:
        """One for each variable, such as "3 ≤ age < 7"."""
        texts = [_condition(schema[j], allowed, self.has_holes.get(j), limit) for j, allowed in self.domains.items()]
        return [f"({text})" if len(texts) > 1 and text.endswith(_OR_MISSING) else text for text in texts]


def constraints(tree: Tree, schema: Schema, node: int) -> dict[int, Domain]:
    """What the splits above a node leave of each variable that they test, in the order of first use."""
    return Region.of(tree, schema, node).domains


def edge_texts(tree: Tree, schema: Schema, node: int, limit: int | None = 4) -> tuple[str, str]:
    """The conditions on a split node's left and right edge, naming only the labels that can reach it."""
    split = split_at(tree, schema, node)
    if split is None:
        raise ValueError(f"Node {node} is a leaf, so it has no edges.")
    within = constraints(tree, schema, node).get(split.variable) if split.kind == SUBSET else None
    return split.texts(schema, within, limit)


def rule(tree: Tree, schema: Schema, node: int, limit: int | None = None) -> list[str]:
    """The conditions that lead to a node, one for each variable, such as "3 ≤ age < 7". The root has none."""
    return Region.of(tree, schema, node).conditions(schema, limit)


def _condition(variable: Variable, allowed: Domain, has_holes: bool | None, limit: int | None) -> str:
    if isinstance(allowed, tuple):
        is_empty, is_whole = allowed[0] >= allowed[1], allowed == (-math.inf, math.inf)
    else:
        is_empty, is_whole = not allowed.any(), bool(allowed.all())
    if has_holes is not None and (is_empty or is_whole):
        return f"{variable.name} is {'missing' if is_empty else 'known'}"
    if isinstance(allowed, tuple):
        return range_text(variable, *allowed) + _OR_MISSING * bool(has_holes)
    return f"{variable.name} {_labels_text(variable, allowed, ~allowed, limit)}" + _OR_MISSING * bool(has_holes)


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
