"""What happened at a node and what else could have, read back with the kernels that decided it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import track
from aitools_viz.core.trees.growth import Growth
from aitools_viz.core.trees.impurity import impurity
from aitools_viz.core.trees.kernels import records, summing
from aitools_viz.core.trees.kernels.search import read_candidate
from aitools_viz.core.trees.parameters import CRITERIA
from aitools_viz.core.trees.splits import Split, decode_split
from aitools_viz.core.trees.tree import BOTH_SIDES, LEAF, LEFT_SIDE, RIGHT_SIDE, SUBSET, THRESHOLD


class Stop(StrEnum):
    """Why a node stays a leaf."""

    PURE = "pure"
    MAX_DEPTH = "max depth"
    FEW_ROWS = "too few rows"
    LOW_MISCLASSIFICATION = "low misclassification"
    NO_SPLIT = "no split found"
    LOW_GAIN = "low gain"
    PRUNED = "pruned"


_STOPS = {getattr(records, stop.name): stop for stop in Stop}


@dataclass(frozen=True)
class Step:
    """One turn of Algorithm 2's loop. Ids are those of the tree just after it, and variables are positions."""

    node: int
    depth: int
    rows: int
    """The node's distinct rows."""
    counts: tuple[float, ...]
    """The weight of each class, or of all the rows."""
    impurity: float
    """The variance, for a numeric target."""
    mean: float | None = None
    """Of a numeric target."""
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
    """The fall in impurity among the rows where the variable is known, times their share of the node.

    A split that chooses a side for the holes counts all the rows.
    """
    ties: int = 0
    """How many other candidates of the sampled variables are as good."""
    holes: tuple[float, ...] = ()
    """The weight of the rows without a value that were sent left and right."""
    alike: tuple[tuple[int, float], ...] = ()
    """In a density tree: the other variables, each with what it adds to the gain, the most first.

    For a number that is the share of its variance that the split explains, and for labels the chi-square of a row.
    """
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
    """Each candidate's threshold, for a continuous variable. It is ∞ where the holes stand alone."""
    holes: np.ndarray
    """The side to which each candidate sends the holes."""
    tied: np.ndarray
    """Which candidates equal the best gain of the sampled variables."""
    _tolerance: float = field(repr=False)
    _labels: int = field(repr=False)
    _listing: tuple[int, int, int] = field(repr=False)
    _scorer: Any = field(repr=False)

    @property
    def best(self) -> int | None:
        """The position of the first best candidate, or None if none is allowed."""
        if np.isnan(self.gains).all():
            return None
        return int(np.argmax(self.gains >= np.nanmax(self.gains) - self._tolerance))

    @property
    def gain(self) -> float | None:
        return None if (best := self.best) is None else float(self.gains[best])

    @property
    def split(self) -> Split | None:
        return None if (best := self.best) is None else self.split_of(best)

    def split_of(self, candidate: int) -> Split:
        candidate = range(len(self.gains))[candidate]
        if self.thresholds is not None:
            return Split(THRESHOLD, self.variable, float(self.thresholds[candidate]), holes=int(self.holes[candidate]))
        flags = np.empty(self._labels + 1, dtype=bool)
        kind, rank, holes = read_candidate(self._scorer, self._labels, True, self._listing, candidate, flags)
        return decode_split(kind, self.variable, rank * (kind != SUBSET), holes, flags, self._labels)


def _search(growth: Growth, node: int) -> tuple[tuple[int, ...], float]:
    """The variables that a node samples, and their best gain in rows."""
    pool = np.arange(len(growth.columns.about), dtype=np.int64)
    gain, sampled, _, _ = growth.search(node, pool)
    return tuple(sorted(pool[:sampled].tolist())), gain


def weigh(growth: Growth, node: int, only_sampled: bool = False) -> list[Candidates]:
    """The candidates of each variable at a node, in the order of the variables."""
    (sampled, best), scorer, weight, found = _search(growth, node), growth.scorer, growth.counts[node].sum(), []
    tolerance = records.TIE * (growth.moments[node, 1] if growth.moments.size else 1)
    variables, is_sampled = sampled if only_sampled else range(len(growth.columns.about)), set(sampled)
    for variable in track(variables, "Scoring splits", len(variables)):
        _, _, listing, number = growth.search(node, np.array([variable], dtype=np.int64))
        gains = np.where(scorer.gains[:number] < 0, np.nan, scorer.gains[:number] / weight)
        tied, levels, (_, count, width) = np.abs(gains - best / weight) <= tolerance, growth.levels(variable), listing
        thresholds, kept, ranks = None, None, scorer.groups[records.RANK, :count]
        if growth.columns.about[variable]["is_label"]:
            kept = scorer._replace(cells=scorer.cells[: count * width].copy(), groups=scorer.groups[:, :count].copy())
        else:
            thresholds = np.resize(np.append(levels, np.inf)[ranks[1:]], number)
        holes = np.full(number, BOTH_SIDES)
        if number and ranks[-1] == len(levels):
            flags = np.empty(growth.most_flags, bool)
            holes[:] = (
                np.where(np.arange(number) < count - 1, RIGHT_SIDE, LEFT_SIDE)
                if kept is None
                else [read_candidate(kept, len(levels), True, listing, k, flags)[2] for k in range(number)]
            )
        own = gains, thresholds, holes, tied, tolerance, len(levels), listing, kept
        found.append(Candidates(variable, variable in is_sampled, *own))
    return found


def split_in(growth: Growth, node: int) -> Split | None:
    """The split of a node of a growing tree."""
    record = growth.nodes[node]
    if record["kind"] == LEAF:
        return None
    labels = len(growth.levels(record["variable"]))
    return decode_split(record["kind"], record["variable"], record["value"], record["holes"], growth.subsets, labels)


def describe(growth: Growth, schema: Schema, node: int) -> Step:
    """The step that handled a node."""
    record, counts, rules = growth.nodes[node], growth.counts[node], growth.rules
    status, depth, rows = int(record["status"]), int(record["depth"]), int(record["last"] - record["first"])
    stop, split = _STOPS.get(status), split_in(growth, node)
    facts: dict = {"stop": stop, "forced": status in (records.FORCED, records.PRUNED)}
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
    elif status == records.SPLIT:
        weighed = weigh(growth, node, only_sampled=True)
        facts["sampled"] = tuple(candidates.variable for candidates in weighed)
        facts["ties"] = int(sum(candidates.tied.sum() for candidates in weighed)) - 1
    if split is not None:
        children = int(record["left"]), int(record["left"]) + 1
        is_hole = [np.isnan(growth.values_in(child, split.variable)) for child in children]
        sides = [growth.rows_in(child) for child in children]
        holes = [weights[own].sum().item() for (_, weights), own in zip(sides, is_hole, strict=True)]
        if split.holes == BOTH_SIDES:
            sides = [(held[~own], weights[~own]) for (held, weights), own in zip(sides, is_hole, strict=True)]
        if rules.criterion == records.DENSITY:
            facts["alike"] = _made_alike(growth, node, split)
            gain = sum(part for _, part in facts["alike"])
        else:
            gain = _fall(growth, *(growth.target.summary(*side) for side in sides)) / counts.sum()
        facts |= {
            "split": split,
            "condition": f"{schema[split.variable].name} {split.texts(schema, _reachable(growth, node, split))[0]}",
            "children": children,
            "child_impurities": tuple(_impurity(growth, child) for child in children),
            "gain": max(0.0, float(gain)),
            "holes": tuple(weight if weight % 1 else int(weight) for weight in holes),
        }
    mean = float(growth.moments[node, 0]) if growth.moments.size else None
    return Step(node, depth, rows, tuple(counts.tolist()), _impurity(growth, node), mean, **facts)


def _impurity(growth: Growth, node: int) -> float:
    if growth.moments.size:
        return float(growth.moments[node, 1])
    return float(impurity(growth.counts[node], CRITERIA[growth.rules.criterion]))


def _fall(growth: Growth, left: tuple[np.ndarray, np.ndarray], right: tuple[np.ndarray, np.ndarray]) -> float:
    """The gain in rows, from the counts and moments of the two sides."""
    counts, criterion = np.array([left[0], right[0]]), CRITERIA[growth.rules.criterion]
    if growth.moments.size:
        return counts.prod() / counts.sum() * (left[1][0] - right[1][0]) ** 2
    return counts.sum() * impurity(counts.sum(axis=0), criterion) - counts.sum(axis=1) @ impurity(counts, criterion)


def _made_alike(growth: Growth, node: int, split: Split) -> tuple[tuple[int, float], ...]:
    """Read off the standard scores that the scorer lays out for the node."""
    width = growth.search(node, np.array([split.variable], dtype=np.int64))[2][2]
    scorer, values = growth.scorer, growth.values_in(node, split.variable)
    terms = scorer.terms.reshape(-1, scorer.sums.shape[1])[: len(values), :width]
    left, known = terms[split.goes_left(values)].sum(axis=0), terms[~np.isnan(values)].sum(axis=0)
    share = left[summing.WEIGHT] / known[summing.WEIGHT]
    between = (left - share * known) ** 2 / (share * (1 - share) * known[summing.WEIGHT] * growth.counts[node, 0])
    owners = scorer.sums[records.OWN, summing.FIRST_SUM : width].astype(np.int64)
    parts = np.bincount(owners, between[summing.FIRST_SUM :])
    others = sorted(set(owners.tolist()) - {split.variable}, key=lambda j: (-parts[j], j))
    return tuple((j, float(parts[j])) for j in others)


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
