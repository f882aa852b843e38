"""A generative forest as it is held: its trees and their leaf tables. Its circuit is derived from these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from aitools_viz.core.circuits.arrays import CircuitArrays, starts
from aitools_viz.core.circuits.fitting import within_domain
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import Variable
from aitools_viz.core.trees.domains import Domains
from aitools_viz.core.trees.tree import LEAF, Tree, without_rows


@dataclass(frozen=True, eq=False)
class Leaves:
    """The distributions in one tree's leaves. A leaf either has a circuit of its own, or is factorised."""

    table: np.ndarray
    """A row for each distinct fit. It has (μ, σ) for each numeric feature, and the probabilities of each other one."""
    entry: np.ndarray
    """Each factorised leaf's row, in the order of their ids. Small leaves share their ancestor's."""
    circuits: Mapping[int, CircuitArrays] = field(default_factory=dict)
    """By leaf, in the order of their ids."""

    def factorised(self, tree: Tree) -> np.ndarray:
        is_factorised = tree.kind == LEAF
        is_factorised[list(self.circuits)] = False
        return np.flatnonzero(is_factorised)


@dataclass(frozen=True, eq=False)
class Joint:
    """The mean of some generative trees, over the variables of `schema`."""

    schema: Schema
    target: int | None
    """The position of what the trees predict. A number comes after the variables that they split on.

    A class's distribution in a leaf is the tree's own counts, each with `alpha` added. A number's is fitted like any.
    """
    alpha: float
    trees: tuple[Tree, ...] = ()
    leaves: tuple[Leaves, ...] = ()

    @cached_property
    def classes(self) -> int | None:
        """The position of the class, if the target is one."""
        return None if self.target is None or self.schema.is_number[self.target] else self.target

    @cached_property
    def columns(self) -> np.ndarray:
        """For each variable of the leaf tables, which is any but a class, its position in the schema."""
        return np.flatnonzero(np.arange(len(self.schema)) != self.classes)

    @cached_property
    def features(self) -> Schema:
        return Schema(tuple(self.schema[j] for j in self.columns))

    @cached_property
    def table_start(self) -> np.ndarray:
        """Where each feature's numbers start in a row of a leaf table."""
        return starts(np.where(self.features.is_number, 2, self.features.sizes))

    @cached_property
    def parameter_start(self) -> np.ndarray:
        """Where each variable's numbers start in a row of `parameters`."""
        return starts(np.where(self.schema.is_number, 4, self.schema.sizes))

    @property
    def leaf_count(self) -> int:
        return sum(len(tree) // 2 + 1 for tree in self.trees)

    def class_shares(self, counts: np.ndarray) -> np.ndarray:
        smoothed = counts + self.alpha
        return smoothed / smoothed.sum(axis=-1, keepdims=True)

    def parameters(self, index: int) -> np.ndarray:
        """A row for each factorised leaf of one tree: its distributions' parameters, confined to its domain."""
        tree, leaves, is_number = self.trees[index], self.leaves[index], self.features.is_number
        own, table, domains = leaves.factorised(tree), leaves.table[leaves.entry], Domains.of(tree, self.features)
        source, place = self.table_start, self.parameter_start[self.columns]
        found = np.empty((len(own), self.parameter_start[-1]))
        for k, ends in enumerate((domains.low, domains.high)):
            found[:, place[is_number] + k] = table[:, source[:-1][is_number] + k]
            found[:, place[is_number] + 2 + k] = ends[own][:, is_number]
        for j in np.flatnonzero(self.features.sizes).tolist():
            shares = within_domain(table[:, source[j] : source[j + 1]], domains.labels(j)[own])
            found[:, place[j] : place[j] + shares.shape[1]] = shares
        if self.classes is not None:
            found[:, slice(*self.parameter_start[self.classes :][:2])] = self.class_shares(tree.counts[own])
        return found

    def __reduce__(self) -> tuple[Any, ...]:
        return Joint, (self.schema, self.target, self.alpha, tuple(map(without_rows, self.trees)), self.leaves)


def leaf_bytes(features: Schema, target: Variable | None) -> int:
    """What a leaf takes in its tree's table, and again as it is laid out for predicting and filling."""
    schema = features if target is None else features.with_target(target)
    return 8 * (14 * int(schema.is_number.sum()) + 3 * int(schema.sizes.sum()))
