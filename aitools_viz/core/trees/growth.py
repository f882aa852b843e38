"""A tree while it grows: the arrays that the kernels work on. `fit` and the grower both go through here."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from aitools_viz.core.memory import require_room
from aitools_viz.core.reporting import track
from aitools_viz.core.trees import kernels
from aitools_viz.core.trees.kernels import CLASS_SHIFT, ROW_SHIFT, TODO, WEIGHT_MASK, Columns, Rules, Scratch
from aitools_viz.core.trees.ranks import overflows_the_cache, ranks_of
from aitools_viz.core.trees.splits import Split
from aitools_viz.core.trees.tree import LEAF, SUBSET, Tree

ALL_STEPS = 2**62
_CELLS_A_CHUNK = 5_000_000
_FEWER_CLASSES = "Merge the rare classes, or choose another class column."


class Growth:
    """The first `size` nodes, `used` subset flags and `steps` steps of a tree on the rows of positive weight."""

    def __init__(self, columns: Columns, rules: Rules, y: np.ndarray, weights: np.ndarray, classes: int, seed: int):
        self.columns, self.rules = columns, rules
        rows = np.flatnonzero(weights > 0)
        self.entries = (rows << ROW_SHIFT) | (y[rows].astype(np.int64) << CLASS_SHIFT) | weights[rows]
        self.nodes = np.array([(seed, 0.0, -1, -1, 0, len(rows), 0, 0, 2**31 - 1, LEAF, TODO)], dtype=kernels.NODE)
        self.counts = np.bincount(y, weights, classes)[np.newaxis]
        self.subsets = np.empty(0, dtype=bool)
        self.size, self.used, self.steps = 1, 0, 0
        self.max_labels = int((columns.about["levels"] * columns.about["is_label"]).max())
        levels = int(columns.about["levels"].max())
        groups = np.empty((4, len(rows) + 1), dtype=np.uint32)
        groups[kernels.NATURAL] = np.arange(len(rows) + 1)
        cells = min(levels + 1, len(rows)) * classes
        require_room(8 * cells, f"Comparing splits among {classes:,} classes", _FEWER_CLASSES)
        self.scratch = Scratch(
            cells=np.empty(cells, dtype=np.int64),
            groups=groups,
            gains=np.empty(max(len(rows), 2**kernels.EXHAUSTIVE_LABELS)),
            bits=np.zeros((3, levels // 64 + 1), dtype=np.int64),
            classes=np.zeros((4, classes), dtype=np.int64),
        )

    def chunks(self, start: int = 0, last_step: int = ALL_STEPS, depth_first: bool = False) -> Iterator[int]:
        """Handle the waiting nodes from `start` on, by default in order, pausing now and then to yield the size."""
        budget = _CELLS_A_CHUNK // self.rules.max_features // (1 + self.counts.shape[1] // 16) + 1
        while start < self.size and self.steps < last_step:
            self._make_room()
            start, self.size, self.used, self.steps = kernels.grow(
                self.columns,
                self.rules,
                self.scratch,
                (self.nodes, self.counts, self.entries, self.subsets),
                (self.size, self.used, self.steps),
                (start, last_step, budget, self.max_labels),
                depth_first,
            )
            yield self.size

    def run(self, start: int = 0, last_step: int = ALL_STEPS) -> None:
        for _ in track(self.chunks(start, last_step), "Growing the tree"):
            pass

    def whole(self) -> Tree:
        """Grow a bare root into the tree that `run` gives, without reporting.

        A large table goes depth first, since a subtree's rows then stay in the cache, and is renumbered afterwards.
        """
        depth_first = overflows_the_cache(self.columns)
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
        record["status"], record["step"], record["left"] = kernels.FORCED, self.steps, self.size
        record["kind"], record["variable"] = split.kind, split.variable
        record["value"] = self.used if split.kind == SUBSET else split.value
        flags = self.subsets[self.used :]
        if split.kind == SUBSET:
            flags[: about["levels"]] = split.goes_left(np.arange(about["levels"]))
            self.used += int(about["levels"])
        cut = int(np.searchsorted(self.levels(split.variable), split.value))
        spare = np.empty_like(self.entries)
        kernels.divide(self.columns, self.nodes, self.counts, self.entries, spare, flags, node, cut)
        self.size, self.steps = self.size + 2, self.steps + 1

    def search(self, node: int, pool: np.ndarray) -> tuple[float, int, tuple[int, int, int]]:
        """The last three results of `find_split` among a pool of variables. The tree does not change."""
        entries, seed, flags = self.entries_of(node), self.nodes["seed"][node], np.empty(self.max_labels, dtype=bool)
        return kernels.find_split(
            self.columns, self.rules, self.scratch, entries, self.counts[node], seed, pool, flags
        )[2:]

    def prune(self, node: int) -> None:
        """Take a step that closes a leaf."""
        self.nodes["status"][node], self.nodes["step"][node] = kernels.PRUNED, self.steps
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
        for field, blank in {"kind": LEAF, "status": TODO, "variable": -1, "left": -1, "value": 0}.items():
            nodes[field][reopen] = blank
        result._renumber(nodes, np.flatnonzero(kept))
        return result

    def _renumber(self, nodes: np.ndarray, order: np.ndarray) -> None:
        """Keep these of the nodes, in this order, with their subset flags in the order of their splits."""
        new_id = np.full(len(nodes) + 1, -1)
        new_id[order] = np.arange(len(order))
        self.nodes, self.counts = nodes.take(order), self.counts.take(order, axis=0)
        left, value = self.nodes["left"], self.nodes["value"]
        left[:] = new_id[left]
        owners = np.flatnonzero(self.nodes["kind"] == SUBSET)
        owners = owners[np.argsort(left[owners])]
        lengths = self.columns.about["levels"][self.nodes["variable"][owners]]
        starts = np.cumsum(lengths) - lengths
        moved_by = np.repeat(value[owners].astype(np.int64) - starts, lengths)
        self.subsets, value[owners] = self.subsets[np.arange(len(moved_by)) + moved_by], starts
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

    def values_in(self, node: int, variable: int) -> tuple[np.ndarray, np.ndarray]:
        """A variable's value, or NaN, in each of a node's rows, and the rows' weights."""
        entries = self.entries_of(node)
        ranks = ranks_of(self.columns, variable, entries >> ROW_SHIFT)
        return np.append(self.levels(variable), np.nan)[ranks], entries & WEIGHT_MASK

    def freeze(self) -> Tree:
        nodes = self.nodes[: self.size]
        return Tree(
            **{field: nodes[field].copy() for field in ("kind", "variable", "value", "left", "first", "last")},
            subsets=self.subsets[: self.used].copy(),
            counts=self.counts[: self.size].copy(),
            rows=(self.entries >> ROW_SHIFT).astype(np.int32),
            weights=(self.entries & WEIGHT_MASK).astype(np.int32),
        )

    def _make_room(self) -> None:
        if self.size + 2 > len(self.nodes):
            capacity = 2 * self.size + min(2 * len(self.entries), 4096, 2 + 2**20 // self.counts.shape[1])
            classes = self.counts.shape[1]
            require_room(8 * capacity * classes, f"Growing on, with {classes:,} classes,", _FEWER_CLASSES)
            self.nodes, self.counts = _enlarged(self.nodes, capacity), _enlarged(self.counts, capacity)
        if self.used + self.max_labels > len(self.subsets):
            self.subsets = _enlarged(self.subsets, 2 * self.used + self.max_labels + 4096)


def _enlarged(array: np.ndarray, length: int) -> np.ndarray:
    larger = np.empty((length, *array.shape[1:]), dtype=array.dtype)
    larger[: len(array)] = array
    return larger
