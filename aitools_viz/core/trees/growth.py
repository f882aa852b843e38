"""A tree while it grows: the arrays that the kernels work on. `fit` and the grower both go through here."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from aitools_viz.core.memory import require_room
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.kernels import counting, loop
from aitools_viz.core.trees.kernels.records import (
    FORCED,
    NODE,
    PRUNED,
    ROW_SHIFT,
    TODO,
    WEIGHT_MASK,
    Columns,
    Rules,
)
from aitools_viz.core.trees.kernels.search import find_split
from aitools_viz.core.trees.ranks import overflows_the_cache, ranks_of
from aitools_viz.core.trees.splits import Split
from aitools_viz.core.trees.targets import FEWER_CLASSES, Target
from aitools_viz.core.trees.tree import BOTH_SIDES, LEAF, SUBSET, Tree, repacked_flags

ALL_STEPS = 2**62
_CELLS_A_CHUNK = 5_000_000
_SPLIT_FIELDS = {"kind": LEAF, "variable": -1, "value": 0, "left": -1, "holes": BOTH_SIDES}
"""With what they hold in a leaf."""


class Growth:
    """The first `size` nodes, `used` subset flags and `steps` steps of a tree on the rows of positive weight."""

    def __init__(self, columns: Columns, rules: Rules, target: Target, weights: np.ndarray, seed: int):
        self.columns, self.rules, self.target = columns, rules, target
        self.scorer = target.scorer(columns, weights, rules.min_weight_share)
        rows, self._is_counted = np.flatnonzero(weights > 0), isinstance(self.scorer, counting.Scorer)
        weights = weights.take(rows)
        self.entries = target.entries.take(rows) | weights if self._is_counted else rows << ROW_SHIFT
        self._weight_type = np.int32 if weights.dtype.kind == "i" else np.float64
        self.nodes = np.array([(seed, 0.0, 0, -1, -1, 0, len(rows), 0, 0, 2**31 - 1, LEAF, TODO, BOTH_SIDES)], NODE)
        self.counts, self.moments = (own[np.newaxis] for own in target.summary(rows, weights))
        self.subsets = np.empty(0, dtype=bool)
        self.size, self.used, self.steps = 1, 0, 0
        # While a subset is chosen, the holes have a flag too.
        self.most_flags = int((columns.about["levels"] * columns.about["is_label"]).max()) + 1

    def chunks(self, start: int = 0, last_step: int = ALL_STEPS, depth_first: bool = False) -> Iterator[int]:
        """Handle the waiting nodes from `start` on, by default in order, pausing now and then to yield the size."""
        budget = _CELLS_A_CHUNK // self.rules.max_features // (1 + self.scorer.sums.shape[1] // 16) + 1
        while start < self.size and self.steps < last_step:
            self._make_room()
            start, self.size, self.used, self.steps = loop.grow(
                self.columns,
                self.rules,
                self.scorer,
                self._arrays(),
                np.empty(len(self.columns.about), np.int64),
                self.subsets,
                (self.size, self.used, self.steps),
                (start, last_step, budget, self.most_flags),
                depth_first,
            )
            yield self.size

    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.nodes, self.counts, self.moments, self.entries, np.empty_like(self.entries)

    def run(self, start: int = 0, last_step: int = ALL_STEPS) -> None:
        for _ in track(self.chunks(start, last_step), "Growing the tree"):
            pass

    def whole(self) -> Tree:
        """Grow a bare root into the tree that `run` gives, without reporting.

        A large table goes depth first, since a subtree's rows then stay in the cache, and is renumbered afterwards.
        So does one with rare flags, where a left child's sums follow from its parent's.
        """
        depth_first = overflows_the_cache(self.columns) or (self._is_counted and len(self.columns.lists) > 0)
        for _ in self.chunks(depth_first=depth_first):
            pass
        if depth_first:
            nodes = self.nodes[: self.size]
            self._renumber(nodes, np.argsort(nodes["depth"].astype(np.int64) << 32 | nodes["first"]))
        return self.freeze()

    def force(self, node: int, split: Split) -> None:
        """Take a step that splits a leaf in the given way."""
        self._make_room()
        record, about = self.nodes[node], self.columns.about[split.variable]
        record["status"], record["step"], record["left"] = FORCED, self.steps, self.size
        record["kind"], record["variable"], record["holes"] = split.kind, split.variable, split.holes
        record["value"] = self.used if split.kind == SUBSET else split.value
        flags = self.subsets[self.used :]
        if split.kind == SUBSET:
            flags[: about["levels"]] = split.goes_left(np.arange(about["levels"]))
            self.used += int(about["levels"])
        cut = int(np.searchsorted(self.levels(split.variable), split.value))
        loop.divide(self.columns, self.rules.criterion, self.scorer, self._arrays(), flags, node, cut)
        self.size, self.steps = self.size + 2, self.steps + 1

    def search(self, node: int, pool: np.ndarray) -> tuple[float, int, tuple[int, int, int], int]:
        """The last four results of `find_split` among a pool of variables. The tree does not change."""
        summary, flags = (
            (self.counts[node], self.moments[node], self.nodes[node], self.entries[:0]),
            np.empty(self.most_flags, bool),
        )
        return find_split(self.columns, self.rules, self.scorer, self.entries_of(node), summary, pool, flags, False)[2:]

    def prune(self, node: int) -> None:
        """Take a step that closes a leaf."""
        self.nodes["status"][node], self.nodes["step"][node] = PRUNED, self.steps
        self.steps += 1

    def reopened(self, reopen: np.ndarray) -> "Growth":
        """A copy in which the flagged nodes wait again and what was below them is gone. Later ids close up."""
        nodes = self.nodes[: self.size].copy()
        # Slices nest, so a node is below a flagged one if a shallower flagged one covers its first row.
        covered_from = np.full(len(self.entries), np.iinfo(np.int32).max)
        flagged = nodes[reopen & (nodes["kind"] != LEAF)]
        flagged = flagged[np.lexsort((flagged["depth"], flagged["first"]))]
        is_outermost = flagged["first"] >= np.maximum.accumulate(np.r_[0, flagged["last"]])[:-1]
        result = copy(self)
        result.entries = self.entries.copy()
        for first, last, depth in flagged[["first", "last", "depth"]][is_outermost].tolist():
            covered_from[first:last] = depth
            result.entries[first:last].sort()
        kept = nodes["depth"] <= covered_from[nodes["first"]]
        for field, blank in (_SPLIT_FIELDS | {"status": TODO}).items():
            nodes[field][reopen] = blank
        result._renumber(nodes, np.flatnonzero(kept))
        return result

    def _renumber(self, nodes: np.ndarray, order: np.ndarray) -> None:
        """Keep these of the nodes, in this order, with their subset flags in the order of their splits."""
        new_id = np.full(len(nodes) + 1, -1)
        new_id[order] = np.arange(len(order))
        self.nodes = nodes = nodes.take(order)
        self.counts, self.moments = self.counts.take(order, axis=0), self.moments.take(order, axis=0)
        nodes["left"] = new_id[nodes["left"]]
        fields = nodes["kind"], nodes["variable"], nodes["value"], nodes["left"]
        self.subsets = repacked_flags(*fields, self.subsets, self.columns.about["levels"])
        self.size, self.used = len(order), len(self.subsets)

    def until(self, steps: int) -> "Growth":
        """A copy as it stood after this many steps, provided that none since has removed a node."""
        nodes = self.nodes[: self.size]
        result = self.reopened((nodes["status"] != TODO) & (nodes["step"] >= steps))
        result.steps = steps
        return result

    def levels(self, variable: int) -> np.ndarray:
        """A variable's distinct values, by rank."""
        about = self.columns.about[variable]
        return self.columns.values[about["start"] : about["start"] + about["levels"]]

    def entries_of(self, node: int) -> np.ndarray:
        return self.entries[self.nodes["first"][node] : self.nodes["last"][node]]

    def rows_in(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """A node's rows, and their weights."""
        rows = (entries := self.entries_of(node)) >> ROW_SHIFT
        return rows, entries & WEIGHT_MASK if self._is_counted else self.scorer.weights[rows]

    def values_in(self, node: int, variable: int) -> np.ndarray:
        """A variable's value, or NaN, in each of a node's rows."""
        ranks = ranks_of(self.columns, variable, self.entries_of(node) >> ROW_SHIFT)
        return np.append(self.levels(variable), np.nan)[ranks]

    def freeze(self) -> Tree:
        nodes, (rows, weights) = self.nodes[: self.size], self.rows_in(0)
        return Tree(
            **{field: nodes[field].copy() for field in (*_SPLIT_FIELDS, "first", "last")},
            subsets=self.subsets[: self.used].copy(),
            counts=self.counts[: self.size].copy(),
            moments=self.moments[: self.size].copy(),
            rows=rows.astype(np.int32),
            weights=weights.astype(self._weight_type),
        )

    def _make_room(self) -> None:
        if self.size + 2 > len(self.nodes):
            capacity = 2 * self.size + min(2 * len(self.entries), 4096, 2 + 2**20 // self.counts.shape[1])
            classes = self.counts.shape[1]
            require_room(8 * capacity * classes, f"Growing on, with {classes:,} classes,", FEWER_CLASSES)
            self.nodes, self.counts = _enlarged(self.nodes, capacity), _enlarged(self.counts, capacity)
            self.moments = _enlarged(self.moments, capacity)
        if self.used + self.most_flags > len(self.subsets):
            self.subsets = _enlarged(self.subsets, 2 * self.used + self.most_flags + 4096)


def _enlarged(array: np.ndarray, length: int) -> np.ndarray:
    larger = np.empty((length, *array.shape[1:]), dtype=array.dtype)
    larger[: len(array)] = array
    return larger
