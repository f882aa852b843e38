"""What happened at a node and what else could have, read back with the kernels that decided it."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import track
from aitools_viz.core.trees import kernels
from aitools_viz.core.trees.growth import Growth
from aitools_viz.core.trees.impurity import impurity
from aitools_viz.core.trees.parameters import CRITERIA
from aitools_viz.core.trees.splits import Split, decode_split
from aitools_viz.core.trees.tree import LEAF, SINGLE, SUBSET, THRESHOLD


class Stop(StrEnum):
    """Why a node stays a leaf."""

    PURE = "pure"
    MAX_DEPTH = "max depth"
    FEW_ROWS = "too few rows"
    LOW_MISCLASSIFICATION = "low misclassification"
    NO_SPLIT = "no split found"
    LOW_GAIN = "low gain"
    PRUNED = "pruned"


_STOPS = {getattr(kernels, stop.name): stop for stop in Stop}


@dataclass(frozen=True)
class Step:
    """One turn of Algorithm 2's loop. Ids are those of the tree just after it, and variables are positions."""

    node: int
    depth: int
    rows: int
    """The node's distinct rows."""
    counts: tuple[float, ...]
    impurity: float
    stop: Stop | None = None
    measured: float | None = None
    """The depth, rows, misclassification rate or fall in impurity that stopped the node."""
    limit: float | None = None
    """What `measured` was compared with."""
    sampled: tuple[int, ...] = ()
    split: Split | None = None
    condition: str = ""
    """The split's left side in the user's terms."""
    children: tuple[int, ...] = ()
    child_impurities: tuple[float, ...] = ()
    gain: float = 0.0
    """The fall in impurity among the rows where the variable is known, times their share of the node."""
    ties: int = 0
    """How many other candidates of the sampled variables are as good."""
    holes: tuple[int, ...] = ()
    """The rows without a value that were sent left and right, counted as often as they were sampled."""
    forced: bool = False
    best_variable: int | None = None
    """The variable of the best split, where that gained too little."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """All the splits of one variable that are weighed at a node."""

    variable: int
    sampled: bool
    gains: np.ndarray
    """Each candidate's gain, and NaN where a side would have fewer rows than `min_samples_leaf`."""
    thresholds: np.ndarray | None
    """Each candidate's threshold, for a continuous variable."""
    tied: np.ndarray
    """Which candidates equal the best gain of the sampled variables."""
    _method: int = field(repr=False)
    _labels: int = field(repr=False)
    _cells: np.ndarray = field(repr=False)
    _groups: np.ndarray = field(repr=False)

    @property
    def best(self) -> int | None:
        """The position of the first best candidate, or None if none is allowed."""
        if np.isnan(self.gains).all():
            return None
        return int(np.argmax(self.gains >= np.nanmax(self.gains) - kernels.TIE))

    @property
    def gain(self) -> float | None:
        return None if (best := self.best) is None else float(self.gains[best])

    @property
    def split(self) -> Split | None:
        return None if (best := self.best) is None else self.split_of(best)

    def split_of(self, candidate: int) -> Split:
        candidate = range(len(self.gains))[candidate]
        if self.thresholds is not None:
            return Split(THRESHOLD, self.variable, float(self.thresholds[candidate]))
        if self._method == kernels.SINGLES:
            return Split(SINGLE, self.variable, float(self._groups[kernels.RANK, candidate]))
        flags = np.empty(self._labels, dtype=bool)
        kernels.mark_left(self._method, candidate, *self._cells.shape, self._cells.ravel(), self._groups, flags)
        return decode_split(SUBSET, self.variable, 0, flags, self._labels)


def _search(growth: Growth, node: int) -> tuple[tuple[int, ...], float]:
    """The variables that a node samples, and their best gain in rows."""
    pool = np.arange(len(growth.columns.about), dtype=np.int64)
    gain, sampled, _ = growth.search(node, pool)
    return tuple(sorted(pool[:sampled].tolist())), gain


def weigh(growth: Growth, node: int, only_sampled: bool = False) -> list[Candidates]:
    """The candidates of each variable at a node, in the order of the variables."""
    sampled, best = _search(growth, node)
    scratch, counts = growth.scratch, growth.counts[node]
    width, weight, found = int(np.count_nonzero(counts)), counts.sum(), []
    variables, is_sampled = sampled if only_sampled else range(len(growth.columns.about)), set(sampled)
    for variable in track(variables, "Scoring splits", len(variables)):
        method, count, number = growth.search(node, np.array([variable], dtype=np.int64))[2]
        gains = np.where(scratch.gains[:number] < 0, np.nan, scratch.gains[:number] / weight)
        tied = np.abs(gains - best / weight) <= kernels.TIE
        levels, thresholds = growth.levels(variable), None
        if not growth.columns.about[variable]["is_label"]:
            thresholds, count = levels[scratch.groups[kernels.RANK, 1 : number + 1]], 0
        cells, groups = scratch.cells[: count * width].reshape(count, width).copy(), scratch.groups[:, :count].copy()
        found.append(
            Candidates(variable, variable in is_sampled, gains, thresholds, tied, method, len(levels), cells, groups)
        )
    return found


def split_in(growth: Growth, node: int) -> Split | None:
    """The split of a node of a growing tree."""
    record = growth.nodes[node]
    if record["kind"] == LEAF:
        return None
    labels = len(growth.levels(record["variable"]))
    return decode_split(record["kind"], record["variable"], record["value"], growth.subsets, labels)


def describe(growth: Growth, schema: Schema, node: int) -> Step:
    """The step that handled a node."""
    record, counts, rules = growth.nodes[node], growth.counts[node], growth.rules
    status, depth, rows = int(record["status"]), int(record["depth"]), int(record["last"] - record["first"])
    criterion, stop, split = CRITERIA[rules.criterion], _STOPS.get(status), split_in(growth, node)
    facts: dict = {"stop": stop, "forced": status in (kernels.FORCED, kernels.PRUNED)}
    if stop is Stop.MAX_DEPTH:
        facts |= {"measured": depth, "limit": rules.max_depth}
    elif stop is Stop.FEW_ROWS:
        facts |= {"measured": rows, "limit": rules.min_split}
    elif stop is Stop.LOW_MISCLASSIFICATION:
        facts |= {"measured": float(impurity(counts, "misclassification")), "limit": rules.min_misclassification}
    elif stop in (Stop.NO_SPLIT, Stop.LOW_GAIN):
        facts["sampled"], best = _search(growth, node)
        if stop is Stop.LOW_GAIN:
            facts |= {"measured": float(best / growth.counts[0].sum()), "limit": rules.min_decrease}
            allowed = [own for own in weigh(growth, node, only_sampled=True) if own.split is not None]
            facts["best_variable"] = max(allowed, key=lambda own: own.gain or 0).variable
    elif status == kernels.SPLIT:
        weighed = weigh(growth, node, only_sampled=True)
        facts["sampled"] = tuple(candidates.variable for candidates in weighed)
        facts["ties"] = int(sum(candidates.tied.sum() for candidates in weighed)) - 1
    if split is not None:
        children = int(record["left"]), int(record["left"]) + 1
        known = np.array([_known_counts(growth, child, split.variable) for child in children])
        fall = known.sum() * impurity(known.sum(axis=0), criterion) - known.sum(axis=1) @ impurity(known, criterion)
        facts |= {
            "split": split,
            "condition": f"{schema[split.variable].name} {split.texts(schema, _reachable(growth, node, split))[0]}",
            "children": children,
            "child_impurities": tuple(impurity(growth.counts[list(children)], criterion).tolist()),
            "gain": max(0.0, float(fall / counts.sum())),
            "holes": tuple((growth.counts[list(children)] - known).sum(axis=1).astype(int).tolist()),
        }
    return Step(node, depth, rows, tuple(counts.tolist()), float(impurity(counts, criterion)), **facts)


def _known_counts(growth: Growth, node: int, variable: int) -> np.ndarray:
    values, weights = growth.values_in(node, variable)
    classes = growth.entries_of(node).astype(np.uint32) >> kernels.CLASS_SHIFT
    return np.bincount(classes, weights * ~np.isnan(values), growth.counts.shape[1])


def _reachable(growth: Growth, node: int, split: Split) -> np.ndarray | None:
    """The labels of a subset split's variable that the splits above the node let through."""
    if split.kind != SUBSET:
        return None
    nodes, first = growth.nodes[:node], growth.nodes["first"][node]
    labels = np.ones(len(growth.levels(split.variable)), dtype=bool)
    for above in np.flatnonzero((nodes["variable"] == split.variable) & (nodes["first"] <= first)).tolist():
        if first < nodes["last"][above] and (earlier := split_in(growth, above)):
            labels = np.asarray(earlier.narrow(labels, first < growth.nodes["last"][nodes["left"][above]]))
    return labels
